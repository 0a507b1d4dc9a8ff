"""After any edit, the findings are those of a fresh start; and only what the edit touched is redone."""

import random

import pytest
from checking import loops

from wattlens.advice import document
from wattlens.advisor import Advisor
from wattlens.settings import Settings

PARTS = {
    "macro": ["#define GAP 0", "#define GAP 1"],
    "constant": ["enum { STEP = 1 };", "enum { STEP = 0 };", "extern int STEP;"],
    "derived": ["const int TWICE = 2 * STEP;"],
    "type": ["typedef float real;", "typedef double real;", "typedef volatile float real;"],
    "struct": ["struct pair { real x, y; };", "union pair { real x, y; };"],
    "leaf": [
        "int at(int i) { return i; }",
        "int at(int i) { return i / 2; }",
        "int at(int i);",
        "int at(int i) {",
    ],
    "middle": ["int via(int i) { return at(i); }", "// wattlens: pure at\nint via(int i) { return at(i); }"],
    "f": ["void f(real *a, int n) { for (int i = 0; i < n; i++) a[via(i)] = a[i + GAP]; }"],
    "g": ["\n\nvoid g(pair *p, int n) { for (int i = 0; i < n; i++) p[i * TWICE].x = p[i * TWICE + 2].y; }"],
    "h": ["void h(real *a, real *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i]; }"],
    "caller": [
        "",
        "void run(real *a) { h(a + 1, a, 99); }",
        "void run(real *a, real *b) { h(a, b, 1 << 22); }",
    ],
}


def text_of(choice):
    return "\n".join(options[choice.get(name, 0)] for name, options in PARTS.items())


@pytest.mark.parametrize("seed", range(3))
def test_edits_give_what_a_fresh_start_gives(seed, tmp_path):
    rng, advisor, choice, path = random.Random(seed), Advisor(use_models=False), {}, tmp_path / "a.cpp"
    seen = set()
    for _ in range(40):
        name = rng.choice(list(PARTS))
        choice[name] = rng.randrange(len(PARTS[name]))
        found = advisor.analyze(path, Settings(), text_of(choice))
        assert found == Advisor(use_models=False).analyze(path, Settings(), text_of(choice))
        seen.add(tuple(loop.verdict for loop in found.loops))
    assert len(seen) > 1


def test_an_edit_redoes_only_what_it_touched(monkeypatch, tmp_path):
    advisor, studied, study = Advisor(use_models=False), [], document.Facts
    advisor.analyze(tmp_path / "a.cpp", Settings(), text_of({}))
    monkeypatch.setattr(
        document, "Facts", lambda function, *more: studied.append(function.name) or study(function, *more)
    )
    advisor.analyze(tmp_path / "a.cpp", Settings(), "// A new first line.\n" + text_of({}))
    assert studied == []
    advisor.analyze(tmp_path / "a.cpp", Settings(), text_of({"leaf": 1}))
    assert studied == ["f"]


@pytest.mark.parametrize("name", ["helpers.h", "helpers.c"])
def test_a_callee_in_another_file_is_followed_and_watched(name, tmp_path):
    advisor, path = Advisor(use_models=False), tmp_path / "a.c"
    head = '#include "helpers.h"' if name.endswith(".h") else "int at(int i);"
    path.write_text(head + "\nvoid f(float *a, int n) { for (int i = 0; i < n; i++) a[at(i)] = i; }")
    for body, verdict in ((None, "unknown"), ("i", "parallel"), ("i / 2", "dependent")):
        if body:
            (tmp_path / name).write_text(f"int at(int i) {{ return {body}; }}")
        found = advisor.analyze(path, Settings())
        assert found.loops[0].verdict == verdict
    assert found.dependencies == (str(tmp_path / name),)


def test_two_definitions_elsewhere_are_not_chosen_between(tmp_path):
    for name in ("one.c", "other.c"):
        (tmp_path / name).write_text("int at(int i) { return i; }")
    text = "int at(int i);\nvoid f(float *a, int n) { for (int i = 0; i < n; i++) a[at(i)] = i; }"
    assert Advisor(use_models=False).analyze(tmp_path / "a.c", Settings(), text).loops[0].verdict == "unknown"


def test_only_the_functions_on_some_lines(tmp_path):
    found = Advisor(use_models=False).analyze(tmp_path / "a.cpp", Settings(), text_of({}), lines=(9, 11))
    assert [loop.function for loop in found.loops] == ["g"]


@pytest.mark.parametrize(
    ("pragma", "body", "warns"),
    [
        ("parallel for", "a[i] = a[i - 1];", True),
        ("parallel for", "a[i] = 0;", False),
        ("parallel for reduction(mine: s)", "s = s * s + a[i];", False),
        ("parallel for", "\n#pragma omp critical\n{ s = s * s + a[i]; }", False),
    ],
)
def test_an_openmp_pragma_on_a_dependent_loop_is_warned_of(pragma, body, warns):
    (loop,) = loops(
        f"void f(float *a, float s) {{\n#pragma omp {pragma}\nfor (int i = 1; i < 99; i++) {{ {body} }} }}"
    )
    assert [warning.code for warning in loop.warnings] == ["openmp-race"] * warns
