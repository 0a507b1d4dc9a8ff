"""How a function's loops are arranged."""

from port.random_nests.arrays import Array, flattened, pointer, room, table
from port.random_nests.builder import SIZES, block
from port.random_nests.call_patterns import CALL_PATTERNS
from port.random_nests.idiom_patterns import IDIOM_PATTERNS
from port.random_nests.loops import Scope, free_size, loop, loops
from port.random_nests.map_patterns import MAP_PATTERNS, own_index
from port.random_nests.numbers_in_c import USUAL_INTEGERS, made_small
from port.random_nests.update_patterns import UPDATE_PATTERNS
from port.random_nests.values import condition, integer, leaf, read, store, target, value

_PATTERNS = (*MAP_PATTERNS, *CALL_PATTERNS, *UPDATE_PATTERNS, *UPDATE_PATTERNS[::2], *IDIOM_PATTERNS)


def _statements(build, scope, count):
    return [line for _ in range(count) for line in build.pick(*_PATTERNS)(build, scope)]


def _kernel(build, scope, depth, count=1):
    lines = loops(build, scope, depth, lambda inner: _statements(build, inner, count))
    build.finish_kernel()
    return lines


def perfect(build):
    return _kernel(build, Scope(), build.pick(1, 1, 2, 2, 3, 4), build.pick(1, 2, 2, 3))


def imperfect(build):
    build.uses("imperfect nest")

    def body(scope):
        lines = []
        if build.chance(0.5):
            name = build.name("head")
            lines, scope = [f"int {name} = {value(build, scope, 'int')};"], scope.knowing(name)
        for depth in build.pick((0, 1), (1, 0), (1, 1), (1, 2), (0, 1, 0), (2, 0, 1)):
            lines += _kernel(build, scope, depth)
        return lines

    return loops(build, Scope(), build.pick(1, 1, 2), body)


def matrix_product(build):
    """Scales a row, and then adds to it in a loop that must move inside the row's."""
    build.uses("imperfect nest", "interchange")

    def body(scope):
        width = free_size(scope)
        totals = table(build, "int", room([*scope.extents, width]), True, (-50, 50), "product")

        def element(inner):
            subscripts = [scope.counters[0].name, inner.counters[-1].name]
            return f"{totals}[{flattened(subscripts, [scope.extents[0], width])}]"

        def add(inner):
            return [f"{element(inner)} += {value(build, inner, 'int')};"]

        build.cap(37)
        scale = loop(build, scope, lambda inner: [f"{element(inner)} *= 2;"], width, True)
        return [*scale, *loop(build, scope, lambda middle: loop(build, middle, add, width, True), "p")]

    return loop(build, Scope(), body)


def interchange(build):
    """The outer loop carries each element's value, and the inner ones are parallel."""
    build.uses("interchange")

    def inside(outer):
        def update(scope):
            own = Scope(scope.counters[1:], scope.values)
            element, type_ = target(build, own, USUAL_INTEGERS)
            if build.chance(0.5):
                return [f"{element} = {made_small(type_, f'{element} * 3 + {integer(build, scope)}')};"]
            return [f"{element} ^= {leaf(build, scope)} & 63;"]

        return loops(build, outer, build.pick(1, 1, 2), update)

    return loop(build, Scope(), inside, "p")


def wavefront(build):
    """Each row needs its neighbours in the last."""
    build.uses("parallel loop inside a sequential one")
    rows = pointer(build, "int", room(["m", "n + 2"]), True)

    def cell(scope):
        j = scope.counters[0].name
        above = f"{rows}[(row - 1) * (n + 2) + {j}] + {rows}[(row - 1) * (n + 2) + {j} + {build.pick(0, 1)}]"
        return [f"{rows}[row * (n + 2) + {j}] = {made_small('int', f'{above} + {leaf(build, scope)}')};"]

    return block("for (int row = 1; row < m; row++)", loop(build, Scope(values=("row",)), cell))


def neighbours(build):
    """Loops share a port only where that pays, so each also does some costly work on one array."""
    depth, scope, lines = build.pick(1, 2), Scope(), []
    if depth > 1:
        build.cap(37)
    shared = pointer(build, "float", room(["n + m + 1"] * depth), True, stem="shared", home="parameter")

    def body(inner):
        element = f"{shared}[{own_index(inner)}]"
        costly = f"{element} = powf(fabsf({element}) + 1, 0.7f) + expf(sinf({element} / 64));"
        return [costly, *_statements(build, inner, 1)]

    for number in range(build.pick(2, 3)):
        if number and build.chance(0.5):
            between, scope = build.pick(_scalar_statement, _array_statement, _feedback)(build, scope)
            lines += between
        lines += loops(build, scope, depth, body)
        build.finish_kernel()
    return lines


