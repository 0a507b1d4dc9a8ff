"""Calls, overloaded operators, constructors and lambdas to IR."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

from tree_sitter import Node

from wattlens.ir import integers
from wattlens.ir import nodes as ir
from wattlens.ir.library import PURE_EFFECTS, is_overloaded_by_type, known_function
from wattlens.ir.nodes import Expr, Function, Span, Symbol
from wattlens.ir.types import (
    AUTO,
    BOOL,
    INT,
    UNRESOLVED,
    VOID,
    Array,
    Closure,
    Pointer,
    Reference,
    Scalar,
    Struct,
    Type,
    Unresolved,
    common_type,
    decayed,
    is_float,
    referent,
    same_layout,
)
from wattlens.source import lower_expression, lower_function, lower_statement, lower_type
from wattlens.source.context import Captures, Context, Meaning, span
from wattlens.source.outline import Entry, has_word

_CASTS = ("static_cast", "reinterpret_cast", "const_cast")


def call(node: Node, context: Context) -> Expr:
    callee, listed, at = (
        node.child_by_field_name("function"),
        node.child_by_field_name("arguments"),
        span(node),
    )
    if callee is None or listed is None:
        return lower_expression.opaque(node, context)
    named = callee.type in ("identifier", "qualified_identifier", "template_function", "primitive_type")
    parts = context.outline.qualified_name(callee) if named else []
    type_ = lower_expression.parenthesised_type(callee, context)
    if parts and parts[0] in _CASTS:
        target = next(iter(lower_type.template_arguments(callee, context)), UNRESOLVED)
        type_ = UNRESOLVED if isinstance(target, Symbol | ir.Constant) else target
    elif parts and not context.resolver.lookup(parts, context, ("variable",)):
        type_ = lower_type.type_by_name(callee, context) if context.cpp else None
    if isinstance(type_, Struct) and context.cpp:
        return temporary(type_, listed, at, context)
    arguments = [lower_expression.expression(argument, context) for argument in listed.named_children]
    if type_ is not None:
        if len(arguments) > 1:
            return ir.Aggregate(type_, at, tuple((None, argument) for argument in arguments))
        return lower_expression.cast(
            type_, arguments[0] if arguments else ir.Constant(INT, at, 0), at, context
        )
    if shape := next((child for child in node.named_children if child.type == "kernel_call_syntax"), None):
        launch = _configuration(callee, parts, shape, arguments, context)
        return replace(
            _unknown_call(f"{context.source(callee)}<<<>>>", arguments, at, context), launch=launch
        )
    if callee.type == "field_expression" and (field := callee.child_by_field_name("field")):
        target_object = lower_expression.accessed_object(callee, context)
        name = context.outline.qualified_name(field)[-1]
        if not isinstance(target_object.type, Struct) or name not in target_object.type.fields:
            return method_call(
                target_object, name, arguments, at, context, lower_type.template_arguments(field, context)
            )
    elif parts and not _names_an_object(parts, context):
        return _named_call(callee, parts, arguments, at, context)
    value = lower_expression.expression(callee, context)
    if isinstance(value.type, Closure):
        return _resolved(lower_function.Chosen(value.type.function, (), True), None, arguments, at, context)
    if isinstance(value.type, Struct):
        return method_call(value, "operator()", arguments, at, context)
    return _unknown_call(" ".join(context.source(callee).split()), [*arguments, value], at, context)


def _configuration(
    callee: Node, parts: list[str], shape: Node, arguments: list[Expr], context: Context
) -> ir.Configuration | None:
    if not parts or shape.named_child_count < 2:
        return None
    entries = context.resolver.lookup(parts, context, ("function",))
    overloads = [lower_function.Overload(entry, None, context.resolver) for entry in entries]
    chosen = lower_function.choose(overloads, arguments, lower_type.template_arguments(callee, context))
    grid, block = (lower_expression.expression(part, context) for part in shape.named_children[:2])
    return ir.Configuration(parts[-1], chosen.function if chosen else None, grid, block)


def _names_an_object(parts: list[str], context: Context) -> bool:
    if len(parts) == 1 and (context.local(parts[0]) or (context.owner and parts[0] in context.owner.fields)):
        return True
    return bool(context.resolver.lookup(parts, context, ("variable",)))


def _named_call(callee: Node, parts: list[str], arguments: list[Expr], at: Span, context: Context) -> Expr:
    name, resolver = parts[-1], context.resolver
    explicit = lower_type.template_arguments(callee, context)
    scope = lower_type.scope_of(callee, context) if len(parts) > 1 else context.owner
    if scope is not None and (methods := _methods(scope, name, context)):
        this = (
            lower_expression.use(context.this, at) if context.this else ir.Constant(Pointer(scope), at, None)
        )
        chosen = lower_function.choose(methods, arguments, explicit)
        if chosen and not _overrides_virtual(scope, name, context):
            return _resolved(chosen, this, arguments, at, context)
        return _unknown_call(name, [this, *arguments], at, context)
    entries = resolver.lookup(parts, context, ("function",))
    overloads = [lower_function.Overload(entry, None, resolver) for entry in entries]
    if resolver.needs_class(entries) or lower_function.is_being_declared(overloads):
        return _unknown_call("::".join(parts), arguments, at, context)
    if (
        not any(entry.body for entry in entries)
        and parts[:-1] in ([], [""], ["std"], ["cv"])
        and (known := library_call(name, arguments, at, context, declared=bool(entries)))
    ):
        if explicit and isinstance(explicit[0], Scalar) and name in ("min", "max", "clamp"):
            known = replace(known, type=explicit[0])
        return (
            known
            if _fits_prototypes(known, entries, context)
            else _unknown_call(name, arguments, at, context)
        )
    chosen = lower_function.choose(overloads, arguments, explicit)
    if chosen and not (name == "swap" and chosen.function.modelled and _owns_heap(arguments[0].type)):
        return _resolved(chosen, None, arguments, at, context)
    return _unknown_call(name, arguments, at, context)


def _fits_prototypes(known: Expr, entries: list[Entry], context: Context) -> bool:
    """The user's `void log(int level)` is not the library's."""
    returned = (lower_function.definition(entry, context.resolver).returns for entry in entries)
    is_pure = getattr(known, "effect", None) in PURE_EFFECTS
    return not is_pure or all(
        isinstance(type_, Scalar) and is_float(type_) == is_float(known.type) for type_ in returned
    )


def _owns_heap(type_: Type) -> bool:
    return isinstance(type_, Struct) and type_.owns_heap


def _defined_elsewhere(chosen: lower_function.Chosen, context: Context) -> Function | None:
    declared = chosen.entry
    assert declared is not None
    wanted = [referent(symbol.type) for symbol in chosen.function.parameters]
    found = [
        lower_function.definition(entry, resolver)
        for resolver, entry in context.resolver.find_elsewhere(declared.name)
        if entry.namespace[-1:] == declared.namespace[-1:] and entry.template is None
    ]
    matching = [
        function
        for function in found
        if len(function.parameters) == len(wanted)
        and all(map(same_layout, (referent(symbol.type) for symbol in function.parameters), wanted))
    ]
    return matching[0] if len(matching) == 1 else None


def library_call(
    name: str, arguments: Sequence[Expr], at: Span, context: Context, declared: bool = False
) -> Expr | None:
    opencl = context.outline.language == "opencl"
    known = known_function(name, opencl, declared)
    if known is None:
        return None
    types = [decayed(argument.type) for argument in arguments]
    if known.effect in PURE_EFFECTS and not (types and all(_is_number(type_, context) for type_ in types)):
        return None
    returns = known.returns or (
        types[0] if known.effect == "same" and types else reduce(common_type, [*types, INT])
    )
    if is_overloaded_by_type(name) and (context.cpp or opencl):
        floats: list[Type] = [type_ for type_ in types if is_float(type_) or isinstance(type_, Struct)]
        # In C++, an integer among the arguments selects the double version.
        returns = reduce(common_type, floats) if floats and (opencl or len(floats) == len(types)) else returns
    if isinstance(returns, Struct) and name in ("abs", "dot", "length", "distance"):
        returns = next(iter(returns.fields.values()))
    return ir.Call(returns, at, name, tuple(arguments), None, known.effect)


def _is_number(type_: Type, context: Context) -> bool:
    """Short vectors, pixels and complex numbers count: their operators only compute."""
    if isinstance(type_, Struct):
        info = context.resolver.classes.get(type_)
        holds_pointers = any(isinstance(field, Pointer) for field in type_.fields.values())
        return (
            bool(info and info.entry.outline.modelled)
            and not holds_pointers
            and not type_.owns_heap
            and (type_.name not in ("array", "pair"))
        )
    return isinstance(type_, Scalar) or (isinstance(type_, Unresolved) and not context.cpp)


def _unknown_call(name: str, arguments: Sequence[Expr], at: Span, context: Context) -> ir.Call:
    if context.cpp:
        # Any parameter may be a reference.
        for argument in arguments:
            lower_expression.mark_address_taken(argument)
    return ir.Call(UNRESOLVED, at, name, tuple(arguments))


def _resolved(
    chosen: lower_function.Chosen, this: Expr | None, arguments: Sequence[Expr], at: Span, context: Context
) -> Expr:
    function = chosen.function
    passed = [
        *([this] if this else []),
        *arguments,
        *(replace(default, span=at) for default in chosen.defaults),
    ]
    for position, symbol in enumerate(function.parameters[: len(passed)]):
        passed[position] = converted(passed[position], referent(symbol.type), context)
        if isinstance(symbol.type, Reference) and not symbol.type.const:
            lower_expression.mark_address_taken(passed[position])
    returns = _deduced_return(function, context) if chosen.is_known else function.returns
    result = ir.Call(returns, at, function.name, tuple(passed), function if chosen.is_known else None)
    if not chosen.is_known and chosen.entry:
        result = replace(result, find_elsewhere=partial(_defined_elsewhere, chosen, context))
    if isinstance(returns, Reference):
        return ir.Index(returns.to, at, replace(result, type=Pointer(returns.to)), None)
    return result


def _deduced_return(function: Function, context: Context) -> Type:
    if referent(function.returns) != AUTO or function in context.resolver.deducing:
        return function.returns
    context.resolver.deducing.add(function)
    returned = (node.value for node in ir.walk(function.body) if isinstance(node, ir.Jump) and node.value)
    type_ = next((decayed(value.type) for value in returned), VOID)
    context.resolver.deducing.remove(function)
    return Reference(type_) if isinstance(function.returns, Reference) else type_


def _methods(struct: Struct, name: str, context: Context) -> list[lower_function.Overload]:
    members = context.resolver.members(struct, name)
    return [
        lower_function.Overload(entry, owner, context.resolver)
        for entry, owner in members
        if entry.kind == "function"
    ]


def method_call(
    target: Expr,
    name: str,
    arguments: Sequence[Expr],
    at: Span,
    context: Context,
    explicit: Sequence[Meaning] = (),
) -> Expr:
    if not isinstance(target.type, Struct):
        return lower_expression.not_understood(target, at, *arguments)
    chosen = lower_function.choose(_methods(target.type, name, context), arguments, explicit)
    if chosen and chosen.function.modelled:
        # A library's accessor keeps no pointer to its object.
        return _resolved(
            chosen, ir.AddressOf(Pointer(target.type), target.span, target), arguments, at, context
        )
    this = lower_expression.address_of(target, target.span)
    if chosen and not _overrides_virtual(target.type, name, context):
        return _resolved(chosen, this, arguments, at, context)
    return _unknown_call(f"{target.type.name}::{name}", [this, *arguments], at, context)


def _overrides_virtual(struct: Struct, name: str, context: Context) -> bool:
    """Or may do, for all that is known of its bases."""
    return context.resolver.classes[struct].has_unknown_base or any(
        _overrides_virtual(base, name, context)
        or any(has_word(method.entry.node, "virtual") for method in _methods(base, name, context))
        for base in struct.bases
    )


def operator_call(op: str, operands: tuple[Expr, ...], at: Span, context: Context) -> Expr:
    name, first = f"operator{op}", operands[0]
    types = [operand.type for operand in operands]
    for operand in operands:
        if isinstance(operand.type, Unresolved):
            return lower_expression.not_understood(
                operand, at, *(other for other in operands if other is not operand)
            )
    if isinstance(first.type, Struct) and _methods(first.type, name, context):
        return method_call(first, name, operands[1:], at, context)
    entries = context.resolver.lookup([name], context, ("function",))
    overloads = [lower_function.Overload(entry, None, context.resolver) for entry in entries]
    if chosen := lower_function.choose(overloads, operands, ()):
        return _resolved(chosen, None, operands, at, context)
    if not all(_is_number(type_, context) for type_ in types) or op in ("[]", "->"):
        return _unknown_call(name, operands, at, context)
    struct = next(type_ for type_ in types if isinstance(type_, Struct))
    if op.endswith("=") and op not in integers.COMPARISONS:
        return ir.Assign(first.type, at, op[:-1], first, operands[1])
    if len(operands) == 1:
        return ir.Unary(struct, at, op, first)
    return ir.Binary(BOOL if op in integers.COMPARISONS else struct, at, op, first, operands[1])


def has_constructor(struct: Struct, context: Context) -> bool:
    return context.cpp and bool(_methods(struct, struct.name, context))


def _is_defaulted(struct: Struct, context: Context) -> bool:
    """Whether it has `Name() = default`."""
    entries = (method.entry for method in _methods(struct, struct.name, context))
    return any(
        not lower_function.parameter_nodes(entry.declarator)
        and any(part.type == "default_method_clause" for part in entry.node.children)
        for entry in entries
    )


def runs_constructors(type_: Type, context: Context) -> bool:
    """Whether making one runs code of the user's, for itself or for a part."""
    if isinstance(type_, Array):
        return runs_constructors(type_.of, context)
    if not context.cpp or not isinstance(type_, Struct):
        return False
    own = [method.entry for method in _methods(type_, type_.name, context)]
    has_code = any(
        not entry.outline.modelled and (entry.body is None or entry.body.named_children) for entry in own
    )
    return has_code or any(runs_constructors(field, context) for field in type_.fields.values())


