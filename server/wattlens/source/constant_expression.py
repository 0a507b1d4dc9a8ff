"""Evaluates integer expressions in C syntax: `#if` conditions, and sizes such as 1920*1080."""

from wattlens.ir import integers
from wattlens.ir.types import LONG, SIZE_T
from wattlens.source.lexer import IDENTIFIER, character, number

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS, 1) for op in ops.split()}

# The value, or None after a division by zero, which is harmless in a branch not taken; and its signedness.
_Value = tuple[int | None, bool]


class TooDeepError(ValueError):
    pass


def evaluate(tokens: list[str]) -> int:
    """Names count as 0. Raises ValueError if the tokens are no expression."""
    pending = [*tokens, ""][::-1]
    try:
        value, _ = _conditional(pending)
    except RecursionError as error:
        raise TooDeepError("nested too deep") from error
    except IndexError as error:
        raise ValueError("incomplete expression") from error
    if pending != [""] or value is None:
        raise ValueError("not a constant expression")
    return value


def _expect(pending: list[str], token: str) -> None:
    if pending.pop() != token:
        raise ValueError(f"expected {token}")


def _conditional(pending: list[str]) -> _Value:
    condition = _binary(pending, 1)
    if pending[-1] != "?":
        return condition
    pending.pop()
    then = _conditional(pending)
    _expect(pending, ":")
    otherwise = _conditional(pending)
    return (then if condition[0] else otherwise)[0], then[1] and otherwise[1]


def _binary(pending: list[str], lowest: int) -> _Value:
    left, signed = _unary(pending)
    while PRECEDENCE.get(pending[-1], 0) >= lowest:
        op = pending.pop()
        right, right_signed = _binary(pending, PRECEDENCE[op] + 1)
        signed = signed and (right_signed or op in ("<<", ">>"))
        type_ = LONG if signed else SIZE_T
        if left is not None and op == ("||" if left else "&&"):
            left = int(bool(left))
        elif left is None or right is None:
            left = None
        else:
            left = integers.apply(op, integers.wrap(left, type_), integers.wrap(right, type_))
            left = left and integers.wrap(left, type_)
        signed = signed or op in integers.COMPARISONS or op in ("&&", "||")
    return left, signed


def _unary(pending: list[str]) -> _Value:
    token = pending.pop()
    if token == "(":
        inner = _conditional(pending)
        _expect(pending, ")")
        return inner
    if token in ("-", "+", "!", "~"):
        value, signed = _unary(pending)
        if value is None:
            return None, signed
        result = {"-": -value, "+": value, "!": int(not value), "~": ~value}[token]
        return integers.wrap(result, LONG if signed else SIZE_T), signed or token == "!"
    if token.endswith("'") and len(token) > 2:
        return character(token), True
    if IDENTIFIER.fullmatch(token):
        # An undefined name with arguments is a feature test from a header that was not read.
        depth = 0
        while pending[-1] == "(" or depth:
            depth += {"(": 1, ")": -1}.get(pending.pop(), 0)
        return int(token == "true"), True
    literal, _ = number(token)
    if not isinstance(literal, int):
        raise ValueError(f"'{token}' is not an integer")
    return literal, "u" not in token.lower() and literal < 1 << 63
