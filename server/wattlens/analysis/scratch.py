"""Scratch arrays: each iteration writes what it reads, so each can have a copy of its own."""

from __future__ import annotations

from wattlens.analysis import solver
from wattlens.analysis.regions import may_share
from wattlens.analysis.trace import Access, LoopRun, Obstacle, Trace
from wattlens.ir.conditions import Condition, compare, condition_loops, conjuncts, substitute, tests
from wattlens.ir.poly import ZERO, Atom, Poly

_MAX_ACCESSES = 60
_MAX_COVERS = 16
_MAX_ALTERNATIVES = 4


def is_scratch(accesses: list[Access], loop: LoopRun, trace: Trace) -> bool:
    """`accesses` are all those of the loop to one region, in order."""
    if len(accesses) > _MAX_ACCESSES or all(access.is_write for access in accesses):
        return False
    if all(_follows(loop, access) for access in accesses if access.is_write):
        return False
    if not all(access.is_write or _is_written_first(access, accesses, loop) for access in accesses):
        return False
    alike = [
        access for access in accesses if not access.is_write or _is_alike_in_all_iterations(access, loop)
    ]
    others = (access for access in accesses if access not in alike)
    are_covered = (
        _is_written_first(write, [one for one in accesses if one in alike or one is write], loop)
        for write in others
    )
    return all(are_covered) or _is_dead_after(accesses[0], loop, trace)


def _follows(loop: LoopRun, access: Access) -> bool:
    return any(loop.counter in step.atoms for step in access.place.subscripts)


def _is_written_first(access: Access, accesses: list[Access], loop: LoopRun) -> bool:
    position = accesses.index(access)
    writes = [(at, write) for at, write in enumerate(accesses) if write.is_write]
    writes = [
        (at, write)
        for at, write in writes
        if write.place.shape == access.place.shape[: len(write.place.path)]
    ]
    before = [cover for at, write in writes if at < position and (cover := _cover(write, access, None))]
    if not before:
        return False
    # Later iterations of an inner loop may build on what its earlier ones wrote.
    carried = [
        cover
        for _, write in writes
        for run in write.nest[len(loop.outer) + 1 :]
        if run in access.nest and (cover := _cover(write, access, run))
    ]
    when = [guard for guard in (*access.guard, *(run.reached for run in access.nest)) if _is_simple(guard)]
    return solver.is_covered(when, (before + carried)[:_MAX_COVERS])


def _is_simple(guard: Condition) -> bool:
    return all(sum(1 for _ in tests(part)) <= _MAX_ALTERNATIVES for part in conjuncts(guard))


def _cover(write: Access, read: Access, earlier: LoopRun | None) -> tuple[list[Condition], list[Atom]] | None:
    """When `write` has surely written the element: in an earlier iteration of `earlier`, or else in the same
    iteration of all the loops that hold both."""
    own_loops = (
        write.nest[len(earlier.outer) :] if earlier else [run for run in write.nest if run not in read.nest]
    )
    if not all(run.is_exact and run.node.tests_first for run in own_loops):
        return None
    counters = {run.counter: Poly.of(Atom(run.counter.name, "counter")) for run in own_loops}
    own = {atom for value in counters.values() for atom in value.atoms}
    guards = [
        guard
        for guard in write.guard
        if not any(guard is other for other in read.guard) or not condition_loops(guard).isdisjoint(own_loops)
    ]
    if not all(map(_is_simple, guards)):
        return None
    subscripts = [step.substitute(counters) for step in write.place.subscripts]
    parts = [substitute(guard, counters) for guard in guards]
    if any(
        not poly.loops.isdisjoint(own_loops)
        for poly in (*subscripts, *(test.poly for part in parts for test in tests(part)))
    ):
        # Besides the counters, something that it depends on changes from one of those iterations to the next.
        return None
    parts += [compare(">=", value, ZERO) for value in counters.values()]
    parts += [compare("<", counters[earlier.counter], Poly.of(earlier.counter))] if earlier else []
    for one, other in zip(subscripts, read.place.subscripts, strict=False):
        parts += _equal(one, other, own)
    monomials = (monomial for part in parts for test in tests(part) for monomial in test.poly.terms)
    return (
        None
        if any(len(monomial) > 1 and not own.isdisjoint(monomial) for monomial in monomials)
        else (parts, list(own))
    )


def _equal(written: Poly, read: Poly, counters: set[Atom]) -> list[Condition]:
    """Enough for two subscripts to be equal: the same row and the same column."""
    for counter in sorted(counters & written.atoms):
        stride, _ = written.split(counter)
        if stride.constant is None and not stride.atoms & counters:
            (row, column), (read_row, read_column) = written.divide(stride), read.divide(stride)
            if row.terms:
                return _equal(row, read_row, counters) + _equal(column, read_column, counters)
    return [compare("==", written, read)]


def _is_alike_in_all_iterations(write: Access, loop: LoopRun) -> bool:
    """If so, the last iteration's copy is what the array must hold afterwards."""
    inner = write.nest[len(loop.outer) + 1 :]
    return (
        loop not in write.place.loops and is_uniform(write.guard, loop) and all(run.is_exact for run in inner)
    )


def is_uniform(guard: tuple[Condition, ...], loop: LoopRun) -> bool:
    """Whether the same inner iterations pass the guard in every iteration of `loop`."""
    return all(loop not in condition_loops(part) for part in guard[len(loop.entry_guard) + 1 :])


def _is_dead_after(access: Access, loop: LoopRun, trace: Trace) -> bool:
    region = access.place.region
    if region.symbol is None or any(root.kind != "local" for root in region.roots):
        return False
    inside = set(map(id, loop.events))
    for event in trace.events[loop.outer[0].position[0] if loop.outer else loop.position[1] :]:
        if isinstance(event, Obstacle) and event.remark.code != "io":
            return False
        if (
            isinstance(event, Access)
            and not event.is_write
            and id(event) not in inside
            and may_share(event.place.region, region)
        ):
            return False
    return True
