"""How each statement moves along each of its loops, and so which order, tiles and unrolling the knobs mean for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import islpy as isl
import numpy as np

from wattlens_trainer.tune.scop.model import Reference, Statement
from wattlens_trainer.tune.variants.dependences import Dependences, function_on
from wattlens_trainer.tune.variants.knobs import Knobs
from wattlens_trainer.tune.variants.structures import Band, Dim, Parts, Structure, dims_of

# In units of one access that steps to the next element.
_JUMP_COST, _CARRIED_COST = 8, 4
JUMP = 1 << 20


@dataclass(frozen=True, eq=False)
class Motion:
    """Of one statement along one loop, with its other loops standing still."""

    dim: Dim
    step: tuple[int, ...] | None
    """In its counters. None if it cannot move so."""
    extent: int
    strides: dict[Reference, int]
    """In elements; JUMP for another row."""
    is_parallel: bool
    may_be_innermost: bool

    @property
    def cost_as_innermost(self) -> float:
        steps = (
            0 if not stride else 1 if abs(stride) <= 4 else _JUMP_COST for stride in self.strides.values()
        )
        return sum(steps) + _CARRIED_COST * (not self.is_parallel) + 32 / self.extent


@dataclass(frozen=True, eq=False)
class Shape:
    """A statement in a band that can be tiled."""

    statement: Statement
    motions: tuple[Motion, ...]
    """Along the band's loops and those inside it, outermost first."""
    instances: float

    @cached_property
    def ranked(self) -> list[Motion]:
        """Those that may be innermost, the best first."""
        able = [one for one in reversed(self.motions) if one.may_be_innermost] or list(self.motions[-1:])
        return sorted(able, key=lambda one: one.cost_as_innermost)

    def order(self, knobs: Knobs) -> list[Motion]:
        innermost = self.ranked[min(knobs.innermost, len(self.ranked) - 1) :][:1]
        return [one for one in self.motions if one not in innermost] + innermost

    def unrolled(self, knobs: Knobs) -> dict[Motion, int]:
        order, has_loops = self.order(knobs), self.statement.has_loops
        around = zip(
            reversed(order if has_loops else order[:-1] or order), reversed(knobs.unrolls), strict=False
        )
        return {
            one: times
            for one, times in reversed(list(around))
            if one.step and 1 < times <= one.extent / 2 and (one.is_parallel or not has_loops)
        }


@dataclass(frozen=True, eq=False)
class Nest:
    band: Band
    shapes: dict[Statement, Shape]

    @cached_property
    def main(self) -> Shape:
        return max(self.shapes.values(), key=lambda shape: shape.instances)

    def tiles(self, knobs: Knobs) -> dict[Dim, int]:
        """In the band's order."""
        order = self.main.order(knobs)
        outer, middle, inner = knobs.tiles
        sizes = dict(zip(reversed(order), (inner, middle, *[outer] * len(order)), strict=False))
        tiled = {
            one.dim: sizes[one]
            for one in self.main.motions
            if one.dim in self.band.dims and 0 < sizes[one] < one.extent
        }
        # By itself, a tile of the outermost loop changes no order, unless it brings statements together.
        is_idle = list(tiled) == [one.dim for one in order[:1]] and len(self.shapes) == 1
        return {} if is_idle else tiled


def nests_of(
    structure: Structure,
    statements: Sequence[Statement],
    dependences: Dependences[Statement],
    sizes: isl.Set,
    outer: tuple[Dim, ...] = (),
) -> Iterator[Nest]:
    """Outermost first. `sizes` is the point that the search runs at."""
    if isinstance(structure, Parts):
        for own, inside in structure.parts:
            yield from nests_of(inside, own, dependences, sizes, outer)
    elif structure:
        if len(structure.dims) > 1 or not any(dims_of(structure.child, one) for one in statements):
            shapes = {
                one: _shape(one, structure, outer, dependences.get((one, one)), sizes) for one in statements
            }
            yield Nest(structure, shapes)
        yield from nests_of(structure.child, statements, dependences, sizes, (*outer, *structure.dims))


def _shape(
    statement: Statement, band: Band, outer: tuple[Dim, ...], own: isl.Map | None, sizes: isl.Set
) -> Shape:
    bands = dims_of(band, statement)
    dims = [dim for some in bands for dim in some]
    domain = statement.domain.intersect_params(sizes)

    def carries(dim: Dim, still: Sequence[Dim]) -> bool:
        within = own
        for other in still:
            within = within and within.intersect(other.on(statement).eq_map(other.on(statement)))
        return within is not None and not within.is_disjoint(dim.on(statement).lt_map(dim.on(statement)))

    motions = []
    for dim in dims:
        others = [one for one in (*outer, *dims) if one is not dim]
        step = _step(dim.slopes(statement), [one.slopes(statement) for one in others])
        can_sink = dim in bands[-1] or not carries(dim, outer)
        strides = {one: _stride(one, statement, step) for one in statement.references}
        extent = _extent(domain, dim.on(statement))
        motions.append(
            Motion(dim, step, extent, strides, not carries(dim, others), can_sink and step is not None)
        )
    instances = prod(_extent(domain, function_on(statement, one.atom.name)) for one in statement.counters)
    return Shape(statement, tuple(motions), 0 if domain.is_empty() else instances * statement.weight)


def _extent(domain: isl.Set, value: isl.PwAff) -> int:
    values = value.intersect_domain(domain)
    span = values.max_val().sub(values.min_val())
    return span.to_python() + 1 if span.is_int() else 1


def _step(slopes: list[int], others: list[list[int]]) -> tuple[int, ...] | None:
    matrix, wanted = np.array([slopes, *others]), np.eye(1 + len(others))[0]
    step = np.rint(np.linalg.lstsq(matrix, wanted, rcond=None)[0]).astype(int)
    return tuple(map(int, step)) if (matrix @ step == wanted).all() else None


def _stride(reference: Reference, statement: Statement, step: tuple[int, ...] | None) -> int:
    if reference.subscripts is None or step is None:
        return JUMP
    moves = [
        sum(
            by * (subscript.split(one.atom)[0].constant or 0)
            for one, by in zip(statement.counters, step, strict=True)
        )
        for subscript in reference.subscripts
    ]
    return JUMP if any(moves[:-1]) else moves[-1] if moves else 0
