"""Reads what `runtime/sampler.c` wrote, and gives it no meaning yet."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wattlens.errors import InputError
from wattlens_trainer.sensors.log_file import log_lines
from wattlens_trainer.sensors.series import Series

# No counter has more bits, and no clock has run for longer. Beyond them, arithmetic would overflow.
_MOST, _LATEST_S = 2.0**64, 1e10


class Channel(NamedTuple):
    kind: str
    """The quantity or its unit, such as "milliamps"."""
    place: str
    """The chip or zone, such as "ina3221/1-0040"."""
    name: str
    series: Series


@dataclass
class Samples:
    channels: list[Channel] = field(default_factory=list)
    """Only those that could be read at least once."""
    facts: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """By place."""
    denied: list[tuple[str, str]] = field(default_factory=list)
    """Places, and the names of their files that need root."""
    tegrastats: list[tuple[float, str]] = field(default_factory=list)

    def of_kind(self, kind: str) -> list[Channel]:
        return [channel for channel in self.channels if channel.kind == kind]

    def number(self, place: str, key: str) -> float | None:
        try:
            return _finite(self.facts.get(place, {})[key])
        except (KeyError, ValueError):
            return None


class _Column(NamedTuple):
    kind: str
    place: str
    name: str
    points: list[tuple[float, float]]


def read_samples(path: Path) -> Samples:
    samples = Samples()
    columns: dict[str, _Column] = {}
    for number, line in log_lines(path, "power"):
        try:
            _read_line(line, samples, columns)
        except (ValueError, KeyError) as error:
            raise InputError(f"{path}:{number} is damaged. Copy it from the board again.") from error
    for kind, place, name, points in columns.values():
        if points:
            samples.channels.append(Channel(kind, place, name, Series(*np.array(points).T)))
    return samples


def _read_line(line: str, samples: Samples, columns: dict[str, _Column]) -> None:
    word, _, rest = line.partition(" ")
    if word == "at":
        instant, *cells = rest.split()
        at_s = _instant(instant)
        for key, value in zip(cells[::2], cells[1::2], strict=True):
            points = columns[key].points
            if points and at_s < points[-1][0]:
                raise ValueError(line)
            if not points or at_s > points[-1][0]:
                points.append((at_s, _finite(value)))
    elif word == "channel":
        key, kind, place, name = rest.split(maxsplit=3)
        if key in columns:
            raise ValueError(line)
        columns[key] = _Column(kind, place, name, [])
    elif word == "fact":
        place, key, *text = rest.split(maxsplit=2)
        samples.facts[place][key] = "".join(text)
    elif word == "denied":
        place, name = rest.split()
        samples.denied.append((place, name))
    elif word == "tegrastats":
        instant, _, printed = rest.partition(" ")
        if samples.tegrastats and _instant(instant) <= samples.tegrastats[-1][0]:
            raise ValueError(line)
        samples.tegrastats.append((_instant(instant), printed))
    else:
        raise ValueError(line)


def _instant(text: str) -> float:
    return round(_finite(text, _LATEST_S), 9)


def _finite(text: str, most: float = _MOST) -> float:
    value = float(text)
    if not abs(value) <= most:
        raise ValueError(text)
    return value
