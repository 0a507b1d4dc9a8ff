"""Which statements a port replaces, given the loop that the user points at."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from wattlens.advice.document import Document
from wattlens.advice.written import key_of, loop_places
from wattlens.analysis.facts import Facts
from wattlens.analysis.trace import LoopRun, Remark
from wattlens.analysis.verdicts import Judgement
from wattlens.findings import FileFindings, Loop
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.library import PURE_EFFECTS
from wattlens.ir.nodes import Function, Stmt, Symbol
from wattlens.plan.kernels import plan
from wattlens.port import c_types
from wattlens.port.result import RefusedError
from wattlens.source.unit import Definition, Unit

_LARGEST_PRIVATE_ARRAY_BYTES = 4096
_FIXES = {
    "carried-array": "have no iteration read what another writes, as with a second array",
    "carried-scalar": "work that value out from the counter, or make it a sum, a minimum or a maximum",
    "last-value": "find that iteration with a minimum or a maximum, and set the value after the loop",
    "early-exit": "run every iteration and keep the result in a flag or a minimum",
    "io": "move the input or output out of the loop",
    "stateful-call": "make those calls before the loop, and keep their results in an array",
    "allocation": "allocate before the loop",
}


@dataclass(frozen=True)
class Selection:
    unit: Unit
    definition: Definition
    facts: Facts
    roots: tuple[LoopRun, ...]
    loops: tuple[Loop, ...]
    """The findings on `roots`."""
    statements: tuple[Stmt, ...]
    """From the first root to the last."""
    live: frozenset[Symbol]
    """Changed by them, and read afterwards."""
    sunk: dict[Stmt, list[Symbol]]
    """Small scratch arrays that only one loop's body uses, by that body."""

    @property
    def function(self) -> Function:
        return self.facts.trace.function


def selections(
    unit: Unit,
    document: Document,
    findings: FileFindings,
    line: int,
    column: int | None,
    only: bool,
    allows_port: bool = False,
) -> Iterator[Selection]:
    """The widest first: the time loop around it and the neighbours that it is priced with, if they pay.

    With `allows_port`, a loop that has a port gives the loops which that port replaces.
    """
    pointed = pointed_loop(findings, line, column)
    finder, run = finder_at(unit, document, findings, pointed, allows_port)
    if run is None or plan(run, finder.facts) is None or run in finder.refuted:
        raise _not_parallel(
            pointed, [finder.loops[one] for one in run.nest() if one in finder.loops] if run else []
        )
    finder.require_a_plain_place(run)
    if ported := pointed.port:
        by_line = {loop.line: one for one, loop in reversed(finder.loops.items())}
        yield finder.selection(tuple(by_line[line] for line in dict.fromkeys(ported.loop_lines)))
        return
    widest = run
    for outer in reversed(() if only else run.outer):
        if finder.facts.judgement(outer).is_safe:
            break
        widest = outer if finder.loops[outer].candidate or finder.only_drives(outer) else widest
    for roots in dict.fromkeys(((run,) if only else finder.chain(widest), (widest,), (run,))):
        yield finder.selection(roots)


def finder_at(
    unit: Unit, document: Document, findings: FileFindings, pointed: Loop, allows_port: bool = False
) -> tuple[Finder, LoopRun | None]:
    """With the loop's run, unless it is never reached. Raises RefusedError."""
    place = loop_places(unit).get(key_of(pointed))
    # What the document has kept may rest on an earlier reading of the file, with types of its own.
    facts = place and Document(pure_functions=document.pure_functions).study(unit, place[0]).facts
    if pointed.in_kernel:
        raise RefusedError("in-kernel", "this loop runs on a GPU already", "")
    inside = (loop for loop in findings.loops if pointed.line < loop.line <= pointed.end_line)
    ported = next((loop.port for loop in (pointed, *inside) if loop.port), None)
    if any(loop.tuned for loop in findings.loops if pointed.line <= loop.line <= pointed.end_line):
        raise RefusedError(
            "tuned", "it has been tuned, and that version runs in its place", "delete the tuned branch first"
        )
    if ported and not (allows_port and pointed.port):
        which = "this loop" if ported is pointed.port else f"the loop on line {ported.loop_lines[0]}"
        raise RefusedError(
            "ported", f"{which} is the fallback of {Path(ported.path).stem}", "remove that call first"
        )
    if not place or not facts:
        raise _not_parallel(pointed)
    if word := re.search(r"\b(?:__device__|constexpr|consteval)\b", place[0].text[slice(*place[0].head)]):
        raise RefusedError(
            "unsupported",
            f"a {word[0]} function cannot launch kernels or start threads",
            "choose a loop of its caller",
        )
    finder = Finder(unit, place[0], facts, findings)
    return finder, next((run for run, loop in finder.loops.items() if loop is pointed), None)


