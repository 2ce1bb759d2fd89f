#include "programs/gpufence/verdict.h"

gboolean gf_parse_level(const char *name, GfSeverity *level, GError **error)
{
    for (*level = 0; gf_severity_names[*level]; (*level)++)
        if (g_str_equal(gf_severity_names[*level], name ? name : "error"))
            return TRUE;
    return gf_fail(error, "--fail-on takes error, warning or note");
}

gboolean gf_has_subject(const GfSnapshot *snapshot, GError **error)
{
    if (snapshot->sources->len > 0 || snapshot->cluster || !snapshot->machine)
        return TRUE;
    return gf_fail(error, "found neither slurm.conf nor a controller; set SLURM_CONF, or name the "
                          "folder of Slurm's files: gpufence check FOLDER");
}

int gf_audit_status(const GfAudit *audit, GfSeverity level)
{
    GF_FOREACH (const GfFinding, finding, audit->findings)
        if (finding->severity >= level)
            return GF_EXIT_FINDINGS;
    return GF_EXIT_CLEAN;
}
