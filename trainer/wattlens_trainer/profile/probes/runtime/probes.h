/* What probes use. It goes in front of preprocessed C or C++ of any standard, so it has no directives.
 *
 * Whatever can be is kept in variables whose addresses never leave their function, so that it stays in registers.
 */

typedef unsigned long wattlens_count;

struct wattlens_operations {
    wattlens_count integer, single, wide, division, memory, control;
    wattlens_count chain; /* The lengths of the longest dependence chains, added up. */
    wattlens_count path;  /* Each branch adds a constant of its own, so equal differences mean equal paths. */
};

/* What is counted on every entry of a loop. */
struct wattlens_trips {
    wattlens_count entries, iterations, least, most, control;
    wattlens_count is_brief; /* Its entries are many and short, so only those in windows are followed. */
};

/* One for each thread. Its counts only ever grow: a loop takes the difference between its entry and its exit. */
struct wattlens_running {
    struct wattlens_operations done;
    wattlens_count threshold;      /* The blocks whose hashes are below it are traced. */
    long countdown;                /* Iterations until a window opens or closes. */
    struct wattlens_trips *loops;  /* By loop number, between windows; else null. */
};

/* One for each source file. */
struct wattlens_unit {
    const char *key;
    unsigned loop_count, access_count, branch_count, defined_count, called_count;
    wattlens_count *branches;               /* Two for each: not taken, taken. */
    const wattlens_count *defined, *called; /* Hashes of functions' names. */
    unsigned char *callees;                 /* For each that is called: 0 not looked up, 1 has probes, 2 has none. */
    wattlens_count first_loop, first_access;
    struct wattlens_unit *next;
};

/* What the runtime sees of a running loop. */
struct wattlens_entry {
    wattlens_count turn; /* Changes before each test, since a test belongs to the iteration that it lets in. */
    wattlens_count trips, divergent_groups, number;
    int level;
};

/* What only its function sees. */
struct wattlens_loop {
    struct wattlens_entry *entry;
    struct wattlens_operations *done;
    struct wattlens_trips *brief; /* Null if the runtime follows this entry. */
    const long *sizes;
    wattlens_count own_and_bounding, control_at;
    wattlens_count trips, salt, may_branch, path_at, last_path, differs, divergent_groups;
};

enum {
    wattlens_reads = 1,
    wattlens_writes = 2,
    wattlens_hands_over = 4, /* To a function that may take it by reference. */
    wattlens_by_name = 8,
    wattlens_update_shift = 4,
    wattlens_access_shift = 8,
    wattlens_iterations_in_a_tick = 256,
    wattlens_control_of_a_long_entry = 16384
};

extern __thread struct wattlens_running wattlens_now __attribute__((tls_model("initial-exec"), visibility("default")));

/* The outermost loop of a nest gives its function's sizes: which of them are its own, and which bound its loops. */
__attribute__((nothrow, visibility("default"))) void wattlens_enter(struct wattlens_entry *, struct wattlens_unit *,
                                                                    unsigned loop, void *stack_top, const long *sizes,
                                                                    wattlens_count own_and_bounding);
__attribute__((nothrow, visibility("default"))) void wattlens_leave(struct wattlens_entry *);
__attribute__((nothrow, visibility("default"))) void wattlens_was_long(struct wattlens_trips *, wattlens_count control,
                                                                       const long *sizes, wattlens_count);
__attribute__((nothrow, visibility("default"))) void wattlens_outlives(struct wattlens_entry *, const volatile void *,
                                                                       wattlens_count);
__attribute__((nothrow, visibility("default"))) void wattlens_register(struct wattlens_unit *);
__attribute__((nothrow, visibility("default"))) void wattlens_tick(void);
__attribute__((nothrow, visibility("default"))) void wattlens_trace(const volatile void *, wattlens_count,
                                                                    struct wattlens_unit *, unsigned);
__attribute__((nothrow, visibility("default"))) void wattlens_unseen_writes(void);
__attribute__((nothrow, visibility("default"))) void wattlens_unseen_reads(void);
__attribute__((nothrow, visibility("default"))) void wattlens_unseen_call(int takes_memory);
__attribute__((nothrow, visibility("default"))) void wattlens_look_up(struct wattlens_unit *, unsigned, int takes_memory);
__attribute__((nothrow, visibility("default"))) void wattlens_jumps_away(void);
__attribute__((nothrow, visibility("default"))) void wattlens_finish(void);

/* Multiples of the golden ratio spread evenly, so a sample of a run of blocks is within a few of its due. */
static __inline__ __attribute__((always_inline)) wattlens_count wattlens_hash(wattlens_count block)
{
    return block * 0x9e3779b97f4a7c15ul;
}

static __inline__ __attribute__((always_inline)) void wattlens_flush(struct wattlens_operations *done)
{
    wattlens_now.done.integer += done->integer;
    wattlens_now.done.single += done->single;
    wattlens_now.done.wide += done->wide;
    wattlens_now.done.division += done->division;
    wattlens_now.done.memory += done->memory;
    wattlens_now.done.control += done->control;
    wattlens_now.done.chain += done->chain;
    wattlens_now.done.path += done->path;
    done->integer = done->single = done->wide = done->division = 0;
    done->memory = done->control = done->chain = done->path = 0;
}

static __inline__ __attribute__((always_inline)) void wattlens_access(struct wattlens_operations *done,
                                                                      const volatile void *at, wattlens_count bytes,
                                                                      struct wattlens_unit *unit, unsigned code)
{
    wattlens_count first = (wattlens_count)at >> 6, last = bytes > 8 ? ((wattlens_count)at + bytes - 1) >> 6 : first;
    if (!(code & wattlens_by_name))
        done->memory += (code & wattlens_reads) && (code & wattlens_writes) ? 2 : 1;
    if (__builtin_expect(wattlens_hash(first) < wattlens_now.threshold || bytes > 64 ||
                             (bytes > 8 && wattlens_hash(last) < wattlens_now.threshold), 0))
        wattlens_trace(at, bytes, unit, code);
}

