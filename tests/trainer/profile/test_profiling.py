import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from wattlens.cli.main import main
from wattlens_trainer.profile import profiling
from wattlens_trainer.profile.hotspots import finding
from wattlens_trainer.profile.hotspots.recording import UnavailableError
from wattlens_trainer.profile.probes.probing import Probing

# It reads its size from standard input, and ends as its argument says.
PROGRAM = """#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
float a[100];
void *work(void *how) {
    int n = 100;
    if (scanf("%d", &n) == 1) printf("read %d\\n", n);
    for (int i = 0; i < n; i++) {
        a[i] += 1;
        if (i == 50 && *(char *)how == 'c') abort();
        if (i == 50 && *(char *)how == 'e') exit(0);
        if (i == 50 && *(char *)how == 'h') pause();
    }
    return 0;
}
int main(int count, char **words) {
    pthread_t thread;
    if (*words[1] == 't') pthread_create(&thread, 0, work, words[1]), pthread_join(thread, 0);
    work(words[1]);
    return *words[1] == 's' ? 3 : 0;
}
"""
LOOP_LINE = 9
# Its grandchild leaves the process group.
LINGERING = """#include <stdio.h>
#include <unistd.h>
int main(void) {
    if (!fork() && !fork()) setsid();
    for (;;) pause();
}
"""


@pytest.fixture
def project(user_project):
    user_project.write({"a.c": PROGRAM})
    return user_project


@pytest.fixture
def profile(project, capfd):
    def run(*words):
        status = main(["profile", "--format", "json", "--progress", "json", *words])
        printed = capfd.readouterr()
        events = [json.loads(line) for line in printed.err.splitlines()]
        return status, json.loads(printed.out or "null"), events

    return run


def shown(events):
    return "".join(event["text"] for event in events if event["kind"] == "output")


def loop_of(report):
    (loop,) = (one for one in report["files"][0]["loops"] if one["line"] == LOOP_LINE)
    return loop["profile"]


def store_bytes(project):
    return {path: path.read_bytes() for path in (project.folder / ".wattlens").rglob("*") if path.is_file()}


def test_the_settings_say_what_to_run_and_both_runs_read_the_same(project, profile, monkeypatch):
    table = (
        "[profile]\nbuild = 'cc -O2 -pthread a.c -o app'\nrun = './app status < \"the size\"'\nthreshold = 1"
    )
    project.write({"wattlens.toml": table, "the size": "42", "below/empty": ""})
    monkeypatch.chdir("below")
    before = project.state()
    status, report, events = profile("--threshold", "20")
    assert status == 0 and project.state() == before and store_bytes(project)
    assert report["run"]["method"] == "operations" and report["run"]["threshold"] == 0.2
    assert loop_of(report)["iterations"] == 42 and shown(events).count("read 42") == 1
    assert events[-1]["kind"] == "done" and "status 3" in events[-1]["message"] and not events[-1]["partial"]


@pytest.mark.parametrize(
    ("how", "reason", "iterations"),
    [("crash", "crashed", 51), ("exit", "exit", 51), ("hang", "time limit", 51), ("thread", "thread", 200)],
)
def test_a_run_that_ends_badly_is_partial(how, reason, iterations, profile):
    limit = ["--time-limit", "0.5"] * (how == "hang")
    status, report, events = profile("a.c", *limit, "--", how)
    assert status == 0 and any(reason in one for one in events[-1]["partial"])
    assert report["run"]["partial"] and loop_of(report)["iterations"] == iterations


def test_runs_that_end_differently_are_partial(project, profile, tmp_path):
    project.write({"a.c": "#include <sys/stat.h>\nint main(int n, char **v) { return -mkdir(v[1], 0700); }"})
    _, _, events = profile("a.c", "--", str(tmp_path / "made once"))
    assert events[-1]["partial"] == ["it exited with status 0, but with 1 in the run with probes"]


def test_hotspots_are_kept_when_the_build_with_probes_fails(project, profile, monkeypatch):
    spin = "#include <time.h>\nint main(void) {\nwhile (clock() < CLOCKS_PER_SEC / 5) {}\n}"
    project.write({"a.c": spin})
    monkeypatch.setattr(Probing, "runtime", lambda *_: ("-lno-such-library",))
    status, report, events = profile("a.c")
    assert status == 0 and [one["line"] for one in report["run"]["hotspots"]] == [3]
    assert "the build with probes failed" in events[-1]["partial"][0] and "no-such-library" in shown(events)


