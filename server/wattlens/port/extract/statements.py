"""C and C++ statements, as plain C."""

from __future__ import annotations

import re
from collections.abc import Mapping

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Node, Stmt, Symbol
from wattlens.ir.types import (
    Array,
    Pointer,
    Reference,
    Scalar,
    Struct,
    Type,
    decayed,
    is_integer,
    referent,
    same_layout,
)
from wattlens.port import c_types
from wattlens.port.extract.calls import is_taken_apart
from wattlens.port.extract.expressions import Expressions, local_name
from wattlens.port.extract.module import not_portable
from wattlens.port.extract.paths import Path
from wattlens.port.extract.scope import Scope
from wattlens.port.text import REMOVED, STEP, Text, grouped, ungrouped


class Statements(Expressions):
    def __init__(
        self, text: Text, scope: Scope, returns: Type | None, sunk: Mapping[Stmt, list[Symbol]] | None = None
    ) -> None:
        """`sunk` holds arrays from outside that are to be declared in these loop bodies instead."""
        super().__init__(text, scope)
        self._returns, self._sunk = returns, sunk or {}
        self._counters: dict[Node, str] = {}

    def rewrite(self, node: Node) -> str | None:
        if isinstance(node, Expr):
            return super().rewrite(node)
        written = self.text.expanded(node.span)
        if node in self._sunk:
            indent = self.text.indent(node.span).removesuffix(STEP * (not written.startswith("{")))
            lines = [
                f"{indent}{STEP}{self.module.declaration(one.type, local_name(one))};"
                for one in self._sunk[node]
            ]
            plain = Statements(self.text, self.scope, self._returns, {**self._sunk})
            plain._sunk = {body: symbols for body, symbols in self._sunk.items() if body is not node}
            return "\n".join(("{", *lines, plain.inside(node, indent + STEP), indent + "}"))
        match node:
            case ir.Declaration():
                return self._declaration(node)
            case ir.Block(statements=(ir.Declare(symbol=Symbol(name="range")), *_, ir.Loop())):
                return self._range_for(node)
            case ir.Block(statements=()) if re.match(r"(typedef|using|static_assert|struct|enum)\b", written):
                return REMOVED
            case ir.Evaluate(expression=ir.Call(name="swap", function=ir.Function(modelled=True)) as call):
                one, other = map(self.argument, call.arguments)
                kept = self.module.declaration(call.arguments[0].type, "wattlens_kept")
                return (
                    f"{{ {kept} = {one}; {one} = {other}; {other} = wattlens_kept; }}"
                    if self._swap(call)
                    else None
                )
            case ir.Jump(kind="return", value=Expr() as value) if isinstance(self._returns, Reference):
                return f"return {ungrouped(self.address(value))};"
            case ir.LambdaBody() | ir.Jump(kind="throw"):
                raise not_portable(self.shown(node))
        return None

    def _swap(self, call: ir.Call) -> bool:
        """Whether it can be written as three assignments."""
        for side in call.arguments:
            self.address(side)
        return not flow.changed(*call.arguments) - {flow.holder(side) for side in call.arguments} and all(
            isinstance(side, ir.Name | ir.Member) for side in call.arguments
        )

    def _declaration(self, node: ir.Declaration) -> str | None:
        written = self.text.expanded(node.span)
        if re.search(r"\b(static|extern|thread_local)\b", written.partition("=")[0]) and (
            "[" in written or not re.search(r"\bconst(expr)?\b.*\b(int|size_t)\b", written)
        ):
            raise not_portable(
                f"the static variable in {self.shown(node)}", "declare it outside the function"
            )
        declares = [one for one in node.statements if isinstance(one, ir.Declare)]
        for declare in declares:
            # Refuses the types that cannot be written.
            if isinstance(declare.symbol.type, Reference) and declare.value and self.row(declare.value):
                self.rows.add(declare.symbol)
            elif not self._becomes_alias(declare):
                self._declarator(declare.symbol)
        specifier = self.text.expanded((node.span[0], declares[0].span[0])) if declares else ""
        others = [one for one in node.statements if not isinstance(one, ir.Declare)]
        is_as_written = (
            bool(declares)
            and all(self._is_plain_declarator(one) for one in declares)
            and all(
                isinstance(one, ir.Evaluate) and isinstance(one.expression, ir.Constant | ir.Binary)
                for one in others
            )
            and (
                (
                    len(declares) == 1
                    and not re.search(r"[=,]", specifier)
                    and written[declares[0].span[1] - node.span[0] :].strip() == ";"
                )
                or "const" not in specifier
            )
            and self.keeps_type(specifier, c_types.innermost(declares[0].symbol.type))
        )
        if is_as_written:
            return None
        if not node.statements and self._starts_a_loop(node):
            return ";"
        lines = [line for statement in node.statements if (line := self._declared(statement))]
        if len(lines) > 1 and self._starts_a_loop(node):
            bases = {
                self.module.declaration(c_types.innermost(referent(one.symbol.type))) for one in declares
            }
            if len(bases) > 1 or others:
                raise not_portable(self.shown(node), "declare them before the loop")
            base = bases.pop()
            return f"{base} {', '.join(line.removeprefix(base).strip(' ;') for line in lines)};"
        return " ".join(lines) or REMOVED

    def _starts_a_loop(self, node: Stmt) -> bool:
        return re.search(r"\(\s*$", self.text.expanded((max(0, node.span[0] - 40), node.span[0]))) is not None

    def _is_plain_declarator(self, declare: ir.Declare) -> bool:
        type_, written = declare.symbol.type, self.text.expanded(declare.span)
        is_number = isinstance(c_types.innermost(type_), Scalar) and not isinstance(type_, Pointer)
        is_braced = isinstance(type_, Scalar) and "{" in written
        return is_number and not is_braced and re.match(r"\w+\s*(\[[^=(]*\]\s*)*(=|$)", written) is not None

    def _becomes_alias(self, declare: ir.Declare) -> bool:
        """A reference to a container or a struct outside is just another name for it."""
        symbol, value = declare.symbol, declare.value
        is_handle = isinstance(symbol.type, Reference) and is_taken_apart(symbol.type)
        path = self.path(value) if is_handle and value else None
        if path:
            self.scope.aliases[symbol] = path
        return path is not None

    def _declarator(self, symbol: Symbol) -> str:
        type_ = symbol.type
        is_pointer = isinstance(type_, Reference) and symbol not in self.by_value
        return self.module.declaration(
            Pointer(referent(type_)) if is_pointer else referent(type_), local_name(symbol)
        )

    def _declared(self, statement: Stmt) -> str:
        if isinstance(statement, ir.Evaluate):
            return self.synthetic(statement)
        assert isinstance(statement, ir.Declare)
        symbol, value = statement.symbol, statement.value
        if symbol in self.scope.aliases:
            return ""
        if value is None:
            return f"{self._declarator(symbol)};"
        if symbol in self.rows and isinstance(value.type, Struct):
            pointer = self.module.declaration(decayed(value.type.fields["_"]), local_name(symbol))
            return f"{pointer} = {ungrouped(self.row(value) or '')};"
        if isinstance(symbol.type, Reference) and not _can_bind(symbol.type, value):
            self.by_value.add(symbol)
        if isinstance(symbol.type, Reference) and symbol not in self.by_value:
            text = ungrouped(self.address(value))
        elif isinstance(symbol.type, Pointer) and not is_integer(value.type):
            given = Pointer(value.type.of) if isinstance(value.type, Array) else value.type
            text = self.argument(value, None if same_layout(given, symbol.type) else symbol.type)
        else:
            text = self.argument(value)
        return f"{self._declarator(symbol)} = {text};"

    def synthetic(self, statement: Stmt) -> str:
        """A statement that has no text of its own, as a member's initialiser or a constructor's call."""
        value = statement.expression if isinstance(statement, ir.Evaluate) else None
        if isinstance(value, ir.Assign):
            return f"{self.render(value.target)} = {self.argument(value.value)};"
        if isinstance(value, ir.Call):
            return f"{self.render(value)};"
        if value is None or not is_integer(value.type):
            raise not_portable(self.shown(statement))
        # An array's length, which its declarator has as a number.
        return ""

    def _range_for(self, node: ir.Block) -> str:
        holder, *_, loop = node.statements
        assert (
            isinstance(holder, ir.Declare) and isinstance(loop, ir.Loop) and isinstance(loop.body, ir.Block)
        )
        element, *_, body = loop.body.statements
        assert isinstance(element, ir.Declare) and holder.value is not None
        first, count = self._elements(holder.value)
        symbol, indent = element.symbol, self.text.indent(node.span)
        if node not in self._counters:
            self._counters[node] = self.scope.names.fresh(f"{symbol.name}_index")
        counter, ampersand = self._counters[node], "&" * isinstance(symbol.type, Reference)
        return "\n".join(
            (
                f"for (size_t {counter} = 0; {counter} < {count}; {counter}++) {{",
                f"{indent}{STEP}{self._declarator(symbol)} = {ampersand}{first}[{counter}];",
                self.inside(body, indent + STEP),
                indent + "}",
            )
        )

    def _elements(self, whole: Expr) -> tuple[str, str]:
        path: Path | None = self.path(whole)
        fields = getattr(whole.type, "fields", {})
        if isinstance(whole.type, Array) and whole.type.length and not isinstance(whole, ir.Aggregate):
            return self.operand(whole), str(whole.type.length)
        if path and "_" in fields:
            count = self.scope.use(path.then("_size")) if "_size" in fields else str(fields["_"].length)
            return grouped(self.scope.use(path.then("_"))), count
        raise not_portable(f"a loop over {self.shown(whole)}", "loop over an index")


def _can_bind(reference: Reference, value: Expr) -> bool:
    return isinstance(value, ir.Name | ir.Member | ir.Index) and same_layout(value.type, reference.to)


def own_names(*nodes: Node) -> set[str]:
    return {local_name(symbol) for symbol in flow.declared(*nodes)}
