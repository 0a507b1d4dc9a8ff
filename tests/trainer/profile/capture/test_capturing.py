"""Real programs are built and run, and what they leave is replayed against real ports."""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
from ports import checked, tools_for

from wattlens.advisor import Advisor
from wattlens.errors import InputError
from wattlens.port.check import running
from wattlens.port.check.replay import Filing
from wattlens.port.porting import draft_port
from wattlens.settings import Settings
from wattlens.store.captures import Capture
from wattlens_trainer.profile.builds.build import Invocation
from wattlens_trainer.profile.builds.direct_build import DirectBuild
from wattlens_trainer.profile.builds.units import source_units
from wattlens_trainer.profile.capture.capturing import capture
from wattlens_trainer.profile.processes import run_program

PROGRAMS = Path(__file__).parent / "programs"


class Project:
    def __init__(self, folder, name="loops.c", *arguments):
        self.home = folder / 'my "project" é'
        self.home.mkdir()
        self.source, self.store = Path(shutil.copy(PROGRAMS / name, self.home)), self.home / ".wattlens"
        self.results = folder / "results.txt"
        (folder / "scratch").mkdir()
        invocation = Invocation(self.home, ("./program", str(self.results), *arguments))
        self.build = DirectBuild(
            folder / "scratch", invocation, source_units([self.source], self.home, Settings())
        )

    def line(self, loop):
        lines = self.source.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {loop}"))

    def capture(self, loop, entry=1, limit=1 << 20):
        return capture(
            self.build, self.source, self.line(loop), None, Settings(), self.store, entry, limit, 60
        )

    def draft(self, loop, backend="cuda", only=False):
        return draft_port(
            Advisor(use_models=False), self.source, Settings(), backend, self.line(loop), only=only
        )

    def find(self, draft):
        return Filing(draft, Settings()).find([self.store])

    def check(self, draft, **options):
        return checked(draft, capture=self.find(draft), most_iterations=2e3, **options)

    def edit(self, old, new):
        assert old in self.source.read_text()
        self.source.write_text(self.source.read_text().replace(old, new))


def broken(draft, old, new):
    assert old in draft.port.code.text
    code = draft.port.code._replace(text=draft.port.code.text.replace(old, new))
    return replace(draft, port=replace(draft.port, code=code))


@pytest.fixture(scope="module")
def project(tmp_path_factory, require_tool):
    require_tool("gcc")
    return Project(tmp_path_factory.mktemp("capture"))


@pytest.fixture(scope="module")
def clipped(project):
    return project.capture("clip", entry=2)


@pytest.fixture
def copy(project, clipped, tmp_path):
    """The project in another folder, with the capture of `clip` alone."""
    other = Project(tmp_path)
    (other.store / "captures").mkdir(parents=True)
    other.file = Path(shutil.copy(project.find(project.draft("clip")).path, other.store / "captures"))
    return other


def test_the_chosen_entry_is_stored_without_what_the_loop_only_writes(project, clipped):
    assert (
        clipped
        == f"captured the inputs of entry 2 of 3 of the loop on line {project.line('clip')} of loops.c (804 bytes)"
    )
    found = project.find(project.draft("clip"))
    assert sorted(one.length for one in found.records) == [0, 1, 200]
    assert struct.pack("<3f", 6, 1e9, 8) in found.path.read_bytes()
    assert project.source.read_bytes() == (PROGRAMS / "loops.c").read_bytes()


def test_a_port_that_is_wrong_only_on_the_real_data_fails(project, clipped):
    result = project.check(broken(project.draft("clip", "openmp"), "8e8f", "7e8f"))
    assert result.outcome == "failed" and len(result.matched) >= 5
    assert result.message == (
        "element 7 of y is 300000000 after the port, but 200000000 after the original on the captured inputs at n=200"
    )


def test_a_valid_sparse_matrix_makes_the_check_conclusive(project):
    project.capture("sparse")
    result = project.check(project.draft("sparse", "openmp"))
    assert (result.outcome, result.capture.status) == ("passed", "replayed")
    assert [case.sizes["n"] for case in result.matched if case.sizes["n"] > 1] == [300]


def test_cpp_containers_and_a_pair_of_pointers_show_what_generated_inputs_cannot(tmp_path, require_tool):
    require_tool("g++")
    project = Project(tmp_path, "loops.cpp")
    project.capture("graph")
    draft = project.draft("graph", "openmp")
    result = project.check(draft)
    assert result.outcome == "passed"
    assert [case.is_captured for case in result.matched if case.has_effect] == [True]
    result = project.check(broken(draft, "77", "78"))
    assert result.outcome == "failed" and "is 78 after the port, but 77" in result.message


def test_ragged_rows_structs_a_null_array_and_results_that_are_not_finite_are_replayed(project):
    project.capture("ragged")
    draft = project.draft("ragged", "opencl")
    found = project.find(draft)
    assert struct.pack("<4f", 3001, 3002, 3003, 0) in found.path.read_bytes()
    assert sum(one.is_null for one in found.records) == 1
    result = project.check(draft)
    assert result.outcome == "passed" and result.matched[-1].is_captured and result.matched[-1].has_effect


def test_a_time_loop_and_its_step_each_get_a_capture(project):
    said = project.capture("step", entry=3)
    assert f"entry 3 of 4 of the loop on line {project.line('step')}" in said
    assert f"but not of the loop on line {project.line('steps')} of loops.c: it was entered once" in said
    assert project.find(project.draft("step", only=True)).entry == 3
    left_out = project.find(project.draft("step"))
    assert left_out.status == "other-loops" and "--only" in left_out.message
    assert project.capture("step").count("entry 1 of") == 2
    assert project.find(project.draft("step")).entry == 1


