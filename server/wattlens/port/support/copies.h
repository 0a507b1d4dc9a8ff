typedef struct {
    wattlens_memory memory;
    size_t bytes;
} wattlens_buffer;

typedef struct {
    const char *name;
    char *host;
    long element_bytes;
    wattlens_range read, written;
    wattlens_range filled;   /* Overwritten without a gap, so its old contents are not needed. */
    int is_variable;         /* It stays on the CPU, and only must not overlap an array. */
    int is_in_place;         /* The GPU can use the CPU's memory. */
    long start;              /* Where the buffer starts, in bytes from `host`. */
    wattlens_buffer buffer;
} wattlens_array;

typedef struct {
    const char *name;
    wattlens_device device;
    wattlens_array arrays[WATTLENS_MOST_ARRAYS];
    int count;
    wattlens_buffer spares[WATTLENS_MOST_SPARES];
    void *fetched;
    size_t fetched_bytes;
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
    port->count = port->has_failed = port->is_committed = port->shares_memory = 0;
}

static inline wattlens_array *wattlens_add(wattlens_port *port, const char *name, const void *host, long element_bytes)
{
    wattlens_array *array = &port->arrays[port->count++];
    array->name = name;
    array->host = (char *)host;
    array->element_bytes = element_bytes;
    array->read = array->written = array->filled = wattlens_nothing();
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
    wattlens_include(&used, array->written.first, array->written.last);
    return used;
}

static inline int wattlens_writes_into(const wattlens_array *writer, const wattlens_array *other)
{
    const wattlens_range written = writer->written, used = wattlens_used(other);
    const long apart = (long)((uintptr_t)other->host - (uintptr_t)writer->host);
    return wattlens_length(written) && wattlens_length(used) &&
           written.first * writer->element_bytes < apart + (used.last + 1) * other->element_bytes &&
           apart + used.first * other->element_bytes < (written.last + 1) * writer->element_bytes;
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
            port->arrays[i].read = port->arrays[i].written = wattlens_nothing();
    for (int i = 0; i < port->count; i++)
        for (int j = 0; j < port->count; j++)
            if (i != j && wattlens_writes_into(&port->arrays[i], &port->arrays[j]))
                return wattlens_fail(port, port->arrays[i].name, " overlaps ", port->arrays[j].name);
    if (!wattlens_went_well(port, "starting the GPU", wattlens_start(&port->device)))
        return 0;
    for (int i = 0; i < port->count; i++) {
        wattlens_array *array = &port->arrays[i];
        const wattlens_range used = wattlens_used(array), written = array->written;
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
        if (written.first < array->filled.first || written.last > array->filled.last)
            wattlens_include(&needed, written.first, written.last);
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
    if (bytes > port->fetched_bytes) {
        free(port->fetched);
        port->fetched = malloc(bytes);
        port->fetched_bytes = port->fetched ? bytes : 0;
    }
    const char *error = "out of memory";
    if (port->fetched)
        error = wattlens_copy(&port->device, port->spares[spare].memory, 0, port->fetched, bytes, 0);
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
    free(port->fetched);
    port->fetched = NULL;
    port->fetched_bytes = 0;
}
