"""The way into this package: all the variants of a static control part, and the code of each."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from wattlens.port.selection import Selection
from wattlens.port.text import indented
from wattlens_trainer.tune.scop import sets
from wattlens_trainer.tune.scop.model import NotStaticError, Scop
from wattlens_trainer.tune.variants import expressions, guard
from wattlens_trainer.tune.variants.arranging import Arranger, Group
from wattlens_trainer.tune.variants.dependences import TooHardError, dependences_of, limited
from wattlens_trainer.tune.variants.generating import Generated
from wattlens_trainer.tune.variants.knobs import (
    FUSIONS,
    INNER_TILES,
    MOST_COPIES,
    OUTER_TILES,
    UNROLLS,
    Fusion,
    Knobs,
)
from wattlens_trainer.tune.variants.nests import Nest, nests_of
from wattlens_trainer.tune.variants.pieces import Piece
from wattlens_trainer.tune.variants.printing import Printer
from wattlens_trainer.tune.variants.spelling import Spelling
from wattlens_trainer.tune.variants.structures import Structure, described, structure_of

_ANALYSIS_STEPS, _SCHEDULING_STEPS, _VARIANT_STEPS = 20_000_000, 3_000_000, 4_000_000
_ORDERS = 3
# A statement with less than this share of the work makes no variant differ from another.
_NEGLIGIBLE = 0.02
MACROS = {**expressions.MACROS, **guard.MACROS}


@dataclass(frozen=True)
class Code:
    conditions: Sequence[str]
    lines: Sequence[str]
    reorders_sums: bool

    @property
    def has_threads(self) -> bool:
        return any("#pragma" in line and "parallel" in line for line in self.lines)

    @property
    def flag(self) -> str:
        """What the compiler needs to heed its pragmas."""
        has_pragmas = any("#pragma" in line for line in self.lines)
        return "-fopenmp" if self.has_threads else "-fopenmp-simd" * has_pragmas

    def around(self, otherwise: Sequence[str]) -> list[str]:
        """One statement, with `otherwise` for where its conditions do not hold."""
        test = "\n    && ".join(f"({one})" if "||" in one else one for one in self.conditions) or "1"
        text = "\n".join((test, *self.lines))
        used = [name for name in MACROS if re.search(rf"\b{name}\b", text)]
        return [
            *(line for name in used for line in f"#define {name}{MACROS[name]}".split("\n")),
            *f"if ({test}) {{".split("\n"),
            *indented(self.lines),
            *(f"#undef {name}" for name in used),
            "} else {",
            *otherwise,
            "}",
        ]


class Space:
    def __init__(
        self, selection: Selection, scop: Scop, values: Mapping[str, int], may_reorder: bool
    ) -> None:
        """`values` are the sizes to tune for, by their names in isl. Raises NotStaticError and TooHardError."""
        self._scop, self.may_reorder, sizes = scop, may_reorder, sets.point(values)
        for requirement in scop.requirements:
            if requirement.sizes.is_disjoint(sizes):
                raise NotStaticError(requirement.node, f"{requirement.otherwise}, at these sizes")
        self._spellings = {keeps: Spelling(selection, scop, keeps) for keeps in (False, True)}
        with limited(_ANALYSIS_STEPS):
            self._context = guard.context_of(scop, sizes)
            self._dependences = dependences_of(scop, self._context)
            self._guard = guard.Guard(scop, self._context)
        self._structures: dict[Fusion, Structure] = {}
        self.nests: dict[Fusion, list[Nest]] = {}
        for fusion in FUSIONS:
            with suppress(TooHardError), limited(_SCHEDULING_STEPS):
                structure = structure_of(fusion, scop, self._dependences, self._context)
                if described(structure) not in map(described, self._structures.values()):
                    self.nests[fusion] = list(nests_of(structure, scop.statements, self._dependences, sizes))
                    self._structures[fusion] = structure
        if not self._structures:
            raise TooHardError("no schedule was found")

    def variants(self, threads: Sequence[int]) -> list[Knobs]:
        """Of knobs that mean the same, the plainest."""
        found: dict[Hashable, Knobs] = {}
        unrolls = [pair for pair in product(UNROLLS, UNROLLS) if pair[0] * pair[1] <= MOST_COPIES]
        tiles = list(product(OUTER_TILES, OUTER_TILES, INNER_TILES))
        for choice in product(self._structures, range(_ORDERS), tiles, unrolls, (False, True)):
            knobs = Knobs(*choice)
            found.setdefault((knobs.fusion, *self._meaning(knobs)), knobs)
        return [knobs._replace(threads=count) for knobs in found.values() for count in threads]

    def _meaning(self, knobs: Knobs) -> Iterator[Hashable]:
        nests = self.nests[knobs.fusion]
        least = _NEGLIGIBLE * max((nest.main.instances for nest in nests), default=0)
        for nest in (one for one in nests if one.main.instances >= least):
            yield tuple(nest.tiles(knobs).items())
            for shape in (one for one in nest.shapes.values() if one.instances >= least and one.motions):
                innermost = shape.order(knobs)[-1]
                is_simd = (
                    knobs.simd
                    and (innermost.is_parallel or self.may_reorder)
                    and not shape.statement.has_loops
                )
                yield innermost, tuple(shape.unrolled(knobs).items()), is_simd

    def code(self, knobs: Knobs, keeps_macros: bool = False) -> Code:
        """Raises IllegalError and TooHardError."""
        with limited(_VARIANT_STEPS):
            generated, spelling = self._generated(knobs), self._spellings[keeps_macros]
            printer = Printer(generated, spelling, knobs, self.may_reorder)
            return Code(
                self._guard.conditions(spelling, generated.root), printer.lines(), printer.reorders_sums
            )

    def _generated(self, knobs: Knobs) -> Generated:
        domains = {one: one.domain.intersect_params(self._context) for one in self._scop.statements}
        pieces = {one: Piece.single(one, domain) for one, domain in domains.items() if not domain.is_empty()}
        dependences = {
            (pieces[source], pieces[sink]): one for (source, sink), one in self._dependences.items()
        }
        group = Group(list(pieces.values()), dependences, knobs.threads > 1)
        tree = Arranger(self.nests[knobs.fusion], knobs).tree(self._structures[knobs.fusion], group)
        generated = Generated(tree, self._context)
        generated.verify()
        return generated
