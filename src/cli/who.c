#include "cli/cli.h"

#include "report/who.h"

int gf_command_who(char **arguments, GError **error)
{
    g_auto(GfOptions) options = {.only_gpus = TRUE};
    if (!gf_options_parse(
            &options, arguments,
            "Lists each GPU of this node, or of a snapshot: its names, whom Slurm gave it to, and\n"
            "who holds it. Only root sees every holder.",
            NULL, error))
        return GF_EXIT_TROUBLE;
    g_autoptr(GPtrArray) snapshots = gf_options_collect(&options, error);
    if (!snapshots)
        return GF_EXIT_TROUBLE;
    const GfSnapshot *snapshot = snapshots->pdata[0];
    if (snapshots->len > 1 || !snapshot->machine) {
        gf_fail(error, "who shows one node: give it no path, one node's snapshot, or --sysroot");
        return GF_EXIT_TROUBLE;
    }

    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GfNodeView) view = gf_node_view_new(snapshot, index);
    if (options.json)
        return gf_print_json(gf_who_json(view), GF_EXIT_CLEAN, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_who_text(out, view, gf_options_colour(&options));
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}
