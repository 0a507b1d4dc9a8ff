"""Files past a limit get one note and no verdict. benchmarks/limits.py times the same kinds of file."""

import os
import pickle
import random
import sys

import pytest
from checking import check, findings

from wattlens.advisor import Advisor
from wattlens.settings import Settings
from wattlens.source import limits
from wattlens.source.flags import Flags
from wattlens.source.unit import Reader

MANY = 100_000
SAFE = "void safe(float *a, int n) { for (int i = 0; i < n; i++) a[i] = 0; }\n"


def inside(code, before=""):
    return f"{before}{SAFE}void f(float *a, int n) {{\n{code}\n}}\n"


def doubling(levels, last="x"):
    return f"#define M0 {last}\n" + "".join(f"#define M{at + 1} M{at} M{at}\n" for at in range(levels))


@pytest.fixture
def analyze(tmp_path):
    advisor = Advisor(use_models=False)

    def analyze_files(main, **headers):
        for name, text in {"main.c": main, **{f"{name}.h": text for name, text in headers.items()}}.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return advisor.analyze(tmp_path / "main.c", Settings())

    return analyze_files


def refusal(found):
    (problem,) = found.problems
    assert not found.loops
    assert len(problem.message) < 400
    return problem.code, problem.locations[0].line if problem.locations else None


PAST = {
    "doubling": (inside("M40;", doubling(40)), "macro-limit", 44),
    "in a condition": (doubling(40, "") + "#if M40 1\n#endif\n" + SAFE, "macro-limit", 42),
    "many uses": (inside("M13;" * 100, doubling(13)), "macro-limit", 17),
    "arguments": (inside("D(" * 40 + "x" + ")" * 40, "#define D(x) x x\n"), "macro-limit", 4),
    "pasting": (
        inside("D(" * 60 + "x" + ")" * 60, "#define P(x) x##x\n#define D(x) P(x)\n"),
        "macro-limit",
        5,
    ),
    "quoting": (inside("D(" * 60 + "x" + ")" * 60, "#define P(x) #x\n#define D(x) P(x)\n"), "macro-limit", 5),
    "chain": ("".join(f"#define C{at + 1} C{at}\n" for at in range(2000)) + "C2000", "macro-limit", 2001),
    "long results": (inside("S;" * 100, f'#define S "{"x" * 1_000_000}"\n'), "size-limit", 4),
    "parentheses": (inside("(" * MANY + "1" + ")" * MANY), "nesting-limit", 3),
    "after stray ones": (inside(")" * MANY + '(")"' * MANY), "nesting-limit", 3),
    "braces": (inside("{" * MANY), "nesting-limit", 3),
    "namespaces": ("namespace a {" * 1000 + "\n#include <x>\n" + SAFE, "nesting-limit", 1),
    "templates": (inside("A<" * MANY + "int" + ">" * MANY + " x;"), "nesting-limit", 3),
    "from a macro": (inside("M9", doubling(9, "(")), "nesting-limit", 13),
    "condition": (SAFE + "#if " + "!" * MANY + "1\n#endif", "nesting-limit", 2),
    "operators": (inside("a[0] = " + "n + " * 20_000 + "1;"), "nesting-limit", 3),
    "loops": (inside("for (;;)" * (limits.LOOP_DEPTH + 1) + ";"), "nesting-limit", 3),
    "scopes": (SAFE + "int " + "a::" * 9000 + "b;", "nesting-limit", 2),
    "one function": (inside("n++;" * 300_000), "size-limit", 2),
    "nul": (SAFE + "\0", "binary-file", None),
    "noise": (bytes(random.Random(0).choices(range(1, 256), k=2000)).decode("latin-1"), "binary-file", None),
}


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_there_is_a_note_and_no_verdict(name):
    text, *expected = PAST[name]
    assert refusal(findings(text, ".cpp")) == tuple(expected)


def test_up_to_a_limit_all_is_read():
    depth = limits.BRACKET_DEPTH - 1
    found = findings(inside(f'a[0] = {"(" * depth}M8 1{")" * depth}; g("{"(" * MANY}");', doubling(8, "1 +")))
    assert (found.problems, found.loops[0].verdict) == ((), "parallel")


def test_macros_may_take_more_once_a_large_library_is_read(analyze):
    main = f'#include "library.h"\n{doubling(16, "")}M16\n{SAFE}'
    assert refusal(analyze(main, library=""))[0] == "macro-limit"
    assert analyze(main, library=f"/*{' ' * 1_000_000}*/").loops[0].verdict == "parallel"


