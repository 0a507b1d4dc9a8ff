"""Code that misleads an analysis which follows values or names carelessly."""

import re

from soundness.expressions import indices
from soundness.scalar_patterns import emit, scalar
from soundness.storage import BUFFER, POINT, vector


def affine_subscripts(draft, depth):
    """Two accesses with arbitrary coefficients, which may or may not look like rows and columns."""
    counters = [counter.name for counter in draft.counters(depth)]
    factors = [draft.pick("0", "1", "1", "2", "3", "-1", "4", "8", "16", "n", "m", "2 * m") for _ in counters]

    def subscript():
        if draft.chance(0.25):
            draft.random.shuffle(factors)
        terms = [f"{factor} * (int){name}" for factor, name in zip(factors, counters, strict=True)]
        return " + ".join((*terms, draft.pick("0", "0", "1", "2", "4", "-1", "8", "16", "m", "n")))

    draft.uses("affine subscripts")
    source = draft.pick(f"@a[{subscript()}]", f"@a[{subscript()}]", "@v")
    text = f"@a[{subscript()}] = {source} + 1;"
    draft.could_break.add("row-in-bounds")
    draft.has_open_sizes |= bool(re.search(r"\b[nm]\b", text))
    emit(draft, depth, text, a=draft.pointer())


def guarded_subscripts(draft, depth):
    text = draft.choose(
        {
            "guard that separates accesses": [
                "if (@i < 3) @a[@i + 3] = @a[@i] + 1;",
                "if (@i % 2) @a[@i] = @a[@i - 1] + 1;",
                "if (@i == 0) @a[16] = @v;",
                "@a[@i + 16] = @a[@i < 2 ? 0 : 1] + 1;",
            ]
        },
        {
            "guard that does not separate accesses": [
                "if (@i <= 3) @a[@i + 3] = @a[@i] + 1;",
                "if (@i < 2) {\n@a[@i] = @v;\n} else {\n@a[@i - 2] = @w;\n}",
                "if (!(@i > 1 && @i < 4)) @a[@i / 4] += @a[@i] + 1;",
                "if (@i == 1 || @data) @a[16] = @v;",
                "if (((int)@i - 4) % 2 == -1) @a[16] = @v;",
                "if (@i * 0.5 < 1) @a[16] = @v;",
                "if (@i & 2) @a[16] = @v;",
                "switch (@i) {\ncase 1:\n@a[0] = 1;\ncase 2:\n@a[1] = @v;\nbreak;\n}",
            ],
            "clamped or rounded subscript": [
                "@a[@i] = @a[@i > 0 ? @i - 1 : 0] + 1;",
                "@a[@i < 2 ? @i : 2] = @v;",
                "@a[abs((int)@i - 2)] = @v;",
                "@a[((int)@i - 2) % 3 + 3] = @v;",
                "@a[(2 * (int)@i - 3) / 2 + 3] = @v;",
                "@a[(int)(@i * 0.6f)] = @v;",
                "@a[(@i + 1) % n] = @a[@i] + 1;",
                "@a[@i | 1] = @v;",
                "@a[@i + !@i] = @v;",
                "@a[~(int)@i + 8] = @a[@i] + 1;",
            ],
        },
    )
    emit(draft, depth, text, 0, a=draft.pointer())


