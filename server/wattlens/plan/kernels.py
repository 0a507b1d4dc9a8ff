"""The kernels, launches and copies that a port of some loops would have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from wattlens.analysis.facts import Facts
from wattlens.analysis.regions import Region, may_share
from wattlens.analysis.trace import HOST_CAN, Access, LoopRun, Obstacle, Variable
from wattlens.analysis.work import ArrayUse


@dataclass(eq=False)
class Kernel:
    """Launched once for each run of `root`."""

    root: LoopRun
    threads: tuple[LoopRun, ...]
    """One thread for each combination of their iterations. With none, one thread does it all."""
    bodies: list[LoopRun]
    """The loops whose own statements it runs; those not in `threads` run in order within a thread."""
    private: list[Variable] = field(default_factory=list)
    scratch: list[Region] = field(default_factory=list)
    reduced: list[str] = field(default_factory=list)
    """Summed up across threads in a second step."""
    atomic: set[Region] = field(default_factory=set)
    is_whole: bool = True
    """False if it is just the statements between `root`'s inner loops, and so is launched in each iteration."""


@dataclass(eq=False)
class Plan:
    roots: tuple[LoopRun, ...]
    """Neighbouring loops. Arrays go to the GPU before the first, and come back after the last."""
    kernels: list[Kernel]
    host: list[LoopRun]
    """The loops whose own statements stay on the CPU."""
    arrays: list[tuple[LoopRun, ArrayUse]]
    """In order, with the root that uses each."""


def plan(root: LoopRun, facts: Facts) -> Plan | None:
    """None if nothing in the loop can run on a GPU, or if its data cannot stay there throughout."""
    kernels: list[Kernel] = []
    host: list[LoopRun] = []
    if not facts.judgement(root).is_safe and not _can_drive(root):
        return None
    _place(root, facts, kernels, host)
    if not kernels:
        return None
    on_gpu = {
        stream.region for kernel in kernels for body in kernel.bodies for stream in facts.work.streams(body)
    }
    written = {access.place.region for access in root.accesses if access.is_write}
    for loop in list(host):
        shared = (stream.region for stream in facts.work.streams(loop))
        if any(region in written and any(may_share(region, other) for other in on_gpu) for region in shared):
            if any(type(event) is Obstacle and event.remark.code != "early-exit" for event in loop.events):
                return None
            # It uses data that are on the GPU, and one thread there is cheaper than copies.
            host.remove(loop)
            is_leaf = not any(kernel.root in loop.nest() for kernel in kernels if kernel.threads)
            outermost = next(
                (
                    run
                    for run in reversed(kernels)
                    if not run.threads and run.root in loop.outer and run.is_whole
                ),
                None,
            )
            if is_leaf and outermost:
                outermost.bodies.append(loop)
            else:
                kernels.append(Kernel(loop, (), [loop], is_whole=is_leaf))
    private = {region for kernel in kernels for region in kernel.scratch if region.symbol}
    arrays = [
        (root, use) for use in facts.work.arrays(root) if use.region in on_gpu and use.region not in private
    ]
    return Plan((root,), kernels, host, arrays)


def _can_drive(loop: LoopRun) -> bool:
    return bool(loop.inner) and all(
        event.remark.code in HOST_CAN for event in loop.events if type(event) is Obstacle
    )


def _place(loop: LoopRun, facts: Facts, kernels: list[Kernel], host: list[LoopRun]) -> None:
    judgement = facts.judgement(loop)
    inner_threads = _movable_inside(loop, facts)
    if judgement.verdict == "parallel" or (judgement.is_safe and not inner_threads):
        by_threads: dict[tuple[LoopRun, ...], Kernel] = {}
        _spread(loop, loop, (loop,), facts, by_threads)
        kernels += by_threads.values()
    elif inner_threads:
        by_threads = {}
        _spread(inner_threads, loop, (inner_threads,), facts, by_threads)
        next(iter(by_threads.values())).bodies[:0] = inner_threads.outer[len(loop.outer) :]
        kernels += by_threads.values()
    else:
        host.append(loop)
        for inner in loop.inner:
            _place(inner, facts, kernels, host)


