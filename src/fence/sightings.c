#include "fence/sightings.h"

#include "base/base.h"
#include "fence/other-holders.h"
#include "fence/survey.h"
#include "model/hostlist.h"

#include <inttypes.h>
#include <time.h>

#define NANOSECONDS 1000000000
#define NANOSECONDS_PER_MS 1000000
/* The command of the jobs of `gpufence prove`, which try every GPU. */
#define PROVER "gpufence"

static const char *const reasons[] = {
    [GF_WHY_ALLOWED] = "it is in no job, and is root or the GPU's owner",
    [GF_WHY_NO_GRANT] = "its job is not fenced, so Slurm's own filter decides",
    [GF_WHY_NO_GPU] = "its job asked for no GPU",
    [GF_WHY_OTHER_GPU] = "Slurm gave its job other GPUs",
    [GF_WHY_UNMANAGED] = "Slurm does not manage this GPU",
    [GF_WHY_JOB_ENDED] = "its job has ended",
    [GF_WHY_NO_JOB] = "it is in no job",
    [GF_WHY_CONTAINER] = "it is in a container outside every job",
    [GF_WHY_UNMARKED_STEP] = "the plugin did not see its step, so Slurm's own filter decides",
};

const char *gf_sighting_reason(guint why)
{
    return why < G_N_ELEMENTS(reasons) ? reasons[why] : "the fence does not allow it this GPU";
}

static void add_names(GHashTable *names, const GPtrArray *cards)
{
    GF_FOREACH (const GfCard, card, cards)
        GF_FOREACH (const GfCardFile, card_file, card->gates)
            g_hash_table_insert(names, GUINT_TO_POINTER(gf_card_file_number(card_file)),
                                card_file->path);
}

GHashTable *gf_sightings_name_files(const GPtrArray *cards)
{
    GHashTable *names = g_hash_table_new(NULL, NULL);
    add_names(names, cards);
    return names;
}

static char *name_device(GHashTable *names, __u32 device)
{
    const char *path = g_hash_table_lookup(names, GUINT_TO_POINTER(device));
    __u32 major = device >> GF_DEVICE_MINOR_BITS, minor = device - (major << GF_DEVICE_MINOR_BITS);
    if (path)
        return g_strdup(path);
    return major == GF_NVIDIA_MAJOR ? g_strdup_printf("/dev/nvidia%u", minor)
                                    : g_strdup_printf("/dev/char/%u:%u", major, minor);
}

GfEvent *gf_sighting_to_event(const struct gf_sighting *sighting, __u32 pid, GHashTable *names)
{
    GfEvent *event = gf_event_new(sighting->denied ? GF_OUTCOME_DENIED : GF_OUTCOME_WOULD_DENY);
    if (sighting->why == GF_WHY_ALLOWED)
        event->outcome = GF_OUTCOME_ALLOWED;
    else if (sighting->why == GF_WHY_NO_GRANT || sighting->why == GF_WHY_UNMARKED_STEP)
        event->outcome = GF_OUTCOME_LEFT_TO_SLURM;
    event->uid = sighting->uid;
    event->pid = pid ? (gint64)pid : GF_UNKNOWN;
    event->job = sighting->job ? (gint64)sighting->job : GF_UNKNOWN;
    event->command = g_strndup(sighting->command.name, GF_COMMAND_SIZE);
    event->gpu = name_device(names, sighting->device);
    event->text = g_strdup(gf_sighting_reason(sighting->why));
    return event;
}

/* In milliseconds since 1970. */
static gint64 time_of(__u64 since_boot)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    gint64 ago = now.tv_sec * NANOSECONDS + now.tv_nsec - (gint64)since_boot;
    return (g_get_real_time() * 1000 - ago) / NANOSECONDS_PER_MS;
}

/* The job to which a denial is news. Sets `is_busy` if that job cannot be claimed now. */
static GfEntry *claim_denied_job(GfLedger *ledger, const GfEvent *event, gint64 last,
                                 gboolean *is_busy)
{
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        if (event->outcome != GF_OUTCOME_DENIED || entry->job != event->job ||
            gf_entry_has_ended(entry) || last < gf_entry_told_time(entry))
            continue;
        *is_busy = !gf_ledger_claim(ledger, entry);
        return entry;
    }
    return NULL;
}

static void collect(const GfKernel *kernel, GfLedger *ledger, const struct gf_sighting *sighting,
                    struct gf_tally tally, GHashTable *names)
{
    g_autoptr(GfEvent) event = gf_sighting_to_event(sighting, tally.pid, names);
    if (sighting->why == GF_WHY_ONLY_COUNTED) {
        if (gf_kernel_take(kernel, GF_MAP_SIGHTINGS, sighting, &tally))
            gf_ledger_count(ledger, event->outcome, tally.count);
        return;
    }
    gboolean is_busy = FALSE;
    GfEntry *own = claim_denied_job(ledger, event, time_of(tally.last), &is_busy);
    /* What is left to Slurm may be a healthy job's start. A scan finds it if it computes. */
    gboolean is_visit =
        event->outcome != GF_OUTCOME_LEFT_TO_SLURM && !g_str_equal(event->command, PROVER);
    g_autoptr(GPtrArray) hosts =
        is_visit ? gf_other_holders_claim_owners(ledger, event, time_of(tally.first),
                                                 time_of(tally.last))
                 : g_ptr_array_new();
    if (is_busy || !hosts || !gf_kernel_take(kernel, GF_MAP_SIGHTINGS, sighting, &tally))
        return;

