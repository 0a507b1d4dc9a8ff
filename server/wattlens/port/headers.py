"""The loops whose headers every back end can share out among threads."""

from __future__ import annotations

from typing import NamedTuple

from wattlens.analysis.trace import LoopRun, Variable
from wattlens.analysis.updates import is_pure
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.constants import constant_value
from wattlens.ir.nodes import Expr, Symbol
from wattlens.ir.types import is_integer
from wattlens.port.program import Program

# A thread steps by this times the number of threads, which must fit an int.
_LARGEST_STEP = 64


class Header(NamedTuple):
    """`for (counter = start; counter op bound; counter += step)`."""

    counter: Symbol
    declares: bool
    start: Expr
    op: str
    bound: Expr
    step: int

    def may_fault(self, trusts_constants: bool = False) -> bool:
        """If its start or bound is worked out where the loop is not reached. A constant divisor may be trusted."""
        return any(
            isinstance(node, ir.Index | ir.Call)
            or (
                isinstance(node, ir.Binary)
                and node.op in ("/", "%")
                and not (trusts_constants and isinstance(node.right, ir.Constant))
            )
            for side in (self.start, self.bound)
            for node in ir.walk(side)
        )


def induction_variables(run: LoopRun, program: Program) -> list[Variable]:
    """A count that is only added to is reduced like any other sum."""
    return [variable for variable in run.steps if variable.name not in program.facts.judgement(run).reduced]


def header_of(run: LoopRun, program: Program) -> Header | None:
    statement, test, advance = program.statement_of(run), run.node.condition, run.node.step
    if (
        not isinstance(statement, ir.Block)
        or not isinstance(test, ir.Binary)
        or not isinstance(advance, ir.Assign)
    ):
        return None
    match statement.statements[0]:
        case ir.Declaration(statements=(ir.Declare(symbol=counter, value=Expr() as start),)):
            declares = True
        case ir.Evaluate(expression=ir.Assign(op="", target=ir.Name(symbol=counter), value=start)):
            declares = False
        case _:
            return None
    step = (constant_value(advance.value) or 0) * {"+": 1, "-": -1}.get(advance.op, 0)
    type_, stepped = counter.type, induction_variables(run, program)
    is_counter = (
        all(isinstance(side, ir.Name) and side.symbol is counter for side in (test.left, advance.target))
        and [variable.region.symbol for variable in stepped] == [counter]
        and counter not in flow.changed(run.node.body) | set(flow.named(test.right, start))
        and not program.facts.is_live_after(stepped[0], run)
    )
    if not is_counter or not is_integer(type_) or type_.bits < 32 or not 0 < abs(step) <= _LARGEST_STEP:
        return None
    sides = (start, test.right)
    if test.op not in (("<", "<=") if step > 0 else (">", ">=")) or not all(map(is_pure, sides)):
        return None
    is_same_kind = all(is_integer(side.type) and (side.type.signed or step > 0) for side in sides)
    return (
        Header(counter, declares, start, test.op, test.right, step)
        if is_same_kind and (type_.signed or step > 0)
        else None
    )
