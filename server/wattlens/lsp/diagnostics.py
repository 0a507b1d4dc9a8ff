"""A snapshot's diagnostics, in the client's terms."""

from collections.abc import Iterable, Sequence

from lsprotocol import types

from wattlens.findings import Note
from wattlens.lsp.document import Snapshot
from wattlens.report import catalogue
from wattlens.report.diagnostics import Diagnostic, of_doubles, of_kernels, of_nest, of_problems
from wattlens.report.nests import nests

_TOP = types.Range(types.Position(0, 0), types.Position(0, 0))
_SEVERITIES = {
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}


def diagnostics(
    snapshot: Snapshot, doubles: Sequence[Note], earlier: Snapshot | None
) -> list[types.Diagnostic]:
    file, device = snapshot.outcome.findings, snapshot.outcome.device
    found = _heard(snapshot, [*of_problems(file), *of_doubles(file, doubles)])
    if device is None:
        return found
    is_alike = (
        earlier and earlier.outcome.device == device and earlier.text.is_ascii and snapshot.text.is_ascii
    )
    known = earlier.by_nest if earlier and is_alike else {}
    for nest in nests(snapshot.loops):
        key = tuple(map(id, nest))
        snapshot.by_nest[key] = known[key] if key in known else _heard(snapshot, of_nest(nest, device))
        found += snapshot.by_nest[key]
    return found + _heard(snapshot, of_kernels(file))


def _heard(snapshot: Snapshot, found: Iterable[Diagnostic]) -> list[types.Diagnostic]:
    return [_translated(snapshot, one) for one in found if not one.silenced]


def _translated(snapshot: Snapshot, found: Diagnostic) -> types.Diagnostic:
    place = found.place and found.marked(snapshot.text.line(found.place.line))
    related = [
        types.DiagnosticRelatedInformation(snapshot.locate(location), label)
        for location, label in found.related
    ]
    return types.Diagnostic(
        range=snapshot.text.range(place) if place else _TOP,
        message=found.message,
        severity=_SEVERITIES[found.severity],
        code=found.code,
        code_description=types.CodeDescription(catalogue.link(found.code)),
        source="wattlens",
        related_information=related or None,
    )
