#include "host/steps.h"

#include "abi/places.h"
#include "base/numbers.h"
#include "host/cgroup-tree.h"
#include "host/cgroup.h"
#include "host/file.h"
#include "host/process.h"

#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "step_"

char *gf_step_find(const char *cgroups, const char *job_cgroup)
{
    g_autofree char *path = gf_cgroup_find(cgroups, gf_cgroups_are_legacy() ? "freezer" : NULL);
    g_autofree char *start = g_strconcat(job_cgroup, "/" PREFIX, NULL);
    if (!path || !g_str_has_prefix(path, start))
        return NULL;
    *strchrnul(path + strlen(start), '/') = '\0';
    return g_steal_pointer(&path);
}

gboolean gf_step_is_extern(const char *step)
{
    return g_str_has_suffix(step, "/" PREFIX "extern");
}

static gboolean has_step(const char *job_cgroup, const char *name)
{
    g_autofree char *step = g_strconcat(job_cgroup, "/" PREFIX, name, NULL);
    return gf_root_exists(gf_cgroups_job_mount(), step);
}

gboolean gf_steps_have_script(const char *job_cgroup)
{
    return has_step(job_cgroup, "batch") || has_step(job_cgroup, "interactive");
}

gboolean gf_steps_have_extern(const char *job_cgroup)
{
    return has_step(job_cgroup, "extern");
}

/* Under cgroup v1, Slurm before 23.11 gives the folder to the user, who could take the mark off. */
gboolean gf_step_mark(const char *step)
{
    g_autofree char *path = g_strconcat(gf_cgroups_job_mount(), step, NULL);
    struct stat status;
    return stat(path, &status) == 0 && (status.st_uid == 0 || chown(path, 0, 0) == 0) &&
           chmod(path, 0755 | GF_STEP_MARK) == 0;
}

/* Other than the extern step. */
static GPtrArray *list_steps(const char *job_cgroup, gboolean with_marked)
{
    GPtrArray *steps = gf_strings_new();
    g_autoptr(GPtrArray) names = gf_root_list(gf_cgroups_job_mount(), "%s", job_cgroup);
    GF_FOREACH (const char, name, names) {
        if (!g_str_has_prefix(name, PREFIX))
            continue;
        g_autofree char *step = g_build_filename(job_cgroup, name, NULL);
        g_autofree char *path = g_strconcat(gf_cgroups_job_mount(), step, NULL);
        struct stat status;
        if (!gf_step_is_extern(step) && stat(path, &status) == 0 &&
            (with_marked || !(status.st_mode & GF_STEP_MARK)))
            g_ptr_array_add(steps, g_steal_pointer(&step));
    }
    return steps;
}

gboolean gf_steps_mark_all(const char *job_cgroup)
{
    g_autoptr(GPtrArray) steps = list_steps(job_cgroup, FALSE);
    gboolean marked = TRUE;
    GF_FOREACH (const char, step, steps)
        marked &= gf_step_mark(step) || !gf_root_exists(gf_cgroups_job_mount(), step);
    return marked;
}

gboolean gf_process_is_task(const GfProcess *process)
{
    /* A user can name a command, so its file counts too. Debian's is slurmstepd-wlm. */
    const char *file = process->executable ? process->executable : process->command;
    gboolean is_stepd = g_str_equal(process->command, "slurmstepd") && strstr(file, "slurmstepd");
    gboolean is_hook = process->uid == 0 && g_str_has_prefix(process->command, "gpufence-");
    return process->container || (!is_stepd && !is_hook);
}

static gboolean has_task(const char *step)
{
    g_autoptr(GArray) pids = gf_cgroups_list_pids(step);
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GfProcess) process =
            gf_process_read(&gf_process_reader_bare, gf_numbers_at(pids, i));
        if (process && process->place == GF_PLACE_JOB && gf_process_is_task(process))
            return TRUE;
    }
    return FALSE;
}

gboolean gf_steps_have_task(const char *job_cgroup)
{
    g_autoptr(GPtrArray) steps = list_steps(job_cgroup, TRUE);
    GF_FOREACH (const char, step, steps)
        if (has_task(step))
            return TRUE;
    return FALSE;
}

gboolean gf_steps_have_unmarked_task(const char *job_cgroup)
{
    g_autoptr(GPtrArray) steps = list_steps(job_cgroup, FALSE), busy = g_ptr_array_new();
    GF_FOREACH (char, step, steps)
        if (has_task(step))
            g_ptr_array_add(busy, step);
    /* A step may have been marked, and begun, in the meantime. */
    g_autoptr(GPtrArray) again = busy->len > 0 ? list_steps(job_cgroup, FALSE) : NULL;
    GF_FOREACH (const char, step, busy)
        if (gf_strings_contain(again, step))
            return TRUE;
    return FALSE;
}
