"""The check must be able to fail, and must not pass on inputs that show nothing."""

import re
from dataclasses import replace

import pytest
from ports import checked, drafted, tools_for

from wattlens.port.check import toolchains
from wattlens.port.result import BACKENDS

SOURCE = """
    float f(int n, const float *x, float *y, int *counts) {
        float sum = 0;
        for (int i = 0; i < n; i++) { // port
            y[i] = 2 * x[i] + y[i];
            counts[i] = i;
            sum += x[i];
        }
        return sum;
    }
"""
BREAKAGES = {
    "a missing copy back": (r"\n.*&counts_gpu->written.*", "\n;", "of counts is"),
    "a missing copy to the GPU": (r"&x_gpu->read, 0, n - 1", "&x_gpu->read, 0, n - 2", "after the port"),
    "a bound that is one too low": (r"i < n;", "i < n - 1;", "after the port"),
    "a start that is one too high": (r"int i = (thread_x|0);", r"int i = \1 + 1;", "after the port"),
    "a dropped reduction": (r"sum = sum \+ sum_parts\[block\];|\*sum_result = sum;", ";", "sum is"),
    "a reduction that loses its start": (r"float sum = \*sum_at;", "float sum = 0;", "sum is"),
    "a real that is off by a thousandth": (r"2 \* x\[i\]", "2.002f * x[i]", "of y is"),
    "a copy back that is too long": (
        r"(&counts_gpu->(?:written|filled), 0, n) - 1",
        r"\1 + 3",
        "of counts is",
    ),
}


def broken(draft, pattern, replacement):
    text, count = re.subn(pattern, replacement, draft.port.code.text)
    assert count
    return replace(draft, port=replace(draft.port, code=draft.port.code._replace(text=text)))


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_whole_port_passes_at_sizes_0_1_and_no_multiple_of_a_block(backend, tmp_path):
    result = checked(drafted(tmp_path, SOURCE, backend), sizes={"n": 77})
    sizes = {case.sizes["n"] for case in result.matched}
    assert (result.outcome, result.unchanged) == ("passed", ())
    assert {0, 1, 77} <= sizes and any(size > 256 and size % 32 for size in sizes)
    assert "the CPU" in result.where or result.on_gpu


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_each_breakage_of_a_cuda_port_is_reported(breakage, tmp_path):
    pattern, replacement, expected = BREAKAGES[breakage]
    result = checked(broken(drafted(tmp_path, SOURCE), pattern, replacement))
    assert result.outcome == "failed" and expected in result.message, result


@pytest.mark.parametrize("backend", ["opencl", "openmp"])
@pytest.mark.parametrize(
    "breakage", ["a missing copy back", "a bound that is one too low", "a dropped reduction"]
)
def test_each_breakage_is_reported_on_the_other_back_ends(breakage, backend, tmp_path):
    pattern, replacement, expected = BREAKAGES[breakage]
    if "copy" in breakage:
        # The range stays, so that the kernel has its buffer.
        pattern, replacement = r"&counts_gpu->written", "&counts_gpu->reread"
    result = checked(broken(drafted(tmp_path, SOURCE, backend), pattern, replacement))
    assert result.outcome == "failed" and expected in result.message, result


@pytest.mark.parametrize(
    ("replacement", "expected"),
    [
        ("abort();", "the port crashed"),
        ("return 0;", "left the work to the CPU"),
        ("oops", "does not compile"),
    ],
)
def test_a_port_that_does_not_finish_fails(replacement, expected, tmp_path):
    result = checked(broken(drafted(tmp_path, SOURCE), r"return 1;", replacement))
    assert result.outcome == "failed" and expected in result.message


def test_threads_that_need_the_original_order_fail_when_emulated(tmp_path):
    source = "void f(int n, int *a) {\nfor (int i = 0; i < n; i++) a[i] = i; // port\n}"
    in_order_only = broken(drafted(tmp_path, source), r"a\[i\] = i;", "a[i] = i ? a[i - 1] + 1 : 0;")
    assert checked(in_order_only).outcome == "failed"


