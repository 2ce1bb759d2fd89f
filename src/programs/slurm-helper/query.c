#include "programs/slurm-helper/helper.h"

#include "base/numbers.h"
#include "base/packed.h"
#include "base/text.h"
#include "conf/slurm/conf-reader.h"
#include "host/accounts.h"
#include "model/cluster.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "slurm/slurm-helper.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

/* In seconds. A change to a node that moves it into or out of no partition is seen this late. */
#define MAX_AGE_OF_NODES 60
/* A large or busy controller is left alone for this many times as long as its answers took. */
#define PAUSE_FACTOR 20
#define MAX_PAUSE 5

#define UNAVAILABLE                                                                                \
    (NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_NO_RESPOND | NODE_STATE_MAINT |               \
     NODE_STATE_INVALID_REG | NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_DOWN |                 \
     NODE_STATE_POWERING_UP)

static void read_node_load(const node_info_t *info, GfNodeState *node)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 5, 0)
    uint16_t cpus = info->alloc_cpus;
    uint64_t memory = info->alloc_memory;
#else
    uint16_t cpus = 0;
    uint64_t memory = 0;
    slurm_get_select_nodeinfo(info->select_nodeinfo, SELECT_NODEDATA_SUBCNT, NODE_STATE_ALLOCATED,
                              &cpus);
    slurm_get_select_nodeinfo(info->select_nodeinfo, SELECT_NODEDATA_MEM_ALLOC,
                              NODE_STATE_ALLOCATED, &memory);
#endif
    node->cpus_allocated = cpus;
    node->memory_allocated = (gint64)MIN(memory, G_MAXUINT32);
}

gboolean gf_node_is_available(uint32_t state)
{
    uint32_t base = state & NODE_STATE_BASE;
    return (base == NODE_STATE_IDLE || base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED) &&
           !(state & UNAVAILABLE);
}

/* libslurm's own function for this is not in its headers. */
static char *describe_state(uint32_t state)
{
    static const char *const bases[NODE_STATE_END] = {
        [NODE_STATE_UNKNOWN] = "UNKNOWN", [NODE_STATE_DOWN] = "DOWN",
        [NODE_STATE_IDLE] = "IDLE",       [NODE_STATE_ALLOCATED] = "ALLOCATED",
        [NODE_STATE_ERROR] = "ERROR",     [NODE_STATE_MIXED] = "MIXED",
        [NODE_STATE_FUTURE] = "FUTURE",
    };
    static const struct {
        uint32_t bit;
        const char *name;
    } flags[] = {
        {NODE_STATE_CLOUD, "CLOUD"},
        {NODE_STATE_DRAIN, "DRAIN"},
        {NODE_STATE_DYNAMIC_FUTURE, "DYNAMIC_FUTURE"},
        {NODE_STATE_DYNAMIC_NORM, "DYNAMIC_NORM"},
        {NODE_STATE_INVALID_REG, "INVALID_REG"},
        {NODE_STATE_FAIL, "FAIL"},
        {NODE_STATE_MAINT, "MAINTENANCE"},
        {NODE_STATE_PLANNED, "PLANNED"},
        {NODE_STATE_RES, "RESERVED"},
        {NODE_STATE_POWERED_DOWN, "POWERED_DOWN"},
        {NODE_STATE_NO_RESPOND, "NOT_RESPONDING"},
        {NODE_STATE_POWERING_UP, "POWERING_UP"},
        {NODE_STATE_POWERING_DOWN, "POWERING_DOWN"},
    };
    uint32_t base = state & NODE_STATE_BASE;
    GString *text = g_string_new(bases[base < NODE_STATE_END ? base : NODE_STATE_UNKNOWN]);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (state & flags[i].bit)
            g_string_append_printf(text, "+%s", flags[i].name);
    return g_string_free(text, FALSE);
}

static void add_node(GfCluster *cluster, const node_info_t *info)
{
    GfNodeState *node = gf_record_append(cluster->nodes, &gf_node_state_type);
    node->name = g_strdup(info->name);
    node->release = g_strdup(info->version);
    node->hostname = g_strdup(info->node_hostname);
    node->state = describe_state(info->node_state);
    node->available = gf_node_is_available(info->node_state);
    node->reason = info->reason ? g_strndup(info->reason, strcspn(info->reason, "\n")) : NULL;
    node->features = g_strdup(info->features);
    node->sockets = info->sockets;
    node->cores_per_socket = info->cores;
    node->threads_per_core = info->threads;
    node->cpus = info->cpus_efctv;
    node->memory =
        (gint64)MIN(info->real_memory - MIN(info->mem_spec_limit, info->real_memory), G_MAXUINT32);
    node->gres = g_strdup(info->gres);
    node->gres_used = g_strdup(info->gres_used);
    node->owner = info->owner == NO_VAL ? GF_UNKNOWN : (gint64)info->owner;
    node->mcs_label = g_strdup(info->mcs_label);
    read_node_load(info, node);
    g_ptr_array_extend_and_steal(node->partitions, gf_text_words(info->partitions, ","));
}

