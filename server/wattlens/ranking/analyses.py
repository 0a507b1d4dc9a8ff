"""Analyses each file once for every device."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wattlens.batch import analyze_all, core_count, crashed, source_files, worker_count
from wattlens.findings import FileFindings
from wattlens.settings import Settings

ByDevice = dict[str, FileFindings]
_PARALLEL_FROM_FILES = 8


@dataclass(frozen=True)
class Analyser:
    settings: Settings
    devices: Sequence[str]
    use_cache: bool = True

    def of_file(self, file: Path) -> ByDevice:
        """The devices follow each other, so that they share the file's facts."""
        first = self._on(file, self.devices[0])
        if not first.kernels and not any(loop.estimate for loop in first.loops):
            return dict.fromkeys(self.devices, first)
        return {self.devices[0]: first, **{device: self._on(file, device) for device in self.devices[1:]}}

    def of_path(self, path: Path, progress: Callable[[int, int], None]) -> list[ByDevice]:
        files = list(source_files(path))
        found: dict[Path, ByDevice] = {}
        for file, one in self._of_files(files):
            found[file] = one
            progress(len(found), len(files))
        return [found[file] for file in files]

    def _of_files(self, files: Sequence[Path]) -> Iterator[tuple[Path, ByDevice]]:
        if len(files) < _PARALLEL_FROM_FILES or core_count() < 2:
            yield from ((file, self.of_file(file)) for file in files)
            return
        from wattlens.workers import Died, results

        for file, one in results(self.of_file, files, worker_count()):
            yield file, dict.fromkeys(self.devices, crashed(file, one.how)) if isinstance(one, Died) else one

    def again(self, file: Path, device: str, sizes: dict[str, int]) -> FileFindings:
        """Past the cache, which keeps one entry for a file on a device."""
        settings = replace(self.settings, device=device, sizes={**self.settings.sizes, **sizes})
        return analyze_all([file], settings).files[0]

    def _on(self, file: Path, device: str) -> FileFindings:
        return analyze_all([file], replace(self.settings, device=device), self.use_cache).files[0]
