"""RLlib's IMPALA on Pong. Prints "learnt N" at each update.

Usage: run_rllib.py FOLDER nature|deep SETTING float32|bfloat16
"""

import sys
from typing import Any

import ale_py
import gymnasium
import numpy as np
import ray
import torch
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.atari_wrappers import wrap_atari_for_new_api_stack
from torch import nn

Batch = dict[str, Any]

UNROLL = 20
REPEATS = 4
# Environment runners, the environments of each, and the learner's threads.
SETTINGS = {"0x32": (0, 32, 2), "1x32": (1, 32, 1), "1x32-threads": (1, 32, 2), "2x16": (2, 16, 1)}


class Residual(nn.Sequential):
    def __init__(self, size: int) -> None:
        convolutions = [nn.Conv2d(size, size, 3, padding=1) for _ in range(2)]
        super().__init__(nn.ReLU(), convolutions[0], nn.ReLU(True), convolutions[1])

    def forward(self, x: Any) -> Any:
        return x + super().forward(x)  # type: ignore[no-untyped-call]


def make_torso(deep: bool) -> Any:
    layers: list[Any] = []
    if deep:
        for before, size in [(4, 16), (16, 32), (32, 32)]:
            layers += [nn.Conv2d(before, size, 3, padding=1), nn.MaxPool2d(3, 2, 1)]
            layers += [Residual(size), Residual(size)]
        layers += [nn.ReLU(), nn.Flatten(), nn.Linear(3872, 256)]
    else:
        for shape in [(4, 32, 8, 4), (32, 64, 4, 2), (64, 64, 3, 1)]:
            layers += [nn.Conv2d(*shape), nn.ReLU(True)]
        layers += [nn.Flatten(), nn.Linear(3136, 512)]
    torso: Any = nn.Sequential(*layers, nn.ReLU(True))
    return torso.to(memory_format=torch.channels_last)


class Agent(TorchRLModule, ValueFunctionAPI):
    """Springbok's two networks; RLlib has neither built in."""

    def setup(self) -> None:
        deep = self.model_config["deep"]
        features = 256 if deep else 512
        self.torso = make_torso(deep)
        self.lstm = nn.LSTM(features, features, batch_first=True) if deep else None
        self.policy = nn.Linear(features, self.action_space.n)
        self.value = nn.Linear(features, 1)
        self.frames = 0

    def get_initial_state(self) -> Batch:
        return {name: np.zeros(256, np.float32) for name in "hc"} if self.lstm else {}

    def _forward(self, batch: Batch, **_: Any) -> Batch:
        pixels = batch[Columns.OBS]
        with torch.autocast("cpu", enabled=self.model_config["bfloat16"]):
            x = self.torso(pixels.reshape(-1, 84, 84, 4).permute(0, 3, 1, 2).float()).float()
        out: Batch = {}
        if self.lstm:
            state = tuple(batch[Columns.STATE_IN][name][None] for name in "hc")
            x, (hidden, cell) = self.lstm(x.view(*pixels.shape[:2], -1), state)
            out[Columns.STATE_OUT] = {"h": hidden[0], "c": cell[0]}
        return {**out, Columns.ACTION_DIST_INPUTS: self.policy(x), Columns.EMBEDDINGS: x}

    def _forward_inference(self, batch: Batch, **_: Any) -> Batch:
        out = self._forward(batch)
        del out[Columns.EMBEDDINGS]
        return out

    def _forward_exploration(self, batch: Batch, **_: Any) -> Batch:
        return self._forward_inference(batch)

    def _forward_train(self, batch: Batch, **_: Any) -> Batch:
        self.frames += REPEATS * int(batch[Columns.LOSS_MASK].sum())
        print("\nlearnt", self.frames, flush=True)
        return self._forward(batch)

    def compute_values(self, batch: Batch, embeddings: Any = None) -> Any:
        if embeddings is None:
            embeddings = self._forward(batch)[Columns.EMBEDDINGS]
        return self.value(embeddings).squeeze(-1)


def make_pong(_: Any) -> Any:
    gymnasium.register_envs(ale_py)
    game = gymnasium.make("ALE/Pong-v5", frameskip=1, repeat_action_probability=0)
    return wrap_atari_for_new_api_stack(game, dim=84, framestack=4)


def main() -> None:
    folder, model, setting, precision = sys.argv[1:]
    runners, environments, threads = SETTINGS[setting]
    ray.init(
        num_cpus=runners + 1,
        include_dashboard=False,
        object_store_memory=1 << 30,
        _node_ip_address="127.0.0.1",
        _temp_dir=folder,
    )
    ray.tune.register_env("pong", make_pong)
    options = {"deep": model == "deep", "bfloat16": precision == "bfloat16", "max_seq_len": UNROLL}
    spec = RLModuleSpec(module_class=Agent, model_config=options)
    algorithm = (
        IMPALAConfig()
        .environment("pong", clip_rewards=True)
        .env_runners(
            num_env_runners=runners,
            num_envs_per_env_runner=environments,
            rollout_fragment_length=UNROLL,
        )
        .learners(num_learners=0)
        .training(train_batch_size_per_learner=32 * UNROLL, lr=6e-4, grad_clip=40)
        .rl_module(rl_module_spec=spec)
        .build_algo()
    )
    torch.set_num_threads(threads)
    while True:
        algorithm.train()


if __name__ == "__main__":
    main()
