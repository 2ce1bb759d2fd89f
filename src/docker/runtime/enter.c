/*
 * gpufence-enter FOLDER PROGRAM...: the first thing to run in a container, as the user, once its
 * mounts are there. It is static, as the image may have no C library, and has no power of its own.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As Docker and shells have them. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static void make_folders(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    mkdir(path, 0755);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        (void)fputs("usage: gpufence-enter FOLDER PROGRAM...; gpufence-runtime runs this\n",
                    stderr);
        return EXIT_CANNOT_RUN;
    }
    if (access(argv[1], F_OK) != 0)
        make_folders(argv[1]);
    if (chdir(argv[1]) != 0) {
        (void)fprintf(stderr, "gpufence: cannot enter %s (%m); choose a folder of yours with -w\n",
                      argv[1]);
        return EXIT_CANNOT_RUN;
    }
    execvp(argv[2], argv + 2);
    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    (void)fprintf(stderr, "gpufence: cannot run %s in the container: %m\n", argv[2]);
    return status;
}
