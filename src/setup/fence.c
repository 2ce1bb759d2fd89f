/* The fence: the SPANK plugin's line in plugstack.conf, and the mode at boot. */
#include "setup/parts.h"

#include "base/text.h"
#include "conf/plugins.h"
#include "conf/plugstack.h"
#include "conf/readiness.h"
#include "host/file.h"
#include "host/programs.h"
#include "model/effective.h"
#include "policy/sharing.h"

#include <string.h>

static const char *include_line(const GfPlan *plan)
{
    return gf_plan_is_configless(plan) ? "include " GF_NODE_PLUGSTACK_PATTERN
                                       : "include " GF_NODE_PLUGSTACK;
}

static gboolean is_same_file(const char *a, const char *b)
{
    char first[PATH_MAX], second[PATH_MAX];
    return realpath(a, first) && realpath(b, second) && g_str_equal(first, second);
}

static gboolean is_wanted(const GfStackLine *line, const char *plugin)
{
    return plugin && line->kind == GF_STACK_OPTIONAL && is_same_file(line->target, plugin);
}

/* Slurm reads this file with Unix line ends only. Undoing may have taken a line out already. */
static gboolean drop_line(GfPlan *plan, const GfStackLine *line, GError **error)
{
    GfDraft *draft = gf_drafts_open(plan->drafts, line->file, error);
    for (guint i = draft ? gf_source_line_count(draft->source) : 0; i > 0; i--) {
        g_autofree char *text = gf_draft_line(draft, i);
        text[strcspn(text, "#\n")] = '\0';
        if (g_str_equal(text, line->text)) {
            gf_draft_drop_line(draft, i);
            break;
        }
    }
    return draft != NULL;
}

static gboolean add_line(GfDraft *draft, const char *line)
{
    if (!draft)
        return FALSE;
    const char *text = draft->source->text ? draft->source->text : "";
    gf_draft_set(draft, g_strconcat(text, !*text || g_str_has_suffix(text, "\n") ? "" : "\n", line,
                                    "\n", NULL));
    return TRUE;
}

/* Sets this node's own file to one line, or removes it. */
static gboolean set_node_file(GfPlan *plan, const char *line, GError **error)
{
    GfDraft *draft = gf_plan_open(plan, GF_NODE_PLUGSTACK, error);
    if (draft)
        gf_draft_set(draft, line ? g_strconcat(line, "\n", NULL) : NULL);
    return draft != NULL;
}

static gboolean is_in_node_file(const GfStackLine *line)
{
    return g_str_has_suffix(line->file, GF_NODE_PLUGSTACK);
}

/* Leaves one line in the files that all nodes share: the plugin's, or with --nodes the include. */
static gboolean enable_shared(GfPlan *plan, const char *plugin, const char *wanted, GError **error)
{
    g_autoptr(GfPlugstack) stack = gf_plugstack_read(plan->snapshot, plan->choice.root);
    if (stack->failure)
        return gf_fail(error, "%s", stack->failure);
    gboolean found = FALSE;
    GF_FOREACH (const GfStackLine, line, stack->lines) {
        if (is_in_node_file(line))
            continue;
        if (plan->choice.nodes && line->kind <= GF_STACK_REQUIRED)
            return gf_fail(error,
                           "%s:%u names the plugin for all nodes; leave out --nodes, or run "
                           "`gpufence setup --remove` first",
                           line->file, line->number);
        gboolean includes =
            line->kind == GF_STACK_INCLUDES_NODE && g_str_has_suffix(wanted, line->target);
        if (!found && (plan->choice.nodes ? includes : is_wanted(line, plugin)))
            found = TRUE;
        else if (!drop_line(plan, line, error))
            return FALSE;
    }
    return found || add_line(gf_drafts_open(plan->drafts, stack->path, error), wanted);
}

static GfMode mode_of(const GfPlan *plan)
{
    static const GfMode modes[] = {GF_MODE_OFF, GF_MODE_AUDIT, GF_MODE_ENFORCE};
    return modes[plan->choice.level];
}

static gboolean set_boot_mode(GfPlan *plan, GError **error)
{
    GfMode present = GF_MODE_AUDIT;
    GfMode wanted = mode_of(plan);
    gf_mode_parse(plan->snapshot->settings->boot_mode, &present);
    return present == wanted || gf_plan_set(plan, "fence", "mode", gf_mode_names[wanted], error);
}

static gboolean check_plugin(const GfPlan *plan, const char *plugin, GError **error)
{
    if (strpbrk(plugin, " \t\n#"))
        return gf_fail(error,
                       "plugstack.conf cannot name %s: install gpufence under a prefix "
                       "without blanks or #",
                       plugin);
    g_autofree char *misfit = gf_plugins_misfit(plan->snapshot, plan->choice.root, plugin);
    return !misfit || gf_fail(error, "%s; build gpufence against that release", misfit);
}

static gboolean enable(GfPlan *plan, GError **error)
{
    if (!gf_readiness_check_cgroups(plan->snapshot, error))
        return FALSE;
    if (!gf_plan_is_for_this_node(plan))
        return enable_shared(plan, NULL, include_line(plan), error);
    g_autofree char *plugin = gf_program_find_plugin(GF_SPANK_PLUGIN);
    if (!plugin)
        return gf_fail(error, GF_SPANK_PLUGIN
                       " is not installed here: it is in the package "
                       "gpufence-slurm, and is built where Slurm's headers are present");
    g_autofree char *line = g_strconcat("optional ", plugin, NULL);
    const char *nodes = plan->choice.nodes;
    return check_plugin(plan, plugin, error) &&
           enable_shared(plan, plugin, nodes ? include_line(plan) : line, error) &&
           set_node_file(plan, nodes ? line : NULL, error) && set_boot_mode(plan, error);
}

