/*
 * A stand-in for libnvidia-ml.so.1. The process that $NVML_STANDIN_PID names computes on every GPU,
 * with 1536 MiB. With $NVML_STANDIN_HANG set, the library never answers, as on a failed card.
 */
#include <stdlib.h>
#include <unistd.h>

#define NVML_SUCCESS 0

typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} Context;

int nvmlInit_v2(void);
int nvmlShutdown(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, const void **handle);
int nvmlDeviceGetComputeRunningProcesses_v2(const void *handle, unsigned *count, Context *contexts);

int nvmlInit_v2(void)
{
    while (getenv("NVML_STANDIN_HANG"))
        pause();
    return NVML_SUCCESS;
}

int nvmlShutdown(void)
{
    return NVML_SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, const void **handle)
{
    *handle = address;
    return NVML_SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v2(const void *handle, unsigned *count, Context *contexts)
{
    (void)handle;
    const char *pid = getenv("NVML_STANDIN_PID");
    *count = pid != NULL;
    if (pid)
        *contexts = (Context){(unsigned)strtoul(pid, NULL, 10), 1536ULL << 20, ~0U, ~0U};
    return NVML_SUCCESS;
}
