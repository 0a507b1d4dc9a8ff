"""The package as users get it: in a new environment, away from the checkout, with no extras."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def wheel(tmp_path):
    # `build` goes by way of the sdist, so this also shows that the sdist is complete.
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT, cwd=tmp_path)
    (built,) = (tmp_path / "dist").glob("*.whl")
    return built


@pytest.fixture
def git_url(require_tool):
    """The last commit, so this fails if a file that the package needs was never added."""
    require_tool("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The first install brings the dependencies, and the second finds them there."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    yield folder
    shutil.rmtree(folder)  # pytest keeps its last few folders, and this one is large


@pytest.fixture
def programs(environment):
    yield environment / "bin"
    run(environment / "bin" / "pip", "uninstall", "--yes", "wattlens", cwd=environment)


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_install_analyses_with_the_models(source, request, programs, tmp_path):
    run(programs / "pip", "install", "--no-compile", request.getfixturevalue(source), cwd=tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    report = json.loads(run(programs / "wattlens", "analyze", "examples", "--format", "json", cwd=tmp_path))
    candidates = [loop for file in report["files"] for loop in file["loops"] if loop["candidate"]]
    assert candidates
    for loop in candidates:
        assert loop["estimate"]["energy_gain"]["value"] > 1
        assert 0 <= loop["cnn"]["p_high"] <= 1
        assert loop["effort"]["halstead_ratio"] > 0

    (tmp_path / "empty.c").touch()
    sarif = json.loads(run(programs / "wattlens", "analyze", "empty.c", "--format", "sarif", cwd=tmp_path))
    assert "carried-array" in [rule["id"] for rule in sarif["runs"][0]["tool"]["driver"]["rules"]]

    page = run(programs / "wattlens", "analyze", "examples/image_filter.c", "--format", "html", cwd=tmp_path)
    assert "class DecisionView" in page and "plotly.js v" in page

    installed = json.loads(run(programs / "pip", "list", "--format", "json", cwd=tmp_path))
    assert {"torch", "scikit-learn"}.isdisjoint(package["name"] for package in installed)
