/*
 * A stand-in for libcuda.so.1, on the lab's GPUs. It counts those that it can open in PCI order,
 * holds them all, and picks among them by CUDA_VISIBLE_DEVICES. The stand-ins for NVML and
 * nvidia-smi see its contexts, which are busy from their first kernel on. Every kernel stores 42 at
 * its first parameter, unless the GPU's file has been closed. Files in /run/nvml change it:
 *
 *   cuda-crashes    it ends its process, if it can open no GPU
 *   cuda-needs-all  it does not start, if it can open only some
 *   cuda-closes     it closes the GPUs' files itself, once it has a context
 *   cuda-outlives   it goes on computing with the file closed
 *   cuda-hangs      it does not return, if it can open no GPU
 */
#include "../lab/context.h"

#include <fcntl.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): the signatures are CUDA's.

#define CUDA_ERROR_NO_DEVICE 100
#define CUDA_ERROR_UNKNOWN 999
#define MAX_GPUS 64
#define UUID_BYTES 16
#define TEXT_SIZE 64

typedef struct {
    char uuid[TEXT_SIZE], address[TEXT_SIZE];
    long minor;
    int descriptor;
} Gpu;

static Gpu held[MAX_GPUS], *visible[MAX_GPUS], *current;
static int held_count, count;

static bool is_told(const char *way)
{
    char path[BUFSIZ];
    (void)snprintf(path, sizeof path, "/run/nvml/cuda-%s", way);
    return access(path, F_OK) == 0;
}

static void hold(Gpu gpu)
{
    char path[BUFSIZ];
    (void)snprintf(path, sizeof path, "/dev/nvidia%ld", gpu.minor);
    gpu.descriptor = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (gpu.descriptor >= 0 && held_count < MAX_GPUS)
        held[held_count++] = gpu;
}

/* Returns how many GPUs the driver lists. A container has none of the lab's /proc/driver. */
static size_t hold_all(void)
{
    glob_t found = {0};
    glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &found);
    size_t listed = found.gl_pathc;
    for (size_t i = 0; i < listed; i++) {
        Gpu gpu = {0};
        char minor[TEXT_SIZE];
        FILE *file = fopen(found.gl_pathv[i], "re");
        if (!file ||
            fscanf(file, "%*[^\n] GPU UUID: GPU-%63s Bus Location: %63s Device Minor: %63s",
                   gpu.uuid, gpu.address, minor) != 3)
            abort();
        (void)fclose(file);
        gpu.minor = strtol(minor, NULL, 10);
        hold(gpu);
    }
    globfree(&found);
    for (long minor = 0; listed == 0 && minor < MAX_GPUS; minor++)
        hold((Gpu){.minor = minor});
    return listed;
}

int cuInit(unsigned flags)
{
    if (held_count == 0 && hold_all() > (size_t)held_count && held_count > 0 &&
        is_told("needs-all"))
        return CUDA_ERROR_UNKNOWN;
    if (held_count == 0 && is_told("crashes"))
        abort();
    while (held_count == 0 && is_told("hangs"))
        usleep(100000);
    char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (count = 0; count < held_count; count++) {
        char *end = NULL;
        long number = list ? strtol(list, &end, 10) : count;
        if ((list && end == list) || number < 0 || number >= held_count)
            break;
        visible[count] = &held[number];
        list = list ? end + (*end == ',') : NULL;
    }
    return count > 0 ? 0 : CUDA_ERROR_NO_DEVICE;
}

int cuDeviceGetCount(int *devices)
{
    *devices = count;
    return 0;
}

int cuDeviceGet(int *device, int number)
{
    *device = number;
    return number >= count;
}

int cuDeviceGetPCIBusId(char *address, int size, int device)
{
    return snprintf(address, (size_t)size, "%s", visible[device]->address) >= size;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int device)
{
    const char *at = visible[device]->uuid;
    for (int i = 0; i < UUID_BYTES; i++, at += 2) {
        at += *at == '-';
        uuid[i] = (unsigned char)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    }
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    current = visible[device];
    if (is_told("closes"))
        return close(current->descriptor);
    return !context_make(current->descriptor, CONTEXT_IDLE, current->minor);
}

int cuCtxSetCurrent(void *context)
{
    return 0;
}

int cuModuleLoadData(const char **module, const char *text)
{
    *module = text;
    return 0;
}

int cuModuleGetFunction(void **function, const char *module, const char *name)
{
    return !strstr(module, name);
}

int cuMemAlloc_v2(void **place, size_t size)
{
    *place = calloc(1, size);
    return !*place;
}

int cuMemsetD32_v2(uint32_t *place, unsigned value, size_t words)
{
    *place = value;
    return words != 1;
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                   void *stream, uint32_t ***parameters, void **extra)
{
    if (isatty(current->descriptor)) {
        context_drop(current->descriptor, CONTEXT_IDLE, current->minor);
        context_make(current->descriptor, CONTEXT_BUSY, current->minor);
    } else if (!is_told("outlives") && !is_told("closes")) {
        return CUDA_ERROR_UNKNOWN;
    }
    usleep(grid_x > 1 ? 20000 : 0);
    **parameters[0] = 42;
    return 0;
}

int cuMemcpyDtoH_v2(void *host, const void *place, size_t size)
{
    memcpy(host, place, size);
    return 0;
}
// NOLINTEND(misc-unused-parameters)
