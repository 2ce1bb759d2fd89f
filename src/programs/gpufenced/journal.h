/* The daemon's output: standard error, which systemd takes into the journal; and its state. */
#pragma once

#include "ledger/ledger.h"

typedef struct {
    gint64 log_stamp; /* of the log's file, when it was last read */
    gint64 due;       /* when the earliest count of repeats is complete, or 0 */
} GfJournal;

/* One line, made printable. `priority` is one of syslog's. */
void gf_journal_say(int priority, const char *text);

/* The log's events that have not been passed on: each at once, and its repeats when they end. */
GPtrArray *gf_journal_take(GfJournal *journal, GfLedger *ledger);
/* Prints those. As a name or the reader may be slow, no transaction may be open. */
void gf_journal_print(const GPtrArray *events);

/* Tells systemd, if it is listening, that units ordered after this one may start. */
void gf_journal_say_ready(void);
