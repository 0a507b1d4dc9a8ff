"""Gives recorded costs to loops and library calls, callees included and nothing twice."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wattlens.store.records import LibraryCall, Place
from wattlens_trainer.profile.hotspots import openmp
from wattlens_trainer.profile.hotspots.call_graph import CallGraph
from wattlens_trainer.profile.hotspots.library_calls import LibraryNames
from wattlens_trainer.profile.hotspots.program import Program
from wattlens_trainer.profile.hotspots.recording import Address, Recording, Site, Stack

_LEAST_SHARE_TO_LIST = 0.01
# Naming a call means disassembling its function.
_LEAST_SHARE_TO_NAME = 0.0001
_MOST_CALLERS = 5


class _Call(NamedTuple):
    name: str
    caller: Place | None
    """None for all callers together."""


@dataclass(frozen=True)
class _Doubt:
    note: str
    """With `{}` for the share."""


_Account = Place | _Call | _Doubt
_CUT_SHORT = _Doubt("For {} of the time the outer callers were not seen, so their loops may get too little.")


@dataclass(frozen=True)
class Attribution:
    shares: dict[Place, float]
    library_calls: tuple[LibraryCall, ...]
    notes: tuple[str, ...]
    working_part: float
    """Of the recorded cost, what is left without OpenMP's waiting. The shares are of this."""


def attribute(recording: Recording, program: Program) -> Attribution:
    program.resolve(address for stack in (*recording.stacks, *recording.exits) for address in stack)
    program.resolve(one for site in recording.sites for one in (site.address, site.callee_address) if one)
    working = openmp.without_waiting(recording.stacks, program)
    waiting = sum(cost for stack, cost in recording.stacks.items() if stack not in working)
    total = recording.total - waiting
    if total <= 0:
        return Attribution({}, (), (), 1)
    ledger = _Ledger(program, total * _LEAST_SHARE_TO_NAME)
    if recording.sites:
        costs = ledger.of_graph(recording.sites)
    else:
        costs = ledger.of_stacks(openmp.with_workers_joined(working, program))
    shares = {account: min(1.0, cost / total) for account, cost in costs.items() if cost > 0}
    listed = [account for account, share in shares.items() if share >= _LEAST_SHARE_TO_LIST]
    notes = [one.note.replace("{}", f"{shares[one]:.0%}", 1) for one in listed if isinstance(one, _Doubt)]
    if waiting >= _LEAST_SHARE_TO_LIST * recording.total:
        notes.append(f"Shares leave out the {waiting / recording.total:.0%} spent in OpenMP's runtime.")
    return Attribution(
        {account: share for account, share in shares.items() if isinstance(account, Place)},
        _library_calls({account: share for account, share in shares.items() if isinstance(account, _Call)}),
        tuple(notes),
        total / recording.total,
    )


def _library_calls(shares: Mapping[_Call, float]) -> tuple[LibraryCall, ...]:
    calls = sorted(shares, key=lambda call: -shares[call])
    return tuple(
        LibraryCall(
            call.name,
            shares[call],
            tuple(one.caller for one in calls if one.caller and one.name == call.name)[:_MOST_CALLERS],
        )
        for call in calls
        if call.caller is None and shares[call] >= _LEAST_SHARE_TO_LIST
    )


class _Ledger:
    def __init__(self, program: Program, least_cost_to_name: float) -> None:
        self._program = program
        self._names = LibraryNames(program)
        self._least_cost_to_name = least_cost_to_name

    def of_stacks(self, stacks: Mapping[Stack, float]) -> dict[_Account, float]:
        accounts = self._accounts((step, cost) for stack, cost in stacks.items() for step in _steps(stack))
        costs: dict[_Account, float] = defaultdict(float)
        for stack, cost in stacks.items():
            parts: dict[_Account, float] = {}
            # A whole stack starts in the C library.
            if stack and self._program.is_users(stack[-1]):
                parts[_CUT_SHORT] = 1
            for step in _steps(stack):
                for account, part in accounts[step]:
                    parts[account] = max(part, parts.get(account, 0))
            for account, part in parts.items():
                costs[account] += cost * part
        return costs

    def of_graph(self, sites: tuple[Site, ...]) -> dict[_Account, float]:
        accounts = self._accounts(((site.address, site.callee_address), site.cost) for site in sites)
        parts: dict[_Account, dict[Site, float]] = defaultdict(dict)
        for site in sites:
            for account, part in accounts[site.address, site.callee_address]:
                parts[account][site] = part
        graph = CallGraph(sites)
        return {account: graph.cost_under(its_parts) for account, its_parts in parts.items()}

    def _accounts(
        self, costs: Iterable[tuple[tuple[Address, Address | None], float]]
    ) -> dict[tuple[Address, Address | None], list[tuple[_Account, float]]]:
        steps, totals = set(), defaultdict[Address, float](float)
        for step, cost in costs:
            steps.add(step)
            totals[step[0]] += cost
        return {
            (address, callee): list(self._accounts_at(address, callee, totals[address]))
            for address, callee in steps
        }

    def _accounts_at(
        self, address: Address, callee: Address | None, cost: float
    ) -> Iterator[tuple[_Account, float]]:
        loops = self._program.loops(address)
        yield from loops.items()
        if shared := next((loop for loop, part in loops.items() if part < 1), None):
            where = f"{os.path.basename(shared.path)}:{shared.line}"
            yield _Doubt(f"{{}} of the time is divided evenly among loops that share a line at {where}."), 1
        if skipped := self._program.skipped_line(address):
            where = f"lines of {os.path.basename(skipped.path)} that an #if hides from the analysis"
            yield _Doubt(f"{{}} of the time is on {where}; give the build's macros with -D."), 1
        if cost >= self._least_cost_to_name:
            for name, caller in self._names.calls(address, callee):
                if not openmp.RUNTIME_CALL.match(name):
                    yield _Call(name, None), 1
                    yield _Call(name, caller), 1


def _steps(stack: Stack) -> Iterator[tuple[Address, Address | None]]:
    """Each frame with the one that it called."""
    return zip(stack, (None, *stack), strict=False)
