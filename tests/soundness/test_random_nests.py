"""No run of a random nest contradicts a `parallel` or `reduction` verdict.

The long run, with the shares of each batch shown:

    WATTLENS_NESTS=20000 pytest tests/soundness -n 2 -rP

WATTLENS_SEED is the first seed; with WATTLENS_NESTS=1 it repeats one nest.
"""

import os
from collections import Counter

import pytest
from soundness.generator import generate
from soundness.oracle import contradiction

from wattlens.advisor import Advisor
from wattlens.settings import Settings

FIRST_SEED = int(os.environ.get("WATTLENS_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("WATTLENS_NESTS", "800")))
BATCHES = [SEEDS[at : at + 1000] for at in range(0, len(SEEDS), 1000)]
# With fewer nests than this, a share says more about chance than about the generator.
ENOUGH_FOR_SHARES = 500
REQUIRED_CONSTRUCTS = {
    *("macro pasting", "variadic macro", "macro conditional", "loop macro"),
    *("calls through several levels", "static local", "global", "function that changes a global"),
    *(
        "reference parameter",
        "method",
        "method with state",
        "lambda",
        "lambda with state",
        "assert",
        "CV_Assert",
    ),
    *("local alias", "pointer bumped", "struct field", "pointer in a struct", "restrict"),
    *(
        "pointer-to-pointer rows",
        "row pointer",
        "buffer swap",
        "call that overlaps",
        "call that does not overlap",
    ),
    *(
        "call site that overlaps",
        "call site that does not overlap",
        "call site with far offsets into one buffer",
    ),
    *(
        "linearised subscript",
        "row pitch",
        "stride",
        "triangular bounds",
        "strided bounds",
        "descending bounds",
    ),
    *("while", "do", "range-for", "guard", "continue", "break"),
    *(
        "induction variable",
        "near miss of an induction variable",
        "written on some paths",
        "live after the loop",
    ),
    *("narrow wrap-around", "unsigned wrap-around", "scratch array", "near miss of a scratch array"),
    *("sum", "minimum", "maximum", "logical reduction", "flag"),
    *("near miss of a sum", "near miss of a maximum", "near miss of a logical reduction"),
    *("histogram", "near miss of a histogram", "gather", "scatter"),
    *("std::vector", "std::array", "std::span", "iterator", "iterator loop", "template"),
    *("accessor returning a reference", "cv::Mat::at", "cv::Mat::ptr"),
}


def numbered(source):
    return "\n".join(f"{number:3} {line}" for number, line in enumerate(source.splitlines(), 1))


def check(nests, oracle, loops_of):
    """The contradictions, and how many loops have each verdict and each kind of behaviour."""
    observed, faults, tally = oracle.observe(nests), [], Counter()
    for nest in nests:
        loops = loops_of(nest)
        unlisted = set(observed[nest.seed]) - {loop.line for loop in loops}
        assert not unlisted, f"seed {nest.seed}: no verdict on lines {unlisted}\n{numbered(nest.source)}"
        for loop in loops:
            runs = observed[nest.seed][loop.line]
            assumptions = [note.code for note in loop.assumptions]
            if why := contradiction(runs, loop.verdict, assumptions, loop.reductions):
                faults.append(
                    f"seed {nest.seed}: line {loop.line} is called {loop.verdict}, assuming {assumptions},"
                    f" but {why}\n{numbered(nest.source)}"
                )
            findings = {run.finding for run in runs if run.is_ordinary}
            tally.update(["loops", f"called {loop.verdict}"])
            tally["truly dependent"] += "dependent" in findings
            tally["called dependent, but no run depended on the order"] += (
                loop.verdict == "dependent" and "dependent" not in findings
            )
            tally["called dependent, but no run had any conflict"] += (
                loop.verdict == "dependent" and findings.isdisjoint(("dependent", "commutative"))
            )
    return faults, tally


@pytest.fixture
def loops_of(tmp_path):
    def analyze(nest):
        try:
            return (
                Advisor(use_models=False)
                .analyze(tmp_path / nest.file_name, Settings(), text=nest.source)
                .loops
            )
        except Exception as error:
            raise AssertionError(f"seed {nest.seed} crashes the analysis\n{numbered(nest.source)}") from error

    return analyze


@pytest.mark.parametrize("seeds", BATCHES, ids=lambda seeds: f"{seeds[0]}-{seeds[-1]}")
def test_no_run_contradicts_a_safe_verdict(seeds, oracle, loops_of):
    faults, tally = check([generate(seed) for seed in seeds], oracle, loops_of)
    for kind, count in sorted(tally.items()):
        print(f"{kind}: {count} ({count / tally['loops']:.1%})")
    assert not faults, f"{len(faults)} wrong verdicts; the shortest:\n" + "\n\n".join(
        sorted(faults, key=len)[:3]
    )
    if len(seeds) >= ENOUGH_FOR_SHARES:
        assert tally["called parallel"] + tally["called reduction"] >= 0.3 * tally["loops"]
        assert tally["truly dependent"] >= 0.3 * tally["loops"]


def test_the_generator_covers_every_construct():
    seeds = SEEDS if len(SEEDS) >= ENOUGH_FOR_SHARES else range(800)
    assert not REQUIRED_CONSTRUCTS - set().union(*(generate(seed).constructs for seed in seeds))


def test_an_analysis_that_overlooks_conflicts_in_arrays_is_caught(oracle, loops_of, monkeypatch):
    monkeypatch.setattr("wattlens.analysis.verdicts.pairs_with_a_write", lambda accesses: [])
    faults, _ = check([generate(seed) for seed in range(40)], oracle, loops_of)
    assert len(faults) >= 5