def test_the_probes_give_shares_when_no_method_for_hotspots_works(project, profile, monkeypatch):
    def unavailable(*_):
        raise UnavailableError("it is not installed")

    for method in finding.METHODS:
        monkeypatch.setattr(finding, f"record_with_{method}", unavailable)
    project.write({"size": "42"})
    for option in ("--hotspots-only", "--hotspots=perf"):
        assert profile("a.c", option, "--", "whole")[0] == 1 and not store_bytes(project)
    status, report, events = profile("a.c", "--input", "size", "--", "whole")
    assert status == 0 and not report["run"]["partial"]
    assert report["run"]["method"] == "operations" and report["run"]["cpu_s"] is None
    assert loop_of(report)["iterations"] == 42 and loop_of(report)["share"] > 0.9
    assert "read 42" in shown(events) and "not installed" in shown(events)


def test_a_run_that_only_refuses_its_arguments_keeps_the_earlier_profile(project, profile):
    reading = (
        "float a[99];\nint main(int n, char **v) {\nfor (int i = 1; i < n; i++) if (*v[i] == '-') return 2;"
    )
    project.write({"a.c": reading + "\n" * 6 + "for (int i = 0; i < 99; i++) a[i] = n;\n}"})
    assert profile("a.c")[0] == 0
    status, report, events = profile("a.c", "--", "1", "--help")
    assert status == 0 and events[-1]["partial"] == ["it exited with status 2 before its loops did any work"]
    assert loop_of(report)["iterations"] == 99


def test_a_source_saved_during_the_run_keeps_the_text_that_was_built(project, profile, monkeypatch):
    saves = 'fputs("\\n\\n// saved", fopen(v[1], "a"));\nfor (int i = 0; i < 9; i++) n += i;'
    source = f"#include <stdio.h>\nint main(int n, char **v) {{ {saves} }}"
    project.write({"a.c": source})
    runs = []
    monkeypatch.setattr(profiling, "save_run", lambda _, run, __: runs.append(run))
    profile("a.c", "--", str(project.folder / "a.c"))
    assert list(runs[0].sources.values()) == [source] and [place.line for place in runs[0].shares] == [3]


def test_a_failed_build_shows_the_compilers_message(project, capfd):
    project.write({"a.c": "int main(void) { return missing; }"})
    assert main(["profile", "a.c"]) == 1
    printed = capfd.readouterr()
    assert (
        f"\n{project.folder}/a.c:1:25: error:" in printed.err and not printed.out and not store_bytes(project)
    )


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (signal.SIGINT, ["lingering.c"]),
        (signal.SIGTERM, ["--build", "cc lingering.c && ./a.out"]),
        (signal.SIGKILL, ["--build", "sleep 100 & sleep 100 & sleep 100 & wait"]),
    ],
)
def test_a_signal_leaves_no_process_and_no_scratch_and_earlier_results(
    number, words, project, profile, tmp_path
):
    if number == signal.SIGINT:
        assert profile("a.c", "--hotspots-only", "--", "whole")[0] == 0 and store_bytes(project)
    project.write({"lingering.c": LINGERING})
    stored, scratch = store_bytes(project), tmp_path / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "wattlens", "profile", *words],
        env={**os.environ, "TMPDIR": str(scratch)},
        stdin=subprocess.DEVNULL,
    ) as process:

        def family():
            return psutil.Process(process.pid).children(recursive=True)

        try:
            wait_until(lambda: sum(map(is_lingering, family())) == 3)
            started = family()
        finally:
            process.send_signal(number)
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    if number == signal.SIGKILL:
        wait_until(lambda: not any(map(is_alive, started)))
    assert not any(map(is_alive, started)) and not any(scratch.iterdir()) and store_bytes(project) == stored


def is_lingering(process):
    with suppress(psutil.NoSuchProcess):
        return process.name() in ("a.out", "sleep")
    return False


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)
