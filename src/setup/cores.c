/* OverSubscribe=FORCE:2 on a partition, with the OverTimeLimit that its slowed jobs need. */
#include "setup/parts.h"

#include "base/text.h"
#include "conf/plugstack.h"
#include "model/effective.h"
#include "policy/sharing.h"
#include "setup/cores-costs.h"
#include "setup/cores-mark.h"
#include "setup/lists.h"

#define SHARING "OverSubscribe"
#define GRACE "OverTimeLimit"

static const GfPartition *find_partition(const GfPlan *plan, const char *name)
{
    return g_hash_table_lookup(plan->snapshot->config->partition_by_name, name);
}

/* Whether a partition that is not found is really gone, and not in a part that cannot be read. */
static gboolean is_read_whole(const GfConfig *config)
{
    return config->files[GF_ROLE_SLURM].complete && config->problems->len == 0;
}

static gboolean check_partition(const GfPlan *plan, GError **error)
{
    const GfConfig *config = plan->snapshot->config;
    const char *name = plan->choice.partition;
    if (find_partition(plan, name))
        return TRUE;
    if (!config->files[GF_ROLE_SLURM].source)
        return gf_fail(error, "no slurm.conf was found; set SLURM_CONF");
    if (!is_read_whole(config))
        return gf_fail(error,
                       "partition %s was not found, but not all of slurm.conf can be read; "
                       "`gpufence check` says why",
                       name);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GF_FOREACH (const GfPartition, partition, config->partitions)
        g_ptr_array_add(names, (gpointer)partition->name);
    g_autofree char *list = gf_strings_summarize(names, 10);
    return gf_fail(error, "slurm.conf has no partition %s; it has %s", name,
                   names->len > 0 ? list : "none");
}

static const char *own_value(const GfPartition *partition, const char *key)
{
    return gf_pair_value(gf_statement_find(partition->statement, key));
}

/* Sets a key on a partition's own line, or for NULL removes it. Former partitions are then void. */
static gboolean set_own(GfPlan *plan, const char *name, const char *key, const char *value,
                        GError **error)
{
    const GfStatement *line = find_partition(plan, name)->statement;
    const GfPair *pair = gf_statement_find(line, key);
    if (g_strcmp0(gf_pair_value(pair), value) == 0)
        return TRUE;
    g_autoptr(GPtrArray) edits = gf_edits_new();
    if (pair && value) {
        gf_edits_set_value(edits, pair, value);
    } else if (pair) {
        GfSpan span = pair->span;
        span.start -= span.source->text[span.start - 1] == ' ';
        gf_edits_add(edits, span, "");
    } else {
        GfSpan last = line->pairs[line->pair_count - 1].span;
        g_autofree char *text = g_strdup_printf(" %s=%s", key, value);
        gf_edits_add(edits, (GfSpan){last.source, last.end, last.end}, text);
    }
    g_autofree char *place = gf_span_location(line->span);
    if (!gf_plan_edit(plan, edits, error))
        return FALSE;
    const GfPartition *changed = find_partition(plan, name);
    return (changed && (!value || g_strcmp0(own_value(changed, key), value) == 0)) ||
           gf_fail(error, "%s: Slurm would not read %s at the end of this line", place, key);
}

static gboolean check_harms(const GfPlan *plan, const GfPartition *partition, GError **error)
{
    g_autoptr(GPtrArray) harms =
        gf_sharing_harms(plan->snapshot->config, plan->snapshot->settings, partition);
    g_autoptr(GString) text = g_string_new(NULL);
    GF_FOREACH (const GfSharingHarm, harm, harms) {
        g_autofree char *place = harm->pair ? gf_span_location(harm->pair->span) : NULL;
        g_string_append_printf(text, "%s%s", harm_index > 0 ? ". Also, " : "", harm->why);
        if (place)
            g_string_append_printf(text, " (%s)", place);
        g_string_append_printf(text, "; first %s", harm->cure);
    }
    return harms->len == 0 ||
           gf_fail(error, "partition %s cannot safely share cores: %s", partition->name, text->str);
}

