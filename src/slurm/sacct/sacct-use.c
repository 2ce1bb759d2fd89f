#include "slurm/sacct/sacct-use.h"

#include "base/moment.h"
#include "base/text.h"
#include "host/command.h"
#include "model/hostlist.h"

#include <string.h>
#include <unistd.h>

/* sstat asks each step's nodes in turn. */
#define MAX_JOBS_ASKED 50
#define MAX_SECONDS_ASKING "10"

static const char *find_entry(const char *usage, const char *key)
{
    for (const char *at = usage; at && (at = strstr(at, key)); at++)
        if (at == usage || at[-1] == ',')
            return at + strlen(key);
    return NULL;
}

/* [DAYS-][HOURS:]MINUTES:SECONDS[.FRACTION], up to a comma. Below 0 for any other text. */
static double parse_cpu_time(const char *text)
{
    double days = 0, seconds = 0;
    for (guint parts = 0; text && parts < 4 && g_ascii_isdigit(*text); parts++) {
        char *rest;
        double number = g_ascii_strtod(text, &rest);
        if (number > G_MAXUINT32)
            break;
        if (*rest == '-' && parts == 0)
            days = number;
        else
            seconds = seconds * 60 + number;
        if (!*rest || *rest == ',')
            return parts > 0 ? days * GF_DAY + seconds : GF_UNKNOWN;
        text = *rest == ':' || *rest == '-' ? rest + 1 : NULL;
    }
    return GF_UNKNOWN;
}

gint64 gf_sacct_memory(const char *usage)
{
    const char *entry = find_entry(usage, "mem=");
    if (!entry || !g_ascii_isdigit(*entry))
        return GF_UNKNOWN;
    /* Here a number with no unit is bytes. */
    char *unit;
    double bytes = g_ascii_strtod(entry, &unit);
    const char *units = "KMGTP", *power = *unit ? strchr(units, *unit) : NULL;
    for (const char *each = units; power && each <= power; each++)
        bytes *= 1024;
    unit += power != NULL;
    double mebibytes = bytes / (1 << 20);
    if ((*unit && *unit != ',') || bytes <= 0 || mebibytes >= G_MAXUINT32)
        return GF_UNKNOWN;
    return (gint64)mebibytes + ((double)(gint64)mebibytes < mebibytes);
}

double gf_sacct_cpu_seconds(const char *total_cpu, const char *usage)
{
    double total = parse_cpu_time(total_cpu), sampled = parse_cpu_time(find_entry(usage, "cpu="));
    /* Slurm prints a zero where it gathers nothing. A task that was sampled has some memory. */
    if (MAX(total, sampled) <= 0 && gf_sacct_memory(usage) == GF_UNKNOWN)
        return GF_UNKNOWN;
    return MAX(total, sampled);
}

typedef struct {
    double cpu_seconds;
    gint64 memory;
    gint64 running, sampled; /* its steps that have not ended, and those that sstat measured */
    gboolean has_gap;        /* a step ended with no record */
} Use;

/* The lines of a command about the jobs, each split into its fields. */
static GPtrArray *ask(const char *command, const char *jobs, GError **error)
{
    g_autofree char *line = g_strconcat("timeout " MAX_SECONDS_ASKING " ", command,
                                        " --noheader --parsable2 --noconvert --jobs=", jobs, NULL);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    g_autofree char *output = gf_command_output((const char *const *)words, NULL, error);
    if (!output)
        return NULL;
    g_autoptr(GPtrArray) lines = gf_text_words(output, "\n");
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    GF_FOREACH (const char, each, lines)
        g_ptr_array_add(rows, g_strsplit(each, "|", -1));
    return rows;
}

/* For a row of a step with that many fields: its job's Use. Otherwise NULL. */
static Use *find_use(GHashTable *uses, char **row, guint fields)
{
    if (g_strv_length(row) != fields || !strchr(row[0], '.'))
        return NULL;
    g_autofree char *job = g_strndup(row[0], strcspn(row[0], "."));
    return g_hash_table_lookup(uses, job);
}

