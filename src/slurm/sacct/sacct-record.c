#include "slurm/sacct/sacct-record.h"

#include "base/moment.h"
#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "slurm/sacct/sacct-use.h"

#include <string.h>

#define MAX_JOBS 16000000
#define MAX_STEPS 16000000
#define MAX_PLACES 128000000
#define MAX_NAMES 1000000
#define MAX_REMEMBERED 65536
#define TYPED_GPU "gres/gpu:"
#define LOAD "gres/gpuutil="

typedef struct {
    guint32 gpus, parts, cpus, memory, nodes;
    guint32 model;
    gboolean is_broken;
} Amounts;

struct GfSacctReader {
    GfHistory *history;
    GTimeZone *zone;
    GHashTable *amounts; /* TRES list -> Amounts: a few shapes make up most jobs */
    guint first_job;
    gint64 known_before, latest;
    gboolean is_last_on_gpu_nodes;
    GfHistoryJob last_job; /* sacct prints a job's steps after it */
};

GfSacctReader *gf_sacct_reader_new(GfHistory *history, gint64 known_before)
{
    GfSacctReader *reader = g_new(GfSacctReader, 1);
    *reader = (GfSacctReader){
        .history = history,
        .zone = g_time_zone_new_local(),
        .amounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .first_job = history->jobs->len,
        .known_before = known_before,
    };
    return reader;
}

void gf_sacct_reader_finish(GfSacctReader *reader, gint64 now)
{
    GfHistory *history = reader->history;
    gint64 end = MAX(now, reader->latest);
    history->last = MAX(history->last, end);
    for (guint i = reader->first_job; i < history->jobs->len; i++)
        if (g_array_index(history->jobs, GfHistoryJob, i).end == 0)
            g_array_index(history->jobs, GfHistoryJob, i).end = (guint32)end;
}

void gf_sacct_reader_free(GfSacctReader *reader)
{
    if (!reader)
        return;
    g_time_zone_unref(reader->zone);
    g_hash_table_unref(reader->amounts);
    g_free(reader);
}

static guint32 to_amount(gint64 number)
{
    return (guint32)CLAMP(number, 0, G_MAXUINT32);
}

/* Whether it is KIND=AMOUNT, of one of Slurm's kinds. JSON has a negative energy for none. */
static gboolean is_tres_entry(const char *entry)
{
    static const char *const kinds[] = {"cpu=",     "mem=",  "node=",  "billing=",
                                        "energy=",  "vmem=", "pages=", "gres/",
                                        "license/", "bb/",   "fs/",    "ic/"};
    const char *sign = strchr(entry, '=');
    gboolean is_known = FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        is_known |= g_str_has_prefix(entry, kinds[i]);
    if (!is_known || !sign || sign[-1] == '/')
        return FALSE;
    if (g_str_has_prefix(entry, "cpu=") || g_str_has_prefix(entry, "node="))
        return gf_gres_parse_count(sign + 1) != GF_UNKNOWN;
    const char *amount = sign + 1 + (g_str_has_prefix(entry, "energy=-") ? 1 : 0);
    const char *unit = amount + strspn(amount, "0123456789.");
    return g_ascii_isdigit(*amount) && (!*unit || (strchr("KMGTP", *unit) && !unit[1]));
}

static Amounts parse_amounts(GfHistory *history, const char *tres)
{
    g_autofree char *gres = gf_tres_to_gres(tres);
    g_autoptr(GPtrArray) items = gf_gres_parse(gres, NULL);
    gint64 memory = gf_tres_memory(tres);
    if (!items ||
        (memory == GF_UNKNOWN && (g_str_has_prefix(tres, "mem=") || strstr(tres, ",mem="))))
        return (Amounts){.is_broken = TRUE};
    Amounts amounts = {.gpus = to_amount(gf_gres_count(items, "gpu")),
                       .parts = to_amount(gf_gres_count_shared(items)),
                       .memory = to_amount(memory)};
    g_auto(GStrv) entries = g_strsplit(tres, ",", -1);
    g_autoptr(GPtrArray) types = gf_strings_new();
    for (char **each = entries; *each; each++) {
        const char *entry = *each;
        if (!is_tres_entry(entry))
            return (Amounts){.is_broken = TRUE};
        if (g_str_has_prefix(entry, "cpu="))
            amounts.cpus = to_amount(gf_gres_parse_count(entry + strlen("cpu=")));
        else if (g_str_has_prefix(entry, "node="))
            amounts.nodes = to_amount(gf_gres_parse_count(entry + strlen("node=")));
        else if (g_str_has_prefix(entry, TYPED_GPU))
            g_ptr_array_add(types, g_strndup(entry + strlen(TYPED_GPU),
                                             strcspn(entry + strlen(TYPED_GPU), "=")));
    }
    g_autofree char *model = gf_strings_join(types, " and ");
    amounts.model = gf_names_add(&history->models, model);
    return amounts;
}

