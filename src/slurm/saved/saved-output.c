#include "slurm/saved/saved-output.h"

#include "base/numbers.h"
#include "base/text.h"
#include "slurm/saved/saved-cut.h"
#include "slurm/saved/saved-json.h"

#include <string.h>

#define BLANKS " \t\r\n"
#define NO_JOBS "No jobs in the system"
#define RELEASE_KEY "SLURM_VERSION"

static const char *const kind_names[] = {"node", "job", "partition"};

typedef struct {
    const char *start, *end;
    GfSavedKind kind;
} Record;

static const char *next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return line + strspn(line, BLANKS);
}

static gboolean starts_with(const char *line, const char *prefix)
{
    return strncmp(line, prefix, strlen(prefix)) == 0;
}

static gboolean starts_record(const char *line, GfSavedKind *kind)
{
    if (starts_with(line, "JobId=") && g_ascii_isdigit(line[strlen("JobId=")]))
        *kind = GF_SAVED_JOB;
    else if (starts_with(line, "NodeName="))
        *kind = GF_SAVED_NODE;
    else if (starts_with(line, "PartitionName="))
        *kind = GF_SAVED_PARTITION;
    else
        return FALSE;
    return TRUE;
}

static gboolean line_has(const char *line, const char *word)
{
    return g_strstr_len(line, (gssize)strcspn(line, "#\n"), word) != NULL;
}

/* slurm.conf has lines that start as a node's or a partition's record does, but not these keys. */
gboolean gf_saved_recognize(const char *text)
{
    gboolean has_record = FALSE;
    for (const char *line = text + strspn(text, BLANKS); *line; line = next_line(line)) {
        GfSavedKind kind = GF_SAVED_NODE;
        has_record |= starts_record(line, &kind);
        if (kind == GF_SAVED_JOB || starts_with(line, NO_JOBS) ||
            (kind == GF_SAVED_PARTITION && !line_has(line, "\\") &&
             starts_with(next_line(line), "AllowGroups=")) ||
            (has_record && (line_has(line, "CPUTot=") || line_has(line, "AllocTRES=") ||
                            line_has(line, " Arch=") || line_has(line, "TotalCPUs="))))
            return TRUE;
    }
    return FALSE;
}

/* Finds the records. Before the first job, where no user's text can be, it reads the rest too. */
static GArray *split_records(GfMerge *merge, const char *text)
{
    GfCluster *cluster = merge->snapshot->cluster;
    GArray *records = g_array_new(FALSE, FALSE, sizeof(Record));
    const char *text_end = text + strlen(text);
    gboolean after_job = FALSE, lacks_start = FALSE, lacks_lines = FALSE, has_json = FALSE;
    for (const char *line = text + strspn(text, BLANKS); *line; line = next_line(line)) {
        GfSavedKind kind;
        if (starts_record(line, &kind)) {
            if (records->len > 0)
                g_array_index(records, Record, records->len - 1).end = line;
            g_array_append_vals(records, &(Record){line, text_end, kind}, 1);
            after_job |= kind == GF_SAVED_JOB;
        } else if (!after_job && !cluster->release && starts_with(line, RELEASE_KEY)) {
            const char *value = line + strspn(line, RELEASE_KEY " =");
            cluster->release = g_strndup(value, strcspn(value, BLANKS));
        } else {
            lacks_start |= records->len == 0 && gf_saved_is_inner_line(line);
            lacks_lines |= gf_saved_is_ellipsis(line);
            has_json |= starts_with(line, "\"meta\":");
        }
        cluster->has_jobs |= after_job || starts_with(line, NO_JOBS);
    }
    if (lacks_start)
        gf_merge_note_cut(merge, "starts within a record");
    if (lacks_lines)
        gf_merge_note_cut(merge, "has a mark where lines were left out");
    if (has_json)
        gf_snapshot_add_doubt(merge->snapshot,
                              "the JSON in %s went unread, as it follows text; save it on its own",
                              merge->path);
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

static char *copy_text(const Record *record)
{
    return g_strndup(record->start, (gsize)(record->end - record->start));
}

/* Returns whether the record is still worth reading. Its last word may be only the start of one. */
static gboolean trim_cut(GfMerge *merge, Record *record, gboolean peers_are_whole)
{
    g_autofree char *text = copy_text(record);
    g_auto(GStrv) words = split_words(record);
    if (gf_saved_find_cut(record->kind, words, text, peers_are_whole) == GF_CUT_NONE)
        return TRUE;
    g_autofree char *name = gf_text_clip(strchr(words[0], '=') + 1);
    g_autofree char *how =
        g_strdup_printf("ends within the record of %s %s", kind_names[record->kind], name);
    gf_merge_note_cut(merge, how);

    while (record->end > record->start && !strchr(BLANKS, record->end[-1]))
        record->end--;
    g_auto(GStrv) whole_words = split_words(record);
    return gf_saved_find_cut(record->kind, whole_words, text, peers_are_whole) != GF_CUT_FACTS;
}

/* One command's output may follow another's, so the last record of each kind may be cut. */
static void drop_cut_records(GfMerge *merge, GArray *records, GfSavedKind kind)
{
    guint last = records->len, count = 0;
    gboolean any_is_whole = FALSE;
    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        if (record->kind != kind)
            continue;
        g_auto(GStrv) words = any_is_whole ? NULL : split_words(record);
        any_is_whole = any_is_whole || gf_saved_is_whole(kind, words);
        last = i;
        count++;
    }
    /* Several records, of which none is whole, were thinned out on purpose. */
    if (count > 0 && (any_is_whole || count == 1) &&
        !trim_cut(merge, &g_array_index(records, Record, last), any_is_whole))
        g_array_remove_index(records, last);
}

