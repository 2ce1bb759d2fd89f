#include "collect/command.h"

#include "model/secrets.h"

#include <string.h>

char *gf_command_output(const char *const *words, char **environment, GError **error)
{
    g_autofree char *output = NULL, *complaints = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)words, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &output,
                      &complaints, &status, error))
        return NULL;
    if (status == 0)
        return g_steal_pointer(&output);
    gf_secrets_withhold_in_message(&complaints);
    gf_fail(error, "%s failed%s%.*s", words[0], *complaints ? ": " : "",
            (int)strcspn(complaints, "\n"), complaints);
    return NULL;
}
