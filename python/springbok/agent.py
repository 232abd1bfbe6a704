"""Playing a Gymnasium environment with an exported policy."""

from typing import Any

import torch
from gymnasium import Env

from springbok.actions import describe_actions
from springbok.observations import Frames, Reading
from springbok.policy import Policy, input_name

# The defaults for a run whose saved settings lack these flags.
UNSTATED = Reading(image_layout="guess", text_tokens="words", action_mask="at_reset")


class Agent:
    """Plays one episode of the gym: level that `policy` was trained on, as an actor does."""

    def __init__(self, policy: Policy, env: Env[Any, Any], greedy: bool = False):
        self.policy, self.env, self.greedy = policy, env, greedy
        open_bounds = policy.settings.get("open_action_bounds") == "true"
        self._heads, self._decode = describe_actions(env.action_space, open_bounds)
        self._reading = Reading(*map(policy.settings.get, Reading._fields, UNSTATED))
        self._frames: Frames | None = None
        self._memory = policy.start(1)

    @torch.no_grad()
    def act(self, observation: Any, reward: float = 0, info: dict[str, Any] | None = None) -> Any:
        """Takes what reset or step returned, and gives the next action."""
        self._frames = frames = self._frames or Frames(
            self.env, self._heads, observation, info or {}, self._reading
        )
        frames.write(observation, info or {})
        inputs = {
            input_name(spec["name"]): torch.tensor(array.copy())[None]
            for spec, array in zip(frames.specs, frames.arrays, strict=True)
        }
        logits = self.policy(
            **{**self._memory, **inputs, "last_reward": torch.tensor([float(reward)])}
        )
        if self.policy.lstm:
            logits, self._memory["state"] = logits
        self._memory["last_action"] = action = self.policy.choose(logits, self.greedy)
        row, heads = action[0].tolist(), len(self._heads)
        return self._decode([*map(int, row[:heads]), *row[heads:]])
