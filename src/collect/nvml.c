#include "collect/nvml.h"

#include <dlfcn.h>

#define NVML_SUCCESS 0
#define NVML_NOT_AVAILABLE G_MAXUINT64
#define NVML_TEXT_SIZE 96
#define MAX_CONTEXTS 1024
#define MAX_MIG_INSTANCES 64

typedef struct NvmlDevice *Handle;

/* nvmlProcessInfo_v2_t */
typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} Context;

typedef int (*GetContexts)(Handle, unsigned *, Context *);
typedef int (*GetNumber)(Handle, unsigned *);
typedef int (*GetText)(Handle, char *, unsigned);

typedef struct {
    int (*init)(void);
    int (*shutdown)(void);
    int (*find)(const char *, Handle *);
    int (*find_instance)(Handle, unsigned, Handle *);
    GetNumber index, gpu_instance, compute_instance;
    GetText uuid, name;
    GetContexts compute, graphics, mps;
} Library;

/* NVML can hang on a failed GPU, so a thread asks it, about a copy that can be abandoned. */
typedef struct {
    Library nvml;
    GfMachine *machine;
    GAsyncQueue *done;
} Query;

static gboolean load(Library *nvml)
{
    /* The _v2 process lists are the oldest that tell MIG instances apart. */
    const struct {
        const char *name;
        void *function;
    } symbols[] = {
        {"nvmlInit_v2", &nvml->init},
        {"nvmlShutdown", &nvml->shutdown},
        {"nvmlDeviceGetHandleByPciBusId_v2", &nvml->find},
        {"nvmlDeviceGetMigDeviceHandleByIndex", &nvml->find_instance},
        {"nvmlDeviceGetIndex", &nvml->index},
        {"nvmlDeviceGetGpuInstanceId", &nvml->gpu_instance},
        {"nvmlDeviceGetComputeInstanceId", &nvml->compute_instance},
        {"nvmlDeviceGetUUID", &nvml->uuid},
        {"nvmlDeviceGetName", &nvml->name},
        {"nvmlDeviceGetComputeRunningProcesses_v2", &nvml->compute},
        {"nvmlDeviceGetGraphicsRunningProcesses_v2", &nvml->graphics},
        {"nvmlDeviceGetMPSComputeRunningProcesses_v2", &nvml->mps},
    };
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; library && i < G_N_ELEMENTS(symbols); i++)
        *(void **)symbols[i].function = dlsym(library, symbols[i].name);
    return nvml->init && nvml->shutdown && nvml->find && nvml->compute;
}

static gint64 get_number(GetNumber function, Handle handle)
{
    unsigned number;
    return function && function(handle, &number) == NVML_SUCCESS ? (gint64)number : GF_UNKNOWN;
}

static void fill_text(GetText function, Handle handle, char **text)
{
    char buffer[NVML_TEXT_SIZE + 1] = {0};
    if (!*text && function && function(handle, buffer, NVML_TEXT_SIZE) == NVML_SUCCESS)
        *text = g_strdup(buffer);
}

static gboolean add_contexts(GetContexts function, Handle handle, GArray *contexts)
{
    g_autofree Context *found = g_new0(Context, MAX_CONTEXTS);
    unsigned count = MAX_CONTEXTS;
    if (!function || function(handle, &count, found) != NVML_SUCCESS)
        return FALSE;
    g_array_append_vals(contexts, found, MIN(count, MAX_CONTEXTS));
    return TRUE;
}

static void annotate_hold(GfHold *hold, gint64 pid, const GfGpu *gpu, const GArray *contexts)
{
    hold->activity = GF_ACTIVITY_HOLDS;
    for (guint i = 0; i < contexts->len; i++) {
        const Context *context = &g_array_index(contexts, Context, i);
        if (context->pid != pid || (gpu->parent && context->gpu_instance != gpu->gpu_instance))
            continue;
        hold->activity = GF_ACTIVITY_COMPUTES;
        /* A process in two of the lists has the same memory in both. */
        if (context->memory != NVML_NOT_AVAILABLE)
            hold->memory = MAX(hold->memory, (gint64)MIN(context->memory >> 20, G_MAXUINT32));
    }
}

