"""The way into this package: a port in, a verdict on it out."""

from __future__ import annotations

import signal
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from wattlens.port.check import running
from wattlens.port.check.harness import MOST_ITERATIONS, Harness, harness
from wattlens.port.check.toolchains import MissingToolError, Toolchain, toolchain
from wattlens.port.porting import Draft

Outcome = Literal["passed", "failed", "inconclusive"]
_SHOWN_LINES = 12
_WHY_NOT = {
    "not-finite": "the original's results are not finite on the generated inputs",
    "sensitive": "the original's own results change as much when its inputs change in their last bit",
    "matches": "the original changes nothing on the generated inputs",
    "invalid": "the original fails an assert, leaves an array, divides by zero or does not end on the generated inputs",
}


@dataclass(frozen=True)
class Case:
    sizes: dict[str, int]
    tolerance: float
    largest_error: float
    """Among the reals, relative as the tolerance is."""
    has_effect: bool


@dataclass(frozen=True)
class CheckResult:
    outcome: Outcome
    message: str
    where: str | None = None
    """None if it never ran."""
    on_gpu: bool = False
    matched: tuple[Case, ...] = ()
    unchanged: tuple[str, ...] = ()
    """The outputs that no case changed, so that nothing is known about them."""
    log: str = ""


def check_port(
    draft: Draft,
    sizes: Mapping[str, int] | None = None,
    *,
    architecture: str = "sm_87",
    tools: Toolchain | None = None,
    folder: Path | None = None,
    most_iterations: float = MOST_ITERATIONS,
) -> CheckResult:
    """The harness is built in `folder` and left there, or else in a temporary one."""
    program = harness(draft, sizes or {}, most_iterations)
    with tempfile.TemporaryDirectory(prefix="wattlens-") as temporary:
        try:
            tools = tools or toolchain(draft.port.backend, architecture)
            running.build(program, draft, tools, folder or Path(temporary))
            running.require_edit_compiles(draft, folder or Path(temporary))
        except MissingToolError as error:
            return CheckResult("inconclusive", str(error))
        except running.BuildError as error:
            what = (
                "the port does not compile"
                if error.is_port
                else "the original loop could not be built by itself"
            )
            return CheckResult(
                "failed" if error.is_port else "inconclusive", what, log=_shortened(error.output)
            )
        return _judged(running.run(tools, folder or Path(temporary)), program, tools)


def _shortened(log: str) -> str:
    return "\n".join(log.splitlines()[:_SHOWN_LINES])


def _judged(run: running.Run, program: Harness, tools: Toolchain) -> CheckResult:
    records = [record for record in run.records if record["outcome"] == "matches"]
    matched = tuple(
        Case(trial.sizes, trial.tolerance, float(record["relative"]), "1" in record["changed"])
        for record in records
        for trial in [program.trials[record["trial"]]]
    )
    unchanged = tuple(
        slot.input.path.spelled
        for number, slot in enumerate(program.slots)
        if slot.is_written and all(record["changed"][number] == "0" for record in records)
    )

    def result(outcome: Outcome, message: str) -> CheckResult:
        return CheckResult(
            outcome, message, tools.where, tools.is_gpu, matched, unchanged, _shortened(run.errors)
        )

    if fault := next((one for one in run.records if one["outcome"] in ("differs", "declined")), None):
        return result("failed", _fault(fault, program))
    if run.status != 0:
        how = (
            "did not end"
            if run.status is None
            else f"crashed ({signal.strsignal(-run.status) if run.status < 0 else f'status {run.status}'})"
        )
        if run.records and run.records[-1]["outcome"] == "started":
            return result("failed", f"the port {how}{_at(run.records[-1], program)}")
        return result("inconclusive", f"the harness {how}")
    # Sizes of 0 and 1 alone show too little.
    telling = [
        one for one in records if "1" in one["changed"] and not program.trials[one["trial"]].may_be_idle
    ]
    outputs = [slot for slot in program.slots if slot.is_written]
    if any(one.is_given for one in program.trials) and not any(
        program.trials[one["trial"]].is_given for one in records
    ):
        return result(
            "inconclusive", "the given sizes are too large for the check, or no inputs suit the loop at them"
        )
    if telling and len(unchanged) < len(outputs):
        return result("passed", "the port's outputs match the original's")
    outcomes = {one["outcome"] for one in run.records if not program.trials[one["trial"]].may_be_idle}
    reason = next((why for outcome, why in _WHY_NOT.items() if outcome in outcomes), None)
    return result("inconclusive", reason or "no sizes were found that suit the loop; give some with --set")


def _at(record: dict[str, Any], program: Harness) -> str:
    sizes = program.trials[record["trial"]].sizes
    return f" at {', '.join(f'{name}={value}' for name, value in sizes.items())}" if sizes else ""


def _fault(record: dict[str, Any], program: Harness) -> str:
    if record["outcome"] == "declined":
        return f"the port left the work to the CPU{_at(record, program)}"
    slot = program.slots[record["slot"]]
    place = (
        f"element {record['element']} of {slot.input.path.spelled}"
        if slot.is_array
        else slot.input.path.spelled
    )
    found, expected = (f"{float(record[key]):.10g}" for key in ("found", "expected"))
    return f"{place} is {found} after the port, but {expected} after the original{_at(record, program)}"
