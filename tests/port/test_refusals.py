"""Each loop is refused with the code on its `==` line, for a reason that holds the words after it."""

import re
from pathlib import Path

import pytest
from checking import cases
from ports import drafted

from wattlens.port.result import RefusedError

REFUSED = cases(r"""
== dependent: an earlier iteration wrote
void f(int n, int *a) {
    for (int i = 1; i < n; i++) a[i] += a[i - 1]; // port
}
== dependent: as called on line 4
static void f(int n, int *a, int *b) {
    for (int i = 0; i < n; i++) a[i] = b[i]; // port
}
void g(int n, int *a) { f(n, a + 1, a); }
== unknown: wattlens: pure g
float g(float);
void f(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] = g(a[i]); // port
}
== unknown: or port the loop on line 4 alone
void show(float *);
void f(int n, float *a) {
    for (int t = 0; t < n; t++) { // port
        for (int i = 0; i < n; i++) a[i] += 1;
        show(a);
    }
}
== unsupported: relates pointers into two arrays
void f(int n, const float *begin, const float *end, float *out) {
    for (int i = 0; i < n; i++) // port
        for (const float *p = begin; p < end; p++) out[i] = out[i] / 2 + *p;
}
== unsupported: whose body was not found
// wattlens: pure g
float g(float);
void f(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] = g(a[i]); // port
}
== unsupported: make it a function
// C++
void f(int n, float *a) {
    auto twice = [](float x) { return 2 * x; };
    for (int i = 0; i < n; i++) a[i] = twice(a[i]); // port
}
== unsupported: the static variable
static int at(int i) { static const enum { A, B } steps[2] = {A, B}; return steps[i & 1]; }
void f(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] = at(i); // port
}
== unsupported: register variable
int f(int n, int *a) {
    register int sum = 0;
    for (int i = 0; i < n; i++) sum += a[i]; // port
    return sum;
}
== extent: assert(k >= 0 && k < size)
void f(int n, const float *x, int *counts) {
    for (int i = 0; i < n; i++) counts[(int)(x[i] * 10)]++; // port
}
== extent: depends on index
void f(int n, const float *w, const int *index, const float *x, float *y) {
    for (int i = 0; i < n; i++) if (w[i] > 0) y[i] = x[index[i]]; // port
}
== extent: another type
void f(int n, float *a, int *out) {
    for (int i = 0; i < n; i++) out[i] = ((int *)a)[i]; // port
}
== type: which a GPU lacks
void f(int n, long double *a) {
    for (int i = 0; i < n; i++) a[i] *= 2; // port
}
== type: complex numbers
#include <complex.h>
void f(int n, float complex *a) {
    for (int i = 0; i < n; i++) a[i] *= a[i]; // port
}
== type: cannot go to a GPU
struct node { float *values; };
void f(int n, struct node *nodes, float *out) {
    for (int i = 0; i < n; i++) out[i] = nodes[i].values[0]; // port
}
== private: a friend or a method of Grid
// C++
class Grid {
    float *cells;
public:
    float &at(int i) { return cells[i]; }
};
void f(int n, Grid &grid) {
    for (int i = 0; i < n; i++) grid.at(i) = 0; // port
}
== unsupported: an array of objects
// C++
struct P { float x; P() { x = 1; } };
void f(int n, float *a) {
    for (int i = 0; i < n; i++) { P two[2]; a[i] = two[1].x; } // port
}
== type: V is packed, aligned
struct __attribute__((aligned(16))) V { float x, y, z; };
void f(int n, struct V *v) {
    for (int i = 0; i < n; i++) v[i].x = 0; // port
}
== type: Outer is packed
#pragma pack(push, 1)
struct Inner { char c; int n; };
#pragma pack(pop)
typedef struct { struct Inner inner; } Outer;
void f(int n, Outer *v) {
    for (int i = 0; i < n; i++) v[i].inner.n = 0; // port
}
== type: v4 is packed, aligned or made a vector
typedef float v4 __attribute__((vector_size(16)));
void f(int n, v4 *a) {
    for (int i = 0; i < n; i++) a[i] = a[i] + a[i]; // port
}
== global: uses gain
// C++
float gain = 2;
float get(float x) { return x * gain; }
namespace u {
float gain = 5;
void f(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] = get(a[i]); // port
}
}
== global: declare it above
static float get(float);
void f(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] = get(a[i]); // port
}
static float gain = 2;
static float get(float x) { return x * gain; }
== template: a template's parameters
// C++
template <class T = float> void f(int n, T *a) {
    for (int i = 0; i < n; i++) a[i] *= 2; // port
}
== ported: the loop on line 4
void f(int n, float *a) {
    for (int t = 0; t < n; t++) // port
        if (!snippet_f_cuda(a, n)) {
            for (int i = 0; i < n; i++) a[i] += 1;
        }
}
== unsupported: a constexpr function
// C++
constexpr void f(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] = 0; // port
}
== private: G::k
// C++
class G {
    static float k;
public:
    static float scaled(float x) { return x * k; }
};
void f(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] = G::scaled(a[i]); // port
}
== template: open type T
// C++
template <class T> void f(int n, T *a) {
    for (int i = 0; i < n; i++) a[i] *= 2; // port
}
== global: cannot be named
int scale;
static int scaled(int x) { return x * scale; }
void f(int n, int *a, int scale) {
    for (int i = 0; i < n; i++) a[i] = scaled(a[i]) + scale; // port
}
== atomic: cannot be made atomic
void f(int n, const unsigned char *a, int *seen) {
    for (int i = 0; i < n; i++) seen[a[i]] = seen[a[i]] || i > 3; // port
}
== host-data: steers the CPU
void f(int n, float *a, float *b) {
    for (int t = 0; t < n; t++) // port
        if (a[0] < 1)
            for (int i = 0; i < n; i++) a[i] = b[i] + t;
}
== in-threads: omp parallel for
void f(int n, float *a) {
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i * n + j] = 0; // port
}
== macro: together with other code
#define CLEAR(a, n) done = 1; for (int i = 0; i < n; i++) a[i] = 0
int f(int n, float *a) {
    int done;
    CLEAR(a, n); // port
    return done;
}
== no-loop: the nearest starts on line 2
void f(int n, float *a) { // port
    for (int i = 0; i < n; i++) a[i] = 0;
}
== ported: snippet_f_cuda
void f(int n, float *a) {
    if (!snippet_f_cuda(a, n)) {
        for (int i = 0; i < n; i++) a[i] = 0; // port
    }
}
""")


