/* The stack of running loops, and what each entry adds to its loop's totals. */
#include "runtime.h"

#define EACH_OPERATION(DO) DO(integer) DO(single) DO(wide) DO(division) DO(memory) DO(control) DO(chain)

/* The first entries show a short loop's conflicts, and the later ones that it has not changed its ways. */
static int deserves_a_window(count entries)
{
    return (entries & (entries - 1)) == 0 && (entries & 0x5555555555555555ul);
}

/* A library has left loops by longjmp, so their entries are gone. */
static __attribute__((noinline)) void drop_dead_frame(thread *self)
{
    self->frames[--self->depth].totals->is_open = 0;
    wattlens_faults |= JUMPED_FROM_A_LOOP;
}

void wattlens_enter(struct wattlens_entry *entry, struct wattlens_unit *unit, unsigned loop, void *stack_top,
                    const struct wattlens_sizes *sizes)
{
    thread *self = wattlens_thread;
    *entry = (struct wattlens_entry){.path_at = wattlens_now.path, .level = -1};
    if (wattlens_is_stopped || !self)
        if (!(self = wattlens_start_thread()))
            return;
    if (!unit->first_loop)
        return;
    loop_totals *totals = entry->totals = &self->loops[unit->first_loop + loop];
    totals->entries++;
    while (self->depth && self->frames[self->depth - 1].stack_top < (char *)stack_top)
        drop_dead_frame(self);
    /* Under recursion, the outermost entry already covers this one's work. */
    if (totals->is_open)
        return;
    if (self->depth == MOST_LEVELS) {
        wattlens_faults |= NESTED_TOO_DEEP;
        return;
    }
    if (self->depth)
        catch_up(self);
    else
        wattlens_start_nest(self);
    if (deserves_a_window(totals->entries))
        wattlens_watch_entry(self);
    frame *top = &self->frames[entry->level = self->depth];
    top->entry = entry;
    top->totals = totals;
    top->stack_top = stack_top;
    top->sizes = sizes;
#define COPY(field) top->done_before.field = *(volatile count *)&wattlens_now.done.field;
    /* One by one: a wide load would wait for the probes' narrow stores. */
    EACH_OPERATION(COPY)
    top->entry_time = top->iteration_time = self->clock;
    top->turns_seen = 0;
    top->window = self->window;
    top->window_weight = self->window_weight;
    top->own_array_count = 0;
    totals->is_open = 1;
    self->depth++;
}

/* A fibre may end a loop on another thread than it began it on. */
static inline int is_on_the_stack(const thread *self, const struct wattlens_entry *entry)
{
    return self && entry->level >= 0 && entry->level < self->depth && self->frames[entry->level].entry == entry;
}

void wattlens_outlives(struct wattlens_entry *entry, const volatile void *array, count bytes)
{
    frame *top = is_on_the_stack(wattlens_thread, entry) ? &wattlens_thread->frames[entry->level] : NULL;
    if (top && top->own_array_count < MOST_OWN_ARRAYS) {
        top->own_arrays[top->own_array_count].start = (uintptr_t)array;
        top->own_arrays[top->own_array_count++].bytes = bytes;
    }
}

static inline void add_trips(loop_totals *totals, const struct wattlens_entry *entry, count path)
{
    const count trips = entry->trips;
    totals->iterations += trips;
    /* Inverted, so that the zero that it starts as is the largest count. */
    totals->least_trips = ~trips > totals->least_trips ? ~trips : totals->least_trips;
    totals->most_trips = trips > totals->most_trips ? trips : totals->most_trips;
    totals->groups += (trips + 31) / 32;
    const count last_differs = trips % 32 == 1 ? 0 : (path - entry->path_at) ^ entry->last_path;
    totals->divergent_groups += entry->divergent_groups + (trips > 1 && (entry->differs | last_differs));
}

static __attribute__((noinline)) void add_traced(thread *self, frame *top, count accesses)
{
    loop_totals *totals = top->totals;
    totals->in_all_entries.blocks += top->touches.blocks;
    totals->in_all_entries.words += top->touches.words;
    if (top->window) {
        totals->in_watched_entries.blocks += top->window_weight * top->touches.blocks;
        totals->in_watched_entries.words += top->window_weight * top->touches.words;
        totals->accesses_of_watched_entries += top->window_weight * accesses;
    }
    strides *sums[] = {&totals->strides, top > self->frames ? &top[-1].strides : NULL};
    for (int i = 0; i < 2 && sums[i]; i++) {
        sums[i]->accesses += top->strides.accesses;
        sums[i]->zero_stride += top->strides.zero_stride;
        sums[i]->same_page += top->strides.same_page;
    }
    if (top > self->frames)
        top[-1].is_traced = 1;
    top->is_traced = 0;
    top->touches = (first_touches){0, 0};
    top->strides = (strides){0, 0, 0};
}

static inline void close_top(thread *self, struct wattlens_running *running)
{
    frame *top = &self->frames[--self->depth];
    loop_totals *totals = top->totals;
    struct wattlens_operations done;
#define ADD(field) totals->done.field += done.field = *(volatile count *)&running->done.field - top->done_before.field;
    EACH_OPERATION(ADD)
    add_trips(totals, top->entry, running->path);
    top->entry->totals = NULL;
    totals->is_open = 0;
    totals->is_sampled |= !top->window || top->window != self->window;
    totals->has_unwatched_calls |= self->writes_unseen_until > top->entry_time;
    if (top->is_traced)
        add_traced(self, top, done.memory);
    if (top->sizes)
        wattlens_add_shape(totals, top->sizes, work_in(&done));
    if (!self->depth)
        running->threshold = 0;
}

void wattlens_close_frames(thread *self, int level)
{
    while (self->depth > level)
        close_top(self, self->running);
}

void wattlens_leave(struct wattlens_entry *entry)
{
    thread *self = wattlens_thread;
    if (!entry->totals || wattlens_is_stopped)
        return;
    const count salt = wattlens_hash((uintptr_t)entry->totals + entry->trips);
    if (is_on_the_stack(self, entry)) {
        while (entry->level < self->depth - 1)
            drop_dead_frame(self);
        close_top(self, &wattlens_now);
    } else
        add_trips(entry->totals, entry, wattlens_now.path);
    /* Iterations that run an inner loop for different lengths take different paths. */
    wattlens_now.path += salt ^ salt >> 29;
}

void wattlens_jumps_away(void)
{
    if (wattlens_thread && wattlens_thread->depth && !wattlens_is_stopped) {
        wattlens_faults |= JUMPED_FROM_A_LOOP;
        wattlens_close_frames(wattlens_thread, 0);
    }
}
