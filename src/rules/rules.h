/* The table of rules, and the audit that runs them. Nothing here does any I/O. */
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
} GfNeeds;

typedef struct {
    const char *name; /* stable: sites' scripts and gpufence.conf use it */
    void (*run)(GfCheck *check);
    guint needs;
    const char *summary;
    const char *story; /* what goes wrong, and how the rule tells */
    const char *fix;
} GfRule;

/* Ends with a NULL name. */
extern const GfRule gf_rules[];

const GfRule *gf_rule_find(const char *name);
GPtrArray *gf_rule_names(void);

/* Runs every rule on each parsed snapshot. The snapshots must outlive the audit. */
GfAudit *gf_audit_run(const GPtrArray *snapshots);
