/* One node's cells. The census says how many are in each state; this says which. */
#include "overview/overview.h"

#include "base/numbers.h"
#include "model/gres.h"

static GfCell *cell_at(const GfOverviewNode *node, const GArray *indexes, guint position)
{
    gint64 idx = gf_numbers_at(indexes, position);
    return idx < node->cells->len ? node->cells->pdata[idx] : NULL;
}

static gboolean is_gpu(const GfGres *item)
{
    return g_str_equal(item->name, "gpu");
}

static const char *model_of(const GfGres *item)
{
    return item->type ? item->type : GF_NO_MODEL;
}

/* The node's own name for a type, or NULL if it has no such GPU. */
static const char *find_model(const GfOverviewNode *node, const char *type)
{
    GF_FOREACH (const GfGres, item, node->gres)
        if (is_gpu(item) && type && item->type && g_ascii_strcasecmp(item->type, type) == 0)
            return item->type;
    return NULL;
}

/* `job` is NULL for the node's own record of what is in use, which also has hidden jobs. */
static void mark_used(GfOverviewNode *node, const GPtrArray *items, const GfJobOnNode *job_on_node)
{
    GF_FOREACH (const GfGres, item, items) {
        gboolean in_parts = gf_gres_is_shared(item->name);
        if (!item->indexes || item->count == 0 || !(is_gpu(item) || (in_parts && job_on_node)))
            continue;
        for (guint i = 0; i < item->indexes->len; i++) {
            GfCell *cell = cell_at(node, item->indexes, i);
            if (!cell)
                break;
            cell->state = GF_CELL_IN_USE;
            cell->is_whole |= !in_parts;
            cell->parts_used += in_parts ? gf_divide_up(item->count, item->indexes->len) : 0;
            if (!cell->model)
                cell->model = find_model(node, item->type);
            if (job_on_node && !g_ptr_array_find(cell->jobs_on_node, job_on_node, NULL))
                g_ptr_array_add(cell->jobs_on_node, (gpointer)job_on_node);
        }
    }
}

static gint64 count_model(const GfOverviewNode *node, const char *model)
{
    gint64 count = 0;
    GF_FOREACH (const GfCell, cell, node->cells)
        count += g_strcmp0(cell->model, model) == 0;
    return count;
}

/* slurmd's list of the node's GPUs, where the files alone settle it. Otherwise NULL. */
static const GfIdxMap *find_map(const GfOverviewNode *node, const GfConfig *config,
                                GHashTable *cache)
{
    const GfNode *declared = gf_config_node(config, node->state->name);
    if (!declared)
        return NULL;
    GfIdxMap *map = g_hash_table_lookup(cache, declared->group);
    if (!map) {
        map = gf_idx_map_new(config, declared->spec->gres, declared->group->records, NULL);
        g_hash_table_insert(cache, declared->group, map);
    }
    return !map->autodetect && !map->guess && map->slots->len == node->cells->len ? map : NULL;
}

/* Slurm tells the type of a GPU in use. The rest follow gres.conf, or else the order of Gres=. */
static void name_models(GfOverviewNode *node, const GfIdxMap *map)
{
    GF_FOREACH (GfCell, cell, node->cells) {
        const GfSlot *slot = map ? map->slots->pdata[cell_index] : NULL;
        if (!cell->model && slot && slot->record)
            cell->model = find_model(node, slot->record->type);
    }
    g_autoptr(GHashTable) declared = g_hash_table_new(g_str_hash, g_str_equal);
    const char *filled = NULL;
    GF_FOREACH (const GfGres, item, node->gres) {
        if (!is_gpu(item) || item->count == 0)
            continue;
        gpointer model = (gpointer)model_of(item);
        gint64 wanted = item->count + GPOINTER_TO_UINT(g_hash_table_lookup(declared, model));
        g_hash_table_insert(declared, model, GUINT_TO_POINTER(wanted));
        gint64 missing = wanted - count_model(node, model);
        GF_FOREACH (GfCell, cell, node->cells) {
            if (cell->model || missing-- <= 0)
                continue;
            node->idx_guessed |= filled && !g_str_equal(filled, model);
            cell->model = filled = model;
        }
    }
}

static void fill_rows(GfOverviewNode *node)
{
    GF_FOREACH (GfCell, cell, node->cells) {
        GfModelRow *own = NULL;
        GF_FOREACH (GfModelRow, row, node->rows)
            own = g_str_equal(row->count.model, cell->model) ? row : own;
        g_ptr_array_add((own ? own : gf_overview_node_add_row(node, cell->model))->cells, cell);
    }
}

