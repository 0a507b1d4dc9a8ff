/* Writes the totals as lines of words, which counted.py reads. It may run in a signal handler. */
#include "runtime.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static __attribute__((format(printf, 2, 3))) void say(int file, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (write(file, text, length) != length)
        close(file);
}

static void say_access(int file, unsigned access)
{
    for (const struct wattlens_unit *unit = wattlens_units; unit; unit = unit->next)
        if (access - unit->first_access < unit->access_count)
            say(file, " %s %u", unit->key, access - unit->first_access);
}

static void say_conflicts(int file, const thread *owner, const loop_totals *loop)
{
    for (int i = 0; i < CONFLICT_KINDS * 4; i++) {
        const conflict *kept = loop->conflicts[i / 4][i / 2 % 2][i % 2];
        for (const conflict *found = kept; found < kept + CONFLICTS_OF_A_KIND && found->earlier; found++) {
            say(file, "conflict %d %d %d", wattlens_is_scratch(owner, i / 4, found) ? REUSE : i / 4, i / 2 % 2, i % 2);
            say_access(file, found->earlier);
            say_access(file, found->later);
            say(file, "\n");
        }
    }
}

static void say_shapes(int file, const loop_totals *loop)
{
    for (const shape *one = loop->shapes; one < loop->shapes + loop->shape_count; one++) {
        say(file, "shape %lu %lu", one->entries, one->work);
        for (int i = 0; i < MOST_SIZES; i++)
            if (one->sizes[i] != NO_SIZE)
                say(file, " %d %ld", i, one->sizes[i]);
        say(file, "\n");
    }
}

static void say_loop(int file, const struct wattlens_trips *trips, const loop_totals *loop)
{
    const struct wattlens_operations *done = &loop->done;
    say(file, " %lu %lu %lu %lu %lu %d", trips->entries, trips->iterations, trips->least, trips->most,
        loop->sample_weight, loop->has_unwatched_calls);
    say(file, " %lu %lu %lu", trips->control, loop->groups, loop->divergent_groups);
    say(file, " %lu %lu %lu %lu %lu %lu %lu", done->integer, done->single, done->wide, done->division, done->memory,
        done->control, done->chain);
    say(file, " %lu %lu %lu %lu %lu %lu %lu %lu\n", loop->in_all_entries.blocks, loop->in_all_entries.words,
        loop->in_watched_entries.blocks, loop->in_watched_entries.words, loop->accesses_of_watched_entries,
        loop->strides.accesses, loop->strides.zero_stride, loop->strides.same_page);
}

void wattlens_report(int file)
{
    count work = 0;
    for (const struct wattlens_unit *unit = wattlens_units; unit; unit = unit->next) {
        say(file, "unit %s\n", unit->key);
        for (unsigned i = 0; i < unit->branch_count; i++)
            if (unit->branches[2 * i] | unit->branches[2 * i + 1])
                say(file, "branch %u %lu %lu\n", i, unit->branches[2 * i + 1], unit->branches[2 * i]);
        for (const thread *one = wattlens_threads; one; one = one->next)
            for (unsigned i = 0; i < unit->loop_count; i++) {
                const loop_totals *loop = &one->loops[unit->first_loop + i];
                if (one->trips[unit->first_loop + i].entries) {
                    say(file, "loop %u", i);
                    say_loop(file, &one->trips[unit->first_loop + i], loop);
                    say_shapes(file, loop);
                    say_conflicts(file, one, loop);
                }
            }
    }
    for (const thread *one = wattlens_threads; one; one = one->next)
        work += one->work_of_ended_threads + (one->running ? work_in(&one->running->done) : 0);
    say(file, "end %d %lu\n", wattlens_faults, work);
}
