/* Runs a command to its end, and captures what it prints. */
#pragma once

#include "base/base.h"

typedef struct {
    char *output;
    char *complaint;  /* the first line of its standard error, less any password; may be empty */
    int status;       /* as from waitpid() */
    gboolean is_late; /* it was killed at its deadline */
} GfCommandResult;

void gf_command_result_clear(GfCommandResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfCommandResult, gf_command_result_clear)

/* The first line, less any password. Slurm's later complaints follow from that one. */
char *gf_command_first_complaint(const char *complaints);

/* Fails only if the command cannot be started. A NULL `environment` is this process's. */
gboolean gf_command_run(const char *const *words, char **environment, GfCommandResult *result,
                        GError **error);

/* The same, with a deadline by g_get_monotonic_time(). */
gboolean gf_command_run_until(const char *const *words, char **environment, gint64 deadline,
                              GfCommandResult *result, GError **error);

/* The output of a command that must succeed. */
char *gf_command_output(const char *const *words, char **environment, GError **error);
