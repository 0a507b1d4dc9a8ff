"""The details of a file's candidates, as the decision view shows them."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from wattlens.advisor import Advisor
from wattlens.errors import InputError
from wattlens.estimate.device import load_device
from wattlens.findings import Loop
from wattlens.ranking.fleet import usable_devices
from wattlens.report.candidates import candidates_of
from wattlens.report.decisions import Json, details_json
from wattlens.settings import Settings
from wattlens.survey.what_if import WhatIf

_MOST_LINES = 40
_LONGEST_LINE = 200


class Detailer:
    def __init__(self) -> None:
        self._advisor = Advisor()

    def of_file(self, path: Path, settings: Settings) -> list[Json | None]:
        """In the order of `candidates_of`."""
        found = self._advisor.analyze(path, settings)
        return [self._of(path, settings, loop, found.loops, {}) for _, loop in candidates_of(found)]

    def of_loop(
        self, path: Path, settings: Settings, place: tuple[int, int], nth: int, sizes: Mapping[str, int]
    ) -> Json | None:
        """`place` is a line and a column. One macro can put several candidates there, which `nth` tells apart."""
        found = self._advisor.analyze(path, settings, lines=(place[0], place[0]))
        there = [loop for _, loop in candidates_of(found) if (loop.line, loop.column) == place]
        if nth >= len(there):
            raise InputError(f"line {place[0]} of {path.name}, as saved, no longer holds a candidate")
        return self._of(path, settings, there[nth], found.loops, sizes)

    def _of(
        self, path: Path, settings: Settings, loop: Loop, loops: Sequence[Loop], sizes: Mapping[str, int]
    ) -> Json | None:
        """None where a port gave wrong results: no gain is shown for such a loop."""
        if loop.outputs_differ:
            return None
        devices = usable_devices(path)
        outlook = WhatIf(self._advisor, path, loop, load_device(settings.device)).outlook(sizes, devices)
        return details_json(loop, outlook, self._excerpt(loop, loops))

    def _excerpt(self, loop: Loop, loops: Sequence[Loop]) -> str:
        assert self._advisor.last_unit and loop.estimate
        region = loop.estimate.region or (loop.line,)
        last = max(one.end_line for one in loops if one.line in region)
        lines = self._advisor.last_unit.expanded.map.original.split("\n", last)[min(region) - 1 : last]
        kept = [
            line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines[:_MOST_LINES]
        ]
        return textwrap.dedent("\n".join(kept).expandtabs(4)) + "\n…" * (len(lines) > _MOST_LINES)
