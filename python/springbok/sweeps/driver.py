"""Keeps a sweep's places full until its strategy has no more to run."""

import contextlib
import fcntl
import math
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from springbok import program
from springbok.flags import arguments_of, with_code_saved
from springbok.logs import saved_frames
from springbok.pickled import Level
from springbok.runs import PathName
from springbok.sweeps.checks import check_flags
from springbok.sweeps.grid import Strategy, plan_grid
from springbok.sweeps.ledger import DONE, FAILED, PRUNED, RUNNING, WAITING, Job, Ledger, Trial
from springbok.sweeps.local import CONSOLE, Local, Runner
from springbok.sweeps.plan import BadPlan, Plan, plan_of
from springbok.sweeps.population import Breeder
from springbok.sweeps.scores import last_scores
from springbok.sweeps.summary import Sweep, summarize, table_of
from springbok.training import new_folder

POLL_SECONDS = 0.02
SECONDS_BETWEEN_DECISIONS = 0.25
# A run that one of these has ended is started again, unless that keeps happening before it saves.
INTERRUPTIONS = {128 + n for n in (signal.SIGKILL, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)}
MOST_FRUITLESS_STARTS = 3

Say = Callable[[str], None]


class Driver:
    def __init__(self, plan: Plan, ledger: Ledger, runner: Runner, strategy: Strategy, say: Say):
        self._plan, self._ledger, self._runner = plan, ledger, runner
        self._strategy, self._say = strategy, say
        self._running: dict[str, Job] = {}  # With those that were pruned and have yet to end.
        self._starts: Counter[tuple[str, int]] = Counter()  # Of each job, from each checkpoint.
        for job in ledger.jobs:
            if job.state == RUNNING and runner.adopt(job):
                self._running[job.name] = job
            elif job.state == RUNNING:
                job.state = WAITING

    def run(self) -> None:
        try:
            while self._decide():
                deadline = time.monotonic() + SECONDS_BETWEEN_DECISIONS
                while not self._collect() and time.monotonic() < deadline:
                    time.sleep(POLL_SECONDS)
        finally:
            self._stop_all()

    def _decide(self) -> bool:
        """False once there is nothing left to do."""
        for job in self._strategy.advance(self._runner.capacity - len(self._running)):
            job.state = PRUNED
            self._say(f"{job.name}: pruned")
            if job.name in self._running:
                self._runner.stop(job)
        self._ledger.save()
        for trial in self._ledger.trials:
            for job in trial.jobs:
                has_room = len(self._running) < self._runner.capacity
                if job.state == WAITING and has_room and self._start(trial, job):
                    job.state, self._running[job.name] = RUNNING, job
                    self._ledger.save()
        return bool(self._running) or any(job.is_open for job in self._ledger.jobs)

    def _start(self, trial: Trial, job: Job) -> bool:
        logdir = self._ledger.folder / job.name
        flags = {**self._plan.flags, **trial.settings, **job.flags, "logdir": logdir}
        frames = saved_frames(logdir)
        if job.copy_from and frames == job.copy_at_frames:
            flags["copy_from"] = self._ledger.folder / job.copy_from
        started = self._runner.start(job, arguments_of(flags))
        self._starts[job.name, frames] += started
        return started

    def _collect(self) -> bool:
        """True if any run has ended."""
        ended = {name: self._runner.poll(job) for name, job in self._running.items()}
        for name, status in ended.items():
            if status is not None and (job := self._running.pop(name)).state != PRUNED:
                self._settle(job, status)
        return any(status is not None for status in ended.values())

    def _settle(self, job: Job, status: int) -> None:
        logdir = self._ledger.folder / job.name
        frames = saved_frames(logdir)
        if status in INTERRUPTIONS and self._starts[job.name, frames] < MOST_FRUITLESS_STARTS:
            job.state = WAITING
            self._say(f"{job.name}: interrupted at {frames} frames, and resumed")
            return
        if status != 0:
            job.state, job.error = FAILED, _last_words(logdir, status)
        else:
            job.state = DONE
            job.scores = last_scores(logdir, self._plan.metric, self._strategy.window)
            if not job.scores and not self._plan.population:
                job.state, job.error = FAILED, f"it logged no {self._plan.metric or 'return'}"
        scores = ", ".join(f"{score:.5g}" for score in job.scores.values()) or "no score"
        self._say(
            f"{job.name}: failed: {job.error}"
            if job.error
            else f"{job.name}: {scores} at {frames} frames"
        )

    def _stop_all(self) -> None:
        for job in self._running.values():
            self._runner.stop(job)
        for job in self._running.values():
            while self._runner.poll(job) is None:
                time.sleep(POLL_SECONDS)
        self._ledger.save()


