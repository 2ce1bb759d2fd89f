#include "conf/slurm/conf-scheduling.h"

#include "base/moment.h"
#include "base/text.h"
#include "conf/slurm/conf-defaults.h"
#include "conf/slurm/conf-statement.h"
#include "model/effective.h"

#include <string.h>

typedef struct {
    const GfConfig *config;
    const GfStatement *line;
    GHashTable *defaults;
} Scope;

static const GfPair *find_own(const Scope *scope, const char *key)
{
    return gf_defaults_find(scope->defaults, scope->line, key);
}

static const GfPair *find_general(const Scope *scope, const char *key)
{
    return gf_config_find(scope->config, GF_ROLE_SLURM, key);
}

static const GfPair *either(const GfPair *first, const GfPair *second)
{
    return first ? first : second;
}

static gint64 to_amount(const GfPair *pair)
{
    return pair ? gf_conf_amount(pair->value) : 0;
}

/* Where both are set, Slurm passes over the one per CPU; until 22.05, the cluster's per node. */
static const GfPair *find_memory(const Scope *scope, const char *per_node, const char *per_cpu)
{
    const GfPair *own = either(find_own(scope, per_node), find_own(scope, per_cpu));
    const GfPair *node = find_general(scope, per_node), *cpu = find_general(scope, per_cpu);
    const GfPair *general = gf_release_before(scope->config->release, GF_RELEASE(22, 5, 0))
                                ? either(cpu, node)
                                : either(node, cpu);
    return to_amount(own) > 0 ? own : either(general, own);
}

static gint64 amount_if(const GfPair *pair, const char *key)
{
    return pair && g_str_equal(pair->key, key) ? to_amount(pair) : 0;
}

static void read_job_defaults(GfPartition *partition, const Scope *scope)
{
    GfPartitionPairs *pairs = &partition->pairs;
    pairs->cpus_per_gpu =
        either(find_own(scope, "DefCpuPerGPU"), find_general(scope, "DefCpuPerGPU"));
    pairs->memory_per_gpu =
        either(find_own(scope, "DefMemPerGPU"), find_general(scope, "DefMemPerGPU"));
    pairs->memory = find_memory(scope, "DefMemPerNode", "DefMemPerCPU");
    pairs->max_memory = find_memory(scope, "MaxMemPerNode", "MaxMemPerCPU");
    pairs->max_cpus = find_own(scope, "MaxCPUsPerNode");
    pairs->max_cpus_per_socket = find_own(scope, "MaxCPUsPerSocket");

    gint64 cap = amount_if(pairs->max_memory, "MaxMemPerCPU");
    partition->defaults = (GfJobDefaults){
        .cpus_per_gpu = to_amount(pairs->cpus_per_gpu),
        .memory_per_gpu = to_amount(pairs->memory_per_gpu),
        .memory_per_cpu = amount_if(pairs->memory, "DefMemPerCPU"),
        .memory_per_node = amount_if(pairs->memory, "DefMemPerNode"),
        .max_memory_per_cpu = cap == GF_UNLIMITED ? 0 : cap,
    };
    partition->limits = (GfJobLimits){
        .memory = amount_if(pairs->max_memory, "MaxMemPerNode"),
        .cpus = pairs->max_cpus ? to_amount(pairs->max_cpus) : GF_UNLIMITED,
        .cpus_per_socket =
            pairs->max_cpus_per_socket ? to_amount(pairs->max_cpus_per_socket) : GF_UNLIMITED,
    };
    if (partition->limits.memory == 0)
        partition->limits.memory = GF_UNLIMITED;
    /* A maximum is no default. DefMemPerCPU=0 is one: such a job is counted with no memory. */
    partition->gives_all_memory = pairs->memory
                                      ? g_str_equal(pairs->memory->key, "DefMemPerNode") &&
                                            partition->defaults.memory_per_node == 0
                                      : scope->config->files[GF_ROLE_SLURM].complete;
}

static gboolean has_value(const GfPair *pair, const char *values)
{
    return pair && gf_text_list_has(values, pair->value);
}

static const GfPair *if_true(const GfPair *pair)
{
    return pair && gf_config_parse_boolean(pair->value) == GF_YES ? pair : NULL;
}

static const GfPair *if_no_time(const GfPair *pair)
{
    return pair && *pair->value && !pair->value[strspn(pair->value, "0:-")] ? pair : NULL;
}

/* Before 26.05, ExclusiveTopo did nothing but under topology/block. */
static const GfPair *find_exclusive_topology(const Scope *scope)
{
    if (gf_release_before(scope->config->release, GF_RELEASE(26, 5, 0)) &&
        !has_value(find_general(scope, "TopologyPlugin"), "topology/block"))
        return NULL;
    return if_true(gf_statement_find(scope->line, "ExclusiveTopo"));
}

