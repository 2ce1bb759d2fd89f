#include "collect/saved-output.h"

#include "collect/saved-record.h"
#include "model/numbers.h"
#include "model/text.h"

#include <string.h>

#define BLANKS " \t\r\n"
#define NO_JOBS "No jobs in the system"
#define RELEASE_KEY "SLURM_VERSION"

typedef struct {
    const char *start, *end;
    gboolean is_job;
} Record;

static const char *next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return line + strspn(line, BLANKS);
}

static gboolean starts_job(const char *line)
{
    return strncmp(line, "JobId=", strlen("JobId=")) == 0 &&
           g_ascii_isdigit(line[strlen("JobId=")]);
}

static gboolean starts_with(const char *line, const char *prefix)
{
    return strncmp(line, prefix, strlen(prefix)) == 0;
}

static gboolean line_has(const char *line, const char *word)
{
    return g_strstr_len(line, (gssize)strcspn(line, "#\n"), word) != NULL;
}

gboolean gf_saved_recognize(const char *text)
{
    gboolean has_node = FALSE;
    for (const char *line = text + strspn(text, BLANKS); *line; line = next_line(line)) {
        has_node |= starts_with(line, "NodeName=");
        if (starts_job(line) || starts_with(line, NO_JOBS) ||
            starts_with(line, "Configuration data as of") ||
            (has_node && (line_has(line, "CPUTot=") || line_has(line, "AllocTRES="))))
            return TRUE;
    }
    return FALSE;
}

/* Finds the records. Before the first job, where no user's text can be, it reads the rest too. */
static GArray *split_records(GfCluster *cluster, const char *text)
{
    GArray *records = g_array_new(FALSE, FALSE, sizeof(Record));
    const char *text_end = text + strlen(text);
    gboolean after_job = FALSE;
    for (const char *line = text + strspn(text, BLANKS); *line; line = next_line(line)) {
        if (starts_job(line) || starts_with(line, "NodeName=")) {
            if (records->len > 0)
                g_array_index(records, Record, records->len - 1).end = line;
            g_array_append_vals(records, &(Record){line, text_end, starts_job(line)}, 1);
            after_job |= starts_job(line);
        } else if (!after_job && !cluster->release && starts_with(line, RELEASE_KEY)) {
            const char *value = line + strspn(line, RELEASE_KEY " =");
            cluster->release = g_strndup(value, strcspn(value, BLANKS));
        }
        cluster->has_jobs |= after_job || starts_with(line, NO_JOBS);
    }
    return records;
}

static char **split_words(const Record *record)
{
    GPtrArray *words = g_ptr_array_new();
    for (const char *at = record->start; at < record->end; at += strspn(at, BLANKS)) {
        size_t length = strcspn(at, BLANKS);
        if (memchr(at, '=', length))
            g_ptr_array_add(words, g_strndup(at, length));
        at += length;
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

typedef struct {
    GfSnapshot *snapshot;
    const char *path;
    GHashTable *nodes; /* name -> its position in the cluster, plus one */
    GHashTable *jobs;  /* id -> likewise */
    guint first_job;   /* the position of this file's first job */
    GArray *ambiguous; /* job ids */
    guint conflicts;
} Reader;

static gboolean records_equal(const GfRecordType *type, gconstpointer a, gconstpointer b)
{
    g_autoptr(json_t) first = gf_record_to_json(type, a);
    g_autoptr(json_t) second = gf_record_to_json(type, b);
    return json_equal(first, second);
}

/* Of two records for one thing, keeps the one saved with -d. Returns whether they conflict. */
static gboolean merge(const GfRecordType *type, gpointer *kept, gpointer other,
                      gboolean (*has_detail)(gconstpointer))
{
    gboolean conflict =
        has_detail(*kept) == has_detail(other) && !records_equal(type, *kept, other);
    if (has_detail(other) && !has_detail(*kept)) {
        gpointer replaced = *kept;
        *kept = other;
        other = replaced;
    }
    gf_record_free(type, other);
    return conflict;
}

static gboolean node_has_detail(gconstpointer node)
{
    return ((const GfNodeState *)node)->gres_used != NULL;
}

static gboolean job_has_detail(gconstpointer job)
{
    const GPtrArray *allocations = ((const GfJob *)job)->allocations;
    return allocations->len > 0 && ((const GfAllocation *)allocations->pdata[0])->exact;
}

static void add_node(Reader *reader, GfNodeState *node)
{
    GPtrArray *nodes = reader->snapshot->cluster->nodes;
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(reader->nodes, node->name));
    reader->snapshot->cluster->has_nodes = TRUE;
    if (known) {
        if (merge(&gf_node_state_type, &nodes->pdata[known - 1], node, node_has_detail))
            reader->conflicts++;
        return;
    }
    g_ptr_array_add(nodes, node);
    g_hash_table_insert(reader->nodes, g_strdup(node->name), GUINT_TO_POINTER(nodes->len));
}

/* Either record may be the stale one, and mixing two moments would show GPUs given out twice. */
static void discredit(Reader *reader, GfJob *job)
{
    job->state = GF_JOB_UNKNOWN;
    g_ptr_array_set_size(job->allocations, 0);
    reader->snapshot->cluster->jobs_hidden = TRUE;
    reader->conflicts++;
}

static void add_job(Reader *reader, GfJob *job)
{
    GPtrArray *jobs = reader->snapshot->cluster->jobs;
    gint64 id = job->id;
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(reader->jobs, GUINT_TO_POINTER(id)));
    if (!known) {
        g_ptr_array_add(jobs, job);
        g_hash_table_insert(reader->jobs, GUINT_TO_POINTER(id), GUINT_TO_POINTER(jobs->len));
    } else if (((const GfJob *)jobs->pdata[known - 1])->state == GF_JOB_UNKNOWN) {
        gf_job_free(job);
    } else if (merge(&gf_job_type, &jobs->pdata[known - 1], job, job_has_detail)) {
        if (known > reader->first_job)
            gf_numbers_add(reader->ambiguous, id);
        else
            discredit(reader, jobs->pdata[known - 1]);
    }
}