def offset_from_earlier_code(draft, depth):
    """The loop is parallel exactly if the code before it leaves the offset at 0."""
    draft.define("static void bump(int* counter) {\n++*counter;\n}")
    draft.define(POINT)
    text = draft.choose(
        {
            "offset that stays zero": [
                "int @k = 1;\n@k--;",
                "int @k = -1;\nbump(&@k);",
                "int @k = 0;\n{\nint @k = 1;\n@k++;\n}",
                "int @k = 0;\n(void)sizeof(@k++);",
            ]
        },
        {
            "offset changed before the loop": [
                "int @k = 0;\nif (n > 4) @k = 1;",
                "int @k = 0;\nbump(&@k);",
                "int @k = 0;\nint* @p = &@k;\n@p[0] = 1;",
                "int @k = 0;\nint @p = 0;\n*(n > 4 ? &@k : &@p) = 1;",
                "int @k = 0;\nint* @p[2] = {&@k, &@k};\n*@p[n & 1] = 1;",
                "int @k = 0;\nwhile (@k * @k < m) {\n@k++;\n}",
                "int @k = 0;\nfor (int q = 0; q < m; q++) {\nif (@index[q] > 1) break;\n@k = 1;\n}",
                "int @k = 0;\nfor (@k = -2; @k < 0; @k += 3) {\n}",
                "int @k = 0;\nint @p = 1;\nmemcpy(&@k, &@p, sizeof(int));",
                "int @k = 0;\n(void)(n > 4 && ++@k);",
                "int @k = @a[40] & 1;\n@a[40]++;\n@k -= @a[40] & 1;\n@k *= @k;",
                "int @p[2] = {0, 0};\n@p[n & 1] = 1;\nint @k = @p[0];",
                "struct Point @p = {0, 0};\n((int*)&@p)[1] = 1;\nint @k = @p.y;",
                "int @k = 0;\nvoid (*@p)(int*) = bump;\n@p(&@k);",
                "int @k = 0;\nif (n > 4) goto @p;\n@k = 1;\n@p:;",
                "int @k = 0;\nswitch (n & 1) {\ncase 1:\n@k = 1;\ndefault:\nbreak;\n}",
            ]
        },
    )
    offset, array = draft.name("offset"), draft.pointer()
    blanks = {"@k": offset, "@p": draft.name("other"), "@a": array, "@index": indices(draft)}
    for blank, filling in blanks.items():
        text = text.replace(blank, filling)
    draft.add(0, text)
    emit(draft, depth, "@a[@i] = @a[@i + @k] + 1;", 0, a=array, k=offset)


def hidden_alias(draft, depth):
    """Both names reach one buffer, a step apart, by a route that the source shows."""
    draft.define(BUFFER)
    draft.define("static void point_at(int** pointer, int* target) {\n*pointer = target;\n}")
    text = draft.choose(
        {
            "alias through memory": [
                "struct Buffer @t = {n, @target};\nint* @p = @t.data;",
                "struct Buffer @t = {n, @b};\nstruct Buffer* @t_ = &@t;\n"
                "@t_->data = @target;\nint* @p = @t.data;",
                "int* @t[2] = {@b, @target};\nint* @p = @t[1];",
                "int* @t[2];\nfor (int q = 0; q < 2; q++) {\n@t[q] = @target;\n}\nint* @p = @t[n & 1];",
                "int* @p = @b;\npoint_at(&@p, @target);",
                "@rows[1] = @target;\nint* @p = @rows[1];",
                "@rows[0] = @target;\n@rows[1] = @rows[0];\nint* @p = @rows[n & 1];",
            ],
            "alias through a cast": [
                "int* @p = (int*)(void*)(@target);",
                "int* @p = (int*)((char*)(@target) + 0);",
                "int* @p = (int*)((size_t)(@target) | 0);",
            ],
            "alias on some paths": [
                "int* @p = @b;\nif (n > 4) @p = @target;",
                "int* @p = @b;\nfor (int q = 4; q < n; q++) {\n@p = @target;\n}",
            ],
        },
        cpp={
            "alias through a library type": [
                "std::vector<int*> @t(2);\n@t[0] = @target;\nint* @p = @t[0];",
                "std::span<int> @t(@target, 16);\nint* @p = @t.data();",
                "std::pair<int*, int> @t = {@target, 1};\nauto [@p, @t_] = @t;",
                "int* @p = @b;\nauto @t = [&]() {\n@p = @target;\n};\n@t();",
                "int* @p = @b;\nint*& @t = @p;\n@t = @target;",
            ]
        },
    )
    array, alias = draft.pointer(), draft.name("alias")
    rows = draft.pointer("rows", "input_rows", "int**") if "@rows" in text else ""
    target = f"{array} + {int(draft.risky())}"
    blanks = {
        "@target": target,
        "@rows": rows,
        "@t": draft.name("holder"),
        "@p": alias,
        "@b": draft.pointer(),
    }
    for blank, filling in blanks.items():
        text = text.replace(blank, filling)
    draft.add(0, text)
    emit(draft, depth, "@p[@i] = @a[@i] + 1;", 0, a=array, p=alias)


