#include "audit/audit.h"

#include "conf/slurm/conf-reader.h"
#include "rules/check.h"

#include "base/numbers.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/node/node-snapshot.h"

static void tally(GfAudit *totals, gint64 nodes, gint64 gpus_each)
{
    totals->nodes += nodes;
    totals->gpu_nodes += gpus_each > 0 ? nodes : 0;
    totals->gpus += nodes * gpus_each;
}

/* The configured nodes, and the controller's where the files lack some. Snapshots repeat them. */
static void summarize(GfAudit *audit, const GfSnapshot *snapshot)
{
    GfAudit totals = {0};
    GF_FOREACH (const GfNodeSpec, spec, snapshot->config->specs)
        tally(&totals, spec->nodes->len, gf_gres_count(spec->gres, "gpu"));
    if (!snapshot->config->has_all_nodes && snapshot->cluster)
        GF_FOREACH (const GfNodeState, node, snapshot->cluster->nodes)
            if (!gf_config_node(snapshot->config, node->name))
                tally(&totals, 1, gf_gres_count_in(node->gres, "gpu"));
    if (totals.nodes > audit->nodes) {
        audit->nodes = totals.nodes;
        audit->gpu_nodes = totals.gpu_nodes;
        audit->gpus = totals.gpus;
    }
}

#define SCOPE(name) (1U << GF_SCOPE_##name)

typedef struct {
    GfAuditPlan plan;
    GfCheck common;       /* what every check starts from */
    GHashTable *silences; /* from a host list to the set of its names */
    GHashTable *judged;   /* the nodes that have a snapshot, or that an earlier one spoke for */
    GfWholeCluster whole;
} Auditor;

static GHashTable *strings_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

/* Every node may bring the same long host list, so each is expanded once. */
static void find_silences(const Auditor *auditor, GfCheck *check)
{
    g_autoptr(GString) list = g_string_new(NULL);
    GF_FOREACH (const GfSilence, silence, check->snapshot->settings->silences) {
        if (!g_str_equal(silence->rule, check->rule->name))
            continue;
        check->all_silenced |= !silence->nodes;
        if (silence->nodes)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", silence->nodes);
    }
    if (list->len == 0 || (check->silenced = g_hash_table_lookup(auditor->silences, list->str)))
        return;
    check->silenced = strings_new(NULL);
    g_hash_table_insert(auditor->silences, g_strdup(list->str), check->silenced);
    g_autoptr(GPtrArray) names = gf_hostlist_names(list->str);
    GF_FOREACH (const char, name, names)
        g_hash_table_add(check->silenced, g_strdup(name));
}

static void run_rule(const Auditor *auditor, GfCheck check, const GfRule *rule)
{
    check.rule = rule;
    find_silences(auditor, &check);
    check.discarded = gf_finding_new(rule->name, GF_SEVERITY_NOTE, "");
    const char *lack = gf_check_lack(&check, rule->needs);
    if (lack)
        gf_check_skip(&check, lack);
    else
        rule->run(&check);
    const char *gap = check.has_spoken ? NULL : gf_check_gap(&check);
    if (gap)
        gf_check_skip(&check, gap);
    gf_finding_free(check.discarded);
}

/* Runs the rules of some scopes on `check.snapshot`. */
static void run_rules(const Auditor *auditor, GfCheck check, guint scopes)
{
    const GfSnapshot *snapshot = check.snapshot;
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GfNodeView) view = snapshot->machine ? gf_node_view_new(snapshot, index) : NULL;
    g_autoptr(GPtrArray) gpu_nodes = gf_snapshot_gpu_nodes(snapshot);
    check.config = snapshot->config;
    check.cluster = snapshot->cluster;
    check.index = index;
    check.view = view;
    check.gpu_nodes = gpu_nodes;
    for (const GfRule *rule = gf_rules; rule->name; rule++) {
        /* A part differs from its whole, which has been judged, only in gres.conf. */
        gboolean is_done = check.config->whole && rule->scope == GF_SCOPE_FILES &&
                           !((rule->needs | rule->uses) & GF_NEEDS_GRES_CONF);
        if (scopes & (1U << rule->scope) && !is_done)
            run_rule(auditor, check, rule);
    }
}

static void audit_machine(const Auditor *auditor, const GfSnapshot *snapshot)
{
    g_autoptr(GfNodeSnapshot) node_snapshot = gf_node_snapshot_new(&auditor->whole, snapshot);
    g_autoptr(GPtrArray) origin = gf_one_node(snapshot->machine->node);
    GfCheck check = auditor->common;
    check.snapshot = &node_snapshot->snapshot;
    check.only = snapshot->machine->node;
    check.origin = origin;
    run_rules(auditor, check, SCOPE(NODE) | (auditor->whole.cluster_snapshot ? 0 : SCOPE(RECORDS)));
}

