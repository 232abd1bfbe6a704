"""From a Gymnasium action space to Springbok's heads, and from their choices back to an action."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from springbok.wire import CATEGORICAL, GAUSSIAN, BadInput

MOST_HEADS = 64
MOST_INTEGERS = 256  # A Box of integers with a wider range is drawn as a Gaussian, and rounded.
UNBOUNDED = 1e30  # A bound this far out stands for none.

# Takes a choice for each head, and then the Gaussian values. For a vector of games, each of those
# is a row of an array.
Decoder = Callable[[Sequence[Any]], Any]


def choice_sizes(space: Space[Any]) -> list[int]:
    """The sizes of the categorical heads that `space` becomes."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return [size for part in parts_of(space).values() for size in choice_sizes(part)]
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return [int(size) for size in space.nvec.flat]
    if isinstance(space, spaces.MultiBinary):
        return [2] * int(np.prod(space.shape))
    if not isinstance(space, spaces.Box):
        raise BadInput(
            f"the action space {space} is not supported; it must be Discrete, MultiDiscrete, "
            "MultiBinary or a Box, or a Dict or Tuple of those"
        )
    if space.low.dtype.kind == "f" or space.low.size > MOST_HEADS:
        return []
    sizes = space.high.astype(float) - space.low + 1
    return [int(size) for size in sizes.flat] if (sizes <= MOST_INTEGERS).all() else []


def parts_of(space: "spaces.Dict | spaces.Tuple[Any]") -> dict[Any, Space[Any]]:
    return dict(space.spaces if isinstance(space, spaces.Dict) else enumerate(space.spaces))


def describe_actions(
    space: Space[Any], open_bounds: bool = True, games: int | None = None
) -> tuple[list[dict[str, Any]], Decoder]:
    """The categorical heads, in the order of the space's parts, and then one for all values.

    With `games`, the decoder gives the actions of a vector of so many.
    """
    heads: list[dict[str, Any]] = [
        {
            "name": "action" if isinstance(space, spaces.Discrete) else f"action{i}",
            "kind": CATEGORICAL,
            "size": size,
        }
        for i, size in enumerate(choice_sizes(space))
    ]
    row = _Row(len(heads) + 1, open_bounds, () if games is None else (games,))
    decode = row.decoder(space)
    if values := row.value - len(heads) - 1:
        heads.append({"name": "action", "kind": GAUSSIAN, "size": values})
        if open_bounds and row.bounds != [-1, 1] * values:
            heads[-1]["bounds"] = row.bounds
    if len(heads) > MOST_HEADS:
        raise BadInput(f"the action space {space} has more than {MOST_HEADS} parts")
    return heads, decode


class _Row:
    """Gives each part of a space the next places in a decoder's input."""

    def __init__(self, first_value: int, open_bounds: bool, lead: tuple[int, ...]):
        self.lead = lead  # The dimensions before those of one game's action.
        self.choice, self.value, self.open_bounds = 0, first_value, open_bounds
        self.bounds: list[float] = []  # The least and the most of each value that is not clipped.

    def decoder(self, space: Space[Any]) -> Decoder:
        if isinstance(space, spaces.Dict | spaces.Tuple):
            parts = {key: self.decoder(part) for key, part in parts_of(space).items()}
            if isinstance(space, spaces.Dict):
                return lambda row: {key: decode(row) for key, decode in parts.items()}
            return lambda row: tuple(decode(row) for decode in parts.values())
        count = len(choice_sizes(space))
        if isinstance(space, spaces.Box) and count == 0:
            self.value += space.low.size
            places = slice(self.value - space.low.size, self.value)
            decode, bounds = _scaler(space, places, self.open_bounds, self.lead)
            self.bounds += bounds
            return decode
        self.choice += count
        return _chooser(space, slice(self.choice - count, self.choice), self.lead)


def _chooser(space: Space[Any], places: slice, lead: tuple[int, ...]) -> Decoder:
    if isinstance(space, spaces.Discrete) and not lead:
        first, place = int(space.start), places.start
        return lambda row: first + row[place]
    starts = space.low if isinstance(space, spaces.Box) else getattr(space, "start", 0)
    shape = (*lead, *(space.shape or ()))
    return lambda row: np.asarray(np.array(row[places]).T.reshape(shape) + starts, space.dtype, "C")


def _scaler(
    space: spaces.Box, places: slice, open_bounds: bool, lead: tuple[int, ...]
) -> tuple[Decoder, list[float]]:
    """Maps -1 to 1 onto each bounded range, and returns the bounds in those units too.

    A range with an open end is only shifted, so that 0 lies at least 1 inside its other end. Values
    beyond a bound are clipped.
    """
    whole = space.low.dtype.kind != "f"
    least, most = space.low.astype(float), space.high.astype(float)
    has_low = (np.abs(least) < UNBOUNDED) & space.bounded_below
    has_high = (np.abs(most) < UNBOUNDED) & space.bounded_above
    bounded = has_low & has_high
    low, high = np.where(has_low, least, -UNBOUNDED), np.where(has_high, most, UNBOUNDED)
    start = np.clip(0, low + 1, high - 1) if open_bounds else 0
    middle = np.where(bounded, (high + low) / 2, start)
    reach = np.where(bounded, (high - low) / 2, 1)
    bounds = np.stack(
        [np.where(bounded, -1, low - middle), np.where(bounded, 1, high - middle)], -1
    )
    if whole:  # The largest int64 would round up as a float64, and overflow when cast back.
        most = np.minimum(most, 2.0**63 - 1024)

    def decode(row: Sequence[Any]) -> Any:
        action = middle + reach * np.array(row[places]).T.reshape(lead + space.shape)
        action = np.minimum(np.maximum(action, least), most)
        return np.asarray(np.rint(action) if whole else action, space.dtype, "C")

    return decode, bounds.ravel().tolist()
