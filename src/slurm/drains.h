/* Reads why nodes are out of service, with sinfo. Callers set the deadline. */
#pragma once

#include "base/base.h"

typedef struct {
    char *reason;        /* NULL if it has none */
    gboolean is_drained; /* or draining */
    gboolean awaits_reboot;
} GfDrain;

/* From a node's name to its GfDrain: of that node, or for NULL of all that are in a partition. */
GHashTable *gf_drains_read(const char *node, GError **error);
