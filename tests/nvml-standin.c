/*
 * A stand-in for libnvidia-ml.so.1, on the GPUs and MIG instances under /proc/driver/nvidia.
 *
 * It lists the contexts of lab/context.h: a busy one with 1536 MiB, an idle one with 414 MiB, of a
 * card's 8192. A GPU's samples show work while it has a busy one. It
 * keeps each GPU that it attaches open. An instance has the profile that its id has on an A100,
 * unless a file `profile` in its giN folder gives another. Files in /run/nvml make it worse:
 *
 *   hang           while this exists it does not answer, as on a failed card
 *   crash          it ends its process
 *   few-samples    it keeps only its last sample of each GPU's work
 *   burst          every GPU worked for a moment, at this file's time of change
 *   foreign-pids   it gives the pids of another PID namespace
 *   attach-all     it attaches every GPU, whatever its flags
 *   no-contexts    it lists no process
 *   renumber       each GPU is its first, as for a caller that can open no other
 *
 * If /run/nvml/attached exists, the minor of each GPU that it attaches is added to it.
 */
#include "../lab/context.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    SUCCESS = 0,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NO_PERMISSION = 4,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
};

#define INIT_FLAG_NO_ATTACH 2U
#define NO_INSTANCE UINT_MAX
#define MAX_DEVICES 256
#define MAX_LOCKS 4096
#define SAMPLES 72U
#define SAMPLE_MICROSECONDS 166667ULL
#define TEXT_SIZE 96
#define FOREIGN_PID_OFFSET 5000000

typedef struct Device {
    char address[TEXT_SIZE], name[2 * TEXT_SIZE + 8], uuid[TEXT_SIZE];
    unsigned index, minor; /* of an instance: its compute instance's capability */
    unsigned gpu_instance, compute_instance;
    const struct Device *parent;
    int descriptor;
} Device;

typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} Context;

typedef struct {
    unsigned pid;
    unsigned long first, last;
} Lock;

static Device devices[MAX_DEVICES];
static unsigned device_count;
static unsigned sampled_count; /* of the locks, which are read once for all GPUs' samples */

static unsigned number(const char *text)
{
    return (unsigned)strtoul(text, NULL, 10);
}

/* What follows `key` at the start of a line. */
static char *read_field(const char *path, const char *key, char value[TEXT_SIZE])
{
    char line[BUFSIZ];
    FILE *file = fopen(path, "re");
    *value = '\0';
    while (file && !*value && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            (void)sscanf(line + strlen(key), " %95[^\n]", value);
    if (file)
        (void)fclose(file);
    return value;
}

static const char *usual_profile(unsigned gpu_instance)
{
    static const char *const large[] = {"7g.80gb", "3g.40gb", "3g.40gb", "2g.20gb",
                                        "2g.20gb", "2g.20gb", "2g.20gb"};
    return gpu_instance < sizeof large / sizeof *large ? large[gpu_instance] : "1g.10gb";
}

static void add_instance(const Device *gpu, unsigned index, const char *access)
{
    char text[TEXT_SIZE], path[BUFSIZ];
    Device *instance = &devices[device_count++];
    *instance = (Device){.index = index, .parent = gpu, .descriptor = -1};
    instance->minor = number(read_field(access, "DeviceFileMinor:", text));
    instance->gpu_instance = number(strstr(access, "/gi") + strlen("/gi"));
    instance->compute_instance = number(strstr(access, "/ci") + strlen("/ci"));
    (void)snprintf(path, sizeof path, "%.*s/profile", (int)(strstr(access, "/ci") - access),
                   access);
    /* Both are in one array, which the compiler takes for an overlap. */
    const Device parent = *gpu;
    (void)snprintf(instance->name, sizeof instance->name, "%.95s MIG %s", parent.name,
                   *read_field(path, "", text) ? text : usual_profile(instance->gpu_instance));
    (void)snprintf(instance->uuid, TEXT_SIZE, "MIG-%08x-0000-5000-8000-%012x", gpu->minor,
                   instance->minor);
}

/* The driver lists instances by their ids, not by name. */
static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void add_gpu(unsigned index, const char *information)
{
    char text[TEXT_SIZE], pattern[BUFSIZ];
    Device *gpu = &devices[device_count++];
    *gpu = (Device){.index = index, .descriptor = -1};
    gpu->minor = number(read_field(information, "Device Minor:", text));
    read_field(information, "Bus Location:", gpu->address);
    read_field(information, "Model:", gpu->name);
    read_field(information, "GPU UUID:", gpu->uuid);

    glob_t found = {0};
    (void)snprintf(pattern, sizeof pattern,
                   "/proc/driver/nvidia/capabilities/gpu%u/mig/gi*/ci*/access", gpu->minor);
    if (glob(pattern, 0, NULL, &found) == 0)
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
    for (unsigned i = 0; i < found.gl_pathc && device_count < MAX_DEVICES; i++)
        add_instance(gpu, i, found.gl_pathv[i]);
    globfree(&found);
}

static bool attach(Device *gpu)
{
    char path[BUFSIZ];
    (void)snprintf(path, sizeof path, "/dev/nvidia%u", gpu->minor);
    if (gpu->descriptor >= 0)
        return true;
    int log = open("/run/nvml/attached", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log >= 0) {
        dprintf(log, "%u\n", gpu->minor);
        close(log);
    }
    gpu->descriptor = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    return gpu->descriptor >= 0;
}

int nvmlInitWithFlags(unsigned flags)
{
    while (access("/run/nvml/hang", F_OK) == 0)
        usleep(100000);
    if (access("/run/nvml/crash", F_OK) == 0)
        abort();
    glob_t found = {0};
    glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &found);
    for (unsigned i = 0; i < found.gl_pathc && device_count < MAX_DEVICES; i++)
        add_gpu(i, found.gl_pathv[i]);
    globfree(&found);
    if (access("/run/nvml/attach-all", F_OK) == 0)
        flags = 0;
    for (unsigned i = 0; i < device_count && !(flags & INIT_FLAG_NO_ATTACH); i++)
        if (!devices[i].parent)
            attach(&devices[i]);
    return SUCCESS;
}

