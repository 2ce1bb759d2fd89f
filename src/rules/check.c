#include "rules/check.h"

#include "base/numbers.h"
#include "model/effective.h"
#include "model/hostlist.h"

#define NO_NODE "no node was looked at; run gpufence check on a GPU node"

static gboolean speaks_for(const GfCheck *check, const char *node)
{
    return check->only ? g_str_equal(check->only, node)
                       : !check->others || !g_hash_table_contains(check->others, node);
}

gboolean gf_check_is_silenced(const GfCheck *check, const char *node)
{
    return check->all_silenced || !speaks_for(check, node) ||
           (check->silenced && g_hash_table_contains(check->silenced, node));
}

static GfFinding *find_or_add(GfCheck *check, GfSeverity severity, const char *message)
{
    g_autofree char *key = g_strdup_printf("%s %u %s", check->rule->name, severity, message);
    GfFinding *finding = g_hash_table_lookup(check->folded, key);
    if (!finding) {
        finding = gf_finding_new(check->rule->name, severity, message);
        g_ptr_array_add(check->audit->findings, finding);
        g_hash_table_insert(check->folded, g_steal_pointer(&key), finding);
    }
    return finding;
}

static G_GNUC_PRINTF(4, 0) GfFinding *report(GfCheck *check, GfSeverity severity,
                                             const GPtrArray *nodes, const char *format,
                                             va_list arguments)
{
    g_autoptr(GPtrArray) audible = gf_strings_new();
    if ((!nodes || nodes->len == 0) && check->origin)
        nodes = check->origin;
    guint count = nodes ? nodes->len : 0;
    gboolean is_ours = count == 0;
    for (guint i = 0; i < count; i++) {
        is_ours |= speaks_for(check, nodes->pdata[i]);
        if (!gf_check_is_silenced(check, nodes->pdata[i]))
            g_ptr_array_add(audible, g_strdup(nodes->pdata[i]));
    }
    if (!is_ours)
        return check->discarded;
    if (check->all_silenced || (count > 0 && audible->len == 0)) {
        check->audit->silenced++;
        return check->discarded;
    }

    check->has_spoken = TRUE;
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    GfFinding *finding = find_or_add(check, severity, message);
    if (nodes && nodes == check->origin) {
        g_autofree char *list = gf_hostlist_fold_sorted(audible);
        gf_finding_fact(finding, "seen on", "%s", list);
    }
    g_ptr_array_extend_and_steal(finding->nodes, g_steal_pointer(&audible));
    return finding;
}

GfFinding *gf_check_report(GfCheck *check, GfSeverity severity, const GPtrArray *nodes,
                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GfFinding *finding = report(check, severity, nodes, format, arguments);
    va_end(arguments);
    return finding;
}

GfFinding *gf_check_report_on(GfCheck *check, GfSeverity severity, const char *node,
                              const char *format, ...)
{
    g_autoptr(GPtrArray) nodes = gf_one_node(node);
    va_list arguments;
    va_start(arguments, format);
    GfFinding *finding = report(check, severity, nodes, format, arguments);
    va_end(arguments);
    return finding;
}

gboolean gf_check_is_fenced(const GfCheck *check, const char *node)
{
    return g_hash_table_contains(check->fenced, node);
}

GfFinding *gf_check_report_leak(GfCheck *check, GfSeverity severity, const GPtrArray *nodes,
                                const char *message, GfSeverity lesser, const char *closed)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new(), fenced = g_ptr_array_new();
    GF_FOREACH (char, node, nodes)
        g_ptr_array_add(gf_check_is_fenced(check, node) ? fenced : open, node);
    GfFinding *finding = NULL;
    if (fenced->len > 0) {
        finding = gf_check_report(check, MIN(severity, lesser), fenced, "%s", closed);
        gf_finding_fact(finding, "fence", "enforced");
    }
    return open->len > 0 || !finding ? gf_check_report(check, severity, open, "%s", message)
                                     : finding;
}

GPtrArray *gf_one_node(const char *name)
{
    GPtrArray *nodes = g_ptr_array_new();
    g_ptr_array_add(nodes, (gpointer)name);
    return nodes;
}

void gf_check_skip(GfCheck *check, const char *reason)
{
    check->has_spoken = TRUE;
    char *key = g_strdup_printf("%s skipped %s", check->rule->name, reason);
    if (check->all_silenced || (check->snapshot->absences && g_str_has_suffix(reason, NO_NODE))) {
        g_free(key);
    } else if (g_hash_table_add(check->folded, key)) {
        GfSkip *skip = g_new(GfSkip, 1);
        *skip = (GfSkip){check->rule->name, g_strdup(reason)};
        g_ptr_array_add(check->audit->skipped, skip);
    }
}

const char *gf_check_lack(const GfCheck *check, guint needs)
{
    const GfConfFile *files = check->config->files;
    if ((needs & GF_NEEDS_NODE) && !check->view)
        return NO_NODE;
    if ((needs & GF_NEEDS_NODE) && !gf_node_view_is_node(check->view))
        return check->view->map_doubt;
    if ((needs & GF_NEEDS_CLUSTER) && !check->cluster && check->snapshot->controller_failure)
        return check->snapshot->controller_failure;
    if ((needs & GF_NEEDS_CLUSTER) && !check->cluster)
        return "no controller was asked; add saved `scontrol -d show node` and `show job` output";
    if ((needs & GF_NEEDS_SLURM_CONF) && !files[GF_ROLE_SLURM].source)
        return "there is no slurm.conf among the inputs";
    if ((needs & GF_NEEDS_GRES_CONF) && !files[GF_ROLE_GRES].source)
        return "there is no gres.conf among the inputs";
    return NULL;
}

static gboolean has_unseen_nodes(const GfCheck *check)
{
    return gf_effective_allows_dynamic(check->config) &&
           !(check->cluster && check->cluster->has_nodes) && !check->only;
}

void gf_check_skip_unseen_nodes(GfCheck *check)
{
    if (has_unseen_nodes(check))
        gf_check_skip(check, "there may be dynamic nodes, which only the controller knows; "
                             "add saved `scontrol -d show node` output");
}

gboolean gf_check_has_gpu_nodes(GfCheck *check)
{
    const GfConfig *config = check->config;
    if (check->gpu_nodes->len > 0)
        return TRUE;
    if (!check->only && gf_effective_allows_dynamic(config) &&
        gf_effective_manages(config, "gpu") == GF_YES) {
        if (config->dynamic_lines->len == 0)
            return TRUE;
        gf_check_skip(check, "none of the dynamic nodes has GPUs just now");
    }
    gf_check_skip_unseen_nodes(check);
    if (!config->has_all_nodes)
        gf_check_skip(check, "slurm.conf is incomplete, and declares no GPU in what could be read");
    return FALSE;
}

void gf_check_warn_of_drain(const GfCheck *check, GfFinding *finding, const GPtrArray *nodes)
{
    finding->needs_drain = TRUE;
    GF_FOREACH (const char, node, nodes)
        GF_FOREACH (const GfJobOnNode, job_on_node, gf_cluster_jobs_on_node(check->index, node))
            if (gf_job_on_node_has_gpu(job_on_node) && !gf_check_is_silenced(check, node))
                gf_numbers_add(finding->doomed_jobs, job_on_node->job->id);
}
