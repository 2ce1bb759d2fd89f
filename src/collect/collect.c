#include "collect/collect.h"

#include "base/numbers.h"
#include "base/text.h"
#include "collect/fence-status.h"
#include "collect/node-name.h"
#include "conf/hardware.h"
#include "conf/slurm/conf-reader.h"
#include "host/cgroup-tree.h"
#include "host/file.h"
#include "host/gpu/gpus.h"
#include "host/gpu/holders.h"
#include "host/gpu/usage.h"
#include "host/host.h"
#include "ledger/ledger.h"
#include "ledger/use-report.h"
#include "model/node/node-view.h"
#include "slurm/controller.h"

#include <string.h>
#include <unistd.h>

/* The controller's, else the newest that any node runs: no slurmd is newer than its controller. */
static const char *find_release(const GfCluster *cluster)
{
    if (!cluster)
        return NULL;
    if (gf_release_parse(cluster->release) != GF_RELEASE_UNKNOWN)
        return cluster->release;
    const char *newest = NULL;
    GF_FOREACH (const GfNodeState, node, cluster->nodes)
        if (gf_release_parse(node->release) > gf_release_parse(newest))
            newest = node->release;
    return newest;
}

/* Which file an Include means depends on the release, so included files are found anew. */
static void parse_config(GfSnapshot *snapshot, const GfCollectOptions *request, const char *root)
{
    g_clear_pointer(&snapshot->config, gf_config_free);
    for (guint i = snapshot->sources->len; i-- > 0;)
        if (((const GfSource *)snapshot->sources->pdata[i])->included_by)
            g_ptr_array_remove_index(snapshot->sources, i);
    g_free(snapshot->release);
    snapshot->release =
        g_strdup(request->release ? request->release : find_release(snapshot->cluster));
    gf_conf_parse(snapshot, &(GfConfFolder){snapshot, root, 0});
}

/* NVML counts only the GPUs that its caller can open, so their rank on the bus may be truer. */
static void read_usage(GfSnapshot *snapshot, guint timeout, gboolean opens_all)
{
    GfMachine *machine = snapshot->machine;
    g_autoptr(GArray) ranks = gf_numbers_new();
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        gf_numbers_add(ranks, gpu->nvml_index);
    g_autoptr(GError) error = NULL;
    if (!gf_usage_read(machine, timeout, &error))
        gf_snapshot_add_doubt(snapshot, "%s", error->message);
    for (guint i = 0; !opens_all && i < ranks->len; i++)
        ((GfGpu *)machine->gpus->pdata[i])->nvml_index = gf_numbers_at(ranks, i);
}

static void find_holders(GfSnapshot *snapshot, const GfCollectOptions *request,
                         const GfProcessReader *reader)
{
    GfMachine *machine = snapshot->machine;
    gf_holders_scan(machine, reader, request->allow_bpf);
    if (!gf_root_is_live(reader->root)) {
        gf_usage_read_captured(machine, reader->root);
        return;
    }
    g_autoptr(GfProcess) self = gf_process_read(reader, getpid());
    gboolean is_in_job = self && self->place == GF_PLACE_JOB;
    /* Slurm can give each job a PID namespace, in which even root sees no other process. */
    if (machine->sees_all && g_getenv("SLURM_STEP_ID")) {
        g_autoptr(GArray) slurmds = gf_host_list_slurmds("");
        machine->sees_all = slurmds->len > 0;
    }
    read_usage(snapshot, request->timeout, geteuid() == 0 && !is_in_job);
}

void gf_collect_records(GfSnapshot *snapshot, const GfCollectOptions *request)
{
    g_autofree char *conf = NULL;
    g_autoptr(GError) error = NULL;
    if (gf_conf_locate("", &conf, &error))
        snapshot->cluster = request->packed
                                ? gf_controller_query_packed(conf, request->timeout, &error)
                                : gf_controller_query(conf, request->timeout, &error);
    if (error)
        snapshot->controller_failure = g_strdup(error->message);
    else
        parse_config(snapshot, request, "");
}

static void ask_about_own_jobs(GfSnapshot *snapshot, const GfCollectOptions *request)
{
    g_autoptr(GArray) jobs = gf_numbers_new();
    g_autoptr(GPtrArray) cgroups = gf_cgroups_list_jobs();
    GF_FOREACH (const char, cgroup, cgroups) {
        gint64 job = gf_text_number_between(strrchr(cgroup, '/'), "/job_", "");
        if (job != GF_UNKNOWN)
            gf_numbers_add(jobs, job);
    }
    GF_FOREACH (const GfProcess, holder, snapshot->machine->holders)
        if (holder->job != GF_UNKNOWN)
            gf_numbers_add(jobs, holder->job);
    gf_numbers_sort(jobs);

    g_autoptr(GError) error = NULL;
    snapshot->cluster = jobs->len > 0
                            ? gf_controller_query_some_jobs(jobs, request->timeout, &error)
                            : gf_record_new(&gf_cluster_type);
    if (snapshot->cluster)
        snapshot->cluster->has_jobs = TRUE;
    else if (error)
        snapshot->controller_failure = g_strdup(error->message);
}

/*
 * Comes after the scan, so the controller knows every job that the scan saw. A holder that is still
 * alive afterwards was there when the controller answered, so no job's start or end can race us.
 */
