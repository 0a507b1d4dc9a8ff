"""Stencils on grids, with and without time steps."""

from __future__ import annotations

from wattlens_trainer.datasets.draft import (
    BYTE,
    MATRIX,
    SIGNAL,
    STEPS,
    VOLUME,
    Array,
    Draft,
)


def _neighbours(grid: Array, counters: str, reach: int = 1) -> list[str]:
    return [
        grid(*(f"{counter} {sign} {distance}" if counter == moved else counter for counter in counters))
        for moved in counters
        for distance in range(1, reach + 1)
        for sign in "-+"
    ]


def _in_time(d: Draft, sweep: str, *rest: str, probability: float = 0.6) -> str:
    """The sweep alone, or with the `rest` of a step inside a time loop."""
    if not d.chance(probability):
        return sweep
    return d.loop("t", d.size("steps tsteps iterations", STEPS), sweep, *rest)


def heat_1d(d: Draft) -> str:
    n = d.size("n", SIGNAL)
    u, v = d.arrays("u v", n)
    update = f"{v('i')} = {u('i')} + {d.scalar('r')} * ({u('i - 1')} - 2 * {u('i')} + {u('i + 1')});"
    return _in_time(
        d, d.loops({"i": n}, update, margin=1), d.loops({"i": n}, f"{u('i')} = {v('i')};", margin=1)
    )


def jacobi_2d(d: Draft) -> str:
    n = d.size("n ny", MATRIX)
    m = n if d.chance(0.5) else d.size("m nx", MATRIX)
    a, b = d.arrays("a b", n, m)
    source = f" - {d.array('f', n, m)('i', 'j')}" if d.chance(0.4) else ""

    def relax(old: Array, new: Array) -> str:
        return f"{new('i', 'j')} = {d.number(0.25)} * ({' + '.join(_neighbours(old, 'ij'))}{source});"

    back = relax(b, a) if d.chance(0.5) else f"{a('i', 'j')} = {b('i', 'j')};"
    return _in_time(d, *(d.loops({"i": n, "j": m}, update, margin=1) for update in (relax(a, b), back)))


def diffusion_3d(d: Draft) -> str:
    sizes = (
        [d.size("n", VOLUME)] * 3 if d.chance(0.5) else [d.size(name, VOLUME) for name in ("nz", "ny", "nx")]
    )
    u, v = d.arrays("u v", *sizes)
    grid = dict(zip("ijk", sizes, strict=True))
    around = " + ".join(_neighbours(u, "ijk"))
    update = f"{v(*'ijk')} = {d.scalar('c0')} * {u(*'ijk')} + {d.scalar('c1')} * ({around});"
    return _in_time(
        d, d.loops(grid, update, margin=1), d.loops(grid, f"{u(*'ijk')} = {v(*'ijk')};", margin=1)
    )


def wave_2d(d: Draft) -> str:
    n, m = d.size("nz", MATRIX), d.size("nx", MATRIX)
    old, now, new, speed = d.arrays("before now after speed", n, m)
    reach = d.pick(1, 1, 2, 3)
    laplacian = " + ".join(f"{d.coefficient()} * {point}" for point in _neighbours(now, "ij", reach))
    update = f"{new(*'ij')} = 2 * {now(*'ij')} - {old(*'ij')} + {speed(*'ij')} * ({laplacian});"
    rotate = d.loops({"i": n, "j": m}, f"{old(*'ij')} = {now(*'ij')};", f"{now(*'ij')} = {new(*'ij')};")
    return _in_time(d, d.loops({"i": n, "j": m}, update, margin=reach), rotate)


def staggered_fields(d: Draft) -> str:
    n, m = d.size("nx", MATRIX), d.size("ny", MATRIX)
    ex, ey, hz = d.arrays("ex ey hz", n, m)
    rate = d.scalar("rate") if d.chance(0.5) else d.coefficient()
    electric = (
        f"{ex(*'ij')} += {rate} * ({hz(*'ij')} - {hz('i', 'j - 1')});",
        f"{ey(*'ij')} -= {rate} * ({hz(*'ij')} - {hz('i - 1', 'j')});",
    )
    magnetic = (
        f"{hz(*'ij')} += {rate} * ({ex('i', 'j + 1')} - {ex(*'ij')} - {ey('i + 1', 'j')} + {ey(*'ij')});"
    )
    grid = {"i": n, "j": m}
    return _in_time(d, d.loops(grid, *electric, margin=1), d.loops(grid, magnetic, margin=1), probability=0.8)


