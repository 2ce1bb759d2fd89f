/* The result of an audit: findings with their evidence and fixes, and what could not be checked. */
#pragma once

#include "model/edits.h"

typedef enum {
    GF_SEVERITY_NOTE,
    GF_SEVERITY_WARNING,
    GF_SEVERITY_ERROR, /* isolation is broken now, or Slurm will refuse the files */
} GfSeverity;

extern const char *const gf_severity_names[];

/* A place in a file, or a fact under a label such as "hardware". */
typedef struct {
    GfSpan span;       /* its source is NULL for a fact */
    const char *label; /* NULL for a place */
    char *text;        /* the fact, or a remark on the place */
} GfEvidence;

typedef struct {
    const char *rule;
    GfSeverity severity;
    char *message;       /* with GF_NODES where the host list goes */
    GPtrArray *nodes;    /* names; repeats do no harm */
    GArray *jobs;        /* the jobs involved */
    GPtrArray *evidence; /* GfEvidence */
    GPtrArray *steps;    /* of the fix, in order */
    GPtrArray *edits;    /* GfEdit */

    gboolean needs_drain;  /* the fix kills the nodes' GPU jobs, */
    GArray *doomed_jobs;   /* of which these are known */
    gboolean is_dynamic;   /* the fix changes a dynamic node, which has no line in slurm.conf */
    gboolean needs_resume; /* the nodes stay out of service until they are resumed */

    GHashTable *seen; /* keeps folded findings from repeating themselves */
} GfFinding;

/* In a finding without nodes, it stands for the dynamic nodes that the files allow. */
#define GF_NODES "{nodes}"

typedef struct {
    const char *rule;
    char *reason;
} GfSkip;

typedef struct {
    gint64 nodes, gpu_nodes, gpus;
    GPtrArray *findings; /* the most severe first */
    GPtrArray *skipped;
    const GPtrArray *absences; /* GfAbsence, borrowed; NULL unless nodes were asked */
    guint answered;            /* how many of those did answer */
    guint silenced;            /* how many times a rule would have fired but for gpufence.conf */
} GfAudit;

GfFinding *gf_finding_new(const char *rule, GfSeverity severity, const char *message);
void gf_finding_free(GfFinding *finding);

/* A span in a source with a `label` becomes a fact under that label, and takes no edit. */
void gf_finding_quote(GfFinding *finding, GfSpan span, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* `label` must be a literal. */
void gf_finding_fact(GfFinding *finding, const char *label, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void gf_finding_step(GfFinding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void gf_finding_edit(GfFinding *finding, GfSpan span, const char *text);
/* An edit that removes a span, with its line unless that holds anything else. */
void gf_finding_drop(GfFinding *finding, GfSpan span);
/* An edit that adds a line after the one in which `span` ends. */
void gf_finding_add_line(GfFinding *finding, GfSpan span, const char *line);

/* The message, with the host list in place. */
char *gf_finding_message(const GfFinding *finding);
/* All the steps of the fix. If it kills jobs, the first says so and names them. */
GPtrArray *gf_finding_steps(const GfFinding *finding);

GfAudit *gf_audit_new(void);
void gf_audit_free(GfAudit *audit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfAudit, gf_audit_free)

guint gf_audit_count(const GfAudit *audit, GfSeverity severity);
