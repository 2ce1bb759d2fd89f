/*
 * A stand-in for both HIP and ROCm SMI. GPU N is /dev/dri/renderD128 + N, at bus c1 + N, and KFD
 * calls it 5000 + N. HIP holds every GPU that opens, and keeps the process's folder of KFD, which
 * the test makes writable, as the driver would. A GPU is busy while a process has filled much
 * memory on it.
 */
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define PROCESSES "/sys/class/kfd/kfd/proc/"
#define GPUS 2
#define FIRST_MINOR 128U
#define FIRST_BUS 0xc1U
#define FIRST_ID 5000U
#define FIRST_SERIAL 0xfeed0000cafe0000U
#define HIP_ERROR_NO_DEVICE 100

typedef struct {
    uint32_t pid, pasid;
    uint64_t memory, sdma;
    uint32_t occupancy;
} Process;

static unsigned held[GPUS], held_count, current;
static bool has_started, has_folder;

static __attribute__((format(printf, 1, 2))) void run(const char *format, ...)
{
    char command[BUFSIZ];
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong, after another file in one run.
    (void)vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    if (system(command) != 0) // NOLINT(cert-env33-c): the commands are fixed
        abort();
}

static __attribute__((destructor)) void leave(void)
{
    if (has_folder)
        run("rm -r " PROCESSES "%d", getpid());
}

int hipGetDeviceCount(int *count)
{
    const char *chosen = getenv("ROCR_VISIBLE_DEVICES");
    for (unsigned gpu = 0, opened = 0; !has_started && gpu < GPUS; gpu++) {
        char path[BUFSIZ];
        (void)snprintf(path, sizeof path, "/dev/dri/renderD%u", FIRST_MINOR + gpu);
        if (open(path, O_RDWR | O_NOCTTY | O_CLOEXEC) < 0)
            continue;
        if (!chosen || *chosen == (char)('0' + opened))
            held[held_count++] = gpu;
        opened++;
    }
    has_started = true;
    *count = (int)held_count;
    return held_count > 0 ? 0 : HIP_ERROR_NO_DEVICE;
}

int hipDeviceGetPCIBusId(char *address, int size, int number)
{
    return snprintf(address, (size_t)size, "0000:%02X:00.0", FIRST_BUS + held[number]) >= size;
}

int hipSetDevice(int number)
{
    int count;
    if (hipGetDeviceCount(&count) != 0 || number >= count)
        return HIP_ERROR_NO_DEVICE;
    current = held[number];
    return 0;
}

int hipMalloc(void **place, size_t size)
{
    has_folder = true;
    run("mkdir -p " PROCESSES "%d/queues/0; cd " PROCESSES
        "%d; echo %zu >vram_%u; echo %u >queues/0/gpuid",
        getpid(), getpid(), size, FIRST_ID + current, FIRST_ID + current);
    *place = calloc(1, sizeof(int));
    return !*place;
}

int hipMemsetD32(int *place, int value, size_t words)
{
    static bool is_busy;
    if (words > 1 && !is_busy)
        run(": >" PROCESSES "%d/busy_%u", getpid(), FIRST_ID + current);
    is_busy |= words > 1;
    usleep(words > 1 ? 10000 : 0);
    *place = value;
    return 0;
}

int hipMemcpyDtoH(void *host, const void *place, size_t size)
{
    memcpy(host, place, size);
    return 0;
}

int rsmi_init(uint64_t flags)
{
    return flags != 0;
}

int rsmi_num_monitor_devices(uint32_t *count)
{
    *count = GPUS;
    return 0;
}

int rsmi_dev_pci_id_get(uint32_t gpu, uint64_t *place)
{
    *place = (FIRST_BUS + gpu) << 8;
    return 0;
}

int rsmi_dev_unique_id_get(uint32_t gpu, uint64_t *serial)
{
    *serial = FIRST_SERIAL + gpu;
    return 0;
}

int rsmi_dev_drm_render_minor_get(uint32_t gpu, uint32_t *minor)
{
    *minor = FIRST_MINOR + gpu;
    return 0;
}

int rsmi_dev_busy_percent_get(uint32_t gpu, uint32_t *percent)
{
    char pattern[BUFSIZ];
    glob_t found = {0};
    (void)snprintf(pattern, sizeof pattern, PROCESSES "*/busy_%u", FIRST_ID + gpu);
    *percent = glob(pattern, 0, NULL, &found) == 0 ? 100 : 0;
    globfree(&found);
    return 0;
}

int rsmi_compute_process_info_get(Process *processes, uint32_t *count)
{
    glob_t found = {0};
    glob(PROCESSES "*", 0, NULL, &found);
    *count = found.gl_pathc < *count ? (uint32_t)found.gl_pathc : *count;
    for (uint32_t i = 0; i < *count; i++)
        processes[i].pid = (uint32_t)strtoul(found.gl_pathv[i] + strlen(PROCESSES), NULL, 10);
    globfree(&found);
    return 0;
}

static uint64_t read_memory(uint32_t pid, uint32_t gpu)
{
    char text[BUFSIZ];
    (void)snprintf(text, sizeof text, PROCESSES "%u/vram_%u", pid, FIRST_ID + gpu);
    FILE *file = fopen(text, "re");
    uint64_t memory = file && fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    if (file)
        (void)fclose(file);
    return memory;
}

int rsmi_compute_process_gpus_get(uint32_t pid, uint32_t *gpus, uint32_t *count)
{
    *count = 0;
    for (uint32_t gpu = 0; gpu < GPUS; gpu++)
        if (read_memory(pid, gpu) > 0)
            gpus[(*count)++] = gpu;
    return 0;
}

int rsmi_compute_process_info_by_pid_get(uint32_t pid, Process *process)
{
    *process = (Process){.pid = pid, .memory = read_memory(pid, 0) + read_memory(pid, 1)};
    return 0;
}
