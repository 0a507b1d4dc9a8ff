"""Probes never change what a program does, however it is written."""

import pytest

from wattlens.errors import InputError
from wattlens.store.records import Place

AWKWARD_C = r"""
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include "shared.h"
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define SUB(a, b) ((a) - (b))
#define TIMES(a, b) ((a) * (b))
#define SWAP(a, b) do { int t = a; a = b; b = t; } while (0)
typedef float T;
struct bits { unsigned low : 3, high : 5; int tail[]; };
static int sum(int n, ...) {
    va_list list;
    int total = 0;
    va_start(list, n);
    while (n--) total += va_arg(list, int); /* @variadic */
    va_end(list);
    return total;
}
static double trace(int n, double m[n][n]) { double t = 0; FOR(i, n) t += m[i][i]; return t; }
static int duff(int n) {
    int done = 0, rounds = (n + 1) / 2;
    switch (n % 2) { case 0: do { done++; case 1: done++; } while (--rounds); }
    return done;
}
int old(n, p) int n; int *p; { int s = 0; while (n--) s += *p++; return s; }
int main(void) {
    int a[8] = {3, 1, 4, 1, 5, 9, 2, 6}, *p = a, x = 7, y = 2, (*pick)(int) = duff;
    char text[] = "é for (;;)";
    struct bits b = {1, 2}, *q = &b;
    double m[x][x];
    FOR(i, x) FOR(j, x) m[i][j] = SUB(x, y) * TIMES(i, j) + (T)*p + (uint8_t)-y; /* @macro */
    for (int i = 0; i < 7; i++) if (a[i] > a[i + 1]) SWAP(a[i], a[i + 1]); else continue; /* @swap */
    do q->low++, q->high += 2; while (q->low < 5); /* @bits */
    for (;;) { if (*p++ == 6) break; assert(p < a + 8); } /* @endless */
    for (x = 0; x < 9; x++) { if (x == 3) goto out; } /* @left */
out:
    if (x) for (y = 0; y < 2; y++); else y = 9;
    const int *none = x > 100 ? p : 0;
    printf("%g %d %d %d %d %d %s %d\n", trace(7, m), sum(3, 1, 2, 3), (*pick)(5), old(8, a), b.high, y, text, !none);
    printf("%d %d %d %d\n", (int[]){1, 2, 3}[y], isdigit(text[3]), isnan(m[1][1]), halve(a, 8));
}
"""
HEADER = """
static inline int halve(int *a, int n) {
    for (int i = 0; i < n; i++) a[i] /= 2; /* @header */
    return a[n - 1];
}
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_awkward_c(probe, compiler):
    probed = probe(AWKWARD_C, compiler=compiler, native=True, others={"shared.h": HEADER})
    labels = {"variadic": 3, "macro": 7, "swap": 7, "bits": 4, "endless": 7, "left": 4, "header": 8}
    assert {label: probed[label].iterations for label in labels} == labels
    inner = probed.counted.counts[Place(*probed.line("macro"), 1)]
    assert (inner.iterations, inner.features.memory_ops, inner.features.single_precision_ops) == (49, 98, 98)
    assert Place(*probed.line("swap"), 1) not in probed.counted.counts


AWKWARD_CPP = r"""
#include <algorithm>
#include <array>
#include <complex>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>
namespace geometry {
struct Vec {
    float x, y;
    Vec operator+(const Vec &o) const { return {x + o.x, y + o.y}; }
    Vec &operator*=(float s) { x *= s; y *= s; return *this; }
    explicit operator bool() const { return x != 0; }
};
}
constexpr int square(int n) { int s = 0; for (int i = 0; i < n; i++) s += n; return s; }
class Grid {
  public:
    static const int side = 4;
    explicit Grid(int n) : cells(n, 1) { for (auto &c : cells) c += side; }
    int total() const {
        int s = 0;
        for (int i = 0; i < side; i++) s += cells[i] * this->factor; /* @method */
        return s;
    }
  private:
    std::vector<int> cells;
    int factor = 2;
};
template <int N, class T> T power(T v) {
    if constexpr (N == 0) return 1; else return v * power<N - 1>(v);
}
std::unique_ptr<int> make(int v) { auto p = std::make_unique<int>(v); return p; }
int main() {
    const int n = square(2) * 2, m = n > 4 ? n : 4;
    std::array<int, m> a{};
    std::vector<bool> seen(n);
    std::map<std::string, int> words{{"a", 1}, {"b", 2}};
    std::complex<float> z(1, 1);
    geometry::Vec v{1, 2};
    int low = 1, high = 5;
    for (int i = 0; i < n; ++i) { a[i] = n - i; seen[i] = i % 2; z *= z / 2.0f; v = v + v; v *= 0.5f; } /* @mixed */
    for (const auto &[word, count] : words) std::cout << word << count << std::endl; /* @bound */
    for (auto it = words.begin(); it != words.end(); ++it) it->second += words["a"]; /* @iterator */
    for (bool one : seen) low += one;
    auto sum = [&](int upto) { int s = 0; for (int i = 0; i < upto; i++) s += a[i]; return s; }; /* @lambda */
    std::sort(a.begin(), a.end(), [](int x, int y) { return x < y; });
    if (v) low++;
    if (auto p = make(3); *p > 2) low += *p;
    while (int left = high - 3) high -= left > 0; /* @declares */
    if (low < high || n > (low)) low *= 2;
    std::cout << sum(3) << Grid(9).total() << power<3>(2.0) << z << v.y << low << words["b"] << R"(
# 1 "x")";
}
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_awkward_cpp(probe, compiler):
    probed = probe(AWKWARD_CPP, compiler=compiler, flags=("-O0", "-std=c++17"), native=True)
    labels = {"method": 4, "mixed": 8, "bound": 2, "iterator": 2, "lambda": 3, "declares": 2}
    assert {label: probed[label].iterations for label in labels} == labels


