"""Makes the stacks of an OpenMP program look like those of the same loops on one thread."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Mapping

from wattlens_trainer.profile.hotspots.program import Program
from wattlens_trainer.profile.hotspots.recording import Address, Stack

_RUNTIME = re.compile(r"lib(?:gomp|omp|iomp5)\b")
RUNTIME_CALL = re.compile(r"GOMP_|__kmpc_")


def without_waiting(stacks: Mapping[Stack, float], program: Program) -> dict[Stack, float]:
    """Threads that spin in the runtime do no work, and a port would not speed them up."""

    def is_waiting(stack: Stack) -> bool:
        for address in stack:
            if program.is_users(address) or _is_runtime(address):
                return _is_runtime(address)
        return False

    return {stack: cost for stack, cost in stacks.items() if not is_waiting(stack)}


def with_workers_joined(stacks: Mapping[Stack, float], program: Program) -> dict[Stack, float]:
    """A worker's stack ends at the region's body. It gets the callers that other threads show for that body."""
    callers: dict[object, dict[Stack, float]] = defaultdict(lambda: defaultdict(float))
    workers = []
    joined: dict[Stack, float] = defaultdict(float)
    for stack, cost in stacks.items():
        bodies = [
            i for i in range(len(stack) - 1) if program.is_users(stack[i]) and _is_runtime(stack[i + 1])
        ]
        if bodies:
            inner, outer = stack[: bodies[-1] + 1], stack[bodies[-1] + 1 :]
            body = inner[-1].module, program.symbol(inner[-1])
            if not any(map(program.is_users, outer)):
                workers.append((body, inner, outer, cost))
                continue
            callers[body][outer] += cost
        joined[stack] += cost
    for body, inner, own_outer, cost in workers:
        outers = callers.get(body) or {own_outer: 1.0}
        total = sum(outers.values())
        for outer, weight in outers.items():
            joined[inner + outer] += cost * weight / total
    return joined


def _is_runtime(address: Address) -> bool:
    return _RUNTIME.match(os.path.basename(address.module)) is not None
