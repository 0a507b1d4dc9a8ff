"""What a variable can hold during a symbolic run."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

from wattlens.analysis.arithmetic import Arithmetic, unknown_integer
from wattlens.analysis.regions import Address, Place, Region, Root, field_name
from wattlens.analysis.trace import Mark
from wattlens.ir.conditions import Condition, condition_loops
from wattlens.ir.poly import ZERO, Loops, Poly
from wattlens.ir.types import VOID, Pointer, Struct, Type, is_integer


class Record:
    """A struct's value. Fields are worked out when first asked for: some structs have hundreds."""

    __slots__ = ("_find", "_found", "assigned", "before")

    def __init__(self, find: Callable[[str, Type], Value], assigned: dict[str, Value] | None = None) -> None:
        self._find = find
        self.assigned = assigned or {}
        self._found = dict(self.assigned)
        self.before: Record | None = None
        """If it stands for a struct that was forgotten, the last that was known of it."""

    def field(self, name: str, type_: Type) -> Value:
        if name not in self._found:
            self._found[name] = self._find(name, type_)
        return self._found[name]


# None is a value that is not tracked: any real number, for one.
Value = Poly | Address | Record | None

NO_MARKS: frozenset[Mark] = frozenset()
NOWHERE = Region("null", frozenset())
NULL = Address(Place(NOWHERE, (ZERO,)), VOID)


def unknown(name: str, type_: Type, loops: Loops, origin: Root) -> Value:
    """Some value of a type. Pointers in it point to `origin`, or to a root derived from that."""
    if is_integer(type_):
        return unknown_integer(name, "opaque" if loops else "input", loops, type_)
    if isinstance(type_, Pointer):
        region = Region(name, frozenset((origin,)), loops, restrict=type_.restrict)
        return Address(Place(region, (ZERO,)), type_.to)
    if isinstance(type_, Struct):
        return Record(
            lambda field, inner: unknown(
                field_name(name, field), inner, loops, Root(origin.kind, (origin.key, field))
            )
        )
    return None


def forgotten(name: str, old: Value, type_: Type, loops: Loops, origin: Root) -> Value:
    if isinstance(old, Address):
        return somewhere_in(name, old.place.region.roots | {origin}, old.unit, loops)
    if not isinstance(old, Record):
        return unknown(name, type_, loops, origin)
    known = old.before or old

    def find(field: str, inner: Type) -> Value:
        earlier = known.field(field, inner) if isinstance(inner, Pointer | Struct) else None
        return forgotten(field_name(name, field), earlier, inner, loops, Root("later", (origin.key, field)))

    record = Record(find)
    record.before = known
    return record


def somewhere_in(
    name: str,
    roots: frozenset[Root],
    unit: Type,
    loops: Loops,
    rotation: tuple[Hashable, Hashable] | None = None,
) -> Address:
    return Address(Place(Region(name, roots, loops, rotation=rotation), (ZERO,)), unit)


def field_of(value: Value, name: str, type_: Type) -> Value:
    return value.field(name, type_) if isinstance(value, Record) else None


def choose(arithmetic: Arithmetic, condition: Condition, then: Value, otherwise: Value) -> Value:
    if then is otherwise or then == otherwise:
        return then
    if isinstance(then, Poly) and isinstance(otherwise, Poly):
        return arithmetic.choice(condition, then, otherwise)
    if isinstance(then, Address) and isinstance(otherwise, Address):
        return _choose_address(arithmetic, condition, then, otherwise)
    if isinstance(then, Record) and isinstance(otherwise, Record):
        return Record(
            lambda name, type_: choose(
                arithmetic, condition, then.field(name, type_), otherwise.field(name, type_)
            )
        )
    return None


def _choose_address(
    arithmetic: Arithmetic, condition: Condition, then: Address, otherwise: Address
) -> Address:
    one, other = then.place, otherwise.place
    if NOWHERE in (one.region, other.region):
        # A null pointer is never followed.
        return otherwise if one.region is NOWHERE else then
    if one.region is other.region and one.shape == other.shape:
        path = tuple(
            arithmetic.choice(condition, a, b) if isinstance(a, Poly) and isinstance(b, Poly) else a
            for a, b in zip(one.path, other.path, strict=True)
        )
        return Address(Place(one.region, path), then.unit)
    region = Region(
        f"{one.name} or {other.name}",
        one.region.roots | other.region.roots,
        condition_loops(condition) | one.loops | other.loops,
        one.region.private_in & other.region.private_in,
        choice=(condition, one, other),
    )
    return Address(Place(region, (ZERO,)), then.unit)


class Cell(NamedTuple):
    """A variable's value; `fields` holds the fields that were assigned since."""

    value: Value
    type: Type
    marks: frozenset[Mark] = NO_MARKS
    fields: dict[str, Cell] = {}  # noqa: RUF012

    def field(self, name: str) -> Cell:
        if name in self.fields:
            return self.fields[name]
        type_ = self.type.fields.get(name, VOID) if isinstance(self.type, Struct) else VOID
        return Cell(field_of(self.value, name, type_), type_, self.marks)

    def at(self, fields: tuple[str, ...]) -> Cell:
        cell = self
        for name in fields:
            cell = cell.field(name)
        return cell

    def replaced(self, fields: tuple[str, ...], new: Cell) -> Cell:
        if not fields:
            return new
        inner = self.field(fields[0]).replaced(fields[1:], new) if len(fields) > 1 else new
        return self._replace(fields={**self.fields, fields[0]: inner})

    def whole(self) -> Value:
        if not self.fields:
            return self.value
        earlier = self.value.assigned if isinstance(self.value, Record) else {}
        assigned = {**earlier, **{name: cell.whole() for name, cell in self.fields.items()}}
        return Record(lambda name, type_: field_of(self.value, name, type_), assigned)

    def all_marks(self) -> frozenset[Mark]:
        if not self.fields:
            return self.marks
        is_covered = isinstance(self.type, Struct) and len(self.fields) == len(self.type.fields)
        return NO_MARKS.union(
            () if is_covered else self.marks, *(cell.all_marks() for cell in self.fields.values())
        )


def choose_cell(arithmetic: Arithmetic, condition: Condition, then: Cell, otherwise: Cell) -> Cell:
    if then is otherwise:
        return then
    fields = {
        name: choose_cell(arithmetic, condition, then.field(name), otherwise.field(name))
        for name in {**then.fields, **otherwise.fields}
    }
    return Cell(
        choose(arithmetic, condition, then.value, otherwise.value),
        then.type,
        then.marks | otherwise.marks,
        fields,
    )
