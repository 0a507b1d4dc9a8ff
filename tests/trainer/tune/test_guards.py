"""At sizes that a variant is not right for, the original runs; and the guard itself is safe at all sizes."""

import subprocess

import pytest
from random_scops import HEAD
from tuned import PRELUDE, differences, random_knobs, region_of, space_of, variants

from wattlens_trainer.tune.variants.knobs import Knobs
from wattlens_trainer.tune.variants.space import Code

PLAIN = HEAD + "{ %s }\n"
BOTH = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) "
# Each is ordinary at n=37 and m=29, which it is tuned for.
TRAPS = {
    "past a row's end": BOTH + "A[i][j] = 0.5 * A[i][j + m - 10] + A[i + 1][j + 1];",
    "before a row's start": BOTH + "A[i + 1][j + 1] = 0.5 * A[i + 1][j + n - 35] + j;",
    "a row of a variable length": "int w = 30; double (*V)[w] = (void *)flat;"
    + BOTH
    + "V[i + 1][j] = V[i][j] / 2 + j;",
    "into the next field": "struct { double cells[30], last; } *p = (void *)flat;"
    + BOTH
    + "p[i].cells[j] = p[i].last / 2 + j;",
    "a row that a test of data keeps to": BOTH + "if (j > 0 && x[j] > 0.3) A[i][j - 1] += A[i][j];",
    "an unsigned offset that wraps round": """unsigned u = n / 9, v = u + 2;
        for (unsigned i = 2; i < n; i++) for (unsigned j = 0; j < m; j++) x[i + (u - v)] += y[j];""",
    "a narrowed bound": """long far = n + (1L << 32) * (m == 41);
        for (int i = 0; i < (int)far; i++) for (int j = 0; j < m; j++) x[i] += j;""",
}


@pytest.mark.parametrize("body", TRAPS.values(), ids=TRAPS)
def test_outputs_match_where_subscripts_leave_rows_or_wrap_round(tmp_path, require_tool, body):
    def choose(space):
        return [Knobs(innermost=1), *random_knobs(0, 1, space)]

    pairs = [(PLAIN % body, text) for _, text in variants(tmp_path, PLAIN % body, choose)]
    assert pairs and not differences(tmp_path, pairs, require_tool("gcc"))


@pytest.mark.parametrize(
    ("macro", "statements"),
    [
        ("AT(r, c) r * 40 + c", "int k = AT(i, j); x[j] += flat[2 * k];"),
        ("GAIN 1.0 + 0.5", "double g = GAIN; x[j] += g * A[i][j];"),
        ("NEXT(a) a + 1", "double *p = NEXT(x); A[i][j] += *p + p[j];"),
    ],
)
def test_a_macro_without_parentheses_keeps_its_meaning_in_the_edit(tmp_path, require_tool, macro, statements):
    function = f"#define {macro}\n" + PLAIN % f"{BOTH}{{ {statements} }}"
    pairs = [(function, text) for _, text in variants(tmp_path, function, lambda _: [Knobs(innermost=1)])]
    assert pairs and not differences(tmp_path, pairs, require_tool("gcc"))


def conditions(folder, body, knobs):
    return space_of(region_of(folder, PRELUDE + PLAIN % body)).code(knobs, keeps_macros=True).conditions


def test_no_guard_overflows(tmp_path, require_tool):
    bodies = [
        BOTH + "flat[i * (n + m + 2) + j + 1] = x[i + m] + y[j + n];",
        BOTH + "for (int k = 0; k < n; k++) flat[i * (n + m) + j + k] += x[j];",
        BOTH + "flat[(long)i * 4096 + j] = x[j];",
        BOTH + "for (int k = 0; k < n; k++) flat[((long)i * m + j) * n + k] = x[k];",
        "for (long i = -n; i < m; i++) x[i + n] = y[m - i];",
    ]
    guards = [
        "\n".join(Code(conditions(tmp_path, body, Knobs()), ["held++;"], False).around([])) for body in bodies
    ]
    (tmp_path / "a.c").write_text(
        f"""{PRELUDE}#include <limits.h>
        static double x[1], y[1], flat[1];
        int main(void) {{
            volatile int sizes[] = {{INT_MIN, -(1 << 30), -1, 0, 1, 1 << 19, 1 << 30, INT_MAX}}, held = 0;
            for (int at = 0; at < 64; at++) {{ const int n = sizes[at / 8], m = sizes[at % 8];
            {chr(10).join(["", *guards])} }}
        }}"""
    )
    traps = ["-fsanitize=signed-integer-overflow", "-fsanitize-undefined-trap-on-error"]
    subprocess.run([require_tool("gcc"), *traps, "a.c"], cwd=tmp_path, check=True)
    assert subprocess.run(["./a.out"], cwd=tmp_path).returncode == 0


def test_bounds_with_a_large_factor_lower_the_limit_on_sizes(tmp_path):
    body = BOTH + "if (j < 1000L * i) A[i][j] = 1;"
    assert conditions(tmp_path, body, Knobs())[0] == "(unsigned long)(n | m) < (1 << 21)"


def test_only_loops_with_nothing_narrow_run_at_sizes_beyond_an_int(tmp_path):
    body = "long count = n; for (%s i = count - 1; i >= 0; i--) x[i] = 1;"
    assert conditions(tmp_path, body % "long", Knobs())[0] == "(unsigned long)count < (1L << 40)"
    assert conditions(tmp_path, body % "int", Knobs())[0] == "(unsigned long)count < (1 << 27)"
