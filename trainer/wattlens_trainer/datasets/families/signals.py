"""Signal processing."""

from __future__ import annotations

from functools import partial

from wattlens_trainer.datasets.draft import (
    FEATURES,
    POINTS,
    SIGNAL,
    VOLUME,
    Draft,
)


def fir_filter(d: Draft) -> str:
    n, taps = d.size("n samples length", SIGNAL), d.size("taps ntaps", (8, 16, 31, 64, 128, 255, 1024))
    x, y = d.arrays("x y", n)
    weight, over = d.array("h", taps)("k"), partial(d.loop, "k", taps)
    if d.chance(0.5):
        return d.loop("i", n, d.sum_into(y("i"), over, f"{weight} * {x('i - k')}"), start=taps)
    return d.loop(
        "i", f"{n} - {taps}", d.sum_into(y("i"), over, f"{x(d.pick('i + k', '2 * i + k'))} * {weight}")
    )


def fourier_transform(d: Draft) -> str:
    n = d.size("n length", POINTS)
    x, out_re, out_im = d.arrays("x out_re out_im", n)
    cosine, sine = d.call("cos", "angle"), d.call("sin", "angle")
    angle = d.let("angle", f"{d.number(6.2831853)} * k * t / {n}")
    if d.chance(0.25):
        angle, (cosine, sine) = "", (table(f"k * t % {n}") for table in d.arrays("cosines sines", n))
    inner = d.loop("t", n, angle, d.add("re", f"{x('t')} * {cosine}"), f"im -= {x('t')} * {sine};")
    store = d.pick(
        f"{out_re('k')} = re;\n{out_im('k')} = im;", f"{out_re('k')} = {d.call('sqrt', 're * re + im * im')};"
    )
    return d.loop("k", n, d.let("re", 0), d.let("im", 0), inner, store)


def correlation(d: Draft) -> str:
    n, lags = d.size("n samples", SIGNAL), d.size("lags max_lag", POINTS)
    x = d.array("x", n)
    y = x if d.chance(0.5) else d.array("y", n)
    over = partial(d.loop, "i", d.pick(n, f"{n} - lag"))
    return d.loop(
        "lag",
        lags,
        d.sum_into(
            d.array("r", lags)("lag"), over, f"{x('i')} * {y('i + lag')}", d.pick("{}", f"{{}} / {n}")
        ),
    )


def window_function(d: Draft) -> str:
    n = d.size("n length", SIGNAL)
    x, y = d.arrays("x y", n)
    terms = [f"{d.coefficient()} * {d.call('cos', f'{2 * k} * phase')}" for k in range(1, d.pick(2, 2, 3, 4))]
    phase = d.let("phase", f"{d.number(3.14159265)} * i / ({n} - 1)")
    return d.loop("i", n, phase, f"{d.pick(x, y)('i')} = {x('i')} * ({d.number(0.5)} - {' + '.join(terms)});")


def complex_spectrum(d: Draft) -> str:
    n = d.size("n bins", SIGNAL)
    if d.chance(0.5):
        a, b = (z("i") for z in d.arrays("a b", n, element=d.struct("cpx", "re im")))
        ar, ai, br, bi = f"{a}.re", f"{a}.im", f"{b}.re", f"{b}.im"
    else:
        ar, ai, br, bi = (part("i") for part in d.arrays("ar ai br bi", n))
    power = f"{ar} * {ar} + {ai} * {ai}"
    body = d.pick(
        [f"{br} = {power};"],
        [f"{br} = 10 * {d.call('log10', power)};"],
        [f"{br} = {d.call('sqrt', power)};", f"{bi} = {d.call('atan2', ai, ar)};"],
        [d.let("re", f"{ar} * {br} - {ai} * {bi}"), f"{bi} = {ar} * {bi} + {ai} * {br};", f"{br} = re;"],
    )
    return d.loop("i", n, *body)


def additive_synthesis(d: Draft) -> str:
    n, partials = d.size("n samples", SIGNAL), d.size("partials voices", FEATURES)
    gain, pitch = d.arrays("gain pitch", partials)
    term = f"{gain('p')} * {d.call(d.pick('sin', 'cos'), pitch('p') + ' * time')}"
    term += d.maybe(f" * {d.call('exp', '-time * p')}", 0.4)
    mix = d.sum_into(d.array("out", n)("i"), partial(d.loop, "p", partials), term)
    return d.loop("i", n, d.let("time", f"i * {d.scalar('dt')}"), mix)


def filter_bank(d: Draft) -> str:
    channels, n = d.size("channels", POINTS), d.size("n samples", POINTS)
    x, y = d.arrays("x y", channels, n)
    step = (
        d.let("v", f"{x('c', 'i')} - {d.scalar('a1')} * z1 - {d.scalar('a2')} * z2"),
        f"{y('c', 'i')} = {d.pick('v + 2 * z1 + z2', 'v - z2', d.call('tanh', 'v - z2'))};",
        "z2 = z1;",
        "z1 = v;",
    )
    return d.loop("c", channels, d.let("z1", 0), d.let("z2", 0), d.loop("i", n, *step))


def beamformer(d: Draft) -> str:
    beams, n, sensors = d.size("beams", VOLUME), d.size("n samples", POINTS), d.size("sensors", FEATURES)
    delay = d.array("delay", beams, sensors, element="int")("b", "s")
    sample = d.array("x", sensors, n)("s", d.pick("t", f"t + {delay}"))
    term = f"{d.array('weight', beams, sensors)('b', 's')} * {sample}"
    total = d.sum_into(
        d.array("out", beams, n)("b", "t"), partial(d.loop, "s", sensors), term, d.pick("{}", "{0} * {0}")
    )
    return d.loops({"b": beams, "t": n}, total)


FAMILIES = (
    fir_filter,
    fourier_transform,
    correlation,
    window_function,
    complex_spectrum,
    additive_synthesis,
    filter_bank,
    beamformer,
)
