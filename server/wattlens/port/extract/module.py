"""What goes above the extracted function: macros, constants, types and helpers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from wattlens.ir.nodes import Function
from wattlens.ir.types import Pointer, Scalar, Struct, Type, Unresolved, Void, has_length
from wattlens.port import c_types
from wattlens.port.macros import KeptMacros, table_of
from wattlens.port.names import Names, portable, safe
from wattlens.port.result import RefusedError
from wattlens.port.text import STEP, Text
from wattlens.source.outline import Entry, Outline
from wattlens.source.unit import Unit

if TYPE_CHECKING:
    from wattlens.port.extract.calls import Helper


class Module:
    def __init__(self, units: Callable[[], Sequence[Unit]], variable_names: set[str]) -> None:
        """`units` gives those that have been read so far."""
        self.units, self.variable_names = units, variable_names
        self.names = Names(variable_names)
        self.macros = KeptMacros()
        self.constants: dict[str, int] = {}
        self.typedefs: dict[str, str] = {}
        self.helpers: dict[object, str] = {}
        """Definitions, callees first."""
        self.translated: dict[object, Helper | None] = {}
        """None while one is being written."""
        self.copied: dict[Outline, Unit] = {}
        """The user's code that was read."""
        self.checks_bounds = False
        self._structs: dict[object, tuple[str, str]] = {}
        self._helper_names: dict[str, str] = {}

    def text_of(self, function: Function) -> Text:
        entry = function.origin
        if function.modelled or not isinstance(entry, Entry):
            return Text.without_macros(function.text, portable)
        for unit in self.units():
            for file, placed in unit.files():
                for outline, start in placed:
                    if outline is entry.outline:
                        self.copied[outline] = unit
                        return Text(file.map, start, self.macros, table_of(unit), portable)
        return Text.without_macros(function.text, portable)

    def declaration(self, type_: Type, name: str = "", what: str = "") -> str:
        held = c_types.without_pointers(type_.to if isinstance(type_, Pointer) else type_)
        type_ = Pointer(held) if isinstance(type_, Pointer) else held
        if not c_types.is_plain(held) and not isinstance(held, Void):
            raise unportable(what or name or "a value", held)
        return c_types.declaration(type_, name, self._name_of)

    def _name_of(self, type_: Type) -> str:
        if not isinstance(type_, Struct):
            return c_types.plain_name(type_)
        fields = "".join(
            f"{STEP}{self.declaration(one, safe(name))};\n" for name, one in type_.fields.items()
        )
        if (type_.name, fields) not in self._structs:
            name = self.names.for_function("record" if type_.name.startswith("(") else type_.name)
            self._structs[type_.name, fields] = name, f"typedef struct {{\n{fields}}} {name};"
        return self._structs[type_.name, fields][0]

    def names_a_constant(self, name: str, value: int) -> bool:
        return name not in self.variable_names and self.constants.setdefault(name, value) == value

    def names_a_type(self, name: str, type_: Scalar) -> bool:
        spelled = c_types.scalar_name(type_)
        return name not in self.variable_names and self.typedefs.setdefault(name, spelled) == spelled

    def helper(self, wish: str, definition: str) -> str:
        """The name of a small function of ours. `definition` has NAME in its place."""
        if definition not in self._helper_names:
            name = self._helper_names[definition] = self.names.fresh(wish)
            self.helpers[definition] = definition.replace("NAME", name)
        return self._helper_names[definition]

    def declarations(self) -> list[str]:
        constants = ", ".join(f"{name} = {value}" for name, value in self.constants.items())
        return [
            *([f"enum {{ {constants} }};"] if constants else []),
            *(f"typedef {spelled} {name};" for name, spelled in self.typedefs.items()),
            *(definition for _, definition in self._structs.values()),
        ]


def unportable(what: str, type_: Type) -> RefusedError:
    held = type_ if isinstance(type_, Pointer) else c_types.innermost(type_)
    name = getattr(held, "name", "")
    if isinstance(held, Pointer) or name == "vector":
        return RefusedError(
            "type",
            f"{what} is a pointer to pointers or a vector that cannot be followed",
            "use one flat array",
        )
    if isinstance(held, Scalar) and name.startswith("<") and name != "<bit-field>":
        return RefusedError(
            "template",
            f"{what} has the open type {name[1:-1]}",
            "use a copy of the function with a real type",
        )
    if isinstance(held, Unresolved):
        return RefusedError(
            "type", f"{what} has the type {name}, which is not known", "add its header's folder with -I"
        )
    if not has_length(type_):
        return RefusedError("type", f"{what} has a length that is not a constant", "give it a fixed length")
    if isinstance(held, Struct):
        return RefusedError(
            "type",
            f"{what} has the type {name}, whose pointers, union or code cannot go to a GPU",
            "before the loop, copy the fields that it needs into variables or arrays of their own",
        )
    return RefusedError(
        "type", f"{what} has the type {name or 'void'}, which a GPU lacks", "use an integer, float or double"
    )


def not_portable(what: str, fix: str = "write that part as plain C") -> RefusedError:
    return RefusedError("unsupported", f"{what} cannot be written for a GPU", fix)