/* From gres.conf's lines that give shards or MPS to named files. Returns their sum. */
static gint64 size_by_files(GfOverviewNode *node, const GfIdxMap *map, const GPtrArray *records)
{
    gint64 sum = 0;
    GF_FOREACH (const GfGresRecord, record, records) {
        if (!record->name || !gf_gres_is_shared(record->name))
            continue;
        GF_FOREACH (const GfSlot, slot, map->slots)
            if (slot->file && gf_strings_contain(record->files, slot->file))
                sum += ((GfCell *)node->cells->pdata[slot_index])->parts =
                    record->count / record->files->len;
    }
    return sum;
}

/* Otherwise Slurm spreads them evenly over the GPUs, of their type if they have one. */
static void size_evenly(GfOverviewNode *node)
{
    GF_FOREACH (GfCell, cell, node->cells)
        cell->parts = 0;
    GF_FOREACH (const GfGres, item, node->gres) {
        if (!gf_gres_is_shared(item->name))
            continue;
        const char *model = find_model(node, item->type);
        gint64 left = item->count, gpus = model ? count_model(node, model) : node->cells->len;
        GF_FOREACH (GfCell, cell, node->cells) {
            if (model && !g_str_equal(cell->model, model))
                continue;
            gint64 parts = left / MAX(gpus, 1);
            cell->parts += parts;
            left -= parts;
            gpus--;
        }
    }
}

static void size_parts(GfOverviewNode *node, const GfIdxMap *map, const GfConfig *config)
{
    gint64 parts = gf_gres_count_shared(node->gres);
    node->has_mps = gf_gres_count(node->gres, "mps") > 0;
    if (parts > 0 &&
        (!map || size_by_files(node, map,
                               gf_config_node(config, node->state->name)->group->records) != parts))
        size_evenly(node);
}

static gint64 count_state(const GfOverviewNode *node, GfCellState state)
{
    gint64 count = 0;
    GF_FOREACH (const GfCell, cell, node->cells)
        count += cell->state == state;
    return count;
}

/* Takes a free cell for a GPU that is known to be in use, but not by its IDX. */
static GfCell *take_any(GfOverviewNode *node, const char *type, gboolean is_whole)
{
    const char *model = find_model(node, type);
    GF_FOREACH (GfCell, cell, node->cells) {
        if (cell->state != GF_CELL_FREE || (model && !g_str_equal(cell->model, model)) ||
            (!is_whole && cell->parts == 0))
            continue;
        cell->state = GF_CELL_IN_USE;
        cell->is_whole = is_whole;
        node->idx_guessed |= node->cells->len > 1;
        return cell;
    }
    return NULL;
}

/* The cell for a job whose record has no IDX: one that is in use with no job named, if any is. */
static GfCell *find_place(GfOverviewNode *node, const GfGres *item)
{
    const char *model = find_model(node, item->type);
    GF_FOREACH (GfCell, cell, node->cells) {
        gboolean suits = is_gpu(item) ? cell->is_whole && cell->jobs_on_node->len == 0
                                      : !cell->is_whole && cell->parts_used < cell->parts;
        if (cell->state == GF_CELL_IN_USE && suits && (!model || g_str_equal(cell->model, model))) {
            node->idx_guessed |= node->cells->len > 1;
            return cell;
        }
    }
    return take_any(node, item->type, is_gpu(item));
}

static void place_without_idx(GfOverviewNode *node, const GfJobOnNode *job_on_node)
{
    GF_FOREACH (const GfGres, item, job_on_node->gres) {
        if ((item->indexes && item->indexes->len > 0) ||
            !(is_gpu(item) || gf_gres_is_shared(item->name)))
            continue;
        GfCell *cell = NULL;
        for (gint64 left = is_gpu(item) ? item->count : MIN(item->count, 1);
             left > 0 && (cell = find_place(node, item)); left--) {
            g_ptr_array_add(cell->jobs_on_node, (gpointer)job_on_node);
            cell->parts_used += is_gpu(item) ? 0 : item->count;
        }
    }
}

static gint64 count_whole(const GfOverviewNode *node, const char *type)
{
    const char *model = find_model(node, type);
    gint64 count = 0;
    GF_FOREACH (const GfCell, cell, node->cells)
        count += cell->is_whole && (!model || g_str_equal(cell->model, model));
    return count;
}

