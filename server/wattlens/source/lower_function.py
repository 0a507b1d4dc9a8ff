"""Function declarations to IR, and the choice among overloads and templates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node

from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Function, Symbol
from wattlens.ir.types import (
    INT,
    VOID,
    Array,
    Pointer,
    Reference,
    Scalar,
    Struct,
    Type,
    Unresolved,
    decayed,
    promoted,
    referent,
    same_layout,
)
from wattlens.source import lower_expression, lower_statement, lower_type
from wattlens.source.context import Context, Meaning, span
from wattlens.source.outline import Entry, declared_name, function_declarator, has_word

if TYPE_CHECKING:
    from wattlens.source.resolver import Resolver

_OPEN = "template parameter "


class Overload(NamedTuple):
    entry: Entry
    owner: Struct | None
    resolver: Resolver


class Chosen(NamedTuple):
    function: Function
    defaults: tuple[Expr, ...]
    """For the arguments that the call leaves out."""
    is_known: bool
    """The body is at hand, and no override can run in its place."""
    entry: Entry | None = None
    """The declaration, if its definition may be in another file."""


def parameter_nodes(declarator: Node | None) -> list[Node]:
    found = function_declarator(declarator)
    listed = found.child_by_field_name("parameters") if found else None
    return [node for node in listed.children if node.is_named or node.type == "..."] if listed else []


def declare_parameters(nodes: list[Node], context: Context) -> list[Symbol]:
    symbols = []
    for node in nodes:
        if node.type in ("...", "variadic_parameter", "variadic_parameter_declaration", "ERROR"):
            continue
        declarator = node.child_by_field_name("declarator")
        name = node if node.type == "identifier" else declared_name(declarator)[0]
        name_text = context.source(name) if name else ""
        type_ = INT if name is node else lower_type.parameter_type(node, declarator, context)
        if node.has_error:
            type_ = Unresolved(context.source(node))
        if type_ != VOID:
            symbols.append(Symbol(name_text, type_, "parameter", is_shared=context.is_shared(node)))
            if declarator is not None and declarator.type == "array_declarator":
                declared = lower_type.declared_type(node, declarator, context)
                symbols[-1].declared_length = getattr(declared, "length", None)
            context.declare(name_text, symbols[-1])
    return symbols


def definition(entry: Entry, resolver: Resolver) -> Function:
    """A function by itself, with any template parameters left open."""
    class_entry = resolver.class_of(entry)
    if class_entry is None and entry.in_class and entry.node.parent and entry.node.parent.parent:
        specifier = entry.node.parent.parent
        class_entry = Entry(
            entry.namespace[-1], "struct", specifier, None, entry.outline, entry.namespace[:-1]
        )
    owner = class_entry and lower_type.named_type(class_entry, resolver.context_of(class_entry), [])
    return instantiate(Overload(entry, owner if isinstance(owner, Struct) else None, resolver), {})


def instantiate(overload: Overload, given: dict[str, Meaning]) -> Function:
    entry, owner, resolver = overload
    key = (entry, owner, *((name, lower_type.meaning_key(meaning)) for name, meaning in given.items()))
    if key not in resolver.functions:
        with _declaring(overload):
            resolver.functions[key] = _lower(entry, _context(overload, given))
    return resolver.functions[key]


@contextmanager
def _declaring(overload: Overload) -> Iterator[None]:
    overload.resolver.declaring.append(overload.entry)
    try:
        yield
    finally:
        overload.resolver.declaring.pop()


def is_being_declared(overloads: Sequence[Overload]) -> bool:
    """A declaration may call its own name, as in `decltype(f(x.next))`. Following that call would never end."""
    return any(one.entry in one.resolver.declaring for one in overloads)


def _context(overload: Overload, given: dict[str, Meaning]) -> Context:
    entry, owner, resolver = overload
    context = resolver.context_of(entry)
    if owner is not None:
        info = resolver.classes[owner]
        context = resolver.context_of(entry, info.bindings)
        context.owner, context.namespace = owner, info.scope
        context.this = Symbol("this", Pointer(owner), "parameter")
        if not entry.in_class and info.entry.template:
            # Outside its class, a method may give the class's parameters other names.
            theirs = [info.bindings[name] for name, _ in lower_type.template_parameters(info.entry)]
            given = dict(
                zip((name for name, _ in lower_type.template_parameters(entry)), theirs, strict=False)
            )
    lower_type.bind_template(entry, context, given)
    return context.nested()


def _lower(entry: Entry, context: Context) -> Function:
    parameters = declare_parameters(parameter_nodes(entry.declarator), context)
    returns = return_type(
        entry.declarator, lower_type.declared_type(entry.node, entry.declarator, context), context
    )
    body = entry.body

    def lower_body() -> ir.Stmt:
        assert body is not None
        returned = context.nested()
        returned.declare("return", returns)
        prologue = lower_statement.member_initialisers(entry, context)
        return ir.Block(span(body), (*prologue, lower_statement.statement(body, returned)))

    scopes = entry.namespace[len(entry.outline.namespace) :]
    return Function(
        "::".join((*scopes, entry.name)),
        (context.this, *parameters) if context.this else tuple(parameters),
        returns,
        entry.outline.text,
        lower_body,
        has_loops=body is not None and entry.outline.contains_loops(body),
        modelled=entry.outline.modelled,
        interface=entry.interface,
        origin=entry,
    )


def return_type(declarator: Node | None, declared: Type, context: Context) -> Type:
    found = function_declarator(declarator)
    for child in found.named_children if found else ():
        if child.type == "trailing_return_type":
            return lower_type.described_type(child.named_children[0], context)
    return declared


def choose(
    overloads: Sequence[Overload], arguments: Sequence[Expr], explicit: Sequence[Meaning]
) -> Chosen | None:
    """None if no overload fits, or if several do and the rules known here cannot tell them apart."""
    if is_being_declared(overloads):
        return None
    fitting: dict[tuple[Type, ...], list[tuple[Overload, Function]]] = {}
    for overload in overloads:
        given = _deduce(overload, arguments, explicit)
        if given is not None:
            function = instantiate(overload, given)
            parameters = function.parameters[overload.owner is not None :]
            signature = tuple(_signature_type(symbol.type) for symbol in parameters)
            fitting.setdefault(signature, []).append((overload, function))
    scored = []
    for signature, declarations in fitting.items():
        defaults = _defaults(declarations, len(arguments), len(signature))
        costs = [
            _conversion_cost(argument, type_) for argument, type_ in zip(arguments, signature, strict=False)
        ]
        is_c = not declarations[0][0].resolver.context_of(declarations[0][0].entry).cpp
        if defaults is not None and (None not in costs or is_c):
            scored.append((sum(cost or 0 for cost in costs), defaults, declarations))
    scored.sort(key=lambda option: option[0])
    if not scored or (len(scored) > 1 and scored[0][0] == scored[1][0]):
        return None
    _, defaults, declarations = scored[0]
    if _is_ambiguous([overload.entry for overload, _ in declarations]):
        return None
    overload, function = min(declarations, key=lambda declared: _preference(declared[0].entry))
    is_virtual = any(_is_virtual(other.entry) for other, _ in declarations)
    has_body = overload.entry.body is not None and not overload.entry.outline.unclosed
    is_prototype = overload.entry.body is None and not is_virtual
    return Chosen(function, defaults, has_body and not is_virtual, overload.entry if is_prototype else None)


def _signature_type(type_: Type) -> Type:
    """Equal for a prototype and its definition, whichever file each is in and however it spells its types."""
    if isinstance(type_, Scalar):
        return Scalar("", type_.kind, type_.bits, type_.signed)
    if isinstance(type_, Pointer):
        return Pointer(_signature_type(type_.to))
    if isinstance(type_, Array):
        return Array(_signature_type(type_.of), type_.length)
    return Reference(_signature_type(type_.to)) if isinstance(type_, Reference) else type_


def _is_ambiguous(entries: list[Entry]) -> bool:
    """Signatures that are equal here may differ by `const`, `&&`, an enum, or a specialisation's arguments."""
    if any(entry.template is not None and entry.template.named_child_count == 0 for entry in entries):
        return True
    plain = [entry for entry in entries if entry.template is None] or entries
    bodies = {"".join(entry.outline.source(body).split()) for entry in plain if (body := entry.body)}
    return len(bodies) > 1


