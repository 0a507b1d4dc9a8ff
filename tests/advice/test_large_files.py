"""What keeps an amalgamation within memory and time changes no finding of an ordinary file."""

import pytest
from checking import NOWHERE, loops

from wattlens.advice import document
from wattlens.advisor import Advisor
from wattlens.settings import Settings

COPY = "static void copy%d(float *to, float *from, int n) { for (int i = 0; i < n; i++) to[i] = from[i]; }\n"


def test_functions_that_were_forgotten_give_the_same_findings(monkeypatch):
    calls = "".join(f"copy{at}(a + {at % 2}, a, {99 + at});" for at in range(6))
    text = "".join(COPY % at for at in range(6)) + f"void run(float *a) {{ {calls} }}"
    expected, advisor, path = loops(text), Advisor(use_models=False), NOWHERE / "snippet.c"
    monkeypatch.setattr(document, "_MOST_EVENTS", 1)
    assert advisor.analyze(path, Settings(), text).loops == expected
    assert len(advisor.document(path).studied) == 1
    assert [loop.verdict for loop in expected] == ["parallel", "dependent"] * 3


@pytest.mark.parametrize("promise", ["", "restrict "])
def test_a_very_long_caller_that_passes_one_array_twice_leaves_a_doubt(promise):
    caller = "void run(float *a) { %s copy0(a + 1, a, 9); }"
    callee = (COPY % 0).replace("*to", f"*{promise}to")
    short, long = (loops(callee + caller % gap)[0] for gap in ("", " " * 60_000))
    assert (short.verdict, long.verdict, long.reasons[0].code) == ("dependent", "unknown", "overlap")


@pytest.mark.parametrize("table", ["float w[120000]{%s}", "std::array<float, 120000> w = {%s}"])
def test_a_table_of_weights_is_not_too_long_a_declaration(table):
    text = (
        table % ("0.123456f," * 120_000) + ";\nvoid f(float *a) { for (int i = 0; i < 9; i++) a[i] = w[i]; }"
    )
    assert [loop.verdict for loop in loops(text, ".cpp")] == ["parallel"]


def test_a_very_long_caller_proves_nothing():
    caller = "void run(void) { float a[9], b[9]; %s copy0(a, b, 9); }"
    short, long = (loops(COPY % 0 + caller % gap)[0] for gap in ("", " " * 60_000))
    assert ([note.code for note in short.assumptions], long.assumptions[0].code) == ([], "no-overlap")
