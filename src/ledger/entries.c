#include "ledger/entries.h"

#include "base/base.h"
#include "ledger/store.h"

#define ENDED "ended"
#define ENDED_KEPT 1000

static char *entry_name(const char *node, gint64 job)
{
    g_autofree char *escaped = g_uri_escape_string(node, NULL, FALSE);
    return g_strdup_printf("jobs/@%" PRId64 "@%s.json", job, escaped);
}

char *gf_entry_path(const GfEntry *entry)
{
    g_autofree char *name = entry_name(entry->node, entry->job);
    return g_build_filename(GF_LEDGER_FOLDER, name, NULL);
}

gint64 gf_entry_stamp(const GfEntry *entry)
{
    g_autofree char *name = entry_name(entry->node, entry->job);
    return gf_store_stamp(name);
}

GfEntry *gf_entry_read(const char *node, gint64 job)
{
    g_autofree char *name = entry_name(node, job);
    return gf_store_read(&gf_entry_type, name, NULL);
}

gboolean gf_entry_write(GfEntry *entry, GError **error)
{
    g_autofree char *name = entry_name(entry->node, entry->job);
    gboolean has_news = entry->denials->len > 0 || gf_entry_has_untold_holder(entry) ||
                        entry->was_idle || (entry->has_stranded && !entry->told_of_stranding);
    mode_t mark = has_news ? GF_NEWS_MARK : 0;
    entry->changed = !gf_store_write_marked(&gf_entry_type, entry, name, entry->uid, mark, error);
    return !entry->changed;
}

void gf_entry_remove(const char *node, gint64 job)
{
    g_autofree char *name = entry_name(node, job);
    gf_store_remove(name);
}

void gf_entry_retire(const GfEntry *entry)
{
    g_autofree char *name =
        g_strdup_printf(ENDED "/%" PRId64 "@%" PRId64 "@.json", g_get_real_time(), entry->job);
    if (entry->cards->len > 0)
        gf_store_write(&gf_entry_type, entry, name, entry->uid, NULL);
    gf_entry_remove(entry->node, entry->job);
}

void gf_entries_prune(void)
{
    gf_store_prune(ENDED, ENDED_KEPT);
}

GPtrArray *gf_entries_of_job(gint64 job, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(gf_entry_free);
    g_autofree char *mark = g_strdup_printf("@%" PRId64 "@", job);
    g_autoptr(GPtrArray) names = gf_store_list(ENDED);
    g_ptr_array_extend_and_steal(names, gf_store_list("jobs"));
    GF_FOREACH (const char, name, names) {
        if (!strstr(name, mark))
            continue;
        GfEntry *entry = gf_store_read(&gf_entry_type, name, error);
        if (!entry)
            return NULL;
        g_ptr_array_add(entries, entry);
    }
    return g_steal_pointer(&entries);
}

GPtrArray *gf_entries_retired_since(gint64 moment)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(gf_entry_free);
    g_autoptr(GPtrArray) names = gf_store_list(ENDED);
    GF_FOREACH (const char, name, names) {
        GfEntry *entry = g_ascii_strtoll(name + strlen(ENDED "/"), NULL, 10) >= moment
                             ? gf_store_read(&gf_entry_type, name, NULL)
                             : NULL;
        if (entry)
            g_ptr_array_add(entries, entry);
    }
    return entries;
}
