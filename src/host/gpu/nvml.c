#include "host/gpu/nvml.h"

#include "host/gpu/contexts.h"
#include "host/gpu/driver-call.h"

#include <dlfcn.h>

#define NVML_SUCCESS 0
#define NVML_NOT_SUPPORTED 3
#define NVML_INIT_FLAG_NO_ATTACH 2U
#define NVML_NOT_AVAILABLE G_MAXUINT64
#define NVML_TEXT_SIZE 96
#define MAX_CONTEXTS 4096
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
    int (*init)(unsigned);
    int (*shutdown)(void);
    int (*find)(const char *, Handle *);
    int (*find_instance)(Handle, unsigned, Handle *);
    GetNumber index, gpu_instance, compute_instance;
    GetText uuid, name;
    GetContexts compute, graphics, mps;
} Library;

static gboolean load(Library *nvml)
{
    /* The _v2 process lists are the oldest that tell MIG instances apart. */
    const struct {
        const char *name;
        void *function;
    } symbols[] = {
        {"nvmlInitWithFlags", &nvml->init},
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

/* Returns NVML's result. */
static int add_contexts(GetContexts function, Handle handle, GArray *contexts)
{
    g_autofree Context *found = g_new0(Context, MAX_CONTEXTS);
    unsigned count = MAX_CONTEXTS;
    int result = function ? function(handle, &count, found) : NVML_NOT_SUPPORTED;
    for (unsigned i = 0; result == NVML_SUCCESS && i < MIN(count, MAX_CONTEXTS); i++) {
        GfContext context = {found[i].pid, GF_UNKNOWN, found[i].gpu_instance,
                             found[i].compute_instance};
        if (found[i].memory != NVML_NOT_AVAILABLE)
            context.memory = (gint64)MIN(found[i].memory >> 20, G_MAXUINT32);
        g_array_append_val(contexts, context);
    }
    return result;
}

static void annotate_holds(const Library *nvml, GfMachine *machine, const GfGpu *gpu, Handle handle)
{
    g_autoptr(GArray) contexts = g_array_new(FALSE, FALSE, sizeof(GfContext));
    gboolean is_whole = add_contexts(nvml->compute, handle, contexts) == NVML_SUCCESS;
    const GetContexts optional[] = {nvml->graphics, nvml->mps};
    for (size_t i = 0; i < G_N_ELEMENTS(optional); i++) {
        int result = add_contexts(optional[i], handle, contexts);
        is_whole &= result == NVML_SUCCESS || result == NVML_NOT_SUPPORTED;
    }
    gf_contexts_match(machine, "", gpu, contexts, is_whole);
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

static void name_gpu(const Library *nvml, GfGpu *gpu, Handle handle)
{
    if (gpu->parent)
        name_instance(nvml, gpu, handle);
    else
        fill_text(nvml->uuid, handle, &gpu->uuid);
}

/* MIG instances exist only while the driver keeps their GPU initialised. */
static gboolean is_worth_asking(const GfMachine *machine, const GfGpu *gpu)
{
    return gpu->vendor == GF_VENDOR_NVIDIA && gpu->pci &&
           (gf_machine_is_held(machine, gpu) || (gpu->parent && gpu->mig_index == GF_UNKNOWN));
}

static void annotate_gpu(const Library *nvml, GfMachine *machine, GfGpu *gpu)
{
    if (gf_gpu_is_asleep("", gpu)) {
        g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(GfContext));
        gf_contexts_match(machine, "", gpu, none, TRUE);
        return;
    }
    Handle handle;
    if (nvml->find(gpu->pci, &handle) != NVML_SUCCESS)
        return;
    name_gpu(nvml, gpu, handle);
    if (!gpu->parent && get_number(nvml->index, handle) != GF_UNKNOWN)
        gpu->nvml_index = get_number(nvml->index, handle);
    if (gf_machine_is_held(machine, gpu))
        annotate_holds(nvml, machine, gpu, handle);
}

static void ask(GfMachine *machine)
{
    /* Without the flag, NVML would start up every GPU of the machine. */
    Library nvml = {0};
    if (!load(&nvml) || nvml.init(NVML_INIT_FLAG_NO_ATTACH) != NVML_SUCCESS)
        return;
    GF_FOREACH (GfGpu, gpu, machine->gpus)
        if (is_worth_asking(machine, gpu))
            annotate_gpu(&nvml, machine, gpu);
    nvml.shutdown();
}

gboolean gf_nvml_annotate(GfMachine *machine, guint timeout, GError **error)
{
    static GfDriver driver = {.name = "NVML", .annotate = ask};
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (is_worth_asking(machine, gpu))
            return gf_driver_call(&driver, machine, timeout, error);
    return TRUE;
}

static gboolean is_unnamed(const GfGpu *gpu)
{
    return gpu->vendor == GF_VENDOR_NVIDIA && gpu->pci && !gpu->uuid;
}

static void ask_for_names(GfMachine *machine)
{
    Library nvml = {0};
    if (!load(&nvml) || nvml.init(NVML_INIT_FLAG_NO_ATTACH) != NVML_SUCCESS)
        return;
    Handle handle;
    GF_FOREACH (GfGpu, gpu, machine->gpus)
        if (is_unnamed(gpu) && nvml.find(gpu->pci, &handle) == NVML_SUCCESS)
            name_gpu(&nvml, gpu, handle);
    nvml.shutdown();
}

gboolean gf_nvml_name(GfMachine *machine, guint timeout, GError **error)
{
    static GfDriver driver = {.name = "NVML", .annotate = ask_for_names};
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (is_unnamed(gpu))
            return gf_driver_call(&driver, machine, timeout, error);
    return TRUE;
}