def test_strict_c89(probe):
    text = "int a[4];\nint main(void) { int i;\nfor (i = 0; i < 4; i++) a[i] = i; /* @loop */\nreturn 0; }"
    probed = probe(text, flags=("-std=c89", "-pedantic-errors", "-Wall", "-Werror"))
    assert (probed["loop"].features.memory_ops, probed.counted.notes) == (4, ())


def test_a_line_that_takes_no_probes_is_named_and_the_rest_is_counted(probe):
    probed = probe(
        """
        #include <cstdio>
        struct __attribute__((packed)) Record { char tag; int value; } records[5];
        int plain[5];
        int main() {
            for (int i = 0; i < 5; i++) { /* @loop */
                records[i].value++; /* @packed */
                plain[i] = i;
            }
            printf("%d", plain[4]);
        }""",
        compiler="g++",
        native=True,
    )
    loop = probed["loop"]
    assert (loop.iterations, loop.features.memory_ops, loop.has_unwatched_calls) == (5, 5, True)
    assert f"main.cpp:{probed.line('packed')[1]} took no probes" in probed.counted.notes[0]


def test_a_file_that_does_not_compile_gives_the_compilers_message(probe):
    with pytest.raises(InputError, match=r"main.c:1.*undeclared"):
        probe("int main(void) { for (;;) missing++; }")


def test_a_missing_return_that_only_works_unoptimised_still_works(probe):
    text = """
        #include <cstdio>
        int fill(int *a) { for (int i = 0; i < 4; i++) a[i] = i; } /* @loop */
        int main() { int a[4]; fill(a); printf("%d", a[3]); }"""
    probed = probe(text, compiler="g++", flags=("-O0",), native=True)
    assert (probed["loop"].iterations, probed.counted.partial) == (4, ())


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_no_copy_or_move_is_added(probe, compiler):
    probed = probe(
        """
        #include <cstdio>
        struct Loud {
            int v;
            Loud(int v) : v(v) {}
            Loud(const Loud &other) : v(other.v) { puts("copied"); }
            void operator=(const Loud &other) { v = other.v; }
            ~Loud() { puts("destroyed"); }
        };
        struct Pinned { Pinned(int) {} Pinned(Pinned &&) = delete; };
        Pinned pin(int i) { return Pinned(i + 1); }
        Loud make(int n) { Loud made(0); for (int i = 0; i < n; i++) made.v += i; return made; }
        Loud pass(int n) { return n > 1 ? make(n * 2) : Loud(n); }
        int main() {
            Loud all[2] = {0, 0};
            for (int i = 0; i < 2; i++) { Loud one = pass(i + 1); all[i] = Loud(one.v); Pinned p = pin(i); }
        }""",
        compiler=compiler,
        flags=("-O2", "-std=c++17"),
        native=True,
    )
    assert "copied" not in probed.output
    assert probed.counted.notes == ()
