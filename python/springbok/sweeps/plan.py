"""What a sweep is to do, and the checks that need nothing to be run."""

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from springbok.flags import Flags, text_of

# The names of the tables that lead to an entry, and its own.
Place = tuple[str, ...]

TABLES = ("flags", "grid", "ranges", "search", "population", "slurm")
TOP_KEYS = ("seeds", "metric", "goal", "cores", "parallel", *TABLES)
OWN_FLAGS = {
    "seed": "use seeds",
    "logdir": "the sweep gives each run a folder",
    "mode": "a sweep trains",
    "stop_at_frames": "each run goes on to its total_environment_frames",
    "copy_from": "use [population]",
    "dry_run": "a sweep trains",
}


class BadPlan(ValueError):
    def __init__(self, place: Place, cause: str):
        super().__init__(f"{'.'.join(place)}: {cause}" if place else cause)
        self.place = place


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def tidy(self, value: float) -> float:
        """Rounded to about a thousandth of the range, so that it reads well."""
        if self.is_whole or value == 0:
            return round(value)
        span = min(self.high - self.low, abs(value)) if self.log else self.high - self.low
        return round(value, 2 - math.floor(math.log10(span)))


@dataclass(frozen=True)
class Search:
    trials: int
    sampler: str = "tpe"
    prune: bool = True
    seed: int = 1


@dataclass(frozen=True)
class Population:
    members: int
    every_frames: int
    factor: float = 1.5
    seed: int = 1


@dataclass
class Plan:
    flags: Flags
    seeds: list[int] = field(default_factory=lambda: [1])
    metric: str | None = None
    goal: str = "maximize"
    cores: int | None = None
    parallel: int | None = None
    grid: dict[str, list[Any]] = field(default_factory=dict)
    ranges: dict[str, Range | list[Any]] = field(default_factory=dict)
    search: Search | None = None
    population: Population | None = None
    slurm: dict[str, Any] | None = None

    def rank(self, score: float | None) -> float:
        """Sorts the best first, and no score last."""
        return math.inf if score is None else -score if self.goal == "maximize" else score


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _whole(least: int) -> Callable[[Place, Any], int]:
    def read(place: Place, value: Any) -> int:
        if not _is_number(value) or value != int(value) or value < least:
            raise BadPlan(place, f"must be a whole number of at least {least}, not {value!r}")
        return int(value)

    return read


def _one_of(*choices: Any) -> Callable[[Place, Any], Any]:
    def read(place: Place, value: Any) -> Any:
        if not any(value == choice and type(value) is type(choice) for choice in choices):
            shown = " or ".join(text_of("", choice) for choice in choices)
            raise BadPlan(place, f"must be {shown}, not {value!r}")
        return value

    return read


def _number(place: Place, value: Any) -> Any:
    if not _is_number(value):
        raise BadPlan(place, f"must be a number, not {value!r}")
    return value


