#include "fence/trespassers.h"

#include "base/base.h"
#include "base/numbers.h"
#include "fence/sightings.h"
#include "fence/survey.h"
#include "host/gpu/usage.h"
#include "host/process.h"
#include "slurm/slurm-helper.h"

static void trespasser_free(gpointer data)
{
    GfTrespasser *trespasser = data;
    gf_event_free(trespasser->event);
    gf_process_free(trespasser->process);
    g_free(trespasser);
}

char *gf_trespass_describe(guint why, GfActivity activity)
{
    static const char *const uses[] = {
        [GF_ACTIVITY_UNKNOWN] = "it may be computing there",
        [GF_ACTIVITY_HOLDS] = "it is not computing there",
        [GF_ACTIVITY_COMPUTES] = "it is computing there",
    };
    return g_strdup_printf("%s; %s", uses[activity], gf_sighting_reason(why));
}

/* The machine's and the GPU lists' cards. The array borrows them. */
static GPtrArray *list_cards(const GfLedger *ledger)
{
    GPtrArray *cards = g_ptr_array_new();
    g_ptr_array_extend(cards, ledger->state->cards, NULL, NULL);
    GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists)
        GF_FOREACH (GfCard, card, gpu_list->cards)
            if (!gf_cards_find(cards, card->gpu->device))
                g_ptr_array_add(cards, card);
    return cards;
}

/* A GPU may have several files, and goes by its first. */
static void name_by_card(GfEvent *event, const GPtrArray *cards)
{
    for (guint i = 0; i < cards->len && !gf_cards_find(cards, event->gpu); i++) {
        const GfCard *card = cards->pdata[i];
        if (gf_card_has_file(card, event->gpu))
            gf_replace(&event->gpu, g_strdup(card->gpu->device));
    }
}

static GPtrArray *read_holders(const GByteArray *output, const GPtrArray *cards)
{
    GPtrArray *trespassers = g_ptr_array_new_with_free_func(trespasser_free);
    g_autoptr(GHashTable) names = gf_sightings_name_files(cards);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct gf_held_resources *holdings = (const void *)output->data;
    for (size_t i = 0; i < output->len / sizeof *holdings; i++) {
        const struct gf_sighting *sighting = &holdings[i].sighting;
        g_autoptr(GfEvent) event = gf_sighting_to_event(sighting, holdings[i].pid, names);
        name_by_card(event, cards);
        GfProcess *process =
            g_hash_table_add(seen, g_strdup_printf("%" PRId64 " %s", event->pid, event->gpu))
                ? gf_process_read(&gf_process_reader_bare, event->pid)
                : NULL;
        if (!process)
            continue;
        event->outcome = GF_OUTCOME_HELD;
        event->job = event->job == GF_UNKNOWN ? process->job : event->job;
        GfTrespasser *trespasser = g_new(GfTrespasser, 1);
        *trespasser = (GfTrespasser){g_steal_pointer(&event), process, sighting->why,
                                     .denied = sighting->denied};
        g_ptr_array_add(trespassers, trespasser);
    }
    return trespassers;
}

static void ask_about_unknown_jobs(const GPtrArray *trespassers, GfCluster **jobs)
{
    g_autoptr(GfClusterIndex) known = gf_cluster_index_new(*jobs);
    g_autoptr(GArray) numbers = gf_numbers_new();
    gboolean has_news = FALSE;
    GF_FOREACH (const GfTrespasser, trespasser, trespassers) {
        if (trespasser->why != GF_WHY_NO_GRANT || trespasser->event->job == GF_UNKNOWN)
            continue;
        gf_numbers_add(numbers, trespasser->event->job);
        has_news |= !gf_cluster_job(known, trespasser->event->job);
    }
    gf_numbers_sort(numbers);
    if (has_news || numbers->len == 0)
        g_clear_pointer(jobs, gf_cluster_free);
    if (has_news)
        *jobs = gf_slurm_helper_query_jobs(numbers, NULL);
}

