"""How good a run is, by the sweep's metric."""

import bisect
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from springbok.logs import Tail, saved_frames, starts_of

ByLevel = dict[str, float]


class _Series:
    """For each number of frames at which a level's values were logged, their sum and count."""

    def __init__(self) -> None:
        self.frames: list[int] = []
        self._sums: list[list[float]] = []

    def add(self, frames: int, value: float) -> None:
        if not self.frames or frames > self.frames[-1]:
            self.frames.append(frames)
            self._sums.append([0, 0])
        self._sums[-1][0] += value
        self._sums[-1][1] += 1

    def mean(self, frames: float, window: float) -> float:
        """Over the window, with the first values at or after its end, or else the last of all."""
        last = min(bisect.bisect_left(self.frames, frames), len(self.frames) - 1)
        first = min(bisect.bisect_right(self.frames, frames - window), last)
        sums, counts = zip(*self._sums[first : last + 1], strict=True)
        return sum(sums) / sum(counts)


class Scores:
    """Reads one run's log as it grows. Make a new one after the run has resumed."""

    def __init__(self, logdir: Path, metric: str | None):
        settings = starts_of(logdir)[-1]["settings"]
        self.total_frames = int(settings["total_environment_frames"])
        usual = "return" if settings["eval_every_frames"] == "0" else "evaluation"
        kind, _, self._key = (metric or usual).partition("/")
        self._evaluates = kind == "evaluation"
        self._tail = Tail(logdir / ("evaluations.jsonl" if self._evaluates else "episodes.jsonl"))
        self._levels: dict[str, _Series] = defaultdict(_Series)

    def latest_frames(self) -> int:
        """That every level which has been logged has reached."""
        for row in self._tail.read():
            own = row.get("mean_return" if self._evaluates else "return")
            if (value := row.get("info", {}).get(self._key) if self._key else own) is not None:
                self._levels[row["level"]].add(row["frames"], value)
        return min((series.frames[-1] for series in self._levels.values()), default=-1)

    def at(self, frames: float, window: float) -> ByLevel:
        """The evaluation there, or the mean of the training games in the `window` up to it."""
        self.latest_frames()
        window = 0 if self._evaluates else window
        return {level: series.mean(frames, window) for level, series in self._levels.items()}


def last_scores(logdir: Path, metric: str | None, window: float | None = None) -> ByLevel:
    """Without a window, that is the last tenth of the run."""
    frames = saved_frames(logdir)
    return Scores(logdir, metric).at(frames, window or frames / 10)


def mean_of_runs(runs: Sequence[ByLevel]) -> ByLevel:
    levels = dict.fromkeys(level for run in runs for level in run)
    return {level: fmean(run[level] for run in runs if level in run) for level in levels}


def one_number(scores: ByLevel) -> float:
    """For a search, which cannot wait to see the levels' ranges: logarithms even their scales."""
    if len(scores) == 1:
        return fmean(scores.values())
    return fmean(math.copysign(math.log1p(abs(score)), score) for score in scores.values())


def compared(trials: Mapping[int, ByLevel]) -> dict[int, float]:
    """For those with scores. With several levels, the mean of its places from 0 to 1 on each."""
    scored = {number: scores for number, scores in trials.items() if scores}
    levels = {level for scores in scored.values() for level in scores}
    if len(levels) < 2:
        return {number: one_number(scores) for number, scores in scored.items()}
    places = defaultdict(list)
    for level in sorted(levels):
        own = {number: scores[level] for number, scores in scored.items() if level in scores}
        low, high = min(own.values()), max(own.values())
        for number, score in own.items():
            places[number].append((score - low) / (high - low) if high > low else 0.5)
    return {number: fmean(each) for number, each in places.items()}
