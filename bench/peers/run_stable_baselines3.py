"""Trains Stable-Baselines3's PPO, and logs each game as a row of Springbok's episodes.jsonl."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

# What RL Baselines3 Zoo has tuned for each: the environments, whether to normalise, and the rest.
TUNED: dict[str, tuple[int, bool, dict[str, Any]]] = {
    "LunarLander-v3": (
        16,
        False,
        {"n_steps": 1024, "n_epochs": 4, "gamma": 0.999, "gae_lambda": 0.98, "ent_coef": 0.01},
    ),
}


class EpisodeLog(BaseCallback):
    def __init__(self, path: Path):
        super().__init__()
        self.path, self.start = path, time.monotonic()

    def _on_step(self) -> bool:
        for info in self.locals["infos"]:
            if "episode" in info:
                row = {
                    "frames": self.num_timesteps,
                    "seconds": time.monotonic() - self.start,
                    "return": float(info["episode"]["r"]),
                }
                with self.path.open("a") as log:
                    print(json.dumps(row), file=log)
        return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("logdir", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--frames", type=int, required=True)
    args = parser.parse_args()
    args.logdir.mkdir(parents=True)
    torch.set_num_threads(1)  # Its small network is slower with more.
    count, normalize, settings = TUNED.get(args.task, (1, True, {}))
    env: VecEnv = make_vec_env(args.task, count, args.seed)
    if normalize:
        env = VecNormalize(env)
    model = PPO("MlpPolicy", env, seed=args.seed, device="cpu", **settings)
    model.learn(args.frames, EpisodeLog(args.logdir / "episodes.jsonl"))


if __name__ == "__main__":
    main()
