"""The benchmark runs and measures what it says. No test asserts a time."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import wattlens

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


def test_every_row_is_measured_and_the_folder_is_left_alone(require_tool):
    require_tool("clangd-19")
    before = {path: path.read_bytes() for path in EXAMPLES.iterdir()}
    command = [sys.executable, ROOT / "benchmarks/speed.py", EXAMPLES, "--repeats=1"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.findall(r"\d× +≤ ([\d.]+)×", output) == ["1", "6", "2", "5", "0.5", "12", "12"]
    assert {path: path.read_bytes() for path in EXAMPLES.iterdir()} == before


def test_each_edit_is_new_text_that_flips_a_verdict():
    from speed_editing import Server, run_ours, with_state

    path = EXAMPLES / "image_filter.c"
    server = Server([sys.executable, "-m", "wattlens", "serve"], {"debounceMs": 0})
    run, flips = run_ours(server, path, with_state(path.read_text()), rounds=2, first_number=1)
    assert len({flip.edit.line for flip in flips}) > 1
    assert len({flip.edit.text for flip in flips}) == len(flips) == len(run.edit_s)
    there_and_back = [("parallel", "dependent", True), ("dependent", "parallel", True)]
    assert [flip[1:] for flip in flips] == there_and_back * (len(flips) // 2)


def test_larger_inputs_differ_in_text_but_not_in_verdicts(tmp_path):
    from speed_inputs import lengthened, write_copies

    def verdicts(path):
        return sorted(loop.verdict for file in wattlens.analyze(path).files for loop in file.loops)

    original = EXAMPLES / "heat_solver.c"
    (tmp_path / "long.c").write_text(lengthened(original.read_text(), 3))
    assert verdicts(tmp_path / "long.c") == sorted(3 * verdicts(original))
    write_copies(EXAMPLES, tmp_path / "copies", 2)
    copies = list(tmp_path.glob("copies/*/heat_solver.c"))
    assert len({re.search(r"float hottest.*?\n}", path.read_text(), re.S)[0] for path in copies}) == 2
    assert verdicts(copies[1]) == verdicts(original)
