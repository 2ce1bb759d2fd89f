/* GPUs that slurm.conf declares and slurmd cannot back with a device. The node is then invalid. */
#include "rules/config/counts.h"

#include "model/effective.h"
#include "model/gres.h"
#include "rules/shortfall.h"

#define MISSING                                                                                    \
    "Slurm expects more GPUs on " GF_NODES " than it can find, so it will not use the node"
#define WRONG_TYPE "the GPUs on " GF_NODES " are not of the types that slurm.conf declares"
#define NO_FILE "the GPUs of " GF_NODES " have no device files, so Slurm discards them"
#define ADD_FILE "add File= to each GPU line of gres.conf, or turn AutoDetect on"

static void add_count_fix(GfCheck *check, GfFinding *finding, const GPtrArray *nodes)
{
    gf_check_warn_of_drain(check, finding, nodes);
    gf_finding_step(finding, "then restore the GPUs or their gres.conf lines, or lower Gres=");
    gf_finding_step(finding, "then restart slurmctld and slurmd, and resume the node");
}

/* Whether the cause is an AutoDetect that Slurm passes over. If so, adds that with its fix. */
static gboolean blame_autodetect(const GfConfig *config, GfFinding *finding,
                                 const GfNodeGroup *group)
{
    const GfPair *pair = gf_effective_autodetect_pair(config, group->records);
    GF_FOREACH (const GfProblem, problem, config->ignored) {
        if (!pair || problem->span.source != pair->span.source ||
            problem->span.start != pair->span.start)
            continue;
        gf_counts_quote_declared(finding, group->spec);
        gf_finding_add_problem(finding, problem, problem->cause);
        gf_finding_step(finding, "correct AutoDetect, restart slurmd, and resume the node");
        return TRUE;
    }
    return FALSE;
}

static GfFinding *report_local(GfCheck *check)
{
    const GfNodeView *view = check->view;
    g_autoptr(GPtrArray) nodes = gf_one_node(view->name);
    GfFinding *finding = gf_check_report(check, GF_SEVERITY_ERROR, nodes, MISSING);
    guint present = 0;
    GF_FOREACH (const GfGpuUse, use, view->gpus)
        present += !use->set_aside && !gf_machine_is_split(view->snapshot->machine, use->gpu);
    if (view->node)
        gf_counts_quote_declared(finding, view->node->spec);
    gf_finding_fact(finding, "hardware", "%u present", present);
    finding->is_dynamic |= gf_node_view_is_dynamic(view);
    add_count_fix(check, finding, nodes);
    return finding;
}

static void check_slots(GfCheck *check, const GPtrArray *slots)
{
    const GfMachine *machine = check->snapshot->machine;
    GF_FOREACH (const GfSlot, slot, slots) {
        const GfDeviceFile *file = gf_machine_file(machine, slot->file);
        if (!slot->record || gf_slot_is_mig(slot) || !file || (slot->gpu && file->exists))
            continue;
        gf_finding_quote(report_local(check), slot->record->file->span, "%s %s", slot->file,
                         file->exists ? "has no GPU behind it" : "does not exist");
    }
}

void gf_rule_gpu_missing(GfCheck *check)
{
    const GfNodeView *view = gf_counts_local(check);
    if (view) {
        check_slots(check, view->map->slots);
        check_slots(check, view->map->dropped);
        gboolean unlisted = !view->node && gf_counts_compare(view->map) == GF_COUNTS_SHORT;
        if (view->map->unfilled > 0 && (view->map->autodetect || unlisted) &&
            !gf_counts_local_types_differ(view))
            report_local(check);
    }

    g_autoptr(GfRecount) recount = gf_recount_new();
    g_autoptr(GPtrArray) mismatches = gf_counts_find(check, GF_COUNTS_SHORT, FALSE);
    GF_FOREACH (const GfMismatch, mismatch, mismatches) {
        GfFinding *finding =
            gf_check_report(check, gf_mismatch_severity(mismatch), mismatch->nodes, MISSING);
        if (blame_autodetect(check->config, finding, mismatch->group))
            continue;
        gf_mismatch_quote(mismatch, finding);
        add_count_fix(check, finding, mismatch->nodes);
        gf_shortfall_mend_count(check, recount, finding, mismatch);
    }
    gf_recount_finish(recount);
}

