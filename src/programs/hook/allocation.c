#include "programs/hook/allocation.h"

#include "base/base.h"
#include "base/numbers.h"
#include "base/text.h"
#include "conf/slurmd-line.h"
#include "fence/survey.h"
#include "model/hostlist.h"
#include "slurm/controller.h"

#include <string.h>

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

GfRoster *gf_allocation_survey_slurmd(gint64 pid)
{
    g_auto(GfSlurmdLine) line = gf_slurmd_line_read("", pid);
    /* A dynamic node goes by its whole host name. */
    const char *node = line.is_dynamic && !line.node ? g_get_host_name() : line.node;
    GfRoster *roster = gf_survey_roster(NULL, node, line.gres);
    roster->awaits_gres =
        line.is_dynamic && roster->cards->len > 0 && !(line.gres && strstr(line.gres, "gpu:"));
    return roster;
}
