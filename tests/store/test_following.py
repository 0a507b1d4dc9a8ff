"""A result follows its loop through edits, and goes stale with what the loop rests on."""

import pytest
from profiled import Project, counts

from wattlens.settings import Settings
from wattlens.store.fingerprint import fingerprint

FILES = {
    "a.c": """\
        #include "defs.h"
        #define UNUSED 1
        static float twice(float v) { return 2 * v; }
        static float other(float v) { return v; }
        void work(int n, real *y, const struct image *im) {
            float bias = 1, spare = other(2);
            for (int i = 0; i < n; i++)
                y[i] = twice(far(im->data[i])) * GAIN + bias + RED;
        }
        """,
    "deep/down/defs.h": """\
        #ifndef DEFS_H
        #define DEFS_H
        #define BASE 3
        #ifdef FAST
        #define GAIN 1
        #else
        #define GAIN (BASE + 1)
        #endif
        typedef float real;
        enum colour { RED, GREEN };
        struct image { int w; float *data; };
        struct unrelated { int x; };
        float far(float v);
        #endif
        """,
    "lib/far.c": """\
        static float table[2] = {1, 2};
        static float twice(float v) { return v + v; }
        float farther(float v) { return v * table[0]; }
        float far(float v) { return farther(v) + 1; }
        float apart(float v) { return twice(v); }
        """,
}
HEADER = "deep/down/defs.h"
HARMLESS = {
    "lines above": ("void work", "\n\n// why\nvoid work"),
    "a comment inside": ("y[i] =", "/* for (;;) { */ y[i] ="),
    "spacing": ("for (int i = 0; i < n; i++)\n", "for(int i=0;\ni<n;i++)"),
    "a new function": ("void work", "int more(int n) { while (n > 9) n /= 2; return n; }\nvoid work"),
    "a new loop": ("    for (", "    for (int i = 0; i < n; i++) y[i] = 0;\n    for ("),
    "a new statement": ("    for (", "    y[0] = other(1);\n    for ("),
    "a new include": ("#define UNUSED", "#include <stdio.h>\n#define UNUSED"),
    "a half-typed function": ("void work", "void half(int n) {\n    if (n) {\nvoid work"),
    "another macro": ("UNUSED 1", "UNUSED 2"),
    "a function called outside it": ("return v;", "return -v;"),
    "another variable": ("other(2)", "other(3)"),
    "another type": ("int x;", "long x;", HEADER),
    "a comment in a header": ("#define BASE 3", "\n#define BASE 3 // three", HEADER),
    "another function elsewhere": ("twice(v);", "twice(-v);", "lib/far.c"),
    "a static namesake elsewhere": ("v + v", "v + v + 0", "lib/far.c"),
}
SPOILING = {
    "its body": ("+ bias", "- bias"),
    "its bound": ("i < n", "i <= n"),
    "a callee": ("2 * v", "3 * v"),
    "a parameter's type": ("real *y", "real *restrict y"),
    "a variable that it reads": ("bias = 1", "bias = 2"),
    "an assignment before it": ("    for (", "    if (n > 9) n /= 2; for ("),
    "a macro that decides an #if": ('#include "defs.h"', '#define FAST\n#include "defs.h"'),
    "a macro's macro": ("BASE 3", "BASE 4", HEADER),
    "an #if around a macro": ("#ifdef FAST", "#ifndef FAST", HEADER),
    "a typedef": ("typedef float", "typedef double", HEADER),
    "an enum": ("RED, GREEN", "GREEN, RED", HEADER),
    "a struct": ("float *data", "double *data", HEADER),
    "a callee elsewhere": ("+ 1;", "+ 2;", "lib/far.c"),
    "a callee's callee": ("v * table", "v / table", "lib/far.c"),
    "a callee's table": ("{1, 2}", "{3, 2}", "lib/far.c"),
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def program(project):
    for name, text in FILES.items():
        project.write(text, name)
    project.profile({7: 0.9}, {7: counts(5000, shapes={"n": 5000})})
    assert project.shares() == [0.9]
    return project


@pytest.mark.parametrize("name", HARMLESS)
def test_a_result_outlives(program, name):
    program.edit(*HARMLESS[name])
    *added, own = program.shares()
    assert own == 0.9
    assert added == [None] * (name in ("a new function", "a new loop"))


@pytest.mark.parametrize("name", SPOILING)
def test_a_result_is_stale_after_a_change_to(program, name):
    old, new, *file = SPOILING[name]
    program.edit(old, new, *file)
    assert program.shares() == ["stale"]
    program.edit(new, old, *file)
    assert program.shares() == [0.9]


def test_a_deleted_callee_makes_it_stale(program):
    (program.root / "lib/far.c").unlink()
    assert program.shares() == ["stale"]


def test_flags_that_differ_from_the_builds_do_not_matter(program):
    program.edit(*HARMLESS["lines above"])
    assert program.shares(defines=("FAST",), include_dirs=(str(program.root / "deep/down"),)) == [0.9]


def test_a_loop_that_only_a_flag_shows_has_its_result(project):
    project.write("void f(int n) {\n#ifdef A\nfor (;n;) n--;\n#else\nfor (;n;) n++;\n#endif\n}\n")
    project.profile({3: 0.9})
    assert (project.shares(defines=("A",)), project.shares()) == ([0.9], [0])


def test_unsaved_text_counts(program):
    path = program.root / "a.c"
    findings = program.advisor.analyze(path, Settings(), path.read_text().replace("2 * v", "v"))
    assert findings.loops[0].profile.stale


TWIN = "for (int i = 0; i < n; i++) y[i] *= 2;\n"
TWINS = f"void f(int n, float *y) {{\nfirst(y, n);\n{TWIN}n = between(y, n / 100);\n{TWIN}last(y);\n}}\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("first", "\n\nfirst", [0.8, 0.1]),
        (f"n);\n{TWIN}", "n);\n", [0.1]),
        (f"{TWIN}last", "last", [0.8]),
        ("*= 2", "*= 3", ["stale", 0.1]),
        ("first", f"{TWIN}first", [None, 0.8, 0.1]),
        ("last(y);", f"last(y);\n{TWIN}", [0.8, 0.1, None]),
        ("void f", TWINS.replace("void f", "void g") + "void f", [None, None, 0.8, 0.1]),
    ],
    ids=["moved", "first gone", "second gone", "first edited", "third before", "third after", "copied"],
)
def test_identical_loops_are_not_confused(project, old, new, expected):
    project.write(TWINS)
    project.profile({3: 0.8, 5: 0.1})
    project.edit(old, new)
    assert project.shares() == expected


