"""Which of a workspace's source files are surveyed: not what git ignores, nor what the editor excludes."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from wcmatch import glob

from wattlens.errors import InputError
from wattlens.source.languages import LANGUAGE_OF_SUFFIX, may_hold_sources
from wattlens.survey.gitignore import Ignores

_GLOBS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB


class Excludes:
    """As in VS Code's `files.exclude`: each glob is true, false or `{"when": "$(basename).y"}`."""

    def __init__(self, root: Path, globs: Mapping[str, object]) -> None:
        self._root = root
        self._rules: list[tuple[glob.WcMatcher[str], str | None]] = []
        for pattern, value in globs.items():
            sibling = value.get("when") if isinstance(value, dict) else None
            if value is True or isinstance(sibling, str):
                self._rules.append((_compiled(pattern, root), sibling))

    def cover(self, path: Path) -> bool:
        relative = path.relative_to(self._root).as_posix() + "/" * os.path.isdir(path)
        return any(
            matcher.match(relative)
            and (sibling is None or os.path.exists(path.parent / sibling.replace("$(basename)", path.stem)))
            for matcher, sibling in self._rules
        )


def _compiled(pattern: str, root: Path) -> glob.WcMatcher[str]:
    try:
        return glob.compile(pattern.strip().removeprefix(f"{root}/").removeprefix("./"), flags=_GLOBS)
    except Exception as error:
        raise InputError(f"the exclude pattern '{pattern}' cannot be used: {error}") from error


def workspace_files(root: Path, globs: Mapping[str, object], other_roots: Collection[Path]) -> Iterator[Path]:
    """A workspace folder inside this one is left to its own settings. One that cannot be listed is given too."""
    excludes, faults = Excludes(root, globs), list[OSError]()
    inherited = {root: Ignores.above(root)}
    for name, folders, files in os.walk(root, onerror=faults.append):
        folder = Path(name)
        ignores = inherited.pop(folder).within(folder)
        inner = (folder / one for one in folders if may_hold_sources(one))
        kept = [
            one
            for one in inner
            if not (one in other_roots or ignores.cover(one, True) or excludes.cover(one))
        ]
        folders[:] = sorted(one.name for one in kept)
        inherited.update(dict.fromkeys(kept, ignores))
        sources = (folder / one for one in sorted(files) if Path(one).suffix.lower() in LANGUAGE_OF_SUFFIX)
        yield from (one for one in sources if not (ignores.cover(one, False) or excludes.cover(one)))
    yield from (Path(fault.filename) for fault in faults)
