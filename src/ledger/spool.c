#include "ledger/spool.h"

#include "base/base.h"
#include "ledger/store.h"

#include <unistd.h>

void gf_spool_add(const GfEvent *event)
{
    g_autofree char *name =
        g_strdup_printf("spool/%" PRId64 "-%d.json", g_get_real_time(), getpid());
    gf_store_write(&gf_event_type, event, name, GF_READERS_NONE, NULL);
}

void gf_spool_notice(const char *text)
{
    g_autoptr(GfEvent) event = gf_event_new(GF_OUTCOME_NOTICE);
    event->text = g_strdup(text);
    gf_spool_add(event);
}

GPtrArray *gf_spool_take(void)
{
    GPtrArray *events = g_ptr_array_new_with_free_func(gf_event_free);
    g_autoptr(GPtrArray) names = gf_store_list("spool");
    GF_FOREACH (const char, name, names) {
        GfEvent *event = gf_store_read(&gf_event_type, name, NULL);
        if (event)
            g_ptr_array_add(events, event);
        gf_store_remove(name);
    }
    return events;
}
