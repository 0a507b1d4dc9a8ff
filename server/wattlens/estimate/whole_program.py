"""What offloading a loop does to a whole run, by Amdahl's law."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from wattlens.estimate.device import Device
from wattlens.estimate.pricing import Price
from wattlens.findings import Estimate, Range, Shape, WholeProgram


class Remainder(NamedTuple):
    """What is left of a loop's time and energy, over all its entries, as fractions of what they were."""

    on_cpu: float
    """The entries that do not pay stay there."""
    gpu_time: float
    gpu_energy: float


def remainder(
    shapes: Sequence[Shape], entries: int, price_at: Callable[[Mapping[str, int]], Price | None]
) -> Remainder:
    """`price_at` gives None for sizes that do not fit the device."""
    weights = [shape.share for shape in shapes]
    if not sum(weights):
        shapes, weights = [Shape({}, entries, 1.0)], [1.0]
    unlisted, unlisted_entries = 1 - sum(weights), entries - sum(shape.entries for shape in shapes)
    if unlisted > 0 and unlisted_entries > 0:
        # They are priced as the listed shape whose entries are nearest to theirs in work.
        ratios = [shape.share / max(1, shape.entries) * unlisted_entries / unlisted for shape in shapes]
        weights[max(range(len(shapes)), key=lambda at: min(ratios[at], 1 / (ratios[at] or 1)))] += unlisted
    on_cpu = gpu_time = gpu_energy = 0.0
    for shape, weight in zip(shapes, weights, strict=True):
        price, part = price_at(shape.sizes), weight / sum(weights)
        if price is None or price.saved_j <= 0:
            on_cpu += part
        else:
            gpu_time += part * price.gpu_s / price.cpu.seconds
            gpu_energy += part * price.gpu_j / price.cpu_j
    return Remainder(on_cpu, gpu_time, gpu_energy)


def whole_program(
    share: float, left: Remainder, estimate: Estimate, cpu_s: float, wall_s: float, device: Device
) -> WholeProgram:
    """Time that the run spent waiting does not shrink, and costs idle power. The ranges are as wide as `estimate`'s."""
    busy = min(1.0, cpu_s / wall_s) if cpu_s and wall_s else 1.0
    busy_energy = busy * (device.idle_w + device.cpu_core_w)
    of_energy = share * busy_energy / (busy_energy + (1 - busy) * device.idle_w)
    energy = _gain(of_energy, left.on_cpu, left.gpu_energy, estimate.energy_gain)
    return WholeProgram(
        share=share,
        speedup=_gain(share * busy, left.on_cpu, left.gpu_time, estimate.speedup),
        energy_gain=energy,
        energy_saved=Range(1 - 1 / energy.value, 1 - 1 / energy.low, 1 - 1 / energy.high),
    )


def _gain(part: float, on_cpu: float, on_gpu: float, like: Range) -> Range:
    def overall(spread: float) -> float:
        return 1 / (1 - part * (1 - on_cpu) + part * on_gpu * spread)

    return Range(overall(1), overall(like.value / like.low), overall(like.value / like.high))
