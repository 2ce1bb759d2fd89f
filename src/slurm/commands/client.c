#include "slurm/commands/client.h"

#include "slurm/commands/marked-jobs.h"
#include "slurm/slurm-helper.h"

char **gf_slurm_environment(void)
{
    static const char *const prefixes[] = {"SCONTROL_",         "SINFO_",      "SQUEUE_",
                                           "SLURM_CLUSTERS=",   "SLURM_JSON=", "SLURM_YAML=",
                                           "SLURM_BITSTR_LEN=", "SLURM_DEBUG"};
    g_auto(GStrv) all = g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **variable = all; *variable; variable++) {
        gboolean is_harmless = TRUE;
        for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
            is_harmless = is_harmless && !g_str_has_prefix(*variable, prefixes[i]);
        if (is_harmless)
            g_strv_builder_add(kept, *variable);
    }
    return g_environ_setenv(g_strv_builder_end(kept), "LC_ALL", "C", TRUE);
}

static void set_variable(GfSlurmClient *client, const char *name, const char *value)
{
    client->environment = g_environ_setenv(client->environment, name, value, TRUE);
}

void gf_slurm_client_init(GfSlurmClient *client, guint timeout, gint64 began)
{
    /* Seeded from /dev/urandom. Old releases have 31 characters for the mark and a time. */
    g_autoptr(GRand) random = g_rand_new();
    *client = (GfSlurmClient){
        .mark = g_strdup_printf("~%08x%08x~", g_rand_int(random), g_rand_int(random)),
        .environment = gf_slurm_environment(),
        .timeout = timeout,
        .deadline = began + timeout * G_TIME_SPAN_SECOND,
    };
    g_autofree char *times = gf_marked_time_format(client->mark);
    g_autofree char *fields = gf_marked_queue_format(client->mark);
    set_variable(client, "SLURM_TIME_FORMAT", times);
    set_variable(client, "SQUEUE_FORMAT2", fields);
    /* strftime() gets its seconds from the local time, of which an hour a year comes twice. */
    set_variable(client, "TZ", "UTC0");
}

void gf_slurm_client_clear(GfSlurmClient *client)
{
    g_free(client->mark);
    g_strfreev(client->environment);
}

/* Not `show config`, which also waits for each backup controller. */
gboolean gf_slurm_client_reach(GfSlurmClient *client, GError **error)
{
    const char *const words[] = {"scontrol", "--local", "show", "licenses", NULL};
    g_autofree char *output = gf_slurm_client_output(client, words, error);
    client->timeout *= GF_PATIENCE_ONCE_ALIVE;
    client->deadline = g_get_monotonic_time() + client->timeout * G_TIME_SPAN_SECOND;
    return output != NULL;
}

gboolean gf_slurm_client_run(const GfSlurmClient *client, const char *const *words,
                             GfCommandResult *result, GError **error)
{
    if (!gf_command_run_until(words, client->environment, client->deadline, result, error)) {
        g_prefix_error(error, "the controller could not be asked: ");
        return FALSE;
    }
    return !result->is_late ||
           gf_fail(error, "the controller did not answer within %u s (see --timeout)",
                   client->timeout);
}

char *gf_slurm_client_take_output(const char *command, GfCommandResult *result, GError **error)
{
    if (result->status == 0)
        return g_steal_pointer(&result->output);
    gf_fail(error, "the controller could not be asked: %s failed%s%s", command,
            *result->complaint ? ": " : "", result->complaint);
    return NULL;
}

char *gf_slurm_client_output(const GfSlurmClient *client, const char *const *words, GError **error)
{
    g_auto(GfCommandResult) result = {0};
    return gf_slurm_client_run(client, words, &result, error)
               ? gf_slurm_client_take_output(words[0], &result, error)
               : NULL;
}
