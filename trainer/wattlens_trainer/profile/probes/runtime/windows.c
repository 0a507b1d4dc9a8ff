/* Decides which accesses are traced, and keeps a record of their blocks in bounded memory.
 *
 * A fixed sample of the blocks is traced all the time, which shows what happens over long distances. In a window,
 * which is a stretch of consecutive iterations, every block is.
 */
#include "runtime.h"

#define FIRST_WINDOW (1L << 20)
#define WINDOW (1L << 15)
#define ENTRY_WINDOW (1L << 14)
/* One iteration in so many lies in a window, and one block in so many is sampled. Both thin out as a run goes on. */
#define FIRST_WINDOW_WEIGHT 32
#define WINDOWS_AT_A_WEIGHT 32
#define LAST_WINDOW_WEIGHT 1024
#define FIRST_SAMPLE_WEIGHT 32
#define ACCESSES_AT_A_WEIGHT (1L << 21)
#define LAST_SAMPLE_WEIGHT 512
/* 85 MB each. */
#define MOST_BLOCKS (1u << 17)
#define MOST_BLOCKS_IF_EXACT (1u << 24)

static void make(shadow *table, unsigned capacity)
{
    table->capacity = capacity;
    table->index_bits = 1 + __builtin_ctz(capacity);
    table->blocks = wattlens_reserve((size_t)capacity * sizeof(block));
    table->index = wattlens_reserve(sizeof(uint64_t) << table->index_bits);
    table->generation = 1;
}

static void clear(shadow *table)
{
    if (table->used && !++table->generation) {
        memset(table->index, 0, sizeof(uint64_t) << table->index_bits);
        table->generation = 1;
    }
    table->used = 0;
}

/* The block's slot, or the free one where it belongs. */
static inline uint64_t *slot_of(const shadow *table, uintptr_t number)
{
    const uint64_t last = (1ul << table->index_bits) - 1;
    for (uint64_t at = number * 0xd6e8feb86659fd93ul >> (64 - table->index_bits);; at = (at + 1) & last) {
        uint64_t *slot = &table->index[at];
        if (*slot >> 32 != table->generation || table->blocks[(uint32_t)*slot].number == number)
            return slot;
    }
}

static void tell_the_probes(const thread *self)
{
    wattlens_now.threshold = self->window ? ~0ul : self->sample_threshold;
    wattlens_now.loops = self->window ? NULL : self->trips;
}

static count period_weight(const thread *self)
{
    count weight = FIRST_WINDOW_WEIGHT;
    for (count left = self->periodic_windows; left >= WINDOWS_AT_A_WEIGHT && weight < LAST_WINDOW_WEIGHT; left -= WINDOWS_AT_A_WEIGHT)
        weight *= 2;
    return weight;
}

/* Near even, to cover every phase of the run; not quite, so as not to fall in step with a loop. */
static long next_gap(thread *self)
{
    const long mean = (period_weight(self) - 1) * WINDOW;
    self->random = self->random * 6364136223846793005ul + 1442695040888963407ul;
    return mean - mean / 8 + (long)(self->random >> 33) % (mean / 4);
}

static void open_window(thread *self, long iterations, count weight)
{
    if (self->depth)
        catch_up(self);
    clear(&self->windowed);
    self->window = ++self->windows_opened;
    self->window_time = ++self->clock;
    self->window_weight = weight;
    wattlens_now.countdown = iterations;
    tell_the_probes(self);
}

void wattlens_close_window(thread *self)
{
    self->window = 0;
    wattlens_now.countdown = self->gap_left;
    tell_the_probes(self);
}

void wattlens_start_sampling(thread *self, unsigned shrink)
{
    const unsigned capacity = (wattlens_is_exact ? MOST_BLOCKS_IF_EXACT : MOST_BLOCKS) / shrink;
    if (!self->sampled.blocks) {
        make(&self->sampled, capacity);
        make(&self->windowed, capacity);
        self->least_sample_weight = FIRST_SAMPLE_WEIGHT;
    }
    self->gap_left = next_gap(self) / 2;
    open_window(self, wattlens_is_exact ? LONG_MAX : self->windows_opened ? ENTRY_WINDOW : FIRST_WINDOW, 1);
}

/* What happened outside every loop matters to none. */
void wattlens_start_nest(thread *self)
{
    clear(&self->sampled);
    clear(&self->windowed);
    self->sample_weight = self->least_sample_weight;
    self->sample_threshold = ~0ul >> __builtin_ctzl(self->sample_weight);
    tell_the_probes(self);
}

/* This window stands only for itself, and the gap that it interrupts goes on afterwards. */
void wattlens_watch_entry(thread *self)
{
    if (!self->window) {
        self->gap_left = wattlens_now.countdown;
        open_window(self, wattlens_is_exact ? LONG_MAX : ENTRY_WINDOW, 1);
    } else if (self->window_weight == 1 && wattlens_now.countdown < ENTRY_WINDOW)
        wattlens_now.countdown = ENTRY_WINDOW;
}

/* Keeps half of the sampled blocks, each of which then stands for twice as many. */
static void thin_out(thread *self)
{
    shadow *table = &self->sampled;
    const unsigned before = table->used;
    self->sample_threshold /= 2;
    self->sample_weight *= 2;
    clear(table);
    for (const block *one = table->blocks; one < table->blocks + before; one++)
        if (wattlens_hash(one->number) < self->sample_threshold) {
            *slot_of(table, one->number) = (uint64_t)table->generation << 32 | table->used;
            memmove(&table->blocks[table->used++], one, sizeof *one);
        }
}

void wattlens_tick(void)
{
    thread *self = wattlens_thread;
    if (!self || wattlens_is_stopped)
        wattlens_now.countdown = WINDOW;
    else if (self->window)
        wattlens_close_window(self);
    else {
        if (self->sampled_accesses > ACCESSES_AT_A_WEIGHT && self->sample_weight < LAST_SAMPLE_WEIGHT) {
            thin_out(self);
            self->least_sample_weight *= 2;
            self->sampled_accesses = 0;
        }
        const count weight = period_weight(self);
        self->periodic_windows++;
        self->gap_left = next_gap(self);
        open_window(self, WINDOW, weight);
    }
}

/* NULL if the block is not traced after all. */
block *wattlens_block(thread *self, uintptr_t number, int is_sampled)
{
    shadow *table = is_sampled ? &self->sampled : &self->windowed;
    uint64_t *slot = slot_of(table, number);
    if (*slot >> 32 == table->generation)
        return &table->blocks[(uint32_t)*slot];
    if (table->used == table->capacity) {
        if (is_sampled)
            thin_out(self);
        /* Blocks that have left the sample have no history in the window either. */
        if (self->window)
            wattlens_close_window(self);
        tell_the_probes(self);
        return wattlens_hash(number) < self->sample_threshold ? wattlens_block(self, number, 1) : NULL;
    }
    *slot = (uint64_t)table->generation << 32 | table->used;
    block *fresh = &table->blocks[table->used++];
    fresh->number = number;
    fresh->time = fresh->used = 0;
    return fresh;
}
