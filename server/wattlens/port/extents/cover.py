"""The least and the largest value that a subscript takes, exactly.

A loop is replaced by its first and last iteration wherever the subscript moves one way in it. A loop that is
left over is scanned on the CPU, and loops that do not affect each other are scanned one after the other.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from wattlens.analysis.arithmetic import Arithmetic
from wattlens.analysis.bounds import Bounds
from wattlens.ir.conditions import (
    FALSE,
    TRUE,
    Condition,
    Join,
    Test,
    compare,
    condition_atoms,
    conjuncts,
    with_operands,
)
from wattlens.ir.poly import ZERO, Atom, Poly
from wattlens.port.extents.signs import Signs, mentions

_MAX_CASES = 8


class Closed(NamedTuple):
    tests: tuple[Condition, ...]
    low: Poly
    high: Poly


class Scan(NamedTuple):
    tests: tuple[Condition, ...]
    counter: Atom
    first: Poly
    last: Poly
    body: list[Cover]


class Sum(NamedTuple):
    """Of `low` to `high` and one value of each part."""

    tests: tuple[Condition, ...]
    low: Poly
    high: Poly
    parts: list[list[Cover]]


Cover = Closed | Scan | Sum


class UnboundedError(Exception):
    pass


class _Interval(NamedTuple):
    first: Poly
    last: Poly
    rest: list[Condition]
    """The tests that it does not settle, and in their place those for it not to be empty."""


def cover(
    low: Poly,
    high: Poly,
    tests: Sequence[Condition],
    counters: Sequence[Atom],
    arithmetic: Arithmetic,
    cases: int = 1,
) -> list[Cover]:
    """Counters start at 0, and are listed in the order in which they are best scanned."""
    tests = list(dict.fromkeys(part for test in tests for part in conjuncts(test)))
    if FALSE in tests:
        return []
    for position, test in enumerate(tests):
        is_split = isinstance(test, Join) and any(mentions(test, counter) for counter in counters)
        if is_split and isinstance(test, Join) and cases * len(test.parts) <= _MAX_CASES:
            each = ([*tests[:position], part, *tests[position + 1 :]] for part in test.parts)
            found = [cover(low, high, one, counters, arithmetic, cases * len(test.parts)) for one in each]
            return [node for nodes in found for node in nodes]
    signs = Signs(tests, arithmetic)
    for counter in reversed(counters):
        others = [other for other in counters if other is not counter]
        if closed := _without(counter, low, high, tests, signs):
            return cover(closed.low, closed.high, closed.tests, others, arithmetic, cases)
    fixed = [test for test in tests if not any(mentions(test, counter) for counter in counters)]
    if not counters:
        return [Closed(simplified(fixed), low, high)] if _may_hold(fixed) else []
    varying = [test for test in tests if test not in fixed]
    groups = _groups(counters, [*varying, *(Poly({term: 1}) for side in (low, high) for term in side.terms)])
    if len(groups) == 1:
        return [_scan(low, high, fixed, varying, counters, signs)]
    parts = []
    # An index is only read once the parts before it have shown that the loop gets there.
    for group in sorted(groups, key=lambda group: _reads_data(_share(low, group))):
        shares = [_share(side, group) for side in (low, high)]
        own = [test for test in varying if any(mentions(test, counter) for counter in group)]
        parts.append(cover(shares[0], shares[1], own, group, arithmetic, cases))
        low, high = low - shares[0], high - shares[1]
    fixed += [test for part in parts if len(part) == 1 for test in part[0].tests]
    parts = [[part[0]._replace(tests=())] if len(part) == 1 else part for part in parts]
    return [Sum(simplified(fixed), low, high, parts)] if all(parts) else []


def _reads_data(value: Poly) -> bool:
    return any(atom.kind == "load" for atom in with_operands(value.atoms))


def _without(counter: Atom, low: Poly, high: Poly, tests: list[Condition], signs: Signs) -> Closed | None:
    trends = signs.trend(low, counter), signs.trend(high, counter)
    if None in trends:
        return None
    interval = _interval(counter, tests, signs)
    if interval is None:
        is_idle = not any(mentions(one, counter) for one in (low, high, *tests))
        return Closed(tuple(tests), low, high) if is_idle else None
    if any(mentions(test, counter) for test in interval.rest):
        return None
    ends = []
    for side, trend, wanted, pick in (
        (low, trends[0], "rises", signs.smaller),
        (high, trends[1], "falls", signs.larger),
    ):
        first, last = signs.at(side, counter, interval.first), signs.at(side, counter, interval.last)
        ends.append(pick(first, last) if trend == "either" else first if trend == wanted else last)
    return Closed(tuple(interval.rest), *ends)


def _interval(
    counter: Atom, tests: list[Condition], signs: Signs, barred: Sequence[Atom] = ()
) -> _Interval | None:
    """From the tests that are linear in it and name no barred counter. None if nothing bounds it."""
    lowers, uppers, holes, used = [ZERO], [], {}, []
    for test in tests:
        slope, rest = test.poly.split(counter) if isinstance(test, Test) else (ZERO, ZERO)
        by = slope.constant
        if (
            not by
            or any(mentions(rest, other) for other in (counter, *barred))
            or (test.op != ">=" and abs(by) > 1)
        ):
            continue
        quotient = signs.arithmetic.quotient(rest, Poly.of(abs(by)), floor=True)
        root = -quotient if by > 0 else quotient
        if test.op == "!=":
            holes[root] = test
            continue
        lowers += [root] if by > 0 or test.op == "=" else []
        uppers += [root] if by < 0 or test.op == "=" else []
        used.append(test)
    if not uppers:
        return None
    for _ in range(len(holes)):
        for root in list(holes):
            if root in lowers or root in uppers:
                (lowers if root in lowers else uppers).append(root + (1 if root in lowers else -1))
                used.append(holes.pop(root))
    is_not_empty = [compare("<=", lower, upper) for lower in lowers for upper in uppers]
    position = min(map(tests.index, used))
    rest_tests = [test for test in (*tests[:position], *is_not_empty, *tests[position:]) if test not in used]
    # The bounds must hold outside the interval too, so only tests that are free of the counter may simplify them.
    plain = Signs(
        (test for test in rest_tests if not any(mentions(test, one) for one in (counter, *barred))),
        signs.arithmetic,
    )
    return _Interval(
        reduce(plain.larger, lowers),
        reduce(plain.smaller, uppers),
        [one for one in rest_tests if one != TRUE],
    )


def _scan(
    low: Poly,
    high: Poly,
    fixed: list[Condition],
    varying: list[Condition],
    counters: Sequence[Atom],
    signs: Signs,
) -> Scan:
    for counter in counters:
        others = [other for other in counters if other is not counter]
        if interval := _interval(counter, varying, signs, others):
            before = [test for test in interval.rest if not any(mentions(test, one) for one in counters)]
            inside = [test for test in interval.rest if test not in before]
            body = cover(low, high, inside, others, signs.arithmetic)
            return Scan(simplified([*fixed, *before]), counter, interval.first, interval.last, body)
    raise UnboundedError


def _groups(counters: Sequence[Atom], links: Sequence[Poly | Condition]) -> list[list[Atom]]:
    groups = [[counter] for counter in counters]
    for link in links:
        linked = [group for group in groups if any(mentions(link, counter) for counter in group)]
        if len(linked) > 1:
            merged = [counter for counter in counters if any(counter in group for group in linked)]
            groups = [group for group in groups if group not in linked] + [merged]
    return groups


def _share(value: Poly, group: list[Atom]) -> Poly:
    terms = value.terms.items()
    return Poly(
        {term: factor for term, factor in terms if any(mentions(Poly({term: 1}), one) for one in group)}
    )


def atoms_of(node: Cover) -> Iterator[Atom]:
    yield from (atom for test in node.tests for atom in condition_atoms(test))
    ends = (node.first, node.last) if isinstance(node, Scan) else (node.low, node.high)
    yield from (atom for end in ends for atom in end.atoms)
    inner = [] if isinstance(node, Closed) else [node.body] if isinstance(node, Scan) else node.parts
    yield from (atom for nodes in inner for one in nodes for atom in atoms_of(one))


def _may_hold(tests: list[Condition]) -> bool:
    bounds = Bounds(tests)
    return not any(
        test.op == ">=" and isinstance(test, Test) and bounds.proves_nonnegative(-test.poly - 1)
        for test in tests
    )


def _is_implied(test: Condition, known: Sequence[Condition]) -> bool:
    return isinstance(test, Test) and test.op == ">=" and Bounds(known).proves_nonnegative(test.poly)


def simplified(tests: Sequence[Condition]) -> tuple[Condition, ...]:
    """Without those that the others imply."""
    kept = list(dict.fromkeys(tests))
    for test in list(kept):
        others = [other for other in kept if other is not test]
        if _is_implied(test, others):
            kept = others
    return tuple(kept)


def merged(nodes: Sequence[Cover], arithmetic: Arithmetic) -> list[Cover]:
    """Joins the intervals that hold under the same tests, where that needs no minimum or maximum."""
    result: list[Cover] = []
    for node in nodes:
        for position, other in enumerate(result):
            if (
                type(other) is type(node)
                and set(other.tests) == set(node.tests)
                and (joined := _joined(other, node, arithmetic))
            ):
                result[position] = joined
                break
        else:
            result.append(node)
    return [
        node
        for node in result
        if not any(_holds(other, node, arithmetic) for other in result if other is not node)
    ]


def _joined(one: Cover, other: Cover, arithmetic: Arithmetic) -> Cover | None:
    if one == other:
        return one
    if isinstance(one, Scan) and isinstance(other, Scan) and one[1:4] == other[1:4]:
        return one._replace(body=merged([*one.body, *other.body], arithmetic))
    if not isinstance(one, Closed) or not isinstance(other, Closed):
        return None
    signs = Signs(one.tests, arithmetic)
    low, high = signs.smaller(one.low, other.low), signs.larger(one.high, other.high)
    return (
        Closed(one.tests, low, high)
        if low in (one.low, other.low) and high in (one.high, other.high)
        else None
    )


def _holds(outer: Cover, inner: Cover, arithmetic: Arithmetic) -> bool:
    """Whether `outer`, under weaker tests, covers all that `inner` does."""
    if not isinstance(outer, Closed) or not isinstance(inner, Closed):
        return False

    def follows(tests: Sequence[Condition], known: Sequence[Condition]) -> bool:
        return all(test in known or _is_implied(test, known) for test in tests)

    signs = Signs(inner.tests, arithmetic)
    is_weaker = follows(outer.tests, inner.tests) and not follows(inner.tests, outer.tests)
    return (
        is_weaker
        and signs.is_nonnegative(inner.low - outer.low)
        and signs.is_nonnegative(outer.high - inner.high)
    )
