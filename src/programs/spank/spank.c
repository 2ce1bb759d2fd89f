/*
 * spank_gpufence.so: tells gpufence-hook of each job's life, and acts on its answers.
 *
 * It is a guest in slurmd, slurmstepd and srun, so it uses libc alone. No hook ever fails: Slurm
 * would drain the node.
 */
#include "abi/hook.h"
#include "abi/places.h"
#include "programs/plugin/spawn.h"
#include "programs/spank/news.h"
#include "programs/spank/renumber.h"
#include "programs/spank/restart.h"
#include "programs/spank/waiting.h"

#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <slurm/slurm.h>
#include <slurm/spank.h>

SPANK_PLUGIN(gpufence, 1)

#define LIST_SIZE 1024
#define NUMBER_SIZE sizeof "-4294967295"

static const char *const gpu_variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                            "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};

/* The answer for this step. Its tasks are forked before it is asked for, so the page is shared. */
static char *step_answer;
static bool step_asked;
static uint32_t tasks_ended;
static bool has_failed;

/* The rest of the first line from `*at` on that starts with `word`. Moves `*at` past that line. */
static const char *next_line(const char **at, const char *word, int *length)
{
    while (*at && **at) {
        const char *line = *at, *end = strchr(line, '\n');
        *at = end + 1;
        if (strncmp(line, word, strlen(word)) == 0) {
            *length = (int)((size_t)(end - line) - strlen(word));
            return line + strlen(word);
        }
    }
    return NULL;
}

static bool has_line(const char *answer, const char *word)
{
    int length;
    return next_line(&answer, word, &length) != NULL;
}

/* Copies the text of the first line that starts with `word`. */
static bool copy_line(const char *answer, const char *word, char path[PATH_MAX])
{
    int length;
    const char *text = next_line(&answer, word, &length);
    return text && snprintf(path, PATH_MAX, "%.*s", length, text) > 0;
}

static void ask(spank_t spank, const char *verb, pid_t task, const char *booking, char *answer)
{
    uint32_t job = 0;
    uid_t uid = 0;
    char job_text[NUMBER_SIZE], uid_text[NUMBER_SIZE], task_text[NUMBER_SIZE];
    if (spank_context() != S_CTX_SLURMD) {
        spank_get_item(spank, S_JOB_ID, &job);
        spank_get_item(spank, S_JOB_UID, &uid);
    }
    (void)snprintf(uid_text, sizeof uid_text, "%u", uid);
    (void)snprintf(job_text, sizeof job_text, "%u", job);
    (void)snprintf(task_text, sizeof task_text, "%d", task);

    const char *failure =
        gf_spawn_hook((const char *[]){verb, job_text, uid_text, task_text, booking, NULL}, answer,
                      GF_ANSWER_SIZE);
    if (failure)
        slurm_info("gpufence: " GF_HOOK_PROGRAM " %s (%s, job %u)", failure, verb, job);
    int length;
    const char *text;
    for (const char *at = answer; (text = next_line(&at, GF_SAY_LOG, &length));)
        slurm_info("gpufence: %.*s", length, text);
    for (const char *at = answer; (text = next_line(&at, GF_SAY_TELL, &length));)
        slurm_spank_log("gpufence: %.*s", length, text);
}

/* Step 0 may be the one step of a plain srun. */
static const char *describe_end(spank_t spank)
{
    uint32_t step = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    if (step == SLURM_BATCH_SCRIPT || step == SLURM_INTERACTIVE_STEP)
        return GF_FINAL_STEP;
    return step == 0 ? GF_LAST_STEP : NULL;
}

static int notify(spank_t spank, const char *verb)
{
    bool is_end = strcmp(verb, "step-end") == 0;
    char *answer = malloc(GF_ANSWER_SIZE);
    if (answer)
        ask(spank, verb, is_end && has_failed ? GF_TASK_FAILED : 0,
            is_end ? describe_end(spank) : NULL, answer);
    free(answer);
    return ESPANK_SUCCESS;
}

/*
 * From 23.02 a step takes ConstrainDevices from the disk for its filter, but from slurmd for its
 * numbers. From an edit of cgroup.conf until slurmd's restart, a filtered step so has IDX too.
 */
static void renumber(spank_t spank)
{
    bool is_filtered = has_line(step_answer, GF_SAY_FILTERED);
    struct gf_visible visible = {0};
    int length;
    const char *text;
    for (const char *at = step_answer;
         visible.count < GF_MAX_JOB_GPUS && (text = next_line(&at, GF_SAY_GPU, &length));) {
        char *file, path[PATH_MAX];
        unsigned long idx = strtoul(text, &file, 10);
        (void)snprintf(path, sizeof path, "%.*s", length - (int)(file + 1 - text), file + 1);
        /* Where Slurm's own filter narrows a step or a task, its numbers count what is left. */
        if (access(path, R_OK) == 0 || errno != EPERM)
            visible.indexes[visible.count++] = idx;
        else if (!is_filtered)
            return;
    }
    for (size_t i = 0; i < sizeof gpu_variables / sizeof *gpu_variables; i++) {
        char before[LIST_SIZE], after[LIST_SIZE];
        if (spank_getenv(spank, gpu_variables[i], before, sizeof before) == ESPANK_SUCCESS &&
            (!is_filtered || gf_counts_past(&visible, before)) &&
            gf_renumber(&visible, before, after, sizeof after))
            spank_setenv(spank, gpu_variables[i], after, 1);
    }
}

