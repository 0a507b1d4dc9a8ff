"""Finds the files that a build command needs, by reading it and the build's scripts."""

from __future__ import annotations

import os
import re
import shlex
from itertools import accumulate, chain, pairwise
from pathlib import Path

from wattlens_trainer.profile.builds.file_kinds import (
    has_build_file,
    is_code,
    is_script,
    is_shared_folder,
    is_source,
    is_tool_folder,
    starts_with,
)
from wattlens_trainer.profile.builds.snapshot import Snapshot, entries_of

_WORD = re.compile(r"[\w.+@-]+")
_CLIMB = re.compile(r"(?<![\w.])\.\.(?![\w.])(?:/[\w.+@-]+)*")
_ABSOLUTE = re.compile(r"(?:(?<![\w.)}/*%~-])|(?<=\s-[ILCSB]))(?:/[\w.+@-]+)+")
_PATH = re.compile(r"[\w.+@/-]+")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.MULTILINE)
_INCLUDED_SCRIPT = re.compile(r"^[ \t]*(?:[-s]?include|source|\.)[ \t(].*", re.MULTILINE)
# What a line copies: all but its last word.
_COPIED = re.compile(
    r"\b(?:cp|rsync|COPY|copy\w*)\s([^;&|\n]*?)(?:DESTINATION.*|\s\S+\s*(?:$|[;&|]))", re.MULTILINE
)
_MOST_COPIED_BYTES = 1 << 30
_LARGEST_NAMED_SCRIPT_BYTES = 1 << 20
_CMAKE_FOLDERS = re.compile(r"^CMAKE_(?:HOME_DIRECTORY|CACHEFILE_DIR):INTERNAL=(.*)$", re.MULTILINE)
_FOLDER_OPTIONS = ("-B", "-S", "-C", "--build", "--directory", "cd")
_HOME = re.compile(r"(?:(?<![\w/])~|\$HOME|\$[({]HOME[)}]|\$ENV\{HOME\})(?=/)")


