"""Finds the places of findings and of IR nodes in the text as the user wrote it."""

from __future__ import annotations

from wattlens.advice.edits import Insertion
from wattlens.findings import Loop
from wattlens.ir.nodes import Span
from wattlens.source.unit import Definition, Unit


def loop_places(unit: Unit) -> dict[tuple[int, int], tuple[Definition, Span]]:
    """Each loop's function and span, by its line and column. Of the loops that one macro makes, the first."""
    places: dict[tuple[int, int], tuple[Definition, Span]] = {}
    for definition in unit.definitions:
        for site in () if definition.is_unclosed else definition.loops:
            location = unit.locate(definition.start, site.span)
            places.setdefault((location.line, location.column), (definition, site.span))
    return places


def key_of(loop: Loop) -> tuple[int, int]:
    return loop.line, loop.column


def as_written(unit: Unit, definition: Definition, span: Span) -> Span | None:
    """The same characters in the user's text. None if a macro made them, or took them as an argument."""
    source_map = unit.expanded.map
    if any(source_map.made_by_macro(definition.start + offset) for offset in (span[0], span[1] - 1)):
        return None
    first, last = unit.original_range(definition.start, span)
    # A macro may use its argument twice, or as a string. Each token of one follows a space that it made.
    if unit.original_range(definition.start, (span[0] - 1, span[0]))[1] > first:
        return None
    return (first, last) if source_map.original[first:last] == definition.text[slice(*span)] else None


def insertion(unit: Unit, offset: int, text: str) -> Insertion:
    return Insertion(unit.expanded.map.location(offset, offset), text)
