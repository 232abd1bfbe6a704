"""PufferLib's PPO on EnvPool's CartPole. Prints "learnt N" after each update.

Usage: run_pufferlib.py FOLDER mlp SETTING float32|bfloat16
"""

import configparser
import contextlib
import json
import sys
from pathlib import Path
from typing import Any

import envpool
import pufferlib
import torch
from pufferlib import pufferl

# Environments, steps in a minibatch, and PyTorch's threads.
SETTINGS = {
    "1024x8192x2": (1024, 8192, 2),
    "1024x8192x1": (1024, 8192, 1),
    "4096x8192x2": (4096, 8192, 2),
    "4096x32768x2": (4096, 32768, 2),
}


class CartPoles(pufferlib.PufferEnv):
    def __init__(self, count: int):
        self.pool = envpool.make("CartPole-v1", "gymnasium", num_envs=count, num_threads=1)
        self.single_observation_space = self.pool.observation_space
        self.single_action_space = self.pool.action_space
        self.num_agents = count
        super().__init__()

    def reset(self, seed: int | None = None) -> tuple[Any, list[Any]]:
        self.observations[:] = self.pool.reset()[0]
        return self.observations, []

    def step(self, actions: Any) -> tuple[Any, ...]:
        buffers = self.observations, self.rewards, self.terminals, self.truncations
        for buffer, values in zip(buffers, self.pool.step(actions), strict=False):
            buffer[:] = values
        return *buffers, []


class Policy(torch.nn.Module):
    def __init__(self, bfloat16: bool):
        super().__init__()
        linear, relu = torch.nn.Linear, torch.nn.ReLU
        self.torso = torch.nn.Sequential(linear(4, 128), relu(), linear(128, 128), relu())
        self.heads, self.rounds = linear(128, 3), bfloat16

    def forward(self, observations: Any, _state: Any = None) -> tuple[Any, Any]:
        # PufferLib's own setting of the precision applies only to a GPU.
        with torch.autocast("cpu", enabled=self.rounds):
            outputs = self.heads(self.torso(observations)).float()
        return outputs[:, :2], outputs[:, 2:]

    forward_eval = forward


def defaults() -> dict[str, Any]:
    parser = configparser.ConfigParser()
    parser.read(Path(pufferlib.__file__).parent / "config/default.ini")
    config: dict[str, Any] = dict(parser["train"])
    for name, text in config.items():
        with contextlib.suppress(ValueError):
            config[name] = json.loads(text.lower().replace("_", ""))
    return config


def main() -> None:
    folder, _, setting, precision = sys.argv[1:]
    games, minibatch, threads = SETTINGS[setting]
    torch.set_num_threads(threads)
    pufferl.ADVANTAGE_CUDA = False  # It goes by whether nvcc is installed.
    pufferl.PuffeRL.print_dashboard = lambda *_, **__: None
    config = defaults() | {
        "env": "cartpole",
        "device": "cpu",
        "data_dir": folder,
        "use_rnn": False,
        "optimizer": "adam",
        "learning_rate": 0.001,
        "bptt_horizon": 32,
        "minibatch_size": minibatch,
        "total_timesteps": 10**11,
        "checkpoint_interval": 10**9,
    }
    trainer = pufferl.PuffeRL(config, CartPoles(games), Policy(precision == "bfloat16"))
    while True:
        trainer.evaluate()
        trainer.train()
        print("\nlearnt", trainer.global_step, flush=True)


if __name__ == "__main__":
    main()
