/* What `gpufence setup` would change on a machine, and what is to be done afterwards. */
#pragma once

#include "model/snapshot.h"
#include "setup/draft.h"

typedef enum {
    GF_LEVEL_LOOK,
    GF_LEVEL_WATCH,
    GF_LEVEL_ENFORCE,
} GfSetupLevel;
extern const char *const gf_level_names[];

typedef enum {
    GF_PART_FENCE,
    GF_PART_SUBMIT,
    GF_PART_RESERVE, /* it also goes with the submit plugin */
    GF_PART_DOCKER,
    GF_PART_DEVICES,
    GF_PART_CORES, /* it is not in the record */
    GF_PART_COUNT,
} GfPart;
extern const char *const gf_part_names[];

typedef struct {
    GfSetupLevel level;
    const char *root;  /* "" for this machine; else absolute, and free of links */
    const char *nodes; /* a host list, or NULL for the whole cluster */
    const char *only;  /* a comma list of parts, or NULL for all */
    gboolean docker;   /* turn the guard on */
    gboolean is_local; /* ready this machine for its files' removal, and touch no other machine */

    /* The partition whose cores are to be shared, or for GF_LEVEL_LOOK not; else NULL. */
    const char *partition;
    gint64 grace;    /* its OverTimeLimit, in minutes; GF_UNKNOWN to choose one */
    gboolean forces; /* shorten its grace, though that kills jobs */
} GfSetupChoice;

typedef struct {
    char *where, *what;
} GfStep;

typedef struct {
    GfSetupChoice choice;
    GfSnapshot *snapshot; /* borrowed. Slurm's files in it follow the drafts */
    GPtrArray *drafts;
    GfDraft *record;  /* one of those; it is no part of the patch */
    GPtrArray *steps; /* GfStep, in order */
    GPtrArray *notes;
    gboolean waits;      /* some change is put off, as a note says */
    gboolean is_partial; /* and that makes the run a failure */
} GfPlan;

/* The snapshot must have a machine, and for a level above look its settings. Nothing is written. */
GfPlan *gf_plan_make(const GfSetupChoice *choice, GfSnapshot *snapshot, GError **error);
void gf_plan_free(GfPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfPlan, gf_plan_free)

/* A file's path as the machine itself spells it. NULL if a link has led out of its root. */
const char *gf_plan_name(const GfPlan *plan, const GfDraft *draft);
/* Whether the file is slurmd's or sackd's copy of the controller's, which is never written. */
gboolean gf_plan_is_cached(const GfDraft *draft);

/* Keeps backups, and writes every file whole or none at all. Sets `backup` if it makes a folder. */
gboolean gf_plan_write(const GfPlan *plan, char **backup, GError **error);

/* `applied` says that gf_plan_write() has run. */
void gf_plan_text(GString *out, const GfPlan *plan, gboolean applied, const char *backup);
json_t *gf_plan_json(const GfPlan *plan, gboolean applied, const char *backup);
