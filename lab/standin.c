/*
 * The lab's stand-in GPUs, and a stand-in for the programs that use them.
 *
 *   standin serve COUNT      makes /dev/pts/0 and on, which the lab mounts as /dev/nvidiaN
 *   standin probe            prints the minor of each GPU that it may open
 *   standin try FILE...      prints each file that the kernel lets it at, driver or none
 *   standin cuda             prints the minor of each GPU that CUDA would use, in CUDA's order
 *   standin cuda-hold        the same, and then computes on them, and holds every GPU that opens
 *   standin fork UID         probes from a child with that uid and another name
 *   standin flood NAMES      probes under that many names
 *   standin reopen FILE      prints the nanoseconds that opening and closing it takes
 *   standin hold FILE...     opens the files, and waits to be killed
 *   standin point FILE...    the same with O_PATH, which gives no access
 *   standin idle FILE...     holds the files, with a context on each that does no work
 *   standin compute FILE...  holds the files, and computes on each
 *   standin crowd PROCESSES DESCRIPTORS   that many processes, each with that many files open
 *
 * A list with nothing in it is printed as `none`, so that a command that never ran looks different.
 *
 * A pseudo-terminal is the one character device that anyone can make, open and confine at will.
 */
#include "context.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_GPUS 64
#define REOPENINGS 50000

static int must_open(const char *path, int flags)
{
    int descriptor = open(path, flags | O_NOCTTY);
    if (descriptor < 0)
        err(EXIT_FAILURE, "%s", path);
    return descriptor;
}

static void serve(long count)
{
    for (long i = 0; i < count; i++)
        if (unlockpt(must_open("/dev/ptmx", O_RDWR)) != 0)
            err(EXIT_FAILURE, "unlockpt");
}

static int open_gpu(long minor)
{
    char path[BUFSIZ];
    (void)snprintf(path, sizeof path, "/dev/nvidia%ld", minor);
    return open(path, O_RDWR | O_NOCTTY);
}

static bool opens(long minor)
{
    int descriptor = open_gpu(minor);
    return descriptor >= 0 && close(descriptor) == 0;
}

static void end_list(long count)
{
    puts(count ? "" : "none");
    (void)fflush(stdout);
}

static void probe(void)
{
    int count = 0;
    for (int minor = 0; minor < MAX_GPUS; minor++)
        if (opens(minor))
            printf("%s%d", count++ ? " " : "", minor);
    end_list(count);
}

static void try(char **files)
{
    int count = 0;
    for (; *files; files++)
        if (open(*files, O_RDWR | O_NOCTTY) >= 0 || errno == ENXIO || errno == ENODEV)
            printf("%s%s", count++ ? " " : "", strrchr(*files, '/') + 1);
    end_list(count);
}

static void must_make_context(int descriptor, ContextKind kind, long minor)
{
    if (!context_make(descriptor, kind, minor))
        err(EXIT_FAILURE, "fcntl");
}

/* A GPU is known by its device number, as a container may have it under any name. */
static void use(char **files, ContextKind kind)
{
    static const char capability[] = "/nvidia-caps/nvidia-cap";
    for (; *files; files++) {
        struct stat status = {0};
        int descriptor = must_open(*files, O_RDWR);
        const char *name = strstr(*files, capability);
        if (name)
            must_make_context(descriptor, CONTEXT_MIG, strtol(name + strlen(capability), NULL, 10));
        else if (fstat(descriptor, &status) == 0)
            must_make_context(descriptor, kind, minor(status.st_rdev));
    }
}

