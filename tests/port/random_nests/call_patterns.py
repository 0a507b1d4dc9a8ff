"""Loop bodies that call helper functions."""

from port.random_nests.arrays import pointer, records, room
from port.random_nests.map_patterns import own_index
from port.random_nests.values import leaf, store, value


def _helper(build, stem, signature, body):
    name = build.name(stem) + "@"
    build.define(f"{build.pick('static ', 'static inline ', '')}{signature.format(name)} {{ {body} }}")
    return name


def reads_through_pointer(build, scope):
    build.uses("helper with a pointer")
    array, index = pointer(build, "int", room(scope.extents), False), own_index(scope)
    body = build.pick(
        "return from[at] - from[at + 1];",
        "int sum = 0; for (int k = 0; k < 3; k++) sum += from[at + k]; return sum;",
        "if (at == 0) return 0; return from[at - 1];",
    )
    helper = _helper(build, "window", "int {}(const int *from, int at)", body)
    arguments = build.pick(f"{array}, {index}", f"{array} + {index}, 1", f"&{array}[{index}], 0")
    return [store(build, scope, f"{helper}({arguments})")]


def writes_through_pointer(build, scope):
    build.uses("helper with a pointer")
    array, local = pointer(build, "int", room(scope.extents), True), build.name("got")
    if build.is_cpp and build.chance(0.5):
        build.uses("reference")
        helper, address = _helper(build, "put", "void {}(int &to, int x)", "to = (to + x) % 101;"), ""
    else:
        helper, address = _helper(build, "put", "void {}(int *to, int x)", "*to = (*to + x) % 101;"), "&"
    # One helper with both a thread's own memory and an array, which OpenCL keeps apart.
    return [
        f"int {local} = 1;",
        f"{helper}({address}{local}, {value(build, scope, 'int')});",
        f"{helper}({address}{array}[{own_index(scope)}], {local});",
    ]


def takes_struct(build, scope):
    build.uses("helper with a struct")
    cells, struct = records(build, "short", room(scope.extents), False)
    element = f"{cells}[{own_index(scope)}]"
    if build.chance(0.5):
        helper = _helper(
            build, "weigh", f"int {{}}({struct} c)", "c.tag /= 2; return c.value * c.weight + c.tag;"
        )
        return [store(build, scope, f"{helper}({element})")]
    helper = _helper(build, "weigh", f"int {{}}(const {struct} *c)", "return c->pair[1] - c->tag;")
    return [store(build, scope, f"{helper}(&{element})")]


def takes_view(build, scope):
    build.uses("helper with a struct")
    struct, view = f"struct {build.name('view')}@", build.name("view")
    build.define(f"{struct} {{ const int *data; int bias; }};")
    build.before.append(f"{struct} {view} = {{{pointer(build, 'int', room(scope.extents), False)}, n % 5}};")
    if build.chance(0.5):
        helper = _helper(build, "look", f"int {{}}({struct} v, int at)", "return v.data[at] + v.bias;")
        return [store(build, scope, f"{helper}({view}, {own_index(scope)})")]
    helper = _helper(build, "look", f"int {{}}(const {struct} *v, int at)", "return v->data[at] + v->bias;")
    return [store(build, scope, f"{helper}(&{view}, {own_index(scope)})")]


def calls_in_depth(build, scope):
    build.uses("helper that reads a global")
    weights = build.name("weights") + "@"
    build.define(f"static {build.pick('const ', '')}int {weights}[4] = {{3, -1, 4, 2}};")
    inner = _helper(build, "tap", "int {}(int x)", f"return {weights}[x & 3];")
    outer = _helper(build, "both", "int {}(int x, int y)", f"return x > y ? {inner}(x) : {inner}(y) + 1;")
    return [store(build, scope, f"{outer}({leaf(build, scope)}, {leaf(build, scope)})")]


def calls_method(build, scope):
    if not build.is_cpp:
        return calls_in_depth(build, scope)
    build.uses("helper method")
    struct, name = build.name("Ramp") + "@", build.name("ramp")
    build.define(f"struct {struct} {{ int gain, bias; int of(int x) const {{ return x * gain + bias; }} }};")
    build.pass_in(f"const {struct} &{name}", f"{struct}{{3, n}}")
    return [store(build, scope, f"{name}.of({leaf(build, scope)})")]


CALL_PATTERNS = (
    *(reads_through_pointer, writes_through_pointer, takes_struct, takes_view, calls_in_depth, calls_method),
)
