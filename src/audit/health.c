#include "audit/health.h"

#include "audit/audit.h"
#include "base/text.h"
#include "model/node/node-view.h"

#include <string.h>

#define DEFAULT_PERCENT 10
/* A lost card is the kernel's own word, and is itself a reason for the numbering to be a guess. */
#define CERTAIN_RULE "gpu-off-bus"
/* It finds that a node is drained, which is no reason to drain it or to keep it so. */
#define STATE_RULE "node-out-of-service"

/* At least one node, and never all of several. */
static guint find_limit(const GfHealthSettings *settings, gint64 gpu_nodes)
{
    gint64 limit = settings->max_nodes;
    if (limit == GF_UNKNOWN)
        limit = gpu_nodes *
                (settings->max_percent == GF_UNKNOWN ? DEFAULT_PERCENT : settings->max_percent) /
                100;
    return (guint)MAX(MIN(limit, gpu_nodes - 1), 1);
}

static gboolean is_common(const GfHealth *health, const GfAudit *of_files, const char *rule)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfFinding, finding, of_files->findings) {
        if (!g_str_equal(finding->rule, rule))
            continue;
        if (finding->nodes->len == 0)
            return TRUE;
        GF_FOREACH (char, node, finding->nodes)
            g_hash_table_add(nodes, node);
    }
    guint count = g_hash_table_size(nodes);
    return g_hash_table_contains(nodes, health->node) &&
           (count > health->limit || count >= of_files->gpu_nodes);
}

static void sort_errors(GfHealth *health, const GfSnapshot *snapshot,
                        const GfHealthSettings *settings, gboolean is_guess)
{
    GfSnapshot files = *snapshot;
    files.machine = NULL;
    files.cluster = NULL;
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, &files);
    g_autoptr(GfAudit) of_files = gf_audit_run(alone, (GfAuditPlan){0});
    GF_FOREACH (const char, rule, health->errors) {
        gboolean is_sure = !is_guess || g_str_equal(rule, CERTAIN_RULE);
        if (is_common(health, of_files, rule))
            gf_strings_add_once(health->common, rule);
        else if (!gf_rule_find(rule)->never_drains &&
                 (settings->rules->len == 0 || gf_strings_contain(settings->rules, rule)))
            gf_strings_add_once(is_sure ? health->own : health->unsure, rule);
    }
}

static const char *find_doubt(const GfNodeView *view)
{
    if (view->owners_doubt)
        return view->owners_doubt;
    return view->snapshot->machine->sees_all ? NULL : GF_PROCESSES_HIDDEN;
}

GfHealth *gf_health_new(const GPtrArray *snapshots)
{
    const GfSnapshot *snapshot = snapshots->pdata[0];
    g_autoptr(GfHealthSettings) defaults = gf_record_new(&gf_health_settings_type);
    const GfHealthSettings *settings =
        snapshot->settings->health ? snapshot->settings->health : defaults;
    g_autoptr(GfAudit) audit = gf_audit_run(snapshots, (GfAuditPlan){.only_machines = TRUE});
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GfNodeView) view = gf_node_view_new(snapshot, index);
    GfHealth *health = g_new(GfHealth, 1);
    *health = (GfHealth){
        .node = g_strdup(snapshot->machine->node),
        .errors = gf_strings_new(),
        .own = gf_strings_new(),
        .common = gf_strings_new(),
        .unsure = gf_strings_new(),
        .skipped = gf_strings_new(),
        .gaps = gf_strings_new(),
        .doubt = g_strdup(find_doubt(view)),
        .may_drain = settings->drain,
        .limit = find_limit(settings, audit->gpu_nodes),
    };
    GF_FOREACH (const GfFinding, finding, audit->findings)
        if (finding->severity == GF_SEVERITY_ERROR && !g_str_equal(finding->rule, STATE_RULE))
            gf_strings_add_once(health->errors, finding->rule);
    GF_FOREACH (const GfSkip, skip, audit->skipped)
        gf_strings_add_once(health->skipped, skip->rule);
    const GfFenceStatus *fence = snapshot->machine->fence;
    if (fence && fence->unfenced_jobs->len > 0)
        GF_FOREACH (const char, gap, fence->gaps)
            gf_strings_add_once(health->gaps, gap);
    if (health->errors->len > 0)
        sort_errors(health, snapshot, settings, view->map->guess != NULL);
    return health;
}

void gf_health_free(GfHealth *health)
{
    if (!health)
        return;
    g_free(health->node);
    g_ptr_array_unref(health->errors);
    g_ptr_array_unref(health->own);
    g_ptr_array_unref(health->common);
    g_ptr_array_unref(health->unsure);
    g_ptr_array_unref(health->skipped);
    g_ptr_array_unref(health->gaps);
    g_free(health->doubt);
    g_free(health);
}
