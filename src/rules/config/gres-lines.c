/* Lines of gres.conf that Slurm takes, but that do not do what they seem to. */
#include "rules/check.h"

#include "base/numbers.h"
#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "model/hostlist.h"

#include <string.h>

/* Whether a word is a slip for a GRES's name, such as GPU, gpus or gres/gpu. */
static gboolean is_slip_for(const char *word, const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (gpointer)name);
    /* Those are other devices, which some sites have. */
    return !g_str_equal(word, name) &&
           !gf_text_list_has("cpu,npu,tpu,dpu,ipu,xpu,hpu,vgpu", word) &&
           gf_text_misspelt(g_str_has_prefix(word, "gres/") ? word + strlen("gres/") : word, names);
}

static gboolean is_declared(const GfConfig *config, const char *name)
{
    GF_FOREACH (const GfNodeSpec, spec, config->specs)
        if (gf_gres_count(spec->gres, name) > 0)
            return TRUE;
    return FALSE;
}

/* The edit that puts a name in GresTypes, in place of a slip for it. */
static void add_type(const GfConfig *config, GfFinding *finding, const char *name)
{
    const GfPair *types = gf_config_find(config, GF_ROLE_SLURM, "GresTypes");
    g_autoptr(GPtrArray) listed = gf_text_words(gf_pair_value(types), ",");
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    GF_FOREACH (char, word, listed)
        if (!is_slip_for(word, name) || is_declared(config, word))
            g_ptr_array_add(kept, word);
    g_ptr_array_add(kept, (gpointer)name);
    g_autofree char *value = gf_strings_join(kept, ",");
    g_autofree char *line = g_strconcat("GresTypes=", value, NULL);
    const GfSource *source = config->files[GF_ROLE_SLURM].source;
    GfSpan comment;
    if (types)
        gf_finding_edit(finding, types->span, line);
    else if (!g_str_equal(name, "gpu"))
        return; /* one line is added for gpu, and the next round of the patch extends it */
    else if (gf_config_find_commented(source, "GresTypes", &comment))
        gf_finding_edit(finding, comment, line);
    else
        gf_finding_add_line(finding, gf_source_end(source), line);
}

static void report_unlisted(GfCheck *check, const GPtrArray *nodes, GfSpan declared,
                            const char *name)
{
    const GfPair *types = gf_config_find(check->config, GF_ROLE_SLURM, "GresTypes");
    GfFinding *finding = gf_check_report(
        check, g_str_equal(name, "gpu") ? GF_SEVERITY_ERROR : GF_SEVERITY_WARNING, nodes,
        "Slurm ignores the %s GRES of " GF_NODES ", as GresTypes does not list it", name);
    gf_finding_quote(finding, declared, "declared");
    gf_finding_step(finding, "add %s to GresTypes, and restart slurmctld and slurmd", name);
    if (types)
        gf_finding_quote(finding, types->span, "no %s", name);
    else
        gf_finding_fact(finding, "slurm.conf", "sets no GresTypes");
    if (finding->edits->len == 0)
        add_type(check->config, finding, name);
}

/* The name of a node's GRES is misspelt, so GresTypes is right not to list it. */
static void check_misspelt(GfCheck *check, const GfNodeGroup *group, const char *name)
{
    const GfPair *pair = group->spec->gres_pair;
    if (!pair || group->spec->gres->len == 0)
        return;
    g_autoptr(GPtrArray) items = gf_text_words(pair->value, ",");
    GF_FOREACH (char, item, items) {
        size_t length = strcspn(item, ":");
        g_autofree char *word = g_strndup(item, length);
        if (!is_slip_for(word, name) || gf_effective_manages(check->config, word) != GF_NO)
            continue;
        g_autofree char *shown = gf_text_clip(word);
        GfFinding *finding = gf_check_report(
            check, g_str_equal(name, "gpu") ? GF_SEVERITY_ERROR : GF_SEVERITY_WARNING, group->names,
            "Slurm ignores the %s GRES of " GF_NODES ", as GresTypes does not list it", shown);
        gf_finding_quote(finding, pair->span, "did you mean %s?", name);
        gf_finding_step(finding, "write %s, and restart slurmctld and slurmd", name);
        gf_replace((char **)&items->pdata[item_index], g_strconcat(name, item + length, NULL));
        g_autofree char *value = gf_strings_join(items, ",");
        gf_finding_edit(finding, gf_pair_value_span(pair), value);
        return;
    }
}

/* With dynamic nodes, gres.conf may be all that shows that there are GPUs. */
static void check_listed_only(GfCheck *check)
{
    const GfConfig *config = check->config;
    if (check->gpu_nodes->len > 0 || check->only || !gf_effective_allows_dynamic(config) ||
        gf_effective_manages(config, "gpu") != GF_NO)
        return;
    GF_FOREACH (const GfGresRecord, record, config->gres_records) {
        if (g_strcmp0(record->name, "gpu") == 0) {
            report_unlisted(check, NULL, record->statement->span, "gpu");
            return;
        }
    }
}

