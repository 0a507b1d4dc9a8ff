"""`wattlens survey`."""

from __future__ import annotations

import argparse
import gc
import json
import os
import sys


def register(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "answer an editor's requests about a whole workspace, as lines of JSON"
    parser = commands.add_parser("survey", help=summary, description=summary)
    parser.add_argument("--background", action="store_true", help="give way to other processes")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    # Imported here, so that the other commands start without it.
    from wattlens.survey.service import answer_all

    if args.background:
        os.nice(10)
    gc.set_threshold(200_000, 30, 100)
    requests = (line.decode(errors="replace") for line in sys.stdin.buffer)
    answer_all(requests, lambda message: print(json.dumps(message, allow_nan=False), flush=True))
    return 0
