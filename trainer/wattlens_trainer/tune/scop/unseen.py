"""Variables that the loops set, and that may be read where the analysis does not look."""

from __future__ import annotations

import re
from collections.abc import Collection

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Symbol
from wattlens.port.selection import Selection
from wattlens.source.lexer import IDENTIFIER, blank_comments

_NO_READ = re.compile(r'^[ \t]*#.*|\bprivate\s*\([^)]*\)|"(?:\\.|[^"\\\n])*"', re.MULTILINE)


def read_unseen(selection: Selection, elsewhere: Collection[ir.Node]) -> set[Symbol]:
    """In a `catch`, a variable's `cleanup` or another build. `elsewhere` is the rest of the function."""
    changed = flow.changed(*selection.statements)
    opaque = [node for node in elsewhere if isinstance(node, ir.Opaque)]
    if any(node.code == "syntax-error" for node in opaque):
        return changed
    names = _left_out(selection)
    if any(node.what == "a try block" for node in opaque):
        names |= {node.symbol.name for node in elsewhere if isinstance(node, ir.Name)}
    return {one for one in changed if one.name in names}


def _left_out(selection: Selection) -> set[str]:
    """The names that an `#if` or a macro takes out of the function, except the counters of loops that go too."""
    unit, definition = selection.unit, selection.definition
    code = blank_comments(unit.expanded.map.original)[0]
    at, end = unit.original_range(definition.start, definition.span)
    gaps, names = [], set()
    for one in unit.expanded.map.stretches():
        if one.first < end and one.last > at:
            gaps.append(code[at : one.first])
            at = one.last
            if one.is_macro:
                kept = IDENTIFIER.findall(unit.expanded.text[one.start : one.end])
                names |= _read_in(code[one.first : one.last]).difference(kept)
    return names.union(*map(_read_in, gaps))


def _read_in(code: str) -> set[str]:
    code = _NO_READ.sub("", code)
    found = set()
    for name in set(IDENTIFIER.findall(code)):
        first = re.search(rf"(\bfor\s*\([\w\s]*)?\b{re.escape(name)}\b(\s*=(?!=))?", code)
        found |= set() if first and first[1] and first[2] else {name}
    return found
