"""C's integer arithmetic on known values."""

import operator
from collections.abc import Callable

from wattlens.ir.types import Scalar


def truncated_quotient(dividend: int, divisor: int) -> int:
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": truncated_quotient,
    "%": lambda a, b: a - b * truncated_quotient(a, b),
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}
COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})


def apply(op: str, left: int, right: int) -> int | None:
    """None where C leaves the result undefined."""
    undefined = (op in ("/", "%") and right == 0) or (op in ("<<", ">>") and not 0 <= right < 64)
    return None if undefined or op not in _OPERATORS else int(_OPERATORS[op](left, right))


def wrap(value: int, type_: Scalar) -> int:
    if type_.kind == "bool":
        return int(value != 0)
    half = 1 << (type_.bits - 1) if type_.signed else 0
    return (value + half) % (1 << type_.bits) - half


def limits(type_: Scalar) -> tuple[int, int]:
    """The least and the largest value."""
    if type_.kind == "bool":
        return 0, 1
    least = -(1 << (type_.bits - 1)) if type_.signed else 0
    return least, least + (1 << type_.bits) - 1