class Reach:
    """Fills a snapshot. Variables are not evaluated, so it takes too much sooner than too little."""

    def __init__(self, snapshot: Snapshot, folder: Path, command: str) -> None:
        self.roots: set[Path] = set()
        """The folders whose absolute paths must lead into the copy, in each spelling seen."""
        self.scripts: set[Path] = set()
        self.words: set[str] = set()
        self._snapshot, self._folder, self._command = snapshot, folder, command
        self._read: set[Path] = set()
        self._script_names = set(_WORD.findall(command))
        self._copied_names: set[str] = set()
        self._above: set[Path] = set()
        """Folders above the project, of which only what the scripts name is taken."""
        self._absolute = {Path(os.environ.get("PWD", folder))}

    def take(self) -> None:
        self._take_root(self._folder)
        self._read_script(self._command, self._folder)
        self._read_command()
        self._settle()

    def take_product(self, path: Path) -> None:
        """Gives a file that the build writes elsewhere a place in the copy, without its neighbours."""
        if not (self._is_taken(path) or self._snapshot.is_system(path) or os.path.isdir(path)):
            self._snapshot.take_path(path.parent)
            self.roots.add(path)

    def take_missing(self, log: str) -> bool:
        """Adds what a failed build names and the copy lacks. False if there is nothing to add."""
        before = len(self._snapshot.files), len(self.roots)
        names = set(_WORD.findall(log))
        for path in [path for path in self._snapshot.left_out if path.name in names]:
            if os.path.isfile(path):
                self._snapshot.take_path(path)
            elif is_tool_folder(path) and f"{path.name}/" in log and not path.name.startswith(".git"):
                self._snapshot.take_folder(path, with_all=True)
            else:
                for inside in re.findall(rf"{re.escape(path.name)}/({_PATH.pattern})", log):
                    self._snapshot.take_path(path / inside)
        for token in set(_PATH.findall(log)):
            path = Path(os.path.normpath(self._folder / token))
            if os.path.isfile(path) and not self._is_taken(path) and not self._snapshot.is_system(path):
                self._take_outside(path)
        self.words |= names
        self._settle()
        return (len(self._snapshot.files), len(self.roots)) != before

    def _settle(self) -> None:
        while True:
            for folder in list(self._above):
                for entry in entries_of(folder):
                    if entry.name in self.words and not is_tool_folder(Path(entry.path)):
                        self._take_named(Path(entry.path))
            for path in list(self._snapshot.left_out):
                if self._is_copied_by_build(path):
                    self._snapshot.left_out.discard(path)
                    self._snapshot.take_folder(path, with_all=True)
            unread = [path for path in self._snapshot.files - self._read if self._is_worth_reading(path)]
            if not unread:
                break
            for path in unread:
                self._read_file(path)
        for path in self._absolute:
            self._take_alias(path)

    def _is_worth_reading(self, path: Path) -> bool:
        return is_source(path.name) or self._is_script(path)

    def _is_script(self, path: Path) -> bool:
        is_named = path.name in self._script_names and path.suffix not in (".c", ".cc", ".cpp", ".cu", ".h")
        is_named = is_named and self._snapshot.tree.at(path).stat().st_size < _LARGEST_NAMED_SCRIPT_BYTES
        return is_script(path.name) or is_named or (not path.suffix and starts_with(path, b"#!"))

    def _read_file(self, path: Path) -> None:
        self._read.add(path)
        content = self._snapshot.tree.at(path).read_bytes()
        if b"\0" in content:
            return
        text = os.fsdecode(content)
        if not self._is_script(path):
            for included in _INCLUDE.findall(text):
                self.words.update(included.split("/"))
                if included.startswith("../"):
                    self._climb(Path(os.path.normpath(path.parent / included)))
            return
        self.scripts.add(path)
        if path.name == "CMakeCache.txt":
            for folder in _CMAKE_FOLDERS.findall(text):
                self._take_root(Path(folder))
        elif not self._is_generated(path):
            self._read_script(text, path.parent)

    @staticmethod
    def _is_generated(path: Path) -> bool:
        return "CMakeFiles" in path.parts or os.path.isfile(path.parent / "cmake_install.cmake")

    def _read_script(self, text: str, folder: Path) -> None:
        text = re.sub(r"^[ \t]*#.*", "", text, flags=re.MULTILINE)
        text = _HOME.sub(lambda _: os.path.expanduser("~"), text)
        self.words.update(_WORD.findall(text))
        self._script_names.update(_WORD.findall(" ".join(_INCLUDED_SCRIPT.findall(text))))
        self._copied_names.update(_WORD.findall(" ".join(_COPIED.findall(text))))
        for relative in set(_CLIMB.findall(re.sub(r"-[ILCSB](?=\.\.)", " ", text))):
            self._climb(Path(os.path.normpath(folder / relative)))
        for absolute in set(_ABSOLUTE.findall(text)):
            self._take_absolute(Path(absolute))

    def _read_command(self) -> None:
        """Quotes are known here, so paths may hold spaces, and a build folder need not exist yet."""
        try:
            lexer = shlex.shlex(self._command, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = [os.path.expanduser(os.path.expandvars(word)) for word in lexer]
        except ValueError:
            return
        for before, word in pairwise(["", *words]):
            value = re.sub(r"^(-[BSC]|[-\w:]+=)", "", word)
            if not value.startswith(("/", "../")):
                continue
            path = Path(os.path.normpath(self._folder / value))
            if before in _FOLDER_OPTIONS or word[:2] in _FOLDER_OPTIONS:
                self._take_root(path)
            else:
                self._take_absolute(path)
            if before == "-o":
                self.take_product(path)

    def _take_absolute(self, path: Path) -> None:
        self._absolute.add(path)
        real = Path(os.path.realpath(path))
        if self._snapshot.is_system(real) or self._is_taken(real) or is_shared_folder(real):
            return
        if self._folder.is_relative_to(real):
            self.roots.add(path)
            self._climb(self._snapshot.take_path(path))
        elif has_build_file(real):
            self._take_root(path)
        elif os.path.isfile(real) and (real.suffix in (".c", ".cc", ".cpp", ".o") or is_script(real.name)):
            self._take_root(path.parent)

    def _take_alias(self, path: Path) -> None:
        """A path that reaches the copied folders through a link."""
        if self._is_taken(path):
            return
        for prefix in (*reversed(path.parents), path):
            if self._is_taken(Path(os.path.realpath(prefix))):
                self._snapshot.take_path(prefix)
                self.roots.add(prefix)
                return

    def _climb(self, path: Path) -> None:
        if self._snapshot.is_system(path) or path.is_relative_to(self._folder):
            return
        if not self._folder.is_relative_to(path):
            self._take_outside(path)
        elif has_build_file(path) and not is_shared_folder(path):
            self._take_root(path)
        elif path != Path("/") and path not in self._above:
            self._above.add(path)
            for entry in entries_of(path):
                if is_source(entry.name) and os.path.isfile(entry.path):
                    self._snapshot.take_path(Path(entry.path))

    def _take_outside(self, path: Path) -> None:
        """Takes the neighbour of the project, or of a folder above it, that holds `path`."""
        shared = Path(os.path.commonpath([path, self._folder]))
        if shared != path and (shared != Path("/") or len(self._folder.parts) <= 2):
            self._take_named(shared / path.relative_to(shared).parts[0])

    def _take_named(self, path: Path) -> None:
        if os.path.isfile(path):
            if is_code(path.name) or path.name in self._script_names:
                self._snapshot.take_path(path)
            else:
                self._snapshot.left_out.add(path)
        elif os.path.isdir(path) and not self._folder.is_relative_to(path):
            self._take_root(path)

    def _take_root(self, folder: Path) -> None:
        if folder in self.roots and folder not in self._above:
            return
        real = Path(os.path.realpath(folder))
        if real == self._folder or not (self._snapshot.is_system(real) or is_shared_folder(real)):
            self.roots |= {folder, real} - {Path("/")}
            self._snapshot.take_folder(folder)

    def _is_taken(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self.roots)

    def _is_copied_by_build(self, path: Path) -> bool:
        names = path.relative_to(os.path.commonpath([path, self._folder])).parts
        return not (self._copied_names.isdisjoint(names) or is_tool_folder(path) or _is_huge(path))


def _is_huge(path: Path) -> bool:
    inside = (os.path.join(parent, name) for parent, _, names in os.walk(path) for name in names)
    sizes = (os.path.getsize(file) for file in chain([str(path)], inside) if os.path.isfile(file))
    return any(total > _MOST_COPIED_BYTES for total in accumulate(sizes))
