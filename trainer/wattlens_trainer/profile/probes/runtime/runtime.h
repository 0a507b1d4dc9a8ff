/* What the parts of the runtime share. It never calls malloc, so the program's heap looks as it always does. */
#pragma once
#define _GNU_SOURCE
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "probes.h"

#define MOST_LEVELS 64
#define MOST_LOOPS (1 << 18)
#define MOST_ACCESSES (1 << 22)
#define MOST_SIZES 32
#define MOST_SHAPES 64
#define MOST_OWN_ARRAYS 8
#define CONFLICTS_OF_A_KIND 6
#define NO_SIZE LONG_MIN
/* Marks a store of a literal, in the place of a kind of update. */
#define SETS_A_CONSTANT 7

typedef wattlens_count count;

/* REUSE is OUTPUT where the earlier value was read in its own iteration, as scratch is. */
enum { FLOW, ANTI, OUTPUT, REUSE, CONFLICT_KINDS };
enum { EXITED_IN_A_LOOP = 1, JUMPED_FROM_A_LOOP = 2, RAN_THREADS = 4, NESTED_TOO_DEEP = 8 };

typedef struct {
    unsigned earlier, later; /* Numbers of accesses; 0 for none. */
    int level;
} conflict;

typedef struct {
    long sizes[MOST_SIZES];
    count entries, work;
} shape;

typedef struct {
    const long *values;
    unsigned own, bounding; /* A bit for each value. */
} size_list;

/* How much of an entry's memory was new to it. */
typedef struct {
    count blocks, words;
} first_touches;

/* What windows show, each scaled by the stretch of the run that it stands for. */
typedef struct {
    count accesses, zero_stride, same_page;
} strides;

/* For one loop in one thread. Each entry that was followed counts as many times as it stands for. */
typedef struct {
    count groups, divergent_groups;
    count followed_until; /* So many entries pass before it may be taken for brief. */
    struct wattlens_operations done;
    int is_open, is_recursive, has_unwatched_calls, shape_count, last_shape;
    count sample_weight; /* 0 while each entry lay wholly in a window. */
    first_touches in_all_entries, in_watched_entries;
    count accesses_of_watched_entries;
    strides strides;
    shape *shapes;
    /* By kind, whether both update, and whether both name a variable. Some may be ones that a verdict allows for. */
    conflict conflicts[CONFLICT_KINDS][2][2][CONFLICTS_OF_A_KIND];
} loop_totals;

/* An entry that is running. Times count traced events, and an event's time is above that of all before it. */
typedef struct {
    struct wattlens_entry *entry;
    count number, weight;
    char *stack_top; /* Of the loop's function. */
    size_list sizes;
    struct wattlens_operations done_before;
    count entry_time, iteration_time, turn_seen;
    count window, window_weight; /* The one that it began in, or 0. */
    int is_traced, own_array_count;
    first_touches touches;
    strides strides;
    struct { uintptr_t start, bytes; } own_arrays[MOST_OWN_ARRAYS];
} frame;

typedef struct {
    uint64_t time : 40, access : 24;
} event;

/* Four bytes. A mask has a bit for each. */
typedef struct {
    event write, reads[2];
    count time;              /* Of the last access that started in it. */
    uint8_t write_mask, read_masks[2];
    uint8_t exposed_from[2]; /* From this level inwards, the read came before any write of its iteration. */
    uint8_t was_read;        /* Since the write. */
    uint8_t summed_in;       /* One more than the level of the loop across whose iterations it is being updated. */
} word;

typedef struct {
    uintptr_t number;
    count time;
    uint16_t used; /* A bit for each word. */
    word words[16];
} block;

typedef struct {
    block *blocks;
    uint64_t *index; /* A generation, and a block's position. */
    unsigned capacity, used, generation, index_bits;
} shadow;

/* One access in the source, in one thread. */
typedef struct {
    uintptr_t last_address;
    count last_time;
    uint8_t flags;
    uint8_t scratch_levels; /* In this many of the outer loops, what it wrote was read in the same iteration. */
} access_state;

typedef struct thread {
    struct thread *next;
    struct wattlens_running *running; /* NULL once the thread has ended, and another may take this over. */
    count work_of_ended_threads;
    int depth;
    count clock, writes_unseen_until, reads_unseen_until, last_unseen_call;
    count window, windows_opened, window_time; /* `window` is 0 between windows. */
    count window_weight, periodic_windows;
    long gap_left;
    count random, sample_threshold, sample_weight, least_sample_weight;
    count sampled_accesses; /* Between windows, since the sample last shrank. */
    struct wattlens_trips *trips;
    shadow sampled, windowed;
    loop_totals *loops;
    access_state *accesses;
    frame frames[MOST_LEVELS];
} thread;

#pragma GCC visibility push(hidden)

extern __thread thread *wattlens_thread __attribute__((tls_model("initial-exec")));
extern thread *wattlens_threads;
extern struct wattlens_unit *wattlens_units;
extern volatile int wattlens_is_stopped;
extern int wattlens_is_exact, wattlens_faults;

/* process.c */
void *wattlens_reserve(size_t bytes);
thread *wattlens_start_thread(void);
/* loops.c */
void wattlens_close_frames(thread *);
/* windows.c */
void wattlens_start_sampling(thread *, unsigned shrink);
void wattlens_start_nest(thread *);
void wattlens_watch_entry(thread *);
void wattlens_close_window(thread *);
block *wattlens_block(thread *, uintptr_t number, int is_sampled);
/* shapes.c */
void wattlens_add_shape(loop_totals *, const size_list *, count entries, count work);
/* conflicts.c */
void wattlens_note_read(thread *, word *, uintptr_t at, unsigned mask, unsigned access, count watched_since);
void wattlens_note_write(thread *, word *, uintptr_t at, unsigned mask, unsigned access, count watched_since);
void wattlens_note_use(thread *, word *);
int wattlens_is_scratch(const thread *, int kind, const conflict *);
/* report.c */
void wattlens_report(int file);

#pragma GCC visibility pop

static inline count work_in(const struct wattlens_operations *done)
{
    return done->integer + done->single + done->wide + done->memory + done->control;
}

/* Probes only count turns. This finds out that a new iteration has begun, before anything is traced in it. */
static inline void catch_up(thread *self)
{
    frame *top = &self->frames[self->depth - 1];
    if (top->turn_seen != top->entry->turn) {
        top->turn_seen = top->entry->turn;
        top->iteration_time = self->clock;
    }
}
