/*
 * Jobs, from the marked output of squeue and of `scontrol --details show job`: see client.h.
 * A job is a list of Key=value words, with scontrol's keys, that ends with NULL. A value may hold
 * any character, and a key that has no value is left out.
 */
#pragma once

#include "model/cluster.h"

/* For $SLURM_TIME_FORMAT and $SQUEUE_FORMAT2. */
char *gf_marked_time_format(const char *mark);
char *gf_marked_queue_format(const char *mark);

/* The jobs in squeue's output, in its order. NULL if it is not in that format. */
GPtrArray *gf_marked_jobs_parse(const char *text, const char *mark, GError **error);

/*
 * Adds to each job what only scontrol tells, from output that is later than squeue's. A job that
 * has ended in between gets its new state. A job gets nothing if it is uncertain which words are
 * true. Fails if the text has records without the mark.
 */
gboolean gf_marked_jobs_complete(GPtrArray *jobs, const char *text, const char *mark,
                                 GError **error);

/* The number under a key, or the first of a range. GF_UNKNOWN if Slurm has none. */
gint64 gf_marked_job_number(char **words, const char *key);
/* What the job waits for, by squeue's short name where it has one. */
char *gf_marked_job_reason(char **words);
/* Whether it is pending for nothing but resources, or its turn. */
gboolean gf_marked_job_is_ready(char **words);

/* The job's record, with an allocation for each of its nodes. */
GfJob *gf_marked_job_read(char **words);
