"""Rewrites the extracted C until every loop that gets threads is its own, and has a plain counter.

Each rewrite is analysed again, so the verdicts that a port rests on are those of the code that it prints.
"""

from __future__ import annotations

from collections.abc import Iterable

from wattlens.analysis.facts import Facts
from wattlens.analysis.trace import LoopRun, Premise, Remark
from wattlens.analysis.updates import is_pure
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.conditions import Quotient, with_operands
from wattlens.ir.nodes import Function, Node, Stmt, Symbol
from wattlens.ir.poly import Poly
from wattlens.ir.types import Pointer, is_integer, same_layout
from wattlens.plan.threads import Kernel
from wattlens.port import c_types
from wattlens.port.formulas import Formulas
from wattlens.port.headers import header_of, induction_variables
from wattlens.port.names import renamed
from wattlens.port.program import Program
from wattlens.port.result import RefusedError
from wattlens.port.text import REMOVED, STEP, Edit, Rewriter, Text, grouped, indented

_MAX_REWRITES = 40
_NOT_INLINED = Remark(
    "unsupported", "its parallel loop is in a function that cannot be written in place; port that loop itself"
)
_NOT_COUNTED = Remark(
    "unsupported",
    "its number of iterations cannot be written as a formula; give it a counter that steps by one",
)


class _AsWritten(Rewriter):
    def __init__(self, text: Text, replaced: dict[Node, str] | None = None) -> None:
        super().__init__(text)
        self._replaced = replaced or {}

    def rewrite(self, node: Node) -> str | None:
        return self._replaced.get(node)


def reshaped(program: Program) -> tuple[Program, list[Kernel]]:
    serial: dict[LoopRun, Remark] = {}
    for _ in range(_MAX_REWRITES):
        kernels = program.kernels(serial)
        threads = (run for kernel in kernels for run in kernel.threads)
        run = next((run for run in threads if not run.is_own or not header_of(run, program)), None)
        if run is None:
            return _with_distances(program, kernels)
        edit = _counted(run, program) if run.is_own else _inlined(run, program)
        if edit and (edited := _unless_worse(program, edit, kernels)):
            program, serial = edited, {}
        else:
            serial[run] = _NOT_COUNTED if run.is_own else _NOT_INLINED
    raise RefusedError("too-complex", "it has too many loops for one port", "port its inner loops one by one")


def _with_distances(program: Program, kernels: list[Kernel]) -> tuple[Program, list[Kernel]]:
    """Each array has a buffer of its own on the GPU, so the CPU works out `last - first` for the kernels."""
    function, writer = program.function, _AsWritten(program.text())
    fixed = {one for one in function.parameters if isinstance(one.type, Pointer)} - flow.changed(
        function.body
    )
    names: dict[str, str] = {}
    edits: dict[ir.Span, str] = {}
    for node in (node for kernel in kernels for node in ir.walk(program.statement_of(kernel.root))):
        match node:
            case ir.Binary(op="-", left=ir.Name(symbol=end), right=ir.Name(symbol=start)) if {
                end,
                start,
            } <= fixed:
                distance = f"{end.name} - {start.name}"
                if distance not in names:
                    names[distance] = program.names.fresh(f"{start.name}_to_{end.name}")
                edits[node.span] = names[distance]
    if not edits:
        return program, kernels
    first = program.statements[0].span
    lines = "".join(
        f"const long {name} = {value};\n{writer.text.indent(first)}" for value, name in names.items()
    )
    return reshaped(program.edited([((first[0], first[0]), lines), *edits.items()]))


def count_threads(kernels: Iterable[Kernel]) -> int:
    """How many loops get threads."""
    return len({run for kernel in kernels for run in kernel.threads})


def _unless_worse(program: Program, edit: Edit, before: list[Kernel]) -> Program | None:
    """A formula for a counter can hide from the analysis what the loop's own header showed."""
    try:
        edited = program.edited([edit])
        return edited if count_threads(edited.kernels({})) >= count_threads(before) else None
    except RefusedError:
        return None


def _block(lines: list[str], indent: str) -> str:
    return "\n".join(("{", *indented(filter(None, lines), indent + STEP), indent + "}"))


