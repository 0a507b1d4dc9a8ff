"""The host function: ranges, checks, copies, and the user's sequential code with launches in place of loops."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from wattlens.analysis.trace import LoopRun
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Node, Stmt, Symbol
from wattlens.plan.threads import Kernel
from wattlens.port import c_types
from wattlens.port.extents.cover import Cover
from wattlens.port.extents.footprint import Footprint, Rows
from wattlens.port.extents.range_code import RangeCode
from wattlens.port.result import RefusedError
from wattlens.port.text import REMOVED, STEP, Edit, grouped, indented, laid_out, listed
from wattlens.port.write.code import Code, Side
from wattlens.port.write.interface import Interface
from wattlens.port.write.launch import Launch, alone, threaded

if TYPE_CHECKING:
    from wattlens.port.write.printer import Printer

# For a loop whose length only its threads know. They step through the rest.
_DEFAULT_THREADS = 32


class Host(Code):
    def __init__(self, side: Side, footprint: Footprint, kernels: Sequence[Kernel], printer: Printer) -> None:
        super().__init__(side, footprint.pointers)
        self._program, self._footprint, self._printer = side.program, footprint, printer
        self._written = frozenset(symbol for symbol, extent in footprint.extents.items() if extent.is_written)
        self._kernels: dict[Stmt, list[Kernel]] = {}
        for kernel in kernels:
            self._kernels.setdefault(self._program.statement_of(kernel.root), []).append(kernel)
        self._texts: dict[Node, str] = {}
        self.handles = {symbol: self._program.name(f"{symbol.name}_gpu") for symbol in footprint.extents}
        self.launches: list[Launch] = []
        self.setup: list[str] = []

    def function(self, interface: Interface, opening: str) -> str:
        results = sum(one.input.is_result or one.input.is_swapped for one in interface.parameters)
        statements = self._program.statements[: len(self._program.statements) - results]
        span = statements[0].span[0], statements[-1].span[1]
        body = self.text.write(span, self._edits_of(statements))
        swaps = [line for one in interface.swaps for line in one.lines]
        setup = [
            [line for parameter in interface.parameters for line in parameter.before],
            self._arrays(interface),
            self._ranges(interface),
        ]
        self.setup = [line for lines in setup for line in lines]
        paragraphs = [
            *setup,
            ["if (!wattlens_upload(&port))", f"{STEP}return 0;"],
            [laid_out(body, self.text.indent(span), "")],
            [
                "if (!wattlens_download(&port))",
                f"{STEP}return 0;",
                *(line for parameter in interface.parameters for line in parameter.after),
                *swaps,
                "return 1;",
            ],
        ]
        text = "\n\n".join("\n".join(indented(lines)) for lines in paragraphs if lines)
        head = listed(
            f"{opening}int {interface.name}(",
            interface.declarations,
            ")",
        )
        return f"{head}\n{{\n{text}\n}}"

    def _arrays(self, interface: Interface) -> list[str]:
        lines = [f"wattlens_begin(&port, {json.dumps(interface.name)});"]
        for symbol, extent in self._footprint.extents.items():
            element, name = (
                c_types.declaration(c_types.innermost(symbol.type)),
                "NULL" if extent.rows else symbol.name,
            )
            shown = json.dumps(extent.input.path.spelled)
            lines.append(
                f"wattlens_array *{self.handles[symbol]} = wattlens_add(&port, {shown}, {name}, sizeof({element}));"
            )
        for one in interface.parameters:
            if one.watched:
                shown, access = json.dumps(one.input.path.spelled), int(one.input.is_result)
                lines.append(
                    f"wattlens_watch(&port, {shown}, {one.watched}, sizeof {one.input.name}, {access});"
                )
        return lines

    def _ranges(self, interface: Interface) -> list[str]:
        code, targets = RangeCode(self._footprint, self._program.names), []
        for symbol, extent in self._footprint.extents.items():
            kinds: dict[str, list[Cover]] = {
                "read": extent.read,
                "reread": extent.reread,
                "written": extent.written,
                "filled": [extent.filled] if extent.filled else [],
            }
            for kind, nodes in () if extent.rows else kinds.items():
                targets += [(f"{self.handles[symbol]}->{kind}", node) for node in nodes]

        def failure(message: str) -> str:
            return f"return wattlens_decline(&port, {json.dumps(f'it needs that {message}')});"

        lines = [
            line
            for check in self._program.context.checks
            for line in (f"if (!({check}))", STEP + failure(check))
        ]
        # The analysis takes a conversion between 64 and 32 bits to keep a size's value.
        sizes = (one for atom, one in self._footprint.formulas.sizes.items() if atom in self._footprint.atoms)
        passed = {one.input.name for one in interface.parameters}
        if wide := [one.name for one in sizes if c_types.size(one.type) > 4 and one.name in passed]:
            test = " || ".join(f"!wattlens_is_a_size({name})" for name in wide)
            lines += [f"if ({test})", STEP + failure(f"{' and '.join(wide)} can be held in an int")]
        lines += code.lines(targets)
        for symbol, extent in self._footprint.extents.items():
            lines += self._packing(symbol, extent.rows, code, interface) if extent.rows else []
            if extent.bounds:
                last = self._footprint.formulas.poly(extent.bounds.high)
                message = f"each subscript of {extent.input.path.parent.spelled} is within its size"
                lines += [
                    f"if (!wattlens_is_within({self.handles[symbol]}, {last}))",
                    STEP + failure(message),
                ]
        return lines + code.checks(self._footprint.checks, failure)

    def _packing(self, symbol: Symbol, rows: Rows, code: RangeCode, interface: Interface) -> list[str]:
        """The rows of a table are gathered into one array, which then takes its place."""
        name, handle = self._program.name, self.handles[symbol]
        numbers, row, read, written = (
            name(f"{symbol.name}_{word}") for word in ("rows", "row", "read", "written")
        )
        self._footprint.formulas.counters[rows.row] = row
        finding = next(one.finds_row for one in interface.parameters if one.input.name == symbol.name)
        inside = [
            *code.gathered([read, written], [rows.read, rows.written]),
            f"wattlens_add_row(&port, {handle}, {row}, {finding.format(row)}, {read}, {written});",
        ]
        return [
            *code.gathered([numbers], [rows.numbers]),
            f"for (long {row} = {numbers}.first; {row} <= {numbers}.last; {row}++) {{",
            *indented(inside),
            "}",
            f"const long {rows.pitch} = wattlens_pack(&port, {handle});",
            f"{self.declaration(symbol)} = ({self.declaration(symbol, '')}){handle}->host;",
        ]

    def rewrite(self, node: Node) -> str | None:
        if node in self._texts:
            return self._texts[node]
        if not isinstance(node, Stmt):
            self._require_on_the_cpu(node)
            return super().rewrite(node)
        written = self.text.expanded(node.span)
        if type(node) is ir.Block and re.match(r"else\b", written):
            return None
        is_list = type(node) is ir.Block and flow.loop_of(node) is None
        holds_a_kernel = self._holds_a_kernel(node)
        if isinstance(node, ir.Block) and is_list and (holds_a_kernel or not written.startswith("{")):
            self._texts[node] = self.text.write(node.span, self._edits_of(node.statements))
        elif node in self._kernels or (not holds_a_kernel and self._touches_the_gpu(node)):
            self._texts[node] = self._launched([node], stands_alone=True)
        else:
            if isinstance(node, ir.Block) and flow.loop_of(node):
                # What a `for` initialises cannot become a launch.
                self._require_on_the_cpu(node.statements[0])
            return super().rewrite(node)
        return self._texts[node]

    def _require_on_the_cpu(self, node: Node) -> None:
        if self._touches_the_gpu(node):
            raise RefusedError(
                "host-data",
                f"{self.shown(node)} steers the CPU, but reads an array that is on the GPU",
                "read it into a variable in a statement of its own, or port the inner loops alone",
            )

    def _holds_a_kernel(self, statement: Stmt) -> bool:
        return any(node in self._kernels for node in ir.walk(statement))

    def _touches_the_gpu(self, node: Node) -> bool:
        return bool(self.pointers.touched(node) & self._written)

    def _edits_of(self, statements: Sequence[Stmt]) -> Iterator[Edit]:
        def is_serial(statement: Stmt) -> bool:
            return not self._holds_a_kernel(statement) and self._touches_the_gpu(statement)

        for are_serial, group in groupby(statements, key=is_serial):
            run = list(group)
            if are_serial:
                yield (run[0].span[0], run[-1].span[1]), self._launched(run, stands_alone=False)
            else:
                for statement in run:
                    if statement in self._kernels:
                        yield statement.span, self._launched([statement], stands_alone=False)
                    elif self._is_for_kernels_only(statement):
                        yield statement.span, REMOVED
                    else:
                        yield from self.edits(statement)

    def _is_for_kernels_only(self, statement: Stmt) -> bool:
        """A variable that only the kernels use is declared in each of them."""
        declares = statement.statements if isinstance(statement, ir.Declaration) else ()
        if not declares or not all(isinstance(one, ir.Declare) and one.value is None for one in declares):
            return False
        return flow.declared(statement).isdisjoint(self._printer.host_variables)

    def _launched(self, statements: list[Stmt], stands_alone: bool) -> str:
        program, printer = self._program, self._printer
        if kernels := self._kernels.get(statements[0]):
            launches = [threaded(printer.kernel_name(), kernel, program, self.pointers) for kernel in kernels]
        else:
            _require_no_io(statements)
            launches = [alone(printer.kernel_name(), statements, program)]
        self.launches += launches
        lifted = flow.declared(*launches[0].lifted)
        lines = [f"{self.declaration(symbol)} = 0;" for symbol in launches[0].last if symbol in lifted]
        lines += [line for launch in launches for line in printer.launch(launch, self)]
        indent = self.text.indent(statements[0].span)
        if stands_alone:
            return "\n".join(("{", *indented(lines, indent + STEP), indent + "}"))
        return "\n".join(indented(lines, indent)).lstrip()

    def handle(self, pointer: Symbol) -> str:
        """The array that a pointer of the host function points into."""
        targets = self.pointers.variables.get(pointer, frozenset())
        arrays = [self.handles[one] for one in targets if one is not None]
        if None in targets or not arrays or (len(arrays) > 1 and not self.pointers.is_at_start(pointer)):
            raise RefusedError(
                "host-data",
                f"which array {pointer.name} points into is not known when its loop starts",
                "port the inner loops alone",
            )
        return arrays[0] if len(arrays) == 1 else f"wattlens_starting_at(&port, {pointer.name})"

    def counts(self, launch: Launch) -> list[str]:
        """How many threads each axis can use."""
        found: dict[LoopRun, str] = {}
        changed = flow.changed(*launch.statements) | flow.declared(*launch.statements)
        for run, header in launch.headers.items():
            sides, is_root = (
                (header.start, header.bound),
                run is next(iter(launch.headers)) and self._is_root(run, launch),
            )
            if (
                changed.isdisjoint(flow.named(*sides))
                and not any(map(self._touches_the_gpu, sides))
                and (is_root or not header.may_fault(trusts_constants=True))
            ):
                start, bound = map(self.render, sides)
                end = (
                    f"(long){grouped(bound)} {'+' if header.step > 0 else '-'} 1"
                    if "=" in header.op
                    else bound
                )
                function = (
                    "wattlens_count_long" if c_types.size(header.counter.type) > 4 else "wattlens_count"
                )
                found[run] = f"{function}(&port, {start}, {end}, {header.step})"
            elif is_root and launch.knows_last_thread:
                raise RefusedError(
                    "host-data",
                    "its bounds are read from an array that is on the GPU",
                    "read them into variables first",
                )
            else:
                trips = self._program.facts.work.counts.trips(run)
                outer = next((found[one] for one in found if one.counter in trips.atoms), None)
                found[run] = outer or str(min(1024, trips.constant or _DEFAULT_THREADS))
        return [found[run] for run in launch.axes]

    def _is_root(self, run: LoopRun, launch: Launch) -> bool:
        return self._program.statement_of(run) is launch.statements[0]


def _require_no_io(statements: list[Stmt]) -> None:
    if any(
        isinstance(node, ir.Call) and node.effect == "output" for one in statements for node in ir.walk(one)
    ):
        raise RefusedError(
            "host-data", "it prints from an array that is on the GPU", "port the inner loops alone"
        )
