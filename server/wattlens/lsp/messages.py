"""What the server and its worker say to each other: pickles, each after its length."""

from __future__ import annotations

import pickle
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wattlens.findings import FileFindings, Loop
from wattlens.port.result import Backend
from wattlens.report.device_label import DeviceLabel
from wattlens.settings import Settings
from wattlens.source.languages import Language

LENGTH = struct.Struct("!I")

Lines = tuple[int, int]
"""The first and the last, counted from 1."""


@dataclass(frozen=True)
class Job:
    path: Path
    text: str
    language: Language | None
    settings: Settings
    timeout_s: float
    lines: Lines | None = None
    """Analyse only the functions on these lines."""


@dataclass(frozen=True)
class FixesJob:
    """Asks for the quick fixes of some of a file's loops."""

    file: Job
    loops: Sequence[Loop]


@dataclass(frozen=True)
class DoublesJob:
    """Asks where `double` has crept into some of a file's loops."""

    file: Job
    loops: Sequence[Loop]


@dataclass(frozen=True)
class PortJob:
    """Asks for the port of one loop. The answer is a Port or a RefusedError."""

    file: Job
    backend: Backend
    line: int
    column: int


Question = FixesJob | DoublesJob | PortJob


@dataclass(frozen=True)
class Outcome:
    findings: FileFindings
    device: DeviceLabel | None = None
    """None if the analysis did not run to its end; then there are no loops."""
    device_file: str | None = None
    error: str | None = None
    """A mistake in the settings or the device file."""


def encode(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data
