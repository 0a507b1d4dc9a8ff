from wattlens.settings import DEFAULT_DEVICE
from wattlens_trainer.datasets.labels import label_nests
from wattlens_trainer.datasets.nests import FAMILIES, Nest, generate_nests


def nest(family, loops):
    return Nest(family, f"#include <math.h>\nvoid f(float *a, float *b) {{\n{loops}\n}}\n")


def all_pairs(n):
    return f"""
    for (int i = 0; i < {n}; i++) {{
        float sum = 0;
        for (int j = 0; j < {n}; j++) sum += expf(a[i] * a[j]) * sinf(a[j]);
        b[i] = sum;
    }}"""


def test_labels_follow_the_cost_model():
    nests = [
        nest("heavy", all_pairs(16384)),
        nest("tiny", all_pairs(4)),
        nest("recurrence", "for (int i = 1; i < 1000000; i++) a[i] = expf(a[i - 1]);"),
    ]
    labels = {example.family: example.high for example in label_nests(nests, [DEFAULT_DEVICE])}
    assert labels == {"heavy": (True,), "tiny": (False,), "recurrence": (False,)}


def test_a_nest_that_reads_like_an_earlier_one_is_left_out():
    nests = [nest("first", all_pairs(64)), nest("renamed", all_pairs(64).replace("sum", "total"))]
    assert [example.family for example in label_nests(nests, [DEFAULT_DEVICE])] == ["first"]


def test_the_generator_gives_both_classes():
    examples = list(label_nests(generate_nests(len(FAMILIES), seed=0), [DEFAULT_DEVICE]))
    assert len(examples) > 0.9 * len(FAMILIES)
    assert {example.high for example in examples} == {(True,), (False,)}