def _last_words(logdir: Path, status: int) -> str:
    with contextlib.suppress(OSError, IndexError):
        if status in (1, 2):
            line = (logdir / CONSOLE).read_text(errors="replace").splitlines()[-1]
            return line.removeprefix("springbok: ")
    return f"it ended with status {status}"


def _runner_for(plan: Plan, folder: Path) -> Runner:
    if plan.population:
        runs = plan.population.members
    else:
        trials = plan.search.trials if plan.search else math.prod(map(len, plan.grid.values()))
        runs = trials * len(plan.seeds)
    if plan.slurm is None:
        return Local(folder, plan, runs)
    from springbok.sweeps.slurm import Slurm

    return Slurm(folder, plan, runs)


def _strategy_for(plan: Plan, ledger: Ledger) -> Strategy:
    if plan.population:
        return Breeder(plan, plan.population, ledger)
    if plan.search:
        from springbok.sweeps.search import Searcher

        return Searcher(plan, plan.search, ledger)
    return plan_grid(plan, ledger)


@contextlib.contextmanager
def _held(folder: Path) -> Iterator[None]:
    if (folder / "config.flags").exists():
        raise BadPlan((), f"{folder} is a run's folder; a sweep needs one of its own")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".sweep.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadPlan((), f"{folder} is in use by another sweep") from None
        except OSError:
            pass  # Some network file systems have no locks. Each run still guards its own folder.
        yield


def run_plan(plan: Plan, folder: Path, say: Say) -> Sweep:
    """Goes on with the sweep in `folder`, if there is one."""
    check_flags(plan)
    runner = _runner_for(plan, folder)
    with _held(folder):
        ledger = Ledger(folder, plan)
        verb = "resuming" if ledger.trials else "sweeping"
        say(f"{verb} in {folder}, {runner.capacity} at a time")
        Driver(plan, ledger, runner, _strategy_for(plan, ledger), say).run()
        result = summarize(plan, ledger)
    say("\n" + table_of(result.trials) + "\n")
    if not result.best_runs:
        raise program.Error(f"no trial has a score; each run in {folder} has a {CONSOLE}")
    say(f"wrote best.flags, trials.csv and report.html in {folder}")
    return result


def sweep(
    level: Level,
    logdir: PathName | None = None,
    *,
    seeds: int | Sequence[int] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    ranges: Mapping[str, Any] | None = None,
    search: Mapping[str, Any] | None = None,
    population: Mapping[str, Any] | None = None,
    metric: str | None = None,
    goal: str | None = None,
    cores: int | None = None,
    parallel: int | None = None,
    slurm: Mapping[str, Any] | None = None,
    progress: bool = True,
    **flags: Any,
) -> Sweep:
    """As `springbok sweep` with a file that has these entries. `level` and `flags` are train's."""
    folder = (new_folder("sweep") if logdir is None else Path(logdir).expanduser()).absolute()
    saved = with_code_saved({"level_name": level, **flags}, folder)
    entries = {
        "flags": {name: value for name, value in saved.items() if value is not None},
        **{"seeds": seeds, "grid": grid, "ranges": ranges, "search": search},
        **{"population": population, "metric": metric, "goal": goal},
        **{"cores": cores, "parallel": parallel, "slurm": slurm},
    }
    try:
        plan = plan_of({name: entry for name, entry in entries.items() if entry is not None})
        return run_plan(plan, folder, print if progress else lambda _: None)
    except BadPlan as error:
        raise program.InputError(str(error)) from None
