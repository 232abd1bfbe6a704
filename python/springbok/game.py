"""One Gymnasium environment, as an actor needs it."""

import struct
from typing import Any

import numpy as np

from springbok.actions import describe_actions
from springbok.infos import Infos
from springbok.making import Order
from springbok.observations import Frames, Reading
from springbok.slots import Slots
from springbok.wire import CATEGORICAL, GAUSSIAN, RUNNING, TERMINATED, TRUNCATED

write_result = struct.Struct("fi").pack_into


def count_values(heads: list[dict[str, Any]]) -> int:
    return sum(head["size"] for head in heads if head["kind"] == GAUSSIAN)


def describe(order: Order, heads: list[dict[str, Any]], frames: Frames) -> dict[str, Any]:
    """What the actor must know of a game, but for how it ends."""
    passed = ", ".join(f"{name}={value!r}" for name, value in order.values().items())
    notes = [f"options: {passed}"] if passed else []
    for part in frames.parts:
        shape = f"{part.space.dtype} {part.space.shape} " if part.space.shape else ""
        name, kind = part.name and " " + part.name, type(part.space).__name__
        notes.append(f"observation{name}: {kind} {shape}becomes {part.becomes}")
    sizes = ", ".join(
        f"{head['size']} {'choices' if head['kind'] == CATEGORICAL else 'Gaussian values'}"
        for head in heads
    )
    notes.append(f"actions: {sizes}{', masked' if frames.masks.used else ''}")
    return {"spec": {"observations": frames.specs, "heads": heads}, "notes": notes}


def encode_picture(image: Any) -> bytes:
    if np.ndim(image) != 3 or np.shape(image)[2] < 3:
        return b""
    return struct.pack("2i", *np.shape(image)[:2]) + np.asarray(image, np.uint8)[..., :3].tobytes()


def number_of(reward: Any) -> float:
    return float(reward.item() if isinstance(reward, np.ndarray) else reward)


class Game:
    """Whoever makes one closes its `env`, also if `start` fails."""

    count = 1

    def __init__(self, env: Any, order: Order):
        self.env, self._order, self._repeats = env, order, range(1, order.repeats)

    def start(self, slots: Slots, infos: Infos) -> None:
        """Begins the first episode, and sets `description`."""
        env, order, self._infos = self.env, self._order, infos
        heads, self._decode = describe_actions(env.action_space, order.open_bounds)
        observation, info = env.reset(seed=order.small_seed)
        frames = self._frames = Frames(env, heads, observation, info, Reading(**order.reading))
        slot = slots.take(order.column, 1, len(heads), count_values(heads), len(frames.bytes))
        self._slot, self._final = slot.view(np.uint8).data, slot["final"][0]
        self._read_action = struct.Struct(f"8x{len(heads)}i{count_values(heads)}f").unpack_from
        frames.move_to(slot["frames"][0])
        frames.write(observation, info)
        self._fresh = True
        self._info: Any = None  # Of the episode's latest step.
        self.description = describe(order, heads, frames) | {
            "has_time_limit": bool(env.spec and env.spec.max_episode_steps),
            "restarts_take_a_step": False,
        }

    def reset(self, _column: int = 0) -> None:
        if self._info is not None:
            self._infos.add(self._order.column, self._info)
            self._info = None
        if not self._fresh:
            self._frames.write(*self.env.reset())
        self._fresh = False

    def step(self) -> None:
        action = self._decode(self._read_action(self._slot))
        observation, reward, terminated, truncated, info = self.env.step(action)
        total = reward if type(reward) is float else number_of(reward)
        if self._repeats:
            for _ in self._repeats:
                if terminated or truncated:
                    break
                observation, reward, terminated, truncated, info = self.env.step(action)
                total += number_of(reward)
        self._info = info
        if not (terminated or truncated):
            self._frames.write(observation, info)
            write_result(self._slot, 0, total, RUNNING)
            return
        self._frames.write(observation, info, ended=True)
        self._final[...] = self._frames.bytes
        write_result(self._slot, 0, total, TERMINATED if terminated else TRUNCATED)
        self.reset()

    def picture(self, _column: int) -> bytes:
        return encode_picture(self.env.render() if self.env.render_mode == "rgb_array" else None)
