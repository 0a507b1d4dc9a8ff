"""The preprocessor gives the same tokens as `gcc -E -P`, on fixed cases and on random macro programs."""

import os
import random
import re
import subprocess
from dataclasses import dataclass, field
from itertools import zip_longest

import pytest

from wattlens.source.flags import Flags
from wattlens.source.preprocessor import Preprocessor

FIRST_SEED = int(os.environ.get("WATTLENS_SEED", "0"))
PROGRAMS = int(os.environ.get("WATTLENS_MACRO_PROGRAMS", "300"))
# The preprocessor gives up on a use that grows very large, on purpose.
MAX_TOKENS = 3000
# Not the preprocessor's own lexer, or a fault in that would hide on both sides.
TOKEN = re.compile(
    r"""(?:u8|[uUL])?(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
    r"""|[A-Za-z_$][\w$]*|\.?\d(?:[eEpP][+-]|[\w.])*"""
    r"|\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||##|[-+*/%&|^<>=!]=|\S"
)


@dataclass
class Program:
    main: str
    headers: dict = field(default_factory=dict)
    """By path from the main file's folder. `include` and `more` are on the search path."""
    defines: tuple = ()

    def __str__(self):
        files = {**self.headers, "main.c": self.main}
        return "\n".join((f"-D {self.defines}", *(f"==> {name}\n{text}" for name, text in files.items())))


def write(program, folder):
    for name, text in {**program.headers, "main.c": program.main}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def tokens_of_gcc(gcc, program, folder):
    """None if gcc rejects the program, as it does a paste that makes no token."""
    command = [
        gcc,
        "-E",
        "-P",
        "-w",
        "-std=gnu2x",
        "-Iinclude",
        "-Imore",
        *(f"-D{one}" for one in program.defines),
    ]
    done = subprocess.run([*command, "main.c"], cwd=folder, capture_output=True, text=True, timeout=60)
    without_pragmas = re.sub(r"(?m)^\s*#pragma.*", "", done.stdout)
    return TOKEN.findall(without_pragmas) if done.returncode == 0 else None


def tokens_of_wattlens(program, folder, header_cache):
    flags = Flags(include_dirs=(str(folder / "include"), str(folder / "more")), defines=program.defines)
    expanded = Preprocessor("c", flags, header_cache).run(str(folder / "main.c"), program.main)
    return [token for file in expanded.with_headers() for token in TOKEN.findall(file.text)]


class MacroWriter:
    """Writes a random program. Includes come before any text, since a file's headers are listed before it."""

    OBJECTS = ("A", "B", "C", "AB", "A1", "EMPTY")

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.macros_left = 0
        signatures = [(), ("a",), ("a",), ("a", "b"), ("...",), ("a", "..."), ("a", "rest...")]
        self.functions = {name: self.pick(*signatures) for name in ("F", "G", "H", "FA", "F1")}

    def pick(self, *options):
        return self.random.choice(options)

    def some(self, make, most, least=0):
        return [make() for _ in range(self.random.randint(least, most))]

    def sequence(self, parameters=(), depth=0, least=0):
        return " ".join(self.some(lambda: self.item(parameters, depth), 3 if depth else 4, least))

    def item(self, parameters, depth):
        roll = self.random.random()
        if parameters and roll < 0.5:
            return self.use_of(parameters, depth)
        if roll > 0.6 and self.macros_left:
            self.macros_left -= 1
            is_call = depth < 2 and self.pick(True, False)
            return self.call(parameters, depth) if is_call else self.pick(*self.OBJECTS, *self.functions)
        if self.random.random() < 0.12:
            return self.pick("(1)", '"A, b\\n"', "'\"'", "(x, y)", "x+y", "+", "-", "<", "1.e+A", "/* B */")
        return self.pick("x", "y", "1", "2")

    def use_of(self, parameters, depth):
        name = self.pick(*parameters)
        forms = [name] * 5 + [f"#{name}", f"{self.pick('A', 'F', 'x')}##{name}"]
        # Rare, because gcc rejects the whole program if the argument ends in a parenthesis.
        if self.random.random() < 0.3:
            forms += [
                f"{name} ## {self.pick(*parameters, '1', 'A')}",
                f"{name} ## {self.pick(*parameters)} ## 1",
            ]
        if name in ("__VA_ARGS__", "rest"):
            forms.append(f"(x , ## {name})")
        if name == "__VA_ARGS__" and depth == 0:
            inside = self.sequence(parameters, 1)
            forms += [f"__VA_OPT__({inside})", f"(y __VA_OPT__(,) {name})", f"x ## __VA_OPT__({inside})"]
        return self.pick(*forms)

    def call(self, parameters, depth):
        name = self.pick(*self.functions)
        signature = self.functions[name]
        count = len(signature)
        if signature and signature[-1].endswith("..."):
            count += self.pick(-1, 0, 0, 1, 2)
        arguments = [self.sequence(parameters, depth + 1) for _ in range(count)]
        return f"{name}{self.pick('', '', ' ')}({self.pick(',', ', ').join(arguments)})"

    def definition(self, name):
        # With more macros in each body, expansions grow to millions of tokens.
        self.macros_left = self.pick(1, 1, 2)
        if name not in self.functions:
            return f"#undef {name}\n#define {name} {'' if name == 'EMPTY' else self.sequence(least=1)}"
        signature = self.functions[name]
        parameters = tuple(one.removesuffix("...") or "__VA_ARGS__" for one in signature)
        body = self.sequence(parameters, least=1).replace(" ", self.pick(" ", " ", " \\\n  "), 1)
        return f"#undef {name}\n#define {name}({', '.join(signature)}) {body}"

    def arithmetic(self, depth=0):
        if depth > 2 or self.random.random() < 0.25:
            name = self.pick(*self.OBJECTS, "LEVEL", "FLAG", "UNSET")
            numbers = ("0", "1", "2", "7", "010", "0x1F", "3u", "5L", "'a'", "0xFFFFFFFF", "4294967296")
            return self.pick(
                *numbers, "LEVEL", "UNSET", "TWICE(LEVEL)", f"defined {name}", f"defined({name})"
            )
        left, right = self.arithmetic(depth + 1), self.arithmetic(depth + 1)
        operator = self.pick(*"+-*<>&|^", "<=", ">=", "==", "!=", "&&", "||")
        return self.pick(
            *(f"{left} {operator} {right}", f"({left} {operator} {right})") * 2,
            f"{self.pick(*'-!~')}({left})",
            f"({left} {self.pick('/', '%', '>>', '<<')} {self.pick('2', '3')})",
            f"({left} ? {right} : {self.arithmetic(depth + 1)})",
        )

    def conditional(self, depth):
        name = self.pick(*self.OBJECTS, "FLAG", "UNSET")
        lines = [self.pick(*[f"#if {self.arithmetic()}"] * 3, f"#ifdef {name}", f"#  ifndef {name}")]
        branches = self.some(lambda: f"#elif {self.arithmetic()}", 2) + self.some(lambda: "#else", 1)
        for number, branch in enumerate((*branches, "#endif")):
            lines += [f"branch{number};", *self.some(lambda: self.line(depth + 1), 2), branch]
        return "\n".join(lines)

    def line(self, depth=0):
        roll = self.random.random()
        if roll < 0.2 and depth < 2:
            return self.conditional(depth)
        if roll < 0.4:
            return self.definition(self.pick(*self.OBJECTS, *self.functions))
        if roll < 0.45:
            return f"#undef {self.pick(*self.OBJECTS)}"
        self.macros_left = 4
        call = self.call((), 0).replace("(", self.pick("(", "(", "(\n", "\n("), 1)
        return f"{self.sequence()} {call};"

    def includes(self, paths):
        def include():
            path = self.pick(*paths)
            name = path.partition("/")[2]
            return self.pick(f"#include <{name}>", f'#include "{name}"')

        return self.some(include, 3) if paths else []

    def program(self):
        headers = {}
        for number in range(self.pick(0, 2, 4)):
            text = "\n".join((*self.includes(list(headers)), f"header{number};", *self.some(self.line, 3)))
            guard = f"#ifndef GUARD{number}\n#define GUARD{number}\n{text}\n#endif\n"
            path = f"{self.pick('include', 'more', 'include/sub')}/h{number}.h"
            headers[path] = self.pick(guard, f"#pragma once\n{text}\n", text + "\n")
        lines = [
            "#define TWICE(n) (2 * (n))",
            *map(self.definition, (*self.OBJECTS, *self.functions)),
            *self.includes(list(headers)),
            *self.some(self.line, 6, 3),
        ]
        defines = self.random.sample(["LEVEL=3", "FLAG", "y=x A", "UNSET=0"], self.pick(0, 1, 2))
        return Program("\n".join(lines) + "\n", headers, tuple(defines))


def first_difference(ours, theirs):
    at = next(at for at, (one, other) in enumerate(zip_longest(ours, theirs)) if one != other)
    return "\n".join(
        f"{who}: {' '.join(tokens[max(0, at - 8) : at + 8])}"
        for who, tokens in (("wattlens", ours), ("gcc", theirs))
    )


def test_random_programs_expand_as_in_gcc(require_tool, tmp_path):
    gcc, compared, differences = require_tool("gcc"), 0, []
    for seed in range(FIRST_SEED, FIRST_SEED + PROGRAMS):
        program, folder = MacroWriter(seed).program(), tmp_path / str(seed)
        write(program, folder)
        expected = tokens_of_gcc(gcc, program, folder)
        if expected is None or len(expected) > MAX_TOKENS:
            continue
        compared += 1
        header_cache = {}
        for reading in ("first", "cached"):
            ours = tokens_of_wattlens(program, folder, header_cache)
            if ours != expected:
                differences.append(
                    f"seed {seed}, {reading} reading\n{first_difference(ours, expected)}\n{program}"
                )
                break
    assert not differences, (
        f"{len(differences)} of {compared} differ; the shortest:\n{min(differences, key=len)}"
    )
    assert compared >= PROGRAMS / 2


STRINGIFY = "#define S(...) #__VA_ARGS__\n#define XS(...) S(__VA_ARGS__)\n"
CASES = {
    "a macro is not expanded inside itself": "#define a b a\n#define b a b\na; b;",
    "a name once passed over stays so": "#define f(x) x\n#define g f(g\n#define z z[0]\nf(f(z)); f(f)(1);",
    "rescanning takes in the text that follows": "#define f(a) a*g\n#define g(a) f(a)\nf(2)(9);",
    "a call begun in one macro and ended outside": "#define f(x) [x]\n#define open f(1 +\nopen 2);",
    "a function-like name without arguments": "#define f(x) x\n#define g f\nint f; g; g\n(3);",
    "an object-like macro that starts with a parenthesis": "#define f (x) x\nf(1);",
    "deferred expansion": (
        "#define E\n#define D(m) m E\n#define X(...) __VA_ARGS__\n#define A() 1\nD(A)(); X(D(A)());"
    ),
    "a comma made by a macro": "#define C ,\n#define two(a, b) b a\n#define one(x) two(x)\none(1 C 2);",
    "pasting empty arguments": (
        "#define t(x, y, z) x ## y ## z\nt(1,2,3) t(,4,5) t(6,,7) t(8,9,) t(,,10) t(,,);"
    ),
    "pasting operators": (
        "#define p(a, b) a ## b\nx p(+, =) p(-, >) p(<, <=) p(1, e) p(., 5) p(L, 'a') p(u8, \"s\");"
    ),
    "pasting makes a macro's name": (
        "#define p(a, b) a ## b\n#define xy 1\n#define x 2\np(x, y) p(x,) p(p, )(x, y);"
    ),
    "pasting in an object-like macro": "#define xy 3\n#define both x ## y\nboth;",
    "pasted hashes are not an operator": STRINGIFY
    + "#define hh # ## #\n#define join(a, b) XS(a hh b)\njoin(x, y);",
    "neighbours do not fuse": (
        "#define m -\n#define e\n#define id(x) x\n-m m- +e+ id(a)id(b) id(1)id(.5) id(<)<;"
    ),
    "stringifying spaces": STRINGIFY + "S(  a   +b /* c */ d\n e ) S() S( , ) S(a/**/b);",
    "stringifying literals": STRINGIFY + r"""S("a\n" '"' '\\' "  ") S(\n) XS(S("q"));""",
    "stringifying an expansion": STRINGIFY
    + "#define v 1 + 2\n#define f(x) [x] x\nS(v) XS(v) XS(-v) XS(f( a ));",
    "stringifying around empty arguments": STRINGIFY + "#define f(a) S(2 a ## 1) S(x a,)\nf();",
    "counting arguments": (
        "#define N(...) P(__VA_ARGS__, 3, 2, 1)\n#define P(a, b, c, n, ...) n\nN(x) N(x, (y, z));"
    ),
    "the GNU comma": "#define e\n#define p(f, ...) g(f, ## __VA_ARGS__)\np(1) p(1,) p(1, e) p(1, 2, 3);",
    "the GNU comma with no other parameter": "#define p(...) g(0, ## __VA_ARGS__)\np() p(1) p(p(2));",
    "named variadic arguments": "#define p(f, rest...) g(f, rest) #rest\np(1, 2,3);",
    "__VA_OPT__ looks at the expansion": (
        "#define e\n#define f(...) g(0 __VA_OPT__(,) __VA_ARGS__)\nf() f(e) f(a, b);"
    ),
    "__VA_OPT__ next to a paste": (
        "#define f(x, ...) __VA_OPT__(a x ## x) ## b x ## __VA_OPT__(c)\nf(, 1) f(y) f(y, 1);"
    ),
    "__VA_OPT__ stringified": "#define f(x, ...) #__VA_OPT__(x  x)\nf(a) f(a, 1);",
    "a parameter's name inside a literal": "#define f(x) \"x\" 'x' x 1x x1\nf(2);",
    "a macro's name inside a number or a prefix": (
        "#define A 1\n#define L 2\n#define f 3\n0xA 1.f 1e+A L'a' L\"s\" 1.A;"
    ),
    "comments and splices": (
        "#define a 1 /* x\n y */ + \\\n 2 // z \\\n 3\n#def\\\nine b\\\nc 4\na bc \"//\" '/*';"
    ),
    "a comment before a directive": "/* c */ # /* d */ define a 1\n#\na;",
    "a directive among arguments": "#define f(a, b) b a\nf(1,\n#ifdef X\n2\n#else\n3\n#endif\n);",
    "unsigned comparison": (
        "#if -1 < 0u\na\n#elif -1 >> 1 < 0 && (1 ? -1 : 0u) > 0 && ~0u > 0xFFFFFFFF\nb\n#endif"
    ),
    "division rounds towards zero": "#if -7 / 2 == -3 && -7 % 2 == -1\na\n#endif",
    "what is not evaluated may divide by zero": (
        "#if 0 && 1 / 0 || 1 || 1 / 0\na\n#endif\n#if 1 ? 1 : 1 / 0\nb\n#endif"
    ),
    "characters in a condition": "#if 'a' == 97 && '\\n' == 10 && '\\x41' == 'A' && '\\0' == 0\na\n#endif",
    "defined made by a macro": (
        "#define X\n#define HAS defined(X) && !defined Y\n#if HAS\na\n#else\nb\n#endif"
    ),
    "skipped text is not read": (
        "#if 0\n#if (\n#error no\n#else\ndon't\n#endif\n#elif 1\nb\n#elif 1 / 0\nc\n#endif"
    ),
    "elifdef": "#define X\n#if 0\n#elifndef X\na\n#elifdef X\nb\n#endif",
    "line and counter": (
        "#define here __LINE__\n#define d(x) x x\n\nhere __COUNTER__ d(__COUNTER__) __COUNTER__;"
    ),
    "_Pragma leaves no tokens": '#define P(x) _Pragma(#x)\na; P(omp parallel for) b; _Pragma("GCC ivdep") c;',
    "push_macro and pop_macro": (
        '#define a 1\n#pragma push_macro("a")\n#undef a\na\n#pragma pop_macro("a")\na;'
    ),
    "definitions on the command line": Program("A B C F(2);\n", defines=("A", "B=", "C=x=1", "F(x)=x+x")),
    "quotes look beside the including file first": Program(
        '#include "h.h"\n#include <h.h>\n#include <sub/outer.h>\n',
        {
            "h.h": "beside;\n",
            "include/h.h": "first;\n",
            "more/h.h": "second;\n",
            "include/sub/outer.h": '#include "h.h"\n#include "../h.h"\n',
            "include/sub/h.h": "inner;\n",
        },
    ),
    "a computed include": Program(
        STRINGIFY + "#define NAME h\n#define ANGLED <sub/g.h>\n#include XS(NAME.h)\n#include ANGLED\n",
        {"h.h": "one;\n", "include/sub/g.h": "two;\n"},
    ),
    "include_next": Program(
        "#include <h.h>\n", {"include/h.h": "#include_next <h.h>\nfirst;\n", "more/h.h": "second;\n"}
    ),
    "__has_include": Program(
        "#if defined(__has_include)\n"
        '#if __has_include("h.h") && !__has_include(<absent.h>)\na;\n#endif\n#endif\n',
        {"h.h": ""},
    ),
    "#pragma once under two spellings": Program(
        '#include "include/h.h"\n#include <h.h>\n#include <../include/h.h>\n',
        {"include/h.h": "#pragma once\na;\n"},
    ),
    "headers that include each other": Program(
        '#include "a.h"\n#include "b.h"\n',
        {
            "a.h": '#ifndef A\n#define A\n#include "b.h"\na;\n#endif\n',
            "b.h": '#pragma once\n#include "a.h"\nb;\n',
        },
    ),
    "a table included twice inside declarations": Program(
        '#define X(n) n,\nenum {\n#include "t.def"\n};\n'
        '#undef X\n#define X(n) #n,\nchar* s[] = {\n#include "t.def"\n};',
        {"t.def": "X(a) X(b)\n"},
    ),
    "a header without a final newline": Program('#include "h.h"\nA;\n', {"h.h": "#define A 1 // end"}),
}


@pytest.mark.parametrize("name", CASES)
def test_fixed_case_expands_as_in_gcc(name, require_tool, tmp_path):
    program = CASES[name] if isinstance(CASES[name], Program) else Program(CASES[name] + "\n")
    write(program, tmp_path)
    expected = tokens_of_gcc(require_tool("gcc"), program, tmp_path)
    assert expected, "gcc rejects the case, or makes nothing of it"
    assert " ".join(tokens_of_wattlens(program, tmp_path, {})) == " ".join(expected)
