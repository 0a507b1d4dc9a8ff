"""All that analysis knows of one function: the way into this package."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from copy import copy
from functools import cached_property

from wattlens.analysis import run_statement, solver, verdicts
from wattlens.analysis.conflicts import Tester
from wattlens.analysis.trace import CallSite, LoopRun, Use
from wattlens.analysis.verdicts import Judgement
from wattlens.analysis.work import Work
from wattlens.ir.nodes import Function


class Facts:
    """Raises `machine.BudgetSpentError` for a function that is too much work."""

    def __init__(
        self, function: Function, pure_functions: Collection[str] = (), followed: Collection[str] = ()
    ) -> None:
        self.trace = run_statement.trace(function, pure_functions, followed)
        self.work = Work()
        self._judgements: dict[LoopRun, Judgement] = {}
        self._movable: dict[tuple[LoopRun, LoopRun], bool] = {}

    @cached_property
    def nests(self) -> list[LoopRun]:
        """The outermost loops that the function itself holds."""
        return [loop for loop in self.trace.loops if loop.is_own]

    @cached_property
    def calls(self) -> list[CallSite]:
        return [event for event in self.trace.events if type(event) is CallSite]

    def judgement(self, loop: LoopRun) -> Judgement:
        if loop not in self._judgements:
            self._judgements[loop] = verdicts.judge(loop, self.trace)
        return self._judgements[loop]

    def overruled(self, judgements: Mapping[LoopRun, Judgement]) -> Facts:
        """A copy in which call sites have changed some verdicts."""
        changed = copy(self)
        changed._judgements = {**self._judgements, **judgements}
        return changed

    def can_move_outside(self, loop: LoopRun, around: LoopRun) -> bool:
        """Whether each iteration of a parallel `loop` can run all of `around` by itself."""
        if (loop, around) not in self._movable:
            self._movable[loop, around] = self._is_independent_across(loop, around)
        return self._movable[loop, around]

    def _is_independent_across(self, loop: LoopRun, around: LoopRun) -> bool:
        tester = Tester(loop, around)
        between = loop.outer[len(around.outer) :]
        if not all(run.limits for run in between) or any(tester.varies(room) for room, _ in loop.limits):
            return False
        # Each thread repeats what the loops between do, so that may only read and compute.
        read_marks = {mark for event in around.events if type(event) is Use for mark in event.marks}
        if any(
            mark.loop in between and mark.kind == "carried" and mark.variable not in mark.loop.steps
            for mark in read_marks
        ):
            return False
        try:
            for region, accesses in verdicts.shared_accesses(around).items():
                if not any(access.is_write for access in accesses):
                    continue
                if not tester.varying.isdisjoint(region.moves_in) or any(
                    loop not in access.nest for access in accesses
                ):
                    return False
                if any(tester.test(*pair).conflicts for pair in verdicts.pairs_with_a_write(accesses)):
                    return False
        except solver.SolverError:
            return False
        return True
