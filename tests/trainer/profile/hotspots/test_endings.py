"""However the program ends, it behaves as without a profiler, and what was gathered is kept."""

import signal

import pytest
from pytest import approx

CRASH = "it crashed (Segmentation fault)"


def steps(method):
    return 300_000 if method == "callgrind" else 5_000_000


def test_input_output_and_status_pass_through(project, method):
    project.build("endings.c")
    (project.folder / "input").write_text("A")
    found = project.profile(method, "return", steps(method), input=project.folder / "input")
    assert (project.output, found.ending.status, found.partial) == ("read 65\n", 7, ())


def test_a_crash_keeps_what_was_gathered(project, method):
    project.build("endings.c")
    found = project.profile(method, "crash", 3 * steps(method))
    assert (found.ending.status, found.partial) == (-signal.SIGSEGV, (CRASH,))
    assert found.shares[project.place("rounds")] > 0.7


def test_the_time_limit_keeps_what_was_gathered(project, method):
    project.build("endings.c")
    # Longer limits are only for a machine so busy that the tool has not started the program by then.
    for limit_s in (0.2 if method == "sampler" else 0.8, 3, 12):
        try:
            found = project.profile(method, "hang", 100_000, time_limit_s=limit_s)
        except ValueError as error:
            assert "time limit" in str(error)
            continue
        if found.shares.get(project.place("rounds"), 0) > 0.7:
            break
    assert found.shares[project.place("rounds")] > 0.7
    assert found.partial == ("it hit the time limit",)
    assert not list(project.folder.glob("*core*"))


@pytest.mark.parametrize(
    ("method", "how", "status", "partial"),
    [
        ("sampler", "exit", 3, "it called exit inside a loop"),
        ("sampler", "_exit", 3, "it called exit inside a loop"),
        ("sampler", "overflow", -signal.SIGSEGV, CRASH),
        ("sampler", "kill", -signal.SIGKILL, "it crashed (Killed)"),
        ("callgrind", "exit", 3, "it called exit inside a loop"),
    ],
    indirect=["method"],
)
def test_other_sudden_ends(project, method, how, status, partial):
    project.build("endings.c")
    found = project.profile(method, how, 2 * steps(method))
    assert (found.ending.status, found.partial) == (status, (partial,))
    assert found.shares[project.place("rounds")] > 0.6


def test_two_working_threads_make_it_partial(project, method):
    project.build("threads.c")
    found = project.profile(method, "both", 2 * steps(method))
    assert found.partial == ("it ran threads",)
    assert found.shares[project.place("worker")] == approx(0.5, abs=0.2)


def test_a_sleeping_thread_is_neither_woken_nor_counted(project):
    project.build("threads.c")
    found = project.profile("sampler", "sleep", 15_000_000)
    assert (found.ending.status, found.partial) == (0, ())
    assert found.shares[project.place("worker")] > 0.85


def test_processes_under_a_script_are_added_up(project, method):
    project.build("threads.c")
    found = project.profile(method, command=("sh", "-c", f"./program fork {2 * steps(method)}; true"))
    assert found.partial == ()
    assert found.shares[project.place("worker")] == approx(6 / 7, abs=0.03 if method == "callgrind" else 0.12)


def test_wrong_unwind_tables_do_not_crash_it(project):
    project.build("stacks.c")
    found = project.profile("sampler", 0, 0, 50_000_000)
    assert (found.ending.status, found.partial) == (0, ())
    assert found.samples > 3
