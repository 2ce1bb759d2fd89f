#include "model/settings.h"

#include "model/hostlist.h"

#define DEFAULT_IDLE_AFTER 3600
#define DEFAULT_IDLE_GRACE 1800
#define DEFAULT_SHARD_GRACE 120

const char *const gf_telling_names[] = {"without_gpus", "all", "none", NULL};

// clang-format off
GF_DEFINE_RECORD(GfShare, gf_share, NULL,
    GF_FIELD(GfShare, partition, TEXT, PRIVATE_PARTITION),
    GF_FIELD(GfShare, cpus, INT, PUBLIC),
    GF_FIELD(GfShare, memory, INT, PUBLIC));

GF_DEFINE_RECORD(GfSilence, gf_silence, NULL,
    GF_FIELD(GfSilence, rule, NAME, PUBLIC),
    GF_FIELD(GfSilence, nodes, TEXT, PRIVATE_NODES));

GF_DEFINE_RECORD(GfSetAside, gf_set_aside, NULL,
    GF_FIELD(GfSetAside, gpu, NAME, PRIVATE_GPU),
    GF_FIELD(GfSetAside, nodes, TEXT, PRIVATE_NODES));

GF_DEFINE_RECORD(GfGuardSettings, gf_guard_settings, NULL,
    GF_FIELD(GfGuardSettings, engine, TEXT, PRIVATE_PATH),
    GF_FIELD(GfGuardSettings, user, TEXT, PRIVATE_USER),
    GF_FIELD(GfGuardSettings, runtime, TEXT, PRIVATE_PATH),
    GF_FIELD(GfGuardSettings, first_id, INT, PUBLIC),
    GF_FIELD(GfGuardSettings, last_id, INT, PUBLIC),
    GF_FIELD(GfGuardSettings, keep_days, INT, PUBLIC),
    GF_FIELD(GfGuardSettings, disk_mib, INT, PUBLIC),
    GF_FIELD(GfGuardSettings, disk_percent, INT, PUBLIC),
    GF_FIELD(GfGuardSettings, refuses_builds, BOOL, PUBLIC),
    GF_FIELD(GfGuardSettings, host_network, BOOL, PUBLIC),
    GF_FIELD(GfGuardSettings, infiniband, BOOL, PUBLIC));

GF_DEFINE_RECORD(GfHealthSettings, gf_health_settings, NULL,
    GF_FIELD(GfHealthSettings, drain, BOOL, PUBLIC),
    GF_FIELD(GfHealthSettings, rules, NAMES, PUBLIC),
    GF_FIELD(GfHealthSettings, max_nodes, INT, PUBLIC),
    GF_FIELD(GfHealthSettings, max_percent, INT, PUBLIC));

GF_DEFINE_RECORD(GfUseSettings, gf_use_settings, NULL,
    GF_FIELD(GfUseSettings, after, INT, PUBLIC),
    GF_FIELD(GfUseSettings, cancel, BOOL, PUBLIC),
    GF_FIELD(GfUseSettings, grace, INT, PUBLIC),
    GF_FIELD(GfUseSettings, exempt_users, NAMES, PRIVATE_USER),
    GF_FIELD(GfUseSettings, exempt_accounts, NAMES, PRIVATE_USER),
    GF_FIELD(GfUseSettings, exempt_qos, NAMES, PRIVATE_PARTITION),
    GF_FIELD(GfUseSettings, exempt_partitions, NAMES, PRIVATE_PARTITION),
    GF_FIELD(GfUseSettings, exempt_reservations, NAMES, PRIVATE_PARTITION));

