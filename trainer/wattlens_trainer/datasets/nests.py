"""The seeded generator of loop nests that the CNN is trained on."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass

from wattlens_trainer.datasets.draft import Draft, Family
from wattlens_trainer.datasets.families import (
    elementwise,
    images,
    learning,
    linear_algebra,
    particles,
    reductions,
    sequential,
    signals,
    small,
    stencils,
)

FAMILIES: tuple[Family, ...] = (
    *linear_algebra.FAMILIES,
    *stencils.FAMILIES,
    *images.FAMILIES,
    *signals.FAMILIES,
    *particles.FAMILIES,
    *learning.FAMILIES,
    *reductions.FAMILIES,
    *elementwise.FAMILIES,
    *sequential.FAMILIES,
    *small.FAMILIES,
)


@dataclass(frozen=True)
class Nest:
    family: str
    """Nests of one family are variants of one algorithm, so they are held out together."""
    source: str
    """A C file with one function, which holds one nest."""


def generate_nests(count: int, seed: int) -> Iterator[Nest]:
    """Takes the families in turn. A nest depends only on the seed, its family and its turn."""
    for index in range(count):
        turn, position = divmod(index, len(FAMILIES))
        family = FAMILIES[position]
        draft = Draft(random.Random(f"{seed} {family.__name__} {turn}"))
        yield Nest(family.__name__, draft.translation_unit(f"{family.__name__}_{turn}", family(draft)))
