#include "fence/sync.h"

#include "fence/survey.h"
#include "fence/tables.h"
#include "model/base.h"
#include "model/moment.h"

#include <inttypes.h>

static const __u32 only = 0;

static const void *data_of(GBytes *bytes)
{
    return g_bytes_get_data(bytes, NULL);
}

/* What does not fit the map leaves `wanted`. */
static void reconcile(const GfKernel *kernel, GfMap map, GHashTable *wanted)
{
    g_autoptr(GHashTable) actual = gf_kernel_read(kernel, map, FALSE);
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

static void drop_ungranted(GfLedger *ledger, GHashTable *grants)
{
    for (guint i = ledger->entries->len; i-- > 0;) {
        GfEntry *entry = ledger->entries->pdata[i];
        struct gf_place place = gf_place_of(entry->cgroup);
        g_autoptr(GBytes) key = g_bytes_new_static(&place, sizeof place);
        if (!entry->cgroup || g_hash_table_contains(grants, key))
            continue;
        gf_ledger_notice(ledger, "job %" PRId64 " is left to Slurm: the kernel's map is full",
                         entry->job);
        gf_ledger_drop(ledger, entry);
    }
}

void gf_sync(const GfKernel *kernel, GfLedger *ledger, GfMode mode)
{
    static const struct {
        GfMap map;
        GHashTable *(*make)(const GfLedger *ledger);
    } lists[] = {
        {GF_MAP_OWNERS, gf_table_of_owners},
        {GF_MAP_PROGRAMS, gf_table_of_programs},
        {GF_MAP_USERS, gf_table_of_users},
        {GF_MAP_PLACES, gf_table_of_places},
    };

    /* What opens comes before what closes, so that no one is denied in between. */
    g_autoptr(GHashTable) grants = gf_table_of_grants(ledger);
    reconcile(kernel, GF_MAP_GRANTS, grants);
    drop_ungranted(ledger, grants);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autoptr(GHashTable) wanted = lists[i].make(ledger);
        guint size = g_hash_table_size(wanted);
        reconcile(kernel, lists[i].map, wanted);
        if (g_hash_table_size(wanted) < size)
            gf_ledger_notice(ledger, "some of [holders] does not fit the kernel's map");
    }
    g_autoptr(GHashTable) devices = gf_table_of_devices(ledger);
    reconcile(kernel, GF_MAP_DEVICES, devices);

    struct gf_config former = {0}, config = gf_config_of(ledger, devices, mode);
    gf_kernel_get(kernel, GF_MAP_CONFIG, &only, &former);
    config.generation = former.generation + 1;
    gf_kernel_put(kernel, GF_MAP_CONFIG, &only, &config);
}

static gboolean grant_has(const struct gf_grant *grant, const GfCard *card)
{
    /* A MIG instance's grant has its whole GPU's file too. */
    if (card->gates->len == 0 || (card->managed && card->idx == GF_UNKNOWN))
        return FALSE;
    __u32 number = gf_gate_number(card->gates->pdata[0]);
    for (__u32 i = 0; i < MIN(grant->count, GF_MAX_GRANT_DEVICES); i++)
        if (grant->devices[i] == number)
            return TRUE;
    return FALSE;
}

static void recover_entry(GfLedger *ledger, const struct gf_place *place,
                          const struct gf_grant *grant)
{
    g_autofree char *node = g_strndup(grant->node, GF_NAME_SIZE);
    if (gf_ledger_find(ledger, node, grant->job))
        return;
    if (!gf_ledger_roster(ledger, node))
        gf_ledger_put_roster(ledger, gf_survey_roster(NULL, node, NULL));

    GfEntry *entry = gf_record_append(ledger->entries, &gf_entry_type);
    entry->changed = TRUE;
    entry->node = g_steal_pointer(&node);
    entry->job = grant->job;
    entry->uid = grant->uid;
    entry->since = gf_now();
    entry->until = grant->flags & GF_GRANT_ENDED ? entry->since : GF_UNKNOWN;
    entry->cgroup = g_strdup_printf("/%.*s/%.*s/%.*s", GF_NAME_SIZE, place->names[0], GF_NAME_SIZE,
                                    place->names[1], GF_NAME_SIZE, place->names[2]);
    entry->confined = (grant->flags & GF_GRANT_CONFINED) != 0;
    if (grant->flags & (GF_GRANT_FENCED | GF_GRANT_UNFENCED))
        entry->standing =
            grant->flags & GF_GRANT_FENCED ? GF_STANDING_FENCED : GF_STANDING_UNFENCED;
    GF_FOREACH (const GfCard, card, gf_ledger_roster(ledger, entry->node)->cards)
        if (grant_has(grant, card))
            g_ptr_array_add(entry->cards, gf_record_copy(&gf_card_type, card));
    gf_ledger_notice(ledger,
                     "the entry of job %u was lost, and was rebuilt from the kernel's grant",
                     grant->job);
}

void gf_sync_recover(const GfKernel *kernel, GfLedger *ledger)
{
    GfState *state = ledger->state;
    struct gf_config config;
    if (!state->chosen && gf_kernel_get(kernel, GF_MAP_CONFIG, &only, &config)) {
        state->mode = state->wanted = MIN(config.mode, GF_MODE_ENFORCE);
        state->chosen = state->changed = TRUE;
    }

    g_autoptr(GHashTable) grants = gf_kernel_read(kernel, GF_MAP_GRANTS, FALSE);
    GHashTableIter each;
    gpointer key, value;
    for (g_hash_table_iter_init(&each, grants); g_hash_table_iter_next(&each, &key, &value);)
        recover_entry(ledger, data_of(key), data_of(value));
}
