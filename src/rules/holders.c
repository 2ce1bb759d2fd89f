/* Processes that hold a GPU which is not theirs. The verdicts are the node view's. */
#include "rules/check.h"

#include "model/numbers.h"

#define MAX_NAMED 6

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
    if (!use->managed && !view->map_doubt)
        return g_strdup("which Slurm does not manage");
    return g_strdup(view->owners_doubt ? "whose owner is unknown" : "which Slurm calls free");
}

static void add_evidence(const GfNodeView *view, GfFinding *finding, const GfGpuUse *use,
                         const GfHolder *holder)
{
    g_autofree char *process = gf_process_describe(holder->process);
    g_autofree char *gpu = gf_gpu_describe(use->gpu);
    g_autofree char *ownership = describe_ownership(view, use);
    const char *use_of_it = "";
    if (holder->process->blocked)
        use_of_it = ", stuck in state D";
    else if (holder->hold->activity != GF_ACTIVITY_UNKNOWN)
        use_of_it =
            holder->hold->activity == GF_ACTIVITY_COMPUTES ? ", computing" : ", not computing";

    gf_finding_fact(finding, "holder", "%s has %s:%s%s", process, view->name, use->gpu->device,
                    use_of_it);
    gf_finding_fact(finding, "GPU", "%s, %s", gpu, ownership);
    add_job(finding, holder->process);
    GF_FOREACH (const GfJob, job, use->owners)
        gf_numbers_add(finding->jobs, job->id);
}

typedef GfFinding *(*Report)(GfCheck *check, const GfProcess *process);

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
            if (holder->verdict == verdict)
                add_evidence(view, report(check, holder->process), use, holder);
            else if (holder->doubt && (holder->process->container || verdict != GF_VERDICT_ESCAPED))
                gf_check_skip(check, holder->doubt);
        }
    }
}

static GfFinding *report_trespass(GfCheck *check, const GfProcess *process)
{
    const char *node = check->view->name;
    if (process->place == GF_PLACE_JOB) {
        GfFinding *finding =
            gf_check_report_on(check, GF_SEVERITY_ERROR, node,
                               "a job on " GF_NODES " holds a GPU that it was not given");
        gf_finding_step(
            finding,
            "end that job, and close the leak: see devices-unconstrained and gpu-unmanaged");
        return finding;
    }
    /* Root can open anything, and most often means to. */
    GfFinding *finding =
        gf_check_report_on(check, process->uid == 0 ? GF_SEVERITY_WARNING : GF_SEVERITY_ERROR, node,
                           "a process outside every job holds a GPU on " GF_NODES);
    gf_finding_step(finding, "end the process; for logins, see ssh-outside-job");
    gf_finding_step(finding, "or, if it is a monitor, list it under [holders] in gpufence.conf");
    return finding;
}

static GfFinding *report_escape(GfCheck *check, const GfProcess *process)
{
    GfFinding *finding = gf_check_report_on(
        check, GF_SEVERITY_ERROR, check->view->name,
        "a container on " GF_NODES
        " holds a GPU outside any running job, beyond Slurm's limits and scancel");
    gf_finding_step(finding, "stop container %.12s with its engine",
                    process->container ? process->container : "");
    gf_finding_step(
        finding,
        "then keep containers in their jobs, with `gpufence setup --docker`, Apptainer or enroot");
    return finding;
}

static GfFinding *report_leftover(GfCheck *check, const GfProcess *process)
{
    GfFinding *finding =
        gf_check_report_on(check, GF_SEVERITY_ERROR, check->view->name,
                           "a process on " GF_NODES " has outlived its job, and still holds a GPU");
    if (process->blocked)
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
