"""Environments that report numbers, wait and fail on request, for gym:info_envs:ID."""

import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv


class Guess(gymnasium.Env):
    """Pays `pay` for naming the bit that it shows, three times. Its info counts the hits.

    It waits while the file `gate` is there, and fails, deleting it, if the file `fuse` is.
    """

    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(2)

    def __init__(self, pay=1, gate="", fuse="", steps=3):
        self.pay, self.gate, self.fuse, self.length = pay, gate, fuse, steps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.hits, self.bit = 0, 0, self.np_random.integers(2)
        return self.bit, {"hits": -1}

    def step(self, action):
        while self.gate and os.path.exists(self.gate):
            time.sleep(0.02)
        if self.fuse and os.path.exists(self.fuse):
            os.remove(self.fuse)
            raise OSError("the fuse has blown")
        hit, self.bit = action == self.bit, self.np_random.integers(2)
        self.steps, self.hits = self.steps + 1, self.hits + int(hit)
        info = {"hits": np.float32(self.hits), "frames": 7, "name": "x", "deep": {"n": self.steps}}
        if self.steps == self.length:
            info["is_success"] = self.hits == 3
        return self.bit, self.pay * float(hit), self.steps == self.length, False, info


gymnasium.register("Guess-v0", Guess)
gymnasium.register("Rich-v0", Guess, kwargs={"pay": 100})
for mode in AutoresetMode:
    gymnasium.register(
        f"{mode.value}-v0",
        vector_entry_point=lambda num_envs, mode=mode: SyncVectorEnv(
            [Guess] * num_envs, autoreset_mode=mode
        ),
    )
