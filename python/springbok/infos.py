"""The numbers of --log_info, from the last info of each episode."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from springbok.parts import sketch
from springbok.wire import BadInput

SUCCESS = "is_success"


def _find(info: Any, key: str, game: int | None) -> Any:
    """None if it is not there. `a.b` may name `info["a"]["b"]`, and `game` a vector's row."""
    if not isinstance(info, Mapping):
        return None
    if key not in info:
        outer, _, inner = key.partition(".")
        return _find(info.get(outer), inner, game) if inner else None
    if game is None or isinstance(info[key], Mapping) or np.ndim(info[key]) == 0:
        return info[key]
    has = info.get("_" + key)  # Says which of a vector's games have the key.
    return info[key][game] if has is None or has[game] else None


def _number(value: Any) -> float | None:
    array = np.asarray(value) if np.isscalar(value) or hasattr(value, "shape") else np.empty(0)
    return float(array.item()) if array.size == 1 and array.dtype.kind in "biuf" else None


class Infos:
    """Gathers them until the actor's request is answered."""

    def __init__(self, keys: Sequence[str]):
        self._asked, self._keys = keys, dict.fromkeys([*keys, SUCCESS])
        self._unseen = list(keys)
        self._found: list[tuple[int, dict[str, float]]] = []
        self._warnings: list[str] = []

    def add(self, column: int, info: Any, game: int | None = None) -> None:
        numbers = {}
        for key in self._keys:
            if (value := _find(info, key, game)) is None:
                continue
            if (number := _number(value)) is None and key in self._asked:
                raise BadInput(f"--log_info={key} must be one number, but is {sketch(value)}")
            if number is not None and math.isfinite(number):
                numbers[key] = number
        if numbers:
            self._found.append((column, numbers))
        if self._unseen:
            self._warn([key for key in self._unseen if key not in numbers], info)
            self._unseen = []

    def add_of_vector(self, first_column: int, ended: Any, infos: Any) -> None:
        if self._asked or SUCCESS in infos:
            for game in np.flatnonzero(ended).tolist():
                self.add(first_column + game, infos, game)

    def take(self) -> bytes:
        if not (self._found or self._warnings):
            return b""
        reply = json.dumps({"infos": self._found, "warnings": self._warnings}).encode()
        self._found, self._warnings = [], []
        return reply

    def _warn(self, missing: list[str], info: Any) -> None:
        if missing:
            keys = [str(key) for key in info] if isinstance(info, Mapping) else []
            shown = ", ".join(key for key in keys if not key.startswith("_")) or "nothing"
            self._warnings.append(
                f"--log_info: the first episode ended with no number for {', '.join(missing)}; "
                f"its info has {shown}"
            )
