#include "programs/gpufenced/use-meter.h"

#include "base/moment.h"
#include "fence/survey.h"
#include "fence/trespassers.h"
#include "host/gpu/holders.h"
#include "host/gpu/nvml.h"
#include "host/gpu/usage.h"
#include "model/node/expected.h"

/* A GPU that has a context, and has not been seen at work since the last scan. */
typedef struct {
    GfGpuLoad load;
    gint64 pid; /* has the context */
} Sampled;

struct GfUseMeter {
    GHashTable *sampled; /* by device */
    __u32 generation;    /* the fence's, at the last poll */
    gint64 scanned;      /* g_get_real_time() */
};

static void sampled_free(gpointer data)
{
    gf_gpu_free(((Sampled *)data)->load.gpu);
    g_free(data);
}

GfUseMeter *gf_use_meter_new(void)
{
    GfUseMeter *meter = g_new0(GfUseMeter, 1);
    meter->sampled = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, sampled_free);
    meter->scanned = g_get_real_time();
    return meter;
}

void gf_use_meter_free(GfUseMeter *meter)
{
    if (meter)
        g_hash_table_unref(meter->sampled);
    g_free(meter);
}

/* Any other file of a card gets a GPU of its own, whose holders' use no driver tells. */
static GfMachine *list_files(const GPtrArray *jobs, const GfLedger *ledger)
{
    GfMachine *machine = gf_record_new(&gf_machine_type);
    GF_FOREACH (const GfWatchedJob, job, jobs) {
        GF_FOREACH (const GfCard, card, job->entry->cards) {
            GF_FOREACH (const GfCardFile, file, card->gates) {
                if (gf_machine_gpu(machine, file->path))
                    continue;
                const GfCard *known = g_str_equal(file->path, card->gpu->device)
                                          ? card
                                          : gf_cards_find(ledger->state->cards, file->path);
                GfGpu *gpu =
                    known ? gf_record_copy(&gf_gpu_type, known->gpu) : gf_record_new(&gf_gpu_type);
                gf_replace(&gpu->device, g_strdup(file->path));
                g_ptr_array_add(machine->gpus, gpu);
            }
        }
    }
    return machine;
}

static void find_holders(GfMachine *machine, const GfSettings *settings)
{
    g_auto(GfProcessReader) reader = {0};
    gf_process_reader_init(&reader, "");
    gf_holders_scan(machine, &reader, TRUE);
    /* The driver's daemons and monitors hold every GPU. */
    for (guint i = machine->holders->len; i-- > 0;) {
        const GfProcess *process = machine->holders->pdata[i];
        if (gf_uid_is_system(process->uid) &&
            gf_expected_holder(settings, process, process->holds->pdata[0]))
            g_ptr_array_remove_index(machine->holders, i);
    }
    gf_usage_read(machine, GF_DRIVER_PATIENCE, NULL);
}

static void begin_sampling(GfUseMeter *meter, const GfGpu *gpu, gint64 pid)
{
    Sampled *sampled = g_hash_table_lookup(meter->sampled, gpu->device);
    if (!sampled) {
        sampled = g_new0(Sampled, 1);
        sampled->load.gpu = gf_record_copy(&gf_gpu_type, gpu);
        g_hash_table_insert(meter->sampled, sampled->load.gpu->device, sampled);
    }
    sampled->pid = pid;
}

