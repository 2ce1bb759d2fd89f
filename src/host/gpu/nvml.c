#include "host/gpu/nvml.h"

#include "host/gpu/contexts.h"
#include "host/gpu/driver-call.h"

#include <dlfcn.h>

#define NVML_SUCCESS 0
#define NVML_INVALID_ARGUMENT 2
#define NVML_NOT_SUPPORTED 3
#define NVML_NOT_FOUND 6
#define NVML_GPU_UTILIZATION_SAMPLES 1
#define NVML_VALUE_TYPE_UNSIGNED_INT 1
#define NVML_INIT_FLAG_NO_ATTACH 2U
#define NVML_NOT_AVAILABLE G_MAXUINT64
#define NVML_TEXT_SIZE 96
#define MAX_CONTEXTS 4096
#define MAX_SAMPLES 1024
#define MAX_MIG_INSTANCES 64

typedef struct NvmlDevice *Handle;

/* nvmlProcessInfo_v2_t */
typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} Context;

/* nvmlSample_t */
typedef struct {
    unsigned long long time;
    union {
        unsigned percent;
        unsigned long long widest;
    };
} Sample;

/* nvmlMemory_t */
typedef struct {
    unsigned long long total, free, used;
} Memory;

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
    int (*samples)(Handle, int, unsigned long long, int *, unsigned *, Sample *);
    int (*memory)(Handle, Memory *);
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
        {"nvmlDeviceGetSamples", &nvml->samples},
        {"nvmlDeviceGetMemoryInfo", &nvml->memory},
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

static GfYesNo read_samples(const Library *nvml, Handle handle, gint64 since, gint64 *newest)
{
    /* Of kernels, memory, the video encoder and decoder, JPEG and optical flow. */
    static const int kinds[] = {NVML_GPU_UTILIZATION_SAMPLES, 2, 3, 4, 8, 9};
    static Sample samples[MAX_SAMPLES];
    gint64 oldest = G_MAXINT64;
    for (size_t i = 0; nvml->samples && i < G_N_ELEMENTS(kinds); i++) {
        unsigned count = MAX_SAMPLES;
        int type = 0, result = nvml->samples(handle, kinds[i], 0, &type, &count, samples);
        if (i > 0 && (result == NVML_INVALID_ARGUMENT || result == NVML_NOT_SUPPORTED ||
                      result == NVML_NOT_FOUND))
            continue;
        if (result != NVML_SUCCESS || type != NVML_VALUE_TYPE_UNSIGNED_INT)
            return GF_UNSURE;
        for (const Sample *sample = samples; sample < samples + MIN(count, MAX_SAMPLES); sample++) {
            gint64 time = (gint64)sample->time;
            if (time > since && sample->percent > 0)
                return GF_YES;
            if (i == 0 && time > 0) {
                oldest = MIN(oldest, time);
                *newest = MAX(*newest, time);
            }
        }
    }
    return *newest > since && (since == 0 || oldest <= since) ? GF_NO : GF_UNSURE;
}

static json_t *ask_for_samples(gpointer data)
{
    json_t *answers = json_array();
    Library nvml = {0};
    if (!load(&nvml) || nvml.init(NVML_INIT_FLAG_NO_ATTACH) != NVML_SUCCESS)
        return answers;
    GF_FOREACH (const GfGpuLoad, asked, (const GPtrArray *)data) {
        Handle handle;
        Memory memory = {0};
        gint64 newest = 0;
        GfYesNo has_worked = GF_UNSURE;
        if (!gf_gpu_is_asleep("", asked->gpu) &&
            nvml.find(asked->gpu->pci, &handle) == NVML_SUCCESS) {
            has_worked = read_samples(&nvml, handle, asked->newest, &newest);
            if (nvml.memory && nvml.memory(handle, &memory) != NVML_SUCCESS)
                memory.total = 0;
        }
        json_array_append_new(answers, json_pack("[i, I, I]", has_worked, (json_int_t)newest,
                                                 (json_int_t)MIN(memory.total >> 20, G_MAXUINT32)));
    }
    nvml.shutdown();
    return answers;
}

void gf_nvml_sample(const GPtrArray *loads, guint timeout)
{
    static GfDriver driver = {.name = "NVML"};
    g_autoptr(json_t) answers = NULL;
    gf_driver_ask(&driver, ask_for_samples, (gpointer)loads, timeout, &answers, NULL);
    if (json_array_size(answers) != loads->len)
        return;
    GF_FOREACH (GfGpuLoad, asked, loads) {
        const json_t *answer = json_array_get(answers, asked_index);
        asked->has_worked = (GfYesNo)json_integer_value(json_array_get(answer, 0));
        asked->newest = json_integer_value(json_array_get(answer, 1));
        asked->memory = json_integer_value(json_array_get(answer, 2));
    }
}
