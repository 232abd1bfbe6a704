"""An environment that takes 100 us a step, for gym_bench. As a program, it times itself."""

import sys
import time
from typing import Any

import gymnasium
import numpy as np


class Busy(gymnasium.Env[Any, Any]):
    observation_space = gymnasium.spaces.Box(-1, 1, (16,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return np.zeros(16, np.float32), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        end = time.perf_counter() + 100e-6
        observation = np.zeros(16, np.float32)
        while time.perf_counter() < end:
            pass
        return observation, 1.0, False, False, {}


gymnasium.register("Busy-v0", f"{__name__}:Busy", max_episode_steps=200)

if __name__ == "__main__":
    env, steps = gymnasium.make("Busy-v0"), int(sys.argv[1])
    env.reset()
    start = time.perf_counter()
    for _ in range(steps):
        if any(env.step(1)[2:4]):
            env.reset()
    print((time.perf_counter() - start) / steps)
