import json
import os
import shlex
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from sensor_trees import SensorTree

import wattlens
from wattlens.cli.main import main

PROGRAM = """#include <stdio.h>
#define N 512
static double a[N][N], sums[N];
void add_columns(int n) {
\tfor (int j = 0; j < n; j++) {
\t\tdouble sum = 0;
\t\tfor (int i = 0; i < n; i++)
\t\t\tsum += a[i][j];
\t\tsums[j] = sum;
\t}
}
int main(void) {
\tfor (int i = 0; i < N * N; i++) a[i / N][i % N] = 1.0 / (1 + i % 77);
\tadd_columns(509);
\tprintf("%a %a\\n", sums[3], sums[508]);
\tfor (int i = 0; i < N; i++) printf("%d", sums[(int)sums[i]] > 0);
}
"""
QUICK = ("a.c:5", "--threads", "1", "--budget", "0.5")


@pytest.fixture
def project(tmp_path, monkeypatch, require_tool):
    require_tool("gcc")
    (tmp_path / ".git").mkdir()
    (tmp_path / "a.c").write_bytes(PROGRAM.replace("\n", "\r\n").encode())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WATTLENS_SYSROOT", str(tmp_path / "no-sensors"))
    monkeypatch.setenv("WATTLENS_SETTLE_S", "0.01")
    monkeypatch.setenv("WATTLENS_COUNT_S", "0.05")
    return tmp_path


@pytest.fixture
def tune(project, capfd):
    def run(*arguments, status=0):
        try:
            found = main(["tune", *arguments])
        except SystemExit as stop:
            found = stop.code
        printed = capfd.readouterr()
        assert found == status, printed.err
        return json.loads(printed.out) if "json" in arguments else printed.out + printed.err

    return run


def output_of(project):
    subprocess.run(["gcc", "-O2", "-Wall", "-Werror", "-fopenmp-simd", "a.c"], cwd=project, check=True)
    return subprocess.run(["./a.out"], cwd=project, capture_output=True, check=True).stdout


def test_a_winner_that_got_no_threads_is_not_said_to_have_them(project, tune, monkeypatch):
    monkeypatch.setattr("wattlens_trainer.tune.finals.FINALISTS", 1)
    monkeypatch.setattr("wattlens_trainer.tune.screening._GRACE_S", 10)
    (project / "b.c").write_text("void f(float *a, int n) {\nfor (int i = 1; i < n; i++) a[i] += a[i - 1]; }")
    found = tune("b.c:2", "--threads", "2", "--budget", "0.5", "--set", "n=4000", "--format", "json")
    assert "threads" not in found["best"]["text"]
    assert [note for note in found["notes"] if "threads" in note] == [
        "No loop of the best variant could be given threads, so it runs on one."
    ]


def test_an_original_that_would_be_timed_without_its_threads_is_refused(project, tune):
    (project / "wattlens.toml").write_text('[target]\nflags = "-O2 -fopenmp"\n')
    (project / "b.c").write_text(
        "void f(float *a, int n) {\n#pragma omp parallel for\nfor (int i = 1; i < n; i++) a[i] += a[0] + a[i / 2]; }"
    )
    assert "any gain would be too large" in tune("b.c:3", status=1)


def test_a_search_resumes_and_its_winner_keeps_the_programs_output(project, tune, monkeypatch):
    # Whether it is a gain depends on the machine's load, which a test may not.
    monkeypatch.setattr("wattlens_trainer.tune.finals.Confirmed.is_a_gain", True)
    monkeypatch.setattr("wattlens_trainer.tune.finals.FINALISTS", 1)
    monkeypatch.setattr("wattlens_trainer.tune.screening._GRACE_S", 10)
    before, first = output_of(project), tune(*QUICK, "--format", "json")
    assert (first["sizes"], first["lines"], first["applied"]) == ({"n": 509}, [5], False)
    assert first["speedup"]["value"] == pytest.approx(
        first["baseline"]["time_s"] / first["best"]["time_s"], rel=1e-3
    )
    assert (first["best"]["energy_j"], first["energy_gain"], first["correlation"]) == (None, None, None)
    assert "No power sensor was read, so time stands in for energy." in first["notes"]
    assert (project / "a.c").read_text() == PROGRAM

    text = tune(*QUICK, "--trials", "1", "--apply", "--plot", "trials.svg", "--budget", "9")
    assert f"Tried {len(first['trials']) + 1} of" in text
    edited = (project / "a.c").read_bytes()
    assert b"{\r\n\t// wattlens: tuned " in edited
    assert edited.count(b"\n") == edited.count(b"\r\n")
    assert output_of(project) == before
    assert len(ElementTree.parse(project / "trials.svg").findall("{*}circle")) == len(first["trials"]) + 2
    line = edited.decode().split("\r\n").index("\t\tfor (int j = 0; j < n; j++) {", -15) + 1
    original = next(loop for loop in wattlens.analyze(["a.c"]).files[0].loops if loop.line == line)
    assert (original.tuned.role, original.tuned.stale) == ("original", False)
    assert "has been tuned" in tune(f"a.c:{line}", status=1)


def test_without_new_trials_the_last_winner_stays_unless_the_objective_changes(tune, monkeypatch):
    monkeypatch.setattr("wattlens_trainer.tune.screening._GRACE_S", 10)
    monkeypatch.setattr("wattlens_trainer.tune.tuning._LEAST_CONFIRMING_SHARE", 0)
    monkeypatch.setattr(
        "wattlens_trainer.tune.finals.finalists", lambda ranked: [one.knobs for one in ranked]
    )

    def winner(order, *words):
        monkeypatch.setattr("wattlens_trainer.tune.finals.retimed", lambda _, __, some, *___: some[::order])
        return tune("a.c:5", "--threads", "1", "--format", "json", *words)["best"]["variant"]

    second = winner(-1, "--trials", "2")
    assert winner(1, "--budget", "0") == second != winner(1, "--budget", "0", "--objective", "time")


