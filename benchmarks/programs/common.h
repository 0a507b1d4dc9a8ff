/* Each program takes a scale: 10 makes its data and its work about ten times as large. */
#ifndef BENCHMARK_COMMON_H
#define BENCHMARK_COMMON_H

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline double read_scale(int argc, char **argv) {
    double scale = argc > 1 ? atof(argv[1]) : 1;
    if (!(scale > 0)) {
        fprintf(stderr, "usage: %s [SCALE]\n", argv[0]);
        exit(2);
    }
    return scale;
}

static inline void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        fprintf(stderr, "out of memory\n");
        exit(1);
    }
    return memory;
}

static uint64_t random_state = 1;

static inline uint32_t random_bits(void) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(random_state >> 32);
}

static inline float random_unit(void) { return (float)(random_bits() >> 8) / 16777216.0f; }

#endif
