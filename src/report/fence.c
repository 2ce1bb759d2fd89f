#include "report/fence.h"

#include "base/moment.h"
#include "base/text.h"
#include "report/report.h"
#include "report/table.h"

#include <inttypes.h>

#define TIME_FORMAT "%F %T"

static const char *const mode_meanings[] = {
    [GF_MODE_OFF] = "Slurm's own filter alone decides who may open a GPU",
    [GF_MODE_AUDIT] = "nothing is denied; `gpufence fence log` lists what would be",
    [GF_MODE_ENFORCE] = "a process can open only the GPUs that Slurm gave its job",
};

static G_GNUC_PRINTF(2, 3) void append_line(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = gf_text_printable(line);
    g_string_append_printf(out, "%s\n", printable);
}

static const char *describe_standing(const GfEntry *entry, const GfFenceStatus *status)
{
    GfMode mode = status ? status->mode : GF_MODE_OFF;
    g_autofree char *job = gf_table_number(entry->job);
    if (gf_entry_has_ended(entry))
        return entry->leftovers_reported ? "ended, with processes left over" : "ended";
    if (status && gf_strings_contain(status->unfenced_jobs, job) &&
        entry->standing != GF_STANDING_UNFENCED)
        return entry->cgroup ? "a step is not fenced" : "not fenced";
    if (!entry->cgroup)
        return "no step yet";
    if (entry->standing == GF_STANDING_FENCED)
        return mode == GF_MODE_ENFORCE ? "fenced" : "fenced until it ends, to keep its numbering";
    if (mode != GF_MODE_ENFORCE)
        return mode == GF_MODE_AUDIT ? "audited" : "not fenced";
    return entry->standing == GF_STANDING_UNFENCED
               ? "not fenced until it ends, to keep its numbering"
               : "fenced";
}

void gf_fence_text(GString *out, const GfFenceStatus *status, const GPtrArray *entries)
{
    GfMode mode = status ? status->mode : GF_MODE_OFF;
    append_line(out, "mode: %s (%s)", gf_mode_names[mode], mode_meanings[mode]);
    if (status)
        GF_FOREACH (const char, gap, status->gaps)
            append_line(out, "gap: %s", gap);

    g_autoptr(GfTable) table =
        gf_table_new((const char *[]){" JOB", "NODE", "USER", "GPUS", "STATE", NULL}, FALSE);
    GF_FOREACH (const GfEntry, entry, entries) {
        g_autofree char *job = gf_table_number(entry->job), *gpus = gf_cards_describe(entry->cards);
        gf_table_add(table,
                     (const char *[]){job, entry->node, entry->user,
                                      entry->cards->len ? gpus : NULL,
                                      describe_standing(entry, status)},
                     FALSE);
    }
    gf_table_append(out, table);
}

static json_t *entry_to_json(const GfEntry *entry)
{
    json_t *gpus = json_array();
    GF_FOREACH (const GfCard, card, entry->cards)
        json_array_append_new(
            gpus, json_pack("{s:o, s:o, s:o, s:o}", "device", gf_json_text(card->gpu->device),
                            "uuid", gf_json_text(card->gpu->uuid), "pci",
                            gf_json_text(card->gpu->pci), "idx", gf_json_number(card->idx)));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "job", gf_json_number(entry->job),
                     "node", gf_json_text(entry->node), "user", gf_json_text(entry->user), "uid",
                     gf_json_number(entry->uid), "since", gf_json_number(entry->since), "until",
                     gf_json_number(entry->until), "gpus", gpus);
}

json_t *gf_fence_json(const GfFenceStatus *status, const GPtrArray *entries)
{
    json_t *jobs = json_array();
    GF_FOREACH (const GfEntry, entry, entries) {
        json_t *job = entry_to_json(entry);
        json_object_set_new(job, "standing", json_string(gf_standing_names[entry->standing]));
        json_array_append_new(jobs, job);
    }
    g_autoptr(GfFenceStatus) unset = gf_record_new(&gf_fence_status_type);
    json_t *object = json_pack("{s:i}", "schema", GF_JSON_SCHEMA);
    json_object_update_new(object,
                           gf_record_to_json(&gf_fence_status_type, status ? status : unset));
    json_object_set_new(object, "jobs", jobs);
    return object;
}

void gf_events_text(GString *out, const GPtrArray *events)
{
    GF_FOREACH (const GfEvent, event, events) {
        g_autofree char *time = gf_moment_format(event->time, TIME_FORMAT),
                        *line = gf_event_describe(event);
        g_string_append_printf(out, "%s %s\n", time, line);
    }
}

json_t *gf_events_json(const GPtrArray *events)
{
    json_t *array = json_array();
    GF_FOREACH (const GfEvent, event, events) {
        json_t *object = gf_record_to_json(&gf_event_type, event);
        json_object_del(object, "reported");
        json_array_append_new(array, object);
    }
    return array;
}

void gf_runs_text(GString *out, const GPtrArray *runs)
{
    GF_FOREACH (const GfEntry, run, runs) {
        g_autofree char *gpus = gf_cards_describe(run->cards),
                        *since = gf_moment_format(run->since, TIME_FORMAT);
        g_autofree char *until =
            gf_entry_has_ended(run) ? gf_moment_format(run->until, TIME_FORMAT) : NULL;
        g_string_append(out, run_index ? "\n" : "");
        append_line(out, "job %" PRId64 " (%s) %s %s on %s from %s%s%s", run->job, run->user,
                    until ? "had" : "has", gpus, run->node, since, until ? " to " : "",
                    until ? until : "");
        gf_events_text(out, run->visitors);
        if (!run->watched && run->cards->len > 0)
            append_line(out, "incomplete: the fence was not watching all that time");
        else if (run->visitors->len == 0 && run->cards->len > 0)
            append_line(out, "No one else was seen on %s, monitors aside.",
                        run->cards->len == 1 ? "it" : "them");
    }
}

json_t *gf_runs_json(gint64 job, const GPtrArray *runs)
{
    json_t *array = json_array();
    GF_FOREACH (const GfEntry, run, runs) {
        json_t *object = entry_to_json(run);
        json_object_set_new(object, "complete", json_boolean(run->watched));
        json_object_set_new(object, "others", gf_events_json(run->visitors));
        json_array_append_new(array, object);
    }
    return json_pack("{s:i, s:I, s:o}", "schema", GF_JSON_SCHEMA, "job", (json_int_t)job, "runs",
                     array);
}
