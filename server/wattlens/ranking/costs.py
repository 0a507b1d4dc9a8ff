"""The time and energy of loops and kernels on a device's CPU and on its GPU, in one form."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from wattlens.estimate.call_rate import POWER_SPREAD
from wattlens.estimate.device import Device
from wattlens.estimate.kernels.timing import FITTED_SPREAD
from wattlens.estimate.offloading import ENERGY_SPREAD, TIME_SPREAD, around
from wattlens.findings import Kernel, Loop, Range, Size
from wattlens.report import kernel_phrases, model_phrases, phrases
from wattlens.report.tuned_gain import against_what_runs

Side = Literal["cpu", "gpu"]
SIDES: tuple[Side, ...] = ("cpu", "gpu")


@dataclass(frozen=True)
class Cost:
    time_s: Range
    energy_j: Range
    """Idle power included."""

    @property
    def power_w(self) -> float:
        return self.energy_j.value / self.time_s.value if self.time_s.value else 0.0

    def times(self, runs: float) -> Cost:
        return Cost(scaled(self.time_s, runs), scaled(self.energy_j, runs))


@dataclass(frozen=True)
class Piece:
    """A kernel, or loops that move together, on one device."""

    costs: Mapping[Side, Cost]
    sizes: Mapping[str, Size]
    evidence: str
    is_kernel: bool = False
    obstacle: str = ""
    """Why a side is missing."""
    moved_bytes: float = 0.0
    """What a kernel reads and writes. Its costs leave the copies out."""
    is_incomplete: bool = False

    def evidence_on(self, side: Side, is_held: bool = False) -> str:
        """A kernel is timed on the GPU alone, and nothing is measured at a mode that is only supposed."""
        is_modelled = (self.is_kernel and side == "cpu") or (is_held and "measured" in self.evidence)
        return ("estimated" if is_modelled else self.evidence) + ", incomplete" * self.is_incomplete


def scaled(known: Range, factor: float) -> Range:
    return Range(known.value * factor, known.low * factor, known.high * factor)


def summed(ranges: Iterable[Range]) -> Range:
    """The parts share one model, so their errors are taken to add up, not to cancel."""
    listed = list(ranges)
    return Range(*(math.fsum(getattr(one, end) for one in listed) for end in ("value", "low", "high")))


def total(costs: Iterable[Cost]) -> Cost:
    listed = list(costs)
    return Cost(summed(one.time_s for one in listed), summed(one.energy_j for one in listed))


def evidence_of(each: Iterable[str]) -> str:
    return "; ".join(sorted(set(each)))


def loop_piece(loop: Loop, device: Device, runs: float) -> Piece:
    """An estimate has ranges only for its gains. Either side may be the one that is off, so each gets them."""
    estimate = loop.estimate
    assert estimate
    speedup, gain = estimate.speedup, estimate.energy_gain
    time, energy = scaled(speedup, 1 / speedup.value), scaled(gain, 1 / gain.value)
    gpu_s = estimate.kernel_s + estimate.launch_s + estimate.transfer_s + estimate.host_s
    running = against_what_runs(estimate, loop)
    costs: dict[Side, Cost] = {
        "cpu": Cost(scaled(time, running.cpu_s), scaled(energy, running.cpu_j)),
        "gpu": Cost(scaled(_inverse(time), gpu_s), scaled(_inverse(energy), estimate.gpu_j)),
    }
    obstacle = next((note.message for note in loop.reasons if note.code == "device-memory"), "")
    if obstacle:
        costs = {} if device.unified_memory else {"cpu": costs["cpu"]}
    elif loop.outputs_differ:
        costs, obstacle = {"cpu": costs["cpu"]}, "the outputs of its port differ"
    evidence = ", ".join([phrases.evidence(estimate), *model_phrases.label(estimate)])
    if estimate.is_timed and estimate.power_mode != device.power_mode:
        evidence += f" in power mode {estimate.power_mode}"
    evidence += ", tuned" * (running is not estimate)
    return Piece(_repeated(costs, runs), estimate.sizes, evidence, obstacle=obstacle)


def kernel_piece(kernel: Kernel, device: Device, counts_launches: bool) -> Piece:
    evidence = kernel_phrases.evidence(kernel)
    launch, work = kernel.launch, kernel.work
    if not (launch and work and kernel.time_range and kernel.energy_j):
        return Piece({}, kernel.sizes, evidence, True, kernel.reasons[0].message)
    if work.footprint_bytes > device.mem_gib * 2**30:
        obstacle = (
            f"the {phrases.data_size(round(work.footprint_bytes))} of {kernel.name} do not fit its memory"
        )
        return Piece({}, kernel.sizes, evidence, True, obstacle)
    count, repeats = (launch.count or 1, launch.repeats or 1) if counts_launches else (1, 1)
    launching = around(count * (kernel.launch_s or 0.0), TIME_SPREAD)
    running = scaled(kernel.time_range, repeats)
    if kernel.fitted and kernel.fitted.is_this_launch and not math.isclose(count, repeats):
        # Its other launches differ from the one that was timed.
        timed = kernel.time_range
        running = summed([timed, around(timed.value * max(0.0, repeats - 1), FITTED_SPREAD)])
        evidence = kernel_phrases.evidence(replace(kernel, time_evidence="calibrated"))
    time = summed([running, launching])
    energy_j = repeats * kernel.energy_j + launching.value * (device.idle_w + device.cpu_core_w)
    costs: dict[Side, Cost] = {"gpu": Cost(time, energy_range(energy_j, time))}
    if kernel.cpu_s is not None and kernel.cpu_j is not None:
        costs["cpu"] = Cost(around(kernel.cpu_s, TIME_SPREAD), around(kernel.cpu_j, ENERGY_SPREAD)).times(
            repeats
        )
    moved, is_incomplete = work.read_bytes + work.written_bytes, kernel_phrases.is_incomplete(kernel)
    return Piece(costs, kernel.sizes, evidence, True, moved_bytes=moved, is_incomplete=is_incomplete)


def energy_range(energy_j: float, time: Range) -> Range:
    """The errors of the time and of the power are taken to be independent."""

    def spread(factor: float) -> float:
        return math.exp(math.hypot(math.log(factor), math.log(POWER_SPREAD)))

    if time.low <= 0:
        return around(energy_j, ENERGY_SPREAD)
    return Range(
        energy_j, energy_j / spread(time.value / time.low), energy_j * spread(time.high / time.value)
    )


def _inverse(known: Range) -> Range:
    return Range(1 / known.value, 1 / known.high, 1 / known.low)


def _repeated(costs: Mapping[Side, Cost], runs: float) -> dict[Side, Cost]:
    return {side: cost.times(runs) for side, cost in costs.items()}
