/* slurm.conf's NodeName lines. */
#include "conf/slurm/conf-reader.h"

#include "base/numbers.h"
#include "base/text.h"
#include "conf/slurm/conf-defaults.h"
#include "conf/slurm/conf-statement.h"
#include "model/gres.h"
#include "model/hostlist.h"

#include <string.h>

/* Far more types of GRES than any node has. Every node that inherits the list pays for it. */
#define MAX_GRES_LENGTH 4096

static gint64 find_count(GHashTable *defaults, const GfStatement *line, const char *key)
{
    const GfPair *pair = gf_defaults_find(defaults, line, key);
    return pair ? MAX(gf_conf_number(pair->value), 1) : GF_UNKNOWN;
}

/* Slurm infers whichever of the counts a line leaves out. */
static void read_topology(GfNodeSpec *spec, GHashTable *defaults)
{
    const GfStatement *line = spec->statement;
    gint64 cpus = find_count(defaults, line, "CPUs");
    gint64 cores = find_count(defaults, line, "CoresPerSocket");
    gint64 sockets = find_count(defaults, line, "Sockets");
    gint64 per_board = find_count(defaults, line, "SocketsPerBoard");
    gint64 boards = MAX(find_count(defaults, line, "Boards"), 1);
    gint64 threads = MAX(find_count(defaults, line, "ThreadsPerCore"), 1);
    if (cpus == GF_UNKNOWN)
        cpus = find_count(defaults, line, "Procs");
    if (per_board != GF_UNKNOWN)
        sockets = boards * per_board;
    if (cpus == GF_UNKNOWN && cores == GF_UNKNOWN && sockets == GF_UNKNOWN) {
        spec->sockets = spec->cores_per_socket = spec->threads_per_core = GF_UNKNOWN;
        return;
    }

    cores = MAX(cores, 1);
    if (sockets == GF_UNKNOWN)
        sockets = cpus > 0 && cpus % (cores * threads) == 0 ? cpus / (cores * threads) : boards;
    spec->sockets = sockets;
    spec->cores_per_socket = cores;
    spec->threads_per_core = threads;
}

static gint64 find_amount(GHashTable *defaults, const GfStatement *line, const char *key)
{
    const GfPair *pair = gf_defaults_find(defaults, line, key);
    return pair ? CLAMP(gf_conf_number(pair->value), 0, G_MAXUINT32) : 0;
}

/* Slurm corrects these counts, and logs an error. A DEFAULT line's is said once. */
static GfProblem *ignore_once(GfConfig *config, const GfPair *pair, const char *cause)
{
    GF_FOREACH (const GfProblem, problem, config->ignored)
        if (problem->span.source == pair->span.source && problem->span.start == pair->span.start)
            return NULL;
    return gf_config_ignore(config, pair->span, "%s", cause);
}

static gint64 read_cpus(GfConfig *config, const GfNodeSpec *spec, GHashTable *defaults,
                        gint64 cores, gint64 threads)
{
    const GfPair *pair = gf_defaults_find(defaults, spec->statement, "CPUs");
    if (!pair)
        pair = gf_defaults_find(defaults, spec->statement, "Procs");
    gint64 cpus = pair ? MAX(gf_conf_number(pair->value), 1) : cores * threads;
    if (cpus == cores || cpus == cores * threads)
        return cpus;
    gboolean counts_sockets = cpus == spec->sockets;
    g_autofree char *cause = g_strdup_printf(
        "%s is neither the node's %" PRId64 " cores nor its %" PRId64 " threads%s", pair->key,
        cores, cores * threads, counts_sockets ? "" : ", so Slurm counts the threads");
    if (!counts_sockets)
        ignore_once(config, pair, cause);
    else if (gf_release_before(config->release, GF_RELEASE(23, 2, 0)))
        gf_config_refuse(config, pair->span, "%s", cause);
    return counts_sockets ? cpus : cores * threads;
}

static gint64 read_cpus_aside(GfConfig *config, const GfNodeSpec *spec, GHashTable *defaults,
                              gint64 cpus)
{
    const GfPair *list = gf_defaults_find(defaults, spec->statement, "CPUSpecList");
    const GfPair *count = gf_defaults_find(defaults, spec->statement, "CoreSpecCount");
    g_autoptr(GArray) listed = gf_numbers_parse(gf_pair_value(list));
    if (listed && (listed->len == 0 || gf_numbers_at(listed, listed->len - 1) < cpus))
        return listed->len;
    if (list && !g_str_equal(list->value, GF_ANONYMIZED))
        ignore_once(config, list, "CPUSpecList takes a list of the node's own CPUs, such as 0-1");
    gint64 aside = find_amount(defaults, spec->statement, "CoreSpecCount") * spec->cpus_per_core;
    if (aside < cpus)
        return aside;
    ignore_once(config, count, "CoreSpecCount would leave no core for jobs, so Slurm makes it 1");
    return spec->cpus_per_core;
}