/* A process outside every job may be the owner's login, container or MPS server, and so counts. */
static GfUseState read_holds(GfUseMeter *meter, const GfWatchedGpu *gpu, const GfMachine *machine)
{
    const GfGpu *card = gpu->card->gpu;
    gboolean has_samples = card->vendor == GF_VENDOR_NVIDIA && card->pci && !card->parent;
    GfUseState state = machine->sees_all && gpu->card->gates->len ? GF_USE_CLOSED : GF_USE_UNKNOWN;
    gpu->use->memory = 0;
    GF_FOREACH (const GfProcess, process, machine->holders) {
        if (process->job != gpu->use->job && process->job != GF_UNKNOWN)
            continue;
        GF_FOREACH (const GfHold, hold, process->holds) {
            if (!gf_card_has_file(gpu->card, hold->device))
                continue;
            if (hold->activity == GF_ACTIVITY_HOLDS) {
                state = MAX(state, GF_USE_OPEN);
            } else if (hold->activity == GF_ACTIVITY_COMPUTES && has_samples) {
                state = MAX(state, GF_USE_NO_WORK);
                begin_sampling(meter, card, process->pid);
                gpu->use->memory += process->job == gpu->use->job ? MAX(hold->memory, 0) : 0;
            } else {
                state = GF_USE_UNKNOWN;
            }
        }
    }
    if (state == GF_USE_UNKNOWN)
        gpu->use->memory = GF_UNKNOWN;
    return state;
}

/* A job whose GPU Slurm gave out twice may be waiting for it. */
static gboolean is_double_booked(const GPtrArray *jobs, const GfWatchedGpu *gpu)
{
    GF_FOREACH (const GfWatchedJob, job, jobs)
        GF_FOREACH (const GfWatchedGpu, other, job->gpus)
            if (other != gpu && !(gpu->use->is_part && other->use->is_part) &&
                g_str_equal(other->use->device, gpu->use->device))
                return TRUE;
    return FALSE;
}

/*
 * When a job ends, the fence forgets who opened its GPUs, though others may share them. And the
 * owner's opens from outside the job are recorded apart.
 */
static gboolean may_have_missed_open(const GfWatchedGpu *gpu, const GfLedger *ledger,
                                     const GPtrArray *ended, gint64 since)
{
    GF_FOREACH (const GfEntry, entry, ended)
        if (gf_cards_find(entry->cards, gpu->use->device))
            return TRUE;
    const GfEntry *own = gf_ledger_find(ledger, gpu->use->node, gpu->use->job);
    GF_FOREACH (const GfEvent, visit, own->visitors)
        if (visit->uid == own->uid && visit->outcome != GF_OUTCOME_SHARED &&
            visit->outcome != GF_OUTCOME_DENIED && visit->last >= since - GF_POLL_SECONDS &&
            gf_card_has_file(gpu->card, visit->gpu))
            return TRUE;
    return FALSE;
}

void gf_use_meter_scan(GfUseMeter *meter, const GPtrArray *jobs, const GfLedger *ledger)
{
    gint64 former = meter->scanned;
    meter->scanned = g_get_real_time();
    if (jobs->len == 0)
        return;
    g_autoptr(GPtrArray) ended = gf_entries_retired_since(former);
    g_autoptr(GfMachine) machine = list_files(jobs, ledger);
    find_holders(machine, ledger->state->settings);
    GF_FOREACH (GfWatchedJob, job, jobs) {
        GF_FOREACH (GfWatchedGpu, gpu, job->gpus) {
            GfUseState before = gpu->use->state, state = read_holds(meter, gpu, machine);
            gpu->use->state = is_double_booked(jobs, gpu) ? GF_USE_UNKNOWN : state;
            /* Samples vouch for the time between two scans only if both found a context. */
            gboolean is_unused =
                before == GF_USE_NO_WORK || state == GF_USE_NO_WORK
                    ? before == state
                    : before < GF_USE_NO_WORK &&
                          !may_have_missed_open(gpu, ledger, ended, former / G_USEC_PER_SEC);
            if (!is_unused || gpu->use->state == GF_USE_UNKNOWN)
                gf_watched_gpu_set_used(job, gpu);
        }
    }
}

static gboolean has_gpu_without_context(const GPtrArray *jobs)
{
    GF_FOREACH (const GfWatchedJob, job, jobs)
        GF_FOREACH (const GfWatchedGpu, gpu, job->gpus)
            if (gpu->use->state < GF_USE_NO_WORK)
                return TRUE;
    return FALSE;
}

