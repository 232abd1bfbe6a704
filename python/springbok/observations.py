"""From a Gymnasium observation, and its action mask, to one frame of each of our tensors."""

import math
import re
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import Env, Space, spaces

from springbok.wire import CATEGORICAL, IMAGE, MASK, TOKENS, VECTOR, BadInput

SMALLEST_IMAGE = 20
WORDS, VOCABULARY = 16, 1001
MASK_KEY = "action_mask"
DTYPES = {IMAGE: np.uint8, VECTOR: np.float32, TOKENS: np.int32, MASK: np.uint8}

Path = tuple[Any, ...]
Writer = Callable[[Any, Any], None]  # Takes an array of ours, and the environment's value.


def _leaves(space: Space[Any], path: Path = ()) -> Iterator[tuple[Path, Space[Any]]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in parts:
            yield from _leaves(part, (*path, key))
    elif path[:1] != (MASK_KEY,):
        yield path, space


@lru_cache(maxsize=4096)
def _tokens(text: str) -> list[int]:
    words = re.findall(r"\w+", text.lower())[:WORDS]
    ids = [1 + zlib.crc32(word.encode()) % (VOCABULARY - 1) for word in words]
    return ids + [0] * (WORDS - len(ids))


def _copy(out: Any, value: Any) -> None:
    out[...] = value


def _copy_channels_first(out: Any, value: Any) -> None:
    out[...] = np.asarray(value).transpose(1, 2, 0)


def _copy_stack(out: Any, value: Any) -> None:
    out[...] = np.concatenate(value, axis=2)


def _copy_grey(out: Any, value: Any) -> None:
    out[..., 0] = value


def _copy_words(out: Any, value: Any) -> None:
    out[...] = _tokens(value)


def _one_hot(sizes: Any, starts: Any) -> tuple[int, list[int], Writer]:
    sizes, starts = np.ravel(sizes), np.ravel(starts)
    offsets = np.cumsum(sizes) - sizes

    def write(out: Any, value: Any) -> None:
        chosen = np.ravel(value) - starts
        if ((chosen < 0) | (chosen >= sizes)).any():
            raise ValueError(f"the observation {value} is outside its space")
        out[...] = 0
        out[offsets + chosen] = 1

    return VECTOR, [int(sizes.sum())], write


def _describe(space: Space[Any]) -> tuple[int, list[int], Writer]:
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        shape = list(space.shape)
        if space.dtype == np.uint8 and len(shape) == 2 and min(shape) >= SMALLEST_IMAGE:
            return IMAGE, [*shape, 1], _copy_grey
        if space.dtype == np.uint8 and len(shape) == 3 and sorted(shape)[1] >= SMALLEST_IMAGE:
            if shape[0] < min(shape[1:]):
                return IMAGE, [*shape[1:], shape[0]], _copy_channels_first
            return IMAGE, shape, _copy
        if space.dtype == np.uint8 and len(shape) == 4 and min(shape[1:3]) >= SMALLEST_IMAGE:
            return IMAGE, [*shape[1:3], shape[0] * shape[3]], _copy_stack
        return VECTOR, shape, _copy
    if isinstance(space, spaces.Discrete):
        return _one_hot(space.n, space.start)
    if isinstance(space, spaces.MultiDiscrete):
        return _one_hot(space.nvec, space.start)
    if space.dtype is not None and space.dtype.kind == "U":
        return TOKENS, [WORDS], _copy_words
    raise BadInput(
        f"the observation space {space} is not supported; it must be a Box, Discrete, "
        "MultiDiscrete, MultiBinary or Text, or a Dict or Tuple of those"
    )


def _find_mask(env: Env[Any, Any], observation: Any, info: Any) -> Callable[[Any, Any], Any] | None:
    if isinstance(observation, dict) and MASK_KEY in observation:
        return lambda observation, info: observation[MASK_KEY]
    if MASK_KEY in info:
        return lambda observation, info: info.get(MASK_KEY, 1)
    if env.has_wrapper_attr("action_masks"):
        method = env.get_wrapper_attr("action_masks")
        return lambda observation, info: method()
    return None


class Frames:
    """`bytes` holds a frame of each tensor in `specs`: images and texts, one vector, then masks.

    The first observation and its info show whether there is a mask. If so, `heads` get its names.
    """

    def __init__(
        self, env: Env[Any, Any], heads: list[dict[str, Any]], observation: Any, info: Any
    ):
        leaves = [(path, *_describe(space)) for path, space in _leaves(env.observation_space)]
        leaves.sort(key=lambda leaf: leaf[1] == VECTOR)
        self.specs: list[dict[str, Any]] = []
        for path, kind, shape, _ in leaves:
            if kind != VECTOR:
                name = re.sub(r"[^!-~]", "_", ".".join(map(str, path))) or (
                    "pixels" if kind == IMAGE else "text"
                )
                self.specs.append(
                    {
                        "name": name,
                        "kind": kind,
                        "shape": shape,
                        "vocabulary": VOCABULARY if kind == TOKENS else 0,
                    }
                )
        if floats := sum(math.prod(shape) for _, kind, shape, _ in leaves if kind == VECTOR):
            self.specs.append({"name": "vector", "kind": VECTOR, "shape": [floats]})
        self._mask_of = (
            _find_mask(env, observation, info) if heads[0]["kind"] == CATEGORICAL else None
        )
        for head in heads if self._mask_of else []:
            head["mask"] = head["name"] + ".mask"
            self.specs.append({"name": head["mask"], "kind": MASK, "shape": [head["size"]]})

        self.bytes = bytearray(sum(_size(spec["kind"], spec["shape"]) for spec in self.specs))
        self.arrays = self._lay_out([(spec["kind"], spec["shape"]) for spec in self.specs])
        *parts, self._mask = self._lay_out([*(leaf[1:3] for leaf in leaves), (MASK, [-1])])
        self._writers = [(leaf[0], leaf[3], out) for leaf, out in zip(leaves, parts, strict=True)]

    def _lay_out(self, tensors: list[tuple[int, list[int]]]) -> list[Any]:
        arrays, rest = [], np.frombuffer(self.bytes, np.uint8)
        for kind, shape in tensors:
            size = len(rest) if shape == [-1] else _size(kind, shape)
            arrays.append(rest[:size].view(DTYPES[kind]).reshape(shape))
            rest = rest[size:]
        return arrays

    def write(self, observation: Any, info: Any, ended: bool = False) -> None:
        for path, write, out in self._writers:
            value = observation
            for key in path:
                value = value[key]
            write(out, value)
        if self._mask_of:
            mask = 1 if ended else self._mask_of(observation, info)
            self._mask[...] = (
                np.hstack(mask) if isinstance(mask, tuple | list) else np.ravel(mask)
            ) != 0


def _size(kind: int, shape: list[int]) -> int:
    return math.prod(shape) * int(np.dtype(DTYPES[kind]).itemsize)
