/* Nodes that were asked for their snapshots, and gave none. */
#include "rules/check.h"

#include "model/hostlist.h"

static const struct {
    const char *message, *step;
} absences[] = {
    [GF_ABSENT_NONSENSE] = {"gave no answer that can be read",
                            "see what `ssh NODE gpufence --version` prints"},
    [GF_ABSENT_DOWN] = {"could not be reached",
                        "make sure that ssh logs in there unasked, or try --via srun"},
    [GF_ABSENT_SLOW] = {"did not answer in time",
                        "look for a hung driver or file system there, or raise --node-timeout"},
    [GF_ABSENT_NEWER] = {"answered in a newer format", "upgrade gpufence on this machine"},
    [GF_ABSENT_FAILED] =
        {"could not run gpufence",
         "install this release of gpufence there, or run it from a shared file system"},
    [GF_ABSENT_OTHER] = {"answered as another node",
                         "use Slurm's name for the node, and correct its NodeHostname"},
    [GF_ABSENT_BUSY] = {"had no room for a job",
                        "try again later, or with --via ssh as someone who may log in there"},
    [GF_ABSENT_DRAINED] = {"would take no job", "use --via ssh, as someone who may log in there"},
    [GF_ABSENT_REFUSED] =
        {"could not be given a job",
         "give what your site asks of a job, as in --srun '--account=ops --partition=debug'"},
};

static void report_cause(GfCheck *check, GfAbsenceCause cause)
{
    g_autoptr(GPtrArray) details = g_ptr_array_new();
    g_autoptr(GHashTable) nodes_by_detail = gf_multimap_new();
    GF_FOREACH (const GfAbsence, absence, check->audit->absences) {
        if (absence->cause != cause)
            continue;
        if (gf_check_is_silenced(check, absence->node))
            check->audit->silenced++;
        else if (gf_multimap_add(nodes_by_detail, absence->detail, absence->node))
            g_ptr_array_add(details, absence->detail);
    }
    GF_FOREACH (const char, detail, details) {
        const GPtrArray *nodes = g_hash_table_lookup(nodes_by_detail, detail);
        GfFinding *finding =
            gf_check_report(check, GF_SEVERITY_WARNING, nodes, GF_NODES " %s, and went unchecked",
                            absences[cause].message);
        g_autofree char *list = gf_hostlist_fold(nodes);
        gf_finding_fact(finding, "reason", "%s: %s", list, detail);
        gf_finding_step(finding, "%s", absences[cause].step);
    }
}

void gf_rule_node_unchecked(GfCheck *check)
{
    for (GfAbsenceCause cause = 0; check->audit->absences && cause < G_N_ELEMENTS(absences);
         cause++)
        report_cause(check, cause);
}
