"""Ports the loop on the line that ends in `// port`, and finds the tools that run it."""

import os
from textwrap import dedent

import pytest

from wattlens.advisor import Advisor
from wattlens.port.check import toolchains
from wattlens.port.check.checking import check_port
from wattlens.port.porting import draft_port
from wattlens.settings import Settings

# Enough for several blocks, and small enough for the emulators.
QUICK = 3e4


def give_up(why):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)


def marked_line(source):
    return next(number for number, line in enumerate(source.splitlines(), 1) if line.endswith("// port"))


def drafted(folder, source, backend="cuda", name=None, only=False, **settings):
    source = dedent(source)
    path = folder / (name or ("snippet.cpp" if source.startswith("// C++") else "snippet.c"))
    path.write_text(source)
    advisor = Advisor(use_models=False)
    return draft_port(advisor, path, Settings(**settings), backend, marked_line(source), only=only)


def tools_for(backend, with_nvcc=False):
    """CUDA is emulated even where there is a GPU, and OpenMP must have a device with memory of its own."""
    try:
        tools = (
            toolchains.emulated_cuda("sm_87" if with_nvcc else None)
            if backend == "cuda"
            else toolchains.toolchain(backend)
        )
    except toolchains.MissingToolError as error:
        give_up(str(error))
    if backend == "openmp" and not tools.environment:
        give_up("no clang that can offload is on PATH")
    if backend == "cuda" and with_nvcc and not tools.also_compile:
        give_up("nvcc is not on PATH")
    return tools


def checked(draft, **options):
    options.setdefault("tools", tools_for(draft.port.backend))
    return check_port(draft, **{"most_iterations": QUICK, **options})