/* A step gets both the mark and the new numbers, or neither. */
static void undo_half_answer(void)
{
    char cgroup[PATH_MAX];
    if (!copy_line(step_answer, GF_SAY_MARKING, cgroup) || has_line(step_answer, GF_SAY_MARKED))
        return;
    *step_answer = '\0';
    chmod(cgroup, 0755);
}

static void tell_first(spank_t spank)
{
    int length, task = 0;
    const char *text;
    spank_get_item(spank, S_TASK_ID, &task);
    for (const char *at = step_answer;
         task == 0 && (text = next_line(&at, GF_SAY_TELL_FIRST, &length));)
        dprintf(STDERR_FILENO, "gpufence: %.*s\n", length, text);
}

static void begin_waiting(void)
{
    int length;
    const char *at = step_answer, *wait = next_line(&at, GF_SAY_WAIT, &length);
    if (wait)
        gf_waiting_begin((pid_t)strtol(wait, NULL, 10));
}

static void wait_for_gpu(spank_t spank)
{
    int length;
    const char *at = step_answer, *wait = next_line(&at, GF_SAY_WAIT, &length);
    if (wait)
        gf_waiting_wait(spank, wait, length);
}

// NOLINTBEGIN(misc-unused-parameters): Slurm fixes these signatures.
#pragma GCC diagnostic ignored "-Wunused-parameter"

int slurm_spank_init(spank_t spank, int count, char **arguments)
{
    if (spank_context() == S_CTX_SLURMD)
        return notify(spank, "slurmd-start");
    if (spank_context() == S_CTX_REMOTE) {
        void *page =
            mmap(NULL, GF_ANSWER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        step_answer = page == MAP_FAILED ? NULL : page;
        gf_restart_take_offer(spank);
    }
    if (spank_context() == S_CTX_LOCAL && gf_waiting_is_needed(spank))
        gf_restart_offer();
    return ESPANK_SUCCESS;
}

int slurm_spank_job_prolog(spank_t spank, int count, char **arguments)
{
    return notify(spank, "prolog");
}

/* The tasks are in their cgroups, and wait for this to return. An extern step may have none. */
int slurm_spank_task_post_fork(spank_t spank, int count, char **arguments)
{
    pid_t task = 0;
    if (!step_answer || step_asked)
        return ESPANK_SUCCESS;
    if (spank_get_item(spank, S_TASK_PID, &task) != ESPANK_SUCCESS)
        task = 0;
    ask(spank, "step", task, gf_waiting_booking(spank), step_answer);
    step_asked = !has_line(step_answer, GF_SAY_AGAIN);
    undo_half_answer();
    begin_waiting();
    return ESPANK_SUCCESS;
}

/* In the task, as the user, after Slurm has set its variables and before any code of the user's. */
int slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
    tell_first(spank);
    wait_for_gpu(spank);
    renumber(spank);
    if (access(GF_GUARD_SOCKET, F_OK) == 0) {
        spank_setenv(spank, "DOCKER_HOST", "unix://" GF_GUARD_SOCKET, 1);
        /* With buildx installed, the client would ask for the engine's own builder. */
        spank_setenv(spank, "DOCKER_BUILDKIT", "0", 1);
    }
    return ESPANK_SUCCESS;
}

/* The last moment at which the step's standard error is still connected. */
int slurm_spank_task_exit(spank_t spank, int count, char **arguments)
{
    uint32_t job = 0, tasks = 0;
    spank_get_item(spank, S_JOB_ID, &job);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks);
    int status = 0;
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    has_failed |= status != 0;
    if (++tasks_ended != tasks)
        return ESPANK_SUCCESS;
    gf_waiting_end();
    char entry_file[PATH_MAX];
    if (copy_line(step_answer, GF_SAY_ENTRY, entry_file) && gf_may_have_news(job, entry_file))
        notify(spank, "step-end");
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int count, char **arguments)
{
    /* For a launch that failed after the tasks were forked. */
    gf_waiting_end();
    return has_line(step_answer, GF_SAY_ENDS_JOB) ? notify(spank, "extern-end") : ESPANK_SUCCESS;
}

int slurm_spank_job_epilog(spank_t spank, int count, char **arguments)
{
    return notify(spank, "epilog");
}
// NOLINTEND(misc-unused-parameters)
