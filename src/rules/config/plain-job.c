#include "rules/config/plain-job.h"

#include "model/effective.h"
#include "model/gres.h"

#include <string.h>

static void members_free(gpointer data)
{
    GfMembers *members = data;
    g_ptr_array_unref(members->names);
    g_hash_table_unref(members->reported);
    g_free(members);
}

GHashTable *gf_members_cache_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

const GPtrArray *gf_members_of(GHashTable *cache, const GfPartition *partition)
{
    GPtrArray *all = g_hash_table_lookup(cache, partition->nodes);
    if (all)
        return all;
    all = g_ptr_array_new_with_free_func(members_free);
    g_hash_table_insert(cache, partition->nodes, all);
    g_autoptr(GHashTable) by_spec = g_hash_table_new(NULL, NULL);
    GF_FOREACH (const GfNode, node, partition->nodes) {
        GfMembers *members = g_hash_table_lookup(by_spec, node->spec);
        if (!members) {
            members = g_new(GfMembers, 1);
            *members = (GfMembers){
                node->spec, MIN(gf_gres_count(node->spec->gres, "gpu"), G_MAXUINT16),
                g_ptr_array_new(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
            g_hash_table_insert(by_spec, (gpointer)node->spec, members);
            g_ptr_array_add(all, members);
        }
        g_ptr_array_add(members->names, (gpointer)node->name);
    }
    return all;
}

GfFinding *gf_members_report(GfCheck *check, const GfMembers *members, GfSeverity severity,
                             const char *message)
{
    /* The finding has the names already, and one of them is enough to find it again. */
    if (g_hash_table_add(members->reported, g_strdup_printf("%u %s", severity, message)))
        return gf_check_report(check, severity, members->names, "%s", message);
    return gf_check_report_on(check, severity, members->names->pdata[0], "%s", message);
}

GfYesNo gf_plain_job_counts_memory(const GfConfig *config, const GfPartition *partition)
{
    const GfPair *unit = partition->pairs.unit;
    if (!unit)
        return gf_effective_schedules_memory(config);
    return strcasestr(unit->value, "memory") ? GF_YES : GF_NO;
}

gboolean gf_plain_job_is_known(GfCheck *check)
{
    gf_check_skip_unseen_nodes(check);
    if (!check->config->has_all_nodes)
        gf_check_skip(check, GF_SKIP_PART_MISSING);
    return check->config->has_all_nodes;
}

/* Notes the first thing that the job needs more of than there is. */
static void require(GfPlainJob *job, const GfPair *by, const GfPair *limit, gint64 needs,
                    gint64 has, const char *unit)
{
    if (job->misfit || needs <= has || (!by && !limit))
        return;
    job->misfit = by ? by : limit;
    job->limit = limit;
    job->needs = needs;
    job->has = has;
    job->unit = unit;
}

/* slurmctld's checks at submission. They pass over DefMemPerGPU, and whether memory is counted. */
static void submit(GfPlainJob *job, const GfPartition *partition, const GfNodeSpec *spec)
{
    const GfJobDefaults *defaults = &partition->defaults;
    const GfPartitionPairs *pairs = &partition->pairs;
    gint64 cap = defaults->max_memory_per_cpu, per_cpu = defaults->memory_per_cpu;
    gint64 asked =
        partition->gives_all_memory ? spec->usable_memory : defaults->memory_per_node + per_cpu;
    require(job, pairs->memory, NULL, per_cpu && cap ? MIN(per_cpu, cap) : asked,
            spec->usable_memory, "MiB");
    gboolean is_exclusive =
        pairs->whole_nodes && !g_str_equal(pairs->whole_nodes->key, "SelectType");
    require(job, pairs->memory, pairs->max_memory,
            per_cpu && is_exclusive ? per_cpu * spec->usable_cpus : asked, partition->limits.memory,
            "MiB");
    /* Slurm meets MaxMemPerCPU by giving more CPUs. */
    if (cap && gf_divide_up(asked, cap) > job->cpus) {
        job->cpus = gf_divide_up(asked, cap);
        job->cpus_by = pairs->max_memory;
        require(job, pairs->memory, pairs->max_memory, job->cpus, spec->usable_cpus, "CPUs");
    }
}

static void place_cpus(GfPlainJob *job, const GfPartition *partition, const GfNodeSpec *spec,
                       gboolean is_linear)
{
    const GfPartitionPairs *pairs = &partition->pairs;
    gint64 sockets = CLAMP(spec->sockets, 1, G_MAXUINT16);
    require(job, job->cpus_by, NULL, job->cpus, spec->usable_cpus, "CPUs");
    if (partition->whole_nodes) {
        job->cpus = spec->usable_cpus;
        job->cpus_by = pairs->whole_nodes;
    }
    job->cpu_room = spec->usable_cpus;
    if (!is_linear) {
        gint64 by_socket = partition->limits.cpus_per_socket * sockets;
        require(job, job->cpus_by, pairs->max_cpus, job->cpus, partition->limits.cpus, "CPUs");
        require(job, job->cpus_by, pairs->max_cpus_per_socket, job->cpus, by_socket, "CPUs");
        job->cpu_room = MIN(job->cpu_room, MIN(partition->limits.cpus, by_socket));
    }

    gint64 unit =
        partition->whole_sockets ? gf_divide_up(spec->usable_cpus, sockets) : spec->cpus_per_core;
    if (partition->whole_sockets && job->cpus < unit)
        job->cpus_by = pairs->unit;
    job->cpus = MIN(gf_divide_up(job->cpus, unit) * unit, spec->usable_cpus);
}

GfPlainJob gf_plain_job(const GfConfig *config, const GfPartition *partition,
                        const GfMembers *members)
{
    const GfNodeSpec *spec = members->spec;
    const GfJobDefaults *defaults = &partition->defaults;
    const GfPartitionPairs *pairs = &partition->pairs;
    const char *type = gf_pair_value(gf_config_find(config, GF_ROLE_SLURM, "SelectType"));
    gboolean is_linear = gf_effective_selects_linear(config) == GF_YES;
    /* Only select/cons_tres knows the defaults per GPU. */
    gint64 gpus = is_linear || g_strcmp0(type, "select/cons_res") == 0 ? 0
                  : partition->whole_nodes                             ? members->gpus
                                                                       : 1;
    GfPlainJob job = {.cpus = MAX(defaults->cpus_per_gpu * gpus, 1)};
    job.cpus_by = job.cpus > 1 ? pairs->cpus_per_gpu : NULL;
    submit(&job, partition, spec);
    gint64 threads = MIN(job.cpus, spec->usable_cpus);
    place_cpus(&job, partition, spec, is_linear);
    if (gf_plain_job_counts_memory(config, partition) != GF_YES)
        return job;

    job.memory_by = pairs->memory;
    if (gpus && defaults->memory_per_gpu) {
        job.memory = defaults->memory_per_gpu * gpus;
        job.memory_by = pairs->memory_per_gpu;
    } else if (defaults->memory_per_cpu) {
        gint64 cap = defaults->max_memory_per_cpu, per_cpu = defaults->memory_per_cpu;
        gboolean counts_threads =
            pairs->unit && strcasestr(pairs->unit->value, "CR_CPU") && !partition->whole_nodes;
        job.memory = (cap ? gf_divide_up(per_cpu, gf_divide_up(per_cpu, cap)) : per_cpu) *
                     (counts_threads ? threads : job.cpus);
    } else {
        job.memory = partition->gives_all_memory ? spec->usable_memory : defaults->memory_per_node;
    }
    require(&job, job.memory_by, NULL, job.memory, spec->usable_memory, "MiB");
    return job;
}

/* Puts `pair`, which starts with a blank, in place of a line's own `key`, or at the line's end. */
static void set_on_line(GfFinding *finding, const GfStatement *line, const char *key,
                        const char *pair)
{
    const GfPair *own = gf_statement_find(line, key);
    if (own)
        gf_finding_edit(finding, own->span, pair + 1);
    else
        gf_finding_edit(finding, (GfSpan){line->span.source, line->span.end, line->span.end}, pair);
}

void gf_plain_job_add_default(GfFinding *finding, const GfConfig *config,
                              const GfPartition *partition, const GPtrArray *all_members)
{
    gint64 cap = partition->defaults.max_memory_per_cpu, amount = cap ? cap : GF_UNLIMITED;
    GF_FOREACH (const GfMembers, members, all_members) {
        gint64 memory = MIN(members->spec->usable_memory, partition->limits.memory);
        amount = MIN(amount, memory / members->spec->usable_cpus);
    }
    if (amount == 0) {
        gf_finding_step(finding,
                        "give each node its RealMemory, and set DefMemPerCPU or DefMemPerGPU");
        return;
    }
    g_autofree char *pair = g_strdup_printf(" DefMemPerCPU=%" PRId64, amount);
    gf_finding_step(finding,
                    "set%s for partition %s, or a DefMemPerGPU, and run `scontrol "
                    "reconfigure`; a job that needs more must then ask",
                    pair, partition->name);
    const GfPair *present = partition->pairs.memory;
    /* Where a partition has both, by its own line or a DEFAULT one, the one per node holds. */
    gboolean is_per_node = present && g_str_equal(present->key, "DefMemPerNode") &&
                           present != gf_config_find(config, GF_ROLE_SLURM, "DefMemPerNode");
    if (is_per_node)
        gf_finding_drop(finding, present->span);
    set_on_line(finding, partition->statement, "DefMemPerCPU", pair);
}

void gf_plain_job_lower_per_gpu(GfFinding *finding, const GfPartition *partition,
                                const GPtrArray *all_members, const GfPair *pair)
{
    gint64 amount = GF_UNLIMITED;
    GF_FOREACH (const GfMembers, members, all_members) {
        gint64 room = pair == partition->pairs.memory_per_gpu
                          ? members->spec->usable_memory
                          : MIN(members->spec->usable_cpus, partition->limits.cpus);
        if (members->gpus > 0)
            amount = MIN(amount, MAX(room / members->gpus, 1));
    }
    g_autofree char *text = g_strdup_printf(" %s=%" PRId64, pair->key, amount);
    gf_finding_step(finding, "set%s for partition %s, and run `scontrol reconfigure`", text,
                    partition->name);
    set_on_line(finding, partition->statement, pair->key, text);
}

gboolean gf_plain_job_has_refused_pair(const GfNodeSpec *spec)
{
    for (guint i = 0; i < spec->statement->pair_count; i++)
        if (spec->statement->pairs[i].refused)
            return TRUE;
    return spec->statement->has_leftover;
}
