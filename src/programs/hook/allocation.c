#include "programs/hook/allocation.h"

#include "base/base.h"
#include "base/numbers.h"
#include "base/text.h"
#include "conf/slurmd-line.h"
#include "fence/survey.h"
#include "model/hostlist.h"
#include "slurm/slurm-helper.h"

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

static GArray *ask_controller(const GfGpuList *gpu_list, gint64 job, GError **error)
{
    g_autoptr(GArray) jobs = gf_numbers_new();
    gf_numbers_add(jobs, job);
    g_autoptr(GfCluster) cluster = gf_slurm_helper_query_jobs(jobs, error);
    if (!cluster)
        return NULL;
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(cluster);
    GArray *indexes = gf_gpu_list_indexes_of_job(gpu_list, index, job);
    if (!indexes)
        gf_fail(error, "the controller does not say which GPUs it has");
    return indexes;
}

static GArray *read_indexes(const GfGpuList *gpu_list, gint64 job, gboolean in_prolog,
                            GError **error)
{
    const char *list = g_getenv("SLURM_JOB_GPUS");
    /* Of a job that has GPUs of two types, the variable lists only the last type's. */
    if (!in_prolog || may_be_for_another_node() || (list && gpu_list->is_mixed))
        return ask_controller(gpu_list, job, error);
    GArray *indexes = list && *list ? gf_numbers_parse(list) : gf_numbers_new();
    if (!indexes)
        gf_fail(error, "SLURM_JOB_GPUS=%s is no list of numbers", list);
    return indexes;
}

/* From 26.05 a dynamic node's slurmd detects its Gres, and tells only the controller. */
static GfGpuList *survey_with_controller(const GfGpuList *former)
{
    g_autoptr(GfCluster) cluster = gf_slurm_helper_ask(&gf_cluster_type, former->conf,
                                                       CONTROLLER_PATIENCE, "cluster", NULL, NULL);
    for (guint i = 0; cluster && i < cluster->nodes->len; i++) {
        const GfNodeState *node = cluster->nodes->pdata[i];
        if (g_str_equal(node->name, former->node))
            return gf_survey_gpu_list(former->conf, node->name, node->gres ? node->gres : "");
    }
    return NULL;
}

void gf_allocation_ensure_gpu_list(GfLocalJob *job)
{
    GfGpuList *gpu_list = !job->gpu_list               ? gf_survey_gpu_list(NULL, job->node, NULL)
                          : job->gpu_list->awaits_gres ? survey_with_controller(job->gpu_list)
                                                       : NULL;
    if (!gpu_list)
        return;
    gf_gpu_list_free(job->gpu_list);
    job->gpu_list = gpu_list;
    gf_gpu_list_write(gpu_list);
}

GPtrArray *gf_allocation_read(GfLocalJob *job, gboolean in_prolog, GError **error)
{
    gf_allocation_ensure_gpu_list(job);
    const GfGpuList *gpu_list = job->gpu_list;
    if (gf_gpu_list_is_outdated(gpu_list))
        gf_local_job_notice(job, "gres.conf has changed since slurmd started. The fence goes by "
                                 "the former list of GPUs until slurmd is restarted; before Slurm "
                                 "23.11, `scontrol reconfigure` is not enough");
    if (gpu_list->awaits_gres) {
        gf_fail(error, "the controller has not said which GPUs this dynamic node has");
        return NULL;
    }
    if (gpu_list->doubt) {
        gf_fail(error, "%s", gpu_list->doubt);
        return NULL;
    }
    g_autoptr(GArray) indexes = gpu_list->cards->len > 0 || g_getenv("SLURM_JOB_GPUS")
                                    ? read_indexes(gpu_list, job->id, in_prolog, error)
                                    : gf_numbers_new();
    GPtrArray *cards = indexes ? gf_gpu_list_pick(gpu_list, indexes) : NULL;
    if (indexes && !cards)
        gf_fail(error, "Slurm gave it a GPU that had no device file when slurmd started");
    return cards;
}

GfGpuList *gf_allocation_survey_slurmd(gint64 pid)
{
    g_auto(GfSlurmdLine) line = gf_slurmd_line_read("", pid);
    /* A dynamic node goes by its whole host name. */
    const char *node = line.is_dynamic && !line.node ? g_get_host_name() : line.node;
    GfGpuList *gpu_list = gf_survey_gpu_list(NULL, node, line.gres);
    gpu_list->awaits_gres =
        line.is_dynamic && gpu_list->cards->len > 0 && !(line.gres && strstr(line.gres, "gpu:"));
    return gpu_list;
}
