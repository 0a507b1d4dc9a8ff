"""The profiler's conflicts on random nests, against the oracle's, which come from the compiler's own hooks.

WATTLENS_PROBED_NESTS=2000 pytest tests/soundness/test_observed_conflicts.py -rP
"""

import os
import re
import subprocess

import pytest
from soundness.generator import generate

from wattlens_trainer.profile.compilation import Compilation
from wattlens_trainer.profile.probes.probing import Probing
from wattlens_trainer.profile.processes import Launch

SEEDS = range(int(os.environ.get("WATTLENS_PROBED_NESTS", "60")))
# The compiler drops both reads of `x ^ x`, so the oracle never sees them.
FOLDED = re.compile(r"\((.+) [-^] \1\)")


def program(nests, header):
    """Each nest keeps its own line numbers, under its seed as a file name."""
    parts = [f'#include "{header}"']
    for nest in nests:
        source = re.sub(r"#include.*", "", nest.source)
        parts += [f"namespace nest{nest.seed} {{", f'#line 1 "{nest.seed}.nest"', source]
        parts += [f"void drive() {{ {' '.join(nest.setup)} {nest.call}; }} }}"]
        parts += [f"#undef {name}" for name in re.findall(r"#define (\w+)", nest.source)]
    calls = "".join(f"run_nest({nest.seed}, nest{nest.seed}::drive);" for nest in nests)
    return "\n".join([*parts, f"int main() {{ {calls} }}"])


def probed_loops(nests, oracle, folder):
    (folder / "nests.cpp").write_text(program(nests, oracle.header))
    probing = Probing(folder, lambda path: os.path.basename(path) if path.endswith(".nest") else None)
    flags = ("-std=c++20", "-O0", "-fwrapv")
    probing.compile(Compilation(folder, ("g++",), flags, folder / "nests.cpp", "cpp"), folder / "nests.o")
    subprocess.run(["g++", "nests.o", oracle.library, *probing.runtime(["gcc"])], cwd=folder, check=True)
    counted = probing.run(Launch(("./a.out",), folder, output=folder / "output"), exact=True)
    assert (counted.ending.status, counted.partial, counted.notes) == (0, (), ())
    return {(int(path.split(".")[0]), line): loop for (path, line, _), loop in counted.counts.items()}


@pytest.mark.parametrize("seeds", [SEEDS[at : at + 200] for at in range(0, len(SEEDS), 200)], ids=str)
def test_no_conflict_is_invented(oracle, tmp_path, seeds):
    nests = [nest for nest in map(generate, seeds) if not FOLDED.search(nest.source)]
    observed, loops = oracle.observe(nests), probed_loops(nests, oracle, tmp_path)
    invented, confirmed = [], 0
    for (seed, line), loop in loops.items():
        is_independent = all(one.finding in ("independent", "too-short") for one in observed[seed][line])
        # The oracle excuses writes that the last iteration overwrites, and variables that move in even steps.
        conflicts = [one for one in loop.conflicts if one.kind in ("flow", "anti") and not one.is_by_name]
        invented += [(seed, line, one) for one in conflicts if is_independent]
        confirmed += bool(conflicts) and not is_independent
    print(f"{len(loops)} loops, {confirmed} with confirmed conflicts")
    assert not invented
    assert confirmed > len(loops) / 5
