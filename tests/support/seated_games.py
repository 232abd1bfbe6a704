"""Small PettingZoo games whose best play, and whose returns, are known."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Relay(AECEnv):
    """Three agents are each shown a digit in turn, and name it.

    A right answer pays 1, but only on the next agent's turn. The middle one leaves after the first
    round, and the others are cut off after the second. Best play averages 4 / 3: the last answer of
    all is never paid.
    """

    def __init__(self, keeps_the_dead=False):
        self.metadata, self.possible_agents = {"name": "relay"}, ["a", "b", "c"]
        self.keeps_the_dead = keeps_the_dead
        self.digits, self.answers = spaces.Discrete(4), spaces.Discrete(4, start=10)

    def observation_space(self, agent):
        return self.digits

    def action_space(self, agent):
        return self.answers

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.order = self.possible_agents[:], list("abcac")
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, start) for start in (0, 0, False, False)
        )
        self.infos = {agent: {} for agent in self.agents}
        self.owed, self.right = {}, 0
        self.agent_selection, self.digit = self.order.pop(0), self.random.integers(4)

    def observe(self, agent):
        return self.digit

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            return None if self.keeps_the_dead else self._was_dead_step(action)
        self.rewards = {agent: self.owed.get(agent, 0) for agent in self.agents}
        self.owed = {mover: int(action - 10 == self.digit)}
        self.right += self.owed[mover]
        self.digit = self.random.integers(4)
        self.infos = {agent: {"right": self.right} for agent in self.agents}
        if self.order:
            self.agent_selection = self.order.pop(0)
            if mover == "c":
                self.terminations["b"] = True
        else:
            self.truncations = dict.fromkeys(self.agents, True)
        self._cumulative_rewards[mover] = 0
        self._accumulate_rewards()
        self._deads_step_first()
        return None


class Split(ParallelEnv):
    """A team of three, who all see the same, is paid 1 for each different place that it covers.

    So it needs to know its seats. The last agent joins only at the second step, and the first one
    leaves after that. Place 3 is never allowed. Best play averages (5 + 7 + 5) / 3.
    """

    def __init__(self, odd_one=False, steps=3, fault=None):
        self.metadata, self.possible_agents = {"name": "split"}, [0, 1, 2]
        self.odd_one, self.last_step, self.fault = odd_one, steps, fault

    def observation_space(self, agent):
        return spaces.Box(0, 1, (2,), np.float32)

    def action_space(self, agent):
        return spaces.Discrete(5 if self.odd_one and agent == 2 else 4)

    def reset(self, seed=None, options=None):
        self.steps, self.agents = 0, [0, 1]
        return self.views(self.agents)

    def views(self, agents):
        mask = {"action_mask": np.array([1, 1, 1, 0], np.int8) * (self.fault != "no_move")}
        return {a: np.ones(2, np.float32) for a in agents}, dict.fromkeys(agents, mask)

    def step(self, actions):
        assert sorted(actions) == self.agents and 3 not in actions.values()
        self.steps += 1
        rewards = dict.fromkeys(actions, len(set(actions.values())))
        shown = [0, 1, 2] if self.steps == 1 else self.agents
        terminations = {agent: agent == 0 and self.steps == 2 for agent in shown}
        truncations = dict.fromkeys(shown, self.steps == self.last_step)
        self.agents = [a for a in shown if not (terminations[a] or truncations[a])]
        observations, infos = self.views(shown)
        if self.fault == "old_step":
            return observations, rewards, terminations, infos
        if self.fault == "misspelt":
            rewards["0"] = rewards.pop(0)
        return observations, rewards, terminations, truncations, infos


def env(**options):
    return Relay(**options)


def split(**options):
    return Split(**options)
