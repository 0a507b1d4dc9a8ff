"""A standalone program that holds a loop and its port: it needs compilers, and nothing of the user's project."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from wattlens.port.check import subject
from wattlens.port.check.slots import Slot, layout_source, slots_of
from wattlens.port.check.trials import Trial, Trials
from wattlens.port.porting import Draft

TRIALS_FILE = "trials.txt"
MOST_ITERATIONS = 3e6


@dataclass(frozen=True)
class Harness:
    files: dict[str, str]
    """By relative path."""
    subjects: tuple[str, ...]
    """Those that hold the user's code."""
    slots: list[Slot]
    trials: list[Trial]


def harness(draft: Draft, sizes: Mapping[str, int], most_iterations: float = MOST_ITERATIONS) -> Harness:
    slots = slots_of(draft)
    trials = Trials(draft, slots, sizes, most_iterations).all()
    subjects = subject.sources(draft, slots)
    package = files("wattlens.port")
    shipped = {name: package / "check" / "runtime" / name for name in ("driver.c", "harness.h")}
    shipped["emulation/cuda_runtime.h"] = package / "check" / "runtime" / "emulation" / "cuda_runtime.h"
    shipped["types.h"] = package / "support" / "types.h"
    texts = {
        **{name: file.read_text(encoding="utf-8") for name, file in shipped.items()},
        **{file.name: file.text for file in draft.port.files},
        **subjects,
        "layout.c": layout_source(draft, slots),
        TRIALS_FILE: "".join(f"{trial.line()}\n" for trial in trials),
    }
    return Harness(texts, tuple(subjects), slots, trials)
