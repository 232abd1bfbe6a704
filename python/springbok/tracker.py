"""Sends a run's logs to Weights & Biases. The learner starts this process, and outlives it.

The arguments are the project, the run's folder, the number of this start, and then a command that
tests the run. The input ends when the run does. After SIGTERM no more film is made.
"""

import contextlib
import json
import select
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from springbok.flags import write_whole
from springbok.logs import Row, Tail, starts_of
from springbok.wire import WHICH_PYTHON

POLL_SECONDS = 1
SECONDS_BETWEEN_FILMS = 1800
MOST_FILMING_SECONDS = 60


def _number_or_text(text: str) -> Any:
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(text), bool | int | float):
            return value
    return text


def _of_evaluation(row: Row) -> Row:
    scores = {"return": row["mean_return"], **row.get("info", {})}
    named = {f"evaluation/{row['level']}/{key}": score for key, score in scores.items()}
    return {"frames": row["frames"], **named}


class Tracker:
    def __init__(self, project: str, logdir: Path, start: Row):
        import wandb

        self._wandb, self._logdir, self._record = wandb, logdir, logdir / "wandb/sent.json"
        # The run's id there, and the frames up to which each log has been sent.
        self._sent: Row = {
            "project": project,
            "id": uuid.uuid4().hex,
            "metrics": -1,
            "evaluations": -1,
        }
        with contextlib.suppress(OSError, ValueError):
            if (earlier := json.loads(self._record.read_text()))["project"] == project:
                self._sent = earlier
        logs = ("metrics", "evaluations")
        self._tails = {log: Tail(logdir / f"{log}.jsonl") for log in logs}
        self._old_until = {log: min(self._sent[log], start["frames"]) for log in logs}
        entity, _, name = project.rpartition("/")
        self._run = wandb.init(
            entity=entity or None,
            project=name,
            dir=logdir,
            id=str(self._sent["id"]),
            name=logdir.absolute().name,
            resume="allow",
            settings=wandb.Settings(console="off", quiet=True),
        )
        settings = {name: _number_or_text(text) for name, text in start["settings"].items()}
        self._run.config.update(settings, allow_val_change=True)
        self._run.define_metric("*", step_metric="frames")

    def send(self) -> None:
        for log, tail in self._tails.items():
            for row in tail.read():
                if row["frames"] > self._old_until[log]:
                    figures = row if log == "metrics" else _of_evaluation(row)
                    self._run.log({k: v for k, v in figures.items() if isinstance(v, int | float)})
                    self._sent[log] = row["frames"]
        write_whole(self._record, json.dumps(self._sent).encode())

    def send_film(self, test: list[str]) -> bool:
        """Of one game of the newest checkpoint. False if none can be made."""
        with tempfile.TemporaryDirectory() as folder:
            film, result = Path(folder, "game.gif"), Path(folder, "test.json")
            flags = [f"--logdir={self._logdir}", f"--record={film}", f"--output={result}"]
            command = [*test, *flags, "--test_num_episodes=1", "--test_threads=1"]
            try:
                subprocess.run(
                    command, capture_output=True, check=True, timeout=MOST_FILMING_SECONDS
                )
            except subprocess.TimeoutExpired:
                print(f"no film: a game takes over {MOST_FILMING_SECONDS} seconds")
                return False
            except subprocess.CalledProcessError as error:
                print("no film:", error.stderr.decode(errors="replace").strip().rpartition("\n")[2])
                return False
            frames = json.loads(result.read_text())["frames"]
            self._run.log({"frames": frames, "film": self._wandb.Video(str(film), format="gif")})
        return True

    def finish(self, complete: bool) -> None:
        self._run.finish(exit_code=0 if complete else 1)


def _run_has_ended(seconds: float) -> bool:
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def _await_start(logdir: Path, number: int) -> Row | None:
    while True:
        ended = _run_has_ended(0.1)
        if (starts := starts_of(logdir)) and starts[-1]["start"] == number:
            return starts[-1]
        if ended:
            return None


def main() -> None:
    project, folder, number, *test = sys.argv[1:]
    stops: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stops.append(number))
    if (start := _await_start(Path(folder), int(number))) is None:
        return
    try:
        tracker = Tracker(project, Path(folder), start)
    except ModuleNotFoundError as error:
        sys.exit(f"there is no {error.name}; pip installs it ({WHICH_PYTHON})")
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
    filmed_at, ended = time.monotonic(), False
    while not ended:
        ended = _run_has_ended(POLL_SECONDS)
        tracker.send()
        due = ended or time.monotonic() - filmed_at > SECONDS_BETWEEN_FILMS
        if due and test and not stops:
            test, filmed_at = test if tracker.send_film(test) else [], time.monotonic()
    tracker.finish(complete=not stops)
