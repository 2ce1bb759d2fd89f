/*
 * scontrol prints users' text unquoted: the job's name before the fields that matter, and its
 * command, folder and comment after them. So neither the first nor the last match of a key is safe.
 * The true fields are the one stretch, from UserId to MinCPUsNode, that has every usual key once.
 */
#include "slurm/saved/saved-record.h"

#include "base/numbers.h"
#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"

#include <string.h>

static const char *const usual_keys[] = {
    "UserId",      "Priority",  "JobState",    "Requeue",  "RunTime",  "SubmitTime", "StartTime",
    "SuspendTime", "Partition", "ReqNodeList", "NodeList", "NumNodes", "Socks/Node", "MinCPUsNode"};

static const char *const free_text_keys[] = {"Command", "WorkDir", "Comment", "StdErr",
                                             "SubmitLine"};

static guint key_bit(const char *word)
{
    for (guint i = 0; i < G_N_ELEMENTS(usual_keys); i++)
        if (gf_saved_match(word, usual_keys[i]))
            return 1U << i;
    return 0;
}

guint gf_saved_job_keys(char **words)
{
    guint keys = 0;
    for (; *words; words++)
        keys |= key_bit(*words);
    return keys;
}

static gboolean starts_free_text(const char *word)
{
    for (guint i = 0; i < G_N_ELEMENTS(free_text_keys); i++)
        if (gf_saved_match(word, free_text_keys[i]))
            return TRUE;
    return FALSE;
}

/* The length of the stretch that starts at a UserId, if it has each of `keys` once; else 0. */
static guint measure_stretch(char **words, guint keys)
{
    guint length = 1, seen = key_bit(words[0]);
    while (words[length] && !gf_saved_match(words[length], "UserId") &&
           !starts_free_text(words[length])) {
        guint bit = key_bit(words[length]);
        if (seen & bit)
            return 0;
        seen |= bit;
        if (gf_saved_match(words[length++], "MinCPUsNode"))
            break;
    }
    return seen == keys ? length : 0;
}

GfJobState gf_saved_job_state(const char *state)
{
    if (gf_text_list_has("RUNNING,CONFIGURING,RESIZING,SIGNALING,STOPPED", state))
        return GF_JOB_RUNNING;
    if (g_str_equal(state, "SUSPENDED"))
        return GF_JOB_SUSPENDED;
    if (g_str_equal(state, "COMPLETING"))
        return GF_JOB_COMPLETING;
    /* Each of the others is a flag on a pending job. */
    return gf_text_list_has("PENDING,REQUEUED,REQUEUED_CRON,REQUEUE_FED,REQUEUE_HOLD,SPECIAL_EXIT,"
                            "RESV_DEL_HOLD,EXPEDITING",
                            state)
               ? GF_JOB_PENDING
               : GF_JOB_ENDED;
}

/* With -d: "Nodes=n[1-2] CPU_IDs=0-3 Mem=8192 GRES=gpu:2(IDX:0-1)". Up to 2019, GRES_IDX=. */
static void read_details(GfJob *job, char **fields)
{
    GfAllocation *allocation = NULL;
    for (; *fields; fields++) {
        const char *value;
        if ((value = gf_saved_match(*fields, "Nodes"))) {
            allocation = gf_record_append(job->allocations, &gf_allocation_type);
            allocation->nodes = g_strdup(value);
            allocation->exact = TRUE;
        } else if (!allocation) {
            continue;
        } else if ((value = gf_saved_match(*fields, "CPU_IDs"))) {
            g_autoptr(GArray) ids = gf_numbers_parse(value);
            allocation->cpus = ids ? (gint64)ids->len : GF_UNKNOWN;
            g_free(allocation->cpu_ids);
            allocation->cpu_ids = ids ? g_strdup(value) : NULL;
        } else if ((value = gf_saved_match(*fields, "Mem"))) {
            allocation->memory = gf_text_number(value);
        } else if ((value = gf_saved_match(*fields, "GRES")) ||
                   (value = gf_saved_match(*fields, "GRES_IDX"))) {
            g_free(allocation->gres);
            allocation->gres = g_strdup(value);
        }
    }
}

/* These keys follow the user's text, so they serve to name a job and never to prove anything. */
static const char *find_requested_gres(char **tail, guint64 node_count)
{
    const char *requested = NULL;
    for (; *tail; tail++) {
        const char *value = gf_saved_match(*tail, "TresPerNode");
        if (!value)
            value = gf_saved_match(*tail, "Gres");
        if (!value && node_count == 1)
            value = gf_saved_match(*tail, "TresPerJob");
        if (value)
            requested = value;
    }
    return requested;
}

