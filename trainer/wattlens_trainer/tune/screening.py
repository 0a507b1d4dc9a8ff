"""Tries variants, at sizes that are small enough for many."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wattlens.estimate.device import Device
from wattlens_trainer.profile.builds.build import BuildError
from wattlens_trainer.profile.progress import Progress
from wattlens_trainer.tune.bench import Bench, Run
from wattlens_trainer.tune.journal import Cost, Journal, Objective, Trial, write_journal
from wattlens_trainer.tune.prior import Prior
from wattlens_trainer.tune.search import Search
from wattlens_trainer.tune.subject import Subject
from wattlens_trainer.tune.variants.knobs import Knobs
from wattlens_trainer.tune.variants.space import Code

_FIRST_ITERATIONS = 1e8
# The original's run at the screening sizes, as a share of the budget; and at least this long.
_RUN_SHARE, _LEAST_RUN_S = 0.01, 0.25
_MOST_AT_ONCE = 4
# So many are tried beyond the budget, while none could be timed.
_LEAST_TRIALS = 4
# A run is stopped at so many times the best one's time, and this long besides, since it starts cold.
_HOPELESS, _GRACE_S = 2.5, 0.02
# Generating a variant, building it and checking it may each take this share of the budget; and at least this long.
_STEP_SHARE, _LEAST_STEP_S = 0.05, 3.0
_UNCHANGED = Code(["0"], [], False)


@dataclass(frozen=True)
class Limits:
    budget_s: float
    trials: int | None
    is_exhaustive: bool

    @property
    def step_s(self) -> float:
        """For each step before a variant is timed. 0 is no limit."""
        is_open = self.is_exhaustive or self.budget_s == math.inf
        return 0 if is_open else max(_LEAST_STEP_S, _STEP_SHARE * self.budget_s)


def require_timed(run: Run, what: str) -> Run:
    if run.ending != "timed":
        raise BuildError(f"{what} cannot be timed: {run.cause or run.ending}", run.log)
    return run


def time_original(subject: Subject, bench: Bench, share: float) -> tuple[Cost, float]:
    """At about that share of the work. Also gives the share that it had."""
    trials, reached = subject.inputs.timed(share)
    run = bench.run("original", trials, 0, {"original": subject.variant_file(_UNCHANGED)})["original"]
    _, time_s, energy_j = require_timed(run, "the original").timings[0]
    return Cost(time_s, energy_j), reached


def first_journal(subject: Subject, bench: Bench, budget_s: float) -> Journal:
    """Finds the sizes to screen at, and the original's cost there."""

    first = min(1.0, _FIRST_ITERATIONS / max(1.0, subject.inputs.iterations))
    cost, reached = time_original(subject, bench, first)
    share = min(1.0, reached * max(_LEAST_RUN_S, _RUN_SHARE * budget_s) / cost.time_s)
    share = 1.0 if share > 0.6 else share
    if reached == 1 == share or subject.inputs.timed(share)[1] == reached:
        return Journal(first, cost)
    return Journal(share, time_original(subject, bench, share)[0])


