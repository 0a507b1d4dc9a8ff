"""The macros and named constants of a static control part. A variant is right only for the values that it saw."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from wattlens.advice.port_text import past_closing_bracket
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Span
from wattlens.ir.types import is_integer
from wattlens.port.extract.extraction import NUMBER
from wattlens.port.macros import is_standard, table_of
from wattlens.port.selection import Selection
from wattlens.port.text import ungrouped
from wattlens.port.user_types import declared
from wattlens.source.lexer import IDENTIFIER, blank_comments
from wattlens_trainer.tune.scop.model import NotStaticError
from wattlens_trainer.tune.scop.variables import counters

_NAME = re.compile(r"[A-Za-z_]\w*(?:::\w+)*")
_SIZEOF = re.compile(r"\bsizeof\b\s*([^;]*)")
_TYPE_OF = re.compile(r"\b(?:decltype|(?:__)?typeof(?:__)?)\s*(?=\()")
_DEFINITION = re.compile(r"(\w+)\s*=(.*?)(?=,\s*\w+\s*=(?!=)|;|\Z)", re.DOTALL)


class Constants:
    def __init__(self, selection: Selection) -> None:
        self._unit, self._text, start = selection.unit, selection.function.text, selection.definition.start
        first, last = start + selection.statements[0].span[0], start + selection.statements[-1].span[1]
        source = self._unit.expanded.map
        self._uses = [
            ((one.start - start, one.end - start), source.original[one.first : one.last])
            for one in source.stretches()
            if one.is_macro and first < one.end and one.start < last
        ]
        self.own: frozenset[str] = frozenset()
        """Declared inside it."""
        nodes = [node for root in selection.statements for node in ir.walk(root)]
        for node in nodes:
            text = self._text[slice(*node.span)]
            if isinstance(node, ir.Declaration) and re.match(r"(?:static\s+)?const(?:expr)?\b[^\[]*$", text):
                self.own |= set(re.findall(r"(\w+)\s*=", text))
            elif (
                type(node) in (ir.Block, ir.Declaration) and not ir.children(node) and IDENTIFIER.match(text)
            ):
                raise NotStaticError(
                    node, "declares what is not a plain temporary", "declare it before the loop"
                )
        self.behind_own = dict(self._initialisers(nodes, start))
        """What those are worked out from, where that has names, with its values."""
        inner = self.own | {one.name for one in flow.declared(*selection.statements)}
        inner |= {symbol.name for _, symbol in counters(nodes)}
        for node in (one for one in nodes if isinstance(one, ir.Constant | ir.Declaration)):
            operands = [] if ir.children(node) else _SIZEOF.findall(self._text[slice(*node.span)])
            if not inner.isdisjoint(IDENTIFIER.findall(" ".join(operands))):
                raise NotStaticError(
                    node, "takes the size of a variable of the loops", "name the type instead"
                )
        # A variant renames those variables, and may widen them.
        for node in reversed([one for one in nodes if isinstance(one, Expr)]):
            if not inner.isdisjoint(_names_of_types_taken(self._text[slice(*node.span)])):
                raise NotStaticError(
                    node, "takes the type of a variable of the loops", "name the type instead"
                )

    def _initialisers(self, nodes: Sequence[ir.Node], start: int) -> Iterator[tuple[str, str]]:
        known: dict[str, str] = {}
        for node in sorted(nodes, key=lambda one: one.span[0]):
            if isinstance(node, ir.Declaration):
                variables = {one.name for one in flow.declared(node)}
                for name, value in _DEFINITION.findall(
                    blank_comments(self._unit.written(start, node.span))[0]
                ):
                    value = IDENTIFIER.sub(lambda word: known.get(word[0], word[0]), value)
                    if name in self.own - variables:
                        known[name] = f"({' '.join(value.split())})"
            elif isinstance(node, ir.Constant) and is_integer(node.type):
                value = known.get(self._text[slice(*node.span)], "")
                if re.search(r"\b[A-Za-z_]", value):
                    yield f"({declared(node.type, '', self._unit)}){value}", str(node.value)

    def name_of(self, node: Expr) -> tuple[str, Span] | None:
        """If it is all of a macro without arguments, or a constant that is declared outside."""
        text = self._text[slice(*node.span)]
        if self._uses and (at := bisect_right(self._uses, node.span[0], key=lambda use: use[0][0])):
            span, written = self._uses[at - 1]
            is_whole = node.span[1] <= span[1] and _bare(self._text[slice(*span)]) == _bare(text)
            if is_whole and _NAME.fullmatch(written):
                return written, span
        if isinstance(node, ir.Constant) and (operand := _SIZEOF.fullmatch(text)):
            return f"sizeof({ungrouped(operand[1])})", node.span
        is_named = isinstance(node, ir.Constant) and _NAME.fullmatch(text) and text not in self.own
        return (text, node.span) if is_named and text not in ("true", "false") else None

    def inside_macros(self) -> dict[str, str]:
        """The numbers that other macros use. Those are expanded where a counter is among their arguments."""
        table, found = table_of(self._unit), {}
        with_numbers = (use for span, use in self._uses if re.search(r"\b\d", self._text[slice(*span)]))
        plain = (use for use in with_numbers if not (use in table and _is_number(table[use].replacement)))
        pending = [name for use in plain for name in IDENTIFIER.findall(use)]
        while pending:
            macro = table.get(pending.pop())
            if macro and macro.name not in found and not is_standard(macro.name):
                found[macro.name] = macro.replacement.strip() if macro.parameters is None else ""
                pending += set(IDENTIFIER.findall(macro.replacement)) - set(macro.parameters or ())
        return {name: value for name, value in sorted(found.items()) if _is_number(value)}


def _is_number(text: str) -> bool:
    return NUMBER.fullmatch(text) is not None


def _bare(text: str) -> str:
    """An expression's span leaves out the parentheses at its ends."""
    return "".join(ungrouped(text.strip()).split()).strip("()")


def _names_of_types_taken(code: str) -> Iterator[str]:
    for found in _TYPE_OF.finditer(code):
        yield from IDENTIFIER.findall(code[found.end() : past_closing_bracket(code, found.end())])
