#include <math.h>
#include "timing.h"

static char from[1 << 20], to[1 << 20];
static volatile size_t size = sizeof from;
static volatile float result;

__attribute__((noinline)) float wrapper(float x) { return tanhf(x); } // wrapper

static int compare(const void *a, const void *b) {
    work(200);
    return *(const char *)a - *(const char *)b;
}

int main(int argc, char **argv) {
    long n = atol(argv[1]);
    double start = now();
    for (long i = 0; i < 30 * n; i++) { // copying
        memcpy(to, from, size); // memcpy
        from[i % 100] = to[size - 1] + 1;
    }
    report("copying", now() - start);
    for (long i = 0; i < 200000 * n; i++)
        result = expf((float)(i % 9)); // expf
    for (long i = 0; i < 100000 * n; i++)
        result = wrapper((float)(i % 9)); // tanhf
    start = now();
    qsort(from, 200 * n, 1, compare); // qsort
    report("qsort", now() - start);
    report("whole", now());
}