def _movable_inside(loop: LoopRun, facts: Facts) -> LoopRun | None:
    """A parallel loop, deeper in a loop that is not, that can be turned to the outside."""
    inner = loop
    while facts.judgement(inner).verdict != "parallel" and len(inner.inner) == 1:
        inner = inner.inner[0]
    is_found = inner is not loop and facts.judgement(inner).verdict == "parallel"
    return inner if is_found and _has_no_obstacle(loop) and facts.can_move_outside(inner, loop) else None


def _has_no_obstacle(loop: LoopRun) -> bool:
    return not any(type(event) is Obstacle and loop in event.loops for event in loop.events)


def _spread(
    loop: LoopRun,
    root: LoopRun,
    threads: tuple[LoopRun, ...],
    facts: Facts,
    kernels: dict[tuple[LoopRun, ...], Kernel],
) -> None:
    """Gives threads to every loop under `loop` that can have them. Each set of threads is one kernel."""
    judgement = facts.judgement(loop)
    before = len(kernels)
    deeper = [(inner, _threads_under(inner, threads, facts)) for inner in loop.inner]
    for _inner, (thread, between) in deeper:
        if thread:
            _spread(thread, root, (*threads, thread), facts, kernels)
            list(kernels.values())[-1].bodies[:0] = between
    staying = [run for inner, (thread, _) in deeper if not thread for run in inner.nest()]
    stores = any(stream.stores for stream in facts.work.streams(loop))
    if staying or stores or len(kernels) == before:
        kernels[threads] = Kernel(root, threads, [loop, *staying])
    else:
        # It only sets up values for the loops in it, and their threads can do that themselves.
        list(kernels.values())[before].bodies.insert(0, loop)
    for kernel in list(kernels.values())[before:]:
        kernel.private += judgement.private
        kernel.scratch += judgement.scratch
        kernel.atomic |= judgement.reduced_arrays
        kernel.reduced += [name for name in judgement.reduced if name not in kernel.reduced]


def _threads_under(
    loop: LoopRun, threads: tuple[LoopRun, ...], facts: Facts
) -> tuple[LoopRun | None, list[LoopRun]]:
    """The next loop to get threads at or under `loop`, and the loops that it is moved out of."""
    parent, judgement = facts.judgement(threads[-1]), facts.judgement(loop)
    shares_a_thread = parent.scratch or any(
        threads[-1] in access.place.region.private_in for access in loop.accesses
    )
    if shares_a_thread or any(
        threads[0] in room.loops and not _is_triangular(loop) for room, _ in loop.limits
    ):
        return None, []
    if judgement.verdict == "parallel" or (
        judgement.is_safe
        and parent.reduced
        and judgement.reduced.keys() <= parent.reduced.keys()
        and len(threads[-1].inner) == 1
        and not _has_accumulator(loop, facts)
    ):
        return loop, []
    moved = _movable_inside(loop, facts)
    return (moved, list(moved.outer[len(loop.outer) :])) if moved else (None, [])


def _is_triangular(loop: LoopRun) -> bool:
    return all(
        atom.kind in ("counter", "derived") or not atom.loops
        for room, _ in loop.limits
        for atom in room.atoms
    )


def _has_accumulator(loop: LoopRun, facts: Facts) -> bool:
    """An element that one thread can keep in a register for the whole loop."""
    return any(stream.stores and not stream.moves_in(loop) for stream in facts.work.all_streams(loop))


def joined(plans: Sequence[Plan]) -> Plan:
    return Plan(
        tuple(root for one in plans for root in one.roots),
        [kernel for one in plans for kernel in one.kernels],
        [loop for one in plans for loop in one.host],
        [array for one in plans for array in one.arrays],
    )


def are_neighbours(first: Plan, second: Plan, facts: Facts) -> bool:
    """Whether they share an array, and the code between them lets it stay on the GPU."""
    last, following = first.roots[-1], second.roots[0]
    regions = {use.region for _, use in first.arrays}
    if last.outer != following.outer or regions.isdisjoint(use.region for _, use in second.arrays):
        return False
    if last.entry_guard != following.entry_guard or not last.position[1] <= following.position[0]:
        return False
    for event in facts.trace.events[last.position[1] : following.position[0]]:
        if type(event) is Obstacle and event.remark.code not in ("io", "allocation", "stateful-call"):
            return False
        if type(event) is Access and any(may_share(event.place.region, region) for region in regions):
            return False
    return True
