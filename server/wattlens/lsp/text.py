"""A text as the client counts it.

pygls's own documents also break lines at form feeds and U+2028, which LSP does not.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from lsprotocol import types
from pygls.workspace import PositionCodec

from wattlens.findings import Location, Note

_LINE_END = re.compile(r"\r\n?")


class Text:
    """Immutable, so that findings can keep the text that they are about."""

    def __init__(self, lines: Sequence[str], codec: PositionCodec, line_end: str) -> None:
        self._lines = lines
        self.codec = codec
        self.line_end = line_end
        """What the client's text ends its lines with."""

    @staticmethod
    def of(source: str, codec: PositionCodec) -> Text:
        return Text(_split(source), codec, _line_end_in(source) or "\n")

    def __str__(self) -> str:
        return "\n".join(self._lines)

    def __len__(self) -> int:
        """In lines."""
        return len(self._lines)

    @cached_property
    def characters(self) -> int:
        return sum(map(len, self._lines)) + len(self._lines) - 1

    @property
    def is_ascii(self) -> bool:
        """Then a finding's columns are the client's, whatever the lines hold."""
        return all(map(str.isascii, self._lines))

    @property
    def whole_range(self) -> types.Range:
        end = types.Position(len(self) - 1, self.codec.client_num_units(self._lines[-1]))
        return types.Range(types.Position(0, 0), end)

    def moved(self, notes: Sequence[Note], earlier: Text) -> list[Note]:
        """Notes on one line each of an earlier text, without those in the lines that have changed since."""
        if not notes:
            return []
        same_start = _common_length(self._lines, earlier._lines)
        same_end = _common_length(self._lines[same_start:][::-1], earlier._lines[same_start:][::-1])
        kept = []
        for note in notes:
            (place,) = note.locations
            if place.line <= same_start:
                kept.append(note)
            elif place.line > len(earlier) - same_end:
                line = place.line + len(self) - len(earlier)
                kept.append(replace(note, locations=(replace(place, line=line, end_line=line),)))
        return kept

    def edited(self, change: types.TextDocumentContentChangeEvent) -> Text:
        if not isinstance(change, types.TextDocumentContentChangePartial):
            return Text.of(change.text, self.codec)
        first, start = self._index(change.range.start)
        last, end = self._index(change.range.end)
        middle = _split(self._lines[first][:start] + change.text + self._lines[last][end:])
        lines = [*self._lines[:first], *middle, *self._lines[last + 1 :]]
        return Text(lines, self.codec, _line_end_in(change.text) or self.line_end)

    def range(self, location: Location) -> types.Range:
        return types.Range(
            self.position(location.line, location.column),
            self.position(location.end_line, location.end_column),
        )

    def line(self, number: int) -> str:
        """As the analysis counts: from 1, and without a byte-order mark."""
        content = "".join(self._lines[number - 1 : number])
        return content.removeprefix("\ufeff") if number == 1 else content

    def position(self, line: int, column: int) -> types.Position:
        """From a finding's line and column, which start at 1 and count code points."""
        row, count = max(line - 1, 0), max(column - 1, 0)
        content = self._lines[row] if row < len(self._lines) else ""
        if content.isascii():
            return types.Position(row, count)
        if row == 0 and content.startswith("\ufeff"):
            count += 1  # The analysis does not count a byte-order mark.
        return types.Position(row, self.codec.client_num_units(content[:count]))

    def _index(self, position: types.Position) -> tuple[int, int]:
        """The row and code point at a client's position. Past an end is at that end."""
        if position.line >= len(self._lines):
            return len(self._lines) - 1, len(self._lines[-1])
        content = self._lines[position.line]
        if content.isascii():
            return position.line, position.character
        units = 0
        for index, character in enumerate(content):
            if units >= position.character:
                return position.line, index
            units += self.codec.client_num_units(character)
        return position.line, len(content)


def _common_length(first: Sequence[str], second: Sequence[str]) -> int:
    differs = [*map(str.__ne__, first, second), True]
    return differs.index(True)


def _line_end_in(source: str) -> str | None:
    return "\r\n" if "\r\n" in source else "\n" if "\n" in source else None


def _split(source: str) -> list[str]:
    return _LINE_END.sub("\n", source).split("\n")