def _preference(entry: Entry) -> tuple[bool, bool]:
    """Among equal signatures: one that is no function template, and then one with a body."""
    is_member_outside = len(entry.namespace) > len(entry.outline.namespace) and not entry.in_class
    return entry.template is not None and not is_member_outside, entry.body is None


def _is_virtual(entry: Entry) -> bool:
    parameters = function_declarator(entry.declarator)
    if parameters is not None and has_word(parameters, "final"):
        return False
    return has_word(entry.node, "virtual") or (parameters is not None and has_word(parameters, "override"))


def _defaults(
    declarations: list[tuple[Overload, Function]], given: int, wanted: int
) -> tuple[Expr, ...] | None:
    for overload, _ in declarations:
        nodes = parameter_nodes(overload.entry.declarator)
        if given >= wanted:
            if given == wanted or (nodes and "..." in overload.entry.outline.source(nodes[-1])):
                return ()
            continue
        values = [node.child_by_field_name("default_value") for node in nodes[given:]]
        if all(values):
            with _declaring(overload):
                context = _context(overload, {})
                return tuple(lower_expression.expression(value, context) for value in values)
    return None


def _conversion_cost(argument: Expr, parameter: Type) -> int | None:
    wanted = referent(parameter)
    actual = argument.type if isinstance(wanted, Array) else decayed(argument.type)
    if same_layout(actual, wanted) or isinstance(actual, Unresolved) or isinstance(wanted, Unresolved):
        return 0
    if isinstance(actual, Scalar) and isinstance(wanted, Scalar):
        is_promotion = same_layout(promoted(actual), wanted) or (actual.kind == wanted.kind == "float")
        return 1 if is_promotion and wanted.bits > actual.bits else 2
    if isinstance(wanted, Pointer):
        is_null = isinstance(argument, ir.Constant) and argument.value == 0
        return 2 if is_null or isinstance(actual, Pointer) else None
    return 4 if isinstance(wanted, Struct) else None


