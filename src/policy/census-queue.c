/*
 * The pending jobs that stranded GPUs could run. Each is judged as if it were alone in the queue.
 */
#include "policy/census.h"

#include "model/gres.h"
#include "model/hostlist.h"
#include "policy/stranding.h"

/* Nodes that any request fits alike. A cluster has few of these, however many nodes it has. */
typedef struct {
    GfFree now, relieved; /* the second if its culprits had kept to their shares */
    GPtrArray *gres;
    GPtrArray *nodes;
} Opening;

static void opening_free(gpointer data)
{
    Opening *opening = data;
    g_ptr_array_unref(opening->gres);
    g_ptr_array_unref(opening->nodes);
    g_free(opening);
}

static GfFree find_free(const GfNodeCensus *node)
{
    gint64 taken = node->gpus.by_cause[GF_CAUSE_WHOLE_NODE];
    return (GfFree){node->gpus.by_state[GF_GPU_USABLE] + node->gpus.by_state[GF_GPU_STRANDED] -
                        taken,
                    node->free_cpus, node->free_memory};
}

static gint64 give_back(gint64 free, gint64 held, gint64 shares)
{
    return free == GF_UNKNOWN ? free : free + MAX(held - shares, 0);
}

static GfFree take_back(GfFree free, const GArray *culprits, GfShare share)
{
    for (guint i = 0; i < culprits->len; i++) {
        const GfCulprit *culprit = &g_array_index(culprits, GfCulprit, i);
        gint64 gpus = MIN(culprit->gpus, G_MAXUINT16);
        free.cpus = give_back(free.cpus, culprit->cpus, gpus * share.cpus);
        free.memory = give_back(free.memory, culprit->memory, gpus * share.memory);
    }
    return free;
}

static GfFree relieve(const GfNodeCensus *node, gboolean is_hidden)
{
    GfFree free = find_free(node);
    free.gpus += node->gpus.by_cause[GF_CAUSE_WHOLE_NODE];
    free = take_back(take_back(free, node->culprits, node->share), node->excused, node->share);
    /* Where the culprits are hidden, the idle GPUs are still owed their shares. */
    if (is_hidden && node->gpus.by_state[GF_GPU_STRANDED] > 0) {
        gint64 owed = MIN(free.gpus, G_MAXUINT16);
        free.cpus = give_back(free.cpus, owed * node->share.cpus, free.cpus);
        free.memory = give_back(free.memory, owed * node->share.memory, free.memory);
    }
    return free;
}

static GPtrArray *find_openings(const GPtrArray *nodes, gboolean jobs_hidden)
{
    GPtrArray *openings = g_ptr_array_new_with_free_func(opening_free);
    g_autoptr(GHashTable) alike = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GF_FOREACH (GfNodeCensus, node, nodes) {
        GfFree now = find_free(node), relieved = relieve(node, jobs_hidden);
        if (relieved.gpus == 0)
            continue;
        g_autofree char *partitions = gf_strings_join(node->state->partitions, ",");
        g_autofree char *key = g_strdup_printf(
            "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s %s",
            now.gpus, now.cpus, now.memory, relieved.gpus, relieved.cpus, relieved.memory,
            partitions, node->state->gres);
        Opening *opening = g_hash_table_lookup(alike, key);
        if (!opening) {
            opening = g_new(Opening, 1);
            *opening =
                (Opening){now, relieved, gf_gres_items(node->state->gres), g_ptr_array_new()};
            g_ptr_array_add(openings, opening);
            g_hash_table_insert(alike, g_steal_pointer(&key), opening);
        }
        g_ptr_array_add(opening->nodes, node);
    }
    return openings;
}

static gboolean fits(GfFree need, GfFree free)
{
    return need.gpus <= free.gpus && (free.cpus == GF_UNKNOWN || need.cpus <= free.cpus) &&
           (free.memory == GF_UNKNOWN || need.memory <= free.memory);
}

static gboolean suits(const GfAsk *ask, const Opening *opening)
{
    gboolean has_type = !ask->gpu_type;
    GF_FOREACH (const GfGres, gres, opening->gres)
        has_type |= g_strcmp0(gres->type, ask->gpu_type) == 0;
    const GfNodeCensus *node = opening->nodes->pdata[0];
    GF_FOREACH (const char, partition, ask->partitions)
        if (gf_strings_contain(node->state->partitions, partition))
            return has_type;
    return FALSE;
}

static GHashTable *to_set(const GPtrArray *names)
{
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (char, name, names)
        g_hash_table_add(set, name);
    return set;
}

/* A node that stranding keeps the job from, if enough nodes would then have room for it. */
static const GfNodeCensus *find_node(const GfAsk *ask, const GPtrArray *openings)
{
    g_autoptr(GPtrArray) required_names = gf_hostlist_names(ask->required_nodes);
    g_autoptr(GPtrArray) excluded_names = gf_hostlist_names(ask->excluded_nodes);
    g_autoptr(GHashTable) required = to_set(required_names), excluded = to_set(excluded_names);
    gboolean is_confined = required_names->len >= MAX(ask->nodes, 1);
    GfFree need = {gf_ask_per_node(ask, ask->gpus), gf_ask_per_node(ask, ask->cpus),
                   gf_ask_per_node(ask, ask->memory)};

    const GfNodeCensus *found = NULL;
    gint64 count = 0;
    GF_FOREACH (const Opening, opening, openings) {
        if (!fits(need, opening->relieved) || !suits(ask, opening))
            continue;
        gboolean is_in_the_way = !fits(need, opening->now);
        GF_FOREACH (const GfNodeCensus, node, opening->nodes) {
            if (count >= ask->nodes && (found || !is_in_the_way))
                break;
            if (g_hash_table_contains(excluded, node->state->name) ||
                (is_confined && !g_hash_table_contains(required, node->state->name)))
                continue;
            count++;
            if (!found && is_in_the_way)
                found = node;
        }
        if (found && count >= ask->nodes)
            return found;
    }
    return NULL;
}

void gf_census_find_blocked(const GfCluster *cluster, const GPtrArray *nodes, GArray *blocked)
{
    gint64 stranded = 0;
    GF_FOREACH (const GfNodeCensus, node, nodes)
        stranded += node->gpus.by_state[GF_GPU_STRANDED];
    if (stranded == 0)
        return;
    g_autoptr(GPtrArray) openings = find_openings(nodes, cluster->jobs_hidden);
    GF_FOREACH (const GfJob, job, cluster->jobs) {
        if (job->state != GF_JOB_PENDING || !job->ask || !job->ask->is_ready)
            continue;
        GfBlockedJob entry = {job, find_node(job->ask, openings)};
        if (entry.node)
            g_array_append_val(blocked, entry);
    }
}