static void annotate_holds(const Query *query, const GfGpu *gpu, Handle handle)
{
    g_autoptr(GArray) contexts = g_array_new(FALSE, FALSE, sizeof(Context));
    if (!add_contexts(query->nvml.compute, handle, contexts))
        return;
    add_contexts(query->nvml.graphics, handle, contexts);
    add_contexts(query->nvml.mps, handle, contexts);
    GF_FOREACH (const GfProcess, process, query->machine->holders) {
        GfHold *hold = gf_process_hold(process, gpu->device);
        if (hold)
            annotate_hold(hold, process->pid, gpu, contexts);
    }
}

static void name_instance(const Library *nvml, GfGpu *instance, Handle parent)
{
    for (unsigned i = 0; nvml->find_instance && i < MAX_MIG_INSTANCES; i++) {
        Handle handle;
        if (nvml->find_instance(parent, i, &handle) == NVML_SUCCESS &&
            get_number(nvml->gpu_instance, handle) == instance->gpu_instance &&
            get_number(nvml->compute_instance, handle) == instance->compute_instance) {
            fill_text(nvml->uuid, handle, &instance->uuid);
            fill_text(nvml->name, handle, &instance->model);
            instance->mig_index = i;
            return;
        }
    }
}

/* MIG instances exist only while the driver keeps their GPU initialised. */
static gboolean is_awake(const GfMachine *machine, const GfGpu *gpu)
{
    if (gpu->vendor != GF_VENDOR_NVIDIA || !gpu->pci)
        return FALSE;
    GF_FOREACH (const GfProcess, process, machine->holders)
        if (gf_process_hold(process, gpu->device))
            return TRUE;
    return gpu->parent != NULL;
}

static void annotate_gpu(const Query *query, GfGpu *gpu)
{
    Handle handle;
    if (!is_awake(query->machine, gpu) || query->nvml.find(gpu->pci, &handle) != NVML_SUCCESS)
        return;
    if (gpu->parent)
        name_instance(&query->nvml, gpu, handle);
    else
        fill_text(query->nvml.uuid, handle, &gpu->uuid);
    if (!gpu->parent && get_number(query->nvml.index, handle) != GF_UNKNOWN)
        gpu->nvml_index = get_number(query->nvml.index, handle);
    annotate_holds(query, gpu, handle);
}

static gpointer run_query(gpointer data)
{
    Query *query = data;
    if (query->nvml.init() == NVML_SUCCESS) {
        GF_FOREACH (GfGpu, gpu, query->machine->gpus)
            annotate_gpu(query, gpu);
        query->nvml.shutdown();
    }
    g_async_queue_push(query->done, query);
    return NULL;
}

static void adopt_answers(GfMachine *machine, GfMachine *copy)
{
    GPtrArray *gpus = machine->gpus;
    machine->gpus = copy->gpus;
    copy->gpus = gpus;
    GF_FOREACH (GfProcess, process, machine->holders) {
        GfProcess *twin = copy->holders->pdata[process_index];
        GPtrArray *holds = process->holds;
        process->holds = twin->holds;
        twin->holds = holds;
    }
}

gboolean gf_nvml_annotate(GfMachine *machine, guint timeout, GError **error)
{
    gboolean any_awake = FALSE;
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        any_awake |= is_awake(machine, gpu);
    Library nvml = {0};
    if (!any_awake || !load(&nvml))
        return TRUE;

    g_autoptr(json_t) json = gf_record_to_json(&gf_machine_type, machine);
    GfMachine *copy = gf_record_from_json(&gf_machine_type, json, error);
    if (!copy)
        return FALSE;
    Query *query = g_new(Query, 1);
    *query = (Query){nvml, copy, g_async_queue_new()};
    GThread *thread = g_thread_new("nvml", run_query, query);
    if (!g_async_queue_timeout_pop(query->done, (guint64)timeout * G_USEC_PER_SEC)) {
        g_thread_unref(thread);
        return gf_fail(error, "NVML did not answer within %u s, so GPU memory and use are unknown",
                       timeout);
    }

    g_thread_join(thread);
    adopt_answers(machine, copy);
    gf_machine_free(copy);
    g_async_queue_unref(query->done);
    g_free(query);
    return TRUE;
}
