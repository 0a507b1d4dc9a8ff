"""Statements about scalars. Each pattern is drawn either as it is safe, or as a near miss of that."""

from soundness.expressions import condition, data_test, guarded, own_element, read_only, subscript, value

_TOTALS = "struct Totals {\nint sum;\nint other;\n};"


def local(draft, depth, stem, type_="int", first="0", live=0.5):
    """A variable declared outside the loop at `depth`, and perhaps read when that loop is over."""
    name, home = draft.name(stem), draft.random.randrange(depth)
    is_set_again = home > 0 and draft.chance(0.4)
    draft.add(0 if is_set_again else home, f"{type_} {name} = {first};")
    if is_set_again:
        draft.add(home, f"{name} = {first};")
    if draft.chance(live):
        draft.uses("live after the loop")
        if home == 0 or (is_set_again and draft.chance(0.3)):
            draft.results.append(name)
        else:
            draft.add_after(home, f"{own_element(draft, home)} = {name};")
    return name


def scalar(draft, depth, stem, first="0", live=0.5):
    """An int that the loop at `depth` shares, wherever it is kept."""
    kind = "local"
    if draft.chance(0.35):
        kinds = ("global", "scalar behind a pointer", "struct field", "pointer to a local")
        kind = draft.choose({one: one for one in kinds}, cpp={"reference parameter": "reference"})
    name = draft.name(stem)
    if kind == "global":
        draft.define(f"int {name} = {first};")
        return name
    if kind == "scalar behind a pointer":
        return f"(*{draft.pointer(stem)})"
    if kind == "struct field":
        draft.define(_TOTALS)
        draft.add(0, f"struct Totals {name} = {{{first}, 0}};")
        draft.results.append(f"{name}.{draft.pick('sum', 'sum', 'other')}")
        return f"{name}.sum"
    if kind == "pointer to a local":
        target = local(draft, 1, stem, "int", first, live)
        draft.add(0, f"int* {name} = &{target};")
        return f"(*{name})"
    if kind == "reference":
        return draft.parameter(f"int& {name}", f'int& {name} = *input_ints("{name}");', name=name)
    return local(draft, depth, stem, "int", first, live)


def emit(draft, depth, text, guard=0.25, **known):
    """Fills in only the blanks that `text` has, so that the nest gets no array that it does not use."""
    makers = {"@out": own_element, "@v": value, "@w": read_only, "@if": condition, "@data": data_test}
    known = {f"@{name}": filling for name, filling in known.items()}
    known["@i"] = draft.levels[depth].counter.name
    for blank in sorted({*makers, *known}, key=lambda blank: (-len(blank), blank)):
        if blank in text:
            text = text.replace(blank, known[blank] if blank in known else makers[blank](draft, depth))
    draft.add(depth, guarded(draft, depth, text, guard))


def reduction(draft, depth):
    draft.define("#define MAX(a, b) ((a) > (b) ? (a) : (b))")
    text = draft.choose(
        {
            "sum": ["@s += @v;", "@s = @s + @v;", "@s = @v + @s - @w;", "@s -= @v;", "@s += @v;\n@s -= @w;"],
            "product": ["@s *= @v | 1;", "@s = (@v | 1) * @s;"],
            "count": ["if (@data) @s++;", "@s += @v > 0;"],
            "minimum": ["if (@v < @s) @s = @v;", "@s = @s < @v ? @s : @v;"],
            "maximum": ["if (@s <= @v) @s = @v;", "@s = MAX(@s, @v);"],
            "logical reduction": [
                "@s = @s && @v > -8;",
                "@s = @s || @v > 7;",
                "@s |= @v;",
                "@s ^= @v;",
                "@s &= @v;",
            ],
            "flag": ["if (@data) @s = 1;", "if (@data) @s = 0;"],
        },
        {
            "near miss of a sum": [
                *("@s = @v - @s;", "@s = 2 * @s + @v;", "@s += @s + @v;", "@s += @v;\n@s *= 3;"),
                *(
                    "@s += @v;\n@s ^= @w;",
                    "@s = (@s + @v) / 2;",
                    "@s += @s * @v + 1;",
                    "@s = (@s + @v) * @w;",
                ),
                *("if (@s < 6) @s += @v;", "@s += @v;\nif (@data) @s = 0;", "@s = @s > 0 ? @s + @v : @v;"),
                *(
                    "@s = MAX(@s + @v, 0);",
                    "@s = (@s + @v) % 7;",
                    "@s = -@s + @v;",
                    "@s = (@s << 1) | (@v & 1);",
                ),
            ],
            "running total that is read": [
                *("@s += @v;\n@out = @s;", "@out = (@s += @v);", "@s += @v;\nif (@s > 3) @out = 1;"),
                *("if (@data) @out = @s++;", "if (@v > @s) @s = @v;\n@out = @s;"),
            ],
            "near miss of a maximum": [
                *("if (@v > @s) @s = @w;", "if (@v > @s) @s = @v + 3;", "if (@v > @s) @s += @v;"),
                *("if (@v != @s) @s = @v;", "@s = @v > @s ? @v : @w;", "@s = MAX(@s, @v) - 1;"),
                *("if (@v > @s) {\n@s = @v;\n@out = 1;\n}", "if (@v > @s) @s = @v;\nif (@w < @s) @s = @w;"),
                *("if (@v > @s) {\n@s = @v;\n} else {\n@out = 1;\n}", "if (@v > @s || @data) @s = @v;"),
                "if (abs(@v) > abs(@s)) @s = @v;",
            ],
            "near miss of a logical reduction": [
                *("@s = !@s && @v > 0;", "@s = (@s || @v > 3) && @w > 0;", "@s = (@s | @v) & @w;"),
                *("@s = @s && (@out = @v) > 0;", "@s = @s || (@out = @v) > 0;"),
            ],
            "near miss of a flag": [
                *(
                    "if (@data) @s = 1;\nif (@w > 4) @s = 2;",
                    "if (@data) @s = @i;",
                    "if (@data) @s = !@s;\n@s += @v;",
                ),
                "if (@data) @s = 1;\n@out = @s;",
            ],
        },
        cpp={"std::min and std::max": ["@s = std::max<int>(@s, @v);", "@s = std::min(@w, @s);"]},
    )
    emit(draft, depth, text, s=scalar(draft, depth, "total", draft.pick("0", "1"), live=0.9))


