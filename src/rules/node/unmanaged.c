/*
 * GPUs that Slurm does not manage. It denies a job only the GPUs it knows, so these are open to
 * all.
 */
#include "rules/config/counts.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "rules/config/recount.h"

#define MESSAGE "every job on " GF_NODES " can open a GPU that Slurm does not manage"
#define IF_FENCED                                                                                  \
    "a GPU on " GF_NODES " sits idle: Slurm does not manage it, and the fence closes it"
#define RESTART "restart slurmctld and slurmd"
#define MAX_NAMED 8

/* The type under which to count a further GPU. FALSE if slurm.conf has several that might do. */
static gboolean choose_type(const GfNodeSpec *spec, const char *listed, const GfMachine *machine,
                            const GfGpu *gpu, const char **type)
{
    guint declared = 0, fitting = 0;
    *type = listed;
    GF_FOREACH (const GfGres, gres, spec->gres) {
        if (!g_str_equal(gres->name, "gpu"))
            continue;
        if (!gres->type) {
            *type = NULL;
            return TRUE;
        }
        declared++;
        if (!listed && (!gpu || gf_autodetect_matches(machine, gres->type, gpu))) {
            *type = gres->type;
            fitting++;
        }
    }
    return listed || declared == 0 || fitting == 1;
}

static void raise_count(char **gres, const char *type, gint64 count)
{
    g_autofree char *before = *gres;
    *gres = gf_recount_raise(before, type, count);
}

static void plan_fix(GfCheck *check, GfRecount *recount, GfFinding *finding, const GfNodeSpec *spec,
                     const GPtrArray *nodes, const char *gres)
{
    gf_check_warn_of_drain(check, finding, nodes);
    if (!gres) {
        gf_finding_step(finding, "then declare each GPU in slurm.conf and gres.conf, and " RESTART);
        return;
    }
    if (gf_node_spec_is_dynamic(spec)) {
        gf_finding_step(finding,
                        spec->gres_pair ? "then set Gres=%s in the node's slurmd --conf"
                                        : "then add Gres=%s to the node's slurmd --conf",
                        gres);
        return;
    }
    gf_finding_step(finding, "then set Gres=%s and " RESTART, gres);
    GF_FOREACH (const char, node, nodes)
        if (!gf_check_is_silenced(check, node))
            gf_recount_plan(recount, spec, node, gres, finding);
}

/* slurm.conf's Gres= with the GPUs that gres.conf has beyond it. NULL where that is not plain. */
static char *count_listed(const GfMismatch *mismatch)
{
    const GfNodeSpec *spec = mismatch->group->spec;
    const GfIdxMap *map = mismatch->map;
    g_autofree char *gres = g_strdup(gf_pair_value(spec->gres_pair));
    const char *type;
    if (map->dropped->len == 0 && choose_type(spec, NULL, NULL, NULL, &type))
        return gf_recount_raise(gres, type, map->listed - map->declared);
    if (map->dropped->len != map->listed - map->declared)
        return NULL;
    GF_FOREACH (const GfSlot, slot, map->dropped) {
        if (!choose_type(spec, slot->record->type, NULL, NULL, &type))
            return NULL;
        raise_count(&gres, type, 1);
    }
    return g_steal_pointer(&gres);
}

static gboolean is_all_set_aside(const GfCheck *check, const GfIdxMap *map, const char *node)
{
    GF_FOREACH (const GfSlot, slot, map->dropped)
        if (!gf_settings_sets_aside(check->snapshot->settings, node, slot->file))
            return FALSE;
    return map->dropped->len > 0;
}

static void check_files(GfCheck *check, GfRecount *recount, gboolean but_local)
{
    g_autoptr(GPtrArray) mismatches = gf_counts_find(check, GF_COUNTS_EXTRA, but_local);
    GF_FOREACH (const GfMismatch, mismatch, mismatches) {
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        GF_FOREACH (char, node, mismatch->nodes)
            if (!is_all_set_aside(check, mismatch->map, node))
                g_ptr_array_add(nodes, node);
        if (nodes->len == 0)
            continue;

        GfFinding *finding = gf_check_report_leak(check, gf_mismatch_severity(mismatch), nodes,
                                                  MESSAGE, GF_SEVERITY_WARNING, IF_FENCED);
        gf_mismatch_quote(mismatch, finding);
        g_autoptr(GPtrArray) files = g_ptr_array_new();
        GF_FOREACH (const GfSlot, slot, mismatch->map->dropped)
            g_ptr_array_add(files, (gpointer)slot->file);
        g_autofree char *list = gf_hostlist_fold(files);
        if (*list && !mismatch->doubtful)
            gf_finding_fact(finding, "left out", "%s", list);
        g_autofree char *gres = mismatch->doubtful ? NULL : count_listed(mismatch);
        plan_fix(check, recount, finding, mismatch->group->spec, nodes, gres);
    }
}

