import random

import pytest

from wattlens.ir.poly import Atom, Poly

ATOMS = [Atom(name, "input") for name in "abc"]


def random_poly(rng):
    terms = ((tuple(sorted(rng.choices(ATOMS, k=rng.randrange(4)))), rng.randint(-4, 4)) for _ in range(4))
    return Poly.total(terms)


@pytest.mark.parametrize("seed", range(30))
def test_division_loses_nothing(seed):
    rng = random.Random(seed)
    dividend, divisor = random_poly(rng), Poly.of(ATOMS[0]) * rng.randint(1, 3) + rng.randint(-2, 2)
    quotient, remainder = dividend.divide(divisor)
    assert quotient * divisor + remainder == dividend


@pytest.mark.parametrize("seed", range(30))
def test_closed_sums_equal_the_sums(seed):
    rng = random.Random(seed)
    poly, count = random_poly(rng), rng.randrange(7)
    a, b, c = ATOMS
    expected = sum(poly.evaluate({a: k, b: 3, c: -2}.get) for k in range(count))
    assert poly.sum_over(a, Poly.of(count)).evaluate({b: 3, c: -2}.get) == pytest.approx(expected)
