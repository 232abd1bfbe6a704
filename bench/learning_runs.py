"""One run of bench/learning: training, testing, and reading its games."""

import json
import os
import queue
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SPRINGBOK = [str(ROOT / "build/bin/springbok"), f"--python={sys.executable}"]
TEST_GAMES = 20

Row = dict[str, Any]


@dataclass(frozen=True)
class Task:
    level: str
    frames: int
    seeds: int
    published: float | None = None
    goal: float | None = None
    window: int = 100  # The goal is for the mean of this many games in a row.
    prefix: str = "gym:"

    @property
    def name(self) -> str:
        return self.level.rpartition(":")[2]


@dataclass(frozen=True)
class Run:
    """It is made once: its result is kept in its folder."""

    task: Task
    seed: int
    folder: Path
    flags: Sequence[str] = ()

    def games(self) -> list[Row]:
        log = self.folder / "run/episodes.jsonl"
        lines = log.read_text().splitlines(keepends=True) if log.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def game_at_goal(self) -> Row | None:
        goal, window = self.task.goal, self.task.window
        if goal is None:
            return None
        games = self.games()
        returns = [game["return"] for game in games]
        for end in range(window, len(games) + 1):
            if fmean(returns[end - window : end]) >= goal:
                return games[end - 1]
        return None

    def result(self) -> Row:
        return dict(json.loads((self.folder / "result.json").read_text()))

    def measure(self, how: "Measure", cores: Sequence[int]) -> None:
        if (self.folder / "result.json").exists():
            return
        if self.folder.exists():
            sys.exit(f"{self.folder} holds a run that did not finish; remove it")
        self.folder.mkdir(parents=True)
        result = how(self, ["taskset", "-c", ",".join(map(str, cores))])
        (self.folder / "result.json").write_text(json.dumps(result))
        print(self.folder, result, file=sys.stderr)

    def start(self, command: Sequence[str]) -> "subprocess.Popen[bytes]":
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def finish(self, process: "subprocess.Popen[bytes]") -> None:
        if process.wait() != 0:
            sys.exit(f"a run failed; see {self.folder}/log")

    def training_command(self) -> list[str]:
        own = [f"--level_name={self.task.prefix}{self.task.level}", f"--seed={self.seed}"]
        own += ["--logdir=run", f"--total_environment_frames={self.task.frames}"]
        return [*SPRINGBOK, *self.flags, *own]


# Takes a run and the words that hold a command to its cores.
Measure = Callable[[Run, list[str]], Row]


def score(run: Run, pinned: list[str]) -> Row:
    run.finish(run.start([*pinned, *run.training_command()]))
    test = ["--mode=test", "--greedy", f"--test_num_episodes={TEST_GAMES}", "--output=test.json"]
    level = [f"--level_name=gym:{run.task.level}", "--logdir=run"]
    run.finish(run.start([*pinned, *SPRINGBOK, *level, *test]))
    return {"score": json.loads((run.folder / "test.json").read_text())["mean_return"]}


def time_to_goal(run: Run, command: list[str]) -> Row:
    """The seconds are those of the run's own log, which start when its program has loaded."""
    process = run.start(command)
    while process.poll() is None and not run.game_at_goal():
        time.sleep(2)
    if game := run.game_at_goal():
        process.terminate()
        process.wait()
        return {"seconds": game["seconds"], "frames": game["frames"]}
    run.finish(process)
    return {"seconds": float("inf"), "frames": float("inf")}


def our_time(run: Run, pinned: list[str]) -> Row:
    return time_to_goal(run, [*pinned, *run.training_command()])


def peers_time(run: Run, pinned: list[str]) -> Row:
    script = [sys.executable, str(ROOT / "bench/peers/run_stable_baselines3.py")]
    flags = [run.task.level, "run", f"--seed={run.seed}", f"--frames={run.task.frames}"]
    return time_to_goal(run, [*pinned, *script, *flags])


def measure_on_all_cores(runs: Sequence[Run], how: Measure) -> None:
    for run in runs:
        run.measure(how, sorted(os.sched_getaffinity(0)))


def measure_on_a_core_each(runs: Sequence[Run], how: Measure) -> None:
    free: queue.SimpleQueue[int] = queue.SimpleQueue()
    for core in os.sched_getaffinity(0):
        free.put(core)

    def measure(run: Run) -> None:
        core = free.get()
        try:
            run.measure(how, [core])
        finally:
            free.put(core)

    with ThreadPoolExecutor(free.qsize()) as pool:
        list(pool.map(measure, runs))
