"""A kernel's body: the user's loops, with the headers of those that have threads written anew."""

from __future__ import annotations

from collections.abc import Callable

from wattlens.analysis.trace import LoopRun
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.constants import constant_value
from wattlens.ir.nodes import Node, Stmt
from wattlens.ir.types import Pointer
from wattlens.port import c_types
from wattlens.port.pointers import Pointers
from wattlens.port.text import REMOVED, STEP, grouped, laid_out
from wattlens.port.write.code import Code, Side
from wattlens.port.write.launch import Launch

AXES = "xyz"


class KernelCode(Code):
    def __init__(self, side: Side, pointers: Pointers, launch: Launch) -> None:
        super().__init__(side, pointers, launch.atomic)
        self.launch = launch
        self.opening: Callable[[LoopRun], list[str]] = lambda run: [self.strided(run)]
        """The lines that stand for a thread loop's header."""
        self._threads = {side.program.statement_of(run): run for run in launch.headers}

    def body(self, indent: str) -> str:
        first, last = self.launch.statements[0].span, self.launch.statements[-1].span
        text = self.text.write((first[0], last[1]), self.edits(*self.launch.statements))
        return laid_out(text, self.text.indent(first), indent)

    def private_declarations(self) -> list[str]:
        by_type: dict[str, list[str]] = {}
        for symbol in self.launch.private:
            base, star, rest = self.declaration(symbol).rpartition(
                "*" if isinstance(symbol.type, Pointer) else " "
            )
            is_simple = "(" not in base
            by_type.setdefault(base.strip() if is_simple else base + star + rest, []).extend(
                [star.strip() + rest] * is_simple
            )
        return [f"{base} {', '.join(names)}".rstrip() + ";" for base, names in by_type.items()]

    def axis_names(self, run: LoopRun) -> tuple[str, str]:
        """This thread's number along a loop's axis, and how many there are."""
        axis = AXES[self.launch.axes.index(run)]
        return self.side.program.name(f"thread_{axis}"), self.side.program.name(f"threads_{axis}")

    def strided(self, run: LoopRun) -> str:
        """Right for any number of threads, so the size of a launch only affects its speed."""
        header, (thread, threads) = self.launch.headers[run], self.axis_names(run)
        sign, times = "+" if header.step > 0 else "-", f" * {abs(header.step)}" * (abs(header.step) > 1)
        start = self.render(header.start)
        is_sum = isinstance(header.start, ir.Binary) and header.start.op in "+-*/"
        is_zero = start == "0" and constant_value(header.start) == 0 and header.step > 0
        first = thread + times if is_zero else f"{start if is_sum else grouped(start)} {sign} {thread}{times}"
        return self.header(run, first, f"{header.counter.name} {sign}= {threads}{times}")

    def header(self, run: LoopRun, first: str | None = None, advance: str | None = None) -> str:
        header, node = self.launch.headers[run], run.node
        assert node.condition is not None and node.step is not None
        counter = (
            c_types.declaration(header.counter.type, header.counter.name)
            if header.declares
            else header.counter.name
        )
        first, advance = first or self.render(header.start), advance or self.render(node.step)
        return f"for ({counter} = {first}; {self.render(node.condition)}; {advance})"

    def rewrite(self, node: Node) -> str | None:
        if not isinstance(node, Stmt):
            return super().rewrite(node)
        if node in self.launch.omitted:
            return REMOVED
        if node in self.launch.lifted:
            parts = (one for one in ir.children(node) if isinstance(one, ir.Declare))
            return " ".join(f"{one.symbol.name} = {self.render(one.value)};" for one in parts if one.value)
        indent = self.text.indent(node.span)
        if run := self.launch.hoisted.get(node):
            inner = laid_out(self.kept(node), indent, indent + STEP)
            return f"\n{indent}".join(self.opening(run)) + f"\n{inner}"
        if (run := self._threads.get(node)) is None:
            return super().rewrite(node)
        body = run.node.body
        if run in self.launch.hoisted.values():
            siblings = run.outer[-1].node.body
            is_in_a_block = node is not siblings and node in flow.statements(siblings)
            declares = any(isinstance(one, ir.Declaration) for one in flow.statements(body))
            is_block = self.text.expanded(body.span).startswith("{") and (declares or not is_in_a_block)
            lines = (
                ("{", self.inside(body, indent + STEP), indent + "}")
                if is_block
                else (self.inside(body, indent).lstrip(),)
            )
            return "\n".join(lines)
        assert run.node.step is not None
        header_end = self.text.span_of(run.node.step)[1]
        header_end += self.text.expanded((header_end, body.span[0])).rindex(")") + 1
        opening = f"\n{indent}".join(self.opening(run))
        # A directive must start its line.
        lead = f"\n{indent}" if opening.startswith("#") and not self.text.starts_a_line(node.span) else ""
        return lead + opening + self.text.write((header_end, node.span[1]), self.edits(body))
