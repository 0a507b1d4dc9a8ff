"""Macros, positions, the four languages and half-typed files."""

import random

import pytest
from checking import check, findings, loops

INTACT = "void %s(float *a, int n) {\n    for (int i = 0; i < n; i++)\n        a[i] = 0;\n}\n"


def test_a_loop_made_by_a_macro_points_at_its_use():
    source = "#define FOR(i, n) for (int i = 0; i < (n); i++)\nvoid f(float *a, int n) {\n  FOR(y, n)\n    a[y] = 0;\n}"
    (loop,) = loops(source)
    assert (loop.line, loop.column, loop.end_line, loop.header.end_column, loop.verdict) == (
        3,
        3,
        4,
        12,
        "parallel",
    )


def test_a_loop_in_a_macro_argument_points_at_its_keyword():
    (loop,) = loops(
        "#define TIMED(x) { x }\nvoid f(float *a) { TIMED(\n   for (int i = 0; i < 9; i++) a[i] = 0;) }"
    )
    assert (loop.line, loop.column) == (3, 4)


def test_a_dependence_points_at_both_accesses_and_names_the_distance():
    (loop,) = loops("void f(float *a, int n) {\nfor (int i = 3; i < n; i++)\n/* 🙂 */ a[i] =\n  a[i - 3]; }")
    (reason,) = loop.reasons
    assert [(at.line, at.column, at.end_column) for at in reason.locations] == [(3, 9, 13), (4, 3, 11)]
    assert reason.message.endswith("an earlier iteration wrote (distance 3)")


def test_casts_and_products_are_told_apart():
    check("""
        typedef int whole;
        void f(float *a, int n, int k) {
            int one = 1;
            for (int i = 0; i < n; i++) a[(i) - one * 0] = a[i]; // parallel
            for (int i = 1; i < n; i++) a[i] = a[i + (whole)-1]; // dependent carried-array
        }""")


def test_names_that_differ_only_in_accents_differ():
    check(
        "void f(int *a) { int é = 0, è = 1; for (int i = 0; i < 9; i++) a[i+é] = a[i+è]; } // dependent carried-array"
    )


@pytest.mark.parametrize(
    ("suffix", "head", "first"),
    [
        (".cu", "__global__ void k(float *__restrict__ a, int n)", "blockIdx.x * blockDim.x + threadIdx.x"),
        (".cl", "__kernel void k(__global float *a, const int n)", "get_global_id(0)"),
    ],
)
def test_loops_in_kernels_have_verdicts_but_are_no_candidates(suffix, head, first):
    (loop,) = loops(
        f"{head} {{ int row = {first}; for (int i = 0; i < n; i++) a[row * n + i] = exp(1.0f * i); }}", suffix
    )
    assert (loop.verdict, loop.in_kernel, loop.candidate, loop.estimate) == ("parallel", True, False, None)


def test_a_header_that_is_cpp_is_read_as_cpp():
    check(
        "namespace n { inline void f(std::vector<int> &v) {\nfor (int &x : v) x = 0; // parallel\n} }", ".h"
    )


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
@pytest.mark.parametrize("wrapper", ["%s", "namespace space {\n%s}\n"])
def test_a_function_cut_off_anywhere_leaves_its_neighbours_whole(suffix, wrapper):
    typed = 'void typed(float *a, int n) {\n  for (int i = 1; i < n; i++) {\n    a[i] = a[i - 1] + g("}");\n  }\n}\n'
    for length in range(len(typed)):
        source = INTACT % "before" + typed[:length] + "\n" + INTACT % "after"
        found = loops(wrapper % source if suffix == ".cpp" else source, suffix)
        safe = [loop.function for loop in found if loop.verdict in ("parallel", "reduction")]
        assert safe == ["before", "after"], typed[:length]


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
@pytest.mark.parametrize("stray", ["{\n", "{ }\n", "{ int x; {\n"])
def test_a_stray_brace_leaves_the_functions_around_it_whole(suffix, stray):
    prototype = "void stop(int) __attribute__((noreturn));\n"
    found = loops(prototype + INTACT % "before" + stray + INTACT % "after", suffix)
    assert [(loop.function, loop.verdict) for loop in found] == [
        ("before", "parallel"),
        ("after", "parallel"),
    ]


def test_braces_before_a_body_belong_to_its_function():
    source = """struct Row { int m, n; Row(float *a); Row *last(); };
        Row::Row(float *a) : m(last()->n), n{4} { for (int i = 0; i < 9; i++) a[i] = 0; }
        template <class T> void clear(T t, float *a) requires requires (T u) { u + u; } {
            for (int i = 0; i < 9; i++) a[i] = 0;
        }"""
    assert [(loop.function, loop.verdict) for loop in loops(source, ".cpp")] == [
        ("Row::Row", "parallel"),
        ("clear", "parallel"),
    ]


def test_a_missing_brace_is_a_problem():
    found = findings((INTACT % "f")[:-2])
    assert [(problem.code, problem.locations[0].line) for problem in found.problems] == [("syntax-error", 1)]
    assert found.loops[0].verdict == "unknown"


def test_a_standard_header_in_quotes_is_not_missing():
    found = findings('#include "math.h"\n#include "mymath.h"\n')
    assert [problem.locations[0].line for problem in found.problems] == [2]


def test_a_missing_header_makes_the_answer_less_certain():
    source = """#include "gone.h"
        void f(float *a, grid *g) {
            for (int i = 0; i < N; i++) a[i] = 0;
            for (int i = 0; i < N; i++) g->cells[i] = 0;
        }"""
    found = findings(source)
    assert [problem.code for problem in found.problems] == ["missing-header"]
    assert [loop.verdict for loop in found.loops] == ["parallel", "unknown"]


@pytest.mark.parametrize("name", ["image_filter.c", "heat_solver.c", "signal_chain.cpp", "nearest_points.cu"])
def test_random_damage_never_crashes(name, pytestconfig):
    text = (pytestconfig.rootpath / "examples" / name).read_text()
    rng = random.Random(name)
    found = 0
    for _ in range(40):
        at = rng.randrange(len(text))
        damaged = text[:at] + rng.choice(["", *'{}()[];*&<,"#']) + text[at + rng.randrange(12) :]
        found += len(loops(damaged, name[name.index(".") :]))
    assert found >= 40


def test_a_function_may_have_the_name_of_a_gpus_type():
    check(
        """
        float state;
        float half(float x) { return state = state * x; }
        void f(float *__restrict a) { for (int i = 0; i < 9; i++) a[i] = half(a[i]); } // dependent carried-scalar
        """,
        ".cpp",
    )