/* Of a job that the fence has no grant for. FALSE unless it is certain that the GPU is not its. */
static gboolean judge_by_controller(GfTrespasser *trespasser, const GfLedger *ledger,
                                    const GfClusterIndex *jobs)
{
    gboolean is_known = FALSE;
    GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists) {
        g_autoptr(GArray) indexes =
            gf_gpu_list_indexes_of_job(gpu_list, jobs, trespasser->event->job);
        g_autoptr(GPtrArray) cards = indexes ? gf_gpu_list_pick(gpu_list, indexes) : NULL;
        if (!indexes)
            continue;
        if (!cards || (gpu_list->doubt && cards->len > 0))
            return FALSE;
        GF_FOREACH (const GfCard, card, cards)
            if (gf_card_has_file(card, trespasser->event->gpu))
                return FALSE;
        trespasser->has_own_gpus |= cards->len > 0;
        is_known = TRUE;
    }
    trespasser->why = trespasser->has_own_gpus ? GF_WHY_OTHER_GPU : GF_WHY_NO_GPU;
    return is_known;
}

static void judge_jobs(GPtrArray *trespassers, const GfLedger *ledger, GfCluster **jobs)
{
    ask_about_unknown_jobs(trespassers, jobs);
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(*jobs);
    for (guint i = trespassers->len; i-- > 0;) {
        GfTrespasser *trespasser = trespassers->pdata[i];
        GF_FOREACH (const GfEntry, entry, ledger->entries)
            if (entry->job == trespasser->event->job && !gf_entry_has_ended(entry))
                trespasser->has_own_gpus |= entry->cards->len > 0;
        if (trespasser->why == GF_WHY_UNMARKED_STEP)
            trespasser->why = GF_WHY_OTHER_GPU;
        if (trespasser->why == GF_WHY_NO_GRANT && !judge_by_controller(trespasser, ledger, index))
            g_ptr_array_remove_index(trespassers, i);
    }
}

static void read_usage(GPtrArray *trespassers, const GPtrArray *cards)
{
    g_autoptr(GfMachine) machine = gf_cards_to_machine(cards);
    g_autoptr(GHashTable) by_pid = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) holds = g_ptr_array_new();
    GF_FOREACH (const GfTrespasser, trespasser, trespassers) {
        GfProcess *holder = g_hash_table_lookup(by_pid, &trespasser->event->pid);
        if (!holder) {
            holder = gf_record_append(machine->holders, &gf_process_type);
            holder->pid = trespasser->event->pid;
            g_hash_table_insert(by_pid, &holder->pid, holder);
        }
        GfHold *hold = gf_record_append(holder->holds, &gf_hold_type);
        hold->device = g_strdup(trespasser->event->gpu);
        g_ptr_array_add(holds, hold);
    }
    gf_usage_read(machine, GF_DRIVER_PATIENCE, NULL);
    GF_FOREACH (GfTrespasser, trespasser, trespassers) {
        trespasser->activity = ((const GfHold *)holds->pdata[trespasser_index])->activity;
        gf_replace(&trespasser->event->text,
                   gf_trespass_describe(trespasser->why, trespasser->activity));
    }
}

GPtrArray *gf_trespassers_find(const GfKernel *kernel, GfCluster **jobs)
{
    g_autoptr(GByteArray) output = gf_kernel_scan(kernel);
    if (output && output->len == 0)
        return g_ptr_array_new();
    g_autoptr(GfLedger) ledger = output ? gf_ledger_read(NULL) : NULL;
    if (!ledger)
        return NULL;
    gf_ledger_export_slurm_conf(ledger);
    gf_survey_machine(ledger->state);
    g_autoptr(GPtrArray) cards = list_cards(ledger);
    GPtrArray *trespassers = read_holders(output, cards);
    judge_jobs(trespassers, ledger, jobs);
    read_usage(trespassers, cards);
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    GF_FOREACH (GfTrespasser, trespasser, trespassers)
        if (!trespasser->has_own_gpus || trespasser->activity == GF_ACTIVITY_COMPUTES)
            trespasser->event->user = g_strdup(gf_accounts_user(accounts, trespasser->event->uid));
    return trespassers;
}
