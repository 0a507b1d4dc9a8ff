/* Mixes channels of sound, in blocks that the compiler vectorises even at -O2. */
#include "common.h"

enum { BLOCK = 1024 };

static void mix(float *restrict out, const float *restrict left, const float *restrict right, float gain) {
    for (int i = 0; i < BLOCK; i++)
        out[i] = 0.5f * out[i] + gain * left[i] + (1 - gain) * right[i];
}

int main(int argc, char **argv) {
    long n = (long)ceil(1000 * read_scale(argc, argv)) * BLOCK;
    float *out = zeroed(n, sizeof *out), *left = zeroed(n, sizeof *left), *right = zeroed(n, sizeof *right);
    for (long i = 0; i < n; i++) {
        left[i] = random_unit();
        right[i] = random_unit();
    }
    for (int pass = 0; pass < 2300; pass++)
        for (long at = 0; at < n; at += BLOCK)
            mix(out + at, left + at, right + at, (float)(pass % 10) / 10);
    double sum = 0;
    for (long i = 0; i < n; i++)
        sum += out[i];
    printf("checksum %.6g\n", sum);
    return 0;
}
