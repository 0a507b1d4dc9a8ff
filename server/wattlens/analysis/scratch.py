"""Scratch arrays: each iteration writes what it reads, so each can have a copy of its own."""

from __future__ import annotations

from wattlens.analysis import solver
from wattlens.analysis.regions import may_share
from wattlens.analysis.trace import Access, LoopRun, Obstacle, Trace
from wattlens.ir.conditions import Condition, compare, condition_loops, substitute, tests
from wattlens.ir.poly import ZERO, Atom, Poly

_MAX_ACCESSES = 60


def is_scratch(accesses: list[Access], loop: LoopRun, trace: Trace) -> bool:
    """`accesses` are all those of the loop to one region, in order."""
    if len(accesses) > _MAX_ACCESSES or all(access.is_write for access in accesses):
        return False
    for position, read in enumerate(accesses):
        if not read.is_write:
            earlier = [write for write in accesses[:position] if write.is_write]
            if not _is_written_first(read, earlier):
                return False
    writes = [access for access in accesses if access.is_write]
    return all(_is_alike_in_all_iterations(write, loop) for write in writes) or _is_dead_after(
        accesses[0], loop, trace
    )


def _is_written_first(read: Access, writes: list[Access]) -> bool:
    covers = [cover for write in writes if (cover := _cover(write, read))]
    return bool(covers) and solver.is_covered([*read.guard, *(run.reached for run in read.nest)], covers)


def _cover(write: Access, read: Access) -> tuple[list[Condition], list[Atom]] | None:
    """When `write` has surely written the element, in the same iteration of the loops that hold both."""
    if write.place.shape != read.place.shape[: len(write.place.path)]:
        return None
    own_loops = [run for run in write.nest if run not in read.nest]
    if not all(run.is_exact and run.node.tests_first for run in own_loops):
        return None
    counters = {run.counter: Poly.of(Atom(run.counter.name, "counter")) for run in own_loops}
    parts = [guard for guard in write.guard if not any(guard is other for other in read.guard)]
    parts += [compare(">=", Poly.of(run.counter), ZERO) for run in own_loops]
    for one, other in zip(write.place.subscripts, read.place.subscripts, strict=False):
        parts += _equal(one, other, set(counters))
    for test in (test for part in parts for test in tests(part)):
        for monomial in test.poly.terms:
            is_own = [not atom.loops.isdisjoint(own_loops) for atom in monomial]
            if any(is_own) and (len(monomial) > 1 or monomial[0] not in counters):
                return None
    renamed = [substitute(part, counters) for part in parts]
    return renamed, [atom for value in counters.values() for atom in value.atoms]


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
        if isinstance(event, Access) and not event.is_write and id(event) not in inside:
            if may_share(event.place.region, region):
                return False
    return True
