/* Power iteration on a banded sparse matrix in compressed rows. */
#include "common.h"

struct matrix {
    int rows;
    int *starts, *columns;
    double *values;
};

static void multiply(const struct matrix *a, const double *x, double *y) {
    for (int row = 0; row < a->rows; row++) {
        double sum = 0;
        for (int at = a->starts[row]; at < a->starts[row + 1]; at++)
            sum += a->values[at] * x[a->columns[at]];
        y[row] = sum;
    }
}

static double normalise(int n, const double *y, double *x) {
    double squares = 0;
    for (int i = 0; i < n; i++)
        squares += y[i] * y[i];
    double length = sqrt(squares);
    for (int i = 0; i < n; i++)
        x[i] = y[i] / length;
    return length;
}

int main(int argc, char **argv) {
    int n = (int)(100000 * read_scale(argc, argv));
    struct matrix a = {n, zeroed(n + 1, sizeof(int)), zeroed(n, 24 * sizeof(int)), zeroed(n, 24 * sizeof(double))};
    double *x = zeroed(n, sizeof *x), *y = zeroed(n, sizeof *y), length = 0;
    for (int row = 0; row < n; row++) {
        a.starts[row + 1] = a.starts[row] + 4 + random_bits() % 20;
        for (int at = a.starts[row]; at < a.starts[row + 1]; at++) {
            a.columns[at] = (row + random_bits() % 4000) % n;
            a.values[at] = random_unit();
        }
        x[row] = 1;
    }
    for (int step = 0; step < 560; step++) {
        multiply(&a, x, y);
        length = normalise(n, y, x);
    }
    printf("checksum %.6g\n", length);
    return 0;
}
