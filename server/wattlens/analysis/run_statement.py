"""Runs statements symbolically, and is the way into a run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal

from wattlens.analysis import run_call, run_expression, run_loop, updates
from wattlens.analysis.machine import BudgetSpentError, Frame, Machine
from wattlens.analysis.regions import ANYTHING, Address, Place, Root
from wattlens.analysis.trace import BranchKey, Trace, Variable
from wattlens.analysis.values import NULL, Value, somewhere_in, unknown
from wattlens.ir import nodes as ir
from wattlens.ir.conditions import (
    FALSE,
    TRUE,
    Condition,
    all_of,
    condition_atoms,
    negate,
    with_operands,
)
from wattlens.ir.nodes import Function, Stmt, Symbol
from wattlens.ir.poly import NO_LOOPS, Poly
from wattlens.ir.types import AUTO, Array, Pointer, Reference, Struct, is_integer, promoted

_STEP_BUDGET = 400_000
_ROOT_BUDGET = 2_000_000
_RAREST = 1e-9
_AXES = 3


def trace(
    function: Function,
    pure_functions: Collection[str],
    followed: Collection[str],
    rates: Mapping[BranchKey, float],
) -> Trace:
    """Raises BudgetSpentError for a function that is too much work."""
    machine = Machine(function, pure_functions, followed, rates)
    declare_parameters(machine, function, "entry")
    inputs = {region.symbol: cell.value for region, cell in machine.state.cells.items() if region.symbol}
    execute(machine, function.body)
    passed = {symbol: value for symbol, value in inputs.items() if isinstance(value, Poly | Address)}
    events = machine.events + machine.detached
    return Trace(function, events, machine.loops, machine.entered_texts, passed, machine.branches)


def declare_parameters(machine: Machine, function: Function, kind: Literal["entry", "later"]) -> None:
    for symbol in function.parameters:
        type_ = Pointer(symbol.type.to) if isinstance(symbol.type, Reference) else symbol.type
        value = unknown(symbol.name, type_, machine.scope, Root(kind, symbol))
        bind_parameter(machine, symbol, value)


def bind_parameter(machine: Machine, symbol: Symbol, value: Value) -> None:
    if isinstance(symbol.type, Reference) and isinstance(value, Address):
        machine.places[symbol] = value.place
    else:
        machine.places[symbol] = machine.declare(symbol, value)


def execute(machine: Machine, node: Stmt) -> None:
    if machine.steps > _STEP_BUDGET or machine.roots_visited > _ROOT_BUDGET:
        raise BudgetSpentError
    machine.statement = node.span
    if machine.is_alive or isinstance(node, ir.Label | ir.Block):
        _EXECUTORS[type(node)](machine, node)
    elif any(isinstance(part, ir.Label) for part in ir.walk(node)):
        _forget_everything(machine, node.span)
        _EXECUTORS[type(node)](machine, node)


def _block(machine: Machine, node: ir.Block) -> None:
    for statement in node.statements:
        execute(machine, statement)


def _declare(machine: Machine, node: ir.Declare) -> None:
    symbol, type_ = node.symbol, node.symbol.type
    if isinstance(type_, Reference) and node.value is not None:
        machine.places[symbol] = run_call.bound_place(machine, node.value, type_)
        return
    if isinstance(type_, Struct) and type_.owns_heap:
        machine.obstacle(
            "allocation", f"{symbol.name} allocates{{where}}; declare it before the loop", node.span
        )
    elif isinstance(type_, Struct) and type_.custom_copy:
        machine.obstacle(
            "unknown-call", f"making or destroying {symbol.name} runs code of its own{{where}}", node.span
        )
    value: Value = NULL if isinstance(type_, Pointer) else machine.unknown_of(type_, node.span, symbol.name)
    place = machine.places[symbol] = machine.declare(symbol, value)
    if isinstance(type_, Array) and isinstance(node.value, ir.Aggregate):
        _fill(machine, place, node.value)
    elif node.value is not None:
        value = run_expression.evaluate_as(machine, node.value, type_)
        name_after(value, symbol.name, len(machine.frames))
        machine.poke(
            Variable(place.region, ()), machine.cell(place.region, machine.state)._replace(value=value)
        )


def _fill(machine: Machine, array: Place, items: ir.Aggregate) -> None:
    """For verdicts, only the pointers among an array's initialisers matter."""
    for position, (_, item) in enumerate(items.items):
        place = array.then(Poly.of(position))
        if isinstance(item, ir.Aggregate) and isinstance(item.type, Array):
            _fill(machine, place, item)
        elif machine.is_for_pricing and isinstance(items.type, Array) and len(items.items) <= _AXES:
            machine.hold(place, run_expression.evaluate_as(machine, item, items.type.of))
        elif not isinstance(item, ir.Constant):
            machine.hold(place, run_expression.evaluate(machine, item))


