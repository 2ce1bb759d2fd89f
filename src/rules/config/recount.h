/* Edits that raise nodes' GPU counts in slurm.conf, splitting a line that other nodes share. */
#pragma once

#include "model/config.h"
#include "model/finding.h"

/* All changes to one NodeName line must be made together, so they are gathered first. */
typedef struct GfRecount GfRecount;

GfRecount *gf_recount_new(void);
void gf_recount_free(GfRecount *recount);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfRecount, gf_recount_free)

/* A Gres= value, which may be NULL, with more GPUs of a type. The rest keeps its spelling. */
char *gf_recount_raise(const char *gres, const char *type, gint64 count);

/* Plans to give a node a new Gres= value, as part of a finding's fix. */
void gf_recount_plan(GfRecount *recount, const GfNodeSpec *spec, const char *node, const char *gres,
                     GfFinding *finding);

/* Adds the edits to the findings. */
void gf_recount_finish(const GfRecount *recount);
