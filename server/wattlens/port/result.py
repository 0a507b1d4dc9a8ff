"""What porting returns. The editor's server imports this, so it must not import the analysis."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from wattlens.findings import Location, Note

Backend = Literal["cuda", "opencl", "openmp"]
BACKENDS: tuple[Backend, ...] = ("cuda", "opencl", "openmp")
BACKEND_NAMES: dict[Backend, str] = {"cuda": "CUDA", "opencl": "OpenCL", "openmp": "OpenMP"}


class RefusedError(Exception):
    """No port is offered. docs/porting.md lists the codes."""

    def __init__(self, code: str, reason: str, fix: str) -> None:
        super().__init__(code, reason, fix)
        self.code, self.reason, self.fix = code, reason, fix

    def __str__(self) -> str:
        return f"{self.reason}; {self.fix}" if self.fix else self.reason


class NewFile(NamedTuple):
    name: str
    """It goes beside the source."""
    text: str


class Replacement(NamedTuple):
    at: Location
    text: str


@dataclass(frozen=True)
class Port:
    """The loops become the fallback of a call: `if (!NAME(...)) { loops }`."""

    source: Path
    backend: Backend
    name: str
    """Of the host function and of its two files. It ends in `_` and the back end."""
    lines: tuple[int, ...]
    """Of the loops that it replaces."""
    code: NewFile
    """The kernels and the host function: NAME.cu for CUDA, else NAME.c."""
    header: NewFile
    support: NewFile
    """The same for every port to this back end."""
    edits: tuple[Replacement, ...]
    """To the source, in order."""
    build: tuple[str, ...]
    """Shell commands, run in the source's folder, that compile the port to NAME.o."""
    link: str
    """What to add to the program's link line."""
    notes: tuple[Note, ...]
    """A library call that would beat it comes first."""

    @property
    def files(self) -> tuple[NewFile, ...]:
        return self.code, self.header, self.support
