"""Measures wattlens beside clangd and lizard, on a temporary copy of any folder. Linux only."""

from __future__ import annotations

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

from speed_editing import Run, Server, run_ours, run_peer, with_state
from speed_inputs import copy_project, lengthened, line_count, sources, write_copies

from wattlens.textfile import read_text

_WATTLENS = (sys.executable, "-m", "wattlens")
_LIZARD = (sys.executable, "-m", "lizard", "-Ehalstead", "--ignore_warnings=-1")
_TYPICAL_LINES = 1500
_SCALE = 10
_PER_UNIT = {"ms": 1e-3, "s": 1, "MB": 1e6}


class Row(NamedTuple):
    measure: str
    unit: str
    ours: float
    peer_name: str
    peer: float
    target: float | None = None
    """The largest ratio that passes; None for a row that only informs."""

    def __str__(self) -> str:
        ratio, digits = self.ours / self.peer, 2 if self.unit == "s" else 1
        ours, peer = (
            f"{one / _PER_UNIT[self.unit]:.{digits}f} {self.unit}" for one in (self.ours, self.peer)
        )
        goal = f"≤ {self.target:g}× {'met' if ratio <= self.target else 'MISSED'}" if self.target else ""
        return _columns(self.measure, ours, peer, self.peer_name, f"{ratio:.2f}×", goal)


class Project(NamedTuple):
    folder: Path
    file: Path
    include_dirs: list[str]
    defines: list[str]

    @property
    def flags(self) -> list[str]:
        return [*(f"-I{one}" for one in self.include_dirs), *(f"-D{one}" for one in self.defines)]


def _columns(measure: str, ours: str, peer: str, peer_name: str, ratio: str, target: str) -> str:
    return f"{measure:<42}{ours:>11}{peer:>11} {peer_name:<20}{ratio:>7}  {target}".rstrip()


def _percentile_90(values: Sequence[float]) -> float:
    return sorted(values)[math.ceil(0.9 * len(values)) - 1]


def editor_rows(project: Project, clangd: str, repeats: int) -> Iterator[Row | str]:
    text = with_state(read_text(project.file))
    options = {"debounceMs": 0, "includePaths": project.include_dirs, "defines": project.defines}
    server = Server((*_WATTLENS, "serve"), options)
    peer = Server((clangd, "--background-index=false"), {"fallbackFlags": project.flags})
    runs: dict[str, list[Run]] = {"ours": [], "peer": [], "eager": []}
    flips = []
    for repeat in range(repeats):
        run, made = run_ours(server, project.file, text, rounds=2, first_number=1000 * repeat + 1)
        flips += made
        edits = [flip.edit for flip in made]
        runs["ours"].append(run)
        runs["peer"].append(run_peer(peer, project.file, text, edits))
        # clangd has no setting for its debounce, but this extension of the protocol skips it.
        runs["eager"].append(run_peer(peer, project.file, text, edits, wantDiagnostics=True))

    def edit_times(name: str, only_to_safe: bool = False) -> list[float]:
        times = [seconds for run in runs[name] for seconds in run.edit_s]
        pairs = zip(times, flips, strict=True)
        return [one for one, flip in pairs if flip.shown and not (only_to_safe and flip.after == "dependent")]

    if ours := edit_times("ours"):
        theirs = edit_times("peer")
        yield Row("Edit to fresh diagnostics, median", "ms", median(ours), "clangd", median(theirs), 1)
        yield Row("  90th percentile", "ms", _percentile_90(ours), "clangd", _percentile_90(theirs))
        if to_safe := edit_times("ours", only_to_safe=True):
            yield Row("  median, dependent to safe only", "ms", median(to_safe), "clangd", median(theirs))
        yield Row("  median", "ms", median(ours), "clangd, no debounce", median(edit_times("eager")))
        lines = ", ".join(map(str, sorted({flip.edit.line + 1 for flip in flips if flip.shown})))
        yield f"  {len(ours)} of {len(flips)} edits showed a flipped verdict and count, on lines {lines}"
    else:
        yield f"Edit to fresh diagnostics: NOT MEASURED, no candidate in {project.file.name} could be flipped"
    first, peer_first = (median(run.first_s for run in runs[name]) for name in ("ours", "peer"))
    yield Row("Start to first diagnostics", "ms", first, "clangd", peer_first, 6)
    complete = median(run.complete_s for run in runs["ours"])
    yield Row("  to complete diagnostics", "ms", complete, "clangd", peer_first)
    peak, peer_peak = (max(run.peak_bytes for run in runs[name]) for name in ("ours", "peer"))
    yield Row("Peak memory, all processes", "MB", peak, "clangd", peer_peak, 2)


