"""Type specifiers and declarators to IR types."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from wattlens.ir.constants import constant_value
from wattlens.ir.nodes import Constant, Symbol
from wattlens.ir.types import (
    AUTO,
    BOOL,
    DOUBLE,
    INT,
    UNRESOLVED,
    UNSIGNED,
    VOID,
    Array,
    Pointer,
    Reference,
    Scalar,
    Struct,
    Type,
    Unresolved,
    is_integer,
    referent,
)
from wattlens.source import lower_expression
from wattlens.source.context import ClassInfo, Context, Meaning
from wattlens.source.library_types import BUILTIN_TYPES, HEAP_CONTAINERS
from wattlens.source.outline import (
    CLASS_NODES,
    NAME_NODES,
    Entry,
    declared_name,
    function_declarator,
    has_word,
    inner_declarator,
)

TYPE_KINDS = ("typedef", "struct", "enum")
_RESTRICT = ("restrict", "__restrict__", "__restrict")
_MAX_STRUCTS = 3000
_MAX_PARTS = 20_000
_LAST_ELEMENT = re.compile(rb"\[([1-9]\d{0,9})\]\s*=")
_RUNS_CODE = re.compile(r"[\w>]\s*[({]|\bnew\b|\+\+|--|=")


def declared_type(declaration: Node, declarator: Node | None, context: Context) -> Type:
    """The type that one declarator of a declaration gives; for a function, what it returns."""
    specifier = declaration.child_by_field_name("type")
    type_ = specified_type(specifier, context) if specifier else VOID
    if isinstance(type_, Scalar) and has_word(declaration, "volatile"):
        type_ = replace(type_, volatile=True)
    own_parameters = function_declarator(declarator) if declared_name(declarator)[1] else None
    while declarator is not None and declarator.type not in NAME_NODES and declarator != own_parameters:
        kind = declarator.type.removeprefix("abstract_")
        if kind == "pointer_declarator":
            type_ = Pointer(type_, has_word(declarator, *_RESTRICT))
        elif kind == "reference_declarator":
            type_ = Reference(
                referent(type_), has_word(declaration, "const") and not isinstance(type_, Pointer)
            )
        elif kind == "array_declarator":
            size = declarator.child_by_field_name("size")
            type_ = Array(type_, constant_value(lower_expression.expression(size, context)) if size else None)
        elif kind == "function_declarator":
            type_ = Unresolved("function")
        declarator = inner_declarator(declarator)
    return type_


def described_type(descriptor: Node, context: Context) -> Type:
    return declared_type(descriptor, descriptor.child_by_field_name("declarator"), context)


def parameter_type(declaration: Node, declarator: Node | None, context: Context) -> Type:
    type_ = declared_type(declaration, declarator, context)
    if not isinstance(type_, Array):
        return type_
    return Pointer(type_.of, any(has_word(part, *_RESTRICT) for part in _parts(declarator)))


def _parts(declarator: Node | None) -> Iterator[Node]:
    while declarator is not None and declarator.type not in NAME_NODES:
        yield declarator
        declarator = inner_declarator(declarator)


def is_const(declaration: Node, declarator: Node | None) -> bool:
    """Whether the object itself is const, not only what it points to."""
    pointers = [part for part in _parts(declarator) if part.type == "pointer_declarator"]
    return has_word(declaration, "constexpr") or has_word(pointers[-1] if pointers else declaration, "const")


def completed(type_: Type, initialiser: Node) -> Type:
    """`int a[] = {1, 2}` has length 2."""
    if isinstance(type_, Array) and type_.length is None and initialiser.type == "initializer_list":
        items = initialiser.named_children
        last = _LAST_ELEMENT.match(items[0].text or b"") if len(items) == 1 else None
        if last and isinstance(type_.of, Scalar | Pointer):
            return Array(type_.of, int(last[1]) + 1)
        nested = isinstance(type_.of, Array | Struct)
        if all(
            item.type != "initializer_pair" and nested == (item.type == "initializer_list") for item in items
        ):
            return Array(type_.of, len(items))
    return type_


def specified_type(node: Node, context: Context) -> Type:
    kind = node.type
    if kind == "sized_type_specifier":
        return _sized(context.source(node).split())
    if kind == "placeholder_type_specifier":
        return AUTO if context.source(node) == "auto" else Unresolved(context.source(node))
    if kind == "decltype" and node.named_children:
        # Of anything but a name it may be a reference.
        named = lower_expression.expression(node.named_children[0], context)
        is_name = node.named_children[0].type == "identifier"
        return getattr(named, "symbol", named).type if is_name else Unresolved(context.source(node))
    if kind == "enum_specifier":
        return _enum(node, context)
    if kind not in CLASS_NODES:
        return type_by_name(node, context) or Unresolved(context.source(node))
    name = context.outline.class_name(node)
    if node.child_by_field_name("body"):
        return _struct(Entry(name, "struct", node, None, context.outline, context.namespace), context, [])
    if isinstance(local := context.local(f"struct {name}"), Struct):
        return local
    entries = context.resolver.lookup([name], context, ("struct",))
    return (
        named_type(entries[0], context.resolver.context_of(entries[0]), []) if entries else Unresolved(name)
    )


def type_by_name(node: Node, context: Context) -> Type | None:
    """None if the name is not a type's."""
    parts = context.outline.qualified_name(node)
    local = context.local(parts[0]) if len(parts) == 1 else None
    if local is not None:
        return None if isinstance(local, Symbol | Constant) else local
    resolver = context.resolver
    scope = scope_of(node, context) if len(parts) > 1 else context.owner
    if scope is not None:
        info = resolver.classes[scope]
        if parts[-1] == info.entry.name and node.type != "template_type":
            return scope
        for entry, owner in resolver.members(scope, parts[-1]):
            if entry.kind in TYPE_KINDS:
                return named_type(
                    entry, member_context(entry, owner, context), template_arguments(node, context)
                )
    # Old C code defines a `bool` of its own.
    is_builtin = node.type == "primitive_type" and (context.cpp or parts != ["bool"])
    entries = [] if is_builtin else resolver.lookup(parts, context, TYPE_KINDS)
    if not entries:
        # A program may have a function or a variable of its own called `half` or `uint`.
        if node.type == "identifier" and any(
            not entry.namespace and not entry.outline.modelled for entry in resolver.named(parts[-1])
        ):
            return None
        return BUILTIN_TYPES.get(parts[-1]) if parts[:-1] in ([], ["std"], ["cv"], [""]) else None
    if entries[0].template is None:
        meaning = resolver.meaning(entries)
        return None if isinstance(meaning, Symbol | Constant) else meaning
    if sum(entry.kind == "struct" for entry in entries) > 1:
        return Unresolved(f"{parts[-1]} (it has specialisations)")
    return named_type(entries[0], resolver.context_of(entries[0]), template_arguments(node, context))


