"""Recognises commutative updates, such as `s += x` or `if (x > m) m = x`, by their form."""

from __future__ import annotations

from collections.abc import Iterator

from wattlens.ir import nodes as ir
from wattlens.ir.library import PURE_EFFECTS
from wattlens.ir.nodes import Expr, Function, Node, Stmt
from wattlens.ir.types import Scalar, Struct, Type, is_float, is_integer, same_layout

# The operation, and the nodes that read or write the updated place.
Update = tuple[str, tuple[Expr, ...]]

_FAMILY = {"+": "+", "-": "+", "*": "*", "/": "*", "&": "&", "|": "|", "^": "^", "&&": "&&", "||": "||"}
_HARMLESS_EFFECTS = (*PURE_EFFECTS, "precondition")


def statement_update(expression: Expr) -> Update | None:
    """For an expression whose value is not used."""
    if not isinstance(expression, ir.Assign) or not isinstance(expression.type, Scalar | Struct):
        return None
    target, value = expression.target, expression.value
    if expression.op:
        return (
            (_FAMILY[expression.op], (target,)) if _commutes(expression.op, target.type, value.type) else None
        )
    if isinstance(value, ir.Constant) and value.value is not None and isinstance(target, ir.Name):
        return f"= {value.value}", (target,)
    if not is_pure(target):
        return None
    value = _without_harmless_cast(value, target.type)
    if isinstance(value, ir.Binary) and _commutes(value.op, target.type, value.type):
        family = _FAMILY[value.op]
        if family in ("&&", "||") and not is_pure(value):
            return None
        found = next((term for term in _terms(value, family, target.type) if same(term, target)), None)
        return (family, (target, found)) if found else None
    if isinstance(value, ir.Call) and value.effect in ("min", "max") and len(value.arguments) == 2:
        for kept, other in (value.arguments, value.arguments[::-1]):
            is_kept_whole = is_float(value.type) or _fits(target.type, value.type)
            if same(kept, target) and _fits(other.type, target.type) and is_kept_whole:
                return value.effect, (target, kept)
    if isinstance(value, ir.Conditional):
        for kept, other, holds in ((value.then, value.otherwise, False), (value.otherwise, value.then, True)):
            if same(kept, target) and (found_extreme := _extreme(value.condition, target, other, holds)):
                return found_extreme[0], (target, kept, found_extreme[1])
    if isinstance(value, ir.Call) and value.function and (chooser := _chooser(value.function)):
        for kept, other in (value.arguments, value.arguments[::-1]):
            if same(kept, target) and _fits(other.type, target.type) and same_layout(value.type, target.type):
                return chooser, (target, kept)
    return None


def guarded_update(branch: ir.If) -> Update | None:
    body: Stmt = branch.then
    while isinstance(body, ir.Block) and len(body.statements) == 1:
        body = body.statements[0]
    assignment = body.expression if isinstance(body, ir.Evaluate) else None
    if (
        branch.otherwise
        or not isinstance(assignment, ir.Assign)
        or assignment.op
        or not is_pure(assignment.target)
    ):
        return None
    condition = branch.condition
    # In `ok && x > m`, the first test only filters the candidates.
    if isinstance(condition, ir.Binary) and condition.op == "&&":
        condition = condition.right
    found = _extreme(condition, assignment.target, assignment.value, True)
    return (found[0], (assignment.target, found[1])) if found else None


def _extreme(condition: Expr, target: Expr, candidate: Expr, taken_if: bool) -> tuple[str, Expr] | None:
    if not isinstance(condition, ir.Binary) or condition.op not in ("<", "<=", ">", ">="):
        return None
    if not is_pure(candidate) or not _fits(candidate.type, target.type):
        return None
    for old, new, new_is_left in (
        (condition.right, condition.left, True),
        (condition.left, condition.right, False),
    ):
        if same(old, target) and same(new, candidate):
            return ("max" if ((condition.op[0] == ">") == new_is_left) == taken_if else "min"), old
    return None


def _chooser(function: Function) -> str | None:
    """ "min" or "max" for a function that is just `return a < b ? a : b` or the like."""
    body: Node = function.body
    while isinstance(body, ir.Block) and len(body.statements) == 1:
        body = body.statements[0]
    value = body.value if isinstance(body, ir.Jump) else None
    if len(function.parameters) != 2 or not isinstance(value, ir.Conditional):
        return None
    chosen = {getattr(side, "symbol", None) for side in (value.then, value.otherwise)}
    if chosen != set(function.parameters) or not same_layout(value.type, function.returns):
        return None
    found = _extreme(value.condition, value.otherwise, value.then, True)
    return found[0] if found else None


def _fits(candidate: Type, target: Type) -> bool:
    """Whether storing a candidate keeps its place in the order."""
    if is_integer(candidate) and is_integer(target):
        return same_layout(candidate, target) or (
            candidate.bits < target.bits and (target.signed or not candidate.signed)
        )
    return is_float(target) and isinstance(candidate, Scalar)


def _commutes(op: str, target: Type, value: Type) -> bool:
    if op not in _FAMILY:
        return False
    if not is_integer(target):
        # OpenCV's pixels saturate.
        return isinstance(target, Scalar) or (op in ("+", "-") and getattr(target, "name", "") != "Vec")
    # Rounding or saturating at each step makes the order matter.
    return is_integer(value) and op != "/" and (target.kind != "bool" or op in ("&", "|", "&&", "||"))


def _without_harmless_cast(value: Expr, target: Type) -> Expr:
    return value.operand if isinstance(value, ir.Cast) and same_layout(value.type, target) else value


def _terms(value: Expr, family: str, target: Type) -> Iterator[Expr]:
    """The operands that enter a sum or product as they are: not subtracted, not divided by."""
    if (
        isinstance(value, ir.Binary)
        and _FAMILY.get(value.op) == family
        and _commutes(value.op, target, value.type)
    ):
        yield from _terms(value.left, family, target)
        if value.op not in ("-", "/"):
            yield from _terms(value.right, family, target)
    else:
        yield value


def is_pure(root: Node, depth: int = 0) -> bool:
    for node in ir.walk(root):
        if isinstance(node, ir.Assign | ir.Opaque):
            return False
        if (
            isinstance(node, ir.Call)
            and node.effect not in _HARMLESS_EFFECTS
            and (node.function is None or depth > 4 or not is_pure(node.function.body, depth + 1))
        ):
            return False
    return True


def same(one: Node | None, other: Node | None) -> bool:
    if one is None or other is None or type(one) is not type(other):
        return one is other
    if isinstance(one, ir.Constant):
        return one.value is not None and one.value == getattr(other, "value", None)
    if not isinstance(
        one,
        ir.Name
        | ir.Unary
        | ir.Binary
        | ir.Cast
        | ir.Index
        | ir.Member
        | ir.AddressOf
        | ir.Call
        | ir.Conditional,
    ):
        return False
    if any(
        getattr(one, part, None) != getattr(other, part, None)
        for part in ("type", "symbol", "op", "name", "function")
    ):
        return False
    parts, other_parts = ir.children(one), ir.children(other)
    return len(parts) == len(other_parts) and all(map(same, parts, other_parts))
