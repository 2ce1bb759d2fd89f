/* One run of one job on one node, as the ledger has it. */
#pragma once

#include "ledger/types/event.h"
#include "ledger/types/gpu-list.h"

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
    gint64 since, until;       /* an ended job stays in the ledger while its cgroup lingers */
    gint64 since_ms, until_ms; /* past those seconds; the second is known only from an epilog */
    GPtrArray *cards;

    /* From its first step on. */
    char *cgroup;
    GfStanding standing;
    gboolean confined; /* by Slurm's own device filter */
    gboolean watched;  /* the fence has been up throughout, so `visitors` is whole */

    GPtrArray *denials;   /* GfEvent: its own processes', until it is told of them */
    gint64 told, told_ms; /* it has been told of those up to this moment */
    GPtrArray *visitors;  /* GfEvent: others', on its GPUs */
    gboolean sharers_noted, unfenced_reported, leftovers_reported;
    gboolean was_idle; /* one of its GPUs, at some time */
    gboolean has_stranded, told_of_stranding;

    /* Never stored. */
    gboolean changed; /* since it was read */
    gboolean claimed; /* see gf_ledger_claim() */
    gint64 stamp;     /* of the file that a ledger read it from; 0 once it has been claimed */
} GfEntry;
GF_DECLARE_RECORD(GfEntry, gf_entry);

gboolean gf_entry_has_ended(const GfEntry *entry);
/* Each sets `since`, `until` or `told`, with its milliseconds, to now. */
void gf_entry_begin(GfEntry *entry);
void gf_entry_end(GfEntry *entry);
void gf_entry_set_told(GfEntry *entry);
/* In milliseconds since 1970. The end of a running job is G_MAXINT64. */
gint64 gf_entry_start_time(const GfEntry *entry);
gint64 gf_entry_end_time(const GfEntry *entry);
gint64 gf_entry_told_time(const GfEntry *entry);
/* Whether opening that file touches one of the job's GPUs. */
gboolean gf_entry_has_gpu(const GfEntry *entry, const char *device);
/* Adds to `denials` or `visitors`, within their limits. */
void gf_entry_note(GfEntry *entry, GPtrArray *events, const GfEvent *event);
/* Adds to `visitors`, unless there is one like it. */
void gf_entry_note_once(GfEntry *entry, const GfEvent *event);
gboolean gf_entry_has_noted(const GfEntry *entry, const GfEvent *event);

/* Whether a holder uses the job's GPU, and the job has yet to be told so. */
gboolean gf_other_holder_is_untold(const GfEvent *holder);
gboolean gf_entry_has_untold_holder(const GfEntry *entry);
