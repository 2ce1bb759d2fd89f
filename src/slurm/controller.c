#include "slurm/controller.h"

#include "slurm/slurm-helper.h"

static GfCluster *parse_answer(const char *output, GError **error)
{
    if (!output)
        return NULL;
    g_autoptr(json_t) answer = json_loads(output, 0, NULL);
    GfCluster *cluster = gf_record_from_json(&gf_cluster_type, answer, error);
    if (!cluster)
        g_prefix_error(error, GF_SLURM_HELPER " gave an answer that cannot be read: ");
    return cluster;
}

GfCluster *gf_controller_query(const char *conf, guint timeout, GError **error)
{
    g_autofree char *output = gf_slurm_helper_run(conf, timeout, "cluster", NULL, error);
    return parse_answer(output, error);
}

GfCluster *gf_controller_query_jobs(const GArray *jobs, GError **error)
{
    g_autofree char *output = gf_slurm_helper_command("jobs", jobs, error);
    return parse_answer(output, error);
}
