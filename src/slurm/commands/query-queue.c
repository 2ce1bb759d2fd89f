/* One job and the queue around it, for `gpufence why`. */
#include "slurm/commands/query-parts.h"

#include "abi/hook.h"
#include "base/moment.h"
#include "base/text.h"
#include "host/accounts.h"
#include "model/gres.h"
#include "slurm/commands/marked-jobs.h"
#include "slurm/saved/saved-record.h"

#include <string.h>

static char *copy(char **words, const char *key)
{
    return g_strdup(gf_saved_find(words, key));
}

static gint64 count(char **words, const char *key)
{
    return MAX(gf_marked_job_number(words, key), 0);
}

/* One of the counts in "ReqB:S:C:T=0:0:*:*". */
static gint64 count_at(char **words, const char *key, guint position)
{
    g_autoptr(GPtrArray) parts = gf_text_words(gf_saved_find(words, key), ":");
    return position < parts->len ? MAX(gf_text_number(parts->pdata[position]), 0) : 0;
}

static gboolean is(char **words, const char *key, const char *value)
{
    return g_strcmp0(gf_saved_find(words, key), value) == 0;
}

static char *read_hold(char **words)
{
    const char *const comments[] = {gf_saved_find(words, "AdminComment"),
                                    gf_saved_find(words, "Comment")};
    for (size_t i = 0; i < G_N_ELEMENTS(comments); i++)
        if (comments[i] && g_str_has_prefix(comments[i], GF_COMMENT_MARK))
            return g_strdup(comments[i] + strlen(GF_COMMENT_MARK));
    return NULL;
}

/* No command tells whether a count was given or filled in, so one that Slurm would fill in was. */
static void read_counts(GfQueuedJob *job, char **words)
{
    job->min_nodes = count(words, "NumNodes");
    job->max_nodes = count(words, "MaxNodes");
    job->tasks_per_node = count_at(words, "NtasksPerN:B:S:C", 0);
    job->tasks_per_core = count_at(words, "NtasksPerN:B:S:C", 3);
    job->tasks_per_gpu = count(words, "NtasksPerTRES");
    job->tasks = count(words, "NumTasks");
    if (job->tasks == job->min_nodes * MAX(job->tasks_per_node, 1) &&
        gf_gres_count_in(job->per_task, "gpu") == 0)
        job->tasks = 0;
    job->cpus = count(words, "NumCPUs");
    job->cpus_per_node = count(words, "MinCPUsNode");
    job->cpus_per_task = count(words, "CPUs/Task");
    if (job->cpus_per_task == 1 && !gf_text_list_has(job->per_task, "cpu=1"))
        job->cpus_per_task = 0;
    job->sockets_per_node = count(words, "Socks/Node");
    job->threads_per_core = count_at(words, "ReqB:S:C:T", 3);
}

static gint64 read_size(char **words, const char *key)
{
    const char *size = gf_saved_find(words, key);
    return size ? CLAMP(gf_memory_parse(size), 0, G_MAXUINT32) : 0;
}

static void read_request(GfQueuedJob *job, char **words)
{
    job->partitions = copy(words, "Partition");
    job->account = copy(words, "Account");
    job->qos = copy(words, "QOS");
    job->reservation = copy(words, "Reservation");
    job->constraint = copy(words, "Features");
    job->required_nodes = copy(words, "ReqNodeList");
    job->excluded_nodes = copy(words, "ExcNodeList");
    job->per_job = copy(words, "TresPerJob");
    job->per_node = copy(words, "TresPerNode");
    job->per_socket = copy(words, "TresPerSocket");
    job->per_task = copy(words, "TresPerTask");
    job->cpus_per_tres = copy(words, "CpusPerTres");
    job->memory_per_tres = copy(words, "MemPerTres");
    job->mcs_label = copy(words, "MCS_label");
    read_counts(job, words);
    job->disk = read_size(words, "MinTmpDiskNode");
    /* 26.05 tells these under Exclusive. */
    gboolean is_apart = gf_saved_has(words, "Exclusive");
    job->exclusive = is_apart ? is(words, "Exclusive", "NODE") : is(words, "OverSubscribe", "NO");
    job->excludes_users = is(words, is_apart ? "Exclusive" : "OverSubscribe", "USER");
    job->binds_cores = gf_saved_has(words, "GresEnforceBind");
    job->memory_per_node = job->memory_per_tres ? 0 : read_size(words, "MinMemoryNode");
    job->memory_per_cpu = job->memory_per_tres ? 0 : read_size(words, "MinMemoryCPU");
    job->all_memory = !job->memory_per_tres && !job->memory_per_node && !job->memory_per_cpu;
}