static Amounts find_amounts(GfSacctReader *reader, const char *tres)
{
    if (!tres || !*tres)
        return (Amounts){0};
    const Amounts *known = g_hash_table_lookup(reader->amounts, tres);
    if (known)
        return *known;
    if (g_hash_table_size(reader->amounts) >= MAX_REMEMBERED)
        g_hash_table_remove_all(reader->amounts);
    Amounts amounts = parse_amounts(reader->history, tres);
    g_hash_table_insert(reader->amounts, g_strdup(tres), g_memdup2(&amounts, sizeof amounts));
    return amounts;
}

/* 123, 123_4, 123_[4-9] or 123+1; a step's has a dot and its name after that. */
static gboolean parse_id(const char *text, GfHistoryJob *job)
{
    char *rest;
    guint64 id = g_ascii_strtoull(text, &rest, 10);
    if (!g_ascii_isdigit(*text) || id > G_MAXUINT32 || !strchr("_+.", *rest))
        return FALSE;
    job->id = (guint32)id;
    job->task = GF_NO_TASK;
    if (*rest == '+')
        job->id += (guint32)g_ascii_strtoull(rest + 1, NULL, 10);
    else if (*rest == '_' && g_ascii_isdigit(rest[1]))
        job->task = (guint32)g_ascii_strtoull(rest + 1, NULL, 10);
    return TRUE;
}

static gboolean parse_time(const GfSacctReader *reader, const char *text, guint32 *time)
{
    *time = 0;
    if (!text || g_str_equal(text, "Unknown") || g_str_equal(text, "None"))
        return TRUE;
    *time = to_amount(gf_moment_parse(text, reader->zone));
    return *time > 0;
}

/* Seconds, or [DAYS-][HOURS:]MINUTES:SECONDS. */
static gint64 parse_elapsed(const char *text)
{
    gint64 days = 0, seconds = 0;
    for (guint parts = 0; parts < 4 && g_ascii_isdigit(*text); parts++) {
        char *rest;
        gint64 number = (gint64)MIN(g_ascii_strtoull(text, &rest, 10), G_MAXUINT32);
        if (*rest == '-' && parts == 0)
            days = number;
        else
            seconds = seconds * 60 + number;
        if (!*rest)
            return days * GF_DAY + seconds;
        text = rest + (*rest == ':' || *rest == '-');
    }
    return GF_UNKNOWN;
}

/* Minutes, or a time as in Elapsed. 0 for all else, such as Partition_Limit. */
static guint32 parse_limit(const char *text)
{
    if (!text)
        return 0;
    if (g_str_equal(text, "UNLIMITED"))
        return GF_UNLIMITED;
    return to_amount(strchr(text, ':') ? parse_elapsed(text) : gf_text_number(text) * 60);
}

static gboolean parse_times(const GfSacctReader *reader, const char *const *fields,
                            GfHistoryJob *job)
{
    if (!parse_time(reader, fields[GF_SACCT_START], &job->start) ||
        !parse_time(reader, fields[GF_SACCT_END], &job->end) ||
        !parse_time(reader, fields[GF_SACCT_ELIGIBLE], &job->eligible))
        return FALSE;
    if (job->start == 0 || job->end >= job->start)
        return TRUE;
    if (!fields[GF_SACCT_ELAPSED])
        return job->end == 0;
    /* It is still running; or it ran while the clocks went back, which Elapsed does not follow. */
    gint64 elapsed = parse_elapsed(fields[GF_SACCT_ELAPSED]);
    if (elapsed == GF_UNKNOWN || elapsed > G_MAXUINT32 - job->start ||
        (job->end > 0 && job->start - job->end > GF_HOUR))
        return FALSE;
    job->end = job->start + (guint32)elapsed;
    return TRUE;
}

