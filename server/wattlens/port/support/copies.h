typedef struct {
    wattlens_memory memory;
    size_t bytes;
} wattlens_buffer;

/* One row of a table, whose rows lie apart in the CPU's memory. */
typedef struct {
    char *host;
    long number, element_bytes;
    wattlens_range used, written;
    int array;
} wattlens_row;

typedef struct {
    const char *name;
    char *host;
    long element_bytes;
    wattlens_range read, written;
    wattlens_range filled;   /* Overwritten without a gap, so its old contents are not needed. */
    wattlens_range reread;   /* Read only after that. */
    int is_variable;         /* It stays on the CPU, and only must not overlap an array. */
    int is_in_place;         /* The GPU can use the CPU's memory. */
    long start;              /* Where the buffer starts, in bytes from `host`. */
    wattlens_buffer buffer;
    char *packed;            /* For a table: its rows side by side, `pitch` elements apart. */
    size_t packed_bytes;
    long pitch;
} wattlens_array;

typedef struct {
    const char *name;
    wattlens_device device;
    wattlens_array arrays[WATTLENS_MOST_ARRAYS];
    int count;
    wattlens_buffer spares[WATTLENS_MOST_SPARES];
    char *fetched, *rows;
    size_t fetched_bytes, rows_bytes;
    long row_count;
    int has_failed, has_explained, is_committed, shares_memory;
} wattlens_port;

typedef struct {
    long grid[3], block[3], blocks, threads;
    long last_thread; /* The one that runs the last iteration along x. */
} wattlens_shape;

/* Says once why the loop runs on the CPU. Once results have begun to arrive, there is no way back to that. */
static inline int wattlens_fail(wattlens_port *port, const char *what, const char *relation, const char *detail)
{
    if (port->is_committed) {
        fprintf(stderr, "%s failed after it had changed its arrays: %s%s%s\n", port->name, what, relation, detail);
        abort();
    }
    if (!port->has_explained)
        fprintf(stderr, "%s leaves its loop to the CPU: %s%s%s\n", port->name, what, relation, detail);
    port->has_failed = port->has_explained = 1;
    return 0;
}

static inline int wattlens_decline(wattlens_port *port, const char *why)
{
    return wattlens_fail(port, why, "", "");
}

/* `error` is NULL if the call went well. */
static inline int wattlens_went_well(wattlens_port *port, const char *what, const char *error)
{
    return error ? wattlens_fail(port, what, ": ", error) : !port->has_failed;
}

static inline void wattlens_begin(wattlens_port *port, const char *name)
{
    port->name = name;
    port->row_count = port->count = port->has_failed = port->is_committed = port->shares_memory = 0;
}

static inline wattlens_array *wattlens_add(wattlens_port *port, const char *name, const void *host, long element_bytes)
{
    wattlens_array *array = &port->arrays[port->count++];
    array->name = name;
    array->host = (char *)host;
    array->element_bytes = element_bytes;
    array->read = array->reread = array->written = array->filled = wattlens_nothing();
    array->is_variable = array->is_in_place = 0;
    return array;
}

static inline void wattlens_watch(wattlens_port *port, const char *name, const void *at, long bytes, int is_written)
{
    wattlens_array *variable = wattlens_add(port, name, at, bytes);
    variable->is_variable = 1;
    wattlens_include(is_written ? &variable->written : &variable->read, 0, 0);
}

static inline wattlens_range wattlens_used(const wattlens_array *array)
{
    wattlens_range used = array->read;
    wattlens_include(&used, array->reread.first, array->reread.last);
    wattlens_include(&used, array->written.first, array->written.last);
    return used;
}

static inline int wattlens_is_within(const wattlens_array *array, long last)
{
    return wattlens_used(array).first >= 0 && wattlens_used(array).last <= last;
}

static inline int wattlens_writes_into(const wattlens_array *writer, const wattlens_array *other)
{
    const wattlens_range written = writer->written, used = wattlens_used(other);
    const long apart = (long)((uintptr_t)other->host - (uintptr_t)writer->host);
    return wattlens_length(written) && wattlens_length(used) &&
           written.first * writer->element_bytes < apart + (used.last + 1) * other->element_bytes &&
           apart + used.first * other->element_bytes < (written.last + 1) * writer->element_bytes;
}

