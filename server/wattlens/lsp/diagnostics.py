"""Candidates, obstacles, faults in the code and the analysis's own problems, as diagnostics."""

from collections.abc import Iterable, Iterator, Sequence

from lsprotocol import types

from wattlens.findings import Kernel, Location, Loop, Note
from wattlens.lsp.document import Snapshot
from wattlens.report import kernel_phrases, summary
from wattlens.report.device_label import DeviceLabel
from wattlens.report.nests import is_cold, is_quiet, is_safe, nests

_Severity = types.DiagnosticSeverity
_Related = Iterable[tuple[Location, str]]
_TOP = types.Range(types.Position(0, 0), types.Position(0, 0))
_ROLES = ("the write", "the other access", "the call that causes it")


def diagnostics(
    snapshot: Snapshot, doubles: Sequence[Note], earlier: Snapshot | None
) -> list[types.Diagnostic]:
    device = snapshot.outcome.device
    # Syntax errors and missing headers are the compiler's to shout about. Hints stay out of the
    # Problems panel; only a file that got no analysis at all belongs there.
    severity = _Severity.Hint if device else _Severity.Information
    found = [
        _diagnostic(snapshot, _place(snapshot, note), severity, note, _labelled(note, note.message))
        for note in (*snapshot.outcome.findings.problems, *doubles)
    ]
    if device is None:
        return found
    is_alike = (
        earlier and earlier.outcome.device == device and earlier.text.is_ascii and snapshot.text.is_ascii
    )
    known = earlier.by_nest if earlier and is_alike else {}
    for nest in nests(snapshot.loops):
        key = tuple(map(id, nest))
        snapshot.by_nest[key] = known[key] if key in known else list(_of_nest(snapshot, nest, device))
        found += snapshot.by_nest[key]
    return found + [one for kernel in snapshot.kernels for one in _of_kernel(snapshot, kernel)]


def _of_kernel(snapshot: Snapshot, kernel: Kernel) -> Iterator[types.Diagnostic]:
    for penalty in kernel_phrases.penalties(kernel):
        message = f"{penalty.message[0].upper()}{penalty.message[1:]}; {kernel_phrases.cost(penalty, kernel)}"
        # The fault may lie in a helper that a header defines.
        place = snapshot.text.range(next(filter(snapshot.holds, penalty.locations), kernel.header))
        severity = _Severity.Information if kernel_phrases.is_felt(penalty, kernel) else _Severity.Hint
        related = [*_labelled(penalty, "here too"), (kernel.header, f"in the kernel {kernel.name}")]
        yield _diagnostic(snapshot, place, severity, Note(penalty.code, message), related)


def _of_nest(snapshot: Snapshot, nest: Sequence[Loop], device: DeviceLabel) -> Iterator[types.Diagnostic]:
    for loop in nest:
        if (
            loop.candidate
            and loop.estimate
            and not (is_quiet(loop) or is_cold(loop) or loop.port or loop.outputs_differ)
        ):
            text = summary.tuned(loop, device) if loop.tuned else summary.offload(loop, loop.estimate, device)
            note = Note("offload-candidate", text)
            header = snapshot.text.range(loop.header)
            yield _diagnostic(snapshot, header, _Severity.Information, note, _provisos(loop))
        for note in loop.warnings:
            header = snapshot.text.range(loop.header)
            yield _diagnostic(snapshot, header, _Severity.Warning, note, _accesses(note))
    if not is_quiet(nest[0]) and not any(loop.candidate or loop.port or loop.tuned for loop in nest):
        blocked = min((loop for loop in nest if not is_safe(loop)), key=lambda loop: loop.depth, default=None)
        if blocked and blocked.reasons and not blocked.warnings and not is_cold(blocked):
            reason = blocked.reasons[0]
            note = Note(reason.code, f"{summary.OBSTACLES[blocked.verdict]}: {reason.message}")
            # Some editors underline a hint's whole range, so it covers just the keyword.
            keyword = snapshot.text.first_word(blocked.header)
            yield _diagnostic(snapshot, keyword, _Severity.Hint, note, _accesses(reason))


def _provisos(candidate: Loop) -> _Related:
    for assumption in candidate.assumptions:
        yield from _labelled(assumption, f"assuming that {assumption.message}")
    if not is_safe(candidate) and candidate.reasons:
        reason = candidate.reasons[0]
        yield from _labelled(reason, f"only its inner loops move, because {reason.message}")


def _labelled(note: Note, label: str) -> _Related:
    return ((location, label) for location in note.locations)


def _accesses(reason: Note) -> _Related:
    if len(reason.locations) < 2:
        return _labelled(reason, reason.message)
    has_one_access = len(reason.locations) == 2 and "as called on line" in reason.message
    return zip(reason.locations, _ROLES[::2] if has_one_access else _ROLES, strict=False)


def _place(snapshot: Snapshot, problem: Note) -> types.Range:
    here = next(filter(snapshot.holds, problem.locations), None)
    return snapshot.text.range(here) if here else _TOP


def _diagnostic(
    snapshot: Snapshot, place: types.Range, severity: _Severity, note: Note, related: _Related
) -> types.Diagnostic:
    itself = types.Location(snapshot.uri, place)
    information = [
        types.DiagnosticRelatedInformation(target, label)
        for location, label in related
        if (target := snapshot.locate(location)) != itself
    ]
    return types.Diagnostic(
        range=place,
        message=note.message,
        severity=severity,
        code=note.code,
        source="wattlens",
        related_information=information or None,
    )
