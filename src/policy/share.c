#include "policy/share.h"

static GfShareSource choose(gint64 set, gboolean is_option, gint64 usual, gint64 *amount)
{
    if (set != GF_UNKNOWN) {
        *amount = set;
        return is_option ? GF_SHARE_FROM_OPTION : GF_SHARE_FROM_SETTINGS;
    }
    if (usual <= 0 || usual >= GF_UNLIMITED)
        return GF_SHARE_FROM_DEFAULT;
    *amount = usual;
    return GF_SHARE_FROM_PARTITION;
}

GfSourcedShare gf_share_in(const GfSettings *settings, const char *partition,
                           const GfJobDefaults *defaults)
{
    GfShare set = gf_settings_own_share(settings, partition);
    GfSourcedShare found = {.share = {NULL, GF_DEFAULT_SHARE_CPUS, GF_DEFAULT_SHARE_MEMORY}};
    found.cpus_from =
        choose(set.cpus, settings->has_cpus_option, defaults->cpus_per_gpu, &found.share.cpus);
    found.memory_from = choose(set.memory, settings->has_memory_option, defaults->memory_per_gpu,
                               &found.share.memory);
    return found;
}

static void fit(gint64 *amount, GfShareSource *source, gint64 for_each_gpu, gint64 least)
{
    if (*source != GF_SHARE_FROM_PARTITION || *amount <= MAX(for_each_gpu, least))
        return;
    *amount = MAX(for_each_gpu, least);
    *source = for_each_gpu < least ? GF_SHARE_FROM_DEFAULT : GF_SHARE_FROM_NODE;
}

GfSourcedShare gf_share_on_node(const GfSettings *settings, const GfConfig *config,
                                const GPtrArray *partitions, gint64 gpus, GfAmount size)
{
    static const GfJobDefaults none = {0};
    GfSourcedShare least = gf_share_in(settings, NULL, &none);
    GF_FOREACH (const char, name, partitions) {
        const GfPartition *partition =
            gf_partition_in_effect(g_hash_table_lookup(config->partition_by_name, name));
        GfSourcedShare own = gf_share_in(settings, name, partition ? &partition->defaults : &none);
        if (name_index == 0 || own.share.cpus < least.share.cpus) {
            least.share.cpus = own.share.cpus;
            least.cpus_from = own.cpus_from;
        }
        if (name_index == 0 || own.share.memory < least.share.memory) {
            least.share.memory = own.share.memory;
            least.memory_from = own.memory_from;
        }
    }
    fit(&least.share.cpus, &least.cpus_from, size.cpus / gpus, GF_DEFAULT_SHARE_CPUS);
    fit(&least.share.memory, &least.memory_from, size.memory / gpus, GF_DEFAULT_SHARE_MEMORY);
    return least;
}

void gf_share_count(GArray *counts, GfSourcedShare sourced)
{
    for (guint i = 0; i < counts->len; i++) {
        GfShareCount *count = &g_array_index(counts, GfShareCount, i);
        const GfSourcedShare *known = &count->sourced;
        if (known->share.cpus == sourced.share.cpus &&
            known->share.memory == sourced.share.memory && known->cpus_from == sourced.cpus_from &&
            known->memory_from == sourced.memory_from) {
            count->nodes++;
            return;
        }
    }
    GfShareCount first = {sourced, 1};
    g_array_append_val(counts, first);
}