def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with open(tmp_path / "large.c", "wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert refusal(Advisor().analyze(tmp_path / "large.c", Settings())) == ("size-limit", None)


def test_a_cycle_of_includes_is_named_until_it_has_a_guard(analyze, tmp_path):
    main = f'\n#include "a.h"\n{SAFE}'
    found = analyze(main, a='#include "b.h"', b='#define B\n#undef B\n#include "a.h"')
    assert refusal(found) == ("include-limit", 2)
    assert "includes itself without end" in found.problems[0].message
    assert found.dependencies == (str(tmp_path / "a.h"), str(tmp_path / "b.h"))
    assert analyze(main, b='#ifndef B\n#define B\n#include "a.h"\n#endif').loops[0].verdict == "parallel"


def test_a_cycle_that_never_repeats_ends_before_pythons_stack_does(tmp_path):
    text = '__COUNTER__\n#include "a.h"\n'
    (tmp_path / "a.h").write_text(text)
    sys.setrecursionlimit(1000)
    with pytest.raises(limits.RefusedSourceError, match="is included 200 deep"):
        Reader().read(str(tmp_path / "a.c"), text, "c", Flags())


def test_a_cycle_does_not_raise_what_its_macros_may_take(analyze):
    header = f'{doubling(10, "")}/*{" " * 5000}*/ __COUNTER__ M10\n#include "a.h"\n'
    assert refusal(analyze('#include "a.h"\n', a=header)) == ("macro-limit", 1)


def test_a_header_may_include_itself_a_few_times(analyze):
    again = '#if !defined A\n#define A\n#include "a.h"\n#elif !defined B\n#define B\n#include "a.h"\n#endif'
    assert analyze(f'#include "a.h"\n#ifdef B\n{SAFE}#endif', a=again).loops[0].verdict == "parallel"


@pytest.mark.parametrize(("levels", "times"), [(40, 2), (limits.INCLUDE_DEPTH + 1, 1)])
def test_includes_that_double_or_go_too_deep(analyze, levels, times):
    headers = {f"h{at}": f'#include "h{at + 1}.h"\n' * times for at in range(levels)}
    assert refusal(analyze(f'#include "h0.h"\n{SAFE}', **headers)) == ("include-limit", 1)


def test_only_a_guard_around_all_of_a_header_spares_reading_it(analyze):
    guarded = "// text\n#ifndef A\n#define A\n#if 1\n#else\n#endif\n#endif\n"
    assert not analyze('#include "a.h"\n' * (limits.INCLUDES + 1), a=guarded).problems
    for header in (
        "#ifndef A\n#define A\n#else\n#define B\n#endif",
        "#ifndef A\n#define A\n#endif\n#define B",
    ):
        assert analyze(f'#include "a.h"\n#undef B\n#include "a.h"\n#ifdef B\n{SAFE}#endif', a=header).loops


@pytest.mark.parametrize(
    ("header", "code"),
    [(b"\x7fELF\0", "binary-file"), ("int x = " + "!" * 20_000 + "1;", "nesting-limit")],
    ids="ab",
)
def test_a_header_at_fault_is_named(analyze, tmp_path, header, code):
    found = analyze(f'#include "a.h"\n{SAFE}', a='#include "b.h"', b=header)
    assert refusal(found)[0] == code
    assert f"in {tmp_path / 'b.h'}" in found.problems[0].message


def test_a_header_that_is_no_ordinary_file_is_missing(analyze, tmp_path):
    os.mkfifo(tmp_path / "pipe.h")
    (tmp_path / "loop.h").symlink_to("loop.h")
    (tmp_path / "folder.h").mkdir()
    found = analyze("".join(f'#include "{name}"\n' for name in ("pipe.h", "loop.h", "folder.h", os.devnull)))
    assert [problem.code for problem in found.problems] == ["missing-header"] * 4


def test_a_neighbour_past_a_limit_defines_nothing(analyze, tmp_path):
    main = "int g(int);\nvoid f(int *a) { for (int i = 0; i < 9; i++) a[i] = g(i); }"
    (tmp_path / "g.c").write_text("int g(int x) { return x; }")
    assert analyze(main).loops[0].verdict == "parallel"
    (tmp_path / "g.c").write_text(doubling(20, "(") + "int g(int x) { return x; } M9")
    assert analyze(main).loops[0].verdict == "unknown"


def test_code_that_is_missing_may_change_any_variable():
    (loop,) = findings(
        'void f(int *a) { int k = 0;\n#include "gone.inc"\nfor (int i = 0; i < 9; i++) a[i] = a[i + k]; }'
    ).loops
    assert loop.verdict != "parallel"


def test_a_long_table_of_data_keeps_its_length():
    numbers = "0x1f, -1.5e3f, 'x', " * 100_000
    check(f"""
        const float flat[] = {{{numbers}}};
        void f(int *a) {{
            const int n = sizeof flat / sizeof flat[0];
            for (int i = 0; i < 300000; i++) a[i] = a[i + n] + flat[i]; // parallel
            for (int i = 0; i < 300001; i++) a[i] = a[i + n]; // dependent carried-array
        }}""")


def test_a_long_table_of_rows_or_addresses_is_not_taken_for_less():
    rows = findings(
        f"int rows[][2] = {{{'{1, 2}, ' * 5000}}};\n"
        "void f(int *a) { for (int i = 0; i < 5001; i++) a[i] = a[i + sizeof rows / sizeof rows[0]]; }"
    )
    addresses = findings(
        f"void f(int *a) {{ int b[9], *t[] = {{{'0, ' * 9000}b}};\n"
        "for (int i = 0; i < 8; i++) b[i] = t[9000][i + 1]; }"
    )
    assert [loop.verdict != "parallel" for loop in rows.loops + addresses.loops] == [True, True]


def test_structs_that_double_or_hold_themselves_are_not_understood():
    doubled = "struct S0 { int x; };" + "".join(f"struct S{at + 1} {{ S{at} a, b; }};" for at in range(60))
    check(
        f"""{doubled} struct Own {{ Own own; }}; struct B; struct A {{ B *b; int x; }}; struct B {{ struct A a; }};
        void f(A *a, B *b) {{
            S60 s; Own own;
            for (int i = 0; i < 9; i++) b[i].a.x = 0; // parallel
        }}""",
        ".cpp",
    )


@pytest.mark.parametrize("line", ['"' + '\\"' * MANY, 'x = ERROR"(";', "// " + 'R"(' * MANY], ids="abc")
def test_a_literal_that_is_not_closed_ends_with_its_line(line):
    assert [loop.verdict for loop in findings(f"#if 0\n{line}\n#endif\n{SAFE}").loops] == ["parallel"]


def test_a_refusal_can_come_back_from_a_worker():
    refused = limits.RefusedSourceError("size-limit", "a.c", "it is large")
    assert pickle.loads(pickle.dumps(refused)).note == refused.note
