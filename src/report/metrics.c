#include "report/metrics.h"

#include "base/text.h"
#include "model/snapshot.h"

typedef struct {
    GString *out;
    const char *name;   /* of the metric that is being written */
    GHashTable *series; /* so far. One that came twice would cost the whole file */
} Sheet;

static void begin(Sheet *sheet, const char *name, const char *help)
{
    sheet->name = name;
    g_string_append_printf(sheet->out, "# HELP gpufence_%s %s\n# TYPE gpufence_%s %s\n", name, help,
                           name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* Labels' names and values follow in turn. */
static G_GNUC_NULL_TERMINATED void put(const Sheet *sheet, gint64 value, ...)
{
    g_autoptr(GString) series = g_string_new(sheet->name);
    char separator = '{';
    va_list labels;
    va_start(labels, value);
    for (const char *label; (label = va_arg(labels, const char *)); separator = ',') {
        g_autofree char *text = gf_text_printable(va_arg(labels, const char *));
        g_string_append_printf(series, "%c%s=\"", separator, label);
        for (const char *letter = text; *letter; letter++) {
            if (*letter == '"' || *letter == '\\')
                g_string_append_c(series, '\\');
            g_string_append_c(series, *letter);
        }
        g_string_append_c(series, '"');
    }
    va_end(labels);
    if (separator == ',')
        g_string_append_c(series, '}');
    if (g_hash_table_add(sheet->series, g_strdup(series->str)))
        g_string_append_printf(sheet->out, "gpufence_%s %" PRId64 "\n", series->str, value);
}

static void put_findings(Sheet *sheet, const GfAudit *audit)
{
    begin(sheet, "findings", "Findings, of which each may be on many nodes.");
    for (GfSeverity severity = 0; gf_severity_names[severity]; severity++)
        put(sheet, gf_audit_count(audit, severity), "severity", gf_severity_names[severity], NULL);

    begin(sheet, "finding", "1 where a rule fires. A finding in Slurm's files may have no node.");
    GF_FOREACH (const GfFinding, finding, audit->findings) {
        const char *severity = gf_severity_names[finding->severity];
        if (finding->nodes->len == 0)
            put(sheet, 1, "rule", finding->rule, "severity", severity, NULL);
        GF_FOREACH (const char, node, finding->nodes)
            put(sheet, 1, "node", node, "rule", finding->rule, "severity", severity, NULL);
    }
    begin(sheet, "rule_skipped", "1 for a rule that lacked some of its evidence.");
    GF_FOREACH (const GfSkip, skip, audit->skipped)
        put(sheet, 1, "rule", skip->rule, NULL);
}

static void put_gpus(Sheet *sheet, const GfCensus *census, const char *only)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    GF_FOREACH (GfNodeCensus, node, census->nodes)
        if (!only || g_str_equal(only, node->state->name))
            g_ptr_array_add(nodes, node);

    begin(sheet, "gpus_counted", "1 if the controller's records of nodes could be had, else 0.");
    put(sheet, census->has_nodes, NULL);
    begin(sheet, "gpus", "GPUs that Slurm manages, by what they are doing.");
    GF_FOREACH (const GfNodeCensus, node, nodes)
        for (GfGpuState state = 0; state < GF_GPU_STATE_COUNT; state++)
            put(sheet, node->gpus.by_state[state], "node", node->state->name, "state",
                gf_gpu_state_names[state], NULL);
    begin(sheet, "stranded_gpus", "Idle GPUs that no job can be given, by what strands them.");
    GF_FOREACH (const GfNodeCensus, node, nodes)
        for (GfCause cause = 0; cause < GF_CAUSE_COUNT; cause++)
            put(sheet, node->gpus.by_cause[cause], "node", node->state->name, "cause",
                gf_cause_names[cause], NULL);
}

static void put_machines(Sheet *sheet, const GfAudit *audit, const GPtrArray *machines)
{
    begin(sheet, "node_checked", "1 if the node itself was looked at, 0 if it gave no answer.");
    GF_FOREACH (const GfMachine, machine, machines)
        put(sheet, 1, "node", machine->node, NULL);
    if (audit->absences)
        GF_FOREACH (const GfAbsence, absence, audit->absences)
            put(sheet, 0, "node", absence->node, NULL);

    begin(sheet, "fence_mode", "1 for the mode that the fence is in, and 0 for the others.");
    GF_FOREACH (const GfMachine, machine, machines)
        for (GfMode mode = 0; gf_mode_names[mode]; mode++)
            put(sheet, mode == (machine->fence ? machine->fence->mode : GF_MODE_OFF), "node",
                machine->node, "mode", gf_mode_names[mode], NULL);

    begin(sheet, "denials_total", "Opens of a GPU that the fence denied, or only would have.");
    GF_FOREACH (const GfMachine, machine, machines) {
        if (machine->denied == GF_UNKNOWN || machine->would_deny == GF_UNKNOWN)
            continue;
        put(sheet, machine->denied, "node", machine->node, "outcome", "denied", NULL);
        put(sheet, machine->would_deny, "node", machine->node, "outcome", "would_deny", NULL);
    }
}

/* A card that jobs share is idle only if it is so for them all. */
static gint64 count_idle_gpus(const GfUseReport *report)
{
    g_autoptr(GHashTable) idle = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfJobGpu, use, report->gpus)
        g_hash_table_add(idle, use->device);
    GF_FOREACH (const GfJobGpu, use, report->gpus)
        if (!use->idle)
            g_hash_table_remove(idle, use->device);
    return g_hash_table_size(idle);
}

static void put_use(Sheet *sheet, const GPtrArray *machines)
{
    begin(sheet, "idle_gpus", "GPUs that jobs have, and have not used for [idle] after.");
    GF_FOREACH (const GfMachine, machine, machines)
        if (machine->use)
            put(sheet, count_idle_gpus(machine->use), "node", machine->node, NULL);

    begin(sheet, "gpu_idle_seconds", "For how long a job has not used a GPU that is idle.");
    GF_FOREACH (const GfMachine, machine, machines) {
        for (guint i = 0; machine->use && i < machine->use->gpus->len; i++) {
            const GfJobGpu *use = machine->use->gpus->pdata[i];
            g_autofree char *job = g_strdup_printf("%" PRId64, use->job);
            if (use->idle)
                put(sheet, use->unused, "node", use->node, "device", use->device, "slurm_job", job,
                    NULL);
        }
    }
}

void gf_report_metrics(GString *out, const GfAudit *audit, const GfCensus *census,
                       const GPtrArray *snapshots, const char *only, gint64 now)
{
    g_autoptr(GHashTable) series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) machines = g_ptr_array_new();
    GF_FOREACH (const GfSnapshot, snapshot, snapshots)
        if (snapshot->machine)
            g_ptr_array_add(machines, snapshot->machine);

    Sheet sheet = {out, NULL, series};
    begin(&sheet, "check_timestamp_seconds", "When these metrics were written.");
    put(&sheet, now, NULL);
    put_findings(&sheet, audit);
    put_gpus(&sheet, census, only);
    put_machines(&sheet, audit, machines);
    put_use(&sheet, machines);
}
