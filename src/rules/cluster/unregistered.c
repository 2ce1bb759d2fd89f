/* Dynamic nodes that registered with no GPU. Their slurmd's --conf has no Gres=. */
#include "rules/check.h"

#include "model/effective.h"
#include "model/gres.h"
#include "rules/config/recount.h"

#define REGISTERED GF_NODES " registered with no GPU, though gres.conf "

/* What gres.conf says of the GPUs of a group. */
typedef struct {
    GPtrArray *lines; /* GfGresRecord */
    gboolean is_named;
    const GfPair *autodetect;
} Listing;

static void listing_clear(Listing *listing)
{
    g_ptr_array_unref(listing->lines);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

static Listing read_listing(const GfConfig *config, const GPtrArray *records)
{
    Listing listing = {.lines = g_ptr_array_new()};
    GF_FOREACH (GfGresRecord, record, records) {
        if (g_strcmp0(record->name, "gpu") != 0)
            continue;
        g_ptr_array_add(listing.lines, record);
        listing.is_named |= record->nodes != NULL;
    }
    if (gf_effective_autodetect(config, records))
        listing.autodetect = gf_effective_autodetect_pair(config, records);
    return listing;
}

static void explain(GfCheck *check, GfFinding *finding, const GfNodeSpec *spec,
                    const Listing *listing)
{
    gf_finding_quote(finding, spec->statement->pairs[0].span, "no GPU in Gres=");
    g_autofree char *gres = NULL;
    GF_FOREACH (const GfGresRecord, record, listing->lines) {
        gf_finding_quote(finding, record->file ? record->file->span : record->statement->span, "%s",
                         "");
        gf_replace(&gres, gf_recount_raise(gres, record->type, record->count));
    }
    if (!gres && listing->autodetect)
        gf_finding_quote(finding, listing->autodetect->span, "detects only the GPUs in Gres=");

    const GfPair *types = gf_config_find(check->config, GF_ROLE_SLURM, "GresTypes");
    if (gf_effective_manages(check->config, "gpu") == GF_NO) {
        if (types)
            gf_finding_quote(finding, types->span, "no gpu");
        else
            gf_finding_fact(finding, "slurm.conf", "sets no GresTypes");
        gf_finding_step(finding, "set GresTypes=%s%sgpu in slurm.conf, and restart slurmctld",
                        types ? types->value : "", types && *types->value ? "," : "");
    }
    if (gres)
        gf_finding_step(finding, "add Gres=%s to the node's slurmd --conf", gres);
    else
        gf_finding_step(finding, "if it has N GPUs, add Gres=gpu:N to its slurmd --conf; "
                                 "`gpufence check` there counts them");
    finding->is_dynamic = TRUE;
}

/*
 * A line without NodeName, like AutoDetect, may be meant for other nodes alone. `has_twin`: some
 * node with as many CPUs has GPUs.
 */
static GfSeverity find_severity(const GfCheck *check, const Listing *listing, gboolean has_twin)
{
    gboolean is_alone = check->gpu_nodes->len == 0 && !check->only;
    if (listing->is_named || (listing->lines->len > 0 && is_alone))
        return GF_SEVERITY_ERROR;
    return is_alone || has_twin ? GF_SEVERITY_WARNING : GF_SEVERITY_NOTE;
}

static gboolean is_in_doubt(const GfCheck *check, const Listing *listing, const char *node)
{
    /* gpu-unmanaged judges a node by its hardware, where that was looked at. */
    if (g_hash_table_contains(check->examined, node))
        return FALSE;
    /* From 26.05 slurmd fills in what it detects, and so it has detected none. */
    const GfNodeState *state = gf_cluster_node(check->index, node);
    return listing->lines->len > 0 || !gf_node_state_detects_gpus(state) ||
           gf_effective_manages(check->config, "gpu") == GF_NO;
}

void gf_rule_gpu_unregistered(GfCheck *check)
{
    const GfConfig *config = check->config;
    gf_check_skip_unseen_nodes(check);
    if (!config->files[GF_ROLE_GRES].complete)
        gf_check_skip(check, "a part of gres.conf is missing");
    g_autoptr(GHashTable) gpu_sizes = g_hash_table_new(g_int64_hash, g_int64_equal);
    GF_FOREACH (GfNodeSpec, spec, config->specs)
        if (gf_gres_count(spec->gres, "gpu") > 0)
            g_hash_table_add(gpu_sizes, &spec->usable_cpus);

    GF_FOREACH (const GfNodeGroup, group, config->groups) {
        const GfNodeSpec *spec = group->spec;
        if (!gf_node_spec_is_dynamic(spec) || gf_gres_count(spec->gres, "gpu") > 0)
            continue;
        g_auto(Listing) listing = read_listing(config, group->records);
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        GF_FOREACH (char, node, group->names)
            if (is_in_doubt(check, &listing, node))
                g_ptr_array_add(nodes, node);
        if (nodes->len == 0 || (listing.lines->len == 0 && !listing.autodetect))
            continue;
        gboolean has_twin = g_hash_table_contains(gpu_sizes, &spec->usable_cpus);
        explain(check,
                gf_check_report(check, find_severity(check, &listing, has_twin), nodes,
                                listing.lines->len > 0 ? REGISTERED "lists some"
                                                       : REGISTERED "would detect them"),
                spec, &listing);
    }
}
