"""Asks isl about conditions. Nothing else knows isl."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from wattlens.ir.conditions import (
    Choice,
    Condition,
    Join,
    Quotient,
    Test,
    all_of,
    any_of,
    compare,
    condition_atoms,
    conjuncts,
    negate,
)
from wattlens.ir.poly import ZERO, Atom, Monomial, Poly

_OPERATION_BUDGET = 300_000
_MAX_DEFINITIONS = 24
_MAX_CASES = 48
_INTEGER = re.compile(r"-?\d+")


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
            taken = all_of((condition, compare("==", value, then)))
            either = any_of((taken, all_of((negate(condition), compare("==", value, otherwise)))))
            # What holds of a minimum or a maximum whichever side is taken needs no case split.
            for op in ("<", ">"):
                if condition in (compare(op, then, otherwise), compare(f"{op}=", then, otherwise)):
                    return all_of(
                        (compare(f"{op}=", value, then), compare(f"{op}=", value, otherwise), either)
                    )
            return either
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


def with_definitions(conditions: Sequence[Condition]) -> list[Condition]:
    """Adds what is known of the atoms that occur, the first conditions' first."""
    result = list(conditions)
    seen: set[Atom] = set()
    for condition in result:
        for atom in sorted(condition_atoms(condition) - seen):
            seen.add(atom)
            if (
                len(result) - len(conditions) < _MAX_DEFINITIONS
                and (definition := definition_of(atom)) is not None
            ):
                result.append(definition)
    return result


def _read(text: str) -> Any:
    islpy, context = _isl()
    context.reset_operations()
    return islpy.Set.read_from_str(context, text)


# A constraint's nonzero coefficients by column; column 0 is the constant.
_Row = tuple[tuple[int, int], ...]


@lru_cache(maxsize=4096)
def _sample(
    variables: int, equalities: tuple[_Row, ...], inequalities: tuple[_Row, ...]
) -> tuple[int, ...] | None:
    """A point that satisfies them, or None.

    isl reads a matrix in PolyLib's format several times faster than a formula. Filling one by calls is no
    way round the text: islpy leaks a few bytes for each argument that a call consumes.
    """
    islpy, context = _isl()
    lines = [f"{len(equalities) + len(inequalities)} {variables + 2}"]
    for kind, rows in enumerate((equalities, inequalities)):
        for row in rows:
            cells = ["0"] * (variables + 1)
            for column, value in row:
                cells[column - 1] = str(value)  # The constant comes last.
            lines.append(f"{kind} {' '.join(cells)}")
    try:
        context.reset_operations()
        constraints = islpy.BasicSet.read_from_str(context, "\n".join(lines) + "\n")
        context.reset_operations()
        point = constraints.sample_point()
        return None if point.is_void() else tuple(map(int, _INTEGER.findall(str(point))))
    except islpy.Error as error:
        raise SolverError from error


def _solve_conjunction(tests: Iterable[Test]) -> Solution | None:
    columns: dict[Monomial, int] = {(): 0}
    rows: dict[str, list[_Row]] = {"=": [], ">=": []}
    for op, poly in tests:
        rows[op].append(
            tuple((columns.setdefault(term, len(columns)), int(value)) for term, value in poly.terms.items())
        )
    del columns[()]
    for monomial, column in columns.items():
        if all(atom.nonnegative for atom in monomial):
            rows[">="].append(((column, 1),))
        if len(monomial) == 1 and monomial[0].maximum is not None:
            rows[">="].append(((column, -1), (0, monomial[0].maximum)))
    point = _sample(len(columns), tuple(rows["="]), tuple(rows[">="]))
    return None if point is None else dict(zip(columns, point, strict=True))


Solution = dict[Monomial, int]


def solve(conditions: Sequence[Condition], most_cases: int = _MAX_CASES) -> Solution | None:
    """Integers that satisfy all the conditions, or None if there are none.

    isl multiplies disjunctions out, which is slow. So it sees only conjunctions, and a disjunction is split
    only once a solution of the rest breaks it.
    """
    parts = [part for condition in with_definitions(conditions) for part in conjuncts(condition)]
    parts += _signs_of_products(parts)
    pending = [list(dict.fromkeys(parts))]
    for _ in range(most_cases):
        if not pending:
            return None
        case = pending.pop()
        solution = _solve_conjunction(part for part in case if isinstance(part, Test) and part.op != "!=")
        if solution is None:
            continue
        splittable = (part for part in case if isinstance(part, Join) or part.op == "!=")
        broken = next((part for part in splittable if not _holds(part, solution)), None)
        if broken is None:
            return solution
        rest = [part for part in case if part is not broken]
        pending += [[*conjuncts(option), *rest] for option in reversed(_options(broken))]
    raise SolverError


def _signs_of_products(conditions: list[Condition]) -> list[Condition]:
    """A counter times a step is not negative unless the step is."""
    products = dict.fromkeys(
        term for part in conditions if isinstance(part, Test) for term in part.poly.terms if len(term) == 2
    )
    return [
        any_of((compare("<", Poly.of(step), ZERO), compare(">=", Poly({(step, counter): 1}), ZERO)))
        for step, counter in products
        if counter.kind == "counter" and not step.nonnegative
    ]


def _options(condition: Condition) -> tuple[Condition, ...]:
    if isinstance(condition, Join):
        return condition.parts
    return compare(">", condition.poly, ZERO), compare("<", condition.poly, ZERO)


def value_in(solution: Solution, poly: Poly) -> int:
    """What the solution leaves open counts as 0."""
    return int(
        sum(value * (solution.get(monomial, 0) if monomial else 1) for monomial, value in poly.terms.items())
    )


def _holds(condition: Condition, solution: Solution) -> bool:
    if isinstance(condition, Join):
        return (all if condition.op == "and" else any)(_holds(part, solution) for part in condition.parts)
    value = value_in(solution, condition.poly)
    return value >= 0 if condition.op == ">=" else (value == 0) == (condition.op == "=")


def is_covered(
    wanted: Sequence[Condition], covers: Sequence[tuple[Sequence[Condition], Collection[Atom]]]
) -> bool:
    """Whether each solution of `wanted` satisfies some cover, for some values of that cover's own atoms."""
    writer = _Writer()
    pieces = [
        (" and ".join(map(writer.condition, conditions)) or "0 = 0", set(own)) for conditions, own in covers
    ]
    used = sorted({atom for conditions, _ in covers for part in conditions for atom in condition_atoms(part)})
    defined = [definition for atom in used if (definition := definition_of(atom)) is not None]
    base = writer.constraints(with_definitions([*wanted, *defined]))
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
