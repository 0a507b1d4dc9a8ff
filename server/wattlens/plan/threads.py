"""Which loops of a nest get threads, and which statements each kernel runs."""

from __future__ import annotations

from dataclasses import dataclass, field

from wattlens.analysis.facts import Facts
from wattlens.analysis.regions import Region, may_share
from wattlens.analysis.trace import Access, Claim, Event, LoopRun, Obstacle, Use
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Stmt, Symbol

_MAX_DIMENSIONS = 3
# A loop over colour channels or a small window is better unrolled within one thread.
_LEAST_THREADS = 8


@dataclass(eq=False)
class Kernel:
    """Launched once for each run of `root`. Every thread runs `root`, but only its share of each of `threads`."""

    root: LoopRun
    threads: tuple[LoopRun, ...]
    """Outermost first. With none, one thread does it all."""
    bodies: list[LoopRun]
    """The loops whose own statements it runs."""
    axes: list[LoopRun] = field(default_factory=list)
    """`threads` as x, y and z: neighbouring threads follow the first, so that their accesses coalesce."""
    omitted: list[Stmt] = field(default_factory=list)
    """Statements of `root` that belong to other kernels."""
    claims: list[Claim] = field(default_factory=list)
    scratch: list[Region] = field(default_factory=list)
    reduced: list[str] = field(default_factory=list)
    """Summed up across threads in a second step."""
    atomic: set[Region] = field(default_factory=set)
    is_whole: bool = True
    """False if it is just the statements between `root`'s inner loops, and so is launched in each iteration."""


@dataclass
class _Part:
    """Statements of one body that one kernel runs, or the kernels of one inner loop."""

    statements: list[Stmt]
    inner: LoopRun | None = None
    thread: LoopRun | None = None
    """`inner`, or a loop in it that is turned to the outside."""


def kernels_of(loop: LoopRun, facts: Facts) -> list[Kernel]:
    """Empty if the loop has to run in order."""
    judgement = facts.judgement(loop)
    first = _movable_inside(loop, facts) or (loop if judgement.is_safe else None)
    if first is None:
        return []
    kernels = _spread(loop, (first,), facts)
    _enter(kernels, loop, first, facts)
    for kernel in kernels:
        kernel.axes = _by_coalescing(kernel, facts) if len(kernel.threads) > 1 else [first]
    return kernels


def _by_coalescing(kernel: Kernel, facts: Facts) -> list[LoopRun]:
    def scattering(along: LoopRun) -> float:
        total = 0.0
        for stream in (stream for body in kernel.bodies for stream in facts.work.streams(body)):
            stride = stream.strides.get(along)
            is_far = along in stream.scattered_in or (
                stride is not None and abs(stride.constant or 1 << 30) > 4 * stream.element_bytes
            )
            moves_within = sum(
                stream.moves_in(run) and run not in kernel.threads
                for run in stream.loop.path_from(kernel.root)
            )
            total += is_far * (stream.loads + stream.stores) * 16.0**moves_within
        return total

    return sorted(kernel.threads, key=lambda run: (scattering(run), -len(run.outer)))


def _enter(kernels: list[Kernel], outermost: LoopRun, thread: LoopRun, facts: Facts) -> None:
    """Adds the loops from `outermost` down to `thread`, which each thread runs for itself."""
    kernels[0].bodies[:0] = thread.outer[len(outermost.outer) :]
    for kernel in kernels if thread is not outermost else ():
        kernel.claims += facts.claims_for_moving(thread, outermost) or []


def _movable_inside(loop: LoopRun, facts: Facts) -> LoopRun | None:
    """A parallel loop, deeper in a loop that is not, that can be turned to the outside."""
    inner = loop
    while facts.judgement(inner).verdict != "parallel" and len(inner.inner) == 1:
        inner = inner.inner[0]
    is_found = (
        inner is not loop and facts.judgement(inner).verdict == "parallel" and not _is_short(inner, facts)
    )
    if not is_found or any(type(event) is Obstacle and loop in event.loops for event in loop.events):
        return None
    return None if facts.claims_for_moving(inner, loop) is None else inner


def _is_short(loop: LoopRun, facts: Facts) -> bool:
    return (facts.work.counts.trips(loop).constant or _LEAST_THREADS) < _LEAST_THREADS


def _spread(root: LoopRun, threads: tuple[LoopRun, ...], facts: Facts) -> list[Kernel]:
    """The kernels that the body of the last of `threads` becomes, in order."""
    loop, kernels = threads[-1], []
    parts = _parts(root, threads, facts)
    claims: list[Claim] | None = []
    if parts and (in_order := [run for run in loop.path_from(root) if run not in threads]):
        # Threads never wait for each other, so they must be independent across every loop that they run in order.
        claims = (
            facts.claims_for_moving(parts[0].thread, in_order[0])
            if len(parts) == 1 and parts[0].thread
            else None
        )
        parts = [] if claims is None else parts
    for position, part in enumerate(parts or [_Part([])]):
        if part.inner and part.thread:
            found = _spread(root, (*threads, part.thread), facts)
            _enter(found, part.inner, part.thread, facts)
        else:
            inside = [run for run in loop.inner if not parts or _holds(part.statements, run.site)]
            found = [Kernel(root, threads, [one for run in inside for one in run.nest()])]
        others = [statement for other in parts if other is not part for statement in other.statements]
        for kernel in found:
            kernel.omitted += others
        if position == next((at for at, one in enumerate(parts) if not one.thread), 0):
            found[0].bodies.insert(0, loop)
        kernels += found
    judgement = facts.judgement(loop)
    for kernel in kernels:
        kernel.claims += [*judgement.claims, *(claims or ())]
        kernel.scratch += judgement.scratch
        kernel.atomic |= judgement.reduced_arrays
        kernel.reduced += [name for name in judgement.reduced if name not in kernel.reduced]
    return kernels


