/* `sacct --json`, whose keys for all that is read here have stayed the same since Slurm 21.08. */
#include "slurm/sacct/sacct-record.h"

#include "base/record.h"

#include <string.h>

/* Jansson holds the whole text, in ten times its size. */
#define MAX_BYTES (64 << 20)

typedef struct {
    FILE *file;
    size_t bytes;
} Source;

static size_t read_more(void *buffer, size_t size, void *data)
{
    Source *source = data;
    size_t count = source->bytes > MAX_BYTES ? 0 : fread(buffer, 1, size, source->file);
    source->bytes += count;
    return count;
}

static const char *keep(GPtrArray *strings, char *text)
{
    g_ptr_array_add(strings, text);
    return text;
}

static char *write_number(const json_t *job, const char *path, const char *for_zero)
{
    const json_t *value = gf_json_at(job, path);
    if (!json_is_integer(value))
        return g_strdup("");
    json_int_t number = json_integer_value(value);
    return number == 0 || number >= G_MAXUINT32 - 1
               ? g_strdup(for_zero)
               : g_strdup_printf("%" JSON_INTEGER_FORMAT, number);
}

static char *write_tres(const json_t *list)
{
    GString *text = g_string_new(NULL);
    size_t i;
    const json_t *entry;
    json_array_foreach (list, i, entry) {
        const char *type = gf_json_text_at(entry, "type"), *name = gf_json_text_at(entry, "name");
        gboolean has_name = name && *name;
        const json_t *count = json_object_get(entry, "count");
        /* Slurm 22.05 says so of what it has not measured, such as energy. */
        if (json_is_null(count))
            continue;
        g_string_append_printf(text, "%s%s%s%s=", text->len > 0 ? "," : "", type ? type : "",
                               has_name ? "/" : "", has_name ? name : "");
        /* Without one, the list is refused as it would be in a table. */
        if (json_is_integer(count))
            g_string_append_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(count));
    }
    return g_string_free(text, FALSE);
}

/* Later releases wrap a step's times in an object. */
static char *write_step_time(const json_t *step, const char *key)
{
    const json_t *time = json_object_get(json_object_get(step, "time"), key);
    return json_is_object(time) ? write_number(time, "number", "None")
                                : write_number(json_object_get(step, "time"), key, "None");
}

/* And a job's limit too, which is in minutes. */
static char *write_limit(const json_t *job)
{
    const json_t *limit = gf_json_at(job, "time/limit");
    if (json_is_true(json_object_get(limit, "infinite")))
        return g_strdup("UNLIMITED");
    return write_number(job, json_is_object(limit) ? "time/limit/number" : "time/limit", "");
}

/* They have a list here, with the state's flags after it. */
static const char *find_state(const json_t *job)
{
    const json_t *state = gf_json_at(job, "state/current");
    return json_string_value(json_is_array(state) ? json_array_get(state, 0) : state);
}

/* As MINUTES:SECONDS, which is how the table has it. */
static char *write_total_cpu(const json_t *step)
{
    double seconds = json_number_value(gf_json_at(step, "time/total/seconds")) +
                     json_number_value(gf_json_at(step, "time/total/microseconds")) / 1e6;
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strconcat("0:", g_ascii_formatd(number, sizeof number, "%.3f", seconds), NULL);
}

static void add_step(GfSacctReader *reader, const char *job, const json_t *step, size_t position)
{
    g_autoptr(GPtrArray) strings = gf_strings_new();
    const char *id = gf_json_text_at(step, "step/id"), *name = id ? strchr(id, '.') : NULL;
    if (!name && g_strcmp0(gf_json_text_at(step, "step/name"), "extern") == 0)
        name = ".extern";
    GfSacctRecord record = {{
        [GF_SACCT_ID] = keep(strings, name ? g_strconcat(job, name, NULL)
                                           : g_strdup_printf("%s.%zu", job, position)),
        [GF_SACCT_START] = keep(strings, write_step_time(step, "start")),
        [GF_SACCT_END] = keep(strings, write_step_time(step, "end")),
        [GF_SACCT_ALLOCATED] = keep(strings, write_tres(gf_json_at(step, "tres/allocated"))),
        [GF_SACCT_TOTAL_CPU] = keep(strings, write_total_cpu(step)),
        [GF_SACCT_USAGE] = keep(strings, write_tres(gf_json_at(step, "tres/requested/total"))),
    }};
    gf_sacct_keep_step(reader, &record);
}

static gboolean add_job(GfSacctReader *reader, const json_t *job, gint64 number, GError **error)
{
    g_autoptr(GPtrArray) strings = gf_strings_new();
    const char *nodes = gf_json_text_at(job, "nodes");
    GfSacctRecord record = {{
        [GF_SACCT_ID] = keep(strings, write_number(job, "job_id", "")),
        [GF_SACCT_START] = keep(strings, write_number(job, "time/start", "None")),
        [GF_SACCT_END] = keep(strings, write_number(job, "time/end", "None")),
        [GF_SACCT_ELIGIBLE] = keep(strings, write_number(job, "time/eligible", "None")),
        [GF_SACCT_ELAPSED] = keep(strings, write_number(job, "time/elapsed", "0")),
        [GF_SACCT_ALLOCATED] = keep(strings, write_tres(gf_json_at(job, "tres/allocated"))),
        [GF_SACCT_REQUESTED] = keep(strings, write_tres(gf_json_at(job, "tres/requested"))),
        [GF_SACCT_NODES] = nodes ? nodes : "",
        [GF_SACCT_USER] = gf_json_text_at(job, "user"),
        [GF_SACCT_PARTITION] = gf_json_text_at(job, "partition"),
        [GF_SACCT_ACCOUNT] = gf_json_text_at(job, "account"),
        [GF_SACCT_LIMIT] = keep(strings, write_limit(job)),
        [GF_SACCT_STATE] = find_state(job),
    }};
    if (!gf_sacct_add(reader, &record, number, 1, error))
        return FALSE;
    size_t i;
    const json_t *step;
    json_array_foreach (json_object_get(job, "steps"), i, step)
        add_step(reader, record.fields[GF_SACCT_ID], step, i);
    return TRUE;
}

gboolean gf_sacct_read_json(GfSacctReader *reader, FILE *file, GError **error)
{
    Source source = {file, 0};
    json_error_t failure;
    g_autoptr(json_t) output = json_load_callback(read_more, &source, 0, &failure);
    if (source.bytes > MAX_BYTES)
        return gf_fail(error,
                       "it is larger than gpufence's limit of %d MiB for JSON; save it with "
                       "`" GF_SACCT_COMMAND "`",
                       MAX_BYTES >> 20);
    if (!output)
        return gf_fail(error, "line %d is not JSON: %s", failure.line, gf_json_explain(&failure));
    size_t i;
    const json_t *job;
    json_array_foreach (json_object_get(output, "jobs"), i, job)
        if (!add_job(reader, job, (gint64)i + 1, error))
            return FALSE;
    return TRUE;
}
