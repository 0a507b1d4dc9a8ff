"""Bounds that the code itself puts on a subscript that comes from data: tests, asserts, clamps and remainders."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from wattlens.ir.conditions import (
    Choice,
    Condition,
    Function,
    Quotient,
    Test,
    conjuncts,
    negate,
    with_operands,
)
from wattlens.ir.poly import ZERO, Atom, Poly
from wattlens.port.extents.signs import Signs


class DataBounds:
    def __init__(self, is_data: Callable[[Atom], bool], signs: Signs, trusts_types: bool) -> None:
        """With `trusts_types`, a byte that is an index is taken to have a table of 256 elements."""
        self._is_raw, self._signs, self._trusts_types = is_data, signs, trusts_types

    def has_data(self, value: Poly) -> bool:
        return any(map(self._is_raw, with_operands(value.atoms)))

    def bound(self, value: Poly, is_upper: bool, known: Sequence[Condition]) -> Poly | None:
        if not self.has_data(value):
            return value
        for test in known:
            if isinstance(test, Test) and test.op != "!=":
                for side in (test.poly, -test.poly) if test.op == "=" else (test.poly,):
                    limit = value + side if is_upper else value - side
                    if not self.has_data(limit):
                        return limit
        atoms = sorted((atom for atom in value.atoms if self.has_data(Poly.of(atom))), reverse=True)
        for atom in atoms:
            if (found := self._as_remainder(value, atom, is_upper, known)) is not None:
                return found
        slope, rest = value.split(atoms[0])
        return self._sum(
            slope, lambda upper: self._atom(atoms[0], upper, known, value.atom is None), rest, is_upper, known
        )

    def _sum(
        self,
        slope: Poly,
        limit: Callable[[bool], Poly | None],
        rest: Poly,
        is_upper: bool,
        known: Sequence[Condition],
    ) -> Poly | None:
        """Of slope * x + rest, given the limits of x."""
        remainder = None if self.has_data(slope) else self.bound(rest, is_upper, known)
        signs = self._signs
        sides = (
            [is_upper]
            if signs.is_nonnegative(slope)
            else [not is_upper]
            if signs.is_nonnegative(-slope)
            else [False, True]
        )
        ends = [slope * end for side in sides if (end := limit(side)) is not None]
        if remainder is None or len(ends) < len(sides):
            return None
        return (signs.larger if is_upper else signs.smaller)(ends[0], ends[-1]) + remainder

    def _as_remainder(
        self, value: Poly, atom: Atom, is_upper: bool, known: Sequence[Condition]
    ) -> Poly | None:
        if not isinstance(atom.definition, Quotient) or self.has_data(atom.definition.divisor):
            return None
        dividend, divisor, floor = atom.definition
        times, left_over = (-value.split(atom)[0]).divide(divisor)
        rest = value - times * (dividend - Poly.of(atom) * divisor)
        least = ZERO if floor or dividend.plainly_nonnegative else self.bound(dividend, False, known)
        data = {one for one in dividend.atoms if self.has_data(Poly.of(one))}
        if left_over.terms or data & rest.atoms or least is None or not self._signs.is_nonnegative(least):
            return None
        return self._sum(times, lambda upper: divisor - 1 if upper else ZERO, rest, is_upper, known)

    def _atom(self, atom: Atom, is_upper: bool, known: Sequence[Condition], asks_tests: bool) -> Poly | None:
        if asks_tests:
            return self.bound(Poly.of(atom), is_upper, known)
        match atom.definition:
            case Choice(condition, then, otherwise):
                one = self.bound(then, is_upper, [*conjuncts(condition), *known])
                other = self.bound(otherwise, is_upper, [*conjuncts(negate(condition)), *known])
                if one is not None and other is not None:
                    return (self._signs.larger if is_upper else self._signs.smaller)(one, other)
            case Quotient(dividend, divisor, floor) if (divisor.constant or 0) > 0:
                whole = self.bound(dividend, is_upper, known)
                if whole is not None:
                    return self._signs.arithmetic.quotient(whole, divisor, floor)
            case Function((_, operand), ("&" | "%" as op, _)) if not self.has_data(operand):
                if atom.nonnegative or (op == "&" and self._signs.is_nonnegative(operand)):
                    return operand - (op == "%") if is_upper else ZERO
        if atom.nonnegative and not is_upper:
            return ZERO
        return (
            Poly.of(atom.maximum or 0)
            if self._trusts_types and atom.nonnegative and atom.maximum in (1, 255)
            else None
        )
