import argparse
import json
import subprocess
import sys

import pytest

from wattlens.errors import InputError
from wattlens.settings import DEFAULT_DEVICE
from wattlens.shipped import MODELS_DIR
from wattlens_trainer.training.command import register


def train(*arguments):
    parser = argparse.ArgumentParser()
    register(parser.add_subparsers())
    args = parser.parse_args(["train", *map(str, arguments)])
    return args.run(args)


@pytest.fixture
def train_extra():
    for package in ("onnx", "skl2onnx", "sklearn", "torch"):
        pytest.importorskip(package)


def test_registering_imports_nothing_heavy():
    script = (
        "import sys, wattlens_trainer.training.command;"
        "print(sorted({'islpy', 'numpy', 'onnx', 'sklearn', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_both_models_go_to_the_default_folder_and_the_shipped_ones_stay(
    train_extra, tmp_path, monkeypatch, capsys
):
    shipped = {path: path.read_bytes() for path in MODELS_DIR.glob("*.*")}
    monkeypatch.chdir(tmp_path)
    assert train("--nests", 20, "--seed", 1) == 0

    written = {path.name for path in (tmp_path / ".wattlens/models").iterdir()}
    assert written >= {"cnn.onnx", "cnn.md", "effort.onnx"}
    assert {path: path.read_bytes() for path in MODELS_DIR.glob("*.*")} == shipped
    output = capsys.readouterr()
    assert "majority agreement" in output.out
    assert "To use them" in output.out
    assert "cnn: labelling" in output.err


def test_one_model_as_json(train_extra, tmp_path, capsys):
    assert train("--only", "cnn", "--nests", 20, "--out", tmp_path, "--format", "json") == 0
    models = json.loads(capsys.readouterr().out)["models"]
    assert list(models) == ["cnn"]
    assert models["cnn"]["generated_nests"] == 20
    assert 0 <= models["cnn"]["held_out_families"][DEFAULT_DEVICE]["agreement"] <= 1
    assert not (tmp_path / "effort.onnx").exists()


def test_a_missing_package_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"torch.*pip install '\.\[train\]'"):
        train("--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_folder_that_cannot_be_made_fails_before_training(train_extra, tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write the models there"):
        train("--out", tmp_path / "file")
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("arguments", [("--nests", 3), ("--seed", -1), ("--seed", "x"), ("--only", "forest")])
def test_wrong_usage(arguments):
    with pytest.raises(SystemExit) as stop:
        train(*arguments)
    assert stop.value.code == 2
