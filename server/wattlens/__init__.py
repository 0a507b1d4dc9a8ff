"""Which loops can move to the GPU, how much energy that saves, and how much work it is.

What this module exports is public and stays compatible. Everything else in the package is internal.
"""

from typing import TYPE_CHECKING

from wattlens.errors import InputError
from wattlens.findings import (
    BreakEven,
    Cnn,
    Dynamic,
    Effort,
    Estimate,
    ExistingPort,
    Features,
    FileFindings,
    Findings,
    Kernel,
    KernelWork,
    Lambda,
    Launch,
    Learned,
    Location,
    Loop,
    Measured,
    Note,
    Penalty,
    Profile,
    Range,
    Shape,
    Silence,
    Size,
    Trips,
    Tuning,
    WholeProgram,
)
from wattlens.measurements import Board, Measurement, Prediction, Reading, Sensor

if TYPE_CHECKING:
    from wattlens.batch import analyze

__all__ = [
    "Board",
    "BreakEven",
    "Cnn",
    "Dynamic",
    "Effort",
    "Estimate",
    "ExistingPort",
    "Features",
    "FileFindings",
    "Findings",
    "InputError",
    "Kernel",
    "KernelWork",
    "Lambda",
    "Launch",
    "Learned",
    "Location",
    "Loop",
    "Measured",
    "Measurement",
    "Note",
    "Penalty",
    "Prediction",
    "Profile",
    "Range",
    "Reading",
    "Sensor",
    "Shape",
    "Silence",
    "Size",
    "Trips",
    "Tuning",
    "WholeProgram",
    "analyze",
]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the server and the command line do not wait for it.
    if name != "analyze":
        raise AttributeError(f"module 'wattlens' has no attribute '{name}'")
    from wattlens.batch import analyze

    return analyze
