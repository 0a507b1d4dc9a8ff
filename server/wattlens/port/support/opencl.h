/* Buffers, copies and run-time checks for the OpenCL ports that wattlens writes. The same for every port. */
#ifndef WATTLENS_OPENCL_H
#define WATTLENS_OPENCL_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

#include "types.h"

/* Turns kernels into a string, so that they can be written as code. */
#define WATTLENS_SOURCE(...) #__VA_ARGS__
#define WATTLENS_MOST_KERNELS 128
/* Define this to give OpenCL C some lines of your own. */
#ifndef WATTLENS_OPENCL_PRELUDE
#define WATTLENS_OPENCL_PRELUDE ""
#endif

typedef cl_mem wattlens_memory;
typedef struct {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernels[WATTLENS_MOST_KERNELS], selected;
    cl_uint arguments;
    size_t largest_block;
    int is_broken;
    char error[2048];
} wattlens_device;

/* Each of these gives NULL, or what went wrong. */
static inline const char *wattlens_status(wattlens_device *device, cl_int status)
{
    if (status == CL_SUCCESS)
        return NULL;
    snprintf(device->error, sizeof device->error, "OpenCL error %d", (int)status);
    return device->error;
}

/* The first GPU, or else the first device of any kind. */
static inline cl_device_id wattlens_find_device(void)
{
    const cl_device_type kinds[2] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[16];
    cl_device_id id = NULL;
    cl_uint count = 0;
    if (clGetPlatformIDs(16, platforms, &count) != CL_SUCCESS)
        return NULL;
    for (int kind = 0; kind < 2; kind++)
        for (cl_uint i = 0; i < count && i < 16; i++)
            if (clGetDeviceIDs(platforms[i], kinds[kind], 1, &id, NULL) == CL_SUCCESS)
                return id;
    return NULL;
}

static inline const char *wattlens_start(wattlens_device *device)
{
    if (device->queue)
        return NULL;
    if (!(device->id = wattlens_find_device()))
        return "no OpenCL device was found";
    cl_uint bits = 0;
    cl_int status = clGetDeviceInfo(device->id, CL_DEVICE_ADDRESS_BITS, sizeof bits, &bits, NULL);
    if (status == CL_SUCCESS && bits != 64)
        return "the OpenCL device has no 64-bit addresses";
    if (status == CL_SUCCESS)
        status = clGetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t), &device->largest_block, NULL);
    if (status == CL_SUCCESS && !device->context)
        device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        device->queue = clCreateCommandQueue(device->context, device->id, 0, &status);
    return wattlens_status(device, status);
}

static inline const char *wattlens_allocate(wattlens_device *device, wattlens_memory *memory, size_t bytes)
{
    cl_int status;
    *memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    return wattlens_status(device, status);
}

static inline const char *wattlens_free(wattlens_device *device, wattlens_memory memory)
{
    return wattlens_status(device, clReleaseMemObject(memory));
}

static inline const char *wattlens_copy(wattlens_device *device, wattlens_memory memory, long offset, void *host,
                                        size_t bytes, int is_up)
{
    return wattlens_status(device,
                           is_up ? clEnqueueWriteBuffer(device->queue, memory, CL_TRUE, offset, bytes, host, 0, NULL, NULL)
                                 : clEnqueueReadBuffer(device->queue, memory, CL_TRUE, offset, bytes, host, 0, NULL, NULL));
}

static inline const char *wattlens_wait(wattlens_device *device) { return wattlens_status(device, clFinish(device->queue)); }

static inline long wattlens_largest_block(const wattlens_device *device)
{
    return wattlens_min(WATTLENS_BLOCK, (long)device->largest_block);
}

static inline int wattlens_is_shared(const void *host)
{
    (void)host;
    return 0;
}

#include "copies.h"

static inline const char *wattlens_build(wattlens_device *device, const char *source)
{
    const char *parts[3] = {"#define WATTLENS_BLOCK 256\n#define assert(condition)\n", WATTLENS_OPENCL_PRELUDE, source};
    cl_int status;
    if (device->program)
        return device->is_broken ? "it failed before" : NULL;
    device->program = clCreateProgramWithSource(device->context, 3, parts, NULL, &status);
    if (status != CL_SUCCESS)
        return wattlens_status(device, status);
    const char *error = wattlens_status(device, clBuildProgram(device->program, 1, &device->id, "-w", NULL, NULL));
    device->is_broken = error != NULL;
    /* If the log does not fit, the error's number stays. */
    if (error)
        (void)clGetProgramBuildInfo(device->program, device->id, CL_PROGRAM_BUILD_LOG, sizeof device->error, device->error, NULL);
    return error;
}

/* A failure here or in passing an argument is reported at once, and makes wattlens_launch return 0. */
static inline void wattlens_select(wattlens_port *port, const char *source, int number, const char *name)
{
    wattlens_device *device = &port->device;
    cl_int status = CL_SUCCESS;
    if (wattlens_went_well(port, "compiling the kernels", wattlens_build(device, source)) && !device->kernels[number])
        device->kernels[number] = clCreateKernel(device->program, name, &status);
    wattlens_went_well(port, "finding a kernel", wattlens_status(device, status));
    device->selected = device->kernels[number];
    device->arguments = 0;
}

static inline void wattlens_pass(wattlens_port *port, const void *value, size_t bytes)
{
    wattlens_device *device = &port->device;
    if (!port->has_failed) {
        const cl_int status = clSetKernelArg(device->selected, device->arguments++, bytes, value);
        wattlens_went_well(port, "passing an argument", wattlens_status(device, status));
    }
}

static inline void wattlens_pass_long(wattlens_port *port, cl_long value) { wattlens_pass(port, &value, sizeof value); }

static inline void wattlens_pass_spare(wattlens_port *port, int spare)
{
    wattlens_pass(port, &port->spares[spare].memory, sizeof(cl_mem));
}

static inline void wattlens_pass_array(wattlens_port *port, const wattlens_array *array, const void *pointer)
{
    wattlens_pass(port, pointer ? &array->buffer.memory : NULL, sizeof(cl_mem));
    wattlens_pass_long(port, pointer ? wattlens_offset(array, pointer) : 0);
}

static inline int wattlens_launch(wattlens_port *port, wattlens_shape shape)
{
    wattlens_device *device = &port->device;
    size_t all[3], block[3];
    for (int axis = 0; axis < 3; axis++) {
        block[axis] = shape.block[axis];
        all[axis] = shape.block[axis] * shape.grid[axis];
    }
    if (port->has_failed)
        return 0;
    const cl_int status = clEnqueueNDRangeKernel(device->queue, device->selected, 3, NULL, all, block, 0, NULL, NULL);
    return wattlens_went_well(port, "launching a kernel", wattlens_status(device, status));
}

#endif
