import argparse
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from wattlens_trainer.profile import command
from wattlens_trainer.profile.builds.build import BuildError
from wattlens_trainer.profile.builds.choosing import choose_build
from wattlens_trainer.profile.processes import run_program, run_tool
from wattlens_trainer.profile.progress import Progress
from wattlens_trainer.profile.request import read_request

PROGRAM = {
    "main.c": """#include <stdio.h>
#include "../common/work.h"
int main(int count, char **words) {
    printf("%d %d %s", MARK, work(), count > 1 ? words[1] : "-");
}
""",
    "../common/work.h": "#ifndef MARK\n#define MARK 1\n#endif\nint work(void);\n",
    "../common/work.c": '#include "work.h"\nint work(void) { return 10 * MARK; }\n',
}


class MarkingProbes:
    """Compiles for real, with MARK as a value that only its runtime defines, so the output shows both."""

    def __init__(self, folder):
        self.object = folder / "runtime.o"
        (folder / "mark.h").write_text("extern int mark;\n#define MARK mark\n")
        (folder / "runtime.c").write_text("int mark = 2;\n")
        subprocess.run(["gcc", "-fPIC", "-c", "runtime.c"], cwd=folder, check=True)

    def compile(self, one, output):
        header = str(self.object.with_name("mark.h"))
        words = [*one.compiler, *one.flags, "-include", header, "-c", str(one.source), "-o", str(output)]
        status, log = run_tool(words, one.folder)
        if status:
            raise BuildError(log)

    def runtime(self, compiler):
        return (str(self.object),)


@pytest.fixture
def project(user_project):
    user_project.write(PROGRAM)
    return user_project


@pytest.fixture
def probes(tmp_path):
    return MarkingProbes(tmp_path)


@pytest.fixture
def build_for(tmp_path):
    def build(*options, run=()):
        parser = argparse.ArgumentParser()
        command.register(parser.add_subparsers())
        args = parser.parse_args(["profile", *options])
        args.program = tuple(run)
        return choose_build(read_request(args), Path(tempfile.mkdtemp(dir=tmp_path)), Progress())

    return build


@pytest.fixture
def output_of(tmp_path):
    def run(launch):
        output = tmp_path / "output"
        output.write_text("")
        assert run_program(replace(launch, output=output)).status == 0, output.read_text()
        return output.read_text()

    return run
