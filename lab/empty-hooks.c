/* A SPANK plugin that does nothing in the hooks that the fence needs: Slurm's own cost for them. */
#include <slurm/slurm.h>
#include <slurm/spank.h>

SPANK_PLUGIN(empty, 1)

// NOLINTBEGIN(misc-unused-parameters): Slurm fixes these signatures.
#pragma GCC diagnostic ignored "-Wunused-parameter"

int slurm_spank_job_prolog(spank_t spank, int count, char **arguments)
{
    return ESPANK_SUCCESS;
}

int slurm_spank_task_post_fork(spank_t spank, int count, char **arguments)
{
    return ESPANK_SUCCESS;
}

int slurm_spank_job_epilog(spank_t spank, int count, char **arguments)
{
    return ESPANK_SUCCESS;
}
// NOLINTEND(misc-unused-parameters)
