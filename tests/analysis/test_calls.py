"""Calls that are followed, and what stands in a loop's way."""

import pytest
from checking import cases, check, loops

CASES = cases(r"""
== helpers
typedef struct { int w, h; float *data; } image;
static float get(image m, int x, int y) { assert(x < m.w); return m.data[y * m.w + x]; }
static void set(image m, int x, int y, float v) { if (x < 0 || x >= m.w) return; m.data[y * m.w + x] = v; }
static float twice(float x) { return 2 * x; }
static void add_to(float *sum, float x) { *sum += twice(x); }
float f(image m) {
    float sum = 0;
    for (int y = 0; y < m.h; y++) // parallel
        for (int x = 0; x < m.w; x++) set(m, x, y, sqrtf(get(m, x, y))); // parallel
    for (int x = 1; x < m.w; x++) set(m, x, 0, get(m, x - 1, 0)); // dependent carried-array
    for (int x = 0; x < m.w; x++) add_to(&sum, get(m, x, 0)); // reduction
    return sum;
}
== hidden state
int seed;
static int next(void) { seed = seed * 5 + 1; return seed; }
static float previous(float x) { static float kept; float old = kept; kept = x; return old; }
static int factorial(int n) { return n ? n * factorial(n - 1) : 1; }
void f(float *a, int n) {
    for (int i = 0; i < n; i++) a[i] = next(); // dependent carried-scalar
    for (int i = 0; i < n; i++) a[i] = previous(a[i]); // dependent carried-scalar
    for (int i = 0; i < n; i++) a[i] = factorial(i); // unknown unknown-call
    for (int i = 0; i < n; i++) a[i] = rand(); // unknown stateful-call
}
== obstacles
int f(float *a, int n, float (*op)(float), volatile int *port) {
    for (int i = 0; i < n; i++) printf("%f", a[i]); // unknown io
    for (int i = 0; i < n; i++) free(malloc(i)); // unknown allocation
    for (int i = 0; i < n; i++) if (a[i] < 0) break; // unknown early-exit
    for (int i = 0; i < n; i++) if (a[i] < 0) return i; // unknown early-exit
    for (int i = 0; i < n; i++) if (a[i] < 0) exit(1); // unknown early-exit
    for (int i = 0; i < n; i++) if (a[i] < 0) goto out; // unknown early-exit
    for (int i = 0; i < n; i++) a[i] = mystery(a[i]); // unknown unknown-call
    for (int i = 0; i < n; i++) a[i] = op(a[i]); // unknown unknown-call
    for (int i = 0; i < n; i++) port[i] = 0; // unknown volatile
    for (int i = 0; i < n; i++) { asm("nop"); a[i] = 0; } // unknown unsupported
    for (int i = 0; i < n; i++) undeclared[i] = 0; // unknown undeclared
    for (int i = 0; i < n; i++) { again: if (--a[i] > 0) goto again; } // unknown goto
out:
    return 0;
}
== jumps that stay inside an iteration
static int first_above(const float *a, int n, float x) {
    for (int i = 0; i < n; i++) if (a[i] > x) return i; // unknown early-exit
    return -1;
}
void f(int *out, const float *a, int n) {
    for (int i = 0; i < n; i++) { if (a[i] < 0) continue; out[i] = 1; } // parallel
    for (int i = 0; i < n; i++) switch (out[i]) { case 0: out[i] = 1; break; default: out[i] = 0; } // parallel
    for (int i = 0; i < n; i++) out[i] = first_above(a, n, i); // parallel
    for (int i = 0; i < n; i++) // parallel
        for (int j = 0; j < n; j++) if (a[j] > i) { out[i] = j; break; } // unknown early-exit
}
== a function that the user calls pure
// wattlens: pure weigh
float weigh(const float *values, int i);
void f(float *a, const float *b, int n) {
    for (int i = 0; i < n; i++) a[i] = weigh(b, i); // parallel no-overlap
    for (int i = 0; i < n; i++) a[i] = weigh(a, i); // unknown indirect
}
== unknown code can change what it was shown
void f(float *a, int n) {
    int shift = 0, unseen = 0;
    configure(&shift);
    for (int i = 0; i < n; i++) a[i] = a[i + shift]; // unknown offset
    for (int i = 0; i < n; i++) a[i] = a[i + unseen]; // parallel
}
== a function of the user's with a library's name
float total;
float sinf(float x) { return total = total * x + 1; }
void f(float *a, int n) {
    for (int i = 0; i < n; i++) a[i] = sinf(a[i]); // dependent carried-scalar
}
== string functions and cleanups
void f(char *text, float *a, int n) {
    char *found = strchr(text, 'x');
    for (int i = 1; i < n; i++) found[i] = text[i - 1]; // unknown overlap
    for (int i = 0; i < n; i++) { int x __attribute__((cleanup(done))) = i; a[i] = x; } // unknown syntax-error
}
== a helper that sets a pointer
static void prepare(float **out, float *a, int n) {
    for (int i = 0; i < n; i++) a[i] = 0; // parallel
    *out = a + 1;
}
void f(float *a, int n) {
    float *p;
    prepare(&p, a, n);
    for (int i = 0; i < n; i++) p[i] = a[i]; // dependent carried-array
    for (int i = 0; i != 7; i += 2) a[i % 8] = i; // dependent carried-array
}
== old-style definitions
scale(a, n) float *a; {
    int i;
    for (i = 0; i < n; i++) a[i] *= 2; // parallel
}
float **rows(m, n) int n; float **m; {
    while (n--) m[n] = 0; // parallel
    return m;
}
""")


@pytest.mark.parametrize("name", CASES)
def test_verdicts(name):
    check(CASES[name], ".c")


def test_memory_from_a_callee_goes_by_the_callers_name():
    source = """float *zeros(int n) { float *made = calloc(n, sizeof(float)); return made; }
        void f(int n) { float *sums = zeros(n); for (int i = 1; i < n; i++) sums[i] = sums[i - 1]; }"""
    assert "element of sums" in loops(source)[0].reasons[0].message
