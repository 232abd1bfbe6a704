"""The memory that this process shares with its actor, which gives it as descriptor 4.

Each game has a slot, in the order of the columns, or one for each of its seats. A slot
holds, with nothing in between:

    float32          the last step's reward
    int32            its outcome
    int32 [heads]    the next action's choices
    float32 [values] and its Gaussian values
    frames           one of each tensor, padded to 4 bytes: what the policy is to act on
    frames           the same for the last observation, if the step truncated its episode

A seat has its state in place of the outcome, and all its frames in the first place. The actor sets
its reward and its state to 0 once it has read them.
"""

import mmap
import os
from typing import Any

import numpy as np

DESCRIPTOR = 4


class Slots:
    def __init__(self) -> None:
        self._memory: mmap.mmap | None = None

    def take(self, first: int, count: int, heads: int, values: int, frame_bytes: int) -> Any:
        """An array of records over these slots. It stays valid when the memory grows."""
        frames, padded = 8 + 4 * (heads + values), -(-frame_bytes // 4) * 4
        slot = np.dtype(
            {
                "names": ["reward", "outcome", "choices", "values", "frames", "final"],
                "formats": ["f4", "i4", ("i4", (heads,)), ("f4", (values,))]
                + 2 * [("u1", (frame_bytes,))],
                "offsets": [0, 4, 8, 8 + 4 * heads, frames, frames + padded],
                "itemsize": frames + 2 * padded,
            }
        )
        needed = (first + count) * slot.itemsize
        if self._memory is None or len(self._memory) < needed:
            os.ftruncate(DESCRIPTOR, 2 * needed)  # Pages that are never written take no memory.
            self._memory = mmap.mmap(DESCRIPTOR, 2 * needed)
        return np.frombuffer(self._memory, slot, count, first * slot.itemsize)
