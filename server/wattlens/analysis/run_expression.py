"""Evaluates expressions symbolically, recording each access and counting each operation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from wattlens.analysis import run_call, run_statement
from wattlens.analysis.arithmetic import unknown_integer
from wattlens.analysis.bounds import Bounds
from wattlens.analysis.machine import Machine
from wattlens.analysis.memory import field_step
from wattlens.analysis.pointers import distance
from wattlens.analysis.regions import ANYTHING, Address, Gap, Place
from wattlens.analysis.trace import Operation
from wattlens.analysis.values import NOWHERE, NULL, Record, Value, choose, somewhere_in
from wattlens.ir import integers
from wattlens.ir import nodes as ir
from wattlens.ir.conditions import FALSE, TRUE, Condition, all_of, any_of, compare, conjuncts, negate
from wattlens.ir.nodes import Expr, Span, Symbol
from wattlens.ir.poly import ONE, ZERO, Poly
from wattlens.ir.types import (
    CHAR,
    LONG,
    VOID,
    Array,
    Pointer,
    Reference,
    Scalar,
    Struct,
    Type,
    common_type,
    decayed,
    is_float,
    is_integer,
    pointee,
    promoted,
    same_layout,
)

_OPAQUE_MESSAGES = {
    "syntax-error": "it holds {what}{{where}}",
    "unsupported": "{what} is not understood{{where}}",
    "undeclared": "{what} is not declared{{where}}; add the header's folder with -I",
    "unknown-type": "the type {what} is not known{{where}}; if it is your own, add its header's folder with -I",
}


def evaluate(machine: Machine, node: Expr) -> Value:
    """Integers, pointers and structs always get a value of their kind."""
    machine.steps += 1
    value = _EVALUATORS[type(node)](machine, node)
    return machine.unknown(node) if value is None and not is_float(node.type) else value


def evaluate_as(machine: Machine, node: Expr, type_: Type) -> Value:
    return convert(machine, evaluate(machine, node), node.type, type_, node.span)


def convert(machine: Machine, value: Value, source: Type, target: Type, span: Span) -> Value:
    if is_integer(target):
        if isinstance(value, Poly) and is_integer(source):
            return machine.arithmetic.convert(value, source, target)
        if isinstance(value, Poly) and machine.is_for_pricing:
            # A stand-in has worked out a whole number, as of `ceil(n / 256.0)`.
            return value
        if isinstance(value, Address):
            machine.leaked |= value.place.region.roots
    elif isinstance(target, Pointer):
        if isinstance(value, Address):
            return machine.pointers.cast(value, target.to)
        if value == ZERO:
            return NULL
        if isinstance(value, Poly) and value.constant is None:
            # Made from an integer, it may point wherever a pointer that became one did.
            return somewhere_in(
                machine.text(span), machine.leaked or frozenset((ANYTHING,)), target.to, value.loops
            )
    elif isinstance(target, Struct):
        if isinstance(value, Record):
            return value
    else:
        return None
    return machine.unknown_of(target, span)


def place_of(machine: Machine, node: Expr) -> Place:
    """Where an expression lives. One that lives nowhere is put in a temporary."""
    if isinstance(node, ir.Name):
        symbol = node.symbol
        return machine.places.get(symbol) or machine.global_place(symbol)
    if isinstance(node, ir.Member):
        return place_of(machine, node.base).then(field_step(node.base.type, node.name))
    if isinstance(node, ir.Index):
        address = address_value(machine, node.base)
        offset = ZERO if node.index is None else integer(machine, node.index)
        place = machine.pointers.moved(machine.pointers.cast(address, node.type), offset).place
        place.region.units[len(place.path) - 1] = node.type
        return place
    if isinstance(node, ir.Sequence):
        for statement in node.statements:
            run_statement.execute(machine, statement)
        return place_of(machine, node.result)
    if isinstance(node, ir.Conditional) and _is_stored(node.then) and _is_stored(node.otherwise):
        sides = (ir.AddressOf(Pointer(node.type), side.span, side) for side in (node.then, node.otherwise))
        return address_value(
            machine, ir.Conditional(Pointer(node.type), node.span, node.condition, *sides)
        ).place
    if isinstance(node, ir.Assign) and not node.yields_old:
        return _assign_to(machine, node)[0]
    return machine.declare(Symbol(machine.text(node.span)[:40], node.type, "local"), evaluate(machine, node))


def _is_stored(node: Expr) -> bool:
    return isinstance(node, ir.Name | ir.Member | ir.Index)


def address_value(machine: Machine, node: Expr) -> Address:
    value = evaluate(machine, node)
    if isinstance(value, Address) and value.place.region is not NOWHERE:
        return value
    unknown = machine.unknown_of(Pointer(pointee(node.type) or VOID), node.span)
    assert isinstance(unknown, Address)
    return unknown


def integer(machine: Machine, node: Expr) -> Poly:
    value = evaluate(machine, node)
    value = value if isinstance(value, Poly) else machine.unknown_of(LONG, node.span)
    assert isinstance(value, Poly)
    return value


def _load(machine: Machine, node: Expr) -> Value:
    place = place_of(machine, node)
    if isinstance(node.type, Array):
        return Address(place.then(ZERO), node.type.of)
    _check_access(machine, node, place)
    return machine.read(place, node.type, machine.site(node.span), machine.updates.get(node))


def _check_access(machine: Machine, node: Expr, place: Place) -> None:
    type_ = node.type
    if isinstance(type_, Scalar):
        if type_.volatile:
            machine.obstacle(
                "volatile", f"{place.name} is volatile{{where}}, so the order of accesses counts", node.span
            )
    elif isinstance(type_, Struct) and type_.owns_heap:
        machine.obstacle("allocation", f"copying {place.name} allocates{{where}}; use a reference", node.span)
    elif isinstance(type_, Struct) and type_.custom_copy:
        machine.obstacle("unknown-call", f"copying a {type_.name} runs code of its own{{where}}", node.span)


def _constant(machine: Machine, node: ir.Constant) -> Value:
    if not is_integer(node.type):
        return None
    if isinstance(node.value, int):
        return Poly.of(node.value)
    return machine.arithmetic.function(machine.text(node.span), node.type)


def condition(machine: Machine, node: Expr) -> Condition:
    if isinstance(node, ir.Unary) and node.op == "!":
        return negate(condition(machine, node.operand))
    if isinstance(node, ir.Binary) and node.op in ("&&", "||"):
        left = condition(machine, node.left)
        goes_on = left if node.op == "&&" else negate(left)
        right: list[Condition] = []
        run_statement.fork(machine, goes_on, 1.0, lambda: right.append(condition(machine, node.right)), None)
        return (all_of if node.op == "&&" else any_of)((left, *right))
    if isinstance(node, ir.Binary) and node.op in integers.COMPARISONS:
        return _comparison(machine, node)
    value = evaluate(machine, node)
    if isinstance(value, Address):
        return _is_not_null(machine, value)
    return machine.arithmetic.truth(value) if isinstance(value, Poly) else machine.unknown_condition()


def _is_not_null(machine: Machine, address: Address) -> Condition:
    # `choose` drops null from a pointer that may be null, so even a known object proves nothing.
    return FALSE if address.place.region is NOWHERE else machine.unknown_condition()


def _comparison(machine: Machine, node: ir.Binary) -> Condition:
    left, right = evaluate(machine, node.left), evaluate(machine, node.right)
    type_ = common_type(decayed(node.left.type), decayed(node.right.type))
    if isinstance(left, Poly) and isinstance(right, Poly) and is_integer(type_):
        assert is_integer(node.left.type) and is_integer(node.right.type)
        is_always_true = (
            not type_.signed and (right if node.op == ">=" else left) == ZERO and "=" in node.op[1:]
        )
        if (
            node in machine.never_wraps
            and (left - right).loops
            and not (is_always_true and node.op[0] in "<>")
        ):
            if not type_.signed and not (left.plainly_nonnegative and right.plainly_nonnegative):
                message = f"the unsigned values in {machine.text(node.span)} stay at 0 or above"
                subtracts = any(value < 0 for side in (left, right) for value in side.terms.values())
                machine.assume_no_wrap(
                    message, node.span, left, right, is_in_test=True, bears_on_verdicts=subtracts
                )
            return compare(node.op, left, right)
        left = machine.arithmetic.convert(left, node.left.type, type_)
        right = machine.arithmetic.convert(right, node.right.type, type_)
        machine.count("int")
        return machine.arithmetic.compare(node.op, left, right, type_)
    if isinstance(left, Address) and isinstance(right, Address):
        if (apart := distance(left, right)) is not None:
            return compare(node.op, apart, ZERO)
        if node in machine.never_wraps and (apart := _gap(machine, left, right)) is not None:
            return compare(node.op, apart, ZERO)
    machine.count(_operation(type_, ""))
    return machine.unknown_condition()


def _gap(machine: Machine, left: Address, right: Address) -> Poly | None:
    """In `p < end` and `end - p`, both point into one array, some fixed number of elements apart."""
    ends = [address.place.path[-1] for address in (left, right)]
    if (
        not isinstance(ends[0], Poly)
        or not isinstance(ends[1], Poly)
        or not same_layout(left.unit, right.unit)
    ):
        return None
    one, other = (Place(address.place.region, address.place.path[:-1]) for address in (left, right))
    if (other, one) in machine.gaps:
        return ends[0] - ends[1] + machine.gaps[other, one]
    if (one, other) not in machine.gaps:
        name, loops = f"{right.place.name}-{left.place.name}", one.loops | other.loops
        machine.gaps[one, other] = unknown_integer(name, "input", loops, LONG, Gap(one, other))
    return ends[0] - ends[1] - machine.gaps[one, other]


def _operation(type_: Type, suffix: str) -> Operation:
    if isinstance(type_, Struct) and type_.fields:
        type_ = next(iter(type_.fields.values()))
    width = "int" if not is_float(type_) else "f64" if type_.bits > 32 else "f32"
    return cast(Operation, width + suffix)


def count_operation(machine: Machine, type_: Type, suffix: str = "", times: float = 1.0) -> None:
    lanes = len(type_.fields) if isinstance(type_, Struct) else 1
    machine.count(_operation(type_, suffix if suffix != "_math" or is_float(type_) else ""), times * lanes)


def _unary(machine: Machine, node: ir.Unary) -> Value:
    if node.op == "!":
        return machine.arithmetic.choice(condition(machine, node), ONE, ZERO)
    value = evaluate(machine, node.operand)
    if not isinstance(value, Poly) or not is_integer(node.type):
        return None
    if node.op == "+":
        return value
    return machine.arithmetic.binary("-", ZERO if node.op == "-" else Poly.of(-1), value, node.type)


def _binary(machine: Machine, node: ir.Binary) -> Value:
    if node.op in integers.COMPARISONS or node.op in ("&&", "||"):
        return machine.arithmetic.choice(condition(machine, node), ONE, ZERO)
    left, right = evaluate(machine, node.left), evaluate(machine, node.right)
    return _operate(machine, node.op, (left, node.left), (right, node.right), node.type, node.span)


def _operate(
    machine: Machine, op: str, first: tuple[Value, Expr], second: tuple[Value, Expr], type_: Type, span: Span
) -> Value:
    if isinstance(second[0], Address) and not isinstance(first[0], Address):
        first, second = second, first
    (left, left_node), (right, right_node) = first, second
    if isinstance(left, Address):
        if isinstance(right, Address):
            apart = distance(left, right)
            if apart is None and (gap := _gap(machine, right, left)) is not None:
                return -gap
            return apart
        offset = right if isinstance(right, Poly) else machine.unknown_of(LONG, span)
        assert isinstance(offset, Poly)
        unit = pointee(left_node.type)
        address = machine.pointers.cast(left, CHAR if unit is None or unit == VOID else unit)
        return machine.pointers.moved(address, -offset if op == "-" else offset)
    if isinstance(left, Poly) and isinstance(right, Poly) and is_integer(type_):
        assert is_integer(left_node.type) and is_integer(right_node.type)
        left = machine.arithmetic.convert(left, left_node.type, type_)
        right = machine.arithmetic.convert(right, right_node.type, type_)
        result = machine.arithmetic.binary(op, left, right, type_)
        if op in ("*", "<<") and not type_.signed and type_.bits == 32 and _follows_counters(result):
            if _surely_wraps(machine, result):
                return machine.arithmetic.function(op, type_, left, right)
            machine.assume_no_wrap(f"{machine.text(span)} fits in 32 bits", span, -result + ((1 << 32) - 1))
        if op in ("/", "%") and right.constant is None:
            machine.count("int_div", bool(machine.nest and machine.nest[-1] in result.loops))
        elif not _follows_counters(result) and machine.nest and machine.nest[-1] in result.loops:
            # Sums and products of counters are left out: compilers turn them into one step for each address.
            machine.count("int", 3 if op in ("/", "%") else 1)
        return result
    # A float product is rounded before a double is added to it.
    is_fused = op in ("+", "-") and any(
        isinstance(side, ir.Binary) and side.op == "*" and _operation(side.type, "") == _operation(type_, "")
        for side in (left_node, right_node)
    )
    if not (is_fused and is_float(type_)):
        count_operation(machine, type_, "_div" if op in ("/", "%") else "")
    return None


def _surely_wraps(machine: Machine, value: Poly) -> bool:
    """Whether constant bounds take it past 32 bits."""
    if any(atom.kind != "counter" for atom in value.atoms):
        return False
    known = Bounds(part for guard in machine.state.guard for part in conjuncts(guard))
    return known.proves_nonnegative(-value + (1 << 62)) and not known.proves_nonnegative(
        -value + (1 << 32) - 1
    )


def _follows_counters(value: Poly) -> bool:
    return bool(value.loops) and all(atom.kind == "counter" or not atom.loops for atom in value.atoms)


def _assign_to(machine: Machine, node: ir.Assign) -> tuple[Place, Value]:
    """The place written, and the expression's value."""
    target, site = node.target, machine.site(node.target.span)
    value, source = evaluate(machine, node.value), node.value.type
    place, update, old = place_of(machine, target), machine.updates.get(target), None
    _check_access(machine, target, place)
    if node.op:
        old = machine.read(place, target.type, site, update)
        old = machine.unknown(target) if old is None else old
        is_shift = node.op in ("<<", ">>") or isinstance(target.type, Pointer)
        source = promoted(target.type) if is_shift else common_type(target.type, source)
        value = _operate(machine, node.op, (old, target), (value, node.value), source, node.span)
    if node not in machine.never_wraps:
        value = convert(machine, value, source, target.type, node.span)
    elif node in machine.may_wrap and isinstance(value, Poly) and is_integer(target.type):
        least, most = integers.limits(target.type)
        message = f"the loop's bound fits in the type of {place.name}"
        machine.assume_no_wrap(message, node.span, value - least, -value + most)
    machine.write(place, value, target.type, site, update)
    return place, old if node.yields_old else value


