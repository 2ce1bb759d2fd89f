#include "model/ask.h"

#include "base/text.h"
#include "model/gres.h"

// clang-format off
GF_DEFINE_RECORD(GfAsk, gf_ask, NULL,
    GF_FIELD(GfAsk, partitions, NAMES, PRIVATE_PARTITION),
    GF_FIELD(GfAsk, required_nodes, TEXT, PRIVATE_NODES),
    GF_FIELD(GfAsk, excluded_nodes, TEXT, PRIVATE_NODES),
    GF_FIELD(GfAsk, gpu_type, TEXT, PUBLIC),
    GF_FIELD(GfAsk, nodes, INT, PUBLIC),
    GF_FIELD(GfAsk, gpus, INT, PUBLIC),
    GF_FIELD(GfAsk, cpus, INT, PUBLIC),
    GF_FIELD(GfAsk, memory, INT, PUBLIC),
    GF_FIELD(GfAsk, is_ready, BOOL, PUBLIC));
// clang-format on

static gboolean read_gpus(GfAsk *ask, const char *list, gint64 times)
{
    g_autoptr(GPtrArray) items = gf_gres_items(list);
    gint64 each = gf_gres_count(items, "gpu");
    if (each == 0 || times < 1 || each > G_MAXUINT32 / times)
        return FALSE;
    ask->gpus = each * times;
    GF_FOREACH (const GfGres, item, items)
        if (g_str_equal(item->name, "gpu") && item->count == each)
            gf_replace(&ask->gpu_type, g_strdup(item->type));
    return TRUE;
}

GfAsk *gf_ask_new(const GfAskFields *fields)
{
    g_autoptr(GfAsk) ask = gf_record_new(&gf_ask_type);
    ask->nodes = MAX(fields->nodes, 1);
    if (!read_gpus(ask, fields->per_job, 1) && !read_gpus(ask, fields->per_node, ask->nodes) &&
        !read_gpus(ask, fields->per_task, fields->tasks))
        return NULL;
    g_ptr_array_extend_and_steal(ask->partitions, gf_text_words(fields->partitions, ","));
    ask->required_nodes = g_strdup(fields->required_nodes);
    ask->excluded_nodes = g_strdup(fields->excluded_nodes);
    ask->cpus = fields->cpus;
    ask->memory = gf_tres_memory(fields->tres);
    ask->is_ready = fields->is_ready;
    return g_steal_pointer(&ask);
}

gint64 gf_ask_per_node(const GfAsk *ask, gint64 total)
{
    return total == GF_UNKNOWN ? GF_UNKNOWN : gf_divide_up(total, MAX(ask->nodes, 1));
}
