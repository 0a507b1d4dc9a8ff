"""The verdict on one loop, from the trace of its function."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations

from wattlens.analysis import scratch, solver
from wattlens.analysis.conflicts import Outcome, Tester, is_free
from wattlens.analysis.regions import Place, Region, could_overlap_unseen, may_share, shared_steps
from wattlens.analysis.trace import (
    Access,
    Claim,
    LoopRun,
    Mark,
    Obstacle,
    Premise,
    Remark,
    Trace,
    Use,
    Variable,
)
from wattlens.findings import Verdict
from wattlens.ir.conditions import compare
from wattlens.ir.poly import ZERO, Poly
from wattlens.ir.types import Pointer, Scalar, Type, Unresolved, is_integer

_MAX_PAIRS = 4000
_MAX_REASONS = 3
TOO_COMPLEX = Remark(
    "too-complex", "it is too large to analyse; moving a part into a function of its own may help"
)


@dataclass
class Judgement:
    dependences: list[Remark] = field(default_factory=list)
    doubts: list[Remark] = field(default_factory=list)
    assumptions: list[Remark] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    """The assumptions about strides again, to be checked."""
    reduced: dict[str, Remark] = field(default_factory=dict)
    """By the name of the variable or array."""
    reduced_arrays: set[Region] = field(default_factory=set)
    private: list[Variable] = field(default_factory=list)
    scratch: list[Region] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        if self.dependences:
            return "dependent"
        return "unknown" if self.doubts else "reduction" if self.reduced else "parallel"

    @property
    def is_safe(self) -> bool:
        return not self.dependences and not self.doubts

    @property
    def reasons(self) -> list[Remark]:
        found = self.dependences or self.doubts or list(self.reduced.values())
        return distinct(found)[: None if self.is_safe else _MAX_REASONS]


def distinct(remarks: list[Remark]) -> list[Remark]:
    first: dict[str, Remark] = {}
    for remark in remarks:
        first.setdefault(remark.message, remark)
    return list(first.values())


def judge(loop: LoopRun, trace: Trace) -> Judgement:
    judgement = Judgement()
    judgement.doubts = [
        event.remark for event in loop.events if type(event) is Obstacle and loop in event.loops
    ]
    if judgement.doubts:
        return judgement
    _judge_variables(loop, trace, judgement)
    if not judgement.dependences:
        try:
            _judge_memory(loop, trace, judgement)
        except solver.SolverError:
            judgement.doubts.append(TOO_COMPLEX._replace(spans=(loop.site,)))
    if not loop.limits:
        test = loop.node.condition
        spans = (test.span,) if test and loop.is_own else (loop.site,)
        message = "the number of iterations is not known when it starts; a counter with a fixed bound would settle it"
        judgement.doubts.append(Remark("trip-count", message, spans))
    judgement.assumptions += [
        event.remark for event in loop.events if type(event) is Premise and event.bears_on_verdicts
    ]
    judgement.assumptions = distinct(judgement.assumptions)
    return judgement


def _judge_variables(loop: LoopRun, trace: Trace, judgement: Judgement) -> None:
    by_region: dict[Region, list[Use]] = {variable.region: [] for variable in loop.changed}
    for event in loop.events:
        if type(event) is Use and event.variable.region in by_region:
            by_region[event.variable.region].append(event)
    for variable in loop.changed:
        uses = [
            use
            for use in by_region[variable.region]
            if shared_steps(use.variable.fields, variable.fields) is not None
        ]
        writes = [use for use in uses if use.is_write]
        carried = Mark("carried", loop, variable)
        read = next((use for use in uses if carried in use.marks), None)
        updates = {use.update for use in uses}
        update = (
            updates.pop() if len(updates) == 1 and all(use.variable == variable for use in uses) else None
        )
        name = variable.name
        if read and update and update != "?":
            judgement.reduced[name] = _reduction(name, update, writes[0].span)
        elif variable in loop.steps:
            continue
        elif any(use.update == "?" for use in writes) and (read or is_live_after(variable, loop, trace)):
            message = f"{name} may be changed through a pointer; using it directly would settle it"
            judgement.doubts.append(Remark("overlap", message, (writes[0].span,)))
        elif read and isinstance(read.type, Unresolved):
            message = (
                f"{name} may be a sum, but its type, {read.type.name}, is not known; add its header with -I"
            )
            judgement.doubts.append(Remark("unknown-type", message, (read.span,)))
        elif read:
            message = f"{name} carries a value from one iteration to the next"
            judgement.dependences.append(Remark("carried-scalar", message, (writes[-1].span, read.span)))
        elif _is_set_alike(variable, writes, loop) or not is_live_after(variable, loop, trace):
            judgement.private.append(variable)
        elif update:
            judgement.reduced[name] = _reduction(name, update, writes[0].span)
        else:
            message = f"{name} is set in only some iterations, and the last of them decides its value after the loop"
            judgement.dependences.append(Remark("last-value", message, (writes[0].span, writes[-1].span)))


def _reduction(name: str, update: str, span: tuple[int, int]) -> Remark:
    how = f"is only ever set to {update[2:]}" if update.startswith("=") else f"is combined with {update}"
    return Remark("reduction", f"{name} {how}, in any order", (span,))


def _is_set_alike(variable: Variable, writes: list[Use], loop: LoopRun) -> bool:
    """If any iteration sets it, the last one does."""
    if variable in loop.always_written:
        return True
    return all(scratch.is_uniform(use.guard, loop) for use in writes) and all(
        run.is_exact for run in loop.nest()[1:]
    )


def is_live_after(variable: Variable, loop: LoopRun, trace: Trace) -> bool:
    return (
        any(root.kind != "local" for root in variable.region.roots)
        or Mark("left", loop, variable) in trace.read_marks
        or (variable.region.symbol is not None and variable.region.symbol.is_read_unseen)
    )


def shared_accesses(loop: LoopRun) -> dict[Region, list[Access]]:
    by_region = defaultdict(list)
    for access in loop.accesses:
        if loop not in access.place.region.private_in:
            by_region[access.place.region].append(access)
    return by_region


def pairs_with_a_write(accesses: list[Access]) -> list[tuple[Access, Access]]:
    """Those with a read first, since a value that flows makes the clearest reason."""
    unique = list(
        {(one.place, one.is_write, one.update, id(one.guard)): one for one in reversed(accesses)}.values()
    )[::-1]
    writes = [access for access in unique if access.is_write]
    if len(writes) * len(unique) > _MAX_PAIRS:
        raise solver.SolverError
    with_reads = [(write, read) for write in writes for read in unique if not read.is_write]
    return with_reads + [(write, other) for at, write in enumerate(writes) for other in writes[at:]]


def _judge_memory(loop: LoopRun, trace: Trace, judgement: Judgement) -> None:
    tester = Tester(loop)
    by_region = shared_accesses(loop)
    written = {
        region: write
        for region, accesses in by_region.items()
        if (write := next((one for one in accesses if one.is_write), None))
    }
    for region, write in written.items():
        if tester.varying.isdisjoint(region.moves_in):
            _judge_region(by_region[region], tester, trace, judgement)
            if judgement.dependences:
                return
        else:
            message = (
                f"{write.place.name} may point elsewhere in each iteration; a fixed base would settle it"
            )
            judgement.doubts.append(Remark("moving-pointer", message, (write.span,)))
    _judge_overlap(loop, by_region, written, judgement)


def _judge_region(accesses: list[Access], tester: Tester, trace: Trace, judgement: Judgement) -> None:
    region, found = accesses[0].place.region, Judgement()
    tried_scratch = False
    outcomes: dict[object, Outcome] = {}
    for write, other in pairs_with_a_write(accesses):
        key = frozenset(((write.place, id(write.guard)), (other.place, id(other.guard))))
        is_update = write.update is not None and write.update == other.update
        if key in outcomes and (is_update or not outcomes[key].conflicts):
            outcome = outcomes[key]
        else:
            outcome = outcomes[key] = tester.test(write, other)
        found.assumptions += outcome.assumptions
        found.claims += outcome.claims
        if not outcome.conflicts:
            continue
        if is_update:
            found.reduced.setdefault(
                write.place.name, _reduction(write.place.name, str(write.update), write.span)
            )
            found.reduced_arrays.add(region)
            continue
        if not tried_scratch and scratch.is_scratch(accesses, tester.loop, trace):
            found = Judgement(scratch=[region])
            break
        tried_scratch = True
        if outcome.doubt is None:
            judgement.dependences.append(_dependence(write, other, outcome, tester))
            return
        found.doubts.append(outcome.doubt._replace(spans=(write.span, other.span)))
        if len(found.doubts) > _MAX_REASONS:
            break
    _judge_rows(accesses, tester, found)
    judgement.doubts += found.doubts
    judgement.assumptions += found.assumptions
    judgement.claims += found.claims
    judgement.reduced.update(found.reduced)
    judgement.reduced_arrays |= found.reduced_arrays
    judgement.scratch += found.scratch


def _judge_rows(accesses: list[Access], tester: Tester, judgement: Judgement) -> None:
    first = accesses[0]
    region, name = first.place.region, first.place.region.name
    rows = {access.place.subscripts[: region.rows] for access in accesses}
    if len(rows) == 1 and not any(map(tester.varies, next(iter(rows)))):
        return
    if region.pitch is None:
        judgement.assumptions.append(
            Remark("no-overlap", f"the rows of {name} do not overlap", (first.span,))
        )
    elif all(is_free(region.pitch, access.guard, set()) for access in accesses):
        message = f"each row of {name} fits within its stride, {region.pitch!r} bytes"
        judgement.assumptions.append(Remark("row-in-bounds", message, (first.span,)))
    else:
        message = f"the rows of {name} may be longer than their stride, {region.pitch!r} bytes"
        judgement.doubts.append(Remark("subscript", message, (first.span,)))


def _dependence(write: Access, other: Access, outcome: Outcome, tester: Tester) -> Remark:
    name, distance = write.place.name, tester.distance

    def at(op: str, distance: Poly, value: int) -> solver.Solution | None:
        return solver.solve([compare(op, distance, Poly.of(value)), *outcome.relation])

    later = at(">", distance, 0)
    is_later = later is not None
    distance = distance if is_later else -distance
    nearest = solver.value_in((later if is_later else at(">", distance, 0)) or {}, distance)
    relation = [compare(">", distance, ZERO), *outcome.relation]
    # By halves, after a try at 1: a solution may start as far apart as the loop is long.
    least = tried = 1
    while least < nearest:
        if closer := solver.solve([compare("<=", distance, Poly.of(tried)), *relation]):
            nearest = min(tried, solver.value_in(closer, distance))
        else:
            least = tried + 1
        tried = (least + nearest - 1) // 2
    apart = f" (distance {nearest}{'' if at('>', distance, nearest) is None else ' or more'})"
    if other.is_write:
        message = f"different iterations write the same element of {name}{apart}"
    elif is_later:
        message = f"it reads an element of {name} that an earlier iteration wrote{apart}"
    else:
        message = f"it reads an element of {name} that a later iteration overwrites{apart}"
    return Remark("carried-array", message, (write.span, other.span))


def _judge_overlap(
    loop: LoopRun, by_region: dict[Region, list[Access]], written: dict[Region, Access], judgement: Judgement
) -> None:
    touched: dict[Region, list[Access | Use]] = {
        region: list(accesses) for region, accesses in by_region.items()
    }
    is_written = set(written)
    for event in loop.events:
        symbol = event.variable.region.symbol if type(event) is Use else None
        if type(event) is Use and symbol and symbol.storage == "global" and not symbol.const:
            touched.setdefault(event.variable.region, []).append(event)
            is_written.update([event.variable.region] * event.is_write)
    apart: dict[Region, list[Region]] = defaultdict(list)
    for one, other in combinations(sorted(touched, key=lambda region: region not in is_written), 2):
        if one not in is_written or (other.symbol and other.symbol.const):
            continue
        if may_share(one, other):
            spans = ((written.get(one) or touched[one][0]).span, touched[other][0].span)
            names = f"{one.name} and {other.name}" if one.name != other.name else f"two uses of {one.name}"
            message = f"{names} may be the same memory at offsets that are not known; one base pointer would settle it"
            judgement.doubts.append(Remark("overlap", message, spans))
        elif could_overlap_unseen(one, other) and _may_alias(touched[one], touched[other]):
            apart[one].append(other)
    for one, others in apart.items():
        shown = list(dict.fromkeys(_shown(touched[other][0]) for other in others))
        listed = shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} or {shown[-1]}"
        message = f"{_shown(written.get(one) or touched[one][0])} does not overlap {listed}"
        judgement.assumptions.append(
            Remark("no-overlap", message, ((written.get(one) or touched[one][0]).span,))
        )


def _shown(event: Access | Use) -> str:
    place: Place | Variable = event.place if isinstance(event, Access) else event.variable
    return place.region.name


def _may_alias(first: list[Access | Use], second: list[Access | Use]) -> bool:
    return any(
        types_alias(one, other)
        for one in {event.type for event in first}
        for other in {event.type for event in second}
    )


def types_alias(one: Type, other: Type) -> bool:
    """C lets only a character type reach an object of another type."""
    if any(is_integer(type_) and type_.bits == 8 for type_ in (one, other)):
        return True
    if isinstance(one, Scalar) and isinstance(other, Scalar):
        return (one.kind, one.bits) == (other.kind, other.bits)
    return not (
        isinstance(one, Scalar | Pointer)
        and isinstance(other, Scalar | Pointer)
        and type(one) is not type(other)
    )
