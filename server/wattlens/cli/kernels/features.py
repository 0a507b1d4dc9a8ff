"""`wattlens kernels features`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from wattlens.cli.options import add_source_options, settings_of
from wattlens.source.limits import REFUSALS


def register(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser("features", help="count the 23 static features of each kernel")
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a CUDA, OpenCL or .ll file, or a folder of sources",
    )
    parser.add_argument("--llvm", action="store_true", help="compile with clang, and count in its LLVM IR")
    add_source_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from wattlens.findings import Findings
    from wattlens.report.features_report import render_features
    from wattlens.report.json_report import SCHEMA, plain
    from wattlens.report.table import problem_lines
    from wattlens.report.terminal import printable
    from wattlens.suitability.kernel_features import gather

    found = gather(args.paths, settings_of(args), args.llvm)
    problems = [*problem_lines(Findings("", found.files)), *found.errors]
    is_unreadable = any(note.code in REFUSALS for file in found.files for note in file.problems)
    if not (found.kernels or found.errors or is_unreadable):
        problems.append("wattlens: there is no __global__ or __kernel function here")
    if args.format == "json":
        print(json.dumps({"schema": SCHEMA, "kernels": plain(found.kernels), "problems": problems}))
    elif found.kernels:
        print(render_features(found.kernels))
    for problem in problems:
        print(printable(problem), file=sys.stderr)
    return 1 if found.errors or is_unreadable or not found.kernels else 0
