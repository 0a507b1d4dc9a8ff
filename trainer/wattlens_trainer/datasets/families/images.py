"""Image filters, colour conversion, geometry and rendering."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from wattlens_trainer.datasets.draft import (
    BYTE,
    FEATURES,
    STEPS,
    WINDOW,
    Draft,
)


def _pixel_type(d: Draft) -> str:
    return d.pick(BYTE, d.real, d.real)


def _window(d: Draft, side: str) -> Callable[[str], str]:
    return lambda statement: d.loop("ky", side, d.loop("kx", side, statement))


def _valid_area(d: Draft, h: str, w: str, side: str, *body: str) -> str:
    return d.loops({"y": f"{h} - {side}", "x": f"{w} - {side}"}, *body)


def convolution_2d(d: Draft) -> str:
    (h, w), side = d.image_size(), d.size("ksize k filter_size", WINDOW)
    src, dst = d.arrays("src dst", h, w, element=_pixel_type(d))
    weight = d.array("kernel", side, side)("ky", "kx")
    if d.chance(0.6):
        term = f"{src('y + ky', 'x + kx')} * {weight}"
        return _valid_area(d, h, w, side, d.sum_into(dst(*"yx"), _window(d, side), term))
    tap = (
        d.let("sy", f"y + ky - {side} / 2", "int"),
        d.let("sx", f"x + kx - {side} / 2", "int"),
        d.when(f"sy >= 0 && sy < {h} && sx >= 0 && sx < {w}", d.add("sum", f"{src('sy', 'sx')} * {weight}")),
    )
    return d.loops(
        {"y": h, "x": w}, d.let("sum", 0), _window(d, side)("\n".join(tap)), f"{dst(*'yx')} = sum;"
    )


def separable_blur(d: Draft) -> str:
    (h, w), radius = d.image_size(), d.size("radius r", WINDOW)
    src, dst = d.arrays("src dst", h, w, element=_pixel_type(d))
    term, finish = d.pick(src("y", "x + k"), src("y + k", "x")), f"{{}} / (2 * {radius} + 1)"
    if d.chance(0.6):
        term, finish = f"{term} * {d.array('weights', radius)(f'k + {radius}')}", "{}"
    taps = partial(d.loop, "k", f"{radius} + 1", start=f"-{radius}")
    return d.loops({"y": h, "x": w}, d.sum_into(dst(*"yx"), taps, term, finish), margin=radius)


def edge_strength(d: Draft) -> str:
    h, w = d.image_size()
    src, dst = d.arrays("src dst", h, w, element=_pixel_type(d))
    lines = d.pick([("", "")], [("", " - 1"), ("2 * ", ""), ("", " + 1")])
    gx = " + ".join(f"{k}({src(f'y{at}', 'x + 1')} - {src(f'y{at}', 'x - 1')})" for k, at in lines)
    gy = " + ".join(f"{k}({src('y + 1', f'x{at}')} - {src('y - 1', f'x{at}')})" for k, at in lines)
    strength = d.pick(d.call("sqrt", "gx * gx + gy * gy"), f"{d.call('fabs', 'gx')} + {d.call('fabs', 'gy')}")
    angle = f"{d.array('angle', h, w)(*'yx')} = {d.call('atan2', 'gy', 'gx')};" if d.chance(0.4) else ""
    return d.loops(
        {"y": h, "x": w}, d.let("gx", gx), d.let("gy", gy), f"{dst(*'yx')} = {strength};", angle, margin=1
    )


def bilateral_filter(d: Draft) -> str:
    (h, w), side = d.image_size(), d.size("ksize window", WINDOW)
    src, dst = d.arrays("src dst", h, w, element=_pixel_type(d))
    closeness = (
        d.call("exp", f"-diff * diff * {d.scalar('falloff')}")
        + " * "
        + d.array("spatial", side, side)("ky", "kx")
    )
    tap = (
        d.let("diff", f"{src('y + ky', 'x + kx')} - {src(*'yx')}"),
        d.let("weight", closeness if d.chance(0.75) else "1 / (1 + diff * diff)"),
        d.add("sum", "weight * diff"),
        d.add("norm", "weight"),
    )
    store = f"{dst(*'yx')} = {src(*'yx')} + sum / norm;"
    return _valid_area(
        d, h, w, side, d.let("sum", 0), d.let("norm", 0), _window(d, side)("\n".join(tap)), store
    )


def morphology(d: Draft) -> str:
    (h, w), side = d.image_size(), d.size("ksize k", WINDOW)
    element = _pixel_type(d)
    src, dst = d.arrays("src dst", h, w, element=element)
    pixel, order = src("y + ky", "x + kx"), d.pick("<", ">")
    keep = d.pick(
        d.when(f"{pixel} {order} best", f"best = {pixel};"), f"best = {pixel} {order} best ? {pixel} : best;"
    )
    return _valid_area(
        d, h, w, side, d.let("best", src(*"yx"), element), _window(d, side)(keep), f"{dst(*'yx')} = best;"
    )


def block_matching(d: Draft) -> str:
    (h, w), side, shifts = d.image_size(), d.size("block ksize", WINDOW), d.size("disparities", FEATURES)
    left, right, disparity = d.arrays("left right disparity", h, w, element=BYTE)
    difference = d.let("diff", f"{left('y + ky', 'x + kx')} - {right('y + ky', 'x + kx + s')}", "int")
    cost = _window(d, side)(f"{difference}\n{d.add('cost', d.pick('abs(diff)', 'diff * diff'))}")
    keep = d.when("cost < best", "best = cost;", f"{disparity(*'yx')} = s;")
    search = d.loop("s", shifts, d.let("cost", 0, "int"), cost, keep)
    return _valid_area(d, h, f"{w} - {shifts}", side, d.let("best", "1 << 30", "int"), search)


def to_grey(d: Draft) -> str:
    h, w = d.image_size()
    element = _pixel_type(d)
    if d.chance(0.5):
        area, grey = {"y": h, "x": w}, d.array("grey", h, w, element=element)(*"yx")
        rgb = d.array("rgb", h, w, 3, element=element)
        r, g, b = (rgb("y", "x", channel) for channel in range(3))
    else:
        area, grey = {"i": f"{w} * {h}"}, d.array("grey", w, element=element)("i")
        pixel = d.array("image", w, element=d.struct("pixel", "r g b", element))("i")
        r, g, b = (f"{pixel}.{channel}" for channel in "rgb")
    if element == BYTE and d.chance(0.5):
        return d.loops(area, f"{grey} = (77 * {r} + 150 * {g} + 29 * {b}) >> 8;")
    return d.loops(
        area, f"{grey} = {d.number(0.299)} * {r} + {d.number(0.587)} * {g} + {d.number(0.114)} * {b};"
    )


def colour_transform(d: Draft) -> str:
    h, w = d.image_size()
    src, dst = d.arrays("src dst", f"{w} * {h}", 3, element=_pixel_type(d))
    curve = d.pick("{}", "{}", d.call("pow", "{}", d.number(2.2)), d.call("cbrt", "{}"))
    reads = [d.let(name, curve.format(src("i", channel))) for channel, name in enumerate("rgb")]
    mixes = [
        f"{dst('i', c)} = {' + '.join(f'{d.coefficient()} * {name}' for name in 'rgb')};" for c in range(3)
    ]
    return d.loop("i", f"{w} * {h}", *reads, *mixes)


def tone_curve(d: Draft) -> str:
    h, w = d.image_size()
    src, dst = d.arrays("src dst", h, w, element=_pixel_type(d))
    level = d.scalar("level")
    curve = d.pick(
        f"v > {level} ? 255 : 0",
        f"v * {level} > 255 ? 255 : v * {level}",
        f"255 * {d.call('pow', 'v / 255', level)}",
        f"{level} * {d.call('log', '1 + v')}",
        f"v / (v + {level})",
    )
    return d.loops({"y": h, "x": w}, d.let("v", src(*"yx")), f"{dst(*'yx')} = {curve};")


def warp(d: Draft) -> str:
    h, w = d.image_size()
    src, dst = d.arrays("src dst", h, w, element=_pixel_type(d))
    amount = d.scalar("amount")
    sine, cosine = d.call("sin", "turn"), d.call("cos", "turn")
    position = [d.let("u", f"x * {amount}"), d.let("v", f"y * {amount}")]
    if d.chance(0.5):
        turn = d.let("turn", f"{amount} * {d.call('sqrt', 'x * x + y * y')}")
        position = [turn, d.let("u", f"x * {cosine} - y * {sine}"), d.let("v", f"x * {sine} + y * {cosine}")]
    sample = src("sy", "sx")
    if d.chance(0.5):
        sample = f"{sample} * (1 - u + sx) + {src('sy', 'sx + 1')} * (u - sx)"
    store = d.when(f"sx >= 0 && sx < {w} - 1 && sy >= 0 && sy < {h}", f"{dst(*'yx')} = {sample};")
    return d.loops(
        {"y": h, "x": w}, *position, d.let("sx", "(int)u", "int"), d.let("sy", "(int)v", "int"), store
    )


def escape_time_fractal(d: Draft) -> str:
    (h, w), limit = d.image_size(), d.size("max_iter", STEPS)
    scale = d.scalar("scale")
    step = (
        d.let("next", f"re * re - im * im + x * {scale}"),
        f"im = 2 * re * im + y * {scale};",
        "re = next;",
        "count++;",
    )
    if d.chance(0.5):
        orbit = d.repeat_while(f"count < {limit} && re * re + im * im < 4", *step)
    else:
        orbit = d.loop("k", limit, d.when("re * re + im * im > 4", "break;"), *step)
    store = f"{d.array('image', h, w, element='int')(*'yx')} = count;"
    return d.loops({"y": h, "x": w}, d.let("re", 0), d.let("im", 0), d.let("count", 0, "int"), orbit, store)


def back_projection(d: Draft) -> str:
    (h, w), views = d.image_size(), d.size("views angles", STEPS)
    if d.chance(0.5):
        sine, cosine = (table("a") for table in d.arrays("sines cosines", views))
    else:
        angle = f"a * {d.scalar('pitch')}"
        sine, cosine = d.call("sin", angle), d.call("cos", angle)
    term = d.array("sinogram", views, w)("a", f"(int)(x * {cosine} + y * {sine})")
    return d.loops(
        {"y": h, "x": w}, d.sum_into(d.array("image", h, w)(*"yx"), partial(d.loop, "a", views), term)
    )


FAMILIES = (
    convolution_2d,
    separable_blur,
    edge_strength,
    bilateral_filter,
    morphology,
    block_matching,
    to_grey,
    colour_transform,
    tone_curve,
    warp,
    escape_time_fractal,
    back_projection,
)
