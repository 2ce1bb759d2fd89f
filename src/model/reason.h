/* A node's Reason: which parts of it Slurm itself wrote, and what they say. */
#pragma once

#include "base/base.h"

typedef enum {
    /* The node is not what its lines say. */
    GF_FAULT_GRES_LOW,
    GF_FAULT_GRES_CHANGED, /* while jobs used it */
    GF_FAULT_GRES_TYPE,
    GF_FAULT_GRES_LINKS,
    GF_FAULT_GRES_UNREADABLE,
    GF_FAULT_CORES_LISTED,   /* Cores= is no whole socket */
    GF_FAULT_CORES_DETECTED, /* nor is the affinity that AutoDetect found */
    GF_FAULT_RESTRICTED_NO_GPU,
    GF_FAULT_RESTRICTED_NO_CORES,
    GF_FAULT_RESTRICTED_TOO_MANY,
    GF_FAULT_CPUS_LOW,
    GF_FAULT_CORE_SPEC,
    GF_FAULT_CORE_COUNT,
    GF_FAULT_MEMORY_LOW,
    GF_FAULT_DISK_LOW,
    GF_FAULT_FEATURES,
    GF_FAULT_DYNAMIC_LINE,
    /* Something went wrong on it. */
    GF_FAULT_SILENT,
    GF_FAULT_NO_ADDRESS,
    GF_FAULT_REBOOTED,
    GF_FAULT_NOT_BOOTED,
    GF_FAULT_KILL_FAILED,
    GF_FAULT_SCRIPT_FAILED,
    GF_FAULT_JOB_FAILED,
    GF_FAULT_SPOOL_FULL,
    GF_FAULT_COUNT,
} GfFaultKind;

typedef struct {
    GfFaultKind kind;
    char *gres, *type;    /* which GRES, such as "gpu", and its type; each may be NULL */
    gint64 found, wanted; /* what slurmd reported, and the controller expects; or GF_UNKNOWN */
    char *public_text;    /* Slurm's words, less the names of nodes and features */
} GfFault;

/*
 * The GfFault in a reason, which may be NULL. There are none if a person or a script wrote it, even
 * where Slurm has added to it, as the node then stays out of service for that one's sake.
 */
GPtrArray *gf_reason_parse(const char *reason);

/* A reason with the same faults, and no word but Slurm's own. */
char *gf_reason_anonymize(const char *reason);
