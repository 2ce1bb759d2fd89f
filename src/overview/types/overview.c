#include "overview/types/overview.h"

#include "base/text.h"
#include "model/gres.h"

#define MAX_CULPRITS_NAMED 3

const char *const gf_cell_state_names[] = {"in-use",   "free", "stranded",
                                           "reserved", "down", "unknown"};

GfOverview *gf_overview_new(void)
{
    GfOverview *overview = g_new0(GfOverview, 1);
    overview->nodes = g_ptr_array_new_with_free_func(gf_overview_node_free);
    overview->models = g_ptr_array_new_with_free_func(g_free);
    overview->notes = gf_strings_new();
    overview->indexes = g_ptr_array_new_with_free_func((GDestroyNotify)gf_cluster_index_free);
    return overview;
}

void gf_overview_free(GfOverview *overview)
{
    if (!overview)
        return;
    g_ptr_array_unref(overview->nodes);
    g_ptr_array_unref(overview->models);
    g_ptr_array_unref(overview->notes);
    g_ptr_array_unref(overview->indexes);
    g_free(overview);
}

static void cell_free(gpointer data)
{
    GfCell *cell = data;
    g_ptr_array_unref(cell->jobs_on_node);
    g_clear_pointer(&cell->holders, g_array_unref);
    g_free(cell);
}

static void row_free(gpointer data)
{
    GfModelRow *row = data;
    g_ptr_array_unref(row->cells);
    g_free(row);
}

GfOverviewNode *gf_overview_node_new(GfNodeCensus *census)
{
    GfOverviewNode *node = g_new0(GfOverviewNode, 1);
    node->state = census->state;
    node->census = census;
    node->gres = gf_gres_items(node->state->gres);
    node->cells = g_ptr_array_new_with_free_func(cell_free);
    node->rows = g_ptr_array_new_with_free_func(row_free);
    node->strays = g_ptr_array_new_with_free_func(g_free);
    for (gint64 idx = 0; idx < census->gpus.total; idx++) {
        GfCell *cell = g_new(GfCell, 1);
        *cell = (GfCell){.idx = idx, .state = GF_CELL_FREE, .jobs_on_node = g_ptr_array_new()};
        g_ptr_array_add(node->cells, cell);
    }
    return node;
}

void gf_overview_node_free(gpointer data)
{
    GfOverviewNode *node = data;
    gf_node_census_free(node->census);
    g_ptr_array_unref(node->gres);
    g_ptr_array_unref(node->cells);
    g_ptr_array_unref(node->rows);
    g_ptr_array_unref(node->strays);
    g_free(node);
}

GfModelRow *gf_overview_node_add_row(GfOverviewNode *node, const char *model)
{
    GfModelRow *row = g_new(GfModelRow, 1);
    *row = (GfModelRow){gf_model_count_empty(model), g_ptr_array_new()};
    g_ptr_array_add(node->rows, row);
    return row;
}

GfModelCount gf_model_count_empty(const char *model)
{
    return (GfModelCount){
        .model = model, .free_shards = GF_UNKNOWN, .free_mps = GF_UNKNOWN, .next_end = GF_UNKNOWN};
}

static gint64 add_known(gint64 a, gint64 b)
{
    return a == GF_UNKNOWN || b == GF_UNKNOWN ? MAX(a, b) : a + b;
}

void gf_model_count_add(GfModelCount *sum, const GfModelCount *more)
{
    sum->total += more->total;
    for (GfCellState state = 0; state < GF_CELL_STATE_COUNT; state++)
        sum->by_state[state] += more->by_state[state];
    sum->free_shards = add_known(sum->free_shards, more->free_shards);
    sum->free_mps = add_known(sum->free_mps, more->free_mps);
    sum->most_free = MAX(sum->most_free, more->most_free);
    if (more->next_end != GF_UNKNOWN &&
        (sum->next_end == GF_UNKNOWN || more->next_end < sum->next_end))
        sum->next_end = more->next_end;
}

static char *explain_stranding(const GfNodeCensus *census)
{
    static const char *const taken[] = {"the CPUs", "the memory", "the whole node"};
    g_autoptr(GPtrArray) jobs = gf_strings_new();
    for (guint i = 0; i < census->culprits->len; i++) {
        const GfJob *job = g_array_index(census->culprits, GfCulprit, i).job;
        g_ptr_array_add(jobs, g_strdup_printf("%" PRId64 " (%s)", job->id, job->user));
    }
    g_autofree char *named = gf_strings_summarize(jobs, MAX_CULPRITS_NAMED);
    return g_strdup_printf("%" PRId64 " stranded: job%s%s%s took %s",
                           census->gpus.by_state[GF_GPU_STRANDED], gf_plural(jobs->len),
                           jobs->len ? " " : "", named, taken[census->cause]);
}

static const char *describe_outage(const GfNodeState *state)
{
    static const char *const words[][2] = {
        {"INVALID_REG,INVAL", "registered with less than slurm.conf declares"},
        {"DOWN", "down"},
        {"DRAIN,DRAINED,DRAINING", "drained"},
        {"FAIL,FAILING", "failing"},
        {"MAINTENANCE,MAINT", "in maintenance"},
        {"POWERING_UP", "powering up"},
        {"POWERED_DOWN,POWERING_DOWN", "powered down until a job needs it"},
        {"FUTURE", "not yet in service"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (gf_node_state_has(state, words[i][0]))
            return words[i][1];
    return "not responding";
}

char *gf_overview_node_explain(const GfOverviewNode *node)
{
    const GfNodeState *state = node->state;
    if (!state->available)
        return g_strconcat(describe_outage(state), state->reason && *state->reason ? ": " : NULL,
                           state->reason, NULL);
    if (node->census->gpus.by_state[GF_GPU_UNKNOWN] > 0)
        return g_strdup("unknown: the records do not say which GPUs are in use");
    if (node->census->gpus.by_state[GF_GPU_STRANDED] > 0)
        return explain_stranding(node->census);
    return gf_node_state_has(state, "RESERVED") ? g_strdup("in a reservation") : NULL;
}
