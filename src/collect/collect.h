/* Fills snapshots: from this cluster and node, from a captured machine, or from files. */
#pragma once

#include "model/snapshot.h"

typedef struct {
    const char *const *paths; /* files and folders; NULL for none */
    const char *root;         /* a captured machine, or NULL */
    const char *release;      /* Slurm's, overriding what the inputs say; or NULL */
    guint timeout;            /* seconds for the controller, and again for NVML */
    gboolean allow_bpf;
    gboolean only_gpus; /* pass over the processes that hold none */
} GfRequest;

/*
 * One parsed snapshot for the cluster, and one for each saved snapshot among the paths. Only saved
 * ones have `settings`. The controller is contacted only if there are neither paths nor a root.
 */
GPtrArray *gf_collect(const GfRequest *request, GError **error);

/* This machine's Slurm files alone, parsed. `conf` is slurm.conf, or NULL to look for it. */
GfSnapshot *gf_collect_files(const char *conf);
/* Adds to that the machine's GPUs, without their holders. `node` is its name, or NULL. */
void gf_collect_hardware(GfSnapshot *snapshot, const char *node);

/* The part of gf_collect() which reads paths: into `cluster`, or into further snapshots in
 * `others`. */
gboolean gf_collect_paths(const GfRequest *request, GfSnapshot *cluster, GPtrArray *others,
                          GError **error);
