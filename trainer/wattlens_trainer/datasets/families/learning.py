"""Layers of neural networks, and their training."""

from __future__ import annotations

from functools import partial

from wattlens_trainer.datasets.draft import (
    FEATURES,
    MATRIX,
    POINTS,
    SIGNAL,
    VOLUME,
    WINDOW,
    Draft,
)


def _activation(d: Draft) -> str:
    return d.pick(
        "{0} > 0 ? {0} : 0",
        d.call("fmax", "{0}", "0"),
        d.call("tanh", "{0}"),
        f"1 / (1 + {d.call('exp', '-{0}')})",
    )


def dense_layer(d: Draft) -> str:
    inputs, outputs = d.size("inputs", MATRIX), d.size("outputs", MATRIX)
    batch = d.size("batch", VOLUME)
    term = f"{d.array('weights', outputs, inputs)('o', 'i')} * {d.array('x', batch, inputs)('b', 'i')}"
    start = d.let("sum", d.array("bias", outputs)("o"))
    store = f"{d.array('y', batch, outputs)('b', 'o')} = {_activation(d).format('sum')};"
    return d.loops({"b": batch, "o": outputs}, start, d.loop("i", inputs, d.add("sum", term)), store)


def convolution_layer(d: Draft) -> str:
    filters, channels = d.size("filters", FEATURES), d.size("channels", FEATURES)
    h, w, side = d.size("out_h", VOLUME), d.size("out_w", VOLUME), d.size("ksize", WINDOW)
    pixel = d.array("in", channels, f"{h} + {side}", f"{w} + {side}")("c", "y + ky", "x + kx")
    term = f"{pixel} * {d.array('weights', filters, channels, side, side)('f', 'c', 'ky', 'kx')}"
    over = partial(d.loops, {"c": channels, "ky": side, "kx": side})
    total = d.sum_into(d.array("out", filters, h, w)(*"fyx"), over, term, d.pick("{}", _activation(d)))
    return d.loops({"f": filters, "y": h, "x": w}, total)


def pooling(d: Draft) -> str:
    channels, h, w = d.size("channels", FEATURES), d.size("out_h", VOLUME), d.size("out_w", VOLUME)
    side = str(d.pick(2, 2, 3, 4))
    pixel = d.array("in", channels, f"{h} * {side}", f"{w} * {side}")(
        "c", f"{side} * y + ky", f"{side} * x + kx"
    )
    update = d.pick(d.add("v", pixel), f"v = {d.call('fmax', 'v', pixel)};")
    window = d.loops({"ky": side, "kx": side}, update)
    return d.loops(
        {"c": channels, "y": h, "x": w},
        d.let("v", 0),
        window,
        f"{d.array('out', channels, h, w)(*'cyx')} = v;",
    )


def softmax(d: Draft) -> str:
    rows, n = d.size("batch rows", POINTS), d.size("classes n", MATRIX)
    x, y = (matrix(*"ij") for matrix in d.arrays("x y", rows, n))
    peak = d.maybe(d.loop("j", n, d.when(f"{x} > peak", f"peak = {x};")), 0.6)
    exponentials = d.loop("j", n, f"{y} = {d.call('exp', f'{x} - peak')};", d.add("sum", y))
    return d.loop(
        "i", rows, d.let("peak", 0), d.let("sum", 0), peak, exponentials, d.loop("j", n, f"{y} /= sum;")
    )


def batch_normalisation(d: Draft) -> str:
    batch, channels, area = (
        d.size("batch", FEATURES),
        d.size("channels filters", FEATURES),
        d.size("spatial", POINTS),
    )
    x = d.array("x", batch, channels, area)(*"bci")
    mean, spread = (vector("c") for vector in d.arrays("mean spread", channels))
    value = d.pick(
        f"({x} - {mean}) / {d.call('sqrt', f'{spread} + {d.number(1e-5)}')}",
        f"{x} * {spread} + {mean}",
        f"{x} + {mean}",
    )
    return d.loops({"b": batch, "c": channels, "i": area}, f"{x} = {value};")


def activation(d: Draft) -> str:
    n = d.size("n size count", SIGNAL)
    x, y = d.arrays("x y", n)
    gelu = f"{d.number(0.5)} * {{0}} * (1 + {d.call('erf', '{0} * ' + d.number(0.7071))})"
    softplus = d.call("log", f"1 + {d.call('exp', '{0}')}")
    return d.loop(
        "i",
        n,
        f"{d.pick(x, y)('i')} = {d.pick(_activation(d), _activation(d), gelu, softplus).format(x('i'))};",
    )


def optimiser_step(d: Draft) -> str:
    n, rate, decay = d.size("n count", SIGNAL), d.scalar("rate"), d.scalar("decay")
    weight, gradient, mean, square = (vector("i") for vector in d.arrays("w g m v", n))
    momentum = f"{mean} = {decay} * {mean} + (1 - {decay}) * {gradient};"
    if d.chance(0.5):
        return d.loop("i", n, momentum, f"{weight} -= {rate} * {mean};")
    variance = f"{square} = {decay} * {square} + (1 - {decay}) * {gradient} * {gradient};"
    return d.loop(
        "i",
        n,
        momentum,
        variance,
        f"{weight} -= {rate} * {mean} / ({d.call('sqrt', square)} + {d.number(1e-8)});",
    )


FAMILIES = (dense_layer, convolution_layer, pooling, softmax, batch_normalisation, activation, optimiser_step)
