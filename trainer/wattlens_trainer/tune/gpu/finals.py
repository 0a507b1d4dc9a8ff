"""From the trials to a winner, which is checked at the full sizes and timed again beside the default port."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from wattlens.findings import Note, Range
from wattlens.port.layout import Layouts
from wattlens_trainer.measure.intervals import positive_mean_of, ratio_of
from wattlens_trainer.tune.finals import Reading
from wattlens_trainer.tune.gpu.bench import PortBench, Run
from wattlens_trainer.tune.journal import Objective

_LEAST_ROUNDS, _MOST_ROUNDS = 3, 12
# Less is not worth a port that suits one device only, however sure it is.
_LEAST_GAIN = 1.03


@dataclass(frozen=True)
class Confirmed:
    """Of the kernels alone, since all versions make the same copies."""

    layouts: Layouts
    default: Reading
    variant: Reading
    speedup: Range
    energy_gain: Range | None
    gain: Range
    """In the objective."""
    call_speedup: Range
    """With the copies."""
    rounds: int
    warnings: Sequence[Note]

    @property
    def is_a_gain(self) -> bool:
        return self.gain.low > 1 and self.gain.value >= _LEAST_GAIN


def confirm(bench: PortBench, layouts: Layouts, objective: Objective, budget_s: float) -> Confirmed | Run:
    """Gives its check at the full sizes, if it fails that."""
    started = time.monotonic()
    if (checked := bench.check(layouts, "full")).ending != "passed":
        return checked
    before, after, round_s = list[Run](), list[Run](), 0.0
    sides: list[tuple[Layouts, list[Run]]] = [({}, before), (layouts, after)]
    while len(before) < _LEAST_ROUNDS or (
        len(before) < _MOST_ROUNDS and time.monotonic() - started + round_s < budget_s
    ):
        round_s = -time.monotonic()
        for version, runs in sides:
            runs.append(bench.time(version, with_call=True).required("a port could not be timed again"))
        # Back and forth, so that a board which heats up favours neither side.
        sides.reverse()
        round_s += time.monotonic()
    has_energies = all(one.costs["kernels"].energy_j for one in (*before, *after))

    def values(runs: Sequence[Run], of: Objective, part: str = "kernels") -> list[float]:
        return [one.costs[part].score(of) for one in runs]

    def reading(runs: Sequence[Run]) -> Reading:
        energy_j = positive_mean_of(values(runs, "energy")) if has_energies else None
        return Reading(positive_mean_of(values(runs, "time")), energy_j)

    def ratio(of: Objective, part: str = "kernels") -> Range:
        return ratio_of(values(before, of, part), values(after, of, part))

    warnings = {note.code: note for run in (checked, *before, *after) for note in run.warnings}
    return Confirmed(
        layouts,
        reading(before),
        reading(after),
        ratio("time"),
        ratio("energy") if has_energies else None,
        ratio(objective if has_energies else "time"),
        ratio("time", "call"),
        len(before),
        list(warnings.values()),
    )
