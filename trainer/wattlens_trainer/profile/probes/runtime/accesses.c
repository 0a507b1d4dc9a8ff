/* One traced access: the features that rest on its address. */
#include "runtime.h"

#define PAGE_BITS 12
#define BLOCK_BITS 6

static void note_stride(thread *self, access_state *state, uintptr_t at, int times)
{
    frame *top = &self->frames[self->depth - 1];
    top->strides.accesses += times * self->window_weight;
    if (state->last_time > self->window_time) {
        /* It counts for the loops whose entries hold the access before, too. */
        frame *holder = top;
        while (holder >= self->frames && holder->entry_time >= state->last_time)
            holder--;
        const uintptr_t moved = at ^ state->last_address;
        if (holder >= self->frames && !moved)
            holder->strides.zero_stride += times * self->window_weight;
        else if (holder >= self->frames && moved >> BLOCK_BITS && !(moved >> PAGE_BITS))
            holder->strides.same_page += times * self->window_weight;
    }
    state->last_address = at;
    state->last_time = self->clock;
}

/* An entry is counted exactly while the window that it began in lasts, and from the sample after that. */
static void note_first_touches(thread *self, block *touched, word *first, int is_sampled)
{
    const count sample_weight = is_sampled ? self->sample_weight : 0;
    for (frame *one = &self->frames[self->depth - 1]; one >= self->frames && one->entry_time >= first->time; one--) {
        const count weight = self->window && one->window == self->window ? 1 : sample_weight;
        one->touches.words += weight;
        one->touches.blocks += one->entry_time >= touched->time ? weight : 0;
    }
    touched->time = first->time = self->clock;
}

static inline word *word_at(block *touched, uintptr_t at)
{
    const unsigned position = at / 4 % 16;
    if (!(touched->used >> position & 1)) {
        touched->used |= 1 << position;
        touched->words[position] = (word){.time = 0};
    }
    return &touched->words[position];
}

static inline void trace_in_block(thread *self, uintptr_t at, uintptr_t end, unsigned access, unsigned code, int is_counted)
{
    const int is_sampled = wattlens_hash(at >> BLOCK_BITS) < self->sample_threshold;
    block *touched = is_sampled || self->window ? wattlens_block(self, at >> BLOCK_BITS, is_sampled) : NULL;
    if (!touched)
        return;
    if (is_counted)
        note_first_touches(self, touched, word_at(touched, at), is_sampled);
    const count since = !is_sampled && self->window_time > self->writes_unseen_until ? self->window_time
                                                                                     : self->writes_unseen_until;
    for (; at < end; at = (at | 3) + 1) {
        word *one = word_at(touched, at);
        const unsigned mask = ((end - at < 4 ? 1u << (end - at) : 16) - 1) << at % 4 & 15;
        if (code & wattlens_reads)
            wattlens_note_read(self, one, at, mask, access, since);
        if (code & wattlens_hands_over)
            wattlens_note_use(self, one);
        if (code & wattlens_writes)
            wattlens_note_write(self, one, at, mask, access, since);
    }
}

static inline void trace(thread *self, uintptr_t at, count bytes, unsigned access, unsigned code)
{
    const uintptr_t end = at + bytes;
    int is_counted = !(code & wattlens_by_name);
    /* A long copy is as much to trace as many iterations are. */
    if (self->window && bytes > 64 && (wattlens_now.countdown -= bytes / 16) < 0)
        wattlens_close_window(self);
    catch_up(self);
    self->clock++;
    self->sampled_accesses += !self->window;
    self->frames[self->depth - 1].is_traced = 1;
    self->accesses[access].flags = (uint8_t)code;
    if (is_counted && self->window)
        note_stride(self, &self->accesses[access], at, (code & wattlens_reads) && (code & wattlens_writes) ? 2 : 1);
    for (uintptr_t next; at < end; at = next, is_counted = 0) {
        next = ((at >> BLOCK_BITS) + 1) << BLOCK_BITS;
        trace_in_block(self, at, next < end ? next : end, access, code, is_counted);
    }
}

void wattlens_trace(const volatile void *at, count bytes, struct wattlens_unit *unit, unsigned code)
{
    thread *self = wattlens_thread;
    if (self && self->depth && unit->first_access && !wattlens_is_stopped)
        trace(self, (uintptr_t)at, bytes, unit->first_access + (code >> wattlens_access_shift), code);
}
