"""What each method hands over: costs at machine addresses, before any source is looked at."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from wattlens.errors import InputError
from wattlens_trainer.profile.processes import Ending


class UnavailableError(InputError):
    """The method cannot be used here. The message says why, and what would help."""


class Address(NamedTuple):
    module: str
    """The program's or library's path; empty for code that belongs to no file."""
    offset: int
    """In the module's file. For a caller, it lies inside the call instruction."""


Stack = tuple[Address, ...]
"""Innermost first."""


class Site(NamedTuple):
    """The cost of one instruction, or of all the calls from it to one function."""

    function: int
    address: Address
    cost: float
    callee: int | None = None
    callee_address: Address | None = None


@dataclass(frozen=True)
class Recording:
    """Either stacks or the sites of a call graph."""

    ending: Ending
    modules: frozenset[str]
    samples: int
    total: float
    """Seconds, cycles or instructions, like every cost here. It includes what no stack was seen for."""
    cpu_s: float
    side_threads: float
    """The cost in all but the busiest thread of each process."""
    stacks: Mapping[Stack, float] = field(default_factory=dict)
    sites: tuple[Site, ...] = ()
    exits: tuple[Stack, ...] = ()
    """From where the program exited, as far as the method can tell."""
    unseen: float = 0
    """The cost that no whole stack was seen for, where that is more than starting and ending explain."""
    notes: tuple[str, ...] = ()
