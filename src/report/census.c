#include "report/census.h"

#include "base/text.h"
#include "report/report.h"
#include "report/share.h"
#include "report/use.h"

#define MAX_PENDING_SHOWN 20
#define CULPRIT_HEADINGS "Responsible job|User|Node| GPUs| CPUs| Memory"
#define COUNT_HEADINGS " GPUs| In use| Usable| Stranded| Down"

static const GfCulprit *culprit_at(const GfNodeCensus *node, guint position)
{
    return &g_array_index(node->culprits, GfCulprit, position);
}

char *gf_census_verdict(const GfCensus *census)
{
    const GfGpuCount *gpus = &census->gpus;
    gint64 stranded = gpus->by_state[GF_GPU_STRANDED];
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " of %" PRId64 " GPU%s %s stranded", stranded, gpus->total,
                    gf_plural(gpus->total), stranded == 1 ? "is" : "are");
    const char *separator = ": ", *whole = " requests";
    GF_FOREACH (const GfNodeCensus, node, census->nodes)
        if (node->cause == GF_CAUSE_WHOLE_NODE && node->excused->len > 0)
            whole = "s";
    for (GfCause cause = 0; cause < GF_CAUSE_COUNT; cause++) {
        if (gpus->by_cause[cause] == 0)
            continue;
        g_string_append_printf(text, "%s%" PRId64 " by %s%s", separator, gpus->by_cause[cause],
                               gf_cause_words[cause], cause == GF_CAUSE_WHOLE_NODE ? whole : "");
        separator = ", ";
    }
    if (gpus->by_state[GF_GPU_UNKNOWN] > 0)
        g_string_append_printf(text, "; %" PRId64 " could not be counted",
                               gpus->by_state[GF_GPU_UNKNOWN]);
    if (census->blocked->len > 0)
        g_string_append_printf(text, ". %u pending job%s could have run on them",
                               census->blocked->len, gf_plural(census->blocked->len));
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static void put_count(GfGrid *grid, const GfGpuCount *gpus)
{
    gf_grid_put_number(grid, gpus->total);
    for (GfGpuState state = 0; state < GF_GPU_UNKNOWN; state++)
        gf_grid_put_number(grid, gpus->by_state[GF_GPU_UNKNOWN] == gpus->total
                                     ? GF_UNKNOWN
                                     : gpus->by_state[state]);
}

/* If the grid is full, counts the row as omitted. */
static gboolean has_room(GfGrid *grid, guint max_rows)
{
    gboolean is_full = grid->cells->len / grid->headings->len >= max_rows;
    grid->omitted += is_full;
    return !is_full;
}

static void put_node(GfGrid *grid, const GfNodeCensus *node)
{
    gf_grid_put(grid, "%s", node->state->name);
    put_count(grid, &node->gpus);
    gf_grid_put_number(grid, node->free_cpus);
    gf_grid_put_memory(grid, node->free_memory);
    gf_grid_put(grid, "%s",
                node->gpus.by_state[GF_GPU_STRANDED] ? gf_cause_words[node->cause] : "-");
}

static void put_job(GfGrid *grid, const GfJob *job, const GfNodeCensus *node, gint64 gpus,
                    gint64 cpus, gint64 memory)
{
    gf_grid_put_number(grid, job->id);
    gf_grid_put(grid, "%s", job->user);
    gf_grid_put(grid, "%s", node->state->name);
    gf_grid_put_number(grid, gpus);
    gf_grid_put_number(grid, cpus);
    gf_grid_put_memory(grid, memory);
}

static gboolean shows_use(const GfCensus *census)
{
    GF_FOREACH (const GfNodeCensus, node, census->nodes)
        for (guint i = 0; i < node->culprits->len; i++)
            if (gf_use_is_known(culprit_at(node, i)->used))
                return TRUE;
    return FALSE;
}

GPtrArray *gf_census_grids(const GfCensus *census, gboolean all, guint max_rows)
{
    GPtrArray *grids = gf_grids_new();
    GfGrid *partitions = gf_grids_add(grids, "Partitions", "Partition| Nodes|" COUNT_HEADINGS);
    GfGrid *nodes = gf_grids_add(grids, "Nodes with stranded GPUs",
                                 "Node|" COUNT_HEADINGS "| Free CPUs| Free memory|By");
    gboolean has_use = shows_use(census);
    GfGrid *culprits = gf_grids_add(grids, "Jobs responsible",
                                    has_use ? CULPRIT_HEADINGS GF_USE_HEADINGS : CULPRIT_HEADINGS);
    GfGrid *pending = gf_grids_add(grids, "Pending jobs that could have run",
                                   "Pending job|User|Would fit on| GPUs| CPUs| Memory");
    GF_FOREACH (const GfPartitionCensus, partition, census->partitions) {
        gf_grid_put(partitions, "%s", partition->name);
        gf_grid_put_number(partitions, partition->nodes);
        put_count(partitions, &partition->gpus);
    }
    GF_FOREACH (const GfNodeCensus, node, census->nodes) {
        if ((all || node->gpus.by_state[GF_GPU_STRANDED] > 0) && has_room(nodes, max_rows))
            put_node(nodes, node);
        for (guint i = 0; i < node->culprits->len; i++) {
            const GfCulprit *culprit = culprit_at(node, i);
            if (!has_room(culprits, max_rows))
                continue;
            put_job(culprits, culprit->job, node, culprit->gpus, culprit->cpus, culprit->memory);
            if (has_use)
                gf_grid_put_use(culprits, culprit->used);
        }
    }
    for (guint i = 0; i < census->blocked->len; i++) {
        const GfBlockedJob *blocked = &g_array_index(census->blocked, GfBlockedJob, i);
        const GfAsk *ask = blocked->job->ask;
        if (has_room(pending, all ? max_rows : MAX_PENDING_SHOWN))
            put_job(pending, blocked->job, blocked->node, ask->gpus, ask->cpus, ask->memory);
    }
    return grids;
}

