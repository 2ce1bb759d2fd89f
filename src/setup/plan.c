#include "setup/parts.h"

#include "base/path.h"
#include "base/text.h"
#include "conf/plugins.h"
#include "conf/slurm/conf-reader.h"
#include "host/file.h"
#include "model/hostlist.h"
#include "model/secrets.h"
#include "report/diff.h"

#include <string.h>
#include <sys/stat.h>

#define EACH_NODE "each node"

const char *const gf_level_names[] = {"look", "watch", "enforce", NULL};
const char *const gf_part_names[] = {"fence",   "submit", "reserve", "docker",
                                     "devices", "cores",  NULL};

static const GfPartActions *const parts[] = {&gf_fence_part,  &gf_submit_part,  &gf_reserve_part,
                                             &gf_docker_part, &gf_devices_part, &gf_cores_part};

static void step_free(gpointer data)
{
    GfStep *step = data;
    g_free(step->where);
    g_free(step->what);
    g_free(step);
}

void gf_plan_free(GfPlan *plan)
{
    g_ptr_array_unref(plan->drafts);
    g_ptr_array_unref(plan->steps);
    g_ptr_array_unref(plan->notes);
    g_free(plan);
}

const char *gf_plan_name(const GfPlan *plan, const GfDraft *draft)
{
    const char *root = plan->choice.root;
    return gf_path_is_within(draft->path, root) ? draft->path + strlen(root) : NULL;
}

gboolean gf_plan_is_cached(const GfDraft *draft)
{
    return gf_conf_is_cached(draft->path);
}

GfDraft *gf_plan_open(GfPlan *plan, const char *path, GError **error)
{
    g_autofree char *full = gf_root_path(plan->choice.root, "%s", path);
    return gf_drafts_open(plan->drafts, full, error);
}

GfDraft *gf_plan_open_source(GfPlan *plan, const GfSource *source, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(source->path, plan->snapshot->directory);
    return gf_drafts_open(plan->drafts, path, error);
}

/* Brings the snapshot's files in line with their drafts. */
static void parse_again(GfPlan *plan)
{
    GfSnapshot *snapshot = plan->snapshot;
    g_clear_pointer(&snapshot->config, gf_config_free);
    GF_FOREACH (GfSource, source, snapshot->sources) {
        const GfDraft *draft = gf_plan_open_source(plan, source, NULL);
        if (draft)
            gf_source_set_text(source, gf_secrets_withhold(draft->source->text, NULL));
    }
    gf_conf_parse(snapshot, NULL);
}

/* The snapshot's copy of a file lacks its passwords, so edits are made in the draft's text. */
static gboolean edit_draft(GfDraft *draft, const GfSource *seen, const GPtrArray *edits,
                           GError **error)
{
    g_autofree char *withheld = gf_secrets_withhold(draft->source->text, NULL);
    if (g_strcmp0(withheld, seen->text) != 0)
        return gf_fail(error, "%s has changed since it was read; try again", draft->path);
    g_autoptr(GPtrArray) moved = gf_edits_new();
    GF_FOREACH (const GfEdit, edit, edits) {
        GfSpan span = edit->span;
        if (g_strcmp0(seen->text, draft->source->text) != 0 &&
            !gf_secrets_move_span(&span, draft->source))
            return gf_fail(error,
                           "line %u of %s has a password or key; move that to a line of its own",
                           gf_source_line_at(seen, edit->span.start), draft->path);
        gf_edits_add(moved, (GfSpan){draft->source, span.start, span.end}, edit->text);
    }
    gf_draft_set(draft, gf_diff_apply(draft->source, moved));
    return TRUE;
}

gboolean gf_plan_edit(GfPlan *plan, const GPtrArray *edits, GError **error)
{
    GF_FOREACH (const GfSource, source, plan->snapshot->sources) {
        g_autoptr(GPtrArray) own = g_ptr_array_new(), kept = g_ptr_array_new();
        GF_FOREACH (GfEdit, edit, edits)
            if (edit->span.source == source)
                g_ptr_array_add(own, edit);
        if (own->len == 0)
            continue;
        GfDraft *draft = gf_plan_open_source(plan, source, error);
        if (!draft)
            return FALSE;
        if (gf_diff_reconcile(own, kept) > 0)
            return gf_fail(error, "the changes to %s overlap; make them by hand", draft->path);
        if (!edit_draft(draft, source, kept, error))
            return FALSE;
    }
    if (edits->len > 0)
        parse_again(plan);
    return TRUE;
}

gboolean gf_plan_is_for_this_node(const GfPlan *plan)
{
    g_autoptr(GPtrArray) names = gf_hostlist_names(plan->choice.nodes);
    return !plan->choice.nodes || gf_strings_contain(names, plan->snapshot->machine->node);
}

static char *name_host(const GfPlan *plan)
{
    char *name = gf_root_read(plan->choice.root, "/proc/sys/kernel/hostname");
    name = name ? name : gf_root_read(plan->choice.root, "/etc/hostname");
    return name ? name : g_strdup("localhost");
}

