/* Fills snapshots: from this cluster and node, from a captured machine, or from files. */
#pragma once

#include "model/snapshot.h"

/*
 * Variables in which --nodes tells a node where the asker has slurm.conf and Slurm's plugins. A
 * login by ssh may have no other way to find a Slurm that the site built itself.
 */
#define GF_ASKERS_CONF "GPUFENCE_ASKERS_CONF"
#define GF_ASKERS_PLUGINS "GPUFENCE_ASKERS_PLUGINS"

/* What a look at this machine asks of the controller. */
typedef enum {
    GF_ASK_ALL,
    GF_ASK_OWN_JOBS, /* those with a cgroup here, and no node: cheap enough for all nodes at once */
    GF_ASK_NOTHING,
} GfAsking;

typedef struct {
    const char *const *paths; /* files and folders; NULL for none */
    const char *root;         /* a captured machine, or NULL */
    const char *release;      /* Slurm's, overriding what the inputs say; or NULL */
    guint timeout;            /* seconds for the controller, and again for NVML */
    gboolean allow_bpf;
    gboolean only_gpus;    /* pass over the processes that hold none */
    gboolean only_cluster; /* do not look at this machine at all */
    gboolean packed;       /* ask by gf_controller_query_packed() */
    gboolean unparsed;     /* saved snapshots share their files, and wait for gf_conf_parse() */
    GfAsking asking;
    GPtrArray *notices; /* gets a sentence for each path not read as given; may be NULL */
} GfCollectOptions;

/*
 * One parsed snapshot for the cluster, and one for each saved snapshot among the paths. Only saved
 * ones have `settings`. The controller is contacted only if there are neither paths nor a root.
 */
GPtrArray *gf_collect(const GfCollectOptions *request, GError **error);

/* This machine's Slurm files, parsed, and the controller's records; but not the machine. */
GfSnapshot *gf_collect_cluster(const GfCollectOptions *request, GError **error);
/* Sets `cluster`, or else `controller_failure`, in a snapshot of this machine's files. */
void gf_collect_records(GfSnapshot *snapshot, const GfCollectOptions *request);

/*
 * The part of gf_collect() which reads paths: into `cluster`, or into further snapshots in
 * `others`.
 */
gboolean gf_collect_paths(const GfCollectOptions *request, GfSnapshot *cluster, GPtrArray *others,
                          GError **error);
