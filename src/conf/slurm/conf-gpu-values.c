/* gres.conf's AutoDetect, Flags, Links and files, where Slurm refuses them or passes over them. */
#include "conf/slurm/conf-reader.h"

#include "base/text.h"
#include "conf/slurm/conf-defaults.h"
#include "conf/slurm/conf-statement.h"
#include "model/effective.h"
#include "model/gres.h"

#include <string.h>

/* What people write for each method. */
static const char *guess_method(const char *typed)
{
    static const char *const guesses[][2] = {
        {"nvidia|cuda|nvm|nvl", "nvml"},
        {"amd|rocm|radeon|smi", "rsmi"},
        {"intel|xpu|level|one", "oneapi"},
        {"^(no|none|false|disabled?|0|of)$", "off"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++)
        if (g_regex_match_simple(guesses[i][0], typed, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return guesses[i][1];
    g_autoptr(GPtrArray) methods = g_ptr_array_new();
    for (const GfAutodetect *method = gf_autodetect_methods; method->name; method++)
        if (!method->since)
            g_ptr_array_add(methods, (gpointer)method->name);
    return gf_text_misspelt(typed, methods);
}

static void check_autodetect(GfConfig *config, const GfPair *pair)
{
    if (!pair || config->release > GF_RELEASE_NEWEST || gf_text_list_has("off", pair->value) ||
        gf_autodetect_find(pair->value, config->release))
        return;
    const GfAutodetect *later = gf_autodetect_find(pair->value, GF_RELEASE_UNKNOWN);
    const char *intent = guess_method(pair->value);
    if (intent && !g_str_equal(intent, "off") && !gf_autodetect_find(intent, config->release))
        intent = NULL;
    g_autofree char *shown = gf_text_clip(*pair->value ? pair->value : "\"\"");
    g_autofree char *cause = later ? gf_conf_needs_release(config, shown, later->since)
                                   : g_strconcat(shown, " is no AutoDetect value", NULL);
    GfProblem *problem =
        gf_config_ignore(config, pair->span, "%s; use %s", cause,
                         intent ? intent : "nvml for NVIDIA, rsmi for AMD, or off");
    if (intent)
        gf_conf_offer(config, problem, pair, intent);
}

/* The variables that a line's Flags ask for, a bit each. The last bit is for none. */
static guint read_variables(const GfPair *flags)
{
    static const char *const names[] = {"nvidia_gpu_env", "amd_gpu_env", "intel_gpu_env",
                                        "opencl_env", "no_gpu_env"};
    guint bits = 0;
    for (guint i = 0; flags && i < G_N_ELEMENTS(names); i++)
        bits |= strcasestr(flags->value, names[i]) ? 1U << i : 0;
    return bits;
}
#define NO_VARIABLES (1U << 4)

static void check_name(GfConfig *config, const GfPair *name, const char *declared)
{
    const GfPair *types = gf_config_find(config, GF_ROLE_SLURM, "GresTypes");
    /* GresTypes is at fault for these, and a rule says so. */
    if (!types || gf_text_list_has(types->value, name->value) ||
        gf_text_list_has(declared, name->value))
        return;
    g_autoptr(GPtrArray) listed = gf_text_words(types->value, ",");
    g_autofree char *shown = gf_text_clip(name->value);
    GfProblem *problem = gf_config_ignore(
        config, name->span, "GresTypes does not list %s, so the line is dropped", shown);
    const char *intent = problem ? gf_text_misspelt(name->value, listed) : NULL;
    if (problem)
        problem->other = types->span;
    if (intent)
        gf_conf_offer(config, problem, name, intent);
}

/* gpu, with shard and mps if a node has them or may have. */
static char *list_declared(const GfConfig *config)
{
    gboolean has_shard = !config->has_all_nodes, has_mps = has_shard;
    GF_FOREACH (const GfNodeGroup, group, config->groups) {
        has_shard |= gf_gres_count(group->spec->gres, "shard") > 0;
        has_mps |= gf_gres_count(group->spec->gres, "mps") > 0;
    }
    return g_strconcat("gpu", has_shard ? ",shard" : "", has_mps ? ",mps" : "", NULL);
}

static void check_record(GfConfig *config, const GfGresRecord *record, const char *declared)
{
    const GfStatement *line = record->statement;
    const GfPair *autodetect = gf_statement_find(line, "AutoDetect");
    const GfPair *flags = gf_statement_find(line, "Flags");
    const GfPair *links = gf_statement_find(line, "Links");
    if (autodetect && !record->nodes)
        gf_config_ignore(config, autodetect->span,
                         "AutoDetect needs a line of its own, or one that starts with NodeName");
    else
        check_autodetect(config, autodetect);

    if (record->nodes && !*record->nodes->value)
        gf_config_ignore(config, record->nodes->span, "the line names no node");
    if (record->name)
        check_name(config, record->nodes ? gf_statement_find(line, "Name") : line->pairs, declared);
    else if (!autodetect && !line->has_leftover)
        gf_config_ignore(config, line->span, "the line has no Name, such as Name=gpu");

    if (read_variables(flags) > NO_VARIABLES &&
        !gf_release_before(config->release, GF_RELEASE(21, 8, 0)))
        gf_config_refuse(config, flags->span,
                         "no_gpu_env excludes the other flags that end in _env");
    if (links && links->value[strspn(links->value, "0123456789,-")])
        gf_config_ignore(config, links->span, "Links takes a list such as -1,2,0,0");
    const char *files = g_strcmp0(record->name, "gpu") == 0 ? gf_pair_value(record->file) : NULL;
    if (files && (strpbrk(files, "*?") || g_str_has_prefix(files, "dev/") ||
                  g_str_has_prefix(files, "nvidia")))
        gf_config_refuse(config, record->file->span,
                         "%s takes full paths and no wildcard, such as /dev/nvidia[0-3]",
                         record->file->key);
}

/* A GPU line without such flags inherits those of the line before, and the first gets them all. */
static void check_variables(GfConfig *config, const GPtrArray *records, GHashTable *blamed)
{
    const GfGresRecord *first = NULL;
    GF_FOREACH (GfGresRecord, record, records) {
        const GfPair *flags = gf_statement_find(record->statement, "Flags");
        if (g_strcmp0(record->name, "gpu") != 0) {
            first = flags ? NULL : first;
            continue;
        }
        /* Across the two kinds of line, slurmd reads in another order than it lists. */
        if (!first || !first->nodes != !record->nodes)
            first = record;
        guint wanted = read_variables(flags);
        guint earlier = read_variables(gf_statement_find(first->statement, "Flags"));
        if (!wanted || wanted == earlier || !g_hash_table_add(blamed, record))
            continue;
        GfProblem *problem = gf_config_refuse(
            config, flags->span, "one node's GPU lines must agree in the flags that end in _env");
        if (problem)
            problem->other = first->statement->span;
    }
}

/* These two releases read a cloud node's gres.conf in slurmctld, which cannot detect its GPUs. */
static void check_cloud(GfConfig *config, const GfNodeGroup *group, GHashTable *blamed)
{
    const GfPair *state = group->spec->state_pair;
    if (config->release < GF_RELEASE(22, 5, 0) || config->release >= GF_RELEASE(23, 11, 0) ||
        !state || !gf_text_list_has("CLOUD", state->value) ||
        !gf_effective_autodetect(config, group->records) ||
        gf_gres_count(group->spec->gres, "gpu") == 0 || !g_hash_table_add(blamed, (gpointer)state))
        return;
    GfProblem *problem = gf_config_refuse(
        config, gf_effective_autodetect_pair(config, group->records)->span,
        "before Slurm 23.11 a cloud node cannot have AutoDetect; list its GPUs with File=");
    if (problem)
        problem->other = state->span;
}

void gf_conf_check_gpu_values(GfConfig *config)
{
    check_autodetect(config, gf_config_find(config, GF_ROLE_GRES, "AutoDetect"));
    g_autofree char *declared = list_declared(config);
    GF_FOREACH (const GfGresRecord, record, config->gres_records)
        check_record(config, record, declared);

    g_autoptr(GHashTable) blamed = g_hash_table_new(NULL, NULL);
    GF_FOREACH (const GfNodeGroup, group, config->groups) {
        if (!gf_release_before(config->release, GF_RELEASE(21, 8, 0)) &&
            g_hash_table_add(blamed, group->records))
            check_variables(config, group->records, blamed);
        check_cloud(config, group, blamed);
    }
}
