"""Prices one candidate's loops again, at other sizes and on other devices."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wattlens.advice.figures import Figures
from wattlens.advisor import Advisor
from wattlens.estimate.device import Device
from wattlens.estimate.models import models_for
from wattlens.findings import Estimate, Loop, Size
from wattlens.report.tuned_gain import against_what_runs
from wattlens.store.location import models_store

_MOST_STEPS = 12
_REACH = 16


@dataclass(frozen=True)
class Priced:
    device: Device
    estimate: Estimate
    compute_share: float | None
    """The part of its kernels' time that is arithmetic. None where they were timed, which does not tell."""
    fits_memory: bool


@dataclass(frozen=True)
class Outlook:
    """All of it is for the same loops, whether or not they would still be the best of their nest."""

    shown: Priced
    modelled: Priced
    """The same, unless `shown` was measured."""
    size: str | None
    """The largest open size, along which the break-even is sought."""
    along_size: Sequence[Priced]
    devices: Sequence[Priced]


class WhatIf:
    """For a candidate of the advisor's last analysis."""

    def __init__(self, advisor: Advisor, path: Path, loop: Loop, device: Device) -> None:
        self._figures = advisor.last_figures[loop.header, loop.source]
        assert self._figures.origin and loop.estimate
        self._pricing, self._offer = self._figures.origin
        self._loop, self._estimate, self._device = loop, loop.estimate, device
        self._store = models_store(path)

    def outlook(self, edits: Mapping[str, int], devices: Sequence[Device]) -> Outlook:
        known = self._estimate.sizes
        changed = {name: Size(value, "set") for name, value in edits.items() if name in known}
        wanted = {
            **known,
            **{name: size for name, size in changed.items() if size.value != known[name].value},
        }
        is_edited = wanted != known
        shown = self._at(wanted, self._device) if is_edited else self._as_found()
        modelled = self._at(wanted, self._device) if shown.compute_share is None else shown
        point = modelled.estimate.break_even
        name = point.size if point else self._offer.main_size
        name = name if name in wanted else None
        return Outlook(
            shown,
            modelled,
            name,
            list(self._along(name, wanted, modelled)) if name else [],
            [shown, *(self._at(wanted, device) for device in devices if device != self._device)],
        )

    def _as_found(self) -> Priced:
        priced = _priced(self._figures, self._device, self._loop)
        return replace(priced, compute_share=None) if self._estimate.is_timed else priced

    def _along(self, name: str, wanted: Mapping[str, Size], now: Priced) -> Iterator[Priced]:
        point = now.estimate.break_even
        for value in _steps(wanted[name].value, point.value if point else None):
            is_now = value == wanted[name].value
            priced = now if is_now else self._at({**wanted, name: Size(value, "set")}, self._device)
            if not priced.fits_memory:
                return
            yield priced

    def _at(self, wanted: Mapping[str, Size], device: Device) -> Priced:
        stated = {name: size for name, size in wanted.items() if size.origin in ("set", "measurement")}
        priced = self._with(stated, device)
        # Assumed sizes shrink until the data fit, which would make this another job.
        moved = {
            name: wanted[name]
            for name, size in priced.estimate.sizes.items()
            if name in wanted and size != wanted[name] and "assumed" in (size.origin, wanted[name].origin)
        }
        if not moved:
            return priced
        assumed = {name: size for name, size in wanted.items() if size.origin == "assumed"} | moved
        priced = self._with(
            stated | {name: Size(size.value, "set") for name, size in assumed.items()}, device
        )
        return replace(priced, estimate=replace(priced.estimate, sizes={**priced.estimate.sizes, **assumed}))

    def _with(self, stated: Mapping[str, Size], device: Device) -> Priced:
        pricing = self._pricing.supposing(stated, device, models_for(device, self._store))
        figures = pricing.together(self._offer.plan.roots, self._figures.cnn)
        assert figures, "whether loops have a plan does not depend on sizes or devices"
        return _priced(figures, device, self._loop)


def _priced(figures: Figures, device: Device, loop: Loop) -> Priced:
    assert figures.origin and figures.estimate
    price = figures.origin[1].price
    share = price.compute_s / price.kernel_s if price.kernel_s else 0.0
    return Priced(device, against_what_runs(figures.estimate, loop), min(1.0, share), figures.fits_memory)


def _steps(now: int, break_even: int | None) -> list[int]:
    """Powers of two around both, and the two themselves."""
    marks = [max(1, now), *filter(None, [break_even])]
    low = max(0, math.floor(math.log2(min(marks) / (4 if break_even else _REACH))))
    high = math.ceil(math.log2(max(marks) * _REACH))
    stride = math.ceil((high - low) / _MOST_STEPS)
    return sorted({*marks, *(1 << power for power in range(low, high + 1, stride))})