static gboolean is_host_list(const char *list)
{
    GfHostlistSize size;
    if (strpbrk(list, " ="))
        return FALSE;
    return strpbrk(list, "[],") ? gf_hostlist_measure(list, &size, NULL) : *list != '\0';
}

static gboolean is_step(const GfSacctRecord *record)
{
    return strchr(record->fields[GF_SACCT_ID], '.') != NULL;
}

/* Of a step. A column that is cut short ends in +, and a step can do without it. */
static gboolean has_broken_amounts(GfSacctReader *reader, const GfSacctRecord *record)
{
    const char *tres = record->fields[GF_SACCT_ALLOCATED];
    return reader->history->detail >= GF_DETAIL_STEPS && find_amounts(reader, tres).is_broken &&
           !g_str_has_suffix(tres, "+");
}

static GfFlaw parse_record(GfSacctReader *reader, const GfSacctRecord *record, GfHistoryJob *job)
{
    const char *const *fields = record->fields;
    if (!parse_id(fields[GF_SACCT_ID], job))
        return GF_FLAW_ID;
    if (is_step(record))
        return has_broken_amounts(reader, record) ? GF_FLAW_TRES : GF_FLAW_NONE;
    if (!parse_times(reader, fields, job))
        return GF_FLAW_TIME;
    Amounts requested = find_amounts(reader, fields[GF_SACCT_REQUESTED]), held = requested;
    if (requested.is_broken)
        return GF_FLAW_REQUEST;
    if (g_str_equal(fields[GF_SACCT_NODES], "None assigned")) {
        job->start = 0; /* Slurm gives a job that is cancelled in the queue a start. */
    } else if (job->start > 0) {
        held = find_amounts(reader, fields[GF_SACCT_ALLOCATED]);
        if (held.cpus == 0)
            return GF_FLAW_TRES;
        if (!is_host_list(fields[GF_SACCT_NODES]))
            return GF_FLAW_NODES;
    }
    job->gpus = held.gpus;
    job->model = held.model;
    job->parts = held.parts;
    job->cpus = held.cpus;
    job->memory = held.memory;
    job->asked = requested.gpus ? (requested.gpus - 1) / MAX(requested.nodes, 1) + 1 : 0;
    return GF_FLAW_NONE;
}

gboolean gf_sacct_is_sound(GfSacctReader *reader, const GfSacctRecord *record)
{
    return parse_record(reader, record, &(GfHistoryJob){0}) == GF_FLAW_NONE;
}

/* Returns whether the node is known. */
static gboolean place_on(GfHistory *history, GfHistoryJob *job, const char *name)
{
    guint32 position = gf_names_find(&history->node_names, name);
    gboolean has_gpus = g_array_index(history->nodes, GfHistoryNode, position).gpus > 0;
    job->nodes++;
    job->gpu_nodes += has_gpus || position == 0;
    job->places += has_gpus != FALSE;
    if (has_gpus)
        g_array_append_val(history->places, position);
    else if (position == 0 && job->gpus > 0 && history->unknown_nodes.names->len < MAX_NAMES)
        gf_names_add(&history->unknown_nodes, name);
    return position > 0;
}

static void place(GfHistory *history, GfHistoryJob *job, const char *list)
{
    gboolean are_known = TRUE;
    job->first_place = history->places->len;
    if (strpbrk(list, "[,")) {
        g_autoptr(GPtrArray) names = gf_hostlist_names(list);
        GF_FOREACH (const char, name, names)
            are_known &= place_on(history, job, name);
    } else {
        are_known = place_on(history, job, list);
    }
    history->count.on_unknown_nodes += !are_known && job->gpus > 0;
}

static guint32 name_position(GfNames *names, const char *name)
{
    return name ? gf_names_add(names, name) : 0;
}

