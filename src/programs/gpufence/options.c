#include "programs/gpufence/cli.h"

#include "base/text.h"
#include "collect/collect.h"
#include "conf/settings-file.h"
#include "programs/gpufence/progress.h"

#include <unistd.h>

#define DEFAULT_TIMEOUT 3
#define DEFAULT_NODE_TIMEOUT 30
#define MAX_TIMEOUT 3600
/* How many of the shared options, at their head, go with `takes_nodes`. */
#define NODE_OPTIONS 6

gboolean gf_parse_arguments(char **arguments, const char *summary, const GOptionEntry *entries,
                            const GOptionEntry *more, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, summary);
    if (more)
        g_option_context_add_main_entries(context, more, NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) copy = g_strdupv(arguments);
    return g_option_context_parse_strv(context, &copy, error);
}

void gf_options_clear(GfOptions *options)
{
    g_strfreev(options->paths);
    g_free(options->root);
    g_free(options->release);
    g_free(options->settings);
    g_free(options->colour);
    g_free(options->nodes);
    g_free(options->via_name);
    for (size_t i = 0; i < G_N_ELEMENTS(options->via_options); i++)
        g_free(options->via_options[i]);
}

/* Options for a program choose it, as --via does. */
static gboolean choose_via(GfOptions *options, GError **error)
{
    if (options->via_name && !g_strv_contains(gf_via_names, options->via_name))
        return gf_fail(error, "--via takes clush, ssh or srun");
    options->via = GF_VIA_ANY;
    for (GfVia via = 0; gf_via_names[via]; via++) {
        if (!options->via_options[via] && g_strcmp0(options->via_name, gf_via_names[via]) != 0)
            continue;
        if (options->via != GF_VIA_ANY)
            return gf_fail(error, "the nodes are reached through one program, not both %s and %s",
                           gf_via_names[options->via], gf_via_names[via]);
        options->via = via;
    }
    return TRUE;
}

static gboolean validate(const GfOptions *options, GError **error)
{
    if (options->release && gf_release_parse(options->release) == GF_RELEASE_UNKNOWN)
        return gf_fail(error, "--slurm-version takes a release such as 23.11.5");
    if (options->timeout < 1 || options->timeout > MAX_TIMEOUT)
        return gf_fail(error, "--timeout takes from 1 to %d seconds", MAX_TIMEOUT);
    if (options->node_timeout < 1 || options->node_timeout > MAX_TIMEOUT)
        return gf_fail(error, "--node-timeout takes from 1 to %d seconds", MAX_TIMEOUT);
    if (options->nodes && (options->paths || options->root))
        return gf_fail(error, "--nodes takes no paths or --sysroot; write its host list without "
                              "blanks, such as 'gpu[01-04],viz1'");
    if (options->colour && !gf_text_list_has("auto,always,never", options->colour))
        return gf_fail(error, "--color takes auto, always or never");
    return TRUE;
}

gboolean gf_options_parse(GfOptions *options, char **arguments, const char *summary,
                          const GOptionEntry *own, GError **error)
{
    options->timeout = DEFAULT_TIMEOUT;
    options->node_timeout = DEFAULT_NODE_TIMEOUT;
    const GOptionEntry shared[] = {
        {"nodes", 0, 0, G_OPTION_ARG_STRING, &options->nodes,
         "Look at these nodes, or at all with GPUs", "HOSTLIST|all"},
        {"node-timeout", 0, 0, G_OPTION_ARG_INT, &options->node_timeout,
         "Wait this long for each of them (default " G_STRINGIFY(DEFAULT_NODE_TIMEOUT) ")",
         "SECONDS"},
        {"via", 0, 0, G_OPTION_ARG_STRING, &options->via_name,
         "Reach them through clush, ssh or srun", "PROGRAM"},
        {"clush", 0, 0, G_OPTION_ARG_STRING, &options->via_options[GF_VIA_CLUSH],
         "Through clush, with these options too", "OPTIONS"},
        {"ssh", 0, 0, G_OPTION_ARG_STRING, &options->via_options[GF_VIA_SSH],
         "Through ssh, likewise", "OPTIONS"},
        {"srun", 0, 0, G_OPTION_ARG_STRING, &options->via_options[GF_VIA_SRUN],
         "Through a job on each, likewise", "OPTIONS"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print JSON", NULL},
        {"color", 0, 0, G_OPTION_ARG_STRING, &options->colour, "auto, always or never", "WHEN"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &options->settings,
         "Read FILE for " GF_SETTINGS_PATH, "FILE"},
        {"slurm-version", 0, 0, G_OPTION_ARG_STRING, &options->release,
         "Judge by this Slurm release", "X.Y.Z"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &options->root,
         "Look at the machine captured in DIR", "DIR"},
        {"timeout", 0, 0, G_OPTION_ARG_INT, &options->timeout,
         "Wait this long for the controller and NVML (default " G_STRINGIFY(DEFAULT_TIMEOUT) ")",
         "SECONDS"},
        {"no-bpf", 0, 0, G_OPTION_ARG_NONE, &options->no_bpf,
         "Find holders through /proc, even as root", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->paths, NULL, "[PATH...]"},
        {0},
    };
    return gf_parse_arguments(arguments, summary,
                              shared + (options->takes_nodes ? 0 : NODE_OPTIONS), own, error) &&
           validate(options, error) && choose_via(options, error);
}

gboolean gf_options_colour(const GfOptions *options)
{
    if (options->colour && !gf_text_list_has("auto", options->colour))
        return gf_text_list_has("always", options->colour);
    const char *refused = g_getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(refused && *refused) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

GfSettings *gf_options_settings(const GfOptions *options, GError **error)
{
    if (options->settings)
        return gf_settings_read(options->settings, error);
    return gf_settings_read_usual(options->root ? options->root : "", error);
}

GPtrArray *gf_options_collect(const GfOptions *options, GError **error)
{
    g_autoptr(GPtrArray) notices = gf_strings_new();
    GfCollectOptions request = {
        .paths = (const char *const *)options->paths,
        .root = options->root,
        .release = options->release,
        .timeout = (guint)options->timeout,
        .allow_bpf = !options->no_bpf,
        .only_gpus = options->only_gpus,
        .only_cluster = options->only_cluster,
        .packed = options->packed,
        .unparsed = options->unparsed,
        .asking = options->asking,
        .notices = notices,
    };
    GfGathering gathering = {
        .nodes = options->nodes,
        .via = options->via,
        .options = options->via <= GF_VIA_SRUN ? options->via_options[options->via] : NULL,
        .timeout = (guint)options->node_timeout,
        .progress = options->hides_progress ? NULL : gf_progress,
    };
    g_autoptr(GPtrArray) snapshots =
        options->nodes ? gf_gather(&request, &gathering, error) : gf_collect(&request, error);
    gf_progress_end();
    GF_FOREACH (const char, sentence, notices) {
        g_autofree char *printable = gf_text_printable(sentence);
        g_printerr("gpufence: %s\n", printable);
    }
    if (!snapshots)
        return NULL;

    /* A saved snapshot keeps the settings that it was taken with, unless others are named. */
    GF_FOREACH (GfSnapshot, snapshot, snapshots) {
        if (snapshot->settings && !options->settings)
            continue;
        gf_settings_free(snapshot->settings);
        if (!(snapshot->settings = gf_options_settings(options, error)))
            return NULL;
    }
    return g_steal_pointer(&snapshots);
}