static GfQueuedJob *read_job(char **words, GfAccounts *accounts)
{
    GfQueuedJob *job = gf_record_new(&gf_queued_job_type);
    job->id = gf_marked_job_number(words, "JobId");
    job->uid = gf_marked_job_number(words, "Uid");
    job->user = g_strdup(gf_accounts_user(accounts, job->uid));
    job->state = copy(words, "JobState");
    job->reason = gf_marked_job_reason(words);
    const char *sentence = gf_saved_find(words, "Reason");
    job->detail = sentence && strchr(sentence, ' ') ? g_strdup(sentence) : NULL;
    job->hold = read_hold(words);
    job->dependency = copy(words, "Dependency");
    job->licenses = copy(words, "Licenses");
    const char *wckey = gf_saved_find(words, "WCKey");
    job->wckey = wckey && *wckey != '*' ? g_strdup(wckey) : NULL;
    gboolean is_pending = gf_saved_job_state(job->state) == GF_JOB_PENDING;
    job->nodes = copy(words, is_pending ? "SchedNodeList" : "NodeList");
    job->priority = count(words, "Priority");
    /* The sentence hides the short name, which for these is one of two. */
    if (is_pending && job->priority == 0 && strchr(job->reason, ' '))
        gf_replace(&job->reason, g_strdup("JobHeldUser"));
    job->eligible = gf_marked_job_number(words, "EligibleTime");
    job->start = gf_marked_job_number(words, "StartTime");
    job->end = gf_marked_job_number(words, "EndTime");
    job->minutes = gf_time_limit_parse(gf_saved_find(words, "TimeLimit"));
    job->is_heterogeneous = gf_saved_has(words, "HetJobId");
    read_request(job, words);
    return job;
}

/* squeue has chosen the task. A job's number also brings the rest of its array, or its parts. */
static char **find_job(const GPtrArray *jobs, gint64 id, gint64 task)
{
    GF_FOREACH (char *, words, jobs)
        if (task == GF_UNKNOWN ? gf_marked_job_number(words, "JobId") == id
                               : gf_saved_has(words, "ArrayTaskId"))
            return words;
    return NULL;
}

/* The words of each line that a command prints. None if PrivateData hides them, and it fails. */
static GPtrArray *show_lines(const GfSlurmClient *client, const char *what, GError **error)
{
    const char *const show[] = {"scontrol", "--local", "--all", "--oneliner", "show", what, NULL};
    g_auto(GfCommandResult) result = {0};
    if (!gf_slurm_client_run(client, show, &result, error))
        return NULL;
    g_auto(GStrv) parts = g_strsplit(result.output, client->mark, -1);
    g_autofree char *unmarked = g_strjoinv("", parts);
    g_autoptr(GPtrArray) lines = gf_text_words(unmarked, "\n");
    GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    GF_FOREACH (const char, line, lines)
        g_ptr_array_add(records, g_strsplit(line, " ", -1));
    return records;
}

/* Likewise for memory, which Slurm fills in from the job's first partition. */
static gboolean judge_memory(const GfSlurmClient *client, GHashTable *settings, GfQueuedJob *job,
                             GError **error)
{
    g_autoptr(GPtrArray) partitions = show_lines(client, "partition", error);
    if (!partitions)
        return FALSE;
    gint64 per_cpu = gf_text_number(g_hash_table_lookup(settings, "DefMemPerCPU"));
    gint64 per_node = gf_text_number(g_hash_table_lookup(settings, "DefMemPerNode"));
    g_autoptr(GPtrArray) names = gf_text_words(job->partitions, ",");
    GF_FOREACH (char *, words, partitions) {
        if (names->len == 0 || !is(words, "PartitionName", names->pdata[0]) ||
            count(words, "DefMemPerCPU") + count(words, "DefMemPerNode") == 0)
            continue;
        per_cpu = count(words, "DefMemPerCPU");
        per_node = count(words, "DefMemPerNode");
    }
    job->memory_is_default = job->memory_per_tres || (job->memory_per_cpu == MAX(per_cpu, 0) &&
                                                      job->memory_per_node == MAX(per_node, 0));
    return TRUE;
}

