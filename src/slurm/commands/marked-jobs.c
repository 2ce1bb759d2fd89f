/*
 * squeue's fields are certain, as the mark ends each. But only scontrol tells which GPUs and cores
 * a job has. Its record has users' text before and after the part that matters:
 *
 *     JobId=7 JobName=TEXT ... Account=TEXT ... JobState=RUNNING ...
 *        SubmitTime=MARK ... StartTime=MARK ... LastSchedEval=MARK
 *        Partition=gpu ... Nodes=n1 CPU_IDs=0-3 Mem=400 GRES=gpu:1(IDX:0)
 *        MinCPUsNode=4 ...
 *        Features=TEXT ... Comment=TEXT
 *
 * So the marks show where the true lines start, and what is left to prove is whose they are.
 */
#include "slurm/commands/marked-jobs.h"

#include "base/text.h"
#include "model/hostlist.h"
#include "slurm/saved/saved-record.h"

#include <string.h>

#define LINE "\n   "
/* Slurm's NO_VAL and INFINITE. */
#define LEAST_NON_VALUE 0xfffffffe

/* squeue's name, which every release from 20.11 has, and scontrol's. */
static const char *const columns[][2] = {
    {"UserID", "Uid"},
    {"JobID", "JobId"},
    {"State", "JobState"},
    {"Reason", "Reason"},
    {"ArrayJobID", "ArrayJobId"},
    {"ArrayTaskID", "ArrayTaskId"},
    {"HetJobID", "HetJobId"},
    {"Partition", "Partition"},
    {"Account", "Account"},
    {"QOS", "QOS"},
    {"Reservation", "Reservation"},
    {"WCKey", "WCKey"},
    {"MCSLabel", "MCS_label"},
    {"PriorityLong", "Priority"},
    {"Dependency", "Dependency"},
    {"Licenses", "Licenses"},
    {"Feature", "Features"},
    {"OverSubscribe", "OverSubscribe"},
    {"AllocNodes", "AllocNode"},
    {"NodeList", "NodeList"},
    {"ReqNodes", "ReqNodeList"},
    {"SchedNodes", "SchedNodeList"},
    {"SubmitTime", "SubmitTime"},
    {"EligibleTime", "EligibleTime"},
    {"StartTime", "StartTime"},
    {"EndTime", "EndTime"},
    {"TimeLimit", "TimeLimit"},
    {"NumNodes", "NumNodes"},
    {"NumCPUs", "NumCPUs"},
    {"NumTasks", "NumTasks"},
    {"tres-alloc", "TRES"},
    {"tres-per-job", "TresPerJob"},
    {"tres-per-node", "TresPerNode"},
    {"tres-per-socket", "TresPerSocket"},
    {"tres-per-task", "TresPerTask"},
    {"cpus-per-tres", "CpusPerTres"},
    {"mem-per-tres", "MemPerTres"},
    {"admin_comment", "AdminComment"},
    {"Comment", "Comment"},
};

/* One of scontrol's records. */
typedef struct {
    const char *before; /* the end of the record before it, and its own first lines */
    const char *start;  /* its SubmitTime */
    const char *end;    /* the next record's */
    gint64 submitted, started;
} Record;

char *gf_marked_time_format(const char *mark)
{
    return g_strconcat(mark, "%s", NULL);
}

/* A width of 0 cuts nothing. The bar tells a field's end from a time's start. */
char *gf_marked_queue_format(const char *mark)
{
    GString *format = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        g_string_append_printf(format, "%s%s:0%s|", i > 0 ? "," : "", columns[i][0], mark);
    return g_string_free(format, FALSE);
}

static const char *find(const char *start, const char *end, const char *wanted)
{
    return memmem(start, (size_t)(end - start), wanted, strlen(wanted));
}

static const char *find_last(const char *start, const char *end, const char *wanted)
{
    const char *last = NULL;
    for (const char *at = start; (at = find(at, end, wanted)); at++)
        last = at;
    return last;
}

/* The rest of the word after `label`, where `at` is that label or NULL. */
static char *copy_value(const char *at, const char *label)
{
    return at ? g_strndup(at + strlen(label), strcspn(at + strlen(label), " \n")) : NULL;
}

static char **parse_row(const char **at, const char *end, const char *mark, const char *separator)
{
    g_autoptr(GPtrArray) words = gf_strings_new();
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        const char *stop = find(*at, end, separator);
        if (!stop)
            return NULL;
        gboolean is_time = stop > *at && strncmp(*at, mark, strlen(mark)) == 0;
        const char *from = is_time ? MIN(*at + strlen(mark), stop) : *at;
        g_autofree char *value = g_strndup(from, (gsize)(stop - from));
        if (*value && !g_str_equal(value, "(null)") && !g_str_equal(value, "N/A"))
            g_ptr_array_add(words, g_strconcat(columns[i][1], "=", value, NULL));
        *at = stop + strlen(separator);
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_steal(words, NULL);
}

