"""sweep.json: a sweep's trials and their runs, from which it goes on after a stop or a kill."""

import contextlib
import json
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from springbok import program
from springbok.flags import Flags, text_of, write_whole
from springbok.sweeps.plan import BadPlan, Plan
from springbok.sweeps.scores import ByLevel, mean_of_runs

WAITING, RUNNING, DONE, FAILED, PRUNED = "waiting", "running", "done", "failed", "pruned"


@dataclass
class Job:
    """One run of a trial."""

    name: str  # Of its folder.
    flags: Flags  # Beside the trial's: its seed, and perhaps its level.
    state: str = WAITING
    scores: ByLevel = field(default_factory=dict)
    error: str = ""
    slurm_id: str = ""
    # The checkpoint to copy, if the run's own is still at these frames.
    copy_from: str = ""
    copy_at_frames: int = 0

    @property
    def is_open(self) -> bool:
        return self.state in (WAITING, RUNNING)


@dataclass
class Trial:
    """One choice of the settings."""

    number: int
    settings: Flags
    jobs: list[Job] = field(default_factory=list)
    curve: list[float] = field(default_factory=list)  # Its first run's scores so far, for pruning.

    @property
    def state(self) -> str:
        states = {job.state for job in self.jobs}
        return next(state for state in (RUNNING, WAITING, PRUNED, FAILED, DONE) if state in states)

    @property
    def scores(self) -> ByLevel:
        """Nothing unless all of its runs are done."""
        return mean_of_runs([job.scores for job in self.jobs]) if self.state == DONE else {}


def _fixed_parts(plan: Plan) -> dict[str, Any]:
    """What the trials so far depend on. More seeds, grid values or trials may be added."""
    parts = {f"flags.{name}": text_of(name, value) for name, value in plan.flags.items()}
    parts.pop("flags.env_pickle", None)  # The same code pickles otherwise in each session.
    with contextlib.suppress(KeyError, OSError):
        parts["flags.flagfile"] += f" {zlib.crc32(Path(plan.flags['flagfile']).read_bytes()):08x}"
    parts |= {f"ranges.{name}": repr(span) for name, span in plan.ranges.items()}
    parts |= {f"grid.{name}": "" for name in plan.grid}
    parts |= {"metric": str(plan.metric), "goal": plan.goal, "population": repr(plan.population)}
    return parts | ({"seeds": repr(plan.seeds)} if plan.search else {})


class Ledger:
    def __init__(self, folder: Path, plan: Plan):
        self.folder, self._path, self._fixed = folder, folder / "sweep.json", _fixed_parts(plan)
        self.trials: list[Trial] = []
        self.kept: list[str] = []  # The marks that keep a population's parents from being pruned.
        self._code = Path(plan.flags.get("env_pickle", "")).name.rpartition("-")[0]
        self._written = b""
        if self._path.exists():
            self._load()

    @property
    def jobs(self) -> list[Job]:
        return [job for trial in self.trials for job in trial.jobs]

    def add_trial(self, settings: Flags) -> Trial:
        """A dict is kept as its text, since JSON would turn its tuples into lists."""
        kept = {n: text_of(n, v) if isinstance(v, dict) else v for n, v in settings.items()}
        self.trials.append(Trial(len(self.trials) + 1, kept))
        return self.trials[-1]

    def save(self) -> None:
        trials = [asdict(trial) for trial in self.trials]
        record: dict[str, Any] = {
            "version": 1,
            "plan": self._fixed,
            "code": self._code,
            "kept": self.kept,
        }
        record["trials"] = trials
        contents = json.dumps(record, indent=1, default=lambda value: text_of("", value)).encode()
        if contents != self._written:
            write_whole(self._path, contents)
            self._written = contents

    def _load(self) -> None:
        try:
            record = json.loads(self._path.read_text())
            earlier, self.kept = record["plan"], record["kept"]
            for trial in record["trials"]:
                self.trials.append(Trial(**{**trial, "jobs": [Job(**j) for j in trial["jobs"]]}))
        except (ValueError, KeyError, TypeError):
            raise BadPlan((), f"{self._path} is damaged, or is not a sweep's") from None
        for key in sorted(earlier.keys() | self._fixed.keys()):
            if earlier.get(key) != self._fixed.get(key):
                raise BadPlan(
                    tuple(key.split(".", 1)),
                    f"is not as the sweep in {self.folder} began; undo that, or use another logdir",
                )
        if record.get("code") != self._code:
            program.show_warning(
                f"springbok: warning: the level's code has changed since the sweep in "
                f"{self.folder} last ran, and its earlier scores still count"
            )
        for job in self.jobs:
            if job.state == FAILED:  # Its cause may have been mended.
                job.state, job.error = WAITING, ""
