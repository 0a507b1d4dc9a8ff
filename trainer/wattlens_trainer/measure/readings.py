"""Windows of work and the power log to the time and energy of one run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from wattlens.errors import InputError
from wattlens.findings import Range
from wattlens.measurements import Reading
from wattlens_trainer.jobs.windows import IDLE, Window
from wattlens_trainer.measure.intervals import mean_of, positive_mean_of

ONE_CORE, ALL_CORES, KERNEL, GPU = "one-core", "all-cores", "kernel", "gpu"
WAYS = (ONE_CORE, ALL_CORES, KERNEL, GPU)
_RESTORING = {ONE_CORE: "restore", ALL_CORES: "restore", GPU: "restore", KERNEL: "restore-gpu"}
_LEAST_ROUNDS = 2

MeanPower = Callable[[float, float], float | None]


class Series(NamedTuple):
    """One way of running the loop, with a value for each round."""

    windows: list[Window]
    times_s: list[float]
    energies_j: list[float] | None
    above_idle_j: list[float] | None

    @property
    def timed_share(self) -> float:
        return fmean(one.timed_s / one.length_s for one in self.windows)

    def reading(self) -> Reading:
        return Reading(
            positive_mean_of(self.times_s),
            sum(one.runs for one in self.windows),
            positive_mean_of(self.energies_j) if self.energies_j else None,
            mean_of(self.above_idle_j) if self.above_idle_j else None,
        )


class Rounds:
    def __init__(self, windows: Sequence[Window], mean_w: MeanPower) -> None:
        self._mean_w = mean_w
        self._windows: dict[str, dict[int, Window]] = {}
        for window in windows:
            self._windows.setdefault(window.name, {})[window.round] = window
        self._rounds = sorted(self._windows.get(ONE_CORE, ()))
        names = {ONE_CORE, GPU, *self._windows}
        is_whole = all(sorted(self._windows.get(name, ())) == self._rounds for name in names)
        if not is_whole or len(self._rounds) < _LEAST_ROUNDS:
            raise InputError("the timings are damaged or cut short; run the job again")
        if any(one.timed_s <= 0 for one in windows if one.name in WAYS):
            raise InputError("the loop is too short for the board's clock; give larger sizes with --set")

    @property
    def idle_w(self) -> Range | None:
        watts = self._watts(IDLE)
        return positive_mean_of(watts) if watts else None

    def series(self, name: str) -> Series | None:
        if name not in self._windows:
            return None
        windows = [self._windows[name][number] for number in self._rounds]
        times_s, watts, idle_w = [one.run_s for one in windows], self._watts(name), self._watts(IDLE)
        # Between two runs the inputs are put back. That draws what a window of nothing else does.
        between_w = self._watts(_RESTORING[name]) if _RESTORING[name] in self._windows else watts
        if not (watts and between_w and (idle_w or IDLE not in self._windows)):
            return Series(windows, times_s, None, None)
        energies_j = [
            one.run_j(own, between) for one, own, between in zip(windows, watts, between_w, strict=True)
        ]
        if min(energies_j) <= 0:
            return Series(windows, times_s, None, None)
        if not idle_w:
            return Series(windows, times_s, energies_j, None)
        # A coarse sensor may read just the idle power, and what floats leave of that is no figure.
        above_j = [
            round(joules / run_s - idle, 6) * run_s
            for joules, idle, run_s in zip(energies_j, idle_w, times_s, strict=True)
        ]
        return Series(windows, times_s, energies_j, above_j)

    def _watts(self, name: str) -> list[float] | None:
        if name not in self._windows:
            return None
        windows = [self._windows[name][number] for number in self._rounds]
        watts = [self._mean_w(one.start_s, one.end_s) or 0.0 for one in windows]
        return watts if min(watts) > 0 else None
