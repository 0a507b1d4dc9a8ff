"""Each element on its own: from a copy to a long chain of maths."""

from __future__ import annotations

from wattlens_trainer.datasets.draft import (
    BYTE,
    FEATURES,
    IMAGE,
    MATRIX,
    POINTS,
    SIGNAL,
    STEPS,
    VOLUME,
    Draft,
    grouped,
)


def _chain(d: Draft, operands: list[str], assignment: str) -> list[str]:
    """Random statements, each of which uses the one before."""
    calls, statements, previous = d.pick(0.0, 0.0, 0.15, 0.35), [], ""
    for number in range(d.pick(0, 0, 1, 2, 3, 4)):
        statements.append(d.let(f"t{number}", previous + d.expression(operands, d.rng.randint(1, 4), calls)))
        operands, previous = [*operands, f"t{number}"], f"t{number} {d.pick('+', '*')} "
    return [*statements, f"{assignment} {previous}{d.expression(operands, d.rng.randint(1, 4), calls)};"]


def fill_or_copy(d: Draft) -> str:
    n = d.size("n size count", SIGNAL)
    x, y = d.arrays("x y", n, element=d.pick(d.real, "int", BYTE))
    return d.loop("i", n, f"{y('i')} = {d.pick('0', 'i', x('i'), x('2 * i'), x(f'{n} - 1 - i'))};")


def vector_update(d: Draft) -> str:
    n, a = d.size("n length", SIGNAL), d.scalar("alpha")
    x, y, z = (vector("i") for vector in d.arrays("x y z", n))
    return d.loop(
        "i",
        n,
        d.pick(
            f"{z} = {x} {d.pick(*'+-*/')} {y};",
            d.add(y, f"{a} * {x}"),
            f"{x} *= {a};",
            f"{z} = {x} + {a} * {y};",
        ),
    )


def gather(d: Draft) -> str:
    n = d.size("n count", SIGNAL)
    table, out = d.arrays("table out", n)
    index = d.array("index", n, element="int")("i")
    blend = f"{table(index)} + {out('i')} * ({table(f'{index} + 1')} - {table(index)})"
    return d.loop("i", n, f"{out('i')} = {d.pick(table(index), blend)};")


def vector_chain(d: Draft) -> str:
    n = d.size("n size", SIGNAL)
    operands = [vector("i") for vector in d.arrays(d.pick("a", "a b", "a b c"), n)]
    return d.loop("i", n, *_chain(d, operands, d.array("out", n)("i") + " ="))


def grid_chain(d: Draft) -> str:
    names, extents = d.pick((("rows", "cols"), MATRIX), (("h", "w"), IMAGE), (("nz", "ny", "nx"), VOLUME))
    grid = {counter: d.size(name, extents) for counter, name in zip("ijk", names, strict=False)}
    operands = [field(*grid) for field in d.arrays(d.pick("a", "a b", "a b c"), *grid.values())]
    return d.loops(grid, *_chain(d, operands, d.array("out", *grid.values())(*grid) + " ="))


def all_pairs_chain(d: Draft) -> str:
    n, m = d.size("n", POINTS), d.size("m", POINTS)
    operands = [d.array("a", n)("i"), *(vector("j") for vector in d.arrays(d.pick("b", "b c"), m))]
    inner = d.loop("j", m, *_chain(d, operands, "sum +="))
    return d.loop("i", n, d.let("sum", 0), inner, f"{d.array('out', n)('i')} = sum;")


def polynomial(d: Draft) -> str:
    n = d.size("n count", SIGNAL)
    x, y = (vector("i") for vector in d.arrays("x y", n))
    if d.chance(0.6):
        degree = d.size("degree order", FEATURES)
        horner = d.loop("k", degree, f"value = value * {x} + {d.array('c', degree)('k')};")
        return d.loop("i", n, d.let("value", 0), horner, f"{y} = value;")
    value = d.coefficient()
    for _ in range(d.rng.randint(2, 9)):
        value = f"{d.coefficient()} + v * {grouped(value)}"
    return d.loop("i", n, d.let("v", x), f"{y} = {value};")


def option_price(d: Draft) -> str:
    n, rate, sigma = d.size("n options", SIGNAL), d.scalar("rate"), d.scalar("sigma")
    spot, strike, years, call, put = (vector("i") for vector in d.arrays("spot strike years call put", n))
    half = d.number(0.5)
    n1, n2 = (d.call("erfc", f"{point} * {d.number(0.7071)}") for point in ("-d1", "(spread - d1)"))
    return d.loop(
        "i",
        n,
        d.let("spread", f"{sigma} * {d.call('sqrt', years)}"),
        d.let("discounted", f"{strike} * {d.call('exp', f'-{rate} * {years}')}"),
        d.let("d1", f"{d.call('log', f'{spot} / discounted')} / spread + {half} * spread"),
        f"{call} = {half} * ({spot} * {n1} - discounted * {n2});",
        d.maybe(f"{put} = {call} - {spot} + discounted;"),
    )


def integrate_each(d: Draft) -> str:
    n, steps, dt = d.size("n cells", SIGNAL[:-2]), d.size("steps iterations", STEPS), d.scalar("dt")
    state, drive = (vector("i") for vector in d.arrays("state drive", n))
    slope = d.expression(["v", drive], d.rng.randint(1, 6), d.pick(0.0, 0.3))
    return d.loop(
        "i",
        n,
        d.let("v", state),
        d.loop("t", steps, f"v = v + {dt} * (v - {grouped(slope)});"),
        f"{state} = v;",
    )


def hash_each(d: Draft) -> str:
    n = d.size("n count", SIGNAL)
    key, out = (vector("i") for vector in d.arrays("key out", n, element="unsigned"))
    mix = [
        f"h ^= h {d.pick('<<', '>>')} {d.rng.randint(3, 17)};\nh *= {d.rng.getrandbits(31) | 1}u;"
        for _ in range(d.pick(1, 2, 3))
    ]
    if d.chance(0.6):
        mix = [d.loop("r", d.size("rounds", STEPS), *mix)]
    return d.loop("i", n, d.let("h", key, "unsigned"), *mix, f"{out} = h;")


def apply_helper(d: Draft) -> str:
    value = d.expression(["v"], d.rng.randint(1, 6), d.pick(0.0, 0.0, 0.3))
    d.declare(f"static inline {d.real} transfer({d.real} v) {{ return {value}; }}")
    area = {"i": d.size("n count", SIGNAL)} if d.chance(0.5) else dict(zip("yx", d.image_size(), strict=True))
    src, dst = (field(*area) for field in d.arrays("src dst", *area.values()))
    return d.loops(area, f"{d.pick(src, dst)} {d.pick('=', '+=', '*=')} transfer({src});")


def walk_pointers(d: Draft) -> str:
    h, w = d.image_size()
    src, dst = (d.array(name, h).name for name in ("src", "dst"))
    rows = [d.let(row, f"{image} + y * {w}", f"{d.real} *") for row, image in (("in", src), ("out", dst))]
    read, write = d.pick(("in[x]", "out[x]"), ("*in++", "*out++"), ("*(in + x)", "*(out + x)"))
    value = d.expression(["v"], d.rng.randint(1, 4), d.pick(0.0, 0.3))
    return d.loop("y", h, *rows, d.loop("x", w, d.let("v", read), f"{write} = {value};"))


FAMILIES = (
    fill_or_copy,
    vector_update,
    gather,
    vector_chain,
    grid_chain,
    all_pairs_chain,
    polynomial,
    option_price,
    integrate_each,
    hash_each,
    apply_helper,
    walk_pointers,
)
