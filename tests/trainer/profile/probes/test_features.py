"""Counts against closed forms, and a pair of kernels for each feature."""

from dataclasses import asdict

import pytest

KERNELS = r"""
#include <stdio.h>
#include <stdlib.h>
#define KERNEL static __attribute__((noinline)) void
KERNEL saxpy(long n, float s, const float *x, float *y) {
    for (long i = 0; i < n; i++) /* @saxpy */
        y[i] = s * x[i] + y[i];
}
KERNEL gemm(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++) /* @gemm */
        for (int j = 0; j < n; j++) /* @gemm-j */
            for (int k = 0; k < n; k++) /* @gemm-k */
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}
KERNEL sweeps(int steps, long n, float *x) {
    for (int t = 0; t < steps; t++) /* @sweeps */
        for (long i = 0; i < n; i++) /* @sweep */
            x[i] /= 3.0f;
}
KERNEL taps(long n, const float *w, const float *x, float *y) {
    for (long i = 0; i < n; i++) { /* @filter */
        float sum = 0;
        for (int k = 0; k < 3; k++) /* @taps */
            sum += w[k] * x[i + k];
        y[i] = sum;
    }
}
KERNEL late(long n, float *x) {
    for (long i = 0; i < n; i++) /* @late */
        if (i >= n / 2 && i % 4 == 0) /* @quarter */
            x[0] = 1;
        else
            x[i] = 2;
}
static float *array(long n) {
    float *made = aligned_alloc(4096, (n + 1024) * sizeof *made);
    for (long i = 0; i < n + 1024; i++)
        made[i] = i % 7;
    return made;
}
int main(void) {
    float *x = array(LENGTH), *y = array(LENGTH), *w = array(1024), *c = array(SIDE * SIDE);
    saxpy(LENGTH, 2, x, y);
    gemm(SIDE, x, y, c);
    sweeps(STEPS, ROW, x);
    taps(LENGTH, w, x, y);
    late(LENGTH, y);
    printf("%g %g %g\n", x[5], y[5], c[5]);
}
"""


