/* Reads plugstack.conf, and what it includes, for the lines that concern the SPANK plugin. */
#pragma once

#include "model/snapshot.h"

#define GF_SPANK_PLUGIN "spank_gpufence.so"
/* Where a site that starts with a few nodes names the plugin, on those nodes alone. */
#define GF_NODE_PLUGSTACK "/etc/gpufence/plugstack.conf"
/* A configless slurmctld waits a minute for each included file that it lacks, but not for this. */
#define GF_NODE_PLUGSTACK_PATTERN "/etc/gpufence/*plugstack.conf"

typedef enum {
    GF_STACK_OPTIONAL,
    GF_STACK_REQUIRED,
    GF_STACK_UNREADABLE,    /* it names the plugin, in a way that Slurm cannot read */
    GF_STACK_INCLUDES_NODE, /* it includes GF_NODE_PLUGSTACK */
} GfStackLineKind;

typedef struct {
    GfStackLineKind kind;
    char *file;
    guint number;
    char *text;   /* without its comment */
    char *target; /* its second word */
} GfStackLine;

typedef struct {
    char *path;
    GPtrArray *lines; /* GfStackLine */
    char *failure;    /* why one of the files could not be read, or NULL */
} GfPlugstack;

/* The snapshot must have a slurm.conf. Paths of files start with `root`; targets are as typed. */
GfPlugstack *gf_plugstack_read(const GfSnapshot *snapshot, const char *root);
void gf_plugstack_free(GfPlugstack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfPlugstack, gf_plugstack_free)