def reaction_diffusion(d: Draft) -> str:
    n, m = d.image_size()
    u, v = d.arrays("u v", n, m)
    reaction = d.expression(["c", d.scalar("feed")], d.rng.randint(2, 7), d.pick(0.0, 0.2, 0.3))
    sweep = d.loops(
        {"y": n, "x": m},
        d.let("c", u(*"yx")),
        d.let("spread", f"{' + '.join(_neighbours(u, 'yx'))} - 4 * c"),
        f"{v(*'yx')} = c + {d.scalar('dt')} * (spread + {reaction});",
        margin=1,
    )
    return _in_time(d, sweep, d.loops({"y": n, "x": m}, f"{u(*'yx')} = {v(*'yx')};"))


def game_of_life(d: Draft) -> str:
    n, m = d.image_size()
    old, new = d.arrays("cells next", n, m, element=d.pick("int", BYTE))
    window = d.loop(
        "dy", "1 + 1", d.loop("dx", "1 + 1", d.add("alive", old("y + dy", "x + dx")), start=-1), start=-1
    )
    rule = f"{new(*'yx')} = alive == 3 || (alive == 4 && {old(*'yx')});"
    sweep = d.loops({"y": n, "x": m}, d.let("alive", 0, "int"), window, rule, margin=1)
    return _in_time(d, sweep, d.loops({"y": n, "x": m}, f"{old(*'yx')} = {new(*'yx')};"))


def lattice_boltzmann(d: Draft) -> str:
    h, w = d.image_size()
    moves = [("", ""), *((dy, dx) for dy in ("", " - 1", " + 1") for dx in ("", " - 1", " + 1") if dy or dx)]
    moves = moves if d.chance(0.6) else [(dy, dx) for dy, dx in moves if not (dy and dx)]
    old, new = d.arrays("old next", len(moves), h, w)
    omega = d.scalar("omega")

    def momentum(axis: int) -> str:
        return "".join(f" {move[axis][1]} f{q}" for q, move in enumerate(moves) if move[axis]).strip()

    body = [d.let(f"f{q}", old(q, f"y{dy}", f"x{dx}")) for q, (dy, dx) in enumerate(moves)]
    body.append(d.let("rho", " + ".join(f"f{q}" for q in range(len(moves)))))
    body += [d.let("uy", f"({momentum(0)}) / rho"), d.let("ux", f"({momentum(1)}) / rho")]
    for q, (dy, dx) in enumerate(moves):
        drift = dy.replace("1", "3 * uy") + dx.replace("1", "3 * ux")
        body.append(f"{new(q, 'y', 'x')} = f{q} + {omega} * ({d.coefficient()} * rho * (1{drift}) - f{q});")
    return d.loops({"y": h, "x": w}, *body, margin=1)


def gas_fluxes(d: Draft) -> str:
    n = d.size("n cells", SIGNAL)
    names = d.pick("rho mx e", "rho mx my e", "rho mx my mz e").split()
    fields, gamma = [d.array(name, n) for name in names], d.scalar("ratio")
    body = []
    for side, cell in (("l", "i"), ("r", "i + 1")):
        density, energy = fields[0](cell), fields[-1](cell)
        kinetic = " + ".join(f"{field(cell)} * {field(cell)}" for field in fields[1:-1])
        body += [
            d.let(f"u{side}", f"{fields[1](cell)} / {density}"),
            d.let(f"p{side}", f"({gamma} - 1) * ({energy} - ({kinetic}) / (2 * {density}))"),
            d.let(
                f"c{side}",
                f"{d.call('fabs', f'u{side}')} + " + d.call("sqrt", f"{gamma} * p{side} / {density}"),
            ),
        ]
    body.append(d.let("speed", d.call("fmax", "cl", "cr")))
    for field in fields:
        left, right, flux = field("i"), field("i + 1"), d.array(f"flux_{field.name}", n)("i")
        body.append(f"{flux} = {d.number(0.5)} * ({left} * ul + {right} * ur - speed * ({right} - {left}));")
    return d.loop("i", f"{n} - 1", *body)


FAMILIES = (
    heat_1d,
    jacobi_2d,
    diffusion_3d,
    wave_2d,
    staggered_fields,
    reaction_diffusion,
    game_of_life,
    lattice_boltzmann,
    gas_fluxes,
)
