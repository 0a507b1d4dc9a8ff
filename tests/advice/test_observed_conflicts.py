"""What conflicts seen in a run do to verdicts."""

import pytest
from profiled import SCALE, Project, counts

from wattlens.port.porting import write_port
from wattlens.port.result import RefusedError
from wattlens.settings import Settings

BIG = {"n": 1 << 22}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def seen(project, source, *conflicts, line=2, **more):
    project.write(source)
    project.profile({line: 0.9}, {line: counts(BIG["n"], shapes=BIG, conflicts=conflicts)}, **more)
    return next(loop for loop in project.loops() if loop.line == line)


def loop_of(body, parameters="int n, float *y, const float *x, const int *at"):
    return f"void f({parameters}) {{\nfor (int i = 0; i < n; i++)\n{body}\n}}\n"


def lines(loop):
    return [(location.path.rpartition("/")[2], location.line) for location in loop.reasons[0].locations]


def test_a_broken_assumption_makes_it_dependent_and_no_port_is_written(project):
    assert seen(project, SCALE).candidate
    loop = seen(project, SCALE, project.conflict(3, 3))
    assert (loop.verdict, loop.assumptions, loop.candidate, loop.estimate) == ("dependent", (), False, None)
    (reason,) = loop.reasons
    assert reason.code == "observed-dependence"
    assert "read x[i] on line 3, where an earlier one had written y[i] on line 3" in reason.message
    assert [(place.column, place.end_column) for place in reason.locations] == [(9, 13), (21, 25)]
    assert (loop.profile.dependences, loop.profile.conflicts) == ("seen", loop.reasons)
    with pytest.raises(RefusedError, match="dependent: in a profiled run"):
        write_port(project.advisor, project.root / "a.c", Settings(), "cuda", 2)


def test_an_outer_loop_whose_assumption_broke_does_not_launch_kernels_either(project):
    source = loop_of("for (int j = 0; j < 4096; j++) y[i * 4096 + j] = expf(x[i * 4096 + j]);")
    loop = seen(project, source, project.conflict(3, 3))
    assert (loop.verdict, loop.candidate) == ("dependent", False)
    with pytest.raises(RefusedError, match="dependent"):
        write_port(project.advisor, project.root / "a.c", Settings(), "cuda", 2)


def test_a_time_step_loop_still_launches_its_inner_loops(project):
    source = loop_of('{ printf("step");\nfor (int j = 0; j < 999999; j++) y[j] = expf(y[j]); }')
    loop = seen(project, source, project.conflict(4, 4, ("y[j]", "y[j]")))
    assert (loop.verdict, loop.candidate) == ("dependent", True)


def test_both_lines_follow_edits_in_any_file(project):
    project.write("void put(float *p, float v) {\n*p = v;\n}\n", "put.c")
    source = loop_of("put(y + at[i],\ny[i]);")
    loop = seen(project, source, project.conflict(("put.c", 2), 4, ("*p", "y[i]")))
    assert lines(loop) == [("put.c", 2), ("a.c", 4)]
    project.edit("void put", "\n\nint more;\nvoid put", "put.c")
    project.edit("for", "(void)x;\n\nfor")
    (loop,) = project.loops()
    assert lines(loop) == [("put.c", 5), ("a.c", 6)]
    assert "on line 6, where an earlier one had written *p on line 5 of put.c" in loop.reasons[0].message


def test_a_stale_conflict_changes_nothing(project):
    seen(project, SCALE, project.conflict(3, 3))
    project.edit("expf", "logf")
    (loop,) = project.loops()
    assert (loop.verdict, loop.profile.stale, loop.profile.dependences) == ("parallel", True, None)


def test_a_conflict_in_a_later_partial_run_counts(project):
    seen(project, SCALE)
    loop = seen(project, SCALE, project.conflict(3, 3), partial=("it crashed",))
    assert (loop.verdict, loop.profile.partial) == ("dependent", False)


