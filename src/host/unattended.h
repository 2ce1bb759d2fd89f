/* Runs a command that can ask nobody anything, and that outlives neither its time nor its caller.
 */
#pragma once

#include "base/base.h"

typedef struct {
    GString *output, *complaints; /* what is over 128 MB is dropped */
    int exit_code;                /* as a shell has it: 128 and the signal's number, for a signal */
    gboolean is_late;             /* it was ended, at the deadline */
} GfUnattended;

void gf_unattended_clear(GfUnattended *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfUnattended, gf_unattended_clear)

/*
 * The command has no terminal and no input. It gets SIGTERM after `seconds` or when the calling
 * thread ends, and at the deadline SIGKILL follows. Fails only if it cannot be started.
 */
gboolean gf_unattended_run(const char *const *words, char **environment, guint seconds,
                           GfUnattended *result, GError **error);
