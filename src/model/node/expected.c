#include "model/node/expected.h"

#include "base/base.h"

#include <string.h>

#define NOBODY_UID 65534
#define KERNEL_NAME_LENGTH 15

const GfProgram gf_programs[] = {
    {"nvidia-persistenced", 0},
    {"nv-fabricmanager", 0},
    {"nvidia-imex", 0},
    {"nvidia-powerd", 0},
    {"nvidia-gridd", 0},
    {"nvidia-vgpud", 0},
    {"nvidia-vgpu-mgr", 0},
    {"nvidia-cuda-mps-control", GF_COMPUTES_FOR_JOBS},
    {"nvidia-cuda-mps-server", GF_COMPUTES_FOR_JOBS},
    {"nv-hostengine", GF_IN_CONTAINER},
    /* `dcgmi diag` has nv-hostengine run nvvs as nvidia-dcgm, and nvvs runs the next four. */
    {"nvvs", 0},
    {"nvbandwidth", 0},
    {"BwChecker_11", 0},
    {"BwChecker_12", 0},
    {"BwChecker_13", 0},
    {"dcgm-exporter", GF_IN_CONTAINER},
    {"nvidia_gpu_exporter", GF_IN_CONTAINER},
    {"ceems_exporter", 0},
    {"rdcd", 0},
    {"xpumd", GF_IN_CONTAINER},
    {"nvidia-smi", GF_FOR_USERS | GF_IN_CONTAINER}, /* nvidia_gpu_exporter runs it */
    {"nvtop", GF_FOR_USERS},
    {"amd-smi", GF_FOR_USERS},
    {"rocm-smi", GF_FOR_USERS},
    {"xpu-smi", GF_FOR_USERS},
    {"gpufence", GF_FOR_USERS},
    {"gpufenced", 0},
    {"gpufence-watch", 0},
    {"slurmd", 0},
    {"slurmstepd", GF_IN_JOB_AS_ROOT},
    {"gpufence-hook", GF_IN_JOB_AS_ROOT},
    {"nvidia-container-cli", GF_FORKS_HELPERS},
    {"Xorg", 0},
    {0},
};

gboolean gf_uid_is_system(gint64 uid)
{
    return (uid >= 0 && uid < GF_FIRST_USER_UID) || uid == NOBODY_UID;
}

static const GfProgram *find_program(const char *name)
{
    for (size_t i = 0; name && gf_programs[i].name; i++)
        if (g_str_equal(gf_programs[i].name, name) ||
            (strlen(name) == KERNEL_NAME_LENGTH && g_str_has_prefix(gf_programs[i].name, name)))
            return &gf_programs[i];
    return NULL;
}

gboolean gf_expected_name(const char *name)
{
    return find_program(name) != NULL;
}

static gboolean is_listed_by_site(const GfSettings *settings, const GfProcess *process)
{
    GF_FOREACH (const char, cgroup, process->cgroups)
        if (gf_strings_contain(settings->expected_cgroups, cgroup))
            return TRUE;
    return gf_strings_contain(settings->expected_users, process->user) ||
           gf_strings_contain(settings->expected_units, process->unit) ||
           gf_strings_contain(settings->expected_containers, process->container_name);
}

gboolean gf_expected_holder(const GfSettings *settings, const GfProcess *process,
                            const GfHold *hold)
{
    if (process->place != GF_PLACE_JOB && is_listed_by_site(settings, process))
        return TRUE;

    gboolean is_system = gf_uid_is_system(process->uid);
    const GfProgram *program = find_program(process->executable);
    /* A monitor may be a script, whose executable is its interpreter. */
    if (!program && is_system && !process->container)
        program = find_program(process->command);
    if (!program)
        return FALSE;

    if (process->place == GF_PLACE_JOB)
        return (program->where & GF_IN_JOB_AS_ROOT) && process->uid == 0 && !process->container;
    gboolean is_disguised =
        (program->where & GF_FOR_USERS) && hold->activity == GF_ACTIVITY_COMPUTES;
    if (process->container)
        return (program->where & GF_IN_CONTAINER) && is_system && !is_disguised;
    if (is_system)
        return TRUE;
    return process->installed && (program->where & (GF_COMPUTES_FOR_JOBS | GF_FOR_USERS)) &&
           !is_disguised;
}
