"""The view's figures must be those of a plain analysis with the same sizes and device."""

import multiprocessing
import os
from pathlib import Path

import learned
import pytest
from measured import MeasuredProject, N, differing, on_a_gpu
from profiled import SCALE, Project, counts

from wattlens.advice.tuned_loops import digest_of
from wattlens.advisor import Advisor
from wattlens.batch import analyze
from wattlens.estimate.device import load_device, shipped_devices
from wattlens.findings import FileFindings, Findings, Note
from wattlens.report.candidates import candidates_of
from wattlens.report.decisions import file_json
from wattlens.report.json_report import plain
from wattlens.report.table import render_table
from wattlens.settings import Settings
from wattlens.survey.details import Detailer
from wattlens.survey.report import html_report

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
DETAILER, ADVISOR = Detailer(), Advisor()


def details(path, line=2, sizes=None, settings=None):
    settings = settings or Settings()
    (loop,) = [loop for loop in ADVISOR.analyze(path, settings).loops if loop.line == line]
    return DETAILER.of_loop(path, settings, (line, loop.column), 0, sizes or {})


def analysed(path, device=None, **sizes):
    return ADVISOR.analyze(path, Settings(device, sizes)).loops[0].estimate


def row(path):
    (found,) = file_json(ADVISOR.analyze(path, Settings()), load_device(None), "a.c")["candidates"]
    return found


def seconds(figures):
    return {part["kind"]: part["seconds"] for part in figures["parts"]}


@pytest.fixture
def scale(tmp_path):
    return Project(tmp_path).write(SCALE)


@pytest.mark.parametrize("name", ["heat_solver.c", "signal_chain.cpp"])
def test_the_parts_are_the_estimates(name):
    found = candidates_of(ADVISOR.analyze(EXAMPLES / name, Settings()))
    assert found
    for (estimate, _), one in zip(found, DETAILER.of_file(EXAMPLES / name, Settings()), strict=True):
        parts = seconds(one["figures"])
        assert one["figures"]["gain"] == plain(estimate.energy_gain)
        assert parts["compute"] + parts["memory"] == pytest.approx(estimate.kernel_s, rel=1e-4)
        assert (parts["copies"], parts["launch"]) == (plain(estimate.transfer_s), plain(estimate.launch_s))


def test_arithmetic_counts_only_where_the_kernel_waits_for_it(tmp_path):
    project = Project(tmp_path)
    heavy = project.write(SCALE.replace("expf(x[i])", "exp(sin(cos(log(x[i]))))"), "heavy.c")
    parts = seconds(details(heavy)["figures"])
    assert parts["compute"] > 10 * parts["memory"] > 0
    stencil = details(EXAMPLES / "heat_solver.c", candidates_line("heat_solver.c"))["figures"]
    assert stencil["bound"] == "Bound by memory bandwidth."
    assert (stencil["parts"][0]["seconds"], stencil["parts"][0]["text"]) == (0, "overlapped")


def candidates_line(name):
    return candidates_of(ADVISOR.analyze(EXAMPLES / name, Settings()))[0][1].line


@pytest.mark.parametrize("is_learned", [False, True])
def test_the_curve_is_what_set_would_give_and_crosses_at_the_break_even(scale, is_learned):
    if is_learned:
        learned.write_static(scale.parent / ".wattlens/models" / learned.DEVICE, 2.0)
    found = details(scale)
    curve = found["curve"]
    assert ("learned" in found["figures"]["basis"]) == is_learned
    assert (curve["size"], len(curve["points"]) > 7) == ("n", True)
    for point in curve["points"]:
        if point["sizes"][0]["origin"] == "set":
            assert point["gain"] == plain(analysed(scale, n=point["value"]).energy_gain)
    turn = curve["breakEven"]["value"]
    assert turn == analysed(scale).break_even.value
    assert min(point["value"] for point in curve["points"] if point["gain"]["value"] > 1) == turn
    assert curve["points"][0]["value"] < turn


