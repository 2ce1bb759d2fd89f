/* Jansson holds a value in ten times its size, so only the outer object and its lists are walked
 * here. */
#include "slurm/saved/saved-json.h"

#include "base/text.h"

#include <string.h>

#define BLANKS " \t\r\n"
#define LINES_TO_TRY 20
#define MAX_VALUE_BYTES (64 << 20)

typedef struct {
    const char *start, *at, *end;
    gboolean is_cut;
} Cursor;

static char peek(Cursor *cursor)
{
    cursor->at += strspn(cursor->at, BLANKS);
    return *cursor->at;
}

static gboolean skip(Cursor *cursor, char wanted)
{
    if (peek(cursor) != wanted)
        return FALSE;
    cursor->at++;
    return TRUE;
}

static gboolean fail_at(Cursor *cursor, const char *cause, GError **error)
{
    guint line = 1;
    for (const char *at = cursor->start; at < cursor->at; at++)
        line += *at == '\n';
    cursor->is_cut |= !peek(cursor);
    return gf_fail(error, "line %u is not JSON: %s", line,
                   cursor->is_cut ? "it is cut short" : cause);
}

static json_t *take_value(Cursor *cursor, GError **error)
{
    if (peek(cursor) == ']' || peek(cursor) == '}') {
        fail_at(cursor, "a value was expected", error);
        return NULL;
    }
    json_error_t failure;
    size_t left = (size_t)(cursor->end - cursor->at);
    json_t *value = json_loadb(cursor->at, MIN(left, MAX_VALUE_BYTES),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &failure);
    cursor->at += CLAMP(failure.position, 0, (gint64)left);
    if (!value && failure.position >= MAX_VALUE_BYTES)
        gf_fail(error, "a record is larger than gpufence's limit of %d MiB", MAX_VALUE_BYTES >> 20);
    else if (!value)
        fail_at(cursor, gf_json_explain(&failure), error);
    return value;
}

/* Moves to a member's value. */
static char *take_key(Cursor *cursor, GError **error)
{
    g_autoptr(json_t) key = take_value(cursor, error);
    if (key && (!json_is_string(key) || !skip(cursor, ':')))
        fail_at(cursor, "a key and a colon were expected", error);
    else if (key)
        return g_strdup(json_string_value(key));
    return NULL;
}

static gboolean skip_value(Cursor *cursor, GError **error)
{
    g_autoptr(json_t) value = take_value(cursor, error);
    return value != NULL;
}

const char *gf_saved_json_find(const char *text)
{
    for (guint i = 0; i < LINES_TO_TRY && *text; i++) {
        text += strspn(text, BLANKS);
        if (*text == '{')
            return text;
        /* In scontrol's text, a brace may be a job's own. */
        if (g_str_has_prefix(text, "JobId=") || g_str_has_prefix(text, "NodeName="))
            break;
        text = strchrnul(text, '\n');
    }
    return NULL;
}

/* Leaves the cursor at its value. */
static char *find_subject(Cursor *cursor)
{
    for (gboolean goes_on = skip(cursor, '{'); goes_on;) {
        g_autofree char *key = take_key(cursor, NULL);
        if (!key || !gf_text_list_has("meta,errors,warnings,last_update,last_backfill", key))
            return g_steal_pointer(&key);
        goes_on = skip_value(cursor, NULL) && skip(cursor, ',');
    }
    return NULL;
}

char *gf_saved_json_subject(const char *json)
{
    return find_subject(&(Cursor){json, json, json + strlen(json), FALSE});
}

gboolean gf_saved_json_recognize(const char *json)
{
    Cursor cursor = {json, json, json + strlen(json), FALSE};
    g_autofree char *subject = find_subject(&cursor);
    if (!subject || !gf_text_list_has("nodes,jobs,partitions", subject) || !skip(&cursor, '['))
        return FALSE;
    /* sacct's has jobs too, and Slurm is not alone in having nodes. */
    if (strstr(json, "\"allocation_nodes\"") || strstr(json, "\"sacct\"") || strstr(json, "/dbv0."))
        return FALSE;
    static const char *const marks[] = {"\"meta\"",      "\"real_memory\"",      "\"alloc_cpus\"",
                                        "\"boot_time\"", "\"job_state\"",        "\"accrue_time\"",
                                        "\"gres_used\"", "\"allowed_allocation", "\"maximums\""};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (strstr(json, marks[i]))
            return TRUE;
    return FALSE;
}

