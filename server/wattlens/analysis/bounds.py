"""Quick proofs that a polynomial is not negative, which spare most calls to isl."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from wattlens.ir.conditions import Condition, Test
from wattlens.ir.poly import ZERO, Monomial, Poly

_MAX_STEPS = 40


class Bounds:
    def __init__(self, known: Iterable[Condition]) -> None:
        self._facts: dict[tuple[Monomial, bool], list[Poly]] = defaultdict(list)
        """Polynomials known not to be negative, by a monomial of theirs and whether its coefficient is positive."""
        for test in known:
            if isinstance(test, Test) and test.op == ">=":
                for monomial, value in test.poly.terms.items():
                    self._facts[monomial, value > 0].append(test.poly)

    def proves_nonnegative(self, goal: Poly) -> bool:
        """By taking known facts away from the goal until what is left is plainly not negative."""
        pending, seen = [goal], {goal}
        for _ in range(_MAX_STEPS):
            if not pending:
                break
            rest = pending.pop(0)
            if rest == ZERO or rest.plainly_nonnegative:
                return True
            doubtful = [
                (monomial, value)
                for monomial, value in rest.terms.items()
                if monomial and (value < 0 or not all(atom.nonnegative for atom in monomial))
            ]
            if doubtful:
                monomial, value = max(doubtful, key=lambda term: (term[1] < 0, term[0]))
                for fact in self._facts.get((monomial, value > 0), ()):
                    smaller = rest * abs(int(fact.terms[monomial])) - fact * abs(int(value))
                    if smaller not in seen:
                        seen.add(smaller)
                        pending.append(smaller)
        return False
