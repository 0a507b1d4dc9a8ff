/* Radix-2 transforms of the blocks of a long signal. */
#include "common.h"

enum { BLOCK = 4096 };

static void reverse_bits(double *re, double *im, int n) {
    for (int i = 1, j = 0; i < n; i++) {
        int bit = n >> 1;
        for (; j & bit; bit >>= 1)
            j ^= bit;
        j ^= bit;
        if (i < j) {
            double r = re[i], m = im[i];
            re[i] = re[j], im[i] = im[j];
            re[j] = r, im[j] = m;
        }
    }
}

static void transform(double *re, double *im, int n, const double *cosines, const double *sines) {
    reverse_bits(re, im, n);
    for (int half = 1; half < n; half *= 2) {
        int step = n / (2 * half);
        for (int start = 0; start < n; start += 2 * half)
            for (int k = 0; k < half; k++) {
                int a = start + k, b = a + half;
                double r = re[b] * cosines[k * step] + im[b] * sines[k * step];
                double m = im[b] * cosines[k * step] - re[b] * sines[k * step];
                re[b] = re[a] - r, im[b] = im[a] - m;
                re[a] += r, im[a] += m;
            }
    }
}

int main(int argc, char **argv) {
    long n = (long)ceil(250 * read_scale(argc, argv)) * BLOCK;
    double *re = zeroed(n, sizeof *re), *im = zeroed(n, sizeof *im), energy = 0;
    static double cosines[BLOCK / 2], sines[BLOCK / 2];
    for (int k = 0; k < BLOCK / 2; k++) {
        cosines[k] = cos(2 * M_PI * k / BLOCK);
        sines[k] = sin(2 * M_PI * k / BLOCK);
    }
    for (long i = 0; i < n; i++)
        re[i] = random_unit();
    for (int pass = 0; pass < 52; pass++)
        for (long at = 0; at < n; at += BLOCK)
            transform(re + at, im + at, BLOCK, cosines, sines);
    for (long i = 0; i < n; i++)
        energy += re[i] * re[i] + im[i] * im[i];
    printf("checksum %.6g\n", energy);
    return 0;
}
