#include "slurm/controller.h"

#include "base/numbers.h"
#include "base/packed.h"
#include "host/programs.h"
#include "slurm/commands/query.h"
#include "slurm/slurm-helper.h"

/* Whether Slurm's commands are worth trying after the helper's `failure`. If not, sets `error`. */
static gboolean can_fall_back(const GfSlurmClient *client, const GError *failure, GError **error)
{
    g_autofree char *helper = gf_program_find(GF_SLURM_HELPER);
    g_autofree char *scontrol = g_find_program_in_path("scontrol");
    if (scontrol && g_get_monotonic_time() < client->deadline)
        return TRUE;
    return gf_fail(error, "%s",
                   helper ? failure->message
                          : "the controller was not asked, as scontrol is not in PATH");
}

static GfCluster *query_cluster(const char *conf, guint timeout, gboolean is_packed, GError **error)
{
    g_auto(GfSlurmClient) client;
    gf_slurm_client_init(&client, timeout, g_get_monotonic_time());
    g_autoptr(GError) failure = NULL;
    g_autofree char *packed =
        is_packed ? gf_slurm_helper_run(conf, timeout, "packed", NULL, &failure) : NULL;
    GfCluster *cluster = NULL;
    if (packed)
        cluster = gf_record_unpack(&gf_cluster_type, packed, &failure);
    else if (!is_packed)
        cluster = gf_slurm_helper_ask(&gf_cluster_type, conf, timeout, "cluster", NULL, &failure);
    if (packed && !cluster)
        g_prefix_error(&failure, GF_SLURM_HELPER " gave an answer that cannot be read: ");
    return cluster || !can_fall_back(&client, failure, error) ? cluster
                                                              : gf_commands_query(&client, error);
}

GfCluster *gf_controller_query(const char *conf, guint timeout, GError **error)
{
    return query_cluster(conf, timeout, FALSE, error);
}

GfCluster *gf_controller_query_packed(const char *conf, guint timeout, GError **error)
{
    return query_cluster(conf, timeout, TRUE, error);
}

GfQueueState *gf_controller_query_queue(const char *conf, guint timeout, gint64 job, gint64 task,
                                        GError **error)
{
    g_auto(GfSlurmClient) client;
    gf_slurm_client_init(&client, timeout, g_get_monotonic_time());
    g_autoptr(GArray) numbers = gf_numbers_new();
    gf_numbers_add(numbers, job);
    if (task != GF_UNKNOWN)
        gf_numbers_add(numbers, task);
    g_autoptr(GError) failure = NULL;
    GfQueueState *queue =
        gf_slurm_helper_ask(&gf_queue_state_type, conf, timeout, "pending", numbers, &failure);
    return queue || !can_fall_back(&client, failure, error)
               ? queue
               : gf_commands_query_queue(&client, job, task, error);
}

GfCluster *gf_controller_query_some_jobs(const GArray *jobs, guint timeout, GError **error)
{
    g_auto(GfSlurmClient) client;
    gf_slurm_client_init(&client, timeout, g_get_monotonic_time());
    g_autoptr(GError) failure = NULL;
    GfCluster *cluster =
        gf_slurm_helper_ask(&gf_cluster_type, NULL, timeout, "jobs", jobs, &failure);
    return cluster || !can_fall_back(&client, failure, error)
               ? cluster
               : gf_commands_query_jobs(&client, jobs, error);
}
