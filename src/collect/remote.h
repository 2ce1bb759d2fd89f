/* Runs gpufence on one other machine, by ssh or in a job. Threads may do so side by side. */
#pragma once

#include "host/unattended.h"
#include "model/cluster.h"

/* Exit codes that are not gpufence's own. */
#define GF_REMOTE_JOB_REFUSED 69
#define GF_REMOTE_JOB_BUSY 75 /* it did not start in time, and has left the queue */
#define GF_REMOTE_KILLED 137  /* it ran past its time there */
#define GF_REMOTE_SSH_FAILED 255

/*
 * A script for sh that runs gpufence with `arguments`, which are quoted, for `seconds` at most: the
 * one on that machine's PATH, or else this copy, on a file system that the two machines share.
 */
char *gf_remote_script(const char *arguments, guint seconds);

/* `options` are for ssh, or NULL. Fails only if ssh cannot be started. */
gboolean gf_remote_ssh(const char *host, const char *script, const char *const *options,
                       guint seconds, GfUnattended *result, GError **error);

/* A job of one task. */
typedef struct {
    const GfNodeState *node;
    const char *name;
    const char *partition;      /* NULL for any of the node's */
    const char *request;        /* one more option for srun, or NULL */
    const char *const *options; /* the user's, which overrule these; or NULL */
    guint wait, start, seconds; /* for how long it may queue, then start, and then run */
} GfRemoteJob;

/* Fails only if srun cannot be started. */
gboolean gf_remote_srun(const GfRemoteJob *job, const char *script, GfUnattended *result,
                        GError **error);
