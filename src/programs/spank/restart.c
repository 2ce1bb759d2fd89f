#include "programs/spank/restart.h"

#include "abi/hook.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <slurm/slurm.h>

/* srun passes on variables with this prefix even under --export=NONE. */
#define OFFER_VARIABLE "SLURM_GPUFENCE_RESTART"
#define ORDER GF_COMMENT_MARK GF_RESTART_COMMENT

static bool is_offered;

void gf_restart_take_offer(spank_t spank)
{
    char value[sizeof "1"];
    is_offered = spank_getenv(spank, OFFER_VARIABLE, value, sizeof value) == ESPANK_SUCCESS;
    spank_unsetenv(spank, OFFER_VARIABLE);
}

bool gf_restart_is_offered(void)
{
    return is_offered;
}

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 5, 0)
/* No release from here on gives a GPU out twice. */
void gf_restart_offer(void)
{
}
#else

/* What srun changes in itself. */
static struct {
    pid_t pid;
    int input; /* a copy of standard input, which srun closes at its end */
    off_t input_offset;
    struct rlimit files;
} at_start;

static void free_strings(char **strings)
{
    for (char **string = strings; string && *string; string++)
        free(*string);
    free(strings);
}

/* The strings of a file in /proc/self, with room for one more. NULL if they cannot all be read. */
static char **read_strings(const char *path)
{
    FILE *file = fopen(path, "re");
    char **strings = file ? calloc(2, sizeof *strings) : NULL;
    for (size_t count = 0; strings; count++) {
        size_t size = 0;
        char *string = NULL, **longer = NULL;
        if (getdelim(&string, &size, '\0', file) >= 0)
            longer = reallocarray(strings, count + 3, sizeof *strings);
        if (!longer) {
            free(string);
            break;
        }
        strings = longer;
        strings[count] = string;
        strings[count + 1] = strings[count + 2] = NULL;
    }
    bool is_whole = file && feof(file);
    if (file)
        (void)fclose(file);
    if (is_whole)
        return strings;
    free_strings(strings);
    return NULL;
}

static bool makes_own_allocation(void)
{
    char **words = read_strings("/proc/self/cmdline");
    bool does = words && !getenv("SLURM_JOB_ID") && !getenv("SLURM_JOBID");
    /* The shortest spelling of --jobid. */
    for (char **word = words; does && *word; word++)
        does = strncmp(*word, "--jobi", strlen("--jobi")) != 0;
    free_strings(words);
    return does;
}

/* srun reads ahead, and what it took from a pipe or a socket is gone. */
static bool keeps_input(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 &&
           (S_ISCHR(status.st_mode) || S_ISREG(status.st_mode));
}

/* The --exclude option that the job's comment asks for, or NULL. */
static char *read_order(uint32_t id)
{
    job_info_msg_t *jobs;
    char *option = NULL;
    if (slurm_load_job(&jobs, id, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return NULL;
    const slurm_job_info_t *job = jobs->job_array;
    if (jobs->record_count == 1 && (job->job_state & JOB_STATE_BASE) == JOB_CANCELLED &&
        !job->exc_nodes) {
        const char *const comments[] = {job->admin_comment, job->comment};
        for (size_t i = 0; i < sizeof comments / sizeof *comments && !option; i++)
            if (comments[i] && strncmp(comments[i], ORDER, strlen(ORDER)) == 0)
                option = strdup(strstr(comments[i], "--"));
    }
    slurm_free_job_info_msg(jobs);
    return option;
}

static void start_again(char *option)
{
    char **words = read_strings("/proc/self/cmdline");
    char **variables = read_strings("/proc/self/environ");
    char *program = realpath("/proc/self/exe", NULL);
    if (words && words[0] && variables && program) {
        size_t count = 0;
        while (words[count])
            count++;
        memmove(words + 2, words + 1, (count - 1) * sizeof *words);
        words[1] = strdup(option);
        (void)fprintf(stderr, "gpufence: nothing has run; srun starts again with %s\n", option);
        (void)fflush(NULL);
        (void)lseek(at_start.input, at_start.input_offset, SEEK_SET);
        (void)setrlimit(RLIMIT_NOFILE, &at_start.files);
        if (words[1] && dup2(at_start.input, STDIN_FILENO) == STDIN_FILENO)
            execve(program, words, variables);
    }
    (void)fprintf(stderr, "gpufence: nothing has run; please start it again with %s\n", option);
    free(program);
    free_strings(variables);
    free_strings(words);
}

/* It runs after srun's own exit handlers, so the terminal is as srun found it. */
static void on_srun_exit(int status, void *unused)
{
    (void)unused;
    const char *id = getenv("SLURM_JOB_ID");
    if (status == 0 || !id || getpid() != at_start.pid)
        return;
    char *option = read_order((uint32_t)strtoul(id, NULL, 10));
    if (option)
        start_again(option);
    free(option);
}

void gf_restart_offer(void)
{
    unsetenv(OFFER_VARIABLE);
    if (!makes_own_allocation() || !keeps_input() || getrlimit(RLIMIT_NOFILE, &at_start.files) != 0)
        return;
    at_start.pid = getpid();
    at_start.input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    at_start.input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (at_start.input >= 0 && on_exit(on_srun_exit, NULL) == 0)
        setenv(OFFER_VARIABLE, "1", 1);
}
#endif
