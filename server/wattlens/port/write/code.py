"""The extracted C for one side, CPU or GPU: qualified pointers, atomic updates, and the helpers that it calls."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from wattlens.analysis import updates
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Node, Symbol
from wattlens.ir.types import Array, Pointer, Scalar, Type, is_float, same_layout
from wattlens.port import c_types
from wattlens.port.names import MATH
from wattlens.port.pointers import OWN, Pointers, Targets
from wattlens.port.program import Program
from wattlens.port.result import RefusedError
from wattlens.port.text import STEP, Rewriter, grouped, listed, ungrouped
from wattlens.port.write.combining import Combination


@dataclass
class Side:
    """The functions that the CPU, or the GPU, needs besides the host function and the kernels."""

    program: Program
    read_only: frozenset[Symbol]
    function_prefix: str = "static "
    global_space: str = ""
    """OpenCL's qualifier for pointers into arrays."""
    is_opencl: bool = False
    """Its maths functions are overloaded, and its `?` cannot test a real."""
    maps_members: bool = False
    """clang tries to map the `f()` of `f().x` in a target region, and fails."""
    atomic_body: Callable[[Combination], list[str]] | None = None
    functions: dict[object, tuple[str, str]] = field(default_factory=dict)
    """Names and definitions, callees first."""
    taken: set[str] = field(default_factory=set)
    """The names of the user's functions that have been given out, on either side."""

    @property
    def is_gpu(self) -> bool:
        return self.atomic_body is not None

    def declaration(self, type_: Type, name: str, targets: Targets) -> str:
        if not isinstance(type_, Pointer):
            return c_types.declaration(type_, name)
        if self.global_space and None in targets and len(targets) > 1:
            raise RefusedError(
                "address-space",
                f"{name or 'a pointer'} points into an array at one time and at a local variable at another",
                "use two pointers, as OpenCL keeps those memories apart",
            )
        space = self.global_space if None not in targets else ""
        return space + "const " * self.is_const(targets) + c_types.declaration(type_, name)

    def is_const(self, targets: Targets) -> bool:
        return bool(targets) and targets <= self.read_only

    def function(self, key: object, wish: str, definition: Callable[[str], str]) -> str:
        if key not in self.functions:
            name = self.program.names.fresh(wish) if wish in self.taken else wish
            self.taken.add(name)
            text = definition(name)
            self.functions[key] = name, text
        return self.functions[key][0]

    def atomic(self, combination: Combination) -> str:
        assert self.atomic_body is not None
        spelled, body = combination.spelled, "\n".join(STEP + line for line in self.atomic_body(combination))
        parameters = f"{self.global_space}{spelled} *at, {spelled} value"
        return self.function(
            ("atomic", combination),
            f"atomically_{combination.name}".replace(" ", "_"),
            lambda name: f"{self.function_prefix}void {name}({parameters})\n{{\n{body}\n}}",
        )

    def definitions(self) -> list[str]:
        return [definition for _, definition in self.functions.values()]


