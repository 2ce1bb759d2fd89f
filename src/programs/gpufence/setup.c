#include "programs/gpufence/cli.h"

#include "base/text.h"
#include "collect/collect.h"
#include "conf/settings-file.h"
#include "model/hostlist.h"
#include "policy/sharing.h"
#include "setup/plan.h"

#include <stdlib.h>

/* Without an answer, only the changes that could harm a running job are put off. */
#define CONTROLLER_TIMEOUT 3
#define PARTS "fence,submit,reserve,docker,devices,cores"

typedef struct {
    char **words;
    char *root, *nodes, *only;
    char *share, *unshare, *grace;
    gboolean apply, remove, local, docker, force, json;
} Options;

static void options_clear(Options *options)
{
    g_strfreev(options->words);
    g_free(options->root);
    g_free(options->nodes);
    g_free(options->only);
    g_free(options->share);
    g_free(options->unshare);
    g_free(options->grace);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static gboolean parse(Options *options, char **arguments, GError **error)
{
    const GOptionEntry entries[] = {
        {"apply", 0, 0, G_OPTION_ARG_NONE, &options->apply, "Write the files, keeping backups",
         NULL},
        {"remove", 0, 0, G_OPTION_ARG_NONE, &options->remove, "Undo it all: look --apply", NULL},
        {"local", 0, 0, G_OPTION_ARG_NONE, &options->local,
         "With --remove: spare the files that other machines may share", NULL},
        {"nodes", 0, 0, G_OPTION_ARG_STRING, &options->nodes, "For these nodes alone", "HOSTLIST"},
        {"docker", 0, 0, G_OPTION_ARG_NONE, &options->docker, "Turn the Docker guard on too", NULL},
        {"only", 0, 0, G_OPTION_ARG_STRING, &options->only, "Some of " PARTS, "PARTS"},
        {"share-cores", 0, 0, G_OPTION_ARG_STRING, &options->share, "Let each core take two jobs",
         "PARTITION"},
        {"unshare-cores", 0, 0, G_OPTION_ARG_STRING, &options->unshare, "Stop that", "PARTITION"},
        {"grace", 0, 0, G_OPTION_ARG_STRING, &options->grace,
         "With --share-cores: how long a job may outrun its limit", "MINUTES"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &options->force,
         "Shorten or end that grace, even if jobs are killed", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print JSON", NULL},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &options->root,
         "For the machine whose files are in DIR", "DIR"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->words, NULL,
         "[look|watch|enforce]"},
        {0},
    };
    return gf_parse_arguments(
        arguments,
        "Prints, as a patch, the lines that gpufence needs in Slurm's files, and the restarts.\n\n"
        "  look     no lines: check, who and stranded need none\n"
        "  watch    the plugins, and a fence that denies nothing\n"
        "  enforce  the plugins, a fence that denies, and ConstrainDevices=yes\n\n"
        "The default is watch, unless gpufence.conf has mode = enforce.",
        entries, NULL, error);
}

static gboolean read_level(const Options *options, GfSetupLevel *level, GError **error)
{
    *level = options->remove ? GF_LEVEL_LOOK : GF_LEVEL_WATCH;
    if (!options->words)
        return TRUE;
    for (*level = 0; gf_level_names[*level]; (*level)++)
        if (!options->words[1] && g_str_equal(options->words[0], gf_level_names[*level]))
            return !options->remove || *level == GF_LEVEL_LOOK ||
                   gf_fail(error, "--remove takes no level; to go back to watching, use `setup "
                                  "watch --apply`");
    return gf_fail(error, "setup takes one of look, watch and enforce");
}

/* Sharing is a run of its own, which changes no other part. */
static gboolean read_sharing(const Options *options, GfSetupChoice *choice, GError **error)
{
    choice->partition = options->share ? options->share : options->unshare;
    choice->grace = gf_text_number(options->grace);
    choice->forces = options->force;
    if (options->grace && !options->share)
        return gf_fail(error, "--grace goes with --share-cores");
    if (options->grace && (choice->grace == GF_UNKNOWN || choice->grace > GF_SHARING_MAX_GRACE))
        return gf_fail(error, "--grace takes a number of minutes, up to %d", GF_SHARING_MAX_GRACE);
    if (!choice->partition)
        return !options->force ||
               gf_fail(error, "--force goes with --share-cores or --unshare-cores");
    if ((options->share && options->unshare) || options->words || options->remove ||
        options->nodes || options->only || options->docker)
        return gf_fail(error, "--share-cores and --unshare-cores each need a run of their own, "
                              "with no level, --remove, --nodes, --only or --docker");
    choice->level = options->share ? GF_LEVEL_WATCH : GF_LEVEL_LOOK;
    choice->only = gf_part_names[GF_PART_CORES];
    return TRUE;
}

static gboolean read_choice(Options *options, GfSetupChoice *choice, GError **error)
{
    g_autoptr(GPtrArray) parts = gf_text_words(options->only, ",");
    gboolean are_known = !options->only || parts->len > 0;
    GF_FOREACH (const char, part, parts)
        are_known &= g_strv_contains(gf_part_names, part);
    if (!are_known)
        return gf_fail(error, "--only takes some of " PARTS);
    g_autoptr(GPtrArray) nodes = gf_hostlist_names(options->nodes);
    if (options->nodes && nodes->len == 0)
        return gf_fail(error, "--nodes takes a host list such as gpu[01-04]");
    if (options->local && (!options->remove || options->nodes))
        return gf_fail(error, "--local goes with --remove, and not with --nodes");
    char root[PATH_MAX] = "";
    if (options->root && !realpath(options->root, root))
        return gf_fail_errno(error, "--sysroot %s", options->root);
    gf_replace(&options->root, g_strdup(g_str_equal(root, "/") ? "" : root));
    *choice = (GfSetupChoice){.root = options->root,
                              .nodes = options->nodes,
                              .only = options->only,
                              .is_local = options->local,
                              .docker = options->docker || gf_strings_contain(parts, "docker")};
    return read_level(options, &choice->level, error) && read_sharing(options, choice, error);
}

/* A mistake in gpufence.conf must not stand in the way of removal. */
static gboolean read_settings(const Options *options, GfSetupChoice *choice, GfSnapshot *snapshot,
                              GError **error)
{
    if (choice->level == GF_LEVEL_LOOK)
        return TRUE;
    if (!(snapshot->settings = gf_settings_read_usual(choice->root, error)))
        return FALSE;
    if (!options->words && g_strcmp0(snapshot->settings->boot_mode, "enforce") == 0)
        choice->level = GF_LEVEL_ENFORCE;
    return TRUE;
}

static int carry_out(const Options *options, const GfPlan *plan, GError **error)
{
    gboolean applies = options->apply || options->remove;
    g_autofree char *backup = NULL;
    if (applies && !gf_plan_write(plan, &backup, error))
        return GF_EXIT_TROUBLE;
    int status = applies && plan->is_partial ? GF_EXIT_FINDINGS : GF_EXIT_CLEAN;
    GF_FOREACH (const GfDraft, draft, plan->drafts)
        if (applies && gf_draft_is_changed(draft) && gf_plan_is_cached(draft))
            status = GF_EXIT_FINDINGS;
    if (options->json)
        return gf_print_json(gf_plan_json(plan, applies, backup), status, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_plan_text(out, plan, applies, backup);
    return gf_print_text(out, status, error);
}

int gf_command_setup(char **arguments, GError **error)
{
    g_auto(Options) options = {0};
    GfSetupChoice choice = {.root = ""};
    if (!parse(&options, arguments, error) || !read_choice(&options, &choice, error))
        return GF_EXIT_TROUBLE;
    GfCollectOptions request = {.root = *choice.root ? choice.root : NULL,
                                .timeout = CONTROLLER_TIMEOUT,
                                .allow_bpf = TRUE,
                                .only_gpus = TRUE};
    g_autoptr(GPtrArray) snapshots = gf_collect(&request, error);
    if (!snapshots || !read_settings(&options, &choice, snapshots->pdata[0], error))
        return GF_EXIT_TROUBLE;
    g_autoptr(GfPlan) plan = gf_plan_make(&choice, snapshots->pdata[0], error);
    return plan ? carry_out(&options, plan, error) : GF_EXIT_TROUBLE;
}
