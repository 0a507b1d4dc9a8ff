"""Figures as short text, for the table and the editor alike.

Estimates are good to a factor, so nothing here shows more than two digits, and ranges round outwards.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal

from wattlens.findings import (
    Bound,
    BreakEven,
    Effort,
    Estimate,
    Loop,
    Range,
    Silence,
    Size,
    SizeOrigin,
    Tuning,
)

BOUNDS: Mapping[Bound, str] = {
    "compute": "arithmetic",
    "fp64": "double-precision arithmetic",
    "loads": "the load units",
    "shared": "shared memory",
    "l2": "L2 cache bandwidth",
    "dram": "memory bandwidth",
    "threads": "too few threads",
    "atomics": "atomic updates",
    "launch": "kernel launches",
    "copies": "copies to and from the GPU",
    "host": "the work left on the CPU",
}
ORIGINS: Mapping[SizeOrigin, str] = {
    "set": "from the settings",
    "comment": "from a comment",
    "profile": "from the profile",
    "constant": "a constant",
    "call-site": "from a call",
    "assumed": "assumed",
    "measurement": "as measured",
}


def factor(value: float) -> str:
    """0.4×, 1.5×, 9×, 120×"""
    return f"{_ratio(value)}×"


def span(ratio: Range) -> str:
    """4–20×"""
    return f"{_ratio(ratio.low, ROUND_FLOOR)}–{_ratio(ratio.high, ROUND_CEILING)}×"


def factor_with_span(ratio: Range) -> str:
    """~9× (4–20×)"""
    return f"~{factor(ratio.value)} ({span(ratio)})"


def energy_change(gain: float) -> str:
    """~9× less energy, ~2× more energy, about the same energy"""
    if _ratio(gain) == "1":
        return "about the same energy"
    return f"~{factor(gain)} less energy" if gain > 1 else f"~{factor(inverse(gain))} more energy"


def energy_gain(gain: Range) -> str:
    """~9× less energy (4–20×). A loss is turned over, and its range with it: ~2× more energy (1–4×)."""
    is_loss = gain.value < 1 and _ratio(gain.value) != "1"
    shown = Range(inverse(gain.value), inverse(gain.high), inverse(gain.low)) if is_loss else gain
    return f"{energy_change(gain.value)} ({span(shown)})"


def milliseconds(time_s: float) -> str:
    return f"{digits(time_s * 1e3, 2)} ms"


def millijoules(energy_j: float) -> str:
    return f"{digits(energy_j * 1e3, 2)} mJ"


def data_size(byte_count: int) -> str:
    """512 B, 13 MB"""
    amount = float(byte_count)
    for unit in ("B", "kB", "MB", "GB"):
        if amount < 995:
            return f"{digits(amount, 3 if unit == 'B' else 2)} {unit}"
        amount /= 1000
    return f"{digits(amount, 2)} TB"


def effort(port: Effort) -> str:
    """effort 2.1×, ~30 lines"""
    return f"effort {effort_ratio(port)}, {lines_to_write(port)}"


def effort_ratio(port: Effort) -> str:
    """2.1×"""
    return f"{digits(port.halstead_ratio, 2)}×"


def lines_to_write(port: Effort) -> str:
    """~30 lines"""
    lines = port.lines if port.lines < 10 else 5 * round(port.lines / 5)
    return f"~{digits(lines, 2)} {'line' if lines == 1 else 'lines'}"


def counted_lines(count: int) -> str:
    """42 lines. They were counted, so they are not rounded."""
    return f"{count:,} {'line' if count == 1 else 'lines'}"


def sizes(values: Mapping[str, Size], most: int | None = None) -> str:
    """w=1920, h=1080; n=1024 (assumed). Where only `most` fit, the assumed ones are the last to go."""
    assumed = [f"{name}={size.value}" for name, size in values.items() if size.origin == "assumed"]
    known = [f"{name}={size.value}" for name, size in values.items() if size.origin != "assumed"]
    room = len(values) if most is None else most
    groups = [_some_of(known, max(room - len(assumed), 0))]
    if assumed:
        groups.append(f"{_some_of(assumed, room)} (assumed)")
    return "; ".join(filter(None, groups))


def evidence(estimate: Estimate) -> str:
    """estimated; profiled and calibrated; CPU calibrated; energy estimated, time measured"""
    if estimate.time_evidence:
        return f"energy {estimate.evidence}, time {estimate.time_evidence}"
    calibrated = "CPU calibrated" if "gpu" not in estimate.calibrated else "calibrated"
    if estimate.evidence == "profiled" and estimate.calibrated:
        return f"profiled and {calibrated}"
    return calibrated if estimate.evidence == "calibrated" and estimate.calibrated else estimate.evidence


def calibration(estimate: Estimate) -> str:
    """A sentence or two. Empty for a device that was not calibrated."""
    names = {
        "cpu": "the CPU's speed",
        "gpu": "the GPU's speed",
        "cpu-power": "the CPU's power",
        "gpu-power": "the GPU's power",
    }
    done = [name for part, name in names.items() if part in estimate.calibrated]
    left = [name for name in names.values() if name not in done]
    rest = f" Not calibrated, and so still assumed or from a spec sheet: {', '.join(left)}." if left else ""
    return f"Calibrated on the board: {', '.join(done)}.{rest}" if done else ""


def tuning(tuned: Tuning) -> str:
    """A few sentences."""
    energy = f", with {digits(tuned.energy_gain, 2)}× less energy" if tuned.energy_gain else ""
    text = f"The tuned version was {digits(tuned.speedup, 2)}× as fast as the original{energy}, on {tuned.where}."
    if tuned.gpu_energy_gain is None:
        return text
    basis = (
        "that gain holds on this device"
        if tuned.energy_gain
        else "it saves as much energy as time on this device"
    )
    against = f"If {basis}, the GPU takes {energy_gain(tuned.gpu_energy_gain)} than it."
    return f"{text} {against}"


def break_even(point: BreakEven) -> str:
    """pays from n≈4100"""
    return f"pays from {point.size}≈{digits(point.value, 2, ROUND_CEILING).replace(',', '')}"


def verdict(loop: Loop) -> str:
    """parallel, reduction on acc"""
    if loop.verdict == "reduction" and loop.reductions:
        return f"reduction on {', '.join(loop.reductions)}"
    return loop.verdict


def silence(comment: Silence) -> str:
    """silenced: runs once"""
    return f"silenced: {comment.reason}" if comment.reason else "silenced"


def line_numbers(lines: Sequence[int]) -> str:
    """line 4, lines 4, 9 and 15"""
    *first, last = lines
    return f"lines {', '.join(map(str, first))} and {last}" if first else f"line {last}"


def _some_of(items: Sequence[str], room: int) -> str:
    left_out = ["…"] if 0 < room < len(items) else []
    return ", ".join([*items[:room], *left_out])


def inverse(value: float) -> float:
    return 1 / value if value else float("inf")


def _ratio(value: float, rounding: str = ROUND_HALF_UP) -> str:
    """One digit, but two where one would hide a real difference: 1.5 against 1 or 2, and from 10 up."""
    return digits(value, 2 if 1 <= value < 3 or value >= 10 else 1, rounding)


def digits(value: float, count: int, rounding: str = ROUND_HALF_UP) -> str:
    # Twelve digits drop the binary noise that would tip 0.30000000000000004 up to 0.4.
    number = Decimal(f"{value:.12g}")
    if not number.is_finite():
        return "∞" if number.is_infinite() else "?"
    step = Decimal(1).scaleb(number.adjusted() - count + 1)
    return f"{number.quantize(step, rounding).normalize():,f}"
