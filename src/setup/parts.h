/* The parts that can be enabled, and what they use of the plan. */
#pragma once

#include "setup/record.h"

/* `enable` and `disable` change drafts, and `advise` adds the steps that must follow. */
typedef struct {
    gboolean (*enable)(GfPlan *plan, GError **error);
    gboolean (*disable)(GfPlan *plan, GError **error); /* after its record is undone; or NULL */
    void (*advise)(GfPlan *plan, gboolean changed);    /* or NULL */
    /* Whether its lines are to be left as they are; or NULL. */
    gboolean (*must_stay)(GfPlan *plan, const GfSetupRecord *record);
} GfPartActions;
extern const GfPartActions gf_fence_part, gf_submit_part, gf_reserve_part, gf_docker_part,
    gf_devices_part, gf_cores_part;

/* The draft of a file of the machine's, and of one of Slurm's that the snapshot has. */
GfDraft *gf_plan_open(GfPlan *plan, const char *path, GError **error);
GfDraft *gf_plan_open_source(GfPlan *plan, const GfSource *source, GError **error);
/* Makes edits of the snapshot's files, and parses them again: all of its former spans are void. */
gboolean gf_plan_edit(GfPlan *plan, const GPtrArray *edits, GError **error);

/* Whether this machine is among the nodes that are asked for. */
gboolean gf_plan_is_for_this_node(const GfPlan *plan);
/* Whether the files that other machines may read too, which are Slurm's, must keep their lines. */
gboolean gf_plan_spares_shared(const GfPlan *plan);
gboolean gf_plan_is_on_controller(const GfPlan *plan);
/* Whether the controller hands its files to slurmd. */
gboolean gf_plan_is_configless(const GfPlan *plan);
/* Those nodes, for a step: "each GPU node" unless some are named. */
const char *gf_plan_nodes(const GfPlan *plan);
char *gf_plan_controllers(const GfPlan *plan);

/* Neither repeats itself. */
void gf_plan_step(GfPlan *plan, const char *where, const char *format, ...) G_GNUC_PRINTF(3, 4);
void gf_plan_note(GfPlan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The steps that make slurmd on `nodes` read the changed files. */
void gf_plan_restart_slurmd(GfPlan *plan, const char *nodes);
/* The `advise` of a part that is in slurm.conf. */
void gf_plan_restart_slurm(GfPlan *plan, gboolean changed);

/* Sets a key of gpufence.conf, or for a NULL value removes it. All else stays as it is typed. */
gboolean gf_plan_set(GfPlan *plan, const char *group, const char *key, const char *value,
                     GError **error);
