/*
 * gpufence-guard serve ACCOUNT | sweep | meter: the parts of gpufenced that speak HTTP.
 * gpufence-guard build: the first process of a build's container.
 */
#include "abi/places.h"
#include "base/text.h"
#include "docker/builder/builder.h"
#include "docker/root/meter.h"
#include "docker/root/sweep.h"
#include "programs/guard/listener.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* In case the engine hangs. What is left, gpufenced has done later. */
#define SWEEP_SECONDS 300

/* The socket is the standard input, which none of the guard's other processes is to keep. */
static gboolean serve(const char *account, GError **error)
{
    int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (socket < 0 || !freopen("/dev/null", "r", stdin))
        return gf_fail_errno(error, "the guard has no socket");
    return gf_listener_run(socket, account, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (geteuid() == 0 && argc == 3 && g_str_equal(argv[1], "serve")) {
        serve(argv[2], &error);
    } else if (geteuid() == 0 && argc == 2 && g_str_equal(argv[1], "sweep")) {
        alarm(SWEEP_SECONDS);
        gf_sweep(&error);
    } else if (geteuid() == 0 && argc == 2 && g_str_equal(argv[1], "meter")) {
        gf_meter_run(&error);
    } else if (geteuid() != 0 && argc == 2 && g_str_equal(argv[1], "build")) {
        gf_builder_run(&error);
    } else {
        gf_fail(&error, "usage: " GF_GUARD_PROGRAM
                        " serve ACCOUNT | sweep | meter; gpufenced runs this, as root");
    }
    if (!error)
        return EXIT_SUCCESS;
    g_autofree char *message = gf_text_printable(error->message);
    (void)fprintf(stderr, "%s\n", message);
    return EXIT_FAILURE;
}