def test_of_two_neighbouring_twins_the_one_that_is_left_is_not_guessed(project):
    project.write(f"void f(int n, float *y) {{\n{TWIN}{TWIN}}}\n")
    project.profile({2: 0.8, 3: 0.1})
    project.edit(TWIN, "")
    assert project.shares() == ["stale"]


def test_identical_inner_loops_go_with_their_nests(project):
    nests = [f"for (int t = 0; t < 9; t++) {{\n{TWIN}{call}(y); }}\n" for call in ("up", "down")]
    project.write(f"void f(int n, float *y) {{\n{nests[0]}{nests[1]}}}\n")
    project.profile({2: 0.7, 3: 0.6, 5: 0.2, 6: 0.1})
    project.edit(nests[0] + nests[1], nests[1] + nests[0])
    assert project.shares() == [0.2, 0.1, 0.7, 0.6]


def test_loops_of_one_line_keep_their_own_results(project):
    project.write(
        "void f(int n) {\ndo { n++; } while (0); while (n < 5) n++; for (;n;) n--; do n++; while (n);\n}"
    )
    project.profile({("a.c", 2, 0): 0.1, ("a.c", 2, 1): 0.2, ("a.c", 2, 2): 0.3})
    project.edit(" for (", "\nfor (")
    assert project.shares() == [0.1, 0.2, 0.3]
    project.edit("while (n < 5) n++;", "")
    assert project.shares() == [0.2, 0.3]


