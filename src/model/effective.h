/* The settings in effect: what the files say, else the default of the site's Slurm release. */
#pragma once

#include "model/config.h"

/* Whether TaskPlugin loads task/cgroup, on which each Constrain* key depends. */
GfYesNo gf_effective_task_cgroup(const GfConfig *config);
/* A value of TaskPlugin, which may be NULL, changed so that it does. */
char *gf_effective_with_task_cgroup(const char *plugins);

/* Whether ProctrackType is proctrack/cgroup. */
GfYesNo gf_effective_proctrack_cgroup(const GfConfig *config);

/* A boolean of cgroup.conf whose default is no. */
GfYesNo gf_effective_cgroup_flag(const GfConfig *config, const char *key);

/* CgroupPlugin=disabled, or NULL. */
const GfPair *gf_effective_cgroups_disabled(const GfConfig *config);

/* Whether a Constrain* key is set, and all else that it needs is too. */
GfYesNo gf_effective_constrains(const GfConfig *config, const char *key);

/* Whether the scheduler counts memory when it puts several jobs on a node. */
GfYesNo gf_effective_schedules_memory(const GfConfig *config);

/* Whether SelectType is select/linear, as it was by default until 23.11. */
GfYesNo gf_effective_selects_linear(const GfConfig *config);

/* Whether PreemptMode has GANG. */
gboolean gf_effective_has_gang(const GfConfig *config);

/* Whether GresTypes lists `name`. */
GfYesNo gf_effective_manages(const GfConfig *config, const char *name);

/* Whether there may be nodes that slurm.conf does not declare: it sets MaxNodeCount, or has none.
 */
gboolean gf_effective_allows_dynamic(const GfConfig *config);

typedef struct {
    const char *name;
    GfRelease since;
} GfAutodetect;

/* Ends with a NULL name. */
extern const GfAutodetect gf_autodetect_methods[];
/* The method that a release takes an AutoDetect value for. NULL for off, or one that it lacks. */
const GfAutodetect *gf_autodetect_find(const char *value, GfRelease release);

/* The AutoDetect setting for a node with these gres.conf records, or NULL. */
const GfPair *gf_effective_autodetect_pair(const GfConfig *config, const GPtrArray *records);
/* The AutoDetect value, in lower case, for a node with these gres.conf records. NULL if off. */
const char *gf_effective_autodetect(const GfConfig *config, const GPtrArray *records);

/* The first gres.conf line whose Cores= are too few for RestrictedCoresPerGPU=`per_gpu`, or NULL.
 */
const GfGresRecord *gf_effective_unserved_gpus(const GfNodeGroup *group, gint64 per_gpu);

/* The SchedulerParameters to add where cores are kept for GPUs, as a comma list; or NULL. */
const char *gf_effective_lacks_backfill_limits(const GfConfig *config);

/* Of an item of JobSubmitPlugins, in either of Slurm's spellings; and of the whole list. */
gboolean gf_effective_is_our_submit_plugin(const char *item);
gboolean gf_effective_has_our_submit_plugin(const GfConfig *config);
gboolean gf_effective_has_other_submit_plugin(const GfConfig *config);

/* Whether a line's Gres= may be on a NodeName=DEFAULT line, in a part of slurm.conf that is
 * missing. */
gboolean gf_effective_lacks_gres(const GfConfig *config, const GfNodeSpec *spec);
