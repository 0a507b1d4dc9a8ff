"""Builds one benchmark program, and runs it in each of the ways that profiling.py compares."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wattlens.settings import Settings
from wattlens_trainer.profile.compilation import Compilation
from wattlens_trainer.profile.hotspots.finding import DEBUG_FLAGS, find_hotspots
from wattlens_trainer.profile.probes.probing import Probing
from wattlens_trainer.profile.processes import Ending, Launch, run_program

_FLAGS = ("-O2",)


class BenchmarkError(Exception):
    """A run went wrong, so its time would mean nothing."""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


class Subject:
    def __init__(self, source: Path, folder: Path) -> None:
        self._folder = folder
        shutil.copytree(source.parent, folder / "sources")
        self._source = folder / "sources" / source.name
        is_c = source.suffix == ".c"
        self._compiler = ("gcc" if is_c else "g++",)
        self._checksums: dict[float, str] = {}
        self._probing = Probing(folder / "probes", self._user_path)
        self._build("gcc", "-O2", str(Path(__file__).with_name("peak_memory.c")), "-o", "peak_memory")
        self._build(*self._compiler, *_FLAGS, *DEBUG_FLAGS, str(self._source), "-o", "plain", "-lm")
        compilation = Compilation(folder, self._compiler, _FLAGS, self._source, "c" if is_c else "cpp")
        self._probing.compile(compilation, folder / "probed.o")
        self._build(
            *self._compiler, "probed.o", "-o", "probed", "-lm", *self._probing.runtime(self._compiler)
        )

    def native(self, scale: float) -> Cost:
        return self._cost("native", scale, run_program(self._launch("./plain", str(scale))))

    def hotspots(self, scale: float) -> Cost:
        launch, scratch = self._launch("./plain", str(scale)), self._folder / "hotspots"
        found = find_hotspots(launch, "auto", scratch, self._user_path, Settings(), self._compiler)
        if found.partial or not found.shares:
            raise BenchmarkError(f"hotspots: {'; '.join(found.partial) or 'no loop has a share'}")
        return self._cost("hotspots", scale, found.ending)

    def probes(self, scale: float) -> Cost:
        counted = self._probing.run(self._launch("./probed", str(scale)))
        # Code without probes would run at full speed, and flatter the result.
        faults = (*counted.partial, *counted.notes)
        if faults or not any(loop.iterations for loop in counted.counts.values()):
            raise BenchmarkError(f"probes: {'; '.join(faults) or 'no iteration was counted'}")
        return self._cost("probes", scale, counted.ending)

    def callgrind(self, scale: float) -> Cost:
        """With its defaults, which simulate no cache."""
        launch = self._launch("valgrind", "--tool=callgrind", "--quiet", "./plain", str(scale))
        return self._cost("Callgrind", scale, run_program(launch))

    def command(self, scale: float) -> Cost:
        """All that a user waits for: Python's start, both builds, both runs, analysis and storing."""
        wattlens = (sys.executable, "-m", "wattlens", "profile", self._source.name)
        launch = self._launch(*wattlens, "--", f"./{self._source.stem}", str(scale))
        return self._cost("wattlens profile", scale, run_program(replace(launch, folder=self._source.parent)))

    def _user_path(self, path: str) -> str | None:
        path = os.path.realpath(path)
        return path if Path(path).parent == self._source.parent else None

    def _build(self, *command: str) -> None:
        subprocess.run(command, cwd=self._folder, check=True)

    def _launch(self, *command: str) -> Launch:
        output = self._folder / "output"
        output.write_text("")
        measuring = (str(self._folder / "peak_memory"), str(self._folder / "peak"))
        return Launch((*measuring, *command), self._folder, output=output)

    def _cost(self, way: str, scale: float, ending: Ending) -> Cost:
        printed = (self._folder / "output").read_text(errors="replace")
        checksums = set(re.findall(r"checksum (\S+)", printed))
        if ending.status or not checksums:
            raise BenchmarkError(f"{way}: status {ending.status} after printing {printed.strip()!r}")
        expected = self._checksums.setdefault(scale, min(checksums))
        if checksums != {expected}:
            raise BenchmarkError(f"{way}: checksum {', '.join(sorted(checksums))} instead of {expected}")
        return Cost(ending.wall_s, 1024 * int((self._folder / "peak").read_text()))
