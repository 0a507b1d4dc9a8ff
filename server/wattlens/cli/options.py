"""The options that every command which reads sources has."""

from __future__ import annotations

import argparse
import re

from wattlens.settings import Settings
from wattlens.source.size_text import SIZE_NAME, parse_size


def _size(text: str) -> tuple[str, int]:
    name, equals, value = text.partition("=")
    if not equals or not re.fullmatch(SIZE_NAME, name.strip()):
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE, such as n=1920*1080")
    try:
        return name.strip(), parse_size(value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_source_options(parser: argparse.ArgumentParser) -> None:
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


def settings_of(args: argparse.Namespace) -> Settings:
    return Settings(args.device, dict(args.set), tuple(args.include), tuple(args.define))