def name_after(value: Value, name: str, depth: int) -> None:
    """A value with no name of its own takes that of the first variable to hold it.

    Memory gives up a callee's name for its caller's, as the callee's means nothing there.
    """
    if isinstance(value, Address):
        region = value.place.region
        is_unnamed = not region.name.replace(".", "_").isidentifier()
        if region.symbol is None and (is_unnamed or depth < region.named_at_depth):
            region.name, region.named_at_depth = name, depth
    elif (
        isinstance(value, Poly)
        and value.atom
        and value.atom.kind in ("input", "opaque")
        and not value.atom.name.removesuffix("()").replace(".", "_").isidentifier()
    ):
        value.atom.name = name


def _evaluate(machine: Machine, node: ir.Evaluate) -> None:
    discard(machine, node.expression)


def discard(machine: Machine, expression: ir.Expr) -> None:
    """Evaluates an expression whose value is not used."""
    if isinstance(expression, ir.Sequence):
        for statement in expression.statements:
            execute(machine, statement)
        discard(machine, expression.result)
        return
    if isinstance(expression, ir.Index) and isinstance(expression.base, ir.Call):
        # A reference that is returned and dropped is not read.
        expression = expression.base
    if isinstance(expression, ir.Assign) and expression.target not in machine.updates:
        _note(machine, updates.statement_update(expression))
    value = run_expression.evaluate(machine, expression)
    if isinstance(expression, ir.Assign) and isinstance(expression.target, ir.Name | ir.Member):
        name_after(
            value,
            machine.text(expression.target.span).replace(" ", "").replace("->", "."),
            len(machine.frames),
        )


def _note(machine: Machine, update: updates.Update | None) -> None:
    if update:
        machine.updates.update(dict.fromkeys(update[1], update[0]))


def fork(
    machine: Machine,
    holds: Condition,
    share: float,
    then: Callable[[], None],
    otherwise: Callable[[], None] | None,
) -> None:
    """Runs both sides of a branch and joins them. `share` of the time goes to the first."""
    if holds in (TRUE, FALSE):
        if taken := then if holds == TRUE else otherwise:
            taken()
        return
    before = machine.state
    machine.state = before.branch(holds, share)
    then()
    first = machine.state if machine.is_alive else None
    machine.state, machine.is_alive = before.branch(negate(holds), 1 - share), True
    if otherwise:
        otherwise()
    if first is not None:
        machine.arrive(first)


