"""Gymnasium environments as a user might write them, for gym:own_envs:ID."""

import os

import gymnasium
import numpy as np
from gymnasium import spaces


class Everything(gymnasium.Env):
    """Pays for naming the digit that it shows, and the sign in its picture. Checks each action."""

    def __init__(self, masks="observation"):
        self.masks = masks
        parts = {
            "state": spaces.Box(0, 255, (3, 20, 24), np.uint8),
            "nested": spaces.Tuple([spaces.Discrete(3, start=5), spaces.Box(-1, 1, (2, 2))]),
            "words": spaces.Text(20, charset="abc "),
        }
        if masks == "observation":
            parts["action_mask"] = spaces.MultiBinary(6)
        if masks == "method":
            self.action_masks = lambda: self.mask
        self.observation_space = spaces.Dict(parts)
        self.action_space = spaces.MultiDiscrete([4, 2], start=[5, 0])

    def show(self):
        self.digit, self.sign = self.np_random.integers(5, 8), self.np_random.integers(2)
        self.mask = np.ones(6, np.int8)
        self.mask[self.np_random.choice([i for i in range(4) if i != self.digit - 5])] = 0
        picture = np.zeros((3, 20, 24), np.uint8)
        picture[2, :, :12] = 255 * self.sign
        seen = {
            "state": picture,
            "nested": (self.digit, np.zeros((2, 2), np.float32)),
            "words": "a cab",
        }
        if self.masks == "observation":
            seen["action_mask"] = self.mask
        return seen, {"action_mask": (self.mask[:4], self.mask[4:])} if self.masks == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show()

    def step(self, action):
        assert self.action_space.contains(action) and self.mask[action[0] - 5], action
        reward = float(action[0] == self.digit) + float(action[1] == self.sign)
        seen, info = self.show()
        return seen, reward, False, False, info


class Noise(gymnasium.Env):
    """Shows pictures that do not compress."""

    observation_space = spaces.Box(0, 255, (24, 24, 3), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        return self.np_random.integers(256, size=(24, 24, 3), dtype=np.uint8), 0, False, False, {}


class Aim(gymnasium.Env):
    """Loses the distance between the action and the point that it shows."""

    observation_space = spaces.Box(10, 14, (2,))
    action_space = spaces.Box(10, 14, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.point = self.np_random.uniform(10.5, 13.5, 2).astype(np.float32)
        return self.point, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.point.copy(), -np.abs(action - self.point).sum(keepdims=True), True, False, {}


class Recall(gymnasium.Env):
    """Shows a digit, then two blanks, and pays for naming the digit at the second."""

    observation_space = spaces.Discrete(4)
    action_space = spaces.Discrete(3, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.digit, self.steps = self.np_random.integers(1, 4), 0
        return self.digit, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps += 1
        over = self.steps == 3
        return 0, float(over and action == self.digit), over, False, {}


class Faulty(Aim):
    def __init__(self, fault):
        self.fault = fault
        if fault == "make":
            raise KeyError("no such level")
        if fault == "observations":
            self.observation_space = spaces.Sequence(spaces.Discrete(2))
        if fault == "heads":
            self.action_space = spaces.MultiBinary(65)
        if fault == "actions":
            self.action_space = spaces.Dict({"a": spaces.Text(2)})

    def step(self, action):
        if self.fault == "crash":
            os.abort()
        if self.fault == "nan":
            return self.point * np.nan, 0, False, False, {}
        return 1 / 0


gymnasium.register("Everything-v0", Everything, max_episode_steps=5)
gymnasium.register("Noise-v0", Noise, max_episode_steps=5)
gymnasium.register("Aim-v0", Aim, disable_env_checker=True)
gymnasium.register("Recall-v0", Recall)
gymnasium.register("Faulty-v0", Faulty, disable_env_checker=True)
