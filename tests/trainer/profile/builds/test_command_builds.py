import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from wattlens_trainer.profile.builds.build import BuildError
from wattlens_trainer.profile.builds.snapshot import LARGEST_DATA_BYTES

MAKEFILES = {
    "static library": """CC = gcc
CFLAGS = -O2 -MMD -Werror -Wall
app: main.o ../common/libwork.a
	$(CC) -s -o $@ main.o -L../common -lwork
	test -f main.d && strip $@
../common/libwork.a: ../common/work.o
	ar rcs $@ $^
-include main.d
""",
    "shared library": """app: main.c libwork.so
	/usr/bin/gcc -O2 $< -o $@ -L. -lwork -Wl,-s,-rpath,'$$ORIGIN'
libwork.so: ../common/work.c
	cc -fPIC -shared -o $@ $<
""",
    "one command without prerequisites": """app:
	echo '-O2 -flto main.c "../common/work.c"' > words
	gcc @words -o linked && mv linked app
""",
    "clang": """UP = ..
app: main.o
	clang-19 -Werror -I$(UP)/common -x c $(UP)/common/work.c -x none main.o -o $@
main.o: main.c
	clang-19 -Werror -MD -MF main.Tpo -c $< && mv main.Tpo main.Po
""",
}
CMAKE = """cmake_minimum_required(VERSION 3.16)
project(app C)
add_library(work STATIC ${CMAKE_SOURCE_DIR}/../common/work.c)
add_executable(app main.c)
target_link_libraries(app work)
"""
SIMPLE = "gcc main.c ../common/work.c -o app"


def as_the_user(command):
    subprocess.run(command, shell=True, check=True, capture_output=True)


def has_lines(program):
    return b".debug_line" in subprocess.run(["readelf", "-S", program], capture_output=True).stdout


@pytest.mark.parametrize("kind", MAKEFILES)
def test_an_up_to_date_make_project_is_built_again_elsewhere(
    kind, project, build_for, probes, output_of, require_tool
):
    require_tool("make"), require_tool("clang-19" if kind == "clang" else "gcc")
    project.write({"Makefile": MAKEFILES[kind]})
    as_the_user("make")
    before = project.state()
    build = build_for("--build", "make -j2", run=["./app", "x"])
    assert output_of(build.plain()) == "1 10 x" and has_lines(build.plain().command[0])
    assert output_of(build.with_probes(probes)) == "2 20 x"
    assert project.state() == before


def test_cmake_configures_in_the_copy(project, build_for, probes, output_of, require_tool):
    require_tool("cmake"), require_tool("ninja")
    project.write({"CMakeLists.txt": CMAKE})
    before = project.state()
    here, there = shlex.quote(str(project.folder)), shlex.quote(str(project.root / "out"))
    build = build_for("--build", f"cmake -G Ninja -S {here} -B {there} && cmake --build {there}")
    assert output_of(build.with_probes(probes)) == "2 20 -"
    assert build.command == ("./../out/app",) and project.state() == before


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_an_existing_cmake_folder_no_longer_points_at_the_user(
    generator, project, build_for, probes, output_of, require_tool
):
    require_tool("cmake"), require_tool("ninja" if generator == "Ninja" else "make")
    project.write({"CMakeLists.txt": CMAKE})
    as_the_user(f"cmake -B build -G '{generator}' -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && cmake --build build")
    before = project.state()
    # The database has no link step, so the folder that it lies in does the build.
    assert output_of(build_for(run=["7"]).with_probes(probes)) == "2 20 7"
    build = build_for(
        "--build", "cmake -B build && cmake --build build", run=[str(project.folder / "build/app")]
    )
    assert output_of(build.plain()) == "1 10 -" and has_lines(build.plain().command[0])
    assert project.state() == before


def test_no_write_reaches_the_user_through_a_link_or_a_whole_path(project, build_for, output_of, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root))
    monkeypatch.setenv("PROJECT", str(project.folder))
    project.write({"../elsewhere/kept": "kept", "big": "0" * (LARGEST_DATA_BYTES + 1), "note": "kept"})
    project.write({"steps.sh": f"echo lost > '{project.folder}/note'"})
    os.symlink(project.root / "elsewhere", "out")
    os.symlink(project.root / "elsewhere/kept", "alias")
    before = project.state()
    writes = 'echo lost | tee out/kept out/new alias big ~/app/note "$PROJECT/new"; sh steps.sh'
    assert output_of(build_for("--build", f"set -e; {writes}; {SIMPLE}").plain()) == "1 10 -"
    assert project.state() == before


