"""No variant changes the outputs. WATTLENS_SCOPS sets how many random loops are tried, as COUNT or FIRST:END."""

import os
from functools import partial

import pytest
from random_scops import HEAD, random_scop
from tuned import PRELUDE, differences, random_knobs, region_of, space_of, variants

from wattlens.port.result import RefusedError
from wattlens_trainer.tune.variants.knobs import Knobs

SEEDS = range(*map(int, os.environ.get("WATTLENS_SCOPS", "16").split(":")))
BODIES = {
    "multiply": """for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {
        double sum = 0; for (int k = 0; k < n; k++) sum += A[i][k] * B[k][j]; flat[i * m + j] = sum; }""",
    "elimination": """int i, j, k; for (i = 0; i < n; i++) {
        for (j = 0; j < i; j++) { for (k = 0; k < j; k++) A[i][j] -= A[i][k] * A[k][j]; A[i][j] /= A[j][j]; }
        for (j = i; j < n; j++) for (k = 0; k < i; k++) A[i][j] -= A[i][k] * A[k][j]; }""",
    "relaxation in place": """for (int t = 0; t < m; t++)
        for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
        A[i][j] = (A[i - 1][j + 1] + A[i][j - 1] + A[i + 1][j - 1] + A[i + 1][j + 1]) / 4;""",
    "rows by pointer, unsigned and mirrored": """for (size_t i = 0; i < n; i++) { double *row = flat + i * m;
        const int last = 1; for (unsigned j = 0; j < m; j++)
            row[m - last - j] += A[j][i] * (j - 3) + (i > 0 ? x[i - 1] : 0); }""",
    "a narrowed index into a private array": """for (int i = 0; i < n; i++) { double h[16] = {0};
        unsigned char v = (int)(x[i] * 999); for (int j = 0; j < m; j++) h[v / 64] += x[j]; y[i] = h[1]; }""",
    "a private array and an early use of the sum's place": """for (int i = 0; i < n; i++) {
        double part[2] = {0, 1}; for (int j = 0; j < m; j++) part[j & 1] += A[i][j]; y[i] = part[0] * part[1]; }
        for (int i = 0; i < n; i++) { double s = 0; for (int j = 0; j < n; j++) s += x[j]; x[i] = s / 99; }""",
}
PLAIN = HEAD + "{ %s }\n"


def assert_alike(folder, compiler, functions, count):
    made = [
        (function, *one)
        for seed, function in functions
        for one in variants(folder, function, partial(random_knobs, seed, count))
    ]
    assert len(made) >= 0.8 * count * len(functions)
    found = differences(folder, [(function, text) for function, _, text in made], compiler)
    assert not found, "\n".join([found[0][1], *map(str, made[found[0][0]])])


def test_variants_of_known_kinds_of_loop_match(tmp_path, require_tool):
    functions = list(enumerate(PLAIN % body for body in BODIES.values()))
    assert_alike(tmp_path, require_tool("gcc"), functions, 4)


@pytest.mark.parametrize("first", SEEDS[::16])
def test_variants_of_random_loops_match(first, tmp_path, require_tool):
    functions = []
    for seed in range(first, min(first + 16, SEEDS.stop)):
        try:
            region_of(tmp_path, PRELUDE + random_scop(seed))
            functions.append((seed, random_scop(seed)))
        except RefusedError as refusal:
            assert "writes nothing" in refusal.reason or refusal.code == "unknown"
    assert_alike(tmp_path, require_tool("gcc"), functions, 3)


def test_variants_that_isl_and_gcc_get_wrong_are_not_offered(tmp_path, require_tool):
    strides = """for (int i = 0; i < m; i++) for (int j = 0; j < n - 1; j += 2) {
        for (int k = 1; k < m; k += 2) x[j] = flat[j * (n + m + 2) + i] + k;
        x[i + 2] += A[i + 2][j + 4]; }"""
    reread = "for (int i = 0; i < m; i++) for (int j = 0; j < m; j++) B[i][j] = 0.5 * B[i][i] + j;"
    choices = {
        strides: Knobs("none", 2, (8, 8, 0), (2, 2)),
        reread: Knobs("as-written", 1, (0, 0, 0), (1, 2), True),
    }
    pairs = [
        (PLAIN % body, text)
        for body, knobs in choices.items()
        for _, text in variants(tmp_path, PLAIN % body, lambda _, knobs=knobs: [knobs])
    ]
    assert pairs and not differences(tmp_path, pairs, require_tool("gcc"))


def test_the_comparison_sees_a_broken_dependence(tmp_path, require_tool):
    original = PLAIN % "for (int i = 1; i < n; i++) x[i] += x[i - 1];"
    backwards = PLAIN % "taken = 1; for (int i = n - 1; i > 0; i--) x[i] += x[i - 1];"
    assert "differs at n=37" in differences(tmp_path, [(original, backwards)], require_tool("gcc"))[0][1]


def code(folder, body, knobs, may_reorder=False):
    return "\n".join(space_of(region_of(folder, PRELUDE + PLAIN % body), may_reorder).code(knobs, True).lines)


