/* submit-rate COUNT: submits that many held jobs from one process, and prints microseconds each. */
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
#define ONE_GPU "gres/gpu:1"
#else
#define ONE_GPU "gres:gpu:1"
#endif

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

int main(int argc, char **argv)
{
    static char script[] = "#!/bin/sh\n", gres[] = ONE_GPU, folder[] = "/", path[] = "PATH=/bin";
    char *environment[] = {path, NULL};
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1)
        return EXIT_FAILURE;
    slurm_init(NULL);

    double start = now();
    for (long i = 0; i < count; i++) {
        job_desc_msg_t job;
        submit_response_msg_t *response;
        slurm_init_job_desc_msg(&job);
        job.script = script;
        job.work_dir = folder;
        job.environment = environment;
        job.env_size = 1;
        job.user_id = getuid();
        job.group_id = getgid();
        job.priority = 0;
        job.tres_per_node = gres;
        /* Half of them pass their share, and are charged under reserve. */
        job.min_cpus = job.pn_min_cpus = job.cpus_per_task = i % 2 ? 4 : 2;
        if (slurm_submit_batch_job(&job, &response) != SLURM_SUCCESS) {
            slurm_perror("submit-rate");
            return EXIT_FAILURE;
        }
        slurm_free_submit_response_response_msg(response);
    }
    printf("%.1f\n", (now() - start) / (double)count);
    return EXIT_SUCCESS;
}
