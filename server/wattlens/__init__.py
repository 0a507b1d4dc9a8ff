"""Which loops can move to the GPU, how much energy that saves, and how much work it is.

What this module exports is public and stays compatible. Everything else in the package is internal.
"""

from wattlens.batch import analyze
from wattlens.errors import InputError
from wattlens.findings import (
    BreakEven,
    Cnn,
    Effort,
    Estimate,
    FileFindings,
    Findings,
    Location,
    Loop,
    Note,
    Range,
    Size,
)

__all__ = [
    "BreakEven",
    "Cnn",
    "Effort",
    "Estimate",
    "FileFindings",
    "Findings",
    "InputError",
    "Location",
    "Loop",
    "Note",
    "Range",
    "Size",
    "analyze",
]