def test_each_device_is_what_device_would_give(scale):
    rows = details(scale, sizes={"n": 50_000})["devices"]
    expected = {
        one.short_name: plain(analysed(scale, one.id, n=50_000).energy_gain) for one in shipped_devices()
    }
    assert {one["name"]: one["gain"] for one in rows} == expected
    assert [one["name"] for one in rows if one["isChosen"]] == ["Orin Nano"]


def test_an_edited_size_may_make_a_loss_or_outgrow_the_device(scale):
    small = details(scale, sizes={"n": 10})["figures"]
    assert small["gain"] == plain(analysed(scale, n=10).energy_gain)
    assert "more energy" in small["headline"]
    large = details(scale, sizes={"n": 1 << 31})
    assert (large["figures"]["gain"], "do not fit" in large["figures"]["headline"]) == (None, True)
    assert max(point["value"] for point in large["curve"]["points"]) <= 1 << 30
    fits = {one["name"]: one["gain"] is not None for one in large["devices"]}
    assert (fits["Orin Nano"], fits["H100"]) == (False, True)


def test_other_assumed_sizes_do_not_shrink_along_the_curve(tmp_path):
    path = Project(tmp_path).write("""\
        void f(int w, int h, float *y) {
            for (int i = 0; i < h; i++)
                for (int j = 0; j < w; j++) y[i * w + j] = expf(y[i * w + j]);
        }""")
    before = {size["name"]: size for size in details(path)["figures"]["sizes"]}
    wide = (5 << 30) // 4 // before["h"]["value"]
    assert analysed(path, w=wide).sizes["h"].value < before["h"]["value"]
    found = details(path, sizes={"w": wide})
    for figures in (found["figures"], *found["curve"]["points"]):
        assert before["h"] in figures["sizes"]
    assert found["figures"]["gain"]["value"] == plain(
        analysed(path, w=wide, h=before["h"]["value"]).energy_gain.value
    )


def test_a_profile_gives_the_share_until_it_is_stale_and_only_its_own_size_is_profiled(scale):
    project = Project(scale.parent)
    assert row(scale)["share"] is None
    project.profile({2: 0.8}, {2: counts(N, shapes={"n": N})})
    assert (row(scale)["share"], row(scale)["evidence"]) == (0.8, "profiled")
    points = details(scale)["curve"]["points"]
    assert [point["value"] for point in points if "profiled" in point["basis"]] == [N]
    project.edit("expf", "logf")
    assert (row(scale)["share"], row(scale)["text"]["profile"]) == (None, "stale profile")


def test_a_measurement_is_not_split_nor_spread_to_other_sizes_and_devices(scale):
    MeasuredProject(scale.parent).measure(on_a_gpu())
    found = details(scale)
    assert seconds(found["figures"]).keys() == {"kernels", "copies"}
    assert found["figures"]["gpu"] == {"seconds": 0.002, "text": "2 ms, 16 mJ"}
    assert found["curve"]["isModelOnly"] and found["figures"]["isMeasured"]
    assert not any(point["isMeasured"] for point in found["curve"]["points"])
    assert not any("measured" in point["basis"] for point in found["curve"]["points"])
    assert [one["name"] for one in found["devices"] if "measured" in one["text"]["evidence"]] == ["Orin Nano"]
    assert {one["name"]: one["gain"] for one in found["devices"]}["H100"] == plain(
        analysed(scale, "h100", n=N).energy_gain
    )
    assert details(scale, sizes={"n": N + 1})["figures"]["basis"].endswith("estimated")


def test_a_damaged_store_is_named_beside_the_estimates_that_take_its_place(scale):
    MeasuredProject(scale.parent).measure(on_a_gpu())
    (scale.parent / ".wattlens" / "measurements.sqlite").write_text("damaged" * 99)
    shown = file_json(ADVISOR.analyze(scale, Settings()), load_device(None), "")
    assert "measurements.sqlite" in shown["unread"]
    assert shown["candidates"][0]["text"]["evidence"] == "estimated, sizes assumed"