/* A file that is exported, served or copied to other machines looks like any other. */
gboolean gf_plan_spares_shared(const GfPlan *plan)
{
    g_autofree char *host = name_host(plan);
    return plan->choice.nodes ||
           (plan->choice.is_local && !gf_plugins_is_whole_cluster(plan->snapshot->config, host));
}

gboolean gf_plan_is_on_controller(const GfPlan *plan)
{
    g_autofree char *host = name_host(plan);
    return gf_plugins_is_controller(plan->snapshot->config, host);
}

gboolean gf_plan_is_configless(const GfPlan *plan)
{
    const GfPair *pair =
        gf_config_find(plan->snapshot->config, GF_ROLE_SLURM, "SlurmctldParameters");
    return plan->snapshot->configless || (pair && strcasestr(pair->value, "enable_configless"));
}

const char *gf_plan_nodes(const GfPlan *plan)
{
    if (plan->choice.is_local)
        return "this machine";
    return plan->choice.nodes ? plan->choice.nodes : "each GPU node";
}

char *gf_plan_controllers(const GfPlan *plan)
{
    g_autoptr(GPtrArray) hosts = gf_strings_new();
    gf_plugins_list_controllers(plan->snapshot->config, hosts);
    return hosts->len > 0 ? gf_strings_join(hosts, ",") : g_strdup("the controller");
}

void gf_plan_step(GfPlan *plan, const char *where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    GF_FOREACH (const GfStep, step, plan->steps)
        if ((g_str_equal(step->where, where) || g_str_equal(step->where, EACH_NODE)) &&
            g_str_equal(step->what, what))
            return;
    GfStep *step = g_new(GfStep, 1);
    *step = (GfStep){g_strdup(where), g_steal_pointer(&what)};
    g_ptr_array_add(plan->steps, step);
}

void gf_plan_note(GfPlan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    gf_strings_add_once(plan->notes, note);
}

void gf_plan_restart_slurmd(GfPlan *plan, const char *nodes)
{
    /* Until then the controller hands out the files as it last read them. */
    g_autofree char *controllers = gf_plan_controllers(plan);
    if (gf_plan_is_configless(plan))
        gf_plan_step(plan, controllers, "scontrol reconfigure");
    gf_plan_step(plan, nodes, "systemctl restart slurmd");
}

void gf_plan_restart_slurm(GfPlan *plan, gboolean changed)
{
    if (!changed)
        return;
    g_autofree char *controllers = gf_plan_controllers(plan);
    gf_plan_step(plan, controllers, "systemctl restart slurmctld");
    gf_plan_restart_slurmd(plan, EACH_NODE);
}

/* Our own files and Docker's count as shared only behind a link or a mount. */
static gboolean is_spared(const GfPlan *plan, const char *name)
{
    g_autofree char *path = gf_root_path(plan->choice.root, "%s", name);
    g_autofree char *folder = gf_root_path(plan->choice.root, "/etc");
    struct stat file, etc;
    gboolean is_own =
        (gf_path_is_within(name, "/etc/gpufence") || gf_path_is_within(name, "/etc/docker")) &&
        (stat(path, &file) != 0 || stat(folder, &etc) != 0 || file.st_dev == etc.st_dev);
    return plan->choice.is_local && !is_own && gf_plan_spares_shared(plan);
}

/* What some nodes share with the others stays, when only those are disabled. */
static gboolean undo(GfPlan *plan, GfPart part, GfSetupRecord *record, GError **error)
{
    for (guint i = record->changes->len; i-- > 0;) {
        const GfChange *change = record->changes->pdata[i];
        gboolean is_shared =
            part != GF_PART_DOCKER && !gf_path_is_within(change->path, "/etc/gpufence");
        if (change->part != part || !gf_plan_is_for_this_node(plan) ||
            (plan->choice.nodes && is_shared) || is_spared(plan, change->path))
            continue;
        GfDraft *draft = gf_plan_open(plan, change->path, error);
        if (!draft)
            return FALSE;
        gf_change_undo(change, draft);
        g_ptr_array_remove_index(record->changes, i);
    }
    parse_again(plan);
    return TRUE;
}

static gboolean plan_part(GfPlan *plan, GfPart part, GfSetupRecord *record, gboolean *changed,
                          GError **error)
{
    gboolean enables = plan->choice.level != GF_LEVEL_LOOK;
    if (!enables && parts[part]->must_stay && parts[part]->must_stay(plan, record))
        return TRUE;
    g_autoptr(GHashTable) texts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GF_FOREACH (GfDraft, draft, plan->drafts)
        g_hash_table_insert(texts, draft, g_strdup(draft->source->text));
    if (enables ? !parts[part]->enable(plan, error) : !undo(plan, part, record, error))
        return FALSE;
    if (!enables && parts[part]->disable && !parts[part]->disable(plan, error))
        return FALSE;

    GF_FOREACH (GfDraft, draft, plan->drafts) {
        const char *before = g_hash_table_contains(texts, draft) ? g_hash_table_lookup(texts, draft)
                                                                 : draft->original;
        if (g_strcmp0(before, draft->source->text) == 0)
            continue;
        if (!gf_plan_name(plan, draft))
            return gf_fail(error, "%s is outside --sysroot", draft->path);
        if (is_spared(plan, gf_plan_name(plan, draft))) {
            gf_draft_set(draft, g_strdup(before));
            gf_plan_note(plan, "%s stays as it is, as other machines may share it.", draft->path);
            continue;
        }
        *changed = TRUE;
        if (enables && part != GF_PART_CORES && !gf_plan_is_cached(draft))
            *(GfChange *)gf_record_append(record->changes, &gf_change_type) =
                (GfChange){part, g_strdup(gf_plan_name(plan, draft)), g_strdup(before),
                           g_strdup(draft->source->text)};
    }
    return TRUE;
}

