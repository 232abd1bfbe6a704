"""From a Gymnasium observation, and its action mask, to one frame of each of our tensors."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env, Space, spaces

from springbok.actions import parts_of
from springbok.images import Layouts
from springbok.masks import MASK_KEY, Masks
from springbok.parts import Bytes, Numbers, OneHot, Part, Words, misfit
from springbok.wire import CATEGORICAL, FLOAT_IMAGE, IMAGE, IMAGES, MASK, TOKENS, VECTOR, BadInput

DTYPES = {
    IMAGE: np.uint8,
    FLOAT_IMAGE: np.float32,
    VECTOR: np.float32,
    TOKENS: np.int32,
    MASK: np.uint8,
}

Path = tuple[Any, ...]
Writer = Callable[[Any], None]


class Reading(NamedTuple):
    """How observations are read. Each field is the flag of the same name."""

    image_layout: str = "auto"
    text_tokens: str = "bytes"
    action_mask: str = "auto"


class Frames:
    """`bytes` holds a frame of each tensor in `specs`: images and texts, one vector, then masks.

    The first observation and its info show whether there is a mask. If so, `heads` get its names.
    """

    def __init__(
        self,
        env: Env[Any, Any],
        heads: list[dict[str, Any]],
        observation: Any,
        info: Any,
        reading: Reading | None = None,
    ):
        self._reading = reading or Reading()
        self._layouts = Layouts(self._reading.image_layout)
        self.parts: list[Part] = []
        self._write, self._write_all = self._writers(env.observation_space, ())
        self._layouts.check_names()
        self.parts.sort(key=lambda part: part.kind == VECTOR)
        self.specs = [_spec_of(part) for part in self.parts if part.kind != VECTOR]
        if floats := sum(math.prod(part.shape) for part in self.parts if part.kind == VECTOR):
            self.specs.append({"name": "vector", "kind": VECTOR, "shape": [floats]})

        categorical = [head for head in heads if head["kind"] == CATEGORICAL]
        choices = sum(head["size"] for head in categorical)
        self.masks = Masks(env, self._reading.action_mask, choices, observation, info)
        for head in categorical if self.masks.used else []:
            head["mask"] = head["name"] + ".mask"
            self.specs.append({"name": head["mask"], "kind": MASK, "shape": [head["size"]]})

        self._mask_size = choices * self.masks.used
        size = sum(_size(spec["kind"], spec["shape"]) for spec in self.specs)
        self.move_to(np.zeros(size, np.uint8))

    def move_to(self, memory: Any) -> None:
        """Makes this array `bytes`. With a row for each game of a vector, it is for write_all."""
        self.bytes = memory
        self.arrays = self._lay_out([(spec["kind"], spec["shape"]) for spec in self.specs])
        tensors = [(part.kind, part.shape) for part in self.parts]
        *outs, self.mask = self._lay_out([*tensors, (MASK, [self._mask_size])])
        for part, out in zip(self.parts, outs, strict=True):
            part.out = out

    def write(self, observation: Any, info: Any, ended: bool = False) -> None:
        self._write(observation)
        if self.masks.used or MASK_KEY in info or type(observation) is not np.ndarray:
            self.masks.write(self.mask, observation, info, ended)

    def write_all(self, observations: Any, infos: Any, ended: Any) -> None:
        self._write_all(observations)
        self.masks.write_all(self.mask, observations, infos, ended)

    def _writers(self, space: Space[Any], path: Path) -> list[Writer]:
        """For one game's observation, and for a vector's."""
        name = ".".join(map(str, path))
        if not isinstance(space, spaces.Dict | spaces.Tuple):
            self.parts.append(self._part(name, space))
            return [self.parts[-1].write, self.parts[-1].write_all]
        has_mask = not path and self._reading.action_mask != "none"
        pairs = {
            key: self._writers(part, (*path, key))
            for key, part in parts_of(space).items()
            if not (has_mask and key == MASK_KEY)
        }
        both = [{key: pair[i] for key, pair in pairs.items()} for i in range(2)]
        if isinstance(space, spaces.Tuple):
            return [_tuple_writer(name, list(writers.values())) for writers in both]
        known = {*pairs} if path else {*pairs, MASK_KEY}
        return [_dict_writer(name, writers, known) for writers in both]

    def _part(self, name: str, space: Space[Any]) -> Part:
        if isinstance(space, spaces.Box | spaces.MultiBinary):
            return Numbers(name, space, self._layouts.of(name or "pixels", space, alone=not name))
        if isinstance(space, spaces.Discrete):
            return OneHot(name, space, space.n, space.start)
        if isinstance(space, spaces.MultiDiscrete):
            return OneHot(name, space, space.nvec, space.start)
        if space.dtype is not None and space.dtype.kind == "U":
            return (Bytes if self._reading.text_tokens == "bytes" else Words)(name, space)
        raise BadInput(
            f"the observation space {space} is not supported; it must be a Box, Discrete, "
            "MultiDiscrete, MultiBinary or Text, or a Dict or Tuple of those"
        )

    def _lay_out(self, tensors: list[tuple[int, list[int]]]) -> list[Any]:
        arrays, rest = [], self.bytes
        for kind, shape in tensors:
            size = _size(kind, shape)
            arrays.append(rest[..., :size].view(DTYPES[kind]).reshape([*rest.shape[:-1], *shape]))
            rest = rest[..., size:]
        return arrays


def _tuple_writer(name: str, writers: list[Writer]) -> Writer:
    def write(value: Any) -> None:
        if not hasattr(value, "__len__") or len(value) != len(writers):
            raise misfit(name, value, f"a Tuple of {len(writers)}")
        for i, write_part in enumerate(writers):
            write_part(value[i])

    return write


def _dict_writer(name: str, writers: dict[Any, Writer], known: set[Any]) -> Writer:
    def write(value: Any) -> None:
        if not isinstance(value, Mapping):
            raise misfit(name, value, f"a Dict with the keys {list(writers)}")
        if not writers.keys() <= value.keys() <= known:
            raise BadInput(
                f"the observation {name and name + ' '}has the keys {list(value)}, "
                f"but was declared with {list(writers)}"
            )
        for key, write_part in writers.items():
            write_part(value[key])

    return write


def _spec_of(part: Part) -> dict[str, Any]:
    name = re.sub(r"[^!-~]", "_", part.name) or ("pixels" if part.kind in IMAGES else "text")
    return {"name": name, "kind": part.kind, "shape": part.shape, "vocabulary": part.vocabulary}


def _size(kind: int, shape: list[int]) -> int:
    return math.prod(shape) * int(np.dtype(DTYPES[kind]).itemsize)