def _deduce(
    overload: Overload, arguments: Sequence[Expr], explicit: Sequence[Meaning]
) -> dict[str, Meaning] | None:
    entry, owner, resolver = overload
    parameters = lower_type.template_parameters(entry)
    if not parameters or (owner and not entry.in_class and resolver.classes[owner].entry.template):
        return {}
    given = dict(zip((name for name, _ in parameters), explicit, strict=False))
    open_ = {name: Unresolved(_OPEN + name) for name, _ in parameters if name not in given}
    pattern = instantiate(overload, {**open_, **given})
    for symbol, argument in zip(pattern.parameters[owner is not None :], arguments, strict=False):
        is_reference = isinstance(symbol.type, Reference)
        _unify(
            referent(symbol.type), argument.type if is_reference else decayed(argument.type), given, resolver
        )
    return given if all(name in given or "optional" in node.type for name, node in parameters) else None


def _unify(pattern: Meaning, actual: Meaning, found: dict[str, Meaning], resolver: Resolver) -> None:
    if isinstance(pattern, Unresolved) and pattern.name.startswith(_OPEN):
        found.setdefault(pattern.name.removeprefix(_OPEN), actual)
    elif isinstance(pattern, Pointer) and isinstance(actual, Pointer):
        _unify(pattern.to, actual.to, found, resolver)
    elif isinstance(pattern, Struct) and isinstance(actual, Struct) and actual in resolver.classes:
        ours, theirs = resolver.classes[pattern], resolver.classes[actual]
        if ours.entry.node == theirs.entry.node:
            for name, _ in lower_type.template_parameters(ours.entry):
                _unify(ours.bindings[name], theirs.bindings[name], found, resolver)
