#include "report/who.h"
#include "base/text.h"
#include "host/accounts.h"
#include "ledger/ledger.h"
#include "programs/gpufence/cli.h"
#include "report/fence.h"

#include <inttypes.h>

/* Holders that came before the fence, or while it was off, are in no entry. */
static void add_present_holders(GfEntry *entry, const GfNodeView *view)
{
    GF_FOREACH (const GfGpuUse, use, view->gpus) {
        GF_FOREACH (const GfHolder, holder, use->holders) {
            if (holder->process->job == entry->job || holder->verdict == GF_VERDICT_EXPECTED ||
                holder->hold->activity == GF_ACTIVITY_HOLDS ||
                !gf_cards_find(entry->cards, use->gpu->device))
                continue;
            GfEvent *event = gf_event_new(GF_OUTCOME_HELD);
            event->uid = holder->process->uid;
            event->pid = holder->process->pid;
            event->job = holder->process->job;
            event->command = g_strdup(holder->process->command);
            event->gpu = g_strdup(use->gpu->device);
            event->text = g_strdup(holder->hold->activity == GF_ACTIVITY_COMPUTES
                                       ? "it computes on it now"
                                       : "it has it open now, and may or may not use it");
            g_ptr_array_add(entry->visitors, event);
        }
    }
}

static GPtrArray *read_runs(gint64 job, GError **error)
{
    if (!gf_refresh_ledger(error))
        return NULL;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) runs = gf_entries_of_job(job, &failure);
    if (g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_ACCES))
        gf_fail(error, "only root and the owner of job %" PRId64 " may ask about it", job);
    else if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (runs->len == 0)
        gf_fail(error,
                "this node has no record of job %" PRId64 "; the plugin keeps those of its running "
                "jobs, and of its last thousand GPU jobs since it booted",
                job);
    else
        return g_steal_pointer(&runs);
    return NULL;
}

static int tell_of_job(const GfOptions *options, gint64 job, GError **error)
{
    if (job == GF_UNKNOWN || options->paths || options->root) {
        gf_fail(error,
                job == GF_UNKNOWN
                    ? "--job takes a job's own number, as `scontrol show job` gives it"
                    : "--job reads this node's own records, so it takes no path and no --sysroot");
        return GF_EXIT_TROUBLE;
    }
    g_autoptr(GPtrArray) runs = read_runs(job, error);
    if (!runs)
        return GF_EXIT_TROUBLE;

    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    GF_FOREACH (GfEntry, run, runs) {
        g_autoptr(GPtrArray) snapshots =
            gf_entry_has_ended(run) ? NULL : gf_options_collect(options, NULL);
        const GfSnapshot *snapshot = snapshots ? snapshots->pdata[0] : NULL;
        if (snapshot) {
            g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
            g_autoptr(GfNodeView) view = gf_node_view_new(snapshot, index);
            add_present_holders(run, view);
        }
        gf_replace(&run->user, g_strdup(gf_accounts_user(accounts, run->uid)));
        gf_log_name_users(accounts, run->visitors);
    }
    if (options->json)
        return gf_print_json(gf_runs_json(job, runs), GF_EXIT_CLEAN, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_runs_text(out, runs);
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}

int gf_command_who(char **arguments, GError **error)
{
    g_autofree char *job = NULL;
    const GOptionEntry own[] = {
        {"job", 0, 0, G_OPTION_ARG_STRING, &job,
         "Tell who else was on this job's GPUs, even after it has ended", "N"},
        {0},
    };
    g_auto(GfOptions) options = {.only_gpus = TRUE};
    if (!gf_options_parse(
            &options, arguments,
            "Lists each GPU of this node, or of a snapshot: its names, whom Slurm gave it to, and\n"
            "who holds it. Only root sees every holder.",
            own, error))
        return GF_EXIT_TROUBLE;
    if (job)
        return tell_of_job(&options, gf_text_number(job), error);
    g_autoptr(GPtrArray) snapshots = gf_options_collect(&options, error);
    if (!snapshots)
        return GF_EXIT_TROUBLE;
    const GfSnapshot *snapshot = snapshots->pdata[0];
    if (snapshots->len > 1 || !snapshot->machine) {
        gf_fail(error, "who shows one node: give it no path, one node's snapshot, or --sysroot");
        return GF_EXIT_TROUBLE;
    }

    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GfNodeView) view = gf_node_view_new(snapshot, index);
    if (options.json)
        return gf_print_json(gf_who_json(view), GF_EXIT_CLEAN, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_who_text(out, view, gf_options_colour(&options));
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}
