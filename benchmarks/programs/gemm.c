/* A tall matrix times a square one, in single precision. */
#include "common.h"

static void multiply(int m, int n, int k, const float *a, const float *b, float *c) {
    for (int i = 0; i < m; i++)
        for (int p = 0; p < k; p++) {
            float factor = a[i * k + p];
            for (int j = 0; j < n; j++)
                c[i * n + j] += factor * b[p * n + j];
        }
}

int main(int argc, char **argv) {
    int m = (int)(11000 * read_scale(argc, argv)), n = 630, k = 630;
    float *a = zeroed((size_t)m * k, sizeof *a), *b = zeroed((size_t)k * n, sizeof *b);
    float *c = zeroed((size_t)m * n, sizeof *c);
    for (int i = 0; i < m * k; i++)
        a[i] = random_unit();
    for (int i = 0; i < k * n; i++)
        b[i] = random_unit();
    multiply(m, n, k, a, b, c);
    double sum = 0;
    for (int i = 0; i < m * n; i++)
        sum += c[i];
    printf("checksum %.6g\n", sum);
    return 0;
}
