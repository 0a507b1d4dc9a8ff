"""However an editor saved a file and its header, the findings are those of the clean ones."""

import codecs
from dataclasses import replace
from pathlib import Path

import pytest
from checking import check

import wattlens
from wattlens.source.languages import language_of

HEADER = """// Größe
#ifndef SHAPE
#define SHAPE
#define AT(y, x) \\
    ((y) * w + (x))
static inline float half(float x) { return x / 2; }
#endif
"""
SOURCE = """#include "NAME"
// wattlens: w=640, h=480
void f(float *a, int w, int h) {
    /* é */ for (int y = 0; y < h; y++) // naïve
        for (int x = 1; x < w; x++)
            a[AT(y, x)] = half(a[AT(y, x - 1)]);
}
"""
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "latin-1": lambda text: text.encode("latin-1"),
    "bom and latin-1": lambda text: codecs.BOM_UTF8 + text.encode("latin-1"),
    "emoji": lambda text: text.replace("é */", "🙂 */").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "end-of-file mark": lambda text: text.encode() + b"\x1a",
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
}


def loops_of(folder, save=str.encode, name="a.c", header="shape.h"):
    folder.mkdir()
    (folder / header).write_bytes(save(HEADER))
    (folder / name).write_bytes(save(SOURCE.replace("NAME", header)))
    (file,) = (one for one in wattlens.analyze(folder).files if one.path.endswith(name))
    assert not file.problems
    return [
        replace(
            loop,
            header=replace(loop.header, path=""),
            reasons=[note.message for note in loop.reasons],
            assumptions=[note.code for note in loop.assumptions],
            source="",
        )
        for loop in file.loops
    ]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    loops = loops_of(tmp_path_factory.mktemp("clean") / "a")
    assert [(loop.verdict, loop.column) for loop in loops] == [("parallel", 13), ("dependent", 9)]
    return loops


@pytest.mark.parametrize("how", SAVED)
def test_encodings_and_line_ends(clean, tmp_path, how):
    assert loops_of(tmp_path / "a", SAVED[how]) == clean


@pytest.mark.parametrize("name", ["A.C", "A.CPP", "A.H", "a b é.c"])
def test_names(clean, tmp_path, name):
    assert loops_of(tmp_path / "Mes données 🙂", name=name, header="Größe und Form.H") == clean


def test_tabs_change_only_columns(clean, tmp_path):
    tabbed = loops_of(tmp_path / "a", lambda text: text.replace("    ", "\t").encode())
    assert [loop.column for loop in tabbed] == [10, 3]
    assert [replace(one, column=0, end_column=0, header=None) for one in tabbed] == [
        replace(one, column=0, end_column=0, header=None) for one in clean
    ]


@pytest.mark.parametrize(
    "code",
    [
        "void f(int n, float &s, float *y) { LOOP y[i] = 0; }",
        "void f(int n, Image &image, float *y) { LOOP y[i] = 0; }",
        "void f(int n, float *y) { LOOP y[i] = static_cast<float>(i); }",
        "inline void g(float (&a)[64]) { for (float &x : a) x = 0; }",
        "struct Image { float d[9]; int n; void clear() { LOOP d[i] = 0; } };",
        "class API Image final { public: float d[9]; void clear(int n) { LOOP d[i] = 0; } };",
        "void Image::clear(float *d, int n) { LOOP d[i] = 0; }",
        "void f(int n) { float *y = new float[n]; LOOP y[i] = 0; }",
        "#ifdef __cplusplus\ntemplate <class T> void f(T *y, int n) { LOOP y[i] = 0; }\n#endif",
    ],
)
def test_a_header_that_is_cpp(code):
    assert language_of(Path("a.h"), code.replace("LOOP", "for (int i = 0; i < n; i++)")) == "cpp"


def test_a_header_that_is_c_or_cuda():
    check(
        """/* Like std::fill, in
        namespace nothing. */
        #ifdef __cplusplus
        extern "C" { template <class T> T first(T &x); }
        #endif
        struct ops { int (*run)(int); int bits : 3; };
        void f(int n, float *restrict new, int class) {
            if (n & class) { puts("a::b"); g(n & class, &n); } else if (n & class) { n = class ? n : 0; }
            for (int i = 0; i < n; i++) new[i] = class; // parallel
        }""",
        ".h",
    )
    assert language_of(Path("a.h"), "static __global__ void k(float *a) { a[threadIdx.x] = 0; }") == "cuda"
