/* Whether a partition can safely give each core to two jobs, and the grace that it then needs. */
#pragma once

#include "model/config.h"
#include "model/settings.h"

typedef enum {
    GF_SHARING_UNSURE,      /* the files do not show enough */
    GF_SHARING_NO_GPUS,     /* some nodes have no GPU to win */
    GF_SHARING_WHOLE_NODES, /* the partition gives them */
    GF_SHARING_GANG,        /* jobs on one core are suspended in turn */
    GF_SHARING_PREEMPTION,  /* a job runs beside the one that it should have preempted */
    GF_SHARING_MEMORY,      /* only the cores kept jobs from running out of it */
    GF_SHARING_RESERVE,     /* the submit policy's, which stops */
    GF_SHARING_STACKED,     /* another FORCE partition books the same cores */
    GF_SHARING_SHUT_OUT,    /* another partition's jobs cannot be on a node with this one's */
    GF_SHARING_UNEVEN,      /* the plugin cannot tell by what to weigh a job */
} GfSharingHarmKind;

#define GF_SHARING_UNEVEN_WHY                                                                      \
    "Slurm's cgroups can slow a wide job among busy, narrow ones far more than twofold"
#define GF_SHARING_CONFINE_CORES                                                                   \
    "set ConstrainCores=yes in cgroup.conf, and task/cgroup in TaskPlugin"

typedef struct {
    GfSharingHarmKind kind;
    char *why;                /* a clause, in lower case, that does not name the partition */
    const char *cure;         /* what would remove this harm and keep the sharing; likewise */
    const GfPair *pair;       /* the setting that is the cause, or NULL */
    const GfPartition *other; /* the first of the partitions that overlap, or NULL */
    GPtrArray *nodes;         /* names: where `other` overlaps; else NULL */
} GfSharingHarm;

/*
 * Each GfSharingHarm that OverSubscribe=FORCE:2 does in the partition, or would do: at most one of
 * a kind. Empty if sharing is safe. They borrow from `config`. `settings` may be NULL.
 */
GPtrArray *gf_sharing_harms(const GfConfig *config, const GfSettings *settings,
                            const GfPartition *partition);

/*
 * Whether each job is in a cgroup with a CPU weight, which Slurm leaves the same for all.
 * `cgroup_version` is the node's, or GF_UNKNOWN.
 */
GfYesNo gf_sharing_has_weights(const GfConfig *config, gint64 cgroup_version);

/* The most minutes that Slurm takes for OverTimeLimit. */
#define GF_SHARING_MAX_GRACE 65533

/*
 * The OverTimeLimit, in minutes, with which a job that takes twice its limit is not killed. Where
 * the partition has no MaxTime, that holds for limits up to its DefaultTime or a day.
 */
gint64 gf_sharing_grace(const GfPartition *partition);