GF_DEFINE_RECORD(GfSettings, gf_settings, NULL,
    GF_FIELD_OF(GfSettings, shares, RECORDS, gf_share_type),
    GF_FIELD_OF(GfSettings, submit, RECORDS, gf_submit_rules_type),
    GF_FIELD_OF(GfSettings, silences, RECORDS, gf_silence_type),
    GF_FIELD_OF(GfSettings, set_aside, RECORDS, gf_set_aside_type),
    GF_FIELD(GfSettings, expected_users, NAMES, PRIVATE_USER),
    GF_FIELD(GfSettings, expected_units, NAMES, PRIVATE_PROGRAM),
    GF_FIELD(GfSettings, expected_containers, NAMES, PRIVATE_CONTAINER),
    GF_FIELD(GfSettings, expected_cgroups, NAMES, PRIVATE_PATH),
    GF_FIELD(GfSettings, boot_mode, TEXT, PUBLIC),
    GF_FIELD(GfSettings, own_gpus, BOOL, PUBLIC),
    GF_FIELD(GfSettings, nvidia_drm, BOOL, PUBLIC),
    GF_FIELD(GfSettings, kill_leftovers, BOOL, PUBLIC),
    GF_FIELD(GfSettings, kill_computing_leftovers, BOOL, PUBLIC),
    GF_FIELD_AMONG(GfSettings, tell_jobs, gf_telling_names),
    GF_FIELD(GfSettings, hides_stranding, BOOL, PUBLIC),
    GF_FIELD_OF(GfSettings, idle, RECORD, gf_use_settings_type),
    GF_FIELD_OF(GfSettings, shards, RECORD, gf_use_settings_type),
    GF_FIELD_OF(GfSettings, health, RECORD, gf_health_settings_type),
    GF_FIELD_OF(GfSettings, guard, RECORD, gf_guard_settings_type));
// clang-format on

static GfShare override_share(const GfSettings *settings, const char *partition, GfShare share)
{
    GF_FOREACH (const GfShare, set, settings->shares) {
        if (g_strcmp0(set->partition, partition) != 0)
            continue;
        if (set->cpus != GF_UNKNOWN)
            share.cpus = set->cpus;
        if (set->memory != GF_UNKNOWN)
            share.memory = set->memory;
    }
    return share;
}

GfShare gf_settings_own_share(const GfSettings *settings, const char *partition)
{
    GfShare site = override_share(settings, NULL, (GfShare){NULL, GF_UNKNOWN, GF_UNKNOWN});
    return override_share(settings, partition, site);
}

gboolean gf_settings_sets_aside(const GfSettings *settings, const char *node, const char *name)
{
    GF_FOREACH (const GfSetAside, card, settings->set_aside) {
        if (!name || g_ascii_strcasecmp(card->gpu, name) != 0)
            continue;
        g_autoptr(GPtrArray) nodes = gf_hostlist_names(card->nodes);
        if (!card->nodes || gf_strings_contain(nodes, node))
            return TRUE;
    }
    return FALSE;
}

gboolean gf_settings_sets_gpu_aside(const GfSettings *settings, const char *node, const GfGpu *gpu)
{
    return gf_settings_sets_aside(settings, node, gpu->uuid) ||
           gf_settings_sets_aside(settings, node, gpu->pci) ||
           gf_settings_sets_aside(settings, node, gpu->device);
}

gboolean gf_settings_tells_of_stranding(const GfSettings *settings)
{
    return !settings->hides_stranding && settings->tell_jobs != GF_TELL_NONE;
}

gint64 gf_settings_idle_after(const GfSettings *settings)
{
    const GfUseSettings *set = settings->idle;
    return set && set->after != GF_UNKNOWN ? set->after : DEFAULT_IDLE_AFTER;
}

gint64 gf_settings_idle_grace(const GfSettings *settings)
{
    const GfUseSettings *set = settings->idle;
    return set && set->grace != GF_UNKNOWN ? set->grace : DEFAULT_IDLE_GRACE;
}

gint64 gf_settings_shard_grace(const GfSettings *settings)
{
    const GfUseSettings *set = settings->shards;
    return set && set->grace != GF_UNKNOWN ? set->grace : DEFAULT_SHARD_GRACE;
}