static const GfSlot *find_dropped(const GfIdxMap *map, const GfGpu *gpu)
{
    GF_FOREACH (const GfSlot, slot, map->dropped)
        if (slot->gpu == gpu)
            return slot;
    return NULL;
}

/* The last of the node's gres.conf lines that lists a GPU of the same model. */
static const GfGresRecord *find_like_record(const GfIdxMap *map, const GfGpu *gpu)
{
    const GfGresRecord *like = NULL;
    GF_FOREACH (const GfSlot, slot, map->slots)
        if (slot->record && slot->gpu && slot->gpu->vendor == gpu->vendor &&
            g_strcmp0(slot->gpu->model, gpu->model) == 0)
            like = slot->record;
    return like;
}

/*
 * Whether a line serves this node alone, and says nothing that is true of only its present files.
 */
static gboolean can_extend(const GfNodeView *view, const GfGresRecord *record)
{
    gboolean is_own = record->nodes ? record->node_count == 1 && !record->unknown_nodes
                                    : view->snapshot->config->nodes->len == 1;
    return is_own && !record->one_device && !record->cores &&
           !gf_statement_find(record->statement, "Count") &&
           !gf_statement_find(record->statement, "Links") &&
           !gf_statement_find(record->statement, "Link");
}

static void list_in_gres_conf(const GfNodeView *view, GfFinding *finding, const GPtrArray *unlisted,
                              const GfGresRecord *like, const char *type)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    GF_FOREACH (const GfGpu, gpu, unlisted)
        g_ptr_array_add(files, gpu->device);
    g_autofree char *added = gf_hostlist_fold_sorted(files);
    gf_finding_step(finding, "then list %s in gres.conf", added);

    if (like && can_extend(view, like)) {
        g_ptr_array_extend(files, like->files, NULL, NULL);
        g_autofree char *all = gf_hostlist_fold_sorted(files);
        gf_finding_edit(finding, gf_pair_value_span(like->file), all);
        return;
    }
    g_autofree char *line = g_strdup_printf("NodeName=%s Name=gpu%s%s File=%s", view->name,
                                            type ? " Type=" : "", type ? type : "", added);
    const GfSource *source = view->snapshot->config->files[GF_ROLE_GRES].source;
    gf_finding_add_line(finding, like ? like->statement->span : gf_source_end(source), line);
}

/* A patch is offered only where the GPUs that gres.conf lacks are whole, and all of one kind. */
static char *count_present(const GfNodeView *view, const GPtrArray *extra, GfFinding *finding)
{
    const GfNodeSpec *spec = view->node->spec;
    g_autofree char *gres = g_strdup(gf_pair_value(spec->gres_pair));
    g_autoptr(GPtrArray) unlisted = g_ptr_array_new();
    const GfGresRecord *like = NULL;
    const char *type = NULL;
    GF_FOREACH (const GfGpuUse, use, extra) {
        const GfSlot *slot = find_dropped(view->map, use->gpu);
        const GfGresRecord *record = slot ? slot->record : find_like_record(view->map, use->gpu);
        if (!choose_type(spec, record ? record->type : NULL, view->snapshot->machine, use->gpu,
                         &type))
            return NULL;
        if (use_index >= view->map->unfilled)
            raise_count(&gres, type, 1);
        if (slot || view->map->autodetect)
            continue;
        if (use->gpu->parent || (unlisted->len > 0 && record != like))
            return NULL;
        like = record;
        g_ptr_array_add(unlisted, (gpointer)use->gpu);
    }
    if (unlisted->len > 0)
        list_in_gres_conf(view, finding, unlisted, like, like ? like->type : type);
    return g_steal_pointer(&gres);
}

