#include "slurm/saved/saved-record.h"

#include "base/text.h"

#include <string.h>

/* NULL for scontrol's ways to say that there is none. */
static char *find_text(char **words, const char *key)
{
    const char *value = gf_saved_find(words, key);
    return !value || !*value || g_str_equal(value, "N/A") || g_str_equal(value, "NONE")
               ? NULL
               : g_strdup(value);
}

/* UNLIMITED and 0 both mean that it is not set. */
static gint64 find_amount(char **words, const char *key)
{
    gint64 amount = gf_text_number(gf_saved_find(words, key));
    return amount > 0 ? amount : GF_UNKNOWN;
}

GfPartitionState *gf_saved_partition_parse(char **words)
{
    GfPartitionState *partition = gf_record_new(&gf_partition_state_type);
    partition->name = g_strdup(gf_saved_match(words[0], "PartitionName"));
    partition->nodes = find_text(words, "Nodes");
    partition->state = find_text(words, "State");
    partition->qos = find_text(words, "QoS");
    partition->is_default = gf_text_list_has(gf_saved_find(words, "Default"), "YES");
    partition->select_parameters = find_text(words, "SelectTypeParameters");

    /* 26.05 tells all of these under Exclusive. */
    const char *exclusive = gf_saved_find(words, "Exclusive");
    partition->over_subscribe = gf_text_list_has(exclusive, "NODE")
                                    ? g_strdup("EXCLUSIVE")
                                    : find_text(words, "OverSubscribe");
    partition->exclusive_user = gf_text_list_has(exclusive, "USER") ||
                                gf_text_list_has(gf_saved_find(words, "ExclusiveUser"), "YES");
    partition->exclusive_topo = gf_text_list_has(exclusive, "TOPO") ||
                                gf_text_list_has(gf_saved_find(words, "ExclusiveTopo"), "YES");

    partition->memory_per_cpu = find_amount(words, "DefMemPerCPU");
    partition->memory_per_node = find_amount(words, "DefMemPerNode");
    partition->max_memory_per_cpu = find_amount(words, "MaxMemPerCPU");
    partition->max_memory_per_node = find_amount(words, "MaxMemPerNode");
    partition->tells_gpu_defaults = gf_saved_has(words, "JobDefaults");
    const char *list = gf_saved_find(words, "JobDefaults");
    g_auto(GStrv) defaults = g_strsplit(list ? list : "", ",", -1);
    partition->cpus_per_gpu = find_amount(defaults, "DefCpuPerGPU");
    partition->memory_per_gpu = find_amount(defaults, "DefMemPerGPU");
    return partition;
}
