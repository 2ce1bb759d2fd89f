/* The nodes, with a cell for each GPU. */
#include "report/page/page.h"

#include "base/text.h"
#include "model/hostlist.h"

/* Beyond this many nodes, names give way to smaller cells. */
#define MAX_NAMED_NODES 96
#define MAX_CELLS 128

const char *const gf_gpu_state_words[] = {"in use", "usable", "stranded", "down", "unknown"};

static void put_node(GString *out, const GfNodeCensus *node, gboolean has_error)
{
    g_autoptr(GPtrArray) counts = gf_strings_new();
    for (GfGpuState state = 0; state < GF_GPU_STATE_COUNT; state++)
        if (node->gpus.by_state[state] > 0)
            g_ptr_array_add(counts, g_strdup_printf("%" PRId64 " %s", node->gpus.by_state[state],
                                                    gf_gpu_state_words[state]));
    g_autofree char *summary = gf_strings_join(counts, ", ");
    gf_html(out, "<div class=\"node%s\" role=img title=\"%s: %s%s\"><span>%s</span><div>",
            has_error ? " faulty" : "", node->state->name, summary,
            has_error ? "; has an error" : "", node->state->name);
    for (GfGpuState state = 0; state < GF_GPU_STATE_COUNT; state++)
        for (gint64 i = 0; i < MIN(node->gpus.by_state[state], MAX_CELLS); i++)
            g_string_append_printf(out, "<i class=%s></i>", gf_gpu_state_names[state]);
    g_string_append(out, "</div></div>\n");
}

static void put_group(GString *out, const char *partitions, const GPtrArray *nodes,
                      GHashTable *faulty)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GF_FOREACH (const GfNodeCensus, node, nodes)
        g_ptr_array_add(names, node->state->name);
    g_autofree char *list = gf_hostlist_fold(names), *shown = gf_text_clip(list);
    gf_html(out, "<h3>%s <span class=faint>%s</span></h3><div class=nodes>",
            *partitions ? partitions : "In no partition", shown);
    GF_FOREACH (const GfNodeCensus, node, nodes)
        put_node(out, node, g_hash_table_contains(faulty, node->state->name));
    g_string_append(out, "</div>");
}

void gf_page_map(GString *out, const GfCensus *census, const GfAudit *audit)
{
    /* An error that all nodes have would mark them all, and tell nothing. */
    g_autoptr(GHashTable) faulty = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfFinding, finding, audit->findings)
        if (finding->severity == GF_SEVERITY_ERROR && finding->nodes->len < census->nodes->len)
            GF_FOREACH (char, name, finding->nodes)
                g_hash_table_add(faulty, name);

    gf_html(out, "<div id=map class=%s><p class=legend>",
            census->nodes->len > MAX_NAMED_NODES ? "dense" : "roomy");
    for (GfGpuState state = 0; state < GF_GPU_STATE_COUNT; state++)
        if (state != GF_GPU_UNKNOWN || census->gpus.by_state[state] > 0)
            gf_html(out, "<span><i class=%s></i>%s</span>", gf_gpu_state_names[state],
                    gf_gpu_state_words[state]);
    if (g_hash_table_size(faulty) > 0)
        g_string_append(out, "<span><i class=faulty></i>node with an error of its own</span>");

    g_autoptr(GPtrArray) lists = gf_strings_new();
    g_autoptr(GHashTable) groups = gf_multimap_new();
    GF_FOREACH (const GfNodeCensus, node, census->nodes) {
        g_autofree char *list = gf_strings_join(node->state->partitions, ", ");
        if (gf_multimap_add(groups, list, node))
            g_ptr_array_add(lists, g_steal_pointer(&list));
    }
    g_string_append(out, "</p>");
    GF_FOREACH (const char, list, lists)
        put_group(out, list, g_hash_table_lookup(groups, list), faulty);
    g_string_append(out, "</div>\n");
}
