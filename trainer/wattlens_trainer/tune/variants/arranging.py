"""A structure and knobs to a tree of loops.

Every loop and every sequence is checked against the dependences as it is made, so a tree is legal whatever the
scheduler or the heuristics chose.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from wattlens_trainer.tune.scop.model import Statement
from wattlens_trainer.tune.variants.dependences import (
    Dependences,
    IllegalError,
    along,
    among,
    components,
    function_on,
)
from wattlens_trainer.tune.variants.knobs import Knobs
from wattlens_trainer.tune.variants.nests import Motion, Nest
from wattlens_trainer.tune.variants.pieces import Loop, Piece, Tree, in_blocks
from wattlens_trainer.tune.variants.structures import Band, Dim, Parts, Structure, dims_of


@dataclass(frozen=True)
class Group:
    """Pieces that share all the loops so far."""

    pieces: Sequence[Piece]
    dependences: Dependences[Piece]
    wants_threads: bool
    depth: int = 0

    @property
    def statements(self) -> list[Statement]:
        return list(dict.fromkeys(piece.statement for piece in self.pieces))

    def of(self, pieces: Sequence[Piece]) -> Group:
        return replace(self, pieces=pieces, dependences=among(self.dependences, pieces))

    def split(self) -> list[Group]:
        return [self.of(pieces) for pieces in components(self.pieces, self.dependences)]

    def along(self, values: Mapping[Statement, str]) -> tuple[Dependences[Piece], bool]:
        return along(
            self.dependences, {one: function_on(one.statement, values[one.statement]) for one in self.pieces}
        )


@dataclass(frozen=True)
class Level:
    values: Mapping[Statement, str]
    name: str


Inside = Callable[[Group], Tree]


def _level(dim: Dim, group: Group, block: int = 1, suffix: str = "") -> Level:
    values = {one: repr(dim.values[one]) for one in group.statements}
    if block > 1:
        values = {one: f"{block}*floor(({value})/{block})" for one, value in values.items()}
    main = max(group.statements, key=lambda one: (any(dim.slopes(one)), len(one.counters)))
    names = [one.symbol.name for one, slope in zip(main.counters, dim.slopes(main), strict=True) if slope]
    return Level(values, ("_".join(names) or "once") + suffix)


def _loops(levels: Sequence[Level], group: Group, inside: Inside, is_innermost: bool = False) -> Tree:
    """`is_innermost` says that the last of them is."""
    if not levels:
        return inside(group)
    left, is_parallel = group.along(levels[0].values)
    is_real = any("c" in levels[0].values[one] for one in group.statements)
    # Starting threads for each run of an innermost loop costs more than it saves.
    is_too_fine = is_innermost and len(levels) == 1 and group.depth > 1
    has_threads = group.wants_threads and is_parallel and is_real and not is_too_fine
    within = Group(group.pieces, left, group.wants_threads and not has_threads, group.depth + is_real)
    body = _loops(levels[1:], within, inside, is_innermost)
    return Loop(levels[0].values, levels[0].name, body, is_parallel, has_threads)


def _in_order(group: Group) -> Tree:
    parts = group.split()
    if any(part.dependences for part in parts):
        raise IllegalError
    return tuple(part.pieces[0] for part in parts)


def _joined(
    parts: Sequence[Group], whole: Group, may_join: Callable[[Group, Group, Group], bool]
) -> list[Group]:
    found = list(parts[:1])
    for part in parts[1:]:
        both = whole.of([*found[-1].pieces, *part.pieces])
        found[-1:] = [both] if may_join(found[-1], part, both) else [found[-1], part]
    return found


class Arranger:
    def __init__(self, nests: Sequence[Nest], knobs: Knobs) -> None:
        self._nests, self._knobs = {nest.band: nest for nest in nests}, knobs

    def tree(self, structure: Structure, group: Group) -> Tree:
        """Raises IllegalError."""
        if isinstance(structure, Parts):
            place = {one: at for at, (own, _) in enumerate(structure.parts) for one in own}
            if any(place[source.statement] > place[sink.statement] for source, sink in group.dependences):
                raise IllegalError
            parts = (
                (inside, [one for one in group.pieces if one.statement in own])
                for own, inside in structure.parts
            )
            return tuple(self.tree(inside, group.of(pieces)) for inside, pieces in parts if pieces)
        if structure is None:
            return _in_order(group)
        if (nest := self._nests.get(structure)) is None:
            return self._as_it_is(structure, group)
        return _loops(self._tile_levels(nest, group), group, partial(self._points, nest))

    def _as_it_is(self, band: Band, group: Group) -> Tree:
        return _loops([_level(dim, group) for dim in band.dims], group, partial(self.tree, band.child))

    def _tile_levels(self, nest: Nest, group: Group) -> list[Level]:
        tiles = nest.tiles(self._knobs)
        levels = {dim: _level(dim, group, size, "_tile") for dim, size in tiles.items()}
        if not (group.wants_threads and levels):
            return list(levels.values())
        parallel = [dim for dim in nest.band.dims if group.along(_level(dim, group).values)[1]]
        if parallel or len(levels) < 2:
            return [levels[dim] for dim in sorted(levels, key=lambda dim: dim not in parallel[:1])]
        # Tiles on one diagonal are independent.
        first, second, *rest = levels
        wave = {
            one: " + ".join(f"floor(({dim.values[one]!r})/{tiles[dim]})" for dim in (first, second))
            for one in group.statements
        }
        return [Level(wave, "wave"), *(levels[dim] for dim in (second, *rest))]

    def _order(self, nest: Nest, group: Group) -> list[Motion] | None:
        """None if its statements have loops of their own inside the band."""
        shapes = [nest.shapes[one] for one in group.statements]
        if len(shapes) > 1 and any(dims_of(nest.band.child, one.statement) for one in shapes):
            return None
        return max(shapes, key=lambda one: (len(one.motions), one.instances)).order(self._knobs)

    def _points(self, nest: Nest, group: Group) -> Tree:
        def agree(*groups: Group) -> bool:
            orders = [self._order(nest, one) for one in groups]
            dims = {tuple(one.dim for one in order or ()) for order in orders}
            return None not in orders and len(dims) == 1

        return tuple(self._ordered(nest, part) for part in _joined(group.split(), group, agree))

    def _ordered(self, nest: Nest, group: Group) -> Tree:
        order = self._order(nest, group)
        if order:
            main = next(shape for shape in nest.shapes.values() if order[0] in shape.motions)
            unrolled = [(one.dim, times) for one, times in main.unrolled(self._knobs).items()]
            dims = [one.dim for one in order]
            still = [dim for dim in nest.band.dims if dim not in dims] if len(group.statements) > 1 else []
            for skipped in range(len(unrolled) + 1):
                with suppress(IllegalError):
                    return self._unrolled(nest, group, [*still, *dims], dict(unrolled[skipped:]))
        return self._as_it_is(nest.band, group)

    def _unrolled(self, nest: Nest, group: Group, dims: Sequence[Dim], unrolled: Mapping[Dim, int]) -> Tree:
        if unrolled and len(group.pieces) == 1 and group.pieces[0].statement.has_loops:
            return self._jammed(nest, group, dims, unrolled)
        if dims[-1] in unrolled:
            return self._lone_loop(nest, group, dims, unrolled)
        levels = [_level(dim, group, unrolled.get(dim, 1)) for dim in dims[:-1]]

        def blocks(within: Group) -> Tree:
            parts = _in_blocks(nest, within, unrolled, with_loops=False).split()
            if any(one.is_unrolled for part in parts if len(part.pieces) > 1 for one in part.pieces):
                raise IllegalError
            return tuple(self._block(part, dims[-1], list(unrolled)) for part in parts)

        if unrolled:
            return _loops(levels, group, blocks)
        return _loops(levels, group, partial(self._innermost, dims[-1]))

    def _jammed(self, nest: Nest, group: Group, dims: Sequence[Dim], unrolled: Mapping[Dim, int]) -> Tree:
        """The statement's own loops are the innermost. Its copies are interleaved, so none may need another."""

        def blocks(within: Group) -> Tree:
            if within.dependences:
                raise IllegalError
            parts = _in_blocks(nest, within, unrolled, with_loops=True).split()
            return tuple(self._block(part, None, list(unrolled)) for part in parts)

        return _loops([_level(dim, group, unrolled.get(dim, 1)) for dim in dims], group, blocks)

    def _lone_loop(self, nest: Nest, group: Group, dims: Sequence[Dim], unrolled: Mapping[Dim, int]) -> Tree:
        """Its copies follow each other."""
        if len(group.pieces) > 1 or len(dims) > 1:
            raise IllegalError
        parts = _in_blocks(nest, group, unrolled, with_loops=False)

        def blocks(within: Group) -> Tree:
            return tuple(self._block(part, None, dims) for part in within.split())

        return _loops([_level(dims[-1], group, unrolled[dims[-1]])], parts, blocks, is_innermost=True)

    def _block(self, group: Group, innermost: Dim | None, unrolled: Sequence[Dim]) -> Tree:
        def copies(within: Group) -> Tree:
            # They are written out, and become loops only to be checked.
            _loops([_level(dim, within) for dim in unrolled], replace(within, wants_threads=False), _in_order)
            return within.pieces[0]

        if group.pieces[0].is_unrolled:
            return _loops([_level(innermost, group)] if innermost else [], group, copies, is_innermost=True)
        rest = [_level(dim, group, suffix="_rest") for dim in unrolled]
        inside = partial(self._innermost, innermost) if innermost else _in_order
        return _loops(rest, replace(group, wants_threads=False), inside)

    def _innermost(self, dim: Dim, group: Group) -> Tree:
        def stays_as_parallel(one: Group, other: Group, both: Group) -> bool:
            if self._knobs.fusion == "none" or not all(any(dim.slopes(own)) for own in both.statements):
                return False
            with suppress(IllegalError):
                return len({part.along(_level(dim, part).values)[1] for part in (one, other, both)}) == 1
            return False

        parts = _joined(group.split(), group, stays_as_parallel)
        return tuple(_loops([_level(dim, part)], part, _in_order, is_innermost=True) for part in parts)


def _in_blocks(nest: Nest, group: Group, unrolled: Mapping[Dim, int], with_loops: bool) -> Group:
    parts = {}
    for piece in group.pieces:
        motions = {one.dim: one for one in nest.shapes[piece.statement].motions if one.step}
        can_unroll = motions.keys() >= unrolled.keys() and (with_loops or not piece.statement.has_loops)
        factors = {motions[dim]: times for dim, times in unrolled.items()} if can_unroll else {}
        parts[piece] = in_blocks(piece, factors) if factors else [piece]
    pairs = (
        ((one, other), relation.intersect_domain(one.instances).intersect_range(other.instances))
        for (source, sink), relation in group.dependences.items()
        for one in parts[source]
        for other in parts[sink]
    )
    pieces = [one for some in parts.values() for one in some]
    return replace(group, pieces=pieces, dependences={pair: one for pair, one in pairs if not one.is_empty()})
