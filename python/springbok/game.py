"""One Gymnasium environment, as an actor needs it."""

import json
import struct
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from springbok.actions import describe_actions
from springbok.observations import Frames
from springbok.wire import GAUSSIAN, RUNNING, TERMINATED, TRUNCATED, BadInput

pack_result = struct.Struct("fi").pack


def _value(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text


def _make(name: str, options: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(name, **options)
    except gymnasium.error.Error as error:
        advice = "" if ":" in name else " If a package registers it, write gym:PACKAGE:ID."
        unknown = isinstance(
            error, gymnasium.error.NameNotFound | gymnasium.error.NamespaceNotFound
        )
        raise BadInput(f"cannot make gym:{name}: {error}{advice if unknown else ''}") from None


class Game:
    def __init__(self, id: str, options: dict[str, str], seed: int, repeats: int, pictures: bool):
        values = {name: _value(text) for name, text in options.items()}
        self.env = _make(id, values)
        if pictures and "rgb_array" in (self.env.metadata.get("render_modes") or []):
            self.env.close()
            self.env = _make(id, {**values, "render_mode": "rgb_array"})
        self.repeats = repeats
        heads, self.decode = describe_actions(self.env.action_space)
        # Many environments hand their seed to code that takes only an int32.
        first = self.env.reset(seed=seed % 2**31)
        self.frames = Frames(self.env, heads, *first)
        self.frames.write(*first)
        self.fresh = True
        self.spec = {"observations": self.frames.specs, "heads": heads}
        floats = sum(head["size"] for head in heads if head["kind"] == GAUSSIAN)
        self.action = struct.Struct(f"{len(heads)}i{floats}f")

    def reset(self) -> bytearray:
        if not self.fresh:
            self.frames.write(*self.env.reset())
        self.fresh = False
        return self.frames.bytes

    def step(self, row: Sequence[Any], reply: bytearray) -> None:
        action = self.decode(row)
        total = 0.0
        for _ in range(self.repeats):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward.item() if isinstance(reward, np.ndarray) else reward)
            if terminated or truncated:
                break
        outcome = TERMINATED if terminated else TRUNCATED if truncated else RUNNING
        self.frames.write(observation, info, outcome != RUNNING)
        reply += pack_result(total, outcome)
        reply += self.frames.bytes
        if outcome != RUNNING:
            reply += self.reset()

    def picture(self) -> bytes:
        image: Any = self.env.render() if self.env.render_mode == "rgb_array" else None
        if np.ndim(image) != 3 or np.shape(image)[2] < 3:
            return b""
        return (
            struct.pack("2i", *np.shape(image)[:2]) + np.asarray(image, np.uint8)[..., :3].tobytes()
        )