static void check_detected_types(GfCheck *check, const GfNodeView *view)
{
    if (view->map_doubt || !view->map->autodetect || !gf_counts_local_types_differ(view))
        return;
    GfFinding *finding = gf_check_report_on(check, GF_SEVERITY_ERROR, view->name, WRONG_TYPE);
    if (view->node)
        gf_counts_quote_declared(finding, view->node->spec);
    GF_FOREACH (const GfGpuUse, use, view->gpus)
        if (!use->managed && use->gpu->model)
            gf_finding_fact(finding, "hardware", "%s", use->gpu->model);
    finding->is_dynamic |= gf_node_view_is_dynamic(view);
    gf_finding_step(finding, "under AutoDetect, use a type that is part of the model's name, in "
                             "lower case and with _ for blanks");
}

static void quote_type(GfFinding *finding, const GfGresRecord *record)
{
    const GfPair *type = gf_statement_find(record->statement, "Type");
    gf_finding_quote(finding, type ? type->span : record->statement->span, "%s",
                     type ? "slurm.conf has no room for these" : "no Type");
}

/* Jobs ask by slurm.conf's name. So where that has one type, gres.conf's lines get it. */
static void mend_type(const GfCheck *check, GfFinding *finding, const GfMismatch *mismatch,
                      const GfGresRecord *record)
{
    const char *wanted = NULL;
    GF_FOREACH (const GfGres, gres, mismatch->group->spec->gres) {
        if (!g_str_equal(gres->name, "gpu"))
            continue;
        if (wanted || !gres->type)
            return;
        wanted = gres->type;
    }
    guint served = record->nodes ? record->node_count : check->gpu_nodes->len;
    if (!wanted || mismatch->doubtful || served != mismatch->group->names->len)
        return;
    const GfPair *type = gf_statement_find(record->statement, "Type");
    GfSpan line = record->statement->span;
    g_autofree char *pair = g_strconcat(" Type=", wanted, NULL);
    gf_finding_edit(finding, type ? type->span : (GfSpan){line.source, line.end, line.end},
                    type ? pair + 1 : pair);
}

void gf_rule_gres_type_mismatch(GfCheck *check)
{
    /* Only the hardware tells which types AutoDetect finds. */
    if (gf_effective_autodetect(check->config, check->config->gres_records))
        gf_counts_local(check);
    if (check->view)
        check_detected_types(check, check->view);
    g_autoptr(GPtrArray) mismatches = gf_counts_find(check, GF_COUNTS_TYPES, FALSE);
    GF_FOREACH (const GfMismatch, mismatch, mismatches) {
        GfFinding *finding =
            gf_check_report(check, gf_mismatch_severity(mismatch), mismatch->nodes, WRONG_TYPE);
        gf_counts_quote_declared(finding, mismatch->group->spec);
        GF_FOREACH (const GfSlot, slot, mismatch->map->dropped) {
            quote_type(finding, slot->record);
            mend_type(check, finding, mismatch, slot->record);
        }
        gf_finding_step(finding,
                        "use the same type in both files, and restart slurmctld and slurmd");
    }
}

/* A line without NodeName is for every dynamic node, though no input shows one. */
static void check_shared_lines(GfCheck *check)
{
    const GfConfig *config = check->config;
    if (check->gpu_nodes->len > 0 || !config->files[GF_ROLE_GRES].complete ||
        !gf_check_has_gpu_nodes(check) || gf_effective_autodetect(config, config->gres_records))
        return;
    GF_FOREACH (const GfGresRecord, record, config->shared_records) {
        if (g_strcmp0(record->name, "gpu") != 0 || record->file)
            continue;
        GfFinding *finding = gf_check_report(check, GF_SEVERITY_ERROR, NULL, NO_FILE);
        gf_finding_quote(finding, record->statement->span, "%s", "");
        gf_finding_step(finding, ADD_FILE);
    }
}

void gf_rule_gres_without_file(GfCheck *check)
{
    check_shared_lines(check);
    g_autoptr(GPtrArray) mismatches = gf_counts_find(check, GF_COUNTS_NO_FILE, FALSE);
    GF_FOREACH (const GfMismatch, mismatch, mismatches) {
        GfFinding *finding =
            gf_check_report(check, gf_mismatch_severity(mismatch), mismatch->nodes, NO_FILE);
        gf_mismatch_quote(mismatch, finding);
        gf_finding_step(finding, ADD_FILE);
        gf_shortfall_mend_files(check, finding, mismatch);
    }
}
