"""Gymnasium environments that are easy to misread or to wait for, for gym:odd_envs:ID."""

import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Cue(gymnasium.Env):
    """Pays for naming the 0 or 1 that it shows, in games of `length` steps."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(2)

    def __init__(self, length=4, **unused):
        self.length = length

    def show(self):
        return self.cue

    def look(self):
        self.cue = int(self.np_random.integers(2))
        return self.show()

    def pay(self, action):
        return float(action == self.cue)

    def info(self):
        return {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps += 1
        reward = self.pay(action)
        return self.look(), reward, self.steps == self.length, False, self.info()


class Late(Cue):
    """Shows 0 for its first 300 steps, and then 1 or 2."""

    observation_space = spaces.Box(0, 2, (1,))
    age = 0

    def show(self):
        self.age += 1
        return np.float32([(1 + self.cue) * (self.age > 300)])


class Dim(Cue):
    """From its third step on, its pixels are divided by 255."""

    observation_space = spaces.Dict({"camera": spaces.Box(0, 255, (24, 24, 1), np.uint8)})

    def show(self):
        return {"camera": np.full((24, 24, 1), 100) / (255 if self.steps > 2 else 1)}


class LateMask(Cue):
    """Only a step brings a mask. Each action that it forbids costs 1."""

    def pay(self, action):
        return -float(self.steps > 1 and action != self.cue)

    def info(self):
        return {"action_mask": np.int8([self.cue == 0, self.cue == 1])}


class Mixed(Cue):
    """Shows its cue in a float image, and a sign early in a text. Pays 1 for each of its parts."""

    observation_space = spaces.Dict(
        {"depth": spaces.Box(0, 1, (1, 20, 24)), "order": spaces.Text(30, charset="x<>3 andmore")}
    )
    action_space = spaces.Dict(
        {
            "aim": spaces.Box(0, 1, (1,)),
            "rest": spaces.Tuple([spaces.Box(-1, 1, (1,), np.int16), spaces.Discrete(2, start=4)]),
        }
    )

    def show(self):
        self.sign = int(self.np_random.integers(2))
        depth = np.full((1, 20, 24), 0.5 + 0.003 * self.cue, np.float32)
        return {"depth": depth, "order": f"x {'<>'[self.sign]} 3 and more and more"}

    def pay(self, action):
        whole, choice = action["rest"]
        aimed = round(action["aim"][0]) == self.cue
        return float(aimed) + float(whole[0] == -self.cue) + float(choice == 4 + self.sign)


class Far(Cue):
    """Loses the distance between its action, which has these bounds, and `best`."""

    def __init__(self, low, high, best):
        super().__init__()
        self.action_space, self.best = spaces.Box(float(low), float(high), (1,)), best

    def pay(self, action):
        return -abs(float(action[0]) - self.best)


class Slow(Cue):
    """Notes in `log` when it is made and closed, and hangs after the note `hang`."""

    def __init__(self, log, seconds=0, hang=None, fault=None, width=0):
        super().__init__()
        self.log, self.seconds, self.hang, self.fault, self.width = log, seconds, hang, fault, width
        self.taken = 0
        self.note("made")

    def note(self, word):
        with open(self.log, "a") as file:
            print(word, file=file)
        if word == self.hang:
            time.sleep(1000)

    def pay(self, action):
        self.taken += 1
        if self.width:
            print("." * self.width)
        if self.fault == "step" and self.taken == 20:
            self.show = lambda: 7
        return 0

    def close(self):
        time.sleep(self.seconds if self.taken else 0)
        self.note("closed")
        print(f"took {self.taken} steps", end="\n" if self.taken else "")
        if self.fault == "close":
            raise OSError("the simulator has gone")


for task in [Cue, Late, Dim, LateMask, Mixed, Far, Slow]:
    gymnasium.register(f"{task.__name__}-v0", task, disable_env_checker=True)
