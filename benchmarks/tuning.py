"""Sets what `wattlens tune` finds beside gcc and clang with Polly, with one thread count on all sides.

Without loops, it takes the static control parts of the project's suite, and times all sides in the tuner's harness.
A named loop must lie in a program whose last line of output is the loop's seconds. Each side is then that whole
program, with the winner applied to a copy of it.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wattlens.settings import Settings
from wattlens.target_settings import LOCAL, TargetSettings
from wattlens_trainer.datasets.suite import suite_samples
from wattlens_trainer.profile.progress import Progress
from wattlens_trainer.profile.supervision import supervised
from wattlens_trainer.targets.link import connected
from wattlens_trainer.tune.bench import Bench
from wattlens_trainer.tune.screening import time_original
from wattlens_trainer.tune.subject import subject_at

FLAGS = ("-O3", "-march=native")
CLANG = shutil.which("clang-19") or "clang"
MOST_RUNS, ENOUGH_S = 5, 4.0


class Task(NamedTuple):
    name: str
    text: str
    line: int
    sizes: dict[str, int]
    home: Path | None = None
    """Of a whole program."""


def peers(threads: int) -> dict[str, list[tuple[str, ...]]]:
    """Each gets its own way of finding threads. GCC's can slow a loop, so the faster of its two builds counts."""
    polly = ["-polly", *["-polly-parallel", f"-polly-num-threads={threads}"] * (threads > 1)]
    return {
        "gcc": [("gcc",), *[("gcc", f"-ftree-parallelize-loops={threads}")] * (threads > 1)],
        "Polly": [(CLANG, *(word for option in polly for word in ("-mllvm", option)))],
    }


def tasks(loops: Sequence[str]) -> Iterator[Task]:
    for file, _, line in (loop.rpartition(":") for loop in loops):
        yield Task(Path(file).stem, Path(file).read_text(), int(line), {}, Path(file).parent.resolve())
    for sample in () if loops else suite_samples():
        yield Task(sample.name, sample.text, sample.line, dict(sample.sizes[-1]))


