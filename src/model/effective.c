#include "model/effective.h"

#include "base/numbers.h"
#include "base/text.h"

#include <string.h>

static const char *slurm_value(const GfConfig *config, const char *key)
{
    return gf_pair_value(gf_config_find(config, GF_ROLE_SLURM, key));
}

static GfYesNo default_of(const GfConfig *config, GfRole role, GfYesNo answer)
{
    return config->files[role].complete ? answer : GF_UNSURE;
}

static GfYesNo answer_of(gboolean condition)
{
    return condition ? GF_YES : GF_NO;
}

GfYesNo gf_effective_task_cgroup(const GfConfig *config)
{
    const char *plugins = slurm_value(config, "TaskPlugin");
    if (!plugins)
        return default_of(config, GF_ROLE_SLURM, GF_NO);
    /* From 23.11, "none" anywhere in the list empties it. */
    if (strcasestr(plugins, "none") && !gf_release_before(config->release, GF_RELEASE(23, 11, 0)))
        return GF_NO;
    return answer_of(gf_text_list_has(plugins, "task/cgroup") ||
                     gf_text_list_has(plugins, "cgroup"));
}

char *gf_effective_with_task_cgroup(const char *plugins)
{
    g_autoptr(GPtrArray) listed = gf_text_words(plugins, ",");
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    GF_FOREACH (char, plugin, listed)
        if (!gf_text_list_has("task/none,none,task/cgroup,cgroup", plugin))
            g_ptr_array_add(kept, plugin);
    g_ptr_array_add(kept, (gpointer) "task/cgroup");
    return gf_strings_join(kept, ",");
}

GfYesNo gf_effective_proctrack_cgroup(const GfConfig *config)
{
    const char *type = slurm_value(config, "ProctrackType");
    if (!type)
        return default_of(config, GF_ROLE_SLURM, GF_YES);
    return answer_of(gf_text_list_has("proctrack/cgroup,cgroup", type));
}

GfYesNo gf_effective_cgroup_flag(const GfConfig *config, const char *key)
{
    const GfPair *pair = gf_config_find(config, GF_ROLE_CGROUP, key);
    return pair ? gf_config_parse_boolean(pair->value) : default_of(config, GF_ROLE_CGROUP, GF_NO);
}

const GfPair *gf_effective_cgroups_disabled(const GfConfig *config)
{
    const GfPair *plugin = gf_config_find(config, GF_ROLE_CGROUP, "CgroupPlugin");
    return gf_text_list_has(gf_pair_value(plugin), "disabled") ? plugin : NULL;
}

GfYesNo gf_effective_constrains(const GfConfig *config, const char *key)
{
    GfYesNo plugin = gf_effective_task_cgroup(config);
    GfYesNo flag = gf_effective_cgroup_flag(config, key);
    if (plugin == GF_NO || flag == GF_NO || gf_effective_cgroups_disabled(config))
        return GF_NO;
    return plugin == GF_YES && flag == GF_YES ? GF_YES : GF_UNSURE;
}

GfYesNo gf_effective_schedules_memory(const GfConfig *config)
{
    const char *parameters = slurm_value(config, "SelectTypeParameters");
    if (parameters)
        return answer_of(strcasestr(parameters, "memory") != NULL);

    /* cons_tres defaults to CR_Core_Memory, and is itself the default from 23.11. */
    const char *type = slurm_value(config, "SelectType");
    if (type)
        return default_of(config, GF_ROLE_SLURM, answer_of(strcasestr(type, "cons_") != NULL));
    if (config->release == GF_RELEASE_UNKNOWN)
        return GF_UNSURE;
    return default_of(config, GF_ROLE_SLURM, answer_of(config->release >= GF_RELEASE(23, 11, 0)));
}

GfYesNo gf_effective_selects_linear(const GfConfig *config)
{
    const char *type = slurm_value(config, "SelectType");
    if (type && (g_str_equal(type, "select/linear") || g_str_has_prefix(type, "select/cons_")))
        return answer_of(g_str_equal(type, "select/linear"));
    if (type || config->release == GF_RELEASE_UNKNOWN)
        return GF_UNSURE;
    return default_of(config, GF_ROLE_SLURM, answer_of(config->release < GF_RELEASE(23, 11, 0)));
}

gboolean gf_effective_has_gang(const GfConfig *config)
{
    return gf_text_list_has(slurm_value(config, "PreemptMode"), "GANG");
}