def scope_of(qualified: Node, context: Context) -> Struct | None:
    """The class in `Class::member`."""
    if qualified.type == "dependent_type":
        qualified = qualified.named_children[0]
    path = []
    node: Node | None = qualified
    while node is not None and node.type == "qualified_identifier":
        path.append(node.child_by_field_name("scope"))
        node = node.child_by_field_name("name")
    if not path or path[-1] is None:
        return None
    outer = [part for scope in path[:-1] if scope for part in context.outline.qualified_name(scope)]
    name = context.outline.qualified_name(path[-1])
    entries = context.resolver.lookup([*outer, *name], context, TYPE_KINDS) if outer else []
    if entries:
        inside = context.resolver.context_of(entries[0])
        type_: Type | None = named_type(entries[0], inside, template_arguments(path[-1], context))
    else:
        type_ = None if outer else type_by_name(path[-1], context)
    return type_ if isinstance(type_, Struct) and type_ in context.resolver.classes else None


def member_context(entry: Entry, owner: Struct, context: Context) -> Context:
    inside = context.resolver.context_of(entry, context.resolver.classes[owner].bindings)
    inside.owner = owner
    return inside


def template_arguments(node: Node, context: Context) -> list[Meaning]:
    while node.type in ("qualified_identifier", "dependent_name") and node.named_children:
        node = node.named_children[-1]
    listed = node.child_by_field_name("arguments") if node.type.startswith("template_") else None
    return [_template_argument(item, context) for item in listed.named_children] if listed else []


def _template_argument(node: Node, context: Context) -> Meaning:
    if node.type == "type_descriptor":
        type_ = described_type(node, context)
        specifier = node.child_by_field_name("type")
        if specifier is None or specifier.type != "type_identifier" or type_by_name(specifier, context):
            return type_
        node = specifier
    lowered = lower_expression.expression(node, context)
    value = constant_value(lowered)
    if value is not None:
        return Constant(INT, (0, 0), value)
    symbol = getattr(lowered, "symbol", None)
    return symbol if isinstance(symbol, Symbol) and symbol.const else Unresolved(context.source(node))


def template_parameters(entry: Entry) -> list[tuple[str, Node]]:
    found = []
    for parameter in entry.template.named_children if entry.template else ():
        name = declared_name(parameter.child_by_field_name("declarator"))[0]
        name = name or next(
            (child for child in parameter.named_children if child.type == "type_identifier"), None
        )
        found.append((entry.outline.source(name) if name else "", parameter))
    return found


