"""`wattlens train`. Every start of the command line imports this, so the heavy imports wait until it runs."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from wattlens.errors import InputError
from wattlens.shipped import MODELS_DIR
from wattlens.store.location import store_folder
from wattlens_trainer.targets.options import add_progress_option
from wattlens_trainer.training.request import (
    ACROSS_DEVICES,
    DEFAULT_NESTS,
    FEWEST_KERNELS,
    FEWEST_NESTS,
    MODELS,
    Request,
)

if TYPE_CHECKING:
    from wattlens_trainer.jobs.reporting import Outcome
    from wattlens_trainer.profile.progress import Progress

_LARGEST_SEED = 2**32 - 1
_FORESTS = ("onnx", "skl2onnx", "sklearn")
_PACKAGES = {
    "cnn": ("onnx", "sklearn", "torch"),
    **dict.fromkeys(("gain", "effort", "power"), _FORESTS),
    "suitability": ("imblearn", *_FORESTS),
}


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "train",
        help="train the models on a board's measurements",
        description="Train the CNN, the gain models, the effort model and the power model, score them on "
        "applications that they have not seen, and put those to use that are no worse than the ones in use. "
        "Without measured rows, the CNN learns the cost model's labels. Needs the extra 'train'.",
    )
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="write the models there, instead of putting them to use")
    add("--only", choices=MODELS, help="train this model alone; suitability is trained only so")
    add(
        "--seed",
        type=_whole_number(0, _LARGEST_SEED),
        default=0,
        metavar="N",
        help="the same seed gives the same models (default: %(default)s)",
    )
    add("--force", action="store_true", help="put the models to use even if they score worse")
    add("--format", choices=("text", "json"), default="text", help="default: %(default)s")
    add_progress_option(parser)

    add = parser.add_argument_group("which rows, if the data set has several kinds").add_argument
    add("--device", metavar="ID|FILE", help="the rows' device; a file is also what the cost model is given")
    add("--power-mode", metavar="NAME", help="the rows' power mode; none for a board that names none")
    add("--backend", choices=("cuda", "opencl", "openmp"), help="the back end of the rows' ports")
    add("--baseline", choices=("one_core", "all_cores"), help="what the rows' ports are set against")

    group = parser.add_argument_group("other labels")
    group.add_argument(
        "--shuffled-control",
        action="store_true",
        help="also score the gain models on shuffled labels, where they should not beat a constant",
    )
    group.add_argument(
        "--model-labelled", action="store_true", help="read no data set, and learn the cost model's labels"
    )

    group = parser.add_argument_group("quicker, and worse")
    group.add_argument(
        "--trees",
        type=_whole_number(1, 1000),
        metavar="N",
        help="the size of each ensemble of the gain, power and suitability models",
    )
    group.add_argument(
        "--nests",
        type=_whole_number(FEWEST_NESTS, 1_000_000),
        metavar="N",
        help=f"how many nests to generate for a model-labelled CNN (default: {DEFAULT_NESTS})",
    )
    group.add_argument(
        "--kernels",
        type=_whole_number(FEWEST_KERNELS, 1_000_000),
        metavar="N",
        help="profile only so many of the suite's kernels, at one size, for model-labelled gain models",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from wattlens_trainer.jobs.reporting import run_command

    request = _request(args)
    if args.progress == "text":
        _check(request)

    def work(progress: Progress, scratch: Path) -> Outcome:
        # The editor reads its errors as events, which only `run_command` sends.
        if args.progress == "json":
            _check(request)
        from wattlens_trainer.training.training import train

        return train(request, progress, scratch)

    return run_command(args, work)


def _request(args: argparse.Namespace) -> Request:
    return Request(
        store=store_folder(Path.cwd()),
        out=args.out,
        only=args.only,
        seed=args.seed,
        nests=args.nests,
        kernels=args.kernels,
        trees=args.trees,
        device=args.device,
        power_mode=args.power_mode,
        backend=args.backend,
        baseline=args.baseline,
        is_model_labelled=args.model_labelled
        or (args.out is not None and args.out.resolve() == MODELS_DIR.resolve()),
        has_control=args.shuffled_control,
        is_forced=args.force,
    )


def _check(request: Request) -> None:
    """Finds out now what would otherwise fail after minutes of training."""
    if request.only in ACROSS_DEVICES:
        if request.is_model_labelled:
            raise InputError(
                f"the {request.only} model learns only from measurements; the shipped one is rebuilt by "
                f"python -m wattlens_trainer.training.{request.only} DATA_DIR --out DIR"
            )
        if request.device or request.power_mode or request.backend or request.baseline:
            raise InputError(
                f"the {request.only} model learns from all boards together; choose no rows for it"
            )
    needed = {name for model in filter(request.wants, MODELS) for name in _PACKAGES[model]}
    needed.add("jinja2")
    if missing := sorted(name for name in needed if find_spec(name) is None):
        raise InputError(
            f"training needs the extra 'train' (missing: {', '.join(missing)}); "
            "install it from a clone with: pip install '.[train]'"
        )
    folder = request.out or request.models
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot write the models there: {error.strerror}") from error


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least} to {most}, not '{text}'")
        return int(text)

    return parse
