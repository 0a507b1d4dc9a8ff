"""The profiling benchmark runs and judges what it says. No test asserts a time."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="profiling is for Linux")


def test_one_program_is_measured_in_every_way(require_tool):
    require_tool("valgrind")
    options = ["gemm", "--scale=0.03", "--repeats=1", "--no-larger"]
    output = subprocess.check_output([sys.executable, BENCHMARKS / "profiling.py", *options], text=True)
    assert re.search(r"gemm\.c +0\.03 +[\d.]+ s( +[\d.]+×){3} +\d+ MB +- +[\d.]+ s +\d+ MB\n", output)
    assert re.search(r"10 programs .* MISSED\n", output)
    assert re.search(r"10 times the input +NOT MEASURED\n", output)
    assert not list(BENCHMARKS.rglob(".wattlens"))


@pytest.mark.parametrize(
    ("change", "missed"),
    [
        ({}, []),
        ({"native_s": 0.9}, [0]),
        ({"hotspots": 1.4}, [1]),
        ({"features": 25}, [2, 4]),
        ({"callgrind": 1e-3}, [3, 4]),
        ({"extra_mb": 300}, [5]),
        ({"larger_extra_mb": 300}, [6]),
    ],
)
def test_one_bad_program_misses_its_target(monkeypatch, change, missed):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from profiling import Result, verdicts

    good = Result("a.c", 1, 1.1, 1.05, 9.5, 20, 50, 60, 12, 200)
    lines = verdicts([good] * 9 + [good._replace(**change)])
    assert [number for number, line in enumerate(lines) if not line.endswith(" met")] == missed
