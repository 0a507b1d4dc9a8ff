/* A back end for a port's own setup code that copies nothing: it notes what would go to the GPU. */
#include "types.h"
#include "recorder.h"

typedef struct {
    const char *host;
    size_t bytes;
} capture_upload;

typedef capture_upload *wattlens_memory;
typedef struct {
    capture_upload uploads[WATTLENS_MOST_ARRAYS];
    int count;
} wattlens_device;

static inline const char *wattlens_allocate(wattlens_device *device, wattlens_memory *memory, size_t bytes)
{
    (void)bytes;
    *memory = &device->uploads[device->count++];
    return NULL;
}

static inline const char *wattlens_copy(wattlens_device *device, wattlens_memory memory, long offset, void *host,
                                        size_t bytes, int is_up)
{
    (void)device, (void)offset, (void)is_up;
    memory->host = (const char *)host;
    memory->bytes = bytes;
    return NULL;
}

#define wattlens_start(device) NULL
#define wattlens_wait(device) NULL
#define wattlens_free(device, memory) NULL
#define wattlens_is_shared(host) 0
#define wattlens_largest_block(device) WATTLENS_BLOCK

/* The reason for which a port would decline is the reason for which nothing is captured. */
#undef stderr
#define stderr wattlens_capture_report
#include "copies.h"

/* The rows stay where they are, since the table may be over the limit. A replay's rows start at column 0. */
static inline long capture_pitch(wattlens_port *port, wattlens_array *table)
{
    const wattlens_row *rows = (const wattlens_row *)port->rows;
    table->pitch = 1;
    for (long i = 0; i < port->row_count; i++)
        if (&port->arrays[rows[i].array] == table)
            table->pitch = wattlens_max(table->pitch, rows[i].used.last + 1);
    return table->pitch;
}
#define wattlens_pack capture_pitch

static capture_piece capture_pieces[CAPTURE_INPUT_COUNT + 1];
static capture_input capture_inputs[CAPTURE_INPUT_COUNT + 1];

static inline void capture_variable(int number, const void *at, long bytes)
{
    capture_pieces[number] = (capture_piece){(const char *)at, 0, 1};
    capture_inputs[number] = (capture_input){bytes, 0, 0, 1, &capture_pieces[number]};
}

static inline void capture_array(int number, const wattlens_array *array, long gap, int may_be_null)
{
    const capture_upload *upload = array->buffer.memory;
    const long size = array->element_bytes, count = (long)upload->bytes / size;
    capture_pieces[number] = (capture_piece){upload->host, count ? (upload->host - array->host) / size : 0, count};
    capture_inputs[number] = (capture_input){size, gap, may_be_null && !array->host, count > 0, &capture_pieces[number]};
}

static inline int capture_piece_order(const void *one, const void *other)
{
    const long a = ((const capture_piece *)one)->first, b = ((const capture_piece *)other)->first;
    return (a > b) - (a < b);
}

/* Gives 0, and reports why, if it cannot be captured. */
static inline int capture_table(int number, wattlens_port *port, const wattlens_array *table)
{
    const wattlens_row *rows = (const wattlens_row *)port->rows;
    const long size = table->element_bytes;
    capture_piece *pieces = (capture_piece *)calloc(port->row_count + 1, sizeof *pieces);
    long count = 0;
    if (!pieces)
        return wattlens_decline(port, "out of memory");
    capture_inputs[number] = (capture_input){size, 0, 0, 0, pieces};
    for (long i = 0; i < port->row_count; i++) {
        const wattlens_range used = rows[i].used;
        if (&port->arrays[rows[i].array] != table)
            continue;
        if (rows[i].number < 0 || used.first < 0)
            return fprintf(wattlens_capture_report, "negative %s\n", table->name), 0;
        pieces[count++] = (capture_piece){rows[i].host + used.first * size, rows[i].number * table->pitch + used.first,
                                          wattlens_length(used)};
    }
    qsort(pieces, count, sizeof *pieces, capture_piece_order);
    capture_inputs[number].piece_count = count;
    return 1;
}
