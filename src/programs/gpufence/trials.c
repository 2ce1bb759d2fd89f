#include "programs/gpufence/trials.h"

#include "base/text.h"
#include "collect/collect.h"
#include "host/command.h"
#include "model/gres.h"
#include "model/node/node-view.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define NODES_AT_ONCE 16
#define CONTROLLER_TIMEOUT 10

typedef struct {
    const GfNodeState *node;
    GPtrArray *trials;
} Round;

/* A device that the kernel lets us at counts, whatever its driver then makes of it. */
static gboolean can_open(const char *path)
{
    int device = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (device < 0 && errno == EACCES)
        device = open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (device < 0)
        return errno != EPERM && errno != EACCES && errno != ENOENT;
    close(device);
    return TRUE;
}

GfTrial *gf_trial_observe(const GfSettings *settings)
{
    GfTrial *trial = gf_record_new(&gf_trial_type);
    trial->job = gf_text_number(g_getenv("SLURM_JOB_ID"));
    GfCollectOptions request = {.timeout = CONTROLLER_TIMEOUT, .only_gpus = TRUE};
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) snapshots = gf_collect(&request, &error);
    if (!snapshots) {
        trial->failure = g_strdup(error->message);
        return trial;
    }
    GfSnapshot *snapshot = snapshots->pdata[0];
    snapshot->settings = gf_record_copy(&gf_settings_type, settings);
    /* PrivateData never hides a job from its own user. */
    if (snapshot->cluster)
        snapshot->cluster->jobs_hidden = FALSE;
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GfNodeView) view = gf_node_view_new(snapshot, index);
    const GfJob *job = gf_cluster_job(index, trial->job);
    trial->failure = g_strdup(view->owners_doubt);
    if (!trial->failure && (!job || view->gpus->len == 0))
        trial->failure = g_strdup(job ? "the node shows no GPU" : "this is not inside a job");

    GF_FOREACH (const GfGpuUse, use, view->gpus) {
        if (g_ptr_array_find(use->owners, job, NULL))
            g_ptr_array_add(trial->allocated, g_strdup(use->gpu->device));
        if (!use->set_aside && can_open(use->gpu->device))
            g_ptr_array_add(trial->reachable, g_strdup(use->gpu->device));
    }
    return trial;
}

static GPtrArray *build_command(const GfNodeState *node, const char *request,
                                const GfTrialOptions *options)
{
    GPtrArray *words = gf_text_words("srun --quiet --job-name=gpufence-prove --nodes=1 --ntasks=1 "
                                     "--time=2 --chdir=/ --input=none",
                                     " ");
    g_autofree char *partitions = gf_strings_join(node->partitions, ",");
    g_ptr_array_add(words, g_strconcat("--nodelist=", node->name, NULL));
    g_ptr_array_add(words, g_strdup_printf("--immediate=%u", options->wait));
    if (options->partition || *partitions)
        g_ptr_array_add(
            words, g_strconcat("--partition=", options->partition ? options->partition : partitions,
                               NULL));
    if (!g_str_equal(request, "none"))
        g_ptr_array_add(words, g_strconcat("--gres=", request, NULL));
    for (const char *const *option = options->extra; option && *option; option++)
        g_ptr_array_add(words, g_strdup(*option));
    g_ptr_array_add(words, g_file_read_link("/proc/self/exe", NULL));
    g_ptr_array_extend_and_steal(words, gf_text_words("prove --inside", " "));
    g_ptr_array_add(words, NULL);
    return words;
}

/* From inside a job, srun would start a step of that job. */
static char **environment_outside_jobs(void)
{
    char **variables = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if ((g_str_has_prefix(*name, "SLURM") || g_str_has_prefix(*name, "SRUN_")) &&
            !g_str_has_prefix(*name, "SLURM_CONF"))
            variables = g_environ_unsetenv(variables, *name);
    return variables;
}

/* A site's TaskProlog may print lines of its own. */
static GfTrial *parse_output(const char *output)
{
    g_autoptr(GPtrArray) lines = gf_text_words(output, "\n");
    GF_FOREACH (const char, line, lines) {
        g_autoptr(json_t) object = json_loads(line, 0, NULL);
        if (json_object_get(object, "reachable"))
            return gf_record_from_json(&gf_trial_type, object, NULL);
    }
    return NULL;
}

static GfTrial *run_trial(const GfNodeState *node, const char *request,
                          const GfTrialOptions *options)
{
    g_autoptr(GPtrArray) words = build_command(node, request, options);
    g_auto(GStrv) variables = environment_outside_jobs();
    g_auto(GfCommandResult) result = {0};
    g_autoptr(GError) error = NULL;
    if (node->available)
        gf_command_run((const char *const *)words->pdata, variables, &result, &error);
    GfTrial *trial = parse_output(result.output);
    if (!trial) {
        const char *cause = error ? error->message : "the node is down or drained";
        if (result.complaint)
            cause = *g_strchomp(result.complaint) ? result.complaint : "the job printed nothing";
        trial = gf_record_new(&gf_trial_type);
        trial->failure = g_strdup(cause);
    }
    gf_replace(&trial->node, g_strdup(node->name));
    gf_replace(&trial->request, g_strdup(request));
    return trial;
}

static void run_round(gpointer data, gpointer options)
{
    static const struct {
        const char *request, *name;
        gint64 least;
    } jobs[] = {
        {"none", "gpu", 0}, {"gpu:1", "gpu", 1}, {"gpu:2", "gpu", 2}, {"shard:1", "shard", 1}};
    const Round *round = data;
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        if (gf_gres_count_in(round->node->gres, jobs[i].name) >= jobs[i].least)
            g_ptr_array_add(round->trials, run_trial(round->node, jobs[i].request, options));
}

GPtrArray *gf_trials_run(const GPtrArray *nodes, const GfTrialOptions *options)
{
    g_autofree Round *rounds = g_new0(Round, nodes->len);
    GThreadPool *pool = g_thread_pool_new(run_round, (gpointer)options, NODES_AT_ONCE, FALSE, NULL);
    GF_FOREACH (const GfNodeState, node, nodes) {
        rounds[node_index] = (Round){node, g_ptr_array_new()};
        g_thread_pool_push(pool, &rounds[node_index], NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);

    GPtrArray *trials = g_ptr_array_new_with_free_func(gf_trial_free);
    for (guint i = 0; i < nodes->len; i++)
        g_ptr_array_extend_and_steal(trials, rounds[i].trials);
    return trials;
}
