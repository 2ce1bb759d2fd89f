#include "ledger/ledger.h"

#include "base/base.h"
#include "ledger/lock.h"

#include <inttypes.h>
#include <unistd.h>

#define STATE "state.json"
#define LOG "log.json"

static const GfEventLimits log_limits = {GF_LOG_WINDOW, .per_user = 100, .total = 1000};

// clang-format off
GF_DEFINE_RECORD(GfState, gf_state, NULL,
    GF_FIELD_AMONG(GfState, mode, gf_mode_names),
    GF_FIELD_AMONG(GfState, wanted, gf_mode_names),
    GF_FIELD(GfState, chosen, BOOL, PUBLIC),
    GF_FIELD(GfState, hindrance, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfState, pid_namespace, INT, PUBLIC),
    GF_FIELD_OF(GfState, settings, RECORD, gf_settings_type),
    GF_FIELD(GfState, uids, NAMES, PRIVATE_USER),
    GF_FIELD(GfState, driver_mark, TEXT, PUBLIC),
    GF_FIELD_OF(GfState, cards, RECORDS, gf_card_type),
    GF_FIELD_OF(GfState, others, RECORDS, gf_card_file_type));

GF_DEFINE_RECORD(GfLog, gf_log, NULL,
    GF_FIELD_OF(GfLog, events, RECORDS, gf_event_type),
    GF_FIELD(GfLog, denied, INT, PUBLIC),
    GF_FIELD(GfLog, would_deny, INT, PUBLIC));
// clang-format on

static char *gpu_list_name(const char *node)
{
    g_autofree char *escaped = g_uri_escape_string(node, NULL, FALSE);
    return g_strdup_printf("rosters/%s.json", escaped);
}

GfState *gf_state_read(GError **error)
{
    return gf_store_read(&gf_state_type, STATE, error);
}

GfState *gf_state_read_settings(GError **error)
{
    return gf_store_read_until(&gf_state_type, STATE, "cards", error);
}

GfGuardSettings *gf_guard_settings_read(void)
{
    g_autoptr(GfState) state = gf_state_read_settings(NULL);
    return state && state->settings ? g_steal_pointer(&state->settings->guard) : NULL;
}

GfGpuList *gf_gpu_list_read(const char *node)
{
    g_autofree char *name = gpu_list_name(node);
    return gf_store_read(&gf_gpu_list_type, name, NULL);
}

gboolean gf_gpu_list_gives_whole_gpus(const char *node)
{
    g_autofree char *name = gpu_list_name(node);
    g_autoptr(GfGpuList) gpu_list = gf_store_read_until(&gf_gpu_list_type, name, "cards", NULL);
    return gpu_list && !gpu_list->has_shares;
}

void gf_gpu_list_write(const GfGpuList *gpu_list)
{
    g_autofree char *name = gpu_list_name(gpu_list->node);
    if (!gf_store_write(&gf_gpu_list_type, gpu_list, name, GF_READERS_ALL, NULL))
        gf_store_remove(name);
}

gint64 gf_ledger_stamp(void)
{
    return gf_store_stamp(STATE) ^ gf_store_stamp("rosters") ^ gf_store_stamp("jobs");
}

guint32 gf_ledger_clock(void)
{
    return (guint32)(g_get_monotonic_time() / 1000);
}

/* NULL for a file that is absent, hidden or damaged. Only a newer format is an error. */
static gpointer read_record(GfLedger *ledger, const GfRecordType *type, const char *name,
                            GError **error)
{
    g_autoptr(GError) failure = NULL;
    gpointer record = gf_store_read(type, name, &failure);
    if (failure && failure->domain == GF_STORE_TOO_NEW) {
        g_propagate_error(error, g_steal_pointer(&failure));
    } else if (failure && failure->domain == GF_ERROR && ledger->lock >= 0) {
        gf_store_remove(name);
        gf_ledger_notice(ledger, "%s; it was removed", failure->message);
    }
    return record;
}

static void read_gpu_lists(GfLedger *ledger, GError **error)
{
    g_autoptr(GPtrArray) names = gf_store_list("rosters");
    for (guint i = 0; i < names->len && !*error; i++) {
        GfGpuList *gpu_list = read_record(ledger, &gf_gpu_list_type, names->pdata[i], error);
        if (gpu_list)
            g_ptr_array_add(ledger->gpu_lists, gpu_list);
    }
}

