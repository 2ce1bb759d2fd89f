/* What a reservation of cores for GPUs needs in slurm.conf. */
#include "rules/check.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "policy/demand.h"

#include <string.h>

static GfSpan end_of(GfSpan span)
{
    return (GfSpan){span.source, span.end, span.end};
}

/* Adds to a comma list of slurm.conf, or adds the key. */
static void extend_list(const GfConfig *config, GfFinding *finding, const char *key,
                        const char *items)
{
    const GfPair *pair = gf_config_find(config, GF_ROLE_SLURM, key);
    g_autofree char *line = g_strconcat(key, "=", pair ? pair->value : "",
                                        pair && *pair->value ? "," : "", items, NULL);
    gf_finding_step(finding, "set %s", line);
    if (pair) {
        gf_finding_quote(finding, pair->span, "lacks %s", items);
        gf_finding_edit(finding, pair->span, line);
    } else {
        gf_finding_fact(finding, "slurm.conf", "has no %s", key);
        gf_finding_add_line(finding, gf_source_end(config->files[GF_ROLE_SLURM].source), line);
    }
}

static GPtrArray *name_nodes(const GPtrArray *nodes)
{
    GPtrArray *names = g_ptr_array_new();
    GF_FOREACH (const GfNode, node, nodes)
        g_ptr_array_add(names, (gpointer)node->name);
    return names;
}

/* For each NodeName line, the smallest share of the partitions that reserve on its nodes. */
static GHashTable *find_shares(const GfSite *site)
{
    GHashTable *shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GF_FOREACH (const GfQueue, queue, site->queues) {
        for (guint i = 0; gf_queue_reserves(queue) && i < queue->partition->nodes->len; i++) {
            const GfNode *node = queue->partition->nodes->pdata[i];
            GfShare *least = g_hash_table_lookup(shares, node->spec);
            if (!least)
                g_hash_table_insert(shares, (gpointer)node->spec,
                                    least = g_memdup2(&queue->share, sizeof queue->share));
            least->cpus = MIN(least->cpus, queue->share.cpus);
            least->memory = MIN(least->memory, queue->share.memory);
        }
    }
    return shares;
}

/* A job gets whole cores, so a share that splits one would not be free of charge. */
static GfAmount find_spares(const GfNodeType *shape, const GfShare *share)
{
    GfShare rounded = share ? *share : (GfShare){0};
    rounded.cpus = gf_divide_up(rounded.cpus, shape->threads_per_core) * shape->threads_per_core;
    GfAmount kept = gf_shape_kept_by_share(shape, rounded);
    return (GfAmount){shape->size.cpus - kept.cpus, shape->size.memory - kept.memory};
}

static char *format_gres(const GfNodeSpec *spec, GfAmount spare)
{
    g_autoptr(GPtrArray) items = gf_text_words(gf_pair_value(spec->gres_pair), ",");
    for (guint i = items->len; i-- > 0;)
        if (gf_gres_is_spare(items->pdata[i]))
            g_ptr_array_remove_index(items, i);
    g_ptr_array_add(items, g_strdup_printf(GF_SPARE_CPUS ":%" PRId64, spare.cpus));
    if (spare.memory != GF_UNKNOWN)
        g_ptr_array_add(items, g_strdup_printf(GF_SPARE_MEMORY ":%" PRId64, spare.memory));
    return gf_strings_join(items, ",");
}

/* Every node gets the spares, or a job that lists two partitions could not use the other's. */
static void check_spares(GfCheck *check, const GfSite *site, const GfNodeSpec *spec,
                         const GfShare *share)
{
    g_autoptr(GPtrArray) names = name_nodes(spec->nodes);
    const GfNodeType *shape = gf_site_shape_of(site, names->pdata[0]);
    GfAmount spare = find_spares(shape, share);
    if (spare.cpus == shape->spare.cpus &&
        (spare.memory == GF_UNKNOWN || spare.memory == shape->spare.memory))
        return;
    g_autofree char *gres = format_gres(spec, spare);
    if (gf_node_spec_is_dynamic(spec)) {
        GfFinding *finding = gf_check_report(
            check, GF_SEVERITY_WARNING, names,
            "stranding = reserve needs Gres=%s in the slurmd --conf of " GF_NODES, gres);
        gf_finding_quote(finding, spec->statement->span, "%s", "");
        finding->is_dynamic = TRUE;
        return;
    }
    GfFinding *finding = gf_check_report(
        check, GF_SEVERITY_WARNING, names, "%s",
        gf_shape_has_spares(shape) ? "the spare GRES of " GF_NODES
                                     " keep another share for each GPU than gpufence.conf"
                                   : "stranding = reserve needs the spare GRES on " GF_NODES);
    g_autofree char *pair = g_strconcat(" Gres=", gres, NULL);
    const GfPair *own = gf_statement_find(spec->statement, "Gres");
    gf_finding_quote(finding, (own ? own : spec->statement->pairs)->span, "should have%s", pair);
    gf_finding_edit(finding, own ? own->span : end_of(spec->statement->span),
                    own ? pair + 1 : pair);
    gf_finding_step(finding, "run `gpufence setup --apply`, and restart slurmctld and slurmd");
}

