"""From offsets in expanded text back to the file as saved."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from wattlens.findings import Location


class Stretch(NamedTuple):
    """`start` to `end` of the expanded text, made from `first` to `last` of the original."""

    start: int
    end: int
    first: int
    last: int
    is_macro: bool


class SourceMap:
    """Collects expanded text piece by piece, remembering where each piece came from."""

    def __init__(self, path: str, original: str) -> None:
        self.path = path
        self.original = original
        self.pieces: list[str] = []
        self.length = 0
        self._starts: list[int] = []
        self._origins: list[tuple[int, int | None]] = []

    def add(self, text: str, start: int, use_end: int | None = None) -> None:
        """`use_end` marks text made by a macro, whose use runs from `start` to there."""
        if text:
            self._starts.append(self.length)
            self._origins.append((start, use_end))
            self.pieces.append(text)
            self.length += len(text)

    def original_range(self, start: int, end: int) -> tuple[int, int]:
        first, first_use_end = self._origin(start)
        last, last_use_end = self._origin(max(start, end - 1))
        return first, max(last_use_end or last + 1, first_use_end or first + 1)

    def stretches(self) -> list[Stretch]:
        """The expanded text, cut into macro uses and what lies between them."""
        found: list[Stretch] = []
        for start, (origin, use_end), piece in zip(self._starts, self._origins, self.pieces, strict=True):
            if found and found[-1].is_macro and found[-1].first <= origin < found[-1].last:
                found[-1] = found[-1]._replace(end=start + len(piece))
            else:
                last = use_end or origin + len(piece)
                found.append(Stretch(start, start + len(piece), origin, last, use_end is not None))
        return found

    def made_by_macro(self, offset: int) -> bool:
        return self._origin(offset)[1] is not None

    def location(self, start: int, end: int) -> Location:
        """For a range of the original text."""
        return Location(self.path, *self._position(start), *self._position(min(end, len(self.original))))

    def rest_of_line(self, start: int) -> Location:
        """From an offset in the original text."""
        end = self.original.find("\n", start)
        return self.location(start, end if end >= 0 else len(self.original))

    def origin_of(self, start: int, end: int) -> Location:
        """For a range of the expanded text."""
        return self.location(*self.original_range(start, end))

    def _origin(self, offset: int) -> tuple[int, int | None]:
        piece = max(0, bisect_right(self._starts, offset) - 1)
        start, use_end = self._origins[piece]
        return (start, use_end) if use_end is not None else (start + offset - self._starts[piece], None)

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.original.split("\n"))]
