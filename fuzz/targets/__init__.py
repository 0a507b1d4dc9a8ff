"""What is fuzzed. A target catches only the errors that the product promises for bad input."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

ROOT = Path(__file__).resolve().parents[2]
NAMES = ("preprocessor", "lowering", "analysis", "ptx", "sensors", "tables")

# Seeds are made by the tests' helpers.
sys.path.append(str(ROOT / "tests"))


class Target(Protocol):
    MOST_BYTES: int
    WORDS: str
    """Mutations put these into inputs. In a word, · is a space and ¶ a line end."""

    def seeds(self) -> Iterable[bytes]: ...

    def check(self, data: bytes, scratch: Path) -> None: ...


def load(name: str) -> Target:
    return cast(Target, import_module(f"targets.{name}"))
