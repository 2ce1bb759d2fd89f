#include "programs/gpufence/trials.h"

#include "base/text.h"
#include "collect/collect.h"
#include "collect/remote.h"
#include "host/command.h"
#include "model/gres.h"
#include "model/node/node-view.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define NODES_AT_ONCE 16
#define CONTROLLER_TIMEOUT 10
#define JOB_SECONDS 100
/* A prolog may test the GPUs. */
#define PROLOG_SECONDS 600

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

static char *explain_silence(const GfUnattended *result)
{
    if (result->is_late || result->exit_code == GF_REMOTE_KILLED)
        return g_strdup("the job did not answer in time");
    g_autofree char *complaint = gf_command_first_complaint(result->complaints->str);
    return g_strdup(*complaint ? complaint : "the job printed nothing");
}

static GfTrial *run_trial(const GfNodeState *node, const char *request,
                          const GfTrialOptions *options)
{
    g_autofree char *gres =
        g_str_equal(request, "none") ? NULL : g_strconcat("--gres=", request, NULL);
    GfRemoteJob job = {node,           "gpufence-prove", options->partition, gres,
                       options->extra, options->wait,    PROLOG_SECONDS,     JOB_SECONDS};
    g_autofree char *script = gf_remote_script("prove --inside", JOB_SECONDS);
    g_auto(GfUnattended) result = {0};
    g_autoptr(GError) error = NULL;
    gboolean has_run = node->available && gf_remote_srun(&job, script, &result, &error);
    GfTrial *trial = has_run ? parse_output(result.output->str) : NULL;
    if (!trial) {
        trial = gf_record_new(&gf_trial_type);
        trial->failure = has_run ? explain_silence(&result)
                                 : g_strdup(error ? error->message : "the node is down or drained");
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
