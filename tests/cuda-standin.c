/*
 * A stand-in for libcuda.so.1, on the lab's GPUs. It sees those that `standin cuda` prints, but
 * holds every GPU that it can open. The stand-ins for NVML and nvidia-smi see its contexts. Every
 * kernel stores 42 at its first parameter.
 */
#include "../lab/context.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, cert-env33-c): the signatures are CUDA's, the commands fixed.

#define CUDA_ERROR_NO_DEVICE 100
#define MAX_GPUS 64
#define UUID_BYTES 16

static int minors[MAX_GPUS], count;
static int descriptors[MAX_GPUS]; /* by minor */

static char *ask(const char *command, char line[BUFSIZ])
{
    FILE *answer = popen(command, "r");
    if (!answer || !fgets(line, BUFSIZ, answer) || pclose(answer) != 0)
        abort();
    return line;
}

int cuInit(unsigned flags)
{
    char line[BUFSIZ];
    for (int minor = 0; minor < MAX_GPUS; minor++) {
        (void)snprintf(line, sizeof line, "/dev/nvidia%d", minor);
        descriptors[minor] = open(line, O_RDWR | O_NOCTTY | O_CLOEXEC);
    }
    for (char *word = strtok(ask("standin cuda", line), " \n"); word && strcmp(word, "none") != 0;
         word = strtok(NULL, " \n"))
        minors[count++] = (int)strtol(word, NULL, 10);
    return count > 0 ? 0 : CUDA_ERROR_NO_DEVICE;
}

int cuDeviceGetCount(int *devices)
{
    *devices = count;
    return 0;
}

int cuDeviceGet(int *minor, int number)
{
    *minor = minors[number];
    return number >= count;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int minor)
{
    char command[BUFSIZ], line[BUFSIZ];
    (void)snprintf(command, sizeof command,
                   "grep -l 'Minor:.* %d$' /proc/driver/nvidia/gpus/*/information |"
                   "xargs sed -n '/UUID/{s/.*GPU-//; s/-//g; s/../& /gp}'",
                   minor);
    char *at = ask(command, line);
    for (int i = 0; i < UUID_BYTES; i++)
        uuid[i] = (unsigned char)strtoul(at, &at, 16);
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int minor)
{
    return !context_make(descriptors[minor], CONTEXT_BUSY, minor);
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

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                   void *stream, uint32_t ***parameters, void **extra)
{
    **parameters[0] = 42;
    return 0;
}

int cuMemcpyDtoH_v2(void *host, const void *place, size_t size)
{
    memcpy(host, place, size);
    return 0;
}
// NOLINTEND(misc-unused-parameters, cert-env33-c)
