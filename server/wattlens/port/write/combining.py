"""How the partial results of a commutative update are started and put together."""

from __future__ import annotations

from typing import NamedTuple

from wattlens.ir.integers import limits
from wattlens.ir.types import Scalar, is_float
from wattlens.port import c_types
from wattlens.port.extract.library import literal

_WORDS = {"+": "add", "*": "multiply", "&": "and", "|": "or", "^": "xor", "&&": "all", "||": "any"}


class Combination(NamedTuple):
    op: str
    """As `analysis.updates` names it."""
    type: Scalar

    @property
    def name(self) -> str:
        word = "set" if self.op.startswith("=") else _WORDS.get(self.op, self.op)
        return f"{word}_{self.spelled}"

    @property
    def spelled(self) -> str:
        return c_types.scalar_name(self.type)

    @property
    def is_idempotent(self) -> bool:
        """Then every thread can start from the variable's own value."""
        return self.op not in ("+", "*", "^")

    @property
    def neutral(self) -> str:
        if self.op in ("min", "max"):
            infinity = "INFINITY" if self.op == "min" else "-INFINITY"
            return (
                infinity if is_float(self.type) else literal(limits(self.type)[self.op == "min"], self.type)
            )
        return {"*": "1", "&": f"({self.spelled})-1"}.get(self.op, "0")

    def of(self, one: str, other: str) -> str:
        if self.op in ("min", "max"):
            if is_float(self.type):
                return f"f{self.op}({one}, {other})"
            return f"{other} {'<' if self.op == 'min' else '>'} {one} ? {other} : {one}"
        if self.op.startswith("="):
            return f"{other} == ({self.spelled}){self.op[2:]} ? {other} : {one}"
        if self.op in ("&&", "||") and self.type.kind != "bool":
            # A number that no iteration touched keeps its value, and does not become 1.
            return f"{one} == {other} ? {one} : {one} {self.op} {other}"
        return f"{one} {self.op} {other}"
