"""Training from Python."""

import contextlib
import functools
import itertools
import re
import shutil
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from springbok.flags import arguments_of, with_code_saved
from springbok.logs import Row, Tail, starts_of
from springbok.pickled import Level, PickledLevels
from springbok.program import Call, InputError
from springbok.runs import PathName, Run

Callback = Callable[[Row], Any]
# Those that a checkpoint does not hold, or whose code it does not vouch for.
FLAGS_TO_PLAY = (
    "model",
    "env_pickle",
    "python",
    "rom_path",
    "dmlab_path",
    "dmlab_cache",
    "dataset_path",
    "sc2_path",
    "sc2_port",
    "sc2_host",
)


def new_folder(label: str) -> Path:
    """Under runs/, named as the program names them."""
    name = time.strftime("%Y%m%d-%H%M%S-") + re.sub(r"[^\w.-]", "_", label.rpartition(":")[2])[:60]
    for attempt in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (path := Path("runs", name if attempt == 1 else f"{name}-{attempt}")).mkdir(
                parents=True
            )
            break
    return path


def run_with(logdir: Path, flags: Mapping[str, Any]) -> Run:
    """One that can play with the code and the paths among `flags`."""
    return Run(logdir, flags.get("level_name"), **{name: flags.get(name) for name in FLAGS_TO_PLAY})


class Watcher:
    """Takes this start's rows of metrics to the progress bar and the callback."""

    def __init__(self, logdir: Path, callback: Callback | None, progress: bool):
        self._logdir, self._callback, self._progress = logdir, callback, progress
        self._starts_before = len(starts_of(logdir))
        self._rows = Tail(logdir / "metrics.jsonl")
        self._old_until: int | None = None
        self._bar: Any = None

    def show(self, line: str, warning: bool = False) -> None:
        if self._progress or warning:
            write = print if self._bar is None else self._bar.write
            write(line, file=sys.stderr if warning else sys.stdout)

    def poll(self, stop: Callable[[], None]) -> None:
        if self._old_until is None:
            if len(starts := starts_of(self._logdir)) == self._starts_before:
                return
            self._begin(starts[-1])
        for row in self._rows.read():
            if row["frames"] <= (self._old_until or -1):
                continue
            if self._bar is not None:
                shown = {"return": row["episode_return"]} if row["episodes"] else {}
                self._bar.set_postfix(shown, refresh=False)
                self._bar.update(min(row["frames"], self._bar.total) - self._bar.n)
            if self._callback and (answer := self._callback(row)) is not None and not answer:
                self._callback = None
                stop()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _begin(self, start: Row) -> None:
        self._old_until = start["frames"]
        if self._progress:
            from tqdm.auto import tqdm

            total = int(start["settings"]["total_environment_frames"])
            self._bar = tqdm(total=total, initial=start["frames"], unit=" frames", unit_scale=True)


def train(
    level: Level,
    logdir: PathName | None = None,
    *,
    callback: Callback | None = None,
    progress: bool = True,
    **flags: Any,
) -> Run:
    """Trains on a level's name, or on what a function or class makes, and returns the run.

    `flags` are the program's, as Python values. `model` may also be a torch.nn.Module, and
    `eval_level_name` a function. A `logdir` that has a run resumes it. `callback` sees each row of
    metrics, and returns False to stop. That and Ctrl-C save, and return.
    """
    if "level_name" in flags:
        raise TypeError("the level is train's first argument, not level_name=")
    label = PickledLevels().name(level)
    folder = (new_folder(label) if logdir is None else Path(logdir).expanduser()).absolute()
    if (folder / "sweep.json").exists():
        raise InputError(f"{folder} is a sweep's folder; a run needs one of its own")
    is_new = logdir is None or not folder.exists()
    watcher = Watcher(folder, callback, progress)
    try:
        given = with_code_saved({"level_name": level, **flags}, folder)
        folder.mkdir(parents=True, exist_ok=True)
        arguments = arguments_of({"progress_line": False, **given, "logdir": folder})
        call = Call(arguments, watcher.show, functools.partial(watcher.show, warning=True))
        call.run(lambda: watcher.poll(call.stop))
    except Exception:
        if is_new and not any(folder.glob("*.jsonl")):
            shutil.rmtree(folder, ignore_errors=True)
        raise
    finally:
        watcher.close()
    return run_with(folder, {**given, "model": flags.get("model")})