static GfJobState read_job_state(uint32_t state)
{
    if (state & JOB_COMPLETING)
        return GF_JOB_COMPLETING;
    switch (state & JOB_STATE_BASE) {
    case JOB_PENDING:
        return GF_JOB_PENDING;
    case JOB_RUNNING:
        return GF_JOB_RUNNING;
    case JOB_SUSPENDED:
        return GF_JOB_SUSPENDED;
    default:
        return GF_JOB_ENDED;
    }
}

static void read_job_cpus(const slurm_job_info_t *info, guint position, guint node_count,
                          GfAllocation *allocation)
{
    allocation->cpus = info->num_cpus / node_count;
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(24, 11, 0)
    char cores[BUFSIZ];
    if (!info->job_resrcs)
        return;
    int cpus = slurm_job_cpus_allocated_on_node_id(info->job_resrcs, (int)position);
    if (cpus > 0)
        allocation->cpus = cpus;
    /* Despite its name this lists cores, as libslurm has no thread counts at hand here. */
    if (slurm_job_cpus_allocated_str_on_node_id(cores, sizeof cores, info->job_resrcs,
                                                (int)position) == SLURM_SUCCESS)
        allocation->core_ids = g_strdup(cores);
#else
    (void)position; /* Later releases export no way to look into a job's resources. */
#endif
}

static gint64 read_count(uint32_t count)
{
    return count >= NO_VAL ? GF_UNKNOWN : (gint64)count;
}

gboolean gf_job_is_ready(const slurm_job_info_t *job)
{
    return job->state_reason == WAIT_NO_REASON || job->state_reason == WAIT_PRIORITY ||
           job->state_reason == WAIT_RESOURCES;
}

GfAsk *gf_job_ask(const slurm_job_info_t *info)
{
    GfJobState state = read_job_state(info->job_state);
    if (state == GF_JOB_ENDED || state == GF_JOB_COMPLETING)
        return NULL;
    return gf_ask_new(&(GfAskFields){
        .partitions = info->partition,
        .required_nodes = info->req_nodes,
        .excluded_nodes = info->exc_nodes,
        .tres = info->tres_alloc_str ? info->tres_alloc_str : info->tres_req_str,
        .per_job = info->tres_per_job,
        .per_node = info->tres_per_node,
        .per_task = info->tres_per_task,
        .nodes = read_count(info->num_nodes),
        .tasks = read_count(info->num_tasks),
        .cpus = read_count(info->num_cpus),
        .is_ready = state == GF_JOB_PENDING && gf_job_is_ready(info),
    });
}

/* A pending job is left out, unless it is ready for GPUs and `with_queue` is set. */
static void add_job(GfCluster *cluster, const slurm_job_info_t *info, GfAccounts *accounts,
                    gboolean with_queue)
{
    GfJobState state = read_job_state(info->job_state);
    g_autoptr(GfAsk) ask = with_queue ? gf_job_ask(info) : NULL;
    if (state == GF_JOB_PENDING && !(ask && ask->is_ready))
        return;
    GfJob *job = gf_record_append(cluster->jobs, &gf_job_type);
    job->ask = g_steal_pointer(&ask);
    job->id = info->job_id;
    job->uid = info->user_id;
    job->user = g_strdup(info->user_name ? info->user_name : gf_accounts_user(accounts, job->uid));
    job->partition = g_strdup(info->partition);
    job->account = g_strdup(info->account);
    job->qos = g_strdup(info->qos);
    job->reservation = g_strdup(info->resv_name);
    job->state = state;
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(26, 5, 0)
    job->shares_cores = info->shared == JOB_SHARED_OK;
#else
    job->shares_cores = info->oversubscribe == JOB_OVERSUBSCRIBE_YES;
#endif
    job->started = CLAMP(info->start_time, 0, G_MAXUINT32);
    if (state == GF_JOB_RUNNING && info->time_limit != INFINITE)
        job->ends = CLAMP(info->end_time, 0, G_MAXUINT32);

    gint64 memory = gf_tres_memory(info->tres_alloc_str);
    g_autoptr(GPtrArray) nodes = gf_hostlist_names(gf_job_is_active(job) ? info->nodes : NULL);
    for (guint i = 0; i < nodes->len; i++) {
        GfAllocation *allocation = gf_record_append(job->allocations, &gf_allocation_type);
        allocation->nodes = g_strdup(nodes->pdata[i]);
        allocation->exact = TRUE;
        allocation->gres = i < info->gres_detail_cnt ? g_strdup(info->gres_detail_str[i]) : NULL;
        allocation->memory = memory == GF_UNKNOWN ? GF_UNKNOWN : memory / nodes->len;
        read_job_cpus(info, i, nodes->len, allocation);
    }
}

