"""Fuzzes the readers, one after another, and fails if any input crashed one or took too long.

    python fuzz/run.py [TARGET...] [--seconds 600]
    python fuzz/run.py TARGET --replay build/fuzz/TARGET/faults/NAME

The inputs that reached new code stay in build/fuzz, and the next run starts from them.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from targets import NAMES, ROOT, load

# A backstop for native code, which the engine's limit on processor time cannot interrupt.
_STUCK_S = 300
_MOST_MB = 2048


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(NAMES))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--out", type=Path, default=ROOT / "build" / "fuzz")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one input, without the fuzzer")
    args = parser.parse_args()
    if unknown := set(args.targets) - set(NAMES):
        parser.error(f"there is no target {', '.join(sorted(unknown))}; expected {', '.join(NAMES)}")
    if args.replay:
        if len(args.targets) != 1:
            parser.error("--replay needs one target")
        with tempfile.TemporaryDirectory() as scratch:
            load(args.targets[0]).check(args.replay.read_bytes(), Path(scratch))
        return 0
    print("| Target | Seconds | Processor seconds | Executions | Edges | Faults |\n|---|---|---|---|---|---|")
    are_clean = [_fuzz(name, args.out / name, args.seconds) for name in args.targets or NAMES]
    return 0 if all(are_clean) else 1


def _fuzz(name: str, folder: Path, seconds: int) -> bool:
    corpus, faults, log = folder / "corpus", folder / "faults", folder / "log.txt"
    shutil.rmtree(faults, ignore_errors=True)
    faults.mkdir(parents=True)
    target = load(name)
    if not corpus.exists():
        seeds = [seed for seed in target.seeds() if len(seed) <= target.MOST_BYTES]
        corpus.mkdir()
        for seed in seeds:
            (corpus / hashlib.sha256(seed).hexdigest()).write_bytes(seed)
    options = {
        "max_total_time": seconds,
        "max_len": target.MOST_BYTES,
        "timeout": _STUCK_S,
        "report_slow_units": _STUCK_S,
        "rss_limit_mb": _MOST_MB,
        "artifact_prefix": f"{faults}/",
        "print_final_stats": 1,
    }
    engine = [sys.executable, str(Path(__file__).with_name("engine.py")), name, str(folder), str(corpus)]
    started_s, before = time.monotonic(), os.times()
    with log.open("w") as output:
        command = [*engine, *(f"-{option}={value}" for option, value in options.items())]
        status = subprocess.run(command, stdout=output, stderr=output).returncode
    after, printed = os.times(), log.read_text(errors="replace")
    processor_s = after.children_user + after.children_system - before.children_user - before.children_system
    executions, edges = (
        int(["0", *re.findall(pattern, printed)][-1])
        for pattern in (r"executed_units: (\d+)", r" cov: (\d+)")
    )
    found = sorted(path for path in faults.iterdir() if not path.suffix)
    figures = (time.monotonic() - started_s, processor_s, executions, edges, len(found))
    print(f"| {name} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |", flush=True)
    for path in found:
        print(f"fault: {path}", file=sys.stderr)
    if status:
        print(f"{name}: the fuzzer ended with status {status}; see {log}", file=sys.stderr)
    return not found and not status


if __name__ == "__main__":
    sys.exit(main())
