"""Finds what a file-level name means, lowering each declaration when it is first used."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from tree_sitter import Node

from wattlens.ir.constants import constant_value
from wattlens.ir.nodes import Constant, Function, Symbol, names_a_variable
from wattlens.ir.types import (
    AUTO,
    INT,
    UNRESOLVED,
    Pointer,
    Reference,
    Scalar,
    Struct,
    Type,
    Unresolved,
    is_integer,
)
from wattlens.source import chunks, lower_expression, lower_type
from wattlens.source.context import ClassInfo, Context, Meaning
from wattlens.source.library_types import LIBRARY_SOURCE
from wattlens.source.outline import Entry, Outline, has_word

Index = dict[str, list[Entry]]
FindElsewhere = Callable[[str], "list[tuple[Resolver, Entry]]"]


def index_of(outlines: Sequence[Outline]) -> Index:
    index: Index = {}
    for outline in outlines:
        for entry in outline.entries:
            index.setdefault(entry.name, []).append(entry)
    return index


@cache
def _library() -> Index:
    parts = chunks.split(LIBRARY_SOURCE)
    return index_of([Outline(chunk.text, chunk.namespace, 0, "cpp", modelled=True) for chunk in parts])


class Resolver:
    def __init__(self, path: str, indexes: Sequence[Index], find_elsewhere: FindElsewhere) -> None:
        self.path = path
        self._indexes = indexes
        self.find_elsewhere = find_elsewhere
        self._meanings: dict[Entry, Meaning] = {}
        self._undeclared: dict[str, Symbol] = {}
        self.structs: dict[object, Struct] = {}
        self.classes: dict[Struct, ClassInfo] = {}
        self.functions: dict[object, Function] = {}
        self.deducing: set[Function] = set()
        self.declaring: list[Entry] = []
        """The functions whose parameters, defaults or return type are being lowered."""

    def named(self, name: str) -> list[Entry]:
        return [entry for index in self._indexes for entry in index.get(name, ())]

    def lookup(self, parts: Sequence[str], context: Context, kinds: Sequence[str]) -> list[Entry]:
        """The entries that a possibly qualified name can mean, all from one namespace."""
        *qualifier, name = parts
        inside = context.namespace
        if qualifier[:1] == [""]:
            qualifier, inside = qualifier[1:], ()
        library = _library().get(name, [])
        if not context.cpp:
            library = [entry for entry in library if not entry.namespace]
        for entries in (library,) if context.outline.modelled else (self.named(name), library):
            entries = [entry for entry in entries if entry.kind in kinds]
            if entries and (found := self._visible(entries, tuple(qualifier), inside)):
                return found
        if qualifier == ["std"]:
            return [entry for entry in library if not entry.namespace and entry.kind in kinds]
        return []

    def _visible(
        self, entries: list[Entry], qualifier: tuple[str, ...], inside: tuple[str, ...]
    ) -> list[Entry]:
        for length in range(len(inside), -1, -1):
            if found := [entry for entry in entries if entry.namespace == inside[:length] + qualifier]:
                return found
        # `using` is not tracked, so a name from elsewhere counts only if nothing else could be meant.
        if qualifier:
            found = [entry for entry in entries if entry.namespace[-len(qualifier) :] == qualifier]
        else:
            found = [entry for entry in entries if not entry.in_class and not self.class_of(entry)]
        return found if len({entry.namespace for entry in found}) == 1 else []

    def needs_class(self, entries: Sequence[Entry]) -> bool:
        """Whether these are members of a template, so that its arguments decide which is meant."""
        return any(entry.in_class and getattr(self.class_of(entry), "template", None) for entry in entries)

    def members(self, struct: Struct, name: str) -> list[tuple[Entry, Struct]]:
        """Methods, static members and nested types, each with the class that declares it."""
        info = self.classes.get(struct)
        if info is None:
            return []
        entries = _library().get(name, []) if info.entry.outline.modelled else self.named(name)
        if info.entry.outline.language not in ("c", "opencl"):
            scope = info.scope
            own = [
                entry
                for entry in entries
                if entry.namespace and entry.namespace == scope[-len(entry.namespace) :]
            ]
            if own:
                return [(entry, struct) for entry in own]
        return [found for base in struct.bases for found in self.members(base, name)]

    def class_of(self, entry: Entry) -> Entry | None:
        """The class that `entry` is a member of."""
        if not entry.namespace:
            return None
        name, outer = entry.namespace[-1], entry.namespace[:-1]
        owners = _library().get(name, []) if entry.outline.modelled else self.named(name)
        structs = [owner for owner in owners if owner.kind == "struct"]
        exact = [owner for owner in structs if owner.namespace == outer]
        return exact[0] if exact else structs[0] if len(structs) == 1 else None

    def context_of(self, entry: Entry, bindings: Mapping[str, Meaning] | None = None) -> Context:
        return Context(self, entry.outline, entry.namespace, [dict(bindings or {})])

    def undeclared(self, name: str) -> Symbol:
        return self._undeclared.setdefault(name, Symbol(name, INT, "undeclared", linkage=name))

    def meaning(self, entries: Sequence[Entry]) -> Meaning:
        """Of a variable, an enumerator or a type without template arguments, from all its declarations."""
        entry = max(entries, key=lambda one: (one.kind != "struct", _initialiser(one) is not None))
        if entry not in self._meanings:
            self._meanings[entry] = Unresolved(entry.name)
            self._meanings[entry] = self.lower(entry, self.context_of(entry))
        return self._meanings[entry]

    def lower(self, entry: Entry, context: Context) -> Meaning:
        if entry.kind == "enumerator":
            return Constant(INT, (0, 0), self._enumerator(entry, context))
        if entry.kind == "variable":
            return self._variable(entry, context)
        return lower_type.named_type(entry, context, [])

    def _enumerator(self, entry: Entry, context: Context) -> int | None:
        node, distance = entry.node, 0
        while (value := node.child_by_field_name("value")) is None:
            if node.prev_named_sibling is None:
                return distance
            node, distance = node.prev_named_sibling, distance + 1
        base = constant_value(lower_expression.expression(value, context))
        return None if base is None else base + distance

    def _variable(self, entry: Entry, context: Context) -> Symbol | Constant:
        type_: Type = lower_type.declared_type(entry.node, entry.declarator, context)
        initialiser = _initialiser(entry)
        value = None
        if initialiser is not None and (is_integer(type_) or type_ == AUTO):
            lowered = lower_expression.expression(initialiser, context)
            if type_ == AUTO:
                type_ = lowered.type if isinstance(lowered.type, Scalar) else UNRESOLVED
            value = constant_value(lowered, type_)
        const = lower_type.is_const(entry.node, entry.declarator)
        if const and value is not None and isinstance(type_, Scalar) and not type_.volatile:
            return Constant(type_, (0, 0), value)
        if initialiser is not None:
            type_ = lower_type.completed(type_, initialiser)
        is_private = has_word(entry.node, "static") and not entry.in_class
        linkage = "::".join((self.path if is_private else "", *entry.namespace, entry.name))
        symbol = Symbol(entry.name, type_, "global", const, initial=value, linkage=linkage)
        symbol.is_shared = has_word(entry.node, "__shared__")
        if initialiser is not None and isinstance(type_, Reference):
            symbol.type = Unresolved(f"of the reference {entry.name}")
        elif initialiser is not None and isinstance(getattr(type_, "of", type_), Pointer):
            symbol.points_anywhere = names_a_variable(lower_expression.expression(initialiser, context))
        return symbol


def _initialiser(entry: Entry) -> Node | None:
    if entry.kind != "variable" or entry.declarator is None:
        return None
    if len(entry.node.children_by_field_name("default_value")) == 1:
        is_first = entry.declarator == entry.node.child_by_field_name("declarator")
        return entry.node.child_by_field_name("default_value") if is_first else None
    return entry.declarator.child_by_field_name("value")
