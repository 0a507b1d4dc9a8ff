/* Writes a loop's inputs from inside the user's program, which then goes on as if nothing had happened.
 *
 * It leaves three files for each site: the number of entries, a report of one line, and the capture.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture_format.h"
#include "recorder.h"

/* No page is smaller, so all of a block can be read or none. */
#define BLOCK_BYTES 4096

FILE *wattlens_capture_report;
sigjmp_buf wattlens_capture_escape;

static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE};
#define FAULT_COUNT ((int)(sizeof FAULTS / sizeof *FAULTS))
static struct sigaction own_handlers[FAULT_COUNT];
static sigset_t own_mask;
static int own_errno;
static char is_busy;
static __thread int is_recording;
static FILE *output;
static uint32_t checksum;

long *wattlens_capture_counter(capture_site *site)
{
    if (!site->counter) {
        /* In a shared file it counts over all processes, and outlives a crash. */
        const int before = errno, file = open(site->counter_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (file >= 0) {
            void *mapped = posix_fallocate(file, 0, sizeof(long))
                               ? MAP_FAILED
                               : mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
            if (mapped != MAP_FAILED)
                site->counter = (long *)mapped;
            close(file);
        }
        errno = before;
    }
    return site->counter;
}

static void on_fault(int number)
{
    if (is_recording)
        siglongjmp(wattlens_capture_escape, 1);
    /* Another thread's fault is the program's own. It happens again, and finds the program's handler. */
    for (int i = 0; i < FAULT_COUNT; i++)
        if (FAULTS[i] == number)
            sigaction(number, &own_handlers[i], NULL);
}

int wattlens_capture_begin(capture_site *site)
{
    long *counter = wattlens_capture_counter(site);
    if (!counter || __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED) != site->entry)
        return 0;
    const int before = errno;
    FILE *report = fopen(site->report_path, "w");
    errno = before;
    if (!report)
        return 0;
    while (__atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE))
        sched_yield();
    own_errno = before;
    wattlens_capture_report = report;
    is_recording = 1;

    struct sigaction catching;
    sigset_t others;
    memset(&catching, 0, sizeof catching);
    catching.sa_handler = on_fault;
    catching.sa_flags = SA_NODEFER;
    /* The program's timers must not cut a write short, or run its code under these handlers. */
    sigfillset(&others);
    for (int i = 0; i < FAULT_COUNT; i++) {
        sigaction(FAULTS[i], &catching, &own_handlers[i]);
        sigdelset(&others, FAULTS[i]);
    }
    sigprocmask(SIG_SETMASK, &others, &own_mask);
    return 1;
}

void wattlens_capture_end(void)
{
    const int before = own_errno;
    if (!ftell(wattlens_capture_report))
        fputs("skipped\n", wattlens_capture_report);
    fclose(wattlens_capture_report);
    for (int i = 0; i < FAULT_COUNT; i++)
        sigaction(FAULTS[i], &own_handlers[i], NULL);
    sigprocmask(SIG_SETMASK, &own_mask, NULL);
    is_recording = 0;
    __atomic_clear(&is_busy, __ATOMIC_RELEASE);
    errno = before;
}

static void put(const void *data, size_t bytes)
{
    checksum = capture_checksum(checksum, data, bytes);
    fwrite(data, 1, bytes, output);
}

static void put_zeros(long bytes)
{
    static const char zeros[BLOCK_BYTES] = {0};
    for (; bytes > 0; bytes -= BLOCK_BYTES)
        put(zeros, bytes < BLOCK_BYTES ? bytes : BLOCK_BYTES);
}

/* Not `memcpy`, which a sanitizer would stop at the end of an allocation. */
__attribute__((no_sanitize_address, noinline)) static void copy(char *to, const volatile char *from, long bytes)
{
    for (long at = 0; at < bytes; at++)
        to[at] = from[at];
}

static int can_copy(char *to, const char *from, long bytes)
{
    if (sigsetjmp(wattlens_capture_escape, 0))
        return 0;
    copy(to, from, bytes);
    return 1;
}

/* Gives how many of the bytes are not there. Without `is_put` it only counts them. */
static long read_memory(const char *from, long bytes, int is_put)
{
    static char block[BLOCK_BYTES];
    long missing = 0;
    while (bytes > 0) {
        const long room = BLOCK_BYTES - (long)((uintptr_t)from % BLOCK_BYTES), part = bytes < room ? bytes : room;
        if (!can_copy(block, from, is_put ? part : 1)) {
            memset(block, 0, part);
            missing += part;
        }
        if (is_put)
            put(block, part);
        from += part;
        bytes -= part;
    }
    return missing;
}

static long length_of(const capture_input *input)
{
    const long count = input->piece_count;
    return count ? input->pieces[count - 1].first + input->pieces[count - 1].count - input->pieces[0].first : 0;
}

static void put_input(const capture_input *input)
{
    const capture_piece *pieces = input->pieces;
    const long size = input->element_bytes;
    capture_record record = {size, input->piece_count ? pieces[0].first : 0, length_of(input), input->gap, input->is_null, 0};
    for (long i = 0; i < input->piece_count; i++)
        record.missing_bytes += read_memory(pieces[i].host, pieces[i].count * size, 0);
    put(&record, sizeof record);
    for (long i = 0; i < input->piece_count; i++) {
        put_zeros(i ? (pieces[i].first - pieces[i - 1].first - pieces[i - 1].count) * size : 0);
        read_memory(pieces[i].host, pieces[i].count * size, 1);
    }
}

void wattlens_capture_write(const capture_site *site, const capture_input *inputs, int count)
{
    /* A real, so that no range is large enough to wrap it. */
    double bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += (double)length_of(&inputs[i]) * inputs[i].element_bytes;
    if (bytes > site->limit_bytes) {
        fprintf(wattlens_capture_report, "too-large %.0f\n", bytes);
        return;
    }
    if (!(output = fopen(site->capture_path, "wb"))) {
        fprintf(wattlens_capture_report, "unwritten %d\n", errno);
        return;
    }
    capture_header header = {{0}, CAPTURE_FORMAT, site->signature, site->entry, (int64_t)strlen(site->key), count};
    memcpy(header.magic, CAPTURE_MAGIC, sizeof header.magic);
    checksum = 0;
    put(&header, sizeof header);
    put(site->key, header.key_bytes);
    for (int i = 0; i < count; i++)
        put_input(&inputs[i]);
    const uint64_t sum = checksum;
    put(&sum, sizeof sum);
    const int has_failed = ferror(output);
    if (fclose(output) || has_failed)
        fprintf(wattlens_capture_report, "unwritten %d\n", errno);
    else
        fputs("captured\n", wattlens_capture_report);
}
