"""Larger inputs made from a project's own sources. Every function differs, so no cache of text can answer."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

import lizard

from wattlens.source.languages import LANGUAGE_OF_SUFFIX
from wattlens.textfile import read_text

_BODY_START = re.compile(r"\)\s*(?:const\s*|noexcept\s*|override\s*)*\{")
_NOT_A_HEAD = re.compile(r"\s*(#.*|//.*|.*[;{}:/\\])?\s*")


def sources(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in LANGUAGE_OF_SUFFIX)


def line_count(*paths: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in paths)


def copy_project(folder: Path, target: Path) -> None:
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns(".*"), ignore_dangling_symlinks=True)


def write_copies(folder: Path, target: Path, count: int) -> None:
    for number in range(count):
        copy_project(folder, target / f"copy{number}")
    for path in sources(folder):
        pieces = _pieces(read_text(path))
        for number in range(count):
            text = "".join(_marked(piece, number) if name else piece for name, piece in pieces)
            copy = target / f"copy{number}" / path.relative_to(folder)
            copy.write_text(f"{text}\n// copy {number}\n", encoding="utf-8")


def lengthened(text: str, times: int) -> str:
    """Each function is followed by renamed copies. They call the copies above them, which need no prototype."""
    names: set[str] = set()

    def renamed(piece: str, number: int) -> str:
        return re.sub(r"\w+(?=\s*\()", lambda call: call[0] + f"_{number}" * (call[0] in names), piece)

    parts = []
    for name, piece in _pieces(text):
        parts.append(_marked(piece, 0) if name else piece)
        if name:
            names.add(name)
            parts += [_marked(renamed(piece, number), number) for number in range(1, times)]
    return "".join(parts)


def _marked(function: str, number: int) -> str:
    return _BODY_START.sub(rf"\g<0> (void){number};", function, count=1)


def _pieces(text: str) -> list[tuple[str, str]]:
    """The text in whole lines: functions with their names, and what lies between them with none."""
    lines, pieces, done = [f"{line}\n" for line in text.split("\n")], [], 0
    for function in lizard.analyze_file.analyze_source_code("any.cpp", text).function_list:
        first = function.start_line - 1
        if first < done:
            continue
        while first > done and not _NOT_A_HEAD.fullmatch(lines[first - 1]):
            first -= 1  # The return type or the template line stands above the name.
        pieces.append(("", "".join(lines[done:first])))
        done = function.end_line
        pieces.append((function.name.split("::")[-1], "".join(lines[first:done])))
    return [*pieces, ("", "".join(lines[done:]))]
