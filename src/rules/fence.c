/* What the fence leaves open. The rules that it makes less pressing use gf_check_report_leak(). */
#include "rules/check.h"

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