/*
 * The numbers of the devices that a job has opened since the last poll. The fence caches each open
 * that it grants with its generation, which rises at each of the daemon's ticks. NULL if the maps
 * are new, or no GPU is judged by its opens.
 */
static GHashTable *list_opened(GfUseMeter *meter, const GPtrArray *jobs, const GfKernel *kernel)
{
    struct gf_config config = {0};
    gf_kernel_get(kernel, GF_MAP_CONFIG, &(__u32){0}, &config);
    __u32 former = meter->generation;
    meter->generation = config.generation;
    if (former == 0 || config.generation < former || !has_gpu_without_context(jobs))
        return NULL;
    GHashTable *opened = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) cache = gf_kernel_read(kernel, GF_MAP_GRANTED);
    GHashTableIter each;
    gpointer key, value;
    for (g_hash_table_iter_init(&each, cache); g_hash_table_iter_next(&each, &key, &value);) {
        const struct gf_cgroup_and_device *cached = g_bytes_get_data(key, NULL);
        if (*(const __u32 *)g_bytes_get_data(value, NULL) >= former)
            g_hash_table_add(opened, GUINT_TO_POINTER((guint)cached->device));
    }
    return opened;
}

static gboolean was_opened(GHashTable *opened, const GfCard *card)
{
    /* Every MIG instance's jobs open the whole GPU's file. */
    GF_FOREACH (const GfCardFile, file, card->gates)
        if (!opened ||
            (g_strcmp0(file->path, card->gpu->parent) != 0 && g_hash_table_size(opened) > 0 &&
             g_hash_table_contains(opened, GUINT_TO_POINTER(gf_card_file_number(file)))))
            return TRUE;
    return FALSE;
}

/* To ask about a GPU that everyone has closed would start it up again. */
static void take_samples(GfUseMeter *meter)
{
    g_autoptr(GPtrArray) loads = g_ptr_array_new();
    g_autoptr(GList) all = g_hash_table_get_values(meter->sampled);
    for (const GList *item = all; item; item = item->next) {
        Sampled *sampled = item->data;
        g_autoptr(GPtrArray) descriptors =
            gf_holders_list_descriptors("", sampled->pid, sampled->load.gpu);
        sampled->load.has_worked = GF_UNSURE;
        if (descriptors->len > 0)
            g_ptr_array_add(loads, &sampled->load);
    }
    if (loads->len > 0)
        gf_nvml_sample(loads, GF_DRIVER_PATIENCE);
}

static gboolean is_not_quiet(G_GNUC_UNUSED gpointer device, gpointer sampled,
                             G_GNUC_UNUSED gpointer data)
{
    return ((const Sampled *)sampled)->load.has_worked != GF_NO;
}

void gf_use_meter_poll(GfUseMeter *meter, const GPtrArray *jobs, const GfKernel *kernel)
{
    take_samples(meter);
    g_autoptr(GHashTable) opened = list_opened(meter, jobs, kernel);
    GF_FOREACH (GfWatchedJob, job, jobs) {
        GF_FOREACH (GfWatchedGpu, gpu, job->gpus) {
            GfJobGpu *use = gpu->use;
            const Sampled *sampled = g_hash_table_lookup(meter->sampled, use->device);
            if (sampled && sampled->load.memory > 0)
                use->card_memory = sampled->load.memory;
            GfYesNo has_worked = sampled ? sampled->load.has_worked : GF_UNSURE;
            if (use->state == GF_USE_NO_WORK && has_worked != GF_NO)
                use->state = has_worked == GF_YES ? GF_USE_WORKING : GF_USE_UNKNOWN;
            if (use->state >= GF_USE_WORKING ||
                (use->state != GF_USE_NO_WORK && was_opened(opened, gpu->card)))
                gf_watched_gpu_set_used(job, gpu);
        }
    }
    g_hash_table_foreach_remove(meter->sampled, is_not_quiet, NULL);
}
