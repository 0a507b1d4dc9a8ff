"""Inclusive costs from a call graph, where recursion makes a plain sum count some costs many times."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from wattlens_trainer.profile.hotspots.recording import Site


class CallGraph:
    def __init__(self, sites: Sequence[Site]) -> None:
        self._totals: dict[int, float] = defaultdict(float)
        self._calls_to: dict[int, list[Site]] = defaultdict(list)
        self._callees: dict[int, set[int]] = defaultdict(set)
        for site in sites:
            self._totals[site.function] += site.cost
            if site.callee is not None:
                self._calls_to[site.callee].append(site)
                self._callees[site.function].add(site.callee)

    def cost_under(self, parts: Mapping[Site, float]) -> float:
        """The cost at or below these sites, each taken in its part, and nothing twice.

        A function that is reached both through the sites and past them is taken to behave alike both ways.
        """
        below = _reach((site.callee for site in parts if site.callee is not None), self._callees.__getitem__)
        again = _reach(
            below & {site.function for site in parts},
            lambda function: (call.function for call in self._calls_to[function] if call.function in below),
        )
        # Each unknown is the fraction of a function's cost that has already passed one of the sites.
        index = {function: number for number, function in enumerate(again)}
        matrix, direct = np.identity(len(index)), np.zeros(len(index))
        for function, row in index.items():
            calls = self._calls_to[function]
            total = max(self._totals[function], sum(call.cost for call in calls))
            for call in calls:
                part = parts.get(call, 0)
                direct[row] += call.cost / total * part
                if call.function in index:
                    matrix[row, index[call.function]] -= call.cost / total * (1 - part)
        solved = np.linalg.lstsq(matrix, direct, rcond=None)[0] if index else direct
        passed = {function: float(solved[row]) for function, row in index.items()}
        return sum(site.cost * part * (1 - passed.get(site.function, 0)) for site, part in parts.items())


def _reach(starts: Iterable[int], neighbours: Callable[[int], Iterable[int]]) -> set[int]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        new = set(neighbours(waiting.pop())) - found
        found |= new
        waiting += new
    return found