GPtrArray *gf_marked_jobs_parse(const char *text, const char *mark, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autofree char *separator = g_strconcat(mark, "|", NULL);
    for (const char *end = text + strlen(text); text < end; text++) {
        g_auto(GStrv) words = parse_row(&text, end, mark, separator);
        if (!words || *text != '\n' || !gf_saved_find(words, "JobState") ||
            gf_marked_job_number(words, "JobId") == GF_UNKNOWN ||
            gf_marked_job_number(words, "Uid") == GF_UNKNOWN) {
            gf_fail(error, "squeue did not print the fields that $SQUEUE_FORMAT2 asked for; "
                           "put Slurm's own squeue first in PATH");
            return NULL;
        }
        g_ptr_array_add(jobs, g_steal_pointer(&words));
    }
    return g_steal_pointer(&jobs);
}

gint64 gf_marked_job_number(char **words, const char *key)
{
    const char *value = gf_saved_find(words, key);
    g_autofree char *first = value ? g_strndup(value, strcspn(value, "-")) : NULL;
    gint64 number = gf_text_number(first);
    return number >= LEAST_NON_VALUE ? GF_UNKNOWN : number;
}

static gint64 read_time(const char *start, const char *end, const char *label)
{
    g_autofree char *value = copy_value(find(start, end, label), label);
    return gf_text_number(value);
}

static GArray *split_records(const char *text, const char *mark)
{
    g_autofree char *submitted = g_strconcat(LINE "SubmitTime=", mark, NULL);
    g_autofree char *started = g_strconcat(LINE "StartTime=", mark, NULL);
    GArray *records = g_array_new(FALSE, FALSE, sizeof(Record));
    const char *text_end = text + strlen(text), *before = text;
    for (const char *start = find(text, text_end, submitted), *next; start; start = next) {
        next = find(start + 1, text_end, submitted);
        const char *end = next ? next : text_end;
        Record record = {before, start, end, read_time(start, end, submitted),
                         read_time(start, end, started)};
        g_array_append_val(records, record);
        before = start;
    }
    return records;
}

/* Which records may be a job's. One of the JobId lines before a record is true, but any may be. */
static char *claim_key(gint64 id, gint64 submitted)
{
    return g_strdup_printf("job %" PRId64 " %" PRId64, id, submitted);
}

/* Jobs that were submitted in the same second, and started in the same second. */
static char *peer_key(gint64 submitted, gint64 started)
{
    return g_strdup_printf("times %" PRId64 " %" PRId64, submitted, started);
}

static void add_once(GHashTable *index, const char *key, gconstpointer item)
{
    const GPtrArray *known = g_hash_table_lookup(index, key);
    if (!known)
        g_hash_table_insert(index, g_strdup(key), g_ptr_array_new());
    if (!known || known->pdata[known->len - 1] != item)
        g_ptr_array_add(g_hash_table_lookup(index, key), (gpointer)item);
}

static GHashTable *index_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

static GHashTable *index_records(const GArray *records)
{
    GHashTable *index = index_new();
    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        g_autofree char *peers = peer_key(record->submitted, record->started);
        add_once(index, peers, record);
        for (const char *at = record->before; (at = find(at, record->start, "JobId=")); at++) {
            if (at > record->before && at[-1] != '\n')
                continue;
            g_autofree char *id = copy_value(at, "JobId=");
            g_autofree char *claim = claim_key(gf_text_number(id), record->submitted);
            add_once(index, claim, record);
        }
    }
    return index;
}

static char *peer_key_of(char **words)
{
    return peer_key(gf_marked_job_number(words, "SubmitTime"),
                    gf_marked_job_number(words, "StartTime"));
}

/* Where other records claim to be the job's too. Both commands list peers in the same order. */
static const Record *choose_by_order(const GPtrArray *claims, const GPtrArray *peer_records,
                                     const GPtrArray *peer_jobs, gconstpointer place)
{
    guint position;
    if (!peer_records || peer_records->len != peer_jobs->len ||
        !g_ptr_array_find((GPtrArray *)peer_jobs, place, &position))
        return NULL;
    const Record *record = peer_records->pdata[position];
    return g_ptr_array_find((GPtrArray *)claims, record, NULL) ? record : NULL;
}

