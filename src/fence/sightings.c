#include "fence/sightings.h"

#include "fence/survey.h"
#include "model/base.h"
#include "model/hostlist.h"

#include <inttypes.h>
#include <time.h>

#define NANOSECONDS 1000000000

static const char *const reasons[] = {
    [GF_WHY_ALLOWED] = "it is in no job, and is root or the GPU's owner",
    [GF_WHY_NO_GRANT] = "its job has no grant, so Slurm's own filter decides",
    [GF_WHY_NO_GPU] = "its job asked for no GPU",
    [GF_WHY_OTHER_GPU] = "Slurm gave its job other GPUs",
    [GF_WHY_UNMANAGED] = "Slurm does not manage this GPU",
    [GF_WHY_JOB_ENDED] = "its job has ended",
    [GF_WHY_NO_JOB] = "it is in no job",
    [GF_WHY_CONTAINER] = "it is in a container outside every job",
};

static void add_names(GHashTable *names, const GPtrArray *cards)
{
    GF_FOREACH (const GfCard, card, cards)
        GF_FOREACH (const GfGate, gate, card->gates)
            g_hash_table_insert(names, GUINT_TO_POINTER(gf_gate_number(gate)), gate->path);
}

/* From device number to file. */
static GHashTable *list_names(const GfLedger *ledger)
{
    GHashTable *names = g_hash_table_new(NULL, NULL);
    add_names(names, ledger->state->cards);
    GF_FOREACH (const GfRoster, roster, ledger->rosters)
        add_names(names, roster->cards);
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

static GfEvent *event_of(const struct gf_sighting *sighting, __u32 pid, GHashTable *names)
{
    GfEvent *event = gf_event_new(sighting->denied ? GF_OUTCOME_DENIED : GF_OUTCOME_WOULD_DENY);
    if (sighting->why == GF_WHY_ALLOWED)
        event->outcome = GF_OUTCOME_ALLOWED;
    else if (sighting->why == GF_WHY_NO_GRANT)
        event->outcome = GF_OUTCOME_LEFT_TO_SLURM;
    event->uid = sighting->uid;
    event->pid = pid ? (gint64)pid : GF_UNKNOWN;
    event->job = sighting->job ? (gint64)sighting->job : GF_UNKNOWN;
    event->command = g_strndup(sighting->command.name, GF_COMMAND_SIZE);
    event->gpu = name_device(names, sighting->device);
    event->text = sighting->why < G_N_ELEMENTS(reasons) ? g_strdup(reasons[sighting->why]) : NULL;
    return event;
}

static gint64 time_of(__u64 since_boot)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    gint64 ago = now.tv_sec * NANOSECONDS + now.tv_nsec - (gint64)since_boot;
    return (g_get_real_time() * 1000 - ago) / NANOSECONDS;
}

static void distribute(GfLedger *ledger, const GfEvent *event)
{
    if (event->outcome != GF_OUTCOME_ALLOWED)
        gf_ledger_log(ledger, event);
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        if (gf_entry_has_ended(entry))
            continue;
        if (entry->job == event->job && event->outcome == GF_OUTCOME_DENIED)
            gf_entry_note(entry, entry->denials, event);
        else if (entry->job != event->job && gf_entry_has_gpu(entry, event->gpu))
            gf_entry_note(entry, entry->visitors, event);
    }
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
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        entry->watched = FALSE;
        entry->changed = TRUE;
    }
}

static int compare_tallies(gconstpointer a, gconstpointer b, gpointer table)
{
    const struct gf_tally *first = g_bytes_get_data(g_hash_table_lookup(table, a), NULL);
    const struct gf_tally *second = g_bytes_get_data(g_hash_table_lookup(table, b), NULL);
    return (first->first > second->first) - (first->first < second->first);
}

void gf_sightings_collect(const GfKernel *kernel, GfLedger *ledger)
{
    g_autoptr(GHashTable) table = gf_kernel_read(kernel, GF_MAP_SIGHTINGS, TRUE);
    if (g_hash_table_size(table) == 0)
        return;
    g_autoptr(GHashTable) names = list_names(ledger);
    g_autoptr(GList) keys =
        g_list_sort_with_data(g_hash_table_get_keys(table), compare_tallies, table);
    for (const GList *key = keys; key; key = key->next) {
        const struct gf_tally *tally =
            g_bytes_get_data(g_hash_table_lookup(table, key->data), NULL);
        g_autoptr(GfEvent) event = event_of(g_bytes_get_data(key->data, NULL), tally->pid, names);
        event->time = time_of(tally->first);
        event->last = time_of(tally->last);
        event->count = tally->count;
        distribute(ledger, event);
    }
    collect_missed(kernel, ledger);
}

GPtrArray *gf_sightings_scan(const GfKernel *kernel, const GfLedger *ledger)
{
    g_autoptr(GByteArray) output = gf_kernel_scan(kernel);
    if (!output)
        return NULL;
    GPtrArray *events = g_ptr_array_new_with_free_func(gf_event_free);
    g_autoptr(GHashTable) names = output->len > 0 ? list_names(ledger) : NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    const struct gf_holding *holdings = (const void *)output->data;
    for (size_t i = 0; i < output->len / sizeof *holdings; i++) {
        guint64 pair = (guint64)holdings[i].sighting.device << 32 | holdings[i].pid;
        if (g_hash_table_add(seen, g_memdup2(&pair, sizeof pair)))
            g_ptr_array_add(events, event_of(&holdings[i].sighting, holdings[i].pid, names));
    }
    return events;
}

static char *take_untold(GfEntry *entry, gboolean unmanaged)
{
    g_autoptr(GPtrArray) gpus = g_ptr_array_new();
    GF_FOREACH (GfEvent, denial, entry->denials) {
        if (denial->reported == denial->count || !denial->gpu ||
            unmanaged != (g_strcmp0(denial->text, reasons[GF_WHY_UNMANAGED]) == 0))
            continue;
        denial->reported = denial->count;
        entry->changed = TRUE;
        g_ptr_array_add(gpus, denial->gpu);
    }
    return gpus->len > 0 ? gf_hostlist_fold_sorted(gpus) : NULL;
}

GPtrArray *gf_sightings_tell(GfEntry *entry, GfTelling telling)
{
    GPtrArray *lines = gf_strings_new();
    gboolean has_gpus = entry->cards->len > 0;
    if (telling == GF_TELL_NONE || (telling == GF_TELL_WITHOUT_GPUS && has_gpus))
        return lines;

    g_autofree char *start = g_strdup_printf("job %" PRId64 " was denied", entry->job);
    g_autofree char *own = gf_cards_describe(entry->cards);
    g_autofree char *others = take_untold(entry, FALSE), *unmanaged = take_untold(entry, TRUE);
    if (others && has_gpus)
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
