"""Nests that cannot run in parallel as they are: recurrences, sorting, searching and output."""

from __future__ import annotations

from functools import partial

from wattlens_trainer.datasets.draft import (
    BYTE,
    MATRIX,
    POINTS,
    SIGNAL,
    STEPS,
    Draft,
    grouped,
)


def running_total(d: Draft) -> str:
    n = d.size("n count", SIGNAL)
    x, y = d.arrays("x y", n, element=d.pick(d.real, "int"))
    if d.chance(0.5):
        return d.loop("i", n, f"{y('i')} = {y('i - 1')} + {x('i')};", start=1)
    return d.loop("i", n, d.add(d.result("total"), x("i")), f"{y('i')} = total;")


def feedback_filter(d: Draft) -> str:
    n, order = d.size("n samples", SIGNAL), d.pick(1, 2, 3)
    x, y = d.arrays("x y", n)
    past = " + ".join(f"{d.coefficient()} * {y(f'i - {lag}')}" for lag in range(1, order + 1))
    return d.loop("i", n, f"{y('i')} = {x('i')} + {d.pick(past, past, d.call('tanh', past))};", start=order)


def trajectory(d: Draft) -> str:
    n, dt = d.size("steps", SIGNAL), d.scalar("dt")
    x, v = d.result("x", "1"), d.result("v")
    force = grouped(d.expression([x, v], d.rng.randint(1, 5), 0.3))
    record = f"{d.array('path', n)('t')} = x;" if d.chance(0.6) else ""
    return d.loop("t", n, d.add(v, f"{dt} * (x - {force})"), d.add(x, f"{dt} * v"), record)


def relax_in_place(d: Draft) -> str:
    n = d.size("n", MATRIX)
    a = d.array("a", n, n)
    around = f"{a('i - 1', 'j')} + {a('i + 1', 'j')} + {a('i', 'j - 1')} + {a('i', 'j + 1')}"
    sweep = d.loops({"i": n, "j": n}, f"{a(*'ij')} = ({around}) / 4;", margin=1)
    return d.loop("t", d.size("steps iterations", STEPS), sweep) if d.chance(0.5) else sweep


def sequence_alignment(d: Draft) -> str:
    n, m = d.size("n", MATRIX), d.size("m", MATRIX)
    score = d.array("score", n, m, element="int")
    same = f"{d.array('s', n, element='char')('i')} == {d.array('t', m, element='char')('j')}"
    order = d.pick("<", ">")
    gaps = [
        d.when(f"{gap} + 1 {order} best", f"best = {gap} + 1;")
        for gap in (score("i - 1", "j"), score("i", "j - 1"))
    ]
    cell = (d.let("best", f"{score('i - 1', 'j - 1')} + ({same})", "int"), *gaps, f"{score(*'ij')} = best;")
    return d.loop("i", n, d.loop("j", m, *cell, start=1), start=1)


def forward_substitution(d: Draft) -> str:
    n = d.size("n", MATRIX)
    a, (x, b) = d.array("a", n, n), d.arrays("x b", n)
    finish = f"({b('i')} - {{}})" + d.maybe(f" / {a('i', 'i')}", 0.7)
    return d.loop("i", n, d.sum_into(x("i"), partial(d.loop, "j", "i"), f"{a(*'ij')} * {x('j')}", finish))


def exchange_sort(d: Draft) -> str:
    n, element = d.size("n count", POINTS), d.pick("int", d.real)
    a = d.array("a", n, element=element)
    first, second, start, stop = d.pick(
        (a("j"), a("j + 1"), "0", f"{n} - 1 - i"), (a("i"), a("j"), "i + 1", n)
    )
    swap = d.when(
        f"{first} > {second}", d.let("held", first, element), f"{first} = {second};", f"{second} = held;"
    )
    return d.loop("i", f"{n} - 1", d.loop("j", stop, swap, start=start))


def search_or_compact(d: Draft) -> str:
    n = d.size("n count", SIGNAL)
    x, found = d.array("x", n)("i"), d.result("found", element="int")
    action = f"{found} = i;\nbreak;" if d.chance(0.5) else f"{d.array('kept', n)(f'{found}++')} = {x};"
    return d.loop("i", n, d.when(f"{x} {d.pick('==', '>', '<')} {d.scalar('key')}", action))


def print_or_randomise(d: Draft) -> str:
    m, n = d.size("rows", MATRIX), d.size("cols", MATRIX)
    area = d.pick({"i": m, "j": n}, {"i": m})
    x = d.array("x", *area.values())(*area)
    return d.loops(area, d.pick(f'printf("%g ", {x});', f"{x} = ({d.real})rand() / RAND_MAX;"))


def checksum(d: Draft) -> str:
    n = d.size("n length", SIGNAL)
    byte, state = d.array("data", n, element=BYTE)("i"), d.result("state", "1", "unsigned")
    bits = d.loop("bit", 8, f"{state} = {state} & 1 ? ({state} >> 1) ^ 0xEDB88320u : {state} >> 1;")
    return d.loop("i", n, d.pick(f"{state} = {state} * 31 + {byte};", f"{state} ^= {byte};\n{bits}"))


def converge(d: Draft) -> str:
    x, change, target = d.result("x", "1"), d.result("change", "1"), d.scalar("target")
    residual = d.expression([x], d.rng.randint(1, 4), 0.3)
    test = f"{d.call('fabs', change)} > {d.number(1e-6)}"
    return d.repeat_while(test, f"{change} = ({residual} - {target}) / (2 * {x});", f"{x} -= {change};")


def call_library(d: Draft) -> str:
    frames, n = d.size("frames count", STEPS), d.size("n size", POINTS)
    buffer = d.array("buffer", n)
    stages = ["acquire", "process", "publish"][: d.pick(1, 2, 3)]
    for stage in stages:
        d.declare(f"int {stage}({d.real} *data, int length, int frame);")
    first, *rest = (f"{stage}({buffer.name}, {n}, f)" for stage in stages)
    start = d.pick(f"{first};", d.when(f"{first} < 0", d.pick("break;", "continue;", "exit(1);")))
    return d.loop("f", frames, start, *(f"{call};" for call in rest))


def follow_links(d: Draft) -> str:
    d.declare(f"struct node {{ {d.real} value; struct node *next; }};")
    node = d.scalar("node", "struct node *")
    value = d.expression([f"{node}->value"], d.rng.randint(0, 3), 0.2)
    visit = d.add(d.result("sum"), value) if d.chance(0.5) else f"{node}->value = {value} + 1;"
    return d.repeat_while(d.pick(node, f"{node} != NULL"), visit, f"{node} = {node}->next;")


FAMILIES = (
    running_total,
    feedback_filter,
    trajectory,
    relax_in_place,
    sequence_alignment,
    forward_substitution,
    exchange_sort,
    search_or_compact,
    print_or_randomise,
    checksum,
    converge,
    call_library,
    follow_links,
)
