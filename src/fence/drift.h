/* Finds jobs that ended with no epilog to say so, as when slurmd was down, or the plugin had gone.
 */
#pragma once

#include "fence/transaction.h"

typedef struct GfDrift GfDrift;

GfDrift *gf_drift_new(void);
void gf_drift_free(GfDrift *drift);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfDrift, gf_drift_free)

/*
 * Ends the jobs that were found to be over, and notes those with no step that are due a question.
 */
void gf_drift_inspect(GfDrift *drift, GfTransaction *transaction);
/* Asks the controller about those. As that may take seconds, no transaction may be open. */
void gf_drift_ask(GfDrift *drift);

/* All of that at once, for a command. */
void gf_drift_repair(void);
