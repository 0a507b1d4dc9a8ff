"""`wattlens kernels suitability`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from wattlens.cli.options import add_source_options, settings_of
from wattlens.source.limits import REFUSALS


def register(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "suitability",
        help="predict whether a CPU or a GPU suits each kernel, and which",
        description="Predicts the fastest device for each kernel: among your own after `wattlens train --only "
        "suitability`, and until then among 15 public CPUs and GPUs.",
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a source file, or a folder to search"
    )
    parser.add_argument("--all", action="store_true", help="rank every device for each kernel")
    parser.add_argument(
        "--shipped", action="store_true", help="use the shipped model even if you have your own"
    )
    add_source_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from wattlens.batch import analyze_all
    from wattlens.estimate.onnx_model import UnusableModelError
    from wattlens.report.json_report import SCHEMA, plain
    from wattlens.report.suitability_report import render_suitability
    from wattlens.report.table import problem_lines
    from wattlens.report.terminal import printable
    from wattlens.suitability.choices import choices_of
    from wattlens.suitability.model import own_suitability, shipped_suitability

    settings = settings_of(args)
    findings = analyze_all(args.paths, settings)
    problems = problem_lines(findings)
    try:
        model = (None if args.shipped else own_suitability(args.paths[0])) or shipped_suitability()
    except UnusableModelError as error:
        model = shipped_suitability()
        problems.append(f"wattlens: {error}. The shipped suitability model is used instead")
    choices = choices_of(findings, model, settings)
    is_unreadable = any(note.code in REFUSALS for file in findings.files for note in file.problems)
    if not (choices or is_unreadable):
        problems.append("wattlens: there is no __global__ or __kernel function here")
    if args.format == "json":
        described = {"path": str(model.path), **plain(model.description)}
        answer = {
            "device": findings.device,
            "model": described,
            "kernels": plain(choices),
            "problems": problems,
        }
        print(json.dumps({"schema": SCHEMA, **answer}, allow_nan=False))
    elif choices:
        print(render_suitability(choices, model, findings.device, args.all))
    for problem in problems:
        print(printable(problem), file=sys.stderr)
    return 0 if any(choice.ranking for choice in choices) and not is_unreadable else 1
