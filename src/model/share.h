/* The share by which a node's GPUs are counted, and where it came from. */
#pragma once

#include "model/settings.h"

typedef enum {
    GF_SHARE_FROM_DEFAULT,
    GF_SHARE_FROM_SETTINGS,
    GF_SHARE_FROM_OPTION,
    GF_SHARE_FROM_PARTITION, /* DefCpuPerGPU or DefMemPerGPU */
    GF_SHARE_FROM_NODE,      /* which has less for each GPU than those give */
} GfShareSource;

typedef struct {
    GfShare share;
    GfShareSource cpus_from, memory_from;
} GfSourcedShare;

/* A share, and how many nodes have it. */
typedef struct {
    GfSourcedShare sourced;
    gint64 nodes;
} GfShareCount;