def closed_forms(n, side, steps, row):
    cube, moves = side**3, lambda count: count // 16 - count // 1024
    return {
        "saxpy": {
            "entries": 1,
            "iterations": n,
            "instructions": 8 * n + 2,
            "single_precision_ops": 2 * n,
            "double_precision_ops": 0,
            "integer_ops": 2 * n + 1,
            "control_ops": n + 1,
            "memory_ops": 3 * n,
            "division_ops": 0,
            "ilp": (7 * n + 1) / (6 * n + 1),
            "cold_references": 2 * n // 16,
            "zero_stride_accesses": 0,
            "same_page_blocks": 3 * moves(n),
            "data_reuse": 1 / 3,
            "branch_divergence": 0,
        },
        "gemm": {
            "iterations": side,
            "single_precision_ops": 2 * cube,
            "memory_ops": 4 * cube,
            "cold_references": 3 * side**2 // 16,
            "zero_stride_accesses": 2 * (cube - side**2),
            "data_reuse": 1 - 3 / (4 * side),
            "branch_divergence": 0,
        },
        "gemm-j": {"entries": side, "iterations": side**2, "cold_references": (cube + 2 * side**2) // 16},
        "gemm-k": {
            "entries": side**2,
            "iterations": cube,
            "single_precision_ops": 2 * cube,
            "integer_ops": 8 * cube + side**2,
            "cold_references": side**2 * (side + side // 16 + 1),
            "data_reuse": 1 - (2 * side + 1) / (4 * side),
        },
        "sweeps": {
            "division_ops": steps * row,
            "cold_references": row // 16,
            "data_reuse": 1 - 1 / (2 * steps),
        },
        "sweep": {"entries": steps, "cold_references": steps * row // 16, "data_reuse": 0.5},
        "filter": {"memory_ops": 7 * n, "single_precision_ops": 6 * n, "cold_references": 2 * n // 16 + 2},
        "taps": {
            "entries": n,
            "iterations": 3 * n,
            "least_trips": 3,
            "most_trips": 3,
            "single_precision_ops": 6 * n,
            "control_ops": 4 * n,
            "cold_references": 2 * n + n // 8,
        },
        "late": {"branch_divergence": 0.5, "zero_stride_accesses": n // 8 - 1, "division_ops": n + n // 2},
    }


def found(probed, expected):
    every = {label: {**asdict(probed[label]), **asdict(probed[label].features)} for label in expected}
    return {(label, name): every[label][name] for label in expected for name in expected[label]}


def flat(expected):
    return {(label, name): value for label, values in expected.items() for name, value in values.items()}


def run(probe, sizes, flags=("-O2",), **options):
    defines = (
        f"-D{name}={value}" for name, value in zip(("LENGTH", "SIDE", "STEPS", "ROW"), sizes, strict=True)
    )
    return probe(
        KERNELS.replace("aligned_alloc", "(float *)aligned_alloc"), flags=(*flags, *defines), **options
    )


@pytest.mark.parametrize(
    ("compiler", "level"),
    [("gcc", "-O2"), ("gcc", "-O0"), ("g++", "-O2"), ("clang-19", "-O3"), ("clang++-19", "-O1")],
)
def test_counts_are_exact_when_unsampled(probe, compiler, level):
    sizes = (8192, 32, 5, 2048)
    probed, expected = run(probe, sizes, (level,), compiler=compiler, native=True), closed_forms(*sizes)
    assert found(probed, expected) == pytest.approx(flat(expected), rel=1e-12)
    assert not any(loop.is_sampled for loop in probed.counted.counts.values())
    assert probed.branch("quarter") == (1024, 7168)
    assert probed.counted.partial == probed.counted.notes == ()


def test_exact_turns_sampling_off_for_a_long_run(probe):
    sizes = (1 << 20, 64, 3, 1 << 16)
    probed, expected = run(probe, sizes, exact=True), closed_forms(*sizes)
    assert found(probed, expected) == pytest.approx(flat(expected), rel=1e-12)
    assert not any(loop.is_sampled for loop in probed.counted.counts.values())


@pytest.mark.parametrize("sizes", [(1 << 24, 384, 40, 1 << 20), (1 << 23, 256, 4000, 4096)])
def test_counts_are_within_five_percent_when_sampled(probe, sizes):
    probed, expected = run(probe, sizes), closed_forms(*sizes)
    assert all(probed[label].is_sampled for label in expected)
    assert found(probed, expected) == pytest.approx(flat(expected), rel=0.05)
    assert (probed["taps"].entries, probed["taps"].iterations) == (sizes[0], 3 * sizes[0])


def test_arm_gives_the_same_counts(probe, require_tool):
    sizes = (8192, 32, 5, 2048)
    prefix = (require_tool("qemu-aarch64"),)
    probed = run(probe, sizes, ("-O2", "-static"), compiler="aarch64-linux-gnu-gcc", prefix=prefix)
    assert found(probed, closed_forms(*sizes)) == pytest.approx(flat(closed_forms(*sizes)), rel=1e-12)


# For each feature, a body that has little of it and one that has much.
PAIRS = {
    "instructions": ("y[i] = x[i];", "y[i] = (x[i] + s) * (x[i] - s) + x[i] * s + s * s;"),
    "ilp": (
        "y[i] = ((((((s + t) * s + t) * s + t) * s + t) * s + t) * s + t) * s + t;",
        "y[i] = ((s * t + t * t) + (s * s + t * s)) * ((s - t) * (t - s) + (s + t) * (t + t));",
    ),
    "cold_references": ("y[i % 16] = s;", "y[i * 16] = s;"),
    "single_precision_ops": ("d[i] = d[i] * 2.0 + 1.0 + s * t;", "y[i] = y[i] * s + t * s;"),
    "double_precision_ops": ("y[i] = x[i] * 2.0f + s;", "y[i] = x[i] * 2.0 + s;"),
    "integer_ops": ("y[i] = x[i] * s + t;", "k[i] = (k[i] * 3 + 1 ^ i) >> 2 & 255;"),
    "control_ops": ("y[i] = s;", "if (x[i] > s) y[i] = s; else if (x[i] > t) y[i] = t;"),
    "memory_ops": ("y[i] = s + t + s;", "y[i] = x[i] + x[i + 1] + x[i + 2];"),
    "division_ops": ("y[i] = x[i] * s;", "y[i] = x[i] / s;"),
    "zero_stride_accesses": ("y[i] = x[i];", "y[i] = x[0];"),
    "branch_divergence": ("if (i / 32 % 2) y[i] = s;", "if (i % 2) y[i] = s;"),
    "same_page_blocks": ("y[i * 1024] = s;", "y[i * 16] = s;"),
    "data_reuse": ("y[i] = x[i * 3] + x[i * 3 + 1] + x[i * 3 + 2];", "y[i] = x[i] + x[i + 1] + x[i + 2];"),
}


@pytest.fixture(scope="module")
def pairs(probe):
    loops = "\n".join(
        f"for (int i = 0; i < 1024; i++) {{ {body} }} /* @{name}-{side} */"
        for name, bodies in PAIRS.items()
        for side, body in zip(("little", "much"), bodies, strict=True)
    )
    declarations = "float x[4096], y[1 << 20] __attribute__((aligned(4096))); double d[1024]; int k[1024];"
    return probe(f"{declarations}\nint main(int argc, char **argv) {{ float s = argc, t = 2;\n{loops}\n}}")


def test_every_feature_has_a_pair(pairs):
    assert set(asdict(pairs["ilp-much"].features)) == set(PAIRS)


@pytest.mark.parametrize("name", PAIRS)
def test_each_feature_tells_its_pair_apart(pairs, name):
    little, much = (getattr(pairs[f"{name}-{side}"].features, name) for side in ("little", "much"))
    assert much > 1.8 * little


def test_uneven_inner_loops_diverge_and_branches_that_all_take_alike_do_not(probe):
    probed = probe("""
        int sum;
        static int odd(int i) { if (i % 2) return 1; return 0; }
        int main(void) {
            for (int i = 0; i < 64; i++) /* @uneven */
                for (int j = 0; j < i; j++) sum++;
            for (int i = 0; i < 64; i++) /* @alike */
                for (int j = 0; j < 8; j++) if (j % 2) sum++;
            for (int i = 0; i < 64; i++) /* @callee */
                sum += odd(i);
            for (int i = 0; i < 128; i++) /* @last */
                switch (i) { case 127: sum++; break; default: sum--; }
        }""")
    labels = ("uneven", "alike", "callee", "last")
    assert [probed[label].features.branch_divergence for label in labels] == [1, 0, 1, 0.25]


def test_a_template_counts_by_the_type_of_each_use(probe):
    probed = probe(
        """
        #include <vector>
        template <class T> T dot(const std::vector<T> &a, const std::vector<T> &b) {
            T sum = 0;
            for (std::size_t i = 0; i < a.size(); ++i) /* @dot */
                sum += a[i] * b.at(i);
            return sum;
        }
        int main() {
            std::vector<float> f(100);
            std::vector<double> d(7);
            double total = dot(f, f) + dot(d, d);
            for (float one : f) total += one; /* @each */
            return total;
        }""",
        compiler="g++",
    )
    features = probed["dot"].features
    assert (features.single_precision_ops, features.double_precision_ops, features.memory_ops) == (
        200,
        14,
        214,
    )
    assert [dict(shape.sizes) for shape in probed["dot"].shapes] == [{"a.size()": 100}, {"a.size()": 7}]
    assert (probed["each"].iterations, probed["each"].features.memory_ops) == (100, 100)
