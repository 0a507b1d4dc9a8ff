"""A card's power, from NVML's energy counter or else from its power readings."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wattlens.findings import Note
from wattlens_trainer.jobs.windows import Window
from wattlens_trainer.sensors.activity import Activity
from wattlens_trainer.sensors.samples import Samples
from wattlens_trainer.sensors.series import Counter, Gauge
from wattlens_trainer.sensors.source import Source

_NAME, _PLACE = "NVML", "nvml"
_GPU_WINDOWS = ("gpu", "kernel", "kernels", "call")
_AGREE_WITHIN = 0.1
# Newer cards give their power as a mean over this long.
_MEAN_OVER_S = 1.0


def nvml_source(samples: Samples) -> Source:
    facts = samples.facts[_PLACE]
    if "name" not in facts and (samples.number(_PLACE, "gpus") or 0) > 1:
        message = f"NVML has {facts['gpus']} GPUs, and CUDA did not say which one it uses, so none was read."
        return Source(_NAME, notes=(Note("unknown-gpu", message),))
    counter, gauge = _meters(samples)
    meter = counter or gauge
    if meter is None:
        return Source(_NAME)
    details = {"gpu": facts.get("name", "GPU"), "gpu_energy": "counter" if counter else "integrated power"}
    if "bus" in facts:
        details["gpu_bus"] = facts["bus"]
    whole = meter.joules().times_s
    note = _disagreement(samples, float(whole[0]), float(whole[-1]), "the whole run")
    return Source(_NAME, {"gpu": meter}, covers_gpu=True, details=details, notes=(note,) if note else ())


def window_disagreement(samples: Samples, windows: Sequence[Window]) -> Note | None:
    """A card's two readings may part only while it idles, which the whole run's sums would hide."""
    notes = (_disagreement(samples, one.start_s, one.end_s, f"one {one.name} window") for one in windows)
    return next(filter(None, notes), None)


def unused_card(samples: Samples, activity: Activity, windows: Sequence[Window]) -> Note | None:
    """OpenCL orders cards in another way, and sudo drops CUDA_VISIBLE_DEVICES."""
    facts = samples.facts[_PLACE]
    loads = {activity.gpu_load_in(one.start_s, one.end_s) for one in windows if one.name in _GPU_WINDOWS}
    if "bus" not in facts or loads - {None} != {0}:
        return None
    message = (
        f"Of several GPUs, {facts.get('name', 'one')} at {facts['bus']} was read, but it stayed idle. "
        "The port ran on another, whose energy is left out."
    )
    return Note("unknown-gpu", message)


def _disagreement(samples: Samples, start_s: float, end_s: float, what: str) -> Note | None:
    counter, gauge = _meters(samples)
    if counter is None or gauge is None or end_s - start_s < _MEAN_OVER_S:
        return None
    counted_w, read_w = counter.mean_w(start_s, end_s), gauge.mean_w(start_s, end_s)
    if counted_w is None or read_w is None:
        return None
    swing_w = float(np.ptp(gauge.watts.around(start_s, end_s).values))
    late_w = swing_w * _MEAN_OVER_S / 2 / (end_s - start_s)
    if abs(counted_w - read_w) <= _AGREE_WITHIN * max(counted_w, read_w) + late_w:
        return None
    message = (
        f"Over {what}, the GPU's energy counter gives {counted_w:.0f} W and its power readings give "
        f"{read_w:.0f} W. The counter is used, but the GPU's energy may be off by that much."
    )
    return Note("sensor-disagrees", message)


def _meters(samples: Samples) -> tuple[Counter | None, Gauge | None]:
    """Cards before Volta have no counter. One that stands still, or a power of 0, is no reading either."""
    series = {channel.kind: channel.series for channel in samples.channels if channel.place == _PLACE}
    energy, power = series.get("millijoules"), series.get("milliwatts")
    counter = Counter.unwrapped(energy.scaled(1e-3), None) if energy else None
    return (
        counter if counter and counter.is_moving else None,
        Gauge(power.scaled(1e-3)) if power and power.values.any() else None,
    )
