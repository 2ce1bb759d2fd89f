#include "slurm/drains.h"

#include "base/text.h"
#include "host/command.h"
#include "slurm/commands/client.h"

#include <string.h>

static void drain_free(gpointer data)
{
    GfDrain *drain = data;
    g_free(drain->reason);
    g_free(drain);
}

GHashTable *gf_drains_read(const char *node, GError **error)
{
    g_autofree char *choice = node ? g_strconcat("--nodes=", node, NULL) : NULL;
    const char *const words[] = {"sinfo", "--noheader", "--all", "--Node", "--format=%N|%T|%E",
                                 choice,  NULL};
    g_auto(GStrv) environment = gf_slurm_environment();
    g_autofree char *output = gf_command_output(words, environment, error);
    if (!output)
        return NULL;
    GHashTable *drains = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, drain_free);
    g_autoptr(GPtrArray) lines = gf_text_words(output, "\n");
    GF_FOREACH (const char, line, lines) {
        g_auto(GStrv) fields = g_strsplit(line, "|", 3);
        if (g_strv_length(fields) < 3)
            continue;
        GfDrain *drain = g_new(GfDrain, 1);
        *drain = (GfDrain){g_str_equal(fields[2], "none") ? NULL : g_strdup(fields[2]),
                           g_str_has_prefix(fields[1], "drain"),
                           strpbrk(fields[1], "@^") || strstr(fields[1], "reboot")};
        g_hash_table_insert(drains, g_strdup(fields[0]), drain);
    }
    return drains;
}
