/* The lines of `stranding = reserve`, which are the fixes of its rule. */
#include "setup/parts.h"

#include "audit/audit.h"
#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "model/submit.h"
#include "setup/lists.h"

#include <string.h>

#define RESERVE_RULE "reserve-unwired"

/* The rule also advises on Slurm's own RestrictedCoresPerGPU, which is not ours to enable. */
static gboolean enable(GfPlan *plan, GError **error)
{
    if (plan->choice.nodes || !gf_submit_rules_reserve(plan->snapshot->settings->submit))
        return TRUE;
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new(), edits = g_ptr_array_new();
    g_ptr_array_add(snapshots, plan->snapshot);
    g_autoptr(GfAudit) audit = gf_audit_run(snapshots, (GfAuditPlan){0});
    GF_FOREACH (const GfFinding, finding, audit->findings) {
        if (!g_str_equal(finding->rule, RESERVE_RULE))
            continue;
        g_autofree char *message = gf_finding_message(finding);
        g_autoptr(GPtrArray) steps = gf_finding_steps(finding);
        g_autofree char *fix = gf_strings_join(steps, "; ");
        if (finding->edits->len == 0)
            gf_plan_note(plan, RESERVE_RULE ": %s; %s.", message, fix);
        g_ptr_array_extend(edits, finding->edits, NULL, NULL);
    }
    return gf_plan_edit(plan, edits, error);
}

static gboolean disable(GfPlan *plan, GError **error)
{
    if (gf_plan_spares_shared(plan))
        return TRUE;
    const GfConfig *config = plan->snapshot->config;
    g_autoptr(GPtrArray) edits = gf_edits_new();
    gf_edits_drop_items(edits, config, "GresTypes", ",", gf_gres_is_spare);
    gf_edits_drop_items(edits, config, "Gres", ",", gf_gres_is_spare);
    GF_FOREACH (const GfGresRecord, record, config->gres_records)
        if (record->name && gf_gres_is_spare(record->name))
            gf_edits_drop(edits, record->statement->span);
    return gf_plan_edit(plan, edits, error);
}

/* A snapshot does not show what a pending job was charged. */
static gboolean may_have_charges(const GfSnapshot *snapshot)
{
    const GfCluster *cluster = snapshot->cluster;
    if (!cluster)
        return snapshot->controller_failure != NULL;
    GF_FOREACH (const GfJob, job, cluster->jobs) {
        if (job->state == GF_JOB_PENDING)
            return TRUE;
        GF_FOREACH (const GfAllocation, held, job->allocations)
            if (gf_job_is_active(job) && (gf_gres_count_in(held->gres, GF_SPARE_CPUS) > 0 ||
                                          gf_gres_count_in(held->gres, GF_SPARE_MEMORY) > 0))
                return TRUE;
    }
    return cluster->jobs_hidden;
}

/* Steps inherit their job's charge, and Slurm refuses a step that asks for an unknown GRES. */
static gboolean must_stay(GfPlan *plan, G_GNUC_UNUSED const GfSetupRecord *record)
{
    if (gf_plan_spares_shared(plan) ||
        gf_text_list_has(plan->choice.only, gf_part_names[GF_PART_RESERVE]) ||
        gf_effective_manages(plan->snapshot->config, GF_SPARE_CPUS) != GF_YES ||
        !may_have_charges(plan->snapshot))
        return FALSE;
    plan->waits = plan->is_partial = TRUE;
    gf_plan_note(plan,
                 "The spare GRES stay, as a job that was charged them could start no step without. "
                 "Once those have ended: gpufence setup --remove --only reserve");
    return TRUE;
}

const GfPartActions gf_reserve_part = {enable, disable, gf_plan_restart_slurm, must_stay};
