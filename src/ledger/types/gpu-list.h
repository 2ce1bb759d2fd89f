/* A node's GPUs as its slurmd numbered them when it started, and the files that open each. */
#pragma once

#include "model/cluster.h"
#include "model/node/machine.h"

/* A device file. */
typedef struct {
    char *path;
    gint64 number;   /* major << 20 | minor, when the file was last there */
    gboolean is_drm; /* NVIDIA's, which is fenced only if the site asks */
} GfCardFile;
GF_DECLARE_RECORD(GfCardFile, gf_card_file);

/* A GPU or a MIG instance. Lists of these are in the order in which CUDA and its kin count them. */
typedef struct {
    GfGpu *gpu;
    gint64 idx;
    gboolean managed; /* it or one of its MIG instances has an IDX */
    GPtrArray *gates;
    gint64 shards; /* how many Slurm's files give it, where that is certain */
} GfCard;
GF_DECLARE_RECORD(GfCard, gf_card);

typedef struct {
    char *node;
    char *doubt;            /* why the IDX numbers are not to be relied on, or NULL */
    gboolean has_shares;    /* shards or MPS */
    gboolean is_mixed;      /* it has several kinds of GPU, of which a prolog is told only one */
    gboolean awaits_gres;   /* a dynamic node whose Gres only the controller can tell */
    gboolean has_no_epilog; /* under PrologFlags=RunInJob, Slurm runs none of a plugin's */
    GPtrArray *cards;
    char *conf; /* slurm.conf */
    char *gres_conf;
    gint64 gres_stamp; /* a hash of that file */
} GfGpuList;
GF_DECLARE_RECORD(GfGpuList, gf_gpu_list);

const GfCard *gf_cards_find(const GPtrArray *cards, const char *device);
gboolean gf_card_has_file(const GfCard *card, const char *path);
/* A machine with copies of these cards' GPUs, and nothing else. */
GfMachine *gf_cards_to_machine(const GPtrArray *cards);
/* The IDX of each GPU that the controller says a job has on the node. NULL if it does not say. */
GArray *gf_gpu_list_indexes_of_job(const GfGpuList *gpu_list, const GfClusterIndex *index,
                                   gint64 job);
/* Copies of the cards with these IDX numbers. NULL if one of them is not on the GPU list. */
GPtrArray *gf_gpu_list_pick(const GfGpuList *gpu_list, const GArray *indexes);
/* "/dev/nvidia[0,3]", or "no GPU". */
char *gf_cards_describe(const GPtrArray *cards);

/*
 * CUDA counts only the GPUs that it can open. Whether the numbers that Slurm exports to a job with
 * `cards` mean the same GPUs with the fence as without. `confined`: Slurm's own filter is on.
 */
gboolean gf_gpu_list_numbers_hold(const GfGpuList *gpu_list, const GPtrArray *cards,
                                  gboolean confined);