gboolean gf_load_settings(GfCluster *cluster, gboolean *backfills, GError **error)
{
    slurm_conf_t *settings;
    if (slurm_load_ctl_conf(0, &settings) != SLURM_SUCCESS)
        return gf_fail_in_slurm(error);
    gboolean is_privileged = getuid() == 0 || getuid() == settings->slurm_user_id;
    cluster->release = g_strdup(settings->version);
    cluster->plugin_dir = g_strdup(settings->plugindir);
    cluster->jobs_hidden = !is_privileged && (settings->private_data & PRIVATE_DATA_JOBS);
    cluster->has_nodes = is_privileged || !(settings->private_data & PRIVATE_DATA_NODES);
    if (backfills)
        *backfills = g_strcmp0(settings->schedtype, "sched/builtin") != 0;
    slurm_free_ctl_conf(settings);
    return TRUE;
}

static gboolean load_nodes(GfCluster *cluster, GError **error)
{
    node_info_msg_t *nodes;
    partition_info_msg_t *partitions;
    if (slurm_load_node(0, &nodes, SHOW_ALL | SHOW_DETAIL | SHOW_MIXED) != SLURM_SUCCESS)
        return gf_fail_in_slurm(error);
    if (slurm_load_partitions(0, &partitions, SHOW_ALL) == SLURM_SUCCESS) {
        slurm_populate_node_partitions(nodes, partitions);
        slurm_free_partition_info_msg(partitions);
    }
    for (uint32_t i = 0; i < nodes->record_count; i++)
        if (nodes->node_array[i].name)
            add_node(cluster, &nodes->node_array[i]);
    slurm_free_node_info_msg(nodes);
    return TRUE;
}

static job_info_msg_t *load_jobs(GfCluster *cluster, gboolean with_queue, GError **error)
{
    job_info_msg_t *jobs = gf_load_all_jobs(error);
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    for (uint32_t i = 0; jobs && i < jobs->record_count; i++)
        add_job(cluster, &jobs->job_array[i], accounts, with_queue);
    cluster->has_jobs = TRUE;
    return jobs;
}

job_info_msg_t *gf_load_records(GfCluster *cluster, GError **error)
{
    gf_renew_deadline(GF_PATIENCE_ONCE_ALIVE);
    return !cluster->has_nodes || load_nodes(cluster, error) ? load_jobs(cluster, TRUE, error)
                                                             : NULL;
}

gboolean gf_print_record(const GfRecordType *type, gconstpointer record, GError **error)
{
    g_autoptr(json_t) answer = gf_record_to_json(type, record);
    return json_dumpf(answer, stdout, JSON_COMPACT) == 0 || gf_fail(error, "cannot write");
}

static GfCluster *load_cluster(GError **error)
{
    g_autoptr(GfCluster) cluster = gf_record_new(&gf_cluster_type);
    g_autoptr(job_info_msg_t) table =
        gf_load_settings(cluster, NULL, error) ? gf_load_records(cluster, error) : NULL;
    return table ? g_steal_pointer(&cluster) : NULL;
}

gboolean gf_verb_cluster(G_GNUC_UNUSED const GArray *jobs, GError **error)
{
    g_autoptr(GfCluster) cluster = load_cluster(error);
    return cluster && gf_print_record(&gf_cluster_type, cluster, error);
}

gboolean gf_verb_packed(G_GNUC_UNUSED const GArray *none, GError **error)
{
    g_autoptr(GfCluster) cluster = load_cluster(error);
    g_autofree char *text = cluster ? gf_record_pack(&gf_cluster_type, cluster) : NULL;
    return text && (fputs(text, stdout) != EOF || gf_fail(error, "cannot write"));
}

static gboolean load_these_jobs(GfCluster *cluster, const GArray *jobs, gboolean in_detail,
                                GError **error)
{
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    for (guint i = 0; i < jobs->len; i++) {
        g_autoptr(job_info_msg_t) message = NULL;
        const slurm_job_info_t *job;
        if (!gf_load_job(gf_numbers_at(jobs, i), &message, &job, error))
            return FALSE;
        guint position = cluster->jobs->len;
        if (job)
            add_job(cluster, job, accounts, in_detail);
        if (job && in_detail && position < cluster->jobs->len)
            ((GfJob *)cluster->jobs->pdata[position])->was_suspended = job->suspend_time != 0;
    }
    cluster->has_jobs = TRUE;
    return TRUE;
}

