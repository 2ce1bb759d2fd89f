#include "programs/gpufenced/journal.h"

#include "base/base.h"
#include "base/moment.h"
#include "base/text.h"
#include "host/accounts.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

void gf_journal_say(int priority, const char *text)
{
    g_autofree char *printable = gf_text_printable(text);
    if (g_log_writer_is_journald(STDERR_FILENO))
        (void)fprintf(stderr, "<%d>%s\n", priority, printable);
    else
        (void)fprintf(stderr, "gpufenced: %s\n", printable);
}

GPtrArray *gf_journal_take(GfJournal *journal, GfLedger *ledger)
{
    GPtrArray *taken = g_ptr_array_new_with_free_func(gf_event_free);
    gint64 now = gf_now(), stamp = gf_ledger_log_stamp();
    if (!ledger->log && stamp == journal->log_stamp && (!journal->due || now < journal->due))
        return taken;
    *journal = (GfJournal){.log_stamp = stamp};

    GF_FOREACH (GfEvent, event, gf_ledger_events(ledger)) {
        gint64 complete = event->time + GF_LOG_WINDOW;
        if (event->reported == event->count)
            continue;
        if (event->reported > 0 && now < complete) {
            journal->due = journal->due ? MIN(journal->due, complete) : complete;
            continue;
        }
        g_ptr_array_add(taken, gf_record_copy(&gf_event_type, event));
        event->reported = event->count;
        ledger->log_changed = TRUE;
    }
    return taken;
}

void gf_journal_print(const GPtrArray *events)
{
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    gf_log_name_users(accounts, events);
    GF_FOREACH (const GfEvent, event, events) {
        g_autofree char *line = gf_event_describe(event);
        gf_journal_say(event->outcome == GF_OUTCOME_NOTICE ? LOG_WARNING : LOG_NOTICE, line);
    }
}

void gf_journal_say_ready(void)
{
    static const char ready[] = "READY=1";
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || strlen(path) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, strlen(path));
    if (*path == '@')
        *address.sun_path = '\0';
    int channel = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    (void)sendto(channel, ready, strlen(ready), 0, (const struct sockaddr *)&address,
                 (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(channel);
}
