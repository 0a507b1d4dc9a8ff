"""What is kept about one file from edit to edit, and what an edit invalidates."""

from __future__ import annotations

import gc
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from wattlens.advice.figures import Figures
from wattlens.analysis.facts import Facts
from wattlens.analysis.machine import BudgetSpentError
from wattlens.analysis.trace import BranchKey
from wattlens.estimate.observed import with_named_choices
from wattlens.estimate.offloading import Offloading
from wattlens.ir.nodes import Span
from wattlens.source.outline import Entry, Outline
from wattlens.source.stamps import Stamp
from wattlens.source.unit import Definition, Unit

if TYPE_CHECKING:
    from wattlens.advice.kernels.launch_sites import StudiedHost
    from wattlens.advice.kernels.study import StudiedKernel

# Each holds on to about 1.5 kB. Only an amalgamation has so many.
_MOST_EVENTS = 200_000


@dataclass
class Studied:
    """One function's analysis, with what was worked out from it."""

    facts: Facts | None
    """None if it is too much work."""
    entered: set[str]
    offloading: Offloading | None = None
    described: tuple[object, dict[Span, Figures]] = (None, {})
    """The last description, and all that it rests on besides the facts."""
    as_run: tuple[Mapping[BranchKey, float], Studied] | None = None
    """The same function, weighed by the branch rates of a real run."""

    @property
    def events(self) -> int:
        return len(self.facts.trace.events) if self.facts else 0


@dataclass
class Document:
    conditions: Hashable = None
    """The language, flags and annotations under which the rest holds."""
    name: str = ""
    """Its path, as the reader was given it."""
    outlines: set[Outline] = field(default_factory=set)
    studied: dict[tuple[Entry, frozenset[str]], Studied] = field(default_factory=dict)
    elsewhere: dict[str, Stamp | None] = field(default_factory=dict)
    """The project's other files, if any was consulted, and the headers of those that were read."""
    other_files: list[str] | None = None
    kernels: dict[Entry, StudiedKernel] = field(default_factory=dict)
    hosts: dict[Entry, StudiedHost] = field(default_factory=dict)
    pure_functions: frozenset[str] = frozenset()

    def update(self, unit: Unit) -> None:
        """Forgets the functions that the changes since the last unit can affect."""
        current = set(unit.outlines())
        removed, added = self.outlines - current, current - self.outlines
        self.outlines = current
        if not (self.studied or self.kernels or self.hosts) or not (removed or added):
            return
        same_interface = {outline.interface for outline in removed} & {outline.interface for outline in added}
        redeclared = [outline for outline in removed | added if outline.interface not in same_interface]
        affected = _mentioning(redeclared, current) | removed
        old_texts = {outline.text for outline in affected}

        def holds(entry: Entry, entered: set[str]) -> bool:
            return entry.outline not in affected and entered.isdisjoint(old_texts)

        self.studied = {key: one for key, one in self.studied.items() if holds(key[0], one.entered)}
        self.kernels = {entry: one for entry, one in self.kernels.items() if holds(entry, one.entered)}
        self.hosts = {entry: one for entry, one in self.hosts.items() if holds(entry, one.entered)}

    def study(self, unit: Unit, definition: Definition, followed: frozenset[str] = frozenset()) -> Studied:
        key = (definition.entry, followed)
        if key not in self.studied:
            self._make_room()
            try:
                facts = Facts(unit.lower(definition), self.pure_functions, followed)
                self.studied[key] = Studied(facts, facts.trace.entered, Offloading(facts))
            except (BudgetSpentError, RecursionError):
                self.studied[key] = Studied(None, {outline.text for outline in self.outlines})
        return self.studied[key]

    def _make_room(self) -> None:
        """Forgets the oldest. Those that were too much work stay: they hold nothing, and cost the most."""
        if (events := sum(one.events for one in self.studied.values())) <= _MOST_EVENTS:
            return
        for key, one in list(self.studied.items()):
            if one.facts and events > _MOST_EVENTS // 4:
                events -= self.studied.pop(key).events
        # Traces are full of cycles, and the callers have made collections rare.
        gc.collect()

    def study_as_run(self, unit: Unit, definition: Definition, rates: Mapping[BranchKey, float]) -> Studied:
        """For pricing with a profile. The verdicts are the same."""
        plain = self.study(unit, definition)
        if plain.facts is None:
            return plain
        if plain.as_run is None or plain.as_run[0] != rates:
            facts = (
                Facts(plain.facts.trace.function, self.pure_functions, rates=rates) if rates else plain.facts
            )
            facts = with_named_choices(facts)
            plain.as_run = rates, Studied(facts, facts.trace.entered, Offloading(facts))
        return plain.as_run[1]


def _mentioning(changed: list[Outline], outlines: set[Outline]) -> set[Outline]:
    """The outlines that name something which `changed` declare, at any remove."""
    found: set[Outline] = set()
    while changed:
        names = {
            name
            for outline in changed
            for entry in outline.entries
            for name in (entry.name, *entry.namespace[-1:])
        }
        if any(name.startswith("operator") for name in names):
            # An operator is used without being named.
            return outlines
        mentioning = [outline for outline in outlines - found if not names.isdisjoint(outline.words)]
        found.update(mentioning)
        # A function's body is no part of its interface; those that enter it are found by its text.
        changed = [outline for outline in mentioning if not names.isdisjoint(outline.interface_words)]
    return found
