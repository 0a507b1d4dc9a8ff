"""What some conditions show about the signs of polynomials, and how those move with a counter."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from wattlens.analysis.arithmetic import Arithmetic
from wattlens.analysis.bounds import Bounds
from wattlens.ir.conditions import (
    Choice,
    Condition,
    Join,
    Quotient,
    all_of,
    any_of,
    compare,
    condition_atoms,
    with_operands,
)
from wattlens.ir.poly import ZERO, Atom, Poly

Trend = Literal["rises", "falls", "either"]
_TURNED: dict[Trend, Trend] = {"rises": "falls", "falls": "rises", "either": "either"}


def mentions(value: Poly | Condition, atom: Atom) -> bool:
    return atom in with_operands(value.atoms if isinstance(value, Poly) else condition_atoms(value))


def extreme_of(choice: Choice) -> Literal["min", "max"] | None:
    """Which it is, if it chooses by comparing its two values."""
    ops = [
        op for op in ("<", "<=", ">", ">=") if choice.condition == compare(op, choice.then, choice.otherwise)
    ]
    return None if not ops else "min" if ops[0].startswith("<") else "max"


class Signs:
    def __init__(self, known: Iterable[Condition], arithmetic: Arithmetic) -> None:
        self._bounds, self.arithmetic = Bounds(known), arithmetic

    def is_nonnegative(self, value: Poly) -> bool:
        if value.constant is not None:
            return value.constant >= 0
        proves = self._bounds.proves_nonnegative
        if proves(value):
            return True
        if all(
            factor > 0 and all(proves(Poly.of(atom)) for atom in term) for term, factor in value.terms.items()
        ):
            return True
        # As `w * (h - 1)` is, given `w > 0` and `h > 0`.
        for atom in sorted({atom for term in value.terms if len(term) > 1 for atom in term}):
            factor, rest = value.split(atom)
            least = next((least for least in (1, 0) if proves(Poly.of(atom) - least)), None)
            if (
                least is not None
                and self.is_nonnegative(factor)
                and self.is_nonnegative(rest + factor * least)
            ):
                return True
        return False

    def smaller(self, one: Poly, other: Poly) -> Poly:
        if self.is_nonnegative(other - one):
            return one
        return other if self.is_nonnegative(one - other) else self.arithmetic.smaller(one, other)

    def larger(self, one: Poly, other: Poly) -> Poly:
        if self.is_nonnegative(one - other):
            return one
        return other if self.is_nonnegative(other - one) else self.arithmetic.larger(one, other)

    def trend(self, value: Poly, counter: Atom) -> Trend | None:
        """None if it may turn round."""
        trends: list[Trend] = []
        for atom in sorted(atom for atom in value.atoms if mentions(Poly.of(atom), counter)):
            slope, _ = value.split(atom)
            own = None if mentions(slope, counter) else self._trend_of(atom, counter)
            if own is None:
                return None
            trends.append(
                own
                if self.is_nonnegative(slope)
                else _TURNED[own]
                if self.is_nonnegative(-slope)
                else "either"
            )
        if len(set(trends)) > 1 or trends.count("either") > 1:
            return None
        return trends[0] if trends else "rises"

    def _trend_of(self, atom: Atom, counter: Atom) -> Trend | None:
        match atom.definition:
            case Quotient(dividend, divisor, _) if not mentions(divisor, counter):
                trend = self.trend(dividend, counter)
                return trend if trend is None or self.is_nonnegative(divisor) else "either"
            case Choice(_, then, otherwise) as choice if extreme_of(choice):
                trends = {self.trend(side, counter) for side in (then, otherwise) if mentions(side, counter)}
                is_alone = not mentions(then, counter) or not mentions(otherwise, counter)
                return trends.pop() if len(trends) == 1 and (is_alone or "either" not in trends) else None
        return "rises" if atom is counter else None

    def at(self, value: Poly, counter: Atom, place: Poly) -> Poly:
        """With `place` for the counter, also inside quotients, choices and subscripts."""
        atoms = (atom for atom in value.atoms if mentions(Poly.of(atom), counter))
        return value.substitute({atom: self._atom_at(atom, counter, place) for atom in atoms})

    def _atom_at(self, atom: Atom, counter: Atom, place: Poly) -> Poly:
        if atom is counter:
            return place
        match atom.definition:
            case Quotient(dividend, divisor, floor):
                return self.arithmetic.quotient(
                    self.at(dividend, counter, place), self.at(divisor, counter, place), floor
                )
            case Choice(condition, then, otherwise) as choice:
                one, other = self.at(then, counter, place), self.at(otherwise, counter, place)
                if extreme := extreme_of(choice):
                    return (self.smaller if extreme == "min" else self.larger)(one, other)
                return self.arithmetic.choice(self.condition_at(condition, counter, place), one, other)
        return Poly.of(Atom(atom.name, "opaque", atom.loops))

    def condition_at(self, condition: Condition, counter: Atom, place: Poly) -> Condition:
        if isinstance(condition, Join):
            parts = (self.condition_at(part, counter, place) for part in condition.parts)
            return (all_of if condition.op == "and" else any_of)(parts)
        return compare(
            "==" if condition.op == "=" else condition.op, self.at(condition.poly, counter, place), ZERO
        )
