"""Labels nests with the cost model's class. These labels are a model's output, not measurements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wattlens.advisor import Advisor
from wattlens.analysis.tokens import encode
from wattlens.findings import Loop
from wattlens.settings import Settings
from wattlens_trainer.datasets.nests import Nest


@dataclass(frozen=True)
class Example:
    family: str
    tokens: tuple[int, ...]
    high: tuple[bool, ...]
    """For each device, whether the best place to offload the nest has the class High."""


def label_nests(nests: Iterable[Nest], device_ids: Sequence[str]) -> Iterator[Example]:
    """Leaves out a nest that reads the same as an earlier one, so that none is both learned and held out."""
    advisor = Advisor(use_models=False)

    def loops(nest: Nest, device_id: str) -> tuple[Loop, ...]:
        return advisor.analyze(Path("nest.c"), Settings(device=device_id), text=nest.source).loops

    seen: set[tuple[int, ...]] = set()
    for nest in nests:
        on_first_device = loops(nest, device_ids[0])
        if not on_first_device:
            raise RuntimeError(f"the analysis found no loop in this generated nest:\n{nest.source}")
        tokens = tuple(encode(on_first_device[0].source))
        if tokens not in seen:
            seen.add(tokens)
            by_device = [on_first_device, *(loops(nest, device_id) for device_id in device_ids[1:])]
            yield Example(nest.family, tokens, tuple(map(_is_high, by_device)))


def _is_high(nest: Sequence[Loop]) -> bool:
    return any(loop.estimate is not None and loop.estimate.gain_class == "high" for loop in nest)
