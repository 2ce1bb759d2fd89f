/* Lines of gres.conf that Slurm takes, but that do not do what they seem to. */
#include "rules/check.h"

#include "model/effective.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/numbers.h"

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
}

/* With dynamic nodes, gres.conf may be all that shows that there are GPUs. */
static void check_listed_only(GfCheck *check)
{
    const GfConfig *config = check->config;
    if (check->gpu_nodes->len > 0 || check->only || config->dynamic_lines->len > 0 ||
        !gf_effective_allows_dynamic(config) || gf_effective_manages(config, "gpu") != GF_NO)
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
        GfAnswer listed = gf_effective_manages(check->config, names[i]);
        if (listed == GF_UNSURE)
            gf_check_skip(check, GF_SKIP_PART_MISSING);
        GF_FOREACH (const GfNodeGroup, group, check->config->groups)
            if (listed == GF_NO && gf_gres_count(group->spec->gres, names[i]) > 0)
                report_unlisted(check, group->names, group->spec->gres_pair->span, names[i]);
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
    } else {
        return;
    }
    gf_finding_step(finding,
                    "list all the cores of the GPU's socket, such as Cores=0-%" PRId64
                    ", or leave Cores out",
                    spec->cores_per_socket - 1);
}

void gf_rule_gres_cores_wrong(GfCheck *check)
{
    gf_check_skip_unseen_nodes(check);
    GF_FOREACH (const GfNodeGroup, group, check->config->groups) {
        g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
        GF_FOREACH (const GfGresRecord, record, group->records) {
            if (!record->cores || g_strcmp0(record->name, "gpu") != 0 ||
                gf_gres_count(group->spec->gres, "gpu") == 0)
                continue;
            if (group->spec->sockets == GF_UNKNOWN)
                gf_check_skip(check, "slurm.conf does not give some nodes' sockets and cores");
            else if (g_hash_table_add(seen, (gpointer)record->cores->value))
                check_cores(check, group, record->cores);
        }
    }
}
