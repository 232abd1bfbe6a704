"""Asks the program about a plan's flags, before any trial starts."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from springbok import program
from springbok.flags import Flags, arguments_of, text_of
from springbok.logs import starts_of
from springbok.sweeps.plan import BadPlan, Place, Plan, Range


def _variants(plan: Plan) -> Iterator[tuple[Place, Flags]]:
    """The first value of everything, and then each other value or end of a range by itself."""
    table, spans = ("grid", plan.grid) if plan.grid else ("ranges", plan.ranges)
    values = {
        name: [span.low, span.high] if isinstance(span, Range) else span
        for name, span in spans.items()
    }
    first = {**plan.flags, **{name: each[0] for name, each in values.items()}}
    yield (), first
    for name, each in values.items():
        for value in each[1:]:
            yield (table, name), {**first, name: value}


def _blame(plan: Plan, changed: Place, message: str) -> BadPlan:
    """At the value that was changed, or else at the first of the plan's flags that is named."""
    tables = {"flags": plan.flags, "grid": plan.grid, "ranges": plan.ranges}
    named = [*re.findall(r"--([\w-]+)", message), "level_name", "flagfile"]
    places = [(table, name) for name in named for table, names in tables.items() if name in names]
    cause = re.sub(r"^springbok: ", "", message.rpartition("\n")[2])
    return BadPlan(changed or (places[0] if places else ()), cause)


def _ask(plan: Plan, changed: Place, flags: Flags, warnings: set[str]) -> None:
    def warn(line: str) -> None:
        if line not in warnings:
            warnings.add(line)
            program.show_warning(line)

    try:
        program.call(arguments_of(flags), warn)
    except program.Error as error:
        for line in str(error).splitlines()[:-1]:
            warn(line)
        raise _blame(plan, changed, str(error)) from None


def _check_metric(plan: Plan, settings: dict[str, str]) -> None:
    kind, _, key = (plan.metric or "").partition("/")
    if kind == "evaluation" and settings["eval_every_frames"] == "0":
        raise BadPlan(("metric",), "needs eval_every_frames under [flags]")
    if key and key not in ["is_success", *map(str.strip, settings["log_info"].split(","))]:
        raise BadPlan(("metric",), f"needs {key} in log_info under [flags]")


def _with_flags_type(plan: Plan, name: str, span: Range) -> Range:
    """Whole numbers if the program takes no others there, however the ends were written."""
    if span.low != int(span.low) or span.high != int(span.high):
        return span
    flags = {**next(_variants(plan))[1], name: span.low + 0.5, "dry_run": True}
    try:
        program.call(arguments_of(flags), warn=lambda _: None)
    except program.InputError:
        if plan.population:
            raise BadPlan(("ranges", name), "a population cannot multiply a whole number") from None
        return Range(int(span.low), int(span.high), span.log)
    return Range(float(span.low), float(span.high), span.log)


def check_flags(plan: Plan) -> None:
    """Each level is trained for one update, unless the trials are to run on other machines.

    Also gives each range the type of its flag.
    """
    warnings: set[str] = set()
    for changed, flags in _variants(plan):
        _ask(plan, changed, {**flags, "dry_run": True}, warnings)
    for name, span in plan.ranges.items():
        if isinstance(span, Range):
            plan.ranges[name] = _with_flags_type(plan, name, span)
    if plan.slurm is not None:
        first = next(_variants(plan))[1]
        if not first.keys() & {"flagfile", "init_from"}:
            usual = {"eval_every_frames": "0", "log_info": ""}
            _check_metric(plan, usual | {name: text_of(name, v) for name, v in first.items()})
        return
    with tempfile.TemporaryDirectory() as folder:
        for number, (changed, flags) in enumerate(_variants(plan)):
            # A population must be able to change each of its settings on resuming.
            if changed and changed[-1] != "level_name" and not plan.population:
                continue
            logdir = Path(folder, "0" if plan.population else str(number))
            brief = {"logdir": logdir, "stop_at_frames": 1, "wandb_project": ""}
            _ask(plan, changed, {**flags, **brief}, warnings)
            _check_metric(plan, starts_of(logdir)[-1]["settings"])
