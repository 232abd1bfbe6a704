"""Nim for two players: take 1 to 3 of 21 stones, and whoever takes the last one wins.

cd examples && springbok --level_name=pettingzoo:nim --opponents=league
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Nim(AECEnv):  # type: ignore[misc]
    def __init__(self, stones: int = 21):
        self.metadata = {"name": "nim"}
        self.possible_agents = ["first", "second"]
        self.heap = stones
        mask = spaces.MultiBinary(3)
        view = spaces.Dict({"observation": spaces.Discrete(stones + 1), "action_mask": mask})
        self.observation_spaces = dict.fromkeys(self.possible_agents, view)
        self.action_spaces = dict.fromkeys(self.possible_agents, spaces.Discrete(3))

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self.stones, self.agents, self.agent_selection = self.heap, self.possible_agents[:], "first"
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, Any] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> dict[str, Any]:
        mask = (np.arange(3) < self.stones).astype(np.int8)
        return {"observation": np.int64(self.stones), "action_mask": mask}

    def step(self, action: Any) -> None:
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        self.stones -= 1 + action
        self.agent_selection = "second" if mover == "first" else "first"
        if self.stones == 0:
            self.rewards = {mover: 1, self.agent_selection: -1}
            self.terminations = dict.fromkeys(self.agents, True)
        self._accumulate_rewards()


def env(**options: Any) -> Nim:
    return Nim(**options)
