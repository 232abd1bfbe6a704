"""One game of OpenSpiel's, as an actor needs it."""

import difflib
import functools
import importlib
import random
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from springbok.game import encode_picture, write_result
from springbok.infos import Infos
from springbok.making import Order
from springbok.slots import Slots
from springbok.wire import ACTS, CATEGORICAL, MASK, VECTOR, WAITS, WHICH_PYTHON, BadInput

CHANCE, SIMULTANEOUS, TERMINAL = -1, -2, -4  # In place of the player whose turn it is.
read_choice = struct.Struct("8xi").unpack_from


def load_game(order: Order) -> Any:
    try:
        pyspiel = importlib.import_module("pyspiel")
    except ModuleNotFoundError:
        raise BadInput(f"{order.level} needs 'pip install open_spiel' ({WHICH_PYTHON})") from None
    if order.id.startswith("python_"):
        importlib.import_module("open_spiel.python.games")
    name = order.id.partition("(")[0]
    if name not in (names := pyspiel.registered_names()):
        nearest = difflib.get_close_matches(name, names, 1)
        advice = f"did you mean {nearest[0]}?" if nearest else "see pyspiel.registered_names()"
        raise BadInput(f"OpenSpiel has no game {name}; {advice}")
    try:
        parameters = pyspiel.game_parameters_from_string(order.id)
        if twice := parameters.keys() & order.options.keys():
            raise BadInput(f"{order.level} and --env_options both give {min(twice)}")
        kinds = next(g for g in pyspiel.registered_games() if g.short_name == name)
        # Some games draw their own deals, and would all draw the same.
        if "rng_seed" in kinds.parameter_specification:
            parameters.setdefault("rng_seed", order.seed % 2**30)
        for key, value in (parameters | order.values()).items():
            # OpenSpiel refuses 1 where it expects 1.0.
            wants_float = type(kinds.parameter_specification.get(key)) is float
            parameters[key] = float(value) if wants_float and type(value) is int else value
        game = pyspiel.load_game(parameters.pop("name"), parameters)
    except pyspiel.SpielError as error:
        raise BadInput(f"cannot make {order.level}: {error}") from None
    if game.get_type().dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
        raise BadInput(f"{order.level} is a mean-field game, which has no seats")
    return game


def tensor_of(game: Any) -> tuple[str, int]:
    """The method that gives what a player sees, and its size.

    Where something is hidden, a player needs all that it has seen, not only what it sees now.
    """
    kind = game.get_type()
    hidden = kind.information != type(kind.information).PERFECT_INFORMATION
    if kind.provides_information_state_tensor and (hidden or not kind.provides_observation_tensor):
        return "information_state_tensor", game.information_state_tensor_size()
    if kind.provides_observation_tensor:
        return "observation_tensor", game.observation_tensor_size()
    raise BadInput(f"OpenSpiel's {kind.short_name} has no tensor for a network to look at")


class Table:
    """A seat for each player. Chance's moves are drawn here."""

    count = 1

    def __init__(self, order: Order):
        self.env, self._order, self._game = self, order, load_game(order)
        self._random = random.Random(order.seed)

    def close(self) -> None:
        pass

    def start(self, slots: Slots, _infos: Infos) -> None:
        game = self._game
        players, choices = game.num_players(), game.num_distinct_actions()
        self._method, size = tensor_of(game)
        first, frame_bytes = self._order.column * players, 4 * size + choices
        records = slots.take(first, players, 1, 0, frame_bytes)
        self._slots = [records[i : i + 1].view(np.uint8).data for i in range(players)]
        self._masks = [frames[4 * size :].data for frames in records["frames"]]
        self._write_tensor = struct.Struct(f"{size}f").pack_into
        self._tensor_at = records.dtype.fields["frames"][1]
        rewards = game.get_type().reward_model
        self._pays_on_the_way = rewards != type(rewards).TERMINAL
        self.description = {
            "spec": {
                "observations": [
                    {"name": "vector", "kind": VECTOR, "shape": [size]},
                    {"name": "action.mask", "kind": MASK, "shape": [choices]},
                ],
                "heads": [
                    {"name": "action", "kind": CATEGORICAL, "size": choices, "mask": "action.mask"}
                ],
            },
            "notes": [
                f"game: {game}",
                f"observation: its {self._method}, of {size} numbers",
                f"actions: {choices} choices, masked",
            ],
            "has_time_limit": True,
            "restarts_take_a_step": False,
            "seats": players,
        }

    def reset(self, _column: int = 0) -> None:
        self._state = self._game.new_initial_state()
        self._see: Callable[[int], list[float]] = getattr(self._state, self._method)
        self._paid = [0.0] * len(self._slots)
        self._ask()

    def step(self) -> None:
        if self._player == SIMULTANEOUS:
            # One that has no move is given 0, as OpenSpiel's reference for apply_actions asks.
            choices = [read_choice(slot)[0] for slot in self._slots]
            self._state.apply_actions([c * (i in self._acting) for i, c in enumerate(choices)])
        else:
            self._state.apply_action(read_choice(self._slots[self._player])[0])
        self._ask()

    def picture(self, _column: int) -> bytes:
        from springbok.seats.text_picture import draw_text

        return encode_picture(draw_text(str(self._state), self._board))

    @functools.cached_property
    def _board(self) -> str | None:
        """The game's text at its start, if that is a board which keeps its size."""
        start = self._game.new_initial_state()
        return None if start.is_chance_node() or str(start).count("\n") < 2 else str(start)

    def _ask(self) -> None:
        state = self._state
        while (player := state.current_player()) == CHANCE:
            outcomes, weights = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(self._random.choices(outcomes, weights)[0])
        self._player: int = player
        rewards = self._paid  # All are 0 in a game that pays only at its end.
        if player == TERMINAL or self._pays_on_the_way:
            returns = state.returns()
            rewards = [now - before for now, before in zip(returns, self._paid, strict=True)]
            self._paid = returns
            for slot, reward in zip(self._slots, rewards, strict=True):
                write_result(slot, 0, reward, WAITS)
        if player >= 0:
            self._show(player, rewards[player])
        elif player == SIMULTANEOUS:
            self._acting = [seat for seat in range(len(rewards)) if state.legal_actions(seat)]
            for seat in self._acting:
                self._show(seat, rewards[seat])

    def _show(self, seat: int, reward: float) -> None:
        slot = self._slots[seat]
        self._write_tensor(slot, self._tensor_at, *self._see(seat))
        self._masks[seat][:] = bytes(self._state.legal_actions_mask(seat))
        write_result(slot, 0, reward, ACTS)
