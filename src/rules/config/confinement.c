/* Whether Slurm keeps a job to its devices, cores and memory. */
#include "rules/check.h"

#include "base/text.h"
#include "model/effective.h"

#define NEXT_STEP "a running job can get the limit at its next step"

static void blame_task_plugin(const GfConfig *config, GfFinding *finding, const char *key)
{
    const GfPair *pair = gf_config_find(config, GF_ROLE_SLURM, "TaskPlugin");
    g_autofree char *plugins = gf_effective_with_task_cgroup(gf_pair_value(pair));
    gf_finding_step(finding, "set TaskPlugin=%s in slurm.conf", plugins);
    if (pair) {
        gf_finding_quote(finding, pair->span, "without task/cgroup, %s does nothing", key);
        gf_finding_edit(finding, gf_pair_value_span(pair), plugins);
        return;
    }
    gf_finding_fact(finding, "slurm.conf",
                    "sets no TaskPlugin; without task/cgroup, %s does nothing", key);
    gf_finding_add_line(finding, gf_source_end(config->files[GF_ROLE_SLURM].source),
                        "TaskPlugin=task/cgroup");
}

static void blame_flag(const GfConfig *config, GfFinding *finding, const char *key)
{
    const GfSource *source = config->files[GF_ROLE_CGROUP].source;
    const GfPair *pair = gf_config_find(config, GF_ROLE_CGROUP, key);
    g_autofree char *line = g_strconcat(key, "=yes", NULL);
    GfSpan comment;
    if (pair) {
        gf_finding_quote(finding, pair->span, "turned off");
        gf_finding_edit(finding, gf_pair_value_span(pair), "yes");
    } else if (gf_config_find_commented(source, key, &comment)) {
        gf_finding_quote(finding, comment, "commented out, and the default is no");
        gf_finding_edit(finding, comment, line);
    } else {
        gf_finding_fact(finding, "cgroup.conf", "%s, and the default of %s is no",
                        source->text ? "does not set it" : "does not exist", key);
        gf_finding_add_line(finding, gf_source_end(source), line);
    }
    gf_finding_step(finding, "set %s in cgroup.conf", line);
}

static void check_constraint(GfCheck *check, const char *key, GfSeverity severity,
                             const char *message, const char *if_fenced, const char *caution)
{
    const GfConfig *config = check->config;
    if (!gf_check_has_gpu_nodes(check))
        return;
    GfYesNo answer = gf_effective_constrains(config, key);
    if (answer == GF_UNSURE)
        gf_check_skip(check, config->files[GF_ROLE_CGROUP].source
                                 ? "a part of slurm.conf or cgroup.conf is missing"
                                 : "there is no cgroup.conf among the inputs, so it is unknown");
    if (answer != GF_NO)
        return;

    GfFinding *finding = if_fenced
                             ? gf_check_report_leak(check, severity, check->gpu_nodes, message,
                                                    GF_SEVERITY_NOTE, if_fenced)
                             : gf_check_report(check, severity, check->gpu_nodes, "%s", message);
    const GfPair *disabled = gf_effective_cgroups_disabled(config);
    if (disabled) {
        gf_finding_quote(finding, disabled->span, "no cgroups at all");
        gf_finding_step(finding, "set CgroupPlugin=autodetect in cgroup.conf");
        gf_finding_edit(finding, gf_pair_value_span(disabled), "autodetect");
    }
    if (gf_effective_task_cgroup(config) == GF_NO)
        blame_task_plugin(config, finding, key);
    if (gf_effective_cgroup_flag(config, key) == GF_NO)
        blame_flag(config, finding, key);
    else if (gf_effective_cgroup_flag(config, key) == GF_UNSURE)
        gf_finding_step(finding, "make sure that cgroup.conf has %s=yes", key);
    gf_finding_step(finding, "then restart slurmctld and slurmd; %s", caution);
}

void gf_rule_devices_unconstrained(GfCheck *check)
{
    check_constraint(
        check, "ConstrainDevices", GF_SEVERITY_ERROR,
        "any job on " GF_NODES " can open every GPU, even one that asked for none",
        "only the fence keeps jobs on " GF_NODES
        " to their GPUs; their steps, and other devices, are not confined",
        "drain first, as a GPU job that runs unfenced can lose its GPUs at its next step");
}

void gf_rule_cores_unconstrained(GfCheck *check)
{
    check_constraint(check, "ConstrainCores", GF_SEVERITY_WARNING,
                     "a job on " GF_NODES " can run on cores that it was not given", NULL,
                     NEXT_STEP);
}

void gf_rule_memory_unconstrained(GfCheck *check)
{
    check_constraint(check, "ConstrainRAMSpace", GF_SEVERITY_WARNING,
                     "a job on " GF_NODES " can take more memory than it was given", NULL,
                     NEXT_STEP);
}

void gf_rule_cgroup_plugin_wrong(GfCheck *check)
{
    const GfPair *pair = gf_config_find(check->config, GF_ROLE_CGROUP, "CgroupPlugin");
    gint64 wanted = pair ? gf_text_number_between(pair->value, "cgroup/v", "") : GF_UNKNOWN;
    gint64 present = check->snapshot->machine->host->cgroup_version;
    if (!pair && !check->config->files[GF_ROLE_CGROUP].complete)
        gf_check_skip(check, "cgroup.conf, or a part of it, is missing");
    if (wanted == GF_UNKNOWN || wanted == present)
        return;
    if (present == GF_UNKNOWN ||
        gf_config_find(check->config, GF_ROLE_CGROUP, "CgroupMountpoint")) {
        gf_check_skip(check, "it is not known which cgroups slurmd finds");
        return;
    }
    GfFinding *finding = gf_check_report_on(
        check, GF_SEVERITY_ERROR, check->view->name,
        "slurmd cannot start on " GF_NODES ", which has cgroup v%" PRId64, present);
    gf_finding_quote(finding, pair->span, "%s", "");
    gf_finding_step(finding, "set CgroupPlugin=autodetect in cgroup.conf, and restart slurmd");
    gf_finding_edit(finding, gf_pair_value_span(pair), "autodetect");
}
