"""From a Gymnasium action space to Springbok's heads, and from their choices back to an action."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from springbok.wire import CATEGORICAL, GAUSSIAN, BadInput

MOST_HEADS = 64

# Takes a choice for each head, and then the Gaussian values.
Decoder = Callable[[Sequence[Any]], Any]


def describe_actions(space: Space[Any]) -> tuple[list[dict[str, Any]], Decoder]:
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        return [
            {"name": "action", "kind": CATEGORICAL, "size": int(space.n)}
        ], lambda row: first + row[0]
    if (
        isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary)
        and math.prod(space.shape) > MOST_HEADS
    ):
        raise BadInput(f"the action space {space} has more than {MOST_HEADS} parts")
    if isinstance(space, spaces.MultiDiscrete):
        return _several(space.nvec, space.start)
    if isinstance(space, spaces.MultiBinary):
        return _several(np.full(space.shape, 2), np.zeros(space.shape, np.int8))
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        return [{"name": "action", "kind": GAUSSIAN, "size": space.low.size}], _scaler(space)
    raise BadInput(
        f"the action space {space} is not supported; "
        "it must be Discrete, MultiDiscrete, MultiBinary or a Box of floats"
    )


def _several(sizes: Any, starts: Any) -> tuple[list[dict[str, Any]], Decoder]:
    heads = [
        {"name": f"action{i}", "kind": CATEGORICAL, "size": int(size)}
        for i, size in enumerate(sizes.flat)
    ]
    return heads, lambda row: np.array(row, starts.dtype).reshape(starts.shape) + starts


def _scaler(space: spaces.Box) -> Decoder:
    """A bounded range is where -1 to 1 goes. Values beyond a bound are clipped."""
    bounded = (np.abs(space.low) < 1e30) & (np.abs(space.high) < 1e30)
    low, high = np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)
    middle, reach = (high + low) / 2, (high - low) / 2

    def decode(row: Sequence[Any]) -> Any:
        action = middle + reach * np.array(row[1:], space.dtype).reshape(space.shape)
        return np.asarray(np.minimum(np.maximum(action, space.low), space.high), space.dtype)

    return decode