    event->time = time_of(tally.first) / 1000;
    event->last = time_of(tally.last) / 1000;
    event->count = tally.count;
    gf_ledger_count(ledger, event->outcome, tally.count);
    if (event->outcome != GF_OUTCOME_ALLOWED)
        gf_ledger_log(ledger, event);
    if (own && time_of(tally.last) >= gf_entry_told_time(own))
        gf_entry_note(own, own->denials, event);
    GF_FOREACH (GfEntry, host, hosts)
        gf_entry_note(host, host->visitors, event);
}

static void collect_missed(const GfKernel *kernel, GfLedger *ledger)
{
    const __u32 zero = 0;
    __u32 missed = 0;
    if (!gf_kernel_get(kernel, GF_MAP_MISSED, &zero, &missed) || missed == 0)
        return;
    gf_kernel_put(kernel, GF_MAP_MISSED, &zero, &zero);
    g_autoptr(GfEvent) event = gf_event_new(GF_OUTCOME_NOTICE);
    event->text =
        g_strdup("a flood filled the kernel's table: an open was judged, but not recorded");
    event->count = missed;
    gf_ledger_log(ledger, event);
    gf_ledger_stop_watching(ledger);
}

static int compare_tallies(gconstpointer a, gconstpointer b, gpointer table)
{
    const struct gf_tally *first = g_bytes_get_data(g_hash_table_lookup(table, a), NULL);
    const struct gf_tally *second = g_bytes_get_data(g_hash_table_lookup(table, b), NULL);
    return (first->first > second->first) - (first->first < second->first);
}

void gf_sightings_collect(const GfKernel *kernel, GfLedger *ledger)
{
    g_autoptr(GHashTable) table = gf_kernel_read(kernel, GF_MAP_SIGHTINGS);
    if (g_hash_table_size(table) == 0)
        return;
    g_autoptr(GHashTable) names = gf_sightings_name_files(ledger->state->cards);
    GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists)
        add_names(names, gpu_list->cards);
    g_autoptr(GList) keys =
        g_list_sort_with_data(g_hash_table_get_keys(table), compare_tallies, table);
    for (const GList *key = keys; key; key = key->next) {
        const struct gf_tally *tally =
            g_bytes_get_data(g_hash_table_lookup(table, key->data), NULL);
        collect(kernel, ledger, g_bytes_get_data(key->data, NULL), *tally, names);
    }
    collect_missed(kernel, ledger);
}

/* They stay in the kernel for a transaction to log. */
static void add_uncollected(const GfKernel *kernel, const GfGpuList *gpu_list, GfEntry *entry)
{
    g_autoptr(GHashTable) table = gf_kernel_read(kernel, GF_MAP_SIGHTINGS);
    g_autoptr(GHashTable) names = gf_sightings_name_files(gpu_list->cards);
    GHashTableIter each;
    gpointer key, value;
    for (g_hash_table_iter_init(&each, table); g_hash_table_iter_next(&each, &key, &value);) {
        const struct gf_sighting *sighting = g_bytes_get_data(key, NULL);
        const struct gf_tally *tally = g_bytes_get_data(value, NULL);
        if (sighting->job == entry->job && sighting->denied &&
            time_of(tally->last) >= gf_entry_told_time(entry))
            g_ptr_array_add(entry->denials, gf_sighting_to_event(sighting, tally->pid, names));
    }
}

static char *list_untold(const GfEntry *entry, gboolean unmanaged)
{
    g_autoptr(GPtrArray) gpus = gf_strings_new();
    GF_FOREACH (const GfEvent, denial, entry->denials)
        if (denial->reported < denial->count && denial->gpu &&
            unmanaged == (g_strcmp0(denial->text, reasons[GF_WHY_UNMANAGED]) == 0))
            gf_strings_add_once(gpus, denial->gpu);
    return gpus->len > 0 ? gf_hostlist_fold_sorted(gpus) : NULL;
}

GPtrArray *gf_sightings_tell(const GfKernel *kernel, const GfGpuList *gpu_list, GfEntry *entry)
{
    GPtrArray *lines = gf_strings_new();
    if (kernel && gpu_list)
        add_uncollected(kernel, gpu_list, entry);
    if (entry->denials->len == 0)
        return lines;
    g_autofree char *others = list_untold(entry, FALSE), *unmanaged = list_untold(entry, TRUE);
    g_ptr_array_set_size(entry->denials, 0);
    gf_entry_set_told(entry);
    entry->changed = TRUE;

    g_autofree char *start = g_strdup_printf("job %" PRId64 " was denied", entry->job);
    g_autofree char *own = gf_cards_describe(entry->cards);
    if (others && entry->cards->len > 0)
        g_ptr_array_add(lines,
                        g_strdup_printf("%s %s: Slurm gave it %s. To use more GPUs, ask for "
                                        "them with --gres=gpu:N. If the job ran well, ignore "
                                        "this: CUDA tries every GPU as it starts.",
                                        start, others, own));
    else if (others)
        g_ptr_array_add(lines, g_strdup_printf("%s %s: it asked for no GPU. Ask for one with "
                                               "--gres=gpu:1.",
                                               start, others));
    if (unmanaged)
        g_ptr_array_add(lines, g_strdup_printf("%s %s, which Slurm does not manage, so no job may "
                                               "use it. Ask for other GPUs with --gres=gpu:N.",
                                               start, unmanaged));
    return lines;
}
