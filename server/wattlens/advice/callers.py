"""What the calls in a file say about a function's sizes, and about what its verdicts assume."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from wattlens.advice.document import Document
from wattlens.analysis.facts import Facts
from wattlens.analysis.regions import could_overlap_unseen, may_share
from wattlens.analysis.trace import CallSite, Remark
from wattlens.analysis.verdicts import Judgement
from wattlens.analysis.work import Work
from wattlens.estimate.scale import Scale
from wattlens.estimate.sizes import given_size, open_atoms
from wattlens.findings import Size
from wattlens.ir.nodes import Span
from wattlens.ir.poly import ZERO
from wattlens.source.unit import Definition, Unit

_MAX_DEPTH = 4
# A longer one is an interpreter or a generated parser. It would be run again for each loop that it reaches.
_LONGEST_FOLLOWED_CALLER = 50_000
# Types and `restrict` can spare a loop this assumption, and a call can still break it.
_APART = Remark("no-overlap", "")
_NOT_FOLLOWED = "the arguments may break what it assumes, and their caller is too much code to follow"
_ABOUT_MEMORY = ("overlap", "offset", "subscript", "indirect", "moving-pointer", "too-complex")


class InContext(NamedTuple):
    """A loop judged again, with the arguments of one call."""

    caller: Definition
    call: Span
    judgement: Judgement


class Callers:
    def __init__(
        self, unit: Unit, document: Document, stated: Callable[[Definition, int], Mapping[str, Size]]
    ) -> None:
        """`stated` gives the sizes that the user has set for an offset in a function."""
        self._unit, self._document, self._stated = unit, document, stated
        self._calls: dict[Definition, list[tuple[Definition, CallSite]]] = {}
        self._made: dict[Definition, list[CallSite]] = {}
        self._sizes: dict[Definition, dict[str, Size]] = {}

    @cached_property
    def _mentions(self) -> dict[str, list[Definition]]:
        definitions = self._unit.definitions
        names = {definition.entry.name for definition in definitions}
        found = defaultdict(list)
        for definition in definitions:
            for name in names & definition.entry.outline.words:
                if name != definition.entry.name:
                    found[name].append(definition)
        return found

    def calls_to(self, callee: Definition) -> list[tuple[Definition, CallSite]]:
        if callee not in self._calls:
            self._calls[callee] = [
                (caller, call)
                for caller in self._mentions.get(callee.entry.name, ())
                for call in self._made_by(caller)
                if call.function.name == callee.name and call.function.interface == callee.interface
            ]
        return self._calls[callee]

    def _made_by(self, caller: Definition) -> list[CallSite]:
        """Kept here, since a document may forget a function's facts."""
        if caller not in self._made:
            facts = self._document.study(self._unit, caller).facts
            self._made[caller] = facts.calls if facts else []
        return self._made[caller]

    def sizes(self, callee: Definition, depth: int = 0) -> dict[str, Size]:
        """From the call that passes the most known sizes, and of those the largest."""
        if callee not in self._sizes:
            self._sizes[callee] = {}
            options = [self._passed(caller, call, depth) for caller, call in self.calls_to(callee)]
            best = max(
                options,
                key=lambda sizes: (len(sizes), math.prod(max(1, value) for value in sizes.values())),
                default={},
            )
            self._sizes[callee] = {name: Size(value, "call-site") for name, value in best.items()}
        return self._sizes[callee]

    def left_open(self, callee: Definition) -> set[str]:
        """The sizes that some call gives a value and another does not."""
        passed = [self._passed(caller, call, 0) for caller, call in self.calls_to(callee)]
        return {name for name in self.sizes(callee) if any(name not in sizes for sizes in passed)}

    def _passed(self, caller: Definition, call: CallSite, depth: int) -> dict[str, int]:
        passed = {name: value for name, poly in call.sizes.items() if (value := poly.constant) is not None}
        open_ = {name: poly for name, poly in call.sizes.items() if name not in passed and not poly.loops}
        if open_:
            known = {
                **(self.sizes(caller, depth + 1) if depth < _MAX_DEPTH else {}),
                **self._stated(caller, call.span[0]),
            }
            for name, poly in open_.items():
                found = {
                    atom.name: size.value if (size := given_size(atom.name, known)) else atom.hint
                    for atom in open_atoms([poly])
                }
                values = {key: value for key, value in found.items() if value is not None}
                # A 0 that comes from further up most likely means that this call is not made.
                if len(values) == len(found) and (worked_out := int(Scale(Work(), values).value(poly))):
                    passed[name] = worked_out
        return {name: value for name, value in passed.items() if value >= 0}

    def _suspects(
        self, callee: Definition, is_suspect: Callable[[CallSite], bool], via: tuple[Definition, ...] = ()
    ) -> Iterator[tuple[Definition, frozenset[str]]]:
        """The nearest callers that make a suspect call on the way to `callee`, with the functions between."""
        via = (*via, callee)
        calls = self.calls_to(callee)
        for caller in dict.fromkeys(caller for caller, _ in calls):
            own = [call for other, call in calls if other is caller]
            if any(map(is_suspect, own)):
                yield caller, frozenset(one.name for one in via)
            if (
                caller not in via
                and len(via) < _MAX_DEPTH - 1
                and any(_passes_on(call) and not is_suspect(call) for call in own)
            ):
                yield from self._suspects(caller, is_suspect, via)

    def refutations(self, callee: Definition, judgements: Mapping[Span, Judgement]) -> dict[Span, InContext]:
        """For the loops whose assumptions some call shows to be false."""
        assumptions = [remark for judgement in judgements.values() for remark in judgement.assumptions]
        assumptions.append(_APART)
        suspects = dict.fromkeys(
            self._suspects(callee, lambda call: any(_could_refute(call, callee, one) for one in assumptions))
        )
        found: dict[Span, InContext] = {}
        for caller, followed in suspects:
            if self._followed(caller, followed) is None:
                found = dict(self._doubted(caller, callee, followed, judgements)) | found
            for span, context in self._judged(caller, callee, followed, judgements):
                refuted = _refuted(judgements[span], context.judgement)
                if refuted and (span not in found or refuted.dependences):
                    found[span] = context._replace(judgement=refuted)
        return found

    def _doubted(
        self,
        caller: Definition,
        callee: Definition,
        followed: frozenset[str],
        alone: Mapping[Span, Judgement],
    ) -> Iterator[tuple[Span, InContext]]:
        """A suspect call cannot be cleared, if its caller cannot be followed."""
        calls = [call for call in self._made_by(caller) if call.function.name in followed]
        for span, judgement in alone.items():
            assumptions = (*judgement.assumptions, _APART) if judgement.is_safe else ()
            suspects = (call for call in calls for one in assumptions if _could_refute(call, callee, one))
            if call := next(suspects, None):
                doubt = Remark("overlap", _NOT_FOLLOWED, assumptions[0].spans)
                yield span, InContext(caller, call.span, Judgement(doubts=[doubt]))

    def proved_apart(self, callee: Definition, wanted: Container[Span]) -> set[Span]:
        """The loops of a static function that need no `no-overlap`, because every call passes separate objects."""
        calls = self.calls_to(callee) if callee.is_static else []
        if (
            not calls
            or not all(_are_apart(call) for _, call in calls)
            or not self._is_only_called(callee, calls)
        ):
            return set()
        by_loop: dict[Span, list[InContext]] = defaultdict(list)
        for caller in dict.fromkeys(caller for caller, _ in calls):
            for span, context in self._judged(caller, callee, frozenset((callee.name,)), wanted):
                by_loop[span].append(context)
        every_call = {(caller, call.span) for caller, call in calls}
        return {
            span
            for span, contexts in by_loop.items()
            if every_call <= {(context.caller, context.call) for context in contexts}
            and all(
                one.judgement.is_safe
                and all(remark.code != "no-overlap" for remark in one.judgement.assumptions)
                for one in contexts
            )
        }

    def _is_only_called(self, callee: Definition, calls: list[tuple[Definition, CallSite]]) -> bool:
        name = callee.entry.name
        outlines = [outline for outline in self._unit.outlines() if name in outline.words]
        mentions = sum(len(re.findall(rf"\b{re.escape(name)}\b", outline.text)) for outline in outlines)
        declarations = sum(entry.name == name for outline in outlines for entry in outline.entries)
        return mentions - declarations == len({(caller, call.span) for caller, call in calls})

    def _followed(self, caller: Definition, followed: frozenset[str]) -> Facts | None:
        is_too_long = caller.span[1] - caller.span[0] > _LONGEST_FOLLOWED_CALLER
        return None if is_too_long else self._document.study(self._unit, caller, followed).facts

    def _judged(
        self, caller: Definition, callee: Definition, followed: frozenset[str], wanted: Container[Span]
    ) -> Iterator[tuple[Span, InContext]]:
        facts = self._followed(caller, followed)
        if facts is None:
            return
        for loop in (loop for nest in facts.trace.loops for loop in nest.nest()):
            if not loop.is_own and loop.function.text == callee.text and loop.node.span in wanted:
                yield loop.node.span, InContext(caller, loop.site, facts.judgement(loop))