def test_a_multiply_is_interchanged_tiled_and_kept_in_registers(tmp_path):
    text = code(tmp_path, BODIES["multiply"], Knobs(tiles=(0, 8, 16), unrolls=(2, 2), simd=True))
    for part in (
        "k_tile += 8",
        "j_tile += 16",
        "const double A_3 = A[i + 1][k + 1];",
        "flat_1 += A_3 * B_1;",
    ):
        assert part in text


def test_a_loaded_factor_ties_an_inner_loop_only_if_its_array_is_written(tmp_path):
    body = (
        "for (int i = 0; i < n; i++) { double by = %s[i]; for (int j = 0; j < m; j++) y[j] += by * A[i][j]; }"
    )
    assert "y_0 += x_1 * A[i + 1][j];" in code(tmp_path, body % "x", Knobs(unrolls=(1, 2)))
    assert "double by = y[i];" in code(tmp_path, body % "y", Knobs(unrolls=(1, 2)))


JAMMED = {
    "two sums": """for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) { double re = 0, im = 1;
        for (int k = 0; k < n; k++) { double a = A[i][k] * A[k][j]; re += a; im -= a * re; } B[i][j] = re / im; }""",
    "variables from outside, and a comment": """int i, k; double s, s_0 = 2; for (i = 0; i < n; i++) { s = s_0;
        for (k = 0; k < m; k++) // all of them (k)
            s += A[i][k];
        for (k = m - 1; k >= 0; k--) { if (s > k) s *= 0.9; } y[i] += 1 / s; }""",
    "bounds that differ between copies": """for (int i = 0; i < n; i++) { const int end = i / 2; double s = 1;
        for (int k = 0; k < m; k++) { for (int q = 0; q < end; q++) s += A[q][k]; } y[i] += 1 / s; }""",
    "a private array, and one name twice": """for (int i = 0; i < n; i++) { double h[4] = {1, 2};
        for (int k = 0; k < m; k++) { { double t = A[i][k]; h[k % 4] += t; } { float t = x[k]; h[0] *= t; } }
        y[i] = h[0] + h[3]; }""",
    "stores in the shared loop": """for (int i = 0; i < n; i++) { double level = 0;
        for (int t = 0; t < m; t++) { level += 0.3 * (A[t][i] - level); A[t][i] = level; } }""",
    "rows that need the row before": """for (int i = 1; i < n; i++) { double level = 0;
        for (int t = 0; t < m; t++) { level += A[i - 1][m - 1 - t]; A[i][t] = 0.01 * level; } }""",
    "independent only along each axis": """for (int i = 1; i < n; i++) for (int j = 1; j < m; j++) {
        double s = A[i - 1][j - 1], c = 1; for (int k = 0; k < 3; k++) c += s * x[k]; A[i][j] = 1 / c; }""",
}


def test_copies_share_the_loops_that_temporaries_tie_together(tmp_path, require_tool):
    choices = [Knobs(unrolls=(1, 4)), Knobs(tiles=(8, 8, 8), unrolls=(2, 2), threads=3)]
    functions = [PLAIN % body for body in JAMMED.values()]
    pairs = [(one, text) for one in functions for _, text in variants(tmp_path, one, lambda _: choices)]
    assert len(pairs) == 2 * len(functions) and not differences(tmp_path, pairs, require_tool("gcc"))
    text = code(tmp_path, JAMMED["two sums"], Knobs(unrolls=(2, 2)))
    assert "double a_3 = A[i + 1][k] * A[k][j + 1];" in text and "im_3 -= a_3 * re_3;" in text
    assert "level_1" not in code(tmp_path, JAMMED["rows that need the row before"], choices[0])


def test_a_stencil_is_skewed_and_runs_in_waves(tmp_path):
    text = code(tmp_path, BODIES["relaxation in place"], Knobs("none", tiles=(8, 8, 8), threads=2))
    assert (
        text.index("for (int wave") < text.index("#pragma omp parallel for") < text.index("for (int t_i_tile")
    )


def test_fusion_joins_neighbours_only_on_demand(tmp_path):
    body = "for (int i = 0; i < n; i++) x[i] = A[0][i]; for (int i = 0; i < n; i++) y[i] = 2 * x[i];"
    assert [code(tmp_path, body, Knobs(fusion)).count("for (") for fusion in ("as-written", "smart")] == [
        2,
        1,
    ]


def test_sums_of_reals_are_reordered_only_if_the_user_allows_it(tmp_path):
    body = "for (int j = 0; j < n; j++) %s[0] += %s;"
    reals, integers = body % ("y", "x[j]"), body % ("counts", "j")
    assert "#pragma" not in code(tmp_path, reals, Knobs(simd=True))
    assert "simd reduction(+: y_0)" in code(tmp_path, reals, Knobs(simd=True), may_reorder=True)
    assert "simd reduction(+: counts_0)" in code(tmp_path, integers, Knobs(simd=True))
    assert "#pragma" not in code(tmp_path, body % ("y", "x[j] * y[0]"), Knobs(simd=True), may_reorder=True)
