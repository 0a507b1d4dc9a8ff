"""Runs originals and ports, and says how they differ. It shares nothing with the product's own check."""

import math
import os
import subprocess
from typing import NamedTuple

from port.random_nests.programs import BuildError, build

# Sums of the generated reals are exact. This is for the maths library.
_TOLERANCE = 1e-5
_SECONDS = 120
# PoCL would compile each kernel again for every block size.
_ENVIRONMENT = {
    "POCL_WORK_GROUP_SPECIALIZATION": "0",
    "POCL_MAX_PTHREAD_COUNT": "2",
    "OMP_WAIT_POLICY": "passive",
}


class Trial(NamedTuple):
    inputs: str
    outputs: list[str]
    calls: int
    declined: int


def faults_of(batch, tools, folder):
    """What is wrong, by seed."""
    if not batch:
        return {}
    try:
        build(batch, tools, folder)
    except BuildError as error:
        if len(batch) == 1:
            return {batch[0].nest.seed: f"it does not build:\n{error}"}
        blamed = [one for one in batch if f"_{one.nest.seed}_" in str(error)][:1] or batch[: len(batch) // 2]
        others = [one for one in batch if one not in blamed]
        return faults_of(blamed, tools, folder) | faults_of(others, tools, folder)
    found = {one.nest.seed: _fault(one.nest.seed, tools, folder) for one in batch}
    return {seed: fault for seed, fault in found.items() if fault}


def _run(program, seed, tools, folder):
    environment = {**os.environ, **_ENVIRONMENT, "POCL_CACHE_DIR": str(folder / "pocl"), **tools.environment}
    command = [f"./{program}", str(seed), program, "ranges.txt"]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=_SECONDS
    )


def _trials(printed):
    for part in printed.split("@ ")[1:]:
        inputs, *outputs, counts = part.splitlines()
        yield Trial(inputs, outputs, *map(int, counts.split()))


def _fault(seed, tools, folder):
    runs = []
    for program in ("original", "ported"):
        try:
            runs.append(run := _run(program, seed, tools, folder))
        except subprocess.TimeoutExpired:
            return f"the {program} program does not end"
        if run.returncode:
            inputs = run.stdout.rpartition("@ ")[2].partition("\n")[0]
            return f"the {program} program dies with status {run.returncode} at {inputs}: {run.stderr[-600:]}"
    expected = {trial.inputs: trial.outputs for trial in _trials(runs[0].stdout)}
    trials = list(_trials(runs[1].stdout))
    for trial in trials:
        for wanted, found in zip(expected[trial.inputs], trial.outputs, strict=True):
            if difference := _difference(wanted, found):
                return f"wrong result at {trial.inputs}: {difference}"
    for trial in trials:
        if trial.declined and "broken" not in trial.inputs:
            return f"it falls back at {trial.inputs}: {runs[1].stderr[:900]}"
    if any(trial.declined for trial in trials) != ("leaves its loop to the CPU" in runs[1].stderr):
        return f"what it says about falling back is not so: {runs[1].stderr!r}"
    return None if any(trial.calls for trial in trials) else "the port is never called"


def _difference(wanted, found):
    if wanted == found:
        return None
    name, *expected = wanted.split()
    for index, (old, new) in enumerate(zip(expected, found.split()[1:], strict=True)):
        if old != new and not ("." in old and math.isclose(float(old), float(new), rel_tol=_TOLERANCE)):
            return f"{name}[{index}] is {new}, not {old}"
    return None