def _counted(run: LoopRun, program: Program) -> Edit | None:
    """Works the trip count out first, and each induction variable from the iteration's number."""
    node, statement = run.node, program.statement_of(run)
    alone = Facts(
        Function(
            "loop", tuple(flow.free(node)), program.function.returns, program.function.text, lambda: node
        )
    )
    if not alone.nests or not alone.nests[0].limits:
        return None
    loop, formulas = alone.nests[0], Formulas(alone.trace, uses_support=False)
    steps = {variable.region.symbol: step for variable, step in loop.steps.items() if not variable.fields}
    stepped = {variable.region.symbol for variable in induction_variables(run, program)}
    steps = {symbol: step for symbol, step in steps.items() if symbol in stepped}
    count = _trip_count(loop, formulas)
    parts = [part for part in (node.step, node.condition) if part]
    is_only_stepping = flow.changed(*parts) <= steps.keys() and all(
        flow.holder(one.target)
        if isinstance(one, ir.Assign)
        else not isinstance(one, ir.Call) or is_pure(one)
        for part in parts
        for one in ir.walk(part)
    )
    if (
        count is None
        or not is_only_stepping
        or not stepped <= steps.keys()
        or not all(map(formulas.knows, steps.values()))
    ):
        return None
    writer, names = _AsWritten(program.text()), program.names
    number, total = names.fresh("iteration"), names.fresh("iterations")
    start = ir.children(statement)[0] if statement is not node else None
    before = (
        [f"{writer.render(start).rstrip(';')};"]
        if start and writer.text.expanded(start.span).strip(" ;")
        else []
    )
    if node.condition and any(
        type(event) is Premise and event.is_in_test and event.loops == loop.scope for event in loop.events
    ):
        # The formula is blind to a negative number that the test takes for a large unsigned one.
        if not node.tests_first or not is_pure(node.condition):
            return None
        count = f"{writer.operand(node.condition)} ? ({count}) : 0"
    before.append(f"const long {total} = {count};")
    test = node.condition if node.tests_first and not is_pure(node.condition or node.body) else None
    again = [f"(void)({writer.render(test)});"] if test else []
    inside, after = [], []
    for symbol, step in steps.items():
        assert symbol is not None
        first, by = names.fresh(f"{symbol.name}_first"), formulas.poly(step)
        before.append(f"{c_types.declaration(symbol.type, first)} = {symbol.name};")
        if step.constant is None:
            reads = any(
                atom.kind == "load" or isinstance(atom.definition, Quotient)
                for atom in with_operands(step.atoms)
            )
            value, by = f"{total} > 0 ? {by} : 0" if reads else by, names.fresh(f"{symbol.name}_step")
            before.append(f"const long {by} = {value};")
        times = "" if abs(step.constant or 0) == 1 else f" * {by.lstrip('-')}"
        sign = "-" if (step.constant or 0) < 0 else "+"
        # A narrow counter never wraps in a loop that ends, but converting to its type would hide that.
        is_widened = is_integer(symbol.type) and symbol.type.bits < 32 and not symbol.address_taken
        inside.append(f"{'int ' * is_widened}{symbol.name} = {first} {sign} {number}{times};")
        if any(one.region.symbol is symbol and program.facts.is_live_after(one, run) for one in run.steps):
            after.append(f"{symbol.name} = {first} {sign} {total}{times};")
    body = writer.inside(node.body, "")
    if not {one.name for one in flow.declared(node.body)}.isdisjoint(one.name for one in flow.free(node)):
        body = _block([body], "")
    header = f"for (long {number} = 0; {number} < {total}; {number}++) "
    lines = [*before, header + _block([*inside, *again, body], ""), *after, *(again if after else ())]
    return statement.span, _block(lines, writer.text.indent(statement.span))


def _trip_count(loop: LoopRun, formulas: Formulas) -> str | None:
    tests = loop.node.condition
    parts = [part for part in ir.walk(tests) if isinstance(part, ir.Binary) and part.op == "&&"]
    if len(loop.limits) != len(parts) + 1 or not all(
        formulas.knows(one) for limit in loop.limits for one in limit
    ):
        return None
    least, counts = int(not loop.node.tests_first), []
    for room, stride in loop.limits:
        whole, by = formulas.poly(room + stride), formulas.poly(stride)
        count = whole if stride == Poly.of(1) else f"{grouped(whole)} / {grouped(by)}"
        counts.append(f"{formulas.poly(room + 1)} > 0 ? {count} : {least}")
    result = counts.pop()
    for count in counts:
        result = f"({count}) < ({result}) ? ({count}) : ({result})"
    return result