def bind_template(entry: Entry, context: Context, given: dict[str, Meaning]) -> None:
    """Declares the template parameters. An open type counts as a real number, an open value as a size."""
    for name, parameter in template_parameters(entry):
        default = parameter.child_by_field_name("default_type") or parameter.child_by_field_name(
            "default_value"
        )
        is_type = "type_parameter" in parameter.type
        if name in given:
            context.declare(name, given[name])
        elif default and is_type:
            context.declare(name, specified_type(default, context))
        elif is_type:
            context.declare(name, Scalar(f"<{name}>", "float", 32))
        else:
            context.declare(name, Symbol(name, INT, "global", const=True, linkage=f"<{entry.name} {name}>"))


def named_type(entry: Entry, context: Context, arguments: Sequence[Meaning]) -> Type:
    names = [name for name, _ in template_parameters(entry)]
    bind_template(entry, context, dict(zip(names, arguments, strict=False)))
    if entry.kind == "enum":
        return _enum(entry.node, context)
    if entry.outline.modelled and entry.name == "vector" and BOOL in arguments[:1]:
        return Unresolved("vector<bool>, whose elements share bytes,")
    if entry.kind == "struct":
        return _struct(entry, context, [context.scopes[-1][name] for name in names])
    if entry.declarator is not None:
        type_ = declared_type(entry.node, entry.declarator, context)
        if isinstance(type_, Struct) and type_.name.startswith("("):
            type_.name = entry.name
        if isinstance(type_, Scalar) and type_.spelling == "enum ":
            type_ = replace(type_, spelling="enum " + "::".join((*entry.namespace, entry.name)))
        return type_
    descriptor = entry.node.child_by_field_name("type")
    return described_type(descriptor, context) if descriptor else UNRESOLVED


def _enum(node: Node, context: Context) -> Type:
    name = node.child_by_field_name("name")
    if name and node.child_by_field_name("body") is None:
        entries = context.resolver.lookup([context.source(name)], context, ("enum",))
        if entries and entries[0].body:
            return _enum(entries[0].node, context.resolver.context_of(entries[0]))
    base = node.child_by_field_name("base") or node.child_by_field_name("underlying_type")
    type_ = (
        specified_type(base, context)
        if base
        else INT
        if context.cpp or _may_be_negative(node, context)
        else UNSIGNED
    )
    spelling = "enum " + ("::".join((*context.namespace, context.source(name))) if name else "")
    return replace(type_, spelling=spelling) if isinstance(type_, Scalar) else type_


def _may_be_negative(enum: Node, context: Context) -> bool:
    """If not, GCC and clang make a C enum unsigned."""
    body = enum.child_by_field_name("body")
    values = (item.child_by_field_name("value") for item in body.named_children) if body else ()
    return body is None or any(
        (constant_value(lower_expression.expression(value, context)) or 0) < 0 for value in values if value
    )


def _sized(words: list[str]) -> Type:
    if "double" in words:
        return replace(DOUBLE, name="long double")
    bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
    type_ = BUILTIN_TYPES[f"{'u' if 'unsigned' in words else ''}int{bits}_t"]
    assert isinstance(type_, Scalar)
    return replace(type_, spelling=" ".join(word for word in words if word not in ("const", "volatile")))


def _struct(entry: Entry, context: Context, arguments: list[Meaning]) -> Type:
    resolver = context.resolver
    key = (entry.outline, entry.node.start_byte, context.owner, *map(meaning_key, arguments))
    if key in resolver.structs:
        return resolver.structs[key]
    if len(resolver.structs) > _MAX_STRUCTS or entry.node.has_error:
        return Unresolved(entry.name)
    fields: dict[str, Type] = {}
    struct = resolver.structs[key] = Struct(entry.name, fields, overlaid=entry.node.type == "union_specifier")
    struct.owns_heap = entry.outline.modelled and entry.name in HEAP_CONTAINERS
    info = resolver.classes[struct] = ClassInfo(entry, context.scopes[0])
    if entry.template is None and entry.node.child_by_field_name("name"):
        context.declare(f"struct {entry.name}", struct)
    inside = replace(context, namespace=info.scope, owner=struct) if context.cpp else context
    for clause in entry.node.named_children:
        for name in clause.named_children if clause.type == "base_class_clause" else ():
            if name.type != "access_specifier":
                _inherit(struct, info, specified_type(name, context), fields)
    is_public = entry.node.type != "class_specifier"
    for member in entry.body.named_children if entry.body else ():
        if member.type == "access_specifier":
            is_public = context.source(member).startswith("public")
        elif member.type == "field_declaration" and not has_word(member, "static"):
            known = len(fields)
            _add_fields(struct, member, inside, fields)
            struct.hidden.update(() if is_public else list(fields)[known:])
    parts = 1 + sum(base.parts for base in struct.bases)
    for field, type_ in fields.items():
        while isinstance(type_, Array):
            struct.holds_arrays, type_ = True, type_.of
        if isinstance(type_, Struct):
            _absorb(struct, type_)
            # One that holds itself, or doubles at each level, has no end for whatever walks its fields.
            if parts + type_.parts <= _MAX_PARTS and not _holds(type_, struct):
                parts += type_.parts
            else:
                type_ = fields[field] = Unresolved(type_.name)
        struct.custom_copy |= context.cpp and isinstance(type_, Unresolved)
    struct.parts = parts
    struct.custom_copy |= context.cpp and _has_copy_code(struct, inside)
    return struct