static void keep(GfSacctReader *reader, const GfSacctRecord *record, GfHistoryJob *job)
{
    GfHistory *history = reader->history;
    gboolean wants_gpus = job->gpus > 0 || job->parts > 0;
    history->count.jobs++;
    const char *request = record->fields[GF_SACCT_REQUESTED];
    if (request && !*request)
        gf_strings_add_once(history->caveats,
                            "a job's ReqTRES is empty, so a whole-node request of its goes unseen, "
                            "and so does its wait if it never started");
    history->count.has_gpus |= wants_gpus;
    /* --begin puts Eligible in the future, so that one tells nothing of when the output ends. */
    reader->latest = MAX(reader->latest, MAX(job->start, job->end));
    if (job->start > 0) {
        history->first = MIN(history->first, job->start);
        place(history, job, record->fields[GF_SACCT_NODES]);
    }
    if (job->places == 0 && !(wants_gpus && job->eligible > 0))
        return;
    job->limit = parse_limit(record->fields[GF_SACCT_LIMIT]);
    job->timed_out = g_strcmp0(record->fields[GF_SACCT_STATE], "TIMEOUT") == 0;
    history->lacks_states |= !record->fields[GF_SACCT_STATE];
    job->user = name_position(&history->users, record->fields[GF_SACCT_USER]);
    if (history->detail >= GF_DETAIL_ACCOUNTS)
        job->account = name_position(&history->accounts, record->fields[GF_SACCT_ACCOUNT]);
    job->partition = name_position(&history->partitions, record->fields[GF_SACCT_PARTITION]);
    g_array_append_vals(history->jobs, job, 1);
}

/* A column that is cut short ends in +, and its number then does not parse. */
static gint32 parse_load(const char *usage)
{
    const char *entry = usage ? strstr(usage, LOAD) : NULL;
    g_autofree char *number =
        entry ? g_strndup(entry + strlen(LOAD), strcspn(entry + strlen(LOAD), ",")) : NULL;
    gint64 load = gf_text_number(number);
    return (gint32)(load > G_MAXINT32 ? GF_UNKNOWN : load);
}

static void keep_use(GfSacctReader *reader, const GfSacctRecord *record)
{
    GfHistory *history = reader->history;
    const GfHistoryJob *job = &reader->last_job;
    const char *const *fields = record->fields;
    const char *name = strchr(fields[GF_SACCT_ID], '.');
    GfHistoryJob own = {0};
    if (!history->wants_use || !reader->is_last_on_gpu_nodes || !name ||
        (!fields[GF_SACCT_USAGE] && !fields[GF_SACCT_TOTAL_CPU]) ||
        !parse_id(fields[GF_SACCT_ID], &own) || own.id != job->id || own.task != job->task)
        return;
    gboolean is_timed = parse_times(reader, fields, &own) && own.start > 0 && own.end > 0;
    double seconds = is_timed
                         ? gf_sacct_cpu_seconds(fields[GF_SACCT_TOTAL_CPU], fields[GF_SACCT_USAGE])
                         : GF_UNKNOWN;
    GfStepUse use = {
        job->id,
        job->task,
        job->start,
        g_str_hash(name),
        .start = own.start > 0 ? own.start : job->start,
        .end = is_timed ? own.end : G_MAXUINT32,
        .cpus = (float)(seconds < 0 ? GF_UNKNOWN : seconds / MAX(own.end - own.start, 1)),
        .memory = to_amount(gf_sacct_memory(fields[GF_SACCT_USAGE])),
    };
    /* The extern step is often empty, and then has no record. */
    if (use.start < reader->known_before || (seconds < 0 && g_str_equal(name, ".extern")))
        return;
    g_array_append_val(history->uses, use);
    if (history->uses->len <= MAX_STEPS)
        return;
    history->wants_use = FALSE;
    g_array_set_size(history->uses, 0);
    gf_strings_add_once(
        history->caveats,
        "the use of CPUs and memory is not counted past gpufence's limit of " G_STRINGIFY(
            MAX_STEPS) " steps; take a shorter time");
}

