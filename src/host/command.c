#include "host/command.h"

#include "model/secrets.h"

#include <string.h>

void gf_command_result_clear(GfCommandResult *result)
{
    g_free(result->output);
    g_free(result->complaint);
}

gboolean gf_command_run(const char *const *words, char **environment, GfCommandResult *result,
                        GError **error)
{
    if (!g_spawn_sync(NULL, (char **)words, environment, G_SPAWN_SEARCH_PATH, NULL, NULL,
                      &result->output, &result->complaint, &result->status, error))
        return FALSE;
    /* The first complaint of Slurm's names the cause; the later ones follow from it. */
    *strchrnul(g_strchug(result->complaint), '\n') = '\0';
    gf_secrets_withhold_in_message(&result->complaint);
    return TRUE;
}

char *gf_command_output(const char *const *words, char **environment, GError **error)
{
    g_auto(GfCommandResult) result = {0};
    if (!gf_command_run(words, environment, &result, error))
        return NULL;
    if (result.status == 0)
        return g_steal_pointer(&result.output);
    gf_fail(error, "%s failed%s%s", words[0], *result.complaint ? ": " : "", result.complaint);
    return NULL;
}
