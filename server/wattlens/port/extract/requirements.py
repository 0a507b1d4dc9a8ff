"""What must be true of the user's file for a call, where the loop stands, to mean what the loop does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from wattlens.ir import flow
from wattlens.ir.nodes import Symbol
from wattlens.ir.types import Struct, Type, pointee
from wattlens.port.extract.paths import Path, this_of
from wattlens.port.macros import table_of
from wattlens.port.result import RefusedError
from wattlens.port.selection import Selection
from wattlens.source.lexer import IDENTIFIER
from wattlens.source.outline import Entry, Outline
from wattlens.source.preprocessor import Expanded
from wattlens.source.unit import Unit

_COMPLEX = re.compile(r"\b(?:_Complex|complex)\b")
_LAYOUT = re.compile(
    r"\b(?:_*(?:packed|aligned|vector_size|ext_vector_type|mode|align)_*|alignas|_Alignas)\b"
)
_PACK_ENDS = re.compile(r"pack\s*\(\s*(?:pop\b.*)?\)")


def require_real_types(selection: Selection) -> None:
    """Not those of a template, which other callers fill in differently."""
    entry, resolver = selection.definition.entry, selection.unit.resolver
    templates = (one.template for one in (entry, resolver.class_of(entry)) if one and one.template)
    if any(
        part.type.startswith("optional_type_parameter") for one in templates for part in one.named_children
    ):
        raise RefusedError(
            "template", "its types are a template's parameters", "use a copy of it with real types"
        )
    unit = selection.unit
    uses = (use for file, _ in unit.files() for _, use in _macro_uses(file))
    bodies = (macro.replacement for macro in table_of(unit).values())
    # Their keyword is read as a macro that leaves nothing, so a type does not show it.
    if unit.language == "c" and any(map(_COMPLEX.search, (*uses, *bodies))):
        raise RefusedError(
            "type", "the file uses C's complex numbers", "keep the loop in a file without them"
        )


def require_known_layouts(unit: Unit, used: Iterable[Outline], variables: Iterable[Symbol]) -> None:
    """Attributes and `#pragma pack` are not read, so no type that they change may be near the loop."""
    outlines = list(unit.outlines())
    names = {name for outline in _with_a_layout(unit) for name in _type_names(outline)}
    while more := {name for one in outlines if names & one.words for name in _type_names(one)} - names:
        names |= more
    declarations = (entry.outline for symbol in variables for entry in unit.resolver.named(symbol.name))
    for outline in (*used, *(one for one in declarations if not one.definitions)):
        if found := sorted(names & outline.words):
            raise RefusedError(
                "type",
                f"{found[0]} is packed, aligned or made a vector by an attribute, which is not read",
                "use a plain type in the loop's function; padding fields can stand in for an alignment",
            )


def _macro_uses(file: Expanded) -> Iterator[tuple[int, str]]:
    return (
        (one.start, file.map.original[one.first : one.last]) for one in file.map.stretches() if one.is_macro
    )


def _type_names(outline: Outline) -> set[str]:
    return {entry.name for entry in outline.entries if entry.kind in ("typedef", "struct", "enum")}


def _with_a_layout(unit: Unit) -> Iterator[Outline]:
    macros = {name for name, macro in table_of(unit).items() if _LAYOUT.search(macro.replacement)}
    for file, placed in unit.files():
        marks = [
            at
            for at, use in _macro_uses(file)
            if _LAYOUT.search(use) or macros & set(IDENTIFIER.findall(use))
        ]
        packs = [(at, text) for at, text in file.pragmas if text.startswith("pack")]
        for outline, start in placed:
            last_pack = next((text for at, text in reversed(packs) if at <= start), "pack()")
            is_marked = any(start - 2 <= at < start + len(outline.text) for at in marks)
            if is_marked or not _PACK_ENDS.match(last_pack):
                yield outline


def require_nameable(path: Path, selection: Selection) -> None:
    """What a helper or an accessor uses is passed from where the loop stands."""
    symbol = path.root
    if symbol.storage == "undeclared":
        raise RefusedError("undeclared", f"{symbol.name} is not declared", "add its header's folder with -I")
    is_foreign = symbol.storage == "global" and symbol not in flow.named(*selection.statements)
    if is_foreign and not _is_visible(symbol, selection):
        raise RefusedError(
            "global",
            f"a function that it calls uses {symbol.name}, which cannot be named where the loop is",
            "declare it above the loop's function under a name of its own, or pass it as an argument",
        )
    for entry in selection.unit.resolver.named(symbol.name) if is_foreign else ():
        is_meant = entry.in_class and symbol.linkage.endswith("::".join((*entry.namespace, entry.name)))
        if (
            is_meant
            and not _is_public(entry)
            and getattr(_own_class(selection), "name", "") != entry.namespace[-1]
        ):
            raise _private(path, entry.namespace[-1], selection)
    for field in path.prefixes[1:]:
        holder = field.parent.type
        if (
            isinstance(holder, Struct)
            and field.steps[-1] in holder.hidden
            and not _may_see(holder, selection)
        ):
            raise _private(field, holder.name, selection)


def _private(path: Path, owner: str, selection: Selection) -> RefusedError:
    return RefusedError(
        "private",
        f"the loop's copy must be given {path.spelled}, which {owner} keeps private",
        f"make {selection.function.name} a friend or a method of {owner}, or use plain pointers",
    )


def _is_public(member: Entry) -> bool:
    body = member.node.parent
    earlier = [one for one in body.named_children if one.start_byte < member.node.start_byte] if body else []
    labels = [member.outline.source(one) for one in earlier if one.type == "access_specifier"]
    return (
        labels[-1] == "public"
        if labels
        else not (body and body.parent and body.parent.type == "class_specifier")
    )


def _own_class(selection: Selection) -> Type | None:
    this = this_of(selection.function)
    return pointee(this.type) if this else None


def _is_visible(symbol: Symbol, selection: Selection) -> bool:
    unit, function, entry = selection.unit, selection.function, selection.definition.entry
    scopes = tuple(symbol.linkage.split("::")[1:-1])
    later = {outline for outline, start in unit.placed if start > selection.definition.start}
    entries = unit.resolver.named(symbol.name)
    is_declared = any(
        one.kind == "variable" and one.namespace == scopes and one.outline not in later for one in entries
    )
    own = (*function.parameters, *flow.declared(function.body))
    is_hidden = (
        any(one.name == symbol.name for one in own)
        or symbol.name in getattr(_own_class(selection), "fields", ())
        or any(one.namespace and one.namespace == entry.namespace[: len(one.namespace)] for one in entries)
    )
    is_in_this_file = symbol.linkage.startswith(("::", unit.expanded.path))
    return is_declared and is_in_this_file and (bool(scopes) or not is_hidden)


def _may_see(holder: Struct, selection: Selection) -> bool:
    own, info = _own_class(selection), selection.unit.resolver.classes.get(holder)
    friends = re.findall(r"\bfriend\b[^;{(]*", info.entry.outline.source(info.entry.node)) if info else []
    names = set(selection.function.name.split("::"))
    is_friend = any(not names.isdisjoint(IDENTIFIER.findall(friend)) for friend in friends)
    return is_friend or (isinstance(own, Struct) and (own.name == holder.name or own.derives_from(holder)))
