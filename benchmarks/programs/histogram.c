/* Equalises the histogram of a 12-bit image, again and again as its exposure changes. */
#include "common.h"

enum { LEVELS = 4096 };

static void equalise(const uint16_t *in, uint16_t *out, long n, int exposure) {
    static long counts[LEVELS];
    static uint16_t table[LEVELS];
    memset(counts, 0, sizeof counts);
    for (long i = 0; i < n; i++)
        counts[(in[i] + exposure) % LEVELS]++;
    long below = 0;
    for (int level = 0; level < LEVELS; level++) {
        below += counts[level];
        table[level] = (uint16_t)(below * (LEVELS - 1) / n);
    }
    for (long i = 0; i < n; i++)
        out[i] = table[(in[i] + exposure) % LEVELS];
}

int main(int argc, char **argv) {
    long n = (long)(4000000 * read_scale(argc, argv)), sum = 0;
    uint16_t *in = zeroed(n, sizeof *in), *out = zeroed(n, sizeof *out);
    for (long i = 0; i < n; i++)
        in[i] = (uint16_t)(random_bits() % 2048 + random_bits() % 1024);
    for (int exposure = 0; exposure < 190; exposure++) {
        equalise(in, out, n, exposure);
        sum += out[exposure % n];
    }
    printf("checksum %ld\n", sum);
    return 0;
}
