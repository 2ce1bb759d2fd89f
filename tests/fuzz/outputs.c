/*
 * What other programs print: clush, sinfo, a job of `prove`, the kernel. These parsers are private
 * to the files that run those programs, so the files are included, with nothing left to run.
 */
#include "fuzz.h"

static const char *printed;

static gboolean print_input(char **output, char **complaints, int *status)
{
    *output = g_strdup(printed);
    *complaints = g_strdup(printed);
    if (status)
        *status = 0;
    return TRUE;
}

#define g_spawn_sync(folder, words, variables, flags, setup, data, output, complaints, status,     \
                     error)                                                                        \
    ((void)(words), (void)(variables), (void)(error), print_input(output, complaints, status))

// NOLINTBEGIN(bugprone-suspicious-include)
#include "collect/clush.c"
#include "docker/root/caller.c"
#include "host/command.c"
#include "programs/gpufence/trials.c"
#include "slurm/drains.c"
// NOLINTEND(bugprone-suspicious-include)

static void hear(const char *host, G_GNUC_UNUSED GfClushNews news, const char *text,
                 G_GNUC_UNUSED gpointer data)
{
    g_assert_null(strchr(host, ' '));
    g_assert_nonnull(text);
}

void fuzz_outputs(const GString *input)
{
    printed = input->str;
    Listener listener = {&(GfClush){.hear = hear}, NULL};
    g_autoptr(GPtrArray) lines = gf_text_words(input->str, "\n");
    GF_FOREACH (char, line, lines)
        hear_line(&listener, line, line_index % 2 == 0);
    g_free(listener.complaint);

    g_hash_table_unref(gf_drains_read(NULL, NULL));
    gf_trial_free(parse_output(input->str));
    g_autoptr(GfCaller) caller = gf_record_new(&gf_caller_type);
    guint64 limit;
    if (read_limits(input->str, caller))
        g_assert_true(gf_caller_limit(caller, "memlock", &limit));
}
