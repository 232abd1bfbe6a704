"""What a sweep ends with: a table, the best flagfile and one report."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from springbok.flags import Flags, arguments_of, text_of, write_whole
from springbok.runs import Run, report
from springbok.sweeps.ledger import Ledger, Trial
from springbok.sweeps.plan import Plan
from springbok.sweeps.scores import compared
from springbok.training import run_with


@dataclass(frozen=True)
class Sweep:
    logdir: Path
    trials: list[dict[str, Any]]  # The table's rows, best first.
    best: Flags  # The best trial's own settings.
    best_runs: list[Run]
    runs: list[Run]  # All that have begun, the best first.
    figures: Path  # The folder of the report's SVG and CSV files.


def _row(trial: Trial, score: float | None) -> dict[str, Any]:
    errors = [job.error for job in trial.jobs if job.error]
    state = {"trial": trial.number, "state": trial.state, "score": score, "runs": len(trial.jobs)}
    return {**state, **trial.settings, "error": errors[0] if errors else ""}


def _cell(name: str, value: Any) -> str:
    return "" if value is None else f"{value:.5g}" if name == "score" else text_of(name, value)


def table_of(rows: list[dict[str, Any]]) -> str:
    names = [name for name in rows[0] if any(row[name] != "" for row in rows)]
    lines = [names, *([_cell(name, row[name]) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _csv_of(rows: list[dict[str, Any]]) -> bytes:
    def cell(name: str, value: Any) -> str:
        text = "" if value is None else text_of(name, value)
        is_formula = not isinstance(value, int | float) and text.startswith(tuple("=+-@"))
        return "'" + text if is_formula else text

    file = io.StringIO()
    csv.writer(file).writerows([rows[0], *([cell(n, row[n]) for n in rows[0]] for row in rows)])
    return file.getvalue().encode(errors="replace")


def _flagfile_of(flags: Flags) -> bytes:
    """A flagfile names another from its own folder, so that path is made whole."""
    if "flagfile" in flags:
        flags = {**flags, "flagfile": Path(flags["flagfile"]).absolute()}
    lines = []
    for argument in arguments_of(flags):
        name, _, text = argument.partition("=")
        if not text.isprintable() or text != text.strip() or any(c in text for c in "#'\" $"):
            escaped = (
                chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\{b:03o}" for b in text.encode()
            )
            text = f"$'{''.join(escaped)}'"
        lines.append(f"{name}={text}\n")
    return "".join(lines).encode()


def summarize(plan: Plan, ledger: Ledger) -> Sweep:
    """`best` is empty, and there is no best.flags, if no trial has a score."""
    folder, scores = (
        ledger.folder,
        compared({trial.number: trial.scores for trial in ledger.trials}),
    )
    ranked = sorted(ledger.trials, key=lambda trial: plan.rank(scores.get(trial.number)))
    rows = [_row(trial, scores.get(trial.number)) for trial in ranked]
    write_whole(folder / "trials.csv", _csv_of(rows))
    runs = [
        [
            run_with(folder / job.name, {**plan.flags, **trial.settings, **job.flags})
            for job in trial.jobs
            if (folder / job.name / "config.flags").exists()
        ]
        for trial in ranked
    ]
    every = [run for own in runs for run in own]
    figures = report(every, folder / "report.html") if every else folder
    if not scores:
        return Sweep(folder, rows, {}, [], every, figures)
    flagfile = _flagfile_of({**plan.flags, **ranked[0].settings})
    if levels := plan.grid.get("level_name"):
        flagfile += b"# The first of the grid's levels.\n" + _flagfile_of({"level_name": levels[0]})
    write_whole(folder / "best.flags", flagfile)
    return Sweep(folder, rows, ranked[0].settings, runs[0], every, figures)
