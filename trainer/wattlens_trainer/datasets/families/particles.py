"""Particles and points: forces, potentials, distances and clusters."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from wattlens_trainer.datasets.draft import (
    FEATURES,
    MATRIX,
    POINTS,
    SIGNAL,
    STEPS,
    VOLUME,
    Draft,
)


def _coordinates(d: Draft, name: str, count: str, axes: str) -> Callable[[str, str], str]:
    """Points as an array of structs, or as one array for each axis; called with an index and an axis."""
    if d.chance(0.5):
        points = d.array(name, count, element=d.struct(f"{name}_t", " ".join(axes)))
        return lambda index, axis: f"{points(index)}.{axis}"
    columns = {axis: d.array(f"{name}_{axis}", count) for axis in axes}
    return lambda index, axis: columns[axis](index)


def _squared(axes: str) -> str:
    return " + ".join(f"d{axis} * d{axis}" for axis in axes)


def gravity(d: Draft) -> str:
    n, axes = d.size("n bodies", POINTS), d.pick("xy", "xyz", "xyz")
    position, force = _coordinates(d, "pos", n, axes), _coordinates(d, "force", n, axes)
    pull = d.pick(f"1 / (r2 * {d.call('sqrt', 'r2')})", d.call("pow", "r2", d.number(-1.5)))
    pair = [
        *(d.let(f"d{axis}", f"{position('j', axis)} - {position('i', axis)}") for axis in axes),
        d.let("r2", f"{_squared(axes)} + {d.scalar('softening')}"),
        d.let("pull", f"{d.array('mass', n)('j')} * {pull}"),
        *(d.add(f"f{axis}", f"d{axis} * pull") for axis in axes),
    ]
    inner = d.loop("j", n, d.maybe(d.when("j == i", "continue;"), 0.3), *pair)
    return d.loop(
        "i",
        n,
        *(d.let(f"f{axis}", 0) for axis in axes),
        inner,
        *(f"{force('i', axis)} = f{axis};" for axis in axes),
    )


def lennard_jones(d: Draft) -> str:
    n = d.size("n atoms", POINTS)
    position = _coordinates(d, "pos", n, "xyz")
    partners, other = n, "j"
    if d.chance(0.4):
        partners = d.size("neighbours", FEATURES)
        other = d.array("list", n, partners, element="int")("i", "j")
    near = d.when(
        f"r2 > 0 && r2 < {d.scalar('cutoff')}",
        d.let("s6", "1 / (r2 * r2 * r2)"),
        d.add("e", "4 * s6 * (s6 - 1)"),
    )
    offsets = [d.let(f"d{axis}", f"{position('i', axis)} - {position(other, axis)}") for axis in "xyz"]
    inner = d.loop("j", partners, *offsets, d.let("r2", _squared("xyz")), near)
    return d.loop("i", n, d.let("e", 0), inner, f"{d.array('energy', n)('i')} = e;")


def potential_map(d: Draft) -> str:
    (h, w), n = d.image_size(), d.size("atoms sources", VOLUME)
    position, spacing = _coordinates(d, "atom", n, "xy"), d.scalar("spacing")
    offsets = [d.let(f"d{axis}", f"{axis} * {spacing} - {position('a', axis)}") for axis in "xy"]
    decay = d.pick(
        f"/ {d.call('sqrt', _squared('xy'))}",
        f"/ ({_squared('xy')})",
        "* " + d.call("exp", f"-({_squared('xy')})"),
    )
    total = d.sum_into(
        d.array("grid", h, w)(*"yx"),
        partial(d.loop, "a", n, *offsets),
        f"{d.array('charge', n)('a')} {decay}",
    )
    return d.loops({"y": h, "x": w}, total)


def move_particles(d: Draft) -> str:
    n, axes, dt = d.size("n count", SIGNAL), d.pick("x", "xy", "xyz"), d.scalar("dt")
    position, velocity = _coordinates(d, "pos", n, axes), _coordinates(d, "vel", n, axes)
    body = [d.add(position("i", axis), f"{velocity('i', axis)} * {dt}") for axis in axes]
    body.append(d.maybe(f"{velocity('i', 'x')} -= {d.number(9.81)} * {dt};"))
    body.append(d.maybe(d.when(f"{position('i', 'x')} < 0", f"{velocity('i', 'x')} *= {d.number(-0.8)};")))
    sweep = d.loop("i", n, *body)
    return d.loop("t", d.size("steps", STEPS), sweep) if d.chance(0.3) else sweep


def distance_matrix(d: Draft) -> str:
    n, dims = d.size("n points", MATRIX), d.size("dims features", FEATURES)
    m = n if d.chance(0.5) else d.size("m queries", MATRIX)
    difference = d.let("diff", f"{d.array('a', n, dims)('i', 'k')} - {d.array('b', m, dims)('j', 'k')}")
    term, finish = d.pick(
        ("diff * diff", d.call("sqrt", "{}")),
        ("diff * diff", d.call("exp", "-{}")),
        ("diff * diff", "{}"),
        (d.call("fabs", "diff"), "{}"),
    )
    entry = d.sum_into(d.array("dist", n, m)(*"ij"), partial(d.loop, "k", dims, difference), term, finish)
    return d.loops({"i": n, "j": m}, entry)


def nearest_centre(d: Draft) -> str:
    n, k, dims = (
        d.size("n points", SIGNAL[:-1]),
        d.size("k clusters", FEATURES),
        d.size("dims features", FEATURES),
    )
    difference = d.let("diff", f"{d.array('x', n, dims)('i', 'f')} - {d.array('centre', k, dims)('c', 'f')}")
    distance = d.loop("f", dims, difference, d.add("dist", "diff * diff"))
    search = d.loop("c", k, d.let("dist", 0), distance, d.when("dist < best", "best = dist;", "nearest = c;"))
    store = f"{d.array('label', n, element='int')('i')} = nearest;"
    return d.loop("i", n, d.let("best", d.number(1e30)), d.let("nearest", 0, "int"), search, store)


def great_circle(d: Draft) -> str:
    n = d.size("n count", SIGNAL)
    lat, lon, out = (column("i") for column in d.arrays("lat lon out", n))
    lat0, lon0 = d.scalar("lat0"), d.scalar("lon0")
    north, east = d.let("north", f"{lat} - {lat0}"), d.let("east", f"{lon} - {lon0}")
    if d.chance(0.3):
        return d.loop("i", n, north, east, f"{out} = {d.call('sqrt', 'north * north + east * east')};")
    shrink = f"{d.call('cos', lat)} * {d.call('cos', lat0)}"
    chord = f"1 - {d.call('cos', 'north')} + {shrink} * (1 - {d.call('cos', 'east')})"
    return d.loop(
        "i",
        n,
        north,
        east,
        d.let("chord", chord),
        f"{out} = 12742 * {d.call('asin', d.call('sqrt', 'chord / 2'))};",
    )


FAMILIES = (
    gravity,
    lennard_jones,
    potential_map,
    move_particles,
    distance_matrix,
    nearest_centre,
    great_circle,
)