static void read_jobs(Reader *reader, const GArray *records)
{
    guint keys = 0;
    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        g_auto(GStrv) words = split_words(record);
        keys |= gf_saved_job_keys(words);
    }

    /* A line break in a job's name cuts its record short, and gives the rest to a forged one. */
    gboolean previous_was_cut = FALSE;
    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        if (!record->is_job)
            continue;
        g_auto(GStrv) words = split_words(record);
        GfJob *job = previous_was_cut ? NULL : gf_saved_job_parse(words, keys);
        if (job)
            add_job(reader, job);
        else
            gf_numbers_add(reader->ambiguous, gf_text_number(gf_saved_match(words[0], "JobId")));
        previous_was_cut = gf_saved_job_keys(words) != keys && !gf_saved_find(words, "StdOut");
    }
}

static void read_nodes(Reader *reader, const GArray *records)
{
    gboolean after_job = FALSE;
    guint left_out = 0;
    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        after_job |= record->is_job;
        if (record->is_job)
            continue;
        g_auto(GStrv) words = split_words(record);
        g_autofree char *text = g_strndup(record->start, (gsize)(record->end - record->start));
        /* A record forged in a job's text ends in the rest of that job's fields. */
        if (after_job && (reader->ambiguous->len > 0 || gf_saved_find(words, "WorkDir") ||
                          gf_saved_find(words, "StdIn") || gf_saved_find(words, "Power")))
            left_out++;
        else
            add_node(reader, gf_saved_node_parse(words, text));
    }
    if (left_out > 0)
        gf_snapshot_add_doubt(reader->snapshot,
                              "%s is ambiguous: %u node record%s may be part of a job's own text, "
                              "and went unread; save nodes and jobs in separate files",
                              reader->path, left_out, gf_plural(left_out));
}

static void drop_ambiguous_jobs(Reader *reader)
{
    GfCluster *cluster = reader->snapshot->cluster;
    gf_numbers_sort(reader->ambiguous);
    gsize count;
    g_autofree GfJob **jobs = (GfJob **)g_ptr_array_steal(cluster->jobs, &count);
    for (gsize i = 0; i < count; i++) {
        if (i >= reader->first_job && gf_numbers_contain(reader->ambiguous, jobs[i]->id))
            gf_job_free(jobs[i]);
        else
            g_ptr_array_add(cluster->jobs, jobs[i]);
    }
    cluster->jobs_hidden = TRUE;
    gf_snapshot_add_doubt(
        reader->snapshot,
        "%s is ambiguous: %u job record%s went unread, being cut short or "
        "repeating fields, as a job's name or comment can make them; a live check "
        "is not open to this",
        reader->path, reader->ambiguous->len, gf_plural(reader->ambiguous->len));
}

gboolean gf_saved_read(GfSnapshot *snapshot, const char *path, const char *text, GError **error)
{
    if (!snapshot->cluster)
        snapshot->cluster = gf_record_new(&gf_cluster_type);
    GfCluster *cluster = snapshot->cluster;
    cluster->from_text = TRUE;

    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) jobs = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) ambiguous = gf_numbers_new();
    GF_FOREACH (const GfNodeState, node, cluster->nodes)
        g_hash_table_insert(nodes, g_strdup(node->name), GUINT_TO_POINTER(node_index + 1));
    GF_FOREACH (const GfJob, job, cluster->jobs)
        g_hash_table_insert(jobs, GUINT_TO_POINTER(job->id), GUINT_TO_POINTER(job_index + 1));
    Reader reader = {snapshot, path, nodes, jobs, cluster->jobs->len, ambiguous, 0};

    g_autoptr(GArray) records = split_records(cluster, text);
    read_jobs(&reader, records);
    read_nodes(&reader, records);
    if (ambiguous->len > 0)
        drop_ambiguous_jobs(&reader);
    if (reader.conflicts > 0)
        gf_snapshot_add_doubt(snapshot,
                              "%s is ambiguous: it contradicts %u earlier record%s; a node keeps "
                              "its first record, and a job is left out",
                              path, reader.conflicts, gf_plural(reader.conflicts));
    return gf_cluster_check_size(cluster, error);
}
