/* The submit plugin's lines in slurm.conf. */
#include "setup/parts.h"

#include "base/text.h"
#include "conf/plugins.h"
#include "host/programs.h"
#include "model/effective.h"
#include "setup/lists.h"

#include <string.h>

#define ALL_MACHINES "each machine that reads slurm.conf"

static const GfPair *find(const GfPlan *plan, const char *key)
{
    return gf_config_find(plan->snapshot->config, GF_ROLE_SLURM, key);
}

/* Ours goes last: it judges a job as the site's plugins leave it, and Slurm's own folder wins. */
static void add_item(const GfPlan *plan, GPtrArray *edits, const char *key, const char *present,
                     const char *separator, const char *item)
{
    g_autoptr(GPtrArray) items = gf_text_words(present, separator);
    gf_strings_add_once(items, item);
    g_autofree char *value = gf_strings_join(items, separator);
    const GfSource *source = plan->snapshot->config->files[GF_ROLE_SLURM].source;
    g_autofree char *line = g_strconcat(key, "=", value, gf_source_newline(source), NULL);
    if (find(plan, key))
        gf_edits_set_value(edits, find(plan, key), value);
    else
        gf_edits_add(edits, gf_source_end(source), line);
}

static gboolean add_folder(GfPlan *plan, GPtrArray *edits, const char *plugin, GError **error)
{
    g_autoptr(GPtrArray) folders = gf_plugins_folders(plan->snapshot);
    g_autofree char *present = gf_strings_join(folders, ":"), *folder = g_path_get_dirname(plugin);
    if (gf_strings_contain(folders, folder))
        return TRUE;
    if (!*present)
        return gf_fail(error, "Slurm's own plugin folder was not found; put the PluginDir of "
                              "`scontrol show config` in slurm.conf");
    if (strpbrk(folder, " \t\n#:\"\\"))
        return gf_fail(error, "PluginDir cannot name %s; install gpufence under another prefix",
                       folder);
    add_item(plan, edits, "PluginDir", present, ":", folder);
    gf_plan_note(plan,
                 "No Slurm daemon or command runs on a machine that lacks a folder of "
                 "PluginDir. Make %s everywhere before the new slurm.conf is read there.",
                 folder);
    gf_plan_step(plan, ALL_MACHINES, "mkdir -p %s", folder);
    return TRUE;
}

/* PluginDir must name Slurm's own folder too, and would go on naming it after an upgrade. */
static gboolean would_pin_release(const GfPlan *plan)
{
    g_autoptr(GPtrArray) folders = gf_plugins_folders(plan->snapshot);
    return !find(plan, "PluginDir") && folders->len > 0 &&
           g_regex_match_simple("(?<![0-9])[0-9]{2}[._-]?(02|05|08|11)(?![0-9])", folders->pdata[0],
                                G_REGEX_RAW, 0);
}

static gboolean enable(GfPlan *plan, GError **error)
{
    if (plan->choice.nodes) {
        gf_plan_note(plan, "The submit plugin is for the whole cluster, so --nodes leaves it out.");
        return TRUE;
    }
    /* The packages link it into Slurm's own folder, which spares the site a PluginDir. */
    g_autofree char *found = gf_plugins_find(plan->snapshot, plan->choice.root, GF_SUBMIT_PLUGIN);
    g_autofree char *plugin = found ? g_strdup(found) : gf_program_find_plugin(GF_SUBMIT_PLUGIN);
    g_autofree char *controllers = gf_plan_controllers(plan);
    gboolean is_named = gf_effective_has_our_submit_plugin(plan->snapshot->config);
    if (!plugin && !is_named)
        gf_plan_note(plan,
                     "The submit plugin is not installed here. To have it, run setup on %s, "
                     "with the package gpufence-submit.",
                     controllers);
    if (!plugin)
        return TRUE;
    g_autofree char *misfit = gf_plugins_misfit(plan->snapshot, plan->choice.root, plugin);
    if (misfit)
        return gf_fail(error, "%s; build gpufence against that release", misfit);
    if (!found && would_pin_release(plan)) {
        gf_plan_note(plan,
                     "A PluginDir for the submit plugin names this release's folder, and must be "
                     "changed at each upgrade of Slurm, or slurmctld will not start.%s",
                     plan->choice.only || is_named
                         ? ""
                         : " So it is left out, unless you ask: gpufence setup --only submit");
        if (!plan->choice.only && !is_named)
            return TRUE;
    }

    g_autoptr(GPtrArray) edits = gf_edits_new();
    if (!found && !add_folder(plan, edits, plugin, error))
        return FALSE;
    if (!is_named) {
        add_item(plan, edits, "JobSubmitPlugins", gf_pair_value(find(plan, "JobSubmitPlugins")),
                 ",", "gpufence");
        gf_plan_note(plan,
                     "slurmctld does not start where a submit plugin is missing: `gpufence check` "
                     "on %s tells whether it would.",
                     controllers);
    }
    return gf_plan_edit(plan, edits, error);
}

static gboolean is_our_folder(const char *item)
{
    g_autofree char *name = g_path_get_basename(item),
                    *plugin = gf_program_find_plugin(GF_SUBMIT_PLUGIN);
    g_autofree char *folder = plugin ? g_path_get_dirname(plugin) : NULL;
    return g_str_equal(name, "gpufence") || g_strcmp0(item, folder) == 0;
}

/* Fails if Slurm on this machine needs the plugin's file or folder, for lines that must stay. */
static gboolean check_files_can_go(const GfPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) folders = gf_text_words(gf_pair_value(find(plan, "PluginDir")), ":");
    const char *cause = NULL;
    GF_FOREACH (const char, folder, folders)
        if (is_our_folder(folder))
            cause = "Slurm here would not start without the folder in PluginDir";
    if (gf_effective_has_our_submit_plugin(plan->snapshot->config) &&
        gf_plan_is_on_controller(plan))
        cause = "slurmctld here would not start without the submit plugin";
    return !cause ||
           gf_fail(error,
                   "%s, and other machines may share slurm.conf; take it out for them all with "
                   "`gpufence setup --remove --only submit` first",
                   cause);
}

/* Whatever wrote the lines: one that is left would keep slurmctld from starting. */
static gboolean disable(GfPlan *plan, GError **error)
{
    const GfConfig *config = plan->snapshot->config;
    g_autoptr(GPtrArray) edits = gf_edits_new();
    if (gf_plan_spares_shared(plan))
        return !plan->choice.is_local || check_files_can_go(plan, error);
    GF_FOREACH (const GfSource, source, plan->snapshot->sources)
        if (source->failure && source->role == GF_ROLE_SLURM)
            return gf_fail(error, "cannot read %s: %s", source->path, source->failure);
    gf_edits_drop_items(edits, config, "JobSubmitPlugins", ",", gf_effective_is_our_submit_plugin);
    gf_edits_drop_items(edits, config, "PluginDir", ":", is_our_folder);
    return gf_plan_edit(plan, edits, error);
}

const GfPartActions gf_submit_part = {enable, disable, gf_plan_restart_slurm, NULL};