GfYesNo gf_effective_manages(const GfConfig *config, const char *name)
{
    const char *types = slurm_value(config, "GresTypes");
    if (!types)
        return default_of(config, GF_ROLE_SLURM, GF_NO);
    /* Letter case counts. */
    size_t length = strlen(name);
    for (const char *at = types; length > 0 && (at = strstr(at, name)); at += length)
        if ((at == types || at[-1] == ',') && (!at[length] || at[length] == ','))
            return GF_YES;
    return GF_NO;
}

/* In the order in which Slurm looks for them. */
const GfAutodetect gf_autodetect_methods[] = {
    {"full", GF_RELEASE(26, 5, 0)},
    {"nvml", 0},
    {"rsmi", 0},
    {"oneapi", GF_RELEASE(22, 5, 0)},
    {"nrt", GF_RELEASE(23, 11, 0)},
    {"nvidia", GF_RELEASE(24, 11, 0)},
    {0},
};

const GfAutodetect *gf_autodetect_find(const char *value, GfRelease release)
{
    for (const GfAutodetect *method = gf_autodetect_methods; method->name; method++)
        if (strcasestr(value, method->name) && !gf_release_before(release, method->since))
            return method;
    return NULL;
}

const GfPair *gf_effective_autodetect_pair(const GfConfig *config, const GPtrArray *records)
{
    const GfPair *setting = gf_config_find(config, GF_ROLE_GRES, "AutoDetect");
    /* A node's own value that Slurm does not know leaves the general one in force. */
    GF_FOREACH (const GfGresRecord, record, records)
        if (record->autodetect && (!setting || gf_text_list_has("off", record->autodetect) ||
                                   gf_autodetect_find(record->autodetect, config->release)))
            setting = gf_statement_find(record->statement, "AutoDetect");
    return setting;
}

gboolean gf_effective_lacks_gres(const GfConfig *config, const GfNodeSpec *spec)
{
    return !spec->gres_pair && !config->files[GF_ROLE_SLURM].complete;
}

gboolean gf_effective_allows_dynamic(const GfConfig *config)
{
    return slurm_value(config, "MaxNodeCount") ||
           (config->files[GF_ROLE_SLURM].complete && !slurm_value(config, "NodeName"));
}

const char *gf_effective_autodetect(const GfConfig *config, const GPtrArray *records)
{
    const GfPair *setting = gf_effective_autodetect_pair(config, records);
    const GfAutodetect *method =
        setting ? gf_autodetect_find(setting->value, config->release) : NULL;
    return method ? method->name : NULL;
}

gboolean gf_effective_is_our_submit_plugin(const char *item)
{
    return g_str_equal(item, "gpufence") || g_str_equal(item, "job_submit/gpufence");
}

static gboolean lists_submit_plugin(const GfConfig *config, gboolean ours)
{
    g_autoptr(GPtrArray) items = gf_text_words(slurm_value(config, "JobSubmitPlugins"), ",");
    GF_FOREACH (const char, item, items)
        if (gf_effective_is_our_submit_plugin(item) == ours)
            return TRUE;
    return FALSE;
}

gboolean gf_effective_has_our_submit_plugin(const GfConfig *config)
{
    return lists_submit_plugin(config, TRUE);
}

gboolean gf_effective_has_other_submit_plugin(const GfConfig *config)
{
    return lists_submit_plugin(config, FALSE);
}

/* As slurmctld does: each line in turn takes the first free cores of its own. */
const GfGresRecord *gf_effective_unserved_gpus(const GfNodeGroup *group, gint64 per_gpu)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    GF_FOREACH (const GfGresRecord, record, group->records) {
        g_autoptr(GArray) cores = gf_numbers_parse(gf_pair_value(record->cores));
        if (!cores || g_strcmp0(record->name, "gpu") != 0)
            continue;
        gint64 wanted = per_gpu * MIN(record->count, G_MAXUINT16);
        for (guint i = 0; i < cores->len && wanted > 0; i++)
            wanted -= g_hash_table_add(taken, GINT_TO_POINTER(gf_numbers_at(cores, i) + 1));
        if (wanted > 0)
            return record;
    }
    return NULL;
}

/* docs/submit-policy.md tells how these were chosen. */
#define BACKFILL_AGE "bf_min_age_reserve="
#define BACKFILL_COUNT "bf_job_part_count_reserve="

const char *gf_effective_lacks_backfill_limits(const GfConfig *config)
{
    const char *parameters =
        gf_pair_value(gf_config_find(config, GF_ROLE_SLURM, "SchedulerParameters"));
    if (parameters && strcasestr(parameters, BACKFILL_AGE))
        return NULL;
    return parameters && strcasestr(parameters, BACKFILL_COUNT) ? BACKFILL_AGE "600"
                                                                : BACKFILL_AGE "600," BACKFILL_COUNT
                                                                               "1";
}