def _if(machine: Machine, node: ir.If) -> None:
    _note(machine, updates.guarded_update(node))
    holds = run_expression.condition(machine, node.condition)
    skipped = node.otherwise if holds == TRUE else node.then if holds == FALSE else None
    judges_loops = len(machine.frames) == 1 and not machine.is_for_pricing
    if skipped is not None and any(
        isinstance(part, ir.Label) or (isinstance(part, ir.Loop) and judges_loops)
        for part in ir.walk(skipped)
    ):
        # Its loops still want verdicts, and a goto may lead into it.
        holds = machine.unknown_condition()
    rate = None
    if holds not in (TRUE, FALSE):
        machine.count("branch")
        rate = _observed_rate(machine, node)
        if machine.is_for_pricing:
            machine.branched((holds, negate(holds)), node.condition.span)
    otherwise = node.otherwise
    fork(
        machine,
        holds,
        _share(holds, node) if rate is None else rate,
        lambda: execute(machine, node.then),
        (lambda: execute(machine, otherwise)) if otherwise else None,
    )


def _observed_rate(machine: Machine, node: ir.If) -> float | None:
    if not machine.nest or not machine.nest[0].is_own or machine.frame.function.modelled:
        return None
    key = BranchKey(machine.nest[0].node.span, machine.frame.function.text, node.span)
    machine.branches.add(key)
    rate = machine.rates.get(key)
    # A port copies the arrays of a side that never ran too, so that side keeps some weight.
    return None if rate is None else min(max(rate, _RAREST), 1 - _RAREST)


def _share(holds: Condition, node: ir.If) -> float:
    """A test on data goes either way. A test on counters alone guards a border, so the longer side is usual."""
    atoms = with_operands(condition_atoms(holds))
    if any(atom.loops and atom.kind in ("load", "opaque") for atom in atoms) or not any(
        atom.loops for atom in atoms
    ):
        return 0.5
    if any(atom.kind == "derived" and atom.loops for atom in atoms) and getattr(holds, "op", "") == "=":
        return 0.5
    if getattr(holds, "op", "") in ("=", "or"):
        return 0.002
    jumps_at_once = node.otherwise is None and any(isinstance(part, ir.Jump) for part in ir.walk(node.then))
    return 0.02 if jumps_at_once else 0.98


def _switch(machine: Machine, node: ir.Switch) -> None:
    subject = run_expression.evaluate(machine, node.subject)
    type_ = promoted(node.subject.type)
    tests: list[Condition | None] = []
    for value, _ in node.cases:
        wanted = value and run_expression.evaluate(machine, value)
        if value is None:
            tests.append(None)
        elif (
            isinstance(subject, Poly)
            and isinstance(wanted, Poly)
            and wanted.constant is not None
            and is_integer(type_)
        ):
            tests.append(machine.arithmetic.compare("==", subject, wanted, type_))
        else:
            others = (negate(test) for test in tests if test is not None)
            tests.append(all_of((machine.unknown_condition(), *others)))
    no_match = all_of(negate(test) for test in tests if test is not None)
    entries = [no_match if test is None else test for test in tests]
    if None not in tests:
        entries.append(no_match)
    machine.branched(tuple(entries), node.subject.span)
    share = 1 / max(1, sum(entry != FALSE for entry in entries))
    before, first_exit = machine.state, len(machine.frame.exits)
    machine.is_alive = False
    bodies = [*(body for _, body in node.cases), ir.Block(node.span, ())]
    for entry, body in zip(entries, bodies, strict=False):
        if entry != FALSE:
            machine.arrive(before.branch(entry, share))
        execute(machine, body)
    for left in machine.take_exits("break", first_exit):
        machine.arrive(left.state)
    if machine.is_alive and len(machine.frame.exits) == first_exit:
        machine.state.guard = before.guard


def _jump(machine: Machine, node: ir.Jump) -> None:
    returns = machine.frame.function.returns
    if node.kind == "throw":
        machine.obstacle("early-exit", "it can throw{where}", node.span)
        machine.is_alive = False
    elif node.kind == "goto":
        if node.label in _looping_labels(machine):
            machine.obstacle("goto", f"goto {node.label} jumps back or into a loop{{where}}", node.span)
            _forget_everything(machine, node.span)
            machine.is_alive = False
        else:
            machine.jump(f"goto {node.label}", node.span)
    elif node.value is None:
        machine.jump(node.kind, node.span)
    elif isinstance(returns, Reference):
        machine.jump(
            "return", node.span, Address(run_expression.place_of(machine, node.value), node.value.type)
        )
    else:
        type_ = node.value.type if returns == AUTO else returns
        machine.jump("return", node.span, run_expression.evaluate_as(machine, node.value, type_))


