"""Many values folded into one, or into a few."""

from __future__ import annotations

from functools import partial

from wattlens_trainer.datasets.draft import (
    BYTE,
    MATRIX,
    POINTS,
    SIGNAL,
    VOLUME,
    Draft,
)


def vector_sum(d: Draft) -> str:
    n = d.size("n length count", SIGNAL)
    x, y = (vector("i") for vector in d.arrays("x y", n))
    term = d.pick(x, f"{x} * {y}", f"{x} * {x}", d.call("fabs", f"{x} - {y}"), f"({x} - {y}) * ({x} - {y})")
    return d.loop("i", n, d.add(d.result("sum"), term), d.add(d.result("total"), y) if d.chance(0.25) else "")


def extreme_value(d: Draft) -> str:
    if d.chance(0.5):
        n = d.size("n count", SIGNAL)
        area, x = {"i": n}, d.array("x", n)("i")
    else:
        h, w = d.image_size()
        area, x = {"i": h, "j": w}, d.array("x", h, w)(*"ij")
    best = d.result("best")
    return d.loops(
        area,
        d.pick(
            d.when(f"{x} {d.pick('<', '>')} {best}", f"{best} = {x};"), f"{best} = {d.call('fmax', best, x)};"
        ),
    )


def histogram(d: Draft) -> str:
    bins = d.array("bins", 256, element="int")
    if d.chance(0.5):
        h, w = d.image_size()
        return d.loops({"y": h, "x": w}, f"{bins(d.array('image', h, w, element=BYTE)(*'yx'))}++;")
    n = d.size("n count", SIGNAL)
    slot = d.let("slot", f"(int)(({d.array('x', n)('i')} - {d.scalar('low')}) * {d.scalar('scale')})", "int")
    return d.loop("i", n, slot, d.when("slot >= 0 && slot < 256", d.add(bins("slot"), "1")))


def row_statistics(d: Draft) -> str:
    m, n = d.size("m rows", MATRIX), d.size("n cols", MATRIX)
    x = d.array("x", m, n)(*"ij") if d.chance(0.6) else d.array("x", n, m)(*"ji")
    term, finish = d.pick((x, "{}"), (x, f"{{}} / {n}"), (f"{x} * {x}", d.call("sqrt", "{}")))
    return d.loop("i", m, d.sum_into(d.array("out", m)("i"), partial(d.loop, "j", n), term, finish))


def quadrature(d: Draft) -> str:
    axes, step = d.pick("x", "x", "xy", "xyz"), d.scalar("step")
    n = d.size("n intervals", {1: SIGNAL, 2: MATRIX, 3: VOLUME}[len(axes)])
    point = [d.let(axis, f"(i{axis} + {d.number(0.5)}) * {step}") for axis in axes]
    integrand = d.expression(axes, d.rng.randint(2, 7), d.pick(0.0, 0.25, 0.4))
    return d.loops({f"i{axis}": n for axis in axes}, *point, d.add(d.result("area"), integrand))


def log_likelihood(d: Draft) -> str:
    n = d.size("n samples", SIGNAL)
    p, q = (vector("i") for vector in d.arrays("p q", n))
    term = d.pick(
        f"{p} * {d.call('log', f'{p} / {q}')}",
        f"{p} * {d.call('log', q)} + (1 - {p}) * {d.call('log', f'1 - {q}')}",
        d.call("log", f"1 + {d.call('exp', f'-{p} * {q}')}"),
    )
    update = d.add(d.result("loss"), term)
    return d.loop("i", n, d.when(f"{p} > 0", update) if d.chance(0.4) else update)


def count_close_pairs(d: Draft) -> str:
    n = d.size("n count", POINTS)
    axes = d.arrays(d.pick("x", "x y", "x y z"), n)
    offsets = [d.let(f"d{axis.name}", f"{axis('i')} - {axis('j')}") for axis in axes]
    close = " + ".join(f"d{axis.name} * d{axis.name}" for axis in axes) + f" < {d.scalar('limit')}"
    count = d.when(close, f"{d.result('pairs', element='long')}++;")
    return d.loop("i", n, d.loop("j", n, *offsets, count, start=d.pick("0", "i + 1")))


FAMILIES = (
    vector_sum,
    extreme_value,
    histogram,
    row_statistics,
    quadrature,
    log_likelihood,
    count_close_pairs,
)
