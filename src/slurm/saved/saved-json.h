/*
 * The JSON of scontrol and squeue, of sinfo up to 22.05, and of slurmrestd: nodes, jobs and
 * partitions, in each form from openapi/v0.0.36 to data_parser/v0.0.45.
 */
#pragma once

#include "slurm/saved/saved-merge.h"

#define GF_SAVED_JSON_MAX_BYTES (512 << 20)

/* Where the JSON in a text starts, if only a few lines such as a shell's prompt precede it. */
const char *gf_saved_json_find(const char *text);

/* The key of what such JSON, or its start, is about, such as "nodes" or "sinfo". NULL if none. */
char *gf_saved_json_subject(const char *json);

/* Whether it, or its start, has records that gf_saved_json_read() takes. */
gboolean gf_saved_json_recognize(const char *json);

/*
 * Reads the documents in `text`, one record at a time. Sets `rest` to the offset of what follows
 * them. Read nodes before jobs: only a node's record tells which CPUs a job's cores are.
 */
gboolean gf_saved_json_read(GfMerge *merge, const char *text, gsize *rest, GError **error);

/* One record each. NULL for an object that is none. */
GfNodeState *gf_saved_json_node(const json_t *object);
GfPartitionState *gf_saved_json_partition(const json_t *object);
GfJob *gf_saved_json_job(const json_t *object, const GfMerge *merge);
