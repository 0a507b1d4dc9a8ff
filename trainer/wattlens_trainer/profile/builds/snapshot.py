"""A copy of the user's files, each at its own absolute path below a scratch folder, so that `..` works."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wattlens_trainer.profile.builds.file_kinds import is_code, is_source, is_tool_folder

LARGEST_DATA_BYTES = 4 << 20
_DATA_BUDGET_BYTES = 64 << 20
# Charged for each file and folder, so that the budget also bounds their number.
_ENTRY_BYTES = 16 << 10
_MOST_DATA_ENTRIES = 1000
_MOST_LINKS = 40
_SYSTEM = (
    "/usr",
    "/opt",
    "/lib",
    "/lib64",
    "/bin",
    "/sbin",
    "/etc",
    "/dev",
    "/proc",
    "/sys",
    "/nix",
    "/snap",
)
_TOOLCHAIN = re.compile(r"^/usr/(local/)?(include|lib)/|/(include/c\+\+|lib/gcc|lib/clang|sysroot/usr)/")
_ROOT = Path("/")


@dataclass(frozen=True)
class Tree:
    root: Path

    def at(self, path: Path) -> Path:
        return self.root / path.relative_to(_ROOT)


class Snapshot:
    """No link in it leads to the user's files, until `link_rest` adds some to a copy."""

    def __init__(self, scratch: Path, home: Path) -> None:
        self._scratch = scratch
        self.homes = [home]
        """Paths of the project, which may itself live in /opt/name or /usr/src."""
        self._trees = scratch / "trees"
        self.tree = Tree(self._trees / "0")
        self.tree.root.mkdir(parents=True)
        self.taken_at = time.time()
        self.files: set[Path] = set()
        self.left_out: set[Path] = set()
        """Large data, and the folders of tools such as git."""
        self._folders = {_ROOT}
        self._walked: set[Path] = set()
        self._budget_bytes = _DATA_BUDGET_BYTES

    def holds(self, path: Path) -> bool:
        return path in self.files

    def is_system(self, path: Path) -> bool:
        if _TOOLCHAIN.search(str(path)):
            return True
        if len(path.parts) < 2 or f"/{path.parts[1]}" not in _SYSTEM:
            return False
        return all(path.parts[:3] != home.parts[:3] for home in self.homes)

    def take_path(self, path: Path, links_left: int = _MOST_LINKS) -> Path:
        """Copies a file, or makes a folder, with the links on the way to it. Returns its real path."""
        real = _ROOT
        for name in path.parts[1:]:
            real = real.parent if name == ".." else real / name
            if real in self._folders or real in self.files or real.is_relative_to(self._scratch):
                continue
            if os.path.islink(real) and links_left:
                target = self.take_path(real.parent / os.readlink(real), links_left - 1)
                self._link(real, os.path.relpath(target, real.parent))
                real = target
            elif os.path.isdir(real):
                self.tree.at(real).mkdir(parents=True, exist_ok=True)
                self._folders.add(real)
            elif os.path.isfile(real):
                self._copy(real)
        return real

    def take_folder(self, folder: Path, with_code: bool = True, with_all: bool = False) -> None:
        """Copies small data files while the budget lasts, nearest first, and if asked every source and script."""
        pending = deque([self.take_path(folder)])
        while pending:
            current = pending.popleft()
            if current in self._walked and not with_all:
                continue
            self._walked.add(current)
            for entry in entries_of(current):
                path = Path(entry.path)
                real = Path(os.path.realpath(path)) if entry.is_symlink() else path
                if real.is_relative_to(self._scratch):
                    continue
                if entry.is_symlink() and self.is_system(real):
                    self._link(path, str(real))
                elif not with_all and not self._is_wanted(path, real, with_code):
                    self.left_out.add(path)
                else:
                    self.take_path(path)
                    self.left_out.discard(path)
                    is_followed = not entry.is_symlink() or not (current.is_relative_to(real) or with_all)
                    if is_followed and real in self._folders:
                        pending.append(real)

    def changed_sources(self) -> set[str]:
        """Those that the user has saved or removed since they were copied."""
        sources = (path for path in self.files if is_source(path.name))
        return {str(path) for path in sources if _saved_at(path) != _saved_at(self.tree.at(path))}

    def copy(self, name: str) -> Tree:
        tree = Tree(self._trees / name)
        shutil.copytree(self.tree.root, tree.root, symlinks=True)
        return tree

    def link_rest(self, tree: Tree) -> None:
        """Lets the program read what was not copied. No build script may run in `tree` after this."""
        for folder in self._folders:
            for entry in entries_of(folder):
                with suppress(FileExistsError, FileNotFoundError, NotADirectoryError):
                    os.symlink(entry.path, tree.at(Path(entry.path)))

    def original_of(self, path: Path) -> Path | None:
        if not path.is_relative_to(self._trees):
            return None
        return _ROOT.joinpath(*path.relative_to(self._trees).parts[1:])

    def without_scratch(self, text: str) -> str:
        return re.sub(re.escape(str(self._trees)) + r"/\d+(?:\.wrappers)?", "", text)

    def _is_wanted(self, path: Path, real: Path, with_code: bool) -> bool:
        if os.path.isdir(real):
            if is_tool_folder(path) or (not with_code and (path != real or path.name.startswith("."))):
                return False
            kind = _contents(real)
            return (with_code and kind == "code") or (kind != "much data" and self._afford(0))
        if not os.path.isfile(real):
            return not os.path.exists(real)
        if real in self.files or (with_code and is_code(path.name)):
            return True
        size = os.path.getsize(real)
        return path.name != ".git" and size <= LARGEST_DATA_BYTES and self._afford(size)

    def _afford(self, size_bytes: int) -> bool:
        if size_bytes + _ENTRY_BYTES > self._budget_bytes:
            return False
        self._budget_bytes -= size_bytes + _ENTRY_BYTES
        return True

    def _copy(self, path: Path) -> None:
        if not os.access(path, os.R_OK):
            return
        copy = self.tree.at(path)
        status = path.stat()
        shutil.copyfile(path, copy)
        copy.chmod(status.st_mode & 0o777 | 0o600)
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.files.add(path)

    def _link(self, path: Path, target: str) -> None:
        with suppress(FileExistsError):
            os.symlink(target, self.tree.at(path))


def entries_of(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _saved_at(path: Path) -> int | None:
    try:
        return int(path.stat().st_mtime * 1000)
    except OSError:
        return None


def _contents(folder: Path) -> str:
    """Whether it holds "code", "data" or "much data". A data set is not read to its end."""
    seen = 0
    for _, folders, names in _breadth_first(folder):
        if any(map(is_code, names)):
            return "code"
        seen += len(folders) + len(names)
        if seen > _MOST_DATA_ENTRIES:
            return "much data"
    return "data"


def _breadth_first(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    pending = deque([str(folder)])
    while pending:
        for parent, folders, names in islice(os.walk(pending.popleft()), 1):
            yield parent, folders, names
            pending.extend(os.path.join(parent, name) for name in folders)
