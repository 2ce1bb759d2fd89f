#include "slurm/test-only.h"

#include "base/moment.h"
#include "host/command.h"
#include "slurm/commands/client.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define START "to start at "
#define CLOCK_SKEW 1

/*
 * The controller gives the present moment if there is room, and else a running job's end. To either
 * it adds a guess for the jobs in the queue, in whole minutes, so only the seconds tell them apart.
 */
static gboolean is_now(gint64 start, gint64 asked, gint64 answered)
{
    return (start - (asked - CLOCK_SKEW)) % 60 <= answered + CLOCK_SKEW - (asked - CLOCK_SKEW);
}

static GfTestResult read_refusal(const char *complaints, int status, GError **error)
{
    g_autofree char *first = gf_command_first_complaint(complaints);
    gf_fail(error, "%s", *first ? first : "sbatch did not answer");
    return WIFEXITED(status) && WEXITSTATUS(status) == 1 ? GF_TEST_REFUSED : GF_TEST_FAILED;
}

GfTestResult gf_test_request(const GPtrArray *options, gint64 uid, guint timeout, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *seconds = g_strdup_printf("%u", timeout);
    g_autofree char *user = g_strdup_printf("--uid=%" PRId64, uid);
    /* The answer is on standard error, after whatever the submit plugins say. */
    const char *const fixed[] = {"sh",    "-c",     "exec \"$@\" 2>&1", "sh",         "timeout",
                                 seconds, "sbatch", "--test-only",      "--wrap=true"};
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        g_strv_builder_add(builder, fixed[i]);
    if (uid != getuid())
        g_strv_builder_add(builder, user);
    GF_FOREACH (const char, option, options)
        g_strv_builder_add(builder, option);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_auto(GStrv) variables =
        g_environ_setenv(gf_slurm_environment(), "SLURM_TIME_FORMAT", "%s", TRUE);

    g_auto(GfCommandResult) result = {0};
    gint64 asked = gf_now();
    if (!gf_command_run((const char *const *)words, variables, &result, error))
        return GF_TEST_FAILED;
    const char *start = g_strrstr(result.output, START);
    if (result.status != 0 || !start)
        return read_refusal(result.output, result.status, error);
    return is_now(g_ascii_strtoll(start + strlen(START), NULL, 10), asked, gf_now()) &&
                   !strstr(start, "Preempts:")
               ? GF_TEST_FITS
               : GF_TEST_LATER;
}
