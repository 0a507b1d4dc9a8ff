"""Asks isl about conditions. Nothing else knows isl."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from wattlens.ir.conditions import (
    Choice,
    Condition,
    Quotient,
    Test,
    all_of,
    any_of,
    compare,
    condition_atoms,
    negate,
)
from wattlens.ir.poly import ZERO, Atom, Monomial, Poly

_OPERATION_BUDGET = 300_000
_MAX_DEFINITIONS = 24


class SolverError(Exception):
    """isl gave up, so nothing is known."""


@cache
def _isl() -> tuple[Any, Any]:
    import islpy

    context = islpy.Context()
    context.set_max_operations(_OPERATION_BUDGET)
    return islpy, context


class _Writer:
    """Each monomial becomes one variable, so products of unknowns are related only where they are equal."""

    def __init__(self) -> None:
        self.names: dict[Monomial, str] = {}

    def poly(self, poly: Poly) -> str:
        terms = (
            f"{value}*{self.names.setdefault(monomial, f'v{len(self.names)}')}" if monomial else str(value)
            for monomial, value in poly.terms.items()
        )
        return " + ".join(terms).replace("+ -", "- ") or "0"

    def condition(self, condition: Condition) -> str:
        if isinstance(condition, Test):
            return f"{self.poly(condition.poly)} {condition.op} 0"
        parts = f" {condition.op} ".join(map(self.condition, condition.parts))
        return f"({parts})" if parts else "0 = 0" if condition.op == "and" else "0 = 1"

    def constraints(self, conditions: Iterable[Condition]) -> str:
        written = [self.condition(condition) for condition in conditions]
        for monomial, name in self.names.items():
            if all(atom.nonnegative for atom in monomial):
                written.append(f"{name} >= 0")
            if len(monomial) == 1 and monomial[0].maximum is not None:
                written.append(f"{name} <= {monomial[0].maximum}")
        return " and ".join(written) or "0 = 0"


def definition_of(atom: Atom) -> Condition | None:
    value = Poly.of(atom)
    match atom.definition:
        case Choice(condition, then, otherwise):
            return any_of(
                (
                    all_of((condition, compare("==", value, then))),
                    all_of((negate(condition), compare("==", value, otherwise))),
                )
            )
        case Quotient(dividend, divisor, floor):
            remainder = dividend - value * divisor
            rounded_down = all_of((compare(">=", remainder, ZERO), compare("<", remainder, divisor)))
            if floor:
                return rounded_down
            if (divisor.constant or 0) <= 0:
                not_covered = (compare("<", dividend, ZERO), compare("<=", divisor, ZERO))
                return any_of((*not_covered, all_of((rounded_down, compare(">=", value, ZERO)))))
            rounded_up = all_of((compare("<=", remainder, ZERO), compare(">", remainder, -divisor)))
            is_negative = compare("<", dividend, ZERO)
            return any_of((all_of((negate(is_negative), rounded_down)), all_of((is_negative, rounded_up))))
    return None


def with_definitions(conditions: Sequence[Condition], limit: int = _MAX_DEFINITIONS) -> list[Condition]:
    """Adds what is known of the atoms that occur, the first conditions' first."""
    result = list(conditions)
    seen: set[Atom] = set()
    for condition in result:
        for atom in sorted(condition_atoms(condition) - seen):
            seen.add(atom)
            if len(result) - len(conditions) < limit and (definition := definition_of(atom)) is not None:
                result.append(definition)
    return result


def _read(text: str) -> Any:
    islpy, context = _isl()
    context.reset_operations()
    return islpy.Set.read_from_str(context, text)


@lru_cache(maxsize=20_000)
def _is_empty(text: str) -> bool | None:
    try:
        return bool(_read(text).is_empty())
    except _isl()[0].Error:
        return None


def possible(conditions: Sequence[Condition]) -> bool:
    """False only if no integers satisfy them all."""
    # Definitions bring case splits, and most questions are settled without them.
    defined = with_definitions(conditions)
    for attempt in (conditions, defined) if len(defined) > len(conditions) else (conditions,):
        writer = _Writer()
        constraints = writer.constraints(attempt)
        is_empty = _is_empty(f"{{ [{', '.join(writer.names.values())}] : {constraints} }}")
        if is_empty is None:
            raise SolverError
        if is_empty:
            return False
    return True


def least(value: Poly, conditions: Sequence[Condition]) -> int | None:
    """The smallest that `value` can be."""
    writer = _Writer()
    goal = writer.poly(value)
    constraints = writer.constraints(with_definitions(conditions))
    try:
        found = _read(
            f"{{ [{', '.join(['d', *writer.names.values()])}] : d = {goal} and {constraints} }}"
        ).dim_min_val(0)
    except _isl()[0].Error:
        return None
    return int(found.to_python()) if found.is_int() else None


def is_covered(
    wanted: Sequence[Condition], covers: Sequence[tuple[Sequence[Condition], Collection[Atom]]]
) -> bool:
    """Whether each solution of `wanted` satisfies some cover, for some values of that cover's own atoms."""
    writer = _Writer()
    pieces = [
        (" and ".join(map(writer.condition, conditions)) or "0 = 0", set(own)) for conditions, own in covers
    ]
    base = writer.constraints(with_definitions(wanted))
    owned = {atom for _, own in pieces for atom in own}
    shared = ", ".join(name for monomial, name in writer.names.items() if owned.isdisjoint(monomial))
    hidden = [name for monomial, name in writer.names.items() if not owned.isdisjoint(monomial)]

    def written(constraints: str) -> str:
        return (
            f"{{ [{shared}] : "
            + (f"exists ({', '.join(hidden)} : {constraints})" if hidden else constraints)
            + " }"
        )

    try:
        rest = _read(written(base))
        for constraints, _ in pieces:
            rest = rest.subtract(_read(written(constraints)))
        return bool(rest.is_empty())
    except _isl()[0].Error as error:
        raise SolverError from error
