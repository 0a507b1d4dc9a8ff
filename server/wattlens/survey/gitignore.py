"""What git ignores, found without running git: a repository's own settings can name programs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wcmatch import glob

_UNESCAPED_END_SPACES = re.compile(r"(?<!\\) +$")


class _Rule(NamedTuple):
    base: Path
    matcher: glob.WcMatcher[str]
    is_for_folders: bool
    ignores: bool


@dataclass(frozen=True)
class Ignores:
    """For the entries of one folder. As in git, an ignored folder is never entered."""

    rules: tuple[_Rule, ...] = ()
    """The strongest first."""

    @staticmethod
    def above(root: Path) -> Ignores:
        """Those of the repository around a folder, unless they ignore it: the user opened it all the same."""
        top = next((folder for folder in root.parents if os.path.exists(folder / ".git")), root)
        ignores, folder = Ignores(), top
        for name in root.relative_to(top).parts:
            ignores, folder = ignores.within(folder), folder / name
            if ignores.cover(folder, is_folder=True):
                return Ignores()
        return ignores

    def within(self, folder: Path) -> Ignores:
        """A repository inside another has only its own rules."""
        is_top = os.path.exists(folder / ".git")
        outer = _rules(folder, ".git/info/exclude") if is_top else self.rules
        return Ignores((*_rules(folder, ".gitignore"), *outer))

    def cover(self, path: Path, is_folder: bool) -> bool:
        rules = (rule for rule in self.rules if is_folder or not rule.is_for_folders)
        name = path.as_posix()
        matching = (one for one in rules if one.matcher.match(name[len(str(one.base)) :].lstrip("/")))
        return next((rule.ignores for rule in matching), False)


def _rules(folder: Path, name: str) -> Iterator[_Rule]:
    try:
        data = (folder / name).read_bytes() if (folder / name).is_file() else b""
    except OSError:
        return
    for line in reversed(os.fsdecode(data).removeprefix("\ufeff").splitlines()):
        pattern = _UNESCAPED_END_SPACES.sub("", line.removeprefix("!"))
        stem = pattern.removesuffix("/")
        if stem.strip("/") and not line.startswith("#"):
            anchored = stem.removeprefix("/") if "/" in stem else f"**/{stem}"
            matcher = glob.compile(anchored, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.CASE)
            yield _Rule(folder, matcher, stem != pattern, not line.startswith("!"))