/* What the node's record has in use, and no job's record accounts for. */
static void place_hidden(GfOverviewNode *node, const GPtrArray *used, gint64 busy)
{
    g_autoptr(GArray) shared = gf_gres_find_gpus_in_parts(used);
    for (guint i = 0; shared && i < shared->len && cell_at(node, shared, i); i++)
        cell_at(node, shared, i)->state = GF_CELL_IN_USE;
    GF_FOREACH (const GfGres, item, used)
        while (is_gpu(item) && count_whole(node, item->type) < item->count &&
               take_any(node, item->type, TRUE))
            continue;
    while (count_state(node, GF_CELL_IN_USE) < busy &&
           (take_any(node, NULL, FALSE) || take_any(node, NULL, TRUE)))
        continue;

    gint64 parts = gf_gres_count_shared(used);
    GF_FOREACH (GfCell, cell, node->cells) {
        if (cell->state == GF_CELL_IN_USE && !cell->is_whole)
            cell->parts_used = MAX(cell->parts_used, 1);
        parts -= cell->parts_used;
    }
    GF_FOREACH (GfCell, cell, node->cells) {
        if (cell->state != GF_CELL_IN_USE || cell->is_whole || parts <= 0)
            continue;
        gint64 more = MIN(parts, MAX(cell->parts - cell->parts_used, 0));
        cell->parts_used += more;
        parts -= more;
    }
}

/* Any of the cells would do, so each model gives up its last in turn. */
static void strand(GfOverviewNode *node, GfCellState from, gint64 count)
{
    for (; count > 0; count--) {
        GfCell *chosen = NULL;
        guint most = 0;
        GF_FOREACH (const GfModelRow, row, node->rows) {
            guint left = 0;
            GF_FOREACH (GfCell, cell, row->cells) {
                if (cell->state == from && ++left >= most) {
                    most = left;
                    chosen = cell;
                }
            }
        }
        if (chosen)
            chosen->state = GF_CELL_STRANDED;
    }
}

static void judge_idle_cells(GfOverviewNode *node)
{
    const GfNodeCensus *census = node->census;
    strand(node, census->cause == GF_CAUSE_WHOLE_NODE ? GF_CELL_IN_USE : GF_CELL_FREE,
           census->gpus.by_state[GF_GPU_STRANDED]);
    GfCellState idle = GF_CELL_FREE;
    if (!node->state->available)
        idle = GF_CELL_DOWN;
    else if (census->gpus.by_state[GF_GPU_UNKNOWN] > 0)
        idle = GF_CELL_UNKNOWN;
    else if (gf_node_state_has(node->state, "RESERVED"))
        idle = GF_CELL_RESERVED;
    GF_FOREACH (GfCell, cell, node->cells)
        if (cell->state == GF_CELL_FREE)
            cell->state = idle;
}

/* When the last of its jobs reaches its time limit. */
static gint64 find_end(const GfCell *cell)
{
    gint64 end = GF_UNKNOWN;
    GF_FOREACH (const GfJobOnNode, job_on_node, cell->jobs_on_node) {
        if (job_on_node->job->ends == GF_UNKNOWN)
            return GF_UNKNOWN;
        end = MAX(end, job_on_node->job->ends);
    }
    return end;
}

static void count_row(const GfOverviewNode *node, GfModelRow *row)
{
    const GfNodeCensus *census = node->census;
    gboolean takes_jobs = node->state->available && census->free_cpus != 0 &&
                          census->free_memory != 0 && census->gpus.by_state[GF_GPU_UNKNOWN] == 0 &&
                          !gf_node_state_has(node->state, "RESERVED");
    GF_FOREACH (const GfCell, cell, row->cells) {
        GfModelCount one = gf_model_count_empty(NULL);
        one.total = one.by_state[cell->state] = 1;
        one.next_end = node->state->available ? find_end(cell) : GF_UNKNOWN;
        if (cell->parts > 0)
            *(node->has_mps ? &one.free_mps : &one.free_shards) =
                takes_jobs && !cell->is_whole ? MAX(cell->parts - cell->parts_used, 0) : 0;
        gf_model_count_add(&row->count, &one);
    }
    row->count.most_free = row->count.by_state[GF_CELL_FREE];
}

GHashTable *gf_overview_cache_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)gf_idx_map_free);
}

GfOverviewNode *gf_overview_node(GfNodeCensus *census, const GPtrArray *jobs_on_node,
                                 const GfConfig *config, GHashTable *cache)
{
    GfOverviewNode *node = gf_overview_node_new(census);
    const GfNodeState *state = node->state;
    g_autoptr(GPtrArray) used =
        gf_gres_items(state->gres_used ? state->gres_used : state->gres_allocated);
    mark_used(node, used, NULL);
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node)
        mark_used(node, job_on_node->gres, job_on_node);

    const GfIdxMap *map = find_map(node, config, cache);
    name_models(node, map);
    fill_rows(node);
    size_parts(node, map, config);
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node)
        place_without_idx(node, job_on_node);
    place_hidden(node, used,
                 census->gpus.by_state[GF_GPU_IN_USE] + census->gpus.by_cause[GF_CAUSE_WHOLE_NODE]);
    judge_idle_cells(node);
    GF_FOREACH (GfModelRow, row, node->rows)
        count_row(node, row);
    return node;
}
