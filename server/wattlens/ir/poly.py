"""Polynomials over named integers: subscripts, trip counts and amounts of work."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from functools import cache
from math import comb
from typing import Literal

Number = int | Fraction
Loops = frozenset[Hashable]
NO_LOOPS: Loops = frozenset()
AtomKind = Literal["input", "counter", "load", "derived", "opaque"]

_serials = itertools.count()


class Atom:
    """An integer that is not broken down further. `loops` are those in whose iterations it may change."""

    __slots__ = ("definition", "hint", "kind", "loops", "maximum", "name", "nonnegative", "serial")

    def __init__(
        self,
        name: str,
        kind: AtomKind,
        loops: Loops = NO_LOOPS,
        *,
        nonnegative: bool = False,
        maximum: int | None = None,
        definition: object = None,
    ) -> None:
        self.serial = next(_serials)
        self.name = name
        self.kind = kind
        self.loops = loops
        self.nonnegative = nonnegative
        self.maximum = maximum
        self.definition = definition
        """How it follows from other atoms: a class of `ir.conditions`, or None."""
        self.hint: int | None = None
        """A likely value, for pricing only."""

    def __lt__(self, other: Atom) -> bool:
        return self.serial < other.serial

    def __repr__(self) -> str:
        return self.name


Monomial = tuple[Atom, ...]


class Poly:
    __slots__ = ("_hash", "_loops", "terms")

    def __init__(self, terms: dict[Monomial, Number]) -> None:
        """`terms` holds no zero coefficient, and each monomial is sorted."""
        self.terms = terms
        self._hash: int | None = None
        self._loops: Loops | None = None

    @staticmethod
    def of(value: Atom | Number) -> Poly:
        if isinstance(value, Atom):
            return Poly({(value,): 1})
        return Poly({(): value} if value else {})

    @staticmethod
    def total(terms: Iterable[tuple[Monomial, Number]]) -> Poly:
        sums: dict[Monomial, Number] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums.get(monomial, 0) + coefficient
        return Poly({monomial: value for monomial, value in sums.items() if value})

    def __add__(self, other: Poly | Number) -> Poly:
        added = other.terms if isinstance(other, Poly) else {(): other}
        terms = dict(self.terms)
        for monomial, coefficient in added.items():
            value = terms.get(monomial, 0) + coefficient
            if value:
                terms[monomial] = value
            else:
                terms.pop(monomial, None)
        return Poly(terms)

    def __neg__(self) -> Poly:
        return Poly({monomial: -value for monomial, value in self.terms.items()})

    def __sub__(self, other: Poly | Number) -> Poly:
        return self + -other

    def __mul__(self, other: Poly | Number) -> Poly:
        if not isinstance(other, Poly):
            return Poly({monomial: value * other for monomial, value in self.terms.items()} if other else {})
        return Poly.total(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms.items()
            for right, b in other.terms.items()
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __repr__(self) -> str:
        parts = []
        for monomial, value in sorted(self.terms.items(), key=lambda term: (-len(term[0]), term[0])):
            factors = sorted(atom.name for atom in monomial)
            if abs(value) != 1 or not factors:
                factors.insert(0, str(abs(value)))
            parts.append(("- " if value < 0 else "+ ") + "*".join(factors))
        text = " ".join(parts) or "+ 0"
        return text[2:] if text[0] == "+" else "-" + text[2:]

    @property
    def constant(self) -> int | None:
        """Its value, if that is a plain integer."""
        if not self.terms:
            return 0
        value = self.terms.get(()) if len(self.terms) == 1 else None
        return int(value) if value is not None and value.denominator == 1 else None

    @property
    def atom(self) -> Atom | None:
        """The atom that it is, if it is just one."""
        if len(self.terms) != 1:
            return None
        ((monomial, value),) = self.terms.items()
        return monomial[0] if value == 1 and len(monomial) == 1 else None

    @property
    def atoms(self) -> set[Atom]:
        return {atom for monomial in self.terms for atom in monomial}

    @property
    def loops(self) -> Loops:
        if self._loops is None:
            self._loops = NO_LOOPS.union(*(atom.loops for monomial in self.terms for atom in monomial))
        return self._loops

    @property
    def plainly_nonnegative(self) -> bool:
        return all(
            value > 0 and all(atom.nonnegative for atom in monomial) for monomial, value in self.terms.items()
        )

    def split(self, atom: Atom) -> tuple[Poly, Poly]:
        """(a, b) such that this is a*atom + b, with no `atom` in b."""
        factor, rest = {}, {}
        for monomial, value in self.terms.items():
            if atom in monomial:
                at = monomial.index(atom)
                factor[monomial[:at] + monomial[at + 1 :]] = value
            else:
                rest[monomial] = value
        return Poly(factor), Poly(rest)

    def substitute(self, values: Mapping[Atom, Poly]) -> Poly:
        if not any(atom in values for monomial in self.terms for atom in monomial):
            return self
        terms: list[tuple[Monomial, Number]] = []
        for monomial, value in self.terms.items():
            term = Poly({tuple(atom for atom in monomial if atom not in values): value})
            for atom in monomial:
                if atom in values:
                    term *= values[atom]
            terms.extend(term.terms.items())
        return Poly.total(terms)

    def divide(self, divisor: Poly) -> tuple[Poly, Poly]:
        """(q, r) such that this is divisor*q + r, with whole coefficients in q."""
        lead, lead_value = max(divisor.terms.items(), key=lambda term: (len(term[0]), term[0]))
        quotient, remainder = ZERO, self
        while True:
            for monomial, value in remainder.terms.items():
                rest = _without(monomial, lead)
                if rest is not None and value % lead_value == 0:
                    term = Poly({rest: value // lead_value})
                    quotient, remainder = quotient + term, remainder - term * divisor
                    break
            else:
                return quotient, remainder

    def sum_over(self, atom: Atom, count: Poly) -> Poly:
        """The sum of this for atom = 0, 1, ... count - 1, in closed form."""
        result = ZERO
        for monomial, value in self.terms.items():
            closed = ZERO
            for coefficient in reversed(_power_sum(monomial.count(atom))):
                closed = closed * count + coefficient
            result += closed * Poly({tuple(other for other in monomial if other is not atom): value})
        return result

    def evaluate(self, value_of: Callable[[Atom], float]) -> float:
        total = 0.0
        for monomial, coefficient in self.terms.items():
            try:
                term = float(coefficient)
            except OverflowError:
                term = sys.float_info.max if coefficient > 0 else -sys.float_info.max
            for atom in monomial:
                term *= value_of(atom)
            total += term
        return total


ZERO = Poly.of(0)
ONE = Poly.of(1)


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    rest = list(monomial)
    for atom in factors:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


@cache
def _power_sum(power: int) -> tuple[Number, ...]:
    """Coefficients, by power of n, of the sum of k**power for k < n."""
    sums = [Fraction(0)] * (power + 1) + [Fraction(1)]
    for lower in range(power):
        for degree, coefficient in enumerate(_power_sum(lower)):
            sums[degree] -= comb(power + 1, lower) * coefficient
    exact = (value / (power + 1) for value in sums)
    return tuple(int(value) if value.denominator == 1 else value for value in exact)
