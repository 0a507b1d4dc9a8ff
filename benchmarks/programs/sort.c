/* Recursive merge sort, with insertion sort for short runs. */
#include "common.h"

static void insertion_sort(uint32_t *keys, long n) {
    for (long i = 1; i < n; i++) {
        uint32_t key = keys[i];
        long j = i;
        for (; j > 0 && keys[j - 1] > key; j--)
            keys[j] = keys[j - 1];
        keys[j] = key;
    }
}

static void merge_sort(uint32_t *keys, uint32_t *spare, long n) {
    if (n <= 16) {
        insertion_sort(keys, n);
        return;
    }
    long middle = n / 2, left = 0, right = middle, out = 0;
    merge_sort(keys, spare, middle);
    merge_sort(keys + middle, spare, n - middle);
    memcpy(spare, keys, middle * sizeof *keys);
    while (left < middle && right < n)
        keys[out++] = spare[left] <= keys[right] ? spare[left++] : keys[right++];
    while (left < middle)
        keys[out++] = spare[left++];
}

int main(int argc, char **argv) {
    long n = (long)(2000000 * read_scale(argc, argv));
    uint32_t *keys = zeroed(n, sizeof *keys), *spare = zeroed(n, sizeof *spare), sum = 0;
    for (int round = 0; round < 6; round++) {
        for (long i = 0; i < n; i++)
            keys[i] = random_bits();
        merge_sort(keys, spare, n);
        for (long i = 0; i < n; i += 1000)
            sum = sum * 31 + keys[i];
    }
    printf("checksum %u\n", sum);
    return 0;
}
