"""Statements whose reads and writes happen in other functions."""

from soundness import storage
from soundness.scalar_patterns import emit, scalar


def call_chain(draft, depth):
    """The effect lies one to three calls down."""
    name, state = draft.name("step"), draft.name("state")
    body = draft.choose(
        {
            "pure function": ["return x * x + to[at + 16];", "if (x < 0) return -x;\nx += 2;\nreturn x;"],
            "function that writes through a pointer": ["to[at] = x;\nreturn x;", "to[at] += x;\nreturn 0;"],
            "function that reads a global": f"return x + {state};",
            "function that adds to a global": f"{state} += x;\nreturn x;",
            "static local": "static int kept;\nkept = x;\nreturn kept + 1;",
        },
        {
            "static local": [
                "static int seed = 1;\nseed = seed * 5 + x;\nreturn seed;",
                "static int last;\nint before = last;\nlast = x;\nreturn before;",
            ],
            "function that changes a global": [
                f"{state} += x;\nreturn {state};",
                f"if (x > 0) {state} = x;\nreturn x;",
                f"if (x > 2) return {state};\n{state} = x;\nreturn {state};",
            ],
            "function that writes a neighbour": [
                *("to[at + 1] = to[at] + x;\nreturn x;", "to++;\nto[at] = to[at - 1];\nreturn x;"),
                *("at /= 2;\nto[at] = x;\nreturn x;", "*to = x;\nreturn to[at];"),
            ],
            "recursion": f"to[at] = x;\nreturn at > 0 ? {name}(to, at - 1, x) : 0;",
        },
    )
    if state in body:
        draft.define(f"static int {state} = 1;")
    draft.define(
        f"{draft.pick('', 'static ', 'static inline ')}int {name}(int* to, int at, int x) {{\n{body}\n}}"
    )
    for _ in range(draft.pick(0, 1, 2)):
        draft.uses("calls through several levels")
        callee, name = name, draft.name("step")
        arguments = draft.pick("to, at, x", "to + 1, at, x", "to, at + 1, x - 1")
        draft.define(f"static int {name}(int* to, int at, int x) {{\nreturn {callee}({arguments});\n}}")
    emit(draft, depth, f"@out = {name}(@a, @i, @v);", a=draft.pointer())


def output_parameter(draft, depth):
    name = draft.name("update")
    effect = draft.choose(
        {"output parameter": ["@r = x * 2;", "@r += x;", "if (x > @r) @r = x;"]},
        {
            "near miss of an output parameter": [
                "if (x > 0) @r = x;",
                "@r = x - @r;",
                "if (x < 0) return;\n@r = x;",
            ]
        },
    )
    head, result, argument = draft.choose(
        {"pointer parameter": (f"static void {name}(int* result, int x)", "*result", "&@s")},
        cpp={
            "reference parameter": (f"static void {name}(int& result, int x)", "result", "@s"),
            "template": (f"template <class T> void {name}(T& result, int x)", "result", "@s"),
            "parameter by value": (f"template <class T> void {name}(T result, int x)", "result", "@s"),
        },
    )
    draft.define(f"{head} {{\n{effect.replace('@r', result)}\n}}")
    target = (
        scalar(draft, depth, "s")
        if draft.chance(0.7)
        else storage.array(draft).format(draft.levels[depth].counter.name)
    )
    is_read = "x * 2" in effect or draft.risky()
    emit(
        draft,
        depth,
        f"{name}({argument}, @v);" + "\n@out = @s;" * is_read,
        s=target,
    )


