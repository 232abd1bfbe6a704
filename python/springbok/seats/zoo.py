"""One PettingZoo environment, turn-based or parallel, as an actor needs it."""

import importlib
import struct
import types
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from springbok.actions import describe_actions
from springbok.game import count_values, describe, encode_picture, number_of, write_result
from springbok.infos import Infos
from springbok.making import Order
from springbok.observations import Frames, Reading
from springbok.slots import Slots
from springbok.wire import ACTS, IS_CUT_OFF, LEAVES, WAITS, WHICH_PYTHON, BadInput

MAKERS = ["parallel_env", "env"]  # The first takes one call for a step of all agents.


def make_env(order: Order) -> Any:
    path, _, chosen = order.id.partition(":")
    if path.endswith(".py") or "/" in path:
        raise BadInput(f"{order.level} must name a module as `import` does, not a file")
    try:
        module = importlib.import_module(path)
    except ModuleNotFoundError as error:
        if error.name != path:
            raise
        raise BadInput(
            f"there is no module {path}; PettingZoo's own are named in full, as in "
            f"pettingzoo:pettingzoo.classic.tictactoe_v3 ({WHICH_PYTHON})"
        ) from None
    names = [chosen] if chosen else MAKERS
    makers = [maker for name in names if callable(maker := getattr(module, name, None))]
    if not makers:
        raise BadInput(
            f"the module {path} has no function {' or '.join(names)}; name the one that makes the "
            "game, as in pettingzoo:MODULE:FUNCTION"
        )
    env = makers[0](**order.values())
    if not hasattr(env, "possible_agents"):
        raise BadInput(f"{order.level} must make a PettingZoo environment with possible_agents")
    if order.pictures and "rgb_array" in (env.metadata.get("render_modes") or []):
        env.close()
        env = makers[0](**{**order.values(), "render_mode": "rgb_array"})
    return env


def view_of(env: Any, agent: Any) -> Any:
    """What Frames needs of a Gymnasium environment."""
    return types.SimpleNamespace(
        observation_space=env.observation_space(agent),
        action_space=env.action_space(agent),
        has_wrapper_attr=lambda _name: False,
    )


class Seat:
    def __init__(self, view: Any, order: Order, observation: Any, info: Any):
        self.heads, self._decode = describe_actions(view.action_space, order.open_bounds)
        self.frames = Frames(view, self.heads, observation, info, Reading(**order.reading))

    def move_to(self, slots: Slots, number: int) -> None:
        heads, values = len(self.heads), count_values(self.heads)
        slot = slots.take(number, 1, heads, values, len(self.frames.bytes))
        self.slot = slot.view(np.uint8).data
        self._read_action = struct.Struct(f"8x{heads}i{values}f").unpack_from
        self.frames.move_to(slot["frames"][0])

    def action(self) -> Any:
        return self._decode(self._read_action(self.slot))


class Table(ABC):
    """A seat for each of `possible_agents`. Whoever makes one closes its `env`."""

    count = 1

    def __init__(self, env: Any, order: Order):
        self.env, self._order = env, order

    def start(self, slots: Slots, infos: Infos) -> None:
        """Begins the first game, and sets `description`."""
        env, order, self._infos = self.env, self._order, infos
        first = self._reset(order.small_seed)
        agents = list(env.possible_agents)
        self._seats = {agent: Seat(view_of(env, agent), order, *first) for agent in agents}
        self._check_alike(agents)
        for number, seat in enumerate(self._seats.values(), order.column * len(agents)):
            seat.move_to(slots, number)
        self._fresh = True
        self._info: Any = None  # The latest of any seat.
        self.description = describe(order, seat.heads, seat.frames) | {
            "has_time_limit": False,
            "restarts_take_a_step": False,
            "seats": len(agents),
        }

    def reset(self, _column: int = 0) -> None:
        if self._info is not None:
            self._infos.add(self._order.column, self._info)
            self._info = None
        if not self._fresh:
            self._reset(None)
        self._fresh = False
        self._ask_first()

    def picture(self, _column: int) -> bytes:
        drawn = getattr(self.env, "render_mode", None) == "rgb_array"
        return encode_picture(self.env.render() if drawn else None)

    @abstractmethod
    def step(self) -> None: ...

    @abstractmethod
    def _reset(self, seed: int | None) -> tuple[Any, Any]:
        """Returns the observation and the info of an agent that is to act."""

    @abstractmethod
    def _ask_first(self) -> None: ...

    def _check_alike(self, agents: list[Any]) -> None:
        first = self._seats[agents[0]]
        for agent, seat in self._seats.items():
            if (seat.heads, seat.frames.specs) == (first.heads, first.frames.specs):
                continue
            same_view = seat.frames.specs[:1] == first.frames.specs[:1]
            kind = "action" if same_view and seat.heads != first.heads else "observation"
            space_of = getattr(self.env, kind + "_space")
            raise BadInput(
                f"the seats of {self._order.level} share one policy, so they need the same spaces, "
                f"but the {kind} space of {agents[0]} is {space_of(agents[0])} and that of {agent} "
                f"is {space_of(agent)}; SuperSuit's pad_observations_v0 and pad_action_space_v0 "
                "make them alike"
            )

    def _seat_of(self, agent: Any) -> Seat:
        if (seat := self._seats.get(agent)) is None:
            raise BadInput(
                f"{self._order.level} has an agent {agent} that is not in possible_agents"
            )
        return seat

    def _tell(self, agent: Any, reward: Any, state: int, observation: Any, info: Any) -> None:
        seat = self._seat_of(agent)
        if state in (ACTS, IS_CUT_OFF):
            seat.frames.write(observation, info, ended=state != ACTS)
            if seat.frames.masks.used and not seat.frames.mask.any():
                raise BadInput(f"it is the turn of {agent}, but its action_mask allows nothing")
        write_result(seat.slot, 0, number_of(reward), state)


