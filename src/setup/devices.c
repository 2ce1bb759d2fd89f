/* Slurm's own device filter, which confines whatever the fence leaves to Slurm. */
#include "setup/parts.h"

#include "base/text.h"
#include "conf/readiness.h"
#include "conf/slurm/conf-reader.h"
#include "model/effective.h"
#include "setup/lists.h"
#include "setup/obstacles.h"

#include <string.h>

#define KEY "ConstrainDevices"

/* task/cgroup brings each of these to life. */
static const char *const other_keys[] = {"ConstrainCores", "ConstrainRAMSpace",
                                         "ConstrainSwapSpace", "ConstrainKmemSpace"};

static void set_key(const GfConfig *config, GPtrArray *edits, GfRole role, const char *key,
                    const char *value)
{
    const GfSource *source = config->files[role].source;
    const GfPair *pair = gf_config_find(config, role, key);
    g_autofree char *line = g_strconcat(key, "=", value, gf_source_newline(source), NULL);
    if (pair)
        gf_edits_set_value(edits, pair, value);
    else
        gf_edits_add(edits, gf_source_end(source), line);
}

static void keep_others_off(GfPlan *plan, GPtrArray *edits)
{
    const GfConfig *config = plan->snapshot->config;
    for (size_t i = 0; i < G_N_ELEMENTS(other_keys); i++) {
        if (gf_effective_cgroup_flag(config, other_keys[i]) != GF_YES)
            continue;
        set_key(config, edits, GF_ROLE_CGROUP, other_keys[i], "no");
        gf_plan_note(plan, "%s did nothing without task/cgroup. It is set to no, and so stays off.",
                     other_keys[i]);
    }
}

static void add_task_cgroup(const GfConfig *config, GPtrArray *edits)
{
    const char *present = gf_pair_value(gf_config_find(config, GF_ROLE_SLURM, "TaskPlugin"));
    g_autofree char *plugins = gf_effective_with_task_cgroup(present);
    set_key(config, edits, GF_ROLE_SLURM, "TaskPlugin", plugins);
}

/* Before 23.02 a step reads slurm.conf from disk, but gets cgroup.conf from slurmd's memory. */
static gboolean steps_would_mix_files(const GfSnapshot *snapshot)
{
    if (!snapshot->cluster || !gf_release_before(snapshot->config->release, GF_RELEASE(23, 2, 0)))
        return FALSE;
    GF_FOREACH (const GfJob, job, snapshot->cluster->jobs)
        if (gf_job_is_active(job))
            return TRUE;
    return FALSE;
}

/* The fence works without this part, so waiting is a failure only if the part was named. */
static void put_off(GfPlan *plan)
{
    plan->waits = TRUE;
    plan->is_partial |= plan->choice.only != NULL;
}

static gboolean wait_because(GfPlan *plan, const char *cause, const char *until)
{
    put_off(plan);
    gf_plan_note(plan, KEY "=yes must wait, as %s. %s: gpufence setup enforce --apply", cause,
                 until);
    return TRUE;
}

static gboolean turn_on(GfPlan *plan, GError **error)
{
    const GfConfig *config = plan->snapshot->config;
    gboolean lacks_plugin = gf_effective_task_cgroup(config) != GF_YES;
    g_autoptr(GPtrArray) edits = gf_edits_new();
    if (lacks_plugin)
        keep_others_off(plan, edits);
    if (edits->len > 0 && steps_would_mix_files(plan->snapshot))
        return wait_because(plan, "new steps would get the constraints that slurmd has read",
                            "Once every slurmd is restarted") &&
               gf_plan_edit(plan, edits, error);
    if (lacks_plugin)
        add_task_cgroup(config, edits);
    if (gf_effective_cgroup_flag(config, KEY) != GF_YES)
        set_key(config, edits, GF_ROLE_CGROUP, KEY, "yes");
    gf_plan_note(
        plan,
        "Restart slurmd at once. Until then Slurm hides GPUs by " KEY
        "=yes, but numbers them as before, so where the fence is not enforced yet, a GPU job that "
        "starts can miss its GPUs.");
    return gf_plan_edit(plan, edits, error);
}

