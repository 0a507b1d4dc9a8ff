"""Findings as a ranked table for the terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from wattlens.estimate.device import Device
from wattlens.findings import Estimate, FileFindings, Findings, Loop, Verdict
from wattlens.report import measurement_phrases, model_phrases, phrases, profile_phrases
from wattlens.report.candidates import candidates_of, is_doubtful, rank
from wattlens.report.kernel_table import kernel_blocks
from wattlens.report.quantities import counted
from wattlens.report.terminal import columns, printable

_HEADINGS = ["#", "Loop", "Function", "Energy gain", "Saves", "Effort", "Bound by", "Sizes"]
_PROFILE_HEADINGS = ["Share", "Whole program"]
_SIZES_SHOWN = 4


def render_table(findings: Findings, device: Device, list_others: bool = False) -> str:
    loops = [(file, loop) for file in findings.files for loop in file.loops]
    candidates = [(estimate, file, loop) for file in findings.files for estimate, loop in candidates_of(file)]
    heard = [(file, loop) for file, loop in loops if not loop.silenced]
    candidates.sort(key=lambda one: rank(one[0], one[2]))
    is_profiled = any(loop.profile for _, _, loop in candidates)
    shows_evidence = any(
        estimate.is_timed or estimate.calibrated or model_phrases.label(estimate)
        for estimate, _, _ in candidates
    )
    rows = [
        [
            str(number),
            f"{file.path}:{','.join(map(str, estimate.region or (loop.line,)))}",
            loop.function,
            *(_profile_cells(loop) if is_profiled else ()),
            *_gain_cells(loop, estimate),
            f"{phrases.lines_to_write(loop.effort)}, {phrases.effort_ratio(loop.effort)}"
            if loop.effort
            else "",
            estimate.bound_by,
            phrases.sizes(estimate.sizes, _SIZES_SHOWN),
            *[", ".join([phrases.evidence(estimate), *model_phrases.label(estimate)])] * shows_evidence,
        ]
        for number, (estimate, file, loop) in enumerate(candidates, 1)
    ]
    has_fresh_profile = any(loop.profile and loop.profile.whole_program for _, _, loop in candidates)
    measure = "the whole program" if has_fresh_profile else "one run"
    saved = "energy saved" if shows_evidence else "estimated energy saved"
    title = f"Offload candidates on {device.name} ({device.power_mode}), by {saved} in {measure}"
    headings = [*_HEADINGS[:3], *(_PROFILE_HEADINGS if is_profiled else ()), *_HEADINGS[3:]]
    headings += ["Evidence"] * shows_evidence
    others = "unsilenced " * any(loop.silenced and loop.candidate for _, loop in loops)
    parts = [
        printable(title) + "\n\n" + columns([headings, *rows])
        if rows
        else printable(f"No {others}loop pays to offload on {device.name}.")
    ]
    shown = [loop.estimate for _, loop in heard if loop.estimate and not loop.tiny]
    if has_fresh_profile:
        parts.append(
            f"Shares were seen in a run; {'whole-program ' * shows_evidence}gains come from "
            f"{model_phrases.models(shown)}.\n"
            "Loops without a fresh profile follow the hot ones, by the energy saved in one run, and cold ones "
            "come last."
        )
        if any(loop.profile and loop.profile.method == "operations" for _, _, loop in candidates):
            parts.append(profile_phrases.BY_OPERATIONS)
    elif any(is_doubtful(estimate) for estimate, _, _ in candidates):
        parts.append(
            "Listed last: those that rest on a guessed trip count, and those that may not pay at all."
        )
    if calibrations := {
        phrases.calibration(estimate) for estimate, _, _ in candidates if estimate.calibrated
    }:
        parts += calibrations
    if sources := model_phrases.footnotes(shown):
        parts.append("\n".join(map(printable, sources)))
    if measured := [row for file, loop in heard for row in _measured_rows(file, loop, device)]:
        parts.append(columns([["Loop", "Run on a board"], *measured]))
    if tuned := [row for file, loop in heard for row in _tuned_rows(file, loop)]:
        parts.append("\n".join(map(printable, tuned)))
    if list_others and (nests := [row for file in findings.files for row in _other_nests(file)]):
        parts.append(columns([["Loop", "Function", "Verdict", "Why it is no candidate"], *nests]))
    parts += kernel_blocks(findings, device, list_others)
    if problems := problem_lines(findings):
        parts.append("\n".join(map(printable, problems)))
    verdicts = Counter(loop.verdict for _, loop in loops)
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in get_args(Verdict))
    if len(heard) < len(loops):
        counts += f"; {len(loops) - len(heard)} silenced"
    hint = "" if list_others or not loops else " --all gives the reasons."
    parts.append(f"{counted(len(loops), 'loop')} in {counted(len(findings.files), 'file')}: {counts}.{hint}")
    return "\n\n".join(parts)


def _gain_cells(loop: Loop, estimate: Estimate) -> tuple[str, str]:
    if loop.outputs_differ:
        return "outputs differ", ""
    factor = measurement_phrases.factor if estimate.evidence == "measured" else phrases.factor_with_span
    return factor(estimate.energy_gain), phrases.millijoules(estimate.cpu_j - estimate.gpu_j)


def _measured_rows(file: FileFindings, loop: Loop, device: Device) -> Iterator[list[str]]:
    for one in loop.measurements:
        if one.lines[0] != loop.line:
            continue
        mode = one.measurement.board.power_mode if not one.unused else None
        parts = [measurement_phrases.briefly(one), *measurement_phrases.side_notes(one)]
        parts += [f"power mode {mode}"] if mode and mode != device.power_mode else []
        yield [f"{file.path}:{loop.line}", "; ".join(parts)]


def _tuned_rows(file: FileFindings, loop: Loop) -> Iterator[str]:
    if loop.tuned and loop.tuned.gpu_energy_gain and (loop.candidate or not loop.depth):
        yield f"{file.path}:{loop.line}: {phrases.tuning(loop.tuned)}"


def _profile_cells(loop: Loop) -> tuple[str, str]:
    profile = loop.profile
    if profile is None:
        return "", ""
    whole = profile.whole_program
    states = ["stale"] * profile.stale + ["partial"] * profile.partial + ["cold"] * profile.cold
    share = profile_phrases.percent(whole.share if whole else profile.share)
    return (
        f"{share} ({', '.join(states)})" if states else share,
        profile_phrases.whole_program(whole) if whole and not (profile.cold or loop.outputs_differ) else "",
    )


def _other_nests(file: FileFindings) -> Iterator[list[str]]:
    comments = set()
    for loop in file.loops:
        if loop.silenced:
            if loop.silenced not in comments:
                comments.add(loop.silenced)
                yield [
                    f"{file.path}:{loop.line}",
                    loop.function,
                    phrases.verdict(loop),
                    phrases.silence(loop.silenced),
                ]
            continue
        has_candidate = any(
            other.candidate and loop.line <= other.line <= loop.end_line for other in file.loops
        )
        if loop.depth == 0 and not has_candidate and not loop.tuned:
            yield [f"{file.path}:{loop.line}", loop.function, phrases.verdict(loop), _why_not(loop)]


def _why_not(loop: Loop) -> str:
    reasons = [reason for reason in loop.reasons if reason.code != "reduction"]
    if loop.verdict == "unknown" and reasons and loop.profile and loop.profile.dependences:
        return f"{reasons[0].message}. Dependences: {profile_phrases.no_dependences(loop.profile)}"
    if loop.in_kernel or reasons or not loop.estimate:
        return "it runs on the GPU already" if loop.in_kernel else reasons[0].message if reasons else ""
    if loop.outputs_differ:
        return "the outputs of its port differ"
    estimate = loop.estimate
    outlook = f"; {phrases.break_even(estimate.break_even)}" if estimate.break_even else ""
    change = phrases.energy_change(estimate.energy_gain.value)
    change += f" ({phrases.evidence(estimate)})" * estimate.is_timed
    change += "".join(f" ({label})" for label in model_phrases.label(estimate))
    return f"{change}, bound by {phrases.BOUNDS[estimate.bound_by]}{outlook}"


def problem_lines(findings: Findings) -> list[str]:
    return list(dict.fromkeys(line for file in findings.files for line in _problems(file)))


def _problems(file: FileFindings) -> Iterator[str]:
    for note in (
        *file.problems,
        *(warning for loop in file.loops if not loop.silenced for warning in loop.warnings),
    ):
        line = f":{note.locations[0].line}" if note.locations else ""
        # What is wrong with the store or a model is no fault of each file, and is said once.
        place = "wattlens" if note.code in ("store", "model") else f"{file.path}{line}"
        yield f"{place}: {note.message} [{note.code}]"