def converting_reduction(draft, depth):
    """Whether it commutes depends on the types alone."""
    type_, text = draft.choose(
        {
            "floating-point reduction": [
                ("float", "@s += @half;"),
                ("double", "if (@half > @s) @s = @half;"),
            ],
            "narrow sum": [("unsigned char", "@s += @v;"), ("short", "@s = @s + @v * 9000;")],
        },
        {
            "reduction through a lossy conversion": [
                *(("int", "@s += @half;"), ("int", "@s = @s + @half;"), ("int", "@s *= @half;")),
                *(
                    ("signed char", "if (@w * 50 > @s) @s = @w * 50;"),
                    ("unsigned char", "if (@w < @s) @s = @w;"),
                ),
                *(("bool", "@s += @w % 2;"), ("bool", "@s -= @w & 1;"), ("bool", "@s ^= @w & 3;")),
                *(("int", "@s = (unsigned char)@s + @w * 40;"), ("float", "@s = (int)@s + @half;")),
            ]
        },
    )
    draft.parameter("const float* halves", 'float* halves = input_halves("halves");', name="halves")
    total = local(draft, depth, "total", type_, "1", live=1)
    emit(draft, depth, text, s=total, half=f"halves[{subscript(draft, depth)}]")


def two_scalars(draft, depth):
    text = draft.choose(
        {"two reductions": ["@s += @v;\nif (@v > @t) @t = @v;", "@t = @v;\n@s += @t * @t;"]},
        {
            "position of the maximum": "if (@v > @s) {\n@s = @v;\n@t = @i;\n}",
            "scalars that feed each other": [
                *(
                    "@s += @v;\n@t += @s;",
                    "@out = @t;\n@t = @s;\n@s = @v;",
                    "@t = @s + @v;\n@s = @t;\n@out = @t;",
                ),
                *("@t = @s;\n@s += @v;", "@s = @t + @v;\n@t = @s - @w;"),
            ],
        },
    )
    emit(draft, depth, text, s=scalar(draft, depth, "s", live=0.9), t=scalar(draft, depth, "t"))


def temporary(draft, depth):
    text = draft.choose(
        {
            "private scalar": ["@t = @v;\n@out = @t * @t;", "@t = @v;\n@t += @w;\n@out = @t;"],
            "written on every path": [
                "if (@if) {\n@t = @v;\n} else {\n@t = 2;\n}\n@out = @t;",
                "@t = 0;\nif (@if) @t = @v;\n@out = @t;",
                "switch (@w & 3) {\ncase 0:\n@t = 1;\nbreak;\ndefault:\n@t = @v;\n}\n@out = @t;",
            ],
        },
        {
            "written on some paths": [
                "if (@if) @t = @v;\n@out = @t;",
                "if (@if) {\n@t = @v;\n@out = @t;\n}",
                "if (@if) @t = @v;\nif (@data) @out = @t;",
                "if (@if && (@t = @v) > 0) @out = 1;\n@out += @t;",
                "@out = @if ? (@t = @v) : @t;",
                "switch (@w & 3) {\ncase 0:\n@t = 1;\nbreak;\ncase 1:\n@t = @v;\ndefault:\n@out = @t;\n}",
                "for (int q = 0; q < @w; q++) {\n@t = @v;\n}\n@out = @t;",
                "for (int q = @i; q < 2; q++) {\n@t = @v;\n}",
                "for (int q = 0; q < 3; q++) {\nif (@data) break;\n@t = @v;\n}\n@out = @t;",
            ],
            "value from the iteration before": ["@out = @t;\n@t = @v;", "@out = @v - @t;\n@t = @i;"],
        },
    )
    emit(draft, depth, text, t=scalar(draft, depth, "t"))


