/* One node's, job's or partition's record in saved scontrol output, as a list of words. */
#pragma once

#include "model/cluster.h"

typedef enum {
    GF_SAVED_NODE,
    GF_SAVED_JOB,
    GF_SAVED_PARTITION,
} GfSavedKind;

/* The record's first word is PartitionName=. */
GfPartitionState *gf_saved_partition_parse(char **words);

/* `words` end with NULL. The record's first word is NodeName=. `text` is the record as saved. */
GfNodeState *gf_saved_node_parse(char **words, const char *text);

/* Which of the keys that scontrol prints for every job are among `words`, as a bit set. */
guint gf_saved_job_keys(char **words);

/*
 * The record's first word is JobId=. NULL unless exactly one stretch of it has all of `keys`,
 * each once: anything else may be a user's text posing as fields.
 */
GfJob *gf_saved_job_parse(char **words, guint keys);

/* From JobState, as scontrol and squeue spell it. */
GfJobState gf_saved_job_state(const char *state);

/* A job from its true `fields`, which start with UserId=, and the `tail` after them. Or NULL. */
GfJob *gf_saved_job_read(gint64 id, char **fields, char **tail);

/* The value if `word` is key=value, else NULL. */
const char *gf_saved_match(const char *word, const char *key);

/* The value of the first word with this key. NULL if there is none, or it is "(null)". */
const char *gf_saved_find(char **words, const char *key);
gboolean gf_saved_has(char **words, const char *key);
