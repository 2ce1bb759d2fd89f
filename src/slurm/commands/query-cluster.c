#include "slurm/commands/query-parts.h"

#include "base/numbers.h"
#include "base/text.h"
#include "host/accounts.h"
#include "model/release.h"
#include "slurm/commands/marked-jobs.h"
#include "slurm/commands/marked-nodes.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Lines of "Key   = value". The plugins' settings come later, and may repeat a key. */
static GHashTable *parse_settings(const char *text)
{
    GHashTable *settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) lines = gf_text_words(text, "\n");
    GF_FOREACH (char, line, lines) {
        char *value = strstr(line, "= ");
        if (!value)
            continue;
        *value++ = '\0';
        if (!g_hash_table_contains(settings, g_strchomp(line)))
            g_hash_table_insert(settings, g_strdup(line), g_strdup(g_strstrip(value)));
    }
    return settings;
}

GHashTable *gf_commands_load_settings(GfSlurmClient *client, GfCluster *cluster, GError **error)
{
    const char *const words[] = {"scontrol", "--local", "show", "config", NULL};
    g_auto(GfCommandResult) result = {0};
    if (!gf_slurm_client_reach(client, error) ||
        !gf_slurm_client_run(client, words, &result, error))
        return NULL;
    /* It fails after the settings if a backup controller is down. */
    g_autoptr(GHashTable) settings = parse_settings(result.output);
    cluster->release = g_strdup(g_hash_table_lookup(settings, "SLURM_VERSION"));
    if (!cluster->release) {
        g_autofree char *output = gf_slurm_client_take_output(words[0], &result, error);
        if (output)
            gf_fail(error, "`scontrol show config` did not print SLURM_VERSION");
        return NULL;
    }
    const char *user = g_hash_table_lookup(settings, "SlurmUser");
    const char *hidden = g_hash_table_lookup(settings, "PrivateData");
    user = user ? strrchr(user, '(') : NULL;
    gboolean is_privileged =
        getuid() == 0 || (user && gf_text_number_between(user, "(", ")") == getuid());
    cluster->plugin_dir = g_strdup(g_hash_table_lookup(settings, "PluginDir"));
    cluster->jobs_hidden = !is_privileged && gf_text_list_has(hidden, "jobs");
    gboolean hides_nodes = !is_privileged && gf_text_list_has(hidden, "nodes");
    /* No command shows nodes without their partitions. */
    cluster->has_nodes = !hides_nodes && (is_privileged || !gf_text_list_has(hidden, "partitions"));
    client->has_details =
        !hides_nodes || gf_release_parse(cluster->release) >= GF_RELEASE(24, 11, 0);
    return g_steal_pointer(&settings);
}

static gboolean load_nodes(const GfSlurmClient *client, GfCluster *cluster, GError **error)
{
    const char *const show[] = {"scontrol", "--local", "--all", "--details", "show", "node", NULL};
    const char *const list[] = {"sinfo", "--local", "--all", "--noheader", "--format=%N", NULL};
    g_autofree char *text = gf_slurm_client_output(client, show, error);
    if (!text)
        return FALSE;
    g_autofree char *names = NULL;
    if (gf_marked_nodes_need_names(text, client->mark) &&
        !(names = gf_slurm_client_output(client, list, error)))
        return FALSE;
    gf_marked_nodes_read(cluster->nodes, text, client->mark, names);
    return cluster->nodes->len > 0 || g_str_has_prefix(text, "No nodes") ||
           gf_fail(error, "`scontrol show node` printed no node's record");
}

static gboolean is_unknown_job(const GfCommandResult *result)
{
    return result->status != 0 && strstr(result->complaint, "Invalid job id");
}

