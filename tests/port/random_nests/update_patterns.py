"""Loop bodies in which iterations update the same place: reductions, histograms and scatters."""

from port.random_nests.arrays import SLACK, room, table
from port.random_nests.builder import block
from port.random_nests.numbers_in_c import BYTES, INTEGERS, REALS, SIGNED, UNSIGNED
from port.random_nests.values import condition, index_from_data, integer, read, value

OPERATORS = ("+", "-", "*", "&", "|", "^", "min", "max", "&&", "||")
_BITWISE = ("&", "|", "^")


def _term(build, scope, type_, operator):
    """One that neither overflows nor saturates the result at once."""
    if operator == "*":
        factor = "3" if type_ in ("unsigned", "unsigned long", "unsigned char") else "-1"
        return f"({condition(build, scope)} ? {factor} : 1)"
    if operator in _BITWISE:
        bit = f"({type_})1 << (({integer(build, scope)}) & {min(8 * BYTES[type_] // 2 - 1, 31)})"
        bit += " << 30" * (BYTES[type_] == 8)
        return f"~({bit})" if operator == "&" else f"({bit})"
    if operator in ("&&", "||"):
        return f"{read(build, scope)} {'<' if operator == '&&' else '>'} 85"
    term = f"({type_})({value(build, scope, type_)})"
    # The upper half of a wide integer must be combined too.
    return f"{term} * 5000000000" if type_ in INTEGERS and BYTES[type_] == 8 and build.chance(0.5) else term


def _update(build, scope, place, type_, operator):
    term = _term(build, scope, type_, operator)
    if operator in ("min", "max"):
        x, beats = build.name("x"), "<" if operator == "min" else ">"
        forms = [
            f"if ({x} {beats} {place}) {place} = {x};",
            f"{place} = {place} {beats} {x} ? {place} : {x};",
        ]
        forms += [f"{place} = std::{operator}({place}, {x});"] * build.is_cpp
        forms += [f"{place} = f{operator}{'f' * (type_ == 'float')}({place}, {x});"] * (type_ in REALS)
        lines = [f"{type_} {x} = {term};", build.pick(*forms)]
    elif operator in ("&&", "||"):
        flag = f"if (!({term})) {place} = 0;" if operator == "&&" else f"if ({term}) {place} = 1;"
        lines = [build.pick(f"{place} = {place} {operator} {term};", flag)]
    else:
        forms = [f"{place} {operator}= {term};"] * 3 + [f"{place} = {place} {operator} {term};"]
        forms += [f"{place} = {term} {operator} {place};"] * (operator != "-")
        forms += [f"{place}{operator * 2};"] * (operator in "+-")
        lines = [build.pick(*forms)]
    return block(f"if ({condition(build, scope)})", lines) if build.chance(0.25) else lines


def _type_for(build, operator):
    if operator in ("&&", "||"):
        return build.pick("int", "bool", "unsigned char")
    return build.pick(*INTEGERS, "int", *(() if operator in _BITWISE else REALS * 2))


def _size_class(type_):
    return type_ if type_ in REALS else f"{BYTES[type_]}-byte integers"


def reduction(build, scope):
    lines = []
    for _ in range(build.pick(1, 2, 3)):
        operator = build.pick(*OPERATORS)
        type_ = _type_for(build, operator)
        build.uses(f"reduction with {operator}", f"reduction of {_size_class(type_)}")
        start = {"&": f"({type_})~4", "&&": 1, "||": 0, "max": build.pick(3, -90 * (type_ in SIGNED))}.get(
            operator, 3
        )
        place = build.result(type_, 90 if operator == "min" else start)
        lines += _update(build, scope, place, type_, operator)
    return lines


def _array_update(build, scope, kind, count, subscript):
    operator = build.pick("+", "+", "+", *OPERATORS[:-2])
    type_ = _type_for(build, operator)
    build.uses(kind, f"array update of {_size_class(type_)}")
    totals = table(build, type_, count, True, (0 if type_ in UNSIGNED else -60, 60), "totals")
    if build.chance(0.5):
        return _update(build, scope, f"{totals}[{subscript}]", type_, operator)
    name = build.name("bin")
    return [f"int {name} = {subscript};", *_update(build, scope, f"{totals}[{name}]", type_, operator)]


def histogram(build, scope):
    subscript = build.pick(
        lambda: f"{read(build, scope)} & 7",
        lambda: f"(unsigned)({integer(build, scope)}) % 13",
        lambda: read(build, scope, ["unsigned char"]),
    )()
    return _array_update(build, scope, "histogram", 256, subscript)


def scatter(build, scope):
    length = f"{build.pick('n', 'm')} + {SLACK}"
    return _array_update(build, scope, "scatter", length, index_from_data(build, scope, length))


def marginal(build, scope):
    """Into the element of one counter, of the sum of two, or of none."""
    first, second = (build.pick(*scope.counters) for _ in range(2))
    subscript = build.pick(first.name, f"{first.name} + {second.name}", f"{first.name} / 2", "2")
    return _array_update(build, scope, "marginal", room([f"{first.extent} + {second.extent}"]), subscript)


UPDATE_PATTERNS = (reduction, reduction, reduction, histogram, histogram, scatter, scatter, marginal)
