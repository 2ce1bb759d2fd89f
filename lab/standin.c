/*
 * The lab's stand-in GPUs, and a stand-in for the programs that use them.
 *
 *   standin serve COUNT      makes /dev/pts/0 and on, which the lab mounts as /dev/nvidiaN
 *   standin probe            prints the minor of each GPU that it may open
 *   standin try FILE...      prints each file that the kernel lets it at, driver or none
 *   standin cuda             prints the minor of each GPU that CUDA would use, in CUDA's order
 *   standin fork UID         probes from a child with that uid and another name
 *   standin flood NAMES      probes under that many names
 *   standin reopen FILE      prints the nanoseconds that opening and closing it takes
 *   standin hold FILE...     opens the files, and waits to be killed
 *   standin point FILE...    the same with O_PATH, which gives no access
 *   standin crowd PROCESSES DESCRIPTORS   that many processes, each with that many files open
 *
 * A pseudo-terminal is the one character device that anyone can make, open and confine at will.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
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

static bool opens(long minor)
{
    char path[BUFSIZ];
    (void)snprintf(path, sizeof path, "/dev/nvidia%ld", minor);
    int descriptor = open(path, O_RDWR | O_NOCTTY);
    return descriptor >= 0 && close(descriptor) == 0;
}

static void probe(void)
{
    for (int minor = 0, count = 0; minor < MAX_GPUS; minor++)
        if (opens(minor))
            printf("%s%d", count++ ? " " : "", minor);
    printf("\n");
}

static void try(char **files)
{
    for (int count = 0; *files; files++)
        if (open(*files, O_RDWR | O_NOCTTY) >= 0 || errno == ENXIO || errno == ENODEV)
            printf("%s%s", count++ ? " " : "", strrchr(*files, '/') + 1);
    printf("\n");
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
 * CUDA counts the GPUs that it can open, in PCI order. CUDA_VISIBLE_DEVICES picks among those, up
 * to its first number that there is not.
 */
static void cuda(void)
{
    long minors[MAX_GPUS], count = 0;
    glob_t gpus = {0};
    glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &gpus);
    for (size_t i = 0; i < gpus.gl_pathc && count < MAX_GPUS; i++)
        count += opens(minors[count] = read_minor(gpus.gl_pathv[i]));

    char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (long i = 0; i < count; i++) {
        char *end = NULL;
        long number = list ? strtol(list, &end, 10) : i;
        if ((list && end == list) || number < 0 || number >= count)
            break;
        printf("%s%ld", i ? " " : "", minors[number]);
        list = list ? end + (*end == ',') : NULL;
    }
    printf("\n");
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
        cuda();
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
    else if (strcmp(verb, "hold") == 0 || strcmp(verb, "point") == 0)
        for (int i = 2; i < argc; i++)
            must_open(argv[i], strcmp(verb, "hold") == 0 ? O_RDWR : O_PATH);
    else
        errx(EXIT_FAILURE, "usage: standin VERB ...; lab/standin.c lists them");
    for (;;)
        pause();
}