def _scalar_statement(build, scope):
    build.uses("scalar statement between kernels")
    name = build.result("int", 2, "level")
    return [f"{name} = ({name} * 3 + {leaf(build, scope)} % 7) % 11;"], scope.knowing(name)


def _array_statement(build, scope):
    build.uses("array statement between kernels")
    build.allows_negative_sizes = False
    edge = table(build, "int", room(["n"]), True, stem="edge")
    made = Array("int", ("n",), lambda at: f"{edge}[{at}]")
    build.readable += [made] * 4
    written = [one for one in build.readable if one.type == "int"]
    other = build.pick(*written)
    corner = other.at(*["0"] * len(other.extents))
    return [f"{edge}[{build.pick('0', 'n', 'n / 2')}] = ({edge}[1] + {corner} + 1) % 101;"], scope


def _feedback(build, scope):
    """A sum that the next kernel reads."""
    build.uses("reduction that feeds a kernel")
    name = build.result("int", 0, "norm", "local")
    adding = loops(build, scope, build.pick(1, 2), lambda inner: [f"{name} += (int){read(build, inner)};"])
    return [f"{name} = 0;", *adding, f"{name} %= 53;"], scope.knowing(name)


def _time_loop(build, body):
    build.uses("time loop")
    head = build.pick(*["for (int t = 0; t < steps; t++)"] * 3, "for (int t = steps; t > 0; t--)")
    return block(head, body)


def time_steps(build):
    depth, scope, lines = build.pick(1, 1, 2), Scope(values=("t",)), []
    for _ in range(build.pick(1, 2)):
        lines += _kernel(build, scope, depth)
        between, scope = build.pick(_scalar_statement, _array_statement, _feedback)(build, scope)
        lines += between
    if build.chance(0.25):
        build.uses("time loop that ends early")
        lines += [f"if ({scope.values[-1]} % 3 == 2)", f"    {build.pick('break', 'continue')};"]
    last = _kernel(build, scope, depth)
    if build.chance(0.25):
        build.uses("kernel under a test")
        last = block(f"if ({build.pick('t % 2', 't > 0', condition(build, scope))})", last)
    return _time_loop(build, [*lines, *last])


def calls_with_loops(build):
    """The parallel loops are in a helper."""
    build.uses("loop in a helper")
    first, second = (pointer(build, "int", room(["n", "m"]), True) for _ in range(2))
    build.define(
        "static int blend@(int *to, const int *from, int count, int by)\n{\n    int sum = 0;\n"
        "    for (int i = 0; i < count; i++) {\n        to[i] = (to[i] + by * from[i + 1]) % 101;\n"
        "        sum += from[i];\n    }\n    return sum;\n}"
    )
    total, count = build.result("int", 1, "total", "local"), build.pick("n", "n * m", "m - t")
    return _time_loop(
        build,
        [
            f"{build.pick('', f'{total} = ')}blend@({first}, {second}, {count}, t);",
            f"blend@({second} + {build.pick(0, 2)}, {first}, m, {total} % 5);",
        ],
    )


def buffer_swap(build):
    depth, type_ = build.pick(1, 2), build.pick("int", "int", "short", "float")
    widths = [f"{size} + 1" for size in SIZES[:depth]]
    home = build.pick("parameter", "parameter", "parameter", "field", "global")
    now, after = (pointer(build, type_, room(widths), True, home=home) for _ in range(2))

    def cell(scope, to=after, origin=now):
        index = flattened([counter.name for counter in scope.counters], widths)
        around = (
            f"(int)({origin}[{index}] + {origin}[{index} + {build.pick(1, widths[-1] if depth > 1 else 2)}])"
        )
        return [f"{to}[{index}] = {made_small(type_, f'{around} + {leaf(build, scope)}')};"]

    def sweep(body):
        if depth == 1:
            return loop(build, Scope(values=("t",)), body)
        return loop(build, Scope(values=("t",)), lambda outer: loop(build, outer, body, is_plain=True))

    lines = sweep(cell)
    if build.chance(0.25):
        return _time_loop(build, [*lines, *sweep(lambda scope: cell(scope, now, after))])
    build.uses("buffer swap")
    if build.chance(0.5):
        build.after.append(f"{build.result(type_, 0, 'newest', 'pointer')} = {now}[1];")
    if build.is_cpp and build.chance(0.6):
        return _time_loop(build, [*lines, f"std::swap({now}, {after});"])
    return _time_loop(build, [*lines, f"{type_} *spare = {now};", f"{now} = {after};", f"{after} = spare;"])