static void read_jobs(GfMerge *merge, const GArray *records)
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
        if (record->kind != GF_SAVED_JOB)
            continue;
        g_auto(GStrv) words = split_words(record);
        GfJob *job = previous_was_cut ? NULL : gf_saved_job_parse(words, keys);
        if (job)
            gf_merge_job(merge, job);
        else
            gf_numbers_add(merge->ambiguous, gf_text_number(gf_saved_match(words[0], "JobId")));
        previous_was_cut = gf_saved_job_keys(words) != keys && !gf_saved_find(words, "StdOut");
    }
}

static void read_others(GfMerge *merge, const GArray *records, GfSavedKind kind)
{
    gboolean after_job = FALSE;
    guint left_out = 0;
    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        after_job |= record->kind == GF_SAVED_JOB;
        if (record->kind != kind)
            continue;
        g_auto(GStrv) words = split_words(record);
        g_autofree char *text = copy_text(record);
        /* A record forged in a job's text ends in the rest of that job's fields. */
        if (after_job && (merge->ambiguous->len > 0 || gf_saved_find(words, "WorkDir") ||
                          gf_saved_find(words, "StdIn") || gf_saved_find(words, "Power")))
            left_out++;
        else if (kind == GF_SAVED_NODE)
            gf_merge_node(merge, gf_saved_node_parse(words, text));
        else
            gf_merge_partition(merge, gf_saved_partition_parse(words));
    }
    if (left_out > 0)
        gf_snapshot_add_doubt(merge->snapshot,
                              "%s is ambiguous: %u %s record%s may be part of a job's own text, "
                              "and went unread; save %ss and jobs in separate files",
                              merge->path, left_out, kind_names[kind], gf_plural(left_out),
                              kind_names[kind]);
}

gboolean gf_saved_read(GfSnapshot *snapshot, const char *path, const char *text, GError **error)
{
    g_auto(GfMerge) merge;
    gf_merge_init(&merge, snapshot, path);
    gsize rest = 0;
    if (gf_saved_json_find(text) && !gf_saved_json_read(&merge, text, &rest, error))
        return FALSE;

    g_autoptr(GArray) records = split_records(&merge, text + rest);
    for (GfSavedKind kind = 0; kind < G_N_ELEMENTS(kind_names); kind++)
        drop_cut_records(&merge, records, kind);
    read_jobs(&merge, records);
    read_others(&merge, records, GF_SAVED_NODE);
    read_others(&merge, records, GF_SAVED_PARTITION);
    return gf_merge_finish(&merge, error);
}
