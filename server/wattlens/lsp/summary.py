"""The one-line summaries that lenses, diagnostics and hovers share. Plain text."""

from os.path import basename

from wattlens.findings import Estimate, ExistingPort, Loop
from wattlens.lsp.messages import DeviceLabel
from wattlens.port.result import BACKEND_NAMES
from wattlens.report import phrases

OBSTACLES = {"dependent": "Sequential", "unknown": "Not proved parallel"}

_MOST_SIZES = 3


def offload(loop: Loop, estimate: Estimate, device: DeviceLabel) -> str:
    """Offload: ~9× less energy (4–20×) on Orin Nano · effort 2.1×, ~30 lines · estimated at n=1024"""
    parts = [f"Offload: {gain(estimate, device)}"]
    if loop.effort:
        parts.append(phrases.effort(loop.effort))
    parts.append(evidence(estimate))
    if estimate.suggest_profile:
        parts.append("uncertain: profile first")
    return " · ".join(parts)


def ported(port: ExistingPort) -> str:
    """Ported to CUDA in blur_cuda.cu · effort 4.1×, 42 lines"""
    lead, file = f"Ported to {BACKEND_NAMES[port.backend]}", basename(port.path)
    if port.counted is None:
        return f"{lead}, but {file} is not beside this file"
    ratio, lines = phrases.effort_ratio(port.counted), phrases.counted_lines(port.counted.lines)
    return f"{lead} in {file} · effort {ratio}, {lines}"


def gain(estimate: Estimate, device: DeviceLabel) -> str:
    figure = f"{phrases.energy_gain(estimate.energy_gain)} on {device.short_name}"
    if estimate.region:
        return f"{figure}, for {phrases.line_numbers(estimate.region)} together"
    return f"{figure}, for the loop on line {estimate.inner_line}" if estimate.inner_line else figure


def evidence(estimate: Estimate) -> str:
    constants_last = sorted(estimate.sizes.items(), key=lambda pair: pair[1].origin == "constant")
    sizes = phrases.sizes(dict(constants_last), _MOST_SIZES)
    return f"{estimate.evidence} at {sizes}" if sizes else estimate.evidence


def resident_gain(estimate: Estimate) -> str:
    return f"{phrases.energy_change(estimate.resident_energy_gain)} if the data stay on the GPU"
