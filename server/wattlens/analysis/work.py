"""What a nest does: operations by type, accesses by stride, and footprints, all in terms of its sizes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field

from wattlens.analysis.counts import Counts, loop_of
from wattlens.analysis.regions import Region, Shape
from wattlens.analysis.trace import Access, LoopRun
from wattlens.ir.conditions import with_operands
from wattlens.ir.poly import ONE, ZERO, Atom, Poly
from wattlens.ir.types import Array, approximate_size, has_length, is_integer

# Stands for the distance between rows whose length is not known.
ROW_BYTES = Atom("the length of a row", "input")
_INTERLEAVED_BYTES = 64
_NEARBY_STEPS = 16
_FEW_STEPS = 4
_HISTOGRAM_BINS = 256


@dataclass(eq=False)
class Stream:
    """The accesses of one loop body that walk through one array together, as a stencil's points do."""

    loop: LoopRun
    name: str
    region: Region
    shape: Shape
    element_bytes: int
    offset: Poly
    """In bytes, of the first of them."""
    strides: dict[LoopRun, Poly]
    """In bytes, for the loops that move it regularly."""
    scattered_in: frozenset[LoopRun]
    """The loops that move it by data."""
    table_elements: int | None
    """How many elements a scattered access can reach, if the index's type limits that."""
    loads: float = 0.0
    """For each iteration."""
    stores: float = 0.0
    places: set[object] = field(default_factory=set)

    def moves_in(self, loop: LoopRun) -> bool:
        return loop in self.strides or loop in self.scattered_in


@dataclass(frozen=True)
class ArrayUse:
    name: str
    region: Region
    bytes: tuple[Poly, ...]
    """The largest of these is the footprint: each comes from one pattern of access."""
    is_read: bool
    """What it holds on entry matters."""
    is_written: bool
    is_scattered: bool


