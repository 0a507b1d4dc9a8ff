"""Has `wattlens analyze` read whole code bases in one run, and watches the memory of all its processes.

    python benchmarks/scale.py PATH... [--cores 64]

It fails if the run fails, a file gets an internal error, or the processes together take 1 GB.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

_MOST_MB = 1000
_LOOK_EVERY_S = 0.1
# The command line as it is, on a machine that claims to have so many cores.
_WITH_CORES = """
import os, sys
cores = set(range(int(sys.argv.pop(1))))
os.sched_getaffinity = lambda _: cores
from wattlens.cli.main import main
sys.exit(main())
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--cores", type=int, help="as if the machine had so many")
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep the findings, as JSON")
    args = parser.parse_args()
    start = ["-c", _WITH_CORES, str(args.cores)] if args.cores else ["-m", "wattlens"]
    command = [sys.executable, *start, "analyze", "--no-cache", "--format", "json", *map(str, args.paths)]
    with tempfile.TemporaryFile() as output:
        started_s = time.monotonic()
        process = subprocess.Popen(command, stdout=output)
        peak_mb, processes = _watch(process)
        elapsed_s = time.monotonic() - started_s
        output.seek(0)
        printed = output.read()
    if process.returncode:
        print(f"wattlens ended with status {process.returncode}", file=sys.stderr)
        return 1
    if args.save:
        args.save.write_bytes(printed)
    files = json.loads(printed)["files"]
    print("| Code | Files | Lines | Loops | Problems |\n|---|---|---|---|---|")
    for path in args.paths:
        print(_row(path, [file for file in files if Path(file["path"]).is_relative_to(path)]))
    used = os.times()
    print(
        f"\n{elapsed_s:.0f} s, {used.children_user + used.children_system:.0f} s of processor time, "
        f"up to {processes} processes, {peak_mb:.0f} MB at the peak"
    )
    failed = [file["path"] for file in files for one in file["problems"] if one["code"] == "internal-error"]
    for path in failed:
        print(f"internal error: {path}", file=sys.stderr)
    return 1 if failed or peak_mb >= _MOST_MB else 0


def _watch(process: subprocess.Popen[bytes]) -> tuple[float, int]:
    """The most resident memory, with shared pages counted in each process; and the most processes."""
    root, peak_bytes, most = psutil.Process(process.pid), 0, 0
    while process.poll() is None:
        sizes = []
        for one in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                sizes.append(one.memory_info().rss)
        peak_bytes, most = max(peak_bytes, sum(sizes)), max(most, len(sizes))
        time.sleep(_LOOK_EVERY_S)
    return peak_bytes / 1e6, most


def _row(path: Path, files: list[dict[str, Any]]) -> str:
    sources = [Path(file["path"]) for file in files]
    lines = sum(source.read_bytes().count(b"\n") for source in sources if source.is_file())
    codes = Counter(problem["code"] for file in files for problem in file["problems"])
    problems = ", ".join(f"{count} {code}" for code, count in codes.most_common()) or "none"
    loops = sum(len(file["loops"]) for file in files)
    return f"| {path.name} | {len(files):,} | {lines:,} | {loops:,} | {problems} |"


if __name__ == "__main__":
    sys.exit(main())
