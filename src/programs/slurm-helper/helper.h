/* The verbs of gpufence-slurm, and what they share. */
#pragma once

/* Keeps job numbers working where Slurm 26.05 takes a struct. */
#define SLURM_BACKWARD_COMPAT

#include "model/cluster.h"

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define slurm_free_ctl_conf slurm_free_conf
#endif

G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_info_msg_t, slurm_free_job_info_msg)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(node_info_msg_t, slurm_free_node_info_msg)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(partition_info_msg_t, slurm_free_partition_info_msg)

/* Print JSON: of all nodes and jobs; of these jobs, or with none, of all. */
gboolean gf_verb_cluster(const GArray *jobs, GError **error);
gboolean gf_verb_jobs(const GArray *jobs, GError **error);
/* The same, of the node that $SLURMD_NODENAME names and of only these jobs. */
gboolean gf_verb_node(const GArray *jobs, GError **error);

/*
 * Prints the NodeName lines of the dynamic nodes and then a NUL, at once and whenever they change.
 * Ends when its output has no reader.
 */
gboolean gf_verb_watch_nodes(const GArray *none, GError **error);
/* What gf_verb_cluster() prints, as base/packed.h has it. */
gboolean gf_verb_packed(const GArray *none, GError **error);
/* JOB [TASK]: prints the GfQueueState of a job, or of a task of an array, as JSON. */
gboolean gf_verb_pending(const GArray *numbers, GError **error);

/* Prints the GresUsed of the node that $SLURMD_NODENAME names. */
gboolean gf_verb_gres_used(const GArray *none, GError **error);
/*
 * A job's rivals are the earlier jobs that have a part of a GPU that it has whole, or the reverse.
 * JOB: prints "whole" or "parts"; then, if it has rivals, one such node and their numbers.
 */
gboolean gf_verb_rivals(const GArray *jobs, GError **error);
/*
 * JOB SECONDS RIVAL...: gives a job that has waited so long its time back, and keeps its comment
 * true. Prints "waiting", "free" once the rivals have gone, or "ended" if the job itself has.
 */
gboolean gf_verb_wait(const GArray *numbers, GError **error);
/* JOB: prints "yes" or "yes no-requeue" if it can be requeued, and other nodes can take it now. */
gboolean gf_verb_movable(const GArray *jobs, GError **error);
/* JOB: sends it back to the queue. Its script must not have begun. */
gboolean gf_verb_requeue(const GArray *jobs, GError **error);
/*
 * JOB NO_REQUEUE: keeps a requeued job off the nodes that are no use to it, for as long as that
 * helps. If NO_REQUEUE is 1, it also makes sure that the job has that setting back.
 */
gboolean gf_verb_steer(const GArray *numbers, GError **error);
/* JOB: tells an interactive job if other nodes can take it now. Prints "later" if none can. */
gboolean gf_verb_advise(const GArray *jobs, GError **error);
/* JOB: the same, but cancels it where srun can start it again, and then prints "cancelled". */
gboolean gf_verb_restart(const GArray *jobs, GError **error);

/* JOB SECONDS: prints JSON of what may exempt it; {} unless it has run that long without a break.
 */
gboolean gf_verb_describe(const GArray *numbers, GError **error);
/* JOB: sends $GPUFENCE_MESSAGE to its terminal or its output, if it has either. */
gboolean gf_verb_tell(const GArray *jobs, GError **error);
/* JOB SECONDS: the same, and then cancels it. Fails unless it has run that long without a break. */
gboolean gf_verb_cancel(const GArray *numbers, GError **error);

/* The process ends once `times` its timeout has passed from now. */
void gf_renew_deadline(guint times);
/* Sets `error` from libslurm's errno, and returns FALSE. */
gboolean gf_fail_in_slurm(GError **error);
/* Points `job` into `message`, or at NULL if the controller has no such job. */
gboolean gf_load_job(gint64 id, job_info_msg_t **message, const slurm_job_info_t **job,
                     GError **error);
/* The job table of the whole cluster, or NULL. */
job_info_msg_t *gf_load_all_jobs(GError **error);
/* Sets what the cluster has of the controller's settings. `backfills` may be NULL. */
gboolean gf_load_settings(GfCluster *cluster, gboolean *backfills, GError **error);
/* After that, adds the nodes and jobs. Returns the job table, or NULL. */
job_info_msg_t *gf_load_records(GfCluster *cluster, GError **error);
/* Writes a record to standard output, as JSON. */
gboolean gf_print_record(const GfRecordType *type, gconstpointer record, GError **error);
/* What it asked for. NULL if it has ended, or named no number of GPUs. */
GfAsk *gf_job_ask(const slurm_job_info_t *info);
/* Whether a pending job waits for nothing but resources, or its turn. */
gboolean gf_job_is_ready(const slurm_job_info_t *job);
/* Whether a node in this state can be given jobs. */
gboolean gf_node_is_available(uint32_t state);
/* The GfGres that a job has on its node at this position. */
GPtrArray *gf_job_gres(const slurm_job_info_t *job, guint position);
/* Whether it has shards or MPS. */
gboolean gf_job_has_parts(const slurm_job_info_t *job);
/* Whether it has GPUs that Slurm will not hand to another job before it ends. */
gboolean gf_job_keeps_gpus(const slurm_job_info_t *job);

job_desc_msg_t gf_no_change(void);
gboolean gf_update_job(const slurm_job_info_t *job, const job_desc_msg_t *change, GError **error);
gboolean gf_cancel_job(const slurm_job_info_t *job, GError **error);
gboolean gf_requeue_job(const slurm_job_info_t *job, GError **error);
/*
 * Puts `text` in the job's AdminComment; or, if the site uses that, in an empty Comment. NULL takes
 * it out again. Returns whether the job now has the text.
 */
gboolean gf_comment_on_job(const slurm_job_info_t *job, const char *text);
