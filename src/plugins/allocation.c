#include "plugins/allocation.h"

#include "collect/controller.h"
#include "collect/file.h"
#include "fence/survey.h"
#include "model/base.h"
#include "model/hostlist.h"
#include "model/numbers.h"
#include "model/text.h"

#include <getopt.h>

#define MAX_COMMAND_LINE 65536
#define CONTROLLER_PATIENCE 3

/*
 * Without PrologFlags=Alloc, a step on some of a job's nodes starts the prolog there. slurmd then
 * takes its place in the step for its place in the job, and names another node's GPUs.
 */
static gboolean may_be_for_another_node(void)
{
    const char *list = g_getenv("SLURM_JOB_NODELIST");
    gint64 count = gf_text_number(g_getenv("SLURM_JOB_NUM_NODES"));
    if (count <= 1)
        return FALSE;
    g_autoptr(GPtrArray) nodes = gf_hostlist_names(list ? list : g_getenv("SLURM_NODELIST"));
    g_autofree char *as_given = gf_hostlist_fold(nodes), *sorted = gf_hostlist_fold_sorted(nodes);
    return nodes->len != count || !g_str_equal(as_given, sorted);
}

static GArray *ask_controller(const GfRoster *roster, gint64 job, GError **error)
{
    g_autoptr(GArray) jobs = gf_numbers_new();
    gf_numbers_add(jobs, job);
    g_autoptr(GfCluster) cluster = gf_controller_query_jobs(jobs, error);
    if (!cluster)
        return NULL;
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(cluster);
    GArray *indexes = gf_roster_indexes_of_job(roster, index, job);
    if (!indexes)
        gf_fail(error, "the controller does not say which GPUs it has");
    return indexes;
}

static GArray *read_indexes(const GfRoster *roster, gint64 job, gboolean in_prolog, GError **error)
{
    const char *list = g_getenv("SLURM_JOB_GPUS");
    /* Of a job that has GPUs of two types, the variable lists only the last type's. */
    if (!in_prolog || may_be_for_another_node() || (list && roster->is_mixed))
        return ask_controller(roster, job, error);
    GArray *indexes = list && *list ? gf_numbers_parse(list) : gf_numbers_new();
    if (!indexes)
        gf_fail(error, "SLURM_JOB_GPUS=%s is no list of numbers", list);
    return indexes;
}

/* From 26.05 a dynamic node's slurmd detects its Gres, and tells only the controller. */
static GfRoster *survey_with_controller(const GfRoster *former)
{
    g_autoptr(GfCluster) cluster = gf_controller_query(former->conf, CONTROLLER_PATIENCE, NULL);
    for (guint i = 0; cluster && i < cluster->nodes->len; i++) {
        const GfNodeState *node = cluster->nodes->pdata[i];
        if (g_str_equal(node->name, former->node))
            return gf_survey_roster(former->conf, node->name, node->gres ? node->gres : "");
    }
    return NULL;
}

void gf_allocation_ensure_roster(GfLocalJob *job)
{
    GfRoster *roster = !job->roster               ? gf_survey_roster(NULL, job->node, NULL)
                       : job->roster->awaits_gres ? survey_with_controller(job->roster)
                                                  : NULL;
    if (!roster)
        return;
    gf_roster_free(job->roster);
    job->roster = roster;
    gf_roster_write(roster);
}

GPtrArray *gf_allocation_read(GfLocalJob *job, gboolean in_prolog, GError **error)
{
    gf_allocation_ensure_roster(job);
    const GfRoster *roster = job->roster;
    if (gf_roster_is_outdated(roster))
        gf_local_job_notice(job, "gres.conf has changed since slurmd started. The fence goes by "
                                 "the former list of GPUs until slurmd is restarted; before Slurm "
                                 "23.11, `scontrol reconfigure` is not enough");
    if (roster->awaits_gres) {
        gf_fail(error, "the controller has not said which GPUs this dynamic node has");
        return NULL;
    }
    if (roster->doubt) {
        gf_fail(error, "%s", roster->doubt);
        return NULL;
    }
    g_autoptr(GArray) indexes = roster->cards->len > 0 || g_getenv("SLURM_JOB_GPUS")
                                    ? read_indexes(roster, job->id, in_prolog, error)
                                    : gf_numbers_new();
    GPtrArray *cards = indexes ? gf_roster_pick(roster, indexes) : NULL;
    if (indexes && !cards)
        gf_fail(error, "Slurm gave it a GPU that had no device file when slurmd started");
    return cards;
}

/* Of `slurmd --conf "Feature=a Gres=gpu:8"`. */
static char *find_gres(const char *conf)
{
    g_autoptr(GPtrArray) pairs = gf_text_words(conf, " \t");
    GF_FOREACH (const char, pair, pairs)
        if (g_ascii_strncasecmp(pair, "Gres=", strlen("Gres=")) == 0)
            return g_strdup(pair + strlen("Gres="));
    return NULL;
}

GfRoster *gf_allocation_survey_slurmd(gint64 pid)
{
    gsize length = 0;
    g_autofree char *path = g_strdup_printf("/proc/%" PRId64 "/cmdline", pid);
    g_autofree char *line = gf_file_read_start(path, MAX_COMMAND_LINE, &length, NULL);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (gsize at = 0; at < length; at += strlen(line + at) + 1)
        g_ptr_array_add(words, line + at);

    static const struct option long_options[] = {{"conf", required_argument, NULL, 'Z' + 1}, {0}};
    const char *node = NULL, *conf = NULL;
    gboolean is_dynamic = FALSE;
    int option;
    opterr = 0;
    while (words->len > 0 && (option = getopt_long((int)words->len, (char **)words->pdata,
                                                   "d:f:F::L:n:N:Z", long_options, NULL)) != -1) {
        if (option == 'N')
            node = optarg;
        else if (option == long_options[0].val)
            conf = optarg;
        is_dynamic |= option == 'Z';
    }
    /* A dynamic node goes by its whole host name. */
    if (is_dynamic && !node)
        node = g_get_host_name();
    g_autofree char *gres = find_gres(conf);
    GfRoster *roster = gf_survey_roster(NULL, node, gres);
    roster->awaits_gres = is_dynamic && roster->cards->len > 0 && !(gres && strstr(gres, "gpu:"));
    return roster;
}