/* Slurm reads ExclusiveTopo, OverSubscribe and Exclusive in turn, and each overrides the last. */
static const GfPair *find_exclusive(const Scope *scope, const GfPair *sharing)
{
    const GfPair *exclusive = find_own(scope, "Exclusive");
    if (has_value(exclusive, "NODE,TOPO"))
        return exclusive;
    if (has_value(exclusive, "NO,NONE"))
        return NULL;
    if (sharing)
        return has_value(sharing, "EXCLUSIVE") ? sharing : NULL;
    return find_exclusive_topology(scope);
}

/* A bare FORCE is FORCE:4. Slurm takes a count below 1 for OverSubscribe=NO. */
static gint64 count_forced_jobs(const GfPair *sharing)
{
    if (has_value(sharing, "FORCE"))
        return 4;
    if (!sharing || g_ascii_strncasecmp(sharing->value, "FORCE:", strlen("FORCE:")) != 0)
        return 0;
    gint64 count = g_ascii_strtoll(sharing->value + strlen("FORCE:"), NULL, 10);
    return CLAMP(count, 0, G_MAXINT16);
}

static void read_selection(GfPartition *partition, const Scope *scope)
{
    GfPartitionPairs *pairs = &partition->pairs;
    const GfPair *sharing = either(find_own(scope, "OverSubscribe"), find_own(scope, "Shared"));
    const GfPair *exclusive = find_own(scope, "Exclusive");
    const GfPair *general = find_general(scope, "SelectTypeParameters");
    gboolean is_linear = gf_effective_selects_linear(scope->config) == GF_YES;
    pairs->sharing = sharing;
    pairs->whole_nodes = find_exclusive(scope, sharing);
    partition->forced_jobs = pairs->whole_nodes ? 0 : count_forced_jobs(sharing);
    partition->shares_cpus = partition->forced_jobs > 1;
    partition->whole_nodes = pairs->whole_nodes || is_linear;
    if (!pairs->whole_nodes && is_linear)
        pairs->whole_nodes = find_general(scope, "SelectType");
    pairs->one_user = exclusive ? (has_value(exclusive, "USER") ? exclusive : NULL)
                                : if_true(gf_statement_find(scope->line, "ExclusiveUser"));

    /* A partition's own unit is not inherited, and counts only over CR_Core or CR_Socket. */
    pairs->unit = general && strcasestr(general->value, "CR_CPU")
                      ? general
                      : either(gf_statement_find(scope->line, "SelectTypeParameters"), general);
    partition->whole_sockets = pairs->unit && strcasestr(pairs->unit->value, "CR_Socket");
    partition->one_task_per_core = gf_text_list_has(gf_pair_value(general), "CR_ONE_TASK_PER_CORE");
}

static void read_access(GfPartition *partition, const Scope *scope)
{
    const GfPair *state = find_own(scope, "State"), *max_nodes = find_own(scope, "MaxNodes");
    const GfPair *min_nodes = find_own(scope, "MinNodes");
    partition->up = !state || g_ascii_strncasecmp(state->value, "UP", strlen("UP")) == 0;
    partition->pairs.zero_time = if_no_time(find_own(scope, "DefaultTime"));
    const GfPair *bars[] = {
        partition->up ? NULL : state,
        if_true(find_own(scope, "RootOnly")),
        if_true(find_own(scope, "ReqResv")),
        if_no_time(find_own(scope, "MaxTime")),
        to_amount(max_nodes) == 0 ? max_nodes : NULL,
        to_amount(min_nodes) > MAX(partition->nodes->len, 1) && !partition->lacks_nodes &&
                scope->config->has_all_nodes && !find_general(scope, "MaxNodeCount")
            ? min_nodes
            : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bars); i++)
        partition->pairs.closed = either(partition->pairs.closed, bars[i]);
}

/* Any text but a time sets no limit. */
static gint64 to_minutes(const GfPair *pair)
{
    gint64 minutes = gf_time_limit_parse(gf_pair_value(pair));
    return minutes == GF_UNKNOWN ? GF_UNLIMITED : MIN(minutes, GF_UNLIMITED);
}

static void read_times(GfPartition *partition, const Scope *scope)
{
    const GfPair *own = find_own(scope, "OverTimeLimit");
    const GfPair *grace = either(own, find_general(scope, "OverTimeLimit"));
    gint64 minutes = own ? g_ascii_strtoll(own->value, NULL, 10) : to_amount(grace);
    gboolean is_endless = has_value(grace, "UNLIMITED,INFINITE") || minutes >= G_MAXUINT16;
    partition->pairs.grace = grace;
    partition->times = (GfTimeLimits){.longest = to_minutes(find_own(scope, "MaxTime")),
                                      .usual = to_minutes(find_own(scope, "DefaultTime")),
                                      .grace = is_endless ? GF_UNLIMITED : MAX(minutes, 0)};
}

void gf_conf_read_scheduling(GfPartition *partition, const GfConfig *config, GHashTable *defaults)
{
    Scope scope = {config, partition->statement, defaults};
    read_job_defaults(partition, &scope);
    read_selection(partition, &scope);
    read_access(partition, &scope);
    read_times(partition, &scope);
}
