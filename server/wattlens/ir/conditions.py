"""Conditions on polynomials, and the ways in which one atom follows from others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from wattlens.ir.poly import NO_LOOPS, Atom, Loops, Poly


class Test(NamedTuple):
    """`poly` compared with zero."""

    op: Literal[">=", "=", "!="]
    poly: Poly


class Join(NamedTuple):
    op: Literal["and", "or"]
    parts: tuple[Condition, ...]


Condition = Test | Join
TRUE = Join("and", ())
FALSE = Join("or", ())


class Quotient(NamedTuple):
    """Rounded down if `floor`, else towards zero as in C."""

    dividend: Poly
    divisor: Poly
    floor: bool


class Choice(NamedTuple):
    condition: Condition
    then: Poly
    otherwise: Poly


class Function(NamedTuple):
    """Some function of `arguments`, such as the contents of an array at a subscript."""

    arguments: tuple[Poly, ...]
    source: object = None
    """An operator and its type; or the place that is loaded, if nothing has written there yet."""


def compare(op: str, left: Poly, right: Poly) -> Condition:
    difference = right - left if op in ("<", "<=") else left - right
    if op in ("<", ">"):
        difference -= 1
    value = difference.constant
    if value is not None:
        holds = value == 0 if op == "==" else value != 0 if op == "!=" else value >= 0
        return TRUE if holds else FALSE
    return Test("=" if op == "==" else "!=" if op == "!=" else ">=", difference)


def negate(condition: Condition) -> Condition:
    if isinstance(condition, Join):
        return Join("or" if condition.op == "and" else "and", tuple(map(negate, condition.parts)))
    if condition.op == ">=":
        return Test(">=", -condition.poly - 1)
    return Test("!=" if condition.op == "=" else "=", condition.poly)


def all_of(parts: Iterable[Condition]) -> Condition:
    return _join(TRUE, FALSE, parts)


def any_of(parts: Iterable[Condition]) -> Condition:
    return _join(FALSE, TRUE, parts)


def _join(neutral: Join, decisive: Join, parts: Iterable[Condition]) -> Condition:
    flat: list[Condition] = []
    for part in parts:
        if part == decisive:
            return decisive
        flat.extend(part.parts if isinstance(part, Join) and part.op == neutral.op else (part,))
    return flat[0] if len(flat) == 1 else Join(neutral.op, tuple(flat))


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, Join) and condition.op == "and" else (condition,)


def tests(condition: Condition) -> Iterator[Test]:
    if isinstance(condition, Test):
        yield condition
    else:
        for part in condition.parts:
            yield from tests(part)


def condition_atoms(condition: Condition) -> set[Atom]:
    return {atom for test in tests(condition) for monomial in test.poly.terms for atom in monomial}


def condition_loops(condition: Condition) -> Loops:
    return NO_LOOPS.union(*(test.poly.loops for test in tests(condition)))


def substitute(condition: Condition, values: Mapping[Atom, Poly]) -> Condition:
    if isinstance(condition, Test):
        return Test(condition.op, condition.poly.substitute(values))
    return Join(condition.op, tuple(substitute(part, values) for part in condition.parts))


def operands(atom: Atom) -> set[Atom]:
    """The atoms that `atom` is defined by."""
    match atom.definition:
        case Quotient(dividend, divisor, _):
            return dividend.atoms | divisor.atoms
        case Choice(condition, then, otherwise):
            return condition_atoms(condition) | then.atoms | otherwise.atoms
        case Function(arguments, _):
            return {operand for argument in arguments for operand in argument.atoms}
    return set()


def with_operands(atoms: Iterable[Atom]) -> set[Atom]:
    """`atoms` and all that they are defined by, at any remove."""
    found = set(atoms)
    pending = list(found)
    while pending:
        for operand in operands(pending.pop()) - found:
            found.add(operand)
            pending.append(operand)
    return found
