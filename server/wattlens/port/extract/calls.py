"""Calls: a library's accessors are written in place, and the user's functions become helpers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Function, Symbol
from wattlens.ir.types import Array, Pointer, Reference, Scalar, Struct, Type, pointee, referent, same_layout
from wattlens.port import c_types
from wattlens.port.extract.initial import initialiser
from wattlens.port.extract.library import library_call, modelled_call
from wattlens.port.extract.module import not_portable
from wattlens.port.extract.paths import THROUGH, Path, this_of
from wattlens.port.extract.scope import Scope, address
from wattlens.port.names import safe
from wattlens.port.text import grouped, ungrouped

if TYPE_CHECKING:
    from wattlens.port.extract.expressions import Expressions


@dataclass
class Helper:
    name: str
    function: Function
    scope: Scope
    by_value: set[Symbol]


def callee(node: ir.Call) -> Function | None:
    return node.function or (node.find_elsewhere() if node.find_elsewhere else None)


def is_taken_apart(type_: Type) -> bool:
    """A table of rows, or a struct that holds pointers or containers, is passed as the parts that are used."""
    type_ = referent(type_)
    held = type_.to if isinstance(type_, Pointer) else type_
    return isinstance(held, Pointer) or (isinstance(held, Struct) and not c_types.is_plain(held))


def call(node: ir.Call, caller: Expressions) -> str:
    from wattlens.port.extract.functions import helper_for

    if node.effect:
        return library_call(node, caller.module, caller.argument)
    function = callee(node)
    if function is None and node.name.endswith("swap"):
        raise not_portable("this swap", "swap pointers, or whole vectors of one type")
    if function is None:
        raise not_portable(
            f"the call of {node.name}, whose body was not found,", "add its header or its source"
        )
    caller.module.checks_bounds |= node.name in ("vector::at", "array::at")
    if function.modelled and (
        text := modelled_call(node, caller.module, caller.argument) or _in_place(node, function, caller)
    ):
        return text
    helper = helper_for(function, node.arguments, caller.module)
    return f"{helper.name}({', '.join(map(ungrouped, _arguments(node, helper, caller)))})"


def _in_place(node: ir.Call, function: Function, caller: Expressions) -> str | None:
    from wattlens.port.extract.expressions import Expressions

    body = [inner for outer in flow.statements(function.body) for inner in flow.statements(outer)]
    result = body[0].value if len(body) == 1 and isinstance(body[0], ir.Jump) else None
    if result is None or isinstance(result, ir.Aggregate):
        return None
    names = [part.symbol for part in ir.walk(result) if isinstance(part, ir.Name)]
    bound = {
        symbol: (caller, given) for symbol, given in zip(function.parameters, node.arguments, strict=True)
    }
    if any(
        names.count(symbol) != 1 and flow.changed(given)
        for symbol, (_, given) in bound.items()
        if symbol.name != "this"
    ):
        return None
    inside = Expressions(caller.module.text_of(function), caller.scope, bound)
    if isinstance(function.returns, Reference):
        return inside.address(result)
    return grouped(
        inside.argument(result, function.returns if isinstance(function.returns, Scalar) else None)
    )


def _arguments(node: ir.Call, helper: Helper, caller: Expressions) -> list[str]:
    given = dict(zip(helper.function.parameters, node.arguments, strict=False))
    texts = []
    for symbol, argument in given.items():
        if is_taken_apart(symbol.type):
            texts += [
                _passed(path, _as_seen_by(caller, path, argument, helper), helper, caller)
                for path in helper.scope.parameters
                if path.root is symbol
            ]
        elif isinstance(symbol.type, Reference) and symbol not in helper.by_value:
            texts.append(caller.address(argument))
        else:
            texts.append(_default(argument, node, caller) or caller.argument(argument))
    globals_ = (path for path in helper.scope.parameters if path.root not in given)
    return texts + [_passed(path, path, helper, caller) for path in globals_]


def _default(argument: Expr, node: ir.Call, caller: Expressions) -> str | None:
    """A default argument has the span of the call, and no text there."""
    if (
        argument.span != node.span
        or not isinstance(argument.type, Scalar)
        or isinstance(argument, ir.Constant)
    ):
        return None
    if isinstance(argument, ir.Unary) and isinstance(argument.operand, ir.Constant):
        return f"{argument.op}{argument.operand.value!r}"
    raise not_portable(f"a default argument of {node.name}", "pass it in the call")


def _as_seen_by(caller: Expressions, path: Path, argument: Expr, helper: Helper) -> Path:
    is_pointer = path.steps[:1] == (THROUGH,)
    base = caller.pointee(argument) if is_pointer else caller.path(argument)
    is_copy = not isinstance(path.root.type, Reference) and THROUGH not in path.steps
    if base is None or (
        is_copy and (path in helper.scope.written or (isinstance(path.type, Array) and path.container))
    ):
        raise not_portable(
            f"passing {caller.shown(argument)} to {helper.function.name}",
            "pass the arrays and numbers that it needs",
        )
    return base.then(*path.steps[is_pointer:])


def _passed(path: Path, outside: Path, helper: Helper, caller: Expressions) -> str:
    text = caller.scope.use(outside, is_written=path in helper.scope.written)
    return address(text) if helper.scope.is_by_address(path) else text


def construction(node: ir.Aggregate | ir.Sequence, caller: Expressions) -> str | None:
    """A plain struct that is made in the middle of an expression."""
    from wattlens.port.extract.functions import helper_for

    type_, module = node.type, caller.module
    if not isinstance(type_, Struct) or node in caller.initialisers:
        return None
    given: list[tuple[str, Type, Expr]] = []
    if isinstance(node, ir.Aggregate):
        given = [(safe(name), type_.fields[name], item) for name, item in node.items if name]
        if len(given) < len(node.items) or any(isinstance(one, Array) for _, one, _ in given):
            return None
        steps = f" = {initialiser(type_, {name: safe(name) for name, _ in node.items if name})};"
    elif not isinstance(node.statements[0], ir.Declare) or len(node.statements) > 2:
        return None
    elif len(node.statements) == 1:
        steps = f" = {initialiser(type_)};"
    else:
        made = node.statements[1].expression if isinstance(node.statements[1], ir.Evaluate) else None
        if not isinstance(made, ir.Call) or not made.function or not _is_for(made, node.result):
            return None
        helper, parameters = helper_for(made.function, made.arguments, module), made.function.parameters[1:]
        if helper.scope.parameters or any(
            isinstance(one.type, Reference) and one not in helper.by_value for one in parameters
        ):
            return None
        given = [
            (safe(one.name), referent(one.type), value)
            for one, value in zip(parameters, made.arguments[1:], strict=True)
        ]
        steps = f";\n    {helper.name}({', '.join(['&made', *(name for name, _, _ in given)])});"
    spelled = module.declaration(type_, what=caller.shown(node))
    listed = ", ".join(module.declaration(one, name) for name, one, _ in given) or "void"
    definition = f"static {spelled} NAME({listed})\n{{\n    {spelled} made{steps}\n    return made;\n}}"
    return f"{module.helper(f'new_{spelled}', definition)}({', '.join(caller.argument(one) for _, _, one in given)})"


def _is_for(constructor: ir.Call, made: Expr) -> bool:
    """And not for one of its members."""
    return isinstance(this := constructor.arguments[0], ir.AddressOf) and this.operand is made


def can_bind(reference: Reference, value: Expr) -> bool:
    """Whether a value is a place that has an address, and not a temporary."""
    whole = value
    while isinstance(whole, ir.Member):
        whole = whole.base
    is_place = isinstance(whole, ir.Name | ir.Index) or (
        isinstance(whole, ir.Conditional) and not reference.const
    )
    return is_place and same_layout(value.type, reference.to)


def is_copied(symbol: Symbol, function: Function) -> bool:
    """A `const` reference can be a copy if nothing in the function could change what it refers to."""
    type_ = symbol.type
    if not isinstance(type_, Reference) or not type_.const or not isinstance(type_.to, Scalar | Struct):
        return False
    parts = {one for _, one in c_types.scalars(type_.to)}
    stored = {one for written in _stored_types(function, set()) for _, one in c_types.scalars(written)}
    return (
        function.modelled
        or is_constructor(function)
        or not any(same_layout(one, other) for one in parts for other in stored)
    )


def _stored_types(function: Function, seen: set[Function]) -> Iterator[Type]:
    """Of what it and its callees store outside their own variables."""
    seen.add(function)
    own = {
        one
        for one in (*function.parameters, *flow.declared(function.body))
        if not isinstance(one.type, Reference)
    }
    for node in ir.walk(function.body):
        if isinstance(node, ir.Assign) and flow.holder(node.target) not in own:
            yield node.target.type
        inner = callee(node) if isinstance(node, ir.Call) and not node.effect else None
        # A constructor stores only to the object that it makes.
        if inner and inner not in seen and not is_constructor(inner):
            yield from _stored_types(inner, seen)


def is_constructor(function: Function) -> bool:
    owner = pointee(this.type) if (this := this_of(function)) else None
    return isinstance(owner, Struct) and function.name.endswith(f"::{owner.name}")