static gboolean all_slots_present(const GfIdxMap *map)
{
    GF_FOREACH (const GfSlot, slot, map->slots)
        if (!slot->gpu)
            return FALSE;
    return TRUE;
}

static void report_present(GfCheck *check, GfRecount *recount, const GPtrArray *extra,
                           GfSeverity severity)
{
    const GfNodeView *view = check->view;
    if (extra->len == 0)
        return;
    g_autoptr(GPtrArray) nodes = gf_one_node(view->name);
    GfFinding *finding =
        gf_check_report_leak(check, severity, nodes, MESSAGE, GF_SEVERITY_WARNING, IF_FENCED);
    if (view->node)
        gf_counts_quote_declared(finding, view->node->spec);
    else
        gf_finding_fact(finding, "controller", "%" PRId64 " configured", view->map->declared);

    finding->is_dynamic |= gf_node_view_is_dynamic(view);
    guint present = extra->len;
    GF_FOREACH (const GfSlot, slot, view->map->slots)
        present += slot->gpu != NULL;
    g_autoptr(GPtrArray) names = gf_strings_new();
    GF_FOREACH (const GfGpuUse, use, extra)
        g_ptr_array_add(names, gf_gpu_describe(use->gpu));
    g_autofree char *list = gf_strings_summarize(names, MAX_NAMED);
    /* On a guessed map the count holds, but not which GPUs those are. */
    gf_finding_fact(finding, "hardware", "%u present; %sleft out: %s", present,
                    view->map->guess ? "perhaps " : "", list);
    GF_FOREACH (const GfGpuUse, use, extra)
        if (!view->map->guess)
            gf_finding_add_holders(finding, use);

    if (gf_effective_manages(check->config, "gpu") == GF_NO) {
        gf_finding_step(finding, "add gpu to GresTypes, declare the GPUs, and " RESTART);
    } else if (severity == GF_SEVERITY_ERROR) {
        g_autofree char *gres =
            view->node && all_slots_present(view->map) ? count_present(view, extra, finding) : NULL;
        plan_fix(check, recount, finding, view->node ? view->node->spec : NULL, nodes, gres);
    }
    gf_finding_step(finding, "or, if a card only drives a display, set it aside in gpufence.conf");
}

static gboolean manages_vendor(const GfNodeView *view, GfVendor vendor)
{
    GF_FOREACH (const GfGpuUse, use, view->gpus)
        if (use->managed && use->gpu->vendor == vendor)
            return TRUE;
    return FALSE;
}

/* Returns whether the hardware has a card that Slurm lacks, set aside or not. */
static gboolean check_hardware(GfCheck *check, GfRecount *recount, const GfNodeView *view)
{
    g_autoptr(GPtrArray) extra = g_ptr_array_new();
    g_autoptr(GPtrArray) foreign = g_ptr_array_new();
    gboolean any_set_aside = FALSE;
    /* Those two faults leave every GPU without an IDX, and have rules of their own. */
    if (gf_counts_local_types_differ(view) || gf_counts_compare(view->map) == GF_COUNTS_NO_FILE)
        return FALSE;
    GF_FOREACH (GfGpuUse, use, view->gpus) {
        const GfGpu *gpu = use->gpu;
        any_set_aside |= use->set_aside;
        if (use->managed || use->set_aside || gf_machine_is_split(view->snapshot->machine, gpu) ||
            gf_gpu_is_built_in(gpu))
            continue;
        /* Another vendor's card beside the managed ones is most often there for the console. */
        gboolean is_foreign = gpu->vendor != GF_VENDOR_NVIDIA &&
                              !manages_vendor(view, gpu->vendor) && !find_dropped(view->map, gpu);
        g_ptr_array_add(is_foreign ? foreign : extra, use);
    }
    report_present(check, recount, extra, GF_SEVERITY_ERROR);
    report_present(check, recount, foreign, GF_SEVERITY_WARNING);
    return extra->len > 0 || any_set_aside;
}

void gf_rule_gpu_unmanaged(GfCheck *check)
{
    g_autoptr(GfRecount) recount = gf_recount_new();
    const GfNodeView *view = gf_counts_local(check);
    gboolean found_locally = view && check_hardware(check, recount, view);
    check_files(check, recount, found_locally);
    gf_recount_finish(recount);
}
