"""The `wattlens` command. Exit status: 0 done, 1 the job failed or was refused, 2 wrong usage."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Mapping, Sequence

from wattlens.cli import analyze, devices, kernels, port, schedule, survey
from wattlens.errors import InputError

_BUILT_IN = ("analyze", "devices", "kernels", "port", "schedule", "serve", "survey")


def _serve(_: argparse.Namespace) -> int:
    from wattlens.lsp.server import serve

    serve()
    return 0


def make_parser(
    is_complete: bool = True,
) -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    """The parser and its commands. Without `is_complete`, only the built-in ones."""
    parser = argparse.ArgumentParser(
        prog="wattlens",
        description="Which loops can move to the GPU, how much energy that saves, and how much work it is.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    analyze.register(commands)
    port.register(commands)
    kernels.register(commands)
    devices.register(commands)
    schedule.register(commands)
    survey.register(commands)
    serve = commands.add_parser("serve", help="run the language server on standard input and output")
    serve.add_argument("--stdio", action="store_true", help="accepted for the clients that always pass it")
    serve.set_defaults(run=_serve)
    if is_complete:
        from importlib.metadata import entry_points, version

        parser.add_argument("--version", action="version", version=f"wattlens {version('wattlens')}")
        for entry_point in entry_points(group="wattlens.commands"):
            entry_point.load()(commands)
    return parser, commands.choices


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    # Reading package metadata is slow, and the built-in commands do not need it.
    parser, commands = make_parser(not arguments or arguments[0] not in _BUILT_IN)
    command = commands.get(arguments[0]) if arguments else None
    if command is None or command.get_default("program") is None:
        return parser.parse_args(arguments)
    # For a command that runs a program, what follows `--` is that program's, options and all.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    args = command.parse_intermixed_args(arguments[1:end])
    args.program = tuple(arguments[end + 1 :])
    return args


def main(argv: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    args = _parse(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = args.run(args)
        if not sys.stdout.closed:
            sys.stdout.flush()
    except InputError as error:
        print(f"wattlens: {error}", file=sys.stderr)
        return 2 if args.run in (analyze.run, devices.run) else 1
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    return status
