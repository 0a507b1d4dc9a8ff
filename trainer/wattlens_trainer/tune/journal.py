"""The trials of one search, kept so that the next run goes on from them."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from wattlens.errors import InputError
from wattlens.port.saving import save
from wattlens.store.database import UnusableStoreError, make_folder
from wattlens.store.encoding import decode, encode
from wattlens.textfile import read_text
from wattlens.tomlfile import check_format
from wattlens_trainer.tune.variants.knobs import Fusion, Knobs

JOURNAL_FORMAT = 1
Record = TypeVar("Record")
Objective = Literal["energy", "time", "product"]
Fate = Literal["timed", "too-slow", "differs", "unchecked", "failed", "not-generated"]


@dataclass(frozen=True)
class Cost:
    """Of one run."""

    time_s: float
    energy_j: float | None = None

    @property
    def is_possible(self) -> bool:
        return all(0 < figure < math.inf for figure in (self.time_s, self.energy_j or 1))

    def score(self, objective: Objective, watts: float = 1.0) -> float:
        """`watts` is used where no energy was read."""
        energy = self.energy_j or watts * self.time_s
        return (
            self.time_s if objective == "time" else energy if objective == "energy" else energy * self.time_s
        )


@dataclass(frozen=True)
class Trial:
    fusion: Fusion
    innermost: int
    tiles: tuple[int, ...]
    unrolls: tuple[int, ...]
    simd: bool
    threads: int
    fate: Fate
    cost: Cost | None = None
    """For one that was too slow, the time at which it was stopped."""

    @property
    def knobs(self) -> Knobs:
        outer, middle, inner = self.tiles
        first, second = self.unrolls
        return Knobs(
            self.fusion, self.innermost, (outer, middle, inner), (first, second), self.simd, self.threads
        )


@dataclass(frozen=True)
class Journal:
    share: float
    """Of the full sizes' work, which the trials were asked to do."""
    original: Cost
    trials: tuple[Trial, ...] = ()
    format: int = JOURNAL_FORMAT
    winner: Trial | None = None
    """The one that was last confirmed, until more are tried."""
    contest: str = ""
    """What it won at: the objective, and the counts of threads."""


def journal_path(store: Path, *identity: object) -> Path:
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    return store / "tuning" / f"{digest[:24]}.json"


def read_trials(path: Path, kind: type[Record], is_possible: Callable[[Record], bool]) -> Record | None:
    """Raises InputError."""
    if not path.exists():
        return None
    try:
        text = read_text(path)
        values = json.loads(text)
        check_format(path, values if isinstance(values, dict) else {}, JOURNAL_FORMAT)
        journal = decode(kind, text)
        if not is_possible(journal):
            raise ValueError("a trial is impossible")
    except InputError:
        raise
    except (ValueError, OSError) as error:
        raise InputError(f"the earlier trials in {path} cannot be read; --fresh starts over") from error
    return journal


def read_journal(path: Path) -> Journal | None:
    def is_possible(journal: Journal) -> bool:
        costs = [journal.original, *(one.cost for one in journal.trials if one.fate in ("timed", "too-slow"))]
        is_whole = all(
            (len(one.tiles), len(one.unrolls)) == (3, 2)
            for one in filter(None, (*journal.trials, journal.winner))
        )
        return is_whole and 0 < journal.share <= 1 and all(one and one.is_possible for one in costs)

    return read_trials(path, Journal, is_possible)


def write_journal(path: Path, journal: object) -> None:
    """Raises InputError."""
    try:
        make_folder(path.parent.parent)
    except UnusableStoreError as error:
        raise InputError(str(error)) from error
    save({path: encode(journal).encode()})
