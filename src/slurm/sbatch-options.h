/* sbatch's options, and what those that size a job make of its request. */
#pragma once

#include "model/request.h"

/* A table from an option's long name to its last value, or to "" if it has none. */
GHashTable *gf_sbatch_options_new(void);

/*
 * Adds the options at the start of `words`. Returns how many words they take, or -1 for an option
 * that sbatch does not have, or that lacks its value.
 */
int gf_sbatch_options_add(GHashTable *options, char **words, GError **error);
void gf_sbatch_options_add_environment(GHashTable *options);

/* Keeps the request's strings in `strings`. Fails for a value that sbatch would refuse. */
gboolean gf_sbatch_options_apply(GHashTable *options, GfJobRequest *request, GStringChunk *strings,
                                 GError **error);
