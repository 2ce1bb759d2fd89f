#include "programs/gpufence/cli.h"

#include "model/anonymize/anonymize.h"

int gf_command_snapshot(char **arguments, GError **error)
{
    gboolean anonymize = FALSE;
    const GOptionEntry own[] = {
        {"anonymize", 0, 0, G_OPTION_ARG_NONE, &anonymize,
         "Replace names, addresses, paths and comments", NULL},
        {0},
    };
    g_auto(GfOptions) options = {0};
    if (!gf_options_parse(&options, arguments,
                          "Prints everything that check would see, as JSON. `gpufence check FILE` "
                          "reads it back.\n"
                          "It holds Slurm's files, without their passwords and keys.",
                          own, error))
        return GF_EXIT_TROUBLE;
    g_autoptr(GPtrArray) snapshots = gf_options_collect(&options, error);
    if (!snapshots)
        return GF_EXIT_TROUBLE;
    if (snapshots->len > 1) {
        gf_fail(error, "a snapshot holds one view of one cluster, and these paths make %u",
                snapshots->len);
        return GF_EXIT_TROUBLE;
    }

    GfSnapshot *snapshot = snapshots->pdata[0];
    if (anonymize)
        gf_anonymize(snapshot);
    return gf_print_json(gf_snapshot_to_json(snapshot), GF_EXIT_CLEAN, error);
}
