#include "model/expected.h"

#include <string.h>

#define NOBODY_UID 65534
#define KERNEL_NAME_LENGTH 15

/* Where a program is expected, besides under a system account outside jobs and containers. */
enum {
    IN_CONTAINER = 1 << 0,
    IN_JOB_AS_ROOT = 1 << 1,
    FOR_USERS = 1 << 2,         /* outside jobs, so long as it does not compute */
    COMPUTES_FOR_JOBS = 1 << 3, /* MPS runs as the job's user, outside the job */
};

typedef struct {
    const char *name;
    guint where;
} Program;

static const Program programs[] = {
    {"nvidia-persistenced", 0},
    {"nv-fabricmanager", 0},
    {"nvidia-imex", 0},
    {"nvidia-powerd", 0},
    {"nvidia-gridd", 0},
    {"nvidia-vgpud", 0},
    {"nvidia-vgpu-mgr", 0},
    {"nvidia-cuda-mps-control", COMPUTES_FOR_JOBS},
    {"nvidia-cuda-mps-server", COMPUTES_FOR_JOBS},
    {"nv-hostengine", IN_CONTAINER},
    {"dcgm-exporter", IN_CONTAINER},
    {"nvidia_gpu_exporter", IN_CONTAINER},
    {"ceems_exporter", 0},
    {"rdcd", 0},
    {"xpumd", IN_CONTAINER},
    {"nvidia-smi", FOR_USERS},
    {"nvtop", FOR_USERS},
    {"amd-smi", FOR_USERS},
    {"rocm-smi", FOR_USERS},
    {"xpu-smi", FOR_USERS},
    {"gpufence", FOR_USERS},
    {"slurmd", 0},
    {"slurmstepd", IN_JOB_AS_ROOT},
    {"Xorg", 0},
};

gboolean gf_uid_is_system(gint64 uid)
{
    return (uid >= 0 && uid < GF_FIRST_USER_UID) || uid == NOBODY_UID;
}

static const Program *find_program(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(programs); i++)
        if (g_str_equal(programs[i].name, name) ||
            (strlen(name) == KERNEL_NAME_LENGTH && g_str_has_prefix(programs[i].name, name)))
            return &programs[i];
    return NULL;
}

gboolean gf_expected_name(const char *name)
{
    return find_program(name) != NULL;
}

static gboolean is_listed_by_site(const GfSettings *settings, const GfProcess *process)
{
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
    const Program *program = find_program(process->executable);
    /* A monitor may be a script, whose executable is its interpreter. */
    if (!program && is_system && !process->container)
        program = find_program(process->command);
    if (!program)
        return FALSE;

    if (process->place == GF_PLACE_JOB)
        return (program->where & IN_JOB_AS_ROOT) && process->uid == 0 && !process->container;
    if (process->container)
        return (program->where & IN_CONTAINER) && is_system;
    if (is_system)
        return TRUE;
    return process->installed &&
           ((program->where & COMPUTES_FOR_JOBS) ||
            ((program->where & FOR_USERS) && hold->activity != GF_ACTIVITY_COMPUTES));
}
