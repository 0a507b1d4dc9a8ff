"""Nests too short to repay a kernel launch, however much they look like the large ones."""

from __future__ import annotations

from functools import partial

from wattlens_trainer.datasets.draft import (
    TINY,
    WINDOW,
    Draft,
)


def small_matrix(d: Draft) -> str:
    n = str(d.pick(*TINY))
    a, b, c = d.arrays("a b c", n, n)
    if d.chance(0.3):
        return d.loops(
            {"i": n, "j": n}, f"{c(*'ij')} = {d.pick('i == j', a(*'ji'), a(*'ij') + ' + ' + b(*'ij'))};"
        )
    return d.loops(
        {"i": n, "j": n}, d.sum_into(c(*"ij"), partial(d.loop, "k", n), f"{a(*'ik')} * {b(*'kj')}")
    )


def small_vector(d: Draft) -> str:
    n = d.pick(*TINY)
    x, y = (vector("i") for vector in d.arrays("x y", n))
    value = d.expression([x, y], d.rng.randint(1, 5), d.pick(0.0, 0.3))
    return d.loop("i", n, d.add(d.result("sum"), value) if d.chance(0.4) else f"{y} = {value};")


def lookup_table(d: Draft) -> str:
    n = d.pick(16, 32, 64, 128, 256, 360)
    value = d.expression(["x"], d.rng.randint(1, 3), 0.5)
    return d.loop("i", n, d.let("x", f"i / {d.number(n)}"), f"{d.array('table', n)('i')} = {value};")


def filter_weights(d: Draft) -> str:
    side = str(d.pick(*WINDOW))
    weight = d.array("weights", side, side)(*"yx")
    offsets = [d.let(f"d{axis}", f"{axis} - {int(side) // 2}") for axis in "yx"]
    bell = d.call("exp", f"-(dx * dx + dy * dy) / (2 * {d.scalar('sigma')} * sigma)")
    total = d.add(d.result("sum"), weight) if d.chance(0.6) else ""
    return d.loops({"y": side, "x": side}, *offsets, f"{weight} = {bell};", total)


FAMILIES = (small_matrix, small_vector, lookup_table, filter_weights)
