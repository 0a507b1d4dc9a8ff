"""Reads what `runtime/windows.c` recorded."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

from wattlens.errors import InputError
from wattlens.textfile import read_text

IDLE = "idle"


class Window(NamedTuple):
    """Instants are on the board's monotonic clock, as the sampler's are."""

    name: str
    round: int
    lead_s: float
    start_s: float
    end_s: float
    runs: int
    timed_s: float
    shortest_s: float
    cpu_s: float
    """The processor time of the measuring program, from start to end."""

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def run_s(self) -> float:
        return self.timed_s / self.runs

    def run_j(self, mean_w: float, between_w: float) -> float:
        """`between_w` is drawn between the runs, while their inputs are put back."""
        return (mean_w * self.length_s - between_w * (self.length_s - self.timed_s)) / self.runs


def read_windows(path: Path) -> list[Window]:
    windows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip():
            try:
                windows.append(_window(line))
            except ValueError as error:
                raise InputError(f"{path}:{number} is damaged or cut short") from error
    return windows


def _window(line: str) -> Window:
    name, *words = line.split()
    round_, lead_s, start_s, end_s, runs, timed_s, shortest_s, cpu_s = numbers = [*map(float, words)]
    if not (all(0 <= one < math.inf for one in numbers) and lead_s <= start_s < end_s and runs >= 1):
        raise ValueError(line)
    return Window(name, int(round_), lead_s, start_s, end_s, int(runs), timed_s, shortest_s, cpu_s)