static void read_memory(GfConfig *config, GfNodeSpec *spec, GHashTable *defaults)
{
    const GfPair *limit = gf_defaults_find(defaults, spec->statement, "MemSpecLimit");
    gint64 memory = MAX(find_amount(defaults, spec->statement, "RealMemory"), 1);
    gint64 aside = find_amount(defaults, spec->statement, "MemSpecLimit");
    spec->memory_pair = gf_defaults_find(defaults, spec->statement, "RealMemory");
    spec->usable_memory = aside < memory ? memory - aside : memory;
    if (aside >= memory && memory > 1)
        ignore_once(config, limit,
                    "MemSpecLimit would leave no memory for jobs, so Slurm makes it 0");
}

static void read_capacity(GfConfig *config, GfNodeSpec *spec, GHashTable *defaults)
{
    const GfStatement *line = spec->statement;
    gint64 cores =
        CLAMP(spec->sockets, 1, G_MAXUINT16) * CLAMP(spec->cores_per_socket, 1, G_MAXUINT16);
    gint64 threads = CLAMP(find_amount(defaults, line, "ThreadsPerCore"), 1, G_MAXUINT16);
    gint64 cpus = read_cpus(config, spec, defaults, cores, threads);
    spec->cpus_per_core = cpus == cores ? 1 : threads;
    spec->usable_cpus = CLAMP(cpus - read_cpus_aside(config, spec, defaults, cpus), 1, G_MAXUINT16);
    read_memory(config, spec, defaults);
    if (find_amount(defaults, line, "RestrictedCoresPerGPU") > 0)
        spec->restricted_cores = gf_defaults_find(defaults, line, "RestrictedCoresPerGPU");
}

static void check_gres(GfConfig *config, const GfPair *pair)
{
    g_autoptr(GError) error = NULL;
    if (strlen(pair->value) > MAX_GRES_LENGTH) {
        gf_config_refuse(config, pair->span, "Gres is longer than gpufence's limit of %d bytes",
                         MAX_GRES_LENGTH);
        return;
    }
    g_autoptr(GPtrArray) items = gf_gres_parse(pair->value, &error);
    if (!items) {
        gf_config_refuse(config, pair->span, "cannot read Gres: %s", error->message);
        return;
    }
    gboolean typed = FALSE, untyped = FALSE;
    GF_FOREACH (const GfGres, gres, items)
        if (g_str_equal(gres->name, "gpu") && gres->count > 0)
            *(gres->type ? &typed : &untyped) = TRUE;
    if (typed && untyped)
        gf_config_refuse(config, pair->span, "some of these GPUs have a type and others do not");
}

static void check_own_pairs(GfConfig *config, const GfStatement *line)
{
    static const char states[] = "UNKNOWN,DOWN,IDLE,ALLOCATED,ERROR,MIXED,FUTURE,CLOUD,DRAIN,"
                                 "DRAINED,DRAINING,FAIL,FAILING,EXTERNAL";
    const GfPair *gres = gf_statement_find(line, "Gres");
    const GfPair *state = gf_statement_find(line, "State");
    if (gres)
        check_gres(config, gres);
    if (state && !gf_text_list_has(states, state->value))
        gf_config_refuse(config, state->span,
                         "a node's State is UNKNOWN, CLOUD, DOWN, DRAIN, FAIL or FUTURE");
}

/*
 * A list that must have an entry for each node. NULL if the line has none, or one that is refused.
 */
static GPtrArray *expand_per_node(GfConfig *config, const GfStatement *line, const char *key,
                                  guint node_count)
{
    const GfPair *pair = gf_statement_find(line, key);
    g_autoptr(GPtrArray) entries = pair ? gf_conf_expand(config, pair) : NULL;
    /* One entry serves all the nodes in a build for several slurmd on one machine. */
    if (entries && entries->len != 1 && entries->len < node_count) {
        gf_config_refuse(config, pair->span, "%s has %u entries for %u nodes", key, entries->len,
                         node_count);
        return NULL;
    }
    return g_steal_pointer(&entries);
}

