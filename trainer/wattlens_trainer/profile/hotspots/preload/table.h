/* The tree of sampled stacks, in one file that every process of the run maps and updates without locks.
   Nothing is written out at the end, so a crash, an exec or a kill loses nothing. sampler.py reads it. */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FORMAT 1
#define MODULES 1024
#define PATH_BYTES 1016
#define NODE_BITS 19
#define NODES (1u << NODE_BITS)
#define MOST_PROBES 64
#define OFFSET_BITS 34
#define FRAME_BITS 44
/* Parents that are no node: of sampled stacks, and of those from which a process exited. */
#define SAMPLE_ROOT NODES
#define EXIT_ROOT (NODES + 1)

#define ADD(counter, amount) __atomic_fetch_add(&(counter), (amount), __ATOMIC_RELAXED)

static struct table {
    uint64_t format, samples;
    uint64_t side_thread_ns; /* in all but the busiest thread of each process */
    uint64_t own_ns;         /* spent on sampling */
    uint64_t cut_ns;         /* of stacks that found no room for their inner frames */
    struct {
        uint64_t hash;
        char path[PATH_BYTES];
    } modules[MODULES];
    struct {
        uint64_t key; /* from the top: parent, module, offset in the module's file */
        uint64_t ns;
    } nodes[NODES];
} *table;

static void open_table(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    /* With holes in the file, a full disk would end the program by SIGBUS. */
    if (lseek(file, 0, SEEK_END) >= (off_t)sizeof *table || posix_fallocate(file, 0, sizeof *table) == 0) {
        void *memory = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (memory != MAP_FAILED) {
            table = memory;
            table->format = FORMAT;
        }
    }
    close(file);
}

/* Whether the slot now holds the key. */
static int claim(uint64_t *slot, uint64_t key) {
    uint64_t found = 0;
    return __atomic_compare_exchange_n(slot, &found, key, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED) || found == key;
}

/* Module 0 stands for code that belongs to no file. */
static uint64_t module_number(const char *path) {
    size_t length = strlen(path);
    uint64_t hash = 0;
    if (path[0] != '/' || length >= PATH_BYTES)
        return 0;
    for (size_t i = 0; i < length; i++)
        hash = hash * 1000003 + (unsigned char)path[i];
    for (uint64_t number = 1; number < MODULES; number++)
        if (claim(&table->modules[number].hash, hash << 1 | 1)) {
            memcpy(table->modules[number].path, path, length);
            return number;
        }
    return 0;
}

/* The frames come innermost first. */
static void add_stack(uint64_t root, const uint64_t *frames, int depth, uint64_t ns) {
    uint64_t parent = root;
    while (depth-- > 0) {
        uint64_t key = parent << FRAME_BITS | frames[depth];
        uint64_t slot = key * 0x9e3779b97f4a7c15u >> (64 - NODE_BITS);
        int probes = 0;
        for (; probes < MOST_PROBES && !claim(&table->nodes[slot].key, key); probes++)
            slot = (slot + 1) % NODES;
        if (probes == MOST_PROBES) {
            ADD(table->cut_ns, ns);
            break;
        }
        parent = slot;
    }
    if (parent != root)
        ADD(table->nodes[parent].ns, ns);
}
