/* Acting on a container's files with no more power than its own root has. For root. */
#pragma once

#include "ledger/types/user-map.h"

typedef struct {
    const GfCaller *caller;
    const GfUserMap *map; /* matters only with a namespace */
    int namespace;        /* -1 for a container that runs as the caller */
} GfIdentity;

/*
 * Becomes the image's user, for good, or exits. In a namespace, this process and a program of the
 * node's that it runs can read, write and give away any file of the caller's or the container's.
 */
void gf_identity_take(const GfIdentity *identity);

/* Fills the object `answer`, and may set `*descriptor`. */
typedef void (*GfIdentityTask)(gconstpointer data, json_t *answer, int *descriptor, GError **error);
/* Runs the task in a child with that identity. `descriptor` may be NULL; else it starts as -1. */
json_t *gf_identity_run(const GfIdentity *identity, GfIdentityTask task, gconstpointer data,
                        int *descriptor, GError **error);
