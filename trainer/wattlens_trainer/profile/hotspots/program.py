"""The recorded addresses as the user sees them: functions, lines and loops."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

from wattlens.advisor import Advisor
from wattlens.errors import InputError
from wattlens.settings import Settings
from wattlens.source.limits import RefusedSourceError
from wattlens.store.records import Place
from wattlens_trainer.profile.hotspots.binaries import Binaries, SourceLine, Symbol
from wattlens_trainer.profile.hotspots.binutils import Binutils
from wattlens_trainer.profile.hotspots.loops import FileLoops
from wattlens_trainer.profile.hotspots.recording import Address
from wattlens_trainer.profile.machine import Machine

UserPath = Callable[[str], "str | None"]


class Frame(NamedTuple):
    source: SourceLine
    place: Place | None
    """None outside the user's files."""


class Program:
    def __init__(self, modules: Set[str], user_path: UserPath, settings: Settings, machine: Machine) -> None:
        self._settings, self._machine = settings, machine
        self._advisor = Advisor(use_models=False)
        self.binaries = Binaries(Binutils(machine))
        self.binaries.load(modules)
        self._user_paths: dict[str, str] = {}
        self._user_path = user_path
        self._frames: dict[Address, list[Frame]] = {}
        self._file_loops: dict[str, FileLoops | None] = {}
        """None for a file that is past the limits of the analysis."""
        self._loops: dict[Address, dict[Place, float]] = {}
        self.user_modules: set[str] = set()
        self.files: set[str] = set()
        self.changed_files: set[str] = set()
        """Saved or removed since the build, so that their lines can no longer be trusted."""
        for module in modules:
            for path in self.binaries.at(module).source_files():
                self._add_file(path, module)
        for module in self.user_modules:
            if any(map(self._user_paths.get, self.binaries.at(module).files_without_inlining())):
                raise InputError(
                    f"The debug information of {os.path.basename(module)} cannot be read in full. "
                    "Build it with -gdwarf-4, and without -gsplit-dwarf."
                )

    def resolve(self, addresses: Iterable[Address]) -> None:
        """Must come before any question about these addresses."""
        offsets = defaultdict(set)
        for address in addresses:
            if address.module in self.user_modules and address not in self._frames:
                offsets[address.module].add(address.offset)
        for module, wanted in offsets.items():
            binary = self.binaries.at(module)
            chains = binary.source_lines(map(binary.address_at, wanted))
            for offset in wanted:
                chain = chains[binary.address_at(offset)]
                self._frames[Address(module, offset)] = [self._frame(line, module) for line in chain]

    def frames(self, address: Address) -> list[Frame]:
        """Innermost first: one address has several where functions were inlined."""
        return self._frames.get(address, [])

    def is_users(self, address: Address) -> bool:
        return any(frame.place for frame in self.frames(address))

    def symbol(self, address: Address) -> Symbol | None:
        binary = self.binaries.at(address.module)
        return binary.symbol_at(binary.address_at(address.offset))

    def loops(self, address: Address) -> dict[Place, float]:
        """The loops that hold it, each with its part of the cost."""
        if address not in self._loops:
            parts = self._loops[address] = {}
            for source, place in self.frames(address):
                if place and (loops := self._loops_of(place.path)):
                    for loop, part in loops.holding(source.line, source.column).items():
                        parts[loop] = max(part, parts.get(loop, 0))
        return self._loops[address]

    def skipped_line(self, address: Address) -> Place | None:
        """A line of it that was compiled, but that the analysis does not read."""
        for _, place in self.frames(address):
            if place and (loops := self._loops_of(place.path)) and loops.leaves_out(place.line):
                return place
        return None

    def _frame(self, line: SourceLine, module: str) -> Frame:
        if line.path not in self._user_paths:
            self._add_file(line.path, module)
        path = self._user_paths[line.path]
        return Frame(line, Place(path, line.line) if path else None)

    def _add_file(self, compiled_path: str, module: str) -> None:
        path = self._user_path(compiled_path) if os.path.isabs(compiled_path) else None
        self._user_paths[compiled_path] = path or ""
        if path:
            self.user_modules.add(module)
            built_at = self._machine.made_at(module)
            # A time in the future comes from a wrong clock, not from an edit.
            if not os.path.isfile(path) or (built_at and built_at < os.path.getmtime(path) <= time.time()):
                self.changed_files.add(path)
                self.files.discard(path)
            elif path not in self.changed_files:
                self.files.add(path)

    def _loops_of(self, path: str) -> FileLoops | None:
        if path in self.files and path not in self._file_loops:
            try:
                self._file_loops[path] = FileLoops(path, self._advisor, self._settings)
            except RefusedSourceError:
                self._file_loops[path] = None
        return self._file_loops.get(path)
