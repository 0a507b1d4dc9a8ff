"""Numbers at the ends of their types, and beyond."""

import pytest
from checking import loops

from wattlens.ir.poly import Poly


@pytest.mark.parametrize(
    "bound", ["9" * 400, "n" + " * 4611686018427387904" * 20], ids=["literal", "product"]
)
def test_a_bound_that_no_float_holds_does_not_stop_the_pricing(bound):
    source = (
        "void f(float *a, long n) { for (int k = 0; k < 9; k++) for (long i = 0; i < %s; i++) a[k] += 1; }"
    )
    outer, _ = loops(source % bound)
    assert outer.verdict == "parallel"
    assert outer.estimate.cpu_s > 0


def test_a_count_that_no_float_holds_is_the_largest_one():
    assert Poly.of(-(10**400)).evaluate(float) < -1e308


@pytest.mark.parametrize("least", [1, 2, 1000])
def test_the_distance_in_a_very_long_loop_is_the_least(least):
    (loop,) = loops(
        f"void f(float *a, int k) {{ assert(k >= {least}); for (int i = 0; i < INT_MAX; i++) a[i] = a[i + k]; }}",
        defines=("INT_MAX=2147483647",),
    )
    assert f"(distance {least} or more)" in loop.reasons[0].message


def test_a_bit_field_of_negative_width_is_survived():
    (loop,) = loops(
        "void f(float *a) { struct { unsigned at : -1; } s; for (int i = 0; i < 9; i++) a[s.at++] = 0; }"
    )
    assert loop.verdict == "dependent"
