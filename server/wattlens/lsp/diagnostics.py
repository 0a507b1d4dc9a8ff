"""Candidates, faults in the code and the analysis's own problems, as diagnostics."""

from collections.abc import Iterable
from dataclasses import replace

from lsprotocol import types

from wattlens.findings import Note
from wattlens.lsp import summary
from wattlens.lsp.document import Snapshot
from wattlens.lsp.nests import is_quiet

_Severity = types.DiagnosticSeverity
_TOP = types.Range(types.Position(0, 0), types.Position(0, 0))


def diagnostics(snapshot: Snapshot) -> list[types.Diagnostic]:
    device = snapshot.outcome.device
    # Syntax errors and missing headers are the compiler's to shout about. Hints stay out of the
    # Problems panel; only a file that got no analysis at all belongs there.
    severity = _Severity.Hint if device else _Severity.Information
    found = [
        _diagnostic(snapshot, _place(snapshot, note), severity, note, [note])
        for note in snapshot.outcome.findings.problems
    ]
    for loop in snapshot.loops:
        if is_quiet(loop):
            continue
        if loop.candidate and loop.estimate and device:
            note = Note("offload-candidate", summary.offload(loop, loop.estimate, device))
            assumed = [replace(one, message=f"assuming that {one.message}") for one in loop.assumptions]
            header = snapshot.text.range(loop.header)
            found.append(_diagnostic(snapshot, header, _Severity.Information, note, assumed))
        for note in loop.warnings:
            header = snapshot.text.range(loop.header)
            found.append(_diagnostic(snapshot, header, _Severity.Warning, note, [note]))
    return found


def _place(snapshot: Snapshot, problem: Note) -> types.Range:
    here = next(filter(snapshot.holds, problem.locations), None)
    return snapshot.text.range(here) if here else _TOP


def _diagnostic(
    snapshot: Snapshot, place: types.Range, severity: _Severity, note: Note, related: Iterable[Note]
) -> types.Diagnostic:
    itself = types.Location(snapshot.uri, place)
    information = [
        types.DiagnosticRelatedInformation(location, other.message)
        for other in related
        for location in map(snapshot.locate, other.locations)
        if location != itself
    ]
    return types.Diagnostic(
        range=place,
        message=note.message,
        severity=severity,
        code=note.code,
        source="wattlens",
        related_information=information or None,
    )
