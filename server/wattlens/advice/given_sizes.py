"""The sizes that the user has stated, by `--set` and in comments, as they apply at each place in a file."""

from __future__ import annotations

import re
from collections.abc import Mapping

from wattlens.findings import Size
from wattlens.size_names import canonical
from wattlens.source.annotations import Annotations
from wattlens.source.lexer import blank_comments
from wattlens.source.unit import Definition, Unit


class StatedSizes:
    """A comment in a function, or right above it, holds for that function. Any other holds for the file."""

    def __init__(self, unit: Unit, annotations: Annotations, settings: Mapping[str, int]) -> None:
        self._unit = unit
        self._set = {canonical(name): Size(value, "set") for name, value in settings.items()}
        self._comments: dict[Definition | None, list[tuple[int, dict[str, Size]]]] = {}
        for start, end, sizes in annotations.sizes:
            stated = {canonical(name): Size(value, "comment") for name, value in sizes.items()}
            self._comments.setdefault(self._owner(start, end), []).append((start, stated))

    def _owner(self, start: int, end: int) -> Definition | None:
        text = self._unit.expanded.map.original
        for definition in self._unit.definitions:
            first, last = self._unit.original_range(definition.start, definition.span)
            if start < last:
                between = text[end:first]
                code = re.sub(r"\btemplate\s*<.*>", "", blank_comments(between)[0])
                return definition if not code.strip() and not re.search(r"\n[ \t]*\n", between) else None
        return None

    def at(self, definition: Definition, offset: int) -> dict[str, Size]:
        """The nearest comment before `offset`, or on its line, wins; failing that, the next one after it."""
        if not self._comments:
            return self._set
        text = self._unit.expanded.map.original
        position = (text + "\n").index(
            "\n", self._unit.original_range(definition.start, (offset, offset + 1))[0]
        )
        sizes: dict[str, Size] = {}
        for owner in (None, definition):
            comments = self._comments.get(owner, [])
            for _, stated in sorted(comments, key=lambda one: (one[0] <= position, -abs(one[0] - position))):
                sizes.update(stated)
        return {**sizes, **self._set}
