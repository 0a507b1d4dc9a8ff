/* Runs one nest at several sizes and prints its outputs: `program SEED original|ported RANGES_FILE`.
 *
 * The original is compiled to call a hook at each access, and saves the range that it touches in each array.
 * The ported program runs each size twice: with that range starting at a guard page, and ending at one.
 */
#define _GNU_SOURCE
#include "trial.h"

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const trial_inputs trials[] = {
    {0, 0, 0, 0}, {5, 7, 3, 3}, {1, 1, 1, 1}, {0, 3, 2, 2}, {3, 0, 1, 1}, {2, 2, 0, 2}, {3, 2, 2, 0},
    {301, 3, 2, 1}, {4, 67, 5, 2}, {6, 5, 4, 2, TRIAL_OVERLAPS}, {6, 5, 4, 2, TRIAL_HAS_SHORT_ROWS},
    {-1, 3, 2, 2, TRIAL_IS_NEGATIVE}, {3, -1, -1, 1, TRIAL_IS_NEGATIVE},
};
static const char *const labels[] = {"", " broken: overlap", " broken: short rows", " broken: negative"};

static struct array {
    char *mapping, *start;
    long mapped, bytes, element_bytes, first, end;
    int is_exact, is_const;
} arrays[256];
static int array_count, is_original, is_calling, guards_end, keeps_assumptions;
static long page, calls, declined;
static uint64_t state;
static FILE *ranges;

void *trial_allocate(long count, long element_bytes, int is_exact, int is_const)
{
    struct array *array = &arrays[array_count++];
    *array = (struct array){.bytes = count * element_bytes, .element_bytes = element_bytes};
    array->is_exact = is_exact && keeps_assumptions;
    array->is_const = is_const && keeps_assumptions;
    if (!is_original && fscanf(ranges, "%ld %ld", &array->first, &array->end) != 2)
        abort();
    if (!is_original && !array->is_exact)
        array->first = 0, array->end = array->bytes;
    array->mapped = (array->bytes / page + 8) * page;
    array->mapping = mmap(NULL, array->mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    array->start = array->mapping + 4 * page - (guards_end ? array->end : array->first) % page;
    return array->start;
}

void trial_fill(void *first, long count, long stride, char kind, int bytes, long low, long high)
{
    for (char *at = first; count--; at += stride) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        const long value = low + (long)((state >> 33) % (uint64_t)(high - low + 1));
        if (kind != 'f')
            memcpy(at, &value, bytes);
        else if (bytes == sizeof(float))
            *(float *)at = value / 4.0f;
        else
            *(double *)at = value / 4.0;
    }
}

void trial_show(const char *name, const void *first, long count, long stride, char kind, int bytes)
{
    printf("%s", name);
    for (const char *at = first; count--; at += stride) {
        uint64_t bits = 0;
        const int spare = 64 - 8 * bytes;
        memcpy(&bits, at, bytes);
        if (kind == 'f')
            printf(" %#.12g", bytes == sizeof(float) ? *(const float *)at : *(const double *)at);
        else if (kind == 'u')
            printf(" %lu", bits);
        else
            printf(" %ld", (int64_t)(bits << spare) >> spare);
    }
    putchar('\n');
}

void trial_begin_call(void)
{
    is_calling = 1;
    for (struct array *array = arrays; !is_original && array < arrays + array_count; array++) {
        char *first = array->start + array->first;
        first -= (uintptr_t)first % page;
        mprotect(array->mapping, array->mapped, PROT_NONE);
        if (array->first < array->end)
            mprotect(first, array->start + array->end - first, PROT_READ | (array->is_const ? 0 : PROT_WRITE));
    }
}

void trial_end_call(void)
{
    is_calling = 0;
    for (struct array *array = arrays; array < arrays + array_count; array++) {
        mprotect(array->mapping, array->mapped, PROT_READ | PROT_WRITE);
        if (is_original)
            fprintf(ranges, "%ld %ld\n", array->first, array->end);
    }
}