def _inlined(run: LoopRun, program: Program) -> Edit | None:
    """Writes the body of the function that holds the loop in place of its call."""
    found = _call_at(run.site, program.function.body)
    if found is None:
        return None
    statement, call, receiver = found
    callee = call.function
    assert callee is not None
    block = flow.statements(callee.body)[0]
    last = next(reversed(flow.statements(block)), None)
    ending = last if isinstance(last, ir.Jump) and last.kind == "return" else None
    if any(jump is not ending for jump in flow.jumps_out(block)) or (
        receiver and not (ending and ending.value)
    ):
        return None
    caller, changed = _AsWritten(program.text()), flow.changed(block)
    taken = {
        symbol.name for symbol in (*flow.named(program.function.body), *flow.declared(program.function.body))
    }
    new_names: dict[str, str] = {}
    replaced: dict[Node, str] = {}
    lines = []
    for symbol, given in zip(callee.parameters, call.arguments, strict=True):
        through = _uses_through(symbol, block)
        if isinstance(given, ir.AddressOf) and isinstance(given.operand, ir.Name) and through is not None:
            replaced.update(dict.fromkeys(through, symbol.name))
            new_names[symbol.name] = given.operand.symbol.name
        elif isinstance(given, ir.Name) and _can_stand_for(given.symbol, symbol, changed):
            new_names[symbol.name] = given.symbol.name
        else:
            name = new_names[symbol.name] = (
                program.names.fresh(symbol.name) if symbol.name in taken else symbol.name
            )
            lines.append(f"{c_types.declaration(symbol.type, name)} = {caller.render(given)};")
    own = sorted({symbol.name for symbol in flow.declared(block)})
    if not new_names.keys().isdisjoint(own):
        return None
    new_names.update({name: program.names.fresh(name) for name in own if name in taken})
    new_names = {old: new for old, new in new_names.items() if old != new}
    writer = _AsWritten(program.text(callee, keeps_macros=not new_names), replaced)
    if ending:
        value = ending.value and f"({c_types.declaration(callee.returns)}){writer.operand(ending.value)}"
        replaced[ending] = f"wattlens_result = {value};" if receiver else REMOVED
        writer = _AsWritten(writer.text, replaced)
    lines.append(
        renamed(writer.inside(block, ""), {**new_names, "wattlens_result": receiver.name if receiver else ""})
    )
    indent = caller.text.indent(statement.span)
    declares = isinstance(statement, ir.Declaration) and receiver
    opening = (
        f"{c_types.declaration(receiver.type, receiver.name)};\n{indent}" if declares and receiver else ""
    )
    return statement.span, opening + _block([f"/* {callee.name} */", *lines], indent)


def _can_stand_for(argument: Symbol, parameter: Symbol, changed: set[Symbol]) -> bool:
    return (
        parameter not in changed and not argument.address_taken and same_layout(argument.type, parameter.type)
    )


def _call_at(site: ir.Span, body: Stmt) -> tuple[Stmt, ir.Call, Symbol | None] | None:
    """A statement that only makes the call, and the variable that takes its result."""
    starts = {ir.children(one)[0] for one in ir.walk(body) if isinstance(one, ir.Block) and flow.loop_of(one)}
    for statement in ir.walk(body):
        receiver: Symbol | None = None
        match statement:
            case ir.Evaluate(expression=ir.Call() as call):
                pass
            case ir.Evaluate(
                expression=ir.Assign(op="", target=ir.Name(symbol=receiver), value=ir.Call() as call)
            ):
                pass
            case ir.Declaration(statements=(ir.Declare(symbol=receiver, value=ir.Call() as call),)):
                pass
            case _:
                continue
        is_whole = statement.span[1] > call.span[1] and statement not in starts
        if call.span == site and call.function and is_whole:
            return statement, call, receiver
    return None


def _uses_through(pointer: Symbol, body: Stmt) -> list[Node] | None:
    """Each `*pointer`, if it is used in no other way."""
    names = [node for node in ir.walk(body) if isinstance(node, ir.Name) and node.symbol is pointer]
    through: list[Node] = [
        node
        for node in ir.walk(body)
        if isinstance(node, ir.Index)
        and node.index is None
        and node.base in names
        and node.span != node.base.span
    ]
    return through if len(through) == len(names) else None
