/* What `srun --gres=gpu:1` gets in each partition, for the rules on defaults. */
#pragma once

#include "rules/check.h"

/* The nodes of one NodeName line that are in a partition. */
typedef struct {
    const GfNodeSpec *spec;
    gint64 gpus; /* of each */
    GPtrArray *names;
    GHashTable *reported; /* the messages that have named them all */
} GfMembers;

/* Partitions of ALL nodes have the same members, which this keeps. */
GHashTable *gf_members_cache_new(void);
/* A partition's GfMembers, those without GPUs too. */
const GPtrArray *gf_members_of(GHashTable *cache, const GfPartition *partition);
/* Reports on them, as gf_check_report() does. */
GfFinding *gf_members_report(GfCheck *check, const GfMembers *members, GfSeverity severity,
                             const char *message);

typedef struct {
    gint64 cpus, memory; /* that it holds; its memory is 0 where that is not counted */
    const GfPair *cpus_by, *memory_by; /* the settings that give it those; each may be NULL */
    gint64 cpu_room;                   /* the CPUs that the partition's jobs may have there */

    /* If it cannot start: the setting at fault, and what the job needs beyond what is there. */
    const GfPair *misfit;
    const GfPair *limit; /* NULL if the node itself is too small */
    gint64 needs, has;
    const char *unit;
} GfPlainJob;

GfPlainJob gf_plain_job(const GfConfig *config, const GfPartition *partition,
                        const GfMembers *members);

/* Whether the scheduler counts memory in a partition. */
GfYesNo gf_plain_job_counts_memory(const GfConfig *config, const GfPartition *partition);

/* Whether the rules can go on. Skips the rule if a part of slurm.conf is missing. */
gboolean gf_plain_job_is_known(GfCheck *check);

/* Adds the step and the edit that give a partition a default memory which fits all its nodes. */
void gf_plain_job_add_default(GfFinding *finding, const GfConfig *config,
                              const GfPartition *partition, const GPtrArray *all_members);
/* The same for `pair`, which is its DefMemPerGPU or DefCpuPerGPU. */
void gf_plain_job_lower_per_gpu(GfFinding *finding, const GfPartition *partition,
                                const GPtrArray *all_members, const GfPair *pair);

/* Whether the line has a pair that could not be read, so that the node's size is in doubt. */
gboolean gf_plain_job_has_refused_pair(const GfNodeSpec *spec);