def test_a_compiler_may_not_write_to_a_path_that_the_build_computes(project, build_for):
    before = project.state()
    backwards = shlex.quote(str(project.folder / "app")[::-1].encode().hex())
    computed = f"python3 -c 'import sys; print(bytes.fromhex(sys.argv[1]).decode()[::-1])' {backwards}"
    with pytest.raises(BuildError) as failure:
        build_for("--build", f'gcc main.c ../common/work.c -o "$({computed})"').plain()
    assert "outside its scratch copy" in failure.value.log and project.state() == before


@pytest.fixture
def product_in_tmp():
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        Path(file.name).write_text("the user's")
        yield Path(file.name)


@pytest.mark.parametrize("command", ["make", "gcc main.c ../common/work.c -o {}"])
def test_a_program_outside_the_project_is_built_in_the_copy(
    command, project, build_for, output_of, probes, product_in_tmp
):
    project.write({"Makefile": f"all:\n\tgcc main.c ../common/work.c -o {product_in_tmp}\n"})
    run = [str(product_in_tmp)] * (command == "make")
    build = build_for("--build", command.format(product_in_tmp), run=run)
    assert output_of(build.with_probes(probes)) == "2 20 -" and product_in_tmp.read_text() == "the user's"


def test_a_program_in_tmp_is_not_taken_for_a_temporary_file(project, build_for, product_in_tmp):
    command = f"out=/tmp; gcc main.c ../common/work.c -o $out/{product_in_tmp.name}"
    with pytest.raises(BuildError) as failure:
        build_for("--build", command, run=[str(product_in_tmp)]).plain()
    assert "outside its scratch copy" in failure.value.log and product_in_tmp.read_text() == "the user's"


def test_large_data_is_copied_only_if_the_build_needs_it(project, build_for):
    large = "0" * (LARGEST_DATA_BYTES + 1)
    project.write({"data/weights": large, "table": large, "assets/font": large, ".git/objects/pack": "x"})
    build = build_for("--build", f"cp -r assets copied && wc table && {SIMPLE}")
    folder = build.plain().folder
    assert (folder / "data/weights").is_symlink() and (folder / "data/weights").read_text() == large
    assert not (folder / "table").is_symlink() and (folder / "copied/font").read_text() == large
    assert (folder / ".git").is_symlink()


def test_a_build_can_ask_git_for_its_version(project, build_for, require_tool):
    require_tool("git")
    as_the_user(
        "git init -q && git add . && git -c user.name=a -c user.email=a@b.c commit -qm a && git tag v7"
    )
    before = project.state()
    folder = build_for("--build", f"git describe --tags --dirty > version && {SIMPLE}").plain().folder
    assert (folder / "version").read_text() == "v7\n" and project.state() == before


def test_edits_and_extra_sources_stay_in_their_own_build(project, build_for, output_of, tmp_path):
    (tmp_path / "extra.c").write_text("int extra(void) { return 77; }")
    before = project.state()
    build = build_for("--build", SIMPLE)
    text = "int extra(void);\nint work(void) { return extra(); }"
    assert output_of(build.edited({project.root / "common/work.c": text}, [tmp_path / "extra.c"])) == "1 77 -"
    assert output_of(build.plain()) == "1 10 -" and project.state() == before


def test_only_the_users_files_are_theirs(project, build_for):
    build = build_for("--build", f"echo > made.h && {SIMPLE}")
    folder = build.plain().folder
    assert build.user_path(f"{folder}/../common/work.c") == str(project.root / "common/work.c")
    assert build.user_path(f"{folder}/made.h") is None and build.user_path("/usr/include/stdio.h") is None


def test_a_failed_build_names_the_users_file(project, build_for):
    project.write({"main.c": "int main(void) { return missing; }"})
    with pytest.raises(BuildError, match="the build failed") as failure:
        build_for("--build", 'gcc "$PWD/main.c"').plain()
    assert f"\n{project.folder}/main.c:1:" in failure.value.log


@pytest.mark.parametrize(
    ("command", "run", "message"),
    [
        ("true", ["./app"], "called no C or C\\+\\+ compiler"),
        (SIMPLE, ["./other"], "./other is not a program that the build made; it made ./app"),
        (SIMPLE, ["ls"], "ls is not a program that the build made"),
        (f"{SIMPLE} && {SIMPLE}2", [], "name the program to run after --, since it made ./app, ./app2"),
    ],
)
def test_a_build_that_does_not_give_the_program_says_so(command, run, message, project, build_for):
    as_the_user("cp /bin/true other")
    with pytest.raises(BuildError, match=message):
        build_for("--build", command, run=run).plain()


def test_a_script_or_a_tool_may_start_the_program(project, build_for, output_of):
    project.write({"run.sh": f"'{project.folder}/app' scripted"})
    assert output_of(build_for("--build", SIMPLE, run=["sh", "run.sh"]).plain()) == "1 10 scripted"
