"""A program that the user has built, run as it is."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from wattlens.errors import InputError
from wattlens_trainer.profile.builds.build import Build, Invocation, Variant
from wattlens_trainer.profile.builds.snapshot import Tree
from wattlens_trainer.profile.processes import Launch
from wattlens_trainer.profile.progress import Progress


def find_program(invocation: Invocation) -> Path | None:
    if not invocation.words:
        return None
    word = invocation.words[0]
    found = shutil.which(word) if "/" not in word else None
    path = Path(found) if found else invocation.folder / word
    return path if os.path.isfile(path) else None


class ExistingProgram(Build):
    takes_probes = False

    def __init__(
        self, scratch: Path, invocation: Invocation, program: Path, progress: Progress | None = None
    ) -> None:
        super().__init__(scratch, invocation, progress)
        self._program = program
        self._built_at = program.stat().st_mtime

    def edited(self, texts: Mapping[Path, str], extra_sources: Sequence[Path] = ()) -> Launch:
        raise InputError("the program must be built for that: give its sources, or --build")

    def is_outdated(self, path: str) -> bool:
        is_ours = not self.snapshot.is_system(self._program.resolve())
        return is_ours and self.as_built(path).stat().st_mtime > self._built_at

    def _take_snapshot(self) -> None:
        self.snapshot.take_folder(self.invocation.folder, with_code=False)

    def _build(self, tree: Tree, variant: Variant) -> tuple[str, ...]:
        self.snapshot.link_rest(tree)
        return (str(self._program), *self.command[1:])
