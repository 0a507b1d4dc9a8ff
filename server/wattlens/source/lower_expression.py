"""Expressions to IR. Whatever is not understood becomes an `Opaque` node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tree_sitter import Node

from wattlens.ir import integers
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Span, Symbol
from wattlens.ir.types import (
    BOOL,
    CHAR,
    INT,
    LONG,
    SIZE_T,
    UNRESOLVED,
    VOID,
    Array,
    Pointer,
    Reference,
    Scalar,
    Struct,
    Type,
    Unresolved,
    common_type,
    decayed,
    exact_size,
    has_length,
    pointee,
    promoted,
    referent,
)
from wattlens.source import lower_call, lower_statement, lower_type
from wattlens.source.constant_expression import PRECEDENCE
from wattlens.source.context import Context, Meaning, span
from wattlens.source.lexer import IDENTIFIER, character, number

_SPELLED_OUT = {"and": "&&", "or": "||", "not": "!", "bitand": "&", "bitor": "|", "xor": "^", "not_eq": "!="}
_PREFIX_OPERATORS = ("+", "-", "*", "&")


def expression(node: Node | None, context: Context) -> Expr:
    if node is None:
        return ir.Opaque(UNRESOLVED, (0, 0), "syntax-error", "an incomplete expression")
    if node.has_error:
        return opaque(node, context, "syntax-error", "code that does not parse")
    lower = _LOWERINGS.get(node.type)
    return lower(node, context) if lower else opaque(node, context)


def opaque(node: Node, context: Context, code: str = "unsupported", what: str = "") -> Expr:
    """It may do anything to the local variables that it names."""
    text = context.source(node)
    # The preprocessor's mark for code that is not at hand, which may name any of them.
    words = [name for scope in context.scopes for name in scope] if "@" in text else IDENTIFIER.findall(text)
    named = (context.local(word) for word in dict.fromkeys(words))
    symbols = tuple(meaning for meaning in named if isinstance(meaning, Symbol))
    return ir.Opaque(UNRESOLVED, span(node), code, what or f"this {node.type.replace('_', ' ')}", symbols)


def _field(node: Node, name: str, context: Context) -> Expr:
    return expression(node.child_by_field_name(name), context)


def _operator(node: Node) -> str:
    operator = node.child_by_field_name("operator")
    return _SPELLED_OUT.get(operator.type, operator.type) if operator else ""


def _number(node: Node, context: Context) -> Expr:
    text = context.source(node)
    value, type_ = number(text.lstrip("+-"))
    constant = ir.Constant(type_, span(node), value)
    return ir.Unary(type_, span(node), "-", constant) if text[0] == "-" else constant


def _name(node: Node, context: Context) -> Expr:
    parts = context.outline.qualified_name(node)
    name, resolver = parts[-1], context.resolver
    meaning: Meaning | None = context.local(name) if len(parts) == 1 else None
    scope = lower_type.scope_of(node, context) if len(parts) > 1 else context.owner
    if meaning is None and scope is not None:
        if context.this and name in scope.fields:
            return member(dereference(use(context.this, span(node)), context), name, span(node))
        for entry, owner in resolver.members(scope, name):
            if entry.kind in ("variable", "enumerator") and resolver.classes[owner].bindings:
                is_constant = entry.kind == "enumerator" or lower_type.is_const(entry.node, entry.declarator)
                if is_constant:
                    meaning = resolver.lower(entry, lower_type.member_context(entry, owner, context))
    if meaning is None:
        entries = resolver.lookup(parts, context, ("variable", "enumerator"))
        entries = entries or resolver.lookup([*parts[:-2], name], context, ("enumerator",))
        if entries:
            meaning = None if resolver.needs_class(entries) else resolver.meaning(entries)
        elif name == "__anything":
            return ir.Aggregate(INT, span(node), ())
        elif name in ("cout", "cerr", "clog", "cin"):
            return lower_call.library_call(name, (), span(node), context) or opaque(node, context)
        elif resolver.lookup(parts, context, ("function",)):
            return ir.Constant(Unresolved("function"), span(node), None)
        elif lower_type.type_by_name(node, context) is None and not _is_ambiguous(name, context):
            meaning = resolver.undeclared("::".join(parts))
    if isinstance(meaning, Symbol):
        return use(meaning, span(node))
    if isinstance(meaning, ir.Constant):
        return replace(meaning, span=span(node))
    return opaque(node, context, what=f"the name {name}")


def _is_ambiguous(name: str, context: Context) -> bool:
    entries = context.resolver.named(name)
    return any(entry.kind in ("variable", "enumerator") and not entry.in_class for entry in entries)


def use(symbol: Symbol, at: Span) -> Expr:
    return ir.Name(referent(symbol.type), at, symbol)


def not_understood(operand: Expr, at: Span, *others: Expr) -> Expr:
    """An operation on something of a type that does not allow it, as far as is known."""
    if isinstance(operand, ir.Opaque):
        code, what = operand.code, operand.what
    elif isinstance(operand, ir.Name) and operand.symbol.storage == "undeclared":
        code, what = "undeclared", operand.symbol.name
    elif operand.type == UNRESOLVED:
        code, what = "unsupported", "the use of a value whose type is not known"
    elif isinstance(operand.type, Unresolved):
        code, what = "unknown-type", operand.type.name
    else:
        code, what = "unsupported", f"this operation on {getattr(operand.type, 'name', 'a value')}"
    parts = (operand, *others)
    for part in parts:
        mark_address_taken(part)
    statements = tuple(ir.Evaluate(at, part) for part in parts)
    return ir.Sequence(UNRESOLVED, at, statements, ir.Opaque(UNRESOLVED, at, code, what))


def mark_address_taken(operand: Expr) -> None:
    while True:
        if isinstance(operand, ir.Member) or (
            isinstance(operand, ir.Index) and isinstance(operand.base.type, Array)
        ):
            operand = operand.base
        elif isinstance(operand, ir.Conditional):
            mark_address_taken(operand.then)
            operand = operand.otherwise
        else:
            break
    if isinstance(operand, ir.Name):
        operand.symbol.address_taken = True


def address_of(operand: Expr, at: Span) -> Expr:
    mark_address_taken(operand)
    return ir.AddressOf(Pointer(operand.type), at, operand)


def dereference(pointer: Expr, context: Context, at: Span | None = None) -> Expr:
    at = at or pointer.span
    if isinstance(pointer.type, Struct):
        return lower_call.operator_call("*", (pointer,), at, context)
    target = pointee(pointer.type)
    return not_understood(pointer, at) if target is None else ir.Index(target, at, pointer, None)


def member(base: Expr, name: str, at: Span) -> Expr:
    type_ = base.type.fields.get(name) if isinstance(base.type, Struct) else None
    if type_ is None:
        return not_understood(base, at)
    if isinstance(type_, Reference):
        return ir.Index(type_.to, at, ir.Member(Pointer(type_.to), at, base, name), None)
    return ir.Member(type_, at, base, name)


def accessed_object(node: Node, context: Context) -> Expr:
    """The `a` of `a.b`, or the `*a` of `a->b`."""
    base = _field(node, "argument", context)
    if _operator(node) != "->":
        return base
    if isinstance(base.type, Struct):
        base = lower_call.operator_call("->", (base,), base.span, context)
    return dereference(base, context)


def _member(node: Node, context: Context) -> Expr:
    name = node.child_by_field_name("field")
    return member(accessed_object(node, context), context.source(name) if name else "", span(node))


def _subscript(node: Node, context: Context) -> Expr:
    listed = node.child_by_field_name("indices")
    if listed and listed.named_child_count != 1:
        return opaque(node, context)
    base = _field(node, "argument", context)
    index = expression(listed.named_children[0], context) if listed else _field(node, "index", context)
    if isinstance(base.type, Struct):
        return lower_call.operator_call("[]", (base, index), span(node), context)
    element = pointee(base.type)
    if element is None:
        return not_understood(base, span(node), index)
    return ir.Index(element, span(node), base, index)


def needs_operator(type_: Type, context: Context) -> bool:
    return isinstance(type_, Struct) or (context.cpp and isinstance(type_, Unresolved))


def prefix(op: str, operand: Expr, at: Span, context: Context) -> Expr:
    if op == "&":
        return address_of(operand, at)
    if op == "*":
        return dereference(operand, context, at)
    if needs_operator(operand.type, context):
        return lower_call.operator_call(op, (operand,), at, context)
    return ir.Unary(BOOL if op == "!" else promoted(decayed(operand.type)), at, op, operand)


def binary(op: str, left: Expr, right: Expr, context: Context) -> Expr:
    at = (left.span[0], right.span[1])
    if op in ("<<", ">>") and isinstance(left, ir.Call) and left.effect in ("input", "output"):
        written = address_of(right, right.span) if op == ">>" else right
        return replace(left, span=at, arguments=(*left.arguments, written))
    if needs_operator(left.type, context) or needs_operator(right.type, context):
        return lower_call.operator_call(op, (left, right), at, context)
    a, b = decayed(left.type), decayed(right.type)
    if op in integers.COMPARISONS or op in ("&&", "||"):
        type_: Type = BOOL
    elif isinstance(a, Pointer) or isinstance(b, Pointer):
        type_ = a if not isinstance(b, Pointer) else LONG if isinstance(a, Pointer) else b
    else:
        type_ = promoted(a) if op in ("<<", ">>") else common_type(a, b)
    return ir.Binary(type_, at, op, left, right)


def parenthesised_type(node: Node | None, context: Context) -> Type | None:
    if node is None or node.type != "parenthesized_expression" or node.named_child_count != 1:
        return None
    inner = node.named_children[0]
    is_name = inner.type in ("identifier", "qualified_identifier")
    return lower_type.type_by_name(inner, context) if is_name else None


def _is_false_cast(node: Node, context: Context) -> bool:
    """The grammar cannot tell `(a) - b` from a cast of `-b` without knowing what `a` is."""
    descriptor, value = node.child_by_field_name("type"), node.child_by_field_name("value")
    name = descriptor.child_by_field_name("type") if descriptor and descriptor.child_count == 1 else None
    if name is None or value is None or name.type not in ("type_identifier", "qualified_identifier"):
        return False
    return context.source(value)[0] in _PREFIX_OPERATORS and lower_type.type_by_name(name, context) is None


def _flatten(root: Node, context: Context) -> list[Node | Expr | str]:
    """Operands and operators in source order."""
    flat: list[Node | Expr | str] = []
    pending: list[Node | Expr | str | None] = [root]
    while pending:
        item = pending.pop()
        if not isinstance(item, Node):
            flat.append(expression(None, context) if item is None else item)
        elif item.type == "binary_expression":
            pending += [item.child_by_field_name("right"), _operator(item), item.child_by_field_name("left")]
        elif item.type == "cast_expression" and _is_false_cast(item, context):
            descriptor, value = item.named_children[0], item.named_children[-1]
            sign = context.source(value)[0]
            inner = value.child_by_field_name("argument")
            if context.source(value).startswith("&&") and inner is not None:
                # The grammar has read the operator as two ampersands.
                sign = "&&"
                pending.append(
                    inner.child_by_field_name("argument")
                    if inner.type == "pointer_expression"
                    else opaque(value, context)
                )
            elif value.type == "number_literal":
                literal, type_ = number(context.source(value)[1:])
                pending.append(ir.Constant(type_, span(value), literal))
            elif value.type in ("unary_expression", "pointer_expression"):
                pending.append(value.child_by_field_name("argument"))
            else:
                pending.append(opaque(value, context))
            pending += [sign, _name(descriptor.named_children[0], context)]
        else:
            flat.append(item)
    return flat


def _chain(node: Node, context: Context) -> Expr:
    """Parses a run of binary operators again, now that types and variables can be told apart."""
    pending = _flatten(node, context)[::-1]

    def operand() -> Expr:
        item = pending.pop()
        assert not isinstance(item, str)
        if isinstance(item, Expr):
            return item
        type_ = parenthesised_type(item, context)
        if type_ is not None and pending and pending[-1] in _PREFIX_OPERATORS:
            op, inner = str(pending.pop()), operand()
            at = (item.start_byte, inner.span[1])
            return cast(type_, prefix(op, inner, at, context), at, context)
        return expression(item, context)

    def climb(lowest: int) -> Expr:
        left = operand()
        while pending and (level := PRECEDENCE.get(str(pending[-1]), 0)) >= lowest:
            op = str(pending.pop())
            left = binary(op, left, climb(level + 1), context)
        return left

    result = climb(1)
    return opaque(node, context) if pending else result


def cast(type_: Type, operand: Expr, at: Span, context: Context) -> Expr:
    if isinstance(type_, Reference):
        return dereference(ir.Cast(Pointer(type_.to), at, address_of(operand, at)), context)
    if context.cpp and type_ != VOID and isinstance(operand.type, Struct) != isinstance(type_, Struct):
        return not_understood(operand, at)
    return ir.Cast(type_, at, operand)


def _cast(node: Node, context: Context) -> Expr:
    if _is_false_cast(node, context):
        return _chain(node, context)
    type_ = lower_type.described_type(node.named_children[0], context)
    return cast(type_, _field(node, "value", context), span(node), context)


def assign(op: str, target: Expr, value: Expr, at: Span, context: Context, yields_old: bool = False) -> Expr:
    if isinstance(target, ir.Name) and target.symbol.storage == "undeclared":
        return not_understood(target, at, value)
    is_copy = not op and isinstance(target.type, Struct) and not target.type.custom_copy
    if not is_copy and (needs_operator(target.type, context) or (op and needs_operator(value.type, context))):
        return lower_call.operator_call(f"{op}=", (target, value), at, context)
    return ir.Assign(
        target.type, at, op, target, lower_call.converted(value, target.type, context), yields_old
    )


def _assignment(node: Node, context: Context) -> Expr:
    target = _field(node, "left", context)
    value = initialiser(node.child_by_field_name("right"), target.type, context)
    return assign(_operator(node)[:-1], target, value, span(node), context)


def _update(node: Node, context: Context) -> Expr:
    target, op = _field(node, "argument", context), _operator(node)
    if needs_operator(target.type, context):
        return not_understood(target, span(node))
    is_postfix = node.children[0].is_named
    return assign(op[0], target, ir.Constant(INT, span(node), 1), span(node), context, is_postfix)


def _conditional(node: Node, context: Context) -> Expr:
    if node.child_by_field_name("consequence") is None:
        return opaque(node, context)
    condition, then, otherwise = (
        _field(node, name, context) for name in ("condition", "consequence", "alternative")
    )
    a, b = decayed(then.type), decayed(otherwise.type)
    type_ = a if a == b else common_type(a, b)
    return ir.Conditional(type_, span(node), tested(condition, context), then, otherwise)


def tested(condition: Expr, context: Context) -> Expr:
    """A class converts to `bool` by code of its own."""
    return not_understood(condition, condition.span) if needs_operator(condition.type, context) else condition


def _parenthesised(node: Node, context: Context) -> Expr:
    inner = node.named_children[-1]
    if inner.type != "compound_statement":
        return expression(inner, context)
    *statements, last = lower_statement.block(inner, context).statements or (ir.Block(span(node), ()),)
    if isinstance(last, ir.Evaluate):
        return ir.Sequence(last.expression.type, span(node), tuple(statements), last.expression)
    return ir.Sequence(VOID, span(node), (*statements, last), ir.Constant(VOID, span(node), None))


def _comma(node: Node, context: Context) -> Expr:
    left, right = _field(node, "left", context), _field(node, "right", context)
    return ir.Sequence(right.type, span(node), (ir.Evaluate(left.span, left),), right)


def _sizeof(node: Node, context: Context) -> Expr:
    descriptor, value = node.child_by_field_name("type"), node.child_by_field_name("value")
    type_ = (
        lower_type.described_type(descriptor, context) if descriptor else parenthesised_type(value, context)
    )
    if descriptor and isinstance(type_, Unresolved) and descriptor.child_count == 1:
        type_ = _name(descriptor.children[0], context).type
    elif type_ is None:
        operand = expression(value, context)
        is_known = not isinstance(operand, ir.Name) or operand.symbol.storage != "undeclared"
        type_ = operand.type if is_known and not isinstance(operand, ir.Constant) else UNRESOLVED
    if isinstance(type_, Array) and not has_length(type_):
        # A variable-length array's size is worked out each time.
        return ir.Aggregate(SIZE_T, span(node), ())
    return ir.Constant(SIZE_T, span(node), 1 if type_ == VOID else exact_size(type_))


def initialiser(node: Node | None, type_: Type, context: Context) -> Expr:
    """An expression, or a braced list for an object of `type_`."""
    if node is None or node.type != "initializer_list" or node.has_error:
        return expression(node, context)
    if isinstance(type_, Struct) and lower_call.has_constructor(type_, context):
        return lower_call.temporary(type_, node, span(node), context)
    if isinstance(type_, Scalar | Pointer):
        items = node.named_children
        return expression(items[0], context) if items else ir.Constant(INT, span(node), 0)
    fields = type_.fields if isinstance(type_, Struct) else {}
    order = list(fields)
    items_by_field: list[tuple[str | None, Expr]] = []
    for item in node.named_children:
        value = item.child_by_field_name("value") if item.type == "initializer_pair" else item
        if item.type == "initializer_pair":
            named = context.source(item.named_children[0]).lstrip(".") if item.named_child_count == 2 else ""
            order = list(fields)[list(fields).index(named) :] if named in fields else []
        name = order.pop(0) if order else None
        wanted = fields[name] if name else type_.of if isinstance(type_, Array) else UNRESOLVED
        lowered = initialiser(value, wanted, context)
        if isinstance(wanted, Reference) and isinstance(lowered, ir.Name | ir.Member | ir.Index):
            lowered = address_of(lowered, lowered.span)
        elif isinstance(wanted, Reference) or (context.cpp and wanted == UNRESOLVED):
            mark_address_taken(lowered)
        if isinstance(wanted, Array | Struct) and not isinstance(lowered.type, Array | Struct):
            # The inner braces are left out, so the rest no longer line up with the fields.
            name, order = None, []
        items_by_field.append((name, lowered))
    parts = [*fields.values(), *([type_.of] if isinstance(type_, Array) else [])]
    if any(lower_call.runs_constructors(part, context) for part in parts):
        items_by_field.append(
            (None, ir.Opaque(UNRESOLVED, span(node), "unsupported", "a list that runs constructors"))
        )
    return ir.Aggregate(type_, span(node), tuple(items_by_field))


def _compound_literal(node: Node, context: Context) -> Expr:
    described = node.named_children[0]
    lower = lower_type.described_type if described.type == "type_descriptor" else lower_type.specified_type
    made = initialiser(node.child_by_field_name("value"), lower(described, context), context)
    return replace(made, span=span(node)) if isinstance(made, ir.Aggregate | ir.Sequence) else made


def _new(node: Node, context: Context) -> Expr:
    specifier = node.child_by_field_name("type")
    if specifier is None or node.child_by_field_name("placement"):
        return opaque(node, context)
    type_ = lower_type.specified_type(specifier, context)
    listed, length = node.child_by_field_name("arguments"), node.child_by_field_name("declarator")
    parts = [*(listed.named_children if listed else ()), *(length.named_children[:1] if length else ())]
    for _ in range(context.outline.text.count("*", specifier.end_byte, length.start_byte) if length else 0):
        type_ = Pointer(type_)
    if length and length.named_child_count > 1:
        type_ = Array(type_, None)
    return ir.Call(
        Pointer(type_),
        span(node),
        "new",
        tuple(expression(part, context) for part in parts),
        None,
        "allocate",
    )


def _delete(node: Node, context: Context) -> Expr:
    return ir.Call(VOID, span(node), "delete", (expression(node.named_children[-1], context),), None, "free")


def _constant(type_: Type, value: int | str | None) -> Callable[[Node, Context], Expr]:
    return lambda node, _: ir.Constant(type_, span(node), value)


def _prefix(node: Node, context: Context) -> Expr:
    return prefix(_operator(node), _field(node, "argument", context), span(node), context)


_LOWERINGS: dict[str, Callable[[Node, Context], Expr]] = {
    **dict.fromkeys(("identifier", "type_identifier", "qualified_identifier"), _name),
    **dict.fromkeys(
        ("string_literal", "concatenated_string", "raw_string_literal"), _constant(Pointer(CHAR), "")
    ),
    **dict.fromkeys(("null", "nullptr", "false"), _constant(INT, 0)),
    **dict.fromkeys(("alignof_expression", "offsetof_expression"), _constant(SIZE_T, None)),
    "true": _constant(BOOL, 1),
    "number_literal": _number,
    "char_literal": lambda node, context: ir.Constant(INT, span(node), character(context.source(node))),
    "this": lambda node, context: use(context.this, span(node)) if context.this else opaque(node, context),
    "parenthesized_expression": _parenthesised,
    "binary_expression": _chain,
    "unary_expression": _prefix,
    "pointer_expression": _prefix,
    "update_expression": _update,
    "assignment_expression": _assignment,
    "conditional_expression": _conditional,
    "comma_expression": _comma,
    "cast_expression": _cast,
    "subscript_expression": _subscript,
    "field_expression": _member,
    "sizeof_expression": _sizeof,
    "initializer_list": lambda node, context: initialiser(node, UNRESOLVED, context),
    "compound_literal_expression": _compound_literal,
    "new_expression": _new,
    "delete_expression": _delete,
    "call_expression": lambda node, context: lower_call.call(node, context),
    "lambda_expression": lambda node, context: lower_call.closure(node, context),
}