class TurnBased(Table):
    def step(self) -> None:
        self.env.step(self._seats[self._acting].action())
        self._ask(self.env.rewards)

    def _reset(self, seed: int | None) -> tuple[Any, Any]:
        self.env.reset(seed=seed)
        agent = self.env.agent_selection
        return self.env.observe(agent), self.env.infos[agent]

    def _ask_first(self) -> None:
        self._ask({})

    def _ask(self, rewards: dict[Any, Any]) -> None:
        """Rewards count from the step that brought them, whether or not it is that agent's turn."""
        env, rewards = self.env, dict(rewards)
        for agent, reward in rewards.items():
            self._tell(agent, reward, WAITS, None, None)
        while env.agents:
            agent = env.agent_selection
            reward, info = rewards.get(agent, 0), env.infos[agent]
            self._info = info
            terminated = env.terminations[agent]
            if not (terminated or env.truncations[agent]):
                self._acting = agent
                return self._tell(agent, reward, ACTS, env.observe(agent), info)
            if terminated:
                self._tell(agent, reward, LEAVES, None, info)
            else:
                self._tell(agent, reward, IS_CUT_OFF, env.observe(agent), info)
            env.step(None)
            if agent in env.agents:
                raise BadInput(
                    f"{self._order.level} keeps {agent} among its agents after its last step; "
                    "call _was_dead_step for an agent that is terminated or truncated"
                )


class Parallel(Table):
    def step(self) -> None:
        actions = {agent: self._seats[agent].action() for agent in self._acting}
        self._ask(*self._dicts("step", self.env.step(actions), 5))

    def _reset(self, seed: int | None) -> tuple[Any, Any]:
        observations, infos = self._first = self._dicts("reset", self.env.reset(seed=seed), 2)
        agent = self.env.agents[0]
        return observations[agent], infos.get(agent, {})

    def _dicts(self, call: str, result: Any, count: int) -> Any:
        parts = result if isinstance(result, tuple | list) else []
        if len(parts) != count or not all(isinstance(part, Mapping) for part in parts):
            wanted = "rewards, terminations, truncations and " if count == 5 else "and "
            raise BadInput(
                f"the {call} of {self._order.level} must return {count} dicts by agent: "
                f"observations, {wanted}infos"
            )
        return result

    def _ask_first(self) -> None:
        observations, infos = self._first
        self._ask(observations, {}, {}, {}, infos)

    def _ask(
        self, observations: Any, rewards: Any, terminations: Any, truncations: Any, infos: Any
    ) -> None:
        self._acting = []
        live = set(self.env.agents)
        for agent in self._seats:
            if terminations.get(agent):
                state = LEAVES
            elif truncations.get(agent):
                state = IS_CUT_OFF if agent in observations else LEAVES
            elif agent in live:
                state = ACTS
                self._acting.append(agent)
            else:
                state = LEAVES
            info = infos.get(agent, {})
            if agent in infos:
                self._info = info
            self._tell(agent, rewards.get(agent, 0), state, observations.get(agent), info)
        for agent in live.union(rewards, terminations, truncations) - self._seats.keys():
            self._seat_of(agent)


def table_for(env: Any, order: Order) -> Table:
    return TurnBased(env, order) if hasattr(env, "agent_iter") else Parallel(env, order)
