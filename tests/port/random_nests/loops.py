"""Loop headers, in each of the ways that C can count."""

from dataclasses import dataclass, replace

from port.random_nests.arrays import pointer, room
from port.random_nests.builder import SIZES, block, indented


@dataclass(frozen=True)
class Counter:
    name: str
    extent: str
    """It stays in [0, extent)."""
    is_inside: bool = False
    """It is never 0."""


@dataclass(frozen=True)
class Scope:
    counters: tuple[Counter, ...] = ()
    values: tuple[str, ...] = ()
    """Small integers that can be read here."""
    can_continue: bool = False

    @property
    def extents(self):
        return tuple(counter.extent for counter in self.counters)

    def knowing(self, *values):
        return replace(self, values=(*self.values, *values))


def free_size(scope):
    """No two loops of a nest share a size, which keeps the largest trial small."""
    taken = {counter.extent.split()[0] for counter in scope.counters}
    return next((size for size in SIZES if size not in taken), "3")


def loop(build, scope, body, size=None, is_plain=False):
    """`body` gives the lines inside, from the scope there."""
    size, i = size or free_size(scope), build.name("ijkl"[min(len(scope.counters), 3)])
    forms = [_upward] if is_plain else [_upward] * 5 + _FORMS + [_triangular] * 4 * bool(scope.counters)
    form = build.pick(*forms)
    counter, wrap, *values = form(build, scope, i, size)
    inner = Scope((*scope.counters, counter), (*scope.values, *values), form not in (_while, _do))
    return wrap(body(inner))


def loops(build, scope, depth, body):
    if depth == 0:
        return body(scope)
    build.uses(f"depth {len(scope.counters) + 1}")
    return loop(build, scope, lambda inner: loops(build, inner, depth - 1, body))


def _for(build, type_, i, start, test, step):
    if build.chance(0.2):
        build.before.append(f"{type_} {i};")
        type_ = ""
    head = f"for ({f'{type_} {i}'.strip()} = {start}; {test}; {step})"

    def wrap(lines):
        is_single = len(lines) == 1 and build.chance(0.5)
        return [head, *indented(lines)] if is_single else block(head, lines)

    return wrap


def _upward(build, scope, i, size):
    build.uses("upward")
    test, step = build.pick(f"{i} < {size}", f"{i} < {size}", f"{size} > {i}"), build.pick(f"{i}++", f"++{i}")
    return Counter(i, size), _for(build, build.pick("int", "int", "int", "long"), i, 0, test, step)


def _interior(build, scope, i, size):
    return Counter(i, size, True), _for(build, "int", i, 1, f"{i} < {size} - 1", f"{i}++")


def _downward(build, scope, i, size):
    build.uses("downward")
    type_, *parts = build.pick(
        ("int", f"{size} - 1", f"{i} >= 0", f"{i}--"),
        ("long", f"{size} - 1", f"{i} > -1", f"{i} -= {build.pick(1, 2, 3)}"),
        (build.pick("int", "unsigned", "size_t"), size, f"{i}-- > 0", ""),
    )
    build.allows_negative_sizes &= type_ in ("int", "long")
    return Counter(i, size), _for(build, type_, i, *parts)


def _strided(build, scope, i, size):
    build.uses("strided")
    by = build.constant(1, 4) if build.chance(0.3) else build.pick(2, 3, 5)
    step = build.pick(f"{i} += {by}", f"{i} = {i} + {by}")
    return Counter(i, size), _for(build, "int", i, build.pick(0, 1, 2), f"{i} < {size}", step)


def _inclusive(build, scope, i, size):
    build.uses("<=")
    if build.chance(0.3):
        return Counter(i, f"{size} + 1", True), _for(build, "int", i, size, f"{i} >= 1", f"--{i}")
    start = build.pick(0, 1)
    return Counter(i, f"{size} + 1", bool(start)), _for(build, "int", i, start, f"{i} <= {size}", f"{i}++")


