"""One source file as the user's build compiles it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Compilation:
    folder: Path
    """Where the compiler runs."""
    compiler: tuple[str, ...]
    flags: tuple[str, ...]
    """Without inputs, `-c`, `-o`, `-x`, linker options and options that write dependency files."""
    source: Path
    language: Literal["c", "cpp"]