static long read_minor(const char *information)
{
    static const char key[] = "Device Minor:";
    char text[BUFSIZ] = {0};
    int descriptor = must_open(information, O_RDONLY);
    if (read(descriptor, text, sizeof text - 1) < 0 || !strstr(text, key))
        errx(EXIT_FAILURE, "%s gives no minor", information);
    close(descriptor);
    return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

/*
 * CUDA counts the GPUs that it can open, in PCI order, and keeps them all open.
 * CUDA_VISIBLE_DEVICES picks among those, up to its first number that there is not.
 */
static void cuda(bool computes)
{
    long minors[MAX_GPUS], count = 0, chosen = 0;
    int descriptors[MAX_GPUS];
    glob_t gpus = {0};
    glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &gpus);
    for (size_t i = 0; i < gpus.gl_pathc && count < MAX_GPUS; i++) {
        minors[count] = read_minor(gpus.gl_pathv[i]);
        descriptors[count] = open_gpu(minors[count]);
        count += descriptors[count] >= 0;
    }

    char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (; chosen < count; chosen++) {
        char *end = NULL;
        long number = list ? strtol(list, &end, 10) : chosen;
        if ((list && end == list) || number < 0 || number >= count)
            break;
        if (computes)
            must_make_context(descriptors[number], CONTEXT_BUSY, minors[number]);
        printf("%s%ld", chosen ? " " : "", minors[number]);
        list = list ? end + (*end == ',') : NULL;
    }
    end_list(chosen);
}

static void probe_from_child(uid_t uid)
{
    if (fork() != 0)
        wait(NULL);
    else if (prctl(PR_SET_NAME, "child") != 0 || setuid(uid) != 0)
        err(EXIT_FAILURE, "setuid");
    else
        probe();
}

static void flood(long names)
{
    for (long i = 0; i < names; i++) {
        char name[BUFSIZ];
        (void)snprintf(name, sizeof name, "flood-%ld", i);
        prctl(PR_SET_NAME, name);
        for (int minor = 0; minor < MAX_GPUS; minor++)
            opens(minor);
    }
}

static void reopen(const char *path)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < REOPENINGS; i++)
        close(must_open(path, O_RDWR));
    clock_gettime(CLOCK_MONOTONIC, &end);
    double seconds = (double)(end.tv_sec - start.tv_sec);
    printf("%.1f\n", (seconds * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / REOPENINGS);
}

/* Returns whether it was one of the verbs that end by themselves. */
static bool run_to_end(const char *verb, char **arguments)
{
    if (strcmp(verb, "probe") == 0)
        probe();
    else if (strcmp(verb, "cuda") == 0)
        cuda(false);
    else if (strcmp(verb, "try") == 0)
        try(arguments);
    else if (strcmp(verb, "fork") == 0 && *arguments)
        probe_from_child((uid_t)strtoul(*arguments, NULL, 10));
    else if (strcmp(verb, "flood") == 0 && *arguments)
        flood(strtol(*arguments, NULL, 10));
    else if (strcmp(verb, "reopen") == 0 && *arguments)
        reopen(*arguments);
    else
        return false;
    return true;
}

static void crowd(long processes, long descriptors)
{
    for (long i = 0; i < descriptors; i++)
        must_open("/dev/null", O_RDONLY);
    for (long i = 1; i < processes; i++) {
        pid_t child = fork();
        if (child < 0)
            err(EXIT_FAILURE, "fork");
        if (child == 0)
            return;
    }
}

int main(int argc, char **argv)
{
    const char *verb = argc > 1 ? argv[1] : "";
    if (argc > 1 && run_to_end(verb, argv + 2))
        return EXIT_SUCCESS;
    if (strcmp(verb, "serve") == 0 && argc == 3)
        serve(strtol(argv[2], NULL, 10));
    else if (strcmp(verb, "crowd") == 0 && argc == 4)
        crowd(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
    else if (strcmp(verb, "cuda-hold") == 0)
        cuda(true);
    else if (strcmp(verb, "compute") == 0 || strcmp(verb, "idle") == 0)
        use(argv + 2, strcmp(verb, "idle") == 0 ? CONTEXT_IDLE : CONTEXT_BUSY);
    else if (strcmp(verb, "hold") == 0 || strcmp(verb, "point") == 0)
        for (int i = 2; i < argc; i++)
            must_open(argv[i], strcmp(verb, "hold") == 0 ? O_RDWR : O_PATH);
    else
        errx(EXIT_FAILURE, "usage: standin VERB ...; lab/standin.c lists them");
    for (;;)
        pause();
}
