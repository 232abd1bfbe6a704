"""One Gymnasium environment, as an actor needs it."""

import struct
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from springbok.actions import describe_actions
from springbok.observations import Frames, Reading
from springbok.options import value_of
from springbok.wire import (
    CATEGORICAL,
    GAUSSIAN,
    RUNNING,
    TERMINATED,
    TRUNCATED,
    WHICH_PYTHON,
    BadInput,
)

pack_result = struct.Struct("fi").pack


def _make(name: str, options: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(name, **options)
    except gymnasium.error.Error as error:
        advice = "" if ":" in name else " If a package registers it, write gym:PACKAGE:ID."
        unknown = isinstance(
            error, gymnasium.error.NameNotFound | gymnasium.error.NamespaceNotFound
        )
        raise BadInput(
            f"cannot make gym:{name}: {error}{advice if unknown else ''} ({WHICH_PYTHON})"
        ) from None


class Game:
    """Whoever makes one closes its `env`, also if `start` fails."""

    def __init__(
        self, id: str, options: dict[str, str], repeats: int, open_bounds: bool, pictures: bool
    ):
        self.options = {name: value_of(name, text) for name, text in options.items()}
        self.env = _make(id, self.options)
        if pictures and "rgb_array" in (self.env.metadata.get("render_modes") or []):
            self.env.close()
            self.env = _make(id, {**self.options, "render_mode": "rgb_array"})
        self.repeats, self.open_bounds = repeats, open_bounds

    def start(self, seed: int, reading: dict[str, str]) -> dict[str, Any]:
        """Begins the first episode, and returns what the actor must know of the game."""
        heads, self.decode = describe_actions(self.env.action_space, self.open_bounds)
        # Many environments hand their seed to code that takes only an int32.
        first = self.env.reset(seed=seed % 2**31)
        self.frames = Frames(self.env, heads, *first, Reading(**reading))
        self.frames.write(*first)
        self.fresh = True
        floats = sum(head["size"] for head in heads if head["kind"] == GAUSSIAN)
        self.action = struct.Struct(f"{len(heads)}i{floats}f")
        return {
            "spec": {"observations": self.frames.specs, "heads": heads},
            "notes": self._notes(heads),
            "has_time_limit": bool(self.env.spec and self.env.spec.max_episode_steps),
        }

    def _notes(self, heads: list[dict[str, Any]]) -> list[str]:
        passed = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        notes = [f"options: {passed}"] if passed else []
        for part in self.frames.parts:
            shape = f"{part.space.dtype} {part.space.shape} " if part.space.shape else ""
            name, kind = part.name and " " + part.name, type(part.space).__name__
            notes.append(f"observation{name}: {kind} {shape}becomes {part.becomes}")
        sizes = ", ".join(
            f"{head['size']} {'choices' if head['kind'] == CATEGORICAL else 'Gaussian values'}"
            for head in heads
        )
        return [*notes, f"actions: {sizes}{', masked' if self.frames.masks.used else ''}"]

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
