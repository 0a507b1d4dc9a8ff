/* Buffers, copies and run-time checks for the OpenMP ports that wattlens writes. The same for every port. */
#ifndef WATTLENS_OPENMP_H
#define WATTLENS_OPENMP_H

#include <omp.h>

/* A GPU has no C library to report a failed assert. */
#ifndef NDEBUG
#define NDEBUG
#endif

#include "types.h"

typedef char *wattlens_memory;
typedef struct {
    int number;
} wattlens_device;

/* Each of these gives NULL, or what went wrong. With no device, OpenMP runs the kernels on the CPU's cores. */
static inline const char *wattlens_start(wattlens_device *device)
{
    device->number = omp_get_num_devices() ? omp_get_default_device() : omp_get_initial_device();
    return NULL;
}

static inline const char *wattlens_allocate(wattlens_device *device, wattlens_memory *memory, size_t bytes)
{
    *memory = (char *)omp_target_alloc(bytes, device->number);
    return *memory ? NULL : "out of memory";
}

static inline const char *wattlens_free(wattlens_device *device, wattlens_memory memory)
{
    omp_target_free(memory, device->number);
    return NULL;
}

static inline const char *wattlens_copy(wattlens_device *device, wattlens_memory memory, long offset, void *host,
                                        size_t bytes, int is_up)
{
    const int cpu = omp_get_initial_device();
    const int status = is_up ? omp_target_memcpy(memory, host, bytes, offset, 0, device->number, cpu)
                             : omp_target_memcpy(host, memory, bytes, 0, offset, cpu, device->number);
    return status ? "omp_target_memcpy failed" : NULL;
}

/* A target region has ended when its statement has. */
static inline const char *wattlens_wait(wattlens_device *device)
{
    (void)device;
    return NULL;
}

static inline long wattlens_largest_block(const wattlens_device *device)
{
    (void)device;
    return WATTLENS_BLOCK;
}

static inline int wattlens_is_shared(const void *host)
{
    (void)host;
    return 0;
}

#include "copies.h"

static inline void *wattlens_on_gpu(const wattlens_array *array, const void *pointer)
{
    return pointer ? array->buffer.memory + wattlens_offset(array, pointer) : NULL;
}

static inline char *wattlens_spare(wattlens_port *port, int spare) { return port->spares[spare].memory; }

#endif
