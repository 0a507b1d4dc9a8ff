"""The loops of one of the user's files, and which of them hold a position."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from wattlens.advisor import Advisor
from wattlens.settings import Settings
from wattlens.store.records import Place
from wattlens.textfile import read_text

_LOOP_PRAGMA = re.compile(r"\s*#\s*pragma\s+omp\b.*\b(?:for|simd|taskloop|loop)\b")


class _Loop(NamedTuple):
    place: Place
    start: tuple[int, int]
    end: tuple[int, int]
    parent: Place | None


class FileLoops:
    def __init__(self, path: str, advisor: Advisor, settings: Settings) -> None:
        unit = advisor.unit(Path(path), settings, read_text(Path(path)))
        source = unit.expanded.map
        self._lines = source.original.split("\n")
        self._loops: list[_Loop] = []
        on_line: Counter[int] = Counter()
        for outline, start in unit.placed:
            around: list[Place] = []
            for site in outline.loops:
                where = unit.locate(start, site.span)
                place = Place(path, where.line, on_line[where.line])
                on_line[where.line] += 1
                del around[site.depth :]
                first, end = self._start(where.line, where.column), (where.end_line, where.end_column)
                self._loops.append(_Loop(place, first, end, around[-1] if around else None))
                around.append(place)
        read = (source.location(stretch.first, stretch.last - 1) for stretch in source.stretches())
        self._read_lines = {line for where in read for line in range(where.line, where.end_line + 1)}

    def holding(self, line: int, column: int) -> dict[Place, float]:
        """Each loop's part of the cost there: 1, unless loops side by side cannot be told apart."""
        if column and line <= len(self._lines):
            # Compilers count bytes.
            position = line, len(self._lines[line - 1].encode()[: column - 1].decode(errors="ignore")) + 1
            found = [loop for loop in self._loops if loop.start <= position < loop.end]
        else:
            found = [loop for loop in self._loops if loop.start[0] <= line <= loop.end[0]]
        children = Counter(loop.parent for loop in found)
        parts: dict[Place, float] = {}
        for loop in found:
            parts[loop.place] = (parts.get(loop.parent, 1) if loop.parent else 1) / children[loop.parent]
        return parts

    def leaves_out(self, line: int) -> bool:
        """Whether the analysis skips this line, as under an `#if` that it takes to be false."""
        is_directive = 0 < line <= len(self._lines) and self._lines[line - 1].lstrip().startswith("#")
        return line > 0 and line not in self._read_lines and not is_directive

    def _start(self, line: int, column: int) -> tuple[int, int]:
        """Compilers put an OpenMP loop's own steps on the line of its pragma."""
        if self._lines[line - 1][: column - 1].strip():
            return line, column
        above = line - 1
        while above > 1 and (not self._lines[above - 1].strip() or self._lines[above - 2].endswith("\\")):
            above -= 1
        has_pragma = above > 0 and _LOOP_PRAGMA.match(" ".join(self._lines[above - 1 : line - 1]))
        return (above, 1) if has_pragma else (line, column)