void gf_sacct_keep_step(GfSacctReader *reader, const GfSacctRecord *record)
{
    keep_use(reader, record);
    GfHistory *history = reader->history;
    const GfHistoryJob *job = &reader->last_job;
    const char *const *fields = record->fields;
    const char *name = strchr(fields[GF_SACCT_ID], '.');
    GfHistoryJob own = {0};
    if (history->detail < GF_DETAIL_STEPS || !fields[GF_SACCT_USAGE] || !name ||
        (job->gpus == 0 && job->parts == 0) || !parse_id(fields[GF_SACCT_ID], &own) ||
        own.id != job->id || own.task != job->task)
        return;
    /* Of a step whose times are broken, the use is unknown for all of the job's time. */
    gboolean is_timed = parse_times(reader, fields, &own) && own.start > 0;
    GfHistoryStep step = {
        job->id,
        job->task,
        job->start,
        g_str_hash(name),
        .start = is_timed ? own.start : job->start,
        .end = is_timed && own.end > 0 ? own.end : G_MAXUINT32,
        .gpus = find_amounts(reader, fields[GF_SACCT_ALLOCATED]).gpus,
        .load = is_timed && !has_broken_amounts(reader, record) ? parse_load(fields[GF_SACCT_USAGE])
                                                                : GF_UNKNOWN,
    };
    /* The extern step has only what pam_slurm_adopt puts there, so its silence says nothing. */
    if (step.start < reader->known_before || (step.load <= 0 && g_str_equal(name, ".extern")))
        return;
    g_array_append_val(history->steps, step);
    if (history->steps->len <= MAX_STEPS)
        return;
    history->detail = GF_DETAIL_ACCOUNTS;
    g_array_set_size(history->steps, 0);
    gf_strings_add_once(history->caveats,
                        "use is not counted past gpufence's limit of " G_STRINGIFY(
                            MAX_STEPS) " steps; take a shorter time");
}

gboolean gf_sacct_add(GfSacctReader *reader, const GfSacctRecord *record, gint64 line, gint64 lines,
                      GError **error)
{
    GfHistory *history = reader->history;
    GfHistoryJob job = {0};
    GfFlaw flaw = parse_record(reader, record, &job);
    if (flaw != GF_FLAW_NONE) {
        gf_sacct_leave_out(reader, flaw, line, lines);
        /* What such a step did with the job's GPUs is unknown, and not nothing. */
        if (is_step(record))
            gf_sacct_keep_step(reader, record);
    } else if (is_step(record)) {
        history->count.steps++;
        gf_sacct_keep_step(reader, record);
    } else {
        reader->last_job = job;
        gboolean is_new = job.eligible == 0 || job.eligible >= reader->known_before;
        if (is_new)
            keep(reader, record, &job);
        reader->is_last_on_gpu_nodes = !is_new || job.places > 0;
    }

    if (history->jobs->len > MAX_JOBS || history->places->len > MAX_PLACES ||
        history->users.names->len + history->accounts.names->len + history->partitions.names->len +
                history->models.names->len >
            MAX_NAMES)
        return gf_fail(error,
                       "the history is past gpufence's limits of %d jobs, %d nodes of all jobs "
                       "together, and %d names; take a shorter time",
                       MAX_JOBS, MAX_PLACES, MAX_NAMES);
    return TRUE;
}

void gf_sacct_leave_out(GfSacctReader *reader, GfFlaw flaw, gint64 line, gint64 lines)
{
    GfReadCount *count = &reader->history->count;
    if (count->left_out[flaw] == 0)
        count->first_left_out[flaw] = line;
    count->left_out[flaw] += lines;

    /* The line may have been the step that did the last job's work. */
    const GfHistoryJob *job = &reader->last_job;
    GfStepUse unknown = {
        job->id,           job->task, job->start, .start = job->start, .end = G_MAXUINT32,
        .cpus = GF_UNKNOWN};
    if (reader->history->wants_use && reader->is_last_on_gpu_nodes)
        g_array_append_val(reader->history->uses, unknown);
    reader->is_last_on_gpu_nodes = FALSE;
}

void gf_sacct_note_lacks(GfSacctReader *reader, const GfSacctRecord *sample)
{
    static const char *const losses[GF_SACCT_FIELD_COUNT] = {
        [GF_SACCT_ELIGIBLE] = "there is no column Eligible or Submit, so no job is seen to wait",
        [GF_SACCT_REQUESTED] = ("there is no column ReqTRES, so whole-node requests go unseen, and "
                                "so does the wait of jobs that never started"),
        [GF_SACCT_USER] = "there is no column User",
        [GF_SACCT_PARTITION] = "there is no column Partition, so a job waits for any node",
    };
    for (GfSacctField field = 0; field < GF_SACCT_FIELD_COUNT; field++)
        if (losses[field] && !sample->fields[field])
            gf_strings_add_once(reader->history->caveats, losses[field]);
    reader->history->is_partial |= !sample->fields[GF_SACCT_ELIGIBLE];
}
