"""An open file, and the findings for one version of it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lsprotocol import types

from wattlens.findings import Kernel, Location, Loop, Note
from wattlens.lsp.messages import Lines, Outcome
from wattlens.lsp.text import Text
from wattlens.source.languages import LANGUAGE_OF_SUFFIX, Language
from wattlens.textfile import read_text

_TOP_LINES = (1, 120)
# The whole of a larger text would keep the one worker from all else, and then run out of time.
_HUGE_CHARACTERS = 1_000_000
_LANGUAGES: dict[str, Language] = {
    "c": "c",
    "cpp": "cpp",
    "cuda": "cuda",
    "cuda-cpp": "cuda",
    "opencl": "opencl",
}


@dataclass(eq=False)
class Document:
    uri: str
    path: Path
    language_id: str
    text: Text
    version: int
    reads: frozenset[str] = frozenset()
    """The other files that the last analysis rested on."""
    changed_meanwhile: set[Path] = field(default_factory=set)
    """Files that changed during an analysis, before it could say whether it reads them."""
    answer: asyncio.Future[Snapshot | None] = field(default_factory=asyncio.Future)
    """Done only while it holds the findings for the present text and settings; None once closed."""
    preview: Snapshot | None = None
    """The present findings for a part of a long file, while the rest is still to come."""
    next_preview: asyncio.Future[None] = field(default_factory=asyncio.Future)
    visible: Lines = _TOP_LINES
    is_analysed: bool = False
    """The worker has been through all of it once, so an edit leaves little to redo."""
    shown: Snapshot | None = None
    """The findings that were published last."""
    doubles: Sequence[Note] = ()
    """Where `double` has crept in, in the text of `shown`."""
    diagnostics: list[types.Diagnostic] = field(default_factory=list)
    """Those of `shown`."""
    result_id: str | None = None
    """Changes whenever the diagnostics do."""

    @property
    def is_huge(self) -> bool:
        """Then only the functions on the visible lines are ever analysed."""
        return self.text.characters > _HUGE_CHARACTERS

    @property
    def language(self) -> Language | None:
        """None leaves it to the file's name and text, as on the command line."""
        # Editors are often told that .cu and .cl files are plain C or C++, for the sake of other tools.
        is_gpu_file = LANGUAGE_OF_SUFFIX.get(self.path.suffix.lower()) in ("cuda", "opencl")
        # They take these for C or for C++ without a look at the text.
        is_guessed = self.path.suffix in (".h", ".H", ".C") and self.language_id in ("c", "cpp")
        return None if is_gpu_file or is_guessed else _LANGUAGES.get(self.language_id)


@dataclass(frozen=True)
class Snapshot:
    """Findings, with the very text that their positions refer to."""

    uri: str
    version: int
    text: Text
    outcome: Outcome
    lines: Lines | None = None
    """Set if only the functions on these lines were analysed."""
    by_nest: dict[tuple[int, ...], list[types.Diagnostic]] = field(default_factory=dict)
    """Diagnostics that the next version may reuse, by the identities of their nest's loops."""
    _other_texts: dict[str, Text] = field(default_factory=dict)

    def covers(self, lines: Lines) -> bool:
        return self.lines is None or (self.lines[0] <= lines[0] and lines[1] <= self.lines[1])

    @cached_property
    def loops(self) -> Sequence[Loop]:
        """Those written in this file."""
        return [loop for loop in self.outcome.findings.loops if self.holds(loop.header)]

    @cached_property
    def kernels(self) -> Sequence[Kernel]:
        return [kernel for kernel in self.outcome.findings.kernels if self.holds(kernel.header)]

    def holds(self, location: Location) -> bool:
        return location.path == self.outcome.findings.path

    def locate(self, location: Location) -> types.Location:
        if self.holds(location):
            return types.Location(self.uri, self.text.range(location))
        path = Path(os.path.abspath(location.path))
        if location.path not in self._other_texts:
            self._other_texts[location.path] = Text.of(_read_if_there(path), self.text.codec)
        return types.Location(path.as_uri(), self._other_texts[location.path].range(location))


def _read_if_there(path: Path) -> str:
    try:
        return read_text(path)
    except OSError:
        return ""
