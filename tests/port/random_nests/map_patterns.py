"""Loop bodies in which each iteration has its own output."""

from port.random_nests.arrays import flattened, pointer, records, room, table
from port.random_nests.builder import block
from port.random_nests.loops import Counter, Scope, free_size, loop
from port.random_nests.numbers_in_c import REALS, USUAL_INTEGERS, made_small
from port.random_nests.values import condition, integer, leaf, read, store, target, value


def own_index(scope):
    return flattened([counter.name for counter in scope.counters], scope.extents)


def plain(build, scope):
    return [store(build, scope)]


def guarded(build, scope):
    build.uses("guarded store")
    if build.chance(0.5):
        return block(f"if ({condition(build, scope)})", [store(build, scope)])
    element, type_ = target(build, scope)
    first, second = (f"    {element} = {value(build, scope, type_)};" for _ in range(2))
    return [f"if ({condition(build, scope)})", first, "else", second]


def skipping(build, scope):
    if not scope.can_continue:
        return guarded(build, scope)
    build.uses("continue")
    return [f"if ({condition(build, scope)})", "    continue;", store(build, scope)]


def switching(build, scope):
    build.uses("switch")
    element, type_ = target(build, scope)
    cases = [f"case 0: {element} = {value(build, scope, type_)}; break;", f"case 1: {element} = 1;"]
    return block(f"switch ({leaf(build, scope)} & 3)", [*cases, f"case 2: {store(build, scope)} break;"])


def private_scalar(build, scope):
    build.uses("private scalar")
    name, type_ = build.name("t"), build.pick(*USUAL_INTEGERS)
    build.before.append(f"{type_} {name};")
    change = [f"if ({condition(build, scope)})", f"    {name} += 3;"] if build.chance(0.5) else []
    return [f"{name} = {value(build, scope, type_)};", *change, store(build, scope, name)]


def live_value(build, scope):
    build.uses("live after the loop")
    type_ = build.pick(*USUAL_INTEGERS)
    name = build.result(type_, 5, "last")
    return [f"{name} = {value(build, scope, type_)};", store(build, scope, name)]


def real_arithmetic(build, scope):
    build.uses("real data")
    type_ = build.pick(*REALS)
    # Not exact, so nothing reads it again.
    out, f = table(build, type_, room(scope.extents), True, stem="real"), "f" * (type_ == "float")
    a, b = (read(build, scope, [type_]) for _ in range(2))
    call = "std::{}".format if build.is_cpp else f"{{}}{f}".format
    formula = build.pick(
        f"{a} * 0.3{f} + {b} / 7",
        f"{call('sqrt')}({call('fabs')}({a}) + 1) * {b}",
        f"{call('fmax')}({a}, {b}) * {build.constant(type_=type_)}",
        f"{call('exp')}({a} / 32) + {call('floor')}({call('fabs')}({b}))",
        f"pow({leaf(build, scope)} & 7, 2) + sqrt({leaf(build, scope)} & 15)",
    )
    return [f"{out}[{own_index(scope)}] = {formula};"]


def inner_sum(build, scope):
    build.uses("inner sequential loop")
    name = build.name("sum")

    def step(inner):
        term = value(build, inner, "int")
        return [build.pick(f"{name} += {term};", f"{name} = ({name} * 3 + {term}) % 101;")]

    return [f"int {name} = 0;", *loop(build, scope, step), store(build, scope, name)]


def inner_search(build, scope):
    build.uses("inner loop with a break")
    name = build.name("found")

    def step(inner):
        return block(f"if ({read(build, inner)} > 40)", [f"{name} = {inner.counters[-1].name};", "break;"])

    return [f"int {name} = -1;", *loop(build, scope, step), store(build, scope, name)]


def scratch(build, scope):
    name, k, length = build.name("work"), build.name("s"), "4"
    place = build.pick("inside", "before", "parameter", "parameter")
    build.uses("scratch parameter" if place == "parameter" else "local scratch")
    if place == "parameter":
        length = free_size(scope)
        name = pointer(build, "int", room([length]), True, stem="work")
    elif place == "before":
        build.before.append(f"int {name}[4];")
    inner, total = Scope((*scope.counters, Counter(k, length)), scope.values), build.name("mixed")
    head = f"for (int {k} = 0; {k} < {length}; {k}++)"
    return [
        *[f"int {name}[4];"] * (place == "inside"),
        *block(head, [f"{name}[{k}] = {value(build, inner, 'int')};"]),
        f"int {total} = 0;",
        *block(head, [f"{total} = ({total} * 2 + {name}[{length} - 1 - {k}]) % 101;"]),
        store(build, scope, total),
    ]


def row_pointer(build, scope):
    build.uses("row pointer")
    out, row = pointer(build, "int", room(scope.extents), True), build.name("row")
    start = flattened([*(counter.name for counter in scope.counters[:-1]), "0"], scope.extents)
    return [
        f"int *{row} = {out} + {start};",
        f"{row}[{scope.counters[-1].name}] = {value(build, scope, 'int')};",
    ]


def whole_struct(build, scope):
    (cells, struct), copy = records(build, "int", room(scope.extents), True), build.name("copy")
    element = f"{cells}[{own_index(scope)}]"
    change = f"{copy}.pair[{leaf(build, scope)} & 1] = {made_small('int', f'{copy}.tag + {integer(build, scope)}')};"
    if build.is_cpp and build.chance(0.5):
        build.uses("reference")
        return [f"auto &{copy} = {element};", change]
    return [f"{struct} {copy} = {element};", change, f"{element} = {copy};"]


MAP_PATTERNS = (
    *(plain, guarded, skipping, switching, private_scalar, live_value, real_arithmetic),
    *(inner_sum, inner_search, scratch, scratch, row_pointer, whole_struct),
)
