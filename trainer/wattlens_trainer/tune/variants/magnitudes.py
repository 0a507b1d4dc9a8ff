"""How large the integers in generated code can get, so that a guard can keep them from overflowing."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import Any

import islpy as isl

from wattlens_trainer.tune.variants.expressions import arguments
from wattlens_trainer.tune.variants.generating import NODE, children

_OP: Any = isl.ast_expr_op_type
_KIND: Any = isl.ast_expr_type
_QUOTIENTS = (_OP.div, _OP.pdiv_q, _OP.fdiv_q)


def peak(expression: isl.AstExpr, bounds: Mapping[str, int]) -> int:
    """Of the magnitudes of all its parts. `bounds` are those of its variables."""
    return _magnitudes(expression, bounds)[1]


def peak_in(node: isl.AstNode, bounds: Mapping[str, int]) -> int:
    """The same, over all the bounds, tests, counters and arguments of loops."""
    kind, own = node.get_type(), []
    if kind == NODE.user:
        own = [peak(one, bounds) for one in arguments(node.user_get_expr())[1:]]
    elif kind == NODE.if_:
        own = [peak(node.if_get_cond(), bounds)]
    elif kind == NODE.for_:
        # The test compares the counter with one bound.
        first, end = node.for_get_init(), arguments(node.for_get_cond())[1]
        reach = max(_tightest(first, _OP.max, bounds), _tightest(end, _OP.min, bounds))
        last = reach + node.for_get_inc().get_val().to_python()
        own = [last, peak(first, bounds), peak(end, bounds)]
        bounds = {**bounds, node.for_get_iterator().get_id().get_name(): last}
    return max([*own, *(peak_in(child, bounds) for child in children(node))], default=0)


def _tightest(bound: isl.AstExpr, joined_by: object, bounds: Mapping[str, int]) -> int:
    """A counter keeps to each part of its bound."""
    is_joined = bound.get_type() == _KIND.op and bound.get_op_type() == joined_by
    return min(_magnitudes(one, bounds)[0] for one in (arguments(bound) if is_joined else [bound]))


def _magnitudes(expression: isl.AstExpr, bounds: Mapping[str, int]) -> tuple[int, int]:
    """Its value's, and its largest part's."""
    if expression.get_type() != _KIND.op:
        is_named = expression.get_type() == _KIND.id
        value = bounds[expression.get_id().get_name()] if is_named else abs(expression.get_val().to_python())
        return value, value
    op = expression.get_op_type()
    values, peaks = zip(*(_magnitudes(one, bounds) for one in arguments(expression)), strict=True)
    if op in _QUOTIENTS:
        # Rounding down first takes the divisor from the dividend.
        return values[0] // values[1] + 1, max(sum(values), *peaks)
    value = sum(values) if op in (_OP.add, _OP.sub) else prod(values) if op == _OP.mul else max(values)
    return value, max(value, *peaks)
