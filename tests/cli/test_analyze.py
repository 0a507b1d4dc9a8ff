import json
import os
import pickle
import shutil
import subprocess
import sys

import pytest

import wattlens
from wattlens import batch
from wattlens.cli.main import main

LOOP = "void f(float *a, int n) { for (int i = 0; i < n; i++) a[i] = expf(a[i + GAP]); }\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, pytestconfig):
    shutil.copytree(pytestconfig.rootpath / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(*arguments, status=0):
        try:
            assert main(list(arguments)) == status
        except SystemExit as stop:
            assert stop.code == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "json" in arguments else printed.out

    return run


def test_the_json_has_the_stable_keys(run):
    report = run("analyze", "examples/image_filter.c", "--format", "json", "--set", "w=2*320")
    assert (report["schema"], report["device"]) == (1, "jetson-orin-nano")
    (file,) = report["files"]
    assert (file["path"], file["problems"], file["kernels"]) == ("examples/image_filter.c", [], [])
    loop = file["loops"][0]
    expected = {
        "line": 13,
        "column": 5,
        "end_line": 21,
        "function": "blur",
        "depth": 0,
        "verdict": "parallel",
    }
    assert loop.items() >= {**expected, "reasons": [], "candidate": True, "profile": None}.items()
    assert loop["assumptions"][0].keys() == {"code", "message", "locations"}
    assert 0 <= loop["cnn"]["p_high"] <= 1
    assert loop["effort"].keys() >= {"halstead_ratio", "loc_ratio", "lines"}
    estimate = loop["estimate"]
    assert estimate.keys() >= {
        "evidence",
        "gain_class",
        "speedup",
        "cpu_s",
        "kernel_s",
        "transfer_s",
        "bound_by",
    }
    assert estimate["energy_gain"].keys() == {"value", "low", "high"}
    assert estimate["sizes"]["w"] == {"value": 640, "from": "set"}


def test_the_table_ranks_by_energy_saved(run):
    rows = [
        line.split()
        for line in run("analyze", "examples").splitlines()
        if line[:1].isdigit() and "mJ" in line
    ]
    saved = [float(row[row.index("mJ") - 1].replace(",", "")) for row in rows if "(0." not in row[4]]
    assert len(saved) >= 5
    assert saved == sorted(saved, reverse=True)
    assert [row[1] for row in rows if "demodulate" in row] == ["examples/signal_chain.cpp:15,19"]


def test_one_report_is_about_one_device(run, tmp_path):
    (tmp_path / "examples/wattlens.toml").write_text('device = "h100"')
    report = run("analyze", ".", "--format", "json")
    assert report["device"] == "jetson-orin-nano"
    assert report["files"][0]["loops"][0]["estimate"]["power_mode"] == "15 W"


def test_all_gives_the_reasons(run):
    assert "an earlier iteration wrote (distance 1)" in run("analyze", "examples/heat_solver.c", "--all")


def test_a_file_that_cannot_be_read_is_a_problem(run, tmp_path):
    (tmp_path / "binary.c").write_bytes(b"\x7fELF\0\0")
    os.mkfifo(tmp_path / "pipe.c")
    files = run("analyze", "gone.c", "binary.c", "pipe.c", "--format", "json")["files"]
    assert [file["problems"][0]["code"] for file in files] == ["unreadable", "binary-file", "unreadable"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "n"], "'n' is not NAME=VALUE"),
        (["--set", "n=-1"], "'-1' is not a size"),
        (["--device", "toaster"], "unknown device 'toaster'"),
    ],
)
def test_wrong_usage_is_status_2(run, arguments, message):
    assert message in run("analyze", "examples", *arguments, status=2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_encodings_and_line_ends_change_nothing(run, tmp_path, encoding):
    text = "// é\n#define GAP \\\n 0\n" + LOOP
    reports = []
    for data in (text.encode(), text.replace("\n", "\r\n").encode(encoding)):
        (tmp_path / "a.c").write_bytes(data)
        reports.append(run("analyze", "a.c", "--format", "json"))
    assert reports[0] == reports[1]
    assert reports[0]["files"][0]["loops"][0]["candidate"]


def test_a_files_name_cannot_steer_the_terminal(run, tmp_path):
    (tmp_path / "a\x1b[2J.c").write_text(LOOP)
    assert "a\\x1b[2J.c:1" in run("analyze", ".", "-DGAP=0")


def test_the_cache_answers_until_something_changes(run, tmp_path, monkeypatch):
    (tmp_path / "a.c").write_text('#include "gap.h"\n' + LOOP)
    analysed, analyze_one = [], batch._analyze_one
    monkeypatch.setattr(batch, "_analyze_one", lambda job: analysed.append(job) or analyze_one(job))

    def verdict(*more):
        return run("analyze", "a.c", "--format", "json", *more)["files"][0]["loops"][0]["verdict"], len(
            analysed
        )

    assert verdict() == verdict() == ("unknown", 1)
    (tmp_path / "gap.h").write_text("#ifndef GAP\n#define GAP 0\n#endif")
    assert verdict() == verdict() == ("parallel", 2)
    assert verdict("--no-cache") == ("parallel", 3)
    assert verdict("-DGAP=1") == ("dependent", 4)
    for entry in (tmp_path / "cache/wattlens").iterdir():
        entry.write_bytes(pickle.dumps(os.getcwd))
    assert verdict("-DGAP=1") == ("dependent", 5)


def test_workers_give_what_one_process_gives(run, tmp_path):
    for name in "ab":
        (tmp_path / "examples" / f"{name}.c").write_text("#define GAP 0\n" + LOOP + "// padding\n" * 4000)
    command = [sys.executable, "-m", "wattlens", "analyze", "examples", "--format", "json", "--no-cache"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True, text=True).stdout)
    alone = wattlens.analyze("examples")
    assert [[loop["verdict"] for loop in file["loops"]] for file in report["files"]] == [
        [loop.verdict for loop in file.loops] for file in alone.files
    ]


def test_the_cache_serves_another_process(run, tmp_path):
    command, stamps = [sys.executable, "-m", "wattlens", "analyze", "examples/heat_solver.c"], []
    for seed in "12":
        subprocess.run(command, capture_output=True, check=True, env={**os.environ, "PYTHONHASHSEED": seed})
        stamps.append([entry.stat().st_mtime_ns for entry in (tmp_path / "cache/wattlens").iterdir()])
    assert stamps[0] == stamps[1] != []


def test_devices_shows_where_each_constant_comes_from(run):
    assert len(run("devices", "--format", "json")["devices"]) == 17
    (line,) = [
        line for line in run("devices", "--device", "jetson-orin-nano").splitlines() if "loads_per" in line
    ]
    assert "fitted" in line


def test_the_html_page_is_not_poured_into_a_terminal(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "> report.html" in run("analyze", "examples", "--format", "html", status=2)
