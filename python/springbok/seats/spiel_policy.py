"""An exported policy as one of OpenSpiel's, for its evaluators and bots."""

from typing import Any

import pyspiel
import torch
from open_spiel.python import policy as openspiel

from springbok.policy import Policy
from springbok.seats.spiel import tensor_of


class OpenSpielPolicy(openspiel.Policy):  # type: ignore[misc]
    """`policy` is from an openspiel: level of this game, and has no memory of earlier steps."""

    def __init__(self, policy: Policy, game: Any, greedy: bool = False):
        if not isinstance(policy, Policy):
            raise TypeError("policy must be from Run.policy() or springbok.load_policy")
        game = pyspiel.load_game(game) if isinstance(game, str) else game
        super().__init__(game, list(range(game.num_players())))
        if policy.start(1):
            raise ValueError("a policy with an LSTM, or that sees its last action, needs an Agent")
        self._policy, self._greedy = policy, greedy
        self._method, size = tensor_of(game)
        told = policy.settings.get("observe_seat") == "true" and game.num_players() > 1
        self._seats = game.num_players() if told else 0
        if policy.observations.get("vector", {}).get("shape") != [size + self._seats]:
            raise ValueError(f"this policy was not trained on openspiel:{game}")

    @torch.no_grad()
    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        player = state.current_player() if player_id is None else player_id
        seat = [float(player == other) for other in range(self._seats)]
        vector = torch.tensor([getattr(state, self._method)(player) + seat])
        mask = torch.tensor([state.legal_actions_mask(player)], dtype=torch.uint8)
        legal = state.legal_actions(player)
        logits = self._policy(vector, mask)[0, legal].double()
        chances = torch.eye(len(legal))[logits.argmax()] if self._greedy else logits.softmax(0)
        return dict(zip(legal, chances.tolist(), strict=True))
