/* From an address to a module and an offset in its file. All of it is safe in a signal handler. */
#include <sched.h>

#define MOST_MAPPINGS 2048
#define UNKNOWN_FRAME 1

static struct {
    uint64_t start, end, first_frame;
} mappings[MOST_MAPPINGS];
static int mapping_count;
static char are_mappings_locked;
static volatile int are_mappings_outdated;

static uint64_t read_hex(const char **text) {
    uint64_t value = 0;
    for (char digit; (digit = *(*text)++) != ' ' && digit != '-';)
        value = value * 16 + (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return value;
}

/* A line reads "start-end r-xp offset device inode path". */
static void add_mapping(const char *line) {
    uint64_t start = read_hex(&line), end = read_hex(&line);
    if (line[2] != 'x' || mapping_count == MOST_MAPPINGS)
        return;
    line += strlen("r-xp ");
    uint64_t offset = read_hex(&line);
    const char *path = strchr(line, '/');
    uint64_t module = path && !((offset + end - start) >> OFFSET_BITS) ? module_number(path) : 0;
    mappings[mapping_count].start = start;
    mappings[mapping_count].end = end;
    mappings[mapping_count++].first_frame = module ? module << OFFSET_BITS | offset : 0;
}

static void read_mappings(void) {
    static char block[4096], line[2 * PATH_BYTES];
    /* Unlike the functions, the bare system calls are no cancellation points. */
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    if (file < 0)
        return;
    mapping_count = are_mappings_outdated = 0;
    for (long count; (count = syscall(SYS_read, file, block, sizeof block)) > 0;)
        for (long i = 0; i < count; i++) {
            if (block[i] == '\n') {
                line[length] = 0;
                add_mapping(line);
                length = 0;
            } else if (length < sizeof line - 1)
                line[length++] = block[i];
        }
    syscall(SYS_close, file);
}

/* 0 if no mapping holds the address. */
static uint64_t frame_at(uint64_t address) {
    for (int i = 0; i < mapping_count; i++)
        if (mappings[i].start <= address && address < mappings[i].end)
            return mappings[i].first_frame ? mappings[i].first_frame + address - mappings[i].start : UNKNOWN_FRAME;
    return 0;
}

/* In place. Signals must be blocked. */
static void addresses_to_frames(uint64_t *addresses, int count) {
    while (__atomic_test_and_set(&are_mappings_locked, __ATOMIC_ACQUIRE))
        sched_yield();
    int is_fresh = are_mappings_outdated;
    if (is_fresh)
        read_mappings();
    for (int i = 0; i < count; i++) {
        uint64_t frame = frame_at(addresses[i]);
        if (!frame && !is_fresh) {
            read_mappings();
            is_fresh = 1;
            frame = frame_at(addresses[i]);
        }
        addresses[i] = frame ? frame : UNKNOWN_FRAME;
    }
    __atomic_clear(&are_mappings_locked, __ATOMIC_RELEASE);
}