def _conditional(machine: Machine, node: ir.Conditional) -> Value:
    holds = condition(machine, node.condition)
    values: dict[bool, Value] = {}

    def side(taken: bool) -> Callable[[], None]:
        return lambda: values.update(
            {taken: evaluate_as(machine, node.then if taken else node.otherwise, node.type)}
        )

    run_statement.fork(machine, holds, 0.5, side(True), side(False))
    if holds in (TRUE, FALSE):
        return values[holds == TRUE]
    return choose(machine.arithmetic, holds, values[True], values[False])


def _cast(machine: Machine, node: ir.Cast) -> Value:
    if is_float(node.type) != is_float(node.operand.type) and not isinstance(node.operand, ir.Constant):
        machine.count("f32")
    return evaluate_as(machine, node.operand, node.type)


def _aggregate(machine: Machine, node: ir.Aggregate) -> Value:
    fields = node.type.fields if isinstance(node.type, Struct) else {}
    if isinstance(node.type, Struct) and (node.type.custom_copy or node.type.owns_heap):
        machine.obstacle(
            "unknown-call", f"making a {node.type.name} runs code of its own{{where}}", node.span
        )
    assigned = {}
    for name, item in node.items:
        is_converted = name and not isinstance(fields[name], Reference)
        value = evaluate_as(machine, item, fields[name]) if name and is_converted else evaluate(machine, item)
        if name:
            assigned[name] = value
    rest = machine.unknown(node)
    return Record(rest.field, assigned) if isinstance(rest, Record) else rest


