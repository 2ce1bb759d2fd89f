/* Reads sbatch's command line as sbatch does: with the script's #SBATCH lines and SBATCH_*. */
#pragma once

#include "model/request.h"

typedef struct {
    GPtrArray *components; /* GfJobRequest: several for a heterogeneous job */
    GStringChunk *strings;
} GfSbatch;

/* `arguments` start after the program's name. The requests have no user. */
GfSbatch *gf_sbatch_read(char **arguments, GError **error);
void gf_sbatch_free(GfSbatch *sbatch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfSbatch, gf_sbatch_free)
