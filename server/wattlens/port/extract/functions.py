"""The user's functions that a loop calls, as static functions of plain C."""

from __future__ import annotations

from collections.abc import Sequence

from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Function, Symbol
from wattlens.ir.types import AUTO, VOID, Pointer, Reference, Type, decayed, referent
from wattlens.port import c_types
from wattlens.port.extract.calls import Helper, can_bind, is_constructor, is_copied, is_taken_apart
from wattlens.port.extract.expressions import local_name
from wattlens.port.extract.initial import has_defaults, initialiser
from wattlens.port.extract.module import Module, not_portable
from wattlens.port.extract.scope import Scope
from wattlens.port.extract.statements import Statements, own_names
from wattlens.port.text import STEP, listed

_OPERATORS = {
    "+": "plus",
    "-": "minus",
    "*": "times",
    "/": "over",
    "=": "equal",
    "[": "at",
    "(": "call",
    "<": "below",
}


def helper_for(function: Function, arguments: Sequence[Expr], module: Module) -> Helper:
    """A reference to a temporary becomes a copy, as nothing else can change that."""
    given = zip(function.parameters, arguments, strict=False)
    copied = frozenset(
        symbol
        for symbol, argument in given
        if isinstance(symbol.type, Reference)
        and not is_taken_apart(symbol.type)
        and (is_copied(symbol, function) or not can_bind(symbol.type, argument))
    )
    known = module.translated
    if (function, copied) not in known:
        known[function, copied] = None
        known[function, copied] = _written(function, copied, module)
    helper = known[function, copied]
    if helper is None:
        raise not_portable(f"{function.name}, which calls itself,", "write it as a loop")
    return helper


def _written(function: Function, copied: frozenset[Symbol], module: Module) -> Helper:
    if function.name == "lambda":
        raise not_portable("a lambda", "make it a function")
    whole = [symbol for symbol in function.parameters if not is_taken_apart(symbol.type)]

    def is_outside(symbol: Symbol) -> bool:
        return symbol.storage == "global" or (symbol in function.parameters and symbol not in whole)

    scope = Scope(module, is_outside, own_names(function.body) | set(map(local_name, whole)), is_helper=True)
    returns = _returns(function)
    writer = Statements(module.text_of(function), scope, returns)
    writer.by_value.update(copied)
    writer.note_jumps(function.body)
    _body(function, writer)
    if scope.swapped:
        raise not_portable(f"swapping vectors in {function.name}", "swap them in the loop itself")
    scope.settle()
    body = _body(function, writer)
    parameters = []
    for position, symbol in enumerate(function.parameters):
        if symbol in whole:
            type_ = _as_pointer(symbol.type) if symbol not in writer.by_value else referent(symbol.type)
            parameters.append(module.declaration(type_, local_name(symbol) or f"unused{position}"))
        parameters += [scope.declaration(path) for path in scope.parameters if path.root is symbol]
    parameters += [
        scope.declaration(path) for path in scope.parameters if path.root not in function.parameters
    ]
    name = module.names.for_function(_in_words(function))
    opening = f"static {module.declaration(_as_pointer(returns), name, f'what {function.name} returns')}("
    module.helpers[function, copied] = "\n".join(
        filter(None, (listed(opening, parameters or ["void"], ")"), "{", body, "}"))
    )
    return Helper(name, function, scope, writer.by_value)


def _in_words(function: Function) -> str:
    owner, is_operator, signs = function.name.partition("operator")
    if is_constructor(function):
        return f"{function.name.rpartition('::')[2]}_init"
    return (
        owner + "_".join(_OPERATORS.get(sign, sign) for sign in signs)
        if is_operator and not signs.isidentifier()
        else function.name
    )


def _body(function: Function, writer: Statements) -> str:
    assert isinstance(function.body, ir.Block)
    *initialisers, block = function.body.statements
    lines = [STEP + writer.synthetic(statement) for statement in initialisers]
    this = function.parameters[0] if is_constructor(function) else None
    if this and has_defaults(owner := c_types.innermost(this.type)):
        defaults = f"{writer.module.declaration(owner, 'wattlens_defaults')} = {initialiser(owner)};"
        lines[:0] = [STEP + defaults, f"{STEP}*{local_name(this)} = wattlens_defaults;"]
    return "\n".join((*lines, writer.inside(block, STEP)))


def _as_pointer(type_: Type) -> Type:
    return Pointer(type_.to) if isinstance(type_, Reference) else type_


def _returns(function: Function) -> Type:
    if referent(function.returns) != AUTO:
        return function.returns
    values = (node.value for node in ir.walk(function.body) if isinstance(node, ir.Jump) and node.value)
    type_ = next((decayed(value.type) for value in values), VOID)
    return Reference(type_) if isinstance(function.returns, Reference) else type_