void gf_rule_gres_type_unlisted(GfCheck *check)
{
    check_listed_only(check);
    gf_check_skip_unseen_nodes(check);
    static const char *const names[] = {"gpu", "shard", "mps"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        GfYesNo listed = gf_effective_manages(check->config, names[i]);
        if (listed == GF_UNSURE)
            gf_check_skip(check, GF_SKIP_PART_MISSING);
        GF_FOREACH (const GfNodeGroup, group, check->config->groups) {
            if (listed == GF_NO && gf_gres_count(group->spec->gres, names[i]) > 0)
                report_unlisted(check, group->names, group->spec->gres_pair->span, names[i]);
            else if (listed != GF_UNSURE)
                check_misspelt(check, group, names[i]);
        }
    }
}

static void report_no_consume(GfCheck *check, const GfNodeGroup *group)
{
    const GfPair *pair = group->spec->gres_pair;
    GfFinding *finding = gf_check_report(check, GF_SEVERITY_WARNING, group->names,
                                         "more GPU jobs can start on " GF_NODES
                                         " than there are GPUs, and the later ones get none");
    gf_finding_quote(finding, pair->span, "no_consume: these GPUs are never counted as used");
    gf_check_warn_of_drain(check, finding, group->names);
    gf_finding_step(finding, "then remove no_consume, and restart slurmctld and slurmd; to share a "
                             "GPU, use shards");
    g_autoptr(GPtrArray) items = gf_gres_items(pair->value);
    GF_FOREACH (GfGres, item, items)
        item->no_consume &= !g_str_equal(item->name, "gpu");
    g_autofree char *value = gf_gres_format(items);
    gf_finding_edit(finding, gf_pair_value_span(pair), value);
}

void gf_rule_gpu_no_consume(GfCheck *check)
{
    gf_check_skip_unseen_nodes(check);
    if (!check->config->has_all_nodes)
        gf_check_skip(check, GF_SKIP_PART_MISSING);
    GF_FOREACH (const GfNodeGroup, group, check->config->groups) {
        gboolean is_unconsumed = FALSE;
        GF_FOREACH (const GfGres, item, group->spec->gres)
            is_unconsumed |= item->no_consume && item->count > 0 && g_str_equal(item->name, "gpu");
        if (is_unconsumed)
            report_no_consume(check, group);
    }
}

void gf_rule_gres_unknown_node(GfCheck *check)
{
    if (!check->config->has_all_nodes) {
        gf_check_skip(check, GF_SKIP_PART_MISSING);
        return;
    }
    gboolean allows_dynamic = gf_effective_allows_dynamic(check->config);
    GF_FOREACH (const GfGresRecord, record, check->config->gres_records) {
        g_autoptr(GPtrArray) names = gf_hostlist_names(record->unknown_nodes);
        if (names->len > 0 && allows_dynamic)
            gf_check_skip(check, "MaxNodeCount allows nodes that slurm.conf does not declare");
        if (names->len == 0 || allows_dynamic)
            continue;
        GfFinding *finding = gf_check_report(check, GF_SEVERITY_WARNING, names,
                                             "gres.conf has lines for " GF_NODES
                                             ", which slurm.conf does not declare");
        gf_finding_quote(finding, record->nodes->span, "%s", "");
        gf_finding_step(finding,
                        "use the NodeName of slurm.conf, not the host's name, or remove the line");
    }
}

/* Whether a line says just what an earlier one does, for the same nodes. */
static gboolean repeats(const GfGresRecord *record, const GfGresRecord *earlier)
{
    g_autofree char *text = gf_span_text(record->statement->span);
    g_autofree char *earlier_text = gf_span_text(earlier->statement->span);
    return record != earlier && g_str_equal(text, earlier_text);
}

static void check_duplicates(GfCheck *check, const GfNodeGroup *group)
{
    g_autoptr(GHashTable) first_use = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (GfGresRecord, record, group->records) {
        if (g_strcmp0(record->name, "gpu") != 0)
            continue;
        GF_FOREACH (char, file, record->files) {
            /* MIG instances rightly share some of their files. */
            char *device = record->one_device ? (char *)record->file->value : file;
            const GfGresRecord *first = g_hash_table_lookup(first_use, device);
            if (first) {
                GfFinding *finding = gf_check_report(check, GF_SEVERITY_ERROR, group->names,
                                                     "one device counts as two GPUs on " GF_NODES);
                gf_finding_quote(finding, first->file->span, "%s", "");
                gf_finding_quote(finding, record->file->span, "%s again", file);
                gf_finding_step(finding, "list each device once; to share a GPU, use shards");
                if (repeats(record, first))
                    gf_finding_drop(finding, record->statement->span);
                break;
            }
            g_hash_table_insert(first_use, device, record);
            if (record->one_device)
                break;
        }
    }
}