def converted(value: Expr, wanted: Type, context: Context) -> Expr:
    """Makes the conversions that run code explicit."""
    if not context.cpp or isinstance(wanted, Unresolved) or same_layout(value.type, wanted):
        return value
    if isinstance(wanted, Struct) and not (
        isinstance(value.type, Struct) and value.type.derives_from(wanted)
    ):
        return _temporary(wanted, [value], value.span, context)
    is_unknown_object = isinstance(value.type, Unresolved) and isinstance(
        value, ir.Name | ir.Member | ir.Index
    )
    if (isinstance(value.type, Struct) or is_unknown_object) and isinstance(wanted, Scalar | Pointer):
        return lower_expression.not_understood(value, value.span)
    return value


def construct(target: Expr, arguments: Sequence[Expr], at: Span, context: Context) -> list[ir.Stmt]:
    """Initialises an object that has just been declared."""
    type_ = target.type
    if len(arguments) == 1 and (not isinstance(type_, Struct) or same_layout(arguments[0].type, type_)):
        return [ir.Evaluate(at, lower_expression.assign("", target, arguments[0], at, context))]
    if not isinstance(type_, Struct):
        return [ir.Evaluate(at, lower_expression.not_understood(target, at, *arguments))] if arguments else []
    if has_constructor(type_, context) and (arguments or not _is_defaulted(type_, context)):
        return [ir.Evaluate(at, method_call(target, type_.name, arguments, at, context))]
    if arguments:
        return [
            ir.Evaluate(
                at,
                _unknown_call(type_.name, [lower_expression.address_of(target, at), *arguments], at, context),
            )
        ]
    return default_members(target, at, context)


