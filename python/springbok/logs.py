"""Reading a run's folder, also while the run goes on."""

import contextlib
import fcntl
import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]


class Tail:
    """The rows of a log of JSON lines, each once. Damaged lines are passed over."""

    def __init__(self, path: Path):
        self._path, self._offset = path, 0

    def read(self) -> list[Row]:
        rows = []
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            while (line := file.readline()).endswith(b"\n"):
                self._offset += len(line)
                with contextlib.suppress(ValueError):
                    if isinstance(row := json.loads(line), dict):
                        rows.append(row)
        return rows


def starts_of(logdir: Path) -> list[Row]:
    """A start is recorded after it has set aside the rows that its checkpoint does not cover."""
    return Tail(logdir / "starts.jsonl").read()


def saved_frames(logdir: Path) -> int:
    """Those of the newest checkpoint, or 0."""
    names = (path.stem for path in (logdir / "checkpoints").glob("*.safetensors"))
    return max((int(name) for name in names if name.isdigit()), default=0)


def is_running(logdir: Path) -> bool:
    """Whether a process on this machine holds the folder."""
    try:
        with (logdir / ".lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
