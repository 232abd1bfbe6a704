"""A vector environment of Gymnasium's or EnvPool's, as an actor needs it."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from springbok.actions import describe_actions
from springbok.game import count_values, describe, encode_picture
from springbok.infos import Infos
from springbok.making import Order
from springbok.masks import MASK_KEY
from springbok.observations import Frames, Reading
from springbok.parts import row_of, sketch
from springbok.slots import Slots
from springbok.wire import RESTARTED, TERMINATED, TRUNCATED, BadInput

# The values of Gymnasium's AutoresetMode.
NEXT_STEP, SAME_STEP, DISABLED = "NextStep", "SameStep", "Disabled"


class VectorGame:
    """Has Game's methods, and steps the games of `count` columns together."""

    def __init__(self, env: Any, order: Order):
        self.env, self._order, self.count = env, order, order.count

    def start(self, slots: Slots, logged: Infos) -> None:
        env, order, self._logged = self.env, self._order, logged
        if (made := getattr(env, "num_envs", self.count)) != self.count:
            raise BadInput(f"{order.level} was asked for {self.count} games, but has {made}")
        declared = _mode_of(env, order.level)
        # Gymnasium 1.0 and older EnvPools declare none, and have only this one.
        self._mode, self._declares_mode = declared or NEXT_STEP, declared is not None
        self._has_mask_method = hasattr(env, "action_masks")
        # EnvPool takes its seed when it is made.
        seed = {} if order.level.startswith("envpool:") else {"seed": order.small_seed}
        observations, infos = env.reset(**seed)
        one: Any = gymnasium.Env()
        one.observation_space = getattr(env, "single_observation_space", env.observation_space)
        one.action_space = getattr(env, "single_action_space", env.action_space)
        heads, self._decode = describe_actions(one.action_space, order.open_bounds, self.count)
        infos = self._with_masks(infos)
        masked = {MASK_KEY: None} if MASK_KEY in infos else {}
        reading = Reading(**order.reading)
        # The second is for single final observations.
        self._frames, self._single = (
            Frames(one, heads, observations, masked, reading) for _ in range(2)
        )
        size, values = len(self._single.bytes), count_values(heads)
        self._slots = slots.take(order.column, self.count, len(heads), values, size)
        self._frames.move_to(self._slots["frames"])
        self._ended = np.zeros(self.count, bool)
        self._frames.write_all(observations, infos, self._ended)
        self._fresh = True
        limit = getattr(getattr(env.spec, "config", env.spec), "max_episode_steps", None)
        self.description: dict[str, Any] = describe(order, heads, self._frames) | {
            "has_time_limit": 0 < (limit or 0) < 2**31 - 1,
            "restarts_take_a_step": self._mode == NEXT_STEP,
        }
        self.description["notes"].append(f"a vector environment, with autoreset mode {self._mode}")

    def reset(self, _column: int) -> None:
        if not self._fresh:
            raise RuntimeError("one game of a vector environment cannot be reset alone")

    def step(self) -> None:
        self._fresh, slots = False, self._slots
        fields = slots["choices"].T
        if slots["values"].size:
            fields = np.concatenate([fields, slots["values"].T])
        observations, rewards, *flags, infos = self.env.step(self._decode(fields))
        rewards = self._one_each("rewards", rewards)
        terminated, truncated = (self._one_each("ends", each).astype(bool) for each in flags)
        ended = terminated | truncated
        slots["reward"] = rewards
        slots["outcome"] = np.where(terminated, TERMINATED, truncated * TRUNCATED)
        if self._mode == NEXT_STEP:
            self._mark_restarts(ended, infos)
        shows_last = ended if self._mode != SAME_STEP else self._ended
        self._frames.write_all(observations, self._with_masks(infos), shows_last)
        if ended.any():
            last = infos.get("final_info", infos) if self._mode == SAME_STEP else infos
            self._logged.add_of_vector(self._order.column, ended, last)
            self._keep_finals(np.flatnonzero(truncated & ~terminated), infos)
            if self._mode == DISABLED:
                self._reset_some(ended)

    def picture(self, column: int) -> bytes:
        if getattr(self.env, "render_mode", None) != "rgb_array":
            return b""
        return encode_picture(self.env.render()[column - self._order.column])

    def _one_each(self, what: str, values: Any) -> Any:
        if (array := np.asarray(values)).size != self.count:
            raise BadInput(f"the {what} are {sketch(array)}, but there are {self.count} games")
        return array.reshape(self.count)

    def _with_masks(self, infos: Any) -> Any:
        if not isinstance(infos, Mapping):
            raise BadInput(
                f"the info of {self._order.level} is {sketch(infos)}, but a vector environment's "
                "must be one dict for all games; leave DictInfoToList out"
            )
        if self._has_mask_method and MASK_KEY not in infos:
            return {**infos, MASK_KEY: self.env.action_masks()}
        return infos

    def _mark_restarts(self, ended: Any, infos: Any) -> None:
        restarted, self._ended = self._ended, ended
        if not restarted.any() and "final_obs" not in infos:
            return
        # A wrapper may give a restart a reward, so that is a sign only where no mode is declared.
        rewarded = not self._declares_mode and self._slots["reward"][restarted].any()
        if rewarded or ended[restarted].any() or "final_obs" in infos:
            raise BadInput(
                f"{self._order.level} does not seem to spend the step after an episode's end on a "
                "reset, as autoreset mode NextStep does; give it the metadata['autoreset_mode'] "
                "that it follows"
            )
        self._slots["outcome"][restarted] = RESTARTED
        self._slots["reward"][restarted] = 0

    def _keep_finals(self, games: Any, infos: Any) -> None:
        if self._mode != SAME_STEP:
            self._slots["final"][games] = self._slots["frames"][games]
            return
        if len(games) and "final_obs" not in infos:
            raise BadInput(
                f"{self._order.level} truncated an episode with autoreset mode SameStep, but its "
                "info has no final_obs to estimate the rest of the return from"
            )
        for game in games:
            self._single.write(row_of(infos["final_obs"], game), {}, ended=True)
            self._slots["final"][game] = self._single.bytes

    def _reset_some(self, ended: Any) -> None:
        """What the reset says of the other games need not have their masks, and is not used."""
        others = self._slots["frames"][~ended]
        observations, infos = self.env.reset(options={"reset_mask": ended.copy()})
        self._frames.write_all(observations, self._with_masks(infos), ~ended)
        self._slots["frames"][~ended] = others


def _mode_of(env: Any, level: str) -> str | None:
    metadata = getattr(env, "metadata", None)
    if not isinstance(metadata, Mapping) or (mode := metadata.get("autoreset_mode")) is None:
        return None
    if (name := getattr(mode, "value", mode)) not in (NEXT_STEP, SAME_STEP, DISABLED):
        raise BadInput(f"{level} has the autoreset mode {mode!r}, which Gymnasium does not define")
    return str(name)