def _sequence(machine: Machine, node: ir.Sequence) -> Value:
    for statement in node.statements:
        run_statement.execute(machine, statement)
    return evaluate(machine, node.result)


def _opaque(machine: Machine, node: ir.Opaque) -> Value:
    machine.obstacle(node.code, _OPAQUE_MESSAGES[node.code].format(what=node.what), node.span)
    site = machine.site(node.span)
    # It may point any pointer that it names at what another of them points to.
    variables = [
        variable
        for symbol in node.symbols
        if symbol in machine.places and (variable := machine.variable_at(machine.places[symbol]))
    ]
    held = [machine.peek(variable).value for variable in variables]
    arrays = [
        machine.places[symbol]
        for symbol in node.symbols
        if symbol in machine.places and isinstance(symbol.type, Array)
    ]
    places = [*arrays, *(value.place for value in held if isinstance(value, Address))]
    roots = frozenset(root for place in places for root in place.region.roots)
    for variable, value in zip(variables, held, strict=True):
        if isinstance(value, Address):
            blurred = somewhere_in(variable.name, roots, value.unit, machine.scope)
            machine.poke(variable, machine.peek(variable)._replace(value=blurred))
        machine.disturb(variable, site)
    machine.clobber(site)
    return None


_EVALUATORS: dict[type, Callable[[Machine, Any], Value]] = {
    ir.Constant: _constant,
    ir.Name: _load,
    ir.Member: _load,
    ir.Index: _load,
    ir.Unary: _unary,
    ir.Binary: _binary,
    ir.Assign: lambda machine, node: _assign_to(machine, node)[1],
    ir.Conditional: _conditional,
    ir.Cast: _cast,
    ir.AddressOf: lambda machine, node: Address(place_of(machine, node.operand), node.operand.type),
    ir.Call: lambda machine, node: run_call.call(machine, node),
    ir.Aggregate: _aggregate,
    ir.Sequence: _sequence,
    ir.Opaque: _opaque,
}