def _looping_labels(machine: Machine) -> set[str]:
    """Labels that are reached backwards, or from outside a loop that they are in."""
    function = machine.frame.function
    if function in machine.looping_labels:
        return machine.looping_labels[function]
    nodes = list(ir.walk(function.body))
    labels = {node.name: node.span[0] for node in nodes if isinstance(node, ir.Label)}
    loops = [node.span for node in nodes if isinstance(node, ir.Loop)]
    found = machine.looping_labels[function] = set()
    for node in nodes:
        if isinstance(node, ir.Jump) and node.kind == "goto":
            at, target = node.span[0], labels.get(node.label, -1)
            if target < at or any(start < target < end and not start < at < end for start, end in loops):
                found.add(node.label)
    return found


def _label(machine: Machine, node: ir.Label) -> None:
    for jumped in machine.take_exits(f"goto {node.name}"):
        machine.arrive(jumped.state)
    if node.name in _looping_labels(machine):
        machine.obstacle("goto", f"a goto reaches {node.name} backwards or from outside{{where}}", node.span)
        _forget_everything(machine, node.span)


def _forget_everything(machine: Machine, span: ir.Span) -> None:
    """Control arrives from somewhere that is not tracked: whatever the function assigns may be anything."""
    function = machine.frame.function
    if function not in machine.assigned_by:
        machine.assigned_by[function] = run_loop.assigned_symbols(function.body)
    assigned = machine.assigned_by[function]
    site = machine.site(span)
    for region, cell in list(machine.state.cells.items()):
        variable = Variable(region, ())
        machine.disturb(variable, site, is_write=region.symbol in assigned)
        if region.symbol in assigned and isinstance(cell.value, Address):
            anywhere = somewhere_in(region.name, frozenset((ANYTHING,)), cell.value.unit, machine.scope)
            machine.poke(variable, machine.peek(variable)._replace(value=anywhere))
    machine.clobber(site)
    loop_guard = machine.nest[-1].entry_guard if machine.nest else ()
    machine.state.guard, machine.is_alive = (*loop_guard, machine.unknown_condition()), True


def _lambda_body(machine: Machine, node: ir.LambdaBody) -> None:
    """Gives verdicts to a lambda's loops. It may run at any later time, so nothing that changes is known."""
    if not node.function.has_loops or len(machine.frames) > 1 or node.function is machine.frame.function:
        return
    state, nest, scope, frame = machine.state, machine.nest, machine.scope, machine.frame
    events, machine.events = machine.events, []
    machine.state, machine.nest, machine.scope = state.branch(), (), NO_LOOPS
    machine.state.weight = 1.0
    _forget_everything(machine, node.span)
    machine.frames[0] = Frame(node.function, ())
    declare_parameters(machine, node.function, "later")
    execute(machine, node.function.body)
    # What it captures outlives it.
    for region in state.cells:
        machine.disturb(Variable(region, ()), node.span, is_write=False)
    machine.detached += machine.events
    machine.state, machine.nest, machine.scope, machine.frames[0] = state, nest, scope, frame
    machine.events, machine.is_alive = events, True


_EXECUTORS: dict[type, Callable[[Machine, Any], None]] = {
    ir.Block: _block,
    ir.Declaration: _block,
    ir.Declare: _declare,
    ir.Evaluate: _evaluate,
    ir.If: _if,
    ir.Switch: _switch,
    ir.Loop: lambda machine, node: run_loop.run(machine, node),
    ir.Jump: _jump,
    ir.Label: _label,
    ir.LambdaBody: _lambda_body,
}