class Screening:
    def __init__(
        self,
        subject: Subject,
        bench: Bench,
        journal: Journal,
        path: Path,
        objective: Objective,
        variants: Sequence[Knobs],
        device: Device,
    ) -> None:
        self._subject, self._bench, self._path, self._objective = subject, bench, path, objective
        self.journal = journal
        self._inputs, self.share = subject.inputs.timed(journal.share)
        prior, nests = Prior(device, subject.space.may_reorder), subject.space.nests
        self._search = Search(variants, [prior.cycles(nests[knobs.fusion], knobs) for knobs in variants])
        self._count = len(variants)
        self._contest = f"{objective} on {sorted({knobs.threads for knobs in variants})}"
        for trial in self.trials:
            self._search.tell(trial.knobs, self._score(trial))

    @property
    def trials(self) -> list[Trial]:
        """Without those that an earlier run made at other counts of threads."""
        return [one for one in self.journal.trials if one.knobs in self._search]

    @property
    def ranked(self) -> list[Trial]:
        """Those that were timed, the best first."""
        return sorted(
            (one for one in self.trials if one.fate == "timed"), key=lambda one: self._score(one) or 0
        )

    def _score(self, trial: Trial) -> float | None:
        original = self.journal.original
        watts = original.energy_j / original.time_s if original.energy_j else 1.0
        return trial.cost.score(self._objective, watts) if trial.cost else None

    def go_on(self, limits: Limits, seconds_left: Callable[[], float], progress: Progress) -> None:
        batch_s, first = 0.0, len(self.trials)
        while (
            limits.is_exhaustive
            or seconds_left() > batch_s
            or (not self.ranked and len(self.trials) - first < _LEAST_TRIALS)
        ):
            started, done = time.monotonic(), len(self.trials) - first
            room = min(
                self._bench.board.cores,
                _MOST_AT_ONCE,
                _MOST_AT_ONCE if limits.trials is None else limits.trials - done,
            )
            batch = list(filter(None, (self._search.ask(limits.is_exhaustive) for _ in range(room))))
            if not batch:
                return
            self._try(batch, limits.step_s)
            batch_s = time.monotonic() - started
            shares = (
                len(self.trials) / self._count,
                done / (limits.trials or self._count),
                (1 - seconds_left() / limits.budget_s) if limits.budget_s and not limits.is_exhaustive else 0,
            )
            progress.step(self._state(), 0.1 + 0.75 * min(1.0, max(shares)))

    @property
    def earlier_winner(self) -> Knobs | None:
        winner = self.journal.winner
        return winner.knobs if winner and self.journal.contest == self._contest else None

    def keep_winner(self, knobs: Knobs) -> None:
        winner = next(one for one in self.ranked if one.knobs == knobs)
        self._keep(replace(self.journal, winner=winner, contest=self._contest))

    def reject(self, knobs: Knobs) -> None:
        """For one whose outputs differ at the full sizes."""
        trials = (Trial(*knobs, "differs") if one.knobs == knobs else one for one in self.journal.trials)
        self._keep(replace(self.journal, trials=tuple(trials)))

    def _keep(self, journal: Journal) -> None:
        self.journal = journal
        write_journal(self._path, journal)

    def _state(self) -> str:
        best = next((one.cost for one in self.ranked if one.cost), None)
        gain = (
            f"; the best so far is {self.journal.original.time_s / best.time_s:.1f}× as fast" if best else ""
        )
        return f"Tried {len(self.trials)} of {self._count:,} variants{gain}"

    def _try(self, batch: Sequence[Knobs], step_s: float) -> None:
        sources = self._subject.variant_files(batch, step_s)
        trials = [Trial(*knobs, "not-generated") for knobs in batch if knobs not in sources]
        costs = (self.journal.original, *(one.cost for one in self.ranked[:1] if one.cost))
        limit_s = _HOPELESS * min(one.time_s for one in costs) + _GRACE_S
        named = {name_of(knobs): text for knobs, text in sources.items()}
        runs = self._bench.run("time", self._inputs, limit_s, named, step_s) if named else {}
        for knobs in sources:
            run = runs[name_of(knobs)]
            cost = (
                Cost(*run.timings[0][1:])
                if run.timings
                else Cost(limit_s)
                if run.ending == "too-slow"
                else None
            )
            trials.append(Trial(*knobs, run.ending, cost))
        self._keep(replace(self.journal, trials=(*self.journal.trials, *trials), winner=None))
        for trial in trials:
            self._search.tell(trial.knobs, self._score(trial))


def name_of(knobs: Knobs) -> str:
    """Of its program on the board."""
    parts = (knobs.fusion, knobs.innermost, *knobs.tiles, *knobs.unrolls, int(knobs.simd), knobs.threads)
    return "-".join(map(str, parts))
