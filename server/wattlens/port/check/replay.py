"""Which stored capture holds a port's real inputs."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from wattlens.errors import InputError
from wattlens.findings import Location
from wattlens.ir.types import Scalar, is_integer
from wattlens.port.check.slots import Slot, signature, slots_of
from wattlens.port.porting import Draft
from wattlens.settings import Settings
from wattlens.source.lexer import TOKEN, blank_comments
from wattlens.store.captures import Capture, CaptureName, capture_names, read_capture, save_capture
from wattlens.store.fingerprint import Fingerprint, fingerprint

_AGAIN = "capture again with wattlens profile --capture"


@dataclass(frozen=True)
class CaptureUse:
    """What became of a capture in a check."""

    status: Literal["replayed", "unused", "stale", "other-loops", "unreadable"]
    message: str
    path: str
    entry: int | None = None


class Filing:
    """How the captures of a port's loops are filed, and told from those that no longer fit."""

    def __init__(self, draft: Draft, settings: Settings) -> None:
        self._draft, self._selection, self._settings = draft, draft.selection, settings
        self._prints: dict[tuple[int, int], Fingerprint] = {}

    @cached_property
    def key(self) -> str:
        """The fingerprints leave out the statements between the loops, and what -D flags make of them all."""
        selection = self._selection
        code = selection.function.text[selection.statements[0].span[0] : selection.statements[-1].span[1]]
        tokens = [match[0] for match in TOKEN.finditer(blank_comments(code)[0])]
        keys = [self._print(at).key for at in self._roots]
        return _digest((keys, tokens, sorted(self._draft.extraction.fixed.items())))

    def save(self, store: Path, capture: Capture) -> Path:
        """Captures of the function's loops as they once were are removed."""
        saved = save_capture(store, self._name(store), capture)
        for name in capture_names(store, self._function(store)):
            if name != self._name(store) and self._lines(name) is None:
                name.path(store).unlink(missing_ok=True)
        return saved

    def find(self, stores: Iterable[Path]) -> Capture | CaptureUse | None:
        """The capture, or why one that may have been meant for these loops is left out."""
        filed = [(store, name) for store in stores for name in capture_names(store, self._function(store))]
        for store, name in filed:
            if name == self._name(store):
                return self._opened(name.path(store))
        first, last = self._roots[0].line, self._roots[-1].end_line
        for store, name in filed:
            if (lines := self._lines(name)) and lines[0] <= last and first <= lines[1]:
                hint = ", or pass --only to port one loop alone" * (name.first == name.last)
                message = (
                    f"the captured inputs were left out: they are those of lines {lines[0]} to {lines[1]}, "
                    f"and this port replaces lines {first} to {last}; {_AGAIN}{hint}"
                )
                return CaptureUse("other-loops", message, str(name.path(store)))
        for store, name in filed:
            if self._lines(name) is None:
                function = self._selection.definition.name
                message = f"a capture is stale and was left out: its loop in {function} has changed; {_AGAIN}"
                return CaptureUse("stale", message, str(name.path(store)))
        return None

    def _opened(self, path: Path) -> Capture | CaptureUse:
        try:
            capture = read_capture(path)
        except InputError as error:
            message = f"the capture was left out: {error}; {_AGAIN}, or pass --no-capture"
            return CaptureUse("unreadable", message, str(path))
        if (capture.key, capture.signature) == (self.key, signature(slots_of(self._draft))):
            return capture
        message = f"the capture is stale and was left out: the loop or what it uses has changed; {_AGAIN}"
        return CaptureUse("stale", message, str(path), capture.entry)

    def _function(self, store: Path) -> str:
        source = os.path.relpath(self._draft.port.source.resolve(), store.resolve())
        return _digest((source, self._selection.definition.name))

    def _name(self, store: Path) -> CaptureName:
        first, last = (self._print(self._roots[end]).identity for end in (0, -1))
        return CaptureName(self._function(store), first, last)

    def _lines(self, name: CaptureName) -> tuple[int, int] | None:
        """Where its loops are now. None if one of them is gone."""
        first, last = self._loops.get(name.first), self._loops.get(name.last)
        return (first.line, last.end_line) if first and last else None

    @cached_property
    def _roots(self) -> list[Location]:
        selection = self._selection
        return [selection.unit.locate(selection.definition.start, run.node.span) for run in selection.roots]

    @cached_property
    def _loops(self) -> dict[str, Location]:
        """Those of the function and its overloads, by identity."""
        unit, name = self._selection.unit, self._selection.definition.name
        places = (
            unit.locate(one.start, site.span)
            for one in unit.definitions
            if one.name == name
            for site in one.loops
        )
        return {self._print(at).identity: at for at in places}

    def _print(self, at: Location) -> Fingerprint:
        place, unit = (at.line, at.column), self._selection.unit
        if place not in self._prints:
            # Without one, a capture lasts as long as the file's text.
            whole = Fingerprint(_digest(place), _digest(unit.expanded.text))
            self._prints[place] = fingerprint(unit, *place, self._settings) or whole
        return self._prints[place]


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def captured_integers(capture: Capture, slots: list[Slot]) -> dict[str, int]:
    """By the names that sizes have in the extracted function."""
    values = {}
    for slot, record in zip(slots, capture.records, strict=False):
        if slot.gap:
            values[slot.gap.name] = record.gap
        elif not slot.is_array and isinstance(slot.element, Scalar) and is_integer(slot.element):
            values[slot.input.name] = int.from_bytes(record.head, "little", signed=slot.element.signed)
    return values
