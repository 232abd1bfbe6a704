"""Runs trials on this machine, each on cores of its own."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Protocol

from springbok import program
from springbok.logs import is_running
from springbok.sweeps.ledger import Job
from springbok.sweeps.plan import BadPlan, Plan

CONSOLE = "console.log"
# In place of an exit status: the run was lost, with its machine for instance.
LOST = 128 + 9


class Runner(Protocol):
    capacity: int

    def adopt(self, job: Job) -> bool:
        """Whether a job that an earlier start of the sweep left running can be waited for."""

    def start(self, job: Job, arguments: list[str]) -> bool:
        """False if it cannot start yet."""

    def poll(self, job: Job) -> int | None:
        """Its exit status, once it has ended."""

    def stop(self, job: Job) -> None:
        """Asks it to save and end."""


def _gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in visible.split(",") if gpu]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return [str(i) for i in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]


def start_logged(
    logdir: Path, arguments: list[str], variables: dict[str, str] | None = None
) -> "subprocess.Popen[bytes]":
    logdir.mkdir(exist_ok=True)
    with (logdir / CONSOLE).open("ab") as log:
        return program.start(arguments, log, log, variables)


class Local:
    """All trials get as many cores, since a run's defaults depend on those. GPUs go round."""

    def __init__(self, folder: Path, plan: Plan, runs: int):
        self._folder, self._all = folder, sorted(os.sched_getaffinity(0))
        if (plan.cores or 0) > len(self._all):
            raise BadPlan(("cores",), f"is more than this machine's {len(self._all)}")
        at_once = min(runs, plan.parallel or len(self._all))
        cores = plan.cores or max(len(self._all) // at_once, 1)
        self.capacity = plan.parallel or len(self._all) // cores
        self._cores = [
            {self._all[(slot * cores + i) % len(self._all)] for i in range(cores)}
            for slot in range(self.capacity)
        ]
        self._gpus, self._learners = _gpus(), int(plan.flags.get("num_learners", 1))
        self._running: dict[str, tuple[int, subprocess.Popen[bytes]]] = {}

    def adopt(self, job: Job) -> bool:
        return False

    def start(self, job: Job, arguments: list[str]) -> bool:
        if is_running(self._folder / job.name):  # It is still saving, after the sweep was killed.
            return False
        slot = min(set(range(self.capacity)) - {slot for slot, _ in self._running.values()})
        variables = {"WANDB_RUN_GROUP": os.environ.get("WANDB_RUN_GROUP", self._folder.name)}
        if self._gpus:
            turns = range(slot * self._learners, (slot + 1) * self._learners)
            own = dict.fromkeys(self._gpus[turn % len(self._gpus)] for turn in turns)
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(own)
        os.sched_setaffinity(0, self._cores[slot])  # Of this thread, which the child inherits.
        try:
            process = start_logged(self._folder / job.name, arguments, variables)
        finally:
            os.sched_setaffinity(0, self._all)
        self._running[job.name] = slot, process
        return True

    def poll(self, job: Job) -> int | None:
        if (status := self._running[job.name][1].poll()) is None:
            return None
        del self._running[job.name]
        return status if status >= 0 else 128 - status

    def stop(self, job: Job) -> None:
        self._running[job.name][1].terminate()
