#include "report/top.h"

#include "model/gres.h"
#include "report/report.h"
#include "report/who.h"

static json_t *model_to_json(const char *model)
{
    return gf_json_text(g_str_equal(model, GF_NO_MODEL) ? NULL : model);
}

static json_t *count_to_json(const GfModelCount *count)
{
    json_t *object = json_pack("{s:o, s:I}", "model", model_to_json(count->model), "gpus",
                               (json_int_t)count->total);
    for (GfCellState state = 0; state < GF_CELL_STATE_COUNT; state++) {
        g_autofree char *key = g_strdelimit(g_strdup(gf_cell_state_names[state]), "-", '_');
        json_object_set_new(object, key, json_integer(count->by_state[state]));
    }
    json_object_set_new(object, "most_free_on_a_node", json_integer(count->most_free));
    json_object_set_new(object, "free_shards", gf_json_number(count->free_shards));
    json_object_set_new(object, "free_mps", gf_json_number(count->free_mps));
    json_object_set_new(object, "next_end", gf_json_number(count->next_end));
    return object;
}

static json_t *job_on_node_to_json(const GfJobOnNode *job_on_node)
{
    const GfJob *job = job_on_node->job;
    return json_pack("{s:o, s:o, s:o, s:o, s:I, s:I}", "job", gf_json_number(job->id), "user",
                     gf_json_text(job->user), "since", gf_json_number(job->started), "until",
                     gf_json_number(job->ends), "shards",
                     (json_int_t)gf_gres_count(job_on_node->gres, "shard"), "mps",
                     (json_int_t)gf_gres_count(job_on_node->gres, "mps"));
}

static json_t *cell_to_json(const GfCell *cell)
{
    json_t *jobs = json_array(), *holders = cell->holders ? json_array() : json_null();
    GF_FOREACH (const GfJobOnNode, job_on_node, cell->jobs_on_node)
        json_array_append_new(jobs, job_on_node_to_json(job_on_node));
    for (guint i = 0; cell->holders && i < cell->holders->len; i++)
        json_array_append_new(holders, gf_holder_json(&g_array_index(cell->holders, GfHolder, i)));
    return json_pack("{s:I, s:o, s:s, s:o, s:o}", "idx", (json_int_t)cell->idx, "model",
                     model_to_json(cell->model), "state", gf_cell_state_names[cell->state], "jobs",
                     jobs, "holders", holders);
}

static json_t *node_to_json(const GfOverviewNode *node)
{
    json_t *gpus = json_array(), *models = json_array(), *strays = json_array();
    GF_FOREACH (const GfCell, cell, node->cells)
        GF_FOREACH (const GfModelRow, row, node->rows)
            if (g_str_equal(row->count.model, cell->model))
                json_array_append_new(gpus, cell_to_json(cell));
    GF_FOREACH (const GfModelRow, row, node->rows)
        json_array_append_new(models, count_to_json(&row->count));
    GF_FOREACH (const GfHolder, holder, node->strays) {
        json_t *stray = gf_holder_json(holder);
        json_object_set_new(stray, "device", gf_json_text(holder->hold->device));
        json_array_append_new(strays, stray);
    }
    g_autofree char *why = gf_overview_node_explain(node);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:o}", "name",
                     gf_json_text(node->state->name), "state", gf_json_text(node->state->state),
                     "partitions", gf_json_texts(node->state->partitions), "free_cpus",
                     gf_json_number(node->census->free_cpus), "free_memory",
                     gf_json_number(node->census->free_memory), "why", gf_json_text(why),
                     "idx_guessed", node->idx_guessed, "models", models, "gpus", gpus,
                     "other_holders", strays, "unchecked",
                     gf_json_text(node->absence ? node->absence->detail : NULL));
}

json_t *gf_top_json(const GfOverview *overview)
{
    json_t *models = json_array(), *nodes = json_array();
    GF_FOREACH (const GfModelCount, count, overview->models)
        json_array_append_new(models, count_to_json(count));
    GF_FOREACH (const GfOverviewNode, node, overview->nodes)
        json_array_append_new(nodes, node_to_json(node));
    return json_pack("{s:i, s:o, s:o, s:o}", "schema", GF_JSON_SCHEMA, "models", models, "nodes",
                     nodes, "notes", gf_json_texts(overview->notes));
}
