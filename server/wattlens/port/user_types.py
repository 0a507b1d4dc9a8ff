"""Types as the user's own file can spell them."""

from __future__ import annotations

import re

from wattlens.ir.nodes import Constant, Symbol
from wattlens.ir.types import Scalar, Struct, Type, Unresolved
from wattlens.port import c_types
from wattlens.source.languages import is_cpp
from wattlens.source.lower_type import template_parameters
from wattlens.source.unit import Unit

# How many of a library template's parameters its users give.
_ARGUMENTS = {"vector": 1, "span": 1}
_BARE_SIZE_T = re.compile(r"(?<!std::)\bsize_t\b")


def type_name(type_: Type, unit: Unit) -> str:
    cpp = is_cpp(unit.language)
    if isinstance(type_, Scalar):
        is_enum = type_.spelling.startswith("enum")
        if type_.spelling.count("long") > 1 or (is_enum and cpp and type_.spelling != "enum "):
            return type_.spelling.removeprefix("enum ")
        if cpp and type_.name == "size_t" and _keeps_to_std(unit.expanded.map.original):
            return "std::size_t"
        return "_Bool" if type_.kind == "bool" and not cpp else c_types.scalar_name(type_)
    if not isinstance(type_, Struct) or (info := unit.resolver.classes.get(type_)) is None:
        return type_.name if isinstance(type_, Struct | Unresolved) else "void"
    entry = info.entry
    if entry.name.startswith("("):
        return "::".join((*entry.namespace, type_.name))
    if not cpp:
        return f"{'union' if entry.node.type == 'union_specifier' else 'struct'} {entry.name}"
    given = [info.bindings[name] for name, _ in template_parameters(entry)]
    given = given[: _ARGUMENTS.get(entry.name) if entry.outline.modelled else None]
    arguments = [
        str(one.value)
        if isinstance(one, Constant)
        else one.name
        if isinstance(one, Symbol)
        else declared(one, "", unit)
        for one in given
    ]
    return "::".join((*entry.namespace, entry.name)) + (f"<{', '.join(arguments)}>" if arguments else "")


def _keeps_to_std(source: str) -> bool:
    """C++'s own headers need not declare `size_t` outside `std`."""
    return "std::" in source and not _BARE_SIZE_T.search(source)


def declared(type_: Type, name: str, unit: Unit) -> str:
    return c_types.declaration(type_, name, lambda one: type_name(one, unit))