void gf_rule_gres_duplicate_file(GfCheck *check)
{
    GF_FOREACH (const GfNodeGroup, group, check->config->groups)
        if (gf_gres_count(group->spec->gres, "gpu") > 0)
            check_duplicates(check, group);
    if (check->gpu_nodes->len == 0 && gf_check_has_gpu_nodes(check))
        check_duplicates(check, &(GfNodeGroup){.records = check->config->shared_records});
    gf_check_skip_unseen_nodes(check);
}

static gboolean covers_whole_sockets(const GArray *cores, gint64 per_socket)
{
    for (guint i = 0; i < cores->len; i++)
        if (gf_numbers_at(cores, i) % per_socket != i % per_socket ||
            (i % per_socket != 0 && gf_numbers_at(cores, i) != gf_numbers_at(cores, i - 1) + 1))
            return FALSE;
    return cores->len % per_socket == 0;
}

/* The socket that holds a run of cores is meant. Of any other list, only the hardware can tell. */
static void mend_cores(GfFinding *finding, const GfPair *pair, const GArray *cores,
                       const GfNodeSpec *spec)
{
    gint64 first = gf_numbers_at(cores, 0), last = gf_numbers_at(cores, cores->len - 1);
    gint64 size = spec->cores_per_socket, socket = first / size;
    g_autofree char *whole =
        g_strdup_printf("%" PRId64 "-%" PRId64, socket * size, (socket + 1) * size - 1);
    if (last - first + 1 == cores->len && last / size == socket && socket < spec->sockets)
        gf_finding_edit(finding, gf_pair_value_span(pair), whole);
    else if (!spec->restricted_cores)
        gf_finding_drop(finding, pair->span);
}

static void check_cores(GfCheck *check, const GfNodeGroup *group, const GfPair *pair)
{
    const GfNodeSpec *spec = group->spec;
    GfRelease release = check->config->release;
    g_autoptr(GArray) cores = gf_numbers_parse(pair->value);
    if (!cores || cores->len == 0)
        return;

    GfFinding *finding;
    gint64 total = spec->sockets * spec->cores_per_socket;
    if (gf_numbers_at(cores, cores->len - 1) >= total) {
        /* CPUs= did once take thread numbers, and the release may be that old. */
        gboolean may_be_old = release == GF_RELEASE_UNKNOWN && g_str_equal(pair->key, "CPUs");
        finding = gf_check_report(check, may_be_old ? GF_SEVERITY_WARNING : GF_SEVERITY_ERROR,
                                  group->names,
                                  "GPUs on " GF_NODES " are tied to cores that do not exist");
        gf_finding_quote(finding, pair->span, "Slurm counts cores, not threads: 0-%" PRId64,
                         total - 1);
    } else if (!covers_whole_sockets(cores, spec->cores_per_socket)) {
        finding = gf_check_report(
            check, release >= GF_RELEASE(24, 11, 0) ? GF_SEVERITY_ERROR : GF_SEVERITY_WARNING,
            group->names,
            "GPUs on " GF_NODES " are tied to part of a socket, which limits "
            "their jobs, and which Slurm 24.11 and later refuse");
        gf_finding_quote(finding, pair->span, "a socket has %" PRId64 " cores",
                         spec->cores_per_socket);
    } else if (release >= GF_RELEASE(25, 11, 0) && cores->len > spec->cores_per_socket &&
               cores->len < total && spec->cores_per_socket > 1) {
        finding = gf_check_report(check, GF_SEVERITY_ERROR, group->names,
                                  "GPUs on " GF_NODES " are tied to several sockets but not all, "
                                  "which Slurm 25.11 and later refuse");
        gf_finding_quote(finding, pair->span, "a socket has %" PRId64 " cores",
                         spec->cores_per_socket);
    } else {
        return;
    }
    gf_finding_quote(finding, spec->statement->pairs[0].span,
                     "%" PRId64 " socket%s of %" PRId64 " core%s", spec->sockets,
                     gf_plural(spec->sockets), spec->cores_per_socket,
                     gf_plural(spec->cores_per_socket));
    mend_cores(finding, pair, cores, spec);
    gf_finding_step(finding,
                    "list all the cores of the GPU's socket, such as Cores=0-%" PRId64
                    ", or leave Cores out",
                    spec->cores_per_socket - 1);
}

void gf_rule_gres_cores_wrong(GfCheck *check)
{
    gf_check_skip_unseen_nodes(check);
    GF_FOREACH (const GfNodeGroup, group, check->config->groups) {
        GF_FOREACH (const GfGresRecord, record, group->records) {
            if (!record->cores || g_strcmp0(record->name, "gpu") != 0 ||
                gf_gres_count(group->spec->gres, "gpu") == 0)
                continue;
            if (group->spec->sockets == GF_UNKNOWN)
                gf_check_skip(check, "slurm.conf does not give some nodes' sockets and cores");
            else
                check_cores(check, group, record->cores);
        }
    }
}