def _seconds(command: Sequence[str | Path], cache: Path) -> float:
    started_at = perf_counter()
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    subprocess.run(command, stdout=subprocess.DEVNULL, env=environment, check=True)
    return perf_counter() - started_at


def _analysis_s(path: Path, project: Project, cache: Path) -> float:
    return _seconds([*_WATTLENS, "analyze", path, *project.flags], cache)


def folder_rows(project: Project, scratch: Path, repeats: int) -> Iterator[Row]:
    cold, cached, peer = [], [], []
    for repeat in range(repeats):
        cache = scratch / f"cache{repeat}"
        cold.append(_analysis_s(project.folder, project, cache))
        cached.append(_analysis_s(project.folder, project, cache))
        peer.append(_seconds([*_LIZARD, project.folder], cache))
    yield Row("Folder, cold", "s", median(cold), "lizard", median(peer), 5)
    yield Row("Folder, cached", "s", median(cached), "lizard", median(peer), 0.5)


def scaling_rows(project: Project, scratch: Path) -> Iterator[Row]:
    """One run of each, from an empty cache and with the program's start included."""
    folder_s, file_s = {}, {}
    for times in (1, _SCALE):
        write_copies(project.folder, scratch / f"times{times}", times)
        folder_s[times] = _analysis_s(scratch / f"times{times}", project, scratch / f"folder-cache{times}")
    yield Row(f"{_SCALE} differing copies of the folder", "s", folder_s[_SCALE], "one copy", folder_s[1], 12)
    text = read_text(project.file)
    for times in (1, _SCALE):
        project.file.write_text(lengthened(text, times), encoding="utf-8")
        file_s[times] = _analysis_s(project.file, project, scratch / f"file-cache{times}")
    measure = f"Each function {_SCALE} times ({line_count(project.file):,} lines)"
    project.file.write_text(text, encoding="utf-8")
    yield Row(measure, "s", file_s[_SCALE], "the file", file_s[1], 12)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--file", help="the file to edit, in the folder; by default that nearest 1,500 lines")
    parser.add_argument("-I", action="append", default=[], dest="include_dirs", type=Path, metavar="DIR")
    parser.add_argument("-D", action="append", default=[], dest="defines", metavar="NAME[=V]")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--only", choices=("editor", "folder", "scaling"), help="measure just these rows")
    return parser


def _file_to_edit(folder: Path, name: str | None) -> Path | None:
    if name:
        return next(
            (path for path in ((folder / name).resolve(), Path(name).resolve()) if path.is_file()), None
        )
    units = [path for path in sources(folder) if not path.suffix.lower().startswith((".h", ".cuh"))]
    return min(units or sources(folder), key=lambda one: abs(line_count(one) - _TYPICAL_LINES), default=None)


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    folder = args.folder.resolve()
    file = _file_to_edit(folder, args.file)
    if file is None or not file.is_relative_to(folder):
        parser.error(f"{args.folder} has no source file {args.file or ''}")
    if args.repeats < 1:
        parser.error("--repeats must be 1 or more")
    clangd = next(filter(None, map(shutil.which, ("clangd-19", "clangd"))), "")
    if not clangd and args.only in (None, "editor"):
        parser.error("clangd is not on PATH")
    with tempfile.TemporaryDirectory(prefix="wattlens-bench-") as name:
        scratch = Path(name).resolve()
        copy = scratch / "project"
        copy_project(folder, copy)

        def copied(path: Path) -> Path:
            return copy / path.relative_to(folder) if path.is_relative_to(folder) else path

        include_dirs = [str(copied(path.resolve())) for path in args.include_dirs]
        project = Project(copy, copied(file), include_dirs, args.defines)
        files = sources(copy)
        print(f"{args.folder}: {len(files)} files, {line_count(*files):,} lines", end="; ")
        print(f"{file.name}: {line_count(file):,} lines", end="; ")
        print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}\n")
        print(_columns("Measure", "wattlens", "Peer", "", "Ratio", "Target"))
        parts = {
            "editor": editor_rows(project, clangd, args.repeats),
            "folder": folder_rows(project, scratch, args.repeats),
            "scaling": scaling_rows(project, scratch),
        }
        for part in [args.only] if args.only else parts:
            for row in parts[part]:
                print(row, flush=True)


if __name__ == "__main__":
    main()
