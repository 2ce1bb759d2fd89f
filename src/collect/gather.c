#include "collect/gather.h"

#include "base/text.h"
#include "collect/remote.h"
#include "collect/visits.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/source-pool.h"

#define MAX_KNOWN_FILES 256
#define MAX_NAME 200

static void append_export(GString *script, const char *name, const char *value)
{
    g_autofree char *quoted = value ? g_shell_quote(value) : NULL;
    if (quoted)
        g_string_append_printf(script, "export %s=%s; ", name, quoted);
}

static char *write_script(const GfSnapshot *cluster_snapshot, const GfCollectOptions *request,
                          guint timeout)
{
    g_autoptr(GString) arguments = g_string_new(NULL);
    g_string_printf(arguments, "check --timeout=%u%s --answer=-", request->timeout,
                    request->allow_bpf ? "" : " --no-bpf");
    for (guint i = 0; i < MIN(cluster_snapshot->sources->len, MAX_KNOWN_FILES); i++) {
        g_autofree char *digest = gf_source_digest(cluster_snapshot->sources->pdata[i]);
        g_string_append_printf(arguments, ",%s", digest);
    }
    g_autofree char *release =
        cluster_snapshot->release ? g_shell_quote(cluster_snapshot->release) : NULL;
    if (gf_release_parse(cluster_snapshot->release) != GF_RELEASE_UNKNOWN)
        g_string_append_printf(arguments, " --slurm-version=%s", release);

    GString *script = g_string_new(NULL);
    const GfSource *conf = cluster_snapshot->config->files[GF_ROLE_SLURM].source;
    g_autofree char *path =
        conf ? g_canonicalize_filename(conf->path, cluster_snapshot->directory) : NULL;
    append_export(script, GF_ASKERS_CONF, path);
    append_export(script, GF_ASKERS_PLUGINS,
                  cluster_snapshot->cluster ? cluster_snapshot->cluster->plugin_dir : NULL);
    g_autofree char *command = gf_remote_script(arguments->str, timeout + 1);
    return g_string_free(g_string_append(script, command), FALSE);
}

/* Before 23.02 the controller does not list a cloud node while it is powered down. */
static gboolean has_no_machine(const GfSnapshot *cluster_snapshot, const GfClusterIndex *index,
                               const char *name)
{
    const GfNodeState *state = gf_cluster_node(index, name);
    if (state)
        return gf_node_state_has(state, "POWERED_DOWN,FUTURE");
    const GfPair *declared =
        gf_node_spec_find(gf_config_node(cluster_snapshot->config, name)->spec, "State");
    return cluster_snapshot->cluster && cluster_snapshot->cluster->has_nodes &&
           gf_text_list_has("CLOUD,FUTURE", declared ? declared->value : "");
}

static GPtrArray *list_gpu_nodes(const GfSnapshot *cluster_snapshot, GError **error)
{
    g_autoptr(GPtrArray) borrowed = gf_snapshot_gpu_nodes(cluster_snapshot);
    if (borrowed->len == 0) {
        gf_fail(error, "--nodes all: neither slurm.conf nor the controller has a node with GPUs");
        return NULL;
    }
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(cluster_snapshot->cluster);
    g_autoptr(GPtrArray) names = gf_strings_new();
    GF_FOREACH (const char, name, borrowed)
        if (!has_no_machine(cluster_snapshot, index, name))
            g_ptr_array_add(names, g_strdup(name));
    if (names->len > 0)
        return g_steal_pointer(&names);
    gf_fail(error, "--nodes all: every node with GPUs is powered down");
    return NULL;
}

/* Each once, in natural order. */
static GPtrArray *list_nodes(const GfSnapshot *cluster_snapshot, const char *list, GError **error)
{
    g_autoptr(GPtrArray) names = g_ascii_strcasecmp(list, "all") == 0
                                     ? list_gpu_nodes(cluster_snapshot, error)
                                     : gf_hostlist_expand(list, error);
    if (!names || (names->len == 0 && !gf_fail(error, "--nodes takes a host list, or all")))
        return NULL;
    g_autofree char *sorted = gf_hostlist_fold_sorted(names);
    return gf_hostlist_expand(sorted, error);
}

