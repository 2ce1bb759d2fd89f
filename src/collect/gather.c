#include "collect/gather.h"

#include "base/text.h"
#include "collect/clush.h"
#include "model/answer.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/source-pool.h"

#include <string.h>

#define PROGRESS "asking the nodes"
#define SSH_FAILED 255
#define KILLED 137
#define MAX_KNOWN_FILES 256
#define MAX_DETAIL 200

typedef struct {
    GfSnapshot *snapshot; /* its answer */
    GfAbsenceCause cause; /* why there is none, */
    char *detail;         /* in its own words */
    gboolean is_done;
} Host;

typedef struct {
    const GfGathering *gathering;
    GHashTable *hosts; /* by name */
    GHashTable *pool;
    guint done;
} Sweep;

static void host_free(gpointer data)
{
    Host *host = data;
    gf_snapshot_free(host->snapshot);
    g_free(host->detail);
    g_free(host);
}

/* Without the host's name, so that many hosts' reasons fold. */
static void note_detail(Host *host, const char *name, const char *text)
{
    g_autofree char *start = g_strndup(text, MAX_DETAIL);
    g_auto(GStrv) words = g_strsplit(g_strstrip(start), " ", -1);
    for (char **word = words; *word; word++)
        if (g_str_has_prefix(*word, name) && gf_text_list_has(":", *word + strlen(name)))
            gf_replace(word, g_strdup("HOST:"));
        else if (g_str_equal(*word, name))
            gf_replace(word, g_strdup("HOST"));
    if (*start)
        gf_replace(&host->detail, g_strjoinv(" ", words));
}

static void hear(const char *name, GfClushNews news, const char *text, gpointer data)
{
    Sweep *sweep = data;
    Host *host = g_hash_table_lookup(sweep->hosts, name);
    if (!host || host->snapshot)
        return;
    g_autoptr(GError) error = NULL;
    if (news == GF_CLUSH_OUTPUT && gf_snapshot_recognize(text)) {
        host->snapshot = gf_answer_parse(text, sweep->pool, &host->cause, &error);
        note_detail(host, name, error ? error->message : "");
    } else if (host->is_done && news != GF_CLUSH_COMPLAINT) {
        return;
    } else if (news == GF_CLUSH_TIMED_OUT) {
        host->cause = GF_ABSENT_SLOW;
    } else if (news == GF_CLUSH_FAILED) {
        gint64 status = gf_text_number(text);
        host->cause = status == SSH_FAILED ? GF_ABSENT_DOWN
                      : status == KILLED   ? GF_ABSENT_SLOW
                                           : GF_ABSENT_FAILED;
    } else {
        /* A login's banner, until it turns out to be all that there is. */
        if (!host->is_done && (news == GF_CLUSH_COMPLAINT || !host->detail))
            note_detail(host, name, text);
        return;
    }
    sweep->done += !host->is_done;
    host->is_done = TRUE;
    sweep->gathering->progress(PROGRESS, sweep->done, g_hash_table_size(sweep->hosts));
}

/* ssh's PATH is short, and nodes most often have gpufence where this machine has it. */
static char *write_script(const GfSnapshot *cluster_snapshot, const GfCollectOptions *request,
                          guint timeout)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "/usr/bin/");
    g_autofree char *quoted = g_shell_quote(folder);
    GString *script = g_string_new(NULL);
    g_string_printf(
        script, "PATH=$PATH:%s exec timeout -s KILL %u gpufence check --timeout=%u%s --answer=-",
        quoted, timeout + 1, request->timeout, request->allow_bpf ? "" : " --no-bpf");
    for (guint i = 0; i < MIN(cluster_snapshot->sources->len, MAX_KNOWN_FILES); i++) {
        g_autofree char *digest = gf_source_digest(cluster_snapshot->sources->pdata[i]);
        g_string_append_printf(script, ",%s", digest);
    }
    g_autofree char *release =
        cluster_snapshot->release ? g_shell_quote(cluster_snapshot->release) : NULL;
    if (gf_release_parse(cluster_snapshot->release) != GF_RELEASE_UNKNOWN)
        g_string_append_printf(script, " --slurm-version=%s", release);
    return g_string_free(script, FALSE);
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

static const char *host_of(const GfSnapshot *cluster_snapshot, const char *name)
{
    const GfNode *node = gf_config_node(cluster_snapshot->config, name);
    return node ? node->hostname : name;
}

/* Those that have not been heard of. */
static GPtrArray *list_silent(const Sweep *sweep)
{
    GPtrArray *names = g_ptr_array_new();
    GHashTableIter iterator;
    gpointer name, host;
    g_hash_table_iter_init(&iterator, sweep->hosts);
    while (g_hash_table_iter_next(&iterator, &name, &host))
        if (!((const Host *)host)->is_done)
            g_ptr_array_add(names, name);
    return names;
}