static void ask_controller(GfSnapshot *snapshot, const GfCollectOptions *request)
{
    /* Only the controller knows a dynamic node's GPUs. */
    if (request->asking == GF_ASK_OWN_JOBS &&
        gf_config_node(snapshot->config, snapshot->machine->node))
        ask_about_own_jobs(snapshot, request);
    else if (request->asking != GF_ASK_NOTHING)
        gf_collect_records(snapshot, request);
    /* The controller may have a node on this host that the files alone do not show. */
    if (!gf_config_node(snapshot->config, snapshot->machine->node)) {
        g_autofree char *node = gf_hardware_node_by_host(snapshot->config, "");
        if (gf_config_node(snapshot->config, node))
            gf_hardware_set_node(snapshot, g_steal_pointer(&node), "");
    }
    GPtrArray *holders = snapshot->machine->holders;
    for (guint i = holders->len; snapshot->cluster && i-- > 0;)
        if (!gf_process_is_alive("", holders->pdata[i]))
            g_ptr_array_remove_index(holders, i);
}

static void read_fence(GfSnapshot *snapshot)
{
    GfMachine *machine = snapshot->machine;
    machine->fence = gf_fence_status_read(snapshot);
    machine->use = gf_use_report_read_current();
    g_autoptr(GfLog) log = machine->fence ? gf_log_read() : NULL;
    if (log) {
        machine->denied = MAX(log->denied, 0);
        machine->would_deny = MAX(log->would_deny, 0);
    }
}

/* NVIDIA's is a sentence, in which the first dotted number is the version. */
static char *read_driver(const char *root)
{
    g_autofree char *sentence = gf_root_read(root, "/proc/driver/nvidia/version");
    g_autoptr(GPtrArray) words = gf_text_words(sentence, " \n");
    GF_FOREACH (const char, word, words)
        if (g_ascii_isdigit(*word) && strchr(word, '.'))
            return g_strdup(word);
    return gf_root_read(root, "/sys/module/amdgpu/version");
}

static void add_conf(GfSnapshot *snapshot, const char *root, const char *conf)
{
    GfConfFolder folder = {snapshot, root, 0};
    gf_conf_folder_add(&folder, GF_ROLE_SLURM, conf, NULL);
    gf_conf_folder_complete(&folder);
}

static gboolean collect_conf(GfSnapshot *snapshot, const GfCollectOptions *request,
                             const char *root, GError **error)
{
    g_autofree char *conf = NULL;
    if (snapshot->sources->len == 0 && !gf_conf_locate(root, &conf, error))
        return FALSE;
    const char *askers = request->asking == GF_ASK_NOTHING ? g_getenv(GF_ASKERS_CONF) : NULL;
    if (!conf && snapshot->sources->len == 0 && askers &&
        g_file_test(askers, G_FILE_TEST_IS_REGULAR))
        conf = g_strdup(askers);
    if (conf)
        add_conf(snapshot, root, conf);
    parse_config(snapshot, request, root);
    return TRUE;
}

GfSnapshot *gf_collect_cluster(const GfCollectOptions *request, GError **error)
{
    g_autoptr(GfSnapshot) snapshot = gf_snapshot_new();
    if (!collect_conf(snapshot, request, "", error))
        return NULL;
    gf_collect_records(snapshot, request);
    return g_steal_pointer(&snapshot);
}

/* Only root can learn it from the running slurmd. */
static const char *find_plugin_path(const GfSnapshot *snapshot)
{
    const char *path = gf_hardware_plugin_path(snapshot);
    return path || geteuid() == 0 ? path : g_getenv(GF_ASKERS_PLUGINS);
}

static gboolean collect_machine(GfSnapshot *snapshot, const GfCollectOptions *request,
                                GError **error)
{
    const char *root = request->root ? request->root : "";
    if (!collect_conf(snapshot, request, root, error))
        return FALSE;

    g_auto(GfProcessReader) reader;
    gf_process_reader_init(&reader, root);
    gf_hardware_find_gpus(snapshot, gf_node_name_find(snapshot->config, root), root);
    snapshot->machine->hides_gpus = gf_gpus_are_hidden(snapshot->machine, root);
    find_holders(snapshot, request, &reader);
    if (gf_root_is_live(root)) {
        ask_controller(snapshot, request);
        read_fence(snapshot);
    }
    snapshot->machine->driver = read_driver(root);
    snapshot->machine->host = gf_host_read(&reader, find_plugin_path(snapshot));
    if (!request->only_gpus)
        gf_host_find_container_daemons(snapshot->machine->host, &reader);
    return TRUE;
}

GPtrArray *gf_collect(const GfCollectOptions *request, GError **error)
{
    if (request->root && !g_file_test(request->root, G_FILE_TEST_IS_DIR)) {
        gf_fail(error, "--sysroot %s: not a folder", request->root);
        return NULL;
    }
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new_with_free_func(gf_snapshot_free);
    g_autoptr(GfSnapshot) cluster = gf_snapshot_new();
    if (request->paths && !gf_collect_paths(request, cluster, snapshots, error))
        return NULL;

    GF_FOREACH (GfSnapshot, saved, snapshots) {
        if (request->release) {
            g_free(saved->release);
            saved->release = g_strdup(request->release);
        }
        if (!request->unparsed)
            gf_conf_parse(saved, NULL);
    }
    if (request->only_cluster && !request->root && !request->paths) {
        gf_snapshot_free(cluster);
        if (!(cluster = gf_collect_cluster(request, error)))
            return NULL;
    } else if (request->root || !request->paths) {
        if (!collect_machine(cluster, request, error))
            return NULL;
    } else if (cluster->sources->len > 0 || cluster->cluster || cluster->doubts->len > 0) {
        parse_config(cluster, request, "");
    }
    if (cluster->config)
        g_ptr_array_insert(snapshots, 0, g_steal_pointer(&cluster));
    return g_steal_pointer(&snapshots);
}
