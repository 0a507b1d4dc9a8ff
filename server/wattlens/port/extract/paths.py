"""What a loop uses from outside: variables, and the fields and containers that it reaches through them."""

from __future__ import annotations

from typing import NamedTuple

from wattlens.ir.nodes import Function, Symbol
from wattlens.ir.types import LONG, Array, Pointer, Struct, Type, pointee, referent

THROUGH = "*"
# With a number after it: the length of that dimension of a variable-length array.
DIMENSION = "#"
# The distance between the rows of a table, once they are gathered into one array.
PITCH = f"{DIMENSION}pitch"
_ACCESSORS = {"_": "data()", "_size": "size()", "_channels": "channels()", "_type": "type()"}


class Path(NamedTuple):
    root: Symbol
    steps: tuple[str, ...] = ()

    def then(self, *steps: str) -> Path:
        return Path(self.root, (*self.steps, *steps))

    @property
    def parent(self) -> Path:
        return Path(self.root, self.steps[:-1])

    @property
    def prefixes(self) -> list[Path]:
        """From its root to itself."""
        return [Path(self.root, self.steps[:length]) for length in range(len(self.steps) + 1)]

    @property
    def is_dimension(self) -> bool:
        return bool(self.steps) and self.steps[-1].startswith(DIMENSION)

    @property
    def is_pitch(self) -> bool:
        return self.steps[-1:] == (PITCH,)

    @property
    def row_type(self) -> Type | None:
        """What its rows hold, if it is a table of pointers or of vectors."""
        row = pointee(self.type)
        if isinstance(row, Struct) and row.owns_heap and row.name == "vector" and self.container == "vector":
            return pointee(row.fields["_"])
        return row.to if isinstance(row, Pointer) and not isinstance(row.to, Array) else None

    @property
    def type(self) -> Type:
        if not self.steps:
            return referent(self.root.type)
        if self.is_dimension:
            return LONG
        holder = self.parent.type
        if isinstance(holder, Pointer):
            return holder.to
        assert isinstance(holder, Struct)
        return holder.fields[self.steps[-1]]

    @property
    def container(self) -> str | None:
        """The library class that it is a part of."""
        holder = self.parent.type if self.steps else None
        is_library = isinstance(holder, Struct) and not _ACCESSORS.keys().isdisjoint(holder.fields)
        return holder.name if is_library and isinstance(holder, Struct) else None

    @property
    def wish(self) -> str:
        """A name for it."""
        if self.is_dimension:
            return f"{self.parent.wish}_{'length' * (not self.is_pitch)}{self.steps[-1][1:]}"
        words = (word for word in (self.root.name, *self.steps) if word not in ("this", THROUGH, "_"))
        return "_".join(word.strip("_") or word for word in words) or "self"

    @property
    def spelled(self) -> str:
        """As an expression in the user's function."""
        if not self.steps:
            scopes = self.root.linkage.split("::")[1:]
            return "::".join(scopes) if len(scopes) > 1 and self.root.linkage[0] != "<" else self.root.name
        step, parent = self.steps[-1], self.parent
        if step == THROUGH:
            return f"*{parent.spelled}"
        base = f"({parent.spelled})" if parent.spelled.startswith("*") else parent.spelled
        if self.is_pitch:
            return self.wish
        if self.is_dimension:
            row = base + "[0]" * int(step[1:])
            is_last = int(step[1:]) == len(open_dimensions(parent.type))
            return f"sizeof {row} / " + (
                f"sizeof {row}[0]" if is_last else f"(sizeof {row}[0] ? sizeof {row}[0] : 1)"
            )
        member = _ACCESSORS.get(step, step) if self.container else step
        member = "step[0]" if (self.container, step) == ("Mat", "step") else member
        if parent.steps[-1:] != (THROUGH,):
            return f"{base}.{member}"
        pointer = parent.parent.spelled
        return f"({pointer})->{member}" if pointer.startswith("*") else f"{pointer}->{member}"


def this_of(function: Function) -> Symbol | None:
    """In C, that may be an ordinary parameter."""
    return next((one for one in function.parameters[:1] if one.name == "this"), None)


def open_dimensions(type_: Type) -> list[int | None]:
    """The inner lengths of an array, if one of them is not a constant."""
    lengths = []
    row = type_.to if isinstance(type_, Pointer) else type_.of if isinstance(type_, Array) else None
    while isinstance(row, Array):
        lengths.append(row.length)
        row = row.of
    return lengths if None in lengths else []
