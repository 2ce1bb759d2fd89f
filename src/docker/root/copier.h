/* `docker cp` for a running container: the node's tar, as the user, in the container's cgroup. */
#pragma once

#include "model/lease.h"

typedef struct {
    const GfLease *lease;
    gint64 pid; /* of a process in the container */
    const char *path;
} GfCopy;

/* What the engine would put in X-Docker-Container-Path-Stat. These need root. */
json_t *gf_copier_stat(const GfCopy *copy, GError **error);

/*
 * Starts to write the path's archive to `stream`, or to unpack one from it there. Returns a
 * descriptor that has tar's complaints, and ends when tar does. No complaint means success.
 */
int gf_copier_start(const GfCopy *copy, gboolean inwards, int stream, GError **error);
