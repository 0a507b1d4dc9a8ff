"""How large the sizes may be. Within that, most integers cannot wrap round, which then needs no test of its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import islpy as isl

from wattlens_trainer.tune.scop import sets
from wattlens_trainer.tune.scop.model import Requirement, Size

_NARROW_BITS, _WIDE_BITS = 27, 40


def limited_sizes(
    sizes: Sequence[Size], requirements: Sequence[Requirement]
) -> tuple[dict[str, int], list[Requirement]]:
    """The bits of each size, and the requirements that those do not imply."""
    narrow = {one.atom.name: _NARROW_BITS for one in sizes}
    wide = {one.atom.name: _WIDE_BITS if one.type.bits > 32 else _NARROW_BITS for one in sizes}
    left = [_not_implied(bits, requirements) for bits in (narrow, wide)]
    return (wide, left[1]) if len(left[0]) == len(left[1]) else (narrow, left[0])


def _not_implied(bits: Mapping[str, int], requirements: Sequence[Requirement]) -> list[Requirement]:
    allowed: isl.Set = sets.everything()
    for name, count in bits.items():
        size, most = sets.named(name), sets.number(1 << count)
        allowed = allowed.intersect(size.lt_set(most)).intersect(size.gt_set(most.neg()))
    return [one for one in requirements if not allowed.is_subset(one.sizes)]
