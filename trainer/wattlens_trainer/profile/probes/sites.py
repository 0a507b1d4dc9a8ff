"""The numbered loops, accesses, branches and callees of one file, and the tables that tell the runtime of them."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

from wattlens.store.records import Place


class LoopSite(NamedTuple):
    place: Place
    size_names: tuple[str, ...]


class AccessSite(NamedTuple):
    place: Place
    text: str


def salt(text: str) -> str:
    return f"0x{hashlib.sha256(text.encode()).hexdigest()[:16]}ul"


@dataclass
class Sites:
    key: str
    loops: list[LoopSite] = field(default_factory=list)
    accesses: list[AccessSite] = field(default_factory=list)
    branches: list[Place] = field(default_factory=list)
    called: list[str] = field(default_factory=list)
    defined: list[str] = field(default_factory=list)
    salts_given: int = 0

    @property
    def unit(self) -> str:
        return f"wattlens_unit_{self.key}"

    def new_salt(self) -> str:
        self.salts_given += 1
        return salt(f"{self.key} {self.salts_given}")

    def branch_counts(self, place: Place) -> str:
        self.branches.append(place)
        return f"wattlens_branches_{self.key} + {2 * len(self.branches) - 2}"

    def callee_check(self, name: str, takes_memory: str) -> str:
        """Tells the runtime if no file of the program defines this function with probes."""
        if name not in self.called:
            self.called.append(name)
        number = self.called.index(name)
        look_up = f"wattlens_look_up(&{self.unit}, {number}, {takes_memory})"
        return f"(wattlens_callees_{self.key}[{number}] == 1 ? (void)0 : {look_up})"

    def tables(self) -> str:
        """Weak, not static: C forbids an inline function to name a static, and a file may be linked twice."""
        key, weak = self.key, "__attribute__((weak))"
        defined, called = (", ".join([*map(salt, names), "0"]) for names in (self.defined, self.called))
        counts = ", ".join(
            str(len(one)) for one in (self.loops, self.accesses, self.branches, self.defined, self.called)
        )
        arrays = ", ".join(f"wattlens_{name}_{key}" for name in ("branches", "defined", "called", "callees"))
        return f"""
{weak} wattlens_count wattlens_branches_{key}[{2 * len(self.branches) + 1}] = {{0}};
{weak} unsigned char wattlens_callees_{key}[{len(self.called) + 1}] = {{0}};
static const wattlens_count wattlens_defined_{key}[] = {{{defined}}}, wattlens_called_{key}[] = {{{called}}};
{weak} struct wattlens_unit {self.unit} = {{"{key}", {counts}, {arrays}, 0, 0, 0}};
static __attribute__((constructor(101))) void wattlens_start_{key}(void) {{ wattlens_register(&{self.unit}); }}
"""
