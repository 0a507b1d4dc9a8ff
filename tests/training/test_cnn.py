import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
pytest.importorskip("torch")

from wattlens.analysis.tokens import encode  # noqa: E402
from wattlens.estimate.cnn import predict_high  # noqa: E402
from wattlens.estimate.device import shipped_devices  # noqa: E402
from wattlens.settings import DEFAULT_DEVICE  # noqa: E402
from wattlens_trainer.training.agreement import Agreement, family_folds, held_out_majority, score  # noqa: E402
from wattlens_trainer.training.cnn import train_cnn  # noqa: E402
from wattlens_trainer.training.cnn_card import CnnRun, write_card  # noqa: E402
from wattlens_trainer.training.network import fit, predict, to_onnx  # noqa: E402


def tokens_of(sources):
    return np.array([encode(source) for source in sources], dtype=np.int64)


@pytest.fixture(scope="module")
def network():
    """Its first output is to tell whether a loop calls `expf`, and its second the opposite."""
    sources = [f"for (;;) a = {call}(b) + {number};" for number in range(32) for call in ("expf", "sinf")]
    calls_exp = np.array(["expf" in source for source in sources])
    return fit(tokens_of(sources), np.column_stack([calls_exp, ~calls_exp]), seed=0)


def test_the_network_learns_each_output(network):
    unseen = tokens_of(["for (;;) a = expf(b) + 777;", "for (;;) a = sinf(b) + 777;"])
    assert (predict(network, unseen) > 0.5).tolist() == [[True, False], [False, True]]


@pytest.mark.parametrize("source", ["", "a = expf(b) + sinf(b);", "a = b + 1;" * 83, "a = sinf(b);" * 200])
def test_onnx_agrees_with_torch(network, tmp_path, source):
    onnx.save(to_onnx(network, ["first", "second"]), tmp_path / "cnn.onnx")
    by_onnx = [predict_high(source, device, tmp_path / "cnn.onnx") for device in ("first", "second")]
    assert by_onnx == pytest.approx(predict(network, tokens_of([source]))[0], abs=1e-5)


def test_a_small_run_is_reproducible_and_usable(tmp_path):
    steps = []
    scores = train_cnn(tmp_path / "one", seed=5, nests=12, progress=steps.append)
    assert train_cnn(tmp_path / "two", seed=5, nests=12, progress=steps.append) == scores
    for name in ("cnn.onnx", "cnn.md"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
        assert str(tmp_path).encode() not in (tmp_path / "one" / name).read_bytes()

    assert steps[-1] == "fitting on all families"
    assert list(scores["held_out_families"]) == [device.id for device in shipped_devices()]
    assert 0 < predict_high("for (;;) a++;", DEFAULT_DEVICE, tmp_path / "one" / "cnn.onnx") < 1
    agreement = scores["held_out_families"][DEFAULT_DEVICE]["agreement"]
    assert f"| {agreement:.1%} |" in (tmp_path / "one" / "cnn.md").read_text(encoding="utf-8")


def test_folds_hold_out_every_row_once_and_split_no_family():
    families = np.array([f"family{index % 7}" for index in range(50)])
    folds = family_folds(list(families), 3, seed=0)
    assert (np.sum(folds, axis=0) == 1).all()
    for held_out in folds:
        assert not set(families[held_out]) & set(families[~held_out])


def test_the_baseline_does_not_see_the_held_out_labels():
    labels = np.array([[True], [True], [True], [False]])
    first_three = labels[:, 0]
    assert held_out_majority(labels, [first_three, ~first_three]).tolist() == (~labels).tolist()


def test_scores_of_a_worked_example():
    labels = np.array([True, True, False, False, False, False, False, False])
    predicted = np.array([True, False, True, True, False, False, False, False])
    never = np.zeros(8, dtype=bool)
    assert score(labels, predicted, never) == Agreement(0.25, 0.625, 0.75, 0.583, 0.5, 0.5)
    assert score(never, predicted, never) == Agreement(0.0, 0.625, 1.0, None, None, None)


@pytest.mark.parametrize(
    ("agreements", "verdict"),
    [
        ((0.9, 0.9), "beats the majority baseline on every device"),
        ((0.9, 0.8), "on 1 of 2 devices. It does not beat it on `b`."),
        ((0.7, 0.8), "does not beat the majority baseline on any device"),
    ],
)
def test_the_card_says_where_the_baseline_is_not_beaten(tmp_path, agreements, verdict):
    scores = {
        device: Agreement(0.2, agreement, 0.8, 0.7, 0.5, None)
        for device, agreement in zip("ab", agreements, strict=True)
    }
    write_card(CnnRun(0, 100, 90, 10, 3, scores), tmp_path / "cnn.md")
    card = (tmp_path / "cnn.md").read_text(encoding="utf-8")
    assert verdict in card
    assert "In balanced agreement, it beats the baseline on 2 of 2 devices." in card
    assert "model-labelled" in card
    assert "accuracy" not in card
