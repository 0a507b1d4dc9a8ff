import json
import os
import subprocess

import pytest

from wattlens.errors import InputError
from wattlens_trainer.profile.builds.build import BuildError

SOURCES = ("main.c", "../common")


def write_database(project, *files, flags="-O1"):
    entries = [
        {"directory": str(project.folder), "file": name, "command": f"gcc {flags} -MD -c {name} -o {name}.o"}
        for name in files
    ]
    project.write({"compile_commands.json": json.dumps(entries)})


def test_sources_build_in_every_variant_from_the_text_as_it_was(
    project, build_for, probes, output_of, tmp_path
):
    build = build_for(*SOURCES)
    assert output_of(build.plain()) == "1 10 -"
    project.write({"../common/work.c": "saved meanwhile"})
    before = project.state()
    assert output_of(build.with_probes(probes)) == "2 20 -"
    (tmp_path / "extra.c").write_text("int extra = 5;")
    header = "extern int extra;\n#define MARK extra\nint work(void);"
    assert (
        output_of(build.edited({project.root / "common/work.h": header}, [tmp_path / "extra.c"])) == "5 50 -"
    )
    assert "MARK" in build.as_built(str(project.root / "common/work.c")).read_text()
    assert project.state() == before


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("100", "./a.out 100"),
        ("./a.out 100", "./a.out 100"),
        ("./prog 100", "./prog 100"),
        ("main -n", "main -n"),
        ("./main.c", "./a.out ./main.c"),
        ("./out.txt", "./a.out ./out.txt"),
        ("n=3 ./main.c", "./a.out n=3 ./main.c"),
        ("N=3 ./prog", "./prog"),
    ],
)
def test_the_program_may_be_named_or_left_out(words, command, project, build_for):
    assert build_for(*SOURCES, run=words.split()).command == tuple(command.split())


def test_the_program_may_be_named_by_its_whole_path(project, build_for, output_of):
    assert output_of(build_for(*SOURCES, run=[str(project.folder / "prog"), "7"]).plain()) == "1 10 7"


def test_c_and_cpp_mix_and_the_environment_gives_flags(
    project, build_for, output_of, monkeypatch, require_tool
):
    monkeypatch.setenv("CC", require_tool("clang-19"))
    monkeypatch.setenv("CXXFLAGS", "-DBASE=30")
    work = (
        '#include "five.h"\nextern "C" int work() { try { throw BASE + FIVE; } catch (int n) { return n; } }'
    )
    project.write({"work.cpp": work, "../headers/five.h": "#define FIVE 5"})
    build = build_for(".", "-I", "../headers", "-D", "MARK=4")
    assert output_of(build.plain()) == "4 35 -" and build.compiler == (os.environ["CC"],)


@pytest.mark.parametrize(("guard", "output"), [("#if 1", "1 1 -"), ("#ifdef _OPENMP", "1 0 -")])
def test_openmp_is_on_only_if_the_sources_need_it(guard, output, project, build_for, output_of):
    test = "#ifdef _OPENMP\nreturn omp_get_num_threads();\n#endif\nreturn 0;"
    project.write({"work.c": f"{guard}\n#include <omp.h>\n#endif\nint work(void) {{\n{test} }}"})
    assert output_of(build_for(".").plain()) == output


def test_the_program_reads_the_users_data_and_writes_in_the_copy(project, build_for, output_of):
    body = """fputs("lost", fopen("result", "w")); fputs("new", fopen("data/new", "w"));
        return getc(fopen("data/near", "r")) + getc(fopen("../far/data", "r"));"""
    project.write({"work.c": f"#include <stdio.h>\nint work(void) {{ {body} }}"})
    project.write({"data/near": "\1", "../far/data": "\2", "result": "kept"})
    before = project.state()
    assert output_of(build_for("main.c", "work.c").plain()) == "1 3 -" and project.state() == before


def test_a_database_gives_the_flags_and_the_name_chooses_the_main(project, build_for, output_of):
    unlinkable = "int absent(void); int helper(void) { return absent(); }"
    project.write({"tool.c": "int helper(void); int main(void) { return helper(); }", "helper.c": unlinkable})
    write_database(project, "tool.c", "helper.c", "main.c", "../common/work.c", flags="-DMARK=3")
    before = project.state()
    assert output_of(build_for("compile_commands.json", run=["./main"]).plain()) == "3 30 -"
    assert output_of(build_for(*SOURCES).plain()) == "3 30 -"
    with pytest.raises(BuildError, match=r"several sources have a main\(\): tool.c, main.c"):
        build_for().plain()
    assert project.state() == before


def test_rival_definitions_are_not_chosen_between(project, build_for):
    project.write({"other.c": "int work(void) { return 0; }"})
    with pytest.raises(BuildError, match="several sources define work"):
        build_for(*SOURCES, "other.c").plain()


def test_a_built_program_takes_probes_only_from_a_database_of_its_own(project, build_for, output_of):
    subprocess.run(["gcc", "-g", "main.c", "../common/work.c", "-o", "app"], check=True)
    project.write({"unrelated.c": "int main(void) {}"})
    write_database(project, "unrelated.c")
    build = build_for(run=["./app"])
    assert not build.takes_probes and output_of(build.plain()) == "1 10 -"
    write_database(project, "unrelated.c", "main.c", "../common/work.c", flags="-DMARK=3")
    build = build_for(run=["./app"])
    assert build.takes_probes and output_of(build.plain()) == "3 30 -"


@pytest.mark.parametrize(
    ("sources", "message", "log"),
    [(["main.c"], "does not link", "undefined reference to `work'"), (["../common"], "no main", "")],
)
def test_half_a_program_is_refused(sources, message, log, project, build_for):
    with pytest.raises(BuildError, match=message) as failure:
        build_for(*sources).plain()
    assert log in failure.value.log


@pytest.mark.parametrize("text", ["{", "{}", "[3]", '[{"file": "main.c"}]', "[]"])
def test_a_bad_database_is_named(text, project, build_for):
    project.write({"compile_commands.json": text})
    with pytest.raises(InputError, match=r"compile_commands\.json (cannot be used|lists no)"):
        build_for()