int trial_note_port(int did_the_work)
{
    calls++;
    declined += !did_the_work;
    return did_the_work;
}

static struct array *mapping_of(const char *at)
{
    for (struct array *array = arrays; array < arrays + array_count; array++)
        if (array->mapping <= at && at < array->mapping + array->mapped)
            return array;
    return NULL;
}

static void touch(const char *at, long bytes)
{
    struct array *array = is_calling ? mapping_of(at) : NULL;
    if (!array)
        return;
    const long size = array->element_bytes, offset = at - array->start;
    if (offset < 0 || offset + bytes > array->bytes) {
        fprintf(stderr, "the original leaves array %d, at element %ld\n", (int)(array - arrays), offset / size);
        abort();
    }
    const long first = offset / size * size, end = (offset + bytes + size - 1) / size * size;
    if (!array->end || first < array->first)
        array->first = first;
    if (end > array->end)
        array->end = end;
}

/* What -fsanitize=kernel-address calls. */
#define HOOKS(BYTES)                                                  \
    void __asan_load##BYTES##_noabort(void *at) { touch(at, BYTES); } \
    void __asan_store##BYTES##_noabort(void *at) { touch(at, BYTES); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __asan_loadN_noabort(void *at, long bytes) { touch(at, bytes); }
void __asan_storeN_noabort(void *at, long bytes) { touch(at, bytes); }
void __asan_handle_no_return(void) {}
void __asan_before_dynamic_init(const char *file) {}
void __asan_after_dynamic_init(void) {}

/* What the linker's --wrap calls, since the library has no hooks. */
void *__wrap_memcpy(void *to, const void *from, size_t bytes)
{
    touch(from, bytes);
    touch(to, bytes);
    return memmove(to, from, bytes);
}

void *__wrap_memset(void *to, int byte, size_t bytes)
{
    touch(to, bytes);
    for (size_t at = 0; at < bytes; at++)
        ((char *)to)[at] = byte;
    return to;
}

static void explain_fault(int number, siginfo_t *fault, void *context)
{
    const struct array *array = mapping_of(fault->si_addr);
    if (array) {
        const long size = array->element_bytes;
        fprintf(stderr, "it reaches element %ld of array %d%s, where [%ld, %ld) may be touched\n",
                ((char *)fault->si_addr - array->start) / size, (int)(array - arrays),
                array->is_const ? " (const)" : "", array->first / size, array->end / size);
    }
    signal(number, SIG_DFL);
}

static void run(const trial_driver *driver, trial_inputs trial)
{
    keeps_assumptions = trial.kind == TRIAL_KEEPS_ASSUMPTIONS;
    state = driver->seed * 1000003u + trial.n * 101 + trial.m;
    calls = declined = 0;
    printf("@ n=%d m=%d p=%d steps=%d%s\n", trial.n, trial.m, trial.p, trial.steps, labels[trial.kind]);
    fflush(stdout);
    driver->drive(trial);
    printf("%ld %ld\n", calls, declined);
    for (; array_count; array_count--)
        munmap(arrays[array_count - 1].mapping, arrays[array_count - 1].mapped);
}

int main(int count, char **arguments)
{
    const trial_driver *driver = trial_drivers;
    while (driver->drive && driver->seed != atoi(arguments[1]))
        driver++;
    page = sysconf(_SC_PAGESIZE);
    is_original = !strcmp(arguments[2], "original");
    ranges = fopen(arguments[3], is_original ? "w" : "r");
    for (size_t number = 0; number < sizeof trials / sizeof *trials; number++) {
        const long position = ftell(ranges);
        for (guards_end = 0; guards_end <= !is_original; guards_end++) {
            /* Each time, since an OpenCL driver installs its own when it starts. */
            sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = explain_fault, .sa_flags = SA_SIGINFO}, NULL);
            fseek(ranges, position, SEEK_SET);
            run(driver, trials[number]);
        }
    }
    return fclose(ranges);
}