int nvmlInit_v2(void)
{
    return nvmlInitWithFlags(0);
}

int nvmlShutdown(void)
{
    sampled_count = 0;
    for (; device_count > 0; device_count--)
        if (devices[device_count - 1].descriptor >= 0)
            close(devices[device_count - 1].descriptor);
    return SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, const Device **handle)
{
    for (unsigned i = 0; i < device_count; i++) {
        *handle = &devices[i];
        if (strcasecmp(devices[i].address, address) == 0)
            return attach(&devices[i]) ? SUCCESS : NO_PERMISSION;
    }
    return NOT_FOUND;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 0;
    for (unsigned i = 0; i < device_count; i++)
        *count += !devices[i].parent;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Device **handle)
{
    for (unsigned i = 0; i < device_count; i++)
        if (!devices[i].parent && devices[i].index == index)
            return nvmlDeviceGetHandleByPciBusId_v2(devices[i].address, handle);
    return INVALID_ARGUMENT;
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(const Device *gpu, unsigned *count,
                                             const Context *none)
{
    (void)none;
    *count = 0;
    return gpu->parent ? INVALID_ARGUMENT : SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const Device *gpu, unsigned index, const Device **handle)
{
    for (unsigned i = 0; i < device_count; i++) {
        *handle = &devices[i];
        if (devices[i].parent == gpu && devices[i].index == index)
            return SUCCESS;
    }
    return NOT_FOUND;
}

int nvmlDeviceGetIndex(const Device *device, unsigned *index)
{
    *index = access("/run/nvml/renumber", F_OK) == 0 ? 0 : device->index;
    return SUCCESS;
}

int nvmlDeviceGetGpuInstanceId(const Device *device, unsigned *id)
{
    *id = device->gpu_instance;
    return device->parent ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetComputeInstanceId(const Device *device, unsigned *id)
{
    *id = device->compute_instance;
    return device->parent ? SUCCESS : NOT_SUPPORTED;
}

static int give_text(const char *text, char *buffer, unsigned size)
{
    return snprintf(buffer, size, "%s", text) < (int)size ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetUUID(const Device *device, char *buffer, unsigned size)
{
    return give_text(device->uuid, buffer, size);
}

int nvmlDeviceGetName(const Device *device, char *buffer, unsigned size)
{
    return give_text(device->name, buffer, size);
}

/* A line is "1: POSIX  ADVISORY  READ 4242 00:1a:5 7100000 7100000". */
static unsigned read_locks(Lock locks[MAX_LOCKS])
{
    char line[BUFSIZ], pid[TEXT_SIZE], first[TEXT_SIZE], last[TEXT_SIZE];
    unsigned count = 0;
    FILE *file = fopen("/proc/locks", "re");
    while (file && count < MAX_LOCKS && fgets(line, sizeof line, file))
        if (sscanf(line, "%*s POSIX %*s READ %95s %*s %95s %95s", pid, first, last) == 3)
            locks[count++] = (Lock){number(pid), number(first), number(last)};
    if (file)
        (void)fclose(file);
    return count;
}

static bool covers(const Lock *lock, ContextKind kind, const Device *device)
{
    return lock->first <= kind + device->minor && kind + device->minor <= lock->last;
}

static void place_in_instance(Context *context, const Device *gpu, const Lock *lock)
{
    for (const Device *device = devices; device < devices + device_count; device++) {
        if (device->parent == gpu && lock->pid == context->pid &&
            covers(lock, CONTEXT_MIG, device)) {
            context->gpu_instance = device->gpu_instance;
            context->compute_instance = device->compute_instance;
        }
    }
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Device *gpu, unsigned *count, Context *contexts)
{
    static Lock locks[MAX_LOCKS];
    if (gpu->parent)
        return INVALID_ARGUMENT;
    unsigned lock_count = access("/run/nvml/no-contexts", F_OK) == 0 ? 0 : read_locks(locks);
    unsigned room = *count;
    *count = 0;
    for (const Lock *lock = locks; lock < locks + lock_count; lock++) {
        bool busy = covers(lock, CONTEXT_BUSY, gpu);
        if (!busy && !covers(lock, CONTEXT_IDLE, gpu))
            continue;
        Context context = {lock->pid, (busy ? 1536ULL : 414ULL) << 20, NO_INSTANCE, NO_INSTANCE};
        for (unsigned i = 0; i < lock_count; i++)
            place_in_instance(&context, gpu, &locks[i]);
        if (access("/run/nvml/foreign-pids", F_OK) == 0)
            context.pid += FOREIGN_PID_OFFSET;
        if (++*count <= room)
            contexts[*count - 1] = context;
    }
    return *count <= room ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetMemoryInfo(const Device *gpu, unsigned long long total_free_used[3])
{
    total_free_used[0] = 8192ULL << 20;
    return gpu->parent ? NOT_SUPPORTED : SUCCESS;
}

static unsigned long long sample_number(struct timespec time)
{
    return (unsigned long long)(time.tv_sec * 1000000 + time.tv_nsec / 1000) / SAMPLE_MICROSECONDS;
}

static bool is_busy(const Device *gpu)
{
    static Lock locks[MAX_LOCKS];
    sampled_count = sampled_count ? sampled_count : read_locks(locks);
    bool busy = false;
    for (unsigned i = 0; i < sampled_count; i++)
        busy |= covers(&locks[i], CONTEXT_BUSY, gpu);
    return busy;
}

int nvmlDeviceGetUtilizationRates(const Device *gpu, unsigned gpu_and_memory[2])
{
    gpu_and_memory[0] = is_busy(gpu) ? 100 : 0;
    gpu_and_memory[1] = 0;
    return gpu->parent ? NOT_SUPPORTED : SUCCESS;
}

/* Only of kernels, which is kind 1. A sample is its time and its value. */
int nvmlDeviceGetSamples(const Device *gpu, int kind, unsigned long long since, int *type,
                         unsigned *count, unsigned long long (*samples)[2])
{
    if (gpu->parent || kind != 1 || since != 0 || *count < SAMPLES)
        return NOT_SUPPORTED;
    bool busy = is_busy(gpu);
    struct stat burst = {0};
    (void)stat("/run/nvml/burst", &burst);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *type = 1;
    *count = access("/run/nvml/few-samples", F_OK) == 0 ? 1 : SAMPLES;
    for (unsigned i = 0; i < *count; i++) {
        unsigned long long sample = sample_number(now) - i;
        samples[i][0] = sample * SAMPLE_MICROSECONDS;
        samples[i][1] = busy || sample == sample_number(burst.st_mtim) + 1 ? 100 : 0;
    }
    return SUCCESS;
}
