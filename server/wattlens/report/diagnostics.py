"""Candidates, obstacles, faults in the code and the analysis's own problems: what the editor and SARIF report."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from wattlens.findings import FileFindings, Kernel, Location, Loop, Note, Silence
from wattlens.report import kernel_phrases, summary
from wattlens.report.device_label import DeviceLabel
from wattlens.report.nests import is_cold, is_quiet, is_safe, nests
from wattlens.source.limits import NOT_ANALYSED

Severity = Literal["warning", "information", "hint"]
_Related = Iterable[tuple[Location, str]]

_ROLES = ("the write", "the other access", "the call that causes it")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str
    severity: Severity
    place: Location | None
    """None if it is about the whole file."""
    related: tuple[tuple[Location, str], ...] = ()
    owner: str = ""
    """The function or the kernel."""
    loop: Loop | None = None
    """Set if it is about a loop as a whole."""
    silenced: Silence | None = None

    def marked(self, line: str) -> Location | None:
        """What to underline, given the first line of its place.

        Some editors underline a hint's whole range, so on a loop it covers just the keyword.
        """
        if not (self.place and self.loop and self.severity == "hint"):
            return self.place
        word = _WORD.match(line, self.place.column - 1)
        end = word.end() + 1 if word else self.place.column
        return replace(self.place, end_line=self.place.line, end_column=end)


def of_file(file: FileFindings, device: DeviceLabel) -> Iterator[Diagnostic]:
    """The silenced ones too."""
    yield from of_problems(file)
    yield from of_doubles(file, file.doubles)
    for nest in nests(file.loops):
        yield from of_nest(nest, device)
    yield from of_kernels(file)


def of_problems(file: FileFindings) -> Iterator[Diagnostic]:
    for note in file.problems:
        # Syntax errors and missing headers are the compiler's to shout about, so most problems are only hints.
        severity: Severity = "information" if note.code in NOT_ANALYSED else "hint"
        yield _at(_first_in(file, note), note, severity, _labelled(note, note.message))


def of_doubles(file: FileFindings, doubles: Iterable[Note]) -> Iterator[Diagnostic]:
    for note in doubles:
        yield _in_its_loop(_at(_first_in(file, note), note, "hint", ()), file)


def of_kernels(file: FileFindings) -> Iterator[Diagnostic]:
    for kernel in file.kernels:
        if kernel.header.path == file.path:
            yield from _of_kernel(file, kernel)


def _of_kernel(file: FileFindings, kernel: Kernel) -> Iterator[Diagnostic]:
    for penalty in kernel_phrases.penalties(kernel):
        message = f"{penalty.message[0].upper()}{penalty.message[1:]}; {kernel_phrases.cost(penalty, kernel)}"
        severity: Severity = "information" if kernel_phrases.is_felt(penalty, kernel) else "hint"
        related = [*_labelled(penalty, "here too"), (kernel.header, f"in the kernel {kernel.name}")]
        # The fault may lie in a helper that a header defines.
        places = [place for place in penalty.locations if place.path == file.path] or [kernel.header]
        place = min(places, key=lambda one: any(loop.silenced and loop.holds(one) for loop in file.loops))
        found = _at(place, Note(penalty.code, message), severity, related)
        yield replace(_in_its_loop(found, file), owner=kernel.name)


def of_nest(nest: Sequence[Loop], device: DeviceLabel) -> Iterator[Diagnostic]:
    for loop in nest:
        if (
            loop.candidate
            and loop.estimate
            and not (is_quiet(loop) or is_cold(loop) or loop.port or loop.outputs_differ)
        ):
            text = summary.tuned(loop, device) if loop.tuned else summary.offload(loop, loop.estimate, device)
            yield _on(loop, Note("offload-candidate", text), "information", _provisos(loop))
        for note in loop.warnings:
            yield _on(loop, note, "warning", _accesses(note))
    if not is_quiet(nest[0]) and not any(loop.candidate or loop.port or loop.tuned for loop in nest):
        unsafe = (loop for loop in nest if not is_safe(loop))
        blocked = min(unsafe, key=lambda loop: (bool(loop.silenced), loop.depth), default=None)
        if blocked and blocked.reasons and not blocked.warnings and not is_cold(blocked):
            reason = blocked.reasons[0]
            note = Note(reason.code, f"{summary.OBSTACLES[blocked.verdict]}: {reason.message}")
            yield _on(blocked, note, "hint", _accesses(reason))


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


def _first_in(file: FileFindings, note: Note) -> Location | None:
    return next((place for place in note.locations if place.path == file.path), None)


def _at(place: Location | None, note: Note, severity: Severity, related: _Related) -> Diagnostic:
    elsewhere = tuple((location, label) for location, label in related if location != place)
    return Diagnostic(note.code, note.message, severity, place, elsewhere)


def _on(loop: Loop, note: Note, severity: Severity, related: _Related) -> Diagnostic:
    found = _at(loop.header, note, severity, related)
    return replace(found, owner=loop.function, loop=loop, silenced=loop.silenced)


def _in_its_loop(found: Diagnostic, file: FileFindings) -> Diagnostic:
    inner = found.place and _innermost(file.loops, found.place)
    return replace(found, owner=inner.function, silenced=inner.silenced) if inner else found


def _innermost(loops: Sequence[Loop], place: Location) -> Loop | None:
    started = bisect_right(loops, (place.line, place.column), key=lambda loop: (loop.line, loop.column))
    for index in reversed(range(started)):
        if loops[index].holds(place):
            return loops[index]
        if loops[index].depth == 0:
            break
    return None
