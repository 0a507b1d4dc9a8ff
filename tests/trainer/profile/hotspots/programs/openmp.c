#include "timing.h"

int main(int argc, char **argv) {
    long n = atol(argv[1]);
    unsigned long total = 0;
    for (int step = 0; step < 10; step++) { // steps
#pragma omp parallel for num_threads(2) reduction(+ : total)
        for (long i = 0; i < n; i++) { // parallel
            unsigned long x = i;
            STEP(x), STEP(x);
            total += x;
        }
    }
    sink = total;
}