static gboolean check_site(GfPlan *plan, GError **error)
{
    const GfConfig *config = plan->snapshot->config;
    const GfConfFile *file = &config->files[GF_ROLE_SLURM];
    if (!file->source)
        return gf_fail(error, "no slurm.conf was found; set SLURM_CONF");
    GF_FOREACH (const GfProblem, problem, config->problems) {
        if (problem->refused_from || problem->unless)
            continue;
        g_autofree char *place = gf_span_location(problem->span);
        return gf_fail(error, "Slurm would not restart: %s: %s", place, problem->cause);
    }
    if (!file->complete)
        return gf_fail(error, "not all of slurm.conf can be read; run this as root");
    g_autoptr(GPtrArray) names = gf_hostlist_names(plan->choice.nodes);
    GF_FOREACH (const char, name, names)
        if (!gf_config_node(config, name) && !gf_config_find(config, GF_ROLE_SLURM, "MaxNodeCount"))
            return gf_fail(error, "--nodes: slurm.conf has no node %s", name);
    return TRUE;
}

/* Removal must not depend on it, and only root can read it. */
static GfSetupRecord *read_history(GfPlan *plan)
{
    g_autoptr(GError) error = NULL;
    plan->record = gf_plan_open(plan, GF_SETUP_RECORD_PATH, &error);
    GfSetupRecord *record =
        plan->record ? gf_setup_record_parse(plan->record->original, &error) : NULL;
    if (record)
        return record;
    gf_plan_note(plan,
                 "The record of earlier changes, " GF_SETUP_RECORD_PATH ", is passed over: %s.",
                 error->message);
    plan->record = NULL;
    return gf_record_new(&gf_setup_record_type);
}

static gboolean has_part(const GfSetupChoice *choice, GfPart part)
{
    return !choice->only || gf_text_list_has(choice->only, gf_part_names[part]) ||
           (part == GF_PART_RESERVE && has_part(choice, GF_PART_SUBMIT));
}

/* A node may keep an old /etc/slurm, which a slurmd with --conf-server never reads. */
static void check_for_cache(GfPlan *plan)
{
    if (plan->snapshot->configless || plan->choice.is_local || gf_plan_is_on_controller(plan) ||
        !gf_root_exists(plan->choice.root, "/run/slurm/conf/slurm.conf"))
        return;
    GF_FOREACH (const GfDraft, draft, plan->drafts) {
        if (!gf_draft_is_changed(draft) ||
            !gf_path_is_within(draft->path, plan->snapshot->directory))
            continue;
        plan->waits = plan->is_partial = TRUE;
        gf_plan_note(plan,
                     "slurmd or sackd here takes the controller's files, not those in %s. Run "
                     "setup on the controller too.",
                     plan->snapshot->directory);
    }
}

GfPlan *gf_plan_make(const GfSetupChoice *choice, GfSnapshot *snapshot, GError **error)
{
    g_autoptr(GfPlan) plan = g_new(GfPlan, 1);
    *plan = (GfPlan){.choice = *choice,
                     .snapshot = snapshot,
                     .drafts = gf_drafts_new(),
                     .steps = g_ptr_array_new_with_free_func(step_free),
                     .notes = gf_strings_new()};
    gboolean enables = choice->level != GF_LEVEL_LOOK, changed[GF_PART_COUNT] = {FALSE};
    /* The files may have changed while the controller was awaited. */
    parse_again(plan);
    if (enables && !check_site(plan, error))
        return NULL;
    g_autoptr(GfSetupRecord) record =
        choice->partition ? gf_record_new(&gf_setup_record_type) : read_history(plan);
    for (GfPart i = 0; i < GF_PART_COUNT; i++) {
        GfPart part = enables ? i : GF_PART_COUNT - 1 - i;
        if (has_part(choice, part) && !plan_part(plan, part, record, &changed[part], error))
            return NULL;
    }
    if (plan->record)
        gf_draft_set(plan->record, gf_setup_record_print(record));
    check_for_cache(plan);

    /* The controller is restarted before the nodes, and the engine is ready before the guard. */
    static const GfPart order[] = {GF_PART_SUBMIT, GF_PART_RESERVE, GF_PART_DEVICES, GF_PART_DOCKER,
                                   GF_PART_FENCE};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (has_part(choice, order[i]))
            parts[order[i]]->advise(plan, changed[order[i]]);
    return g_steal_pointer(&plan);
}