static gboolean add_record(GfMerge *merge, const char *list, const json_t *object)
{
    GfNodeState *node = g_str_equal(list, "nodes") ? gf_saved_json_node(object) : NULL;
    GfJob *job = g_str_equal(list, "jobs") ? gf_saved_json_job(object, merge) : NULL;
    GfPartitionState *partition =
        g_str_equal(list, "partitions") ? gf_saved_json_partition(object) : NULL;
    gboolean is_record = node || job || partition;
    if (node)
        gf_merge_node(merge, node);
    if (job)
        gf_merge_job(merge, job);
    if (partition)
        gf_merge_partition(merge, partition);
    return is_record;
}

static gboolean read_list(GfMerge *merge, Cursor *cursor, const char *list, GError **error)
{
    merge->snapshot->cluster->has_jobs |= g_str_equal(list, "jobs");
    if (skip(cursor, ']'))
        return TRUE;
    guint number = 0;
    do {
        g_autoptr(json_t) object = take_value(cursor, error);
        if (!object)
            return FALSE;
        number++;
        if (!add_record(merge, list, object))
            return gf_fail(error, "item %u of \"%s\" lacks its name, number or state", number,
                           list);
    } while (skip(cursor, ','));
    return skip(cursor, ']') || fail_at(cursor, "a comma or ] was expected", error);
}

/* This is the client's release, so a node's own comes first. */
static void take_release(GfCluster *cluster, const json_t *meta)
{
    GF_FOREACH (const GfNodeState, node, cluster->nodes)
        if (node->release)
            return;
    const char *release = gf_json_text_at(meta, "slurm/release");
    if (!cluster->release)
        cluster->release = g_strdup(release ? release : gf_json_text_at(meta, "Slurm/release"));
}

static void take_errors(GfMerge *merge, const json_t *errors)
{
    const json_t *first = json_array_get(errors, 0);
    const char *cause = gf_json_text_at(first, "error");
    if (!first)
        return;
    g_autofree char *shown = gf_text_clip(cause ? cause : "no cause is given");
    gf_snapshot_add_doubt(merge->snapshot,
                          "%s may lack records, as Slurm reports an error in it: %s", merge->path,
                          shown);
    merge->snapshot->cluster->jobs_hidden = TRUE;
}

/* Puts in `others` each member but the lists of records. */
static gboolean read_document(GfMerge *merge, Cursor *cursor, json_t *others, GError **error)
{
    do {
        g_autofree char *key = take_key(cursor, error);
        if (!key)
            return FALSE;
        if (g_strv_contains((const char *[]){"nodes", "jobs", "partitions", NULL}, key) &&
            skip(cursor, '[')) {
            if (!read_list(merge, cursor, key, error))
                return FALSE;
            continue;
        }
        g_autoptr(json_t) value = take_value(cursor, error);
        if (!value)
            return FALSE;
        GfCluster *cluster = merge->snapshot->cluster;
        if (g_str_equal(key, "slurm_conf") && gf_json_text_at(value, "SLURM_VERSION"))
            gf_replace(&cluster->release, g_strdup(gf_json_text_at(value, "SLURM_VERSION")));
        if (gf_text_list_has("meta,errors", key))
            json_object_set(others, key, value);
    } while (skip(cursor, ','));
    return skip(cursor, '}') || fail_at(cursor, "a comma or } was expected", error);
}

static guint count_records(const GfCluster *cluster)
{
    return cluster->nodes->len + cluster->jobs->len + cluster->partitions->len;
}

/* Slurm passes users' bytes on as they are. A ? for each stray one keeps the offsets. */
static char *mend_encoding(const char *text, const char *end)
{
    const char *stray;
    if (g_utf8_validate(text, end - text, &stray))
        return NULL;
    char *mended = g_strdup(text);
    do
        mended[stray - text] = '?';
    while (!g_utf8_validate(stray + 1, end - stray - 1, &stray));
    return mended;
}

gboolean gf_saved_json_read(GfMerge *merge, const char *text, gsize *rest, GError **error)
{
    gsize length = strlen(text);
    g_autofree char *mended = mend_encoding(text, text + length);
    text = mended ? mended : text;
    Cursor cursor = {text, text, text + length, FALSE};
    GfCluster *cluster = merge->snapshot->cluster;
    guint before = count_records(cluster);
    g_autoptr(json_t) meta = NULL;
    for (const char *json; (json = gf_saved_json_find(cursor.at));) {
        g_autoptr(json_t) others = json_object();
        g_autoptr(GError) failure = NULL;
        cursor.at = json + 1;
        if (!read_document(merge, &cursor, others, &failure)) {
            if (!cursor.is_cut || count_records(cluster) == before)
                return gf_fail(error, "%s", failure->message);
            gf_merge_note_cut(merge, "ends within its JSON");
            cursor.at = cursor.end;
        }
        take_errors(merge, json_object_get(others, "errors"));
        if (!meta)
            meta = json_incref(json_object_get(others, "meta"));
    }
    take_release(cluster, meta);
    *rest = (gsize)(cursor.at - text);
    return TRUE;
}