def default_members(target: Expr, at: Span, context: Context, skipped: Sequence[str] = ()) -> list[ir.Stmt]:
    """Runs the default constructors of a class's members; their own defaults count as unknown values."""
    statements: list[ir.Stmt] = []
    assert isinstance(target.type, Struct)
    for name, type_ in target.type.fields.items() if context.cpp else ():
        if name not in skipped:
            statements += construct_default(ir.Member(type_, at, target, name), at, context)
    for base in target.type.bases:
        if base.name not in skipped and has_constructor(base, context):
            statements.append(
                ir.Evaluate(
                    at, _unknown_call(base.name, [lower_expression.address_of(target, at)], at, context)
                )
            )
    return statements


def construct_default(target: Expr, at: Span, context: Context) -> list[ir.Stmt]:
    """An array's elements all run the same constructor, so the first stands for them."""
    while isinstance(target.type, Array):
        target = ir.Index(target.type.of, at, target, None)
    return construct(target, (), at, context) if isinstance(target.type, Struct) else []


def constructor_arguments(listed: Node, type_: Type, context: Context) -> list[Expr]:
    arguments = [lower_expression.expression(item, context) for item in listed.named_children]
    if (
        listed.type == "initializer_list"
        and isinstance(type_, Struct)
        and type_.name == "vector"
        and type_.owns_heap
    ):
        # Braces list a vector's elements, so their number is its size.
        effects = tuple(ir.Evaluate(item.span, item) for item in arguments)
        return [ir.Sequence(INT, span(listed), effects, ir.Constant(INT, span(listed), len(arguments)))]
    return arguments