/* ReqNodeNotAvail is also the reason of a job whose nodes are kept for another. */
static void add_competitor(GfQueueState *queue, char **words, GfAccounts *accounts)
{
    gint64 start = gf_marked_job_number(words, "StartTime");
    gboolean is_planned = gf_saved_has(words, "SchedNodeList") && start > 0;
    g_autofree char *reason = gf_marked_job_reason(words);
    if (!is(words, "JobState", "PENDING") || count(words, "JobId") == queue->job->id ||
        count(words, "Priority") == 0 ||
        !(is_planned || gf_marked_job_is_ready(words) || g_str_equal(reason, "ReqNodeNotAvail")))
        return;
    g_autoptr(GfJob) job = gf_marked_job_read(words);
    GfCompetitor *other = gf_record_append(queue->competitors, &gf_competitor_type);
    other->id = job->id;
    other->user = g_strdup(gf_accounts_user(accounts, job->uid));
    other->partitions = copy(words, "Partition");
    other->priority = count(words, "Priority");
    other->node_count = count(words, "NumNodes");
    other->ask = g_steal_pointer(&job->ask);
    other->cpus = count(words, "NumCPUs");
    other->memory = gf_tres_memory(gf_saved_find(words, "TRES"));
    other->eligible = gf_marked_job_number(words, "EligibleTime");
    other->start = is_planned ? start : GF_UNKNOWN;
    other->planned_nodes = is_planned ? copy(words, "SchedNodeList") : NULL;
}

static gboolean add_reservations(const GfSlurmClient *client, GfQueueState *queue, GError **error)
{
    g_autoptr(GPtrArray) records = show_lines(client, "reservation", error);
    if (!records)
        return FALSE;
    GF_FOREACH (char *, words, records) {
        if (!gf_saved_find(words, "ReservationName"))
            continue;
        const char *nodes = gf_saved_find(words, "Nodes");
        GfReservation *reservation = gf_record_append(queue->reservations, &gf_reservation_type);
        reservation->name = copy(words, "ReservationName");
        reservation->nodes = nodes && *nodes ? g_strdup(nodes) : NULL;
        reservation->start = gf_marked_job_number(words, "StartTime");
        reservation->end = gf_marked_job_number(words, "EndTime");
    }
    return TRUE;
}

GfQueueState *gf_commands_query_queue(GfSlurmClient *client, gint64 job, gint64 task,
                                      GError **error)
{
    g_autoptr(GfQueueState) queue = gf_record_new(&gf_queue_state_type);
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    queue->cluster = gf_record_new(&gf_cluster_type);
    g_autoptr(GHashTable) settings = gf_commands_load_settings(client, queue->cluster, error);
    g_autofree char *name = task == GF_UNKNOWN ? g_strdup_printf("%" PRId64, job)
                                               : g_strdup_printf("%" PRId64 "_%" PRId64, job, task);
    g_autoptr(GPtrArray) own = settings ? gf_commands_load_jobs(client, name, error) : NULL;
    if (!own)
        return NULL;
    queue->backfills =
        g_strcmp0(g_hash_table_lookup(settings, "SchedulerType"), "sched/builtin") != 0;
    char **words = find_job(own, job, task);
    queue->job = words ? read_job(words, accounts) : NULL;
    if (!queue->job || !gf_queued_job_is_ready(queue->job) || !queue->cluster->has_nodes)
        return g_steal_pointer(&queue);
    if (!gf_saved_has(words, "MinCPUsNode")) {
        gf_fail(error, "`scontrol show job %s` did not show the job that squeue did; ask again",
                name);
        return NULL;
    }

    g_autoptr(GPtrArray) all = gf_commands_load_records(client, queue->cluster, error);
    if (!all || !judge_memory(client, settings, queue->job, error) ||
        !add_reservations(client, queue, error))
        return NULL;
    GF_FOREACH (char *, other, all)
        add_competitor(queue, other, accounts);
    return g_steal_pointer(&queue);
}
