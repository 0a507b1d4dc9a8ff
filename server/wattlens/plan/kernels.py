"""The kernels, launches and copies that a port of some loops would have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wattlens.analysis.facts import Facts
from wattlens.analysis.regions import may_share
from wattlens.analysis.trace import HOST_CAN, Access, LoopRun, Obstacle
from wattlens.analysis.work import ArrayUse
from wattlens.plan.threads import Kernel, kernels_of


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
    if found := kernels_of(loop, facts):
        kernels += found
    else:
        host.append(loop)
        for inner in loop.inner:
            _place(inner, facts, kernels, host)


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