def test_the_race_detector_sees_a_dropped_atomic(tmp_path, require_tool):
    source = "void f(int n, const int *a, int *h) {\nfor (int i = 0; i < n; i++) h[a[i] & 3]++; // port\n}"
    draft = broken(drafted(tmp_path, source, "opencl"), r"atomic_add\(at, value\)", "*at += value")
    tools = replace(
        tools_for("opencl"), launcher=(require_tool("oclgrind"), "--data-races", "--max-errors", "2")
    )
    assert "data race" in checked(draft, tools=tools, most_iterations=300).log


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("y[i] = y[i];", "changes nothing"),
        ("if (x[i] > 1e9f) y[i] = 1;", "changes nothing"),
        ("y[i] = x[i] / (x[i] - x[i]);", "not finite"),
        ("{ assert(x[i] > 1e9f); y[i] = 1; }", "fails an assert"),
    ],
)
def test_inputs_that_show_nothing_are_inconclusive(statement, expected, tmp_path):
    source = f"void f(int n, float *x, float *y) {{\nfor (int i = 0; i < n; i++) // port\n{statement}\n}}"
    result = checked(drafted(tmp_path, source))
    assert result.outcome == "inconclusive" and expected in result.message


def test_inputs_keep_indices_in_range_and_divisors_from_zero(tmp_path):
    source = """
        int table[5];
        void f(int n, int d, const int *index, const int *by, int *out) {
            for (int i = 0; i < n; i++) out[i] = table[index[i]] / by[i] + i % d; // port
        }
    """
    result = checked(drafted(tmp_path, source))
    assert result.outcome == "passed" and len(result.matched) >= 5


def test_an_output_that_no_input_changed_is_named(tmp_path):
    source = """
        void f(int n, const float *x, float *y, float *rare) {
            for (int i = 0; i < n; i++) { y[i] = x[i]; if (x[i] > 1e9f) rare[i] = 1; } // port
        }
    """
    assert checked(drafted(tmp_path, source)).unchanged == ("rare",)


def test_helpers_and_globals_of_other_files_come_along(tmp_path):
    (tmp_path / "shared.h").write_text(
        "extern float bias;\nfloat shifted(float x);\nvoid never_called(void);\n"
    )
    (tmp_path / "other.c").write_text(
        '#include "shared.h"\nfloat bias = 1;\nstatic float twice(float x) { return 2 * x; }\n'
        "float shifted(float x) { return twice(x) + bias; }\nvoid unrelated(void) { never_called(); }\n"
    )
    source = """#include "shared.h"
        void f(int n, float *a) {
            for (int i = 0; i < n; i++) a[i] = shifted(a[i]); // port
        }"""
    assert checked(drafted(tmp_path, source)).outcome == "passed"


def test_without_a_compiler_it_is_inconclusive_and_says_which(tmp_path, monkeypatch):
    draft = drafted(tmp_path, SOURCE, "openmp")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("wattlens.port.check.checking.toolchain", toolchains.toolchain.__wrapped__)
    result = checked(draft, tools=None)
    assert (result.outcome, result.where) == ("inconclusive", None) and "install gcc" in result.message


def test_an_edit_that_does_not_compile_fails(tmp_path):
    draft = drafted(tmp_path, SOURCE)
    include, call = draft.port.edits
    misspelt = replace(draft.port, edits=(include, call._replace(text=call.text.replace("&sum", "&total"))))
    result = checked(replace(draft, port=misspelt))
    assert result.outcome == "failed" and "total" in result.log


def test_sizes_that_cannot_be_run_are_not_passed_over(tmp_path):
    result = checked(drafted(tmp_path, SOURCE), sizes={"n": 10**9})
    assert result.outcome == "inconclusive" and "too large" in result.message


def test_a_cuda_file_with_short_vectors_is_ported_and_checked(tmp_path):
    source = """
        __host__ __device__ float norm2(float4 p) { return p.x * p.x + p.y * p.y; }
        void f(int n, float4 *p) {
            for (int i = 0; i < n; i++) p[i] = make_float4(p[i].y, p[i].x, norm2(p[i]), 1); // port
        }
    """
    assert checked(drafted(tmp_path, source, name="points.cu")).outcome == "passed"


def test_a_sum_that_one_thread_keeps_in_order_gets_no_wider_tolerance(tmp_path):
    source = """
        void f(int n, const float *a, float *sums) {
            for (int i = 0; i < n; i++) { // port
                float sum = 0;
                for (int j = 0; j < n; j++) sum += a[i * n + j];
                sums[i] = sum;
            }
        }
    """
    assert {case.tolerance for case in checked(drafted(tmp_path, source)).matched} == {1e-4}
