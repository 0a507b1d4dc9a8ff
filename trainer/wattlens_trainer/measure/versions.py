"""The loop's text for each way of running it, between the timer's start and stop."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from wattlens.advice import openmp
from wattlens.advice.loop_pragmas import LoopPragmas
from wattlens.analysis.regions import Region
from wattlens.analysis.trace import LoopRun, Use
from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.types import Array, Pointer, Scalar
from wattlens.port.check import subject
from wattlens.port.check.slots import Slot
from wattlens.port.porting import Draft, Isolated
from wattlens.source.lexer import IDENTIFIER

IMPORTS = tuple(
    f"void {name}(void);" for name in ("timer_start", "timer_stop", "timing_start_port", "timing_stop_port")
)
_OPERATORS = ("+", "*", "&", "|", "^", "&&", "||", "min", "max")
# With numbers only, since a macro would not be defined in the copy.
_HINT = re.compile(r"GCC ivdep|(?:GCC )?unroll \d+|(?:no)?unroll|clang loop(?: \w+\((?:[a-z_]+|\d+)\))+")
_KEPT_CLAUSE = re.compile(r"\b(?:schedule\s*\(\s*\w+\s*(?:,\s*\d+\s*)?\)|collapse\s*\(\s*\d+\s*\))")


@dataclass(frozen=True)
class Versions:
    texts: dict[str, list[str]]
    """By the names that `runtime/timing.c` calls."""
    has_all_cores: bool
    baseline: Literal["one_core", "all_cores"]
    lacks_threads: bool
    """A loop that the user gives threads has none in the version for all cores."""


def versions(draft: Draft, slots: list[Slot], has_openmp: bool) -> Versions:
    on_cpu = cpu_versions(draft, slots, has_openmp)
    port = ["timing_start_port();", subject.port_call(draft), "timing_stop_port();"]
    return replace(on_cpu, texts={**on_cpu.texts, "check_port": port, "check_nothing": []})


def cpu_versions(draft: Isolated, slots: list[Slot], has_openmp: bool) -> Versions:
    pragmas = _Pragmas(draft, slots, has_openmp)
    threaded = pragmas.loops(openmp.shares_work)
    shared = dict(pragmas.shared(draft.selection.roots, [run for run in threaded if run.is_own]))
    vectorised = {
        run: f"simd{clauses}"
        for run in pragmas.loops(openmp.asks_for_simd)
        if run.is_own and (clauses := pragmas.clauses(run, "private")) is not None
    }

    def timed(directives: dict[LoopRun, str]) -> list[str]:
        written = pragmas.hints() | {run: [f"omp {text}"] for run, text in directives.items()}
        lines = {
            run.node.span[0]: "".join(f"\n#pragma {one}" for one in some) + "\n"
            for run, some in written.items()
        }
        return ["timer_start();", subject.loop_text(draft, lines), "timer_stop();"]

    texts = {
        "check_original": timed(vectorised),
        "check_all_cores": timed(vectorised | shared) if shared else ["check_has_run = 0;"],
    }
    lacks_threads = any(shared.keys().isdisjoint((run, *run.outer)) for run in threaded)
    return Versions(texts, bool(shared), "all_cores" if threaded else "one_core", lacks_threads)


class _Pragmas:
    """Written from the analysis: the user's own may name variables that lie outside the loop."""

    def __init__(self, draft: Isolated, slots: list[Slot], has_openmp: bool) -> None:
        self._selection, self._slots = draft.selection, slots
        runs = (run for root in self._selection.roots for run in root.nest())
        pragmas = LoopPragmas(self._selection.unit, draft.extraction.copied.values)
        self._written = {
            run: pragmas.of(run, self._selection.definition) if has_openmp else [] for run in runs
        }

    def loops(self, is_wanted: Callable[[Sequence[str]], bool]) -> list[LoopRun]:
        return [run for run, pragmas in self._written.items() if is_wanted(pragmas)]

    def hints(self) -> dict[LoopRun, list[str]]:
        """The user's pragmas for the compiler's own unrolling and vectorising."""
        unit, start = self._selection.unit, self._selection.definition.start
        found = {
            run: list(filter(_HINT.fullmatch, unit.pragmas_before(start + run.node.span[0])))
            for run in self._written
            if run.is_own
        }
        return {run: some for run, some in found.items() if some}

    def shared(self, runs: Sequence[LoopRun], threaded: Sequence[LoopRun]) -> Iterator[tuple[LoopRun, str]]:
        """The loops that the user gives threads; with none, the outermost that can have them."""
        for run in (run for run in runs if run.is_own):
            clauses = self.clauses(run, "firstprivate") if run in threaded or not threaded else None
            if clauses is None:
                yield from self.shared(run.inner, threaded)
                continue
            written = self._written[run]
            kept = "".join(f" {clause}" for clause in _KEPT_CLAUSE.findall(" ".join(written)))
            # A collapsed loop's counter may not be named, and none needs an earlier value.
            clauses = clauses.replace("firstprivate", "private") if "collapse" in kept else clauses
            yield run, f"parallel for{' simd' * openmp.asks_for_simd(written)}{kept}{clauses}"

    def clauses(self, run: LoopRun, private: str) -> str | None:
        """None if OpenMP cannot say what the loop needs."""
        selection = self._selection
        judgement = selection.facts.judgement(run)
        if not judgement.is_safe or not re.match(r"for\b", selection.function.text[slice(*run.node.span)]):
            return None
        counters = flow.changed(run.node.step) if run.node.step else set()
        wanted = selection.live - flow.declared(*selection.statements)
        regions = (*(one.region for one in run.changed), *judgement.scratch, *judgement.reduced_arrays)
        own = {one.name for one in flow.free(run.node) if one.storage in ("local", "parameter")} - {"this"}
        # A clause gives each thread a copy only in the loop's own text.
        if _calls_a_function(run) and any(IDENTIFIER.findall(one.name)[0] not in own for one in regions):
            return None
        found: list[str | None] = []
        for variable in run.changed:
            symbol, name = variable.region.symbol, variable.name
            if symbol is None or symbol in counters:
                found += [f"lastprivate({name})"] * (symbol in wanted)
            elif name in judgement.reduced:
                updates = {one.update for one in run.events if type(one) is Use and one.variable == variable}
                found.append(_reduction(updates, name if name.isidentifier() else None))
            elif variable in run.steps:
                step = run.steps[variable].constant
                found.append(f"linear({name}: {step})" if step and name.isidentifier() else None)
            else:
                found.append(f"{private}({symbol.name})")
                found += [f"lastprivate({symbol.name})"] * (symbol in wanted)
        for region in judgement.scratch:
            symbol = region.symbol
            found.append(f"{private}({symbol.name})" if symbol and isinstance(symbol.type, Array) else None)
        for region in judgement.reduced_arrays:
            updates = {one.update for one in run.accesses if one.place.region is region}
            found.append(_reduction(updates, self._section(region)))
        return None if None in found else "".join(f" {one}" for one in dict.fromkeys(found))

    def _section(self, region: Region) -> str | None:
        for number, slot in enumerate(self._slots):
            path = slot.input.path
            is_flat = isinstance(path.type, Pointer | Array) and isinstance(slot.element, Scalar)
            if is_flat and not path.steps and region.name == path.root.name:
                return f"{path.root.name}[0:check_lengths[{number}]]"
        return None


def _calls_a_function(run: LoopRun) -> bool:
    calls = (node.function for node in ir.walk(run.node) if isinstance(node, ir.Call))
    return any(function and not function.modelled for function in calls)


def _reduction(updates: set[str | None], what: str | None) -> str | None:
    operator = updates.pop() if len(updates) == 1 else None
    return f"reduction({operator}: {what})" if what and operator in _OPERATORS else None
