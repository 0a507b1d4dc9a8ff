import json

import pytest

import wattlens

SOURCE = '#include "gap.h"\nvoid f(float *a) { for (int i = 0; i < 999; i++) a[i] += a[i + GAP * ON]; }'


@pytest.fixture
def project(tmp_path):
    for name, text in {"src/a.c": SOURCE, "my include/gap.h": "#define GAP 1"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    (tmp_path / "build").mkdir()
    return tmp_path


def analysed(project, **options):
    return wattlens.analyze(project / "src/a.c", **options).files[0]


def write_commands(project, command, where="build"):
    key = "command" if isinstance(command, str) else "arguments"
    entry = {"directory": str(project / "build"), "file": "../src/a.c", key: command}
    (project / where / "compile_commands.json").write_text(json.dumps([entry]))


@pytest.mark.parametrize("where", [".", "build"])
@pytest.mark.parametrize(
    "command",
    [
        "cc -I'../my include' -DON=1 -UON -D ON=0 -O3 -c ../src/a.c",
        ["cc", "-isystem", "../my include", "-DON=0", "-O3"],
        "nvcc -arch sm_87 --include-path='../my include' --define-macro ON=0 -Xcompiler=-O3,-fPIC",
    ],
)
def test_compile_commands(project, where, command):
    write_commands(project, command, where)
    found = analysed(project)
    assert (found.problems, found.loops[0].verdict) == ((), "parallel")
    assert found.loops[0].estimate.baseline == "-O3 on one core"


def test_vectorising_flags_speed_the_baseline_up(project):
    times = []
    for level in ("-O0", "-O2", "-Ofast"):
        write_commands(project, ["cc", "-I../my include", "-DON=0", level, level])
        times.append(analysed(project).loops[0].estimate.cpu_s)
    assert times[0] > times[1] > times[2]


def test_compile_flags_and_the_users_defines_win(project):
    (project / "compile_flags.txt").write_text("-I\nmy include\n-DON=0\n")
    assert analysed(project).loops[0].verdict == "parallel"
    assert analysed(project, defines=["ON"]).loops[0].verdict == "dependent"


def test_settings_file(project):
    (project / "wattlens.toml").write_text(
        'device = "jetson-nano"\ninclude = ["my include"]\ndefine = ["ON=0"]'
    )
    found = wattlens.analyze(project / "src")
    assert (found.device, found.files[0].loops[0].verdict) == ("jetson-nano", "parallel")


def test_without_flags_a_nearby_include_folder_is_searched(project):
    (project / "my include").rename(project / "include")
    found = analysed(project, defines=["ON=0"])
    assert (found.problems, found.loops[0].verdict) == ((), "parallel")


@pytest.mark.parametrize("text", ["[{", "[" * 100_000], ids=["cut off", "deep"])
def test_a_broken_database_is_a_problem_and_no_stop(project, text):
    (project / "compile_commands.json").write_text(text)
    found = analysed(project)
    assert "compile-flags" in [problem.code for problem in found.problems]
    assert len(found.loops) == 1