static inline int wattlens_grow_host(wattlens_port *port, char **memory, size_t *size, size_t bytes)
{
    char *larger = bytes > *size ? (char *)realloc(*memory, bytes + bytes / 2) : *memory;
    if (!larger)
        return wattlens_decline(port, "out of memory");
    *size = bytes > *size ? bytes + bytes / 2 : *size;
    *memory = larger;
    return 1;
}

static inline void wattlens_add_row(wattlens_port *port, wattlens_array *table, long number, const void *host,
                                    wattlens_range read, wattlens_range written)
{
    wattlens_row row = {(char *)host, number, table->element_bytes, read, written, (int)(table - port->arrays)};
    wattlens_include(&row.used, written.first, written.last);
    if (!wattlens_length(row.used))
        return;
    if (!host)
        wattlens_fail(port, "a row of ", table->name, " is NULL");
    else if (wattlens_grow_host(port, &port->rows, &port->rows_bytes, (port->row_count + 1) * sizeof row))
        ((wattlens_row *)port->rows)[port->row_count++] = row;
}

static inline void wattlens_copy_row(const wattlens_port *port, const wattlens_row *row, int is_back)
{
    const wattlens_array *table = &port->arrays[row->array];
    const wattlens_range range = is_back ? row->written : row->used;
    if (wattlens_length(range)) {
        char *own = row->host + range.first * row->element_bytes;
        char *packed = table->host + (row->number * table->pitch + range.first) * row->element_bytes;
        memcpy(is_back ? own : packed, is_back ? packed : own, wattlens_length(range) * row->element_bytes);
    }
}

/* Gathers the rows that were added, and gives the distance between them. */
static inline long wattlens_pack(wattlens_port *port, wattlens_array *table)
{
    const wattlens_row *rows = (const wattlens_row *)port->rows, *end = rows + port->row_count, *row;
    const int number = (int)(table - port->arrays);
    wattlens_range columns = wattlens_nothing();
    for (row = rows; row < end; row++)
        if (row->array == number)
            wattlens_include(&columns, row->used.first, row->used.last);
    table->pitch = wattlens_max(1, wattlens_length(columns));
    for (row = rows; row < end; row++) {
        const long start = row->number * table->pitch;
        if (row->array == number)
            wattlens_include(&table->read, start + row->used.first, start + row->used.last);
        if (row->array == number && wattlens_length(row->written))
            wattlens_include(&table->written, start + row->written.first, start + row->written.last);
    }
    const long length = wattlens_length(table->read);
    if (!wattlens_grow_host(port, &table->packed, &table->packed_bytes, (length + 1) * table->element_bytes))
        return table->pitch;
    table->host = table->packed - (length ? table->read.first * table->element_bytes : 0);
    for (row = rows; row < end; row++)
        if (row->array == number)
            wattlens_copy_row(port, row, 0);
    return table->pitch;
}

static inline uintptr_t wattlens_row_end(const wattlens_row *row, int is_last)
{
    return (uintptr_t)(row->host + (is_last ? row->used.last + 1 : row->used.first) * row->element_bytes);
}

static inline int wattlens_row_order(const void *one, const void *other)
{
    const uintptr_t a = wattlens_row_end((const wattlens_row *)one, 0), b = wattlens_row_end((const wattlens_row *)other, 0);
    return (a > b) - (a < b);
}

/* The name of a table with a row that shares written memory with another row or with an array; else NULL. */
static inline const char *wattlens_overlapping_table(wattlens_port *port)
{
    wattlens_row *rows = (wattlens_row *)port->rows;
    uintptr_t used_until = 0, written_until = 0;
    if (port->row_count)
        qsort(rows, port->row_count, sizeof *rows, wattlens_row_order);
    for (const wattlens_row *row = rows; row < rows + port->row_count; row++) {
        wattlens_array alone = port->arrays[row->array];
        const uintptr_t end = wattlens_row_end(row, 1);
        int overlaps = wattlens_row_end(row, 0) < (wattlens_length(row->written) ? used_until : written_until);
        alone.host = row->host;
        alone.read = row->used;
        alone.written = row->written;
        for (const wattlens_array *other = port->arrays; other < port->arrays + port->count; other++)
            overlaps |= wattlens_writes_into(&alone, other) || wattlens_writes_into(other, &alone);
        if (overlaps)
            return alone.name;
        used_until = end > used_until ? end : used_until;
        written_until = wattlens_length(row->written) ? used_until : written_until;
    }
    return NULL;
}

