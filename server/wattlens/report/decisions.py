"""What the decision view shows, as JSON. html/page/data.d.ts describes it.

All words and all rounding are made here, so that the view says what the lens and the table say.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from wattlens.estimate.device import Device
from wattlens.findings import Estimate, FileFindings, Loop
from wattlens.report import measurement_phrases, model_phrases, phrases, profile_phrases, summary
from wattlens.report.candidates import candidates_of, is_doubtful, rank
from wattlens.report.device_label import DeviceLabel
from wattlens.report.json_report import plain
from wattlens.report.quantities import JOULES, SECONDS
from wattlens.source.limits import NOT_ANALYSED

if TYPE_CHECKING:
    from wattlens.survey.what_if import Outlook, Priced

Json = dict[str, Any]

_ORIGINS = {**phrases.ORIGINS, "set": "set"}


def file_json(file: FileFindings, device: Device, label: str) -> Json:
    """`label` is its path as it is shown."""
    seen: Counter[object] = Counter()
    candidates = []
    for estimate, loop in candidates_of(file):
        # Not by its line, so that it stays selected while the file is edited.
        identity = f"{file.path}#{loop.function}#{seen[loop.function]}"
        place = {"line": loop.line, "column": loop.column, "nth": seen[loop.line, loop.column]}
        seen.update([loop.function, (loop.line, loop.column)])
        candidates.append(
            {
                "id": identity,
                "path": file.path,
                "label": label,
                **place,
                **_candidate(loop, estimate, device),
            }
        )
    problem = next((note.message for note in file.problems if note.code in NOT_ANALYSED), None)
    missing = next((note.message for note in file.problems if note.code == "missing-header"), None)
    unread = next((note.message for note in file.problems if note.code in ("store", "model")), None)
    has_doubts = any(loop.verdict == "unknown" for loop in file.loops)
    return {
        "path": file.path,
        "label": label,
        "loops": len(file.loops),
        "candidates": candidates,
        "problem": problem,
        "missingHeader": missing if has_doubts else None,
        "unread": unread if candidates else None,
    }


def _candidate(loop: Loop, estimate: Estimate, device: Device) -> Json:
    profile = loop.profile if loop.profile and not loop.profile.stale else None
    share = (profile.whole_program or profile).share if profile else None
    has_assumed_sizes = any(size.origin == "assumed" for size in estimate.sizes.values())
    is_wrong, effort = loop.outputs_differ, loop.effort
    return {
        "function": loop.function,
        "device": f"{device.name} ({device.power_mode})",
        "order": list(map(float, rank(estimate, loop))),
        "gain": None if is_wrong else plain(estimate.energy_gain),
        "effort": plain({"lines": effort.lines, "ratio": effort.halstead_ratio}) if effort else None,
        "share": plain(share),
        "evidence": estimate.evidence,
        "isCold": bool(profile and profile.cold),
        "tags": ["ported"] * bool(loop.port)
        + ["tuned"] * bool(loop.tuned)
        + ["doubtful"] * (is_doubtful(estimate) and not is_wrong),
        "text": {
            "gain": "outputs differ" if is_wrong else _gain(estimate),
            "saves": "" if is_wrong else _saved(estimate),
            "effort": phrases.lines_to_write(effort) if effort else "",
            "evidence": _evidence(estimate) + ", sizes assumed" * has_assumed_sizes,
            "share": f"{profile_phrases.percent(share)} of the run" if share is not None else "",
            "profile": "".join(summary.share(loop)),
            "summary": _summary(loop, estimate, DeviceLabel.of(device)),
        },
    }


def _summary(loop: Loop, estimate: Estimate, device: DeviceLabel) -> str:
    if loop.port or loop.tuned:
        return summary.ported(loop.port) if loop.port else summary.tuned(loop, device)
    is_cold = loop.profile and loop.profile.cold
    title = summary.cold(loop.profile, estimate, device) if loop.profile and is_cold else None
    return summary.with_measurements(title or summary.offload(loop, estimate, device), loop)


def _gain(estimate: Estimate) -> str:
    factor = measurement_phrases.factor if estimate.evidence == "measured" else phrases.factor_with_span
    return factor(estimate.energy_gain)


def _saved(estimate: Estimate) -> str:
    return "~" * (estimate.evidence != "measured") + JOULES.text(estimate.cpu_j - estimate.gpu_j)


def _evidence(estimate: Estimate) -> str:
    return ", ".join([phrases.evidence(estimate), *model_phrases.label(estimate)])


def details_json(loop: Loop, outlook: Outlook, source: str) -> Json:
    shown, size = outlook.shown, outlook.size
    point = outlook.modelled.estimate.break_even
    curve = {
        "size": size,
        "points": [{"value": one.estimate.sizes[size].value, **_figures(one)} for one in outlook.along_size]
        if size
        else [],
        "breakEven": {"value": point.value, "text": phrases.break_even(point)} if point else None,
        "isModelOnly": shown is not outlook.modelled,
    }
    by_energy = sorted(outlook.devices, key=lambda one: (not one.fits_memory, one.estimate.gpu_j))
    return {
        "figures": _figures(shown),
        "curve": curve if outlook.along_size else None,
        "devices": [_device(one, one is shown) for one in by_energy],
        "assumptions": list(_assumptions(loop, shown)),
        "source": source,
    }


def _figures(priced: Priced) -> Json:
    estimate, device = priced.estimate, priced.device
    parts = list(_parts(priced))
    gpu_s, about = sum(seconds for _, _, seconds in parts), "~" * (not estimate.is_timed)
    about_j = "~" * (estimate.evidence != "measured")
    speedup = measurement_phrases.factor if estimate.is_timed else phrases.factor_with_span
    headline = measurement_phrases.energy_gain(estimate.energy_gain, estimate.evidence == "measured")
    return {
        "gain": plain(estimate.energy_gain) if priced.fits_memory else None,
        "isMeasured": estimate.evidence == "measured",
        "headline": f"{headline} on {device.short_name}" if priced.fits_memory else _too_large(device),
        "basis": f"Speed-up {speedup(estimate.speedup)} · {_evidence(estimate)}",
        "cpu": {
            "seconds": plain(estimate.cpu_s),
            "text": f"{about}{SECONDS.text(estimate.cpu_s)}, {about_j}{JOULES.text(estimate.cpu_j)}",
        },
        "gpu": {
            "seconds": plain(gpu_s),
            "text": f"{about}{SECONDS.text(gpu_s)}, {about_j}{JOULES.text(estimate.gpu_j)}",
        },
        "parts": [
            {
                "kind": kind,
                "label": label,
                "seconds": plain(seconds),
                "text": about + SECONDS.text(seconds)
                if seconds
                else "overlapped"
                if kind == "compute"
                else "0 s",
                "share": profile_phrases.percent(seconds / gpu_s),
            }
            for kind, label, seconds in parts
        ],
        "bound": f"Bound by {phrases.BOUNDS[estimate.bound_by]}.",
        "sizes": [
            {"name": name, "value": size.value, "origin": _ORIGINS[size.origin]}
            | {"isOpen": size.origin != "constant"}
            for name, size in estimate.sizes.items()
        ],
    }


def _too_large(device: Device) -> str:
    return f"Its data do not fit in the {device.mem_gib:g} GiB of the {device.short_name}"


def _parts(priced: Priced) -> Iterator[tuple[str, str, float]]:
    estimate, share = priced.estimate, priced.compute_share
    if share is None:
        yield "kernels", "Kernels, with their launches", estimate.kernel_s
        yield "copies", "Copies, and all else", estimate.transfer_s
        return
    yield "compute", "Compute", estimate.kernel_s * share
    yield "memory", "Memory", estimate.kernel_s * (1 - share)
    yield "copies", f"Copies ({phrases.data_size(estimate.transfer_bytes)})", estimate.transfer_s
    yield "launch", f"Launch ({estimate.launches:,})", estimate.launch_s
    if estimate.host_s:
        yield "host", "Left on the CPU", estimate.host_s


def _device(priced: Priced, is_chosen: bool) -> Json:
    estimate, device, fits = priced.estimate, priced.device, priced.fits_memory
    about = "~" * (estimate.evidence != "measured")
    return {
        "name": device.short_name,
        "mode": estimate.power_mode,
        "isChosen": is_chosen,
        "gain": plain(estimate.energy_gain) if fits else None,
        "text": {
            "gain": _gain(estimate) if fits else "does not fit",
            "energy": about + JOULES.text(estimate.gpu_j) if fits else "",
            "evidence": _evidence(estimate) if fits else "",
        },
    }


def _assumptions(loop: Loop, shown: Priced) -> Iterator[str]:
    estimate = shown.estimate
    yield from (f"Assuming that {note.message}." for note in loop.assumptions)
    if loop.estimate and loop.estimate.region:
        yield f"The figures are for {phrases.line_numbers(loop.estimate.region)} together."
    yield f"The baseline is {estimate.baseline}."
    yield f"{shown.device.name} in power mode {estimate.power_mode}, idle power included."
    yield model_phrases.source(estimate)
    if estimate.calibrated and not estimate.is_timed:
        yield phrases.calibration(estimate)
    if estimate.learned:
        yield model_phrases.held_out(estimate, estimate.learned)
    if estimate.trips_guessed:
        yield "Data decide how often a loop runs, so a trip count is guessed and the range is wider."
    elif estimate.suggest_profile:
        yield "The CNN disagrees with the cost model, so the range is wider."
    if shown.fits_memory:
        yield f"Without copies: {summary.resident_gain(estimate)}."
    if loop.tuned and loop.tuned.stale:
        yield "It has changed since it was tuned. The tuned version runs in its place, and is left out here."
    if loop.profile and loop.profile.method == "operations" and not loop.profile.stale:
        yield profile_phrases.BY_OPERATIONS
    if loop.effort:
        yield (
            f"A model predicts {phrases.lines_to_write(loop.effort)} of CUDA to write, with "
            f"{phrases.effort_ratio(loop.effort)} the loop's Halstead effort."
        )