static gboolean enable(GfPlan *plan, GError **error)
{
    const GfSnapshot *snapshot = plan->snapshot;
    if (plan->choice.level != GF_LEVEL_ENFORCE ||
        gf_effective_constrains(snapshot->config, KEY) == GF_YES)
        return TRUE;
    if (plan->choice.nodes) {
        gf_plan_note(plan, KEY "=yes is for the whole cluster, so --nodes leaves it out.");
        return TRUE;
    }
    if (!gf_readiness_check_cgroups(snapshot, error))
        return FALSE;
    if (snapshot->configless)
        return wait_because(plan, "cgroup.conf is the controller's", "There");
    if (!snapshot->config->files[GF_ROLE_CGROUP].complete)
        return wait_because(plan, "not all of cgroup.conf can be read", "As root");
    g_autofree char *obstacle = gf_obstacle_find(plan, TRUE);
    return obstacle ? wait_because(plan, obstacle, "Once every GPU job is fenced, or none runs")
                    : turn_on(plan, error);
}

/* Slurm's files as they would be without this part's changes. */
static GfSnapshot *try_undoing(GfPlan *plan, const GfSetupRecord *record)
{
    GfSnapshot *trial = gf_snapshot_new();
    trial->release = g_strdup(plan->snapshot->release);
    GF_FOREACH (const GfSource, source, plan->snapshot->sources) {
        GfDraft copy = {.source = gf_record_copy(&gf_source_type, source)};
        g_ptr_array_add(trial->sources, copy.source);
        const GfDraft *draft = gf_plan_open_source(plan, source, NULL);
        for (guint i = record->changes->len; draft && i-- > 0;) {
            const GfChange *change = record->changes->pdata[i];
            if (change->part == GF_PART_DEVICES &&
                g_strcmp0(change->path, gf_plan_name(plan, draft)) == 0)
                gf_change_undo(change, &copy);
        }
    }
    gf_conf_parse(trial, NULL);
    return trial;
}

static gboolean differ_in(const GfSnapshot *a, const GfSnapshot *b, const char *key)
{
    return gf_effective_constrains(a->config, key) != gf_effective_constrains(b->config, key);
}

static gboolean must_stay(GfPlan *plan, const GfSetupRecord *record)
{
    /* Nobody restarts slurmd for a package's removal, and the filter needs nothing of ours. */
    if (plan->choice.nodes || plan->choice.is_local)
        return TRUE;
    g_autoptr(GfSnapshot) trial = try_undoing(plan, record);
    for (size_t i = 0; i < G_N_ELEMENTS(other_keys); i++) {
        if (!differ_in(plan->snapshot, trial, other_keys[i]))
            continue;
        put_off(plan);
        gf_plan_note(plan,
                     KEY "=yes stays: the files have been edited since, and undoing it would "
                         "turn %s on or off too.",
                     other_keys[i]);
        return TRUE;
    }
    if (!differ_in(plan->snapshot, trial, KEY))
        return FALSE;
    g_autofree char *obstacle = gf_obstacle_find(plan, FALSE);
    if (!obstacle) {
        gf_plan_note(plan,
                     "Restart slurmd at once. Until then Slurm shows all GPUs, but numbers them as "
                     "under " KEY "=yes, so a GPU job that starts can miss its GPUs.");
        return FALSE;
    }
    put_off(plan);
    gf_plan_note(plan,
                 KEY "=yes stays, as %s. It needs nothing of gpufence's. To undo it, drain the "
                     "GPU nodes, and once they are idle: gpufence setup --remove --only devices",
                 obstacle);
    return TRUE;
}

static void advise(GfPlan *plan, gboolean changed)
{
    gboolean changes_slurm_conf = FALSE;
    GF_FOREACH (const GfSource, source, plan->snapshot->sources) {
        const GfDraft *draft = gf_plan_open_source(plan, source, NULL);
        changes_slurm_conf |= source->role == GF_ROLE_SLURM && draft && gf_draft_is_changed(draft);
    }
    if (changes_slurm_conf)
        gf_plan_restart_slurm(plan, changed);
    else if (changed)
        gf_plan_restart_slurmd(plan, gf_plan_nodes(plan));
}

/* Only the record tells these lines from the site's own, so there is nothing more to disable. */
const GfPartActions gf_devices_part = {enable, NULL, advise, must_stay};
