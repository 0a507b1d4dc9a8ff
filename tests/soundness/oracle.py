"""Compiles nests, runs them, and says which verdicts the runs contradict. Knows nothing of wattlens."""

import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from soundness.instrument import instrument

_RUNTIME = Path(__file__).parent / "runtime"
# Unoptimised, every access in the text is made. Without stack reuse, each variable has its own address.
_NEST_FLAGS = (
    *("-std=c++20", "-O0", "-w", "-pipe", "-fsanitize=thread", "-fwrapv", "-fno-builtin"),
    *("-fstack-reuse=none", "-fno-exceptions", "-fno-asynchronous-unwind-tables"),
)
_ORACLE_FLAGS = (
    *("-std=c++17", "-O1", "-w", "-shared", "-fPIC", "-Wl,-Bsymbolic"),
    *("-fno-omit-frame-pointer", "-U_FORTIFY_SOURCE"),
)
_WRAPPED = ("memcpy", "memmove", "memset", "malloc", "free", "_Znwm", "_ZdlPv", "_ZdlPvm")
# By kind of input, in the order of `Inputs` in oracle.cpp. A stride of zero is also too short for any row.
_BROKEN_ASSUMPTIONS = (set(), {"no-overlap"}, {"row-in-bounds"}, {"nonzero-stride", "row-in-bounds"})


@dataclass(frozen=True)
class Observation:
    """What one run showed of one loop."""

    finding: str
    """too-short, independent, commutative or dependent."""
    contested: tuple[frozenset[str], ...]
    """For each object that iterations conflict on, the names that it goes by."""
    broken: frozenset[str]
    """Assumptions that the inputs may break. The run says nothing against a verdict that states one."""
    is_ordinary: bool


class Oracle:
    def __init__(self, compiler, folder):
        self._compiler, self._folder = compiler, folder
        self.library, self.header = folder / "liboracle.so", folder / "hooks.h"
        shutil.copy(_RUNTIME / "hooks.h", folder)
        self._run(compiler, *_ORACLE_FLAGS, _RUNTIME / "oracle.cpp", "-o", "liboracle.so")
        self._run(compiler, *_NEST_FLAGS, "-x", "c++-header", "hooks.h")

    def observe(self, nests):
        """By seed, then by the line of the loop. A loop that no run reaches has no observations."""
        calls = "".join(f"run_nest({nest.seed}, nest{nest.seed}::drive);\n" for nest in nests)
        program = "\n".join(('#include "hooks.h"', *map(instrument, nests), f"int main() {{\n{calls}}}\n"))
        (self._folder / "nests.cpp").write_text(program)
        self._run(self._compiler, *_NEST_FLAGS, "-c", "nests.cpp")
        wraps = (f"-Wl,--wrap={name}" for name in _WRAPPED)
        self._run(self._compiler, "nests.o", self._folder / "liboracle.so", *wraps, "-o", "nests")

        observed = {nest.seed: defaultdict(list) for nest in nests}
        could_break = {nest.seed: nest.could_break for nest in nests}
        for row in self._run(self._folder / "nests").splitlines():
            seed, line, inputs, finding, *objects = row.split(" ")
            broken = _BROKEN_ASSUMPTIONS[int(inputs)] | could_break[int(seed)]
            contested = tuple(frozenset(filter(None, names.split(","))) for names in objects)
            observed[int(seed)][int(line)].append(
                Observation(finding, contested, frozenset(broken), inputs == "0")
            )
        return observed

    def _run(self, *command):
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, f"{command[0]} failed in {self._folder}:\n{done.stderr[:4000]}"
        return done.stdout


def contradiction(observations, verdict, assumptions=(), reductions=()):
    """Why the runs show a `parallel` or `reduction` verdict to be wrong, or None."""
    if verdict not in ("parallel", "reduction"):
        return None
    reduced = set(re.findall(r"\w+", " ".join(reductions)))
    for seen in observations:
        if seen.broken & set(assumptions):
            continue
        inputs = "" if seen.is_ordinary else f", on inputs that break the unstated {min(seen.broken)}"
        contested = ", ".join("/".join(sorted(names)) or "the heap" for names in seen.contested)
        if seen.finding == "dependent":
            return f"the order of iterations decides {contested or 'where the loop ends'}{inputs}"
        if seen.finding == "commutative" and verdict == "parallel":
            return f"iterations conflict on {contested}{inputs}"
        # The buffer of a vector has no name to compare.
        if any(names and not names & reduced for names in seen.contested):
            return f"iterations conflict on {contested}, but only {sorted(reduced)} are reduced{inputs}"
    return None
