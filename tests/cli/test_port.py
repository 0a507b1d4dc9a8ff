import codecs
import json
import subprocess
import sys

import pytest

SOURCE = """// café
void scale(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] *= 2;
}
void running(int n, float *a) {
    for (int i = 1; i < n; i++) a[i] += a[i - 1];
}
void same(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] = a[i];
}
"""
FILES = ["my_code_scale_cuda.cu", "my_code_scale_cuda.h", "wattlens_cuda.h"]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "my code.c").write_text(SOURCE, encoding="utf-8")
    return tmp_path / "my code.c"


def port(source, line, *options):
    command = [sys.executable, "-m", "wattlens", "port", f"{source.name}:{line}", *options]
    return subprocess.run(command, cwd=source.parent, capture_output=True, text=True, check=False)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_files_go_beside_the_source_which_stays_as_it_is(source):
    done = port(source, 3, "--backend", "cuda")
    assert done.returncode == 0 and names(source.parent) == ["my code.c", *FILES]
    assert source.read_text(encoding="utf-8") == SOURCE
    assert "+    if (!my_code_scale_cuda(a, n)) {" in done.stdout
    assert "nvcc -O2 -arch=sm_87 -c my_code_scale_cuda.cu" in done.stdout and "Not checked" in done.stdout


def test_out_gets_an_edited_copy_and_the_check_says_where_it_ran(source, require_tool):
    require_tool("g++")
    done = port(source, "3:5", "--check", "--out", "new/folder", "--format", "json", "--set", "n=33")
    report, folder = json.loads(done.stdout), source.parent / "new" / "folder"
    assert (done.returncode, report["check"]["outcome"], report["lines"]) == (0, "passed", [3])
    assert report["check"]["on_gpu"] != ("emulation" in report["check"]["where"])
    assert {"n": 33} in [case["sizes"] for case in report["check"]["matched"]]
    assert names(folder) == ["my code.c", *FILES] and names(source.parent) == ["my code.c", "new"]
    assert "my_code_scale_cuda(a, n)" in (folder / "my code.c").read_text(encoding="utf-8")


def test_an_inconclusive_check_is_no_success(source, require_tool):
    require_tool("g++")
    done = port(source, 9, "--check", "--dry-run", "--keep", "kept")
    assert done.returncode == 1 and "Check inconclusive: the original changes nothing" in done.stdout
    assert names(source.parent) == ["kept", "my code.c"] and "subject.c" in names(source.parent / "kept")


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [
        (b"", "utf-8", "\r\n"),
        (codecs.BOM_UTF8, "utf-8", "\n"),
        (b"", "latin-1", "\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\r\n"),
    ],
)
def test_apply_keeps_the_encoding_the_line_ends_and_the_mode(source, mark, encoding, newline):
    source.write_bytes(mark + SOURCE.replace("\n", newline).encode(encoding))
    source.chmod(0o640)
    assert port(source, 3, "--apply").returncode == 0
    loop = "    for (int i = 0; i < n; i++) a[i] *= 2;\n"
    expected = '#include "my_code_scale_cuda.h"\n\n' + SOURCE.replace(
        loop, f"    if (!my_code_scale_cuda(a, n)) {{\n    {loop}    }}\n"
    )
    assert source.read_bytes() == mark + expected.replace("\n", newline).encode(encoding)
    assert source.stat().st_mode & 0o777 == 0o640


def test_nothing_is_overwritten_unasked(source):
    assert port(source, 3).returncode == port(source, 3).returncode == 0
    tuned = source.parent / FILES[0]
    tuned.write_text("// tuned by hand")
    done = port(source, 3, "--apply")
    assert done.returncode == 1 and "--force" in done.stderr
    assert (tuned.read_text(), source.read_text(encoding="utf-8")) == ("// tuned by hand", SOURCE)
    assert port(source, 3, "--force").returncode == 0 and "__global__" in tuned.read_text()


def test_out_cannot_overwrite_the_source(source):
    assert port(source, 3, "--out", ".").returncode == 1
    assert names(source.parent) == ["my code.c"] and source.read_text(encoding="utf-8") == SOURCE


def test_a_refusal_exits_with_1_and_writes_nothing(source):
    done = port(source, 6, "--format", "json")
    assert done.returncode == 1 and "this loop is dependent" in done.stderr
    assert json.loads(done.stdout)["refused"]["code"] == "dependent" and names(source.parent) == ["my code.c"]


@pytest.mark.parametrize(
    ("line", "options", "status", "words"),
    [
        ("x", (), 2, "is not FILE:LINE"),
        (0, (), 2, "is not FILE:LINE"),
        (3, ("--backend", "metal"), 2, "invalid choice"),
        (99, (), 1, "no loop starts on line 99"),
        (3, ("--device", "abacus"), 2, "abacus"),
        (3, ("--out", "my code.c/inside"), 1, "cannot be written"),
    ],
)
def test_bad_input_is_named(source, line, options, status, words):
    done = port(source, line, *options)
    assert done.returncode == status and words in done.stderr and "Traceback" not in done.stderr


def test_a_missing_file_is_named(tmp_path):
    done = port(tmp_path / "gone.c", 1)
    assert done.returncode == 1 and "gone.c cannot be read" in done.stderr