def implicit_call(draft, depth):
    """C++ that runs code, or picks which code, where the text shows no call."""
    state, type_ = draft.name("state"), draft.name("Thing")
    definition, text = draft.choose(
        {
            "constructor or destructor": [
                ("struct @T {\n@T(int x) {\n@EFFECT\n}\n};", "@T @o(@v);"),
                ("struct @T {\nint x;\n~@T() {\n@EFFECT\n}\n};", "@T @o = {@w};"),
                ("struct @T {\n@T(int x) {\n@EFFECT\n}\n};\nvoid take@T(@T thing) {\n}", "take@T(@w);"),
                (
                    "struct @T {\nint x;\n@T() : x(1) {\n}\n@T(const @T& o) : x(2) {\n@EFFECT\n}\n};",
                    "@T @o;\n@T @o_ = @o;",
                ),
                (
                    "int next@T(int x) {\n@EFFECT\nreturn x;\n}\nstruct @T {\nint id = next@T(1);\n};",
                    "@T @o;",
                ),
            ],
            "overloaded operator": [
                ("struct @T {\nvoid operator+=(int x) {\n@EFFECT\n}\n};", "@T @o;\n@o += @v;"),
                ("struct @T {\nvoid operator=(int x) {\n@EFFECT\n}\n};", "@T @o;\n@o = @v;"),
                (
                    "struct @T {\nint x;\noperator int() {\n@EFFECT\nreturn x;\n}\n};",
                    "@T @o = {1};\n@out = @o + 1;",
                ),
            ],
            "overload or specialisation": [
                ("void f@T(float x) {\n}\nvoid f@T(int x) {\n@EFFECT\n}\nvoid f@T(long x) {\n}", "f@T(@w);"),
                (
                    "template <class T> void f@T(T x) {\n}\ntemplate <> void f@T<int>(int x) {\n@EFFECT\n}",
                    "f@T(@w);",
                ),
                ("int g@T(int x) {\n@EFFECT\nreturn x;\n}\nvoid f@T(int x = g@T(1)) {\n}", "f@T();"),
                (
                    "struct @TBase {\nvoid f(int x) {\n}\n};\n"
                    "struct @T : @TBase {\nvoid f(int x) {\n@EFFECT\n}\n};",
                    "@T @o;\n@o.f(@w);",
                ),
                (
                    "struct @TBase {\nvirtual void f(int x) {\n}\n};\n"
                    "struct @T : @TBase {\nvoid f(int x) override {\n@EFFECT\n}\n};",
                    "@T @o;\n@TBase& @o_ = @o;\n@o_.f(@w);",
                ),
            ],
        }
    )
    effect = f"{state} = {state} * 3 + x;" if draft.risky() else f"{state} += x;"
    draft.define(f"int {state} = 1;")
    draft.define(definition.replace("@T", type_).replace("@EFFECT", effect))
    emit(draft, depth, text, T=type_, o=draft.name("thing"))


def reference_trap(draft, depth):
    text = draft.choose(
        {
            "copy of an element": [
                "auto @r = @c[0];\n@r = @r * 2 + @v;",
                "int& @r = @c[@i];\n@r = @r * 2 + @v;",
                "@c.rbegin()[@i] = @v;",
            ]
        },
        {
            "reference to an element": [
                "auto& @r = @c[0];\n@r = @r * 2 + @v;",
                "auto&& @r = @c.back();\n@r = @r * 2 + @v;",
                "decltype(auto) @r = @c.front();\n@r = @r * 2 + @v;",
                "int& @r = @data ? @s : @c[@i];\n@r = @r * 2 + @v;",
                "(@data ? @s : @c[@i]) = @v;",
                "const int& @r = @s;\n@s += @v;\n@out = @r;",
                "const int& @r = std::max(@s, @c[@i]);\n@s += @v;\n@out = @r;",
                "@out = std::exchange(@s, @v);",
                "*std::next(@c.begin(), @i + 1) = @c[@i] + 1;",
                "std::for_each(@c.begin(), @c.begin() + 2, [&](int& x) { x = x * 2 + @i; });",
            ]
        },
    )
    shared = scalar(draft, depth, "s", live=1) if "@s" in text else ""
    emit(draft, depth, text, c=vector(draft), r=draft.name("r"), s=shared)
