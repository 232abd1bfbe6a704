"""Stable-Baselines3's PPO on MPE's simple_spread, with one network for all agents.

Usage: spread_stable_baselines3.py STEPS SEED GAMES

A step is one agent's. Prints an agent's mean return over so many test games.
"""

import sys
from typing import Any

import numpy as np
import torch
from mpe2 import simple_spread_v4
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

GAMES_AT_ONCE = 8


class Agents(VecEnv):
    """Each agent of each game is one of its environments."""

    def __init__(self, seed: int):
        self.games = [simple_spread_v4.parallel_env() for _ in range(GAMES_AT_ONCE)]
        for number, game in enumerate(self.games):
            game.reset(seed=1000 * seed + number)
        self.agents = game.possible_agents
        spaces = game.observation_space(self.agents[0]), game.action_space(self.agents[0])
        super().__init__(GAMES_AT_ONCE * len(self.agents), *spaces)

    def reset(self) -> Any:
        return np.array([seen for game in self.games for seen in game.reset()[0].values()])

    def step_async(self, actions: Any) -> None:
        self.actions = actions.reshape(GAMES_AT_ONCE, -1)

    def step_wait(self) -> Any:
        views, rewards, infos = [], [], []
        for game, actions in zip(self.games, self.actions, strict=True):
            seen, paid, *_ = game.step(dict(zip(self.agents, actions, strict=True)))
            for agent in self.agents:
                last = {"terminal_observation": seen[agent], "TimeLimit.truncated": True}
                infos.append({} if game.agents else last)
                rewards.append(paid[agent])
            views += list((seen if game.agents else game.reset()[0]).values())
        return np.array(views), np.array(rewards), np.array([bool(i) for i in infos]), infos

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.games[0], attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise NotImplementedError

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs


def main() -> None:
    steps, seed, games = map(int, sys.argv[1:])
    torch.set_num_threads(1)
    # The rate and the minibatch are those of PettingZoo's tutorial for it.
    model = PPO("MlpPolicy", Agents(seed), 1e-3, n_steps=128, batch_size=256, seed=seed)
    model.learn(steps)
    tests = VecMonitor(Agents(seed + 1000))
    print(evaluate_policy(model, tests, 3 * games, deterministic=False)[0])


if __name__ == "__main__":
    main()
