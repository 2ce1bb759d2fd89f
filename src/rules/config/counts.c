#include "rules/config/counts.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"

#define MAX_LINES_QUOTED 2

GfCounts gf_counts_compare(const GfIdxMap *map)
{
    if (map->listed > map->declared)
        return GF_COUNTS_EXTRA;
    if (map->autodetect || map->unfilled == 0)
        return GF_COUNTS_AGREE;
    if (map->listed < map->declared)
        return GF_COUNTS_SHORT;
    return map->dropped->len > 0 ? GF_COUNTS_TYPES : GF_COUNTS_NO_FILE;
}

static gboolean has_own_gpu_line(const GfNodeGroup *group)
{
    GF_FOREACH (const GfGresRecord, record, group->records)
        if (record->nodes && g_strcmp0(record->name, "gpu") == 0)
            return TRUE;
    return FALSE;
}

static GfIdxMap *map_of(const GfConfig *config, const GfNodeGroup *group)
{
    return gf_idx_map_new(config, group->spec->gres, group->records, NULL);
}

/* Sites that keep a gres.conf on each host leave NodeName out of it, or name only that host. */
static gboolean may_be_one_hosts(const GfCheck *check)
{
    const GfConfig *config = check->config;
    const GfPair *parameters = gf_config_find(config, GF_ROLE_SLURM, "SlurmctldParameters");
    if (check->snapshot->configless ||
        gf_text_list_has(gf_pair_value(parameters), "enable_configless"))
        return FALSE;

    guint named = 0;
    gboolean fits_some = !config->files[GF_ROLE_SLURM].complete && !config->has_all_nodes;
    GF_FOREACH (const GfNodeGroup, group, config->groups) {
        named += has_own_gpu_line(group) ? group->names->len : 0;
        if (named > 1)
            return FALSE;
        g_autoptr(GfIdxMap) map = map_of(config, group);
        fits_some |= gf_counts_compare(map) == GF_COUNTS_AGREE &&
                     (map->declared > 0 || config->shared_records->len > 0);
    }
    /* A machine that is no GPU node has no need of the GPU nodes' gres.conf. */
    if (check->view && check->view->map->declared == 0)
        fits_some |= config->gres_records->len == 0;
    return fits_some;
}

static gboolean is_settled(const GfCheck *check, const char *node, const GfIdxMap *map,
                           gboolean but_local)
{
    if (but_local && check->view && !check->view->map_doubt && g_str_equal(node, check->view->name))
        return TRUE;
    /* A node that lacked GPUs could not have registered, so it must have another gres.conf. */
    const GfNodeState *state = gf_cluster_node(check->index, node);
    if (map->listed == 0 && gf_node_state_detects_gpus(state))
        return TRUE;
    return gf_counts_compare(map) != GF_COUNTS_EXTRA && state && state->available &&
           !check->snapshot->copies && !(check->view && g_str_equal(node, check->view->name));
}

static void mismatch_free(gpointer data)
{
    GfMismatch *mismatch = data;
    g_ptr_array_unref(mismatch->nodes);
    gf_idx_map_free(mismatch->map);
    g_free(mismatch);
}

GPtrArray *gf_counts_find(GfCheck *check, GfCounts kind, gboolean but_local)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(mismatch_free);
    if (!check->config->files[GF_ROLE_GRES].complete) {
        gf_check_skip(check, "a part of gres.conf is missing");
        return found;
    }
    gf_check_skip_unseen_nodes(check);
    gboolean one_hosts = may_be_one_hosts(check);
    GF_FOREACH (const GfNodeGroup, group, check->config->groups) {
        if (gf_effective_lacks_gres(check->config, group->spec))
            continue;
        g_autoptr(GfIdxMap) map = map_of(check->config, group);
        /* Lines without NodeName are meant for the GPU nodes, where there are any. */
        if (gf_counts_compare(map) != kind ||
            (map->declared == 0 && !has_own_gpu_line(group) && check->gpu_nodes->len > 0))
            continue;
        /* That is gpu-unregistered's. */
        if (map->declared == 0 && gf_node_spec_is_dynamic(group->spec))
            continue;
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        GF_FOREACH (char, node, group->names)
            if (!is_settled(check, node, map, but_local))
                g_ptr_array_add(nodes, node);
        if (nodes->len == 0)
            continue;
        GfMismatch *mismatch = g_new(GfMismatch, 1);
        *mismatch = (GfMismatch){group, g_steal_pointer(&nodes), g_steal_pointer(&map),
                                 one_hosts && !has_own_gpu_line(group)};
        g_ptr_array_add(found, mismatch);
    }
    return found;
}

GfSeverity gf_mismatch_severity(const GfMismatch *mismatch)
{
    return mismatch->doubtful ? GF_SEVERITY_WARNING : GF_SEVERITY_ERROR;
}

void gf_counts_quote_declared(GfFinding *finding, const GfNodeSpec *spec)
{
    gf_finding_quote(finding,
                     spec->gres_pair ? gf_pair_value_span(spec->gres_pair)
                                     : spec->statement->pairs[0].span,
                     "%" PRId64 " configured", gf_gres_count(spec->gres, "gpu"));
}

void gf_mismatch_quote(const GfMismatch *mismatch, GfFinding *finding)
{
    finding->is_dynamic |= gf_node_spec_is_dynamic(mismatch->group->spec);
    gf_counts_quote_declared(finding, mismatch->group->spec);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    GF_FOREACH (GfGresRecord, record, mismatch->group->records)
        if (g_strcmp0(record->name, "gpu") == 0)
            g_ptr_array_add(lines, record);

    if (lines->len == 0)
        gf_finding_fact(finding, "gres.conf", "has no GPU line for this node, and no AutoDetect");
    for (guint i = lines->len > MAX_LINES_QUOTED ? lines->len - 1 : 0; i < lines->len; i++) {
        const GfGresRecord *record = lines->pdata[i];
        GfSpan span = record->file ? record->file->span : record->statement->span;
        if (i + 1 < lines->len)
            gf_finding_quote(finding, span, "%s", "");
        else if (lines->len == 1)
            gf_finding_quote(finding, span, "%" PRId64 " listed", mismatch->map->listed);
        else
            gf_finding_quote(finding, span, "%" PRId64 " listed, on %u lines",
                             mismatch->map->listed, lines->len);
    }
    if (mismatch->doubtful)
        gf_finding_fact(finding, "unless", "this gres.conf is only one host's own copy");
}

const GfNodeView *gf_counts_local(GfCheck *check)
{
    const char *lack = gf_check_lack(check, GF_NEEDS_NODE);
    if (!lack)
        lack = check->view->map_doubt;
    if (!lack)
        return check->view;
    g_autofree char *reason = g_strconcat("not compared with the hardware: ", lack, NULL);
    gf_check_skip(check, reason);
    return NULL;
}

gboolean gf_counts_local_types_differ(const GfNodeView *view)
{
    if (!view->map->autodetect)
        return gf_counts_compare(view->map) == GF_COUNTS_TYPES;
    GF_FOREACH (const GfGpuUse, use, view->gpus)
        if (view->map->unfilled > 0 && !use->managed && !use->set_aside && use->gpu->model)
            return TRUE;
    return FALSE;
}
