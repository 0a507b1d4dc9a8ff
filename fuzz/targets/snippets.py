"""The C, C++, CUDA and OpenCL of the project's tests and examples. An input's first line names its language."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from textwrap import dedent
from typing import get_args

from targets import ROOT
from wattlens.source.languages import Language
from wattlens.textfile import decoded, normalise

_TESTED = ("analysis", "source", "kernels", "plan", "estimate")
_SIGNS: dict[Language, str] = {
    "opencl": r"get_global_id|__kernel",
    "cuda": r"__global__|<<<",
    "cpp": r"::|\b(?:template|class|auto|new|operator|using)\b|\w &\w",
    "c": "",
}


def snippets(wanted: str) -> Iterator[bytes]:
    """Those in which the pattern is found."""
    for text in _texts():
        for case in re.split(r"^== .*\n", text, flags=re.MULTILINE):
            if re.search(wanted, case):
                language = next(name for name, sign in _SIGNS.items() if re.search(sign, case))
                yield f"{language}\n{dedent(case)}".encode(errors="replace")


def language_and_text(data: bytes) -> tuple[Language, str]:
    first, _, rest = normalise(decoded(data)[0]).partition("\n")
    return next((name for name in get_args(Language) if name == first), "cpp"), rest


def _texts() -> Iterator[str]:
    for pattern in ("examples/*.c*", "tests/port/loops/*.txt"):
        yield from (path.read_text(encoding="utf-8") for path in sorted(ROOT.glob(pattern)))
    for path in sorted(path for folder in _TESTED for path in ROOT.glob(f"tests/{folder}/*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value
