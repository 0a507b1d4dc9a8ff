import math
import random
import subprocess
import sys

import lizard
import pytest

from wattlens.analysis.metrics import count_code_lines, measure_code

LOOP = """for (int i = 0; i < n; i++) {
    if (a[i] > 0 && keep)
        sum += a[i];
}"""


def test_halstead_measures_of_one_statement():
    # Operators: = + * ; once each. Operands: a twice, b twice.
    metrics = measure_code("a = a + b * b;")
    assert (metrics.distinct_operators, metrics.total_operators, metrics.length) == (4, 4, 8)
    assert metrics.volume == pytest.approx(8 * math.log2(6))
    assert metrics.difficulty == pytest.approx(4 / 2 * 4 / 2)
    assert metrics.effort == pytest.approx(4 * 8 * math.log2(6))


def test_measures_of_a_loop():
    # Operators: for int = < ++ { } if > && += once; ( ) [ ] twice; ; three times.
    # Operands: n keep sum once; 0 a twice; i five times.
    metrics = measure_code(LOOP)
    assert (metrics.lines, metrics.statements, metrics.complexity) == (4, 3, 4)
    assert (metrics.distinct_operators, metrics.total_operators, metrics.length) == (16, 22, 34)
    assert metrics.volume == pytest.approx(34 * math.log2(22))
    assert metrics.difficulty == pytest.approx(16 / 2 * 12 / 6)


def test_lines_and_complexity_agree_with_lizard_on_a_whole_function():
    text = f"float f(float *a, int n)\n{{\n// sum\n\n{LOOP}\nreturn n ? sum : 0;\n}}\n"
    (function,) = lizard.analyze_file.analyze_source_code("f.c", text).function_list
    metrics = measure_code(text)
    assert (metrics.lines, metrics.complexity) == (function.nloc, function.cyclomatic_complexity)
    assert count_code_lines(text) == function.nloc


@pytest.mark.parametrize(
    "noisy",
    [
        LOOP.replace("{", "{ // if (x) y; don't"),
        LOOP.replace("sum", "/* for (;;)\n   twice */ sum"),
        LOOP.replace("\n", "\n\n  \n"),
        "#pragma omp parallel for \\\n    reduction(+: sum)\n" + LOOP,
        ("#pragma omp parallel for \\\n    reduction(+: sum)\n" + LOOP).replace("\n", "\r\n"),
        LOOP + "\n/* still typing: x = y;",
    ],
)
def test_comments_blank_lines_and_directives_count_for_nothing(noisy):
    assert measure_code(noisy) == measure_code(LOOP)


@pytest.mark.parametrize("name", ["in", "var", "function", "_x", "é"])
def test_a_name_is_an_operand_even_if_another_language_reserves_it(name):
    assert measure_code(LOOP.replace("keep", name)) == measure_code(LOOP)


@pytest.mark.parametrize("literal", ['"if; // no"', "';'", "2.", ".5", "0x1F"])
def test_a_literal_is_one_operand(literal):
    assert measure_code(f"x = {literal};") == measure_code("x = y;")


def test_statements_in_a_lambda_argument_are_counted():
    assert measure_code("each(v, [&](int x) { a += x; b += x; });").statements == 3


def test_empty_text_measures_zero():
    metrics = measure_code(" // nothing\n")
    assert (metrics.lines, metrics.length, metrics.effort) == (0, 0, 0)


def test_half_typed_text_gives_finite_measures():
    pieces = [*"(){}[];\"'#\\<>?\n\r\0 ", "/*", "*/", "//", 'R"(', "for", "x", "1.", "\ud800", "😀"]
    rng = random.Random(0)
    fragments = [LOOP[:end] for end in range(len(LOOP))]
    fragments += ["".join(rng.choices(pieces, k=30)) for _ in range(500)]
    for fragment in fragments:
        metrics = measure_code(fragment)
        assert 0 <= metrics.effort < math.inf, fragment
        assert metrics.lines <= fragment.count("\n") + 1, fragment


def test_lizard_is_not_imported_until_needed():
    check = "import sys, wattlens.analysis.metrics; print('lizard' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"
