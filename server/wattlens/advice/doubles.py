"""Arithmetic on floats that a literal or a function such as `sin` widens to `double`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from wattlens.advice.edits import Fix
from wattlens.advice.written import as_written, insertion, key_of, loop_places
from wattlens.findings import Loop, Note
from wattlens.ir import nodes as ir
from wattlens.ir.integers import COMPARISONS
from wattlens.ir.library import is_overloaded_by_type
from wattlens.ir.nodes import Expr, Span
from wattlens.ir.types import Type, is_float, is_integer
from wattlens.source.unit import Definition, Unit

CODE = "double-promotion"

_DOUBLE_LITERAL = re.compile(r"[-+]?(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)")
_WORD = re.compile(r"\w+(?=\s*\()|[.\d]\w*[.eE][-+\w]*|\d\.|\.\d")
_FLOAT_RANGE = (1.18e-38, 3.4e38)
_LARGEST_EXACT_INTEGER = 1 << 24


def notes(unit: Unit, loops: Sequence[Loop]) -> Iterator[Note]:
    """One for each widened expression in the nests that are not tiny, at its first cause."""
    nests = [loop for loop in loops if loop.depth == 0 and not loop.tiny and _may_widen(loop.source)]
    places = loop_places(unit) if nests else {}
    for definition, span in filter(None, (places.get(key_of(loop)) for loop in nests)):
        for causes in _widened(unit, definition, span):
            words = list(dict.fromkeys(unit.expanded.map.original[slice(*cause)] for cause in causes))
            message = (
                f"{', '.join(words)} {'makes' if len(words) == 1 else 'make'} this float arithmetic double, "
                f"which most GPUs run far slower; {', '.join(f'{word}f' for word in words)} would keep it float"
            )
            yield Note(CODE, message, (unit.expanded.map.location(*causes[0]),))


def use_float(unit: Unit, definition: Definition, span: Span) -> Iterator[Fix]:
    if ends := sorted({end for causes in _widened(unit, definition, span) for _, end in causes}):
        title = "Use float instead of double in this loop (changes rounding)"
        yield Fix(title, CODE, tuple(insertion(unit, end, "f") for end in ends))


def _widened(unit: Unit, definition: Definition, span: Span) -> list[list[Span]]:
    """For each expression, the words of the user's text that need an `f`."""
    if not _may_widen(definition.text[slice(*span)]):
        return []
    found = set()
    for node in ir.walk(unit.lower(definition).body):
        if span[0] <= node.span[0] < span[1]:
            for operands in _wanted_as_float(node):
                narrowing = _Narrowing(unit, definition)
                if all(map(narrowing.accepts, operands)) and narrowing.has_float and narrowing.causes:
                    found.add(tuple(sorted(narrowing.causes)))
    return [list(causes) for causes in sorted(found)]


def _may_widen(text: str) -> bool:
    """Spares most functions their lowering."""
    return any(is_overloaded_by_type(word) or _DOUBLE_LITERAL.fullmatch(word) for word in _WORD.findall(text))


def _is_single(type_: Type) -> bool:
    return is_float(type_) and type_.bits == 32


def _wanted_as_float(node: ir.Node) -> list[tuple[Expr, ...]]:
    """Groups of operands whose result nothing keeps as a `double`."""
    if isinstance(node, ir.Assign) and _is_single(node.type):
        return [(node.target, node.value) if node.op else (node.value,)]
    if isinstance(node, ir.Declare) and node.value and _is_single(node.symbol.type):
        return [(node.value,)]
    if isinstance(node, ir.Cast) and _is_single(node.type):
        return [(node.operand,)]
    if isinstance(node, ir.Binary) and node.op in COMPARISONS:
        return [(node.left, node.right)]
    if isinstance(node, ir.Call) and node.effect and _is_single(node.type):
        return [(argument,) for argument in node.arguments]
    return []


class _Narrowing:
    """Collects what widens an expression, and refuses it unless every other operand is a float."""

    def __init__(self, unit: Unit, definition: Definition) -> None:
        self._unit, self._definition = unit, definition
        self.causes: list[Span] = []
        self.has_float = False

    def accepts(self, node: Expr) -> bool:
        if _is_single(node.type):
            self.has_float = True
            return True
        if isinstance(node, ir.Unary) and node.op in ("+", "-"):
            return self.accepts(node.operand)
        if isinstance(node, ir.Constant):
            return self._accepts_constant(node)
        if not is_float(node.type):
            return False
        if isinstance(node, ir.Binary):
            return self.accepts(node.left) and self.accepts(node.right)
        if isinstance(node, ir.Conditional):
            return self.accepts(node.then) and self.accepts(node.otherwise)
        return isinstance(node, ir.Call) and self._accepts_call(node)

    def _accepts_constant(self, node: ir.Constant) -> bool:
        if is_integer(node.type):
            return isinstance(node.value, int) and abs(node.value) <= _LARGEST_EXACT_INTEGER
        text = self._definition.text[slice(*node.span)]
        if not _DOUBLE_LITERAL.fullmatch(text):
            return False
        size = abs(float(text))
        return (size == 0 or _FLOAT_RANGE[0] <= size <= _FLOAT_RANGE[1]) and self._add(node.span)

    def _accepts_call(self, node: ir.Call) -> bool:
        if not node.effect or not is_overloaded_by_type(node.name):
            return False
        if not all(map(self.accepts, node.arguments)):
            return False
        if self._unit.language != "c" or "<tgmath.h>" in self._unit.expanded.map.original:
            # The arguments choose the overload, and an integer chooses the `double` one.
            return all(is_float(argument.type) for argument in node.arguments)
        name = (node.span[0], node.span[0] + len(node.name))
        return self._definition.text[slice(*name)] == node.name and self._add(name)

    def _add(self, span: Span) -> bool:
        written = as_written(self._unit, self._definition, span)
        if written:
            self.causes.append(written)
        return written is not None