def _table(place: Place, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise BadPlan(place, f"must be a table, not {value!r}")
    return dict(value)


def _check_keys(place: Place, table: Mapping[str, Any], known: Iterable[str]) -> None:
    known = list(known)
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(key, known, 1, 0.75)
            advice = f"did you mean {near[0]}?" if near else f"there are {', '.join(known)}"
            if not near and not place:
                advice = f"the program's flags go under [flags], and beside that {advice}"
            raise BadPlan((*place, key), f"is not known; {advice}")


def _fields(
    place: Place, value: Any, needed: list[str], **readers: Callable[[Place, Any], Any]
) -> dict[str, Any]:
    table = _table(place, value)
    _check_keys(place, table, readers)
    if missing := [key for key in needed if key not in table]:
        raise BadPlan(place, f"needs {' and '.join(missing)}")
    return {key: readers[key]((*place, key), entry) for key, entry in table.items()}


def _flag_value(place: Place, value: Any) -> Any:
    if place[-1] in OWN_FLAGS:
        raise BadPlan(place, f"cannot be set; {OWN_FLAGS[place[-1]]}")
    if place[-1] in TOP_KEYS:
        raise BadPlan(place, "is not a flag; it belongs at the top, before the first table")
    if isinstance(value, Mapping) and not place[-1].endswith("env_options"):
        raise BadPlan(place, "cannot be a table; a range goes under [ranges]")
    try:
        text_of(place[-1], value)
    except TypeError as error:
        raise BadPlan(place, str(error)) from None
    return value


def _choices(place: Place, values: Any) -> list[Any]:
    values = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(values, list | tuple | range) or not values:
        raise BadPlan(place, f"must be a list of values, not {values!r}")
    texts = [text_of(place[-1], _flag_value(place, value)) for value in values]
    if len(set(texts)) < len(texts):
        raise BadPlan(place, "has a value twice")
    return list(values)


def _range(place: Place, value: Any) -> Range | list[Any]:
    if isinstance(value, tuple):
        raise BadPlan(place, "must be a list of choices, or a dict with low and high")
    if not isinstance(value, Mapping):
        return _choices(place, value)
    _flag_value(place, 0)
    switch = _one_of(True, False)
    span = Range(**_fields(place, value, ["low", "high"], low=_number, high=_number, log=switch))
    if span.low >= span.high:
        raise BadPlan(place, f"low = {span.low} must be below high = {span.high}")
    if span.log and span.low <= 0:
        raise BadPlan(place, "low must be above 0 with log = true")
    return span


def _seeds(place: Place, value: Any) -> list[int]:
    if isinstance(value, list | tuple | range):
        seeds = [_whole(0)(place, seed) for seed in value]
        if not seeds or len(set(seeds)) < len(seeds):
            raise BadPlan(place, "must have at least one seed, and none twice")
        return seeds
    return list(range(1, _whole(1)(place, value) + 1))


def _metric(place: Place, value: Any) -> str:
    kind, _, key = str(value).partition("/")
    if value in ("return", "evaluation") or (key and kind in ("info", "evaluation")):
        return str(value)
    raise BadPlan(place, f"must be return, evaluation, info/KEY or evaluation/KEY, not {value!r}")


def _each(read: Callable[[Place, Any], Any]) -> Callable[[Place, Any], dict[str, Any]]:
    return lambda place, value: {
        name: read((*place, name), entry) for name, entry in _table(place, value).items()
    }


def _search(place: Place, value: Any) -> Search:
    choices = {"sampler": _one_of("tpe", "random"), "prune": _one_of(True, False)}
    return Search(**_fields(place, value, ["trials"], trials=_whole(1), seed=_whole(0), **choices))


def _population(place: Place, value: Any) -> Population:
    counts = {"members": _whole(2), "every_frames": _whole(1)}
    population = Population(
        **_fields(place, value, list(counts), **counts, factor=_number, seed=_whole(0))
    )
    if population.factor <= 1:
        raise BadPlan((*place, "factor"), "must be above 1")
    return population


def _check_together(plan: Plan, given: Mapping[str, Any]) -> None:
    kinds = [kind for kind in ("grid", "search", "population") if kind in given]
    if len(kinds) > 1:
        raise BadPlan((kinds[1],), f"cannot be in one sweep with [{kinds[0]}]")
    draws = plan.search is not None or plan.population is not None
    if plan.ranges and not draws:
        raise BadPlan(("ranges",), "needs a [search] or a [population] to draw from it")
    if draws and not plan.ranges:
        raise BadPlan((kinds[0],), "needs [ranges] to draw from")
    for table, names in (("grid", plan.grid), ("ranges", plan.ranges)):
        for name in names.keys() & plan.flags.keys():
            raise BadPlan((table, name), "is also under [flags]")
    if "level_name" in plan.ranges:
        raise BadPlan(("ranges", "level_name"), "cannot be tuned; a [grid] may have several")
    if not {"level_name", "flagfile", "init_from"} & {*plan.flags, *plan.grid, *plan.ranges}:
        raise BadPlan(("flags",), "needs a level_name, or a flagfile that has one")
    if plan.population and "seeds" in given:
        raise BadPlan(("seeds",), "is not for a population, whose members each have their own")
    for name, span in plan.ranges.items() if plan.population else ():
        if not isinstance(span, Range) or span.low <= 0:
            cause = "a population multiplies its settings, so this needs a low and a high above 0"
            raise BadPlan(("ranges", name), cause)


def plan_of(given: Mapping[str, Any]) -> Plan:
    """From the contents of a sweep's file."""
    fields = _fields(
        (),
        given,
        [],
        seeds=_seeds,
        metric=_metric,
        goal=_one_of("maximize", "minimize"),
        cores=_whole(1),
        parallel=_whole(1),
        flags=_each(_flag_value),
        grid=_each(_choices),
        ranges=_each(_range),
        search=_search,
        population=_population,
        slurm=_table,
    )
    plan = Plan(**{"flags": {}, **fields})
    _check_together(plan, given)
    return plan
