import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

import pytest

from wattlens.cli.main import main

SCALE = """\
void scale(int n, float *a, const float *b) {
    for (int i = 0; i < n; i++)
        a[i] = a[i] * b[i] + 1;
}
"""
QUICK = {"WATTLENS_SETTLE_S": "0.005", "WATTLENS_COUNT_S": "0.01", "POCL_WORK_GROUP_SPECIALIZATION": "0"}


class Bench:
    """A project with an awkward path, and the command line in it."""

    def __init__(self, base, environment):
        self.folder, self.scratch = base / '-it\'s a "$(project)"', base / "scratch"
        self.environment = environment
        self.folder.mkdir()
        self.scratch.mkdir()
        self.write("my loop.c", SCALE)
        self.configure()

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def configure(self, **variables):
        """They are set on the board."""
        prefix = " ".join(["env", *(f"{name}={value}" for name, value in {**QUICK, **variables}.items())])
        self.write("wattlens.toml", f"[target]\nprefix = '{prefix}'\nscratch = '{self.scratch}'\n")

    def start(self, *words):
        return subprocess.Popen(
            [sys.executable, "-m", "wattlens", *words],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *words):
        """Gives the status, the JSON that it printed, and its standard error."""
        process = self.start(*words, "--format", "json")
        printed, errors = process.communicate(timeout=300)
        return process.returncode, json.loads(printed or "null"), errors

    def run_here(self, *words):
        """As `run`, but in this process, which is quicker."""
        printed, errors = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(printed), redirect_stderr(errors):
            patch.chdir(self.folder)
            patch.setenv("PATH", self.environment["PATH"])
            status = main([*words, "--format", "json"])
        return status, json.loads(printed.getvalue() or "null"), errors.getvalue()

    def measuring(self, *words, target="board"):
        return ("measure", "./my loop.c:2", f"--target={target}", "--set", "n=50000", "--rounds", "2", *words)

    def run_bundle(self, folder):
        subprocess.run(["sh", folder / "run.sh"], env={**os.environ, **QUICK}, check=True)


@pytest.fixture(scope="session")
def make_bench(loopback, require_tool, tmp_path_factory):
    require_tool("g++")
    return lambda: Bench(tmp_path_factory.mktemp("bench").resolve(), loopback.environment)


@pytest.fixture
def bench(make_bench):
    return make_bench()


@pytest.fixture
def local_bench(tmp_path):
    """For a machine with a GPU, which may have no sshd."""
    return Bench(tmp_path.resolve(), dict(os.environ))
