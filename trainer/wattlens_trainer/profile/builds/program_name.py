"""Decides which program the words after `--` mean, when wattlens does the linking."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Sequence
from pathlib import Path

from wattlens_trainer.profile.builds.build import BuildError
from wattlens_trainer.profile.builds.file_kinds import is_elf
from wattlens_trainer.profile.builds.units import Unit

DEFAULT_PROGRAM = "./a.out"


def names_program(word: str, folder: Path, units: Sequence[Unit]) -> bool:
    """Whether the first word is the program, and not already its first argument."""
    path = folder / word
    if word.startswith("-"):
        return False
    if os.path.exists(path):
        return is_elf(path) and os.access(path, os.X_OK)
    if path.name == "a.out" or any(path.name == unit.source.stem for unit in units):
        return True
    is_here = word.startswith("./") or (word.startswith("/") and path.parent.resolve() == folder)
    return is_here and path.suffix in ("", ".out", ".exe", ".elf")


def choose_main(mains: Sequence[Unit], program: Path | None) -> Unit:
    if len(mains) == 1:
        return mains[0]
    if program is not None:
        for matches in (
            [unit for unit in mains if is_built_from(program, unit)],
            [unit for unit in mains if program.name == unit.source.stem],
            [unit for unit in mains if program.name in re.split(r"/|\.dir/|\.p/|\.o$", unit.output)],
            [unit for unit in mains if program.name == unit.source.parent.name],
        ):
            if len(matches) == 1:
                return matches[0]
    listed = ", ".join(os.path.relpath(unit.source) for unit in mains)
    raise BuildError(f"several sources have a main(): {listed}. Name one, as in: -- ./{mains[0].source.stem}")


def is_built_from(program: Path, unit: Unit) -> bool:
    """A program's symbols and debug information name its sources."""
    if not is_elf(program):
        return False
    name = os.fsencode(unit.source.name) + b"\0"
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"\0" + name) >= 0 or content.find(b"/" + name) >= 0
