"""The extracted C, read and analysed again by itself.

All that a port rests on is then a fact about the function's parameters, which the port can check.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

from wattlens.analysis.facts import Facts
from wattlens.analysis.machine import BudgetSpentError
from wattlens.analysis.trace import HOST_CAN, LoopRun, Obstacle, Remark
from wattlens.analysis.verdicts import TOO_COMPLEX, Judgement
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Function, Stmt, Symbol
from wattlens.plan.kernels import plan
from wattlens.plan.threads import Kernel
from wattlens.port.context import Context
from wattlens.port.macros import KeptMacros, table_of
from wattlens.port.names import Names
from wattlens.port.result import RefusedError
from wattlens.port.text import Edit, Text, laid_out
from wattlens.source.flags import Flags
from wattlens.source.lexer import IDENTIFIER
from wattlens.source.unit import Reader


class Program:
    def __init__(self, source: str, context: Context) -> None:
        """The function starts with the statements of `context`."""
        self.source, self.context = source, context
        self._unit = Reader().read("/extracted.c", source, "c", Flags())
        self._definitions = {one.entry: one for one in self._unit.definitions}
        self.function = self._unit.lower(self._unit.definitions[-1])
        self.names = Names(IDENTIFIER.findall(source))
        for definition in self._unit.definitions:
            _require_plain(self._unit.lower(definition))
        try:
            self.facts = Facts(self.function)
        except (BudgetSpentError, RecursionError) as error:
            raise RefusedError(TOO_COMPLEX.code, *TOO_COMPLEX.message.split("; ")) from error
        for event in self.facts.trace.events:
            if type(event) is Obstacle and event.remark.code not in HOST_CAN:
                raise RefusedError("unknown", *_reason_and_fix(event.remark))

    @cached_property
    def statements(self) -> list[Stmt]:
        return flow.statements(flow.statements(self.function.body)[0])[len(self.context.statements) :]

    @cached_property
    def parameters(self) -> dict[str, Symbol]:
        return {symbol.name: symbol for symbol in self.function.parameters}

    @cached_property
    def runs(self) -> list[LoopRun]:
        return [run for nest in self.facts.trace.loops for run in nest.nest()]

    @cached_property
    def _statements_by_loop(self) -> dict[ir.Loop, Stmt]:
        nodes = (node for node in flow.in_order(self.function.body) if isinstance(node, Stmt))
        return {loop: node for node in reversed(list(nodes)) if (loop := flow.loop_of(node))}

    def name(self, wish: str) -> str:
        """For something of the port's own. The same wish always gives the same name."""
        return self.names.kept(wish)

    def statement_of(self, run: LoopRun) -> Stmt:
        """With what a `for` initialises."""
        return self._statements_by_loop[run.node]

    def text(self, function: Function | None = None, keeps_macros: bool = True) -> Text:
        start = self._definitions[(function or self.function).origin].start  # type: ignore[index]
        return Text(
            self._unit.expanded.map, start, KeptMacros(), table_of(self._unit) if keeps_macros else {}
        )

    def kernels(self, serial: Mapping[LoopRun, Remark]) -> list[Kernel]:
        """Those with threads, if the loops in `serial` can have none."""
        facts = self.facts.overruled({run: Judgement(doubts=[why]) for run, why in serial.items()})
        plans = (plan(nest, facts) for nest in facts.nests)
        found = [kernel for one in plans if one for kernel in one.kernels if kernel.threads]
        if not found:
            reasons = [*serial.values(), *(why for run in self.runs for why in facts.judgement(run).reasons)]
            reason, fix = _reason_and_fix(reasons[0]) if reasons else ("it is never reached", "")
            lead = "" if serial else "taken by itself, as a port must take it, "
            raise RefusedError("unknown", lead + reason, fix)
        return found

    def edited(self, edits: Iterable[Edit]) -> Program:
        definition = self._unit.definitions[-1]
        first, _ = self._unit.original_range(definition.start, definition.span)
        return Program(
            self.source[:first] + laid_out(self.text().write(definition.span, edits), "", "") + "\n",
            self.context,
        )


def _reason_and_fix(remark: Remark) -> tuple[str, str]:
    reason, _, fix = remark.message.partition("; ")
    return reason, fix


def _require_plain(function: Function) -> None:
    for node in ir.walk(function.body):
        is_undeclared = isinstance(node, ir.Name) and node.symbol.storage not in ("local", "parameter")
        is_unknown = isinstance(node, ir.Call) and not node.effect and not node.function
        if is_undeclared or is_unknown or isinstance(node, ir.Opaque):
            shown = " ".join(function.text[slice(*node.span)].split())[:60]
            raise RefusedError(
                "unsupported", f"{shown} cannot be written for a GPU", "write that part as plain C"
            )