static void set_state(char **words, const char *state)
{
    for (; *words; words++)
        if (gf_saved_match(*words, "JobState"))
            gf_replace(words, g_strconcat("JobState=", state, NULL));
}

/* Slurm checks the texts that stand among the true lines. This does not count on it. */
static gboolean has_plain_texts(char **words, const char *lines, const char *end)
{
    static const char *const keys[] = {"Dependency", "Partition", "AllocNode", "ReqNodeList"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *value = gf_saved_find(words, keys[i]);
        if (value && strchr(value, '='))
            return FALSE;
    }
    const char *features = gf_saved_find(words, "Features");
    return !features || !strchr(features, '\n') || !find(lines, end, LINE "BatchFeatures=");
}

static void add_words(GPtrArray *words, const char *start, const char *end)
{
    g_autofree char *text = g_strndup(start, (gsize)(end - start));
    g_ptr_array_extend_and_steal(words, gf_text_words(text, " \n"));
}

/* These follow the job's own texts, so they decide nothing that could cost another user. */
static void add_wishes(GPtrArray *words, const char *start, const char *end)
{
    const char *next = find(start, end, "\n\nJobId=");
    end = next ? next : end;
    const char *command = find(start, end, LINE "Command=");
    const char *exclusive = command ? find(start, command, " Exclusive=") : NULL;
    if (exclusive)
        g_ptr_array_add(words, copy_value(exclusive, " "));
    const char *files = find_last(start, end, LINE "StdOut=");
    start = files ? files : start;
    if (find(start, end, "GresEnforceBind=Yes"))
        g_ptr_array_add(words, g_strdup("GresEnforceBind=Yes"));
    const char *tasks = find_last(start, end, LINE "NtasksPerTRES=");
    if (tasks)
        g_ptr_array_add(words, copy_value(tasks, LINE));
}

/* Returns the job's words with the record's after them, or NULL. */
static char **join(char **words, const Record *record, const char *last_time)
{
    const char *lines = find(record->start, record->end, last_time);
    lines = lines ? find(lines, record->end, "\n") : NULL;
    const char *last = lines ? find(lines, record->end, LINE "MinCPUsNode=") : NULL;
    const char *stop = last ? find(last + 1, record->end, "\n") : NULL;
    const char *state_line = find_last(record->before, record->start, LINE "JobState=");
    if (!stop || !state_line || !has_plain_texts(words, lines, last))
        return NULL;
    g_autofree char *state = copy_value(state_line, LINE "JobState=");
    if (gf_saved_job_state(gf_saved_find(words, "JobState")) != GF_JOB_PENDING)
        set_state(words, state);

    GPtrArray *joined = gf_strings_new();
    for (; *words; words++)
        g_ptr_array_add(joined, g_strdup(*words));
    const char *range = find(lines, stop, LINE "NumNodes=");
    g_autofree char *nodes = copy_value(range, LINE "NumNodes=");
    if (nodes && strchr(nodes, '-'))
        g_ptr_array_add(joined, g_strconcat("MaxNodes=", strchr(nodes, '-') + 1, NULL));
    /* The words before are squeue's too, or the user's. */
    const char *excluded = find(lines, stop, " ExcNodeList=");
    const char *excluded_end = excluded ? find(excluded, stop, LINE "NodeList=") : NULL;
    if (excluded_end)
        g_ptr_array_add(joined, g_strndup(excluded + 1, (gsize)(excluded_end - excluded - 1)));
    /* The totals are squeue's too. */
    const char *layout = range ? find(range, stop, LINE "Socks/Node=") : NULL;
    if (layout) {
        add_words(joined, range, strchr(range + 1, '\n'));
        add_words(joined, layout, stop);
    }
    add_wishes(joined, stop, record->end);
    g_ptr_array_add(joined, NULL);
    return (char **)g_ptr_array_free(joined, FALSE);
}