void gf_census_text(GString *out, const GfCensus *census, gboolean all, gboolean colour)
{
    g_autofree char *verdict = gf_census_verdict(census);
    g_autoptr(GPtrArray) grids = gf_census_grids(census, all, G_MAXUINT);
    g_autoptr(GPtrArray) shares = gf_shares_describe(census->shares);
    g_string_append_printf(out, "%s\n", verdict);
    GF_FOREACH (const char, line, shares)
        g_string_append_printf(out, "%s\n", line);
    gf_grids_text(out, grids, colour);
    gf_caveats_text(out, census->caveats);
}

/* Adds to `object`, and returns it. */
static json_t *with_count(json_t *object, const GfGpuCount *gpus)
{
    json_t *causes = json_object();
    json_object_set_new(object, "gpus", json_integer(gpus->total));
    for (GfGpuState state = 0; state < GF_GPU_STATE_COUNT; state++) {
        g_autofree char *key = g_strconcat(gf_gpu_state_names[state], "_gpus", NULL);
        json_object_set_new(object, key, json_integer(gpus->by_state[state]));
    }
    for (GfCause cause = 0; cause < GF_CAUSE_COUNT; cause++)
        json_object_set_new(causes, gf_cause_names[cause], json_integer(gpus->by_cause[cause]));
    json_object_set_new(object, "stranded_by", causes);
    return object;
}

static json_t *job_to_json(const GfJob *job, const GfNodeCensus *node, gint64 gpus, gint64 cpus,
                           gint64 memory)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "job", gf_json_number(job->id), "user",
                     gf_json_text(job->user), "node", gf_json_text(node->state->name), "gpus",
                     gf_json_number(gpus), "cpus", gf_json_number(cpus), "memory",
                     gf_json_number(memory));
}

static json_t *node_to_json(const GfNodeCensus *node, json_t *responsible)
{
    json_t *jobs = json_array();
    for (guint i = 0; i < node->culprits->len; i++) {
        const GfCulprit *culprit = culprit_at(node, i);
        json_array_append_new(jobs, gf_json_number(culprit->job->id));
        json_t *job =
            job_to_json(culprit->job, node, culprit->gpus, culprit->cpus, culprit->memory);
        json_array_append_new(responsible, gf_json_with_use(job, culprit->used));
    }
    return with_count(
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "name", gf_json_text(node->state->name),
                  "partitions", gf_json_texts(node->state->partitions), "jobs", jobs, "free_cpus",
                  gf_json_number(node->free_cpus), "free_memory", gf_json_number(node->free_memory),
                  "share",
                  gf_share_json((GfSourcedShare){node->share, node->cpus_from, node->memory_from})),
        &node->gpus);
}

json_t *gf_census_json(const GfCensus *census)
{
    json_t *nodes = json_array(), *partitions = json_array();
    json_t *responsible = json_array(), *pending = json_array();
    GF_FOREACH (const GfNodeCensus, node, census->nodes)
        json_array_append_new(nodes, node_to_json(node, responsible));
    GF_FOREACH (const GfPartitionCensus, partition, census->partitions)
        json_array_append_new(
            partitions, with_count(json_pack("{s:o, s:I}", "name", gf_json_text(partition->name),
                                             "nodes", (json_int_t)partition->nodes),
                                   &partition->gpus));
    for (guint i = 0; i < census->blocked->len; i++) {
        const GfBlockedJob *blocked = &g_array_index(census->blocked, GfBlockedJob, i);
        const GfAsk *ask = blocked->job->ask;
        json_array_append_new(
            pending, job_to_json(blocked->job, blocked->node, ask->gpus, ask->cpus, ask->memory));
    }
    json_t *json = with_count(json_pack("{s:i}", "schema", GF_JSON_SCHEMA), &census->gpus);
    json_object_update_new(json, json_pack("{s:o, s:o, s:o, s:o, s:o}", "partitions", partitions,
                                           "nodes", nodes, "responsible", responsible, "pending",
                                           pending, "notes", gf_json_texts(census->caveats)));
    json_object_set_new(json, "shares", gf_shares_json(census->shares));
    return json;
}