def test_what_a_macro_makes_lies_on_the_first_line_of_its_use(project):
    project.write(
        """\
        #define GRID(n) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
        #define TIMED(code) do { code } while (0)
        void f(int n, float *y) {
            GRID(n) y[i * n + j] = 0;
            TIMED(
                for (int i = 0; i < n; i++) y[i]++;
            );
        }
        """
    )
    project.profile({("a.c", 4, 0): 0.5, ("a.c", 4, 1): 0.4, 5: 0.3})
    assert project.shares() == [0.5, 0.4, 0.3]
    project.edit("void f", "\n\nvoid f")
    assert project.shares() == [0.5, 0.4, 0.3]
    project.edit("j < n", "j < i")
    assert project.shares() == ["stale", "stale", 0.3]


def test_both_branches_of_an_if_may_open_one_block(project):
    project.write(
        "void f(int n) {\n#if A\nif (n) {\n#else\nif (!n) {\n#endif\nfor (;n;) n--;\n}\n}\n"
        "void g(int n) {\nfor (;n;) n++;\n}\n"
    )
    project.profile({7: 0.5, 11: 0.4})
    project.edit("n--", "n -= 1")
    assert project.shares() == ["stale", 0.4]


CLASS = """\
    struct Vec { float x; Vec operator+(const Vec &o) const { return {x + o.x}; } };
    namespace app {
    template <class T> class Filter {
    public:
        void run(Vec *v) {
            for (int i = 0; i < size_; i++) v[i] = step(v[i]) + v[i];
        }
        int size() const { return size_; }
    private:
        Vec step(Vec v) { return {v.x * 2}; }
        int size_;
    };
    }
    void fill(float *y, int n) { for (int i = 0; i < n; i++) y[i] = 0; }
    void fill(int *y, int n) { for (int i = 0; i < n; i++) y[i] = 0; }
    """


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("return size_;", "return size_ + 0;", [0.5, 0.3, 0.1]),
        ("private:", "void clear() { size_ = 0; }\nprivate:", [0.5, 0.3, 0.1]),
        ("v.x * 2", "v.x * 3", ["stale", 0.3, 0.1]),
        ("x + o.x", "x - o.x", ["stale", 0.3, 0.1]),
        ("int size_;", "long size_;", ["stale", 0.3, 0.1]),
        ("void fill(float *y, int n) { for (int i = 0; i < n; i++) y[i] = 0; }", "", [0.5, 0.1]),
    ],
    ids=["another method", "a new method", "a called method", "an operator", "a field", "an overload"],
)
def test_classes(project, old, new, expected):
    project.write(CLASS, "a.cpp")
    project.profile({("a.cpp", 6): 0.5, ("a.cpp", 14): 0.3, ("a.cpp", 15): 0.1})
    project.edit(old, new, "a.cpp")
    assert project.shares("a.cpp") == expected


def test_a_call_through_a_pointer_rests_on_the_functions_whose_address_is_taken(project):
    project.write(
        """\
        struct layer { void (*forward)(float *); };
        void relu(float *y) { *y = 1; }
        void idle(float *y) { *y = 2; }
        void make(struct layer *l) { l->forward = relu; }
        void net(struct layer *l, float *y) {
            for (int i = 0; i < 9; i++) l[i].forward(y);
            for (int i = 0; i < 9; i++) l[i].forward = 0;
        }
        """
    )
    project.profile({6: 0.9, 7: 0.1})
    project.edit("*y = 2", "*y = 3")
    assert project.shares() == [0.9, 0.1]
    project.edit("*y = 1", "*y = 0")
    assert project.shares() == ["stale", 0.1]


def test_a_fingerprint_keeps_its_identity_and_changes_its_key(project):
    def prints(*defines):
        settings, loops = Settings(defines=defines), project.loops()
        unit = project.advisor.unit(path, settings, path.read_text())
        return [fingerprint(unit, loop.line, loop.column, settings) for loop in loops]

    project.write("float far(float v) { return v; }", "b.c")
    path = project.write(TWINS.replace("*= 2", "= far(K)"))
    before = prints()
    assert before[0].identity != before[1].identity
    project.edit("first", "// first of all\nfirst")
    assert prints("K=2") == before
    project.edit("return v", "return -v", "b.c")
    (identity, key), _ = prints()
    assert identity == before[0].identity and key != before[0].key
