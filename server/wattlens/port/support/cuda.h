/* Buffers, copies and run-time checks for the CUDA ports that wattlens writes. The same for every port. */
#ifndef WATTLENS_CUDA_H
#define WATTLENS_CUDA_H

#include <cuda_runtime.h>

#include "types.h"

typedef char *wattlens_memory;
typedef struct {
    int is_started;
} wattlens_device;

/* Each of these gives NULL, or what went wrong. */
static inline const char *wattlens_status(cudaError_t status)
{
    if (status == cudaSuccess)
        return NULL;
    /* Otherwise the next launch would be blamed for it. */
    (void)cudaGetLastError();
    return cudaGetErrorString(status);
}

static inline const char *wattlens_start(wattlens_device *device)
{
    const char *error = device->is_started ? NULL : wattlens_status(cudaFree(NULL));
    device->is_started = !error;
    return error;
}

static inline const char *wattlens_allocate(wattlens_device *, wattlens_memory *memory, size_t bytes)
{
    return wattlens_status(cudaMalloc((void **)memory, bytes));
}

static inline const char *wattlens_free(wattlens_device *, wattlens_memory memory)
{
    return wattlens_status(cudaFree(memory));
}

static inline const char *wattlens_copy(wattlens_device *, wattlens_memory memory, long offset, void *host,
                                        size_t bytes, int is_up)
{
    return wattlens_status(is_up ? cudaMemcpy(memory + offset, host, bytes, cudaMemcpyHostToDevice)
                                 : cudaMemcpy(host, memory + offset, bytes, cudaMemcpyDeviceToHost));
}

static inline const char *wattlens_wait(wattlens_device *) { return wattlens_status(cudaDeviceSynchronize()); }
static inline long wattlens_largest_block(const wattlens_device *) { return WATTLENS_BLOCK; }

/* CUDA 10 reports an error for ordinary memory; later versions report it as unregistered. */
static inline int wattlens_is_shared(const void *host)
{
    cudaPointerAttributes attributes;
    return !wattlens_status(cudaPointerGetAttributes(&attributes, host)) && attributes.type == cudaMemoryTypeManaged;
}

static inline void *wattlens_alloc_managed(size_t bytes)
{
    void *memory = NULL;
    return wattlens_status(cudaMallocManaged(&memory, bytes)) ? NULL : memory;
}

static inline void wattlens_free_managed(void *memory)
{
    if (const char *error = wattlens_status(cudaFree(memory)))
        fprintf(stderr, "freeing managed memory failed: %s\n", error);
}

#include "copies.h"

template <class T> static inline T *wattlens_on_gpu(const wattlens_array *array, T *pointer)
{
    return !pointer || array->is_in_place ? pointer : (T *)(array->buffer.memory + wattlens_offset(array, pointer));
}

static inline char *wattlens_spare(wattlens_port *port, int spare) { return port->spares[spare].memory; }
static inline dim3 wattlens_grid(wattlens_shape s) { return dim3(s.grid[0], s.grid[1], s.grid[2]); }
static inline dim3 wattlens_block(wattlens_shape s) { return dim3(s.block[0], s.block[1], s.block[2]); }

static inline int wattlens_launched(wattlens_port *port)
{
    if (!wattlens_went_well(port, "launching a kernel", wattlens_status(cudaGetLastError())))
        return 0;
    for (int i = 0; i < port->count; i++)
        port->is_committed |= port->arrays[i].is_in_place && wattlens_length(port->arrays[i].written);
    /* On a Jetson the CPU may not touch managed memory while a kernel runs. */
    return !port->shares_memory || wattlens_went_well(port, "running a kernel", wattlens_wait(&port->device));
}

#endif
