"""What a reviewer sees: the user's own words in the port, and a small edit to the source."""

import subprocess
from pathlib import Path
from textwrap import dedent

import pytest
from checking import cases
from ports import drafted

from wattlens.port import saving
from wattlens.port.result import BACKENDS

BLUR = """
    #include <stdio.h>
    #define RADIUS 1
    typedef float real;

    void blur(const real *in, real *out, int w, int h)
    {
        #pragma omp parallel for
        for (int x = RADIUS; x < w - RADIUS; x++) { // port
            /* Down one column. */
            for (int y = 0; y < h; y++) {
                real sum = in[y * w + x - RADIUS] + in[y * w + x + RADIUS]; // both sides
                out[y * w + x] = sum / 2;
            }
        }
    }
"""


def edited(folder, source, **options):
    port = drafted(folder, source, **options).port
    return saving.edited(port.source.read_text(), port.edits)


@pytest.mark.parametrize("backend", BACKENDS)
def test_names_comments_macros_and_indentation_stay(backend, tmp_path):
    code = drafted(tmp_path, BLUR, backend).port.code.text
    body = "            real sum = in[y * w + x - RADIUS] + in[y * w + x + RADIUS]; // both sides\n"
    assert body in code and "        /* Down one column. */\n" in code
    assert "#define RADIUS 1\n" in code and "typedef float real;" in code


def test_neighbouring_threads_take_neighbouring_elements(tmp_path):
    code = drafted(tmp_path, BLUR).port.code.text
    assert "for (int x = RADIUS + thread_x;" in code and "for (int y = thread_y;" in code
    collapsed = drafted(tmp_path, BLUR, "openmp").port.code.text
    assert "collapse(2)" in collapsed and collapsed.index("for (int y") < collapsed.index("for (int x")


def test_the_loop_becomes_the_fallback_with_its_pragma(tmp_path):
    assert edited(tmp_path, BLUR).startswith(
        dedent("""
            #include <stdio.h>
            #include "snippet_blur_cuda.h"
            #define RADIUS 1
            typedef float real;

            void blur(const real *in, real *out, int w, int h)
            {
                if (!(RADIUS == 1 &&
                      snippet_blur_cuda(in, out, w, h))) {
                    #pragma omp parallel for
                    for (int x = RADIUS; x < w - RADIUS; x++) { // port
                        /* Down one column. */
        """)
    )


AWKWARD = cases("""
== a loop before an else
int f(int n, int *a) {
    if (n > 2) for (int i = 0; i < n; i++) a[i] = i; // port
    else return 1;
    return 0;
}
== a loop that a macro starts, with tabs
#define EACH(i, n) for (int i = 0; i < (n); i++)
int f(int n, int *a) {
\tEACH(k, n) // port
\t\ta[k] = k;
\treturn 0;
}
== an else behind a conditional
int f(int n, int *a) {
    if (n > 2) for (int i = 0; i < n; i++) a[i] = i; // port
#ifndef NEVER
    else return 1;
#endif
    return 0;
}
== pragmas under a conditional
int f(int n, int *a) {
#ifdef _OPENMP
#pragma omp parallel for
#else
#pragma GCC unroll 2
#endif
    for (int i = 0; i < n; i++) a[i] = i; // port
    return 0;
}
== a pragma from a macro
#define IVDEP _Pragma("GCC ivdep")
int f(int n, int *a) {
    IVDEP
    for (int i = 0; i < n; i++) a[i] = i; // port
    return 0;
}
== a bool of its own
typedef int bool;
int f(int n, bool *a) {
    for (int i = 0; i < n; i++) { bool own = i; a[i] = own; } // port
    return 0;
}
== a guarded header
#ifndef MINE_H
#define MINE_H
static inline int f(int n, int *a) {
    switch (n) { case 0: break; default: for (int i = 0; i < n; i++) a[i] = i; } // port
    return 0;
}
#endif
""")


@pytest.mark.parametrize("case", AWKWARD)
def test_an_awkward_place_still_compiles_and_means_the_same(case, tmp_path, require_tool):
    port = drafted(tmp_path, AWKWARD[case], "openmp").port
    saving.save(saving.contents(port, port.source.read_bytes(), None, edits_source=True))
    main = '#include "snippet.c"\nint main(void) { int a[5]; return f(5, a) || a[4] != 4; }'
    (tmp_path / "main.c").write_text(main)
    command = [require_tool("gcc"), "-Wall", "-Wextra", "-Werror", "-fopenmp", "main.c", port.code.name]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.run(["./a.out"], cwd=tmp_path, capture_output=True, check=True).stderr == b""


def test_a_matrix_multiply_names_its_library_call_first(tmp_path):
    source = (Path(__file__).parent / "loops" / "threads.txt").read_text()
    first = drafted(tmp_path, next(iter(cases(source).values()))).port.notes[0]
    assert first.code == "library-call" and "cublasSgemm" in first.message


def test_two_loops_of_a_function_and_two_files_get_different_names(tmp_path):
    loops = """void f(int n, int *a, int *b) {{
        for (int i = 0; i < n; i++) a[i] = 0;{}
        for (int i = 0; i < n; i++) b[i] = 0;{}
    }}"""
    first, second = loops.format(" // port", ""), loops.format("", " // port")
    names = [drafted(tmp_path, first), drafted(tmp_path, second), drafted(tmp_path, first, name="2 d.c")]
    assert [one.port.name for one in names] == ["snippet_f_cuda", "snippet_f_loop2_cuda", "port_2_d_f_cuda"]


def test_only_leaves_the_time_loop_out(tmp_path):
    source = """
        void f(int n, float *a, float *b) {
            for (int t = 0; t < 100; t++) {
                for (int i = 1; i < n; i++) a[i] = b[i - 1]; // port
                for (int i = 1; i < n; i++) b[i] = a[i - 1];
            }
        }
    """
    assert [drafted(tmp_path, source, only=only).port.lines for only in (False, True)] == [(3,), (4,)]


def test_managed_memory_is_offered_on_shared_memory_boards_only(tmp_path):
    def codes(device):
        return [note.code for note in drafted(tmp_path, BLUR, device=device).port.notes]

    assert "managed-memory" in codes("jetson-nano") and "managed-memory" not in codes("a100")
    assert "-arch=sm_53" in drafted(tmp_path, BLUR, device="jetson-nano").port.build[0]


def test_a_name_that_an_earlier_port_has_is_not_given_again(tmp_path):
    source = """
        void f(int n, int *a) {
            for (int i = 0; i < n; i++) a[i] = 0; // port
            if (!snippet_f_cuda(a, n)) { for (int i = 0; i < n; i++) a[i] += 1; }
        }
    """
    assert drafted(tmp_path, source).port.name == "snippet_f_b_cuda"
