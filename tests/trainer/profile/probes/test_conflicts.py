"""Each case is the body of `for (int i = 0; i < n; i++)`, with the kinds of conflict that the loop has."""

import pytest

PRELUDE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
typedef struct { float x, y, z; } point;
static int calls, flag, last, g, twice[64], order[64];
static float scratch[8], total, best;
static unsigned char bytes[64];
static point points[64];
static void count(void) { calls = calls * 3 % 7 + 1; }
static void fill(float *into, float v) { into[0] = v; into[1] = v; }
static float twice_over(float v) { float t[2]; fill(t, v); return t[0]; }
void elsewhere(float *at);
"""
CASES = {
    "a[i] = b[i];": "",
    "a[i] = a[i] * 2 + 1;": "",
    "a[i + 1] = a[i];": "flow",
    "a[i] = same[i + 1];": "anti",
    "a[i] = a[i] + same[i + 1];": "anti",
    "a[i + 20] = same[i];": "flow",
    "a[0] = a[0] * 2 + b[i];": "flow",
    "a[order[i]] = b[i];": "",
    "a[twice[i]] = b[i];": "output",
    "a[twice[i]] += b[i];": "update",
    "a[twice[i]]++;": "update",
    "a[0] = b[i] * 2 + a[0] - b[1];": "update",
    "a[0] = __builtin_fmaf(b[i], 2, 1) + a[0]; last = last && i;": "update",
    "a[0] = b[i] - a[0];": "flow",
    "b[i] = a[0]++;": "flow",
    "if (b[i] + i > best) best = b[i] + i;": "update",
    "total += b[i]; a[i] = total;": "flow update",
    "count();": "flow",
    "flag = 1; a[0] = 0; last = i;": "",
    "for (g = 0; g < 4; g++) a[i] += g;": "",
    "scratch[0] = b[i]; a[i] = scratch[0];": "",
    "for (int k = 0; k < 8; k++) scratch[k] = k; a[i] = scratch[i % 8];": "",
    "scratch[0] = 0; scratch[0] += b[i]; a[i] = scratch[0];": "",
    "memset(scratch, 0, sizeof scratch); scratch[0] = scratch[0] * 2 + b[i];": "",
    "float t[2] = {0}; t[0] = t[0] * 2 + b[i]; a[i] = t[0];": "",
    "a[i] = twice_over(b[i]);": "",
    "float unused[2]; fill(unused, i);": "",
    "float *t = (float *)calloc(4, 4); t[0] = t[0] * 2 + i; a[i] = t[0]; free(t);": "",
    "own[i + 1] = own[i];": "flow",
    "bytes[i] = bytes[i] + 1;": "",
    "bytes[i + 1] = bytes[i];": "flow",
    "bytes[0] = 'a' + i % 2; a[i] = strlen((char *)bytes);": "",
    "points[i].x = points[i + 1].y;": "",
    "points[i + 1] = points[i];": "flow",
    "points[0] = points[1 + i]; points[0].y = points[0].y * 2 + 1;": "",
    'a[i + 1] = a[i]; printf("%s", "");': "flow",
    "elsewhere(a + i);": "flow",
    "memcpy(a + 2 * i, b + 2 * i, 8);": "",
    "memcpy(a + i + 1, same + i, sizeof *a);": "flow",
    "memset(a + i, 0, 100);": "output",
    "a[i + 1] = a[i] + getpid();": "flow",
    'sscanf("1", "%f", scratch); scratch[0] = scratch[0] * 2 + b[i];': "",
}


def program(cases):
    functions = "\n".join(
        f"static void case{number}(int n, float *a, float *b, float *same) {{ float own[65] = {{0}};\n"
        f"for (int i = 0; i < n; i++) {{ {body} }} /* @{number} */\ntotal = own[n]; }}"
        for number, body in enumerate(cases)
    )
    calls = " ".join(f"case{number}(32, a, b, a);" for number in range(len(cases)))
    start = "for (int i = 0; i < 64; i++) twice[i] = i / 2, order[i] = 63 - i;"
    return f"{PRELUDE}{functions}\nint main(void) {{ float a[64] = {{0}}, b[64] = {{0}}; {start}\n{calls} }}"


def kinds(loop):
    found = {"update" if one.is_update else one.kind for one in loop.conflicts if one.kind != "reuse"}
    # A value that goes round a loop is also overwritten.
    return " ".join(sorted(found - {"anti", "output"} if "flow" in found else found))


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang-19"])
def test_conflicts_are_found_and_scratch_is_none(probe, compiler):
    other = {f"other.{'cpp' if '++' in compiler else 'c'}": "void elsewhere(float *at) { at[1] = at[0]; }"}
    probed = probe(program(CASES), compiler=compiler, others=other)
    assert {body: kinds(probed[number]) for number, body in enumerate(CASES)} == CASES
    unwatched = [
        body.split("(")[0] for number, body in enumerate(CASES) if probed[number].has_unwatched_calls
    ]
    assert unwatched == ["float *t = ", "a[i + 1] = a[i] + getpid", "sscanf"]


def test_a_conflict_names_both_lines_and_belongs_to_the_loop_that_carries_it(probe):
    probed = probe("""
        float grid[20][20];
        static void put(int i, int j, float v) {
            grid[i][j] = v; /* @write */
        }
        int main(void) {
            for (int i = 1; i < 20; i++) /* @rows */
                for (int j = 0; j < 20; j++) { /* @columns */
                    float above = grid[i - 1][j]; /* @read */
                    put(i, j, above);
                }
            int k = 0;
            while (k < 20 && grid[0][k] == 0) /* @tested */
                grid[0][k++] = 1;
        }""")
    (conflict,) = probed["rows"].conflicts
    assert (conflict.earlier[:2], conflict.later[:2]) == (probed.line("write"), probed.line("read"))
    assert (conflict.kind, conflict.earlier_text, conflict.later_text) == (
        "flow",
        "grid[i][j]",
        "grid[i - 1][j]",
    )
    assert probed["columns"].conflicts == probed["tested"].conflicts == ()


def test_sampling_finds_distant_conflicts_and_invents_none(probe):
    probed = probe("""
        #include <stdlib.h>
        int main(void) {
            long n = 1 << 21;
            float *a = calloc(n, 4), *b = calloc(n, 4), *row = calloc(n, 4);
            for (int t = 0; t < 3; t++) /* @steps */
                for (long i = 0; i < n; i++) /* @cells */
                    a[i] = a[i] * 2 + 1;
            for (int t = 0; t < 6; t++) { /* @scratch */
                for (long i = 0; i < n; i++)
                    row[i] = a[i];
                for (long i = 0; i < n; i++)
                    row[i] = row[i] * row[i] + 1;
                b[t] = row[t];
            }
        }""")
    assert probed["steps"].is_sampled
    assert [kinds(probed[label]) for label in ("steps", "cells", "scratch")] == ["flow", "", ""]


CPP_CASES = {
    "v[i + 1] = v[i];": "flow",
    "m(0, i + 1) = m(0, i);": "flow",
    "m(1, i) = m(0, i);": "",
    "float &x = v[0]; x = x * 2 + 1;": "flow",
    "set(v[0], i); w[i] = v[0];": "",
    "std::vector<float> t(4); t[0] = t[0] * 2 + i; w[i] = t[0];": "",
    "std::fill(v.begin(), v.end(), 0); v[0] = v[0] * 2 + i;": "",
    "v.assign(64, 0); v[0] = v[0] * 2 + i;": "",
    "v = w; v[0] = v[0] * 2 + i;": "",
    "w[i] = changed_copy(v);": "",
    "float *t = new float[4](); t[0] = t[0] * 2 + i; delete[] t;": "",
    "m.step();": "flow",
    "Pixel p = m.pixels[i]; m.pixels[i + 1] = p;": "flow",
    "w[i + 1] = std::max(w[i], 1.0f);": "flow",
}


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_references_and_containers(probe, compiler):
    loops = "\n".join(
        f"for (int i = 0; i < 32; i++) {{ {body} }} /* @{at} */" for at, body in enumerate(CPP_CASES)
    )
    probed = probe(
        """
        #include <algorithm>
        #include <vector>
        struct Pixel { Pixel() {} Pixel(const Pixel &) {} Pixel &operator=(const Pixel &) = default; char c[3]; };
        struct Matrix {
            Pixel pixels[64];
            std::vector<float> data = std::vector<float>(128);
            unsigned state = 1;
            float &operator()(int row, int column) { return data[row * 64 + column]; }
            void step() { state = state * 5 + 1; }
        };
        static void set(float &to, float v) { to = v; }
        static float changed_copy(std::vector<float> copy) { copy[0] = copy[0] * 2 + 1; return copy[0]; }
        static void run(std::vector<float> &v, std::vector<float> &w, Matrix &m) {
        """
        + loops
        + "\n}\nint main() { std::vector<float> v(64), w(64); Matrix m; run(v, w, m); }",
        compiler=compiler,
    )
    assert {body: kinds(probed[number]) for number, body in enumerate(CPP_CASES)} == CPP_CASES
    assert probed.counted.notes == ()


def test_rows_that_overlap_show_beside_real_scratch(probe):
    probed = probe("""
        float t[1], c[100];
        int main(void) {
            for (int i = 0; i < 5; i++) /* @rows */
                for (int j = 0; j < 5; j++) {
                    t[0] = j;
                    c[i * 4 + j] = t[0];
                    c[i * 4 + j] *= 2;
                }
        }""")
    found = {(one.kind, one.later_text) for one in probed["rows"].conflicts}
    assert found == {("reuse", "t[0]"), ("reuse", "c[i * 4 + j]")}
