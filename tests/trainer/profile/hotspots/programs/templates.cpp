#include <algorithm>
#include "timing.h"

template <typename T, typename Function> void each(T count, Function visit) {
    for (T i = 0; i < count; i++) // each
        visit(i);
}

static unsigned keys[50000];

int main(int, char **argv) {
    long n = atol(argv[1]);
    double start = now();
    each(4, [&](int) { work(100000 * n); });
    each(2L, [&](long) { work(100000 * n); });
    report("each", now() - start);
    start = now();
    for (long round = 0; round < n; round++) { // sorting
        for (unsigned &key : keys)
            key = sink = sink * 69069 + 1;
        std::sort(keys, keys + 50000, [](unsigned a, unsigned b) { return a > b; }); // sort
    }
    report("sorting", now() - start);
    report("whole", now());
}
