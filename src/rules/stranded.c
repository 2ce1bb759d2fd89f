/* Idle GPUs that no job can be given, because the node's CPUs or memory are taken. */
#include "rules/check.h"

#include "model/effective.h"
#include "model/gres.h"
#include "model/numbers.h"
#include "model/text.h"
#include "policy/stranding.h"

/* A GPU with a shard in use is not free. Where only a count is known, shards pack tightly. */
static gint64 count_used(const GfNodeState *state, const char *text)
{
    g_autoptr(GPtrArray) used = gf_gres_items(text);
    g_autoptr(GPtrArray) configured = gf_gres_items(state->gres);
    g_autoptr(GArray) shared = gf_gres_gpu_indexes(used, TRUE);
    gint64 per_gpu = MAX(gf_gres_count_shared(configured) / gf_gres_count(configured, "gpu"), 1);
    return gf_gres_count(used, "gpu") +
           (shared ? shared->len : (gf_gres_count_shared(used) + per_gpu - 1) / per_gpu);
}

static gint64 count_used_by_jobs(const GPtrArray *tenants)
{
    g_autoptr(GArray) shared = gf_numbers_new();
    gint64 whole = 0;
    gboolean any_unplaced = FALSE;
    GF_FOREACH (const GfTenant, tenant, tenants) {
        g_autoptr(GArray) indexes = gf_gres_gpu_indexes(tenant->gres, TRUE);
        whole += gf_gres_count(tenant->gres, "gpu");
        any_unplaced |= !indexes;
        if (indexes)
            g_array_append_vals(shared, indexes->data, indexes->len);
    }
    gf_numbers_sort(shared);
    return whole + MAX(shared->len, any_unplaced ? 1 : 0);
}

/* Slurm's node records can lose track of shards, and its job records can be hidden: take both. */
static gint64 count_free_gpus(const GfNodeState *state, const GPtrArray *tenants)
{
    gint64 cpus = 0;
    GF_FOREACH (const GfTenant, tenant, tenants)
        cpus += MAX(tenant->allocation->cpus, 0);
    if (!state->gres_used && !state->gres_allocated && cpus < state->cpus_allocated)
        return GF_UNKNOWN;

    gint64 by_node = count_used(state, state->gres_used ? state->gres_used : state->gres_allocated);
    gint64 by_jobs = count_used_by_jobs(tenants);
    return MAX(gf_gres_count_in(state->gres, "gpu") - MAX(by_node, by_jobs), 0);
}

static gint64 count_free_memory(const GfCheck *check, const GfNodeState *state)
{
    /* RealMemory=1 is the default of a site that does not schedule memory. */
    if (state->memory <= 1 || state->memory_allocated == GF_UNKNOWN ||
        gf_effective_schedules_memory(check->config) == GF_NO)
        return GF_UNKNOWN;
    return MAX(state->memory - state->memory_allocated, 0);
}

static void blame_jobs(GfFinding *finding, const char *node, const GPtrArray *tenants,
                       GfStranding stranding, GfShare share)
{
    GF_FOREACH (const GfTenant, tenant, tenants) {
        const GfAllocation *held = tenant->allocation;
        gint64 gpus = MAX(gf_gres_count(tenant->gres, "gpu"), gf_tenant_has_gpu(tenant));
        if (!gf_stranding_blames(stranding, share, gpus, held->cpus, held->memory))
            continue;
        g_autofree char *job = gf_job_describe(tenant->job);
        gint64 amount = stranding.by_cpus ? held->cpus : held->memory;
        gf_finding_fact(finding, "taken by", "%s has %" PRId64 " %s for %" PRId64 " GPU%s on %s",
                        job, amount, stranding.by_cpus ? "CPUs" : "MiB", gpus, gf_plural(gpus),
                        node);
        gf_numbers_add(finding->jobs, tenant->job->id);
    }
}

static void report(GfCheck *check, const GfNodeState *state, GfFree free, GfShare share)
{
    GfStranding stranding = gf_stranding(free, share);
    if (stranding.gpus == 0)
        return;
    gboolean is_idle = state->cpus_allocated == 0;
    const char *lack = stranding.by_cpus ? "CPUs" : "memory";
    GfFinding *finding = gf_check_report_on(
        check, is_idle ? GF_SEVERITY_NOTE : GF_SEVERITY_WARNING, state->name,
        "%" PRId64 " idle GPU%s on " GF_NODES " cannot be used, for want of %s%s", stranding.gpus,
        gf_plural(stranding.gpus), lack, is_idle ? ", even with no job running" : "");
    gf_finding_fact(finding, "free", "%" PRId64 " GPU%s and %" PRId64 " %s; a GPU needs %" PRId64,
                    free.gpus, gf_plural(free.gpus), stranding.by_cpus ? free.cpus : free.memory,
                    stranding.by_cpus ? "CPUs" : "MiB",
                    stranding.by_cpus ? share.cpus : share.memory);
    blame_jobs(finding, state->name, gf_cluster_tenants(check->index, state->name), stranding,
               share);

    if (is_idle)
        gf_finding_step(finding, "if a GPU can do with less, lower [share] in gpufence.conf");
    else if (stranding.by_cpus)
        gf_finding_step(finding, "ask for fewer CPUs per GPU; from Slurm 24.05, "
                                 "RestrictedCoresPerGPU keeps cores for each GPU");
    else
        gf_finding_step(
            finding,
            "ask for less memory per GPU; set DefMemPerGPU, as a job may otherwise get it all");
}

static gboolean shares_cpus(GHashTable *sharing, const GfNodeState *state)
{
    GF_FOREACH (const char, partition, state->partitions)
        if (g_hash_table_contains(sharing, partition))
            return TRUE;
    return FALSE;
}

void gf_rule_gpu_stranded(GfCheck *check)
{
    g_autoptr(GHashTable) sharing = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (const GfPartition, partition, check->config->partitions)
        if (partition->shares_cpus)
            g_hash_table_add(sharing, (gpointer)partition->name);
    if (!check->cluster->has_nodes)
        gf_check_skip(check, "there are no node records");

    GF_FOREACH (const GfNodeState, state, check->cluster->nodes) {
        if (!state->available || gf_gres_count_in(state->gres, "gpu") == 0)
            continue;
        GfFree free = {
            .gpus = count_free_gpus(state, gf_cluster_tenants(check->index, state->name)),
            .cpus = shares_cpus(sharing, state) ? GF_UNKNOWN
                                                : MAX(state->cpus - state->cpus_allocated, 0),
            .memory = count_free_memory(check, state),
        };
        if (free.gpus == GF_UNKNOWN || state->cpus == GF_UNKNOWN ||
            state->cpus_allocated == GF_UNKNOWN)
            gf_check_skip(check,
                          "the saved text is ambiguous: it does not say how many GPUs are in use; "
                          "save it with `scontrol -d show node`");
        else
            report(check, state, free,
                   gf_settings_share(check->snapshot->settings, state->partitions));
    }
}