/* Without -d there are only totals. */
static void estimate_allocation(GfJob *job, char **fields, char **tail)
{
    const char *nodes = gf_saved_find(fields, "NodeList");
    GfHostlistSize size;
    if (!nodes || !gf_hostlist_measure(nodes, &size, NULL) || size.names == 0)
        return;
    const char *tres = gf_saved_find(fields, gf_saved_find(fields, "TRES") ? "TRES" : "AllocTRES");
    gint64 cpus = gf_text_number(gf_saved_find(fields, "NumCPUs"));
    gint64 memory = gf_tres_memory(tres);
    g_autofree char *totals = gf_tres_to_gres(tres);

    g_autoptr(GPtrArray) gres =
        gf_gres_items(totals ? totals : find_requested_gres(tail, size.names));
    if (totals)
        GF_FOREACH (GfGres, item, gres)
            item->count /= (gint64)size.names;

    GfAllocation *allocation = gf_record_append(job->allocations, &gf_allocation_type);
    allocation->nodes = g_strdup(nodes);
    allocation->cpus = cpus == GF_UNKNOWN ? GF_UNKNOWN : cpus / (gint64)size.names;
    allocation->memory = memory == GF_UNKNOWN ? GF_UNKNOWN : memory / (gint64)size.names;
    allocation->gres = gf_gres_format(gres);
}

static const char *find_last(char **words, const char *key)
{
    const char *last = NULL;
    for (; *words; words++)
        if (gf_saved_match(*words, key))
            last = gf_saved_match(*words, key);
    return last;
}

/* A pending job may have a range, such as NumNodes=2-4. */
static gint64 find_least(char **fields, const char *key)
{
    const char *range = gf_saved_find(fields, key);
    g_autofree char *least = range ? g_strndup(range, strcspn(range, "-")) : NULL;
    return gf_text_number(least);
}

static GfAsk *read_ask(const GfJob *job, char **fields, char **tail)
{
    const char *per_node = find_last(tail, "TresPerNode");
    return gf_ask_new(&(GfAskFields){
        .partitions = gf_saved_find(fields, "Partition"),
        .required_nodes = gf_saved_find(fields, "ReqNodeList"),
        .excluded_nodes = gf_saved_find(fields, "ExcNodeList"),
        .tres = gf_saved_find(fields, gf_saved_find(fields, "ReqTRES") ? "ReqTRES" : "TRES"),
        .per_job = find_last(tail, "TresPerJob"),
        .per_node = per_node ? per_node : find_last(tail, "Gres"),
        .per_task = find_last(tail, "TresPerTask"),
        .nodes = find_least(fields, "NumNodes"),
        .tasks = find_least(fields, "NumTasks"),
        .cpus = find_least(fields, "NumCPUs"),
        .is_ready = job->state == GF_JOB_PENDING && gf_saved_find(fields, "Reason") &&
                    gf_text_list_has("None,Priority,Resources", gf_saved_find(fields, "Reason")),
    });
}

GfJob *gf_saved_job_read(gint64 id, char **fields, char **tail)
{
    const char *state = gf_saved_find(fields, "JobState");
    if (!state || id == GF_UNKNOWN)
        return NULL;
    GfJob *job = gf_record_new(&gf_job_type);
    const char *user = gf_saved_match(fields[0], "UserId");
    job->id = id;
    job->user = g_strndup(user, strcspn(user, "("));
    job->uid = gf_text_number_between(user + strlen(job->user), "(", ")");
    job->partition = g_strdup(gf_saved_find(fields, "Partition"));
    job->account = g_strdup(gf_saved_find(fields, "Account"));
    job->qos = g_strdup(gf_saved_find(fields, "QOS"));
    job->reservation = g_strdup(gf_saved_find(tail, "Reservation"));
    job->state = gf_saved_job_state(state);
    if (gf_job_is_active(job))
        read_details(job, fields);
    if (gf_job_is_active(job) && job->allocations->len == 0)
        estimate_allocation(job, fields, tail);
    if (gf_job_is_active(job) || job->state == GF_JOB_PENDING)
        job->ask = read_ask(job, fields, tail);
    return job;
}

GfJob *gf_saved_job_parse(char **words, guint keys)
{
    char **start = NULL;
    guint length = 0;
    for (char **word = words; *word; word++) {
        guint candidate = gf_saved_match(*word, "UserId") ? measure_stretch(word, keys) : 0;
        if (candidate > 0 && start)
            return NULL;
        if (candidate > 0) {
            start = word;
            length = candidate;
        }
    }
    if (!start)
        return NULL;

    g_autofree char **fields = g_new0(char *, length + 1);
    for (guint i = 0; i < length; i++)
        fields[i] = start[i];
    return gf_saved_job_read(gf_text_number(gf_saved_match(words[0], "JobId")), fields,
                             start + length);
}