static __inline__ __attribute__((always_inline)) void *wattlens_copy(struct wattlens_operations *done,
                                                                     struct wattlens_unit *unit, unsigned read,
                                                                     unsigned write, void *to, const void *from,
                                                                     __typeof__(sizeof 0) bytes)
{
    wattlens_access(done, from, bytes, unit, read);
    wattlens_access(done, to, bytes, unit, write);
    return __builtin_memmove(to, from, bytes);
}

static __inline__ __attribute__((always_inline)) void *wattlens_fill(struct wattlens_operations *done,
                                                                     struct wattlens_unit *unit, unsigned write,
                                                                     void *to, int byte, __typeof__(sizeof 0) bytes)
{
    wattlens_access(done, to, bytes, unit, write);
    return __builtin_memset(to, byte, bytes);
}

static __inline__ __attribute__((always_inline)) void
wattlens_begin(struct wattlens_loop *loop, struct wattlens_entry *entry, struct wattlens_operations *done,
               struct wattlens_unit *unit, unsigned number, wattlens_count salt, int may_branch, void *stack_top,
               const long *sizes, wattlens_count own_and_bounding)
{
    struct wattlens_trips *all = wattlens_now.loops;
    loop->entry = entry;
    loop->done = done;
    loop->sizes = sizes;
    loop->own_and_bounding = own_and_bounding;
    loop->control_at = wattlens_now.done.control + done->control;
    loop->salt = salt;
    loop->may_branch = may_branch;
    loop->trips = loop->last_path = loop->differs = loop->divergent_groups = 0;
    loop->path_at = wattlens_now.done.path + done->path;
    if (__builtin_expect(all && all[unit->first_loop + number].is_brief, 1))
        loop->brief = all + unit->first_loop + number;
    else {
        loop->brief = 0;
        wattlens_flush(done);
        wattlens_enter(entry, unit, number, stack_top, sizes, own_and_bounding);
    }
}

static __inline__ __attribute__((always_inline)) void wattlens_turn(struct wattlens_loop *loop)
{
    loop->entry->turn = loop->trips + 1;
}

/* Compares the path of the iteration that has just ended with that of the one before it. */
static __inline__ __attribute__((always_inline)) void wattlens_compare_paths(struct wattlens_loop *loop)
{
    wattlens_count now = wattlens_now.done.path + loop->done->path, path = now - loop->path_at;
    if (loop->trips % 32 == 1) {
        loop->divergent_groups += loop->trips > 1 && loop->differs;
        loop->differs = 0;
    } else
        loop->differs |= path ^ loop->last_path;
    loop->last_path = path;
    loop->path_at = now;
}

static __inline__ __attribute__((always_inline)) void wattlens_pass(wattlens_count iterations)
{
    if (__builtin_expect((wattlens_now.countdown -= iterations) < 0, 0))
        wattlens_tick();
}

static __inline__ __attribute__((always_inline)) void wattlens_iterate(struct wattlens_loop *loop)
{
    if (loop->may_branch && !loop->brief)
        wattlens_compare_paths(loop);
    loop->entry->trips = ++loop->trips;
    if (__builtin_expect(loop->trips % wattlens_iterations_in_a_tick == 0, 0)) {
        /* So that a crash loses little. */
        wattlens_flush(loop->done);
        loop->entry->divergent_groups = loop->divergent_groups;
        wattlens_pass(wattlens_iterations_in_a_tick);
    }
}

static __inline__ __attribute__((always_inline)) void wattlens_add_trips(struct wattlens_trips *all, wattlens_count trips,
                                                                         wattlens_count control)
{
    all->control += control;
    all->iterations += trips;
    if (__builtin_expect(!all->entries++ || trips < all->least, 0))
        all->least = trips;
    if (__builtin_expect(trips > all->most, 0))
        all->most = trips;
}

static __inline__ __attribute__((always_inline)) void wattlens_end(struct wattlens_loop *loop)
{
    if (__builtin_expect(loop->brief != 0, 1)) {
        wattlens_count control = wattlens_now.done.control + loop->done->control - loop->control_at;
        wattlens_add_trips(loop->brief, loop->trips, control);
        if (__builtin_expect(control >= wattlens_control_of_a_long_entry, 0))
            wattlens_was_long(loop->brief, control, loop->sizes, loop->own_and_bounding);
    } else {
        if (loop->may_branch)
            wattlens_compare_paths(loop);
        loop->entry->divergent_groups = loop->divergent_groups + (loop->trips > 1 && loop->differs);
        wattlens_flush(loop->done);
        wattlens_leave(loop->entry);
    }
    /* Iterations that run an inner loop for different lengths take different paths. */
    loop->done->path += (loop->trips + loop->salt) * (loop->trips + loop->salt);
    wattlens_pass(loop->trips % wattlens_iterations_in_a_tick);
}

static __inline__ __attribute__((always_inline)) int wattlens_choose(struct wattlens_operations *done, int is_taken,
                                                                     wattlens_count salt)
{
    done->path += salt & -(wattlens_count)is_taken;
    return is_taken;
}

static __inline__ __attribute__((always_inline)) int wattlens_branch(struct wattlens_operations *done, int is_taken,
                                                                     wattlens_count salt, wattlens_count *counts)
{
    counts[is_taken]++;
    return wattlens_choose(done, is_taken, salt);
}
