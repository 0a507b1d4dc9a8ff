"""From a value in a trace, with its loops and guards, to the range that it covers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from wattlens.analysis.arithmetic import Arithmetic
from wattlens.analysis.trace import Guard, LoopRun, Obstacle
from wattlens.ir.conditions import (
    TRUE,
    Condition,
    Join,
    Test,
    all_of,
    any_of,
    compare,
    condition_atoms,
    conjuncts,
    with_operands,
)
from wattlens.ir.poly import ZERO, Atom, Poly
from wattlens.port.extents.cover import Cover, UnboundedError, cover
from wattlens.port.extents.signs import mentions
from wattlens.port.formulas import Formulas


class Reached(NamedTuple):
    nodes: list[Cover]
    is_exact: bool
    """False if data decide which of these elements are used."""


def is_varying_load(atom: Atom) -> bool:
    return atom.kind == "load" and bool(atom.loops)


def loop_tests(run: LoopRun, arithmetic: Arithmetic, is_in_test: bool = False) -> list[Condition]:
    """Linear in its counter. Its own test runs once more, and even if the body never does."""
    counter, tests = Poly.of(run.counter), []
    for room, stride in run.limits or ([run.ceiling] if run.ceiling else []):
        always_starts = is_in_test or not run.node.tests_first
        if stride.constant is None or always_starts:
            last = arithmetic.quotient(room, stride, floor=True) + int(is_in_test)
            tests.append(compare("<=", counter, arithmetic.larger(last, ZERO) if always_starts else last))
        else:
            tests.append(compare("<=", counter * stride, room))
    return tests


def reached(
    low: Poly,
    high: Poly,
    guard: Guard,
    nest: Sequence[LoopRun],
    formulas: Formulas,
    arithmetic: Arithmetic,
    testing: Collection[LoopRun] = (),
) -> Reached:
    """`testing` are the loops in whose tests it lies. Raises UnboundedError."""
    if not formulas.knows(low) or not formulas.knows(high):
        raise UnboundedError
    # A test that reads the same each time may as well run once.
    moving = [run for run in testing if any(mentions(one, run.counter) for one in (low, high, *guard))]
    nest = [run for run in nest if run in moving or run not in testing]
    limits = {
        run: [one for one in loop_tests(run, arithmetic, run in testing) if formulas.knows(one)]
        for run in nest
    }
    used = _used_loops(low, high, nest, limits)
    bounding = (condition_atoms(test) for run in used for test in limits[run])
    loads = list(filter(is_varying_load, with_operands(low.atoms.union(high.atoms, *bounding))))
    open_: list[Atom] = []

    def is_usable(test: Condition) -> bool:
        has_data = any(map(is_varying_load, with_operands(condition_atoms(test))))
        is_open = any(mentions(test, counter) for counter in open_)
        return formulas.knows(test) and not is_open and (bool(loads) or not has_data)

    for run in nest:
        limits[run] = list(filter(is_usable, limits[run]))
        open_ += [] if limits[run] else [run.counter]
    if any(run.counter in open_ for run in used):
        raise UnboundedError
    as_written = {
        Test(">=", room - stride * Poly.of(run.counter)): run
        for run in nest
        if run not in testing
        for room, stride in run.limits
    }
    tests: list[Condition] = []
    is_reached = all(run.limits and run.counter not in open_ and not _can_leave_early(run) for run in nest)
    is_exact = all(run.limits and not _can_leave_early(run) for run in used)
    for position, condition in enumerate((*guard, TRUE)):
        for run in nest:
            if len(run.entry_guard) == position:
                tests += limits[run]
        for part in conjuncts(condition):
            is_limit = part in as_written and as_written[part].node.tests_first
            if not is_limit:
                tests.append(weak := _weakened(part, is_usable))
                is_reached &= weak == part
                is_exact &= weak == part or not _is_about(part, used)
    if not is_exact and any(load.maximum is None for load in loads):
        # An index that the loop would skip may hold anything.
        raise UnboundedError
    # A short loop is the cheapest to scan.
    order = sorted(
        nest,
        key=lambda run: (
            not (run.limits and run.limits[0][0].constant is not None and run.limits[0][0].constant < 16)
        ),
    )
    counters = [run.counter for run in order if run.counter not in open_]
    return Reached(cover(low, high, tests, counters, arithmetic), is_exact and is_reached)


def _can_leave_early(run: LoopRun) -> bool:
    return any(
        type(event) is Obstacle and event.remark.code == "early-exit" and run in event.loops
        for event in run.events
    )


def _used_loops(
    low: Poly, high: Poly, nest: Sequence[LoopRun], limits: dict[LoopRun, list[Condition]]
) -> list[LoopRun]:
    """Those that move the value, or the limits of one that does."""
    used: list[LoopRun] = []
    for run in reversed(nest):
        values: list[Poly | Condition] = [low, high, *(test for inner in used for test in limits[inner])]
        if any(mentions(value, run.counter) for value in values):
            used.append(run)
    return used


def _is_about(condition: Condition, loops: list[LoopRun]) -> bool:
    """Whether it can differ between their iterations."""
    return any(not atom.loops.isdisjoint(loops) for atom in condition_atoms(condition))


def _weakened(condition: Condition, is_usable: Callable[[Test], bool]) -> Condition:
    if isinstance(condition, Join):
        return (all_of if condition.op == "and" else any_of)(
            _weakened(part, is_usable) for part in condition.parts
        )
    return condition if is_usable(condition) else TRUE
