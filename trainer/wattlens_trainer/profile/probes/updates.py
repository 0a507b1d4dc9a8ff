"""Recognises the statements that reductions are made of, so that their conflicts are told from others."""

from __future__ import annotations

from typing import NamedTuple

from tree_sitter import Node

from wattlens_trainer.profile.probes.known_names import last_word, target_of
from wattlens_trainer.profile.probes.syntax import Syntax, operator_of, part, unwrapped, walk

_KINDS = {"+": 1, "-": 1, "*": 2, "|": 3, "||": 3, "&": 4, "&&": 4, "^": 5}
_EXTREME = 6
SETS_A_CONSTANT = 7
_EXTREME_FUNCTIONS = frozenset({"min", "max", "fmin", "fmax", "fminf", "fmaxf"})


class Update(NamedTuple):
    target: str
    """Its `Syntax.key`."""
    kind: int


def update_in(expression: Node, syntax: Syntax) -> Update | None:
    """For an expression whose value is dropped."""
    expression = unwrapped(expression)
    target = target_of(expression)
    if target is None:
        return None
    key = syntax.key(target)
    if expression.type == "update_expression":
        return Update(key, _KINDS["+"])
    value, operator = unwrapped(part(expression, "right")), operator_of(expression)
    uses = sum(node.type == target.type and syntax.key(node) == key for node in walk(value))
    if operator != "=":
        kind = None if uses else _KINDS.get(operator[:-1])
    elif value.type == "conditional_expression":
        kind = _EXTREME if uses == 2 and _compares(part(value, "condition"), key, syntax) else None
    else:
        kind = _kind_of(value, key, syntax) if uses == 1 else None
    return Update(key, kind) if kind else None


def guarded_update(test: Node, body: Node, syntax: Syntax) -> Update | None:
    """`if (x > best) best = x;`"""
    for node in walk(body):
        if (target := target_of(node)) and operator_of(node) == "=":
            key = syntax.key(target)
            if _compares(test, key, syntax) and _compares(test, syntax.key(part(node, "right")), syntax):
                return Update(key, _EXTREME)
    return None


def _compares(test: Node, key: str, syntax: Syntax) -> bool:
    test = unwrapped(test)
    is_order = test.type == "binary_expression" and operator_of(test) in ("<", ">", "<=", ">=")
    return is_order and key in (syntax.key(part(test, "left")), syntax.key(part(test, "right")))


def _kind_of(value: Node, key: str, syntax: Syntax) -> int | None:
    if value.type == "call_expression":
        name = last_word(syntax.plain(part(value, "function")))
        arguments = list(map(syntax.key, part(value, "arguments").named_children))
        if name in ("fma", "fmaf"):
            return _KINDS["+"] if arguments[2:] == [key] else None
        return _EXTREME if name in _EXTREME_FUNCTIONS and key in arguments else None
    kind = _KINDS.get(operator_of(value)) if value.type == "binary_expression" else None
    if kind is None:
        return None
    sides = ("left",) if operator_of(value) == "-" else ("left", "right")
    operands = [unwrapped(part(value, side)) for side in sides]
    is_found = any(syntax.key(one) == key or _kind_of(one, key, syntax) == kind for one in operands)
    return kind if is_found else None
