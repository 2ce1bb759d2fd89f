#include "report/share.h"

#include "base/text.h"
#include "model/gres.h"

#define MAX_SHARES_SHOWN 5

static const char *const source_names[] = {
    [GF_SHARE_FROM_DEFAULT] = "default", [GF_SHARE_FROM_SETTINGS] = "gpufence.conf",
    [GF_SHARE_FROM_OPTION] = "option",   [GF_SHARE_FROM_PARTITION] = "partition",
    [GF_SHARE_FROM_NODE] = "node",
};

static char *describe_source(GfShareSource source, const char *option, const char *setting)
{
    switch (source) {
    case GF_SHARE_FROM_SETTINGS:
        return g_strdup("from gpufence.conf");
    case GF_SHARE_FROM_OPTION:
        return g_strconcat("from ", option, NULL);
    case GF_SHARE_FROM_PARTITION:
        return g_strconcat("from ", setting, NULL);
    case GF_SHARE_FROM_NODE:
        return g_strconcat("the node has too little for ", setting, NULL);
    default:
        return g_strdup("the default");
    }
}

GPtrArray *gf_shares_describe(const GArray *counts)
{
    GPtrArray *lines = gf_strings_new();
    for (guint i = 0; i < MIN(counts->len, MAX_SHARES_SHOWN); i++) {
        const GfShareCount *count = &g_array_index(counts, GfShareCount, i);
        GfShare share = count->sourced.share;
        g_autofree char *memory = gf_memory_format(share.memory);
        g_autofree char *cpus_from =
            describe_source(count->sourced.cpus_from, "--cpus-per-gpu", "DefCpuPerGPU");
        g_autofree char *memory_from =
            describe_source(count->sourced.memory_from, "--memory-per-gpu", "DefMemPerGPU");
        g_autofree char *where =
            g_strdup_printf(" on %" PRId64 " node%s", count->nodes, gf_plural(count->nodes));
        g_ptr_array_add(lines,
                        g_strdup_printf("A GPU's share%s is %" PRId64 " CPU%s (%s) and %s (%s).",
                                        counts->len > 1 ? where : "", share.cpus,
                                        gf_plural(share.cpus), cpus_from, memory, memory_from));
    }
    if (counts->len > MAX_SHARES_SHOWN)
        g_ptr_array_add(lines, g_strdup("The other nodes' shares are in the output of --json."));
    return lines;
}

json_t *gf_share_json(GfSourcedShare sourced)
{
    return json_pack("{s:I, s:I, s:s, s:s}", "cpus", (json_int_t)sourced.share.cpus, "memory",
                     (json_int_t)sourced.share.memory, "cpus_from", source_names[sourced.cpus_from],
                     "memory_from", source_names[sourced.memory_from]);
}

json_t *gf_shares_json(const GArray *counts)
{
    json_t *array = json_array();
    for (guint i = 0; i < counts->len; i++) {
        const GfShareCount *count = &g_array_index(counts, GfShareCount, i);
        json_t *object = gf_share_json(count->sourced);
        json_object_set_new(object, "nodes", json_integer(count->nodes));
        json_array_append_new(array, object);
    }
    return array;
}
