/* The ledger's files: one record each, as versioned JSON, replaced whole or not at all. */
#pragma once

#include "abi/places.h"
#include "base/record.h"

#include <sys/types.h>

/* Rises only with a change that an older release would misread. */
#define GF_LEDGER_FORMAT 1

/* Besides root. Any other value is the uid of the one user who may read the file. */
enum {
    GF_READERS_NONE = -1,
    GF_READERS_ALL = -2,
};

/*
 * `name` is below the ledger's folder. Fails in G_FILE_ERROR if the file is absent or not ours to
 * read, in GF_STORE_TOO_NEW if a later release wrote it, and else in GF_ERROR.
 */
gpointer gf_store_read(const GfRecordType *type, const char *name, GError **error);
/*
 * The same, but leaves out that field and those after it, as parsing is a third of a hook's work.
 * No record before it may have a field of that name.
 */
gpointer gf_store_read_until(const GfRecordType *type, const char *name, const char *field,
                             GError **error);
gboolean gf_store_write(const GfRecordType *type, gconstpointer record, const char *name,
                        gint64 readers, GError **error);
/* The same, with these further bits in the file's mode. */
gboolean gf_store_write_marked(const GfRecordType *type, gconstpointer record, const char *name,
                               gint64 readers, mode_t mark, GError **error);
/* Changes whenever the file or folder does, and is no other's. 0 if there is none. */
gint64 gf_store_stamp(const char *name);
void gf_store_remove(const char *name);
void gf_store_move(const char *name, const char *new_name);
/* "FOLDER/FILE" for each record in a folder, in natural order. */
GPtrArray *gf_store_list(const char *folder);
/* Removes the first records of that list, once there are well over `keep`. */
void gf_store_prune(const char *folder, guint keep);

/*
 * These make the folders, and return a descriptor that holds the lock, or -1. They wait 5 s at
 * most. A job's entry, grant and leases change only under its own lock; all else, under the node's.
 */
int gf_store_lock_node(gboolean waits, GError **error);
int gf_store_lock_job(gint64 job, GError **error);
/* A descriptor for gf_lock_byte(), with no job locked yet. */
int gf_store_open_job_locks(GError **error);

typedef enum {
    GF_DAEMON_ABSENT,
    GF_DAEMON_RUNNING,
    GF_DAEMON_OUTDATED, /* not restarted since an upgrade: it changes jobs under the node's lock */
} GfDaemonKind;

/* Fails if there is a daemon already. */
gboolean gf_store_become_daemon(GError **error);
GfDaemonKind gf_store_find_daemon(void);

#define GF_STORE_TOO_NEW gf_store_too_new_quark()
GQuark gf_store_too_new_quark(void);
