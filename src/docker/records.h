/*
 * What each user owns in the engine. It is kept here, as an image can set the engine's labels and
 * confuse its filters. Each user has a folder, with a file for each kind of object. Only root can
 * reach these folders by name; a connection gets a descriptor of its caller's alone.
 */
#pragma once

#include "base/json.h"

#include <sys/types.h>

#define GF_RECORDS_FOLDER "/var/lib/gpufence/docker"

/* The kinds that both root and the proxy read. */
#define GF_DISK_RECORDS "disk"
#define GF_IMAGE_RECORDS "images"

#define GF_RECORDS_SAME_GROUP ((gid_t)-1)

/* Makes the user's folder if it is missing, and lets `group` change it. Needs root. */
int gf_records_open(gint64 uid, gid_t group, GError **error);
/* The uids, as texts, of the users who have a folder. Needs root. */
GPtrArray *gf_records_list(void);

/* An object with the user's records of a kind, such as "volumes". It is empty if there are none. */
json_t *gf_records_read(int folder, const char *kind, GError **error);

/* A descriptor that holds one of the user's locks until it is closed; or -1. */
int gf_records_lock(int folder, const char *kind, gboolean waits, GError **error);

/* A change to the records of one kind. Nobody else changes them until it is freed. */
typedef struct {
    json_t *items; /* as gf_records_read() gives them */
    char *path;
    int lock;
} GfRecordsEdit;

/* Without `waits`, it fails if another change is under way. */
GfRecordsEdit *gf_records_edit(int folder, const char *kind, gboolean waits, GError **error);
/* Replaces the file whole, or not at all. */
gboolean gf_records_save(const GfRecordsEdit *edit, GError **error);
void gf_records_edit_free(GfRecordsEdit *edit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfRecordsEdit, gf_records_edit_free)