/* Empties the array, which may be NULL. */
static GHashTable *index_by_stamp(GPtrArray *entries)
{
    GHashTable *table = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, gf_entry_free);
    while (entries && entries->len > 0) {
        GfEntry *entry = g_ptr_array_steal_index(entries, entries->len - 1);
        g_hash_table_replace(table, &entry->stamp, entry);
    }
    return table;
}

static void read_entries(GfLedger *ledger, GPtrArray *former, GError **error)
{
    g_autoptr(GHashTable) known = index_by_stamp(former);
    g_autoptr(GPtrArray) names = gf_store_list("jobs");
    for (guint i = 0; i < names->len && !*error; i++) {
        /* Before the text, so that a write between the two is read the next time. */
        gint64 stamp = gf_store_stamp(names->pdata[i]);
        GfEntry *entry = NULL;
        if (stamp == 0 || !g_hash_table_steal_extended(known, &stamp, NULL, (gpointer *)&entry))
            entry = read_record(ledger, &gf_entry_type, names->pdata[i], error);
        if (entry) {
            entry->stamp = stamp;
            g_ptr_array_add(ledger->entries, entry);
        }
    }
}

GfLedger *gf_ledger_load(int lock, GPtrArray *former, GError **error)
{
    g_autoptr(GfLedger) ledger = g_new0(GfLedger, 1);
    ledger->lock = lock;
    ledger->job_locks = lock < 0 ? -1 : gf_store_open_job_locks(NULL);
    ledger->read_at = gf_ledger_clock();
    ledger->gpu_lists = g_ptr_array_new_with_free_func(gf_gpu_list_free);
    ledger->entries = g_ptr_array_new_with_free_func(gf_entry_free);
    ledger->notices = gf_strings_new();

    GError *failure = NULL;
    if (!(ledger->state = read_record(ledger, &gf_state_type, STATE, &failure)))
        ledger->state = gf_record_new(&gf_state_type);
    ledger->stored_mode = ledger->state->mode;
    ledger->stored_wanted = ledger->state->wanted;
    read_gpu_lists(ledger, &failure);
    read_entries(ledger, former, &failure);
    if (!failure)
        return g_steal_pointer(&ledger);
    g_propagate_error(error, failure);
    return NULL;
}

GfLedger *gf_ledger_read(GError **error)
{
    return gf_ledger_load(-1, NULL, error);
}

void gf_ledger_free(GfLedger *ledger)
{
    if (!ledger)
        return;
    gf_close(&ledger->job_locks);
    gf_close(&ledger->lock);
    gf_state_free(ledger->state);
    g_ptr_array_unref(ledger->gpu_lists);
    g_ptr_array_unref(ledger->entries);
    gf_log_free(ledger->log);
    g_ptr_array_unref(ledger->notices);
    g_free(ledger);
}

gboolean gf_ledger_claim(GfLedger *ledger, GfEntry *entry)
{
    if (entry->claimed)
        return TRUE;
    if (!gf_lock_byte(ledger->job_locks, entry->job, 0))
        return FALSE;
    if (entry->stamp != 0 && entry->stamp == gf_entry_stamp(entry)) {
        entry->stamp = 0;
        return entry->claimed = TRUE;
    }
    g_autoptr(GfEntry) present = gf_entry_read(entry->node, entry->job);
    /* A job that was requeued may be back already. */
    if (!present || gf_entry_start_time(present) != gf_entry_start_time(entry))
        return FALSE;
    GfEntry former = *entry;
    *entry = *present;
    *present = former;
    return entry->claimed = TRUE;
}

gboolean gf_ledger_claim_absent(GfLedger *ledger, const char *node, gint64 job)
{
    if (!gf_lock_byte(ledger->job_locks, job, 0))
        return FALSE;
    g_autoptr(GfEntry) present = gf_entry_read(node, job);
    return !present;
}