def meaning_key(meaning: Meaning) -> object:
    if isinstance(meaning, Scalar):
        return meaning, meaning.spelling.count("long") > 1
    return meaning.value if isinstance(meaning, Constant) else meaning


def _inherit(struct: Struct, info: ClassInfo, base: Type, fields: dict[str, Type]) -> None:
    if (
        isinstance(base, Struct)
        and base is not struct
        and base.parts <= _MAX_PARTS
        and not base.derives_from(struct)
    ):
        struct.bases.append(base)
        fields.update(base.fields)
        struct.hidden |= base.hidden
        struct.overlaid |= base.overlaid
        _absorb(struct, base)
    else:
        struct.custom_copy = info.has_unknown_base = True


def _holds(outer: Struct, inner: Struct) -> bool:
    """By value, at any depth."""
    seen: set[Struct] = set()
    pending: list[Type] = [outer]
    while pending:
        type_ = pending.pop()
        if isinstance(type_, Array):
            pending.append(type_.of)
        elif isinstance(type_, Struct) and type_ not in seen:
            seen.add(type_)
            pending += type_.fields.values()
    return inner in seen


def _absorb(struct: Struct, part: Struct) -> None:
    struct.holds_arrays |= part.holds_arrays or part.overlaid
    struct.custom_copy |= part.custom_copy
    struct.owns_heap |= part.owns_heap


def _add_fields(struct: Struct, member: Node, context: Context, fields: dict[str, Type]) -> None:
    declarators = member.children_by_field_name("declarator")
    specifier = member.child_by_field_name("type")
    if (
        not declarators
        and specifier
        and not specifier.child_by_field_name("name")
        and (isinstance(anonymous := specified_type(specifier, context), Struct))
    ):
        fields.update(anonymous.fields)
        struct.overlaid |= anonymous.overlaid
    for default in member.children_by_field_name("default_value"):
        struct.custom_copy |= _RUNS_CODE.search(context.source(default)) is not None
    for declarator in declarators:
        name, is_function = declared_name(declarator)
        if name is None or is_function:
            continue
        type_ = declared_type(member, declarator, context)
        following = declarator.next_named_sibling
        has_default = following in member.children_by_field_name("default_value")
        if following and has_default:
            struct.defaults[context.source(name)] = context.source(following)
        if following and has_default and isinstance(type_, Pointer):
            type_ = (
                type_
                if context.source(following).strip("{} ") in ("", "nullptr", "0")
                else Unresolved(f"of {context.source(name)}'s default")
            )
        if following and following.type == "bitfield_clause" and is_integer(type_):
            # Bit-fields share words with their neighbours, and wrap at a width of their own.
            width = constant_value(lower_expression.expression(following.named_children[0], context))
            struct.overlaid, type_ = (
                True,
                replace(type_, name="<bit-field>", bits=max(1, min(width or 1, 31))),
            )
        # A field that hides an inherited one would be taken for it.
        struct.overlaid |= context.source(name) in fields
        fields[context.source(name)] = type_


def _has_copy_code(struct: Struct, context: Context) -> bool:
    def is_written(entry: Entry) -> bool:
        is_empty = entry.body is not None and not entry.body.named_children and entry.name.startswith("~")
        return not is_empty and not any(part.type.endswith("method_clause") for part in entry.node.children)

    def takes_own_type(entry: Entry) -> bool:
        parameters = function_declarator(entry.declarator)
        listed = entry.outline.source(parameters).partition("(")[2] if parameters else ""
        return "&" in listed and "," not in listed and struct.name in listed

    members = context.resolver.members
    special = [entry for name in (f"~{struct.name}", "operator=") for entry, _ in members(struct, name)]
    special += [entry for entry, _ in members(struct, struct.name) if takes_own_type(entry)]
    return any(map(is_written, special))
