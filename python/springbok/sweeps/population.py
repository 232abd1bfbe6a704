"""Population-based training (Jaderberg et al. 2017, arXiv:1711.09846), a generation at a time."""

import math
import random
from pathlib import Path

from springbok import program
from springbok.flags import Flags, arguments_of
from springbok.logs import saved_frames, starts_of
from springbok.sweeps.grid import Strategy
from springbok.sweeps.ledger import DONE, WAITING, Job, Ledger, Trial
from springbok.sweeps.plan import Plan, Population, Range
from springbok.sweeps.scores import compared

# After each generation, this share of the members copies one of as many of the best.
REPLACED_SHARE = 0.25


def _draw(span: Range, chance: random.Random) -> float:
    if span.log:
        return span.tidy(math.exp(chance.uniform(math.log(span.low), math.log(span.high))))
    return span.tidy(chance.uniform(span.low, span.high)) or span.low


class Breeder(Strategy):
    def __init__(self, plan: Plan, population: Population, ledger: Ledger):
        self._plan, self._population, self._ledger = plan, population, ledger
        self.window = population.every_frames / 2
        chance = random.Random(population.seed)
        for number in range(len(ledger.trials) + 1, population.members + 1):
            spans = {name: span for name, span in plan.ranges.items() if isinstance(span, Range)}
            member = ledger.add_trial({name: _draw(span, chance) for name, span in spans.items()})
            seed = population.seed * population.members + number
            flags = {"seed": seed, "stop_at_frames": population.every_frames}
            member.jobs.append(Job(f"member{number:03}", flags))

    def advance(self, free: int) -> list[Job]:
        if any(job.is_open for job in self._ledger.jobs):
            return []
        while self._ledger.kept:
            (self._ledger.folder / self._ledger.kept.pop()).unlink(missing_ok=True)
        healthy = [member for member in self._ledger.trials if member.state == DONE]
        if healthy and not self._has_finished(healthy[0]):
            self._next_generation(healthy)
        return []

    def _logdir(self, member: Trial) -> Path:
        return self._ledger.folder / member.jobs[0].name

    def _has_finished(self, member: Trial) -> bool:
        total = starts_of(self._logdir(member))[-1]["settings"]["total_environment_frames"]
        return bool(member.jobs[0].flags["stop_at_frames"] >= int(total))

    def _next_generation(self, healthy: list[Trial]) -> None:
        """A member that has failed is replaced too."""
        stop = healthy[0].jobs[0].flags["stop_at_frames"] + self._population.every_frames
        chance = random.Random(f"{self._population.seed} {stop}")
        chance.shuffle(healthy)  # For ties.
        scores = compared({member.number: member.scores for member in healthy})
        healthy.sort(key=lambda member: self._plan.rank(scores.get(member.number)))
        count = max(round(REPLACED_SHARE * self._population.members), 1)
        best, kept = healthy[:count], healthy[: max(len(healthy) - count, count)]
        for member in self._ledger.trials:
            job = member.jobs[0]
            job.state, job.error, job.copy_from = WAITING, "", ""
            job.flags["stop_at_frames"] = stop
            if not any(member is other for other in kept):
                self._replace(member, chance.choice(best), chance)

    def _replace(self, member: Trial, parent: Trial, chance: random.Random) -> None:
        member.settings = self._perturbed(parent.settings, chance)
        if not any((self._logdir(member) / "checkpoints").glob("*.safetensors")):
            return
        frames = saved_frames(self._logdir(parent))
        checkpoint = Path(parent.jobs[0].name, "checkpoints", f"{frames}.safetensors")
        mark = checkpoint.with_suffix(".keep")
        if not (self._ledger.folder / mark).exists():
            (self._ledger.folder / mark).touch()
            self._ledger.kept.append(str(mark))
        member.jobs[0].copy_from = str(checkpoint)
        member.jobs[0].copy_at_frames = saved_frames(self._logdir(member))

    def _perturbed(self, settings: Flags, chance: random.Random) -> Flags:
        """Each goes up or down by the factor, also beyond its range, if the program allows it."""
        factors = (self._population.factor, 1 / self._population.factor)
        new = {name: float(f"{v * chance.choice(factors):.4g}") for name, v in settings.items()}
        if self._is_allowed(new):
            return new
        return {
            n: new[n] if self._is_allowed({**settings, n: new[n]}) else settings[n] for n in new
        }

    def _is_allowed(self, settings: Flags) -> bool:
        try:
            flags = {**self._plan.flags, **settings, "dry_run": True}
            program.call(arguments_of(flags), warn=lambda _: None)
        except program.InputError:
            return False
        return True
