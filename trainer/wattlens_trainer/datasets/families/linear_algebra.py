"""Dense and sparse linear algebra."""

from __future__ import annotations

from functools import partial

from wattlens_trainer.datasets.draft import (
    FEATURES,
    MATRIX,
    SIGNAL,
    VOLUME,
    Draft,
)


def matrix_multiply(d: Draft) -> str:
    n = d.size("n", MATRIX)
    m, p = (n, n) if d.chance(0.5) else (d.size("m", MATRIX), d.size("p", MATRIX))
    transposed = d.chance(0.3)
    a, c = d.array("a", m, p), d.array("c", m, n)
    b = d.array("b", n, p)("j", "k") if transposed else d.array("b", p, n)("k", "j")
    form = d.pick("dot", "dot", "update", "row")
    if form == "update":
        return d.loops({"i": m, "j": n, "k": p}, d.add(c("i", "j"), f"{a('i', 'k')} * {b}"))
    if form == "row":
        row = d.loop("j", n, d.add(c("i", "j"), f"part * {b}"))
        return d.loop("i", m, d.loop("k", p, d.let("part", f"{d.scalar('alpha')} * {a('i', 'k')}"), row))
    finish = "{}" if d.chance(0.6) else f"{d.scalar('alpha')} * {{}} + {d.scalar('beta')} * {c('i', 'j')}"
    return d.loops(
        {"i": m, "j": n}, d.sum_into(c("i", "j"), partial(d.loop, "k", p), f"{a('i', 'k')} * {b}", finish)
    )


def matrix_vector(d: Draft) -> str:
    m, n = d.size("m rows", MATRIX), d.size("n cols", MATRIX)
    a, x, y = d.array("a", m, n), d.array("x", n), d.array("y", m)
    if d.chance(0.3):
        return d.loop("i", m, d.loop("j", n, d.add(x("j"), f"{a('i', 'j')} * {y('i')}")))
    finish = d.pick("{}", "{}", f"{y('i')} - {{}}")
    return d.loop("i", m, d.sum_into(y("i"), partial(d.loop, "j", n), f"{a('i', 'j')} * {x('j')}", finish))


def covariance(d: Draft) -> str:
    n, m = d.size("n samples", MATRIX), d.size("m", MATRIX)
    data, cov = d.array("data", n, m), d.array("cov", m, m)
    left, right = data("k", "i"), data("k", "j")
    if d.chance(0.5):
        mean = d.array("mean", m)
        left, right = f"({left} - {mean('i')})", f"({right} - {mean('j')})"
    entry = d.sum_into(
        cov("i", "j"), partial(d.loop, "k", n), f"{left} * {right}", d.pick("{}", f"{{}} / ({n} - 1)")
    )
    return d.loop("i", m, d.loop("j", m, entry, start=d.pick("0", "i")))


def rank_update(d: Draft) -> str:
    m, n = d.size("m", MATRIX), d.size("n", MATRIX)
    ranks = range(d.pick(1, 1, 2, 3))
    terms = [f"{d.array(f'u{r}', m)('i')} * {d.array(f'v{r}', n)('j')}" for r in ranks]
    return d.loops({"i": m, "j": n}, d.add(d.array("a", m, n)("i", "j"), " + ".join(terms)))


def transpose(d: Draft) -> str:
    m, n = d.size("m rows", MATRIX), d.size("n cols", MATRIX)
    element = d.pick(d.real, d.real, "int")
    source, target = d.array("a", m, n, element=element), d.array("b", n, m, element=element)
    return d.loops({"i": m, "j": n}, f"{target('j', 'i')} = {d.maybe('2 * ', 0.2)}{source('i', 'j')};")


def sparse_matrix_vector(d: Draft) -> str:
    n = d.size("n rows", SIGNAL)
    x, y = d.arrays("x y", n)
    if d.chance(0.4):
        width = d.size("per_row", FEATURES)
        value, column = d.array("value", n, width), d.array("column", n, width, element="int")
        term = f"{value('i', 'k')} * {x(column('i', 'k'))}"
        return d.loop("i", n, d.sum_into(y("i"), partial(d.loop, "k", width), term))
    first, column = d.arrays("first column", n, element="int")
    row = partial(d.loop, "k", first("i + 1"), start=first("i"))
    return d.loop("i", n, d.sum_into(y("i"), row, f"{d.array('value', n)('k')} * {x(column('k'))}"))


def elimination(d: Draft) -> str:
    n = d.size("n size", MATRIX)
    a = d.array("a", n, n)
    row = d.loop("j", n, f"{a('i', 'j')} -= factor * {a('k', 'j')};", start="k + 1")
    b = d.array("b", n)
    right_side = d.pick(f"{b('i')} -= factor * {b('k')};", f"{a('i', 'k')} = factor;")
    factor = d.let("factor", f"{a('i', 'k')} / {a('k', 'k')}")
    return d.loop("k", d.pick(n, f"{n} - 1"), d.loop("i", n, factor, row, right_side, start="k + 1"))


def tensor_contraction(d: Draft) -> str:
    batch, n, m = d.size("batch", FEATURES), d.size("n", VOLUME), d.size("m", VOLUME)
    x, out = d.array("x", batch, n, m), d.array("out", batch, n, n)
    other = d.array("w", m, n)("k", "j") if d.chance(0.5) else d.array("w", batch, m, n)("b", "k", "j")
    entry = d.sum_into(out("b", "i", "j"), partial(d.loop, "k", m), f"{x('b', 'i', 'k')} * {other}")
    return d.loops({"b": batch, "i": n, "j": n}, entry)


def min_plus_product(d: Draft) -> str:
    n = d.size("n nodes", MATRIX)
    element = d.pick("int", d.real)
    old, new = d.arrays("dist next", n, n, element=element)
    via = d.let("via", f"{old('i', 'k')} + {old('k', 'j')}", element)
    keep = d.pick(d.when("via < best", "best = via;"), "best = via < best ? via : best;")
    start = d.let("best", old("i", "j"), element)
    return d.loops({"i": n, "j": n}, start, d.loop("k", n, via, keep), f"{new('i', 'j')} = best;")


FAMILIES = (
    matrix_multiply,
    matrix_vector,
    covariance,
    rank_update,
    transpose,
    sparse_matrix_vector,
    elimination,
    tensor_contraction,
    min_plus_product,
)
