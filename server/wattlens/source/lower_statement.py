"""Statements and local declarations to IR."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from tree_sitter import Node

from wattlens.ir import nodes as ir
from wattlens.ir.constants import constant_value
from wattlens.ir.nodes import Expr, Stmt, Symbol
from wattlens.ir.types import (
    AUTO,
    INT,
    LONG,
    SIZE_T,
    UNRESOLVED,
    Array,
    Pointer,
    Reference,
    Struct,
    Type,
    Unresolved,
    decayed,
    is_integer,
    pointee,
    referent,
)
from wattlens.source import lower_call, lower_expression, lower_function, lower_type
from wattlens.source.context import Context, span
from wattlens.source.lexer import IDENTIFIER
from wattlens.source.outline import CLASS_NODES, Entry, declared_name, has_word, parse

_BODY_FIELDS = ("body", "consequence", "alternative")
_MARK_WITHIN = 200
_HARMLESS = ("static_assert_declaration", "namespace_alias_definition")


def statement(node: Node | None, context: Context) -> Stmt:
    if node is None:
        return ir.Block((0, 0), ())
    if node.has_error and not _error_is_in_a_part(node):
        return _opaque(node, context, "syntax-error", "code that does not parse")
    if node.type in _HARMLESS:
        return ir.Block(span(node), ())
    lower = _LOWERINGS.get(node.type)
    return lower(node, context) if lower else _opaque(node, context)


def _error_is_in_a_part(node: Node) -> bool:
    if node.type in ("compound_statement", "else_clause"):
        return not any(child.is_missing for child in node.children)
    bodies = [node.child_by_field_name(name) for name in _BODY_FIELDS]
    return node.type != "ERROR" and all(child in bodies or not child.has_error for child in node.children)


def _opaque(node: Node, context: Context, code: str = "unsupported", what: str = "") -> Stmt:
    return ir.Evaluate(span(node), lower_expression.opaque(node, context, code, what))


def block(node: Node, context: Context) -> ir.Block:
    inside = context.nested()
    return ir.Block(span(node), tuple(statement(child, inside) for child in node.named_children))


def _part(node: Node, field: str, context: Context) -> Stmt:
    return statement(node.child_by_field_name(field), context.nested())


def _expression_statement(node: Node, context: Context) -> Stmt:
    if not node.named_children:
        return ir.Block(span(node), ())
    lowered = lower_expression.expression(node.named_children[0], context)
    if isinstance(lowered, ir.Name) and lowered.symbol.storage == "undeclared":
        # A lone name is a macro from a header that was not found.
        lowered = lower_expression.not_understood(lowered, span(node))
    return ir.Evaluate(span(node), lowered)


def _using(node: Node, context: Context) -> Stmt:
    """`using a::f` is not followed, so `f` becomes unknown if it could be taken for another."""
    *scope, name = context.outline.qualified_name(node.named_children[-1])
    others = (entry for entry in context.resolver.named(name) if not entry.in_class)
    if not has_word(node, "namespace") and any(list(entry.namespace[-1:]) != scope[-1:] for entry in others):
        context.declare(name, Symbol(name, Unresolved(name), "local"))
    return ir.Block(span(node), ())


def _local_types(node: Node, context: Context) -> Stmt:
    specifier = node.child_by_field_name("type")
    if node.type == "declaration" and (specifier is None or specifier.child_by_field_name("body") is None):
        return ir.Block(span(node), ())
    for entry in context.outline.declared_by(node, context.namespace):
        if entry.kind not in ("variable", "function") and not entry.in_class:
            meaning = context.resolver.lower(entry, context)
            if context.cpp or entry.kind != "struct":
                context.declare(entry.name, meaning)
        elif entry.kind == "function" and entry.in_class:
            # A local class's methods are in no index, so nothing is known about using it.
            context.declare(entry.namespace[-1], Unresolved(entry.namespace[-1]))
    return ir.Block(span(node), ())


def _declaration(node: Node, context: Context) -> Stmt:
    _local_types(node, context)
    statements: list[Stmt] = []
    for declarator in node.children_by_field_name("declarator"):
        statements += _declare(node, declarator, declarator.child_by_field_name("value"), context)
    return ir.Declaration(span(node), tuple(statements))


def _declare(node: Node, declarator: Node, value: Node | None, context: Context) -> list[Stmt]:
    name_node, is_function = declared_name(declarator)
    if name_node is None:
        return [_opaque(node, context)]
    name, at = context.source(name_node), span(declarator)
    type_ = lower_type.declared_type(node, declarator, context)
    if is_function and (value := _constructor_call(declarator, context)) is None:
        return []
    if name_node.type == "structured_binding_declarator":
        lowered = _opaque(node, context)
        for word in IDENTIFIER.findall(name):
            context.declare(word, Symbol(word, UNRESOLVED, "local"))
        return [lowered]
    if has_word(node, "extern") and not has_word(node, "__shared__"):
        entries = context.resolver.lookup([name], context, ("variable",))
        known = (
            context.resolver.meaning(entries)
            if entries
            else Symbol(name, type_, "global", linkage=f"::{name}")
        )
        context.declare(name, known)
        return []
    if has_word(node, "extern"):
        # All of a kernel's `extern __shared__` arrays are the same memory.
        type_ = Unresolved("of a second extern __shared__ array") if context.local("extern shared") else type_
        context.declare("extern shared", type_)
    lengths = [ir.Evaluate(at, length) for length in _variable_lengths(declarator, context)]
    const = lower_type.is_const(node, declarator)
    is_shared = context.is_shared(node)
    # In `__local float *p`, it is the floats that the threads share.
    points_into_shared = is_shared and isinstance(type_, Pointer) and not context.cpp
    is_static = has_word(node, "static", "thread_local", "__shared__") and not points_into_shared
    type_ = lower_type.completed(type_, value) if value else type_
    symbol = Symbol(name, type_, "static" if is_static else "local", const, is_shared=is_shared)
    # The preprocessor leaves this mark for `__attribute__((cleanup(f)))`.
    if context.outline.text[max(0, node.start_byte - _MARK_WITHIN) : node.start_byte].rstrip().endswith("@"):
        symbol.is_read_unseen = symbol.address_taken = True
    context.declare(name, symbol)
    is_built = isinstance(type_, Struct) and lower_call.has_constructor(type_, context)
    if value is not None and (
        value.type == "argument_list" or (is_built and value.type == "initializer_list")
    ):
        arguments = lower_call.constructor_arguments(value, type_, context)
        if isinstance(type_, Struct) or len(arguments) != 1:
            made = lower_call.construct(lower_expression.use(symbol, at), arguments, at, context)
            return [ir.Declare(at, symbol, None), *made] if not is_static else []
        initial: Expr | None = arguments[0]
    else:
        initial = value and lower_expression.initialiser(value, referent(type_), context)
    if initial is not None:
        symbol.type = _deduced(type_, initial.type)
        initial = lower_call.converted(initial, referent(symbol.type), context)
        if isinstance(symbol.type, Reference):
            lower_expression.mark_address_taken(initial)
            if getattr(initial, "effect", None) in ("min", "max"):
                # `std::max` gives a reference to one of its arguments.
                for argument in getattr(initial, "arguments", ()):
                    lower_expression.mark_address_taken(argument)
                initial, symbol.type = lower_expression.not_understood(initial, at), UNRESOLVED
        folded = constant_value(initial, symbol.type) if const and is_integer(symbol.type) else None
        if folded is not None:
            context.declare(name, ir.Constant(symbol.type, at, folded))
            return []
    if is_static:
        return _initialise_once(symbol, initial, node, context)
    statements = [*lengths, ir.Declare(at, symbol, initial)]
    if context.cpp and isinstance(symbol.type, Unresolved):
        unknown = ir.Opaque(UNRESOLVED, at, "unknown-type", symbol.type.name)
        return [*statements, ir.Evaluate(at, unknown)]
    if initial is None and context.cpp:
        statements += lower_call.construct_default(lower_expression.use(symbol, at), at, context)
    return statements


def _initialise_once(symbol: Symbol, initial: Expr | None, node: Node, context: Context) -> list[Stmt]:
    """A constant is there before any iteration. In C++, whichever iteration comes first may work a value out."""
    if initial is None:
        return []
    symbol.points_anywhere = isinstance(symbol.type, Pointer) and ir.names_a_variable(initial)
    calls = (
        part
        for part in ir.walk(initial)
        if isinstance(part, ir.Call) and part.effect not in ("simple", "root", "math")
    )
    is_computed = context.cpp and (ir.names_a_variable(initial) or any(calls))
    return (
        [_opaque(node, context, what=f"the first-time initialiser of {symbol.name}")] if is_computed else []
    )


def _variable_lengths(declarator: Node | None, context: Context) -> Iterator[Expr]:
    while declarator is not None:
        if (size := declarator.child_by_field_name("size")) and size.type != "number_literal":
            yield lower_expression.expression(size, context)
        declarator = declarator.child_by_field_name("declarator")


def _deduced(declared: Type, actual: Type) -> Type:
    if declared == AUTO:
        return decayed(actual)
    if isinstance(declared, Reference) and declared.to == AUTO:
        return replace(declared, to=actual)
    if isinstance(declared, Pointer) and declared.to == AUTO:
        return replace(declared, to=pointee(actual) or UNRESOLVED)
    return declared


def _constructor_call(declarator: Node, context: Context) -> Node | None:
    """`vector<float> v(n * m)` parses as a prototype; its parentheses are read again as arguments."""
    parameters = lower_function.parameter_nodes(declarator)
    first = parameters[0].child_by_field_name("type") if parameters else None
    listed = parameters[0].parent if parameters else None
    if (
        not context.cpp
        or first is None
        or listed is None
        or first.type not in ("type_identifier", "qualified_identifier")
    ):
        return None
    if lower_type.type_by_name(first, context) is not None:
        return None
    text = "0+_".rjust(listed.start_byte) + context.source(listed) + ";"
    found = parse(text, context.outline.language).named_descendant_for_byte_range(*span(listed))
    return found if found is not None and found.type == "argument_list" else None


def _condition(node: Node | None, context: Context) -> tuple[list[Stmt], Expr]:
    """What C++ lets a condition declare first, and the value tested."""
    if node is None or node.type != "condition_clause":
        return [], lower_expression.tested(lower_expression.expression(node, context), context)
    first = node.child_by_field_name("initializer")
    before = [statement(first.named_children[0], context)] if first and first.named_children else []
    value = node.child_by_field_name("value")
    declarator = value.child_by_field_name("declarator") if value and value.type == "declaration" else None
    if value is None or declarator is None:
        return before, _condition(value, context)[1]
    declared = _declare(value, declarator, value.child_by_field_name("value"), context)
    tested = lower_expression.tested(
        lower_expression.expression(declared_name(declarator)[0], context), context
    )
    return before, ir.Sequence(tested.type, span(value), tuple(declared), tested)


def _if(node: Node, context: Context) -> Stmt:
    inside = context.nested()
    before, condition = _condition(node.child_by_field_name("condition"), inside)
    clause = node.child_by_field_name("alternative")
    then = _part(node, "consequence", inside)
    otherwise = block(clause, inside) if clause else None
    branch = ir.If(span(node), condition, then, otherwise)
    return ir.Block(span(node), (*before, branch)) if before else branch


def _for(node: Node, context: Context) -> Stmt:
    inside = context.nested()
    first, test, update = (node.child_by_field_name(name) for name in ("initializer", "condition", "update"))
    if first is not None and first.type != "declaration":
        before: Stmt = ir.Evaluate(span(first), lower_expression.expression(first, inside))
    else:
        before = statement(first, inside)
    condition = _condition(test, inside)[1] if test else None
    step = lower_expression.expression(update, inside) if update else None
    return ir.Block(span(node), (before, ir.Loop(span(node), condition, step, _part(node, "body", inside))))


def _while(node: Node, context: Context) -> Stmt:
    inside = context.nested()
    _, condition = _condition(node.child_by_field_name("condition"), inside)
    body = _part(node, "body", inside)
    if context.outline.never_repeats(node):
        jumps = [jump for jump in ir.walk(body) if isinstance(jump, ir.Jump)]
        if any(jump.kind == "continue" for jump in jumps):
            return _opaque(node, context, what="continue inside do { } while (0)")
        return ir.Switch(span(node), condition, ((None, body),))
    return ir.Loop(span(node), condition, None, body, tests_first=node.type != "do_statement")


def _range_for(node: Node, context: Context) -> Stmt:
    """As the standard defines it: a loop from `begin` to `end` of a range that is evaluated once."""
    inside, at = context.nested(), span(node)
    first, declarator = node.child_by_field_name("initializer"), node.child_by_field_name("declarator")
    before = [statement(first.named_children[0], inside)] if first and first.named_children else []
    source = lower_expression.expression(node.child_by_field_name("right"), inside)
    where = source.span
    if isinstance(source, ir.Aggregate) and source.items and not isinstance(source.type, Struct):
        source = replace(source, type=Array(decayed(source.items[0][1].type), len(source.items)))
    holder = Symbol("range", Reference(source.type), "local")
    whole = lower_expression.use(holder, where)
    if isinstance(source.type, Array):
        length = ir.Constant(SIZE_T, where, source.type.length)
        begin, end = whole, lower_expression.binary("+", whole, length, inside)
    else:
        begin, end = (lower_call.method_call(whole, name, (), where, inside) for name in ("begin", "end"))
    cursor, limit = (Symbol(name, decayed(begin.type), "local") for name in ("position", "end"))
    here = lower_expression.use(cursor, where)
    if isinstance(cursor.type, Pointer):
        condition = lower_expression.binary("!=", here, lower_expression.use(limit, where), inside)
        step: Expr | None = ir.Assign(cursor.type, where, "+", here, ir.Constant(INT, where, 1))
    else:
        condition, step = lower_expression.not_understood(source, where), None
    element = lower_expression.dereference(here, inside)
    name = declared_name(declarator)[0]
    type_ = _deduced(lower_type.declared_type(node, declarator, inside), element.type)
    if name is None or name.type == "structured_binding_declarator":
        element = lower_expression.not_understood(element, where)
    words = IDENTIFIER.findall(inside.source(name)) if name else []
    variables = [Symbol(word, type_ if len(words) == 1 else UNRESOLVED, "local") for word in words]
    for variable in variables:
        inside.declare(variable.name, variable)
    element = lower_call.converted(element, referent(type_), inside)
    body = ir.Block(
        at, (*(ir.Declare(where, one, element) for one in variables), _part(node, "body", inside))
    )
    set_up = (
        ir.Declare(where, holder, source),
        ir.Declare(where, cursor, begin),
        ir.Declare(where, limit, end),
    )
    return ir.Block(at, (*before, *set_up, ir.Loop(at, condition, step, body)))


def _switch(node: Node, context: Context) -> Stmt:
    inside = context.nested()
    before, subject = _condition(node.child_by_field_name("condition"), inside)
    body = node.child_by_field_name("body")
    if body is None or body.type != "compound_statement" or body.has_error:
        return _opaque(node, context)
    cases: list[tuple[Expr | None, Stmt]] = []
    for case in body.named_children:
        if case.type != "case_statement":
            lowered = statement(case, inside)
            if cases:
                cases[-1] = cases[-1][0], ir.Block(span(case), (cases[-1][1], lowered))
            else:
                before.append(lowered)
            continue
        value = case.child_by_field_name("value")
        statements = tuple(statement(child, inside) for child in case.named_children if child != value)
        cases.append((value and lower_expression.expression(value, inside), ir.Block(span(case), statements)))
    return ir.Block(span(node), (*before, ir.Switch(span(node), subject, tuple(cases))))


def _return(node: Node, context: Context) -> Stmt:
    if not node.named_children:
        return ir.Jump(span(node), "return")
    returns = context.local("return")
    wanted = UNRESOLVED if returns is None or isinstance(returns, Symbol | ir.Constant) else returns
    value = lower_expression.initialiser(node.named_children[0], referent(wanted), context)
    return ir.Jump(span(node), "return", lower_call.converted(value, referent(wanted), context))


def _labelled(node: Node, context: Context) -> Stmt:
    label, *rest = node.named_children
    return ir.Block(
        span(node),
        (ir.Label(span(label), context.source(label)), *(statement(child, context) for child in rest)),
    )


def _try(node: Node, context: Context) -> Stmt:
    """A handler may start from any point of the body, so it is entered knowing nothing."""
    handlers = []
    body = node.child_by_field_name("body") or node
    for word in set(IDENTIFIER.findall(context.outline.text, body.end_byte)):
        symbol = next((scope[word] for scope in reversed(context.scopes) if word in scope), None)
        if isinstance(symbol, Symbol):
            symbol.is_read_unseen = True
    for clause in node.named_children:
        if clause.type == "catch_clause":
            inside = context.nested()
            listed = clause.child_by_field_name("parameters")
            lower_function.declare_parameters(listed.named_children if listed else [], inside)
            entered = _opaque(node, context, what="a try block")
            handler = ir.Block(span(clause), (entered, _part(clause, "body", inside)))
            handlers.append(ir.If(span(clause), ir.Aggregate(LONG, span(clause), ()), handler, None))
    return ir.Block(span(node), (_part(node, "body", context), *handlers))


def member_initialisers(entry: Entry, context: Context) -> list[Stmt]:
    """What a constructor does before its body."""
    if context.this is None or context.owner is None or entry.name != context.owner.name:
        return []
    at = span(entry.node)
    target = lower_expression.dereference(lower_expression.use(context.this, at), context)
    listed = next(
        (child for child in entry.node.named_children if child.type == "field_initializer_list"), None
    )
    items = {context.source(item.named_children[0]): item for item in listed.named_children} if listed else {}
    statements = (
        [] if entry.outline.modelled else lower_call.default_members(target, at, context, list(items))
    )
    for name in (*(name for name in items if name not in context.owner.fields), *context.owner.fields):
        if (item := items.get(name)) is None:
            continue
        type_ = context.owner.fields.get(name)
        if type_ is None or isinstance(type_, Array):
            statements.append(_opaque(item, context, what=f"the initialiser of {name}"))
            continue
        arguments = lower_call.constructor_arguments(item.named_children[-1], type_, context)
        if isinstance(type_, Reference) and arguments:
            type_, arguments = Pointer(type_.to), [lower_expression.address_of(arguments[0], span(item))]
        statements += lower_call.construct(
            ir.Member(type_, span(item), target, name), arguments, span(item), context
        )
    return statements


_LOWERINGS: dict[str, Callable[[Node, Context], Stmt]] = {
    **dict.fromkeys((*CLASS_NODES, "enum_specifier", "type_definition", "alias_declaration"), _local_types),
    "compound_statement": block,
    "expression_statement": _expression_statement,
    "declaration": _declaration,
    "using_declaration": _using,
    "if_statement": _if,
    "for_statement": _for,
    "while_statement": _while,
    "do_statement": _while,
    "for_range_loop": _range_for,
    "switch_statement": _switch,
    "return_statement": _return,
    "labeled_statement": _labelled,
    "try_statement": _try,
    "attributed_statement": lambda node, context: statement(node.named_children[-1], context),
    "break_statement": lambda node, _: ir.Jump(span(node), "break"),
    "continue_statement": lambda node, _: ir.Jump(span(node), "continue"),
    "throw_statement": lambda node, _: ir.Jump(span(node), "throw"),
    "goto_statement": lambda node, context: ir.Jump(
        span(node), "goto", label=context.source(node.named_children[0])
    ),
}
