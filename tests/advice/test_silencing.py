from dataclasses import replace

import pytest
from checking import NOWHERE, cases, findings

from wattlens.advisor import Advisor
from wattlens.settings import Settings

# The loops that count with `s` and `t` are silenced, and those with `i` and `j` are not.
PLACES = cases("""
== above, with the loops inside but not the next
// wattlens: ignore
for (int s = 0; s < n; s++)
    for (int t = 0; t < n; t++) a[s * n + t] = 0;
for (int i = 0; i < n; i++) a[i] = 1;
== on an inner loop
for (int i = 0; i < n; i++) {
    // wattlens: ignore
    for (int s = 0; s < n; s++) a[s] = 0;
    for (int j = 0; j < n; j++) a[j] = 1;
}
== at the end of the header, though a loop follows
for (int i = 0; i < n; i++)
    for (int s = 0; s < n; s++) { // wattlens: ignore
        for (int t = 0; t < n; t++) a[t] = 0;
    }
== at the end of a header of several lines
for (int s = 0;
     s < n; s++) /* wattlens: ignore */
    a[s] = 0;
for (int i = 0; i < n; i++) a[i] = 1;
== between two loops of a line
for (int i = 0; i < n; i++) a[i] = 1; /* wattlens: ignore */ for (int s = 0; s < n; s++) a[s] = 0;
== above pragmas, sizes and other comments
// wattlens: ignore
// wattlens: n=64

#ifdef _OPENMP
#pragma omp parallel for \\
    schedule(static)
#endif
for (int s = 0; s < n; s++) a[s] = 0;
== above a macro that makes the loop
#define EACH(k) for (int k = 0; k < n; k++)
// wattlens: ignore
EACH(s) a[s] = 0;
EACH(i) a[i] = 1;
== above a loop that is left out
#if 0
// wattlens: ignore
for (int s = 0; s < n; s++) a[s] = 0;
#endif
for (int i = 0; i < n; i++) a[i] = 1;
== in a string
const char *text = "// wattlens: ignore";
for (int i = 0; i < n; i++) a[i] = 1;
== as the name of a size
// wattlens: ignore = 4
for (int i = 0; i < n; i++) a[i] = 1;
""")
LOOP = "for (int i = 1; i < n; i++) a[i] = a[i - 1];\n"


def function(body):
    return f"void f(int n, float *a) {{\n{body}}}\n"


@pytest.mark.parametrize("body", PLACES.values(), ids=PLACES)
def test_it_silences_one_loop(body):
    found = findings(function(body))
    counters = [loop.source.partition("int")[2].split()[0] for loop in found.loops]
    assert counters
    assert [bool(loop.silenced) for loop in found.loops] == [counter in "st" for counter in counters]
    assert found.problems == ()


def test_it_may_end_a_do_loop():
    found = findings(function("do {\n a[n] = 0;\n} while (--n); // wattlens: ignore\n" + LOOP))
    assert [bool(loop.silenced) for loop in found.loops] == [True, False]


@pytest.mark.parametrize("words", ["ignore runs once", "ignore: runs once", "ignore -- runs  once "])
def test_it_keeps_its_reason_and_changes_nothing_else(words):
    (plain,) = findings(function(f"\n{LOOP}")).loops
    (loop,) = findings(function(f"  // wattlens: {words}\n{LOOP}")).loops
    silence = loop.silenced
    assert (silence.reason, silence.comment.line, silence.comment.column) == ("runs once", 2, 3)
    assert replace(loop, silenced=None) == plain


@pytest.mark.parametrize(
    "lead", ["// wattlens: ignore\nn++;\n", "n++; // wattlens: ignore\n", "// wattlens: ignore-all\n"]
)
def test_a_comment_that_marks_no_loop_is_a_problem(lead):
    found = findings(function(lead + LOOP))
    assert [(note.code, note.locations[0].line) for note in found.problems] == [("annotation", 2)]
    assert found.loops[0].silenced is None


def test_a_part_of_a_file_does_not_blame_the_comments_elsewhere():
    text = function(LOOP) + "#define EACH for (;;)\nvoid g(void) {\n// wattlens: ignore\nEACH {}\n}\n"
    found = Advisor(use_models=False).analyze(NOWHERE / "a.c", Settings(), text, lines=(1, 2))
    assert (len(found.loops), found.problems) == (1, ())
