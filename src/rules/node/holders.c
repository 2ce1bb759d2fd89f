/*
 * Processes on a GPU that is not theirs. The verdicts are the node view's. NVML and ROCm open every
 * GPU that they can, so an open file proves nothing: the severity goes by what the driver says.
 */
#include "rules/check.h"

#include "base/numbers.h"

#define MAX_NAMED 6
#define USE_UNKNOWN "the driver did not say whether a holder computes (NVIDIA's needs NVML)"

/* By GfActivity. */
static const struct {
    GfSeverity severity;
    const char *verb, *remark, *evidence;
} uses[] = {
    [GF_ACTIVITY_UNKNOWN] = {GF_SEVERITY_WARNING, "holds", "; it may be using it", ""},
    [GF_ACTIVITY_HOLDS] = {GF_SEVERITY_NOTE, "holds", "; it is not using it", ", not computing"},
    [GF_ACTIVITY_COMPUTES] = {GF_SEVERITY_ERROR, "computes on", "", ", computing"},
};

static void add_job(GfFinding *finding, const GfProcess *process)
{
    if (process->job != GF_UNKNOWN)
        gf_numbers_add(finding->jobs, process->job);
}

void gf_finding_add_holders(GfFinding *finding, const GfGpuUse *use)
{
    g_autoptr(GPtrArray) names = gf_strings_new();
    GF_FOREACH (const GfHolder, holder, use->holders) {
        if (holder->verdict == GF_VERDICT_EXPECTED)
            continue;
        g_ptr_array_add(names, gf_process_describe(holder->process));
        if (holder->hold->activity != GF_ACTIVITY_HOLDS)
            add_job(finding, holder->process);
    }
    g_autofree char *list = gf_strings_summarize(names, MAX_NAMED);
    if (*list)
        gf_finding_fact(finding, "open now by", "%s", list);
}

static char *describe_ownership(const GfNodeView *view, const GfGpuUse *use)
{
    g_autofree char *owners = gf_gpu_use_describe_owners(use);
    if (*owners)
        return g_strconcat("which Slurm gave to ", owners, NULL);
    if (!use->managed && gf_node_view_knows_map(view))
        return g_strdup("which Slurm does not manage");
    return g_strdup(view->owners_doubt ? "whose owner is unknown" : "which Slurm calls free");
}

static void add_evidence(const GfNodeView *view, GfFinding *finding, const GfGpuUse *use,
                         const GfHolder *holder)
{
    g_autofree char *process = gf_process_describe(holder->process);
    g_autofree char *gpu = gf_gpu_describe(use->gpu);
    g_autofree char *ownership = describe_ownership(view, use);
    gf_finding_fact(finding, "holder", "%s has %s:%s%s%s", process, view->name, use->gpu->device,
                    uses[holder->hold->activity].evidence,
                    holder->process->blocked ? ", stuck in state D" : "");
    gf_finding_fact(finding, "GPU", "%s, %s", gpu, ownership);
    add_job(finding, holder->process);
    GF_FOREACH (const GfJob, job, use->owners)
        gf_numbers_add(finding->jobs, job->id);
}

/* The message is "WHO on NODES computes on WHAT", or the like. */
static GfFinding *report_use(GfCheck *check, const GfHolder *holder, GfSeverity worst,
                             const char *who, const char *what)
{
    const GfNodeView *view = check->view;
    GfActivity activity = holder->hold->activity;
    if (view->map->guess)
        worst = MIN(worst, GF_SEVERITY_WARNING);
    GfFinding *finding = gf_check_report_on(check, MIN(uses[activity].severity, worst), view->name,
                                            "%s on " GF_NODES " %s %s%s", who, uses[activity].verb,
                                            what, uses[activity].remark);
    if (activity == GF_ACTIVITY_UNKNOWN) {
        gf_finding_step(finding, "first see whether it computes, with nvidia-smi or its like");
        /* This keeps a node that was drained for the rule from being resumed. */
        gf_check_skip(check, USE_UNKNOWN);
    }
    return finding;
}

