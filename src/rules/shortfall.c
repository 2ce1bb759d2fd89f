#include "rules/shortfall.h"

#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"

#define DEVICE "/dev/nvidia"
#define MAX_GPUS_LISTED 16
#define VERIFY "; first see that `nvidia-smi -L` agrees"

/* The node's one kind of GPU, if an edit can be right for it. Otherwise NULL. */
static const GfGres *find_declared(const GfCheck *check, const GfMismatch *mismatch)
{
    const GfGres *declared = NULL;
    if (mismatch->doubtful || gf_node_spec_is_dynamic(mismatch->group->spec))
        return NULL;
    GF_FOREACH (const char, node, mismatch->nodes)
        if (gf_check_is_silenced(check, node))
            return NULL;
    GF_FOREACH (const GfGres, gres, mismatch->group->spec->gres) {
        if (!g_str_equal(gres->name, "gpu"))
            continue;
        if (declared)
            return NULL;
        declared = gres;
    }
    return declared;
}

static gboolean may_be_nvidia(const GfGres *declared)
{
    return declared->count <= MAX_GPUS_LISTED &&
           !(declared->type &&
             g_regex_match_simple("^mi[0-9]|amd|radeon|instinct|intel|pvc", declared->type,
                                  G_REGEX_CASELESS | G_REGEX_RAW, 0));
}

static char *name_files(gint64 first, gint64 count)
{
    return count == 1
               ? g_strdup_printf(DEVICE "%" PRId64, first)
               : g_strdup_printf(DEVICE "[%" PRId64 "-%" PRId64 "]", first, first + count - 1);
}

/* How many files come before the one run that is missing, or GF_UNKNOWN if there is no such run. */
static gint64 find_gap(const GfIdxMap *map)
{
    gint64 missing = map->declared - map->listed, gap = 0;
    if (map->slots->len != map->listed)
        return GF_UNKNOWN;
    GF_FOREACH (const GfSlot, slot, map->slots) {
        gint64 minor = gf_text_number_between(slot->file, DEVICE, "");
        if (minor == slot_index && gap == slot_index)
            gap++;
        else if (minor != slot_index + missing)
            return GF_UNKNOWN;
    }
    return gap;
}

static const GfGresRecord *record_at(const GfIdxMap *map, gint64 idx)
{
    return idx >= 0 && idx < map->slots->len ? ((const GfSlot *)map->slots->pdata[idx])->record
                                             : NULL;
}

static gboolean list_missing(const GfCheck *check, GfFinding *finding, const GfMismatch *mismatch,
                             const GfGres *declared)
{
    const GfIdxMap *map = mismatch->map;
    const GfSource *source = check->config->files[GF_ROLE_GRES].source;
    gint64 gap = find_gap(map);
    const GfGresRecord *before = record_at(map, gap - 1), *after = record_at(map, gap);
    const GfGresRecord *like = before ? before : after;
    /* A gap within one line is meant. */
    if (gap == GF_UNKNOWN || (before && before == after) || !source || !may_be_nvidia(declared))
        return FALSE;

    const char *type = like ? like->type : declared->type;
    gboolean is_shared = like && !like->nodes && mismatch->nodes->len == check->gpu_nodes->len;
    g_autofree char *nodes = gf_hostlist_fold_sorted(mismatch->nodes);
    g_autofree char *start = is_shared ? g_strdup("") : g_strconcat("NodeName=", nodes, " ", NULL);
    g_autofree char *files = name_files(gap, map->declared - map->listed);
    g_autofree char *line = g_strdup_printf(
        "%sName=gpu%s%s File=%s%s", start, type ? " Type=" : "", type ? type : "", files,
        before || !after ? "" : gf_source_newline(after->statement->span.source));
    if (before || !after) {
        gf_finding_add_line(finding, before ? before->statement->span : gf_source_end(source),
                            line);
    } else {
        GfSpan first = after->statement->span;
        guint at = gf_source_line(first.source, gf_source_line_at(first.source, first.start)).start;
        gf_finding_edit(finding, (GfSpan){first.source, at, at}, line);
    }
    gf_finding_step(finding, "the patch lists %s" VERIFY, files);
    return TRUE;
}

static gboolean manages_all(const GfNodeView *view)
{
    GF_FOREACH (const GfGpuUse, use, view->gpus)
        if (!use->managed && !use->set_aside)
            return FALSE;
    return !view->map_doubt;
}

void gf_shortfall_mend_count(const GfCheck *check, GfRecount *recount, GfFinding *finding,
                             const GfMismatch *mismatch)
{
    const GfGres *declared = find_declared(check, mismatch);
    const GfIdxMap *map = mismatch->map;
    const GfNodeSpec *spec = mismatch->group->spec;
    if (!declared)
        return;
    if (check->machines->len > 0) {
        /* Where the hardware has more, gpu-unmanaged lists them. */
        if (!check->view || !manages_all(check->view) ||
            !gf_strings_contain(mismatch->nodes, check->view->name))
            return;
    } else if (map->listed == 0 || (map->declared & (map->declared - 1)) == 0) {
        /* Machines are built with 2, 4 or 8. And a file too many leaves no GPU open to every job.
         */
        if (list_missing(check, finding, mismatch, declared))
            return;
    }
    if (map->listed == 0)
        return;
    g_autofree char *gres =
        gf_recount_raise(spec->gres_pair->value, declared->type, map->listed - map->declared);
    gf_finding_step(finding, "the patch sets Gres=%s" VERIFY, gres);
    GF_FOREACH (const char, node, mismatch->nodes)
        gf_recount_plan(recount, spec, node, gres, finding);
}

void gf_shortfall_mend_files(const GfCheck *check, GfFinding *finding, const GfMismatch *mismatch)
{
    const GfGres *declared = find_declared(check, mismatch);
    GF_FOREACH (const GfGresRecord, record, mismatch->group->records) {
        if (!declared || !may_be_nvidia(declared) || g_strcmp0(record->name, "gpu") != 0 ||
            record->file || record->count != declared->count)
            continue;
        GfSpan line = record->statement->span;
        g_autofree char *files = name_files(0, declared->count);
        g_autofree char *pair = g_strconcat(" File=", files, NULL);
        gf_finding_step(finding, "the patch lists %s" VERIFY, files);
        gf_finding_edit(finding, (GfSpan){line.source, line.end, line.end}, pair);
    }
}