def induction(draft, depth):
    text = draft.choose(
        {
            "induction variable": [
                *("@a[@k++] = @v;", "@k += 2;\n@a[@k] = @v;", "@a[@k] = @v;\n@k++;\n@a[@k] = @w;\n@k++;"),
                *("@out = @k;\n@k -= n;", "if (@if) {\n@k++;\n} else {\n@k += 1;\n}\n@a[@k] = @v;"),
            ]
        },
        {
            "near miss of an induction variable": [
                *("if (@if) @a[@k++] = @v;", "@a[@k] = @a[@k + 1];\n@k++;", "@a[@k] = @v;\n@k += @w & 1;"),
                *(
                    "@a[@k++] = @v;\nif (@k == 3) @k = 0;",
                    "@out = @k;\n@k = 2 * @k + 1;",
                    "@a[@k++] = @v;\n@k--;",
                ),
                *("@a[@k] = @v;\n@a[++@k] = @w;", "@a[@k] = @v;\n@k = 1 - @k;", "@out = @k;\n@k += @i;"),
                "if (@if) {\n@k++;\n} else {\n@k += 2;\n}\n@a[@k] = @v;",
            ]
        },
    )
    emit(draft, depth, text, 0.1, k=local(draft, depth, "at"), a=draft.pointer())


def bumped_pointer(draft, depth):
    text = draft.choose(
        {"pointer bumped": ["*@p++ = @v;", "@p[0] = @v;\n@p[1] = @w;\n@p += 2;", "*++@p += @v;"]},
        {
            "near miss of a bumped pointer": [
                *("@p[1] = @p[0] + @v;\n@p++;", "if (@if) *@p++ = @v;", "@p[0] = @v;\n@p[2] = @w;\n@p += 2;"),
                *("*@p++ = @a[@i + 1];", "*@p = @v;\n@p += @w & 1;", "*@p++ = @v;\n@out = *@p;"),
            ]
        },
    )
    base = draft.pointer()
    walker = (
        base if draft.chance(0.3) and "@a" not in text else local(draft, depth, "p", "int*", base, live=0)
    )
    emit(draft, depth, text, 0.1, p=walker, a=base)


def wrap_around(draft, depth):
    type_, text = draft.choose(
        {
            "narrow type that does not wrap": [
                ("unsigned char", "@k = @i;\n@a[@k] = @v;"),
                ("unsigned short", "@a[@k++] = @v;"),
            ]
        },
        {
            "narrow wrap-around": [
                ("unsigned char", "@a[@k] = @v;\n@k += 64;"),
                ("unsigned char", "@k = @i * 128;\n@a[@k] = @v;"),
                ("signed char", "@k += 64;\n@a[@k + 128] = @v;"),
                ("int", "@a[(unsigned char)(@i * 64)] = @v;"),
                ("unsigned char", "@k = @i + 254;\n@a[@k] = @a[@i] + 1;"),
                ("short", "@k = @i * 65536;\n@a[@k] = @v;"),
                ("bool", "@k = @i;\n@a[@k] = @v;"),
            ],
            "unsigned wrap-around": [
                ("unsigned", "@k = @i * 0x80000000u;\n@a[@k >> 31] = @v;"),
                ("unsigned", "@a[@k / 0x40000000u] = @v;\n@k += 0x40000000u;"),
                ("unsigned", "@k = @i;\nif (@k - 3 > 100) @a[0] = @v;"),
                ("unsigned", "@k = @i + 1;\n@a[@k + 0xffffffffu] = @a[@k] + 1;"),
                ("unsigned", "@k = -1;\nif ((int)@i - 3 >= @k - 4) @a[0] = @v;"),
            ],
        },
    )
    draft.could_break.add("no-wrap")
    emit(draft, depth, text, 0, k=local(draft, depth, "narrow", type_), a=draft.pointer())


def jump(draft, depth):
    skips = ["if (@if) continue;"] if draft.levels[depth].can_continue else ["assert(@i < 100);"]
    text = draft.choose(
        {"continue": skips, "assert": ["assert(@i < 100);", "assert(n > 0 && m > 0);"]},
        {"break": ["if (@w > 5) break;", "if (@i > m) break;"], "return": "if (@w > 7) return 0;"},
        cpp={"CV_Assert": "CV_Assert(n > 0);"},
    )
    emit(draft, depth, text, 0)
