"""Every combination of the grid's values, with every seed."""

import itertools
import re

from springbok.flags import arguments_of, text_of
from springbok.sweeps.ledger import Job, Ledger, Trial
from springbok.sweeps.plan import BadPlan, Plan


def add_jobs(trial: Trial, plan: Plan) -> None:
    """Those that it lacks. A grid's levels are like its seeds: each trial runs on all."""
    known = [arguments_of(job.flags) for job in trial.jobs]
    for seed, level in itertools.product(plan.seeds, plan.grid.get("level_name", [None])):
        if arguments_of(flags := {"seed": seed, "level_name": level}) in known:
            continue
        label = "" if level is None else re.sub(r"[^\w.]+", "_", text_of("", level))[-40:] + "-"
        name = f"trial{trial.number:03}-{label}seed{seed}"
        while any(job.name == name for job in trial.jobs):
            name += "_"
        trial.jobs.append(Job(name, {k: v for k, v in flags.items() if v is not None}))


class Strategy:
    """Decides which runs a sweep has. This one has made them all at its start."""

    window: float | None = None  # The frames over which a finished run's games are averaged.

    def advance(self, free: int) -> list[Job]:
        """May add waiting jobs, for `free` places. Returns the jobs that are to be pruned."""
        return []


def plan_grid(plan: Plan, ledger: Ledger) -> Strategy:
    axes = {name: values for name, values in plan.grid.items() if name != "level_name"}
    wanted = [dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values())]
    _check_none_is_gone(plan, ledger)
    known = {frozenset(arguments_of(trial.settings)): trial for trial in ledger.trials}
    for settings in wanted:
        add_jobs(known.get(frozenset(arguments_of(settings))) or ledger.add_trial(settings), plan)
    return Strategy()


def _check_none_is_gone(plan: Plan, ledger: Ledger) -> None:
    for trial in ledger.trials:
        for job in trial.jobs:
            for name, value in {**trial.settings, **job.flags}.items():
                values = plan.seeds if name == "seed" else plan.grid[name]
                if text_of(name, value) not in [text_of(name, each) for each in values]:
                    raise BadPlan(
                        ("seeds",) if name == "seed" else ("grid", name),
                        f"lacks {value}, which the sweep in {ledger.folder} has; put it back, or "
                        "use another logdir",
                    )
