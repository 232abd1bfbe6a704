"""The Counting game of tests/vector_test.cc, for gym:counting_env:Counting-v0."""

import gymnasium
import numpy as np
from vector_envs import register_vectors


class Counting(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1e6, (3,))
    action_space = gymnasium.spaces.Discrete(9)

    def show(self):
        return np.float32([self.length, self.episode, self.steps])

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.length, self.episode = seed if seed < 10**6 else 1 + seed % 6, 0
        self.episode += 1
        self.steps = 0
        return self.show(), {}

    def step(self, action):
        self.steps += 1
        ended, odd = self.steps == self.length, self.episode % 2 == 1
        return self.show(), 10 * self.steps + action, ended and not odd, ended and odd, {}


gymnasium.register("Counting-v0", Counting, disable_env_checker=True)
register_vectors("", Counting)
