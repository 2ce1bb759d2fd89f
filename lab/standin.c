/*
 * The lab's stand-in GPUs, and a stand-in for the programs that use them.
 *
 *   standin serve COUNT      makes /dev/pts/0 and on, which the lab mounts as /dev/nvidiaN
 *   standin probe            prints the minor of each GPU that it may open
 *   standin hold FILE...     opens the files, and waits to be killed
 *   standin point FILE...    the same with O_PATH, which gives no access
 *   standin crowd PROCESSES DESCRIPTORS   that many processes, each with that many files open
 *
 * A pseudo-terminal is the one character device that anyone can make, open and confine at will.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_GPUS 64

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

static void probe(void)
{
    const char *separator = "";
    for (int minor = 0; minor < MAX_GPUS; minor++) {
        char path[sizeof "/dev/nvidia00"];
        (void)snprintf(path, sizeof path, "/dev/nvidia%d", minor);
        if (open(path, O_RDWR | O_NOCTTY) >= 0) {
            printf("%s%d", separator, minor);
            separator = " ";
        }
    }
    printf("\n");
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
    if (strcmp(verb, "probe") == 0) {
        probe();
        return EXIT_SUCCESS;
    }
    if (strcmp(verb, "serve") == 0 && argc == 3)
        serve(strtol(argv[2], NULL, 10));
    else if (strcmp(verb, "crowd") == 0 && argc == 4)
        crowd(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
    else if (strcmp(verb, "hold") == 0 || strcmp(verb, "point") == 0)
        for (int i = 2; i < argc; i++)
            must_open(argv[i], strcmp(verb, "hold") == 0 ? O_RDWR : O_PATH);
    else
        errx(EXIT_FAILURE, "usage: standin serve|probe|hold|point|crowd ...");
    for (;;)
        pause();
}
