"""C's integer operations on polynomials. A result that would not be exact becomes a new atom."""

from __future__ import annotations

from collections.abc import Hashable

from wattlens.ir import integers
from wattlens.ir.conditions import (
    FALSE,
    TRUE,
    Choice,
    Condition,
    Function,
    Quotient,
    all_of,
    any_of,
    compare,
    condition_loops,
    negate,
)
from wattlens.ir.poly import NO_LOOPS, ONE, ZERO, Atom, AtomKind, Loops, Poly
from wattlens.ir.types import Scalar

_MAX_TERMS = 40
_MAX_DEGREE = 7
# A hash or a random generator multiplies by such numbers in order to wrap.
_WRAPPING_COEFFICIENT = 1 << 24
_OVERFLOWING_COEFFICIENT = 1 << 64


def unknown_integer(
    name: str, kind: AtomKind, loops: Loops, type_: Scalar, definition: object = None
) -> Poly:
    maximum = 1 if type_.kind == "bool" else (1 << type_.bits) - 1 if type_.bits < 32 else None
    return Poly.of(
        Atom(name, kind, loops, nonnegative=not type_.signed, maximum=maximum, definition=definition)
    )


class Arithmetic:
    """Gives equal operations the same atom, so that they cancel."""

    def __init__(self) -> None:
        self._atoms: dict[Hashable, Poly] = {}

    def function(self, op: str, type_: Scalar, *arguments: Poly) -> Poly:
        key = (op, type_.bits, type_.signed, arguments)
        if key not in self._atoms:
            loops = NO_LOOPS.union(*(argument.loops for argument in arguments))
            name = f"({f' {op} '.join(map(repr, arguments))})" if arguments else op
            self._atoms[key] = unknown_integer(
                name[:80], "derived", loops, type_, Function(arguments, (op, type_))
            )
        return self._atoms[key]

    def choice(self, condition: Condition, then: Poly, otherwise: Poly) -> Poly:
        if then == otherwise or condition == TRUE:
            return then
        if condition == FALSE:
            return otherwise
        definition = Choice(condition, then, otherwise)
        if definition not in self._atoms:
            loops = condition_loops(condition) | then.loops | otherwise.loops
            nonnegative = then.plainly_nonnegative and otherwise.plainly_nonnegative
            name = f"({then!r} or {otherwise!r})"[:80]
            self._atoms[definition] = Poly.of(
                Atom(name, "derived", loops, nonnegative=nonnegative, definition=definition)
            )
        return self._atoms[definition]

    def larger(self, left: Poly, right: Poly) -> Poly:
        if (left - right).plainly_nonnegative:
            return left
        result = self.choice(compare(">=", left, right), left, right)
        if result.atom and result not in (left, right) and right.plainly_nonnegative:
            result.atom.nonnegative = True
        return result

    def smaller(self, left: Poly, right: Poly) -> Poly:
        return self.choice(compare("<=", left, right), left, right)

    def quotient(self, dividend: Poly, divisor: Poly, floor: bool) -> Poly:
        by, whole = divisor.constant, dividend.constant
        if by and whole is not None:
            return Poly.of(whole // by if floor else integers.truncated_quotient(whole, by))
        if by:
            exact, remainder = dividend.divide(divisor)
            if not remainder.terms:
                return exact
        definition = Quotient(dividend, divisor, floor or (dividend.plainly_nonnegative and (by or 0) > 0))
        if definition not in self._atoms:
            nonnegative = dividend.plainly_nonnegative and divisor.plainly_nonnegative
            name = f"({dividend!r})/({divisor!r})"[:80]
            atom = Atom(
                name,
                "derived",
                dividend.loops | divisor.loops,
                nonnegative=nonnegative,
                definition=definition,
            )
            self._atoms[definition] = Poly.of(atom)
        return self._atoms[definition]

    def binary(self, op: str, left: Poly, right: Poly, type_: Scalar) -> Poly:
        """An unsigned result is right modulo 2**bits: it may be negative where the real one has wrapped."""
        a, b = left.constant, right.constant
        if a is not None and b is not None:
            shift = op in ("<<", ">>")
            value = integers.apply(op, integers.wrap(a, type_), b if shift else integers.wrap(b, type_))
            return (
                self.function(op, type_, left, right)
                if value is None
                else Poly.of(integers.wrap(value, type_))
            )
        result = self._exact(op, left, right, type_)
        if (
            result is None
            or len(result.terms) > _MAX_TERMS
            or any(len(term) > _MAX_DEGREE for term in result.terms)
        ):
            return self.function(op, type_, left, right)
        limit = _OVERFLOWING_COEFFICIENT if type_.signed else _WRAPPING_COEFFICIENT << (type_.bits - 32)
        if any(not -limit < value < limit for value in result.terms.values()):
            return self.function(op, type_, left, right)
        return result

    def _exact(self, op: str, left: Poly, right: Poly, type_: Scalar) -> Poly | None:
        by = right.constant
        if op == "+":
            return left + right
        if op == "-":
            return left - right
        if op == "*":
            return left * right
        if op == "<<" and by is not None and 0 <= by < 63:
            return left * (1 << by)
        if op == "&" and left.constant is not None:
            left, right, by = right, left, left.constant
        if op == "&" and by is not None and 0 <= by < 1 << 31 and by & (by + 1) == 0:
            return left - self.quotient(left, right + 1, floor=True) * (by + 1)
        if not type_.signed and not (left.plainly_nonnegative and right.plainly_nonnegative):
            return None
        if op == ">>" and by is not None and 0 <= by < 63:
            return self.quotient(left, Poly.of(1 << by), floor=True)
        if op in ("/", "%") and by != 0:
            quotient = self.quotient(left, right, floor=False)
            return quotient if op == "/" else left - quotient * right
        return None

    def convert(self, value: Poly, source: Scalar, target: Scalar) -> Poly:
        """Sizes are taken to fit 32 bits; anything narrower is expected to wrap."""
        if value.constant is not None:
            return Poly.of(integers.wrap(integers.wrap(value.constant, source), target))
        if target.kind == "bool":
            return self.choice(self.truth(value), ONE, ZERO)
        if target.bits < 32:
            atom = value.atom
            fits = atom is not None and atom.maximum is not None and atom.maximum < 1 << target.bits
            same_range = source.kind == "bool" or (source.signed, source.bits) == (target.signed, target.bits)
            is_kept = fits and atom is not None and (atom.maximum == 1 or atom.nonnegative != target.signed)
            return value if is_kept or (same_range and fits) else self.function("as", target, value)
        if not source.signed and source.bits == 32 and target.bits > 32 and not value.plainly_nonnegative:
            return self.choice(compare(">=", value, ZERO), value, value + (1 << 32))
        return value

    def compare(self, op: str, left: Poly, right: Poly, type_: Scalar) -> Condition:
        if type_.signed or (left.plainly_nonnegative and right.plainly_nonnegative):
            return compare(op, left, right)
        sides = []
        for side in (left, right):
            if not side.plainly_nonnegative:
                side = self.choice(compare(">=", side, ZERO), side, side + (1 << type_.bits))
            sides.append(side)
        return compare(op, *sides)

    def truth(self, value: Poly) -> Condition:
        definition = value.atom.definition if value.atom else None
        if isinstance(definition, Choice) and None not in (
            definition.then.constant,
            definition.otherwise.constant,
        ):
            holds = definition.condition
            return any_of(
                (
                    all_of((holds, self.truth(definition.then))),
                    all_of((negate(holds), self.truth(definition.otherwise))),
                )
            )
        return compare("!=", value, ZERO)