def _unequal(build, scope, i, size):
    build.uses("!=")
    build.allows_negative_sizes = False
    return Counter(i, size), _for(build, build.pick("int", "size_t"), i, 0, f"{i} != {size}", f"++{i}")


def _unsigned(build, scope, i, size):
    build.uses("unsigned")
    build.allows_negative_sizes = False
    type_ = build.pick("unsigned", "size_t")
    return Counter(i, size), _for(build, type_, i, 0, f"{i} < {build.pick(f'({type_})', '')}{size}", f"{i}++")


def _narrow(build, scope, i, size):
    build.uses("narrow")
    type_ = build.pick("short", "unsigned short", "unsigned char", "signed char")
    if "char" in type_ and size in SIZES:
        build.cap(255 if "unsigned" in type_ else 127, size)
    return Counter(i, size), _for(build, type_, i, 0, f"{i} < {size}", f"{i}++")


def _two_limits(build, scope, i, size):
    limit = build.constant(-2, 40)
    test = build.pick(f"{i} < {size} && {i} < {limit}", f"{i} < ({size} < {limit} ? {size} : {limit})")
    return Counter(i, size), _for(build, "int", i, 0, test, f"{i}++")


def _part(build, scope, i, size):
    start, end = build.pick(
        (0, f"{size} / 2"), (f"{size} / 3", size), (f"{size} % 4", size), (0, f"{size} >> 1")
    )
    return Counter(i, size), _for(build, "int", i, start, f"{i} < ({end})", f"{i}++")


def _while(build, scope, i, size):
    build.uses("while")
    return Counter(i, size), lambda lines: [
        f"int {i} = 0;",
        *block(f"while ({i} < {size})", [*lines, f"{i}++;"]),
    ]


def _do(build, scope, i, size):
    build.uses("do")
    build.allows_negative_sizes = False

    def wrap(lines):
        return [f"int {i} = 0;", "do {", *indented(lines), f"}} while (++{i} < {size});"]

    return Counter(i, f"{size} + 1"), wrap


def _pointer(build, scope, i, size):
    build.uses("pointer loop")
    build.allows_negative_sizes = False
    array, at = pointer(build, "int", room([size]), False), build.name("at")
    wrap = _for(build, "const int *", at, array, f"{at} {build.pick('<', '!=')} {array} + {size}", f"{at}++")
    return Counter(i, size), lambda lines: wrap([f"int {i} = {at} - {array};", *lines]), f"*{at}"


def _macro(build, scope, i, size):
    build.uses("macro")
    build.define("#define FOR@(counter, end) for (int counter = 0; counter < (end); counter++)")
    return Counter(i, size), lambda lines: block(f"FOR@({i}, {size})", lines)


def _live_counter(build, scope, i, size):
    build.uses("counter live after the loop")
    i, by = build.result("int", -7, "last_i", "local"), build.pick(1, 1, 3)
    return Counter(i, size), lambda lines: block(f"for ({i} = 0; {i} < {size}; {i} += {by})", lines)


def _triangular(build, scope, i, size):
    build.uses("triangular")
    build.cap(13 if len(scope.counters) > 1 else 37)
    outer = build.pick(*scope.counters)
    start, test = build.pick(
        (0, f"{i} < {outer.name}"),
        (0, f"{i} <= {outer.name}"),
        (outer.name, f"{i} < {outer.extent}"),
        (f"{outer.name} + 1", f"{i} < {outer.extent}"),
        (0, f"{i} < {outer.extent} - {outer.name}"),
    )
    return Counter(i, outer.extent), _for(build, "int", i, start, test, f"{i}++")


_FORMS = [
    *(_interior, _interior, _downward, _downward, _strided, _strided, _inclusive, _unequal, _unsigned),
    *(_narrow, _two_limits, _part, _while, _do, _pointer, _macro, _live_counter),
]
