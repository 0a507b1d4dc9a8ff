/* The stack of running loops, and what each entry adds to its loop's totals. */
#include "runtime.h"

#define EACH_OPERATION(DO) DO(integer) DO(single) DO(wide) DO(division) DO(memory) DO(control) DO(chain)
/* Following an entry costs about as much as a few hundred operations. */
#define BRIEF_CONTROL 256
#define ENTRIES_BEFORE_BRIEF 4096
#define ENTRIES_AFTER_A_LONG_ONE (1L << 20)

/* The first entries show a short loop's conflicts, and the later ones that it has not changed its ways. */
static int deserves_a_window(count entries)
{
    return (entries & (entries - 1)) == 0 && (entries & 0x5555555555555555ul);
}

/* A library has left the loop by longjmp, so its entry is gone. */
static void drop_dead_frame(thread *self)
{
    self->loops[self->frames[--self->depth].number].is_open = 0;
    wattlens_faults |= JUMPED_FROM_A_LOOP;
}

void wattlens_enter(struct wattlens_entry *entry, struct wattlens_unit *unit, unsigned loop, void *stack_top,
                    const long *sizes, count own_and_bounding)
{
    thread *self = wattlens_thread && !wattlens_is_stopped ? wattlens_thread : wattlens_start_thread();
    *entry = (struct wattlens_entry){.level = -1};
    if (!self || !unit->first_loop)
        return;
    const count number = entry->number = unit->first_loop + loop;
    loop_totals *totals = &self->loops[number];
    while (self->depth && self->frames[self->depth - 1].stack_top < (char *)stack_top)
        drop_dead_frame(self);
    /* Under recursion, the outermost entry already covers this one's work. */
    if (totals->is_open) {
        totals->is_recursive = 1;
        return;
    }
    if (self->depth == MOST_LEVELS) {
        wattlens_faults |= NESTED_TOO_DEEP;
        return;
    }
    if (self->depth)
        catch_up(self);
    else
        wattlens_start_nest(self);
    const int is_brief = self->trips[number].is_brief;
    if (!is_brief && deserves_a_window(self->trips[number].entries + 1))
        wattlens_watch_entry(self);
    frame *top = &self->frames[entry->level = self->depth++];
    top->entry = entry;
    top->number = number;
    top->stack_top = stack_top;
    top->sizes = (size_list){sizes, own_and_bounding >> 32, (unsigned)own_and_bounding};
    top->done_before = wattlens_now.done;
    top->entry_time = top->iteration_time = self->clock;
    top->turn_seen = 0;
    top->window = self->window;
    top->window_weight = self->window_weight;
    top->weight = is_brief && self->window ? self->window_weight : 1;
    top->own_array_count = 0;
    totals->is_open = 1;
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

static void add_traced(thread *self, frame *top, loop_totals *totals)
{
    totals->in_all_entries.blocks += top->weight * top->touches.blocks;
    totals->in_all_entries.words += top->weight * top->touches.words;
    if (top->window) {
        totals->in_watched_entries.blocks += top->window_weight * top->touches.blocks;
        totals->in_watched_entries.words += top->window_weight * top->touches.words;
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

static void close_top(thread *self)
{
    frame *top = &self->frames[--self->depth];
    loop_totals *totals = &self->loops[top->number];
    struct wattlens_trips *trips = &self->trips[top->number];
    const count weight = top->weight, iterations = top->entry->trips;
    struct wattlens_operations done;
#define ADD(field) totals->done.field += weight * (done.field = self->running->done.field - top->done_before.field);
    EACH_OPERATION(ADD)
    wattlens_add_trips(trips, iterations, done.control);
    top->entry->number = 0;
    totals->is_open = 0;
    totals->groups += weight * ((iterations + 31) / 32);
    totals->divergent_groups += weight * top->entry->divergent_groups;
    totals->has_unwatched_calls |= self->last_unseen_call > top->entry_time;
    if (!top->window || top->window != self->window)
        totals->sample_weight = self->sample_weight;
    totals->accesses_of_watched_entries += top->window ? top->window_weight * done.memory : 0;
    if (top->is_traced)
        add_traced(self, top, totals);
    if (top->sizes.values)
        wattlens_add_shape(totals, &top->sizes, weight, work_in(&done));
    if (done.control >= wattlens_control_of_a_long_entry)
        totals->followed_until = trips->entries + ENTRIES_AFTER_A_LONG_ONE;
    if (trips->entries >= ENTRIES_BEFORE_BRIEF && !wattlens_is_exact && !totals->is_recursive)
        trips->is_brief = trips->entries > totals->followed_until && trips->control < BRIEF_CONTROL * trips->entries;
    else
        trips->is_brief = 0;
    if (!self->depth)
        self->running->threshold = 0;
}

void wattlens_close_frames(thread *self)
{
    while (self->depth)
        close_top(self);
}

void wattlens_leave(struct wattlens_entry *entry)
{
    thread *self = wattlens_thread;
    if (!self || !entry->number || wattlens_is_stopped)
        return;
    if (is_on_the_stack(self, entry)) {
        while (entry->level < self->depth - 1)
            drop_dead_frame(self);
        close_top(self);
    } else
        wattlens_add_trips(&self->trips[entry->number], entry->trips, 0);
}

/* A loop that was taken for brief has had a long entry. Its work is estimated, and the next ones are followed. */
void wattlens_was_long(struct wattlens_trips *trips, count control, const long *sizes, count own_and_bounding)
{
    thread *self = wattlens_thread;
    if (!self || wattlens_is_stopped || (size_t)(trips - self->trips) >= MOST_LOOPS)
        return;
    loop_totals *totals = &self->loops[trips - self->trips];
    const double share = (double)control / (totals->done.control ? totals->done.control : control);
    if (sizes)
        wattlens_add_shape(totals, &(size_list){sizes, own_and_bounding >> 32, (unsigned)own_and_bounding}, 1,
                           share * work_in(&totals->done));
#define GROW(field) totals->done.field += share * totals->done.field;
    EACH_OPERATION(GROW)
    totals->sample_weight = self->sample_weight;
    totals->followed_until = trips->entries + ENTRIES_AFTER_A_LONG_ONE;
    trips->is_brief = 0;
}

void wattlens_jumps_away(void)
{
    if (wattlens_thread && wattlens_thread->depth && !wattlens_is_stopped) {
        wattlens_faults |= JUMPED_FROM_A_LOOP;
        wattlens_close_frames(wattlens_thread);
    }
}
