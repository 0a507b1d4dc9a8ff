"""`wattlens analyze`."""

from __future__ import annotations

import argparse
import gc
import sys
from dataclasses import replace
from pathlib import Path

from wattlens.batch import analyze_all, core_count
from wattlens.cli.options import add_source_options, call_rate, settings_of
from wattlens.errors import InputError
from wattlens.estimate.device import load_device
from wattlens.report.device_label import DeviceLabel
from wattlens.report.json_report import render_json
from wattlens.report.table import render_table
from wattlens.settings import project_settings
from wattlens.size_names import LAUNCH_SHAPE_NAMES, canonical, names_of

_BAR_WIDTH = 30


def register(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "analyze", help="rank the loops of files and folders by what a GPU would save"
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a source file, or a folder to search"
    )
    add_source_options(parser, ("sarif", "html"))
    parser.add_argument(
        "--all", action="store_true", help="also list the nests that are no candidates, with the reason"
    )
    parser.add_argument(
        "--rate", type=call_rate, metavar="HZ", help="calls a second, for the watts that measured ports save"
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
    if args.format == "html" and sys.stdout.isatty():
        raise InputError("--format html writes a page of several megabytes: add > report.html")
    # Analysis makes many long-lived objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(200_000, 30, 100)
    settings = replace(settings_of(args), call_rate=args.rate)
    findings = analyze_all(args.paths, settings, not args.no_cache, core_count(), _show_progress)
    priced = [loop.estimate.sizes for file in findings.files for loop in file.loops if loop.estimate]
    priced += [kernel.sizes for file in findings.files for kernel in file.kernels]
    known = {name for sizes in priced for name, size in sizes.items() if size.origin == "set"}
    if any(file.kernels for file in findings.files):
        known |= LAUNCH_SHAPE_NAMES
    for name in settings.sizes:
        if not any(canonical(name) in names_of(full) for full in known):
            print(f"wattlens: no estimate has an open size named '{name}'", file=sys.stderr)
    if args.format == "json":
        print(render_json(findings))
        return 0
    if args.format == "html":
        # Imported here, so that the other formats start without it.
        from wattlens.survey.report import html_report

        print(html_report(findings, settings, args.paths[0], _show_progress))
        return 0
    device = load_device(settings.over(project_settings(args.paths[0])).device)
    if args.format == "sarif":
        from wattlens.report.sarif import render_sarif, source_root

        print(render_sarif(findings, DeviceLabel.of(device), source_root(args.paths[0])))
    else:
        print(render_table(findings, device, args.all))
    return 0
