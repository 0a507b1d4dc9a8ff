"""What each quick fix writes, and where it is not offered. tests/lsp/test_actions.py applies them in a session."""

from pathlib import Path

import pytest

from wattlens.advice.fixes import fixes
from wattlens.advisor import Advisor
from wattlens.settings import Settings

COPY = "for (int i = 0; i < n; i++) y[i] = x[i];"


@pytest.fixture
def fixed(tmp_path):
    """The text after the first loop's fix for `code`; None if there is no such fix."""

    def apply(code, text, name="a.c"):
        advisor, path = Advisor(use_models=False), Path(tmp_path, name)
        loops = advisor.analyze(path, Settings(), text).loops
        found = [fix for fix in fixes(advisor.unit(path, Settings(), text), loops[:1]) if fix.code == code]
        assert loops and len(found) <= 1
        if not found:
            return None
        lines = text.split("\n")
        for at, new in sorted(found[0].insertions, key=lambda one: -one.at.column):
            line = lines[at.line - 1]
            lines[at.line - 1] = line[: at.column - 1] + new + line[at.column - 1 :]
        return "\n".join(lines)

    return apply


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("float* const y, float * x", "float* const restrict y, float * restrict x"),
        ("float y[], float x[n]", "float y[restrict], float x[restrict n]"),
        ("row y, /* x, */ row x", "row restrict y, /* x, */ row restrict x"),
        ("float *y, IN(x)", "float *restrict y, IN(x)"),
        ("IN(y), IN(x)", None),
        ("AS(float *y), AS(float x[])", None),
    ],
)
def test_restrict_goes_where_the_declaration_allows(fixed, before, after):
    source = (
        "#define IN(p) float *p\n#define AS(p) p\ntypedef float *row;\nvoid f(int n, %s) { " + COPY + " }"
    )
    assert fixed("no-overlap", source % before) == (after and source % after)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.cpp", "void f(int n, float y[], float x[]) { " + COPY + " }"),
        ("a.c", "void f(n, y, x) int n; float *y, *x; { " + COPY + " }"),
        ("a.c", "void f(int n, float *y, float *x) { " + COPY + " float *t = x; x = y; y = t; }"),
    ],
)
def test_restrict_is_not_offered_where_it_would_be_wrong(fixed, name, source):
    assert fixed("no-overlap", source, name) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("// wattlens: m=8\n", "// wattlens: m=8, n=%d\n"),
        ("/* wattlens: m=8 */\n#pragma omp simd\n", "/* wattlens: m=8, n=%d */\n#pragma omp simd\n"),
        ("if (n) ", "if (n) /* wattlens: n=%d */ "),
    ],
)
def test_sizes_extend_a_comment_or_go_beside_the_loop(fixed, before, after):
    source = "void f(int n, float *y, float *x) {\n%s" + COPY + "\n}"
    text = fixed("assumed-size", source % before)
    value = int("".join(filter(str.isdigit, text.split(" n=")[1].split("for")[0])))
    assert text == source % (after % value)
    assert fixed("assumed-size", text) is None


def test_no_comment_is_offered_for_a_loop_that_a_macro_made(fixed):
    source = "#define EACH for (int i = 0; i < n; i++)\nvoid f(int n, float *y) { EACH y[i] = 0; }"
    assert fixed("assumed-size", source) is None


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.c", "y[i] *= .5", "y[i] *= .5f"),
        ("a.c", "y[i] = -2. * y[i]", "y[i] = -2.f * y[i]"),
        ("a.c", "y[i] = pow(y[i], 2) * HALF_F", "y[i] = powf(y[i], 2) * HALF_F"),
        ("a.c", "if (y[i] > 0.1) y[i] = 0.0", "if (y[i] > 0.1f) y[i] = 0.0"),
        ("a.c", "y[i] = expf(y[i] / 3.0)", "y[i] = expf(y[i] / 3.0f)"),
        ("a.cpp", "y[i] = std::sin(0.5 * y[i])", "y[i] = std::sin(0.5f * y[i])"),
        ("a.cpp", "y[i] = 0.5 * y[i] * std::sqrt(2)", None),
        ("a.c", "y[i] = 0.5 * y[i] * d", None),
        ("a.c", "d += 0.5 * y[i]", None),
        ("a.c", "y[i] = 0.5 * i", None),
        ("a.c", "y[i] = 0.5 * (double)y[i]", None),
        ("a.c", "y[i] = y[i] * 1e-60", None),
        ("a.c", "y[i] = y[i] * 0.5L", None),
        ("a.c", "y[i] = HALF * sin(y[i])", None),
        ("a.c", "y[i] = SAME(0.5 * y[i])", None),
    ],
)
def test_float_is_offered_only_among_floats(fixed, name, before, after):
    source = """#define HALF 0.5
        #define HALF_F 0.5f
        #define SAME(x) x
        void f(int n, float *y, double d) { for (int i = 0; i < n; i++) { %s; } }"""
    assert fixed("double-promotion", source % before, name) == (after and source % after)
