"""Statements about arrays. In the texts, @v is a value and @out an element of this iteration's own."""

from soundness import storage
from soundness.expressions import (
    cell,
    guarded,
    indices,
    own_element,
    shared_element,
    subscript,
    value,
)
from soundness.scalar_patterns import emit, local


def elementwise(draft, depth):
    target = own_element(draft, depth)
    source = shared_element(draft, depth) if draft.risky() else draft.pick(target, "1")
    statement = f"{target} {draft.pick('=', '=', '+=')} {source} + {value(draft, depth)};"
    draft.add(depth, guarded(draft, depth, statement))


def free_subscripts(draft, depth):
    """Nothing is arranged here: whether these meet is left to chance."""
    if depth > 1 and draft.chance(0.6):
        grid = storage.grid(draft, draft.levels[depth].counter.extent)
        target, source = cell(draft, grid, depth), cell(draft, grid, depth)
    else:
        array = storage.array(draft)
        target, source = (array.format(subscript(draft, depth)) for _ in range(2))
    if draft.chance(0.4):
        source = draft.pick(shared_element, value)(draft, depth)
    draft.add(depth, guarded(draft, depth, f"{target} {draft.pick('=', '=', '+=', '*=')} {source} + 1;"))


def conditional_compilation(draft, depth):
    shift, array, i = draft.name("SHIFT"), storage.array(draft), draft.levels[depth].counter.name
    level = draft.pick(1, 2, 3)
    test = draft.pick(
        f"{shift}_LEVEL * 2 > 3", f"defined({shift}_LEVEL) && {shift}_LEVEL == 1", "defined NOTHING"
    )
    draft.uses("macro conditional")
    draft.define(
        f"#define {shift}_LEVEL {level}\n#if {test}\n#define {shift} 1\n#else\n#define {shift} 0\n#endif"
    )
    draft.add(depth, f"{array.format(i)} = {array.format(f'{i} + {shift}')} * 2;")


def strided(draft, depth):
    draft.parameter("int inc", "int inc = input_stride();", name="inc")
    text = draft.choose(
        {"stride": ["@a[@i * inc] = @v;", "@a[@i * inc] += @v;", "@a[2 * @i] = @a[2 * @i + 1];"]},
        {
            "near miss of a stride": [
                *(
                    "@a[@i * inc] = @a[(@i + 1) * inc];",
                    "@a[@i * inc] = @a[@i] + 1;",
                    "@a[@i] = @a[@i + inc];",
                ),
                *("@a[@i * (inc - inc)] = @v;", "@a[2 * @i] = @a[2 * @i + 2];"),
            ]
        },
    )
    if "@a[@i * inc] = @a[@i]" in text:
        # These are apart if the stride is at least the count, which no input is.
        draft.could_break.add("row-in-bounds")
        draft.has_open_sizes = True
    emit(draft, depth, text, a=draft.pointer())


def indirect(draft, depth):
    array = storage.array(draft)
    where = array.format(f"{indices(draft)}[{subscript(draft, depth)}]")
    text = draft.choose(
        {
            "gather": "@out = @bin;",
            "histogram": [
                "@bin++;",
                "@bin += @v;",
                "@bin = @bin + 2;",
                "if (@w > @bin) @bin = @w;",
                "@bin |= @v;",
            ],
        },
        {
            "scatter": ["@bin = @v;", "@bin = @i;"],
            "gather from what is written": "@own = @bin + 1;",
            "near miss of a histogram": [
                *("@out = @bin++;", "@bin = 2 * @bin + @v;", "@bin += @own;", "if (@bin < 3) @bin += @v;"),
                *("@bin = @own + 1;", "@bin += @v;\n@own *= 2;", "@bin++;\n@out = @own;"),
            ],
        },
    )
    emit(draft, depth, text, bin=where, own=array.format(draft.levels[depth].counter.name))


def scratch(draft, depth):
    name, home = draft.name("scratch"), draft.random.randrange(depth + 1)
    declarations = {
        "local array": f"int {name}[8] = {{0}};",
        "static local": f"static int {name}[8];",
        "malloc": f"int* {name} = (int*)malloc(8 * sizeof(int));\nmemset({name}, 0, 8 * sizeof(int));",
        "scratch from the caller": None,
    }
    containers = {
        "std::vector": f"std::vector<int> {name}(8);",
        "std::array": f"std::array<int, 8> {name} = {{}};",
    }
    if declaration := draft.choose(declarations, cpp=containers):
        draft.add(home, declaration)
    else:
        name, home = draft.pointer("scratch"), 0
    size = draft.pick("4", "m")
    fill, use = "for (int q = 0; q < @size; q++) {\n", "for (int q = 0; q < @size; q++) {\n@out += @t[q];\n}"
    text = draft.choose(
        {
            "scratch array": [
                fill + "@t[q] = @v + q;\n}\n" + use,
                "@t[0] = @v;\n@t[1] = @w;\n@out = @t[0] * @t[1];",
                "memset(&@t[0], 0, @size * sizeof(int));\n@t[1] += @v;\n" + use,
                "@t[0] = @v;\nfor (int q = 1; q < @size; q++) {\n@t[q] = @t[q - 1] + @w;\n}\n" + use,
            ]
        },
        {
            "near miss of a scratch array": [
                "for (int q = 1; q < @size; q++) {\n@t[q] = @v;\n}\n" + use + "\n@t[0] = @w;",
                "for (int q = 0; q < @size; q += 2) {\n@t[q] = @v;\n}\n" + use + "\n@t[1] = @w;",
                fill + "if (@if) @t[q] = @v;\n}\n" + use,
                fill + "@t[q] = @v;\n@out += @t[@size - 1 - q];\n}",
                fill + "@t[q] += @v;\n}\n" + use,
                "memset(&@t[0], 0, @size);\n@t[2] += @v;\n" + use,
                "for (int q = @i; q < @size; q++) {\n@t[q] = @v;\n@out += @t[q];\n}",
                "@t[@w & 3] = @v;\n@out = @t[1];",
                use + "\n" + fill + "@t[q] = @v;\n}",
            ]
        },
    )
    emit(draft, depth, text, t=name, size=size)
    if home < depth and draft.chance(0.4):
        draft.uses("live after the loop")
        draft.add_after(home, f"{own_element(draft, home)} = {name}[1];")