def pointed_loop(findings: FileFindings, line: int, column: int | None) -> Loop:
    on_line = [loop for loop in findings.loops if loop.line == line]
    if on_line:
        return next((loop for loop in reversed(on_line) if column and loop.column <= column), on_line[0])
    nearest = min(findings.loops, key=lambda loop: abs(loop.line - line), default=None)
    fix = f"the nearest starts on line {nearest.line}" if nearest else "the file has none"
    raise RefusedError("no-loop", f"no loop starts on line {line}", fix)


def _not_parallel(loop: Loop, nest: list[Loop] | None = None) -> RefusedError:
    if not loop.reasons:
        return RefusedError("unknown", "nothing in this loop can run on a GPU", "")
    reason = loop.reasons[0]
    message, _, fix = reason.message.partition("; ")
    lines = sorted({location.line for location in reason.locations} - {loop.line})
    where = (
        f", on line{'s' * (len(lines) > 1)} {' and '.join(map(str, lines))}"
        if lines and " line " not in message
        else ""
    )
    fixes = [fix or _FIXES.get(reason.code, "restructure it so that this no longer holds")]
    inner = next((one for one in nest or () if one.verdict in ("parallel", "reduction")), None)
    fixes += [f"or port the loop on line {inner.line} alone"] if inner else []
    return RefusedError(loop.verdict, f"this loop is {loop.verdict}: {message}{where}", ", ".join(fixes))