/*
 * A job that ran when its node was looked at, and has ended since, left nothing over. `before` and
 * `after` are the controller's records from both sides of that moment.
 */
static void drop_ended_jobs(GfMachine *machine, const GfClusterIndex *before,
                            const GfClusterIndex *after)
{
    for (guint i = machine->holders->len; i-- > 0;) {
        const GfProcess *holder = machine->holders->pdata[i];
        const GfJob *was = gf_cluster_job(before, holder->job);
        const GfJob *is = gf_cluster_job(after, holder->job);
        gboolean has_run =
            was && was->state != GF_JOB_PENDING
                ? gf_job_is_active(was) || (was->state == GF_JOB_COMPLETING && !holder->blocked)
                : is || was;
        gboolean is_rerun = was && is && gf_job_is_active(was) && was->started != is->started;
        if (is_rerun || (has_run && !(is && gf_job_is_active(is))))
            g_ptr_array_remove_index(machine->holders, i);
    }
}

static void take_answers(const GfVisits *visits, const GPtrArray *nodes, guint timeout,
                         GPtrArray *snapshots)
{
    GfSnapshot *cluster_snapshot = snapshots->pdata[0];
    cluster_snapshot->absences = g_ptr_array_new_with_free_func(gf_absence_free);
    GF_FOREACH (const char, node, nodes) {
        GfVisit *visit = gf_visits_find(visits, node);
        const char *own_name = visit->snapshot ? visit->snapshot->machine->node : NULL;
        if (own_name) {
            visit->cause = GF_ABSENT_OTHER;
            gf_replace(&visit->detail, g_strdup_printf("it answers as %.*s", MAX_NAME, own_name));
        }
        if (g_strcmp0(own_name, node) == 0) {
            g_ptr_array_add(snapshots, g_steal_pointer(&visit->snapshot));
            continue;
        }
        GfAbsence *absence = gf_record_append(cluster_snapshot->absences, &gf_absence_type);
        absence->node = g_strdup(node);
        absence->cause = visit->cause;
        absence->detail = visit->cause == GF_ABSENT_SLOW
                              ? g_strdup_printf("no answer in %u s", timeout)
                              : g_strdup(visit->detail ? visit->detail : "it printed nothing");
    }
}

GPtrArray *gf_gather(const GfCollectOptions *request, const GfGathering *gathering, GError **error)
{
    g_autoptr(GfSnapshot) before = gf_collect_cluster(request, error);
    g_autoptr(GPtrArray) nodes = before ? list_nodes(before, gathering->nodes, error) : NULL;
    if (!nodes)
        return NULL;
    g_autofree char *script = write_script(before, request, gathering->timeout);
    g_autoptr(GfVisits) visits = gf_visits_make(before, nodes, script, gathering, error);
    if (!visits)
        return NULL;
    char *notice = request->notices ? gf_visits_notice(visits) : NULL;
    if (notice)
        g_ptr_array_add(request->notices, notice);

    GfSnapshot *cluster_snapshot = before;
    g_autoptr(GfCluster) former = g_steal_pointer(&cluster_snapshot->cluster);
    /* With one side missing, a job that has just ended could not be told from a leftover. */
    if (former)
        gf_collect_records(cluster_snapshot, request);
    GPtrArray *snapshots = g_ptr_array_new_with_free_func(gf_snapshot_free);
    g_ptr_array_add(snapshots, g_steal_pointer(&before));
    take_answers(visits, nodes, gathering->timeout, snapshots);

    g_autoptr(GfClusterIndex) earlier = gf_cluster_index_new(former);
    g_autoptr(GfClusterIndex) later = gf_cluster_index_new(cluster_snapshot->cluster);
    for (guint i = 1; cluster_snapshot->cluster && i < snapshots->len; i++)
        drop_ended_jobs(((GfSnapshot *)snapshots->pdata[i])->machine, earlier, later);
    return snapshots;
}
