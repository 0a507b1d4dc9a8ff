"""From the screened variants to a winner, which is checked and timed again at the full sizes."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from wattlens.findings import Note, Range
from wattlens_trainer.measure.intervals import positive_mean_of, ratio_of
from wattlens_trainer.tune.bench import Bench, Mode, Run, Timing
from wattlens_trainer.tune.journal import Cost, Objective, Trial
from wattlens_trainer.tune.screening import name_of, require_timed
from wattlens_trainer.tune.subject import Subject
from wattlens_trainer.tune.variants.knobs import Knobs

FINALISTS = 4
# A finalist is stopped at so many times the best time at the full sizes.
_HOPELESS = 1.5
# Less is not worth a second copy of the loop, however sure it is.
_LEAST_GAIN = 1.03
_ROUNDING = Note(
    "rounding",
    "On these inputs the loop amplifies rounding: the outputs match only when built with -ffp-contract=off.",
)


@dataclass(frozen=True)
class Reading:
    """Ranges are 95% confidence intervals over the rounds."""

    time_s: Range
    energy_j: Range | None


@dataclass(frozen=True)
class Confirmed:
    knobs: Knobs
    original: Reading
    variant: Reading
    speedup: Range
    energy_gain: Range | None
    gain: Range
    """In the objective."""
    rounds: int
    warnings: Sequence[Note]

    @property
    def is_a_gain(self) -> bool:
        return self.gain.low > 1 and self.gain.value >= _LEAST_GAIN


def finalists(ranked: Sequence[Trial]) -> list[Knobs]:
    """The best, and the best of other fusions and tiles: larger sizes may favour those."""
    kinds = {
        (one.fusion, one.innermost, one.tiles, one.threads): one.knobs
        for one in reversed(ranked[: 3 * FINALISTS])
    }
    return [one.knobs for one in ranked if one.knobs in kinds.values()][:FINALISTS]


def retimed(
    subject: Subject, bench: Bench, some: Sequence[Knobs], objective: Objective, budget_s: float
) -> list[Knobs]:
    """At the full sizes, the best first. Those that the budget leaves untimed go last."""
    trials, costs, end = subject.inputs.timed()[0], dict[Knobs, Cost](), time.monotonic() + budget_s
    for knobs in some if len(some) > 1 else ():
        best_s = min((one.time_s for one in costs.values()), default=0)
        if time.monotonic() + best_s > end:
            break
        limit_s = _HOPELESS * best_s + 0.05 if best_s else budget_s
        run = _run(subject, bench, knobs, "time", trials, limit_s)
        costs |= {knobs: Cost(*run.timings[0][1:])} if run.timings else {}
    has_energies = all(one.energy_j for one in costs.values())
    order = sorted(costs, key=lambda knobs: costs[knobs].score(objective if has_energies else "time"))
    return order + [knobs for knobs in some if knobs not in costs]


def confirm(
    subject: Subject, bench: Bench, knobs: Knobs, objective: Objective, budget_s: float
) -> Confirmed | None:
    """None if its outputs differ at the full sizes."""
    run = _run(subject, bench, knobs, "confirm", subject.inputs.timed()[0], budget_s)
    # A loop that amplifies rounding gives other outputs wherever the compiler fuses other operations.
    amplifies = run.ending == "differs"
    if amplifies and _run(subject, bench, knobs, "exact", subject.inputs.timed()[0], 0).ending != "timed":
        return None
    timings = run.timings or require_timed(run, "the best variant").timings
    before, after = ([one for one in timings if one.name == name] for name in ("original", "variant"))
    has_energies = all(one.energy_j for one in timings)

    def values(side: Sequence[Timing], of: Objective) -> list[float]:
        return [Cost(one.time_s, one.energy_j if has_energies else None).score(of) for one in side]

    def reading(side: Sequence[Timing]) -> Reading:
        return Reading(
            positive_mean_of(values(side, "time")),
            positive_mean_of(values(side, "energy")) if has_energies else None,
        )

    def ratio(of: Objective) -> Range:
        return ratio_of(values(before, of), values(after, of))

    energy_gain = ratio("energy") if has_energies else None
    gain = ratio(objective if has_energies else "time")
    return Confirmed(
        knobs,
        reading(before),
        reading(after),
        ratio("time"),
        energy_gain,
        gain,
        len(before),
        (*run.warnings, *[_ROUNDING] * amplifies),
    )


def _run(subject: Subject, bench: Bench, knobs: Knobs, mode: Mode, trials: str, limit_s: float) -> Run:
    name = name_of(knobs) + "-exact" * (mode == "exact")
    return bench.run(mode, trials, limit_s, {name: subject.variant_files([knobs])[knobs]})[name]