class Work:
    """For the loops of one function."""

    def __init__(self, counts: Counts | None = None) -> None:
        self.counts = counts or Counts({}, {})
        self._footprints: dict[tuple[Stream, LoopRun], Poly] = {}
        self._streams: dict[LoopRun, list[Stream]] = {}

    def with_trips(self, observed: Mapping[LoopRun, float]) -> Work:
        return Work(Counts(observed, self.counts.names))

    def streams(self, loop: LoopRun) -> list[Stream]:
        """Of the loop's own body, inner loops left out."""
        if loop not in self._streams:
            found: list[Stream] = []
            for access in loop.accesses:
                if access.nest[-1] is loop and access.weight > 0:
                    self._add(found, access)
            self._streams[loop] = found
        return self._streams[loop]

    def _add(self, streams: list[Stream], access: Access) -> None:
        new = self._stream(access)
        stream = next((old for old in streams if _are_together(old, new)), new)
        if stream is new:
            streams.append(new)
        # A value that was just loaded or stored is still in a register.
        is_repeat = (access.place, access.is_write) in stream.places or (access.place, True) in stream.places
        if not is_repeat or (access.weight < 1 and access.is_write):
            stream.stores += access.weight * access.is_write
            stream.loads += access.weight * (not access.is_write)
        stream.places.add((access.place, access.is_write))

    def _stream(self, access: Access) -> Stream:
        place, size = access.place, approximate_size(access.type)
        offset, unit = ZERO, ONE
        for position, step in reversed(list(enumerate(place.path))):
            if isinstance(step, Poly):
                type_ = place.region.units.get(position)
                is_open = isinstance(type_, Array) and not has_length(type_)
                if (
                    type_ is None
                    or is_open
                    or position < place.region.rows
                    or getattr(type_, "owns_heap", False)
                ):
                    unit = unit * Poly.of(ROW_BYTES) if position < len(place.path) - 1 else Poly.of(size)
                else:
                    unit = Poly.of(approximate_size(type_))
                offset += self.counts.smooth(step) * unit
        strides: dict[Hashable, Poly] = {}
        scattered = set() if _is_swapped(place.region) else set(place.region.moves_in)
        table = None
        for atom in sorted(offset.atoms):
            if atom.kind == "counter":
                strides[loop_of(atom)] = offset.split(atom)[0]
            elif atom.loops and not any(
                one.loops and one.kind in ("load", "opaque") for one in with_operands([atom])
            ):
                # Like `i / w`, it moves on slowly and in order.
                strides.update({loop: Poly.of(size) for loop in atom.loops if loop not in strides})
            elif atom.loops:
                scattered |= atom.loops
                is_histogram = access.update == "+" and is_integer(access.type)
                table = atom.maximum + 1 if atom.maximum else _HISTOGRAM_BINS if is_histogram else None
        declared = place.region.symbol.type if place.region.symbol else None
        if scattered and isinstance(declared, Array) and has_length(declared) and len(place.subscripts) == 2:
            table = declared.length
        regular = {loop: strides[loop] for loop in access.nest if loop in strides and loop not in scattered}
        scattered_in = frozenset(loop for loop in access.nest if loop in scattered)
        return Stream(
            access.nest[-1], place.name, place.region, place.shape, size, offset, regular, scattered_in, table
        )

    def footprint(self, stream: Stream, root: LoopRun) -> Poly:
        """The bytes that a stream touches in one run of `root`."""
        if (stream, root) not in self._footprints:
            self._footprints[stream, root] = self._footprint(stream, stream.loop.path_from(root))
        return self._footprints[stream, root]

    def _footprint(self, stream: Stream, loops: tuple[LoopRun, ...]) -> Poly:
        dimensions: dict[Poly, Poly] = {}
        for loop in reversed(loops):
            if stride := stream.strides.get(loop):
                for unit, times in _in_units(stride, list(dimensions)).items():
                    dimensions[unit] = dimensions.get(unit, ZERO) + Poly.of(loop.counter) * times
        finest = min((abs(stride.constant) for stride in dimensions if stride.constant), default=0)
        total = Poly.of(
            finest if stream.element_bytes < finest <= _INTERLEAVED_BYTES else stream.element_bytes
        )
        for offset in dimensions.values():
            total *= self.counts.extent(offset, loops)
        if stream.table_elements:
            return total * stream.table_elements
        for loop in loops:
            if loop in stream.scattered_in and self._spans_data(loop):
                total *= self.counts.extent(Poly.of(loop.counter), loops)
        return total

    def _spans_data(self, loop: LoopRun) -> bool:
        """A gather is taken to reach as many elements as there are indices, windows and time steps apart."""
        is_window = (self.counts.trips(loop).constant or _NEARBY_STEPS) < _NEARBY_STEPS
        return not is_window and (
            not loop.inner or any(loop in one.strides for one in self.all_streams(loop))
        )

    def arrays(self, root: LoopRun) -> list[ArrayUse]:
        """The arrays that live outside `root`."""
        by_array: dict[tuple[Region, Shape], list[Stream]] = {}
        for stream in self.all_streams(root):
            if root not in stream.region.private_in:
                by_array.setdefault((stream.region, stream.shape), []).append(stream)
        order: dict[tuple[Region, Shape], Access] = {}
        for access in root.accesses:
            order.setdefault((access.place.region, access.place.shape), access)
        uses = []
        for key, streams in by_array.items():
            # Streams of one body that are far apart, as colour planes are, cover different parts.
            by_pattern: dict[object, Poly] = {}
            for stream in streams:
                pattern = (stream.loop, frozenset(stream.strides.items()), stream.scattered_in)
                part = self.footprint(stream, root)
                by_pattern[pattern] = part if stream.scattered_in else by_pattern.get(pattern, ZERO) + part
            first = order[key]
            is_scattered = any(stream.scattered_in for stream in streams)
            is_read = not first.is_write or first.weight < 0.9 or is_scattered
            is_written = any(stream.stores for stream in streams)
            sizes = tuple(dict.fromkeys(by_pattern.values()))
            uses.append(ArrayUse(streams[0].name, key[0], sizes, is_read, is_written, is_scattered))
        return uses

    def all_streams(self, root: LoopRun) -> Iterator[Stream]:
        for loop in root.nest():
            yield from self.streams(loop)


def _is_swapped(region: Region) -> bool:
    """One of a few buffers that take turns is walked as regularly as any of them."""
    return bool(region.rotation or region.choice or (region.parent and _is_swapped(region.parent)))


def _in_units(stride: Poly, units: list[Poly]) -> dict[Poly, int]:
    """A stride as a few steps along known dimensions, as a diagonal's is; failing that, as a new dimension."""
    rest, steps = stride, {}
    for unit in sorted(
        units,
        key=lambda unit: max((len(term), abs(value)) for term, value in unit.terms.items()),
        reverse=True,
    ):
        lead = max(unit.terms, key=len)
        times = round(rest.terms.get(lead, 0) / unit.terms[lead])
        if 0 < abs(times) <= _FEW_STEPS:
            rest, steps[unit] = rest - unit * times, times
    return {stride: 1} if rest.terms else steps


def _are_together(old: Stream, new: Stream) -> bool:
    if (old.region, old.shape, old.strides, old.scattered_in) != (
        new.region,
        new.shape,
        new.strides,
        new.scattered_in,
    ):
        return False
    reach: dict[object, float] = {}
    for stride in (*old.strides.values(), Poly.of(old.element_bytes)):
        for monomial, value in stride.terms.items():
            reach[monomial] = max(reach.get(monomial, 0), _NEARBY_STEPS * abs(float(value)))
    apart = new.offset - old.offset
    return all(
        abs(float(value)) <= reach.get(monomial, 0) or any(atom.loops for atom in monomial)
        for monomial, value in apart.terms.items()
    )