/* Only the plugin's weights keep a job from being slowed past any grace. */
static gboolean check_plugin(const GfPlan *plan, const GfPartition *partition, GError **error)
{
    if (partition->shares_cpus ||
        gf_sharing_has_weights(plan->snapshot->config, GF_UNKNOWN) == GF_NO)
        return TRUE;
    g_autoptr(GfPlugstack) stack = gf_plugstack_read(plan->snapshot, plan->choice.root);
    return (stack->lines->len > 0 && g_strcmp0(plan->snapshot->settings->boot_mode, "off") != 0) ||
           gf_fail(error,
                   "partition %s cannot safely share cores: " GF_SHARING_UNEVEN_WHY
                   "; first run `gpufence setup watch`, whose plugin weighs each job by its CPUs",
                   partition->name);
}

/* A later run keeps the values from before the first. */
static gboolean write_mark(GfPlan *plan, const GfPartition *partition, GError **error)
{
    g_autoptr(GPtrArray) marks = gf_cores_marks_read(plan->snapshot);
    const GfCoresMark *earlier = gf_cores_marks_find(marks, partition->name);
    GfSpan start = partition->statement->span;
    start.start = start.end =
        gf_source_line(start.source, gf_source_line_at(start.source, start.start)).start;
    GfCoresMark mark = earlier ? *earlier
                               : (GfCoresMark){start, (char *)partition->name, NULL,
                                               (char *)own_value(partition, GRACE)};
    if (!earlier || !partition->shares_cpus)
        mark.sharing = (char *)own_value(partition, SHARING);
    g_autofree char *text = gf_cores_mark_print(&mark);
    if (!text)
        return gf_fail(error,
                       "the name or the " GRACE " of partition %s is not one plain word, so the "
                       "change could not be undone",
                       partition->name);
    g_autoptr(GPtrArray) edits = gf_edits_new();
    gf_edits_add(edits, mark.line, text);
    return gf_plan_edit(plan, edits, error);
}

/* Unasked, a grace is never shortened, and one that an earlier run chose is kept. */
static gint64 choose_grace(const GfPlan *plan, const GfPartition *partition)
{
    if (plan->choice.grace != GF_UNKNOWN)
        return plan->choice.grace;
    g_autoptr(GPtrArray) marks = gf_cores_marks_read(plan->snapshot);
    if (partition->shares_cpus && partition->times.grace > 0 &&
        gf_cores_marks_find(marks, partition->name))
        return partition->times.grace;
    return MAX(gf_sharing_grace(partition), partition->times.grace);
}

/* With ReconfigFlags=KeepPartInfo, the controller does not take a partition's line anew. */
static void add_steps(GfPlan *plan, const GfPartition *partition)
{
    const GfPair *flags = gf_config_find(plan->snapshot->config, GF_ROLE_SLURM, "ReconfigFlags");
    g_autofree char *controllers = gf_plan_controllers(plan);
    gf_plan_step(plan, controllers, "scontrol reconfigure");
    if (!gf_text_list_has(gf_pair_value(flags), "KeepPartInfo"))
        return;
    const char *sharing = gf_pair_value(partition->pairs.sharing);
    g_autofree char *name = g_shell_quote(partition->name);
    g_autofree char *grace = partition->times.grace == GF_UNLIMITED
                                 ? g_strdup("UNLIMITED")
                                 : g_strdup_printf("%" PRId64, partition->times.grace);
    g_autofree char *quoted = g_shell_quote(sharing ? sharing : "NO");
    gf_plan_step(plan, controllers, "scontrol update PartitionName=%s " SHARING "=%s " GRACE "=%s",
                 name, quoted, grace);
}

static gboolean enable(GfPlan *plan, GError **error)
{
    const char *name = plan->choice.partition;
    if (!name)
        return TRUE;
    if (!check_partition(plan, error) || !check_harms(plan, find_partition(plan, name), error) ||
        !check_plugin(plan, find_partition(plan, name), error))
        return FALSE;
    const GfPartition *partition = find_partition(plan, name);
    gint64 grace = choose_grace(plan, partition);
    gboolean is_new = partition->forced_jobs == 0, sets_grace = grace != partition->times.grace;
    g_autofree char *overdue = grace < partition->times.grace && !plan->choice.forces
                                   ? gf_cores_find_overdue(plan, partition, grace)
                                   : NULL;
    if (overdue)
        return gf_fail(error, "with that --grace, %s; wait, or add --force", overdue);

    if (partition->forced_jobs != 2 || sets_grace) {
        g_autofree char *minutes = g_strdup_printf("%" PRId64, grace);
        if (!write_mark(plan, partition, error) ||
            !set_own(plan, name, SHARING, "FORCE:2", error) ||
            (sets_grace && !set_own(plan, name, GRACE, minutes, error)))
            return FALSE;
        add_steps(plan, find_partition(plan, name));
    }
    gf_cores_note_costs(plan, find_partition(plan, name), is_new);
    return TRUE;
}

