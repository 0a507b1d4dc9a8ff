/* Each loop that a test captures ends in its name. */
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef struct { char tag; double weight; } item;

static float halved(float value) { return value / 2; }

void clip(int n, const float *x, float *y) {
    if (n)
#pragma omp parallel for
        for (int i = 0; i < n; i++) y[i] = x[i] > 1e6f * n ? x[i] - 8e8f : halved(x[i]); // clip
    else
        abort();
}

void multiply(int n, int entries, const int *start, const int *column, const double *a, const double *x, double *y) {
    for (int i = 0; i < n; i++) { // sparse
        double sum = 0;
        assert(start[n] == entries && entries == 3 * n - 2);
        for (int k = start[i]; k < start[i + 1]; k++) {
            assert(abs(column[k] - i) <= 1);
            sum += a[k] * x[column[k]];
        }
        y[i] = sum;
    }
}

double weigh(int n, float **rows, const item *items, const int *extra, float *logs) {
    double total = 0;
    for (int i = 1; i < n; i++) { // ragged
        for (int j = 1; j <= i; j++) rows[i][j] *= items[i].weight + items[i].tag;
        logs[i] = logf(i - 2);
        total += items[i].weight + (extra ? extra[i] : 0);
    }
    return total;
}

void diffuse(int n, int steps, float *a, float *b) {
    for (int t = 0; t < steps; t++) { // steps
        for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] + a[i + 1]; // step
        float *spare = a; a = b; b = spare;
    }
}

void shift(int n, const float *from, float *to) {
    for (int i = 0; i < n; i++) to[i] = from[i] + 1; // overlap
}

void pick(int n, const char *is_wanted, const float *few, float *out) {
    for (int i = 0; i < n; i++) if (is_wanted[i]) out[i] = few[i]; // generous
}

void gather(int n, const int *index, const float *is_used, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = x[index[i]] + is_used[i]; // never
}

void running(int n, float *a) {
    for (int i = 1; i < n; i++) a[i] += a[i - 1]; // dependent
}

static void on_fault(int number) { _Exit(number); }

int main(int argc, char **argv) {
    enum { N = 300, MANY = 5000 };
    static float x[MANY], y[MANY], *rows[N];
    static int start[N + 1], column[3 * N];
    static double a[3 * N], u[N], v[N];
    static item items[N];
    static char is_wanted[MANY] = {1, 1};
    struct sigaction handler;
    signal(SIGSEGV, on_fault);
    for (int call = 1; call <= 3; call++) {
        for (int i = 0; i < N; i++) x[i] = call == 2 && i == 7 ? 1e9f : i;
        clip(100 * call, x, y);
    }
    for (int i = 0, k = 0; i < N; start[++i] = k) {
        for (int j = i ? i - 1 : 0; j <= i + 1 && j < N; j++) a[k] = i + 0.5 * j, column[k++] = j;
        u[i] = 1.0 / (i + 1), items[i] = (item){i % 3, u[i]};
        rows[i] = malloc((i + 1) * sizeof(float));
        for (int j = 0; j <= i; j++) rows[i][j] = 1000 * i + j;
    }
    multiply(N, start[N], start, column, a, u, v);
    const double total = weigh(N, rows, items, NULL, y);
    diffuse(N, 4, x, y);
    void (*volatile unseen)(int, const float *, float *) = shift;
    unseen(N, x + 1, x);
    running(N, x);

    char *pages = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
    errno = EDOM;
    pick(MANY, is_wanted, (float *)(pages + (1 << 16)) - 2, y);
    const int error = errno;
    sigaction(SIGSEGV, NULL, &handler);
    FILE *results = fopen(argv[1], "w");
    fprintf(results, "%d %d %d %g %g", __LINE__, error, handler.sa_handler == on_fault, total, x[9] + v[9] + rows[9][9]);
    fclose(results);
    if (argc > 2) abort();
    return 0;
}