def test_a_range_beyond_the_programs_memory_harms_nothing_and_fails_the_port(project):
    assert run_program(project.build.plain()).status == 0
    expected = project.results.read_text()
    project.results.unlink()
    project.capture("generous")
    assert project.results.read_text() == expected
    draft = project.draft("generous", "openmp")
    assert sum(one.missing_bytes for one in project.find(draft).records) == 4 * 4998
    result = project.check(draft)
    assert result.outcome == "failed" and "few that reaches outside the program's memory" in result.message


@pytest.mark.parametrize(
    ("loop", "options", "reason"),
    [
        (
            "clip",
            {"entry": 3, "limit": 1000},
            "take 1.2 KiB, over the limit of 1000 bytes; --capture-limit 1 allows",
        ),
        ("clip", {"entry": 4}, "it was entered 3 times, so it has no entry 4"),
        ("overlap", {}, "a port would leave entry 1 to the CPU: to overlaps from"),
        ("dependent", {}, "cannot be ported: this loop is dependent"),
    ],
)
def test_what_cannot_be_captured_is_explained_and_earlier_captures_stay(
    project, clipped, loop, options, reason
):
    before = {path: path.read_bytes() for path in (project.store / "captures").iterdir()}
    with pytest.raises(InputError, match=re.escape(reason)):
        project.capture(loop, **options)
    assert {path: path.read_bytes() for path in (project.store / "captures").iterdir()} == before


def test_a_loop_that_a_crashing_program_never_reached_says_both(tmp_path):
    project = Project(tmp_path, "loops.c", "crash")
    with pytest.raises(InputError, match=r"it never ran before the program ended, as it crashed \(Abort"):
        project.capture("never")
    assert not project.store.exists()


def test_a_capture_follows_its_loop_to_every_back_end(copy):
    copy.edit("void clip(", "/* New. */\nint unrelated;\n\nvoid clip(")
    copy.edit("y[i] = x[i] >", "y[i] = /* large */ x[i]  >")
    for backend in ("cuda", "opencl", "openmp"):
        assert isinstance(copy.find(copy.draft("clip", backend)), Capture)
    assert copy.find(copy.draft("sparse")) is None


@pytest.mark.parametrize(
    "edit", [("8e8f", "9e8f"), ("value / 2", "value / 3"), ("clip(int n", "clip(long n")]
)
def test_a_capture_goes_stale_with_its_loop_its_callees_and_its_types(copy, edit):
    copy.edit(*edit)
    assert copy.find(copy.draft("clip")).status == "stale"


def test_a_new_capture_replaces_the_stale_one(copy):
    copy.edit("8e8f", "9e8f")
    copy.capture("clip")
    assert (
        [*(copy.store / "captures").glob("*.capture")] == [copy.find(copy.draft("clip")).path] != [copy.file]
    )


def test_a_cut_or_a_changed_byte_anywhere_is_noticed(copy):
    whole, filing = copy.file.read_bytes(), Filing(copy.draft("clip"), Settings())
    places = [*range(56), *range(56, len(whole), 7), len(whole) - 1]
    flipped = (whole[:at] + bytes([whole[at] ^ 0x80]) + whole[at + 1 :] for at in places)
    for data in (*(whole[:at] for at in places), *flipped, whole + b"\n"):
        copy.file.write_bytes(data)
        assert filing.find([copy.store]).status == "unreadable"


def test_the_harness_refuses_a_bad_file_by_itself(copy, tmp_path):
    built, whole = tmp_path / "built", copy.file.read_bytes()
    assert copy.check(copy.draft("clip"), folder=built).capture.status == "replayed"
    (built / "trials.txt").write_text((built / "trials.txt").read_text().splitlines()[-1])

    def with_number(at, value):
        data = whole[:at] + struct.pack("<q", value) + whole[at + 8 : -8]
        return data + struct.pack("<q", zlib.crc32(data))

    for data, why in (
        (whole[:-1], "damaged"),
        (b"", "damaged"),
        (whole[:300] + b"\xff" + whole[301:], "damaged"),
        (with_number(16, 2), "newer wattlens"),
        (with_number(24, 5), "another loop"),
    ):
        (built / "inputs.capture").write_bytes(data)
        run = running.run(tools_for("cuda"), built)
        assert run.status == 0 and why in run.records[-1]["why"]


def test_the_command_says_what_became_of_the_capture(copy):
    def port(*options, environment=None):
        command = [
            "port",
            f"loops.c:{copy.line('clip')}",
            "--backend",
            "openmp",
            "--check",
            "--dry-run",
            *options,
        ]
        return subprocess.run(
            [sys.executable, "-m", "wattlens", *command],
            cwd=copy.home,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )

    done = port()
    assert done.returncode == 0 and "n=200 (captured)" in done.stdout
    assert "The captured inputs of entry 2 were replayed." in done.stdout
    whole = copy.file.read_bytes()
    copy.file.write_bytes(whole[:16] + struct.pack("<q", 2) + whole[24:])
    done = port("--format", "json")
    check = json.loads(done.stdout)["check"]
    assert (done.returncode, check["outcome"], check["capture"]["status"]) == (
        1,
        "inconclusive",
        "unreadable",
    )
    assert "needs a newer wattlens" in check["capture"]["message"]
    # Without compilers it ends early, but would still name the capture.
    done = port("--no-capture", "--format", "json", environment={**os.environ, "PATH": ""})
    assert json.loads(done.stdout)["check"]["capture"] is None