/* Suspending one job for another needs FORCE:1. */
static gboolean stop_sharing(GfPlan *plan, const char *name, GError **error)
{
    gboolean suspends = gf_effective_has_gang(plan->snapshot->config);
    return !find_partition(plan, name)->shares_cpus ||
           set_own(plan, name, SHARING, suspends ? "FORCE:1" : "NO", error);
}

static gboolean drop_mark(GfPlan *plan, const char *name, GError **error)
{
    g_autoptr(GPtrArray) marks = gf_cores_marks_read(plan->snapshot), edits = gf_edits_new();
    GF_FOREACH (const GfCoresMark, mark, marks)
        if (g_str_equal(mark->partition, name))
            gf_edits_add(edits, mark->line, "");
    return gf_plan_edit(plan, edits, error);
}

/* Slurm holds running jobs to the grace of the moment, so the grace goes only after them. */
static gboolean restore_grace(GfPlan *plan, const GfCoresMark *mark, gboolean was_sharing,
                              GError **error)
{
    const char *name = mark->partition;
    const GfPartition *partition = find_partition(plan, name);
    gboolean differs = g_strcmp0(own_value(partition, GRACE), mark->grace) != 0;
    g_autofree char *need = differs && !plan->choice.forces
                                ? gf_cores_find_need_for_grace(plan, partition, was_sharing)
                                : NULL;
    if (need) {
        plan->waits = TRUE;
        plan->is_partial |= !was_sharing || !plan->choice.partition;
        gf_plan_note(plan, "The " GRACE " of %s stays for now, as %s.", name, need);
        gf_plan_note(plan, "Later, take it out with: gpufence setup %s %s --apply",
                     plan->choice.partition ? "--unshare-cores" : "look --only",
                     plan->choice.partition ? name : gf_part_names[GF_PART_CORES]);
        return TRUE;
    }
    if (differs && !plan->snapshot->cluster)
        gf_plan_note(plan, "Any job of %s that is then past its time limit is killed.", name);
    return set_own(plan, name, GRACE, mark->grace, error) && drop_mark(plan, name, error);
}

/* `mark` is NULL where the sharing was set up by hand: the grace is then the site's own. */
static gboolean restore(GfPlan *plan, const char *name, const GfCoresMark *mark, GError **error)
{
    const GfPartition *partition = find_partition(plan, name);
    if (!partition)
        return !is_read_whole(plan->snapshot->config) || drop_mark(plan, name, error);
    gboolean was_sharing = partition->shares_cpus;
    g_autofree char *before = gf_span_text(partition->statement->span);
    if ((mark && was_sharing && !set_own(plan, name, SHARING, mark->sharing, error)) ||
        (plan->choice.partition && !stop_sharing(plan, name, error)) ||
        (mark && !restore_grace(plan, mark, was_sharing, error)))
        return FALSE;
    g_autofree char *after = gf_span_text(find_partition(plan, name)->statement->span);
    if (!g_str_equal(before, after))
        add_steps(plan, find_partition(plan, name));
    return TRUE;
}

static gboolean disable(GfPlan *plan, GError **error)
{
    const char *name = plan->choice.partition;
    if (gf_plan_spares_shared(plan))
        return TRUE;
    g_autoptr(GPtrArray) marks = gf_cores_marks_read(plan->snapshot);
    if (name)
        return check_partition(plan, error) &&
               restore(plan, name, gf_cores_marks_find(marks, name), error);
    GF_FOREACH (const GfCoresMark, mark, marks)
        if (!restore(plan, mark->partition, mark, error))
            return FALSE;
    return TRUE;
}

const GfPartActions gf_cores_part = {.enable = enable, .disable = disable};
