"""Private scalars, inductions, reductions and scratch arrays."""

import pytest
from checking import cases, check

CASES = cases(r"""
== private
float f(float *a, int n) {
    float t, u, last = 0, kept = 0;
    for (int i = 0; i < n; i++) { t = a[i] * 2; a[i] = t; } // parallel
    for (int i = 0; i < n; i++) if (a[i] > 0) { u = a[i]; a[i] = u * u; } // parallel
    for (int i = 0; i < n; i++) { if (a[i] > 0) t = a[i]; a[i] = t; } // dependent carried-scalar
    for (int i = 0; i < n; i++) last = a[i]; // parallel
    for (int i = 0; i < n; i++) if (a[i] > 0) kept = a[i]; // dependent last-value
    return last + kept;
}
== a value that the next outer iteration reads is live
void f(float *a, float *out, int n) {
    float found = 0;
    for (int t = 0; t < n; t++) { // dependent carried-scalar
        out[t] = found;
        for (int i = 0; i < n; i++) if (a[i] > t) found = a[i]; // dependent last-value
    }
}
== counters that are global
int i, j;
void f(float *a, int n) {
    for (i = 0; i < n; i++) // parallel
        for (j = 0; j < n; j++) a[i * n + j] = 0; // parallel
}
== inductions
void f(float *restrict a, const float *b, int w, int h) {
    int k = 0;
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) a[k++] = 1; // parallel
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) *a++ = *b++; // parallel
    for (int i = 0; i < w; i++) if (b[i] > 0) a[k++] = b[i]; // dependent carried-scalar
}
== every kind of loop
void f(float *a, float *end, int n) {
    int i = 0;
    while (i < n) { a[i] = 0; i++; } // parallel
    do { a[i] = 0; } while (++i < 2 * n); // parallel
    for (float *p = a; p != a + n; ++p) *p = 0; // parallel
    for (float *p = a; p < end; ++p) *p = 0; // parallel
    while (n--) a[n] = 0; // parallel
    for (i = 0; a[i] > 0; i++) a[i] = 0; // unknown trip-count
    for (i = 1; i < 100; i *= 2) a[i] = 0; // dependent carried-scalar
    do { a[0] = 0; } while (0);
}
== a bound that the loop changes
void f(int *a, int n) {
    for (int i = 0; i < n; i++) if (a[i]) n--; // dependent carried-scalar
    for (int i = 0; i < a[0]; i++) a[i] = 5; // dependent carried-array
}
== reductions
float f(const float *a, const int *k, int n, float *out) {
    float s = 0, p = 1, m = 0; int all = 1, found = 0, count = 0;
    for (int i = 0; i < n; i++) s += a[i]; // reduction
    for (int i = 0; i < n; i++) s = a[i] + s - 1; // reduction
    for (int i = 0; i < n; i++) p *= a[i]; // reduction
    for (int i = 0; i < n; i++) if (a[i] > m) m = a[i]; // reduction
    for (int i = 0; i < n; i++) m = m < a[i] ? m : a[i]; // reduction
    for (int i = 0; i < n; i++) m = fmaxf(m, fabsf(a[i])); // reduction
    for (int i = 0; i < n; i++) all = all && k[i]; // reduction
    for (int i = 0; i < n; i++) if (k[i] == 7) found = 1; // reduction
    for (int i = 0; i < n; i++) if (k[i]) count++; // reduction
    for (int i = 0; i < n; i++) *out += a[i]; // reduction no-overlap
    return s + p + m + all + found + count;
}
== what only looks like a reduction
float f(float *a, int n) {
    float s = 0, m = 0; int whole = 0, at = 0;
    for (int i = 0; i < n; i++) s = a[i] - s; // dependent carried-scalar
    for (int i = 0; i < n; i++) s = s * 0.5f + a[i]; // dependent carried-scalar
    for (int i = 0; i < n; i++) s += s * a[i]; // dependent carried-scalar
    for (int i = 0; i < n; i++) { s += a[i]; a[i] = s; } // dependent carried-scalar
    for (int i = 0; i < n; i++) a[i] = s += a[i]; // dependent carried-scalar
    for (int i = 0; i < n; i++) { s += a[i]; s *= 2; } // dependent carried-scalar
    for (int i = 0; i < n; i++) whole += a[i]; // dependent carried-scalar
    for (int i = 0; i < n; i++) if (a[i] > m) m = a[i] + 1; // dependent carried-scalar
    for (int i = 0; i < n; i++) if (a[i] > m) { m = a[i]; at = i; } // dependent carried-scalar
    return s + m + whole + at;
}
== scratch arrays
void f(float *restrict a, float *restrict t, int n, int m) {
    float s[4];
    for (int i = 0; i < n; i++) { // parallel
        for (int j = 0; j < m; j++) t[j] = a[i * m + j]; // parallel
        for (int j = 0; j < m; j++) a[i * m + j] = t[m - 1 - j]; // parallel
    }
    for (int i = 0; i < n; i++) { // dependent carried-array
        for (int j = 1; j < m; j++) t[j] = a[i * m + j]; // parallel
        t[0] += t[1] * t[0];
    }
    for (int i = 0; i < n; i++) { // parallel
        s[0] = a[i];
        for (int q = 1; q < 4; q++) s[q] = s[q - 1] * a[i]; // dependent carried-array
        a[i] = s[3];
    }
    for (int i = 0; i < n; i++) { *t = 0; if (a[i] > 0) *t = a[i]; a[i] = *t; } // parallel
    for (int i = 0; i < n; i++) { if (a[i] > 0) *t = a[i]; a[i] = *t; } // dependent carried-array
    for (int i = 0; i < n; i++) { memset(s, 0, sizeof s); s[i & 3] += a[i]; a[i] = s[0]; } // parallel
}
""")


@pytest.mark.parametrize("name", CASES)
def test_verdicts(name):
    check(CASES[name], ".c")
