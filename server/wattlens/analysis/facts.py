"""All that analysis knows of one function: the way into this package."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from copy import copy
from functools import cached_property

from wattlens.analysis import run_statement, solver, verdicts
from wattlens.analysis.conflicts import Tester
from wattlens.analysis.trace import BranchKey, CallSite, Claim, LoopRun, Variable
from wattlens.analysis.verdicts import Judgement
from wattlens.analysis.work import Work
from wattlens.ir.nodes import Function


class Facts:
    """Raises `machine.BudgetSpentError` for a function that is too much work."""

    def __init__(
        self,
        function: Function,
        pure_functions: Collection[str] = (),
        followed: Collection[str] = (),
        rates: Mapping[BranchKey, float] | None = None,
    ) -> None:
        self.trace = run_statement.trace(function, pure_functions, followed, rates or {})
        self.work = Work()
        self._judgements: dict[LoopRun, Judgement] = {}
        self._movable: dict[tuple[LoopRun, LoopRun], list[Claim] | None] = {}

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
        """A copy in which call sites or runs have changed some verdicts."""
        changed = copy(self)
        changed._judgements = {**self._judgements, **judgements}
        return changed

    def with_work(self, work: Work) -> Facts:
        """A copy that counts as a real run did."""
        changed = copy(self)
        changed.work = work
        return changed

    def is_live_after(self, variable: Variable, loop: LoopRun) -> bool:
        return verdicts.is_live_after(variable, loop, self.trace)

    def claims_for_moving(self, loop: LoopRun, around: LoopRun) -> list[Claim] | None:
        """What it takes for each iteration of a parallel `loop` to run all of `around` by itself; None if it cannot."""
        if (loop, around) not in self._movable:
            self._movable[loop, around] = self._claims_for_moving(loop, around)
        return self._movable[loop, around]

    def _claims_for_moving(self, loop: LoopRun, around: LoopRun) -> list[Claim] | None:
        tester = Tester(loop, around)
        between = loop.outer[len(around.outer) :]
        if not all(run.limits for run in between) or any(tester.varies(room) for room, _ in loop.limits):
            return None
        # Each thread repeats what the loops between do, so that may only read and compute.
        for mark in self.trace.read_marks:
            is_carried = (
                mark.kind == "carried" and mark.loop in between and mark.variable not in mark.loop.steps
            )
            if is_carried or (mark.kind == "left" and mark.loop in (loop, around)):
                return None
        written = {access.place.region for access in loop.accesses if access.is_write}
        if any(around in region.private_in and loop not in region.private_in for region in written):
            return None
        claims: list[Claim] = []
        try:
            for region, accesses in verdicts.shared_accesses(around).items():
                if not any(access.is_write for access in accesses):
                    continue
                if not tester.varying.isdisjoint(region.moves_in) or any(
                    loop not in access.nest for access in accesses
                ):
                    return None
                for pair in verdicts.pairs_with_a_write(accesses):
                    outcome = tester.test(*pair)
                    if outcome.conflicts:
                        return None
                    claims += outcome.claims
        except solver.SolverError:
            return None
        return claims
