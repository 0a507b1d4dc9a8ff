import random

import pytest
from rewriting import reformat, rename

from wattlens.analysis.tokens import PADDING, SEQUENCE_LENGTH, VOCABULARY, encode, tokenize
from wattlens_trainer.datasets.nests import FAMILIES, generate_nests


def test_keywords_are_tokens_and_the_rest_is_characters():
    assert tokenize("for (int i = 0; i < 16; i++) y[i] = sqrtf(x);") == [
        *("for", "(", "int", "<counter0>", "=", "0", ";", "<counter0>", "<", "1", "6", ";"),
        *("<counter0>", "+", "+", ")", "{"),
        *("<array0>", "[", "<counter0>", "]", "=", "sqrtf", "(", "<scalar0>", ")", ";", "}"),
    ]


def test_the_sequence_is_padded_or_cut_to_its_length():
    short, long = encode("x;"), encode("x = y + 1;" * 1000)
    assert [VOCABULARY[index] for index in short[:2]] == ["<scalar0>", ";"]
    assert short[2:] == [PADDING] * (SEQUENCE_LENGTH - 2)
    assert len(long) == SEQUENCE_LENGTH
    assert PADDING not in long


def test_the_vocabulary_has_no_symbol_twice():
    assert len(set(VOCABULARY)) == len(VOCABULARY)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("for (;;) if (a) b; else c;", "for (;;) { if (a) { b; } else { c; } }"),
        ("if (a) b; else if (c) d;", "if (a) b; else { if (c) d; }"),
        ("if (a) if (b) c; else d;", "if (a) { if (b) c; else d; }"),
        ("do x++; while (x < n); y;", "do {{ x++; }} while (x < n); y;"),
        ("switch (a) { case 1: if (b) c; }", "switch (a) { case 1: { if (b) { c; } } }"),
        ("for (auto &p : ps) p.x = 0;", "for (auto& q: points) { q.u = 0; }"),
        ("a = b;", "a /* ; */ = // }\n b;"),
        ("a = b;", '#pragma omp parallel \\\n for /* two\nlines */\n_Pragma("unroll") a = b;'),
        ('f("// one"); b;', 'g("/* two"); b;'),
        ("a = std::exp(b);", "a = exp(b);"),
        ("a = 1'000'000;", "a = 1000000;"),
        # A variable may have the name of a function, of a member or of a C++ keyword.
        ("max = exp + new;", "a = b + c;"),
        ("x = p.x;", "y = p.x;"),
        # Renaming one of two variables that share a name.
        (
            "for (int j = 0;;) a[j]; for (int j = 0;;) b[j];",
            "for (int j = 0;;) a[j]; for (int k = 0;;) b[k];",
        ),
        ("{ float s, t = 1; t; } { real *t = 0; t; } t;", "{ float s, u = 1; u; } { real *v = 0; v; } w;"),
        ("größe = 1;", "size = 1;"),
    ],
)
def test_the_same_code_written_differently_reads_the_same(one, other):
    assert tokenize(one) == tokenize(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("for (;;) a; b;", "for (;;) { a; b; }"),
        ("if (a) if (b) c; else d;", "if (a) { if (b) c; } else d;"),
        ("a[i] = a[i - 1];", "a[i] = b[i - 1];"),
        ("a = exp(b);", "a = expf(b);"),
        ("a = exp(b);", "a = mine(b);"),
        ("float a = 1;", "double a = 1;"),
        ("i < 16;", "i < 1600;"),
    ],
)
def test_different_code_reads_differently(one, other):
    assert tokenize(one) != tokenize(other)


def test_renaming_and_reformatting_change_no_generated_nest():
    rng = random.Random(0)
    for nest in generate_nests(3 * len(FAMILIES), seed=1):
        body = nest.source.partition(") {\n")[2]
        rewritten = reformat(rename(body, rng), rng)
        assert rewritten != body
        assert tokenize(rewritten) == tokenize(body), rewritten


def test_half_typed_code_is_read_as_far_as_it_goes():
    whole = 'for (int i = 0; i < n; i++) { /* c */ do { p->x[i] = f("s", 1e-3); } while (a); }'
    for end in range(len(whole)):
        assert set(tokenize(whole[:end])) <= set(VOCABULARY)
    assert tokenize("for (int i = 0; i <")[-2:] == ["{", "}"]


def test_any_text_gives_a_sequence():
    rng = random.Random(0)
    pieces = [*"{}()[];:,=#\"'\\@é٣\n", "for", "if", "else", "do", "while", "case", "int", "x", "/*", "1."]
    texts = [" ".join(rng.choices(pieces, k=40)) for _ in range(500)]
    for text in [*texts, "", "{" * 5000, "if (a) b; else " * 5000, "do " * 5000, " " * 100_000]:
        assert len(encode(text)) == SEQUENCE_LENGTH
