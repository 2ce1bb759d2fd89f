/* Which job has which GPUs on this machine, and had them; and the fence's mode and log. */
#pragma once

#include "host/accounts.h"
#include "ledger/entries.h"
#include "ledger/store.h"
#include "model/node/fence-status.h"
#include "model/settings.h"

/* For this many seconds, the log counts repeats of an event in its first line. */
#define GF_LOG_WINDOW 60

/* What is kept from one start of the daemon, or one hook, to the next. */
typedef struct {
    GfMode mode;
    GfMode wanted;
    gboolean chosen;      /* a mode has been set since the machine booted */
    char *hindrance;      /* what keeps `mode` below `wanted` */
    gint64 pid_namespace; /* of whoever set the mode; a hook may be in a job's own */

    GfSettings *settings; /* gpufence.conf, when it was last read whole */
    GPtrArray *uids;      /* of its listed users */

    char *driver_mark; /* changes when a GPU or a driver comes or goes */
    GPtrArray *cards;  /* GfCard: all of the machine's, without IDX */
    GPtrArray *others; /* GfCardFile: render nodes of devices that are no GPU of ours */

    gboolean changed; /* never stored */
} GfState;
GF_DECLARE_RECORD(GfState, gf_state);

typedef struct {
    GPtrArray *events;
    gint64 denied, would_deny; /* all such opens, logged or not, modulo 2^32 */
} GfLog;
GF_DECLARE_RECORD(GfLog, gf_log);

typedef struct {
    int lock;        /* the node's; -1 if it was only read */
    int job_locks;   /* has those of the jobs that were claimed */
    guint32 read_at; /* gf_ledger_clock(), before any entry was read */
    GfState *state;
    GfMode stored_mode, stored_wanted;
    GPtrArray *gpu_lists; /* one for each slurmd */
    GPtrArray *entries;
    GfLog *log; /* NULL until it is needed, as it may be long */
    gboolean log_changed;
    GPtrArray *notices; /* the text of each that was added since the ledger was opened */
} GfLedger;

/*
 * Takes the node's lock, unless that is -1, and reads. With the lock, a damaged file is removed,
 * with a notice. `former` may have the entries of an earlier ledger. It is emptied, and those whose
 * files have not changed are not parsed again.
 */
GfLedger *gf_ledger_load(int lock, GPtrArray *former, GError **error);
/* Reads, without the lock, as much as the caller may. */
GfLedger *gf_ledger_read(GError **error);
void gf_ledger_free(GfLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfLedger, gf_ledger_free)

/* Changes whenever the state, a GPU list or an entry does. */
gint64 gf_ledger_stamp(void);

/* Milliseconds, modulo 2^32. */
guint32 gf_ledger_clock(void);

/*
 * An entry may be changed only after this, which takes its job's lock and brings it up to date.
 * FALSE if a hook has the lock, or the entry has gone: a later turn must do the work.
 */
gboolean gf_ledger_claim(GfLedger *ledger, GfEntry *entry);
/* The same for a job that had no entry when the ledger was read. FALSE if it has one now. */
gboolean gf_ledger_claim_absent(GfLedger *ledger, const char *node, gint64 job);

/*
 * Writes what has changed, as far as the disk allows, and gives up the claims. FALSE if the state
 * could not be written.
 */
gboolean gf_ledger_save(GfLedger *ledger, GError **error);

GfEntry *gf_ledger_find(const GfLedger *ledger, const char *node, gint64 job);
const GfGpuList *gf_ledger_gpu_list(const GfLedger *ledger, const char *node);
/* The slurm.conf that slurmd reads, or NULL if none has said. */
const char *gf_ledger_slurm_conf(const GfLedger *ledger);
/* Makes it the one by which this process asks the controller. */
void gf_ledger_export_slurm_conf(const GfLedger *ledger);
/* Takes the GPU list, in place of that node's former one. */
void gf_ledger_put_gpu_list(GfLedger *ledger, GfGpuList *gpu_list);

/* Notes in each entry that some of its visitors may be missing. */
void gf_ledger_stop_watching(GfLedger *ledger);
/* Removes and frees a claimed entry. */
void gf_ledger_drop(GfLedger *ledger, GfEntry *entry);
/* The same, by gf_entry_retire(). */
void gf_ledger_retire(GfLedger *ledger, GfEntry *entry);

/* The log's events, oldest first. */
GPtrArray *gf_ledger_events(GfLedger *ledger);
/* The log, without the lock. NULL if it is not the caller's to read. */
GfLog *gf_log_read(void);
/* Changes whenever the log is written. */
gint64 gf_ledger_log_stamp(void);
void gf_ledger_log(GfLedger *ledger, const GfEvent *event);
/* Adds to the total of that outcome, if it has one. */
void gf_ledger_count(GfLedger *ledger, GfOutcome outcome, gint64 opens);
void gf_ledger_notice(GfLedger *ledger, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These need no lock. The first four give NULL if there is none. */
GfState *gf_state_read(GError **error);
GfState *gf_state_read_settings(GError **error); /* without the machine's devices */
GfGuardSettings *gf_guard_settings_read(void);
GfGpuList *gf_gpu_list_read(const char *node);
/* Whether the node is known to have no shards and no MPS. */
gboolean gf_gpu_list_gives_whole_gpus(const char *node);
void gf_gpu_list_write(const GfGpuList *gpu_list);

/* Fills in the `user` of each GfEvent. */
void gf_log_name_users(GfAccounts *accounts, const GPtrArray *events);