def _refuted(alone: Judgement, in_context: Judgement) -> Judgement | None:
    """What to say in place of a verdict that does not hold with a call's arguments."""
    spans = alone.assumptions[0].spans if alone.assumptions else ()
    if in_context.dependences:
        return Judgement(dependences=[in_context.dependences[0]._replace(spans=spans)])
    if not in_context.is_safe:
        doubts = [doubt._replace(spans=spans) for doubt in in_context.doubts if doubt.code in _ABOUT_MEMORY]
        return Judgement(doubts=doubts[:1]) if doubts else None
    stated, needed = (
        Counter(remark.code for remark in one.assumptions if remark.code != "no-overlap")
        for one in (alone, in_context)
    )
    if needed - stated or len(in_context.reduced_arrays) > len(alone.reduced_arrays):
        message = "the arguments overlap or give a stride of 0; separate arrays would settle it"
        return Judgement(doubts=[Remark("overlap", message, spans)])
    return None


def _may_overlap(call: CallSite, callee: Definition) -> bool:
    words = callee.entry.outline.words
    is_used_directly = any(
        region.symbol and region.symbol.storage == "global" and region.name in words
        for region in call.pointers
    )
    return is_used_directly or any(may_share(one, other) for one, other in combinations(call.pointers, 2))


def _passes_on(call: CallSite) -> bool:
    """Whether the caller's own caller decides some of the arguments."""
    is_from_entry = any(root.kind == "entry" for region in call.pointers for root in region.roots)
    return is_from_entry or any(atom.kind == "input" for size in call.sizes.values() for atom in size.atoms)


def _are_apart(call: CallSite) -> bool:
    return not any(
        may_share(one, other) or could_overlap_unseen(one, other)
        for one, other in combinations(call.pointers, 2)
    )


def _could_refute(call: CallSite, callee: Definition, assumption: Remark) -> bool:
    if assumption.code == "no-overlap":
        return _may_overlap(call, callee)
    strides = [call.sizes[name] for name in assumption.sizes if name in call.sizes]
    if assumption.code == "nonzero-stride":
        return ZERO in strides
    is_tied = any((stride - size).constant for stride in strides for size in call.sizes.values())
    has_fixed_stride = not assumption.sizes or any(stride.constant is not None for stride in strides)
    return is_tied or (has_fixed_stride and any(size.constant is not None for size in call.sizes.values()))
