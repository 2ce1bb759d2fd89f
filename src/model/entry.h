/* One run of one job on one node, as the ledger has it. */
#pragma once

#include "model/event.h"
#include "model/roster.h"

/* A change of mode must not change which GPU is a running job's number 0. */
typedef enum {
    GF_STANDING_FOLLOWS_MODE,
    GF_STANDING_FENCED,   /* it was numbered behind the fence, and stays there until it ends */
    GF_STANDING_UNFENCED, /* it was numbered without the fence, which only watches it */
} GfStanding;
extern const char *const gf_standing_names[];

typedef struct {
    char *node;
    gint64 job, uid;
    char *user;
    gint64 since, until; /* an ended job stays in the ledger while its cgroup lingers */
    GPtrArray *cards;
    gboolean in_parts; /* the controller has said that it has shards or MPS, not whole GPUs */

    /* From its first step on. */
    char *cgroup;
    GfStanding standing;
    gboolean confined; /* by Slurm's own device filter */
    gboolean watched;  /* the fence has been up throughout, so `visitors` is whole */

    char *refusal;      /* why it may not run: it was given a GPU that another job has */
    gboolean requeued;  /* and the controller has taken it back */
    GPtrArray *waiters; /* the numbers of the jobs that were requeued for its sake */

    GPtrArray *denials;  /* GfEvent: its own processes' */
    GPtrArray *visitors; /* GfEvent: others', on its GPUs */
    gboolean leftovers_reported;

    gboolean changed; /* since it was read; never stored */
} GfEntry;
GF_DECLARE_RECORD(GfEntry, gf_entry);

gboolean gf_entry_has_ended(const GfEntry *entry);
/* Whether opening that file touches one of the job's GPUs. */
gboolean gf_entry_has_gpu(const GfEntry *entry, const char *device);
/* Adds to `denials` or `visitors`, within their limits. */
void gf_entry_note(GfEntry *entry, GPtrArray *events, const GfEvent *event);
