/*
 * Asks a GPU driver from a child process. A driver can hang for good on a failed card, and its
 * library can crash, start threads and keep GPUs open; all of that ends with the child.
 */
#pragma once

#include "model/node/machine.h"

#include <sys/types.h>

typedef struct {
    const char *name;
    void (*annotate)(GfMachine *machine); /* may add to GPUs and holds, but not add or drop one */
    pid_t stuck;                          /* a child that was killed, and had yet to end; or 0 */
} GfDriver;

/*
 * Takes over what the child found: the GPUs' names, and the holds' activity and memory. Fails, and
 * changes nothing, after `timeout` seconds; or at once while an earlier child is still stuck.
 */
gboolean gf_driver_call(GfDriver *driver, GfMachine *machine, guint timeout, GError **error);

/* Runs in the child, and returns an array. */
typedef json_t *(*GfQuestion)(gpointer data);
/* The same for any question, in place of the driver's `annotate`. Sets `records` to its answer. */
gboolean gf_driver_ask(GfDriver *driver, GfQuestion question, gpointer data, guint timeout,
                       json_t **records, GError **error);
