/* What probes use. It goes in front of preprocessed C or C++ of any standard, so it has no directives. */

typedef unsigned long wattlens_count;

struct wattlens_operations {
    wattlens_count integer, single, wide, division, memory, control;
    wattlens_count chain; /* The lengths of the longest dependence chains, added up. */
};

/* One for each thread. Its counts only ever grow: a loop takes the difference between its entry and its exit. */
struct wattlens_running {
    struct wattlens_operations done;
    wattlens_count path;      /* Each branch adds a constant of its own, so equal differences mean equal paths. */
    wattlens_count threshold; /* The blocks whose hashes are below it are traced. */
    long countdown;           /* Iterations until a window opens or closes. */
};

/* One for each source file. */
struct wattlens_unit {
    const char *key;
    unsigned loop_count, access_count, branch_count, defined_count, called_count;
    wattlens_count *branches;               /* Two for each: not taken, taken. */
    const wattlens_count *defined, *called; /* Hashes of functions' names. */
    unsigned char *callees;                 /* For each that is called: 0 not looked up, 1 has probes, 2 has none. */
    unsigned first_loop, first_access;
    struct wattlens_unit *next;
};

/* Lives on the stack while a loop runs. */
struct wattlens_entry {
    wattlens_count turns; /* Grows before each test, since a test belongs to the iteration that it lets in. */
    wattlens_count trips;
    wattlens_count path_at, last_path, differs, divergent_groups;
    void *totals;
    int level;
};

/* What the outermost loop of a nest adds: its function's sizes, and which of them tell its shapes apart. */
struct wattlens_sizes {
    const long *values;
    unsigned known, telling;
};

enum {
    wattlens_reads = 1,
    wattlens_writes = 2,
    wattlens_hands_over = 4, /* To a function that may take it by reference. */
    wattlens_by_name = 8,
    wattlens_update_shift = 4,
    wattlens_access_shift = 8
};

extern __thread struct wattlens_running wattlens_now __attribute__((tls_model("initial-exec"), visibility("default")));

__attribute__((nothrow, visibility("default"))) void wattlens_register(struct wattlens_unit *);
__attribute__((nothrow, visibility("default"))) void wattlens_enter(struct wattlens_entry *, struct wattlens_unit *,
                                                                    unsigned, void *, const struct wattlens_sizes *);
__attribute__((nothrow, visibility("default"))) void wattlens_leave(struct wattlens_entry *);
__attribute__((nothrow, visibility("default"))) void wattlens_outlives(struct wattlens_entry *, const volatile void *,
                                                                       wattlens_count);
__attribute__((nothrow, cold, visibility("default"))) void wattlens_tick(void);
__attribute__((nothrow, cold, visibility("default"))) void wattlens_trace(const volatile void *, wattlens_count,
                                                                          struct wattlens_unit *, unsigned);
__attribute__((nothrow, visibility("default"))) void wattlens_unseen_writes(void);
__attribute__((nothrow, visibility("default"))) void wattlens_unseen_reads(void);
__attribute__((nothrow, visibility("default"))) void wattlens_look_up(struct wattlens_unit *, unsigned);
__attribute__((nothrow, visibility("default"))) void wattlens_jumps_away(void);
__attribute__((nothrow, visibility("default"))) void wattlens_finish(void);

/* Multiples of the golden ratio spread evenly, so a sample of a run of blocks is within a few of its due. */
static __inline__ __attribute__((always_inline)) wattlens_count wattlens_hash(wattlens_count block)
{
    return block * 0x9e3779b97f4a7c15ul;
}

static __inline__ __attribute__((always_inline)) void wattlens_access(const volatile void *at, wattlens_count bytes,
                                                                      struct wattlens_unit *unit, unsigned code)
{
    wattlens_count first = (wattlens_count)at >> 6, last = bytes > 8 ? ((wattlens_count)at + bytes - 1) >> 6 : first;
    if (!(code & wattlens_by_name))
        wattlens_now.done.memory += (code & wattlens_reads) && (code & wattlens_writes) ? 2 : 1;
    if (__builtin_expect(wattlens_hash(first) < wattlens_now.threshold || last != first, 0))
        wattlens_trace(at, bytes, unit, code);
}

static __inline__ __attribute__((always_inline)) void wattlens_iterate(struct wattlens_entry *entry)
{
    entry->trips++;
    if (__builtin_expect(--wattlens_now.countdown < 0, 0))
        wattlens_tick();
}

/* Compares the path of the iteration that has just ended with that of the one before it. */
static __inline__ __attribute__((always_inline)) void wattlens_compare_paths(struct wattlens_entry *entry)
{
    wattlens_count path = wattlens_now.path - entry->path_at;
    if (entry->trips % 32 == 1) {
        entry->divergent_groups += entry->trips > 1 && entry->differs;
        entry->differs = 0;
    } else
        entry->differs |= path ^ entry->last_path;
    entry->last_path = path;
    entry->path_at = wattlens_now.path;
}

static __inline__ __attribute__((always_inline)) int wattlens_choose(int is_taken, wattlens_count salt)
{
    wattlens_now.path += salt & -(wattlens_count)is_taken;
    return is_taken;
}

static __inline__ __attribute__((always_inline)) int wattlens_branch(int is_taken, wattlens_count salt,
                                                                     wattlens_count *counts)
{
    counts[is_taken]++;
    return wattlens_choose(is_taken, salt);
}