/* Judges by this snapshot the nodes that have none of their own, unless another has. */
static void audit_rest(const Auditor *auditor, const GfSnapshot *snapshot)
{
    GfSnapshot without_doubts = *snapshot;
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    if (snapshot->machine)
        without_doubts.doubts = none;
    GfCheck check = auditor->common;
    check.snapshot = &without_doubts;
    check.others = auditor->judged;
    run_rules(auditor, check, SCOPE(NODE) | (snapshot->absences ? 0 : SCOPE(RECORDS)));
    GF_FOREACH (const GfNode, node, snapshot->config->nodes)
        g_hash_table_add(auditor->judged, g_strdup(node->name));
}

/* Machines with the same files. The first one's snapshot is parsed. */
static void audit_family(Auditor *auditor, const GPtrArray *family, gboolean is_usual)
{
    const GfSnapshot *first = family->pdata[0];
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) hosts = gf_node_snapshot_index_hosts(first->config);
    auditor->whole.config = first->config;
    auditor->whole.hosts = hosts;
    GF_FOREACH (const GfSnapshot, member, family) {
        g_ptr_array_add(names, member->machine->node);
        audit_machine(auditor, member);
    }

    GfCheck check = auditor->common;
    check.snapshot = first;
    check.origin = is_usual ? NULL : names;
    check.only = auditor->plan.only_machines && names->len == 1 ? names->pdata[0] : NULL;
    run_rules(auditor, check, SCOPE(FILES));
    if (!auditor->plan.only_machines && !auditor->whole.cluster_snapshot && !first->config->whole)
        audit_rest(auditor, first);
}

static void audit_whole(const Auditor *auditor, const GfSnapshot *snapshot)
{
    GfCheck check = auditor->common;
    check.snapshot = snapshot;
    if (snapshot->absences)
        audit_rest(auditor, snapshot);
    run_rules(auditor, check,
              SCOPE(FILES) | SCOPE(RECORDS) | (snapshot->absences ? 0 : SCOPE(NODE)));
}

static char *name_files(const GfSnapshot *snapshot, gboolean with_gres)
{
    GString *name = g_string_new(snapshot->release);
    g_string_append_printf(name, " %d%d%d", snapshot->copies, snapshot->configless,
                           snapshot->has_fake_gpus);
    GF_FOREACH (const GfSource, source, snapshot->sources)
        if (with_gres || source->role != GF_ROLE_GRES)
            g_string_append_printf(name, "%p", (const void *)source);
    if (snapshot->sources->len == 0)
        g_string_append_printf(name, "%p", (const void *)snapshot);
    return g_string_free(name, FALSE);
}

static int compare_families(gconstpointer a, gconstpointer b)
{
    const GPtrArray *first = *(const GPtrArray *const *)a, *second = *(const GPtrArray *const *)b;
    if (!((const GfSnapshot *)first->pdata[0])->machine)
        return ((const GfSnapshot *)second->pdata[0])->machine ? -1 : 0;
    return ((const GfSnapshot *)second->pdata[0])->machine ? (int)second->len - (int)first->len : 1;
}

/* Adds `item` to the array of that name, or for NULL to a new one. Takes `name`. */
static void add_by_name(GPtrArray *arrays, GHashTable *by_name, char *name, gpointer item)
{
    GPtrArray *array = name ? g_hash_table_lookup(by_name, name) : NULL;
    if (!array)
        g_ptr_array_add(arrays, array = g_ptr_array_new());
    if (name)
        g_hash_table_insert(by_name, name, array);
    g_ptr_array_add(array, item);
}

/* Each snapshot that is audited whole, alone; and then the families, the largest first. */
static GPtrArray *list_families(const GPtrArray *snapshots, gboolean all_whole)
{
    GPtrArray *families = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_name = strings_new(NULL);
    GF_FOREACH (GfSnapshot, snapshot, snapshots)
        add_by_name(families, by_name,
                    snapshot->machine && !all_whole ? name_files(snapshot, TRUE) : NULL, snapshot);
    if (!all_whole)
        g_ptr_array_sort(families, compare_families);
    return families;
}

/* Arrays of the families that differ only in gres.conf, in the order of their first ones. */
static GPtrArray *group_families(const GPtrArray *families, gboolean all_whole)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_name = strings_new(NULL);
    GF_FOREACH (GPtrArray, family, families) {
        const GfSnapshot *first = family->pdata[0];
        add_by_name(groups, by_name, first->machine && !all_whole ? name_files(first, FALSE) : NULL,
                    family);
    }
    return groups;
}

