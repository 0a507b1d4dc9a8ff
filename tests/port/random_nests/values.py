"""Reads, expressions and stores."""

from port.random_nests.arrays import SLACK, array, grouped, room, table
from port.random_nests.numbers_in_c import INTEGERS, REALS, USUAL_INTEGERS, made_small


def _some_counters(build, scope):
    counters = list(scope.counters)
    if len(counters) > 1 and build.chance(0.3):
        return build.random.sample(counters, build.random.randint(1, len(counters)))
    return counters


def _near(build, counter):
    i = counter.name
    return build.pick(
        *[i] * 5, f"{i} + 1", f"{i} + 2", f"{counter.extent} - 1 - {i}", *[f"{i} - 1"] * 3 * counter.is_inside
    )


def source(build, extents, types=USUAL_INTEGERS):
    """An array to read: often one that an earlier loop wrote, and rarely one that this loop writes."""
    pool = build.being_written if build.chance(0.02) else build.readable
    known = [one for one in pool if one.extents == tuple(extents) and one.type in types]
    if known and build.chance(0.8):
        return build.pick(*known)
    build.readable.append(array(build, build.pick(*types), extents, False))
    return build.readable[-1]


def read(build, scope, types=USUAL_INTEGERS):
    counters = _some_counters(build, scope)
    chosen = source(build, [counter.extent for counter in counters], types)
    return chosen.at(*(_near(build, counter) for counter in counters))


def index_from_data(build, scope, length):
    """An element of an array of indices into [0, length)."""
    counter = build.pick(*scope.counters)
    type_ = build.pick("int", "int", "long", "unsigned short", "unsigned")
    return (
        f"{table(build, type_, room([counter.extent]), False, (0, f'{length} - 1'), 'index')}[{counter.name}]"
    )


def _gathered(build, scope):
    build.uses("gather")
    length = f"{build.pick('n', 'm')} + {SLACK}"
    index = index_from_data(build, scope, length) if build.chance(0.7) else f"{read(build, scope)} & 1"
    return source(build, [length.split()[0]]).at(index)


def _edge_safe(build, scope):
    """A neighbour that would lie outside the array but for a test or a clamp."""
    counter = build.pick(*scope.counters)
    i, end, by = f"(int){counter.name}", counter.extent, build.pick(1, 2, 9)
    i = counter.name if build.chance(0.7) and by == 1 else i
    at = source(build, [end]).at
    if build.chance(0.5):
        build.uses("guarded subscript")
        test, index = build.pick((f"{i} >= {by}", f"{i} - {by}"), (f"{i} + {by} < {end}", f"{i} + {by}"))
        return f"({test} ? {at(index)} : 0)"
    build.uses("clamped subscript")
    if build.chance(0.4):
        build.define(
            "static inline int clamp@(int x, int low, int high) { return x < low ? low : x > high ? high : x; }"
        )
        return at(f"clamp@((int){counter.name} {build.pick('+', '-')} {by}, 0, {end} - 1)")
    return at(
        build.pick(
            f"{i} < {by} ? 0 : {i} - {by}",
            f"{i} + {by} < {end} ? {i} + {by} : {end} - 1",
            f"({i} + {by}) % {grouped(end)}",
            f"{i} / 2",
        )
    )


def leaf(build, scope):
    """At most a few hundred in size."""
    kind = build.pick(
        *["read"] * 9, *["counter"] * 2, *["value"] * 6 * bool(scope.values), "constant", "rare"
    )
    if kind == "value":
        return build.pick(*scope.values)
    if kind == "constant" or not scope.counters:
        return build.constant(type_=build.pick(*USUAL_INTEGERS))
    if kind == "counter":
        return build.pick(*scope.counters).name
    return (
        read(build, scope) if kind == "read" else build.pick(_gathered, _edge_safe, _edge_safe)(build, scope)
    )


def _product(build, a, b):
    if build.chance(0.2):
        build.uses("macro")
        build.define("#define SCALE@ 3\n#define BLEND@(a, b) ((a) * SCALE@ + (b))")
        return f"BLEND@({a}, {b})"
    larger = f"std::max<long>({a}, {b})" if build.is_cpp else f"({a} > 7 ? {b} : 7)"
    return build.pick(
        f"{a} * {b}", f"({a} ^ {b})", f"{a} / (({b} & 3) + 1)", f"abs((int){a} - (int){b})", larger
    )


def integer(build, scope):
    first = leaf(build, scope)
    second = leaf(build, scope) if build.chance(0.7) else first
    # Even at -O0, GCC folds `a[i] - a[i]`, and the oracle would not see that it is read.
    if second == first:
        return f"{first} + {build.random.randint(1, 9)}"
    return _product(build, first, second) if build.chance(0.5) else f"{first} {build.pick('+', '-')} {second}"


def condition(build, scope):
    if scope.counters and build.chance(0.5):
        i, other = (build.pick(*scope.counters) for _ in range(2))
        options = (f"{i.name} % 3 == 1", f"{i.name} > 1", f"{i.name} + 2 < {i.extent}", f"{i.name} != 2")
        return build.pick(
            *options, *[f"{i.name} <= {other.name}", f"{i.name} == {other.name}"] * (i != other)
        )
    return f"{leaf(build, scope)} {build.pick('> 20', '< 50', '% 2 == 0')}"


def value(build, scope, type_):
    if type_ in REALS and scope.counters and build.chance(0.4):
        return read(build, scope, [type_])
    return made_small(type_, integer(build, scope))


def target(build, scope, types=(*USUAL_INTEGERS, *REALS)):
    """An element that no other iteration has, and its type."""
    counters = list(scope.counters)
    if build.chance(0.2):
        build.random.shuffle(counters)
    made = array(build, build.pick(*types), [counter.extent for counter in counters], True)
    build.being_written.append(made)
    if made.type in REALS:
        build.uses("real data")
    subscripts = (build.pick(*[one.name] * 9, f"{one.extent} - 1 - {one.name}") for one in counters)
    return made.at(*subscripts), made.type


def store(build, scope, also=None):
    """`also` is an integer that must show in the output."""
    element, type_ = target(build, scope)
    if also:
        return f"{element} = {made_small(type_, f'{also} + {leaf(build, scope)}')};"
    if type_ in INTEGERS and build.chance(0.3):
        return f"{element} = {made_small(type_, f'{element} + {integer(build, scope)}')};"
    return f"{element} = {value(build, scope, type_)};"
