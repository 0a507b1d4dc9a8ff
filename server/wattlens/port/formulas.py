"""Polynomials and conditions of a trace, as C that computes them in 64 bits from a function's parameters."""

from __future__ import annotations

from wattlens.analysis.regions import Address, Gap, Place, Region
from wattlens.analysis.trace import Trace
from wattlens.ir.conditions import (
    Choice,
    Condition,
    Function,
    Join,
    Quotient,
    condition_atoms,
    operands,
)
from wattlens.ir.integers import wrap
from wattlens.ir.nodes import Symbol
from wattlens.ir.poly import Atom, Poly
from wattlens.ir.types import LONG, Scalar
from wattlens.port import c_types
from wattlens.port.extents.signs import extreme_of
from wattlens.port.text import grouped


class Formulas:
    def __init__(self, trace: Trace, uses_support: bool = True) -> None:
        """Without the support header, minima and quotients are written out."""
        self._uses_support = uses_support
        self.sizes = {
            one.atom: name for name, one in trace.inputs.items() if isinstance(one, Poly) and one.atom
        }
        self.arrays: dict[Region, Symbol] = {
            one.place.region: symbol for symbol, one in trace.inputs.items() if isinstance(one, Address)
        }
        self.unreadable: set[Symbol] = set()
        """The arrays that are not there yet when ranges are worked out."""
        self.counters: dict[Atom, str] = {}
        """Those that have a variable, and other atoms that stand for a `long`."""
        self._is_known: dict[Atom, bool] = {}

    def is_known(self, atom: Atom) -> bool:
        """Whether the CPU can work it out before the loops run, given their counters."""
        if atom not in self._is_known:
            self._is_known[atom] = self._can_write(atom) and all(map(self.is_known, operands(atom)))
        return self._is_known[atom]

    def knows(self, value: Poly | Condition) -> bool:
        return all(map(self.is_known, value.atoms if isinstance(value, Poly) else condition_atoms(value)))

    def _can_write(self, atom: Atom) -> bool:
        match atom.definition:
            case Gap(start, end):
                return all(place.region in self.arrays and not place.path for place in (start, end))
            case Function(_, Place() as place):
                return place.region in self.arrays and self.arrays[place.region] not in self.unreadable
            case Function(arguments, source):
                return source is not None and bool(arguments)
            case Quotient(dividend, _, _):
                # Arithmetic on unsigned data may have wrapped, which a polynomial does not show.
                is_wide = (
                    one.kind == "load" and one.nonnegative and not one.maximum for one in dividend.atoms
                )
                return dividend.atom is not None or not any(is_wide)
            case Choice():
                return True
        return atom.kind == "counter" or atom in self.sizes or atom in self.counters

    def poly(self, poly: Poly) -> str:
        text = ""
        for monomial, value in sorted(
            poly.terms.items(), key=lambda term: (term[1] < 0, -len(term[0]), term[0])
        ):
            # An unsigned value that has wrapped is only compared, so any number above all sizes can stand for 2**64.
            rest = wrap(int(value), LONG)
            value = (int(value) - rest >> 2) + rest
            factors = [self._atom(atom) for atom in monomial]
            is_product = len(factors) + (abs(value) != 1) > 1
            if is_product and not any(is_long for _, is_long in factors):
                factors[0] = f"(long){factors[0][0]}", True
            factors.sort(key=lambda factor: not factor[1])
            words = [word for word, _ in factors] + (
                [str(abs(value))] if abs(value) != 1 or not factors else []
            )
            sign = (" - " if value < 0 else " + ") if text else "-" * (value < 0)
            text += sign + " * ".join(words)
        return text or "0"

    def condition(self, condition: Condition) -> str:
        if isinstance(condition, Join):
            parts = [
                f"({self.condition(one)})" if isinstance(one, Join) else self.condition(one)
                for one in condition.parts
            ]
            return (" && " if condition.op == "and" else " || ").join(parts) or str(
                int(condition.op == "and")
            )
        op, poly = "==" if condition.op == "=" else str(condition.op), condition.poly
        if op == ">=" and poly.terms.get((), 0) < 0:
            op, poly = ">", poly + 1
        left = Poly({term: value for term, value in poly.terms.items() if term and value > 0})
        counted = (
            term
            for term, value in poly.terms.items()
            if value < 0 and len(term) == 1 and term[0].kind == "counter"
        )
        if (
            (counter := next(counted, None))
            and poly.terms[counter] == -1
            and not any(atom.kind == "counter" for atom in left.atoms)
        ):
            return f"{self.poly(Poly({counter: 1}))} {op.replace('>', '<')} {self.poly(poly + Poly({counter: 1}))}"
        if not left.terms:
            left = -Poly({term: value for term, value in poly.terms.items() if term})
            return f"{self.poly(left)} {op.replace('>', '<')} {self.poly(poly + left)}"
        return f"{self.poly(left)} {op} {self.poly(left - poly)}"

    def _atom(self, atom: Atom) -> tuple[str, bool]:
        """Its text, and whether that is a `long`."""
        if atom in self.counters:
            return self.counters[atom], True
        if atom in self.sizes:
            symbol = self.sizes[atom]
            assert isinstance(symbol.type, Scalar)
            is_cast = not symbol.type.signed and symbol.type.bits >= 32
            return "(long)" * is_cast + symbol.name, is_cast or symbol.type.bits == 64
        match atom.definition:
            case Gap(start, end):
                return f"({self.arrays[end.region].name} - {self.arrays[start.region].name})", True
            case Function(_, Place() as place):
                steps = (
                    f".{step}" if isinstance(step, str) else f"[{self.poly(step)}]" for step in place.path
                )
                return f"(long){self.arrays[place.region].name}{''.join(steps)}", True
            case Function(arguments, (str(op), Scalar() as type_)):
                return self._operation(op, type_, arguments), True
            case Quotient(dividend, divisor, floor):
                return self._quotient(dividend, divisor, floor), True
            case Choice(condition, then, otherwise) as choice:
                if self._uses_support and (extreme := extreme_of(choice)):
                    return f"wattlens_{extreme}({self.poly(then)}, {self.poly(otherwise)})", True
                return f"({self.condition(condition)} ? {self.poly(then)} : {self.poly(otherwise)})", False
        raise AssertionError(atom)

    def _operation(self, op: str, type_: Scalar, arguments: tuple[Poly, ...]) -> str:
        cast = f"({c_types.scalar_name(type_)})"
        sides = [cast + grouped(self.poly(argument)) for argument in arguments]
        if op in ("/", "%"):
            sides[1] = f"({sides[1]} ? {sides[1]} : 1)"
        return f"(long){sides[0]}" if op == "as" else f"(long)({f' {op} '.join(sides)})"

    def _quotient(self, dividend: Poly, divisor: Poly, floor: bool) -> str:
        top, bottom = self.poly(dividend), self.poly(divisor)
        is_plain = not floor or dividend.plainly_nonnegative
        if is_plain and (divisor.constant or not self._uses_support):
            return f"((long){grouped(top)} / {grouped(bottom)})"
        if self._uses_support:
            return f"wattlens_{'divide' if is_plain else 'floor'}({top}, {bottom})"
        return f"((long)({top} < 0 ? {self.poly(dividend - divisor + 1)} : {top}) / {grouped(bottom)})"
