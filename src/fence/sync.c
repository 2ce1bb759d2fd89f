#include "fence/sync.h"

#include "base/base.h"
#include "fence/grants.h"
#include "fence/survey.h"
#include "fence/tables.h"

static const __u32 only = 0;

static const void *data_of(GBytes *bytes)
{
    return g_bytes_get_data(bytes, NULL);
}

/* What does not fit the map leaves `wanted`. */
static void reconcile(const GfKernel *kernel, GfMap map, GHashTable *wanted)
{
    g_autoptr(GHashTable) actual = gf_kernel_read(kernel, map);
    GHashTableIter each;
    gpointer key, value;
    for (g_hash_table_iter_init(&each, actual); g_hash_table_iter_next(&each, &key, NULL);)
        if (!g_hash_table_contains(wanted, key))
            gf_kernel_delete(kernel, map, data_of(key));
    for (g_hash_table_iter_init(&each, wanted); g_hash_table_iter_next(&each, &key, &value);) {
        GBytes *former = g_hash_table_lookup(actual, key);
        if (former && g_bytes_equal(former, value))
            continue;
        if (!gf_kernel_put(kernel, map, data_of(key), data_of(value)) && !former)
            g_hash_table_iter_remove(&each);
    }
}

static void repair_grants(const GfKernel *kernel, GfLedger *ledger, gboolean maps_are_new)
{
    const GfSettings *settings = ledger->state->settings;
    for (guint i = 0; i < ledger->entries->len; i++) {
        GfEntry *entry = ledger->entries->pdata[i];
        if (!entry->cgroup || gf_grant_is_current(kernel, entry, settings) ||
            (!maps_are_new && !gf_ledger_claim(ledger, entry)) ||
            gf_grant_put(kernel, entry, settings) || maps_are_new)
            continue;
        gf_ledger_notice(ledger, "job %" PRId64 " runs without the fence: the kernel's map is full",
                         entry->job);
        gf_grant_delete(kernel, entry);
        gf_ledger_drop(ledger, entry);
        i--;
    }
}

/* An owner that a hook has put since the ledger was read is that of a job which it lacks. */
static void repair_owners(const GfKernel *kernel, const GfLedger *ledger)
{
    g_autoptr(GHashTable) wanted = gf_table_of_owners(ledger);
    g_autoptr(GHashTable) actual = gf_kernel_read(kernel, GF_MAP_OWNERS);
    GHashTableIter each;
    gpointer key, value;
    for (g_hash_table_iter_init(&each, actual); g_hash_table_iter_next(&each, &key, NULL);) {
        __u32 put_at;
        if (!g_hash_table_remove(wanted, key) &&
            gf_kernel_get(kernel, GF_MAP_OWNERS, data_of(key), &put_at) &&
            put_at - ledger->read_at > gf_ledger_clock() - ledger->read_at)
            gf_kernel_delete(kernel, GF_MAP_OWNERS, data_of(key));
    }
    for (g_hash_table_iter_init(&each, wanted); g_hash_table_iter_next(&each, &key, &value);)
        gf_kernel_put(kernel, GF_MAP_OWNERS, data_of(key), data_of(value));
}

void gf_sync(const GfKernel *kernel, GfLedger *ledger, GfMode mode)
{
    static const struct {
        GfMap map;
        GHashTable *(*make)(const GfLedger *ledger);
    } lists[] = {
        {GF_MAP_PROGRAMS, gf_table_of_programs},
        {GF_MAP_USERS, gf_table_of_users},
        {GF_MAP_PLACES, gf_table_of_places},
    };

    struct gf_config former = {0};
    gf_kernel_get(kernel, GF_MAP_CONFIG, &only, &former);
    if (ledger->state->pid_namespace == GF_UNKNOWN)
        ledger->state->pid_namespace =
            former.pid_namespace ? former.pid_namespace : gf_own_pid_namespace();

    /* What opens comes before what closes, so that no one is denied in between. */
    repair_grants(kernel, ledger, former.generation == 0);
    repair_owners(kernel, ledger);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autoptr(GHashTable) wanted = lists[i].make(ledger);
        guint size = g_hash_table_size(wanted);
        reconcile(kernel, lists[i].map, wanted);
        if (g_hash_table_size(wanted) < size)
            gf_ledger_notice(ledger, "some of [holders] does not fit the kernel's map");
    }
    g_autoptr(GHashTable) devices = gf_table_of_devices(ledger);
    reconcile(kernel, GF_MAP_DEVICES, devices);

    struct gf_config config = gf_config_of(ledger, devices, mode);
    config.generation = MAX(former.generation + 1, 1);
    gf_kernel_put(kernel, GF_MAP_CONFIG, &only, &config);
}

static gboolean is_at(const GfEntry *entry, const struct gf_place *place)
{
    struct gf_place own = gf_place_of(entry->cgroup);
    return memcmp(&own, place, sizeof own) == 0;
}

static void recover_entry(const GfKernel *kernel, GfLedger *ledger, const struct gf_place *place,
                          struct gf_grant grant)
{
    g_autofree char *node = g_strndup(grant.node, GF_NAME_SIZE);
    GfEntry *entry = gf_ledger_find(ledger, node, grant.job);
    /* The claim shows whether a hook has just bound the job. */
    if (entry && !is_at(entry, place) && gf_ledger_claim(ledger, entry) && !is_at(entry, place))
        gf_kernel_delete(kernel, GF_MAP_GRANTS, place);
    if (entry || !gf_ledger_claim_absent(ledger, node, grant.job) ||
        !gf_kernel_get(kernel, GF_MAP_GRANTS, place, &grant))
        return;

    if (!gf_ledger_gpu_list(ledger, node))
        gf_ledger_put_gpu_list(ledger, gf_survey_gpu_list(NULL, node, NULL));
    entry = gf_grant_to_entry(place, &grant, gf_ledger_gpu_list(ledger, node));
    entry->claimed = TRUE;
    g_ptr_array_add(ledger->entries, entry);
    gf_ledger_notice(ledger, GF_ENTRY_WAS_LOST, entry->job);
}

void gf_sync_recover(const GfKernel *kernel, GfLedger *ledger)
{
    GfState *state = ledger->state;
    struct gf_config config;
    if (!state->chosen && gf_kernel_get(kernel, GF_MAP_CONFIG, &only, &config)) {
        state->mode = state->wanted = MIN(config.mode, GF_MODE_ENFORCE);
        state->chosen = state->changed = TRUE;
    }

    g_autoptr(GHashTable) grants = gf_kernel_read(kernel, GF_MAP_GRANTS);
    GHashTableIter each;
    gpointer key, value;
    for (g_hash_table_iter_init(&each, grants); g_hash_table_iter_next(&each, &key, &value);)
        recover_entry(kernel, ledger, data_of(key), *(const struct gf_grant *)data_of(value));
}
