"""`wattlens train`. Every start of the command line imports this, so the heavy imports wait until it runs."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path

from wattlens.errors import InputError
from wattlens.shipped import MODELS_DIR

DEFAULT_OUT = Path(".wattlens/models")
DEFAULT_NESTS = 2500
FEWEST_NESTS = 20
_LARGEST_SEED = 2**32 - 1
_PACKAGES = {"cnn": ("onnx", "torch"), "effort": ("onnx", "skl2onnx", "sklearn")}


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "train",
        help="train the CNN and the effort model",
        description="Train the CNN and the effort model, and score them on code that they have not seen. "
        "Needs the extra 'train'. The shipped models stay as they are unless --out names their folder.",
    )
    parser.add_argument(
        "--out", type=Path, default=DEFAULT_OUT, metavar="DIR", help="where to write (default: %(default)s)"
    )
    parser.add_argument("--only", choices=tuple(_PACKAGES), help="train this model alone")
    parser.add_argument(
        "--seed",
        type=_whole_number(0, _LARGEST_SEED),
        default=0,
        metavar="N",
        help="the same seed gives the same models (default: %(default)s)",
    )
    parser.add_argument(
        "--nests",
        type=_whole_number(FEWEST_NESTS, 1_000_000),
        default=DEFAULT_NESTS,
        metavar="N",
        help="how many nests to generate for the CNN; fewer is quicker (default: %(default)s)",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: %(default)s")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    models = [args.only] if args.only else list(_PACKAGES)
    _require_packages(models)
    try:
        # Find out now, not after minutes of training, whether the folder can be written.
        args.out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=args.out).close()
    except OSError as error:
        raise InputError(f"{args.out}: cannot write the models there: {error.strerror}") from error

    scores = {model: _train(model, args) for model in models}
    if args.format == "json":
        print(json.dumps({"schema": 1, "out": str(args.out), "seed": args.seed, "models": scores}, indent=2))
    else:
        print(*_outline(scores), f"\nWrote the models to {args.out}.", sep="\n")
        if args.out.resolve() != MODELS_DIR.resolve():
            print(f"To use them, copy the files over the shipped ones in {MODELS_DIR}.")
    return 0


def _train(model: str, args: argparse.Namespace) -> dict[str, object]:
    def progress(step: str) -> None:
        print(f"{model}: {step}", file=sys.stderr, flush=True)

    if model == "cnn":
        from wattlens_trainer.training.cnn import train_cnn

        return train_cnn(args.out, args.seed, args.nests, progress)

    from wattlens_trainer.training.effort import train_effort

    progress("scoring on held-out applications, then fitting on all")
    return train_effort(args.out, args.seed)


def _require_packages(models: list[str]) -> None:
    missing = sorted({name for model in models for name in _PACKAGES[model] if find_spec(name) is None})
    if missing:
        raise InputError(
            f"training needs the extra 'train' (missing: {', '.join(missing)}); "
            "install it from a clone with: pip install '.[train]'"
        )


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least} to {most}, not '{text}'")
        return int(text)

    return parse


def _outline(scores: Mapping[str, object], indent: str = "") -> Iterator[str]:
    """Nested scores as an indented list, in which rows that share their keys make a table."""
    for key, value in scores.items():
        if not isinstance(value, Mapping):
            yield f"{indent}{_words(key)}: {value}"
            continue
        yield f"{indent}{_words(key)}:"
        yield from (_table if _is_table(value) else _outline)(value, indent + "  ")


def _is_table(rows: Mapping[str, object]) -> bool:
    return bool(rows) and all(
        isinstance(row, Mapping) and not any(isinstance(cell, Mapping) for cell in row.values())
        for row in rows.values()
    )


def _table(rows: Mapping[str, Mapping[str, object]], indent: str) -> Iterator[str]:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [["", *map(_words, columns)]]
    lines += [[_words(name), *(_cell(row.get(column)) for column in columns)] for name, row in rows.items()]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        yield indent + "  ".join(map(str.ljust, line, widths)).rstrip()


def _cell(value: object) -> str:
    return "-" if value is None else str(value)


def _words(key: str) -> str:
    return key.replace("_", " ")