/* Accounting has a step's use only once it has ended, and sstat only until then. */
static gboolean add_steps(GHashTable *uses, const char *jobs, GError **error)
{
    g_autoptr(GPtrArray) recorded =
        ask("sacct --allusers --local --format=JobIDRaw,State,ElapsedRaw,TotalCPU,TRESUsageInTot",
            jobs, error);
    g_autoptr(GPtrArray) sampled =
        recorded ? ask("sstat --allsteps --format=JobID,TRESUsageInTot", jobs, error) : NULL;
    if (!sampled)
        return FALSE;
    GF_FOREACH (char *, row, recorded) {
        Use *use = find_use(uses, row, 5);
        if (!use)
            continue;
        double seconds = gf_sacct_cpu_seconds(row[3], row[4]);
        if (g_str_equal(row[1], "RUNNING"))
            use->running += !g_str_has_suffix(row[0], ".extern");
        else if (seconds >= 0)
            use->cpu_seconds += seconds;
        else
            use->has_gap |= gf_text_number(row[2]) > 1;
    }
    /* A step can come twice, as an array's own number stands for all its tasks. */
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (char *, row, sampled) {
        Use *use = find_use(uses, row, 2);
        gint64 memory = use ? gf_sacct_memory(row[1]) : GF_UNKNOWN;
        double seconds = use ? gf_sacct_cpu_seconds(NULL, row[1]) : GF_UNKNOWN;
        if (memory == GF_UNKNOWN || seconds < 0 || !g_hash_table_add(seen, row[0]))
            continue;
        use->cpu_seconds += seconds;
        use->memory += memory;
        use->sampled += !g_str_has_suffix(row[0], ".extern");
    }
    return TRUE;
}

/* A job is taken to use the same part of what it holds on each of its nodes. */
static void set_use(GfCulprit *culprit, const Use *use, gint64 now)
{
    gint64 cpus = 0, memory = 0, seconds = now - culprit->job->started;
    GF_FOREACH (const GfAllocation, allocation, culprit->job->allocations) {
        g_autoptr(GPtrArray) nodes = gf_hostlist_names(allocation->nodes);
        cpus += MAX(allocation->cpus, 0) * nodes->len;
        memory += MAX(allocation->memory, 0) * nodes->len;
    }
    if (use->sampled == 0 || use->sampled < use->running)
        return;
    if (!use->has_gap && cpus > 0 && culprit->job->started > 0 && seconds > 0)
        culprit->used.cpus =
            use->cpu_seconds / (double)seconds * (double)culprit->cpus / (double)cpus;
    if (memory > 0)
        culprit->used.memory =
            MAX((gint64)((double)use->memory * (double)culprit->memory / (double)memory), 1);
}

void gf_sacct_ask_use(GfCensus *census)
{
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) ids = g_ptr_array_new(), culprits = g_ptr_array_new();
    GF_FOREACH (const GfNodeCensus, node, census->nodes) {
        for (guint i = 0; i < node->culprits->len; i++) {
            GfCulprit *culprit = &g_array_index(node->culprits, GfCulprit, i);
            g_autofree char *id = g_strdup_printf("%" PRId64, culprit->job->id);
            if (g_hash_table_contains(uses, id)) {
                g_ptr_array_add(culprits, culprit);
            } else if (getuid() != 0 && culprit->job->uid != getuid()) {
                gf_strings_add_once(census->caveats,
                                    "only root sees what other users' running jobs use");
            } else if (ids->len == MAX_JOBS_ASKED) {
                gf_strings_add_once(census->caveats, "use is shown for the first " G_STRINGIFY(
                                                         MAX_JOBS_ASKED) " jobs only");
            } else {
                g_ptr_array_add(culprits, culprit);
                g_ptr_array_add(ids, id);
                g_hash_table_insert(uses, g_steal_pointer(&id), g_new0(Use, 1));
            }
        }
    }
    g_autofree char *jobs = gf_strings_join(ids, ",");
    if (ids->len > 0 && !add_steps(uses, jobs, NULL)) {
        gf_strings_add_once(
            census->caveats,
            "what jobs use is not known, as sacct or sstat failed or took over " MAX_SECONDS_ASKING
            " seconds");
        return;
    }
    GF_FOREACH (GfCulprit, culprit, culprits) {
        g_autofree char *id = g_strdup_printf("%" PRId64, culprit->job->id);
        set_use(culprit, g_hash_table_lookup(uses, id), gf_now());
    }
}
