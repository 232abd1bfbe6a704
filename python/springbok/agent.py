"""Playing a Gymnasium or PettingZoo environment with an exported policy."""

from typing import Any

import torch

from springbok.actions import describe_actions
from springbok.observations import Frames, Reading
from springbok.policy import Policy, input_name
from springbok.seats.zoo import view_of

# The defaults for a run whose saved settings lack these flags.
UNSTATED = Reading(image_layout="guess", text_tokens="words", action_mask="at_reset")


class Agent:
    """Plays one episode of the level that `policy` was trained on, as an actor does.

    In a PettingZoo environment it plays one `agent`.
    """

    def __init__(self, policy: Policy, env: Any, greedy: bool = False, agent: Any = None):
        self._seat: list[float] = []
        if hasattr(env, "possible_agents"):
            if agent not in env.possible_agents:
                raise ValueError(f"say which agent to play, of {env.possible_agents}")
            if policy.settings.get("observe_seat") == "true" and len(env.possible_agents) > 1:
                self._seat = [float(other == agent) for other in env.possible_agents]
            env = view_of(env, agent)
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
        if self._seat:
            seat = torch.tensor([self._seat])
            name = "vector" if "vector" in inputs else "seat"
            inputs[name] = torch.cat([inputs.get(name, seat[:, :0]), seat], 1)
        logits = self.policy(
            **{**self._memory, **inputs, "last_reward": torch.tensor([float(reward)])}
        )
        if self.policy.lstm:
            logits, self._memory["state"] = logits
        self._memory["last_action"] = action = self.policy.choose(logits, self.greedy)
        row, heads = action[0].tolist(), len(self._heads)
        return self._decode([*map(int, row[:heads]), *row[heads:]])
