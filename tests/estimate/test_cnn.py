import random

import pytest
from rewriting import reformat, rename

from wattlens.errors import InputError
from wattlens.estimate import cnn
from wattlens.estimate.cnn import predict_high
from wattlens.estimate.device import shipped_devices
from wattlens.settings import DEFAULT_DEVICE
from wattlens_trainer.datasets.nests import FAMILIES, generate_nests

GRAVITY = """
for (int i = 0; i < n; i++) {
    float ax = 0.0f;
    for (int j = 0; j < n; j++) {
        float dx = x[j] - x[i];
        float dy = y[j] - y[i];
        ax += mass[j] * dx * powf(dx * dx + dy * dy + eps, -1.5f);
    }
    acceleration[i] = ax;
}"""


def test_every_shipped_device_has_a_probability():
    answers = [predict_high(GRAVITY, device.id) for device in shipped_devices()]
    assert all(0 <= answer <= 1 for answer in answers)
    assert len(set(answers)) > 1


def test_another_device_has_no_answer():
    assert predict_high(GRAVITY, "my-board") is None


def test_heavy_work_is_high():
    assert predict_high(GRAVITY, DEFAULT_DEVICE) > 0.5


@pytest.mark.parametrize(
    "source",
    [
        "for (int i = 0; i < 16; i++) a[i] = b[i] * 2;",
        "for (int i = 0; i < n; i++) c[i] = a[i] + b[i];",
        "for (int i = 1; i < n; i++) a[i] = a[i - 1] + b[i];",
    ],
)
def test_light_or_sequential_work_is_not(source):
    assert predict_high(source, DEFAULT_DEVICE) < 0.5


def test_renaming_and_reformatting_do_not_change_the_answer():
    rng = random.Random(0)
    for nest in generate_nests(len(FAMILIES), seed=2):
        body = nest.source.partition(") {\n")[2]
        rewritten = reformat(rename(body, rng), rng)
        assert predict_high(rewritten, DEFAULT_DEVICE) == predict_high(body, DEFAULT_DEVICE)


def test_a_model_for_another_tokenizer_is_refused(monkeypatch):
    monkeypatch.setattr(cnn, "VOCABULARY_DIGEST", "another")
    with pytest.raises(InputError, match="another tokenizer"):
        predict_high(GRAVITY, DEFAULT_DEVICE)


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.onnx"):
        predict_high(GRAVITY, DEFAULT_DEVICE, tmp_path / "absent.onnx")
