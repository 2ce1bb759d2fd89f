/* Whether Slurm takes the files, whether it has read them, and whether we could. */
#include "rules/check.h"

#include "model/effective.h"
#include "model/gres.h"

static gboolean has_any_file(GfCheck *check)
{
    if (check->snapshot->sources->len == 0)
        gf_check_skip(check, gf_check_lack(check, GF_NEEDS_SLURM_CONF));
    return check->snapshot->sources->len > 0;
}

void gf_finding_add_problem(GfFinding *finding, const GfProblem *problem, const char *remark)
{
    gf_finding_quote(finding, problem->span, "%s", remark);
    if (problem->other.source)
        gf_finding_quote(finding, problem->other, "%s", "");
    if (problem->unless)
        gf_finding_fact(finding, "unless", "%s", problem->unless);
    if (problem->replacement && *problem->replacement)
        gf_finding_edit(finding, problem->span, problem->replacement);
    else if (problem->replacement)
        gf_finding_drop(finding, problem->span);
}

void gf_rule_config_invalid(GfCheck *check)
{
    if (!has_any_file(check))
        return;
    GF_FOREACH (const GfProblem, problem, check->config->problems) {
        if (problem->refused_from)
            continue;
        g_autofree char *place = gf_span_location(problem->span);
        /* A site with plugins of its own most often has a folder for them. */
        gboolean is_doubtful =
            problem->unless && gf_config_find(check->config, GF_ROLE_SLURM, "PluginDir");
        GfFinding *finding =
            gf_check_report(check, is_doubtful ? GF_SEVERITY_WARNING : GF_SEVERITY_ERROR, NULL,
                            "%s: %s", place, problem->cause);
        gf_finding_add_problem(finding, problem, "");
        gf_finding_step(finding, "correct this before Slurm next reads the file");
    }
    if (check->config->problems_omitted > 0) {
        GfFinding *finding =
            gf_check_report(check, GF_SEVERITY_ERROR, NULL, "%u more mistakes are not listed",
                            check->config->problems_omitted);
        gf_finding_fact(finding, "listed", "the first %u", check->config->problems->len);
        gf_finding_step(finding, "correct those, and check again");
    }
}

void gf_rule_config_ignored(GfCheck *check)
{
    if (!has_any_file(check))
        return;
    GF_FOREACH (const GfProblem, problem, check->config->ignored) {
        g_autofree char *place = gf_span_location(problem->span);
        GfFinding *finding =
            gf_check_report(check, GF_SEVERITY_WARNING, NULL, "%s: %s", place, problem->cause);
        gf_finding_add_problem(finding, problem, "Slurm passes over this");
        gf_finding_step(finding, "correct or remove it, and restart slurmctld and slurmd");
    }
}

void gf_rule_config_obsolete(GfCheck *check)
{
    if (!has_any_file(check))
        return;
    GF_FOREACH (const GfProblem, problem, check->config->problems) {
        if (!problem->refused_from)
            continue;
        GfFinding *finding = gf_check_report(check, GF_SEVERITY_NOTE, NULL,
                                             "the files have settings that newer releases refuse");
        gf_finding_quote(finding, problem->span, "%s", problem->cause);
        gf_finding_step(finding, "remove or replace them before upgrading Slurm");
    }
}

static void report_running(GfCheck *check, const GfPartition *partition)
{
    const GfPair *pairs[2];
    gf_partitions_differ(partition, partition->running, pairs);
    GfFinding *finding =
        gf_check_report(check, GF_SEVERITY_WARNING, NULL,
                        "Slurm is not running partition %s as slurm.conf has it", partition->name);
    if (pairs[0])
        gf_finding_quote(finding, pairs[0]->span, "configured");
    else
        gf_finding_quote(finding, partition->statement->pairs[0].span, "has no such setting");
    /* Where the partition has none of its own, the cluster's is in effect. */
    if (pairs[1] && pairs[1]->span.source->label)
        gf_finding_quote(finding, pairs[1]->span, "in effect");
    else
        gf_finding_fact(finding, "controller", "the partition has no such setting");
    gf_finding_step(finding, "run `scontrol reconfigure`; to keep a change that was made with "
                             "`scontrol update`, put it in slurm.conf first");
}

void gf_rule_config_not_applied(GfCheck *check)
{
    if (check->config->running_source && check->config->files[GF_ROLE_SLURM].complete)
        GF_FOREACH (const GfPartition, partition, check->config->partitions)
            if (partition->running)
                report_running(check, partition);
    if (!check->cluster->has_nodes)
        gf_check_skip(check, "there are no node records");
    if (gf_effective_manages(check->config, "gpu") != GF_YES)
        return;
    GF_FOREACH (const GfNodeState, state, check->cluster->nodes) {
        const GfNode *node = gf_config_node(check->config, state->name);
        gint64 running = gf_node_state_expected_gpus(state);
        if (!node || gf_node_spec_is_dynamic(node->spec) ||
            gf_gres_count(node->spec->gres, "gpu") == running)
            continue;
        gboolean is_out = gf_node_state_is_out_of_service(state);
        GfFinding *finding = gf_check_report_on(
            check, GF_SEVERITY_WARNING, state->name,
            "Slurm is not running with the GPU count that slurm.conf gives " GF_NODES "%s",
            is_out ? ", which is out of service" : "");
        const GfPair *pair = node->spec->gres_pair;
        gf_finding_quote(finding, pair ? pair->span : node->spec->statement->pairs[0].span,
                         "%" PRId64 " configured", gf_gres_count(node->spec->gres, "gpu"));
        gf_finding_fact(finding, "controller", "%" PRId64 " in effect", running);
        g_autoptr(GPtrArray) nodes = gf_one_node(state->name);
        if (!is_out || gf_cluster_jobs_on_node(check->index, state->name)->len > 0)
            gf_check_warn_of_drain(check, finding, nodes);
        gf_finding_step(finding, "%srestart slurmctld and slurmd with the same slurm.conf",
                        is_out ? "" : "then ");
        finding->needs_resume = is_out;
    }
}

static void report_uncopied(GfCheck *check, const GfConfFile *file)
{
    GF_FOREACH (const GfStatement, line, file->statements) {
        if (!line->included || !gf_snapshot_lacks_copy(check->snapshot, line->included))
            continue;
        GfFinding *finding =
            gf_check_report(check, GF_SEVERITY_WARNING, NULL,
                            "an included file was not copied, so findings may be missing");
        gf_finding_quote(finding, line->span, "%s is not among the copies",
                         line->included->included_as);
        gf_finding_step(finding, "copy it into the folder of slurm.conf; if the cluster lacks it "
                                 "too, Slurm will not start");
    }
}

void gf_rule_evidence_incomplete(GfCheck *check)
{
    for (GfRole role = 0; role < GF_ROLE_COUNT; role++)
        if (!check->config->files[role].complete)
            report_uncopied(check, &check->config->files[role]);
    GF_FOREACH (const char, doubt, check->snapshot->doubts) {
        GfFinding *finding =
            gf_check_report(check, GF_SEVERITY_WARNING, NULL,
                            "some input was ambiguous or unreadable, so findings may be missing");
        gf_finding_fact(finding, "input", "%s", doubt);
        gf_finding_step(finding, "run gpufence check as root on a node, with no files");
    }
}
