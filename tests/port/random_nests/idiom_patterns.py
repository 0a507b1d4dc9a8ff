"""Loop bodies whose text is harder to carry into a kernel than their logic."""

from port.random_nests.arrays import pointer, room
from port.random_nests.builder import block
from port.random_nests.map_patterns import own_index
from port.random_nests.values import condition, leaf, read, store, value


def commented(build, scope):
    """OpenCL's kernels become one string, in which a comment or a quote could swallow the rest."""
    build.uses("comment")
    comment = build.pick("// it's \"odd\", (isn't it", "/* a ) and a // */", "// 100% \\n of {them")
    character = build.pick("'a'", "'\"'", "'\\\\'", "')'", "'\\n'")
    return [comment, f"{store(build, scope, character)} // done"]


def named_types(build, scope):
    build.uses("typedef and enum")
    alias, low, name = build.name("level_t") + "@", build.name("LOW") + "@", build.name("e")
    build.define(f"typedef {build.pick('short', 'long long', 'char', 'unsigned')} {alias};")
    build.define(f"enum {{ {low} = -2, AFTER_{low} }};")
    return [
        f"{alias} {name} = ({alias})({leaf(build, scope)} & 63);",
        store(build, scope, f"{name} * AFTER_{low} + (int)sizeof {name} - {low}"),
    ]


def optional_array(build, scope):
    build.uses("null pointer")
    given, name = pointer(build, "int", room(scope.extents), False), build.name("bias")
    build.before.append(f"const int *{name} = n % 2 ? {given} : NULL;")
    return [store(build, scope, f"({name} ? {name}[{own_index(scope)}] : 1)")]


def local_table(build, scope):
    name = build.name("taps")
    declaration = f"{build.pick('const ', 'static const ', '')}int {name}[2][2] = {{{{1, -2}}, {{5}}}};"
    use = store(build, scope, f"{name}[{leaf(build, scope)} & 1][1]")
    if build.chance(0.5):
        return [declaration, use]
    build.before.append(declaration)
    return [use]


def memory_calls(build, scope):
    build.uses("memcpy")
    count, index = f"2 * ({room(scope.extents)})", f"2 * ({own_index(scope)})"
    to, origin = pointer(build, "int", count, True), pointer(build, "int", count, False)
    if build.chance(0.5):
        return [f"memset({to} + {index}, 0, {build.pick('2 * ', '')}sizeof(int));"]
    return [f"memcpy(&{to}[{index}], {origin} + {index}, 2 * sizeof *{to});"]


def closure(build, scope):
    if not build.is_cpp:
        return shadowing(build, scope)
    name, capture = build.name("scaled"), build.pick("&", "=", "n")
    build.before.append(f"auto {name} = [{capture}](int x) {{ return x * 2 + n % 7; }};")
    return [store(build, scope, f"{name}({leaf(build, scope)})")]


def shadowing(build, scope):
    build.uses("shadowed name")
    name = build.name("twice")
    inner = block(
        "", [f"int steps = {name};", *block("", [f"int {name} = steps + 1;", store(build, scope, name)])]
    )
    return [f"int {name} = {value(build, scope, 'int')};", *inner, store(build, scope, f"{name} + steps")]


def halving(build, scope):
    name, count = build.name("rest"), build.name("bits")
    steps = block(f"while ({name} > 0)", [f"{name} >>= 1;", f"{count}++;"])
    return [f"int {name} = (int){read(build, scope)}, {count} = 0;", *steps, store(build, scope, count)]


def jumping(build, scope):
    label = f"skip_{build.name('label')}"
    return [f"if ({condition(build, scope)})", f"    goto {label};", store(build, scope), f"{label}:;"]


IDIOM_PATTERNS = (
    commented,
    named_types,
    optional_array,
    local_table,
    memory_calls,
    closure,
    shadowing,
    halving,
    jumping,
)
