"""Comments that speak to wattlens: `// wattlens: n=1920*1080, k=3`, `pure blend` and `ignore`."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from wattlens.findings import Note
from wattlens.source.preprocessor import Expanded
from wattlens.source.size_text import SIZE_NAME, parse_size

_ANNOTATION = re.compile(r"(?://+|/\*+)\s*wattlens\s*:\s*((?:.*?\S)??)\s*(?:\*+/)?", re.DOTALL)
_ASSIGNMENT = re.compile(rf"({SIZE_NAME})\s*=\s*(.+?)[\s,;]*(?=(?<![\w.]){SIZE_NAME}\s*=|\Z)", re.DOTALL)
_GAIN = r"[1-9]\d{0,5}(?:\.\d+)?|0\.\d{0,3}[1-9]\d*"
_TUNED = re.compile(rf"tuned (\w+) speedup=({_GAIN})(?: energy_gain=({_GAIN}))? on (.*)")
_IGNORE = re.compile(r"ignore(?!\s*=)(?:[\s:][\s:-]*(.*))?", re.DOTALL)


class IgnoreComment(NamedTuple):
    start: int
    end: int
    reason: str


class TuningComment(NamedTuple):
    end: int
    digest: str
    """Of the original."""
    speedup: float
    energy_gain: float | None
    where: str


@dataclass
class Annotations:
    sizes: list[tuple[int, int, dict[str, int]]] = field(default_factory=list)
    """Each comment's start, its end, and what it sets."""
    pure_functions: frozenset[str] = frozenset()
    tunings: list[TuningComment] = field(default_factory=list)
    ignores: list[IgnoreComment] = field(default_factory=list)
    problems: list[Note] = field(default_factory=list)


def read_annotations(expanded: Expanded) -> Annotations:
    """`pure` counts in headers too; the others count only in the file itself."""
    found = Annotations()
    for file in dict.fromkeys(expanded.with_headers()):
        for start, comment in file.comments:
            if not (match := _ANNOTATION.fullmatch(comment)):
                continue
            words = match[1].replace(",", " ").split()
            if words[:1] == ["pure"] and len(words) > 1 and "=" not in match[1]:
                found.pure_functions |= {word.split("::")[-1] for word in words[1:]}
            elif file is expanded and (tuned := _TUNED.fullmatch(match[1])):
                gains = float(tuned[2]), float(tuned[3]) if tuned[3] else None
                found.tunings.append(TuningComment(start + len(comment), tuned[1], *gains, tuned[4]))
            elif file is expanded and (ignore := _IGNORE.fullmatch(match[1])):
                reason = " ".join((ignore[1] or "").split())
                found.ignores.append(IgnoreComment(start, start + len(comment), reason))
            elif file is expanded:
                try:
                    found.sizes.append((start, start + len(comment), _sizes(match[1])))
                except ValueError as error:
                    found.problems.append(
                        Note("annotation", str(error), (file.map.location(start, start + len(comment)),))
                    )
    return found


def _sizes(text: str) -> dict[str, int]:
    if not _ASSIGNMENT.match(text):
        raise ValueError(
            "expected sizes, as in 'wattlens: n=1920*1080, k=3', 'wattlens: pure NAME' or 'wattlens: ignore'"
        )
    return {name: parse_size(value) for name, value in _ASSIGNMENT.findall(text)}
