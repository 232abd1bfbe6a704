"""Independent judges of an exported policy: OpenSpiel's solvers and its search."""

import functools
import random
from typing import Any

import pyspiel
import torch
from open_spiel.python.algorithms import exploitability, minimax
from springbok import OpenSpielPolicy, Policy


def nash_conv(policy: Policy, name: str) -> float:
    game = pyspiel.load_game(name)
    return float(exploitability.nash_conv(game, OpenSpielPolicy(policy, game).to_tabular()))


def lost_lines(policy: Policy) -> tuple[int, int]:
    """How many different games of tic-tac-toe the greedy policy can lose, from either seat.

    First against an opponent that makes any of the perfect moves, and then any move at all.
    """
    game = pyspiel.load_game("tic_tac_toe")
    greedy = OpenSpielPolicy(policy, game, greedy=True)
    values: dict[str, float] = {}

    def value(state: Any) -> float:
        if (key := str(state)) not in values:
            values[key] = minimax.alpha_beta_search(game, state, maximizing_player_id=0)[0]
        return values[key]

    def count(state: Any, seat: int, perfect: bool) -> int:
        if state.is_terminal():
            return int(state.returns()[seat] < 0)
        moves = state.legal_actions()
        if state.current_player() == seat:
            moves = [max(moves, key=greedy.action_probabilities(state).__getitem__)]
        elif perfect:
            moves = [move for move in moves if value(state.child(move)) == value(state)]
        return sum(count(state.child(move), seat, perfect) for move in moves)

    lost = functools.partial(count, game.new_initial_state())
    return lost(0, True) + lost(1, True), lost(0, False) + lost(1, False)


def native_chances(policy: Policy, state: Any) -> dict[int, float]:
    """For a policy of our own connect_four, in OpenSpiel's."""
    seat, cells, heights = state.current_player(), torch.zeros(2, 6, 7), [0] * 7
    for number, column in enumerate(state.history()):
        cells[(number + seat) % 2, heights[column], column] = 1
        heights[column] += 1
    board = torch.cat([cells.flatten(), torch.eye(2)[seat]])
    mask = torch.tensor(state.legal_actions_mask(), dtype=torch.uint8)
    return dict(enumerate(policy(board[None], mask[None])[0].softmax(0).tolist()))


def points_against_search(policy: Policy, games: int, greedy: bool) -> float:
    """In Connect Four, against MCTS with 100 rollouts, as OpenSpiel's mcts example sets it up."""
    game, draw = pyspiel.load_game("connect_four"), random.Random(1)
    chances_in = (
        functools.partial(native_chances, policy)
        if "board" in policy.observations
        else OpenSpielPolicy(policy, game).action_probabilities
    )
    points = 0.0
    for number in range(games):
        rollouts = pyspiel.RandomRolloutEvaluator(1, number)
        search = pyspiel.MCTSBot(game, rollouts, 2, 100, 1000, True, number, False)
        state, seat = game.new_initial_state(), number % 2
        while not state.is_terminal():
            if state.current_player() != seat:
                state.apply_action(search.step(state))
                continue
            moves, chances = zip(*chances_in(state).items(), strict=True)
            likeliest = moves[chances.index(max(chances))]
            state.apply_action(likeliest if greedy else draw.choices(moves, chances)[0])
        points += (state.returns()[seat] + 1) / 2
    return points / games
