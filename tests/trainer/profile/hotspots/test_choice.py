"""Which method runs, and what the user is told when none can."""

import os
import shutil

import pytest

from wattlens.errors import InputError
from wattlens_trainer.profile.hotspots.library_calls import short_name
from wattlens_trainer.profile.hotspots.sampler import build_sampler


def keep_only(tools, folder, monkeypatch):
    folder.mkdir()
    for tool in tools:
        (folder / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(folder))


def test_auto_builds_the_sampler_even_in_a_folder_that_cannot_be_preloaded_from(fresh_project):
    fresh_project.build("endings.c")
    found = fresh_project.profile("auto", "return", 5_000_000)
    assert (found.method, fresh_project.output) == ("sampler", "read -1\n")
    assert found.shares[fresh_project.place("rounds")] > 0.6
    assert not list((fresh_project.folder / "scratch").iterdir())


@pytest.mark.parametrize("compiler", ["clang++-19", "g++"])
def test_other_compilers_build_the_sampler(tmp_path, require_tool, compiler):
    assert build_sampler(tmp_path, [require_tool(compiler)]).read_bytes().startswith(b"\x7fELF")


def test_a_static_program_goes_to_perf(project, working_perf):
    project.build("endings.c", "-static")
    with pytest.raises(InputError, match="link without -static"):
        project.profile("sampler", "return", 1)
    with pytest.raises(InputError, match="link it with -Wl,--eh-frame-hdr"):
        project.profile("perf", "return", 1)
    project.build("endings.c", "-static", "-Wl,--eh-frame-hdr")
    found = project.profile("auto", "return", 10_000_000)
    assert (found.method, project.output) == ("perf", "read -1\n")
    assert found.shares[project.place("rounds")] > 0.7


def test_missing_tools_are_named_with_their_remedies(fresh_project, tmp_path, monkeypatch):
    fresh_project.build("endings.c")
    keep_only(["readelf", "addr2line", "objdump", "c++filt"], tmp_path / "bin", monkeypatch)
    with pytest.raises(InputError, match=r"install gcc.*install linux-perf.*install valgrind"):
        fresh_project.profile("auto")
    with pytest.raises(InputError, match=r"found: Callgrind is not installed; install valgrind$"):
        fresh_project.profile("callgrind")
    (tmp_path / "bin/addr2line").unlink()
    with pytest.raises(InputError, match="needs addr2line; install binutils"):
        fresh_project.profile("auto")


def test_a_forbidden_perf_gets_the_setting_that_allows_it(fresh_project, tmp_path, monkeypatch):
    fresh_project.build("endings.c")
    (tmp_path / "perf").write_text("#!/bin/sh\necho 'perf_event_paranoid setting is 4' >&2; exit 255\n")
    (tmp_path / "perf").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(InputError, match=r"sysctl kernel\.perf_event_paranoid=2"):
        fresh_project.profile("perf")


@pytest.mark.parametrize("flag", ["-g0", "-s"])
def test_a_program_without_line_numbers_is_refused_after_one_run(project, flag):
    project.build("endings.c", flag)
    with pytest.raises(InputError, match="Build it with -g, and without -s or strip"):
        project.profile("auto", "return", 1)
    assert (project.folder / "output").read_text() == "read -1\n"


@pytest.mark.parametrize(("compiler", "flag"), [("clang-19", "-gdwarf-5"), ("gcc", "-gsplit-dwarf")])
def test_debug_information_that_would_give_wrong_shares_is_refused(project, require_tool, compiler, flag):
    project.build("shares.c", flag, compiler=require_tool(compiler))
    with pytest.raises(InputError, match="with -gdwarf-4, and without -gsplit-dwarf"):
        project.profile("auto", 1)


def test_a_missing_program_is_named(project):
    with pytest.raises(InputError, match=r"\./program cannot be run"):
        project.profile("auto")


def test_a_file_saved_after_the_build_gets_no_shares(project):
    project.build("endings.c")
    source = project.folder / "endings.c"
    source.write_text("\n" + source.read_text())
    found = project.profile("sampler", "return", 5_000_000)
    assert found.partial == ("endings.c changed after the build",)
    assert set(found.shares) == {project.place("work")}
    assert found.files == {str(project.folder / "timing.h")}


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("void std::sort<int*, std::less<int> >(int*, int*, std::less<int>)", "std::sort"),
        ("sort<unsigned int*, main(int, char**)::<lambda(unsigned int, unsigned int)> >", "sort"),
        ("std::__cxx11::basic_string<char>::append(char const*) const", "std::basic_string::append"),
        ("std::map<int, int>::operator[](int const&)", "std::map::operator[]"),
        ("std::ostream& std::operator<< <char>(std::ostream&, char const*)", "std::operator<<"),
        ("operator new(unsigned long)", "operator new"),
        ("cv::resize[abi:cxx11](cv::_InputArray const&, cv::Size_<int>)", "cv::resize"),
        ("__memmove_avx_unaligned_erms", "memmove"),
        ("__memcpy_chk", "memcpy"),
        ("__isoc99_fscanf", "fscanf"),
        ("cblas_sgemm", "cblas_sgemm"),
    ],
)
def test_short_names(name, short):
    assert short_name(name) == short
