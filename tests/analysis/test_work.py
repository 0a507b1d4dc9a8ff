"""Counts stay symbolic."""

from checking import facts

GEMM = """void gemm(int n, int m, int p, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {
        float sum = 0;
        for (int k = 0; k < p; k++) sum += a[i * p + k] * b[k * m + j];
        c[i * m + j] = sum;
    } }"""


def innermost(source):
    known = facts(source)
    nest = known.nests[0]
    return known.work, nest, nest.nest()[-1]


def footprints(source):
    work, nest, _ = innermost(source)
    return {use.name: (*map(repr, use.bytes), use.is_read, use.is_written) for use in work.arrays(nest)}


def test_iterations_and_operations_of_a_matrix_multiply():
    work, nest, inner = innermost(GEMM)
    assert repr(work.counts.iterations(inner, nest)) == "m*n*p"
    assert {name: count for name, count in inner.operations.items() if count} == {"f32": 1}


def test_strides_are_in_bytes_by_loop():
    work, _, inner = innermost(GEMM)
    strides = {stream.name: repr(stream.strides[inner]) for stream in work.streams(inner)}
    assert strides == {"a": "4", "b": "4*m"}


def test_what_is_copied_each_way():
    assert footprints(GEMM) == {
        "a": ("4*n*p", True, False),
        "b": ("4*m*p", True, False),
        "c": ("4*m*n", False, True),
    }


def test_triangles_are_summed_exactly():
    work, nest, inner = innermost("""void f(int n, float *a) {
        for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) for (int k = 0; k < j; k++) a[i] += 1; }""")
    assert repr(work.counts.iterations(inner, nest)) == "1/6*n*n*n - 1/2*n*n + 1/3*n"


def test_a_window_adds_only_its_border():
    found = footprints("""void f(int n, int taps, const float *x, float *y) {
        for (int i = 0; i < n; i++) for (int k = 0; k < taps; k++) y[i] += x[i + k]; }""")
    assert found["x"][0] == "4*n + 4*taps - 4"


def test_a_diagonal_walk_stays_within_its_matrix():
    work, nest, _ = innermost("""void f(int n, float *a) {
        for (int k = 0; k < n; k++) for (int i = k + 1; i < n; i++) for (int j = k + 1; j < n; j++)
            a[i * n + j] -= 1; }""")
    (use,) = work.arrays(nest)
    assert 4 * 98**2 <= use.bytes[0].evaluate(lambda _: 100) <= 4 * 100**2


def test_a_double_literal_makes_double_arithmetic():
    *_, inner = innermost(
        "void f(int n, float *a) { for (int i = 0; i < n; i++) a[i] = sin(a[i]) * 0.5 / 3; }"
    )
    assert (inner.operations["f64"], inner.operations["f64_div"], inner.operations["f64_math"]) == (1, 1, 1)