def _parts(root: LoopRun, threads: tuple[LoopRun, ...], facts: Facts) -> list[_Part]:
    """Empty if one thread must run the whole body. What is in no part only sets up values, and runs in all."""
    loop = threads[-1]
    if not loop.inner or len(threads) == _MAX_DIMENSIONS or _keeps_values_of_its_own(loop, facts):
        return []
    deeper = {inner: thread for inner in loop.inner if (thread := _thread_under(inner, threads, facts))}
    if not deeper:
        return []
    written = {access.place.region for access in root.accesses if access.is_write}
    reduced = facts.judgement(loop).reduced

    def only_sets_up(events: list[Event], tainted: set[Symbol]) -> bool:
        return not any(
            (type(event) is Access and any(may_share(event.place.region, region) for region in written))
            or (
                type(event) is Use
                and (event.variable.name in reduced or event.variable.region.symbol in tainted)
            )
            for event in events
        )

    if not loop.is_own:
        # Its events all point at the call, so statements cannot be told apart.
        only = loop.inner[0]
        is_perfect = len(loop.inner) == 1 and only_sets_up(_besides(loop.events, only), set())
        return [_Part([], only, deeper[only])] if is_perfect else []
    parts: list[_Part] = []
    set_by: dict[Symbol, _Part] = {}
    for statement in flow.statements(loop.node.body):
        events = [
            one for one in loop.events if isinstance(one, Access | Use) and _holds([statement], one.span)
        ]
        inners = [run for run in loop.inner if _holds([statement], run.site)]
        reads = {one.variable.region.symbol for one in events if type(one) is Use and not one.is_write}
        needed = flow.needed([statement])
        tainted = {one for one in set_by if one in reads and (one in needed or one.address_taken)}
        if not inners and only_sets_up([*events], tainted):
            continue
        inner = inners[0] if len(inners) == 1 and inners[0] in deeper else None
        if inner and only_sets_up(_besides([*events], inner), tainted):
            parts.append(_Part([], inner, deeper[inner]))
        elif not parts or parts[-1].thread:
            parts.append(_Part([]))
        part = parts[-1]
        if any(set_by[symbol] is not part for symbol in tainted) or any(flow.jumps_out(statement)):
            return []
        part.statements.append(statement)
        uses = (one.variable for one in events if type(one) is Use and one.is_write)
        assigned = {one.region.symbol for one in uses if one.region.symbol and one.name not in reduced}
        set_by.update(dict.fromkeys(assigned | flow.declared(statement), part))
    is_needed_later = not set_by.keys().isdisjoint(flow.named(loop.node.condition, loop.node.step))
    has_labels = any(isinstance(node, ir.Label) for node in ir.walk(loop.node))
    return parts if any(part.thread for part in parts) and not is_needed_later and not has_labels else []


def _holds(statements: list[Stmt], span: ir.Span) -> bool:
    return any(one.span[0] <= span[0] < one.span[1] for one in statements)


def _besides(events: list[Event], inner: LoopRun) -> list[Event]:
    inside = set(map(id, inner.events))
    return [event for event in events if id(event) not in inside]


def _keeps_values_of_its_own(loop: LoopRun, facts: Facts) -> bool:
    """Scratch memory, or a value that is wanted afterwards from its last iteration."""
    judgement = facts.judgement(loop)
    regions = {access.place.region for access in loop.accesses}
    has_private_array = any(
        loop in region.private_in and region.private_in.isdisjoint(loop.inner) for region in regions
    )
    return (
        bool(judgement.scratch)
        or has_private_array
        or any(facts.is_live_after(one, loop) for one in judgement.private)
    )


def _thread_under(loop: LoopRun, threads: tuple[LoopRun, ...], facts: Facts) -> LoopRun | None:
    """The next loop to get threads, at or under `loop`."""
    if any(threads[0] in room.loops and not _is_triangular(loop) for room, _ in loop.limits):
        return None
    parent, judgement = facts.judgement(threads[-1]), facts.judgement(loop)
    joins_a_reduction = (
        judgement.is_safe
        and judgement.reduced.keys() <= parent.reduced.keys()
        and len(threads[-1].inner) == 1
        and not _has_accumulator(loop, facts)
    )
    if judgement.verdict != "parallel" and not joins_a_reduction:
        return _movable_inside(loop, facts)
    leaves_a_value = any(facts.is_live_after(one, loop) for one in (*judgement.private, *loop.steps))
    return None if judgement.scratch or leaves_a_value or _is_short(loop, facts) else loop


def _is_triangular(loop: LoopRun) -> bool:
    return all(
        atom.kind in ("counter", "derived") or not atom.loops
        for room, _ in loop.limits
        for atom in room.atoms
    )


def _has_accumulator(loop: LoopRun, facts: Facts) -> bool:
    """An element that one thread can keep in a register for the whole loop."""
    return any(stream.stores and not stream.moves_in(loop) for stream in facts.work.all_streams(loop))
