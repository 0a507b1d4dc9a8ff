"""Affine and linearised subscripts, and the assumptions that they may rest on."""

import pytest
from checking import cases, check

CASES = cases(r"""
== element by element
void f(float *a, const float *b, int n) {
    for (int i = 0; i < n; i++) a[i] = b[i] + 1; // parallel no-overlap
    for (int i = 1; i < n; i++) a[i] = a[i - 1]; // dependent carried-array
    for (int i = 0; i < n; i++) a[i] = a[i + 1]; // dependent carried-array
    for (int i = 0; i < n; i++) a[2 * i] = a[2 * i + 1]; // parallel
    for (int i = 0; i < n; i += 2) a[i] = a[i + 1]; // parallel
    for (int i = 0; i < n; i++) a[i] = a[i + n]; // parallel
    for (int i = n - 1; i >= 0; i--) a[i] *= 2; // parallel
    for (int i = 0; i < n; i++) a[i / 2] = i; // dependent carried-array
    for (int i = 0; i < n; i++) a[i & 7] = i; // dependent carried-array
    for (int i = 0; i < 8; i++) a[i % 8] = i; // parallel
    for (int i = 0; i < n; i++) a[i] = a[0]; // dependent carried-array
    for (int i = 1; i < n; i++) a[i] = a[0]; // parallel
}
== reversal
void f(float *a, int n) {
    for (int i = 0; i < n / 2; i++) { float t = a[i]; a[i] = a[n - 1 - i]; a[n - 1 - i] = t; } // parallel
    for (int i = 0; i < n; i++) a[i] = a[n - 1 - i]; // dependent carried-array
}
== an offset that is not known
void f(float *a, int n, int k) {
    for (int i = 0; i < n; i++) a[i] = a[i + k]; // unknown offset
    assert(k >= n);
    for (int i = 0; i < n; i++) a[i] = a[i + k]; // parallel
}
== rows
void f(float *a, int w, int h, int ld) {
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) a[y * w + x] = 0; // parallel
    for (int y = 0; y < h; y++) // parallel row-in-bounds
        for (int x = 0; x < w; x++) a[y * ld + x] = 0; // parallel
    for (int y = 0; y < h; y++) // dependent carried-array
        for (int x = 0; x <= w; x++) a[y * w + x] = y; // parallel
    for (int y = 0; y < h; y++) // dependent carried-array
        for (int x = 0; x < w; x++) a[y * w + x] = a[y * w + x + 1]; // dependent carried-array
    for (int y = 1; y < h; y++) // dependent carried-array
        for (int x = 0; x < w; x++) a[y * w + x] = a[(y - 1) * w + x]; // parallel
    for (int y = 1; y <= h; y++) // parallel
        for (int x = 1; x <= w; x++) a[y * (w + 2) + x] = 0; // parallel
    for (int y = 0; y < h; y++) // parallel row-in-bounds
        for (int x = 0; x < w; x++) a[y * 4096 + x] = 0; // parallel
}
== a stride that the source shows to be too short is not assumed
void f(float *a, int w, int h, int ld) {
    int narrow = w - 1;
    for (int y = 0; y < h; y++) // dependent carried-array
        for (int x = 0; x < w; x++) a[y * narrow + x] = y; // parallel
    for (int y = 0; y < h; y++) // dependent carried-array
        for (int x = 0; x < 100; x++) a[y * 64 + x] = y; // parallel
    for (int y = 0; y < h; y++) // unknown subscript
        for (int x = 0; x < w; x++) a[y * ld + x] = a[y * ld + x - 1]; // dependent carried-array
    for (int y = 0; y < h; y++) // dependent carried-array
        for (int x = 0; x < w; x += 2) a[y * 16 + x] = a[(x + 2) * 16 + y + 2]; // dependent carried-array
}
== what only looks like rows
void f(float *a, int n, int m) {
    for (int j = 1; j < m; j += 2) a[(j + 1) % n] = a[j]; // unknown subscript
    for (int i = 0; i < n; i++) // dependent carried-array
        for (int j = 2; j < 8; j++) a[j * 16 + i + 1] += a[18 * i + 1]; // parallel
    for (int i = 0; i < n; i++) // dependent carried-array
        for (int j = 0; j < m; j++) a[16 * i + 8 * j] = i; // parallel
}
== a border of any width
void f(float *a, int w, int h, int r) {
    for (int y = r; y < h - r; y++) // parallel row-in-bounds
        for (int x = r; x < w - r; x++) a[y * w + x] = 0; // parallel
}
== planes and interleaved channels
void f(float *a, int w, int h) {
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) { // parallel
            a[y * w + x] = a[w * h + y * w + x];
            a[2 * w * h + y * w + x] = 0;
        }
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) // parallel
            for (int c = 0; c < 3; c++) a[(y * w + x) * 3 + c] = 0; // parallel
    for (int i = 0; i < w * h; i++) a[i / w * w + i % w] = 0; // parallel
}
== element strides
void f(float *a, int n, int inc) {
    for (int i = 0; i < n; i++) a[i * inc] *= 2; // parallel nonzero-stride
    for (int j = 0; j < n; j++) // unknown subscript
        for (int i = 0; i < n; i++) a[i * j] = i; // dependent carried-array
}
== tiles and triangles
#define MIN(a, b) ((a) < (b) ? (a) : (b))
void f(int n, int tile, float a[n][n], float *v) {
    for (int t = 0; t < n; t += tile) // parallel
        for (int i = t; i < MIN(t + tile, n); i++) v[i] = 0; // parallel
    for (int t = 0; t < n; t += tile) // parallel
        for (int i = 0; i < n; i++) // parallel
            for (int j = t; j < MIN(t + tile, n); j++) v[i * n + j] += 1; // parallel
    for (int i = 0; i < n; i++) // parallel
        for (int j = 0; j < i; j++) a[i][j] = a[j][i]; // parallel
}
== a packed triangle is beyond it, but is not called dependent
void f(float *a, int n) {
    for (int i = 0; i < n; i++) // unknown subscript
        for (int j = 0; j <= i; j++) a[i * (i + 1) / 2 + j] = 0; // parallel
}
== complex numbers
#include <complex.h>
void f(double complex *z, int n) {
    for (int i = 0; i < n; i++) z[i] *= cexp(I * i); // parallel
}
== two layouts, of which one is chosen throughout
void f(float *a, int w, int h, int transposed) {
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) if (transposed) a[x * h + y] = 0; else a[y * w + x] = 0; // parallel
}
== gathers and scatters
void f(float *a, const float *b, const int *at, int *bins, int n) {
    for (int i = 0; i < n; i++) a[i] = b[at[i]]; // parallel no-overlap
    for (int i = 0; i < n; i++) a[at[i]] = i; // unknown indirect
    for (int i = 0; i < n; i++) a[i] = a[at[i]]; // unknown indirect
    for (int i = 0; i < n; i++) bins[(int)b[i]]++; // reduction
    for (int i = 0; i < n; i++) a[i] = bins[(int)a[i]]++; // unknown indirect
}
== unsigned and narrow values wrap
void f(float *a, unsigned n) {
    for (int i = 0; i < 1000; i++) a[(unsigned char)i] = i; // unknown subscript
    for (unsigned i = 0; i < n; i++) a[i * 2654435761u] = i; // unknown subscript
    for (unsigned i = 0; i < n; i++) a[i * 4] = i; // parallel no-wrap
    for (unsigned i = 0; i < 10; i++) if (i - 5 >= 3) a[i < 5 ? 0 : i] = i; // dependent carried-array
    for (unsigned char i = 0; i < 200; i++) a[i] = 0; // parallel
    for (unsigned char i = 0; i < n; i++) a[i] = 0; // parallel no-wrap
    for (unsigned char i = 0; i < 300; i++) a[i] = 0; // dependent carried-scalar
    for (unsigned i = 9; i >= 0; i--) a[i] = 0; // unknown trip-count
    struct { unsigned at : 2; } ring;
    for (int i = 0; i < 9; i++) { ring.at = i; a[ring.at] = i; } // unknown subscript
    for (int i = 1; i < 9; i++) { float v[i]; a[i - sizeof v / 4] = i; } // unknown indirect
    for (unsigned i = 0; i < 100000; i++) a[i * 65536u] = i; // unknown subscript
    unsigned char k = 0;
    for (int i = 0; i < 1000; i++) a[k++] = i; // dependent carried-scalar
}
""")


@pytest.mark.parametrize("name", CASES)
def test_verdicts(name):
    check(CASES[name], ".c")


def test_a_name_in_parentheses_before_and_is_no_cast():
    for suffix in (".c", ".cpp"):
        check(
            """
            #define AND(a, b) ((a) && (b))
            void f(int n, int on, int *out) {
                for (int i = 1; i < n; i++) out[i] = (on) && out[i - 1] < 85; // dependent carried-array
                for (int i = 1; i < n; i++) out[i] = AND(on, out[i - 1]); // dependent carried-array
                for (int i = 1; i < n; i++) out[i] = (on) && (n) &&-out[i - 1]; // dependent carried-array
                for (int i = 1; i < n; i++) out[i] = (on) && out[i] < 85; // parallel
            }
            """,
            suffix,
        )


def test_the_distance_between_two_pointers_is_a_bound():
    check("""
        void f(float *begin, float *end) {
            for (long i = 0; i < end - begin; i++) begin[i] *= 2; // parallel
        }
    """)