def test_a_board_with_a_sensor_gives_energies_and_their_front(project, tune, loopback, monkeypatch):
    tree = SensorTree("orin-nano", project / "board", watts=12)
    variables = ["env", f"WATTLENS_SYSROOT={tree.root}", "WATTLENS_SETTLE_S=0.01", "WATTLENS_COUNT_S=0.05"]
    (project / "wattlens.toml").write_text(f"[target]\nprefix = {json.dumps(shlex.join(variables))}\n")
    for name, value in loopback.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("wattlens_trainer.tune.finals.FINALISTS", 1)
    monkeypatch.setattr("wattlens_trainer.tune.screening._GRACE_S", 10)
    monkeypatch.setattr("wattlens_trainer.tune.tuning._LEAST_CONFIRMING_SHARE", 0)
    with tree.driven(lambda _: 12):
        report = tune(
            "a.c:5", "--target", loopback.host, "--trials", "3", "--plot", "a.svg", "--format", "json"
        )
    for one in (report["baseline"], report["best"], *report["trials"]):
        assert one["energy_j"] == pytest.approx(12 * one["time_s"], rel=0.05)
    assert min(report["trials"], key=lambda one: one["time_s"])["pareto"]
    assert report["simulated"] and report["correlation"] is not None
    assert "energy_gain=" not in str(report["edit"])
    assert "simulated energy up" in (project / "a.svg").read_text()


def test_a_variant_with_other_outputs_is_never_timed(tune, monkeypatch):
    from wattlens_trainer.tune.variants.printing import Printer

    lines = Printer.lines
    monkeypatch.setattr(Printer, "lines", lambda self: [line.replace("+= a", "-= a") for line in lines(self)])
    report = tune(*QUICK, "--format", "json", "--apply", status=1)
    assert {one["fate"] for one in report["trials"]} == {"differs"}
    assert (report["best"], report["edit"], report["applied"]) == (None, None, False)


def test_a_winner_that_differs_only_at_the_full_sizes_is_dropped(tune, monkeypatch):
    from wattlens_trainer.tune.variants.printing import Printer

    lines = Printer.lines
    monkeypatch.setattr(Printer, "lines", lambda self: [*lines(self), "sums[0] += n == 509;"])
    monkeypatch.setattr("wattlens_trainer.tune.finals.FINALISTS", 1)
    monkeypatch.setattr("wattlens_trainer.tune.screening._GRACE_S", 10)
    report = tune(*QUICK, "--trials", "1", "--format", "json", status=1)
    assert ([one["fate"] for one in report["trials"]], report["best"]) == (["differs"], None)


def test_a_variant_that_takes_too_long_to_generate_is_dropped(tune, monkeypatch):
    monkeypatch.setattr(
        "wattlens_trainer.tune.variants.generating.Generated.verify", lambda _: sum(range(10**15))
    )
    monkeypatch.setattr("wattlens_trainer.tune.screening._LEAST_STEP_S", 0.1)
    report = tune(*QUICK, "--format", "json", status=1)
    assert {one["fate"] for one in report["trials"]} == {"not-generated"}


def test_threads_that_are_all_too_slow_get_a_hint(tune, monkeypatch):
    monkeypatch.setattr("wattlens_trainer.tune.screening._HOPELESS", 0)
    monkeypatch.setattr("wattlens_trainer.tune.screening._GRACE_S", 1e-6)
    assert "try --threads 1" in tune("a.c:5", "--threads", "2", "--trials", "1", status=1)


def test_what_the_trials_cannot_copy_is_refused_in_their_name(project, tune):
    (project / "a.c").write_text(PROGRAM.replace("static double", "static long double"))
    assert "trials copy the loop out of its program" in tune("a.c:5", status=1)


def test_cancel_keeps_the_trials(project):
    command = [
        sys.executable,
        "-m",
        "wattlens",
        "tune",
        "a.c:5",
        "--exhaustive",
        "--progress",
        "json",
        "--format",
        "json",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=os.environ
    ) as run:
        next(line for line in run.stderr if "Tried" in line)
        run.send_signal(signal.SIGINT)
        report = json.loads(run.communicate()[0])
    (journal,) = (project / ".wattlens/tuning").iterdir()
    assert (report["cancelled"], report["best"], report["speedup"]) == (True, None, None)
    assert len(json.loads(journal.read_text())["trials"]) == len(report["trials"]) > 0


def test_a_refusal_gives_the_place_of_the_construct(tune):
    refusal = tune("a.c:16", "--only", "--format", "json", status=1)["refusal"]
    assert (refusal["code"], refusal["location"]["line"], refusal["location"]["column"]) == (
        "not-static",
        16,
        30,
    )


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["a.c:2"], 1, "no loop starts on line 2; the nearest starts on line 5"),
        (["b.c:5"], 1, "b.c cannot be read"),
        (["a.c:5", "--budget", "soon"], 2, "'soon' is not a time"),
        (["a.c:5", "--threads", "0"], 2, "expected all, or a whole number"),
        (["a.c:5", "--exhaustive", "--trials", "3"], 2, "takes neither"),
    ],
)
def test_a_mistake_is_named(tune, arguments, status, cause):
    assert cause in tune(*arguments, status=status)
