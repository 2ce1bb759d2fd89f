/* The verbs of gpufence-slurm, and what they share. */
#pragma once

/* Keeps job numbers working where Slurm 26.05 takes a struct. */
#define SLURM_BACKWARD_COMPAT

#include <glib.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define slurm_free_ctl_conf slurm_free_conf
#endif

G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_info_msg_t, slurm_free_job_info_msg)

/* Print JSON: of all nodes and jobs; of these jobs, or with none, of all. */
gboolean gf_verb_cluster(const GArray *jobs, GError **error);
gboolean gf_verb_jobs(const GArray *jobs, GError **error);
/*
 * Sends the first job back to the queue until the others end, and prints "requeued"; if it can be.
 */
gboolean gf_verb_requeue(const GArray *jobs, GError **error);
/* If the first job is back in the queue, lets the others stop waiting for it. */
gboolean gf_verb_release(const GArray *jobs, GError **error);
gboolean gf_verb_cancel(const GArray *jobs, GError **error);

/* The process ends once `times` its timeout has passed from now. */
void gf_renew_deadline(guint times);
/* Sets `error` from libslurm's errno, and returns FALSE. */
gboolean gf_fail_in_slurm(GError **error);
/* Points `job` into `message`, or at NULL if the controller has no such job. */
gboolean gf_load_job(gint64 id, job_info_msg_t **message, const slurm_job_info_t **job,
                     GError **error);
