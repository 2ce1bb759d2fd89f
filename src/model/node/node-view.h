/* The machine's GPUs joined with Slurm's idea of them: whom each was given to, and who holds it. */
#pragma once

#include "model/node/idx-map.h"
#include "model/snapshot.h"

typedef enum {
    GF_VERDICT_UNKNOWN,
    GF_VERDICT_ENTITLED, /* Slurm gave its job this GPU */
    GF_VERDICT_EXPECTED, /* a monitor or driver daemon, or any holder of a card set aside */
    GF_VERDICT_TRESPASS,
    GF_VERDICT_ESCAPED,
    GF_VERDICT_LEFTOVER,
    GF_VERDICT_ONLY_HOLDS,    /* not its GPU, and it does not use it: NVML and ROCm open them all */
    GF_VERDICT_DOUBLE_BOOKED, /* Slurm gave its job this GPU, which another job had already */
} GfVerdict;

extern const char *const gf_verdict_names[];

typedef struct {
    const GfProcess *process;
    const GfHold *hold;
    GfVerdict verdict;
    const char *doubt; /* why the verdict is unknown; NULL if the job is merely ending */
} GfHolder;

typedef struct {
    const GfGpu *gpu;
    gint64 idx;
    gboolean managed; /* it, its MIG instances or the GPU that it is part of has an IDX */
    gboolean set_aside;
    GPtrArray *owners;         /* GfJob */
    GPtrArray *sibling_owners; /* the same, of other nodes whose slurmd shares this machine */
    GPtrArray *double_booked;  /* the owners that are not known to have come before a rival */
    GPtrArray *holders;        /* GfHolder */
} GfGpuUse;

typedef struct {
    const GfSnapshot *snapshot;
    const GfClusterIndex *index;
    const char *name;
    const GfNode *node;       /* NULL if the configuration lacks it */
    const GfNodeState *state; /* NULL without the controller */
    GPtrArray *declared;      /* GfGres */
    GPtrArray *records;       /* GfGresRecord */
    GfIdxMap *map;
    const char *map_doubt;    /* why `map` says nothing of what Slurm manages, or NULL */
    const char *owners_doubt; /* why `owners` may be wrong or incomplete, or NULL */
    GPtrArray *gpus;          /* GfGpuUse */
} GfNodeView;

/* The snapshot must have a machine. It and the index must outlive the view. */
GfNodeView *gf_node_view_new(const GfSnapshot *snapshot, const GfClusterIndex *index);
void gf_node_view_free(GfNodeView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfNodeView, gf_node_view_free)

/* Whether Slurm knows the machine as a node. */
gboolean gf_node_view_is_node(const GfNodeView *view);
gboolean gf_node_view_is_dynamic(const GfNodeView *view);
/* Whether it is certain which GPUs Slurm manages, and by which IDX. */
gboolean gf_node_view_knows_map(const GfNodeView *view);

/* The gres.conf records that a node takes, whether or not slurm.conf declares it. */
GPtrArray *gf_config_records_for(const GfConfig *config, const char *node);

/* "job 7 (alice), job 9 (bob)" */
char *gf_gpu_use_describe_owners(const GfGpuUse *use);
