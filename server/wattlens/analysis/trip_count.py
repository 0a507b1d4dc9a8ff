"""How often a loop runs, from its test."""

from __future__ import annotations

from functools import reduce

from wattlens.analysis.arithmetic import Arithmetic
from wattlens.analysis.trace import LoopRun
from wattlens.ir.conditions import (
    Condition,
    Test,
    all_of,
    any_of,
    compare,
    condition_loops,
    conjuncts,
    substitute,
)
from wattlens.ir.flow import jumps_out
from wattlens.ir.poly import ONE, ZERO, Poly


def _linear(test: Condition, loop: LoopRun) -> tuple[Poly, Poly] | None:
    """(slope, offset), if only the counter changes the test from one iteration to the next."""
    if not isinstance(test, Test):
        return None
    slope, offset = test.poly.split(loop.counter)
    return None if not slope.terms or loop in slope.loops | offset.loops else (slope, offset)


def ordered(condition: Condition, loop: LoopRun) -> Condition:
    """`i != n` ends the loop when `i` gets there, so before that it is on the side where it started."""
    parts = []
    for test in conjuncts(condition):
        line = _linear(test, loop)
        slope = line[0].constant if line else None
        if (
            line
            and slope
            and (offset := line[1].constant) is not None
            and (offset % slope or offset * slope > 0)
        ):
            # It steps over its end, or away from it.
            slope = None
        if (
            isinstance(test, Test)
            and test.op == "!="
            and slope
            and len(conjuncts(condition)) == 1
            and not _can_jump(loop)
        ):
            test = compare("<" if slope > 0 else ">", test.poly, ZERO)
        parts.append(test)
    return all_of(parts)


def _can_jump(loop: LoopRun) -> bool:
    """With another way out, the loop may never get to `n`."""
    return any(jump.kind != "continue" for jump in jumps_out(loop.node.body))


def count(loop: LoopRun, condition: Condition) -> None:
    """Fills in the loop's limits, if its count is known on entry."""
    limits, is_exact, is_counted = [], True, True
    for test in conjuncts(condition):
        line = _linear(test, loop)
        if line is None or test.op != ">=":
            is_counted &= loop not in condition_loops(test)
            is_exact = False
        elif (line[0].constant or 0) > 0:
            is_exact = False
        else:
            slope, room = line
            limits.append((room if loop.node.tests_first else room - slope, -slope))
            is_exact &= slope.constant is not None
    if not is_counted:
        loop.ceiling = limits[0] if limits else None
        return
    loop.limits, loop.is_exact = limits, is_exact and bool(limits)
    if not loop.node.tests_first:
        counter = Poly.of(loop.counter)
        loop.reached = any_of(
            (compare("==", counter, ZERO), substitute(condition, {loop.counter: counter - 1}))
        )


def exact(loop: LoopRun, arithmetic: Arithmetic) -> Poly | None:
    if not loop.is_exact:
        return None
    counts = (arithmetic.quotient(room + stride, stride, floor=True) for room, stride in loop.limits)
    return arithmetic.larger(reduce(arithmetic.smaller, counts), ZERO if loop.node.tests_first else ONE)
