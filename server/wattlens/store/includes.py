"""Adds to a program's files the project's headers that they include, under any `#if`."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path

from wattlens.settings import Settings
from wattlens.source import project
from wattlens.source.items import WrittenFile
from wattlens.source.stamps import stamp
from wattlens.textfile import read_text

LARGEST_SOURCE_BYTES = 16 << 20
_MOST_FOLDERS = 5000
_MOST_FILES = 5000
_SYSTEM_FOLDERS = ("/usr/include/", "/usr/lib/", "/usr/local/include/", "/usr/local/cuda")


def read_source(path: str) -> str | None:
    """None unless it is an ordinary file of a source's size. Files of the kernel claim to be empty, and may block."""
    version = stamp(path)
    if version is None or version[1] > LARGEST_SOURCE_BYTES:
        return None
    try:
        return read_text(Path(path)) if version[1] else ""
    except OSError:
        return None


def with_headers(texts: Mapping[str, str], root: Path, settings: Settings) -> dict[str, WrittenFile]:
    """By real path. The build's own -I flags may be unknown, so the whole project is searched as a last resort."""
    finder = _Finder(root)
    files = {path: WrittenFile(text) for path, text in texts.items()}
    pending = list(files)
    while pending and len(files) < len(texts) + _MOST_FILES:
        path = pending.pop()
        includes = files[path].includes
        folders = project.flags_with(Path(path), settings).include_dirs if includes else ()
        for name, is_quoted in includes:
            for header in finder.find(name, (os.path.dirname(path), *folders) if is_quoted else folders):
                if header not in files and (text := read_source(header)) is not None:
                    files[header] = WrittenFile(text)
                    pending.append(header)
    return files


class _Finder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def find(self, name: str, folders: tuple[str, ...]) -> list[str]:
        """In the project, every file that fits: which of them the build took is not known."""
        name = name.replace("\\", "/")
        nearest = next((path for folder in folders if stamp(path := os.path.join(folder, name))), None)
        tail = "/" + "/".join(part for part in name.split("/") if part not in (".", ".."))
        found = [nearest] if nearest else self._by_name.get(os.path.basename(name), [])
        real = (os.path.realpath(path) for path in found if nearest or path.endswith(tail))
        return [path for path in real if not path.startswith(_SYSTEM_FOLDERS)]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for folder, folders, names in islice(os.walk(self._root), _MOST_FOLDERS):
            folders[:] = sorted(name for name in folders if name[0] != "." and name != "node_modules")
            for name in names:
                found[name].append(os.path.join(folder, name))
        return found
