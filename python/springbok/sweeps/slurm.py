"""Runs each trial as a job of Slurm's, through submitit."""

import logging
import os
import shlex
import signal
import sys
import time
from pathlib import Path
from typing import Any

import submitit

from springbok import program
from springbok.sweeps.ledger import Job
from springbok.sweeps.local import LOST, start_logged
from springbok.sweeps.plan import BadPlan, Plan

USUAL_MINUTES = 24 * 60
USUAL_CORES = 4
RESUBMIT_SECONDS = 20
# A search learns only from the trials that have ended.
USUAL_SEARCH_TRIALS_AT_ONCE = 4


def run_trial(logdir: Path, arguments: list[str], path: list[str]) -> int:
    """On the node. Near the time limit submitit raises an exception, and the run then saves."""
    sys.path[:0] = path
    process = start_logged(logdir, arguments)
    try:
        status = process.wait()
    finally:
        process.terminate()
        process.wait()
    return status if status >= 0 else 128 - status


class Slurm:
    def __init__(self, folder: Path, plan: Plan, runs: int):
        self._folder = folder
        usual = USUAL_SEARCH_TRIALS_AT_ONCE * len(plan.seeds) if plan.search else runs
        self.capacity = plan.parallel or usual
        self._jobs: dict[str, submitit.Job[int]] = {}
        self._cancelled: set[str] = set()
        self._submit_from = 0.0
        # It warns of each failed sacct, on clusters that keep no accounts.
        logging.getLogger("submitit").setLevel(logging.ERROR)
        try:
            self._executor = submitit.SlurmExecutor(folder / "slurm")
        except RuntimeError:
            raise BadPlan(("slurm",), "needs Slurm's commands, which are not on the PATH") from None
        given = dict(plan.slurm or {})
        setup = given.pop("setup", [])
        if not isinstance(setup, list):
            raise BadPlan(("slurm", "setup"), "must be a list of shell commands")
        package = shlex.quote(str(Path(__file__).parent.parent.parent))
        self._executor.update_parameters(
            job_name=folder.name,
            time=USUAL_MINUTES,
            cpus_per_task=plan.cores or USUAL_CORES,
            setup=[
                *setup,
                f"export PYTHONPATH={package}${{PYTHONPATH:+:$PYTHONPATH}}",
                f"export SPRINGBOK_PROGRAM={shlex.quote(os.path.abspath(program.find()[0]))}",
            ],
        )
        for name, value in given.items():
            self._set(name, value)

    def _set(self, name: str, value: Any) -> None:
        try:
            self._executor.update_parameters(**{name: value})
        except (ValueError, TypeError, AssertionError):
            raise BadPlan(
                ("slurm", name),
                "is not an option of submitit's SlurmExecutor, such as partition, time or "
                "gpus_per_node; others go in additional_parameters",
            ) from None

    def adopt(self, job: Job) -> bool:
        if job.slurm_id:
            self._jobs[job.name] = submitit.SlurmJob(self._executor.folder, job.slurm_id)
        return bool(job.slurm_id)

    def start(self, job: Job, arguments: list[str]) -> bool:
        if time.monotonic() < self._submit_from:
            return False
        path = [os.path.abspath(entry) for entry in sys.path]
        try:
            submitted = self._executor.submit(run_trial, self._folder / job.name, arguments, path)
        except submitit.core.utils.FailedJobError as error:
            cause = " ".join(str(error).split())
            if not self._jobs:
                raise BadPlan(("slurm",), cause) from None
            # Others were accepted, so this is a limit on the queue, or a busy controller.
            if not self._submit_from:
                program.show_warning(f"springbok: warning: {cause}; it is tried again later")
            self._submit_from = time.monotonic() + RESUBMIT_SECONDS
            return False
        self._jobs[job.name], job.slurm_id = submitted, submitted.job_id
        return True

    def poll(self, job: Job) -> int | None:
        submitted = self._jobs[job.name]
        if job.name in self._cancelled:
            self._cancelled.remove(job.name)
            status = 128 + signal.SIGTERM
        elif not submitted.done():
            return None
        else:
            try:
                status = submitted.result()
            except submitit.core.utils.UncompletedJobError:
                status = LOST
        job.slurm_id = ""
        return status

    def stop(self, job: Job) -> None:
        self._jobs[job.name].cancel(check=False)
        self._cancelled.add(job.name)
