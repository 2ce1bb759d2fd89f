/*
 * Runs Slurm's commands for one question, under one deadline. They print users' text unquoted, so
 * each question has a random mark that no user can know: squeue ends each field with it, and
 * scontrol starts each time with it. It travels in the environment, which others cannot read.
 */
#pragma once

#include "host/command.h"

typedef struct {
    char *mark;
    char **environment;
    guint timeout;        /* in seconds */
    gint64 deadline;      /* by g_get_monotonic_time() */
    gboolean has_details; /* before 24.11, a job's details crash a scontrol that sees no nodes */
} GfSlurmClient;

/* This process's environment, less what makes a command filter, reformat or ask another cluster. */
char **gf_slurm_environment(void);

/* `began` is when the question was first put, by g_get_monotonic_time(). */
void gf_slurm_client_init(GfSlurmClient *client, guint timeout, gint64 began);
void gf_slurm_client_clear(GfSlurmClient *client);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfSlurmClient, gf_slurm_client_clear)

/* Fails unless the controller answers a small question in time. The rest then has longer. */
gboolean gf_slurm_client_reach(GfSlurmClient *client, GError **error);

/* Fails if the command cannot be started, or passes the deadline. */
gboolean gf_slurm_client_run(const GfSlurmClient *client, const char *const *words,
                             GfCommandResult *result, GError **error);
/* The output of a command that has run. NULL, with its complaint, if it failed. */
char *gf_slurm_client_take_output(const char *command, GfCommandResult *result, GError **error);
/* Both. */
char *gf_slurm_client_output(const GfSlurmClient *client, const char *const *words, GError **error);