/* Two commands see two moments. A job that starts in between is pending, as squeue saw it. */
GPtrArray *gf_commands_load_jobs(const GfSlurmClient *client, const char *name, GError **error)
{
    g_autofree char *choice = name ? g_strconcat("--jobs=", name, NULL) : NULL;
    /* With no key to sort by, jobs that started together keep the controller's order. */
    const char *const list[] = {"squeue",   "--local",      "--all", "--noheader", "--noconvert",
                                "--sort=,", "--states=all", choice,  NULL};
    g_auto(GfCommandResult) listed = {0}, shown = {0};
    if (!gf_slurm_client_run(client, list, &listed, error))
        return NULL;
    g_autofree char *rows = name && is_unknown_job(&listed)
                                ? g_strdup("")
                                : gf_slurm_client_take_output(list[0], &listed, error);
    g_autoptr(GPtrArray) jobs = rows ? gf_marked_jobs_parse(rows, client->mark, error) : NULL;
    if (!jobs || jobs->len == 0)
        return g_steal_pointer(&jobs);

    const char *details = client->has_details ? "--details" : "--all";
    const char *const show[] = {"scontrol", "--local", "--all", details, "show", "job", name, NULL};
    if (!gf_slurm_client_run(client, show, &shown, error))
        return NULL;
    /* If a job's text crashes scontrol, each job still has its totals. */
    if (WIFSIGNALED(shown.status) || (name && shown.status != 0))
        return g_steal_pointer(&jobs);
    /* Under PrivateData=nodes it prints every job, and fails. */
    if (WEXITSTATUS(shown.status) == 1 && g_str_has_prefix(shown.complaint, "slurm_load_node"))
        shown.status = 0;
    g_autofree char *records = gf_slurm_client_take_output(show[0], &shown, error);
    return records && gf_marked_jobs_complete(jobs, records, client->mark, error)
               ? g_steal_pointer(&jobs)
               : NULL;
}

/* All but the pending jobs that are not ready for GPUs; or of `wanted`, those that are not pending.
 */
static GPtrArray *add_jobs(const GfSlurmClient *client, GfCluster *cluster, const GArray *wanted,
                           GError **error)
{
    g_autoptr(GPtrArray) jobs = gf_commands_load_jobs(client, NULL, error);
    if (!jobs)
        return NULL;
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    GF_FOREACH (char *, words, jobs) {
        if (wanted && !gf_numbers_contain(wanted, gf_marked_job_number(words, "JobId")))
            continue;
        g_autoptr(GfJob) job = gf_marked_job_read(words);
        if (wanted)
            g_clear_pointer(&job->ask, gf_ask_free);
        if (job->state == GF_JOB_PENDING && !(job->ask && job->ask->is_ready))
            continue;
        gf_replace(&job->user, g_strdup(gf_accounts_user(accounts, job->uid)));
        g_ptr_array_add(cluster->jobs, g_steal_pointer(&job));
    }
    cluster->has_jobs = TRUE;
    return g_steal_pointer(&jobs);
}

GPtrArray *gf_commands_load_records(const GfSlurmClient *client, GfCluster *cluster, GError **error)
{
    return !cluster->has_nodes || load_nodes(client, cluster, error)
               ? add_jobs(client, cluster, NULL, error)
               : NULL;
}

GfCluster *gf_commands_query(GfSlurmClient *client, GError **error)
{
    g_autoptr(GfCluster) cluster = gf_record_new(&gf_cluster_type);
    g_autoptr(GHashTable) settings = gf_commands_load_settings(client, cluster, error);
    g_autoptr(GPtrArray) jobs = settings ? gf_commands_load_records(client, cluster, error) : NULL;
    return jobs ? g_steal_pointer(&cluster) : NULL;
}

GfCluster *gf_commands_query_jobs(GfSlurmClient *client, const GArray *jobs, GError **error)
{
    g_autoptr(GfCluster) cluster = gf_record_new(&gf_cluster_type);
    g_autoptr(GHashTable) settings = gf_commands_load_settings(client, cluster, error);
    g_autoptr(GPtrArray) all = settings ? add_jobs(client, cluster, jobs, error) : NULL;
    cluster->has_nodes = FALSE;
    return all ? g_steal_pointer(&cluster) : NULL;
}