gboolean gf_ledger_save(GfLedger *ledger, GError **error)
{
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        if (entry->changed && entry->claimed)
            gf_entry_write(entry, NULL);
        entry->claimed = FALSE;
    }
    gf_unlock_bytes(ledger->job_locks);
    if (ledger->log_changed)
        ledger->log_changed =
            !gf_store_write(&gf_log_type, ledger->log, LOG, GF_READERS_NONE, NULL);

    GfState *state = ledger->state;
    if (state->changed)
        state->changed = !gf_store_write(&gf_state_type, state, STATE, GF_READERS_ALL, error);
    /* The kernel has the mode too, and an outdated file must not overrule it. */
    if (state->changed &&
        (state->mode != ledger->stored_mode || state->wanted != ledger->stored_wanted))
        gf_store_remove(STATE);
    return !state->changed;
}

GfEntry *gf_ledger_find(const GfLedger *ledger, const char *node, gint64 job)
{
    GF_FOREACH (GfEntry, entry, ledger->entries)
        if (entry->job == job && g_str_equal(entry->node, node))
            return entry;
    return NULL;
}

const GfGpuList *gf_ledger_gpu_list(const GfLedger *ledger, const char *node)
{
    GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists)
        if (g_str_equal(gpu_list->node, node))
            return gpu_list;
    return NULL;
}

const char *gf_ledger_slurm_conf(const GfLedger *ledger)
{
    return ledger->gpu_lists->len > 0 ? ((const GfGpuList *)ledger->gpu_lists->pdata[0])->conf
                                      : NULL;
}

void gf_ledger_export_slurm_conf(const GfLedger *ledger)
{
    if (gf_ledger_slurm_conf(ledger))
        g_setenv("SLURM_CONF", gf_ledger_slurm_conf(ledger), TRUE);
}

void gf_ledger_put_gpu_list(GfLedger *ledger, GfGpuList *gpu_list)
{
    g_ptr_array_remove(ledger->gpu_lists, (gpointer)gf_ledger_gpu_list(ledger, gpu_list->node));
    g_ptr_array_add(ledger->gpu_lists, gpu_list);
    gf_gpu_list_write(gpu_list);
}

void gf_ledger_stop_watching(GfLedger *ledger)
{
    GF_FOREACH (GfEntry, entry, ledger->entries) {
        if (entry->watched && gf_ledger_claim(ledger, entry)) {
            entry->watched = FALSE;
            entry->changed = TRUE;
        }
    }
}

void gf_ledger_drop(GfLedger *ledger, GfEntry *entry)
{
    gf_entry_remove(entry->node, entry->job);
    g_ptr_array_remove(ledger->entries, entry);
}

void gf_ledger_retire(GfLedger *ledger, GfEntry *entry)
{
    gf_entry_retire(entry);
    g_ptr_array_remove(ledger->entries, entry);
}

GfLog *gf_log_read(void)
{
    return gf_store_read(&gf_log_type, LOG, NULL);
}

GPtrArray *gf_ledger_events(GfLedger *ledger)
{
    if (!ledger->log && !(ledger->log = gf_log_read()))
        ledger->log = gf_record_new(&gf_log_type);
    return ledger->log->events;
}

gint64 gf_ledger_log_stamp(void)
{
    return gf_store_stamp(LOG);
}

void gf_ledger_log(GfLedger *ledger, const GfEvent *event)
{
    gf_events_add(gf_ledger_events(ledger), event, log_limits);
    ledger->log_changed = TRUE;
}

void gf_ledger_count(GfLedger *ledger, GfOutcome outcome, gint64 opens)
{
    if (outcome != GF_OUTCOME_DENIED && outcome != GF_OUTCOME_WOULD_DENY)
        return;
    gf_ledger_events(ledger);
    gint64 *total = outcome == GF_OUTCOME_DENIED ? &ledger->log->denied : &ledger->log->would_deny;
    *total = (guint32)(MAX(*total, 0) + opens);
    ledger->log_changed = TRUE;
}

void gf_ledger_notice(GfLedger *ledger, const char *format, ...)
{
    g_autoptr(GfEvent) event = gf_event_new(GF_OUTCOME_NOTICE);
    va_list arguments;
    va_start(arguments, format);
    event->text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    gf_strings_add_once(ledger->notices, event->text);
    gf_ledger_log(ledger, event);
}

void gf_log_name_users(GfAccounts *accounts, const GPtrArray *events)
{
    GF_FOREACH (GfEvent, event, events)
        if (event->uid != GF_UNKNOWN)
            gf_replace(&event->user, g_strdup(gf_accounts_user(accounts, event->uid)));
}
