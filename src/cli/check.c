#include "cli/cli.h"

#include "report/report.h"
#include "rules/rules.h"

static gboolean parse_level(const char *name, GfSeverity *level, GError **error)
{
    for (*level = 0; gf_severity_names[*level]; (*level)++)
        if (g_str_equal(gf_severity_names[*level], name ? name : "error"))
            return TRUE;
    return gf_fail(error, "--fail-on takes error, warning or note");
}

/* A machine with no Slurm in sight must not pass for a healthy one. */
static gboolean has_subject(const GfSnapshot *snapshot, GError **error)
{
    if (snapshot->sources->len > 0 || snapshot->cluster || !snapshot->machine)
        return TRUE;
    return gf_fail(error, "found neither slurm.conf nor a controller; set SLURM_CONF, or name the "
                          "folder of Slurm's files: gpufence check FOLDER");
}

static int find_status(const GfAudit *audit, GfSeverity level)
{
    GF_FOREACH (const GfFinding, finding, audit->findings)
        if (finding->severity >= level)
            return GF_EXIT_FINDINGS;
    return GF_EXIT_CLEAN;
}

int gf_command_check(char **arguments, GError **error)
{
    g_autofree char *fail_on = NULL;
    gboolean diff = FALSE;
    const GOptionEntry own[] = {
        {"fail-on", 0, 0, G_OPTION_ARG_STRING, &fail_on,
         "Exit with 1 from error (the default), warning or note up", "LEVEL"},
        {"diff", 0, 0, G_OPTION_ARG_NONE, &diff,
         "Print those findings' fixes as a patch for patch -p1", NULL},
        {0},
    };
    g_auto(GfOptions) options = {0};
    GfSeverity level;
    if (!gf_options_parse(&options, arguments,
                          "Audits this cluster and node. With paths, audits those instead: Slurm's "
                          "files or their\n"
                          "folder, saved output of scontrol, or snapshots.",
                          own, error) ||
        !parse_level(fail_on, &level, error))
        return GF_EXIT_TROUBLE;
    if (diff && options.json) {
        gf_fail(error, "--diff and --json exclude each other");
        return GF_EXIT_TROUBLE;
    }

    g_autoptr(GPtrArray) snapshots = gf_options_collect(&options, error);
    const GfSnapshot *first = snapshots ? snapshots->pdata[0] : NULL;
    if (!first || !has_subject(first, error))
        return GF_EXIT_TROUBLE;
    g_autoptr(GfAudit) audit = gf_audit_run(snapshots);
    if (options.json)
        return gf_print_json(gf_report_json(audit), find_status(audit, level), error);

    g_autoptr(GString) out = g_string_new(NULL);
    if (diff)
        gf_report_patch(out, audit, level, first->directory, first->configless);
    else
        gf_report_text(out, audit, gf_options_colour(&options));
    return gf_print_text(out, find_status(audit, level), error);
}