/* Buffers only grow, so that later calls allocate nothing. */
static inline int wattlens_grow(wattlens_port *port, wattlens_buffer *buffer, size_t bytes)
{
    if (bytes <= buffer->bytes)
        return !port->has_failed;
    if (buffer->bytes && !wattlens_went_well(port, "freeing", wattlens_free(&port->device, buffer->memory)))
        return 0;
    buffer->bytes = 0;
    if (!wattlens_went_well(port, "allocating", wattlens_allocate(&port->device, &buffer->memory, bytes)))
        return 0;
    buffer->bytes = bytes;
    return 1;
}

/* A multiple of 128 bytes, like the buffer's start, so that each element is aligned as it is on the CPU. */
static inline long wattlens_copy_size(const wattlens_array *array)
{
    const wattlens_range used = wattlens_used(array);
    return wattlens_length(used) ? ((used.last + 1) * array->element_bytes - array->start + 127) / 128 * 128 : 128;
}

static inline int wattlens_move(wattlens_port *port, wattlens_array *array, wattlens_range range, int is_up)
{
    if (!wattlens_length(range) || array->is_variable || array->is_in_place)
        return 1;
    const long first = range.first * array->element_bytes, bytes = wattlens_length(range) * array->element_bytes;
    const char *error =
        wattlens_copy(&port->device, array->buffer.memory, first - array->start, array->host + first, bytes, is_up);
    return wattlens_went_well(port, is_up ? "copying to the GPU" : "copying from the GPU", error);
}

static inline int wattlens_upload(wattlens_port *port)
{
    for (int i = 0; i < port->count; i++)
        if (!port->arrays[i].host)
            port->arrays[i].read = port->arrays[i].reread = port->arrays[i].written = wattlens_nothing();
    for (int i = 0; i < port->count; i++)
        for (int j = 0; j < port->count; j++)
            if (i != j && wattlens_writes_into(&port->arrays[i], &port->arrays[j]))
                return wattlens_fail(port, port->arrays[i].name, " overlaps ", port->arrays[j].name);
    const char *table = wattlens_overlapping_table(port);
    if (table)
        return wattlens_fail(port, "a row of ", table, " overlaps another row or an array");
    if (port->has_failed || !wattlens_went_well(port, "starting the GPU", wattlens_start(&port->device)))
        return 0;
    for (int i = 0; i < port->count; i++) {
        wattlens_array *array = &port->arrays[i];
        const wattlens_range used = wattlens_used(array);
        const long first = wattlens_length(used) ? used.first * array->element_bytes : 0;
        if (array->is_variable)
            continue;
        array->start = first - (long)((uintptr_t)(array->host + first) % 128);
        array->is_in_place = wattlens_length(used) && wattlens_is_shared(array->host + first);
        port->shares_memory |= array->is_in_place;
        if (!array->is_in_place && !wattlens_grow(port, &array->buffer, wattlens_copy_size(array)))
            return 0;
        /* What lies between the written elements comes back with them, so it must go up too. */
        wattlens_range needed = array->read;
        for (int kind = 0; kind < 2; kind++) {
            const wattlens_range later = kind ? array->reread : array->written;
            if (later.first < array->filled.first || later.last > array->filled.last)
                wattlens_include(&needed, later.first, later.last);
        }
        if (!wattlens_move(port, array, needed, 1))
            return 0;
    }
    return 1;
}

static inline int wattlens_download(wattlens_port *port)
{
    if (!wattlens_went_well(port, "running the kernels", wattlens_wait(&port->device)))
        return 0;
    port->is_committed = 1;
    for (int i = 0; i < port->count; i++)
        wattlens_move(port, &port->arrays[i], port->arrays[i].written, 0);
    for (long i = 0; i < port->row_count; i++)
        wattlens_copy_row(port, (const wattlens_row *)port->rows + i, 1);
    port->is_committed = 0;
    return 1;
}

/* For buffers that take turns. */
static inline wattlens_array *wattlens_starting_at(wattlens_port *port, const void *host)
{
    wattlens_array *found = port->arrays;
    for (int i = port->count - 1; i >= 0; i--) {
        wattlens_array *array = &port->arrays[i];
        if (array->host == host && !array->is_variable &&
            (found->host != host || wattlens_length(wattlens_used(array)) >= wattlens_length(wattlens_used(found))))
            found = array;
    }
    return found;
}

/* Swaps C++ vectors, by the caller's function, until each holds the buffer that it should. */
static inline void wattlens_swap_vectors(int count, void **vectors, const void **held, const void **wanted,
                                         void (*swap)(void *, void *))
{
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count && held[i] != wanted[i]; j++)
            if (held[j] == wanted[i]) {
                swap(vectors[i], vectors[j]);
                held[j] = held[i];
                held[i] = wanted[i];
            }
}

