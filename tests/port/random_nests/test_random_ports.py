"""The ports of random nests give the originals' outputs, run without falling back, and copy nothing extra.

The long run, with the shares of each batch shown:

    WATTLENS_PORTS=3000 pytest tests/port/random_nests -k cuda -rP

WATTLENS_SEED is the first seed; with WATTLENS_PORTS=1 it repeats one nest.
"""

import os
import re
from collections import Counter
from dataclasses import replace

import pytest
from port.random_nests.drafting import port_nest
from port.random_nests.generator import generate
from port.random_nests.oracle import faults_of
from port.random_nests.update_patterns import OPERATORS

from wattlens.port.check import toolchains
from wattlens.port.result import BACKENDS

FIRST_SEED = int(os.environ.get("WATTLENS_SEED", "0"))
# The emulation of CUDA builds several times faster than the others.
USUAL_COUNTS = {"cuda": 125, "opencl": 15, "openmp": 20}
BATCH_SIZE = 125
LEAST_SHARE_PORTED = 0.75
_WIDTHS = (*(f"{size}-byte integers" for size in (1, 2, 4, 8)), "float", "double")
REQUIRED_CONSTRUCTS = {
    *(f"depth {depth}" for depth in (1, 2, 3, 4)),
    *("upward", "downward", "strided", "<=", "!=", "unsigned", "narrow", "while", "do", "pointer loop"),
    *("triangular", "tiled", "bounds from data", "inner loop chosen"),
    *("imperfect nest", "nest split into kernels", "interchange", "parallel loop inside a sequential one"),
    *("time loop", "buffer swap", "scalar statement between kernels", "array statement between kernels"),
    *("reduction that feeds a kernel", "neighbours in one port"),
    *("private scalar", "live after the loop", "counter live after the loop"),
    *("induction variable", "bumped pointer", "local scratch", "scratch parameter"),
    *(f"reduction with {operator}" for operator in OPERATORS),
    *(f"{kind} of {width}" for kind in ("reduction", "array update") for width in _WIDTHS),
    *("histogram", "scatter", "gather", "guarded subscript", "clamped subscript", "row pitch"),
    *("continue", "switch", "guarded store", "inner sequential loop", "inner loop with a break"),
    *("helper with a pointer", "helper with a struct", "helper that reads a global", "macro"),
    *("global array", "global scalar", "struct array", "2-D array", "variable-length array", "real data"),
    *("std::vector", "reference", "struct field", "method", "member"),
    *("awkward name", "shadowed name", "comment", "typedef and enum", "null pointer", "memcpy"),
    *("loop in a helper", "kernel under a test"),
}


def batches():
    for backend in BACKENDS:
        seeds = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("WATTLENS_PORTS", USUAL_COUNTS[backend])))
        for at in range(0, len(seeds), BATCH_SIZE):
            batch = seeds[at : at + BATCH_SIZE]
            yield pytest.param(backend, batch, id=f"{backend}-{batch[0]}-{batch[-1]}")


@pytest.fixture(scope="module")
def tools_for(require_tool):
    def find(backend):
        require_tool("gcc")
        require_tool("g++")
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        try:
            tools = toolchains.emulated_cuda() if backend == "cuda" else toolchains.toolchain(backend)
        except toolchains.MissingToolError as error:
            give_up(str(error))
        if backend == "openmp" and "OMP_TARGET_OFFLOAD" not in tools.environment:
            give_up("no clang with libomptarget is on PATH")
        return tools

    return find


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    folder, known = tmp_path_factory.mktemp("sources"), {}

    def find(seed, backend):
        nest = generate(seed)
        try:
            if (seed, backend) not in known:
                known[seed, backend] = port_nest(nest, backend, folder)
        except Exception as error:
            raise AssertionError(f"seed {seed} crashes porting to {backend}\n{nest.listing}") from error
        return known[seed, backend]

    return find


@pytest.mark.parametrize(("backend", "seeds"), list(batches()))
def test_ports_match_their_originals(backend, seeds, tools_for, ported, tmp_path):
    tools = tools_for(backend)
    batch = [ported(seed, backend) for seed in seeds]
    faults = faults_of([one for one in batch if one.ports], tools, tmp_path)
    tally = Counter(f"refused as {one.refusals[0].code}" if one.refusals else "ported" for one in batch)
    print(dict(tally))
    reports = sorted(
        (f"seed {seed}: {fault}\n{generate(seed).listing}" for seed, fault in faults.items()), key=len
    )
    assert not faults, f"faults at the seeds {sorted(faults)}; the shortest:\n" + "\n\n".join(reports[:3])
    assert len(seeds) < min(USUAL_COUNTS.values()) or tally["ported"] >= LEAST_SHARE_PORTED * len(seeds)


def test_every_construct_is_ported(ported):
    found = set()
    for one in (ported(seed, "cuda") for seed in range(USUAL_COUNTS["cuda"])):
        if one.refusals:
            continue
        found |= one.nest.constructs
        if "imperfect nest" in one.nest.constructs and one.ports[0].code.text.count("__global__") > 1:
            found.add("nest split into kernels")
        if any(len(port.lines) > 1 for port in one.ports):
            found.add("neighbours in one port")
    assert sorted(REQUIRED_CONSTRUCTS - found) == []


@pytest.mark.parametrize(
    ("pattern", "broken", "report"),
    [
        (r"!wattlens_download\(&port\)", "0", "wrong result"),
        (r"!wattlens_upload\(&port\)", '!wattlens_decline(&port, "it is broken")', "falls back"),
        (r"(->read,[^;]*)\);", r"\1 + 1);", "may be touched"),
        (r"(->read,)", r"\1 -1 +", "may be touched"),
    ],
    ids=["no copy back", "falls back", "copies past the end", "copies before the start"],
)
def test_a_broken_port_is_caught(pattern, broken, report, tools_for, ported, tmp_path):
    def suits(one):
        notes = {note.code for port in one.ports for note in port.notes}
        is_plain = not one.nest.is_cpp and "global array" not in one.nest.constructs
        return (
            is_plain
            and "tiled" in one.nest.constructs
            and len(one.ports) == 1
            and "assumed-extent" not in notes
        )

    sound = next(filter(suits, (ported(seed, "cuda") for seed in range(1000))))
    port = sound.ports[0]
    code = port.code._replace(text=re.sub(pattern, broken, port.code.text))
    faults = faults_of([replace(sound, ports=(replace(port, code=code),))], tools_for("cuda"), tmp_path)
    assert report in faults.get(sound.nest.seed, "")
