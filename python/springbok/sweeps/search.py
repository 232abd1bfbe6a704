"""Optuna's search, with pruning."""

from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from springbok.flags import text_of
from springbok.logs import starts_of
from springbok.sweeps.grid import Strategy, add_jobs
from springbok.sweeps.ledger import DONE, FAILED, PRUNED, RUNNING, WAITING, Job, Ledger, Trial
from springbok.sweeps.plan import Plan, Range, Search
from springbok.sweeps.scores import Scores, one_number

# A trial is compared with the others after each tenth of its frames, from the third to the ninth.
RUNGS = 10
FIRST_RUNG = 3
TRIALS_BEFORE_PRUNING = 4
STATES = {DONE: TrialState.COMPLETE, PRUNED: TrialState.PRUNED, FAILED: TrialState.FAIL}


def _distribution(span: Range | list[Any]) -> BaseDistribution:
    if not isinstance(span, Range):
        return CategoricalDistribution(range(len(span)))
    if span.is_whole:
        return IntDistribution(int(span.low), int(span.high), log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)


class Searcher(Strategy):
    """The ledger is its only storage: the study is made again from that at each start."""

    def __init__(self, plan: Plan, search: Search, ledger: Ledger):
        self._plan, self._search, self._ledger = plan, search, ledger
        self._space = {name: _distribution(span) for name, span in plan.ranges.items()}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        # With the same seed, a sweep that starts again would draw its first trials again.
        seed = (search.seed * 100_003 + len(ledger.trials)) % 2**32
        self._study = optuna.create_study(
            direction="maximize" if plan.goal == "maximize" else "minimize",
            sampler=optuna.samplers.RandomSampler(seed)
            if search.sampler == "random"
            else optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=min(10, search.trials // 2)
            ),
            pruner=optuna.pruners.MedianPruner(TRIALS_BEFORE_PRUNING, FIRST_RUNG),
        )
        self._open: dict[int, optuna.Trial] = {}  # By the trial's number.
        self._scores: dict[int, Scores] = {}
        self._starts: dict[int, int] = {}
        for trial in ledger.trials:
            self._study.enqueue_trial(self._parameters(trial))
            self._open[trial.number] = asked = self._study.ask(self._space)
            for rung, score in enumerate(trial.curve, 1):
                asked.report(score, rung)

    def advance(self, free: int) -> list[Job]:
        pruned = []
        for number, asked in list(self._open.items()):
            trial = self._ledger.trials[number - 1]
            is_behind = self._report(trial, asked)
            if trial.state in STATES:
                value = one_number(trial.scores) if trial.state == DONE else None
                self._study.tell(self._open.pop(number), value, STATES[trial.state])
                self._scores.pop(number, None)
            elif is_behind and self._search.prune:
                pruned += [job for job in trial.jobs if job.is_open]
        waiting = sum(job.state == WAITING for job in self._ledger.jobs)
        while waiting < free and len(self._ledger.trials) < self._search.trials:
            asked = self._study.ask(self._space)
            trial = self._ledger.add_trial(
                {n: self._setting(n, v) for n, v in asked.params.items()}
            )
            add_jobs(trial, self._plan)
            self._open[trial.number] = asked
            waiting += len(trial.jobs)
        return pruned

    def _report(self, trial: Trial, asked: optuna.Trial) -> bool:
        """Tells the study the new scores of the trial's first run. True if it is to be pruned."""
        first = trial.jobs[0]
        if first.state not in (RUNNING, DONE) or len(trial.curve) == RUNGS - 1:
            return False
        logdir = self._ledger.folder / first.name
        if (starts := len(starts_of(logdir))) == 0:
            return False
        if self._starts.get(trial.number) != starts:
            self._starts[trial.number] = starts
            self._scores[trial.number] = Scores(logdir, self._plan.metric)
        scores, is_behind = self._scores[trial.number], False
        step = scores.total_frames / RUNGS
        while (rung := len(trial.curve) + 1) < RUNGS and scores.latest_frames() >= rung * step:
            trial.curve.append(one_number(scores.at(rung * step, step)))
            asked.report(trial.curve[-1], rung)
            is_behind = asked.should_prune()
        return is_behind

    def _setting(self, name: str, drawn: Any) -> Any:
        span = self._plan.ranges[name]
        if isinstance(span, Range):
            return min(max(span.tidy(drawn), span.low), span.high)
        return span[drawn]

    def _parameters(self, trial: Trial) -> dict[str, Any]:
        parameters = dict(trial.settings)
        for name, span in self._plan.ranges.items():
            if not isinstance(span, Range):
                texts = [text_of(name, choice) for choice in span]
                parameters[name] = texts.index(text_of(name, parameters[name]))
        return parameters
