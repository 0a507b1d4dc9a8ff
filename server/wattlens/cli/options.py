"""The options that every command which reads sources has."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable, Sequence

from wattlens.settings import Settings, is_call_rate
from wattlens.source.size_text import SIZE_NAME, parse_size


def _size(text: str) -> tuple[str, int]:
    name, equals, value = text.partition("=")
    if not equals or not re.fullmatch(SIZE_NAME, name.strip()):
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE, such as n=1920*1080")
    try:
        return name.strip(), parse_size(value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def number(expected: str, is_allowed: Callable[[float], bool], unit: str = "") -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text.removesuffix(unit))
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and is_allowed(value)):
            raise argparse.ArgumentTypeError(f"expected {expected}, not '{text}'")
        return value

    return parse


call_rate = number("a number of calls a second, above 0", is_call_rate)


def add_source_options(parser: argparse.ArgumentParser, more_formats: Sequence[str] = ()) -> None:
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
    parser.add_argument("--format", choices=("text", "json", *more_formats), default="text")


def settings_of(args: argparse.Namespace) -> Settings:
    return Settings(args.device, dict(args.set), tuple(args.include), tuple(args.define))
