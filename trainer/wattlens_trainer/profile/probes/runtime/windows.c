/* Decides which accesses are traced, and keeps a record of their blocks in bounded memory.
 *
 * A fixed sample of the blocks is traced all the time, which shows what happens over long distances. In a window,
 * which is a stretch of consecutive iterations, every block is.
 */
#include "runtime.h"

#define FIRST_WINDOW (1L << 20)
#define WINDOW (1L << 15)
#define ENTRY_WINDOW (1L << 14)
#define WINDOWS_IN_A_GAP 63
#define BLOCKS_FOR_A_SAMPLE 32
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

static void set_threshold(const thread *self)
{
    wattlens_now.threshold = self->window ? ~0ul : self->sample_threshold;
}

static long next_gap(thread *self)
{
    /* Near even, to cover every phase of the run; not quite, so as not to fall in step with a loop. */
    self->random = self->random * 6364136223846793005ul + 1442695040888963407ul;
    return WINDOWS_IN_A_GAP * WINDOW * 7 / 8 + (long)(self->random >> 33) % (WINDOWS_IN_A_GAP * WINDOW / 4);
}

static void open_window(thread *self, long iterations, double weight)
{
    if (self->depth)
        catch_up(self);
    clear(&self->windowed);
    self->window = ++self->windows_opened;
    self->window_time = ++self->clock;
    self->window_weight = weight;
    wattlens_now.countdown = iterations;
    set_threshold(self);
}

void wattlens_close_window(thread *self)
{
    self->window = 0;
    wattlens_now.countdown = self->gap_left;
    set_threshold(self);
}

void wattlens_start_sampling(thread *self, unsigned shrink)
{
    const unsigned capacity = (wattlens_is_exact ? MOST_BLOCKS_IF_EXACT : MOST_BLOCKS) / shrink;
    if (!self->sampled.blocks) {
        make(&self->sampled, capacity);
        make(&self->windowed, capacity);
    }
    self->gap_left = next_gap(self) / 2;
    open_window(self, wattlens_is_exact ? LONG_MAX : self->windows_opened ? ENTRY_WINDOW : FIRST_WINDOW, 1);
}

/* What happened outside every loop matters to none. */
void wattlens_start_nest(thread *self)
{
    clear(&self->sampled);
    clear(&self->windowed);
    self->sample_threshold = ~0ul / BLOCKS_FOR_A_SAMPLE;
    self->sample_weight = BLOCKS_FOR_A_SAMPLE;
    set_threshold(self);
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

void wattlens_tick(void)
{
    thread *self = wattlens_thread;
    if (!self || !self->depth || wattlens_is_stopped)
        wattlens_now.countdown = WINDOW;
    else if (self->window)
        wattlens_close_window(self);
    else {
        self->gap_left = next_gap(self);
        open_window(self, WINDOW, 1 + WINDOWS_IN_A_GAP);
    }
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
        set_threshold(self);
        return wattlens_hash(number) < self->sample_threshold ? wattlens_block(self, number, 1) : NULL;
    }
    *slot = (uint64_t)table->generation << 32 | table->used;
    block *fresh = &table->blocks[table->used++];
    fresh->number = number;
    fresh->time = fresh->used = 0;
    return fresh;
}
