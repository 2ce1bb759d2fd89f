/* What the fence leaves open. The rules that it makes less pressing use gf_check_report_leak(). */
#include "rules/check.h"

#include "base/text.h"
#include "model/effective.h"

static const struct {
    GfSeverity severity;
    const char *message, *fix;
} harms[] = {
    [GF_HARM_UNFENCES] = {GF_SEVERITY_WARNING,
                          "Slurm cannot load the SPANK plugin on " GF_NODES
                          ", so the fence hears of no job",
                          "install gpufence as built for this Slurm, and restart slurmd"},
    [GF_HARM_STOPS_JOBS] = {GF_SEVERITY_ERROR,
                            "no job can start on " GF_NODES
                            ", as Slurm cannot load the required SPANK plugin",
                            "install gpufence as built for this Slurm, and make the line optional"},
    [GF_HARM_STOPS_CONTROLLER] =
        {GF_SEVERITY_ERROR,
         "slurmctld on " GF_NODES " will not start again, as it cannot load the submit plugin",
         "before any restart or reconfigure, install gpufence as built for this Slurm"},
    [GF_HARM_STOPS_ALL] = {GF_SEVERITY_ERROR,
                           "no Slurm daemon or command can start on " GF_NODES
                           ", as a folder of PluginDir is missing",
                           "make the folder; it may be empty"},
    [GF_HARM_LIFTS_POLICY] = {GF_SEVERITY_WARNING,
                              "the submit plugin on " GF_NODES
                              " is for another Slurm, so it accepts every job",
                              "install gpufence as built for this Slurm, and restart slurmctld"},
};

void gf_rule_plugin_unloadable(GfCheck *check)
{
    const GfMachine *machine = check->snapshot->machine;
    if (!machine)
        gf_check_skip(check, gf_check_lack(check, GF_NEEDS_NODE));
    else if (machine->host && !machine->host->plugin_dir &&
             gf_effective_has_our_submit_plugin(check->config))
        gf_check_skip(check,
                      "Slurm's own plugins were not found, to compare the submit plugin with");
    if (!machine || !machine->fence)
        return;
    GF_FOREACH (const GfPluginFault, fault, machine->fence->plugin_faults) {
        GfFinding *finding = gf_check_report_on(check, harms[fault->harm].severity, machine->node,
                                                "%s", harms[fault->harm].message);
        gf_finding_fact(finding, "named at", "%s", fault->place);
        gf_finding_fact(finding, "found", "%s", fault->cause);
        gf_finding_step(finding, "%s", harms[fault->harm].fix);
        gf_finding_step(finding, "or take gpufence's lines out with `gpufence setup --remove`");
    }
}

void gf_rule_fence_incomplete(GfCheck *check)
{
    const GfFenceStatus *fence = check->snapshot->machine->fence;
    if (!fence || fence->wanted == GF_MODE_OFF)
        return;
    if (!check->snapshot->machine->sees_all)
        gf_check_skip(check, "not root, so other users' jobs are hidden");
    GF_FOREACH (const char, gap, fence->gaps) {
        GfFinding *finding =
            gf_check_report_on(check, GF_SEVERITY_WARNING, check->view->name,
                               "the fence on " GF_NODES " does less than its mode says");
        gf_finding_fact(finding, "gap", "%s: %s", check->view->name, gap);
        gf_finding_step(finding, "see `gpufence fence log` there; a job's gap closes when it ends");
    }
}
