/* Ways for a process on a node to end up outside its job's cgroup. */
#include "rules/check.h"

#include "base/numbers.h"
#include "base/text.h"

#define MAX_NAMED 10

static const GfHost *host_of(const GfCheck *check)
{
    return check->snapshot->machine->host;
}

void gf_rule_docker_group(GfCheck *check)
{
    if (host_of(check)->lacks_groups)
        gf_check_skip(check, "there is no /etc/group");
    if (host_of(check)->docker_users->len == 0)
        return;
    g_autofree char *users = gf_strings_summarize(host_of(check)->docker_users, MAX_NAMED);
    GfFinding *finding = gf_check_report_on(check, GF_SEVERITY_WARNING, check->view->name,
                                            "users of the docker group on " GF_NODES
                                            " can start containers with every GPU, as root");
    gf_finding_fact(finding, "members", "%s", users);
    gf_finding_step(finding,
                    "take job users out of the group, and offer them gpufence's Docker guard, "
                    "Apptainer or enroot");
}

void gf_rule_container_daemon_shared(GfCheck *check)
{
    const char *lack = check->cluster->has_jobs ? NULL : "there are no job records";
    if (!check->snapshot->machine->sees_all)
        lack = GF_PROCESSES_HIDDEN;
    if (lack)
        gf_check_skip(check, lack);

    GF_FOREACH (const GfProcess, daemon, host_of(check)->container_daemons) {
        g_autoptr(GArray) jobs = gf_numbers_new();
        GF_FOREACH (const GfJobOnNode, job_on_node,
                    gf_cluster_jobs_on_node(check->index, check->view->name))
            if (job_on_node->job->uid == daemon->uid)
                gf_numbers_add(jobs, job_on_node->job->id);
        if (jobs->len < 2)
            continue;
        g_autofree char *process = gf_process_describe(daemon);
        g_autofree char *list = gf_numbers_summarize(jobs, MAX_NAMED);
        GfFinding *finding = gf_check_report_on(
            check, GF_SEVERITY_WARNING, check->view->name,
            "jobs on " GF_NODES " share a rootless container daemon, so their containers get the "
            "daemon's GPUs and lifetime, not their own");
        gf_finding_fact(finding, "daemon", "%s", process);
        gf_finding_fact(finding, "jobs", "%s has jobs %s here", daemon->user, list);
        g_array_append_vals(finding->jobs, jobs->data, jobs->len);
        gf_finding_step(finding, "give each job a daemon of its own, with XDG_RUNTIME_DIR and "
                                 "DOCKER_HOST named after the job");
    }
}

static GfFinding *report_ssh(GfCheck *check, GfSeverity severity)
{
    return gf_check_report_on(check, severity, check->view->name,
                              "an ssh session on " GF_NODES
                              " runs outside any job, with every GPU open");
}

static void check_adoption(GfCheck *check, const GfPam *ssh)
{
    if (ssh->systemd) {
        GfFinding *finding = report_ssh(check, GF_SEVERITY_WARNING);
        gf_finding_fact(finding, "PAM",
                        "pam_systemd in %s takes the session back from pam_slurm_adopt",
                        ssh->systemd_file ? ssh->systemd_file : "sshd's stack");
        gf_finding_step(finding, "remove pam_systemd from sshd's stack");
    }
    const GfPair *flags = gf_config_find(check->config, GF_ROLE_SLURM, "PrologFlags");
    const char *value = gf_pair_value(flags);
    /* X11 and RunInJob imply Contain. */
    if (gf_text_list_has(value, "Contain") || gf_text_list_has(value, "X11") ||
        gf_text_list_has(value, "RunInJob"))
        return;
    if (!flags && !check->config->files[GF_ROLE_SLURM].complete) {
        gf_check_skip(check, GF_SKIP_PART_MISSING);
        return;
    }
    GfFinding *finding = report_ssh(check, GF_SEVERITY_WARNING);
    if (flags)
        gf_finding_quote(finding, flags->span, "no Contain");
    gf_finding_fact(finding, "PAM",
                    "pam_slurm_adopt has no step to adopt into without PrologFlags=Contain");
    gf_finding_step(finding, "add Contain to PrologFlags, and restart slurmctld and slurmd");
}

void gf_rule_ssh_outside_job(GfCheck *check)
{
    const GfPam *ssh = host_of(check)->ssh;
    const GfFenceStatus *fence = check->snapshot->machine->fence;
    if (fence && fence->mode == GF_MODE_ENFORCE)
        return;
    if (!ssh) {
        gf_check_skip(check, "there is no /etc/pam.d/sshd");
    } else if (ssh->adopt) {
        check_adoption(check, ssh);
    } else if (ssh->restricted) {
        gf_check_skip(check,
                      "sshd's PAM stack has an access list, which may or may not keep users out");
    } else if (check->view->gpus->len > 0) {
        GfFinding *finding = report_ssh(check, GF_SEVERITY_NOTE);
        gf_finding_fact(finding, "PAM", "/etc/pam.d/sshd does not load pam_slurm_adopt");
        gf_finding_step(finding,
                        "if users can log in here, add pam_slurm_adopt and PrologFlags=Contain");
    }
}

void gf_rule_audit_confined(GfCheck *check)
{
    gint64 job = host_of(check)->own_job;
    if (host_of(check)->is_visited_by_job)
        gf_check_skip(
            check,
            "a job looked at the node, and the driver tells it only of GPUs that it can open");
    if (job == GF_UNKNOWN || host_of(check)->is_visited_by_job)
        return;
    GfFinding *finding =
        gf_check_report_on(check, GF_SEVERITY_NOTE, check->view->name,
                           "this shell on " GF_NODES " is inside a job, so nvidia-smi "
                           "shows it only that job's GPUs, renumbered");
    gf_finding_fact(finding, "cgroup", "job %" PRId64 "; sudo does not leave it", job);
    gf_numbers_add(finding->jobs, job);
    gf_finding_step(
        finding, "to see what NVML knows of all the GPUs, log in as an account with no job here");
}

void gf_rule_slurmd_not_delegated(GfCheck *check)
{
    const GfHost *host = host_of(check);
    if (!host->has_systemd) {
        gf_check_skip(check, "no systemd is running");
    } else if (!host->slurmd_unit) {
        gf_check_skip(check, "there is no slurmd.service");
    } else if (!host->slurmd_delegated) {
        GfFinding *finding =
            gf_check_report_on(check, GF_SEVERITY_WARNING, check->view->name,
                               "systemd on " GF_NODES " may rewrite Slurm's cgroups "
                               "at any reload, and free running jobs from their limits");
        gf_finding_fact(finding, "unit", "%s leaves slurmd without Delegate=yes",
                        host->slurmd_unit);
        gf_finding_step(
            finding,
            "add Delegate=yes under [Service] with `systemctl edit slurmd`, and restart slurmd");
    }
}