def row_pointer(draft, depth):
    """The pointer is taken one level out, as image code does."""
    if depth == 1:
        return elementwise(draft, depth)
    outer, inner = (draft.levels[at].counter for at in (depth - 1, depth))
    grid, row, other = storage.grid(draft, inner.extent), draft.name("row"), draft.name("row")
    draft.uses("row pointer")
    down, across = (draft.pick("", " + 1") if draft.risky() else "" for _ in range(2))
    draft.add(depth - 1, f"int* {row} = &{grid.pattern.format(outer.name, 0)};")
    draft.add(depth - 1, f"const int* {other} = &{grid.pattern.format(outer.name + down, 0)};")
    return emit(draft, depth, f"{row}[@i] = {other}[@i{across}] + @v;")


def buffer_swap(draft, depth):
    first = draft.pointer()
    second = draft.pick(first, f"{first} + 1") if draft.chance(draft.risk / 2) else draft.pointer()
    now, next_, kept = draft.name("now"), draft.name("next"), draft.name("kept")
    draft.add(0, f"int* {now} = {first};\nint* {next_} = {second};")
    swap = draft.choose(
        {"buffer swap": f"int* {kept} = {now};\n{now} = {next_};\n{next_} = {kept};"},
        {"near miss of a buffer swap": [f"{now} = {next_};", f"{now} = {next_};\n{next_} = {now};"]},
        cpp={"std::swap": f"std::swap({now}, {next_});"},
    )
    draft.add(depth, f"for (int q = 1; q < m; q++) {{\n{next_}[q] = {now}[q - 1] + {now}[q + 1];\n}}\n{swap}")


def whole_elements(draft, depth):
    """Copies of structs, bytes and blocks, where one access covers several others or a part of one."""
    draft.define(storage.POINT)
    text = draft.choose(
        {
            "struct copy": "struct Point @t = @p[@i];\n@t.x += @v;\n@p[@i] = @t;",
            "memcpy": "memcpy(@a + 2 * @i, &@w, 2 * sizeof(int));",
            "bytes of an int": "((unsigned char*)@a)[4 * @i] = @a[@i] + 1;",
        },
        {
            "near miss of a struct copy": [
                "@p[@i] = @p[@i + 1];",
                "struct Point @t = @p[@i + 1];\n@p[@i].y = @t.y;",
            ],
            "overlapping blocks": ["memcpy(@a + @i, &@w, 2 * sizeof(int));", "memset(@a + @i, @i, 5);"],
            "memory seen as two types": [
                "((unsigned char*)@a)[@i] = @a[@i] + 1;",
                "((int*)@p)[@i] = @p[@i].y;",
            ],
        },
    )
    points = draft.pointer("points", type_="struct Point*")
    emit(draft, depth, text, a=draft.pointer(), p=points, t=draft.name("point"))


def uncounted_loop(draft, depth):
    """A loop of its own, with no int counter in its header."""
    walks = {
        "pointer as counter": "for (int* q = @a; q < @a + m; q++) {\n@BODY\n}",
        "count down": "int @left = m;\nint* @q = @a;\nwhile (@left--) {\n@BODY\n@q++;\n}",
        "counter changed in the body": "int @left = 0;\nfor (@left = 0; @left < m; @left++) {\n"
        "int* q = @a + @left;\n@BODY\nif (@w > 0 && @left < 2) @left++;\n}",
        "bound changed in the body": "int @left = m;\nfor (int at = 0; at < @left; at++) {\n"
        "int* q = @a + at;\n@BODY\nif (*q > 2) @left--;\n}",
    }
    over_containers = {
        "range-for": "for (int& x : @c) {\n@BODY\n}",
        "range-for by value": "for (int x : @c) {\n@BODY\n}",
        "iterator loop": "for (auto q = @c.begin(); q != @c.end(); ++q) {\n@BODY\n}",
        "loop up to size()": "for (size_t at = 0; at < @c.size(); at++) {\nint& x = @c[at];\n@BODY\n}",
    }
    walk = draft.choose(walks, cpp=over_containers)
    whole = draft.pick(storage.vector, storage.span)(draft, "m") if "@c" in walk else draft.pointer()
    element = "x" if " x " in walk else "(*@q)" if "@q" in walk else "(*q)"
    bodies = ["@x = @x * 2 + 1;", "@s += @x;", "if (@x < 0) @x = @w;"]
    if draft.risky():
        bodies = ["@x += @c[1];", "@s += @x;\n@x = @s;", "@c[0] = @x;", "@s = @x - @s;"]
    text = walk.replace("@BODY", draft.pick(*bodies)).replace("@x", element)
    total = local(draft, depth, "total", live=1) if "@s" in text else ""
    emit(draft, depth, text, 0, a=whole, c=whole, s=total, left=draft.name("left"), q=draft.name("walker"))