static void check_our_scheme(GfCheck *check, const GfSite *site)
{
    const GfConfig *config = check->config;
    g_autoptr(GHashTable) shares = find_shares(site);
    if (g_hash_table_size(shares) == 0)
        return;
    GF_FOREACH (const GfNodeSpec, spec, config->specs)
        if (spec->nodes->len > 0)
            check_spares(check, site, spec, g_hash_table_lookup(shares, spec));

    g_autoptr(GPtrArray) unlisted = g_ptr_array_new();
    if (gf_effective_manages(config, GF_SPARE_CPUS) == GF_NO)
        g_ptr_array_add(unlisted, (gpointer)GF_SPARE_CPUS);
    if (gf_effective_manages(config, GF_SPARE_MEMORY) == GF_NO)
        g_ptr_array_add(unlisted, (gpointer)GF_SPARE_MEMORY);
    g_autofree char *types = gf_strings_join(unlisted, ",");
    if (*types)
        extend_list(config,
                    gf_check_report(check, GF_SEVERITY_WARNING, NULL,
                                    "stranding = reserve needs the spare GRES in GresTypes"),
                    "GresTypes", types);

    if (gf_effective_has_our_submit_plugin(config))
        return;
    GfFinding *finding = gf_check_report(check, GF_SEVERITY_WARNING, NULL,
                                         "stranding = reserve charges no job without the plugin");
    gf_finding_fact(finding, "slurm.conf", "JobSubmitPlugins does not list gpufence");
    gf_finding_step(finding, "run `gpufence setup --apply`, and restart slurmctld");
}

/* The CPUs that each GPU keeps in a partition, by either scheme. 0 if it keeps none. */
static gint64 count_kept_cpus(const GfQueue *queue)
{
    gint64 least = G_MAXINT64;
    if (!gf_queue_can_strand(queue))
        return 0;
    GF_FOREACH (const GfNode, node, queue->partition->nodes) {
        const GfNodeSpec *spec = node->spec;
        gint64 gpus = gf_gres_count(spec->gres, "gpu");
        if (gpus > 0 && gf_queue_reserves(queue))
            least = MIN(least, MIN(queue->share.cpus, spec->usable_cpus / gpus));
        else if (gpus > 0 && spec->restricted_cores)
            least = MIN(least, gf_text_number(spec->restricted_cores->value) * spec->cpus_per_core);
    }
    return least == G_MAXINT64 ? 0 : MAX(least, 0);
}

static void report_no_default(GfCheck *check, const GfQueue *queue, gint64 kept)
{
    const GfStatement *line = queue->partition->statement;
    g_autoptr(GPtrArray) names = name_nodes(queue->partition->nodes);
    g_autofree char *pair = g_strdup_printf(" DefCpuPerGPU=%" PRId64, kept);
    GfFinding *finding = gf_check_report(
        check, GF_SEVERITY_WARNING, names,
        "on " GF_NODES " a job that names no CPUs leaves idle those that its GPUs keep");
    gf_finding_quote(finding, line->pairs[0].span, "lacks%s", pair);
    gf_finding_edit(finding, end_of(line->span), pair);
    gf_finding_step(finding, "set DefCpuPerGPU to what a GPU keeps");
}

static void check_scheduler(GfCheck *check)
{
    const GfConfig *config = check->config;
    const GfPair *type = gf_config_find(config, GF_ROLE_SLURM, "SchedulerType");
    const char *missing = gf_effective_lacks_backfill_limits(config);
    gboolean is_in_order = gf_text_list_has(gf_pair_value(type), "sched/builtin");
    if (!missing && !is_in_order)
        return;
    GfFinding *finding =
        gf_check_report(check, GF_SEVERITY_WARNING, NULL,
                        "one job that waits for cores keeps all later jobs off "
                        "its node, so the reservation can idle more GPUs than none");
    if (is_in_order) {
        gf_finding_quote(finding, type->span, "starts jobs strictly in order");
        gf_finding_step(finding, "set SchedulerType=sched/backfill");
        gf_finding_edit(finding, gf_pair_value_span(type), "sched/backfill");
    }
    if (missing)
        extend_list(config, finding, "SchedulerParameters", missing);
}

static gboolean any_restricts_cores(const GfConfig *config)
{
    GF_FOREACH (const GfNodeSpec, spec, config->specs)
        if (spec->restricted_cores)
            return TRUE;
    return FALSE;
}

void gf_rule_reserve_unwired(GfCheck *check)
{
    if (!gf_submit_rules_reserve(check->snapshot->settings->submit) &&
        !any_restricts_cores(check->config))
        return;
    if (!check->config->has_all_nodes) {
        gf_check_skip(check, GF_SKIP_PART_MISSING);
        return;
    }
    gf_check_skip_unseen_nodes(check);
    g_autoptr(GfSite) site = gf_site_new(check->snapshot);
    check_our_scheme(check, site);
    gboolean any_keeps = FALSE;
    GF_FOREACH (const GfQueue, queue, site->queues) {
        gint64 kept = count_kept_cpus(queue);
        any_keeps |= kept > 0;
        if (kept > 1 && !queue->partition->defaults.cpus_per_gpu)
            report_no_default(check, queue, kept);
    }
    if (any_keeps)
        check_scheduler(check);
}