def tune(source: Path, task: Task, *options: str) -> Any:
    (source.parent / "wattlens.toml").write_text(f'[target]\nflags = "{" ".join(FLAGS)}"\n')
    sizes = (f"--set={name}={value}" for name, value in task.sizes.items())
    command = [
        sys.executable,
        "-m",
        "wattlens",
        "tune",
        f"{source}:{task.line}",
        "--format=json",
        *sizes,
        *options,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    return json.loads(done.stdout or "{}") | {"error": done.stderr.strip().rpartition("\n")[2]}


def built(source: Path, compiler: Sequence[str], options: Sequence[str]) -> Path:
    program = source.with_name("program")
    subprocess.run([*compiler, *FLAGS, "-fopenmp", "-w", source, *options, "-o", program, "-lm"], check=True)
    return program


def outputs(source: Path, options: Sequence[str]) -> tuple[list[bytes], bytes]:
    """All that it prints but its time."""
    done = subprocess.run(
        [built(source, ["gcc", "-ffp-contract=off"], options)], capture_output=True, check=True
    )
    return done.stdout.splitlines()[:-1], done.stderr


def program_s(source: Path, compiler: Sequence[str], options: Sequence[str], threads: int) -> float:
    """The median of a few runs, or of one that is long."""
    program, times = built(source, compiler, options), list[float]()
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_S:
        started = os.times().elapsed
        environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
        times.append(float(subprocess.check_output([program], env=environment).split()[-1]))
        if os.times().elapsed - started > ENOUGH_S:
            break
    return statistics.median(times)


def harness_s(source: Path, task: Task, compiler: Sequence[str]) -> float:
    subject = subject_at(
        source, task.line, None, Settings(sizes=task.sizes), only=False, may_reorder=False, heeds_pragmas=bool
    )
    target = TargetSettings(host=LOCAL, prefix=("env", f"WATTLENS_CC={compiler[0]}"))
    with supervised() as scratch, connected(target) as link:
        bench = Bench(link, subject, target, (*FLAGS, *compiler[1:]), Progress(), scratch)
        return statistics.median(time_original(subject, bench, 1.0)[0].time_s for _ in range(MOST_RUNS))


def compare(task: Task, source: Path, args: argparse.Namespace, threads: int) -> dict[str, float] | None:
    reading = [*shlex.split(args.flags), *([f"-I{task.home}"] if task.home else [])]
    building = [*reading, *args.link]
    report = tune(source, task, f"--threads={threads}", f"--budget={args.budget}", "--apply", *reading)
    if "refusal" in report and not task.home:
        print(f"{task.name}: {report['error']}", file=sys.stderr)
        return None

    def seconds(compiler: Sequence[str]) -> float:
        return (
            program_s(source, compiler, building, threads) if task.home else harness_s(source, task, compiler)
        )

    # A search that failed leaves the loop as it was, and counts as that.
    is_a_gain = report.get("is_a_gain", False)
    tuned_s = report["best"]["time_s"] if is_a_gain and not task.home else seconds(["gcc"])
    checking = [*building, *shlex.split(args.check_flags)] if args.check_flags and task.home else None
    printed = checking and outputs(source, checking)
    source.write_text(task.text)
    if checking and printed != outputs(source, checking):
        raise SystemExit(f"{task.name}: the tuned program prints other results")
    times = {name: min(map(seconds, compilers)) for name, compilers in peers(threads).items()}
    gains = {name: time_s / tuned_s for name, time_s in times.items()}
    figures = [f"{time_s:.4g}" for time_s in (*times.values(), tuned_s)] + [
        f"{gain:.2f}" for gain in gains.values()
    ]
    winner = report["best"]["text"] if is_a_gain else "no gain" if report.get("best") else report["error"]
    print(
        task.name,
        threads,
        *figures,
        len(report.get("trials", ())),
        round(report.get("elapsed_s", 0)),
        winner,
        sep="\t",
        flush=True,
    )
    return gains


def against_exhaustive(task: Task, source: Path, args: argparse.Namespace, threads: int) -> None:
    """Each winner is timed again beside the original, so that neither gains from a lucky trial."""
    reading = [f"--threads={threads}", *shlex.split(args.flags), f"-I{task.home or source.parent}"]
    few = tune(source, task, f"--trials={args.trials}", "--fresh", *reading)
    every = tune(source, task, "--exhaustive", "--fresh", *reading)
    if not (few.get("best") and every.get("best")):
        print(f"{task.name}: {every['error']}", file=sys.stderr)
        return
    ratio = every["speedup"]["value"] / few["speedup"]["value"]
    times = {one["text"]: one["time_s"] for one in every["trials"] if one["time_s"]}
    in_table = times.get(few["best"]["text"], float("inf")) / min(times.values())
    print(
        task.name,
        threads,
        len(every["trials"]),
        f"{ratio:.3f}",
        f"{in_table:.3f}",
        few["best"]["text"],
        every["best"]["text"],
        sep="\t",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("loops", nargs="*", metavar="FILE:LINE")
    add("--flags", default="", help="-I and -D options, with full paths")
    add("--link", action="append", default=[], metavar="FILE", help="another source of each program")
    add("--check-flags", help="with these, each program prints its results, which tuning must not change")
    add("--budget", type=float, default=60)
    add("--threads", type=int, action="append", help="by default 1, and then all")
    add("--trials", type=int, help="set a search of so many trials against an exhaustive one")
    args = parser.parse_args()
    if args.trials:
        print("loop\tthreads\tvariants\ttime over the best's, retimed\tin the exhaustive table\tfound\tbest")
    else:
        print("loop\tthreads\tgcc s\tPolly s\ttuned s\tover gcc\tover Polly\ttrials\ttook s\twinner")
    for threads in args.threads or sorted({1, os.cpu_count() or 1}):
        found = []
        for task in tasks(args.loops):
            with tempfile.TemporaryDirectory() as folder:
                source = Path(folder, f"{task.name}.c")
                source.write_text(task.text)
                found.append((against_exhaustive if args.trials else compare)(task, source, args, threads))
        if gains := list(filter(None, found)):
            means = ", ".join(
                f"{statistics.geometric_mean(one[peer] for one in gains):.2f} over {peer}"
                for peer in gains[0]
            )
            print(f"Geometric mean of {len(gains)} loops on {threads} threads: {means}", flush=True)


if __name__ == "__main__":
    main()
