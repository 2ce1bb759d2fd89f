#include "report/evictions.h"

#include "base/text.h"
#include "model/hostlist.h"
#include "report/report.h"
#include "report/table.h"
#include "report/who.h"

static const struct {
    const char *key, *words;
} actions[] = {
    [GF_EVICT_LEAVE] = {"leave", "leave"},
    [GF_EVICT_NEEDS_FORCE] = {"needs-force", "needs --force"},
    [GF_EVICT_END] = {"end", "would end"},
    [GF_EVICT_ENDED] = {"ended", "ended"},
    [GF_EVICT_KILLED] = {"killed", "killed"},
    [GF_EVICT_SURVIVED] = {"survived", "survived"},
};

static void add_row(GfTable *table, const GfEviction *eviction)
{
    static const char *const uses[] = {NULL, "holds", "computes"};
    const GfProcess *process = eviction->process;
    g_autofree char *devices = gf_hostlist_fold_sorted(eviction->devices);
    g_autofree char *pid = gf_table_number(process->pid);
    g_autofree char *place = gf_process_whereabouts(process);
    g_autofree char *where =
        eviction->starter_name ? g_strdup_printf("%s, started by %s", place, eviction->starter_name)
                               : g_strdup(place);
    g_autofree char *action =
        g_strjoin(": ", actions[eviction->action].words, eviction->reason, NULL);
    gf_table_add(table,
                 (const char *[]){devices, pid, process->user, process->command, where,
                                  uses[eviction->activity], gf_verdict_names[eviction->verdict],
                                  action},
                 eviction->action == GF_EVICT_END || eviction->action == GF_EVICT_SURVIVED);
}

void gf_evictions_text(GString *out, const GfNodeView *view, const GPtrArray *evictions,
                       gboolean colour)
{
    g_autoptr(GfTable) table =
        gf_table_new((const char *[]){"DEVICE", " PID", "USER", "COMMAND", "IN", "USE", "VERDICT",
                                      "ACTION", NULL},
                     colour);
    guint to_end = 0;
    GF_FOREACH (const GfEviction, eviction, evictions) {
        add_row(table, eviction);
        to_end += eviction->action == GF_EVICT_END;
    }
    gf_table_append(out, table);
    if (evictions->len == 0)
        g_string_append(out, "No process was found on a GPU that it has no right to.\n");
    if (to_end > 0)
        g_string_append_printf(out, "\nNothing was changed. With --apply, as root, %u %s ended.\n",
                               to_end, to_end == 1 ? "process is" : "processes are");
    gf_who_doubts_text(out, view);
}

static json_t *eviction_to_json(const GfEviction *eviction)
{
    json_t *object = gf_who_process_json(eviction->process);
    json_object_update_new(
        object,
        json_pack("{s:o, s:o, s:s, s:o, s:s, s:s?}", "started_by",
                  gf_json_text(eviction->starter_name), "devices", gf_json_texts(eviction->devices),
                  "verdict", gf_verdict_names[eviction->verdict], "computes",
                  eviction->activity == GF_ACTIVITY_UNKNOWN
                      ? json_null()
                      : json_boolean(eviction->activity == GF_ACTIVITY_COMPUTES),
                  "action", actions[eviction->action].key, "reason", eviction->reason));
    return object;
}

json_t *gf_evictions_json(const GfNodeView *view, const GPtrArray *evictions, gboolean applied)
{
    g_autoptr(GPtrArray) doubts = gf_who_list_doubts(view);
    json_t *holders = json_array();
    GF_FOREACH (const GfEviction, eviction, evictions)
        json_array_append_new(holders, eviction_to_json(eviction));
    return json_pack("{s:i, s:o, s:b, s:o, s:o}", "schema", GF_JSON_SCHEMA, "node",
                     gf_json_text(view->name), "applied", applied, "holders", holders, "incomplete",
                     gf_json_texts(doubts));
}
