#include "policy/candidates.h"

#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"

#include <string.h>

/* Longer ones are taken to admit every node, so that no request can keep slurmctld busy. */
#define MAX_CONSTRAINT_LENGTH 1024
#define MAX_NAMED_NODES 1024

/* Slurm applies & and | from left to right. Reads up to a closing bracket. */
static gboolean evaluate(const char **cursor, const char *features)
{
    gboolean result = TRUE;
    for (char joint = '&'; **cursor;) {
        size_t length = strcspn(*cursor, "&,|()[]");
        g_autofree char *name = g_strndup(*cursor, length);
        char next = *(*cursor += length);
        if (length == 0)
            ++*cursor;
        if (length == 0 && strchr(")]", next))
            break;
        if (length == 0 && strchr("&,|", next)) {
            joint = next;
            continue;
        }
        gboolean term = length ? gf_text_list_has(features, name) : evaluate(cursor, features);
        result = joint == '|' ? result || term : result && term;
    }
    return result;
}

gboolean gf_constraint_admits(const char *constraint, const char *features)
{
    /* With a count, as in a100*2, only some of the job's nodes need the feature. */
    if (!constraint || strnlen(constraint, MAX_CONSTRAINT_LENGTH + 1) > MAX_CONSTRAINT_LENGTH ||
        strchr(constraint, '*'))
        return TRUE;
    return evaluate(&constraint, features);
}

static gint64 count_admitted(const GfStock *stock, const char *constraint)
{
    if (!constraint)
        return stock->count;
    GHashTableIter each;
    gpointer features, count;
    gint64 admitted = 0;
    g_hash_table_iter_init(&each, stock->by_features);
    while (g_hash_table_iter_next(&each, &features, &count))
        if (gf_constraint_admits(constraint, features))
            admitted += GPOINTER_TO_UINT(count);
    return admitted;
}

static gboolean has_kind(const GfNodeType *shape, const GfGres *wanted)
{
    GF_FOREACH (const GfGres, item, shape->gres)
        /* A node without a type in slurm.conf may get one from gres.conf. */
        if (g_str_equal(item->name, wanted->name) && item->count > 0 &&
            (!wanted->type || !item->type || g_ascii_strcasecmp(item->type, wanted->type) == 0))
            return TRUE;
    return FALSE;
}

static gboolean has_gpus_for(const GfNodeType *shape, const GfDemand *demand)
{
    GF_FOREACH (const GfGres, wanted, demand->gres)
        if ((g_str_equal(wanted->name, "gpu") || gf_gres_is_shared(wanted->name)) &&
            !has_kind(shape, wanted))
            return FALSE;
    return shape->gpus > 0 || !gf_demand_has_gpu(demand);
}

/* Adds the shapes of the nodes in --nodelist. Returns whether the job can have no others. */
static gboolean find_required(const GfSite *site, const GfJobRequest *job, GHashTable *shapes)
{
    GfHostlistSize size;
    if (!job->required_nodes || !gf_hostlist_measure(job->required_nodes, &size, NULL) ||
        size.names > MAX_NAMED_NODES)
        return FALSE;
    g_autoptr(GPtrArray) names = gf_hostlist_names(job->required_nodes);
    GF_FOREACH (const char, name, names)
        g_hash_table_add(shapes, (gpointer)gf_site_shape_of(site, name));
    return names->len >= job->max_nodes;
}

/* Features can also be given with scontrol, which the files do not show. */
static gboolean is_met_anywhere(const GfSite *site, const char *constraint)
{
    GF_FOREACH (const GfQueue, queue, site->queues)
        GF_FOREACH (const GfStock, stock, queue->stocks)
            if (count_admitted(stock, constraint) > 0)
                return TRUE;
    return FALSE;
}

GArray *gf_candidates_find(const GfSite *site, const GfQueue *queue, const GfDemand *demand)
{
    const GfJobRequest *job = &demand->job;
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(GfCandidate));
    g_autoptr(GHashTable) required = g_hash_table_new(NULL, NULL);
    gboolean has_only_those = find_required(site, job, required);
    const char *constraint = is_met_anywhere(site, job->constraint) ? job->constraint : NULL;
    GF_FOREACH (const GfStock, stock, queue->stocks) {
        GfCandidate candidate = {queue, stock->shape, count_admitted(stock, constraint),
                                 g_hash_table_contains(required, stock->shape)};
        if (candidate.count > 0 && has_gpus_for(stock->shape, demand) &&
            (candidate.is_required || !has_only_those))
            g_array_append_val(candidates, candidate);
    }
    return candidates;
}

gint64 gf_candidates_count(const GArray *candidates)
{
    gint64 all = 0;
    for (guint i = 0; i < candidates->len; i++)
        all += g_array_index(candidates, GfCandidate, i).count;
    return all;
}
