#include "slurm/controller.h"

#include "base/numbers.h"
#include "base/packed.h"
#include "slurm/slurm-helper.h"

static gpointer parse_answer(const GfRecordType *type, const char *output, GError **error)
{
    if (!output)
        return NULL;
    g_autoptr(json_t) answer = json_loads(output, 0, NULL);
    gpointer record = gf_record_from_json(type, answer, error);
    if (!record)
        g_prefix_error(error, GF_SLURM_HELPER " gave an answer that cannot be read: ");
    return record;
}

GfCluster *gf_controller_query(const char *conf, guint timeout, GError **error)
{
    g_autofree char *output = gf_slurm_helper_run(conf, timeout, "cluster", NULL, error);
    return parse_answer(&gf_cluster_type, output, error);
}

GfCluster *gf_controller_query_packed(const char *conf, guint timeout, GError **error)
{
    g_autofree char *output = gf_slurm_helper_run(conf, timeout, "packed", NULL, error);
    GfCluster *cluster = output ? gf_record_unpack(&gf_cluster_type, output, error) : NULL;
    if (output && !cluster)
        g_prefix_error(error, GF_SLURM_HELPER " gave an answer that cannot be read: ");
    return cluster;
}

GfQueueState *gf_controller_query_queue(const char *conf, guint timeout, gint64 job, gint64 task,
                                        GError **error)
{
    g_autoptr(GArray) numbers = gf_numbers_new();
    gf_numbers_add(numbers, job);
    if (task != GF_UNKNOWN)
        gf_numbers_add(numbers, task);
    g_autofree char *output = gf_slurm_helper_run(conf, timeout, "pending", numbers, error);
    return parse_answer(&gf_queue_state_type, output, error);
}

GfCluster *gf_controller_query_jobs(const GArray *jobs, GError **error)
{
    g_autofree char *output = gf_slurm_helper_command("jobs", jobs, error);
    return parse_answer(&gf_cluster_type, output, error);
}
