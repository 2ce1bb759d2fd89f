/* Everything that an audit saw. Rules read nothing else, so a saved one gives the same findings. */
#pragma once

#include "model/cluster.h"
#include "model/config.h"
#include "model/settings.h"

/*
 * Rises only when a release cannot read the old form as it stands. docs/snapshots.md has the rule.
 */
#define GF_SNAPSHOT_FORMAT 1

typedef enum {
    GF_ABSENT_NONSENSE,
    GF_ABSENT_DOWN,
    GF_ABSENT_SLOW,
    GF_ABSENT_NEWER,
    GF_ABSENT_FAILED,  /* gpufence is missing there, too old, or could not run */
    GF_ABSENT_OTHER,   /* its host is another node */
    GF_ABSENT_BUSY,    /* it has no room for a job */
    GF_ABSENT_DRAINED, /* or down, or powered off, so it takes no job */
    GF_ABSENT_REFUSED, /* Slurm did not take the job */
} GfAbsenceCause;
extern const char *const gf_absence_names[];

/* A node that was asked for its snapshot, and gave none. */
typedef struct {
    char *node;
    GfAbsenceCause cause;
    char *detail;
} GfAbsence;
GF_DECLARE_RECORD(GfAbsence, gf_absence);

typedef struct {
    char *written_by; /* gpufence's version */
    char *release;    /* Slurm's, if known */

    char *directory;        /* of slurm.conf */
    gboolean copies;        /* the files may be incomplete, and one host's versions */
    gboolean configless;    /* the files are slurmd's cache of the controller's */
    gboolean has_fake_gpus; /* fake_gpus.conf lies beside them */
    GPtrArray *sources;

    GfCluster *cluster;
    char *controller_failure; /* why `cluster` is NULL, if the controller was asked */
    GfMachine *machine;
    GfSettings *settings;
    GPtrArray *doubts; /* what the inputs left ambiguous, a sentence each */

    /* These are never stored. */
    GfConfig *config;       /* parsed from `sources` */
    gboolean is_own_folder; /* the files were named as copies are, but are this machine's own */
    GHashTable *pool;       /* which owns the sources, if they are shared: see source-pool.h */
    /* The NodeName lines of the dynamic nodes, where there is no `cluster` to write them from. */
    char *dynamic_lines;
    /* GfAbsence. Only a cluster snapshot has them: the snapshot that has the cluster for those
     * after it. */
    GPtrArray *absences;
} GfSnapshot;
GF_DECLARE_RECORD(GfSnapshot, gf_snapshot);

GfSnapshot *gf_snapshot_new(void);
void gf_snapshot_add_doubt(GfSnapshot *snapshot, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether an included file is absent from copies, which says nothing against the files. */
gboolean gf_snapshot_lacks_copy(const GfSnapshot *snapshot, const GfSource *included);

/* The name of each node that any of the evidence gives a GPU, borrowed. */
GPtrArray *gf_snapshot_gpu_nodes(const GfSnapshot *snapshot);

json_t *gf_snapshot_to_json(const GfSnapshot *snapshot);

/* Whether JSON text, perhaps cut short, claims to be a snapshot. */
gboolean gf_snapshot_recognize(const char *text);

/* The snapshot in JSON text, with `config` not yet parsed. */
GfSnapshot *gf_snapshot_parse(const char *text, GError **error);
GfSnapshot *gf_snapshot_from_json(const json_t *object, GError **error);
