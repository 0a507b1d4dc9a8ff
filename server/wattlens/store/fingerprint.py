"""Two keys for a result that is filed by loop. Comments, spacing, moved lines and -D flags change neither."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from wattlens.settings import Settings
from wattlens.source import project
from wattlens.source.local_declarations import declarations_used
from wattlens.source.unit import Unit
from wattlens.store.includes import read_source, with_headers
from wattlens.store.location import store_folder
from wattlens.store.reach import Program


class Fingerprint(NamedTuple):
    identity: str
    """Tells the loop from the others of its project: by its file, its function and its own tokens."""
    key: str
    """Changes with the loop, and with the variables, types, macros and functions that it uses, at any remove."""


def fingerprint(unit: Unit, line: int, column: int | None, settings: Settings) -> Fingerprint | None:
    """Of the outermost loop that starts there, or with no column the first on the line. None if there is none.

    It reads the project's other files, so it is for commands, not for every keystroke.
    """
    path = os.path.realpath(unit.expanded.path)
    spans = (
        unit.original_range(start, site.span)
        for outline, start in unit.placed
        for site in outline.loops
        if (at := unit.locate(start, site.span)).line == line and column in (None, at.column)
    )
    if (span := next(spans, None)) is None:
        return None
    others = {os.path.realpath(file): read_source(file) for file in project.other_files(path, unit.flags)}
    texts = {**{file: text for file, text in others.items() if text}, path: unit.expanded.map.original}
    root = store_folder(Path(path)).parent
    program = Program(with_headers(texts, root, settings))
    if (found := program.files[path].stretch(*span)) is None:
        return None
    function, stretch = program.files[path].item_of(found), found.tokens
    tokens = function.tokens[stretch.start : stretch.stop]
    twins = [at for at in range(len(function.tokens)) if function.tokens[at : at + len(tokens)] == tokens]
    namesakes = [item for item in program.files[path].items if item.names == function.names]
    overload = function.head if sum("{" in item.tokens for item in namesakes) > 1 else ()
    identity = (os.path.basename(path), function.scope, function.names, overload, tokens)
    reached = {
        ascii(item.content)
        for mentions in program.mentions(path, function, stretch).values()
        for mention in mentions
        for _, item in program.meanings(mention)
    }
    return Fingerprint(
        _digest((identity, twins.index(stretch.start), len(twins))),
        _digest((tokens, declarations_used(function, stretch), sorted(reached))),
    )


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
