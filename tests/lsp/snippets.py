"""Sources that several of the server's tests open."""

GEMM = """\
void gemm(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float acc = 0;
            for (int k = 0; k < n; k++)
                acc += a[i * n + k] * b[k * n + j];
            c[i * n + j] = acc;
        }
}
"""

RECURRENCE = """\
void smooth(int n, float *y, const float *x) {
    for (int i = 1; i < n; i++)
        y[i] = 0.9f * y[i - 1] + x[i];
}
"""

# Parallel when LAG is 0, dependent when it is 1.
LAGGED = """\
#include "lag.h"
void shift(int n, float *y) {
    for (int i = 1; i < n; i++)
        y[i] = 2 * y[i - LAG];
}
"""