def test_a_file_that_took_too_long_is_not_one_without_loops():
    found = FileFindings("a.c", (Note("analysis-timeout", "gave up"),))
    assert file_json(found, load_device(None), "")["problem"] == "gave up"


def test_a_project_device_that_is_missing_can_be_overridden(scale):
    (scale.parent / "wattlens.toml").write_text('device = "absent.toml"')
    assert details(scale, settings=Settings("jetson-orin-nano"))["devices"]


def test_a_worker_that_dies_costs_the_report_only_its_files_details(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / f"{name}.c").write_text(SCALE)
    of_file = Detailer.of_file
    monkeypatch.setattr("wattlens.survey.report._PARALLEL_FROM_FILES", 2)
    monkeypatch.setattr("wattlens.workers.multiprocessing", multiprocessing.get_context("fork"))
    monkeypatch.setattr(
        Detailer,
        "of_file",
        lambda self, path, *rest: os._exit(9) if path.stem == "a" else of_file(self, path, *rest),
    )
    page = html_report(analyze(tmp_path), Settings(), tmp_path, lambda *_: None)
    assert (page.count("crashed on these details"), page.count('"details":')) == (1, 1)


def test_a_wrong_port_leaves_no_gain(scale):
    MeasuredProject(scale.parent).measure(differing())
    assert (row(scale)["gain"], row(scale)["text"]["gain"], details(scale)) == (None, "outputs differ", None)


def test_candidates_of_one_macro_are_told_apart(tmp_path):
    path = Project(tmp_path).write("""\
        #define BOTH for (int i = 0; i < n; i++) y[i] = expf(y[i]); puts(""); \\
                     for (int i = 0; i < m; i++) z[i] = expf(z[i]);
        void f(int n, int m, float *y, float *z) { BOTH }""")
    rows = file_json(ADVISOR.analyze(path, Settings()), load_device(None), "a.c")["candidates"]
    found = [DETAILER.of_loop(path, Settings(), (one["line"], one["column"]), one["nth"], {}) for one in rows]
    assert [one["curve"]["size"] for one in found] == ["n", "m"]
    assert len({one["id"] for one in rows}) == 2


ORIGINAL = "for (int i = 0; i < n; i++) y[i] = expf(y[i]);"
TUNED = f"""void tuned(int n, float *y) {{
    // wattlens: tuned {digest_of(ORIGINAL)} speedup=3.00 energy_gain=2.00 on Orin Nano at n=1024
    if (n > 0) {{ puts("variant"); }}
    else {{ {ORIGINAL} }}
}}
"""


def test_a_tuned_loop_is_set_against_its_variant(tmp_path):
    path = Project(tmp_path).write(TUNED)
    (loop,) = ADVISOR.analyze(path, Settings()).loops
    found = details(path, 4)
    assert row(path)["gain"] == found["figures"]["gain"] == plain(loop.tuned.gpu_energy_gain)
    assert (row(path)["tags"], found["curve"]["breakEven"]) == (["tuned"], None)
    last = found["curve"]["points"][-1]
    assert last["gain"]["value"] == plain(analysed(path, n=last["value"]).energy_gain.value / 2)


def test_a_tuned_loop_ranks_by_what_is_left_to_save(tmp_path):
    path = Project(tmp_path).write(f"{TUNED}void untuned(int n, float *y) {{ {ORIGINAL} }}")
    found, device = ADVISOR.analyze(path, Settings()), load_device(None)
    rows = sorted(file_json(found, device, "a.c")["candidates"], key=lambda one: one["order"])
    assert [one["function"] for one in rows] == ["untuned", "tuned"]
    table = render_table(Findings(device.id, (found,)), device).splitlines()[3:5]
    for one, line in zip(rows, table, strict=True):
        assert f" {one['function']} " in line and one["text"]["gain"] in line
