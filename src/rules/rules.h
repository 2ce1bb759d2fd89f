/* The table of rules. Nothing here does any I/O. */
#pragma once

#include "model/finding.h"
#include "model/snapshot.h"

typedef struct GfCheck GfCheck;

/* Evidence without which a rule is skipped, and does not run. */
typedef enum {
    GF_NEEDS_SLURM_CONF = 1 << 0,
    GF_NEEDS_GRES_CONF = 1 << 1,
    GF_NEEDS_NODE = 1 << 2, /* a look at a machine that is one of Slurm's nodes */
    GF_NEEDS_CLUSTER = 1 << 3,
    /* These are only for a rule's `uses`. */
    GF_NEEDS_CGROUP_CONF = 1 << 4,
    GF_NEEDS_GPU_LIST = 1 << 5, /* the driver's, if a machine was looked at */
    GF_NEEDS_PEERS = 1 << 6,    /* a look at each GPU node */
} GfNeeds;

/* What a rule is run on, when there are snapshots of several nodes. */
typedef enum {
    GF_SCOPE_NODE,    /* each node, by its own snapshot if it has one */
    GF_SCOPE_RECORDS, /* the same, unless there is a cluster snapshot: then that alone */
    GF_SCOPE_FILES,   /* each version of Slurm's files; of gres.conf, if it needs or uses that */
    GF_SCOPE_PEERS,   /* all the machines together */
} GfScope;

typedef struct {
    const char *name; /* stable: sites' scripts and gpufence.conf use it */
    void (*run)(GfCheck *check);
    guint needs;
    guint uses; /* GfNeeds: files and lists without which it runs, but cannot pass */
    GfScope scope;
    gboolean never_drains; /* a node with its error still runs jobs, or is out of service already */
    const char *summary;
    const char *story; /* what goes wrong, and how the rule tells */
    const char *fix;
} GfRule;

/* Ends with a NULL name. */
extern const GfRule gf_rules[];

const GfRule *gf_rule_find(const char *name);