static gboolean ask(Sweep *sweep, const char *script, const char *route, GError **error)
{
    const GfGathering *gathering = sweep->gathering;
    g_autoptr(GPtrArray) names = list_silent(sweep);
    g_autofree char *options = g_strconcat(route, gathering->clush_options, NULL);
    GfClush clush = {names, script, options, gathering->timeout, hear, sweep};
    return names->len == 0 || gf_clush_run(&clush, error);
}

static gboolean visit(Sweep *sweep, const GfSnapshot *cluster_snapshot,
                      const GfCollectOptions *request, const GPtrArray *nodes, GError **error)
{
    GF_FOREACH (const char, node, nodes) {
        const char *name = host_of(cluster_snapshot, node);
        if (!gf_clush_takes(name))
            return gf_fail(error, "--nodes: \"%s\" is no host name", name);
        g_hash_table_insert(sweep->hosts, g_strdup(name), g_new0(Host, 1));
    }
    g_autofree char *script = write_script(cluster_snapshot, request, sweep->gathering->timeout);
    sweep->gathering->progress(PROGRESS, 0, g_hash_table_size(sweep->hosts));
    g_autoptr(GError) failure = NULL;
    /* One gateway that is down makes clush give up on all nodes. With a worker it uses none. */
    if (!ask(sweep, script, "", &failure) && strstr(failure->message, "TREE MODE")) {
        g_clear_error(&failure);
        ask(sweep, script, "--worker=ssh ", &failure);
    }
    if (!failure)
        return TRUE;
    if (sweep->done == 0)
        return gf_fail(error, "%s", failure->message);
    g_autoptr(GPtrArray) silent = list_silent(sweep);
    GF_FOREACH (const char, name, silent) {
        Host *host = g_hash_table_lookup(sweep->hosts, name);
        host->cause = GF_ABSENT_DOWN;
        note_detail(host, name, failure->message);
    }
    return TRUE;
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

static void take_answers(Sweep *sweep, const GPtrArray *nodes, GPtrArray *snapshots)
{
    GfSnapshot *cluster_snapshot = snapshots->pdata[0];
    cluster_snapshot->absences = g_ptr_array_new_with_free_func(gf_absence_free);
    GF_FOREACH (const char, node, nodes) {
        Host *host = g_hash_table_lookup(sweep->hosts, host_of(cluster_snapshot, node));
        const char *own_name = host->snapshot ? host->snapshot->machine->node : NULL;
        if (own_name) {
            host->cause = GF_ABSENT_OTHER;
            gf_replace(&host->detail, g_strdup_printf("it answers as %.*s", MAX_DETAIL, own_name));
        }
        if (g_strcmp0(own_name, node) == 0) {
            g_ptr_array_add(snapshots, g_steal_pointer(&host->snapshot));
            continue;
        }
        GfAbsence *absence = gf_record_append(cluster_snapshot->absences, &gf_absence_type);
        absence->node = g_strdup(node);
        absence->cause = host->cause;
        absence->detail = host->cause == GF_ABSENT_SLOW
                              ? g_strdup_printf("no answer in %u s", sweep->gathering->timeout)
                              : g_strdup(host->detail ? host->detail : "it printed nothing");
    }
}

GPtrArray *gf_gather(const GfCollectOptions *request, const GfGathering *gathering, GError **error)
{
    g_autoptr(GfSnapshot) before = gf_collect_cluster(request, error);
    g_autoptr(GPtrArray) nodes = before ? list_nodes(before, gathering->nodes, error) : NULL;
    if (!nodes)
        return NULL;
    g_autoptr(GHashTable) hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, host_free);
    g_autoptr(GHashTable) pool = gf_source_pool_new();
    GF_FOREACH (const GfSource, source, before->sources)
        g_hash_table_insert(pool, gf_source_digest(source),
                            gf_record_copy(&gf_source_type, source));
    Sweep sweep = {gathering, hosts, pool, 0};
    if (!visit(&sweep, before, request, nodes, error))
        return NULL;

    GfSnapshot *cluster_snapshot = before;
    g_autoptr(GfCluster) former = g_steal_pointer(&cluster_snapshot->cluster);
    /* With one side missing, a job that has just ended could not be told from a leftover. */
    if (former)
        gf_collect_records(cluster_snapshot, request);
    GPtrArray *snapshots = g_ptr_array_new_with_free_func(gf_snapshot_free);
    g_ptr_array_add(snapshots, g_steal_pointer(&before));
    take_answers(&sweep, nodes, snapshots);

    g_autoptr(GfClusterIndex) earlier = gf_cluster_index_new(former);
    g_autoptr(GfClusterIndex) later = gf_cluster_index_new(cluster_snapshot->cluster);
    for (guint i = 1; cluster_snapshot->cluster && i < snapshots->len; i++)
        drop_ended_jobs(((GfSnapshot *)snapshots->pdata[i])->machine, earlier, later);
    return snapshots;
}
