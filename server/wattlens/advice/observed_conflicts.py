"""Which of the conflicts seen in a run bear on a verdict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from os.path import basename

from wattlens.advice.observations import SeenConflict
from wattlens.analysis.facts import Facts
from wattlens.analysis.trace import Access, LoopRun, Use
from wattlens.analysis.verdicts import Judgement
from wattlens.findings import Location, Note
from wattlens.ir.nodes import Span
from wattlens.ir.types import Pointer
from wattlens.source.lexer import IDENTIFIER

OBSERVED_DEPENDENCE = "observed-dependence"

_KINDS = {
    "flow": ("read", "written"),
    "anti": ("wrote", "read"),
    "output": ("wrote", "written"),
    "reuse": ("wrote", "written"),
}
"""What the later iteration did, and what the earlier one had done."""
_MOST_NOTES = 3
_LONGEST_TEXT = 40


def may_be_overturned(judgement: Judgement) -> bool:
    return judgement.verdict == "unknown" or (judgement.is_safe and bool(judgement.assumptions))


class Expected:
    """The conflicts that a verdict has allowed for."""

    def __init__(
        self,
        judgement: Judgement,
        loop: LoopRun | None,
        facts: Facts | None,
        locate: Callable[[Span], Location],
    ) -> None:
        self._judgement, self._loop, self._facts, self._locate = judgement, loop, facts, locate

    def covers(self, seen: SeenConflict) -> bool:
        judgement, conflict = self._judgement, seen.conflict
        if conflict.is_update and judgement.verdict != "parallel":
            return True
        if not judgement.is_safe:
            return conflict.kind == "reuse"
        if conflict.is_by_name:
            return True
        if judgement.reduced and self._is_among(seen, self._is_reduced):
            return True
        if conflict.kind == "reuse":
            return not self._is_on_shared_memory(seen)
        # Each iteration gets its own copy of what is private, so only a value that flows would matter.
        return conflict.kind != "flow" and self._is_among(seen, self._is_private)

    def _is_on_shared_memory(self, seen: SeenConflict) -> bool:
        """Whether a port would leave both writes as they are, whichever of the analysis's they are."""
        for location, text in (
            (seen.earlier, seen.conflict.earlier_text),
            (seen.later, seen.conflict.later_text),
        ):
            events = self._events_like(location, text)
            writes = [event for event in events if isinstance(event, Access) and event.is_write]
            is_own = any(self._loop in write.place.region.private_in for write in writes)
            if not writes or is_own or any(map(self._is_private, events)):
                return False
        return True

    def _is_reduced(self, event: Access | Use) -> bool:
        if isinstance(event, Use):
            return event.variable.name in self._judgement.reduced
        return event.update is not None and event.place.region in self._judgement.reduced_arrays

    def _is_private(self, event: Access | Use) -> bool:
        if isinstance(event, Access):
            return event.place.region in self._judgement.scratch
        symbol = event.variable.region.symbol
        is_in_memory = symbol is None or symbol.address_taken or bool(event.variable.fields)
        return (
            event.variable in self._judgement.private and is_in_memory and not isinstance(event.type, Pointer)
        )

    def _is_among(self, seen: SeenConflict, is_wanted: Callable[[Access | Use], bool]) -> bool:
        sides = (seen.earlier, seen.conflict.earlier_text), (seen.later, seen.conflict.later_text)
        return all(any(map(is_wanted, self._events_like(*side))) for side in sides)

    def _events_like(self, location: Location, text: str) -> list[Access | Use]:
        """Those that an access which was seen may be."""
        if self._loop is None or self._facts is None:
            return []
        whole = self._locate(self._loop.node.span)
        if location.path != whole.path or not whole.line <= location.line <= whole.end_line:
            # What happens in a callee is traced to the call.
            calls = {call.span for call in self._facts.calls}
            return [event for event in self._events if event.span in calls]
        events, name = self._by_line[location.line], IDENTIFIER.search(text)
        named = [
            one for one in events if name and isinstance(one, Access) and one.place.region.name == name[0]
        ]
        return [*named] if named else events

    @cached_property
    def _events(self) -> list[Access | Use]:
        return [
            event for event in (self._loop.events if self._loop else ()) if isinstance(event, Access | Use)
        ]

    @cached_property
    def _by_line(self) -> dict[int, list[Access | Use]]:
        found = defaultdict(list)
        for event in self._events:
            place = self._locate(event.span)
            for line in range(place.line, place.end_line + 1):
                found[line].append(event)
        return found


def notes(conflicts: Iterable[SeenConflict], path: str) -> tuple[Note, ...]:
    """A value that flows makes the clearest reason. As in any dependence, the write's location comes first."""

    def line(location: Location) -> str:
        return f"line {location.line}" + ("" if location.path == path else f" of {basename(location.path)}")

    found = []
    for conflict, earlier, later in sorted(conflicts, key=lambda one: list(_KINDS).index(one.conflict.kind)):
        did, had = _KINDS[conflict.kind]
        message = (
            f"an iteration {did} {_short(conflict.later_text)} on {line(later)}, "
            f"where an earlier one had {had} {_short(conflict.earlier_text)} on {line(earlier)}"
        )
        locations = (later, earlier) if conflict.kind == "anti" else (earlier, later)
        found.append(Note(OBSERVED_DEPENDENCE, f"in a profiled run, {message}", locations))
    return tuple(dict.fromkeys(found))[:_MOST_NOTES]


def _short(text: str) -> str:
    # A semicolon would be taken for the start of advice.
    text = " ".join(filter(str.isprintable, text.replace(";", "").split())) or "memory"
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
