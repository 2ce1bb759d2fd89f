#include "programs/gpufence/cli.h"

#include "base/moment.h"
#include "base/text.h"
#include "conf/settings-file.h"
#include "conf/slurm/conf-reader.h"
#include "overview/why.h"
#include "programs/gpufence/screen.h"
#include "report/why.h"
#include "slurm/controller.h"
#include "slurm/test-only.h"

#include <string.h>
#include <unistd.h>

#define USUAL_TIMEOUT 3
#define MAX_TIMEOUT 3600
/* A test runs the site's submit plugins and the scheduler, so it takes longer than a question. */
#define TEST_PATIENCE 5
#define MAX_TESTS 4
#define MAX_TEXT_WIDTH 100
/* Slurm's own job numbers stay below this, in a federation too. */
#define MAX_JOB 0xfffffff0

#define SUMMARY                                                                                    \
    "Says why a job waits, and the nearest request that would fit now. JOB is as squeue\n"         \
    "shows it: 18, 18_4 for a task of an array, or 18+1 for a part of a heterogeneous job."

/* Slurm numbers the components of a heterogeneous job in a row. */
static gboolean parse_job(const char *text, gint64 *job, gint64 *task, GError **error)
{
    size_t length = strcspn(text, "_+");
    g_autofree char *number = g_strndup(text, length), *shown = gf_text_clip(text);
    gboolean is_whole = !text[length] || g_str_has_prefix(text + length, "_[");
    gint64 part = is_whole ? 0 : gf_text_number(text + length + 1);
    *job = gf_text_number(number);
    if (*job < 1 || part == GF_UNKNOWN || *job + part > MAX_JOB)
        return gf_fail(error, "\"%s\" is no job number, such as 18, 18_4 or 18+1", shown);
    *task = text[length] == '_' && !is_whole ? part : GF_UNKNOWN;
    *job += text[length] == '+' ? part : 0;
    return TRUE;
}

static GfQueueState *ask_controller(const char *conf, const char *name, guint timeout,
                                    GError **error)
{
    gint64 job = 0, task = 0;
    g_autoptr(GfQueueState) queue = parse_job(name, &job, &task, error)
                                        ? gf_controller_query_queue(conf, timeout, job, task, error)
                                        : NULL;
    if (!queue || queue->job)
        return g_steal_pointer(&queue);
    gf_fail(error,
            "the controller has no job %s%s. It forgets a job some minutes after its end; "
            "`sacct --jobs %s` tells of those",
            name,
            queue->cluster->jobs_hidden ? " of yours, and PrivateData=jobs hides other users'" : "",
            name);
    return NULL;
}

/* Drops alternatives until the controller agrees with the first. */
static void confirm(GfExplanation *explanation, guint timeout)
{
    GPtrArray *alternatives = explanation->alternatives;
    gint64 uid = explanation->job->uid;
    if (alternatives->len > 0 && getuid() != 0 && getuid() != uid) {
        gf_strings_add_once(explanation->notes,
                            "only the job's owner and root can have Slurm test that request");
        return;
    }
    g_autofree char *refusal = NULL;
    g_ptr_array_set_size(alternatives, (int)MIN(alternatives->len, MAX_TESTS));
    for (; alternatives->len > 0; g_ptr_array_remove_index(alternatives, 0)) {
        const GfAlternative *alternative = alternatives->pdata[0];
        g_autoptr(GError) error = NULL;
        GfTestResult result =
            gf_test_request(alternative->options, uid, timeout * TEST_PATIENCE, &error);
        explanation->is_confirmed = result == GF_TEST_FITS;
        if (result == GF_TEST_FAILED)
            g_ptr_array_add(explanation->notes, g_strconcat("Slurm could not test that request: ",
                                                            error->message, NULL));
        if (result == GF_TEST_FITS || result == GF_TEST_FAILED)
            return;
        if (!refusal)
            refusal =
                error ? g_strconcat("a smaller request was refused: ", error->message, NULL)
                      : g_strdup("a smaller request fits by the counts, but not in Slurm's test");
    }
    if (refusal)
        g_ptr_array_add(explanation->notes, g_steal_pointer(&refusal));
}

static int explain(const char *name, const GfOptions *options, GError **error)
{
    g_autofree char *conf = NULL;
    if (!gf_conf_locate("", &conf, error))
        return GF_EXIT_TROUBLE;
    g_autoptr(GfQueueState) queue = ask_controller(conf, name, (guint)options->timeout, error);
    if (!queue)
        return GF_EXIT_TROUBLE;
    g_autoptr(GfSnapshot) snapshot = gf_conf_read(conf, queue->cluster->release);
    snapshot->cluster = g_steal_pointer(&queue->cluster);
    /* Again, for the dynamic nodes. */
    gf_conf_parse(snapshot, NULL);
    if (!(snapshot->settings = gf_options_settings(options, error)))
        return GF_EXIT_TROUBLE;

    g_autoptr(GfExplanation) explanation = gf_why_explain(snapshot, queue, gf_now());
    confirm(explanation, (guint)options->timeout);
    if (options->json)
        return gf_print_json(gf_why_json(explanation), GF_EXIT_CLEAN, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_why_text(out, explanation, MIN(gf_screen_width(), MAX_TEXT_WIDTH), gf_now());
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}

int gf_command_why(char **arguments, GError **error)
{
    g_auto(GfOptions) options = {.timeout = USUAL_TIMEOUT};
    g_auto(GStrv) jobs = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print JSON", NULL},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &options.settings,
         "Read FILE for " GF_SETTINGS_PATH, "FILE"},
        {"timeout", 0, 0, G_OPTION_ARG_INT, &options.timeout,
         "Wait this long for the controller (default " G_STRINGIFY(USUAL_TIMEOUT) ")", "SECONDS"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &jobs, NULL, "JOB"},
        {0},
    };
    if (!gf_parse_arguments(arguments, SUMMARY, entries, NULL, error))
        return GF_EXIT_TROUBLE;
    if (options.timeout < 1 || options.timeout > MAX_TIMEOUT)
        gf_fail(error, "--timeout takes from 1 to %d seconds", MAX_TIMEOUT);
    else if (!jobs || jobs[1])
        gf_fail(error, "name one job, as in `gpufence why 18`; `squeue --me` lists yours");
    else
        return explain(jobs[0], &options, error);
    return GF_EXIT_TROUBLE;
}
