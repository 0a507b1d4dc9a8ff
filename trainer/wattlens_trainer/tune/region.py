"""Finds the static control part around a loop."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

from wattlens.analysis.trace import LoopRun
from wattlens.findings import Location
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Node
from wattlens.ir.types import Pointer
from wattlens.port.call_site import written_range
from wattlens.port.macros import table_of
from wattlens.port.result import RefusedError
from wattlens.port.selection import Finder, Selection
from wattlens.source.lexer import blank_comments
from wattlens_trainer.tune.scop.model import NotStaticError, Scop
from wattlens_trainer.tune.scop.reading import read_scop
from wattlens_trainer.tune.variants.dependences import TooHardError, limited
from wattlens_trainer.tune.variants.space import MACROS

_READING_STEPS = 5_000_000
_MOST_STATEMENTS = 40
_LONGEST_QUOTE = 50
_MEANS_MORE_THAN_SPEED = re.compile(r"acc\b|omp\b(?!\s+(?:parallel\s+for|simd)\b)")
_THREAD_LOCAL = re.compile(r"\b(?:_Thread_local|thread_local|__thread)\b[^;{]*|\bthreadprivate\s*\([^)]*")


class ObstacleError(RefusedError):
    """A refusal that points at a construct."""

    def __init__(self, selection: Selection, cause: NotStaticError) -> None:
        unit, start = selection.unit, selection.definition.start
        self.location: Location = unit.locate(start, cause.node.span)
        reason = f"on line {self.location.line}, {_quoted(selection, cause.node)} {cause.reason}"
        super().__init__("not-static", reason, cause.fix)


def _quoted(selection: Selection, node: Node) -> str:
    text = " ".join(selection.unit.written(selection.definition.start, node.span).split())
    # A span leaves out the parentheses at its ends.
    depths = [0, *accumulate((one == "(") - (one == ")") for one in text)]
    text = "(" * -min(depths) + text + ")" * (depths[-1] - min(depths))
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[:_LONGEST_QUOTE].rsplit(' ', 1)[0]} …`"


@dataclass(frozen=True)
class Region:
    selection: Selection
    scop: Scop


def region_around(finder: Finder, pointed: LoopRun, only: bool) -> Region:
    """The outermost loop around it that is one, with as many neighbours as are too. Raises RefusedError."""
    region = _read(finder, [pointed])
    for outer in reversed(() if only else pointed.outer):
        try:
            region = _read(finder, [outer])
        except RefusedError:
            break
    siblings = [] if only else finder.siblings(region.selection.roots[0])
    first = last = siblings.index(region.selection.roots[0]) if siblings else 0
    with suppress(RefusedError):
        while last + 1 < len(siblings) and finder.can_join(siblings[last], siblings[last + 1]):
            region, last = _read(finder, siblings[first : last + 2]), last + 1
    with suppress(RefusedError):
        while first and finder.can_join(siblings[first - 1], siblings[first]):
            region, first = _read(finder, siblings[first - 1 : last + 1]), first - 1
    return region


def _read(finder: Finder, roots: Sequence[LoopRun]) -> Region:
    finder.require_a_plain_place(roots[0])
    selection = finder.selection(tuple(roots))
    written = selection.unit.expanded.map.original[slice(*written_range(selection))]
    if re.search(r"^[ \t]*#[ \t]*(?:if|el|define|undef|include)", written, re.MULTILINE):
        raise RefusedError(
            "macro", "it holds a directive, such as #if, that a variant would freeze", "move that out"
        )
    if taken := sorted(table_of(selection.unit).keys() & MACROS.keys()):
        raise RefusedError("macro", f"a variant would redefine your macro {taken[0]}", "rename it")
    try:
        with limited(_READING_STEPS):
            scop = read_scop(selection)
    except NotStaticError as cause:
        raise ObstacleError(selection, cause) from cause
    except TooHardError as cause:
        raise RefusedError(
            "too-complex", "its bounds are too much for isl", "tune an inner loop with --only"
        ) from cause
    if len(scop.statements) > _MOST_STATEMENTS:
        raise RefusedError(
            "too-complex", f"it has over {_MOST_STATEMENTS} statements", "tune an inner loop with --only"
        )
    _require_plain_pragmas(selection)
    _require_no_copies(written, selection, scop)
    _require_no_thread_locals(selection)
    return Region(selection, scop)


def _require_plain_pragmas(selection: Selection) -> None:
    """A variant drops the user's pragmas. That is safe only for those that run a loop faster, on the host."""
    unit, statements = selection.unit, selection.statements
    first, last = (selection.definition.start + at for at in (statements[0].span[0], statements[-1].span[1]))
    inside = [pragma for at, pragma in unit.expanded.pragmas if first < at < last]
    for pragma in (*unit.pragmas_before(first), *inside):
        if _MEANS_MORE_THAN_SPEED.match(pragma):
            raise RefusedError(
                "in-threads",
                f"a variant would lose its #pragma {pragma}",
                "remove it",
            )


def _require_no_copies(written: str, selection: Selection, scop: Scop) -> None:
    """A variant drops the user's pragmas, and would write the variable itself where they write a copy."""
    roots = (one.root for one in scop.memories if one.is_written)
    changed = {one.symbol for one in roots if isinstance(one, ir.Name) and not isinstance(one.type, Pointer)}
    for clause, names in re.findall(r"\b(firstprivate|private)\s*\(([^)]*)\)", written):
        copied = changed if clause == "firstprivate" else changed & selection.live
        if found := sorted({one.name for one in copied} & set(re.findall(r"\w+", names))):
            raise RefusedError(
                "in-threads",
                f"{clause}({found[0]}) gives each thread a copy, which a variant would not have",
                "declare the copy inside the loop",
            )


def _require_no_thread_locals(selection: Selection) -> None:
    """A variant's threads would each see their own. The keyword is not in a type, so the text is searched."""
    names = {
        one.name for one in flow.named(*selection.statements) if one.storage not in ("local", "parameter")
    }
    for file, _ in selection.unit.files() if names else ():
        text = file.map.original
        for match in _THREAD_LOCAL.finditer(blank_comments(text)[0] if "hread" in text else ""):
            if found := sorted(names & set(re.findall(r"\w+", re.sub(r"\[.*?\]|=[^,]*", "", match[0])))):
                raise RefusedError(
                    "unsupported", f"{found[0]} is thread-local", "use a local copy of it, or a pointer to it"
                )
