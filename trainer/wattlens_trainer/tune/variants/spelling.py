"""The user's words for a static control part: as written, for an edit, or with macros expanded, for the harness."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from wattlens.ir import flow
from wattlens.ir.nodes import Node, Span, Symbol
from wattlens.ir.types import INT, LONG, same_layout
from wattlens.port.macros import KeptMacros, table_of
from wattlens.port.selection import Selection
from wattlens.port.text import Text, grouped
from wattlens.source.lexer import IDENTIFIER
from wattlens_trainer.tune.scop.model import Scop, Statement
from wattlens_trainer.tune.scop.variables import other_names
from wattlens_trainer.tune.variants.statement_text import StatementText


class Spelling:
    def __init__(self, selection: Selection, scop: Scop, keeps_macros: bool) -> None:
        self.unit, self.keeps_macros = selection.unit, keeps_macros
        self._selection, self._scop = selection, scop
        self._text = Text.without_macros(selection.function.text)
        if keeps_macros:
            self._text = Text(
                self.unit.expanded.map, selection.definition.start, KeptMacros(), table_of(self.unit)
            )
        counters = (one.symbol.type for statement in scop.statements for one in statement.counters)
        is_plain = all(type_ == INT for type_ in (*counters, *(one.type for one in scop.sizes)))
        self.counter_type = INT if is_plain else LONG

    def of(self, node: Node) -> str:
        return self._text.write(self._text.span_of(node)).strip()

    def operand(self, node: Node) -> str:
        return self._operand(self._text.span_of(node))

    def _operand(self, span: Span) -> str:
        return grouped(self._text.guarded(self._text.write(span).strip(), span))

    @cached_property
    def sizes(self) -> dict[str, str]:
        """By their names in isl. All have the counters' type: bounds may be negative, or beyond an int."""
        found = {}
        for size in self._scop.sizes:
            text = self._operand(size.span)
            found[size.atom.name] = text if same_layout(size.type, self.counter_type) else f"(long){text}"
        return found

    @cached_property
    def taken(self) -> set[str]:
        """What new variables may not hide. The counters' names are free, unless a statement keeps a loop."""
        statements = self._scop.statements
        counters = {one.symbol for statement in statements for one in statement.counters}
        others = other_names(self._selection.function.text, self._selection.statements, counters)
        others |= {one.name for own in statements for one in (*own.privates, *flow.declared(*own.nodes))}
        span = self._selection.statements[0].span[0], self._selection.statements[-1].span[1]
        words = {*IDENTIFIER.findall(self._text.expanded(span)), *table_of(self.unit)}
        return (words - {one.name for one in counters}) | others

    def statement(self, statement: Statement, counters: Mapping[Symbol, str]) -> StatementText:
        return StatementText(
            self._text, self.unit, statement, counters, self.counter_type, self._scop.own_constants
        )