typedef GfFinding *(*Report)(GfCheck *check, const GfHolder *holder);

/* A healthy job holds every GPU that it can open. Other rules tell that it can open too many. */
static GfVerdict charge_of(const GfHolder *holder)
{
    return holder->verdict == GF_VERDICT_ONLY_HOLDS && holder->process->place != GF_PLACE_JOB
               ? GF_VERDICT_TRESPASS
               : holder->verdict;
}

static void report_holders(GfCheck *check, GfVerdict verdict, Report report)
{
    const GfNodeView *view = check->view;
    if (!check->snapshot->machine->sees_all)
        gf_check_skip(check, GF_PROCESSES_HIDDEN);
    /* A container outside every job has escaped, whatever the controller would say. */
    if (view->owners_doubt && verdict != GF_VERDICT_ESCAPED)
        gf_check_skip(check, view->owners_doubt);

    GF_FOREACH (const GfGpuUse, use, view->gpus) {
        GF_FOREACH (const GfHolder, holder, use->holders) {
            if (charge_of(holder) == verdict)
                add_evidence(view, report(check, holder), use, holder);
            else if (holder->doubt && (holder->process->container || verdict != GF_VERDICT_ESCAPED))
                gf_check_skip(check, holder->doubt);
        }
    }
}

static GfFinding *report_trespass(GfCheck *check, const GfHolder *holder)
{
    if (holder->process->place == GF_PLACE_JOB) {
        GfFinding *finding =
            report_use(check, holder, GF_SEVERITY_ERROR, "a job", "a GPU that it was not given");
        if (holder->hold->activity == GF_ACTIVITY_COMPUTES)
            gf_finding_step(finding, "end that job");
        gf_finding_step(finding, "close the leak: see devices-unconstrained and gpu-unmanaged");
        return finding;
    }
    /* Root can open anything, and most often means to. */
    GfFinding *finding = report_use(
        check, holder, holder->process->uid == 0 ? GF_SEVERITY_WARNING : GF_SEVERITY_ERROR,
        "a process", "a GPU outside every job");
    gf_finding_step(finding, "if it is a monitor, list it under [holders] in gpufence.conf");
    if (holder->hold->activity != GF_ACTIVITY_HOLDS)
        gf_finding_step(finding, "or else end the process; for logins, see ssh-outside-job");
    return finding;
}

static GfFinding *report_escape(GfCheck *check, const GfHolder *holder)
{
    const char *container = holder->process->container;
    GfFinding *finding =
        report_use(check, holder, GF_SEVERITY_ERROR, "a container",
                   "a GPU outside any running job, beyond Slurm's limits and scancel");
    if (holder->hold->activity != GF_ACTIVITY_COMPUTES)
        gf_finding_step(finding, "if it is a monitor, list it under [holders] in gpufence.conf");
    if (holder->hold->activity != GF_ACTIVITY_HOLDS)
        gf_finding_step(finding, "stop container %.12s with its engine",
                        container ? container : "");
    gf_finding_step(
        finding,
        "keep containers in their jobs, with `gpufence setup --docker`, Apptainer or enroot");
    return finding;
}

static GfFinding *report_leftover(GfCheck *check, const GfHolder *holder)
{
    GfFinding *finding =
        report_use(check, holder, GF_SEVERITY_ERROR, "a process", "a GPU after its job has ended");
    if (holder->process->blocked)
        gf_finding_step(finding, "drain and reboot the node: no signal ends a process in state D");
    else
        gf_finding_step(finding,
                        "end the process; ProctrackType=proctrack/cgroup keeps more from escaping");
    return finding;
}

void gf_rule_gpu_trespass(GfCheck *check)
{
    report_holders(check, GF_VERDICT_TRESPASS, report_trespass);
}

void gf_rule_container_escaped(GfCheck *check)
{
    report_holders(check, GF_VERDICT_ESCAPED, report_escape);
}

void gf_rule_process_leftover(GfCheck *check)
{
    report_holders(check, GF_VERDICT_LEFTOVER, report_leftover);
}
