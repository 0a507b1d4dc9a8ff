"""The state of a symbolic run: reads and writes of variables and of memory."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from wattlens.analysis.arithmetic import Arithmetic, unknown_integer
from wattlens.analysis.regions import (
    ANYTHING,
    Address,
    Overlaid,
    Place,
    Region,
    Root,
    Shape,
    loaded_root,
    may_share,
    shared_steps,
)
from wattlens.analysis.trace import Access, Event, Guard, LoopRun, Use, Variable
from wattlens.analysis.values import (
    NO_MARKS,
    NOWHERE,
    Cell,
    Record,
    Value,
    choose_cell,
    forgotten,
    unknown,
)
from wattlens.ir.conditions import Condition, Function, all_of, any_of, negate
from wattlens.ir.nodes import Span, Symbol
from wattlens.ir.poly import NO_LOOPS, ZERO, Loops, Poly
from wattlens.ir.types import Array, Pointer, Struct, Type, is_float, is_integer, referent, same_layout

_serials = itertools.count(1)


class Version(NamedTuple):
    """The last write to some memory. Two loads of one address under one version give the same value."""

    serial: int
    loops: Loops
    place: Place | None = None
    value: Value = None


ON_ENTRY = Version(0, NO_LOOPS)
StoreKey = tuple[Region, Shape]


def new_version(loops: Loops) -> Version:
    return Version(next(_serials), loops)


@dataclass(slots=True)
class State:
    cells: dict[Region, Cell] = field(default_factory=dict)
    stores: dict[StoreKey, Version] = field(default_factory=dict)
    """Real numbers are left out, since their values are not tracked."""
    world: Version = ON_ENTRY
    """The last time that unknown code could have written anything."""
    guard: Guard = ()
    weight: float = 1.0

    def branch(self, condition: Condition | None = None, share: float = 1.0) -> State:
        guard = self.guard if condition is None else (*self.guard, condition)
        return State(dict(self.cells), self.stores, self.world, guard, self.weight * share)


class Memory:
    def __init__(self) -> None:
        self.arithmetic = Arithmetic()
        self.state = State()
        self.events: list[Event] = []
        self.nest: tuple[LoopRun, ...] = ()
        self.scope: Loops = NO_LOOPS
        self.loaded: list[StoreKey] = []
        """Whose contents were used as integers or pointers."""
        self._variables: dict[Root, Region] = {}
        self._interned: dict[Hashable, Value] = {}
        self._held: dict[tuple[Root, Shape], frozenset[Root]] = {}
        self._tangled: set[tuple[Root, Shape]] = set()
        """Pointer tables in which two entries may point to the same row."""
        self._entries: dict[Hashable, set[Hashable]] = {}
        self.pointer_facts = 0
        """Grows whenever more becomes known about stored pointers."""
        self.roots_visited = 0
        """Work that steps do not count: in linked data, one pointer may have thousands of possible targets."""

    def declare(self, symbol: Symbol, value: Value) -> Place:
        root = Root("local", symbol)
        region = self._variables[root] = Region(symbol.name, frozenset((root,)), NO_LOOPS, self.scope, symbol)
        self.state.cells[region] = Cell(value, referent(symbol.type))
        return Place(region, (ZERO,))

    def global_place(self, symbol: Symbol) -> Place:
        root = Root("global", symbol.linkage or symbol)
        if root not in self._variables:
            self._variables[root] = Region(symbol.name, frozenset((root,)), symbol=symbol)
        return Place(self._variables[root], (ZERO,))

    def cell(self, region: Region, state: State) -> Cell:
        if region in state.cells:
            return state.cells[region]
        symbol = region.symbol
        assert symbol is not None
        type_ = referent(symbol.type)
        world = ON_ENTRY if symbol.const or symbol.storage == "undeclared" else state.world
        key = (region, world.serial)
        if key not in self._interned:
            origin = Root("later" if world.serial else "entry", symbol.linkage or symbol)
            origin = ANYTHING if symbol.points_anywhere else origin
            value = self._interned[key] = unknown(symbol.name, type_, world.loops, origin)
            if isinstance(value, Poly) and value.atom:
                value.atom.hint = symbol.initial
        return Cell(self._interned[key], type_)

    def variable_at(self, place: Place) -> Variable | None:
        symbol = place.region.symbol
        if symbol is None or isinstance(symbol.type, Array):
            return None
        fields = place.path[1:]
        for step in fields:
            if type(step) is not str:
                return None
        return Variable(place.region, fields)  # type: ignore[arg-type]

    def peek(self, variable: Variable, state: State | None = None) -> Cell:
        return self.cell(variable.region, state or self.state).at(variable.fields)

    def poke(self, variable: Variable, cell: Cell) -> None:
        region, fields = variable
        self.state.cells[region] = self.cell(region, self.state).replaced(fields, cell) if fields else cell

    def read(self, place: Place, type_: Type, span: Span, update: str | None = None) -> Value:
        variable = self.variable_at(place)
        if variable is None or _has_memory_part(type_):
            self._access(place, False, type_, span, update)
        if variable is not None:
            cell = self.peek(variable)
            self.events.append(Use(variable, False, span, type_, update, cell.all_marks()))
            return cell.whole()
        if self._touch_possible_variables(place.region, False, span):
            return unknown(place.name, type_, self.scope, Root("later", span))
        return self._load(place, type_, self.state.stores, self.state.world)

    def write(self, place: Place, value: Value, type_: Type, span: Span, update: str | None = None) -> None:
        variable = self.variable_at(place)
        if variable is None or _has_memory_part(type_):
            self._access(place, True, type_, span, update)
            if not is_float(type_):
                stored = Version(next(_serials), self.scope, place, value)
                self.state.stores = {**self.state.stores, (place.region, place.shape): stored}
                self.hold(place, value)
        if variable is None:
            self._touch_possible_variables(place.region, True, span)
        else:
            self.events.append(Use(variable, True, span, type_, update, NO_MARKS, self.state.guard))
            self.poke(variable, Cell(value, type_))

    def _access(self, place: Place, is_write: bool, type_: Type, span: Span, update: str | None) -> None:
        self.events.append(
            Access(place, is_write, span, type_, update, self.state.guard, self.nest, self.state.weight)
        )

    def _touch_possible_variables(self, region: Region, is_write: bool, span: Span) -> bool:
        """For an access through a pointer that may point into variables that are tracked by value."""
        found = False
        self.roots_visited += len(region.roots)
        for root in region.roots if region.symbol is None else ():
            target = self._variables.get(root)
            if (
                target
                and target.symbol
                and not isinstance(target.symbol.type, Array)
                and not (isinstance(target.symbol.type, Struct) and target.symbol.type.owns_heap)
            ):
                # What lies in a container is its elements, which are memory.
                self.disturb(Variable(target, ()), span, is_write)
                found = True
        return found

    def disturb(self, variable: Variable, span: Span, is_write: bool = True) -> None:
        """Something that is not understood may read the variable, and may write it."""
        cell = self.peek(variable)
        self.events.append(Use(variable, False, span, cell.type, "?", cell.all_marks()))
        if is_write:
            self.events.append(Use(variable, True, span, cell.type, "?", NO_MARKS))
            self.poke(
                variable,
                Cell(
                    self.forgotten(variable.name, cell.whole(), cell.type, span), cell.type, cell.all_marks()
                ),
            )

    def forgotten(self, name: str, old: Value, type_: Type, key: Hashable) -> Value:
        """Any value, though its pointers may well point where they did."""
        return forgotten(name, old, type_, self.scope, Root("later", (name, key)))

    def clobber(self, span: Span) -> None:
        """Unknown code runs: it can reach memory, globals, and the locals whose address is taken."""
        for region in list(self.state.cells):
            symbol = region.symbol
            assert symbol is not None
            is_reachable = symbol.address_taken or symbol.storage in ("global", "static")
            if is_reachable and not symbol.const and not isinstance(symbol.type, Array):
                self.disturb(Variable(region, ()), span)
        self.state.world = new_version(self.scope)

    def hold(self, place: Place, value: Value) -> None:
        """Remembers what stored pointers point to."""
        if isinstance(value, Record):
            for name, inner in value.assigned.items():
                self.hold(place.then(name), inner)
        if not isinstance(value, Address) or value.place.region is NOWHERE:
            return
        target = value.place
        is_table = any(step.constant != 0 for step in place.subscripts) or len(place.subscripts) > 1
        shape, repeats = place.shape, place.loops - target.region.private_in - _stepped_by_rows(target)
        for root in place.region.roots:
            key = (root, shape)
            held = self._held.get(key, frozenset())
            self.roots_visited += len(held)
            may_repeat = repeats or target.region.parent or self._repeats(key, place, target)
            if is_table and may_repeat and key not in self._tangled:
                self._tangled.add(key)
                self.pointer_facts += 1
            if not target.region.roots <= held:
                self._held[key] = held | target.region.roots
                self.pointer_facts += 1

    def _repeats(self, key: tuple[Root, Shape], place: Place, target: Place) -> bool:
        """Whether another entry of the table was given a pointer into the same object."""
        entries = self._entries.setdefault((key, target.region.roots), set())
        entries.add(tuple(step.constant for step in place.subscripts))
        return len(entries) > 1

    def _load(self, place: Place, type_: Type, stores: dict[StoreKey, Version], world: Version) -> Value:
        if isinstance(type_, Struct):
            return Record(
                lambda name, inner: self._load(place.then(field_step(type_, name)), inner, stores, world)
            )
        if not is_integer(type_) and not isinstance(type_, Pointer):
            return None
        region, shape = place.region, place.shape
        self.loaded.append((region, shape))
        version = ON_ENTRY if region.symbol and region.symbol.const else world
        for key, stored in stores.items():
            if stored.serial > version.serial and overlaps(key, (region, shape)):
                version = stored
        if version.place is not None and version.place.region is region:
            value, known = version.value, version.place.path
            rest = place.path[len(known) :]
            if (
                place.path[: len(known)] == known
                and len(rest) <= 1
                and all(type(step) is str for step in rest)
            ):
                value = (
                    value.field(str(rest[0]), type_)
                    if rest and isinstance(value, Record)
                    else None
                    if rest
                    else value
                )
                if value is not None:
                    return value
        if isinstance(type_, Pointer):
            return self._load_pointer(place, type_, version)
        identity = (place, version.serial)
        if identity not in self._interned:
            name = place.name + "".join(f"[{step!r}]" for step in place.subscripts[1:] if not step.loops)
            first = place.subscripts[0]
            name += f"[{first!r}]" if first.constant else ""
            loops = place.loops | version.loops | region.private_in
            loaded = Function(place.subscripts, place if version is ON_ENTRY else None)
            self._interned[identity] = unknown_integer(name, "load", loops, type_, loaded)
        return self._interned[identity]

    def _load_pointer(self, place: Place, type_: Pointer, version: Version) -> Address:
        holder, shape = place.region, place.shape
        keys = [(root, shape) for root in holder.roots]
        is_tangled = any(key in self._tangled for key in keys)
        held = frozenset(root for key in keys for root in self._held.get(key, ()))
        self.roots_visited += len(keys) + sum(len(self._held.get(key, ())) for key in keys)
        if isinstance(type_.to, Struct) and any(
            same_layout(unit, type_.to) for unit in holder.units.values()
        ):
            # A link to another of its kind most likely stays within the same array.
            is_tangled, held = True, held | holder.roots
        if holder.symbol and holder.symbol.points_anywhere:
            is_tangled, held = True, held | {ANYTHING}
        identity = (holder, shape, version.serial, held, place if is_tangled else None)
        if identity not in self._interned:
            region = Region(
                place.name,
                held | {loaded_root(root, shape) for root in holder.roots},
                holder.moves_in
                | holder.private_in
                | version.loops
                | (place.loops if is_tangled else NO_LOOPS),
                restrict=type_.restrict,
                rows=0 if is_tangled else len(place.subscripts),
                parent=holder,
            )
            self._interned[identity] = Address(Place(region, ()), type_.to)
        base = self._interned[identity]
        assert isinstance(base, Address)
        return Address(
            Place(base.place.region, (*place.subscripts[: base.place.region.rows], ZERO)), type_.to
        )

    def merged(self, first: State, second: State) -> State:
        """The state after two paths, of which exactly one is taken, meet."""
        common = 0
        for one, other in zip(first.guard, second.guard, strict=False):
            if one is not other:
                break
            common += 1
        condition, alternative = all_of(first.guard[common:]), all_of(second.guard[common:])
        guard = first.guard[:common]
        if alternative != negate(condition):
            guard = (*guard, any_of((condition, alternative)))
        cells = {**second.cells, **first.cells}
        for region in cells:
            then, otherwise = first.cells.get(region), second.cells.get(region)
            is_global = region.symbol is not None and region.symbol.storage in ("global", "static")
            if then is not otherwise and (is_global or (then is not None and otherwise is not None)):
                cells[region] = choose_cell(
                    self.arithmetic, condition, self.cell(region, first), self.cell(region, second)
                )
        stores = first.stores
        if stores is not second.stores:
            stores = {
                key: version if first.stores.get(key) is second.stores.get(key) else new_version(self.scope)
                for key, version in {**first.stores, **second.stores}.items()
            }
        world = first.world if first.world is second.world else new_version(self.scope)
        return State(cells, stores, world, guard, first.weight + second.weight)


def overlaps(first: StoreKey, second: StoreKey) -> bool:
    if first[0] is second[0]:
        return shared_steps(first[1], second[1]) is not None
    return may_share(first[0], second[0])


def field_step(struct: Type, name: str) -> str:
    return Overlaid(name) if isinstance(struct, Struct) and struct.overlaid else name


def _has_memory_part(type_: Type) -> bool:
    return isinstance(type_, Array) or (isinstance(type_, Struct) and (type_.holds_arrays or type_.overlaid))


def _stepped_by_rows(target: Place) -> Loops:
    """The loops in which an address moves on by more than one element each time, as a row's does."""
    found: set[Hashable] = set()
    for position, step in enumerate(target.subscripts, 1):
        for atom in step.atoms:
            stride, _ = step.split(atom)
            is_row = position < len(target.subscripts) or stride.constant is None
            if (
                atom.kind == "counter"
                and is_row
                and not stride.loops
                and all(one.kind == "counter" or not one.loops for one in step.atoms)
            ):
                found |= atom.loops
    return frozenset(found)
