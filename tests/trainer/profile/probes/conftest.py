import subprocess
from dataclasses import dataclass

import pytest

from wattlens_trainer.profile.compilation import Compilation
from wattlens_trainer.profile.probes.probing import Counted, Probing
from wattlens_trainer.profile.processes import Launch


@dataclass
class Probed:
    """Loops and branches are found by a comment on their line: `/* @name */`."""

    counted: Counted
    output: str
    sources: dict

    def line(self, label):
        (found,) = (
            (path, number)
            for path, text in self.sources.items()
            for number, line in enumerate(text.splitlines(), 1)
            if f"@{label} " in f"{line} "
        )
        return found

    def __getitem__(self, label):
        return self.counted.counts[(*self.line(label), 0)]

    def branch(self, label):
        return self.counted.branches[(*self.line(label), 0)]


@pytest.fixture(scope="session")
def probe(require_tool, tmp_path_factory):
    """`probe(text)` builds a program with probes and runs it; `native=True` also checks that it prints the same."""
    scratch = tmp_path_factory.mktemp("probes")
    runtimes = Probing(scratch, lambda _: None)

    def run(
        text, *, compiler="gcc", flags=("-O2",), exact=False, native=False, others=None, prefix=(), **launch
    ):
        require_tool(compiler)
        folder = tmp_path_factory.mktemp("a program").resolve()
        language = "cpp" if "++" in compiler else "c"
        sources = {
            str(folder / name): one for name, one in {f"main.{language}": text, **(others or {})}.items()
        }
        for path, one in sources.items():
            (folder / path).write_text(one, encoding="utf-8")
        probing = Probing(folder / "scratch", lambda path: path if path in sources else None)
        compiled = [path for path in sources if not path.endswith(".h")]
        for path in compiled:
            probing.compile(
                Compilation(folder, (compiler,), flags, folder / path, language), folder / f"{path}.o"
            )
        runtime = runtimes.runtime([compiler.replace("clang++", "clang").replace("g++", "gcc")])
        objects = [f"{path}.o" for path in compiled]
        subprocess.run([compiler, *flags, *objects, *runtime, "-lm", "-o", "probed"], cwd=folder, check=True)
        counted = probing.run(
            Launch((*prefix, "./probed"), folder, output=folder / "output", **launch), exact
        )
        output = (folder / "output").read_text()
        if native:
            subprocess.run([compiler, *flags, "-w", *compiled, "-lm", "-o", "native"], cwd=folder, check=True)
            assert output == subprocess.run("./native", cwd=folder, capture_output=True, text=True).stdout
        return Probed(counted, output, sources)

    return run
