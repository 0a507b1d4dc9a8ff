#include "timing.h"

#define TWICE(n) for (long i = 0; i < n; i++) STEP(x); for (long i = 0; i < n; i++) STEP(x);

int main(int argc, char **argv) {
    long n = atol(argv[1]), m = 3 * n;
    unsigned long x = sink;
    for (long i = 0; i < n; i++) { STEP(x); } for (long j = 0; j < m; j++) { STEP(x); } // siblings
    for (long i = 0; i < n / 100; i++) for (long j = 0; j < 200; j++) STEP(x); // nest
    TWICE(n) // macro
#ifdef HIDDEN
    for (long i = 0; i < 2 * n; i++) // hidden
        STEP(x);
#endif
    sink = x;
}
