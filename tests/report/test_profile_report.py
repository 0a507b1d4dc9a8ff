import json

import pytest
from profiled import SCALE, Project, counts

from wattlens.estimate.device import load_device
from wattlens.findings import Findings
from wattlens.report.json_report import render_json
from wattlens.report.profile_phrases import percent
from wattlens.report.profile_report import render_profile, render_profile_json
from wattlens.report.table import render_table
from wattlens.store.records import LibraryCall

DEVICE = load_device(None)


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path)
    project.write("".join(SCALE.replace("scale", name) for name in ("cold", "warm", "hot", "chain")))
    monkeypatch.chdir(project.root)
    return project


def profile(project, **more):
    """The larger a loop, the smaller its share, so that the two rankings differ."""
    counted = {line: counts(n, 3, {"n": n, "frame": 1}) for line, n in ((2, 9_000_000), (6, 5_000_000))}
    counted[10] = counts(1_000_000, 70, {"n": 1_000_000}, has_unwatched_calls=True)
    counted[14] = counts(99, conflicts=(project.conflict(15, 15, ("y[\x1b[2Ji]", "x[i]")),))
    calls = (LibraryCall("expf", 0.4, (project.place(11),)),)
    return project.profile({2: 0.01, 6: 0.1, 10: 0.3, 14: 0.55}, counted, library_calls=calls, **more)


def findings(project, *names):
    return Findings(DEVICE.id, tuple(map(project.findings, names or ["a.c"])))


def row(text, name):
    return next(" ".join(line.split()) for line in text.splitlines() if name in line.split())


def test_analyze_ranks_by_the_whole_program(project):
    def order():
        table = render_table(findings(project, "a.c", "b.c"), DEVICE)
        return table, [line.split()[2] for line in table.splitlines() if line[:1].isdigit() and "×" in line]

    profile(project)
    project.write(SCALE.replace("scale", "unbuilt"), "b.c")
    table, functions = order()
    assert functions == ["hot", "warm", "unbuilt", "cold"]
    assert "30% ~1.4× as fast" in row(table, "hot") and "1% (cold)" in row(table, "cold")
    project.edit("void hot(int n, float", "void hot(int n, double")
    table, functions = order()
    assert functions[0] == "warm" and "30% (stale)" in row(table, "hot")


def test_an_unknown_loop_without_conflicts_stays_unproved(project):
    project.write(SCALE.replace("y[i]", "y[(int) x[i]]"))
    project.profile({2: 0.9}, {2: counts(99)})
    listed = row(render_table(findings(project), DEVICE, list_others=True), "scale")
    assert "a.c:2 scale unknown" in listed
    assert "none seen on this input. That is no proof" in listed


def test_a_bad_store_is_named_once(project):
    project.write("junk" * 99, ".wattlens/profiles.sqlite")
    project.write(SCALE, "b.c")
    assert render_table(findings(project, "a.c", "b.c"), DEVICE).count("is damaged") == 1


def test_the_report(project):
    text = render_profile(profile(project, wall_s=2.5), findings(project), DEVICE)
    assert text.index("a.c:10") < text.index("a.c:6") < text.index("a.c:14") and "a.c:2" not in text
    assert row(text, "hot").startswith("a.c:10 hot 30% 70 1,000,000 n=1000000 parallel ~1.3× as fast, ~")
    assert row(text, "warm").startswith("a.c:6 warm 10% 3 5,000,000 n=5000000 parallel")
    assert row(text, "chain") == "a.c:14 chain 55% 1 99 dependent"
    assert row(text, "divisions") == "divisions 7 7 7"
    assert row(text, "expf") == "expf 40% a.c:11"
    assert "a.c:6: none seen on this input. That is no proof: only memory is watched.\n" in text
    assert "a.c:10: none seen on this input. That is no proof: only memory is watched, and not inside" in text
    assert "a.c:14: in a profiled run, an iteration read x[i] on line 15" in text
    assert "For 20% of its time the program waited" in text
    assert "\x1b" not in text and "measured" not in text


def test_the_report_of_a_partial_run_shows_that_run(project):
    profile(project)
    run = project.profile({6: 0.9}, partial=("it crashed (Aborted)",))
    text = render_profile(run, findings(project), DEVICE)
    assert "Partial: it crashed (Aborted)." in text
    assert row(text, "warm") == "a.c:6 warm 90% parallel"
    assert "No loop took 5% of the run" in render_profile(project.run({}), findings(project), DEVICE)


def test_the_json_is_that_of_analyze_with_the_run(project):
    report = json.loads(render_profile_json(profile(project), findings(project)))
    run = report.pop("run")
    assert report == json.loads(render_json(findings(project)))
    hotspots = [(one["line"], one["share"], one["entries"]) for one in run["hotspots"]]
    assert hotspots == [(10, 0.3, 70), (6, 0.1, 3), (14, 0.55, 1)]
    assert (run["partial"], run["cpu_s"], run["library_calls"][0]["name"]) == (False, 2, "expf")
    loop = report["files"][0]["loops"][2]
    expected = {
        "share": 0.3,
        "entries": 70,
        "iterations": 70_000_000,
        "stale": False,
        "partial": False,
        "hot": True,
    }
    assert loop["profile"].items() >= expected.items()
    assert loop["profile"]["whole_program"]["speedup"].keys() == {"value", "low", "high"}
    assert loop["profile"]["features"]["division_ops"] == 7
    assert loop["estimate"]["evidence"] == "profiled"
    assert loop["estimate"]["sizes"] == {"n": {"value": 1_000_000, "from": "profile"}}


def test_shares_never_round_to_nothing_or_to_everything():
    shares = (0, 0.0002, 0.004, 0.0096, 0.934, 0.997, 1)
    assert list(map(percent, shares)) == ["0%", "<0.1%", "0.4%", "1%", "93%", ">99%", "100%"]
