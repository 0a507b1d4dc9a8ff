"""Folds constant expressions, for array lengths, enumerators and template arguments."""

from wattlens.ir import integers
from wattlens.ir.nodes import Aggregate, Binary, Cast, Conditional, Constant, Expr, Unary
from wattlens.ir.types import Type, common_type, is_integer


def constant_value(expression: Expr, as_type: Type | None = None) -> int | None:
    value = _fold(expression)
    for type_ in (expression.type, as_type):
        if value is not None and type_ is not None and is_integer(type_):
            value = integers.wrap(value, type_)
    return value


def _fold(expression: Expr) -> int | None:
    if isinstance(expression, Aggregate):
        return constant_value(expression.items[0][1]) if len(expression.items) == 1 else None
    if not is_integer(expression.type):
        return None
    match expression:
        case Constant(value=int(value)):
            return value
        case Cast(operand=operand):
            return constant_value(operand)
        case Unary(op=op, operand=operand) if (known := constant_value(operand)) is not None:
            return {"-": -known, "+": known, "~": ~known, "!": int(not known)}[op]
        case Binary(op=op, left=left, right=right):
            shared = None if op in ("<<", ">>") else common_type(left.type, right.type)
            a, b = constant_value(left, shared), constant_value(right, shared)
            return None if a is None or b is None else integers.apply(op, a, b)
        case Conditional(condition=condition, then=then, otherwise=otherwise):
            holds = constant_value(condition)
            return None if holds is None else constant_value(then if holds else otherwise)
    return None
