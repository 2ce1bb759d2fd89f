/* `docker cp` for a running container: the node's tar, as the user, in the container's cgroup. */
#pragma once

#include "ledger/types/lease.h"

typedef struct {
    const GfLease *lease;
    gint64 pid; /* of a process in the container */
    const char *path;
} GfCopy;

/* So that what this process writes is charged to the job, and it ends with the job. */
gboolean gf_copier_join_cgroup(const GfLease *lease, GError **error);

/* See gf_path_status(). These need root. */
json_t *gf_copier_stat(const GfCopy *copy, GError **error);

/*
 * Starts to write the path's archive to `stream`, or to unpack one from it there. Returns a
 * descriptor that has tar's complaints, and ends when tar does. No complaint means success.
 */
int gf_copier_start(const GfCopy *copy, gboolean inwards, int stream, GError **error);
