"""Quick fixes for one loop. They are worked out on request, never during an analysis."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from wattlens.advice import doubles
from wattlens.advice.edits import Fix, Insertion
from wattlens.advice.written import as_written, insertion, key_of, loop_places
from wattlens.findings import Loop
from wattlens.ir import nodes as ir
from wattlens.ir.types import Pointer
from wattlens.source.annotations import read_annotations
from wattlens.source.languages import is_cpp
from wattlens.source.lexer import blank_comments
from wattlens.source.size_text import SIZE_NAME
from wattlens.source.unit import Definition, Unit

_APART = re.compile(r"(.+) does not overlap (.+)")
_SUGGESTS_PURE = re.compile(r"// wattlens: pure (\w+)")
_ONLY_PRAGMAS = re.compile(r"(?:\s*#\s*pragma.*\n)*\s*")


def fixes(unit: Unit, loops: Sequence[Loop]) -> list[Fix]:
    places = loop_places(unit)
    found: list[Fix] = []
    last: list[Fix] = []
    for loop in loops:
        if key_of(loop) not in places:
            continue
        definition, span = places[key_of(loop)]
        found += add_restrict(unit, definition, loop)
        if keyword := as_written(unit, definition, (span[0], span[0] + 1)):
            found += [*declare_pure(unit, keyword[0], loop), *state_sizes(unit, keyword[0], loop)]
        last += silence(unit, unit.original_range(definition.start, span)[0], loop)
        found += doubles.use_float(unit, definition, span)
    # Loops that share a line offer much the same. The outermost comes first, and its fix covers the others.
    return list({fix.title: fix for fix in reversed(found + last)}.values())[::-1]


def add_restrict(unit: Unit, definition: Definition, loop: Loop) -> Iterator[Fix]:
    # A `.h` file may be included from C++ too.
    word = "__restrict__" if is_cpp(unit.language) or unit.expanded.path.endswith(".h") else "restrict"
    chosen: dict[str, Insertion] = {}
    for note in loop.assumptions:
        if note.code == "no-overlap" and (match := _APART.fullmatch(note.message)):
            written, *others = names = [match[1], *re.split(", | or ", match[2])]
            possible = {name: one for name in names if (one := _restricted(unit, definition, name, word))}
            if written in possible or all(name in possible for name in others):
                chosen.update(possible)
    if chosen:
        yield Fix(f"Promise no overlap: add {word} to {', '.join(chosen)}", "no-overlap", (*chosen.values(),))


def _restricted(unit: Unit, definition: Definition, name: str, word: str) -> Insertion | None:
    function = unit.lower(definition)
    symbol = next((one for one in function.parameters if one.name == name), None)
    if symbol is None or not isinstance(symbol.type, Pointer) or symbol.type.restrict:
        return None
    if _is_rebound(symbol, function):
        return None
    start, end = definition.span[0], function.body.span[0]
    head = definition.text[start:end]
    matches = list(re.finditer(rf"(?<=[\s*]){re.escape(name)}\s*(?:(\[)|(?=[,)=]))", head))
    # An old-style definition is analysed in a rewritten form.
    is_rewritten = head != unit.expanded.text[definition.start + start : definition.start + end]
    if len(matches) != 1 or is_rewritten:
        return None
    match = matches[0]
    written = as_written(unit, definition, (start + match.start(), start + match.end()))
    if written is None:
        return None
    if not match[1]:
        return insertion(unit, written[0], f"{word} ")
    # Only C lets an array parameter be qualified.
    is_unsized = head[match.end()] == "]"
    return insertion(unit, written[1], word if is_unsized else f"{word} ") if word == "restrict" else None


def _is_rebound(symbol: ir.Symbol, function: ir.Function) -> bool:
    """Assigning one restrict pointer to another, as a buffer swap does, is undefined behaviour."""
    for node in ir.walk(function.body):
        if isinstance(node, ir.Declare) and node.symbol.name == symbol.name:
            return True
        target = node.target if isinstance(node, ir.Assign) and not node.op else None
        if isinstance(target, ir.Name) and target.symbol is symbol:
            return True
    return symbol.address_taken


def declare_pure(unit: Unit, keyword: int, loop: Loop) -> Iterator[Fix]:
    for note in loop.reasons:
        if note.code == "unknown-call" and (match := _SUGGESTS_PURE.search(note.message)):
            comment = _comment(unit, keyword, f"pure {match[1]}")
            yield Fix(f"Declare that {match[1]} has no side effects", note.code, (comment,))


def state_sizes(unit: Unit, keyword: int, loop: Loop) -> Iterator[Fix]:
    assumed = ", ".join(
        f"{name}={size.value}"
        for name, size in (loop.estimate.sizes.items() if loop.estimate else ())
        if size.origin == "assumed" and re.fullmatch(SIZE_NAME, name)
    )
    if assumed:
        edit = _extended_comment(unit, keyword, assumed) or _comment(unit, keyword, assumed)
        yield Fix(f"State sizes in a comment: {assumed}", "assumed-size", (edit,))


def silence(unit: Unit, start: int, loop: Loop) -> Iterator[Fix]:
    if not loop.silenced and (loop.warnings or not loop.tiny):
        yield Fix("Silence this loop with a comment", "silenced", (_comment(unit, start, "ignore"),))


def _extended_comment(unit: Unit, keyword: int, sizes: str) -> Insertion | None:
    text = unit.expanded.map.original
    for start, end, _ in reversed(read_annotations(unit.expanded).sizes):
        if end <= keyword and _ONLY_PRAGMAS.fullmatch(blank_comments(text[end:keyword])[0]):
            content = re.sub(r"[\s,;]*(?:\*+/)?\Z", "", text[start:end])
            return insertion(unit, start + len(content), f", {sizes}")
    return None


def _comment(unit: Unit, keyword: int, words: str) -> Insertion:
    text = unit.expanded.map.original
    line_start = text.rfind("\n", 0, keyword) + 1
    indent = text[line_start:keyword]
    if indent.strip() or text.endswith("\\\n", 0, line_start):
        return insertion(unit, keyword, f"/* wattlens: {words} */ ")
    return insertion(unit, line_start, f"{indent}// wattlens: {words}\n")
