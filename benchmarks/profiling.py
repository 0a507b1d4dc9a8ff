"""Measures what profiling costs, beside the native program and Callgrind. Linux only."""

from __future__ import annotations

import argparse
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from profiling_runs import BenchmarkError, Subject

_PROGRAMS = Path(__file__).resolve().parent / "programs"
_LARGER = 10
_FEWEST_PROGRAMS, _SHORTEST_S = 10, 1.0
_MOST_FOR_HOTSPOTS, _MOST_FOR_FEATURES, _MOST_EXTRA_MB = 1.3, 10, 256
_LEGEND = f"""\
Hotspots, All features and Callgrind are run times over the native one. All features is both runs together.
Extra is the higher peak resident memory of the two runs less the native one, at that scale and at {_LARGER} times it.
Command is all of `wattlens profile`, with builds and analysis; its memory is that of its largest process.
"""


class Result(NamedTuple):
    name: str
    scale: float
    native_s: float
    hotspots: float
    features: float
    callgrind: float
    extra_mb: float
    larger_extra_mb: float | None
    command_s: float
    command_mb: float

    def __str__(self) -> str:
        ratios = (f"{self.hotspots:.2f}×", f"{self.features:.1f}×", f"{self.callgrind:.1f}×")
        memory = ("-" if mb is None else f"{mb:.0f} MB" for mb in (self.extra_mb, self.larger_extra_mb))
        command = f"{self.command_s:.1f} s", f"{self.command_mb:.0f} MB"
        return _columns(self.name, f"{self.scale:g}", f"{self.native_s:.2f} s", *ratios, *memory, *command)


def _columns(name: str, *cells: str) -> str:
    widths = (6, 9, 10, 14, 11, 8, 11, 9, 8)
    return f"{name:<15}" + "".join(f"{cell:>{width}}" for cell, width in zip(cells, widths, strict=False))


def measure(source: Path, folder: Path, scale: float | None, repeats: int, with_larger: bool) -> Result:
    subject = Subject(source, folder)
    # On a fast machine the input grows until the program runs long enough.
    scale = scale or max(1, math.ceil(12 * _SHORTEST_S / subject.native(1).seconds) / 10)
    ways = (subject.native, subject.hotspots, subject.probes)
    # Taking turns spreads a change in the machine's speed over all three.
    rounds = [[way(scale) for way in ways] for _ in range(repeats)]
    native_s, hotspots_s, probes_s = (
        median(one.seconds for one in runs) for runs in zip(*rounds, strict=True)
    )
    callgrind, command = subject.callgrind(scale), subject.command(scale)
    larger = [way(_LARGER * scale).peak_bytes for way in ways] if with_larger else None
    return Result(
        source.name,
        scale,
        native_s,
        hotspots_s / native_s,
        (hotspots_s + probes_s) / native_s,
        callgrind.seconds / native_s,
        max(_extra_mb([run.peak_bytes for run in runs]) for runs in rounds),
        _extra_mb(larger) if larger else None,
        command.seconds,
        command.peak_bytes / 1e6,
    )


def _extra_mb(peak_bytes: Sequence[int]) -> float:
    return (max(peak_bytes[1:]) - peak_bytes[0]) / 1e6


def verdicts(results: Sequence[Result]) -> Iterator[str]:
    def verdict(target: str, found: str, is_met: bool) -> str:
        return f"{target:<50}{found:<30}{'met' if is_met else 'MISSED'}"

    def worst(target: str, values: Sequence[float], unit: str, most: float) -> str:
        value, name = max(zip(values, (one.name for one in results), strict=True))
        return verdict(target, f"at most {value:.3g}{unit} ({name})", value <= most)

    long = sum(one.native_s >= _SHORTEST_S for one in results)
    yield verdict(
        f"{_FEWEST_PROGRAMS} programs that run a second or more", str(long), long >= _FEWEST_PROGRAMS
    )
    hotspots = [one.hotspots for one in results]
    yield worst(f"Hotspots ≤ {_MOST_FOR_HOTSPOTS}× native, on each", hotspots, "×", _MOST_FOR_HOTSPOTS)
    mean = geometric_mean(one.features for one in results)
    target = f"All features ≤ {_MOST_FOR_FEATURES}× native, in geometric mean"
    yield verdict(target, f"{mean:.2f}×", mean <= _MOST_FOR_FEATURES)
    peer = geometric_mean(one.callgrind for one in results)
    yield verdict("Faster than Callgrind, in geometric mean", f"{mean:.1f}× against {peer:.1f}×", mean < peer)
    faster = sum(one.features < one.callgrind for one in results)
    yield verdict("Faster than Callgrind, on each", f"{faster} of {len(results)}", faster == len(results))
    target = f"Extra memory ≤ {_MOST_EXTRA_MB} MB"
    yield worst(target, [one.extra_mb for one in results], " MB", _MOST_EXTRA_MB)
    larger = [one.larger_extra_mb for one in results if one.larger_extra_mb is not None]
    target += f" at {_LARGER} times the input"
    yield worst(target, larger, " MB", _MOST_EXTRA_MB) if larger else f"{target:<50}NOT MEASURED"


def _measure_or_explain(args: argparse.Namespace, source: Path) -> Result | str:
    with tempfile.TemporaryDirectory(prefix="wattlens-bench-") as scratch:
        try:
            return measure(source, Path(scratch).resolve(), args.scale, args.repeats, not args.no_larger)
        except BenchmarkError as error:
            return f"{source.name:<15}FAILED, {error}"


def main() -> int:
    sources = {path.stem: path for path in sorted(_PROGRAMS.glob("*.c*"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help=f"some of {', '.join(sources)}; by default all")
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs to take the median of; Callgrind has one"
    )
    parser.add_argument("--scale", type=float, help="the input's size; by default enough for a second")
    parser.add_argument(
        "--no-larger", action="store_true", help=f"skip the runs at {_LARGER} times the input"
    )
    parser.add_argument("--jobs", type=int, default=1, help="programs to measure at once; more add noise")
    args = parser.parse_args()
    if unknown := set(args.programs) - set(sources):
        parser.error(f"there is no program {min(unknown)}")
    if min(args.repeats, args.jobs) < 1 or (args.scale is not None and args.scale <= 0):
        parser.error("--repeats, --jobs and --scale must be above 0")
    if missing := [tool for tool in ("gcc", "g++", "valgrind") if not shutil.which(tool)]:
        parser.error(f"{missing[0]} is not on PATH")
    print(f"Profiling at -O2; {len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}\n{_LEGEND}")
    heads = ("Scale", "Native", "Hotspots", "All features", "Callgrind", "Extra", f"Extra {_LARGER}×")
    print(_columns("Program", *heads, "Command", "Memory"))
    names, results = args.programs or list(sources), []
    with ProcessPoolExecutor(args.jobs) as pool:
        for found in pool.map(partial(_measure_or_explain, args), [sources[name] for name in names]):
            print(found, flush=True)
            results += [found] if isinstance(found, Result) else []
    failures = len(names) - len(results)
    if failures:
        print(f"\n{failures} failed, so no target is judged.")
        return 1
    ratios = zip(*((one.hotspots, one.features, one.callgrind) for one in results), strict=True)
    print(_columns("Geometric mean", "", "", *(f"{geometric_mean(column):.2f}×" for column in ratios)))
    print("\nEvery run printed its program's checksum.", *verdicts(results), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