MAXIMUM = "if (x[i] > y[0]) y[0] = x[i];"
SCRATCH = (
    "void f(int n, float *y, const float *x) { float t[2];\nfor (int i = 0; i < n; i++) {\n"
    "t[0] = x[i]; t[1] = 2 * x[i]; y[i] = t[0] * t[1]; }\n}\n"
)


@pytest.mark.parametrize(
    ("source", "conflict", "expected"),
    [
        (loop_of("y[at[i]] = x[i];"), {"kind": "output"}, "dependent"),
        (loop_of("y[at[i]] = x[i];"), {"is_by_name": True}, "dependent"),
        (loop_of('y[at[i]] += printf("x");'), {"is_update": True}, "unknown"),
        (loop_of("y[i] += x[i];"), {"is_update": True}, "dependent"),
        (loop_of("y[i] = x[i];"), {"is_by_name": True}, "parallel"),
        (loop_of("y[i] = x[i];", "int n, float *restrict y, const float *restrict x"), {}, "parallel"),
        (loop_of("y[at[i]] += x[i];"), {"is_update": True}, "reduction"),
        (loop_of(MAXIMUM), {"texts": ("y[0]", "y[0]")}, "reduction"),
        (loop_of(MAXIMUM), {"texts": ("y[0]", "x[i]")}, "dependent"),
        (SCRATCH, {"kind": "anti", "texts": ("t[1]", "t[1]")}, "parallel"),
        (SCRATCH, {"kind": "reuse", "texts": ("t[1]", "t[1]")}, "parallel"),
        (
            loop_of("{ float t[2]; t[0] = x[i]; y[i] = t[0]; }"),
            {"kind": "reuse", "texts": ("t[0]", "t[0]")},
            "parallel",
        ),
        (
            loop_of("{ y[i] = x[i]; y[i] *= y[i]; }"),
            {"kind": "reuse", "texts": ("y[i]",) * 2},
            "dependent",
        ),
        (loop_of("y[at[i]] = x[i];"), {"kind": "reuse"}, "unknown"),
        (SCRATCH, {"kind": "anti", "texts": ("x[i]", "y[i]")}, "dependent"),
    ],
)
def test_which_conflicts_count(project, source, conflict, expected):
    assert seen(project, source, project.conflict(3, 3, **conflict)).verdict == expected


def test_a_reduction_in_a_callee_stays_one(project):
    source = "void lift(float *m, float v) { if (v > *m) *m = v; }\n" + loop_of("lift(y, x[i]);")
    loop = seen(project, source, project.conflict(1, 1, ("*m", "*m")), line=3)
    assert (loop.verdict, loop.profile.has_harmless_conflicts) == ("reduction", True)
    assert loop.assumptions


def test_a_static_dependence_keeps_its_own_reason(project):
    loop = seen(project, loop_of("y[i + 1] = y[i];"), project.conflict(3, 3, ("y[i + 1]", "y[i]")))
    assert ([note.code for note in loop.reasons], loop.profile.dependences) == (["carried-array"], "seen")


@pytest.mark.parametrize(
    ("counted", "expected"),
    [({2: counts(2)}, "none seen on this input"), ({2: counts(1, entries=50)}, None), ({}, None)],
)
def test_none_seen_is_said_only_where_one_could_have_been(project, counted, expected):
    project.write(loop_of("y[at[i]] = x[i];"))
    project.profile({2: 0.9}, counted)
    (loop,) = project.loops()
    assert (loop.verdict, loop.profile.dependences) == ("unknown", expected)


@pytest.mark.parametrize(("body", "expected"), [("y[i] = x[i];", ["openmp-race"]), ("locked_put(y, i);", [])])
def test_only_a_broken_assumption_shows_a_race(project, body, expected):
    source = loop_of(body).replace("for (", "#pragma omp parallel for\nfor (")
    loop = seen(project, source, project.conflict(4, 4), line=3)
    assert (loop.verdict, [note.code for note in loop.warnings]) == ("dependent", expected)
