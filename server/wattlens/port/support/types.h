#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WATTLENS_SUPPORT_FORMAT 1
#define WATTLENS_PER_THREAD __thread
#define WATTLENS_BLOCK 256
#define WATTLENS_MOST_THREADS (1L << 24)
/* A reduction leaves one partial result for each block, which the CPU then combines. */
#define WATTLENS_REDUCING_THREADS (256L * WATTLENS_BLOCK)
#define WATTLENS_SCRATCH_BYTES (64L << 20)
#define WATTLENS_MOST_ARRAYS 96
#define WATTLENS_MOST_SPARES 32

/* Element numbers, both included. */
typedef struct {
    long first, last;
} wattlens_range;

static inline long wattlens_min(long a, long b) { return a < b ? a : b; }
static inline long wattlens_max(long a, long b) { return a > b ? a : b; }
/* A macro, so that it takes signed and unsigned values alike. */
#define wattlens_is_a_size(value) ((value) > 0 ? (value) <= INT_MAX : (long)(value) >= INT_MIN)
/* A range may be worked out for a loop that never runs, so a divisor may be 0. */
static inline long wattlens_divide(long a, long b) { return b ? a / b : 0; }
static inline long wattlens_floor(long a, long b) { return b ? a / b - (a % b && (a < 0) != (b < 0)) : 0; }

static inline wattlens_range wattlens_nothing(void)
{
    wattlens_range range = {LONG_MAX, LONG_MIN};
    return range;
}

/* For a range that is one term of a sum, and so may start above its end. */
static inline int wattlens_has_values(wattlens_range range) { return range.first != LONG_MAX; }

static inline long wattlens_length(wattlens_range range)
{
    return range.first <= range.last ? range.last - range.first + 1 : 0;
}

static inline void wattlens_include(wattlens_range *range, long first, long last)
{
    range->first = wattlens_min(range->first, first);
    range->last = wattlens_max(range->last, last);
}
