/* Rootless container tools that hand their containers to a user's own systemd. */
#include "rules/check.h"

#define MAX_NAMED 10
#define MASK "run `systemctl mask user@.service`, and stop the user@UID.service that are running"

static GfFinding *report(GfCheck *check, const GfHost *host, const char *containers)
{
    GfFinding *finding =
        gf_check_report_on(check, GF_SEVERITY_WARNING, check->view->name,
                           "%s on " GF_NODES " leave their jobs for user.slice, whenever their "
                           "user has a systemd of their own",
                           containers);
    g_autofree char *users = gf_strings_summarize(host->rootless->lingering, MAX_NAMED);
    if (host->ssh && host->ssh->systemd)
        gf_finding_fact(finding, "PAM", "pam_systemd starts one at each ssh login");
    if (*users)
        gf_finding_fact(finding, "lingering", "%s", users);
    return finding;
}

void gf_rule_container_leaves_job(GfCheck *check)
{
    const GfHost *host = check->snapshot->machine->host;
    const GfRootless *rootless = host->rootless;
    /* Only under cgroup v2 does systemd let users have cgroups. */
    if (host->cgroup_version == 1)
        return;
    if (!rootless) {
        gf_check_skip(check, "the snapshot does not say whether Podman or Apptainer is installed");
        return;
    }
    if (!host->has_systemd || rootless->user_systemd_masked ||
        (!rootless->podman && rootless->apptainer_files->len == 0))
        return;
    if (rootless->lingering->len == 0 && !(host->ssh && host->ssh->systemd)) {
        if (!host->ssh)
            gf_check_skip(check, "there is no PAM file for sshd");
        return;
    }

    if (rootless->podman) {
        GfFinding *finding = report(check, host, "rootless Podman's containers");
        gf_finding_fact(finding, "Podman", "%s moves them with either cgroup_manager",
                        rootless->podman);
        gf_finding_step(finding, MASK);
    }
    GF_FOREACH (const char, file, rootless->apptainer_files) {
        GfFinding *finding = report(check, host, "Apptainer's instances");
        gf_finding_fact(finding, "Apptainer", "%s has systemd make its cgroups", file);
        gf_finding_step(finding, "set `systemd cgroups = no` in %s; or " MASK, file);
    }
}