class Code(Rewriter):
    def __init__(self, side: Side, pointers: Pointers, atomic: Targets = frozenset()) -> None:
        """Updates of the arrays in `atomic` may meet between threads."""
        super().__init__(side.program.text(pointers.function))
        self.side, self.pointers, self._atomic = side, pointers, atomic
        self._parts: dict[Node, str] = {}

    def declaration(self, symbol: Symbol, name: str | None = None) -> str:
        targets = self.pointers.variables.get(symbol, frozenset())
        return self.side.declaration(symbol.type, symbol.name if name is None else name, targets)

    def rewrite(self, node: Node) -> str | None:
        if node in self._parts:
            return self._parts[node]
        match node:
            case ir.Declaration(statements=statements) if any(_is_pointer(one) for one in statements):
                return self._pointers([one for one in statements if isinstance(one, ir.Declare)])
            case ir.Binary(left=left, right=right) if node.op not in ("&&", "||", ",") and self._are_apart(
                left, right
            ):
                raise RefusedError(
                    "unsupported",
                    f"{self.shown(node)} relates pointers into two arrays, which lie apart on the GPU",
                    "work their distance out before the loop, and use one pointer and a counter",
                )
            case ir.Cast(type=Pointer(), operand=operand):
                return (
                    f"({self.side.declaration(node.type, '', self.pointers.of(node))}){self.operand(operand)}"
                )
            case ir.Assign(op="", type=Pointer(), target=target, value=value):
                return f"{self.render(target)} = {self._converted(value, self.pointers.of(target))}"
            case ir.Member(type=Scalar()) if self.side.maps_members and (made := _made_by(node)):
                return self._field_of(made, node)
            case ir.Call(function=ir.Function()):
                return self._call(node)
            case ir.Call(name=name) if self.side.is_opencl and name[:-1] in MATH and name not in MATH:
                return f"{name[:-1]}({', '.join(map(self.render, node.arguments))})"
            case ir.Conditional(_, _, test, then, otherwise) if self.side.is_opencl and is_float(test.type):
                return f"({self.operand(test)} != 0 ? {self.operand(then)} : {self.operand(otherwise)})"
            case ir.Jump(value=Expr(type=Pointer() | Array()) as value):
                return f"return {self._converted(value, self.pointers.returned)};"
            case ir.Evaluate(expression=expression) if self._atomic and node not in self._parts:
                return self._atomically(node, updates.statement_update(expression))
            case ir.If() if self._atomic:
                return self._atomically(node, updates.guarded_update(node))
            case ir.Assign(target=target) if self._is_atomic(target) and updates.statement_update(node):
                raise _not_atomic(self.shown(node), "make it a statement of its own")
        return None

    def _are_apart(self, one: Expr, other: Expr) -> bool:
        first, second = self.pointers.of(one) - OWN, self.pointers.of(other) - OWN
        return self.side.is_gpu and bool(first and second) and first.isdisjoint(second)

    def _pointers(self, declares: list[ir.Declare]) -> str:
        texts = []
        for declare in declares:
            targets = self.pointers.variables.get(declare.symbol, frozenset())
            value = f" = {self._converted(declare.value, targets)}" if declare.value else ""
            texts.append(self.declaration(declare.symbol) + value)
        bases = {text.partition("*")[0].rstrip("( ") for text in texts}
        if len(bases) > 1:
            return " ".join(f"{text};" for text in texts)
        base = bases.pop()
        return f"{base} {', '.join(text.removeprefix(base).strip() for text in texts)};"

    def _converted(self, value: Expr, wanted: Targets) -> str:
        """A pointer that may also point into an array that is written cannot be `const`."""
        text, targets = self.render(value), self.pointers.of(value)
        if self.side.is_const(wanted) or targets.isdisjoint(self.side.read_only):
            return text
        type_ = Pointer(value.type.of) if isinstance(value.type, Array) else value.type
        return f"({self.side.declaration(type_, '', wanted)}){grouped(text)}"

    def _call(self, node: ir.Call) -> str:
        callee, side = self.pointers.callee(node), self.side
        function = callee.function
        inside = Code(side, callee, self._atomic)
        parameters = [inside.declaration(symbol) for symbol in function.parameters]
        atomic = tuple(
            bool(callee.variables.get(symbol, frozenset()) & self._atomic) for symbol in function.parameters
        )

        def definition(name: str) -> str:
            assert isinstance(function.body, ir.Block)
            opening = f"{side.function_prefix}{side.declaration(function.returns, name, callee.returned)}("
            body = inside.inside(function.body.statements[-1], STEP)
            return "\n".join(filter(None, (listed(opening, parameters or ["void"], ")"), "{", body, "}")))

        name = side.function((function, *parameters, atomic), function.name, definition)
        wanted = [callee.variables.get(symbol, frozenset()) for symbol in function.parameters]
        return f"{name}({', '.join(map(self._converted, node.arguments, wanted))})"

    def _field_of(self, made: Expr, field: ir.Member) -> str:
        side, steps = self.side, ""
        part: Expr = field
        while isinstance(part, ir.Member):
            steps, part = f".{part.name}{steps}", part.base
        whole = c_types.declaration(made.type, "whole")

        def definition(name: str) -> str:
            return f"{side.function_prefix}{c_types.declaration(field.type, name)}({whole}) {{ return whole{steps}; }}"

        wish = side.program.name(f"{field.name}_of")
        return f"{side.function((whole, steps), wish, definition)}({self.render(made)})"

    def _is_atomic(self, place: Expr) -> bool:
        targets = self.pointers.around(place) if self._atomic and place not in self._parts else frozenset()
        if None in targets and targets & self._atomic:
            raise _not_atomic(self.shown(place), "use separate pointers for arrays and local variables")
        return bool(targets & self._atomic)

    def _atomically(self, statement: ir.Evaluate | ir.If, update: updates.Update | None) -> str | None:
        if update is None or not self._is_atomic(target := update[1][0]):
            return None
        op, places = update
        if op in ("&&", "||") or not isinstance(target.type, Scalar) or target.type.kind == "bool":
            raise _not_atomic(self.shown(statement), "use an integer array with | or &")
        combination = Combination(op, target.type)
        function, at = self.side.atomic(combination), f"&{self.operand(target)}"
        assignment = statement.expression if isinstance(statement, ir.Evaluate) else None
        if isinstance(assignment, ir.Assign) and assignment.op and assignment.op != "/":
            is_step = assignment.value.span == assignment.span
            value = "1" if is_step else self.render(assignment.value)
            if assignment.op == "-":
                is_exact = same_layout(assignment.value.type, target.type) or is_step
                value = f"-{'' if is_exact else f'({combination.spelled})'}{grouped(value)}"
            return f"{function}({at}, {ungrouped(value)});"
        if not updates.is_pure(target):
            raise _not_atomic(self.shown(statement), "work the subscript out in a statement before it")
        # The statement runs on a neutral value, and what it makes of that is the thread's contribution.
        self._parts.update(dict.fromkeys(places, "wattlens_part"))
        alone = self.kept(statement)
        for place in places:
            del self._parts[place]
        neutral, indent = combination.neutral, self.text.indent(statement.span)
        is_needed = (
            f"if (wattlens_part != {neutral}) " if not is_float(target.type) or op in ("min", "max") else ""
        )
        lines = (
            f"{combination.spelled} wattlens_part = {neutral};",
            alone,
            f"{is_needed}{function}({at}, wattlens_part);",
        )
        return "{\n" + "".join(f"{indent}{STEP}{line}\n" for line in lines) + indent + "}"


def _made_by(field: ir.Member) -> Expr | None:
    """The struct that it is a field of, if that is a temporary."""
    whole = field.base
    while isinstance(whole, ir.Member):
        whole = whole.base
    return None if isinstance(whole, ir.Name | ir.Index) else whole


def _is_pointer(statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.Declare) and isinstance(statement.symbol.type, Pointer)


def _not_atomic(text: str, fix: str) -> RefusedError:
    return RefusedError("atomic", f"{text} cannot be made atomic", fix)
