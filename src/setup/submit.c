/* The submit plugin's lines in slurm.conf, and those of `stranding = reserve`. */
#include "setup/parts.h"

#include "collect/plugins.h"
#include "collect/programs.h"
#include "model/text.h"
#include "rules/rules.h"

#include <string.h>

#define RESERVE_RULE "reserve-unwired"
#define ALL_MACHINES "each machine that reads slurm.conf"

static const GfPair *find(const GfPlan *plan, const char *key)
{
    return gf_config_find(plan->snapshot->config, GF_ROLE_SLURM, key);
}

static void replace_value(GPtrArray *edits, const GfPair *pair, const char *value)
{
    GfSpan span = gf_pair_value_span(pair);
    const char *quote = span.source->text[span.start] == '"' ? "\"" : "";
    g_autofree char *text = g_strconcat(quote, value, quote, NULL);
    gf_edits_add(edits, span, text);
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
        replace_value(edits, find(plan, key), value);
    else
        gf_edits_add(edits, gf_source_end(source), line);
}

static char *name_controllers(const GfPlan *plan)
{
    g_autoptr(GPtrArray) hosts = gf_strings_new();
    gf_plugins_list_controllers(plan->snapshot->config, hosts);
    return hosts->len > 0 ? gf_strings_join(hosts, ",") : g_strdup("the controller");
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

static gboolean add_reserve(GfPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new(), edits = g_ptr_array_new();
    g_ptr_array_add(snapshots, plan->snapshot);
    g_autoptr(GfAudit) audit = gf_audit_run(snapshots);
    GF_FOREACH (const GfFinding, finding, audit->findings) {
        if (!g_str_equal(finding->rule, RESERVE_RULE))
            continue;
        g_autofree char *message = gf_finding_message(finding);
        g_autoptr(GPtrArray) steps = gf_finding_steps(finding);
        g_autofree char *fix = gf_strings_join(steps, "; ");
        if (finding->edits->len == 0)
            gf_plan_note(plan, RESERVE_RULE ": %s; %s.", message, fix);
        g_ptr_array_extend(edits, finding->edits, NULL, NULL);
    }
    return gf_plan_edit(plan, edits, error);
}

static gboolean wire(GfPlan *plan, GError **error)
{
    if (plan->wish.nodes) {
        gf_plan_note(plan, "The submit plugin is for the whole cluster, so --nodes leaves it out.");
        return TRUE;
    }
    /* The packages link it into Slurm's own folder, which spares the site a PluginDir. */
    g_autofree char *found = gf_plugins_find(plan->snapshot, plan->wish.root, GF_SUBMIT_PLUGIN);
    g_autofree char *plugin = found ? g_strdup(found) : gf_program_find_plugin(GF_SUBMIT_PLUGIN);
    g_autofree char *controllers = name_controllers(plan);
    gboolean is_named = gf_plugins_submit_is_named(plan->snapshot->config);
    if (!plugin && !is_named)
        gf_plan_note(plan,
                     "The submit plugin is not installed here. To have it, run setup on %s, "
                     "with the package gpufence-submit.",
                     controllers);
    if (!plugin)
        return TRUE;
    g_autofree char *misfit = gf_plugins_misfit(plan->snapshot, plan->wish.root, plugin);
    if (misfit)
        return gf_fail(error, "slurmctld would not start: %s; build gpufence against that release",
                       misfit);

    g_autoptr(GPtrArray) edits = gf_edits_new();
    if (!found && !add_folder(plan, edits, plugin, error))
        return FALSE;
    if (!is_named) {
        add_item(plan, edits, "JobSubmitPlugins", gf_pair_value(find(plan, "JobSubmitPlugins")),
                 ",", "gpufence");
        gf_plan_note(plan,
                     "slurmctld does not start without its submit plugins: `gpufence check` "
                     "on %s tells whether it would.",
                     controllers);
    }
    return gf_plan_edit(plan, edits, error) && add_reserve(plan, error);
}

static gboolean is_our_folder(const char *item)
{
    g_autofree char *name = g_path_get_basename(item),
                    *plugin = gf_program_find_plugin(GF_SUBMIT_PLUGIN);
    g_autofree char *folder = plugin ? g_path_get_dirname(plugin) : NULL;
    return g_str_equal(name, "gpufence") || g_strcmp0(item, folder) == 0;
}

static gboolean is_spare(const char *item)
{
    return g_regex_match_simple("^(gres/)?spare(cpu|mem)(:|$)", item,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static const struct {
    const char *key, *separator;
    gboolean (*is_ours)(const char *item);
} lists[] = {
    {"JobSubmitPlugins", ",", gf_plugins_is_submit_name},
    {"PluginDir", ":", is_our_folder},
    {"GresTypes", ",", is_spare},
    {"Gres", ",", is_spare},
};

/* With its line, unless that holds anything else. */
static void drop_span(GPtrArray *edits, GfSpan span)
{
    const GfSource *source = span.source;
    GfSpan lines = {source, gf_source_line(source, gf_source_line_at(source, span.start)).start,
                    gf_source_line(source, gf_source_line_at(source, span.end - 1)).end};
    g_autofree char *whole = g_strstrip(gf_span_text(lines)),
                    *part = g_strstrip(gf_span_text(span));
    gf_edits_add(edits, g_str_equal(whole, part) ? lines : span, "");
}

static void drop_items(GPtrArray *edits, const GfPair *pair)
{
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (!g_str_equal(pair->key, lists[i].key))
            continue;
        g_autoptr(GPtrArray) items = gf_text_words(pair->value, lists[i].separator);
        g_autoptr(GPtrArray) others = g_ptr_array_new();
        GF_FOREACH (char, item, items)
            if (!lists[i].is_ours(item))
                g_ptr_array_add(others, item);
        g_autofree char *value = gf_strings_join(others, lists[i].separator);
        if (others->len < items->len && *value)
            replace_value(edits, pair, value);
        else if (others->len < items->len)
            drop_span(edits, pair->span);
    }
}

/* Whatever wrote the lines: one that is left would keep slurmctld from starting. */
static gboolean unwire(GfPlan *plan, GError **error)
{
    const GfConfig *config = plan->snapshot->config;
    g_autoptr(GPtrArray) edits = gf_edits_new();
    if (plan->wish.nodes)
        return TRUE;
    GF_FOREACH (const GfSource, source, plan->snapshot->sources)
        if (source->failure && source->role == GF_ROLE_SLURM)
            return gf_fail(error, "cannot read %s: %s", source->path, source->failure);
    GF_FOREACH (const GfStatement, statement, config->files[GF_ROLE_SLURM].statements)
        for (guint i = 0; i < statement->pair_count; i++)
            drop_items(edits, &statement->pairs[i]);
    GF_FOREACH (const GfGresRecord, record, config->gres_records)
        if (record->name && is_spare(record->name))
            drop_span(edits, record->statement->span);
    return gf_plan_edit(plan, edits, error);
}

static void advise(GfPlan *plan, gboolean changed)
{
    if (!changed)
        return;
    g_autofree char *controllers = name_controllers(plan);
    gf_plan_step(plan, controllers, "systemctl restart slurmctld");
    gf_plan_step(plan, GF_EACH_NODE, "systemctl restart slurmd");
}

const GfPartActions gf_submit_part = {wire, unwire, advise};