class Finder:
    def __init__(self, unit: Unit, definition: Definition, facts: Facts, findings: FileFindings) -> None:
        self._unit, self._definition = unit, definition
        at = {key_of(loop): loop for loop in reversed(findings.loops)}
        self.loops: dict[LoopRun, Loop] = {}
        for run in (run for nest in facts.nests for run in nest.nest() if run.is_own):
            location = unit.locate(definition.start, run.node.span)
            self.loops[run] = at[location.line, location.column]
        self.refuted = {
            run: Judgement(doubts=[Remark(loop.reasons[0].code, loop.reasons[0].message)])
            for run, loop in self.loops.items()
            if loop.verdict in ("dependent", "unknown") and facts.judgement(run).is_safe
        }
        """Those that a call site or an undecided `#if` makes unsafe."""
        self.facts = facts.overruled(self.refuted)
        self._body = facts.trace.function.body
        self._parents = {child: node for node in ir.walk(self._body) for child in ir.children(node) if child}

    def _statement(self, run: LoopRun) -> Stmt:
        parent = self._parents[run.node]
        return parent if isinstance(parent, Stmt) and flow.loop_of(parent) is run.node else run.node

    def require_a_plain_place(self, run: LoopRun) -> None:
        start = self._definition.start
        node: ir.Node | None = self._statement(run)
        for pragma in self._unit.pragmas_before(start + run.node.span[0]):
            if pragma.startswith("omp") and not re.search(
                r"\b(parallel|simd)\b", pragma.replace("for simd", "for")
            ):
                raise _in_threads(pragma)
        while node := node and self._parents.get(node):
            pragmas = self._unit.pragmas_before(start + node.span[0]) if node.span != run.node.span else []
            for pragma in pragmas:
                if re.match(
                    r"omp\s+(parallel|for|target|teams|simd|task)|acc\s+(parallel|kernels|serial|loop)",
                    pragma,
                ):
                    raise _in_threads(pragma)

    def only_drives(self, run: LoopRun) -> bool:
        """Whether all its work is in parallel loops, none of which pays better alone."""
        found = plan(run, self.facts)
        is_split = any(self.loops[inner].candidate for inner in run.nest() if inner in self.loops)
        return found is not None and all(kernel.threads for kernel in found.kernels) and not is_split

    def siblings(self, run: LoopRun) -> list[LoopRun]:
        """The loops directly in its block, itself included."""
        block = self._parents[self._statement(run)]
        if not isinstance(block, ir.Block):
            return [run]
        return [
            one
            for one in self.loops
            if one.outer == run.outer and self._parents[self._statement(one)] is block
        ]

    def chain(self, run: LoopRun) -> tuple[LoopRun, ...]:
        estimate = self.loops[run].estimate
        siblings = [one for one in self.siblings(run) if estimate and self.loops[one].line in estimate.region]
        chains = [siblings[:1]]
        for first, second in pairwise(siblings):
            if self.can_join(first, second):
                chains[-1].append(second)
            else:
                chains.append([second])
        return tuple(next((chain for chain in chains if run in chain), [run]))

    def _between(self, first: LoopRun, last: LoopRun) -> tuple[Stmt, ...]:
        start, end = self._statement(first), self._statement(last)
        block = self._parents[start]
        if start is end or not isinstance(block, ir.Block):
            return (start,)
        return block.statements[block.statements.index(start) : block.statements.index(end) + 1]

    def can_join(self, first: LoopRun, second: LoopRun) -> bool:
        between = self._between(first, second)[1:-1]
        for node in (node for statement in between for node in ir.walk(statement)):
            is_call = isinstance(node, ir.Call) and node.effect not in PURE_EFFECTS
            if isinstance(node, ir.Opaque | ir.Jump | ir.Label) or (
                is_call and not getattr(getattr(node, "function", None), "modelled", False)
            ):
                return False
            if isinstance(node, ir.Declaration) and node in between:
                # The fallback's braces would end its scope.
                later = self._definition.text[second.node.span[1] : self._parents[node].span[1]]
                names = re.findall(r"(\w+)\s*[=,;\[({]", self._definition.text[slice(*node.span)])
                declared = {one.name for one in flow.declared(node)} or set(names)
                if not declared.isdisjoint(re.findall(r"\w+", later)):
                    return False
        return True

    def selection(self, roots: tuple[LoopRun, ...]) -> Selection:
        statements = self._between(roots[0], roots[-1])
        live: dict[Symbol, bool] = {}
        for statement in statements:
            run = next((root for root in roots if root.node is flow.loop_of(statement)), None)
            changed = run.changed if run else []
            in_loop = {variable.region.symbol for variable in changed}
            outside = ir.children(statement)[:-1] if run else (statement,)
            live.update(dict.fromkeys(flow.changed(*outside) - in_loop, True))
            wanted = {one.region.symbol for one in changed if run and self.facts.is_live_after(one, run)}
            live.update({symbol: symbol in wanted for symbol in in_loop if symbol})
            # What an alias changes is known to the analysis only under the name that it stands for.
            live.update(dict.fromkeys(flow.changed(statement) - live.keys(), True))
        return Selection(
            self._unit,
            self._definition,
            self.facts,
            roots,
            tuple(self.loops[root] for root in roots),
            statements,
            frozenset(symbol for symbol, is_live in live.items() if is_live),
            self._sunk(roots, statements),
        )

    def _sunk(self, roots: tuple[LoopRun, ...], statements: tuple[Stmt, ...]) -> dict[Stmt, list[Symbol]]:
        homes: dict[Symbol, Stmt] = {}
        own = flow.declared(*statements)
        for run in (run for root in roots for run in root.nest() if run.is_own):
            for symbol in (region.symbol for region in self.facts.judgement(run).scratch):
                if (
                    not symbol
                    or symbol.storage != "local"
                    or symbol in own
                    or not c_types.is_plain(symbol.type)
                ):
                    continue
                is_small = c_types.size(symbol.type) <= _LARGEST_PRIVATE_ARRAY_BYTES
                if is_small and _uses(symbol, run.node.body) == _uses(symbol, self._body):
                    homes[symbol] = run.node.body
        return {body: [symbol for symbol in homes if homes[symbol] is body] for body in homes.values()}


def _uses(symbol: Symbol, root: ir.Node) -> int:
    return sum(
        (isinstance(node, ir.Name) and node.symbol is symbol)
        or (isinstance(node, ir.Opaque) and symbol in node.symbols)
        for node in ir.walk(root)
    )


def _in_threads(pragma: str) -> RefusedError:
    return RefusedError(
        "in-threads",
        f"several threads may run this loop at once, under #pragma {pragma}",
        "choose the loop that has the pragma, or remove it",
    )