def refusal(folder, source, backend="cuda", **options):
    with pytest.raises(RefusedError) as raised:
        drafted(folder, source, backend, **options)
    return raised.value


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_has_a_reason_and_a_fix(case, tmp_path):
    code, words = case.split(": ", 1)
    found = refusal(tmp_path, REFUSED[case])
    assert found.code == code and words in str(found) and found.fix


def test_a_loop_in_a_kernel_is_refused(tmp_path):
    source = "__global__ void k(float *a) {\nfor (int i = 0; i < 4; i++) a[i] = 0; // port\n}"
    assert refusal(tmp_path, source, name="k.cu").code == "in-kernel"


def test_only_opencl_refuses_a_pointer_into_two_memories(tmp_path):
    source = """
        void f(int n, const float *a, float *out) {
            for (int i = 0; i < n; i++) { // port
                float zeros[2] = {0, 0};
                const float *from = i & 1 ? a + i : zeros;
                out[i] = from[1];
            }
        }
    """
    assert refusal(tmp_path, source, "opencl").code == "address-space"
    assert drafted(tmp_path, source, "cuda").port.lines == (3,)


def test_the_fix_for_an_extent_works(tmp_path):
    source = """
        void f(int n, int bins, const float *x, int *counts) {
            for (int i = 0; i < n; i++) { // port
                int k = (int)(x[i] * bins);
                assert(k >= 0 && k < bins);
                counts[k]++;
            }
        }
    """
    assert "&counts_gpu->written, 0, bins - 1" in drafted(tmp_path, source).port.code.text


def test_a_time_loop_that_cannot_be_ported_narrows_to_the_loop_with_a_note(tmp_path):
    source = """
        int f(int n, float *a, float *b) {
            for (int t = 0; t < 100; t++) {
                for (int i = 0; i < n; i++) a[i] = a[i] * b[n - 1 - i]; // port
                for (int i = 0; i < n; i++) b[i] = a[n - 1 - i] + t;
                if (t == n) return t;
            }
            return 0;
        }
    """
    port = drafted(tmp_path, source).port
    assert port.lines[0] == 4 and "return that leaves" in port.notes[-1].message


def test_the_docs_list_every_refusal_and_note():
    root = Path(__file__).parents[2]
    sources = "".join(file.read_text() for file in (root / "server" / "wattlens" / "port").rglob("*.py"))
    codes = set(re.findall(r'(?:RefusedError|Note)\(\s*"([\w-]+)"', sources))
    manual = (root / "docs" / "porting.md").read_text()
    assert len(codes) > 15 and not [code for code in codes if f"`{code}`" not in manual]
