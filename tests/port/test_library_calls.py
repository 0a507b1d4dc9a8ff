import pytest
from checking import cases, facts

from wattlens.port.library_calls import library_note

PRELUDE = """
#include <math.h>
static int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }
static float pixel(const float *p, int w, int h, int x, int y) {
    if (x < 0 || x >= w || y < 0 || y >= h) return 0;
    return p[y * w + x];
}
static float squared(const float *p, int i) { return p[i] * p[i]; }
float X[64][64], Y[64][64], Z[64][64];
void f(int n, int m, int p, int s, float alpha, float *a, float *b, float *c, double *d, double *e, double *g,
       float **rows, int *index, unsigned char *bytes) {
"""
IJ = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++)"
IJK = f"{IJ} for (int k = 0; k < p; k++)"
UV = "for (int u = 0; u < 3; u++) for (int v = 0; v < 3; v++)"

NAMED = cases(f"""
== cublasSgemm in place
{IJK} c[i * m + j] += a[i * p + k] * b[k * m + j];
== cublasDgemm with a scalar and a transpose
{IJ} {{ double t = 0; for (int k = 0; k < p; k++) t = t + d[k * n + i] * e[j * p + k]; g[i * m + j] = t; }}
== cublasSgemm with a hoisted factor
for (int i = 0; i < n; i++) for (int k = 0; k < p; k++) {{
    float part = alpha * a[i * s + k];
    for (int j = 0; j < m; j++) c[i * m + j] += part * b[k * m + j];
}}
== cublasSgemm with the sum outermost
for (int k = 0; k < 64; k++) for (int j = 0; j < 64; j++) for (int i = 0; i < 64; i++)
    Z[i][j] -= X[i][k] * Y[k][j];
== cublasSgemm with constant strides
for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) for (int k = 0; k < 8; k++)
    c[i * 8 + j] += a[i * 8 + k] * b[k * 8 + j];
== cublasSgemm in tiles
for (int ii = 0; ii < 64; ii += 8) for (int kk = 0; kk < 64; kk += 8)
    for (int i = ii; i < ii + 8; i++) for (int k = kk; k < kk + 8; k++) for (int j = 0; j < m; j++)
        c[i * m + j] += a[i * p + k] * b[k * m + j];
== cublasSgemmStridedBatched
for (int t = 0; t < s; t++) {IJK} c[(t * n + i) * m + j] += a[(t * n + i) * p + k] * b[(t * p + k) * m + j];
== cublasSsyrk
for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) for (int k = 0; k < p; k++) Z[i][j] += X[i][k] * X[j][k];
== cublasSgemv on a table of rows
{IJ} c[i] += rows[i][j] * b[j];
== cublasDgemv transposed
{IJ} g[j] = d[i * m + j] * e[i] + g[j];
== cublasSgemv in a time loop
for (int t = 0; t < s; t++) {{
    for (int i = 0; i < n; i++) {{ c[i] = 0; for (int j = 0; j < n; j++) c[i] += a[i * n + j] * b[j]; }}
    for (int i = 0; i < n; i++) b[i] = c[i];
}}
== nppiFilter_64f_* in one dimension
{IJ} g[i] += d[i - j] * e[j];
== nppiFilter_32f_* that decimates
for (int i = 0; i < n; i++) for (int k = 0; k < 16; k++) c[i] += a[2 * i + k] * b[k];
== cv::cuda::createLinearFilter in two dimensions
{IJ} {{ float t = 0; {UV} t += a[(i + u) * m + j + v] * b[u * 3 + v]; c[i * m + j] = t; }}
== nppiFilter_32f_* with clamped borders
{IJ} {UV} Z[i][j] += X[clamp(i + u - 1, 0, n - 1)][clamp(j + v - 1, 0, m - 1)] * Y[u][v];
== nppiFilter_32f_* with guarded borders
{IJ} {UV} {{ if (i + u >= n || j + v >= m) continue; c[i * m + j] += a[(i + u) * m + j + v] * b[u * 3 + v]; }}
== nppiFilter_32f_* padded with zeros
{IJ} c[i] += (i >= j ? a[i - j] : 0) * b[j];
== nppiFilter_32f_* through an accessor
{IJ} {UV} c[i * m + j] += pixel(a, m, n, j + v - 1, i + u - 1) * b[u * 3 + v];
== nppiFilter32f_8u_* on bytes
{IJ} {UV} c[i * m + j] += bytes[(i + u) * m + j + v] * b[u * 3 + v];
== cudnnConvolutionForward over channels
for (int o = 0; o < s; o++) {IJ} {{
    float t = 0;
    for (int k = 0; k < p; k++) {UV} t += a[(k * n + i + u) * m + j + v] * b[((o * p + k) * 3 + u) * 3 + v];
    c[(o * n + i) * m + j] = t;
}}
== cudnnConvolutionForward with a stride
{IJ} {{
    float t = 0;
    for (int k = 0; k < p; k++) {UV} t += a[(k * n + i * s + u) * m + j * s + v] * b[(k * 3 + u) * 3 + v];
    c[i * m + j] = t;
}}
""")