/* From the start of the array's buffer to where a pointer into the array points. */
static inline long wattlens_offset(const wattlens_array *array, const void *pointer)
{
    return (const char *)pointer - array->host - array->start;
}

static inline long wattlens_count_long(wattlens_port *port, long start, long end, long step)
{
    (void)port;
    const long length = step > 0 ? end - start : start - end;
    return length > 0 ? (length + labs(step) - 1) / labs(step) : 0;
}

/* A thread steps past the loop's end by up to 2^26, and its counter must not overflow there. */
static inline long wattlens_count(wattlens_port *port, long start, long end, long step)
{
    const long count = wattlens_count_long(port, start, end, step);
    return count && labs(end) > INT_MAX - (1L << 26) ? wattlens_decline(port, "its counter is near overflow") : count;
}

static inline long wattlens_power_of_two(long wanted, long most)
{
    long power = 1;
    while (power < wanted && 2 * power <= most)
        power *= 2;
    return power;
}

/* Enough threads for x by y by z iterations, or else at most `most`; then each thread runs several. */
static inline wattlens_shape wattlens_cover(wattlens_port *port, long x, long y, long z, long most)
{
    const long counts[3] = {x, y, z}, room = wattlens_min(most, wattlens_largest_block(&port->device));
    wattlens_shape shape = {{0, 0, 0}, {0, 0, 0}, 0, 0, 0};
    if (port->has_failed || (x < 1 && y == 1 && z == 1))
        return shape;
    shape.block[0] = wattlens_power_of_two(x, wattlens_min(32, room));
    shape.block[1] = wattlens_power_of_two(y, room / shape.block[0]);
    shape.block[2] = wattlens_power_of_two(z, wattlens_min(64, room / shape.block[0] / shape.block[1]));
    shape.block[0] = wattlens_power_of_two(x, room / shape.block[1] / shape.block[2]);
    shape.blocks = 1;
    shape.threads = shape.block[0] * shape.block[1] * shape.block[2];
    for (int axis = 0; axis < 3; axis++) {
        const long wanted = (counts[axis] + shape.block[axis] - 1) / shape.block[axis];
        shape.grid[axis] = wattlens_max(1, wattlens_min(wanted, wattlens_min(4096, most / shape.threads)));
        shape.blocks *= shape.grid[axis];
        shape.threads *= shape.grid[axis];
    }
    shape.last_thread = (x - 1) % (shape.grid[0] * shape.block[0]);
    return shape;
}

static inline long wattlens_room_for_copies(const wattlens_array *scratch, long most)
{
    return wattlens_max(1, wattlens_min(most, WATTLENS_SCRATCH_BYTES / wattlens_copy_size(scratch)));
}

static inline int wattlens_reserve(wattlens_port *port, int spare, size_t bytes)
{
    return wattlens_grow(port, &port->spares[spare], bytes);
}

/* Waits for the kernels, and gives a spare buffer's contents until the next fetch. */
static inline const void *wattlens_fetch(wattlens_port *port, int spare, size_t bytes)
{
    if (!wattlens_grow_host(port, &port->fetched, &port->fetched_bytes, bytes))
        return NULL;
    const char *error = wattlens_copy(&port->device, port->spares[spare].memory, 0, port->fetched, bytes, 0);
    return wattlens_went_well(port, "fetching a result", error) ? port->fetched : NULL;
}

static inline void wattlens_release(wattlens_port *port)
{
    for (int i = 0; i < WATTLENS_MOST_ARRAYS + WATTLENS_MOST_SPARES; i++) {
        wattlens_buffer *buffer = i < WATTLENS_MOST_SPARES ? &port->spares[i] : &port->arrays[i - WATTLENS_MOST_SPARES].buffer;
        if (buffer->bytes)
            wattlens_went_well(port, "freeing", wattlens_free(&port->device, buffer->memory));
        buffer->bytes = 0;
    }
    for (wattlens_array *array = port->arrays; array < port->arrays + WATTLENS_MOST_ARRAYS; array++) {
        free(array->packed);
        array->packed = NULL;
        array->packed_bytes = 0;
    }
    free(port->fetched);
    free(port->rows);
    port->fetched = port->rows = NULL;
    port->fetched_bytes = port->rows_bytes = 0;
}