/* Nodes send no records, so the dynamic ones among them come from the cluster snapshot's. */
static void parse_whole(const Auditor *auditor, GfSnapshot *snapshot)
{
    GfSnapshot with_records = *snapshot;
    if (auditor->whole.cluster_snapshot)
        with_records.cluster = auditor->whole.cluster_snapshot->cluster;
    gf_conf_parse(&with_records, NULL);
    snapshot->config = with_records.config;
}

/* Costs what the family's gres.conf does, however many nodes slurm.conf has. */
static void audit_part(Auditor *auditor, const GPtrArray *family, const GfConfig *whole,
                       GHashTable *hosts)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GF_FOREACH (const GfSnapshot, member, family) {
        const GfNode *node = gf_config_node(whole, member->machine->node);
        GPtrArray *on_host = node ? g_hash_table_lookup(hosts, node->hostname) : NULL;
        if (on_host && g_hash_table_add(seen, on_host))
            g_ptr_array_extend(nodes, on_host, NULL, NULL);
    }
    GfSnapshot *first = family->pdata[0];
    gboolean parses = !first->config;
    if (parses)
        gf_conf_parse_part(first, whole, nodes);
    audit_family(auditor, family, FALSE);
    if (parses)
        g_clear_pointer(&first->config, gf_config_free);
}

static void audit_snapshots(Auditor *auditor, const GPtrArray *snapshots)
{
    GfCheck check = auditor->common;
    gboolean all_whole =
        auditor->plan.for_patch || (check.machines->len < 2 && !auditor->whole.cluster_snapshot &&
                                    !auditor->plan.only_machines);
    g_autoptr(GPtrArray) families = list_families(snapshots, all_whole);
    g_autoptr(GPtrArray) groups = group_families(families, all_whole);
    gboolean is_usual = TRUE;
    GF_FOREACH (const GPtrArray, group, groups) {
        const GPtrArray *family = group->pdata[0];
        GfSnapshot *first = family->pdata[0];
        gboolean parses = !first->config;
        if (parses)
            parse_whole(auditor, first);
        summarize(check.audit, first);
        if (all_whole || !first->machine) {
            audit_whole(auditor, first);
        } else {
            audit_family(auditor, family, is_usual);
            is_usual = FALSE;
        }
        check.snapshot = first;
        if (group_index == 0)
            run_rules(auditor, check, SCOPE(PEERS));
        g_autoptr(GHashTable) hosts =
            group->len > 1 ? gf_node_snapshot_index_hosts(first->config) : NULL;
        for (guint i = 1; i < group->len; i++)
            audit_part(auditor, group->pdata[i], first->config, hosts);
        /* Findings point into the files alone. */
        if (parses)
            g_clear_pointer(&first->config, gf_config_free);
    }
}

static int compare_findings(gconstpointer a, gconstpointer b)
{
    const GfFinding *first = *(const GfFinding *const *)a, *second = *(const GfFinding *const *)b;
    if (first->severity != second->severity)
        return (int)second->severity - (int)first->severity;
    return (int)(gf_rule_find(first->rule) - gf_rule_find(second->rule));
}

GfAudit *gf_audit_run(const GPtrArray *snapshots, GfAuditPlan plan)
{
    GfAudit *audit = gf_audit_new();
    g_autoptr(GHashTable) folded = strings_new(NULL), judged = strings_new(NULL);
    g_autoptr(GHashTable) silences = strings_new((GDestroyNotify)g_hash_table_unref);
    g_autoptr(GHashTable) fenced = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) examined = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) machines = g_ptr_array_new();
    const GfSnapshot *cluster_snapshot = NULL;
    GF_FOREACH (GfSnapshot, snapshot, snapshots) {
        if (snapshot->absences)
            cluster_snapshot = snapshot;
        if (snapshot->machine && g_hash_table_add(examined, snapshot->machine->node)) {
            g_hash_table_add(judged, g_strdup(snapshot->machine->node));
            g_ptr_array_add(machines, snapshot);
        }
        if (snapshot->machine && gf_fence_covers_jobs(snapshot->machine->fence))
            g_hash_table_add(fenced, snapshot->machine->node);
    }
    audit->absences = cluster_snapshot ? cluster_snapshot->absences : NULL;
    audit->answered = machines->len;

    g_autoptr(GfClusterIndex) index =
        gf_cluster_index_new(cluster_snapshot ? cluster_snapshot->cluster : NULL);
    GfCheck common = {.examined = examined,
                      .fenced = fenced,
                      .machines = machines,
                      .audit = audit,
                      .folded = folded};
    Auditor auditor = {
        plan, common, silences, judged, {.cluster_snapshot = cluster_snapshot, .index = index}};
    audit_snapshots(&auditor, snapshots);

    g_ptr_array_sort(audit->findings, compare_findings);
    GF_FOREACH (GfFinding, finding, audit->findings) {
        gf_numbers_sort(finding->jobs);
        gf_numbers_sort(finding->doomed_jobs);
    }
    return audit;
}
