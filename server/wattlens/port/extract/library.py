"""Library calls, as C that means the same on every back end."""

from __future__ import annotations

from collections.abc import Callable

from wattlens.ir import nodes as ir
from wattlens.ir.integers import limits
from wattlens.ir.types import (
    DOUBLE,
    FLOAT,
    INT,
    Pointer,
    Scalar,
    Type,
    decayed,
    is_float,
    is_integer,
    same_layout,
)
from wattlens.port import c_types
from wattlens.port.extract.module import Module, not_portable
from wattlens.port.names import MATH

_ROUNDED = {
    **dict.fromkeys(("lround", "llround", "lroundf"), "round"),
    **dict.fromkeys(("lrint", "llrint", "lrintf", "cvRound"), "rint"),
    "cvFloor": "floor",
    "cvCeil": "ceil",
}
_TESTS = ("isnan", "isinf", "isfinite", "signbit")
_REAL_LIMITS = {"max": "{}_MAX", "min": "{}_MIN", "lowest": "(-{}_MAX)", "epsilon": "{}_EPSILON"}
# Gives an argument's text, converted to a type if one is given.
Argument = Callable[[ir.Expr, Type | None], str]


def library_call(node: ir.Call, module: Module, argument: Argument) -> str:
    name, type_ = node.name, node.type

    def call(function: str, wanted: Type | None) -> str:
        return f"{function}({', '.join(argument(one, wanted) for one in node.arguments)})"

    if node.effect == "precondition":
        return f"assert({argument(node.arguments[0], None)})"
    if name in ("printf", "puts", "putchar"):
        return call(name, None)
    if not isinstance(type_, Scalar) or not all(c_types.is_plain(one.type) for one in node.arguments):
        raise not_portable(f"the call of {name}", "move it out of the loop, or write it as plain C")
    stem = "fabs" if node.effect == "abs" and is_float(type_) else name.removeprefix("__")
    stem = "rint" if stem.startswith("nearbyint") else stem if stem in MATH else stem.removesuffix("f")
    if stem in MATH and is_float(type_) and not name.endswith("absl"):
        return call(_for_type(stem, type_), type_)
    if name in _ROUNDED:
        given = node.arguments[0].type
        real = FLOAT if same_layout(given, FLOAT) or name.endswith("f") else DOUBLE
        return f"(({c_types.scalar_name(type_)}){call(_for_type(_ROUNDED[name], real), real)})"
    if name in _TESTS and is_float(node.arguments[0].type):
        return call(name, None)
    spelled = c_types.scalar_name(type_)
    bodies = {
        ("min", 2): "b < a ? b : a",
        ("max", 2): "a < b ? b : a",
        ("abs", 1): "a < 0 ? -a : a",
        ("clamp", 3): "a < b ? b : c < a ? c : a",
    }
    kind = node.effect if node.effect in ("min", "max", "abs") else name
    if (body := bodies.get((kind, len(node.arguments)))) is None:
        raise not_portable(f"the call of {name}", "write it as a function of your own")
    parameters = ", ".join(f"{spelled} {letter}" for letter in "abc"[: len(node.arguments)])
    definition = f"static {spelled} NAME({parameters})\n{{\n    return {body};\n}}"
    return call(module.helper(f"{kind}_{spelled}", definition), None)


def _for_type(function: str, type_: Scalar) -> str:
    return f"{function}f" if type_.bits == 32 else function


def modelled_call(node: ir.Call, module: Module, argument: Argument) -> str | None:
    """For the library functions whose stand-ins have the right accesses but not the right values."""
    name, type_ = node.name.split("::"), node.type
    if name[0] == "numeric_limits" and isinstance(type_, Scalar):
        if is_float(type_):
            prefix = "FLT" if type_.bits == 32 else "DBL"
            return _REAL_LIMITS.get(name[1], f"(({c_types.scalar_name(type_)})INFINITY)").format(prefix)
        return literal(limits(type_)[name[1] == "max"] if name[1] in ("min", "max", "lowest") else 0, type_)
    if name == ["saturate_cast"] and isinstance(type_, Scalar):
        return _saturated(node.arguments[0], type_, module, argument)
    if name in (["memset"], ["memcpy"]):
        return _bulk(node, module, argument)
    if name[-1] in ("nth_element", "memmove") or (
        name == ["Mat", "at"] and is_integer(node.arguments[-1].type) and len(node.arguments) == 2
    ):
        raise not_portable(f"this call of {node.name}", "write it as a loop or with a row and a column")
    return None


def literal(value: int, type_: Scalar) -> str:
    if type_.bits < 32:
        return f"(({c_types.scalar_name(type_)}){value})"
    suffix = ("" if type_.signed else "u") + ("L" if type_.bits == 64 else "")
    if value < 0:
        return f"({value + 1}{suffix} - 1)" if value == limits(type_)[0] else f"({value}{suffix})"
    return f"{value}{suffix}"


def _saturated(value: ir.Expr, target: Scalar, module: Module, argument: Argument) -> str:
    """As OpenCV does it: rounded to even, and clamped if narrower than an int."""
    spelled, source = c_types.scalar_name(target), value.type
    if is_float(target) or not isinstance(source, Scalar):
        return f"({argument(value, target)})"
    least, most = limits(target)
    rounded = f"(int){_for_type('rint', source)}(value)"
    lines = [f"int whole = {rounded};" if is_float(source) else "long whole = value;"]
    clamped = f"whole < {least} ? {least} : whole > {most} ? {most} : whole"
    if target.bits >= 32 and not (same_layout(target, INT) and source.bits <= 32 + 32 * is_float(source)):
        raise not_portable(f"saturate_cast to {spelled}")
    lines.append(f"return {clamped if target.bits < 32 else 'whole'};")
    body = "".join(f"    {line}\n" for line in lines)
    definition = f"static {spelled} NAME({c_types.scalar_name(source)} value)\n{{\n{body}}}"
    return f"{module.helper(f'saturate_{spelled}', definition)}({argument(value, None)})"


def _bulk(node: ir.Call, module: Module, argument: Argument) -> str:
    """`memset` and `memcpy` of whole elements."""
    to, source, amount = node.arguments
    pointer = decayed(to.type)
    element = pointer.to if isinstance(pointer, Pointer) else None
    is_copy = node.name == "memcpy"
    if is_copy:
        is_possible = (
            element is not None and c_types.is_plain(element) and same_layout(pointer, decayed(source.type))
        )
    else:
        is_possible = isinstance(element, Scalar) and (
            element.bits == 8 or getattr(source, "value", None) == 0
        )
    if not is_possible or element is None or not _is_multiple(amount, c_types.size(element)):
        raise not_portable(f"this call of {node.name}", "write it as a loop")
    spelled = module.declaration(element)
    definition = (
        f"static void NAME({spelled} *to, {f'{spelled} *from' if is_copy else 'int value'}, long count)\n{{\n"
        f"    for (long i = 0; i < count; i++)\n        to[i] = {'from[i]' if is_copy else 'value'};\n}}"
    )
    name = module.helper(f"{'copy' if is_copy else 'fill'}_{spelled}", definition)
    count = f"(long)({argument(amount, None)}) / {c_types.size(element)}"
    return f"{name}({argument(to, None)}, {argument(source, None)}, {count})"


def _is_multiple(amount: ir.Expr, size: int) -> bool:
    if isinstance(amount, ir.Binary) and amount.op == "*":
        return _is_multiple(amount.left, size) or _is_multiple(amount.right, size)
    value = amount.value if isinstance(amount, ir.Constant) else 1
    return isinstance(value, int) and value % size == 0