def temporary(type_: Struct, listed: Node, at: Span, context: Context) -> Expr:
    return _temporary(type_, constructor_arguments(listed, type_, context), at, context)


def _temporary(type_: Struct, arguments: Sequence[Expr], at: Span, context: Context) -> Expr:
    symbol = Symbol(type_.name, type_, "local")
    made = lower_expression.use(symbol, at)
    if (
        len(arguments) == 1
        and getattr(arguments[0], "name", "").startswith(f"{type_.name}::")
        and arguments[0].type == UNRESOLVED
    ):
        # A method that is not modelled, whose result is stored as another of its class.
        return replace(arguments[0], type=type_)
    if (
        len(arguments) == 1
        and isinstance(arguments[0].type, Struct | Unresolved)
        and not same_layout(arguments[0].type, type_)
        and type_.name != "span"
    ):
        # A converting constructor could lead back here without end.
        unknown = _unknown_call(type_.name, arguments, at, context)
        return replace(unknown, type=type_)
    return ir.Sequence(
        type_, at, (ir.Declare(at, symbol, None), *construct(made, arguments, at, context)), made
    )


def closure(node: Node, context: Context) -> Expr:
    listed, body = node.child_by_field_name("captures"), node.child_by_field_name("body")
    items = [item.strip() for item in context.source(listed)[1:-1].split(",")] if listed else []
    if body is None or any(item != "=" and ("=" in item or "*" in item) for item in items):
        return lower_expression.opaque(node, context, what="a lambda with initialised captures")
    named = {item.lstrip("& "): not item.startswith("&") for item in items}
    captures = Captures(len(context.scopes), "=" in items, named)
    inside = replace(context.nested(), lambdas=(*context.lambdas, captures)).nested()
    declarator = node.child_by_field_name("declarator")
    parameters = lower_function.declare_parameters(lower_function.parameter_nodes(declarator), inside)
    returns = lower_function.return_type(declarator, AUTO, inside)
    inside.declare("return", returns)
    lowered = lower_statement.statement(body, inside)
    at = span(node)
    function = Function(
        "lambda",
        tuple(parameters),
        returns,
        context.outline.text,
        lambda: lowered,
        context.outline.contains_loops(body),
    )
    copies = [
        replace(copy, span=at, value=replace(copy.value, span=at)) for copy in captures.copies if copy.value
    ]
    type_ = Closure(function)
    return ir.Sequence(type_, at, (*copies, ir.LambdaBody(at, function)), ir.Constant(type_, at, None))