static void add_nodes(GfConfig *config, GfNodeSpec *spec, const GPtrArray *names)
{
    const GfStatement *line = spec->statement;
    g_autoptr(GPtrArray) hostnames = expand_per_node(config, line, "NodeHostname", names->len);
    G_GNUC_UNUSED g_autoptr(GPtrArray) addresses =
        expand_per_node(config, line, "NodeAddr", names->len);

    gboolean has_repeat = FALSE;
    for (guint i = 0; i < names->len; i++) {
        const GfNode *earlier = gf_config_node(config, names->pdata[i]);
        if (earlier && !has_repeat) {
            g_autofree char *place = gf_span_location(earlier->spec->statement->span);
            gf_config_refuse(config, line->pairs[0].span,
                             "duplicate node: %s is already declared at %s", earlier->name, place);
            has_repeat = TRUE;
        }
        if (earlier)
            continue;
        GfNode *node = g_new0(GfNode, 1);
        node->spec = spec;
        node->name = node->hostname = gf_config_keep(config, names->pdata[i]);
        if (hostnames && hostnames->len > 0)
            node->hostname = gf_config_keep(config, hostnames->pdata[MIN(i, hostnames->len - 1)]);
        g_ptr_array_add(config->nodes, node);
        g_ptr_array_add(spec->nodes, node);
        g_hash_table_insert(config->node_by_name, (gpointer)node->name, node);
    }
}

static GPtrArray *expand_node_names(GfConfig *config, const GfPair *pair)
{
    GfHostlistSize size;
    if (g_ascii_strcasecmp(pair->value, "ALL") == 0 || !*pair->value) {
        gf_config_refuse(config, pair->span, "a node's name may be neither empty nor ALL");
        return NULL;
    }
    if (gf_hostlist_measure(pair->value, &size, NULL) &&
        config->nodes->len + size.names > GF_HOSTLIST_MAX_NAMES) {
        gf_config_refuse(config, pair->span, "more than %d nodes, which is gpufence's limit",
                         GF_HOSTLIST_MAX_NAMES);
        return NULL;
    }
    return gf_conf_expand(config, pair);
}

static void add_spec(GfConfig *config, const GfStatement *line, GHashTable *defaults)
{
    g_autoptr(GPtrArray) names = expand_node_names(config, &line->pairs[0]);
    if (!names) {
        config->has_all_nodes = FALSE;
        return;
    }
    GfNodeSpec *spec = g_new0(GfNodeSpec, 1);
    g_ptr_array_add(config->specs, spec);
    spec->statement = line;
    spec->nodes = g_ptr_array_new();
    spec->inherited = gf_defaults_list(defaults);
    spec->gres_pair = gf_defaults_find(defaults, line, "Gres");
    const char *gres = gf_pair_value(spec->gres_pair);
    spec->gres =
        gf_gres_items(gres && strnlen(gres, MAX_GRES_LENGTH + 1) <= MAX_GRES_LENGTH ? gres : NULL);

    const GfPair *features = gf_statement_find(line, "Features");
    if (!features && !(features = gf_defaults_find(defaults, line, "Feature")))
        features = gf_defaults_find(defaults, line, "Features");
    spec->features = gf_pair_value(features);

    read_topology(spec, defaults);
    spec->state_pair = gf_defaults_find(defaults, line, "State");
    read_capacity(config, spec, defaults);
    add_nodes(config, spec, names);
}

void gf_conf_add_node_line(GfConfig *config, const GfStatement *line)
{
    g_autoptr(GHashTable) none = gf_defaults_new();
    add_spec(config, line, none);
}

static void check_default_line(GfConfig *config, const GfStatement *line)
{
    for (guint i = 1; i < line->pair_count; i++)
        if (gf_text_list_has("NodeHostname,NodeAddr,BcastAddr", line->pairs[i].key))
            gf_config_refuse(config, line->pairs[i].span, "%s cannot have a default",
                             line->pairs[i].key);
}

void gf_conf_build_nodes(GfConfig *config)
{
    const GfConfFile *file = &config->files[GF_ROLE_SLURM];
    g_autoptr(GHashTable) defaults = gf_defaults_new();
    config->has_all_nodes = file->complete;
    GF_FOREACH (const GfStatement, line, file->statements) {
        if (!gf_statement_is(line, "NodeName"))
            continue;
        check_own_pairs(config, line);
        if (gf_defaults_absorb(defaults, line))
            check_default_line(config, line);
        else
            add_spec(config, line, defaults);
    }
}
