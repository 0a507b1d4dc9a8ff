/* Gives the slots the inputs of a capture. It needs `layout.c` and nothing else. */
#define _DEFAULT_SOURCE
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture_format.h"
#include "harness.h"

/* For what a capture leaves out: arrays that are only written, and the unused part of a container. */
#define SPARE_BYTES (1L << 30)
#define FARTHEST_BYTES (1L << 44)

static const char DAMAGED[] = "the file is damaged or cut short";
static capture_record records[CHECK_MOST_SLOTS];
static const char *elements[CHECK_MOST_SLOTS];
static int record_count;

static int is_near(int64_t element, int64_t element_bytes)
{
    return element <= FARTHEST_BYTES / element_bytes && element >= -FARTHEST_BYTES / element_bytes;
}

static const char *read_records(const char *at, const char *end)
{
    for (int i = 0; i < record_count; i++) {
        capture_record *record = &records[i];
        if (end - at < (long)sizeof *record)
            return DAMAGED;
        memcpy(record, at, sizeof *record);
        elements[i] = at += sizeof *record;
        const long size = check_slots[i].element_bytes;
        if (record->element_bytes != size || record->count < 0 || record->count > (end - at) / size)
            return DAMAGED;
        if (!is_near(record->first, size) || !is_near(record->gap, size))
            return DAMAGED;
        if (!check_slots[i].is_array && (record->first || record->count != 1))
            return DAMAGED;
        at += record->count * size;
    }
    return at == end ? NULL : DAMAGED;
}

static const char *read_capture(const char *start, long bytes)
{
    capture_header header;
    uint64_t sum;
    const char *end = start + bytes - sizeof sum;
    memcpy(&header, start, sizeof header);
    memcpy(&sum, end, sizeof sum);
    if (memcmp(header.magic, CAPTURE_MAGIC, sizeof header.magic))
        return "the file is no capture";
    if (header.format > CAPTURE_FORMAT)
        return "the file was written by a newer wattlens";
    const char *key = start + sizeof header;
    if (sum != capture_checksum(0, start, end - start) || header.key_bytes < 0 || header.key_bytes > end - key)
        return DAMAGED;
    if (header.signature != check_signature || header.input_count < 0 || header.input_count > check_slot_count)
        return "the file holds the inputs of another loop";
    record_count = (int)header.input_count;
    return read_records(key + header.key_bytes, end);
}

const char *replay_open(const char *path)
{
    struct stat status;
    const int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &status))
        return "the file cannot be opened";
    const int has_header = status.st_size >= (off_t)(sizeof(capture_header) + sizeof(uint64_t));
    const char *start = has_header ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
    close(file);
    return !start ? DAMAGED : start == MAP_FAILED ? "the file cannot be read" : read_capture(start, status.st_size);
}

void replay_restore(void)
{
    for (int i = 0; i < record_count; i++) {
        const capture_record *record = &records[i];
        memcpy(check_slots[i].base + record->first * record->element_bytes, elements[i], record->count * record->element_bytes);
    }
}

/* In bytes from its start, counting the far end of a pair of pointers. */
static long farthest(int number)
{
    long found = 0;
    for (int i = 0; i < record_count; i++) {
        const capture_record *record = &records[i];
        if (i == number || check_slots[i].follows == number)
            found = wattlens_max(found, (labs(record->gap) + labs(record->first) + record->count) * record->element_bytes);
    }
    return found;
}

const char *replay_lay_out(void)
{
    for (int i = 0; i < check_slot_count; i++) {
        check_slot *slot = &check_slots[i];
        const long reach = slot->is_array ? (farthest(i) / SPARE_BYTES + 2) * SPARE_BYTES : 4096;
        char *reserved = mmap(NULL, 2 * reach, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (reserved == MAP_FAILED)
            return "there is not enough memory for them";
        slot->base = reserved + reach;
        slot->used = wattlens_nothing();
        slot->is_null = i < record_count && records[i].is_null;
    }
    for (int i = 0; i < record_count; i++)
        if (check_slots[i].follows >= 0)
            check_slots[i].base = check_slots[check_slots[i].follows].base + records[i].gap * records[i].element_bytes;
    replay_restore();
    if (!check_layout(check_slots))
        return "they break one of the loop's assumptions, or a subscript leaves its row";
    for (int i = 0; i < record_count; i++) {
        check_slot *slot = &check_slots[i];
        const wattlens_range used = slot->used;
        const long most = (farthest(i) + SPARE_BYTES / 2) / slot->element_bytes;
        if (wattlens_length(used) && (used.first < -most || used.last > most))
            return "an array that the loop only writes, or uses in part, is too large";
        if (slot->is_copied && check_is_outside(slot))
            return "the loop's bounds reach beyond an array's declared length";
        check_widen(slot);
    }
    return NULL;
}
