from pathlib import Path

import pytest

from wattlens_trainer.profile.builds.compiler_call import read_call


def call(line):
    compiler, *words = line.split()
    return read_call(Path("/p"), [compiler], words)


@pytest.mark.parametrize(
    ("line", "flags", "language"),
    [
        ("gcc -O2 -I inc -MD -MT a.o -MF a.d -c a.c -oa.o", "-O2 -I inc", "c"),
        ("g++ -Wp,-MMD,a.d -include b.c a.c -L lib -l m -Wl,-z,now -static", "-include b.c", "cpp"),
        ("gcc -x c++ -c a.c", "", "cpp"),
        (
            "clang -Xclang -include-pch -Xclang h.pch -Xclang -include -Xclang h a.c",
            "-include h",
            "c",
        ),
    ],
)
def test_a_compilation_has_only_the_flags_that_shape_its_code(line, flags, language):
    (one,) = call(line).compilations().values()
    assert (one.source, one.flags, one.language) == (Path("/p/a.c"), tuple(flags.split()), language)


def test_only_what_strips_is_dropped():
    line = "gcc -s a.o -Xlinker -S -Wl,-s -Wl,--strip-all,-O1 -Wl,-z,now -shared -o a.so"
    assert " ".join(call(line).command()) == "gcc a.o -Wl,-O1 -Wl,-z,now -shared -o a.so"


@pytest.mark.parametrize(
    "line", ["gcc --version", "gcc -E a.c", "gcc -MM a.c", "gcc -print-file-name=m", "gcc -v"]
)
def test_a_question_is_no_build_step(line):
    assert not call(line).links and not call(line).compiles_only
