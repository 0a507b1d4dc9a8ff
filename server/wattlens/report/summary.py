"""The one-line summaries that lenses, diagnostics and hovers share. Plain text."""

from collections.abc import Mapping
from os.path import basename

from wattlens.findings import Estimate, ExistingPort, Kernel, Loop, Profile, Size
from wattlens.port.result import BACKEND_NAMES
from wattlens.report import kernel_phrases, measurement_phrases, model_phrases, phrases, profile_phrases
from wattlens.report.device_label import DeviceLabel
from wattlens.report.nests import is_safe

OBSTACLES = {"dependent": "Sequential", "unknown": "Not proved parallel"}

_MOST_SIZES = 3


def offload(loop: Loop, estimate: Estimate, device: DeviceLabel) -> str:
    """Offload: ~9× less energy (4–20×) on Orin Nano · effort 2.1×, ~30 lines · estimated at n=1024"""
    parts = [f"Offload: {gain(estimate, device)}"]
    if loop.effort:
        parts.append(phrases.effort(loop.effort))
    parts += [evidence(estimate), *share(loop)]
    if estimate.suggest_profile:
        parts.append("uncertain" if loop.profile and not loop.profile.stale else "uncertain: profile first")
    return " · ".join(parts)


def with_measurements(title: str, loop: Loop) -> str:
    """Adds what the last run showed, unless the title has it. A wrong port leaves no gain to be shown."""
    if not loop.measurements:
        return title
    shown = loop.estimate if loop.estimate and evidence(loop.estimate) in title else None
    parts = [] if not title or (shown and loop.outputs_differ) else [title]
    for one in loop.measurements:
        if one.unused is None and shown:
            parts += [measurement_phrases.speedup(shown.speedup)] if shown.time_evidence else []
            parts += measurement_phrases.side_notes(one)
        elif one.unused is None or one is loop.measurements[0]:
            parts += [measurement_phrases.briefly(one), *measurement_phrases.side_notes(one)]
    return measurement_phrases.capitalised(" · ".join(parts))


def share(loop: Loop) -> list[str]:
    """93% of the run, ~80% less energy overall. Empty without a profile."""
    profile, estimate = loop.profile, loop.estimate
    if profile is None or profile.stale:
        return ["stale profile"] if profile else []
    whole = profile.whole_program if loop.candidate else None
    text = _part_of_run(profile, whole.share if whole else profile.share)
    if whole and whole.energy_saved.value >= profile_phrases.LEAST_SAVING:
        text += f", {profile_phrases.energy_saved(whole)} overall"
    shows_evidence = estimate and estimate.evidence == "profiled" and (loop.candidate or is_safe(loop))
    return [text if shows_evidence else f"profiled: {text}"]


def cold(profile: Profile, estimate: Estimate, device: DeviceLabel) -> str:
    """Cold: 0.4% of the run · ~9× less energy (4–20×) on Orin Nano if offloaded · profiled at n=1024"""
    if profile.entries == 0 and not profile.share:
        return "Cold: it never ran in the profiled run"
    part = _part_of_run(profile, profile.whole_program.share if profile.whole_program else profile.share)
    return f"Cold: {part} · if offloaded, {gain(estimate, device)} · {evidence(estimate)}"


def _part_of_run(profile: Profile, part: float) -> str:
    run = "a partial run" if profile.partial else "the run"
    if profile.entries == 0 and not part:
        return f"not reached in {run}"
    return f"{profile_phrases.percent(part)} of {run}"


def ported(port: ExistingPort) -> str:
    """Ported to CUDA in blur_cuda.cu · effort 4.1×, 42 lines"""
    lead, file = f"Ported to {BACKEND_NAMES[port.backend]}", basename(port.path)
    if port.counted is None:
        return f"{lead}, but {file} is not beside this file"
    ratio, lines = phrases.effort_ratio(port.counted), phrases.counted_lines(port.counted.lines)
    return f"{lead} in {file} · effort {ratio}, {lines}"


def tuned(loop: Loop, device: DeviceLabel) -> str:
    """Tuned: 6.1× as fast · against that, the GPU takes ~2× less energy (0.9–5×) on Orin Nano · estimated at n=1024"""
    tuning, estimate = loop.tuned, loop.estimate
    assert tuning is not None
    if tuning.stale:
        return "Tuned, but changed since: the tuned version runs in its place"
    lead = f"Tuned: {phrases.digits(tuning.speedup, 2)}× as fast"
    if not (estimate and tuning.gpu_energy_gain):
        return f"{lead}, measured on {tuning.where}"
    against = (
        f"against that, the GPU takes {phrases.energy_gain(tuning.gpu_energy_gain)} on {device.short_name}"
    )
    return f"{lead} · {against} · {_at_sizes('estimated', estimate.sizes)}"


def gain(estimate: Estimate, device: DeviceLabel) -> str:
    change = measurement_phrases.energy_gain(estimate.energy_gain, estimate.evidence == "measured")
    figure = f"{change} on {device.short_name}"
    if estimate.region:
        return f"{figure}, for {phrases.line_numbers(estimate.region)} together"
    return f"{figure}, for the loop on line {estimate.inner_line}" if estimate.inner_line else figure


def evidence(estimate: Estimate) -> str:
    return " · ".join([_at_sizes(phrases.evidence(estimate), estimate.sizes), *model_phrases.label(estimate)])


def _at_sizes(basis: str, values: Mapping[str, Size]) -> str:
    constants_last = sorted(values.items(), key=lambda pair: pair[1].origin == "constant")
    sizes = phrases.sizes(dict(constants_last), _MOST_SIZES)
    return f"{basis} at {sizes}" if sizes else basis


def kernel(found: Kernel, device: DeviceLabel) -> str:
    """GPU kernel: ~12 ms (6–24), ~95 mJ on Orin Nano · bound by memory bandwidth · estimated at n=1024"""
    if not (found.launch and found.bound_by):
        return f"GPU kernel: not priced, since {found.reasons[0].message}"
    parts = [
        f"GPU kernel: {kernel_phrases.time(found)}, {kernel_phrases.energy(found)} on {device.short_name}",
        f"bound by {phrases.BOUNDS[found.bound_by]}",
        kernel_phrases.dearest_fault(found),
        _at_sizes(kernel_phrases.evidence(found), found.sizes),
        "launch assumed" * (found.launch.origin == "assumed"),
        "incomplete" * kernel_phrases.is_incomplete(found),
        "stale fit" * any(note.code == "stale-fit" for note in found.assumptions),
    ]
    return " · ".join(filter(None, parts))


def resident_gain(estimate: Estimate) -> str:
    return f"{phrases.energy_change(estimate.resident_energy_gain)} if the data stay on the GPU"