gboolean gf_marked_jobs_complete(GPtrArray *jobs, const char *text, const char *mark,
                                 GError **error)
{
    g_autoptr(GArray) records = split_records(text, mark);
    if (records->len == 0 && !g_str_has_prefix(text, "No jobs"))
        return gf_fail(error, "scontrol did not print its times as $SLURM_TIME_FORMAT asked; "
                              "put Slurm's own scontrol first in PATH");
    g_autoptr(GHashTable) by_record = index_records(records);
    g_autoptr(GHashTable) by_job = index_new();
    for (guint i = 0; i < jobs->len; i++) {
        g_autofree char *peers = peer_key_of(jobs->pdata[i]);
        add_once(by_job, peers, &jobs->pdata[i]);
    }

    g_autofree char *last_time = g_strconcat(" LastSchedEval=", mark, NULL);
    for (guint i = 0; i < jobs->len; i++) {
        char **words = jobs->pdata[i];
        g_autofree char *peers = peer_key_of(words);
        g_autofree char *claim = claim_key(gf_marked_job_number(words, "JobId"),
                                           gf_marked_job_number(words, "SubmitTime"));
        const GPtrArray *claims = g_hash_table_lookup(by_record, claim);
        if (!claims) {
            /* It has been requeued, which gives it a new SubmitTime, or forgotten. */
            GfJobState state = gf_saved_job_state(gf_saved_find(words, "JobState"));
            if (state == GF_JOB_RUNNING || state == GF_JOB_SUSPENDED)
                set_state(words, "COMPLETING");
            continue;
        }
        const Record *record =
            claims->len == 1 ? claims->pdata[0]
                             : choose_by_order(claims, g_hash_table_lookup(by_record, peers),
                                               g_hash_table_lookup(by_job, peers), &jobs->pdata[i]);
        char **joined = record ? join(words, record, last_time) : NULL;
        if (joined) {
            g_strfreev(words);
            jobs->pdata[i] = joined;
        }
    }
    return TRUE;
}

/* squeue prints the controller's sentence, if it has one; and for an array, all its tasks' reasons.
 */
char *gf_marked_job_reason(char **words)
{
    const char *reason = gf_saved_find(words, "Reason");
    if (!reason || g_str_has_prefix(reason, "Nodes required for job are DOWN"))
        return g_strdup(reason ? "Resources" : "None");
    size_t length = strcspn(reason, ", ");
    return reason[length] == ' ' ? g_strdup(reason) : g_strndup(reason, length);
}

gboolean gf_marked_job_is_ready(char **words)
{
    g_autofree char *reason = gf_marked_job_reason(words);
    const char *all = gf_saved_find(words, "Reason");
    return g_strcmp0(gf_saved_find(words, "JobState"), "PENDING") == 0 &&
           (gf_text_list_has("None,Resources", reason) || gf_text_list_has(all, "Priority") ||
            gf_text_list_has(all, "Resources"));
}

/*
 * CPU_IDs has every thread of the job's cores, which may be more than Slurm counts as its CPUs. For
 * a node that is hidden from the user, scontrol knows of no threads, and lists cores.
 */
static void split_allocations(GfJob *job, gint64 cpus)
{
    g_autoptr(GPtrArray) shared = g_steal_pointer(&job->allocations);
    job->allocations = g_ptr_array_new_with_free_func(gf_allocation_free);
    gint64 threads = 0;
    GF_FOREACH (const GfAllocation, alike, shared) {
        g_autoptr(GPtrArray) names = gf_hostlist_names(alike->nodes);
        GF_FOREACH (const char, name, names) {
            GfAllocation *own = gf_record_append(job->allocations, &gf_allocation_type);
            *own = *alike;
            own->nodes = g_strdup(name);
            own->cpu_ids = g_strdup(alike->cpu_ids);
            own->gres = alike->gres && *alike->gres ? g_strdup(alike->gres) : NULL;
            threads += MAX(alike->cpus, 0);
        }
    }
    GF_FOREACH (GfAllocation, own, job->allocations) {
        if (cpus > 0 && own->cpus > 0 && threads > 0)
            own->cpus = (gint64)((guint64)own->cpus * (guint64)cpus / (guint64)threads);
        if (threads < cpus)
            own->core_ids = g_steal_pointer(&own->cpu_ids);
    }
}

GfJob *gf_marked_job_read(char **words)
{
    /* The reader of saved records takes the owner first. */
    g_autofree char *owner = g_strdup_printf("UserId=(%s)", gf_saved_find(words, "Uid"));
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    g_ptr_array_add(fields, owner);
    for (char **word = words; *word; word++)
        g_ptr_array_add(fields, *word);
    g_ptr_array_add(fields, NULL);
    GfJob *job =
        gf_saved_job_read(gf_marked_job_number(words, "JobId"), (char **)fields->pdata, words);
    job->started = MAX(gf_marked_job_number(words, "StartTime"), 0);
    if (job->state == GF_JOB_RUNNING)
        job->ends = gf_marked_job_number(words, "EndTime");
    job->shares_cores = g_strcmp0(gf_saved_find(words, "OverSubscribe"), "YES") == 0;
    if (job->ask)
        job->ask->is_ready = gf_marked_job_is_ready(words);
    split_allocations(job, gf_marked_job_number(words, "NumCPUs"));
    return job;
}
