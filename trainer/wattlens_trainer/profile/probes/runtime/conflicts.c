/* Finds accesses of different iterations to the same bytes.
 *
 * A conflict makes a verdict `dependent`, so it is reported only when it is sure. Memory that each iteration writes
 * before it reads may be scratch, and is told apart. What lives on the stack for less long than the loop is left out.
 */
#include "runtime.h"

/* The level of the running loop that had this time in an earlier iteration, or -1. */
static inline int carrier_of(const thread *self, count time)
{
    for (int level = self->depth - 1; level >= 0; level--)
        if (time > self->frames[level].entry_time)
            return time <= self->frames[level].iteration_time ? level : -1;
    return -1;
}

/* How many of the running loops, from the outermost, have this time in their present iteration. */
static inline int levels_holding(const thread *self, count time)
{
    int levels = self->depth;
    while (levels && time <= self->frames[levels - 1].iteration_time)
        levels--;
    return levels;
}

static int outlives(const frame *loop, uintptr_t at)
{
    if (at < (uintptr_t)__builtin_frame_address(0) || at >= (uintptr_t)loop->stack_top)
        return 1;
    for (int i = 0; i < loop->own_array_count; i++)
        if (at - loop->own_arrays[i].start < loop->own_arrays[i].bytes)
            return 1;
    return 0;
}

int wattlens_is_scratch(const thread *self, int kind, const conflict *found)
{
    return kind == OUTPUT && (self->accesses[found->earlier].scratch_levels > found->level ||
                              self->accesses[found->later].scratch_levels > found->level);
}

static inline unsigned update_of(const thread *self, unsigned access)
{
    return self->accesses[access].flags >> wattlens_update_shift;
}

static inline int is_update(const thread *self, unsigned access)
{
    return update_of(self, access) && update_of(self, access) != SETS_A_CONSTANT;
}

static void record(thread *self, int kind, int level, uintptr_t at, unsigned earlier, unsigned later)
{
    const int are_updates = is_update(self, earlier) && update_of(self, earlier) == update_of(self, later);
    const int is_by_name = (self->accesses[earlier].flags & self->accesses[later].flags & wattlens_by_name) != 0;
    /* A variable that is only written keeps its last value, and a flag that is raised twice is raised. */
    if (kind >= OUTPUT && (is_by_name || (update_of(self, later) == SETS_A_CONSTANT && earlier == later)))
        return;
    conflict *kept = self->loops[self->frames[level].number].conflicts[kind][are_updates][is_by_name];
    for (int i = 0; i < CONFLICTS_OF_A_KIND && (kept[i].earlier != earlier || kept[i].later != later); i++)
        if (!kept[i].earlier) {
            if (outlives(&self->frames[level], at))
                kept[i] = (conflict){earlier, later, level};
            return;
        }
}

void wattlens_note_use(thread *self, word *one)
{
    if (one->write.access) {
        access_state *writer = &self->accesses[one->write.access];
        const int levels = levels_holding(self, one->write.time);
        writer->scratch_levels = levels > writer->scratch_levels ? levels : writer->scratch_levels;
    }
    one->was_read = 1;
}

void wattlens_note_read(thread *self, word *one, uintptr_t at, unsigned mask, unsigned access, count watched_since)
{
    const count written = one->write.time;
    if (written > watched_since && (mask & one->write_mask)) {
        const int level = carrier_of(self, written);
        const int summing = one->summed_in - 1;
        if (level >= 0) {
            record(self, FLOW, level, at, one->write.access, access);
            one->summed_in = level + 1;
        } else if (summing < 0 || summing >= self->depth || written <= self->frames[summing].iteration_time)
            one->summed_in = 0;
        else if (!is_update(self, access))
            /* It looks at a running total, which no reduction has. */
            record(self, FLOW, summing, at, one->write.access, access);
        wattlens_note_use(self, one);
    } else
        one->summed_in = 0;
    /* The older read stays while a running loop carries it, so `a[i] = a[i] + a[i + 1]` shows its conflict. */
    if (one->read_masks[1] && (one->reads[0].time <= watched_since || carrier_of(self, one->reads[0].time) < 0)) {
        one->reads[0] = one->reads[1];
        one->read_masks[0] = one->read_masks[1];
        one->exposed_from[0] = one->exposed_from[1];
    }
    one->reads[1] = (event){self->clock, access};
    one->read_masks[1] = mask;
    one->exposed_from[1] = levels_holding(self, written > watched_since ? written : watched_since);
}

void wattlens_note_write(thread *self, word *one, uintptr_t at, unsigned mask, unsigned access, count watched_since)
{
    for (int i = 0; i < 2; i++)
        if ((mask & one->read_masks[i]) && one->reads[i].time > watched_since) {
            const int level = carrier_of(self, one->reads[i].time);
            if (level >= one->exposed_from[i])
                record(self, ANTI, level, at, one->reads[i].access, access);
        }
    const count written = one->write.time;
    if ((mask & one->write_mask) && written > watched_since) {
        const int level = carrier_of(self, written);
        const int may_be_scratch = one->was_read || written <= self->reads_unseen_until;
        if (level >= 0)
            record(self, may_be_scratch ? REUSE : OUTPUT, level, at, one->write.access, access);
    }
    one->write = (event){self->clock, access};
    one->write_mask = mask;
    one->was_read = 0;
    one->summed_in = is_update(self, access) ? one->summed_in : 0;
}

static count unseen_event(thread *self)
{
    catch_up(self);
    return ++self->clock;
}

void wattlens_unseen_writes(void)
{
    thread *self = wattlens_thread;
    if (self && self->depth && !wattlens_is_stopped)
        self->last_unseen_call = self->writes_unseen_until = unseen_event(self);
}

/* A function that is given only numbers is taken not to know the loop's arrays. */
void wattlens_unseen_call(int takes_memory)
{
    thread *self = wattlens_thread;
    if (takes_memory)
        wattlens_unseen_writes();
    else if (self && self->depth && !wattlens_is_stopped)
        self->last_unseen_call = unseen_event(self);
}

void wattlens_unseen_reads(void)
{
    thread *self = wattlens_thread;
    if (self && self->depth && !wattlens_is_stopped)
        self->reads_unseen_until = unseen_event(self);
}
