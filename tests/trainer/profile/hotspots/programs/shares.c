#include "timing.h"

static double in_work;

__attribute__((noinline)) static void timed_work(long n) {
    double start = now();
    work(n);
    in_work += now() - start;
}

/* Every level runs inside the loop of the level above. */
__attribute__((noinline)) static void branch(int depth, long n) {
    for (int i = 0; i < 2; i++) { // through
        timed_work(n);
        if (depth > 0)
            branch(depth - 1, n);
    }
}

/* No level runs inside the loop of another. */
__attribute__((noinline)) static void divide(int depth, long n) {
    if (depth > 0) {
        divide(depth - 1, n);
        divide(depth - 1, n);
    }
    unsigned long x = sink;
    for (long i = 0; i < n; i++) // past
        STEP(x);
    sink = x;
}

int main(int argc, char **argv) {
    long n = atol(argv[1]);
    unsigned long x = sink;
    double start = now();
    for (int round = 0; round < argc - 1; round++) { // outer
        timed_work(15 * n);
        double inner_start = now();
        for (long i = 0; i < 15 * n; i++) // inner
            STEP(x);
        sink = x;
        report("inner", now() - inner_start);
    }
    report("outer", now() - start);
    start = now();
    branch(3, n);
    report("through", now() - start);
    start = now();
    divide(3, n);
    report("past", now() - start);
    for (int i = 2; i < argc; i++) // never
        puts(argv[i]);
    report("work", in_work);
    report("whole", now());
}