def helper_with_a_loop(draft, depth):
    """The helper's loop gets a verdict too, which this call may refute."""
    name = draft.name("scale")
    element = draft.choose({"helper with a loop": "int"}, cpp={"template": "T"})
    head = "template <class T> void" if element == "T" else draft.pick("void", "static void")
    draft.define(
        f"{head} {name}({element}* to, const {element}* from, int count) {{\n"
        "for (int at = 0; at < count; at++) {\nto[at] = from[at] * 2 + 1;\n}\n}"
    )
    arguments = draft.choose(
        {
            "call that does not overlap": [
                *("@a + @i * m, @b, m", "@a + @i * m, @a + @i * m, m", "@a + 8 * @i + 4, @a + 8 * @i, 4")
            ]
        },
        {
            "call that overlaps": [
                *("@a + @i * m + 1, @a + @i * m, m", "@a + @i, @b, m", "@a + @i * m, @a, m"),
                *("@a + @i * m, @b, m + 1", "@a + 8 * @i + 3, @a + 8 * @i, 4"),
            ]
        },
    )
    emit(draft, depth, f"{name}({arguments});", a=draft.pointer(), b=draft.pointer())


def method(draft, depth):
    body = draft.choose(
        {"method": ["return x * gain;", "data[at] = x * gain;\nreturn x;", "this->memory += x;\nreturn x;"]},
        {
            "method with state": [
                "memory = memory / 2 + x;\nreturn memory;",
                "int before = this->memory;\nmemory = x;\nreturn before;",
                "data[at] = data[at + gain] + x;\nreturn x;",
                "if (x > 0) gain = x & 3;\nreturn x * gain;",
            ]
        },
    )
    name, type_ = (
        draft.name("filter"),
        draft.name("Filter"),
    )
    called = draft.pick("apply", "operator()")
    draft.define(
        f"struct {type_} {{\nint gain;\nint memory;\nint* data;\n"
        f"int {called}(int at, int x) {{\n{body}\n}}\n}};"
    )
    draft.parameter(f"{type_}& {name}", f'{type_} {name} = {{1, 0, input_ints("{name}")}};', name=name)
    if draft.chance(0.3):
        draft.add(draft.random.randrange(depth + 1), f"{type_} {name}_copy = {name};")
        name += "_copy"
    emit(draft, depth, f"@out = {name}{'.apply' * (called == 'apply')}(@i, @v);")


def closure(draft, depth):
    name, state, array = draft.name("visit"), draft.name("captured"), draft.pointer()
    capture, suffix, body = draft.choose(
        {
            "lambda": [
                *(("=", "", "return x + @s;"), ("&", "", "@a[at] = x;\nreturn @s;")),
                *(("&", "", "@s += x;\nreturn x;"), ("&@s", "", "@s = x;\nreturn @s * 2;")),
            ]
        },
        {
            "lambda with state": [
                *(("&", "", "@s += x;\nreturn @s;"), ("=", " mutable", "@s += x;\nreturn @s;")),
                *(("@a", "", "@a[at + 1] = @a[at];\nreturn x;"), ("&", "", "if (x > 0) @s = x;\nreturn @s;")),
                ("&kept = @s", "", "kept = kept * 2 + x;\nreturn x;"),
            ]
        },
    )
    text = f"auto {name} = [{capture}](int at, int x){suffix} {{\n{body}\n}};"
    draft.add(0, f"int {state} = 1;")
    draft.add(draft.pick(0, 0, depth), text.replace("@s", state).replace("@a", array))
    draft.results.append(state)
    if draft.chance(0.3):
        draft.define("template <class F> int invoke(F& f, int at, int x) {\nreturn f(at, x);\n}")
        emit(draft, depth, f"@out = invoke({name}, @i, @v);")
    else:
        emit(draft, depth, f"@out = {name}(@i, @v);")


def library_call(draft, depth):
    text = draft.choose(
        {
            "standard algorithm": [
                *("std::fill(@a + 4 * @i, @a + 4 * @i + 4, @v);", "std::swap(@a[2 * @i], @a[2 * @i + 1]);"),
                "std::copy(&@w, &@w + 2, @a + 2 * @i);",
            ]
        },
        {
            "near miss of a standard algorithm": [
                *("std::fill_n(@a + 2 * @i, 3, @v);", "std::swap(@a[@i], @a[@i + 1]);"),
                "std::copy(@a + 2 * @i, @a + 2 * @i + 2, @a + 2 * @i + 2);",
            ],
            "push_back": "if (@data) @c.push_back(@v);",
        },
    )
    emit(draft, depth, text, a=draft.pointer(), c=storage.vector(draft, "0") if "@c" in text else "")
