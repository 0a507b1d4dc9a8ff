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
from wattlens.port.extract.calls import can_bind, is_taken_apart
from wattlens.port.extract.expressions import Expressions, local_name
from wattlens.port.extract.initial import has_defaults, initialiser
from wattlens.port.extract.module import not_portable
from wattlens.port.extract.paths import Path
from wattlens.port.extract.scope import Scope
from wattlens.port.text import REMOVED, STEP, Text, grouped, ungrouped

# It can be an ordinary variable as well.
CONSTANT_TABLE = re.compile(
    r"static\s+(?P<rest>const\s+(?:(?:signed|unsigned|char|short|int|float|double|u?int\d+_t)\s+)+"
    r"(?P<name>\w+)\s*(?:\[[^=]*\]\s*)+=[^;]*;)"
)


class Statements(Expressions):
    def __init__(
        self, text: Text, scope: Scope, returns: Type | None, sunk: Mapping[Stmt, list[Symbol]] | None = None
    ) -> None:
        """`sunk` holds arrays from outside that are to be declared in these loop bodies instead."""
        super().__init__(text, scope)
        self._returns, self._sunk = returns, dict(sunk or {})
        self._jumped_over: set[Node] = set()

    def rewrite(self, node: Node) -> str | None:
        if isinstance(node, Expr):
            return super().rewrite(node)
        if not isinstance(node, ir.Declaration | ir.Evaluate | ir.If | ir.Jump):
            return self._statement(node)
        outer, self.scope.temporaries = self.scope.temporaries, {}
        text = self._statement(node)
        if text is None and self._takes_the_address_of_a_value(node):
            text = self.kept(node)
        own, self.scope.temporaries = self.scope.temporaries, outer
        if not own:
            return text
        if self._starts_a_loop(node):
            raise not_portable(self.shown(node), "put the temporary in a variable before the loop")
        declared = " ".join(f"{self.module.declaration(value.type, name)};" for value, name in own.items())
        return f"{declared} {text}" if isinstance(node, ir.Declaration) else f"{{ {declared} {text} }}"

    def _takes_the_address_of_a_value(self, statement: Stmt) -> bool:
        nodes = (node for node in ir.walk(statement) if isinstance(node, ir.AddressOf))
        return any(isinstance(node.operand, ir.Call | ir.Sequence | ir.Aggregate) for node in nodes)

    def _statement(self, node: Stmt) -> str | None:
        written = self.text.expanded(node.span)
        if node in self._sunk:
            indent = self.text.indent(node.span).removesuffix(STEP * (not written.startswith("{")))
            lines = [
                f"{indent}{STEP}{self.module.declaration(one.type, local_name(one))};"
                for one in self._sunk[node]
            ]
            symbols = self._sunk.pop(node)
            text = "\n".join(("{", *lines, self.inside(node, indent + STEP), indent + "}"))
            self._sunk[node] = symbols
            return text
        match node:
            case ir.Declaration():
                return self._declaration(node)
            case ir.Block(statements=(ir.Declare(symbol=Symbol(name="range")), *_, ir.Loop())):
                return self._range_for(node)
            case ir.Block(statements=()) if re.match(r"(typedef|using|static_assert|struct|enum)\b", written):
                return REMOVED
            case ir.Evaluate(expression=ir.Call(name="swap" | "vector::swap") as call):
                return self._swap(call)
            case ir.Evaluate(expression=ir.Index(base=ir.Call() as call, index=None) as result) if (
                result.span == call.span
            ):
                # A reference that is returned and dropped.
                return f"{self.render(call)};"
            case ir.Jump(kind="return", value=Expr() as value) if isinstance(self._returns, Reference):
                return f"return {ungrouped(self.address(value))};"
            case ir.LambdaBody() | ir.Jump(kind="throw"):
                raise not_portable(self.shown(node))
        return None

    def _swap(self, call: ir.Call) -> str | None:
        """As three assignments, if it swaps two variables or the buffers of two vectors."""
        sides = [side.operand if isinstance(side, ir.AddressOf) else side for side in call.arguments]
        if (
            len(sides) != 2
            or not all(isinstance(side, ir.Name | ir.Member) for side in sides)
            or flow.changed(*sides)
        ):
            return None
        type_, paths = sides[0].type, [path for side in sides if (path := self.path(side))]
        if call.function and call.function.modelled:
            for side in sides:
                self.address(side)
            one, other = map(self.argument, sides)
        elif (
            call.function is None
            and len(paths) == 2
            and isinstance(type_, Struct)
            and "_size" in type_.fields
            and not paths[0].then("_").row_type
        ):
            self.scope.swapped[paths[0], paths[1]] = None
            for path in paths:
                self.scope.use(path.then("_size"))
            one, other = (self.scope.use(path.then("_")) for path in paths)
            type_ = decayed(type_.fields["_"])
        else:
            return None
        kept = self.module.declaration(type_, "wattlens_kept")
        return f"{{ {kept} = {one}; {one} = {other}; {other} = wattlens_kept; }}"

    def note_jumps(self, *roots: Stmt) -> None:
        """C lets a jump pass a variable's initialiser, and C++ does not."""
        for node in (node for root in roots for node in ir.walk(root)):
            if isinstance(node, ir.Switch):
                self._jumped_over.update(
                    part for _, case in node.cases[:-1] for part in ir.children(case) if part
                )
            elif isinstance(node, ir.Block):
                labelled = [
                    at
                    for at, one in enumerate(node.statements)
                    if isinstance(next(iter(ir.children(one)), None), ir.Label)
                ]
                self._jumped_over.update(node.statements[: max(labelled, default=0)])

    def _declaration(self, node: ir.Declaration) -> str | None:
        written = self.text.expanded(node.span)
        if table := CONSTANT_TABLE.match(written):
            return self.text.write((node.span[0] + table.start("rest"), node.span[1]))
        if re.search(r"\b(static|extern|thread_local)\b", written.partition("=")[0]) and (
            "[" in written or not re.search(r"\bconst(expr)?\b.*\b(int|size_t)\b", written)
        ):
            raise not_portable(
                f"the static variable in {self.shown(node)}", "declare it outside the function"
            )
        declares = [one for one in node.statements if isinstance(one, ir.Declare)]
        self.initialisers.update(
            one.value
            for one in declares
            if isinstance(one.value, ir.Aggregate) and not isinstance(one.symbol.type, Pointer)
        )
        for declare in declares:
            if isinstance(declare.symbol.type, Reference) and declare.value and self.row(declare.value):
                self.rows.add(declare.symbol)
            elif not self._becomes_alias(declare):
                # Refuses the types that cannot be written.
                self._declarator(declare.symbol)
        if declares and node not in self._jumped_over and self._can_stay(node, declares):
            return None
        lines = [line for one in node.statements if (line := self._declared(one, node in self._jumped_over))]
        if not self._starts_a_loop(node) or len(lines) == 1:
            return " ".join(lines) or REMOVED
        bases = {self.module.declaration(c_types.innermost(referent(one.symbol.type))) for one in declares}
        if len(bases) > 1 or len(declares) < len(node.statements):
            raise not_portable(self.shown(node), "declare them before the loop")
        base = next(iter(bases), "")
        return f"{base} {', '.join(line.removeprefix(base).strip(' ;') for line in lines)};".lstrip()

    def _can_stay(self, node: ir.Declaration, declares: list[ir.Declare]) -> bool:
        specifier = self.text.expanded((node.span[0], declares[0].span[0]))
        lengths = (one for one in node.statements if not isinstance(one, ir.Declare))
        # A constant that was folded has no statement, and its text may name others that are not there.
        is_alone = self.text.expanded((declares[0].span[1], node.span[1])).strip() == ";"
        return (
            all(map(self._is_plain_declarator, declares))
            and all(isinstance(getattr(one, "expression", None), ir.Constant | ir.Binary) for one in lengths)
            and (is_alone or "const" not in specifier)
            and self.keeps_type(specifier, c_types.innermost(declares[0].symbol.type))
        )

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

    def _declared(self, statement: Stmt, is_jumped_over: bool) -> str:
        if isinstance(statement, ir.Evaluate):
            return self.synthetic(statement)
        assert isinstance(statement, ir.Declare)
        symbol, value = statement.symbol, statement.value
        if symbol in self.scope.aliases:
            return ""
        if value is None:
            defaults = f" = {initialiser(symbol.type)}" if has_defaults(symbol.type) else ""
            return f"{self._declarator(symbol)}{defaults};"
        if symbol in self.rows and isinstance(value.type, Struct):
            pointer = self.module.declaration(decayed(value.type.fields["_"]), local_name(symbol))
            return f"{pointer} = {ungrouped(self.row(value) or '')};"
        if isinstance(symbol.type, Reference) and not can_bind(symbol.type, value):
            self.by_value.add(symbol)
        if isinstance(symbol.type, Reference) and symbol not in self.by_value:
            text = ungrouped(self.address(value))
        elif isinstance(symbol.type, Pointer) and not is_integer(value.type):
            given = Pointer(value.type.of) if isinstance(value.type, Array) else value.type
            text = self.argument(value, None if same_layout(given, symbol.type) else symbol.type)
        else:
            text = self.argument(value)
        if is_jumped_over and not isinstance(value, ir.Aggregate):
            return f"{self._declarator(symbol)}; {local_name(symbol)} = {text};"
        return f"{self._declarator(symbol)} = {text};"

    def synthetic(self, statement: Stmt) -> str:
        """A statement that has no text of its own, as a member's initialiser or a constructor's call."""
        value = statement.expression if isinstance(statement, ir.Evaluate) else None
        if isinstance(value, ir.Assign):
            return f"{self.render(value.target)} = {self.argument(value.value)};"
        if isinstance(value, ir.Call):
            made = (part for part in ir.walk(value.arguments[0]) if isinstance(part, ir.Index))
            if any(isinstance(part.base.type, Array) for part in made):
                # The analysis runs an array's constructor for the first element only.
                if value.function is None or any(
                    isinstance(one, ir.Evaluate) for one in ir.walk(value.function.body)
                ):
                    raise not_portable(
                        "an array of objects that have a constructor", "set its elements in a loop"
                    )
                return ""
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
        if isinstance(symbol.type, Reference) and not (
            element.value and can_bind(symbol.type, element.value)
        ):
            self.by_value.add(symbol)
        counter, ampersand = (
            self.scope.name_for(node, f"{symbol.name}_index"),
            "&" * (isinstance(symbol.type, Reference) and symbol not in self.by_value),
        )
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


def own_names(*nodes: Node) -> set[str]:
    return {local_name(symbol) for symbol in flow.declared(*nodes)}
