/* What the controller says of nodes and jobs, live or in saved output. */
#pragma once

#include "model/ask.h"

typedef struct {
    char *name;
    char *release;      /* of its slurmd */
    char *hostname;     /* NodeHostName, or NULL */
    char *state;        /* as scontrol spells it: "IDLE+DRAIN+DYNAMIC_NORM". NULL if unknown */
    gboolean available; /* it is not down, drained, invalid or powered off */
    char *reason;       /* the first line of Reason, without who set it and when; or NULL */
    char *features;     /* AvailableFeatures, with commas between them; or NULL */
    GPtrArray *partitions;
    gint64 sockets, cores_per_socket, threads_per_core;
    gint64 cpus, cpus_allocated;     /* without those set aside for the system */
    gint64 memory, memory_allocated; /* MiB, likewise */
    char *gres;
    char *gres_used;      /* with device indexes, where Slurm has them; NULL if unknown */
    char *gres_allocated; /* the counts in AllocTRES; NULL if the site does not account for GRES */
    gint64 owner;         /* the one user whose jobs it takes for now; known only live */
    char *mcs_label;      /* likewise, the one label; or NULL */
} GfNodeState;
GF_DECLARE_RECORD(GfNodeState, gf_node_state);

/* Known only from saved output. Each text is NULL, and each number GF_UNKNOWN, unless it is set. */
typedef struct {
    char *name, *nodes, *state, *qos;
    char *over_subscribe, *select_parameters; /* as slurm.conf spells them */
    gboolean is_default, exclusive_user, exclusive_topo;
    gboolean tells_gpu_defaults; /* JSON leaves out the next two, even where they are set */
    gint64 cpus_per_gpu, memory_per_gpu, memory_per_cpu, memory_per_node; /* the defaults; MiB */
    gint64 max_memory_per_cpu, max_memory_per_node;
} GfPartitionState;
GF_DECLARE_RECORD(GfPartitionState, gf_partition_state);

/* What a job has on each of some nodes. */
typedef struct {
    char *nodes;
    gint64 cpus, memory;
    char *cpu_ids, *core_ids; /* Slurm's abstract numbers: scontrol gives one, libslurm the other */
    char *gres;
    gboolean exact; /* FALSE: an even share of the job's totals, or its request */
} GfAllocation;
GF_DECLARE_RECORD(GfAllocation, gf_allocation);

typedef enum {
    GF_JOB_PENDING,
    GF_JOB_RUNNING,
    GF_JOB_SUSPENDED,
    GF_JOB_COMPLETING,
    GF_JOB_ENDED,
    GF_JOB_UNKNOWN, /* saved records of it disagree */
} GfJobState;

typedef struct {
    gint64 id;
    gint64 uid;
    char *user;
    char *partition, *account, *qos, *reservation; /* each NULL if unknown */
    GfJobState state;
    gint64 started;         /* in seconds since 1970; known only from the live controller */
    gint64 ends;            /* likewise, by its time limit; unknown if it has none */
    gboolean shares_cores;  /* it may, by its own wish or its partition's; known only live */
    gboolean was_suspended; /* ever; known only where one node was asked about */
    GPtrArray *allocations;
    GfAsk *ask; /* NULL unless it is pending or active, and named a number of GPUs */
} GfJob;
GF_DECLARE_RECORD(GfJob, gf_job);

typedef struct {
    gboolean from_text; /* saved output, which users' own text can imitate */
    char *release;
    char *plugin_dir;
    gboolean has_nodes, has_jobs;
    gboolean jobs_hidden; /* by PrivateData, or left out as ambiguous */
    GPtrArray *nodes;
    GPtrArray *jobs;
    GPtrArray *partitions; /* GfPartitionState */
} GfCluster;
GF_DECLARE_RECORD(GfCluster, gf_cluster);

/* Sets `state`, in upper case, and `available`. `state` may be NULL. */
void gf_node_state_set(GfNodeState *node, const char *state);
/* Whether the node's state has one of these words, which commas separate. */
gboolean gf_node_state_has(const GfNodeState *node, const char *words);

/* Whether it is down, drained, failing or invalid, and so gets no job until someone resumes it. */
gboolean gf_node_state_is_out_of_service(const GfNodeState *node);
/* Whether the controller may have refused its slurmd's last report. Before 21.08, no flag says so.
 */
gboolean gf_node_state_may_be_invalid(const GfNodeState *node);
/* Whether its slurmd detects GPUs of which gres.conf says nothing: a dynamic one from 26.05. NULL
 * does not. */
gboolean gf_node_state_detects_gpus(const GfNodeState *node);
/* The GPUs that the controller is configured with. An invalid node's Gres may show fewer. */
gint64 gf_node_state_expected_gpus(const GfNodeState *node);

/* Whether Slurm keeps the job's GPUs for it: it is running or suspended. */
gboolean gf_job_is_active(const GfJob *job);

/* "job 1204 (alice)" */
char *gf_job_describe(const GfJob *job);

/* Fails if the jobs' host lists are invalid, or too long in all to index. */
gboolean gf_cluster_check_size(const GfCluster *cluster, GError **error);

/* One job on one node. */
typedef struct {
    const GfJob *job;
    const GfAllocation *allocation;
    const GPtrArray *gres; /* GfGres */
} GfJobOnNode;

/* Look-ups in a cluster, which may be NULL and must outlive the index. */
typedef struct GfClusterIndex GfClusterIndex;

GfClusterIndex *gf_cluster_index_new(const GfCluster *cluster);
void gf_cluster_index_free(GfClusterIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfClusterIndex, gf_cluster_index_free)

const GfNodeState *gf_cluster_node(const GfClusterIndex *index, const char *name);
const GfJob *gf_cluster_job(const GfClusterIndex *index, gint64 id);
/* The GfJobOnNode of each active job on a node. Never NULL. */
const GPtrArray *gf_cluster_jobs_on_node(const GfClusterIndex *index, const char *node);
/* Whether an active job has more GPUs, over all its nodes, than it asked for. */
gboolean gf_cluster_has_surplus(const GfClusterIndex *index, const GfJob *job);
/* The name of each node that has a record or an active job. */
const GPtrArray *gf_cluster_node_names(const GfClusterIndex *index);

/* Whether the job has a GPU on that node, whole or in part. */
gboolean gf_job_on_node_has_gpu(const GfJobOnNode *job_on_node);
/* Whether it has shards or MPS. */
gboolean gf_job_on_node_has_parts(const GfJobOnNode *job_on_node);
/*
 * Whether `later` was given a GPU whole of which `earlier` had a part already, or the reverse. Of
 * two that started in the same second the whole one is the later, as that is Slurm's known defect.
 */
gboolean gf_job_on_node_intrudes(const GfJobOnNode *later, const GfJobOnNode *earlier);
