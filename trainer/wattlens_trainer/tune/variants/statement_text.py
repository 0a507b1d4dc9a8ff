"""One instance of a statement, in the user's words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Node, Symbol
from wattlens.ir.types import Pointer, Type, is_float, is_integer, same_layout
from wattlens.port.text import Rewriter, Text, grouped, laid_out
from wattlens.port.user_types import declared
from wattlens.source.unit import Unit
from wattlens_trainer.tune.scop.model import Statement


def _is_no_narrower(type_: Type, than: Type) -> bool:
    return is_integer(type_) and is_integer(than) and type_.bits >= than.bits >= 32


def _heeds_types(node: Expr) -> bool:
    """Only sums and products lead to the same element whichever wide integers they are made in."""
    if isinstance(node, ir.Call):
        return node.name != "vector::operator[]"
    return not (isinstance(node, ir.Binary) and node.op in ("+", "-", "*") and not is_float(node.type))


def _is_narrow_unsigned(type_: Type) -> bool:
    return is_integer(type_) and type_.bits == 32 and not type_.signed


class StatementText(Rewriter):
    def __init__(
        self,
        text: Text,
        unit: Unit,
        statement: Statement,
        counters: Mapping[Symbol, str],
        counter_type: Type,
        own_constants: frozenset[str],
    ) -> None:
        super().__init__(text)
        self._unit, self._statement, self._counters = unit, statement, counters
        self._counter_type, self._own_constants = counter_type, own_constants
        self._is_in_subscript = False
        self.variables: dict[Node, str] = {}
        """For the references that are kept in one."""
        self.renamed: dict[Symbol, str] = {}
        self._opened: Node | None = None

    def lines(self) -> list[str]:
        return [
            *self.declarations(),
            *(line for node in self._statement.nodes for line in self.lines_of(node)),
        ]

    def declarations(self) -> list[str]:
        return [f"{self._declared(one)};" for one in self._statement.privates]

    def lines_of(self, node: Node) -> list[str]:
        return list(filter(None, laid_out(self.render(node), self.text.indent(node.span), "").split("\n")))

    def header(self, statement: Node, loop: ir.Loop) -> list[str]:
        """Up to the brace that opens the loop's body."""
        self._opened = loop.body
        lines = self.lines_of(statement)
        self._opened = None
        is_alone = lines[-1].strip() == "{" and "//" not in lines[-2]
        return [*lines[:-2], lines[-2] + " {"] if is_alone else lines

    def rewrite(self, node: Node) -> str | None:
        stand_ins = self._statement.stand_ins
        if node in self.variables:
            return self.variables[node]
        if node is self._opened:
            return "{"
        match node:
            case ir.Name(symbol=symbol) if symbol in self.renamed:
                return self.renamed[symbol]
            case ir.Name(symbol=symbol) if symbol in self._counters:
                return self._as(symbol.type, self._counter_type, self._counters[symbol])
            case ir.Name(symbol=symbol) if symbol in stand_ins:
                value = stand_ins[symbol]
                is_offset = self._is_in_subscript and _is_no_narrower(value.type, symbol.type)
                with self._in_subscript(is_offset):
                    return self._as(symbol.type, value.type, self.render(value))
            case ir.Constant(value=value) if self.text.expanded(node.span) in self._own_constants:
                return f"(({declared(node.type, '', self._unit)}){value})"
            case ir.Index() if not self._is_in_subscript:
                with self._in_subscript(not self._may_wrap(node)):
                    return self.kept(node)
            case ir.Binary() | ir.Call() | ir.Conditional() if self._is_in_subscript and _heeds_types(node):
                with self._in_subscript(False):
                    return self.kept(node)
            case ir.Declaration(statements=parts):
                return " ".join(map(self.render, parts))
            case ir.Declare(symbol=symbol, value=value):
                return self._declaration(node, symbol, value)
            case ir.Evaluate(expression=ir.Assign(target=ir.Name(symbol=symbol))) if (
                symbol in self._statement.names
            ):
                return ";"
        return None

    def _parts(self, node: Node) -> Iterator[Node]:
        for part in ir.walk(node):
            yield part
            if isinstance(part, ir.Name) and part.symbol in self._statement.names:
                yield from self._parts(self._statement.stand_ins[part.symbol])

    def _may_wrap(self, subscripted: Expr) -> bool:
        """The `dy * width` of `a[i + dy * width]` may wrap round, which only an unsigned `i` would undo."""
        for node in self._parts(subscripted):
            if isinstance(node, ir.Binary | ir.Unary | ir.Cast) and _is_narrow_unsigned(node.type):
                parts = list(self._parts(node))
                is_widened = not isinstance(node, ir.Cast) and any(
                    isinstance(one, ir.Name) and one.symbol in self._counters for one in parts
                )
                only_adds = all(
                    (isinstance(one, ir.Constant) and not str(one.value).startswith("-"))
                    or (isinstance(one, ir.Binary) and one.op in ("+", "*"))
                    or (isinstance(one, ir.Name) and _is_narrow_unsigned(one.type))
                    for one in parts
                )
                if not (is_widened or only_adds):
                    return True
        return False

    @contextmanager
    def _in_subscript(self, is_inside: bool) -> Iterator[None]:
        was_inside, self._is_in_subscript = self._is_in_subscript, is_inside
        yield
        self._is_in_subscript = was_inside

    def _declaration(self, node: Node, symbol: Symbol, value: Expr | None) -> str:
        statement = self._statement
        if symbol in statement.names:
            return ""
        if symbol in statement.stand_ins:
            target = next(one.node for one in statement.references if one.node.span == node.span)
            return f"{self.render(target)} = {self.render(value)};" if value else ""
        return self._declared(symbol) + (f" = {self.render(value)};" if value else ";")

    def _declared(self, symbol: Symbol) -> str:
        return declared(symbol.type, self.renamed.get(symbol, symbol.name), self._unit)

    def _as(self, wanted: Type, actual: Type, text: str) -> str:
        """In a subscript, a signed integer that is as wide gives the same element."""
        # C++ tells `long long` from `long`.
        is_same = same_layout(wanted, actual) and getattr(wanted, "spelling", "") == getattr(
            actual, "spelling", ""
        )
        if isinstance(wanted, Pointer) or self._is_in_subscript or is_same:
            return grouped(text)
        return f"(({declared(wanted, '', self._unit)}){grouped(text)})"