/* Setup does not add it, but the program goes with the fence's. */
static const GfPair *find_health_check(const GfPlan *plan)
{
    const GfPair *pair =
        gf_config_find(plan->snapshot->config, GF_ROLE_SLURM, "HealthCheckProgram");
    return pair && g_str_has_suffix(pair->value, "/gpufence-health") ? pair : NULL;
}

static gboolean drop_health_check(GfPlan *plan, GError **error)
{
    const GfPair *pair = find_health_check(plan);
    g_autoptr(GPtrArray) edits = gf_edits_new();
    if (pair)
        gf_edits_drop(edits, pair->span);
    return gf_plan_edit(plan, edits, error);
}

/* Slurm passes over an optional plugin that is missing, and logs a missing health check. */
static gboolean leave_shared_lines(GfPlan *plan, const GfPlugstack *stack, GError **error)
{
    gboolean has_lines = find_health_check(plan) != NULL;
    GF_FOREACH (const GfStackLine, line, stack->lines) {
        if (is_in_node_file(line))
            continue;
        if (line->kind == GF_STACK_REQUIRED)
            return gf_fail(error,
                           "%s:%u requires the plugin, so no job could start here without it; make "
                           "that line optional first",
                           line->file, line->number);
        has_lines = TRUE;
    }
    if (has_lines)
        gf_plan_note(plan, "Slurm's files keep gpufence's lines, as other machines may share them. "
                           "Jobs run here all the same, but srun prints an error for a missing "
                           "plugin. `gpufence setup --remove` takes the lines out for all.");
    return TRUE;
}

static gboolean disable(GfPlan *plan, GError **error)
{
    if (gf_plan_is_for_this_node(plan) && !set_node_file(plan, NULL, error))
        return FALSE;
    if (!plan->snapshot->config->files[GF_ROLE_SLURM].source)
        return TRUE;
    g_autoptr(GfPlugstack) stack = gf_plugstack_read(plan->snapshot, plan->choice.root);
    if (stack->failure)
        return gf_fail(error, "%s", stack->failure);
    if (plan->choice.is_local && gf_plan_spares_shared(plan))
        return leave_shared_lines(plan, stack, error);
    GF_FOREACH (const GfStackLine, line, stack->lines) {
        if (plan->choice.nodes && line->kind <= GF_STACK_REQUIRED && !is_in_node_file(line))
            return gf_fail(error,
                           "%s:%u names the plugin for all nodes; leave out --nodes, or run "
                           "`gpufence fence off` on those",
                           line->file, line->number);
        if (!plan->choice.nodes && !drop_line(plan, line, error))
            return FALSE;
    }
    return plan->choice.nodes || drop_health_check(plan, error);
}

static gboolean changes_plugstack(const GfPlan *plan)
{
    GF_FOREACH (const GfDraft, draft, plan->drafts) {
        const char *texts[] = {draft->original, draft->source->text};
        for (size_t i = 0;
             draft != plan->record && gf_draft_is_changed(draft) && i < G_N_ELEMENTS(texts); i++)
            if (texts[i] &&
                (strstr(texts[i], GF_SPANK_PLUGIN) || strstr(texts[i], "include /etc/gpufence/")))
                return TRUE;
    }
    return FALSE;
}

/* Where the files are shared, another machine may have changed them already. */
static gboolean lags_behind_files(const GfPlan *plan)
{
    const GfMachine *machine = plan->snapshot->machine;
    return gf_root_is_live(plan->choice.root) && machine->gpus->len > 0 &&
           gf_plan_is_for_this_node(plan) &&
           (machine->fence ? machine->fence->mode : GF_MODE_OFF) != mode_of(plan);
}

/* A rollback is never held up for this. */
static void note_shared_cores(GfPlan *plan)
{
    const GfConfig *config = plan->snapshot->config;
    if (gf_sharing_has_weights(config, GF_UNKNOWN) == GF_NO || gf_effective_has_gang(config))
        return;
    GF_FOREACH (const GfPartition, partition, config->partitions)
        if (partition->shares_cpus)
            gf_plan_note(
                plan,
                "Partition %s still shares cores. Without the plugin, " GF_SHARING_UNEVEN_WHY
                ": see `gpufence setup --unshare-cores`.",
                partition->name);
}

static void advise(GfPlan *plan, gboolean changed)
{
    if (!changed && !lags_behind_files(plan))
        return;
    const char *nodes = gf_plan_nodes(plan);
    GfMode mode = mode_of(plan);
    if (mode == GF_MODE_OFF) {
        gf_plan_step(plan, nodes, "systemctl disable --now gpufenced");
        gf_plan_step(plan, nodes, "gpufence fence off");
        note_shared_cores(plan);
    }
    if (changes_plugstack(plan) || (mode != GF_MODE_OFF && gf_root_is_live(plan->choice.root) &&
                                    !gf_readiness_check(plan->snapshot, NULL)))
        gf_plan_restart_slurmd(plan, nodes);
    if (mode != GF_MODE_OFF) {
        gf_plan_step(plan, nodes, "gpufence fence %s", gf_mode_names[mode]);
        gf_plan_step(plan, nodes, "systemctl enable --now gpufenced");
    }
}

const GfPartActions gf_fence_part = {enable, disable, advise, NULL};
