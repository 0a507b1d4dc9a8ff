"""Pointer arithmetic, casts and comparisons."""

from __future__ import annotations

from collections.abc import Hashable

from wattlens.analysis.regions import Address, Place, Region
from wattlens.analysis.values import NOWHERE
from wattlens.ir.poly import ZERO, Poly
from wattlens.ir.types import VOID, Scalar, Struct, Type, same_layout


class Pointers:
    """Gives equal casts the same region, so that accesses through them can be compared."""

    def __init__(self) -> None:
        self._views: dict[Hashable, Region] = {}

    def moved(self, address: Address, offset: Poly) -> Address:
        if not offset.terms:
            return address
        region, path = address.place
        is_lone_variable = region.symbol is not None and len(path) == 1
        last = path[-1]
        if isinstance(last, str) or is_lone_variable:
            # It leaves the object that it pointed to, for its neighbours.
            return Address(Place(self._view(address.place, address.unit), (offset,)), address.unit)
        return Address(Place(region, (*path[:-1], last + offset)), address.unit)

    def cast(self, address: Address, to: Type) -> Address:
        place, unit = address
        if to == VOID or place.region is NOWHERE or _interchangeable(unit, to):
            return address
        if isinstance(unit, Scalar) and unit.bits == 8 and (rows := _pitched(place)):
            stride, row, start = rows
            outer = place.subscripts[: place.region.rows]
            fixed = (*place.path[place.region.rows : -1], stride, start)
            key = (place.region, fixed, to)
            if key not in self._views:
                self._views[key] = _like(place, Place(place.region, fixed).loops, len(outer) + 1)
                self._views[key].pitch = stride
                self._views[key].origin = Place(place.region, (*place.path[:-1], start))
            return Address(Place(self._views[key], (*outer, row, ZERO)), to)
        return Address(Place(self._view(place, to), (ZERO,)), to)

    def _view(self, place: Place, unit: Type) -> Region:
        if (place, unit) not in self._views:
            self._views[place, unit] = _like(place, place.loops, 0)
        return self._views[place, unit]


def distance(first: Address, second: Address) -> Poly | None:
    (region, path), (other_region, other_path) = first.place, second.place
    if region is not other_region or path[:-1] != other_path[:-1]:
        return None
    last, other_last = path[-1], other_path[-1]
    return last - other_last if isinstance(last, Poly) and isinstance(other_last, Poly) else None


def _like(place: Place, moves_in: frozenset[Hashable], rows: int) -> Region:
    base = place.region
    return Region(
        place.name,
        base.roots,
        moves_in,
        base.private_in,
        restrict=base.restrict,
        rows=rows,
        parent=base.parent,
        origin=place,
    )


def _interchangeable(unit: Type, to: Type) -> bool:
    if isinstance(unit, Struct) and isinstance(to, Struct):
        # A base class's fields are its derived class's too.
        return same_layout(unit, to) or unit.derives_from(to) or to.derives_from(unit)
    return same_layout(unit, to)


def _pitched(place: Place) -> tuple[Poly, Poly, Poly] | None:
    """(stride, row, start) for a byte offset that is a row number times a stride, from a fixed start."""
    offset = place.path[-1]
    if not isinstance(offset, Poly):
        return None
    for atom in sorted(offset.atoms, key=lambda atom: (len(atom.loops), -atom.serial)):
        row, start = offset.split(atom)
        if atom.kind != "counter" and atom not in row.atoms and not row.loops <= atom.loops | start.loops:
            return Poly.of(atom), row, start
    return None