def induction(build):
    """A second counter or a bumped pointer, which may run on across rows and be read afterwards."""
    depth, by = build.pick(1, 1, 2), build.pick(1, 1, 2, 3)
    out = pointer(build, "int", f"3 * ({room(['n + 1', 'm + 1'])})", True, home="parameter")
    is_pointer = build.chance(0.5)
    build.uses("bumped pointer" if is_pointer else "induction variable")
    if is_pointer:
        build.before.append(f"int *to = {out} + 1;")
        if build.chance(0.5):
            build.after.append(f"{build.result('long', 0, 'moved', 'pointer')} = to - {out};")
        element, bump, bumped = "*to", f"to += {by};", "*to++"
    else:
        k = build.result(build.pick("int", "long", "unsigned"), 2, "next")
        element, bump, bumped = f"{out}[{k}]", f"{k} += {by};", f"{out}[{k}++]"

    def body(scope):
        stored = value(build, scope, "int")
        lines = build.pick(
            [f"{bumped} = {stored};"], [f"{element} = {stored};", bump], [bump, f"{element} = {stored};"]
        )
        return [*lines, store(build, scope)] if build.chance(0.3) else lines

    if depth == 1:
        return loop(build, Scope(), body)
    return loop(build, Scope(), lambda outer: loop(build, outer, body, is_plain=True))


def pointer_walk(build):
    """No counter at all."""
    build.uses("pointer loop", "bumped pointer")
    build.allows_negative_sizes = False
    origin, to = (
        pointer(build, "int", room(["n"]), is_written, home="parameter") for is_written in (False, True)
    )
    if build.is_cpp and build.chance(0.6):
        build.uses("std::vector", "range-for")
        build.setup += ["std::vector<int> all(n);", "trial_fill(all.data(), n, 4, 'i', 4, -100, 100);"]
        build.showing.append("trial_show(\"all\", all.data(), n, 4, 'i', 4);")
        build.pass_in("std::vector<int> &all", "all")
        return block("for (auto &x : all)", [f"x = x / 2 + *{origin}++;"])
    build.after.append(f"{build.result('int', 0, 'next', 'pointer')} = *{to};")
    head = build.pick(
        "while (n-- > 0)", "while (n--)", f"for (int *end = {to} + n; {to} < end;)", "for (; n; n--)"
    )
    return block(head, [f"*{to}++ = *{origin}++ / 2 + {leaf(build, Scope())} % 9;"])


def tiles(build):
    build.uses("tiled")
    size, out = build.pick(4, 16), pointer(build, "int", room(["n"]), True)
    origin = pointer(build, "int", room(["n"]), False)
    test = build.pick(f"i < tile + {size} && i < n", f"i < (tile + {size} < n ? tile + {size} : n)")
    inner = block(
        f"for (int i = tile; {test}; i++)",
        [f"{out}[i] = {origin}[{build.pick('i', 'tile', 'i - tile')}] / 2;"],
    )
    return block(f"for (int tile = 0; tile < n; tile += {size})", inner)


def sparse_rows(build):
    """The inner bounds come from data."""
    build.uses("bounds from data", "gather")
    starts = table(build, "int", room(["n + 1"]), False, (0, "m + 2"), "starts")
    columns = table(build, "int", room(["m"]), False, (0, "p + 2"), "columns")
    dense = table(build, "int", room(["p"]), False)

    def row(scope):
        i = own_index(scope)
        adding = block(
            f"for (int e = {starts}[{i}]; e < {starts}[{i} + 1]; e++)", [f"sum += {dense}[{columns}[e]];"]
        )
        return ["int sum = 0;", *adding, store(build, scope, "sum")]

    return loop(build, Scope(), row)


SHAPES = (
    *(perfect, imperfect, neighbours, perfect, time_steps, induction, perfect, interchange, buffer_swap),
    *(perfect, matrix_product, perfect, wavefront, imperfect, pointer_walk, perfect, time_steps, induction),
    *(perfect, tiles, neighbours, perfect, sparse_rows, calls_with_loops, time_steps),
)
