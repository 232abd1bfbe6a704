"""The parts of an observation. Each checks a value against its space, and writes it as a tensor."""

import re
import reprlib
import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import Space

from springbok.images import FLAT, channels_last
from springbok.wire import FLOAT_IMAGE, IMAGE, TOKENS, VECTOR, BadInput

UNSTATED_TEXT_BYTES = 256
WORDS, WORD_VOCABULARY = 16, 1001


def sketch(value: Any) -> str:
    """A value in a few words, for a message."""
    if not isinstance(value, np.ndarray):
        return f"the {type(value).__name__} {reprlib.repr(value)}"
    numbers = value.size > 0 and value.dtype.kind in "biuf"
    span = f", from {value.min():g} to {value.max():g}" if numbers else ""
    return f"{value.dtype} of shape {value.shape}{span}"


def row_of(values: Any, game: int) -> Any:
    """One game's share of what a vector environment gives for all."""
    if isinstance(values, Mapping):  # In an info, `_key` says which games have a `key`.
        return {key: row_of(part, game) for key, part in values.items() if not _marks(key, values)}
    if isinstance(values, tuple) and not isinstance(values[0], str):
        return tuple(row_of(part, game) for part in values)
    return values[game]


def _marks(key: Any, values: Mapping[Any, Any]) -> bool:
    return isinstance(key, str) and key.startswith("_") and key[1:] in values


def misfit(name: str, value: Any, declared: Any) -> BadInput:
    subject = f"the observation {name}" if name else "the observation"
    return BadInput(f"{subject} is {sketch(value)}, but was declared as {declared}")


class Part:
    kind = VECTOR
    vocabulary = 0
    shape: list[int]
    becomes: str  # What the part becomes, in words for the user.
    out: Any  # Where to write; set once all parts are known. For write_all, a row for each game.

    def __init__(self, name: str, space: Space[Any]):
        self.name, self.space = name, space
        self._dtype, self._shape = np.dtype(space.dtype), space.shape or ()

    def write(self, value: Any) -> None:
        raise NotImplementedError

    def write_all(self, values: Any) -> None:
        outs = self.out
        if not hasattr(values, "__len__") or len(values) != len(outs):
            raise misfit(self.name, values, f"{len(outs)} of {self.space}")
        try:
            for self.out, value in zip(outs, values, strict=True):  # noqa: B020
                self.write(value)
        finally:
            self.out = outs

    def _convert(self, value: Any) -> Any:
        """Checks `value` and reshapes it to the space. Only dimensions of 1 may differ."""
        try:
            array = np.asarray(value)
        except ValueError:
            raise misfit(self.name, value, self.space) from None
        fits = array.dtype.kind in "biuf" and (
            array.shape == self._shape
            or array.squeeze().shape == tuple(size for size in self._shape if size != 1)
        )
        if fits and self._dtype.kind != "f" and array.dtype != self._dtype:
            with np.errstate(invalid="ignore"):
                fits = bool((array.astype(self._dtype) == array).all())
        if not fits:
            raise misfit(self.name, value, self.space)
        return array.reshape(self._shape)


class Numbers(Part):
    def __init__(self, name: str, space: Space[Any], layout: str):
        super().__init__(name, space)
        self._layout = layout
        if layout == FLAT:
            self.shape, self.becomes = list(self._shape), f"a vector of {np.prod(self._shape):.0f}"
            return
        self.kind = IMAGE if space.dtype == np.uint8 else FLOAT_IMAGE
        self.shape = list(channels_last(np.empty(self._shape, bool), layout).shape)
        height, width, channels = self.shape
        self.becomes = f"an image, {height} high and {width} wide, with {channels} channel"
        self.becomes += "" if channels == 1 else f"s ({layout})"

    def write(self, value: Any) -> None:
        if not (
            type(value) is np.ndarray and value.dtype is self._dtype and value.shape == self._shape
        ):
            value = self._convert(value)
        self.out[...] = value if self.kind == VECTOR else channels_last(value, self._layout)

    def write_all(self, values: Any) -> None:
        array = np.asarray(values) if hasattr(values, "__array__") else None
        if (
            self.kind == VECTOR
            and array is not None
            and array.shape == self.out.shape
            and (array.dtype == self._dtype or array.dtype.kind == self._dtype.kind == "f")
        ):
            self.out[...] = array
        else:
            super().write_all(values)


class OneHot(Part):
    def __init__(self, name: str, space: Space[Any], sizes: Any, starts: Any):
        super().__init__(name, space)
        self._sizes, self._starts = np.ravel(sizes).astype(int), np.ravel(starts).astype(int)
        self._offsets = np.cumsum(self._sizes) - self._sizes
        self.shape = [int(self._sizes.sum())]
        self.becomes = f"a one-hot vector of {self.shape[0]}"
        self._start = int(self._starts[0]) if self._shape == () else None

    def write(self, value: Any) -> None:
        self.out[...] = 0
        if self._start is not None and type(value) is int:
            if not 0 <= value - self._start < self.shape[0]:
                raise misfit(self.name, value, self.space)
            self.out[value - self._start] = 1
            return
        chosen = self._convert(value).ravel().astype(int) - self._starts
        if ((chosen < 0) | (chosen >= self._sizes)).any():
            raise misfit(self.name, value, self.space)
        self.out[self._offsets + chosen] = 1

    def write_all(self, values: Any) -> None:
        games = len(self.out)
        whole = type(values) is np.ndarray and values.dtype.kind in "iu"
        if whole and values.shape == (games, *self._shape):
            chosen = values.reshape(games, -1).astype(int) - self._starts
            if ((chosen >= 0) & (chosen < self._sizes)).all():
                self.out[...] = 0
                np.put_along_axis(self.out, self._offsets + chosen, 1, axis=1)
                return
        super().write_all(values)


class Bytes(Part):
    """A token for each byte of a text's UTF-8, so that no two texts are the same."""

    kind, vocabulary = TOKENS, 257

    def __init__(self, name: str, space: Space[Any]):
        super().__init__(name, space)
        widest = max(map(len, map(_encode, getattr(space, "character_set", ""))), default=1)
        self.shape = [max(widest * getattr(space, "max_length", UNSTATED_TEXT_BYTES), 1)]
        self.becomes = f"a text of up to {self.shape[0]} bytes"

    def write(self, value: Any) -> None:
        if not isinstance(value, str):
            raise misfit(self.name, value, "text")
        codes = np.frombuffer(_encode(value), np.uint8)
        if len(codes) > self.shape[0]:
            room = f"{self.becomes}, and it has {len(codes)}; give its Text a larger max_length"
            raise misfit(self.name, value, room)
        self.out[: len(codes)] = codes
        self.out[: len(codes)] += 1
        self.out[len(codes) :] = 0


class Words(Part):
    kind, vocabulary = TOKENS, WORD_VOCABULARY
    shape = [WORDS]
    becomes = f"its first {WORDS} words, hashed, without case or punctuation"

    def write(self, value: Any) -> None:
        if not isinstance(value, str):
            raise misfit(self.name, value, "text")
        self.out[...] = _hash_words(value)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


@lru_cache(maxsize=4096)
def _hash_words(text: str) -> list[int]:
    words = re.findall(r"\w+", text.lower())[:WORDS]
    ids = [1 + zlib.crc32(word.encode()) % (WORD_VOCABULARY - 1) for word in words]
    return ids + [0] * (WORDS - len(ids))
