"""`wattlens analyze`."""

from __future__ import annotations

import argparse
import gc
import os
import re
import sys
from pathlib import Path

from wattlens.batch import analyze_all
from wattlens.estimate.device import load_device
from wattlens.report.json_report import render_json
from wattlens.report.table import render_table
from wattlens.settings import Settings, project_settings
from wattlens.size_names import canonical, names_of
from wattlens.source.size_text import SIZE_NAME, parse_size

_BAR_WIDTH = 30


def _size(text: str) -> tuple[str, int]:
    name, equals, value = text.partition("=")
    if not equals or not re.fullmatch(SIZE_NAME, name.strip()):
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE, such as n=1920*1080")
    try:
        return name.strip(), parse_size(value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def register(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "analyze", help="rank the loops of files and folders by what a GPU would save"
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a source file, or a folder to search"
    )
    parser.add_argument(
        "--device", metavar="ID|FILE", help="see `wattlens devices`; the default is jetson-orin-nano"
    )
    parser.add_argument(
        "--set", action="append", default=[], type=_size, metavar="NAME=VALUE", help="give a size a value"
    )
    parser.add_argument(
        "-I", action="append", default=[], dest="include", metavar="DIR", help="search DIR for headers"
    )
    parser.add_argument(
        "-D", action="append", default=[], dest="define", metavar="NAME[=V]", help="define a macro"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument(
        "--all", action="store_true", help="also list the nests that are no candidates, with the reason"
    )
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write the cache on disk")
    parser.set_defaults(run=run)


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty() and total > 1:
        bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, ".")
        print(
            f"\r[{bar}] {done}/{total} files" if done < total else "\r\033[K",
            end="",
            file=sys.stderr,
            flush=True,
        )


def run(args: argparse.Namespace) -> int:
    # Analysis makes many long-lived objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(200_000, 30, 100)
    settings = Settings(args.device, dict(args.set), tuple(args.include), tuple(args.define))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    findings = analyze_all(args.paths, settings, not args.no_cache, cores, _show_progress)
    estimates = (loop.estimate for file in findings.files for loop in file.loops if loop.estimate)
    known = {name for estimate in estimates for name, size in estimate.sizes.items() if size.origin == "set"}
    for name in settings.sizes:
        if not any(canonical(name) in names_of(full) for full in known):
            print(f"wattlens: no estimate has an open size named '{name}'", file=sys.stderr)
    if args.format == "json":
        print(render_json(findings))
    else:
        device = load_device(settings.over(project_settings(args.paths[0])).device)
        print(render_table(findings, device, args.all))
    return 0
