#include "slurm/slurm-helper.h"

#include "base/numbers.h"
#include "base/text.h"
#include "host/command.h"
#include "host/programs.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Short, as a job's start may wait for it. */
#define JOB_TIMEOUT 3
/* Longer than libslurm waits, so that a helper that works alone outlasts an outage. */
#define LONE_TIMEOUT 600

static gboolean check_exit(const GfCommandResult *result, guint timeout, const char *advice,
                           GError **error)
{
    if (WIFSIGNALED(result->status) && WTERMSIG(result->status) == SIGALRM)
        return gf_fail(error, "the controller did not answer within %u s%s", timeout, advice);
    return result->status == 0 ||
           gf_fail(error, "the controller could not be asked: %s",
                   *result->complaint ? result->complaint : GF_SLURM_HELPER " failed");
}

static GPtrArray *build_command(const char *conf, guint timeout, const char *verb,
                                const GArray *jobs, GError **error)
{
    g_autoptr(GPtrArray) words = gf_strings_new();
    g_ptr_array_add(words, gf_program_find(GF_SLURM_HELPER));
    if (!words->pdata[0]) {
        gf_fail(error, "the controller was not asked, as " GF_SLURM_HELPER
                       " is not installed: it is in the package "
                       "gpufence-slurm, and is built where Slurm's headers are present");
        return NULL;
    }
    g_ptr_array_add(words, g_strdup_printf("%u", timeout));
    g_ptr_array_add(words, g_strdup(conf ? conf : ""));
    g_ptr_array_add(words, g_strdup(verb));
    for (guint i = 0; jobs && i < jobs->len; i++)
        g_ptr_array_add(words, g_strdup_printf("%" PRId64, gf_numbers_at(jobs, i)));
    g_ptr_array_add(words, NULL);
    return g_steal_pointer(&words);
}

char *gf_slurm_helper_run(const char *conf, guint timeout, const char *verb, const GArray *jobs,
                          GError **error)
{
    g_autoptr(GPtrArray) words = build_command(conf, timeout, verb, jobs, error);
    g_auto(GfCommandResult) result = {0};
    if (!words || !gf_command_run((const char *const *)words->pdata, NULL, &result, error) ||
        !check_exit(&result, timeout, jobs ? "" : " (see --timeout)", error))
        return NULL;
    return g_steal_pointer(&result.output);
}

char *gf_slurm_helper_command(const char *verb, const GArray *jobs, GError **error)
{
    return gf_slurm_helper_run(NULL, JOB_TIMEOUT, verb, jobs, error);
}

gpointer gf_slurm_helper_ask(const GfRecordType *type, const char *conf, guint timeout,
                             const char *verb, const GArray *jobs, GError **error)
{
    g_autofree char *output = gf_slurm_helper_run(conf, timeout, verb, jobs, error);
    if (!output)
        return NULL;
    g_autoptr(json_t) answer = json_loads(output, 0, NULL);
    gpointer record = gf_record_from_json(type, answer, error);
    if (!record)
        g_prefix_error(error, GF_SLURM_HELPER " gave an answer that cannot be read: ");
    return record;
}

GfCluster *gf_slurm_helper_query_jobs(const GArray *jobs, GError **error)
{
    return gf_slurm_helper_ask(&gf_cluster_type, NULL, JOB_TIMEOUT, "jobs", jobs, error);
}

GfCluster *gf_slurm_helper_query_node(const char *node, const GArray *jobs, GError **error)
{
    g_setenv("SLURMD_NODENAME", node, TRUE);
    return gf_slurm_helper_ask(&gf_cluster_type, NULL, JOB_TIMEOUT, "node", jobs, error);
}

void gf_slurm_helper_start(const char *verb, const GArray *jobs)
{
    g_autoptr(GPtrArray) words = build_command(NULL, LONE_TIMEOUT, verb, jobs, NULL);
    if (words)
        g_spawn_async("/", (char **)words->pdata, NULL,
                      G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, gf_program_detach,
                      NULL, NULL, NULL);
}