UNNAMED = cases(f"""
== elementwise
{IJ} c[i * m + j] += a[i * m + j] * b[i * m + j];
== outer product
{IJ} c[i * m + j] += a[i] * b[j];
== dot products of rows
{IJ} c[i] += a[i * m + j] * b[i * m + j];
== box filter
{IJ} {UV} c[i * m + j] += alpha * a[(i + u) * m + j + v];
== stencil with its own weights at each point
{IJ} c[i] += a[i + j] * b[i * m + j];
== min-plus
{IJK} c[i * m + j] = fminf(c[i * m + j], a[i * p + k] + b[k * m + j]);
== max-times
{IJK} c[i * m + j] = fmaxf(c[i * m + j], a[i * p + k] * b[k * m + j]);
== sum of sums
{IJK} c[i * m + j] += a[i * p + k] + b[k * m + j];
== quotients
{IJK} c[i * m + j] += a[i * p + k] / b[k * m + j];
== distances
{IJK} {{ float t = a[i * p + k] - b[j * p + k]; c[i * m + j] += t * t; }}
== a function of an element
{IJ} c[i] += squared(a, i * m + j) * b[j];
== a factor that is changed
{IJ} {{ float t = a[i * m + j]; t *= t; c[i] += t * b[j]; }}
== triangular solve
for (int i = 0; i < n; i++) {{ for (int j = 0; j < i; j++) c[i] -= X[i][j] * c[j]; c[i] /= X[i][i]; }}
== triangular product
for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) c[i] += X[i][j] * b[j];
== without the diagonal
{IJ} if (i != j) c[i] += X[i][j] * b[j];
== masked
{IJ} if (index[j]) c[i] += X[i][j] * b[j];
== n-body
{IJ} {{ float r = a[j] - a[i]; c[i] += b[j] * r / sqrtf(r * r + alpha); }}
== gathered
{IJ} c[i] += a[i * m + j] * b[index[j]];
== Fourier transform
{IJ} c[i] += a[i * j % n] * b[j];
== three colours to grey
for (int i = 0; i < n; i++) for (int k = 0; k < 3; k++) c[i] += a[k * n + i] * b[k];
== integers
{IJ} index[i] += bytes[i * m + j] * bytes[j];
""")


def note(body):
    found = facts(f"{PRELUDE}{body}}}")
    return library_note(found.nests[0], found)


@pytest.mark.parametrize("name", NAMED)
def test_the_call_is_named(name):
    found = note(NAMED[name])
    assert found.code == "library-call"
    assert name.split()[0] in found.message.split()


@pytest.mark.parametrize("name", UNNAMED)
def test_other_nests_get_no_note(name):
    assert note(UNNAMED[name]) is None


def test_containers_are_seen_through():
    source = """
    #include <vector>
    void f(const std::vector<double> &a, const std::vector<double> &x, std::vector<double> &y, int n) {
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[i] += a[i * n + j] * x[j];
    }"""
    found = facts(source, ".cpp")
    assert library_note(found.nests[0], found).message == (
        "this nest holds a matrix-vector product: cublasDgemv beats a generated kernel"
    )


def test_only_the_loops_under_the_root_count():
    found = facts(f"{PRELUDE}{NAMED['cublasSgemm in place']}}}")
    _, middle, inner = found.nests[0].nest()
    assert "cublasSgemv" in library_note(middle, found).message
    assert library_note(inner, found) is None