gboolean gf_verb_jobs(const GArray *jobs, GError **error)
{
    g_autoptr(GfCluster) cluster = gf_record_new(&gf_cluster_type);
    g_autoptr(job_info_msg_t) table = NULL;
    if (jobs->len == 0 && !(table = load_jobs(cluster, FALSE, error)))
        return FALSE;
    return load_these_jobs(cluster, jobs, FALSE, error) &&
           gf_print_record(&gf_cluster_type, cluster, error);
}

gboolean gf_verb_node(const GArray *jobs, GError **error)
{
    g_autoptr(GfCluster) cluster = gf_record_new(&gf_cluster_type);
    g_autoptr(node_info_msg_t) nodes = NULL;
    g_autoptr(partition_info_msg_t) partitions = NULL;
    g_autofree char *name = g_strdup(g_getenv("SLURMD_NODENAME"));
    if (slurm_load_node_single(&nodes, name, SHOW_ALL | SHOW_DETAIL) != SLURM_SUCCESS ||
        slurm_load_partitions(0, &partitions, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return gf_fail_in_slurm(error);
    if (nodes->record_count != 1 || !nodes->node_array[0].name)
        return gf_fail(error, "it does not know the node");
    add_node(cluster, &nodes->node_array[0]);
    cluster->has_nodes = TRUE;
    /* slurm_populate_node_partitions() goes by positions in the table of all nodes. */
    GfNodeState *node = cluster->nodes->pdata[0];
    for (uint32_t i = 0; i < partitions->record_count; i++) {
        g_autoptr(GPtrArray) members = gf_hostlist_names(partitions->partition_array[i].nodes);
        if (gf_strings_contain(members, node->name))
            gf_strings_add_once(node->partitions, partitions->partition_array[i].name);
    }
    return load_these_jobs(cluster, jobs, TRUE, error) &&
           gf_print_record(&gf_cluster_type, cluster, error);
}

/* Far cheaper to ask for than the nodes, whose table changes with each job. NULL on a failure. */
static char *describe_partitions(void)
{
    g_autoptr(partition_info_msg_t) partitions = NULL;
    if (slurm_load_partitions(0, &partitions, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return NULL;
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < partitions->record_count; i++) {
        const partition_info_t *partition = &partitions->partition_array[i];
        g_string_append_printf(text, "%s %u %s\n", partition->nodes ? partition->nodes : "",
                               partition->total_cpus,
                               partition->tres_fmt_str ? partition->tres_fmt_str : "");
    }
    return g_string_free(text, FALSE);
}

static char *describe_dynamic_nodes(void)
{
    g_autoptr(node_info_msg_t) nodes = NULL;
    if (slurm_load_node(0, &nodes, SHOW_ALL | SHOW_FUTURE | SHOW_LOCAL) != SLURM_SUCCESS)
        return NULL;
    g_autoptr(GfCluster) cluster = gf_record_new(&gf_cluster_type);
    for (uint32_t i = 0; i < nodes->record_count; i++)
        if (nodes->node_array[i].name && nodes->node_array[i].node_state & NODE_STATE_DYNAMIC_NORM)
            add_node(cluster, &nodes->node_array[i]);
    g_autoptr(GfConfig) none = gf_config_new(GF_RELEASE_UNKNOWN);
    return gf_conf_write_dynamic_lines(none, cluster);
}

gboolean gf_verb_watch_nodes(G_GNUC_UNUSED const GArray *none, GError **error)
{
    g_autofree char *last_partitions = NULL, *last_lines = NULL;
    gint64 listed_at = 0, pause = 0;
    /* With no event asked for, poll() ends early only if the reader has gone. */
    while (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, (int)(pause / 1000)) <= 0) {
        gf_renew_deadline(1);
        gint64 start = g_get_monotonic_time();
        g_autofree char *partitions = describe_partitions();
        gboolean is_due = g_strcmp0(partitions, last_partitions) != 0 ||
                          start - listed_at > MAX_AGE_OF_NODES * G_TIME_SPAN_SECOND;
        g_autofree char *lines = partitions && is_due ? describe_dynamic_nodes() : NULL;
        gf_renew_deadline(0);
        pause = CLAMP(PAUSE_FACTOR * (g_get_monotonic_time() - start), G_TIME_SPAN_SECOND,
                      MAX_PAUSE * G_TIME_SPAN_SECOND);
        if (!lines)
            continue;
        if (g_strcmp0(lines, last_lines) != 0 &&
            (fwrite(lines, strlen(lines) + 1, 1, stdout) != 1 || fflush(stdout) != 0))
            return gf_fail(error, "cannot write");
        listed_at = start;
        gf_replace(&last_partitions, g_steal_pointer(&partitions));
        gf_replace(&last_lines, g_steal_pointer(&lines));
    }
    return TRUE;
}
