"""A loop, a kernel or a program, as parts with their costs on each device."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from wattlens.errors import InputError
from wattlens.findings import Loop
from wattlens.ranking.analyses import Analyser
from wattlens.ranking.costs import Piece
from wattlens.ranking.fleet import Fleet
from wattlens.ranking.parts import FileParts, Part
from wattlens.settings import Settings
from wattlens.size_names import LAUNCH_SHAPE_NAMES, canonical, names_of
from wattlens.source.limits import NOT_ANALYSED


class Subject(NamedTuple):
    path: Path
    line: int | None = None
    column: int | None = None

    @staticmethod
    def parse(text: str, folder: Path = Path()) -> Subject:
        """PATH, FILE:LINE or FILE:LINE:COLUMN."""
        match = re.fullmatch(r"(.+?):(\d{1,9})(?::(\d{1,9}))?", text, re.DOTALL)
        if match is None or os.path.exists(folder / text):
            return Subject(folder / text)
        return Subject(folder / match[1], int(match[2]), int(match[3]) if match[3] else None)


class NothingToPriceError(InputError):
    def __init__(self, code: Literal["unreadable", "nothing-there", "not-priced"], message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class LeftOut:
    kind: Literal["library-call", "loop", "kernel", "file"]
    path: str
    line: int | None
    name: str
    reason: str


@dataclass(frozen=True)
class Workload:
    subject: Subject
    parts: Sequence[Part]
    left_out: Sequence[LeftOut] = ()
    warnings: Sequence[str] = ()
    unused_sizes: Sequence[str] = ()
    """The names of the given sizes that no part has."""

    def pieces_on(self, device: str) -> list[Piece]:
        """What is missing there is a piece that runs nowhere."""
        other = Piece({}, {}, "", obstacle="its figures there are for other loops or sizes")
        return [piece for part in self.parts for piece in part.pieces.get(device, [other])]


def workload_of(
    subject: Subject,
    fleet: Fleet,
    settings: Settings,
    use_cache: bool = True,
    progress: Callable[[int, int], None] = lambda done, count: None,
) -> Workload:
    """Raises NothingToPriceError."""
    if not os.path.exists(subject.path):
        raise NothingToPriceError("unreadable", f"{subject.path}: there is no such file or folder")
    if subject.line is not None and subject.path.is_dir():
        raise NothingToPriceError(
            "unreadable", f"{subject.path} is a folder, so it has no line {subject.line}"
        )
    analyser = Analyser(settings, list(fleet), use_cache)
    found = analyser.of_path(subject.path, progress)
    files = [FileParts(one, fleet, analyser, counts_runs=subject.line is None) for one in found]
    if not subject.path.is_dir() and (failure := next(_failures(files[0]), None)):
        raise NothingToPriceError("unreadable", failure.reason)
    problems = (note for file in files for note in file.findings.problems)
    warnings = list(dict.fromkeys(note.message for note in problems if note.code in ("store", "model")))
    if subject.line is not None:
        part = _part_at(files[0], subject.line, subject.column)
        return Workload(subject, [part], (), warnings, _unused(settings, [part]))
    parts, left_out = _program(files, len(fleet))
    if not parts:
        causes = [f"{one.path}:{one.line}: {one.reason}" for one in left_out if one.line]
        more = f" ({causes[0]}{', and more' * (len(causes) > 1)})" if causes else ""
        message = f"{subject.path} has no kernel or parallel loop that can be priced{more}"
        raise NothingToPriceError("not-priced", message)
    return Workload(subject, parts, left_out, warnings, _unused(settings, parts))


def _unused(settings: Settings, parts: Sequence[Part]) -> list[str]:
    known = {name for part in parts for full in part.sizes for name in names_of(full)}
    known |= LAUNCH_SHAPE_NAMES if any(part.is_kernel for part in parts) else set()
    return [name for name in settings.sizes if canonical(name) not in known]


def _part_at(file: FileParts, line: int, column: int | None) -> Part:
    findings = file.findings
    place = f"{findings.path}:{line}"
    for index, kernel in enumerate(findings.kernels):
        if kernel.line <= line <= kernel.end_line:
            whole = file.of_kernel(index)
            if obstacle := _obstacle(whole):
                raise NothingToPriceError("not-priced", f"{place}: {kernel.name} is not priced: {obstacle}")
            return whole
    around = {index: loop for index, loop in enumerate(findings.loops) if loop.line <= line <= loop.end_line}
    if not around:
        raise NothingToPriceError("nothing-there", f"{place} is in no loop and no kernel")

    def preference(index: int) -> tuple[bool, bool]:
        loop = around[index]
        is_named = loop.line == line and column in (None, loop.column)
        return not is_named, bool(loop.estimate and loop.estimate.inner_line)

    parts = [part for index in sorted(around, key=preference) if (part := file.of_loop(index))]
    if not parts:
        reason = _why_not_priced(next(iter(around.values())))
        raise NothingToPriceError("not-priced", f"{place}: only loops that can move are priced, and {reason}")
    return max(parts, key=lambda part: len(part.pieces))


def _program(files: Sequence[FileParts], device_count: int) -> tuple[list[Part], list[LeftOut]]:
    parts: dict[object, Part] = {}
    left_out = []
    for file in files:
        for found in (*_failures(file), *_library_calls(file), *_parts_of(file, device_count)):
            if isinstance(found, LeftOut):
                left_out.append(found)
            else:
                # A header's code is seen again in each file that includes it.
                parts.setdefault((os.path.realpath(found.path), found.lines, found.name, found.source), found)
    callers = {
        name: part
        for part in parts.values()
        for name in re.findall(r"(\w+)\s*(?:<[^;()]*>\s*)?\(", part.source)
    }

    def is_in_a_caller(name: str) -> bool:
        caller = callers.get(name.rpartition(":")[2])
        return caller is not None and caller.name != name

    kept = [part for part in parts.values() if part.is_kernel or not is_in_a_caller(part.name)]
    left_out = [one for one in left_out if one.kind != "loop" or not is_in_a_caller(one.name)]
    return kept, list(dict.fromkeys(left_out))


def _parts_of(file: FileParts, device_count: int) -> Iterator[Part | LeftOut]:
    def checked(part: Part) -> Part | LeftOut:
        reason = "the program never runs it" if part.runs == 0 else _obstacle(part)
        if len(part.pieces) < device_count:
            reason = "the devices' figures are for different loops inside it, or at different sizes"
        kind: Literal["kernel", "loop"] = "kernel" if part.is_kernel else "loop"
        return LeftOut(kind, part.path, part.lines[0], part.name, reason) if reason else part

    yield from (checked(file.of_kernel(index)) for index in range(len(file.findings.kernels)))
    for index, loop in enumerate(file.findings.loops):
        if loop.depth or loop.in_kernel or loop.tiny:
            continue
        priced = file.of_loop(index)
        if priced is None:
            yield LeftOut("loop", loop.header.path, loop.line, loop.function, _why_not_priced(loop))
            continue
        if loop.estimate and loop.estimate.inner_line:
            reason = (
                f"only its inner loop on line {priced.lines[0]} is counted, since {_why_not_priced(loop)}"
            )
            yield LeftOut("loop", loop.header.path, loop.line, loop.function, reason)
        yield checked(priced)


def _obstacle(part: Part) -> str:
    """Why it runs on no device at all."""
    by_device = part.pieces.values()
    if any(all(piece.costs for piece in pieces) for pieces in by_device):
        return ""
    return next((piece.obstacle for pieces in by_device for piece in pieces if piece.obstacle), "")


def _why_not_priced(loop: Loop) -> str:
    if loop.in_kernel:
        return "it is part of the kernels that call its function"
    return next((note.message for note in loop.reasons if note.code != "reduction"), "it cannot be offloaded")


def _failures(file: FileParts) -> Iterator[LeftOut]:
    for note in file.findings.problems:
        if note.code in NOT_ANALYSED:
            yield LeftOut("file", file.findings.path, None, "", note.message)


def _library_calls(file: FileParts) -> Iterator[LeftOut]:
    for note in file.findings.library_calls:
        path, line = next(((at.path, at.line) for at in note.locations), (file.findings.path, None))
        yield LeftOut("library-call", path, line, note.message, "a library's kernels are not seen")
