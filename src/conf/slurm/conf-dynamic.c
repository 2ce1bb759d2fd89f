/*
 * Dynamic nodes have no line in slurm.conf. Each gets one here, written from the controller's
 * record of it, so that NodeSets, gres.conf, the rules and the policy take it like any other node.
 */
#include "conf/slurm/conf-reader.h"

#include "base/text.h"
#include "conf/slurm/conf-statement.h"
#include "model/effective.h"
#include "model/gres.h"
#include "model/hostlist.h"

#include <string.h>

/* Well within Slurm's limit for one range. */
#define MAX_NAMES_PER_LINE 4096

/* Whether a text can stand in a line, and read back as it is. */
static gboolean is_plain(const char *text)
{
    return text && *text && !strpbrk(text, " \t\r\n\v\f\"#\\[]");
}

static gboolean is_dynamic(const GfConfig *config, const GfNodeState *node)
{
    if (gf_config_node(config, node->name) || !is_plain(node->name) || strchr(node->name, ',') ||
        gf_text_list_has("ALL,DEFAULT", node->name))
        return FALSE;
    return node->state ? gf_node_state_has(node, "DYNAMIC_NORM")
                       : config->has_all_nodes && gf_effective_allows_dynamic(config);
}

static void write_cpus(GString *line, const GfNodeState *node)
{
    gint64 sockets = node->sockets, per_socket = node->cores_per_socket;
    gint64 threads = node->threads_per_core, cpus = node->cpus;
    if (MIN(MIN(sockets, per_socket), threads) > 0 &&
        MAX(MAX(sockets, per_socket), threads) <= G_MAXUINT16) {
        g_string_append_printf(
            line, " Sockets=%" PRId64 " CoresPerSocket=%" PRId64 " ThreadsPerCore=%" PRId64,
            sockets, per_socket, threads);
        /* The record leaves out the cores that are set aside for the system. */
        gint64 cores = sockets * per_socket;
        if (cpus > 0 && cpus != cores && cpus < cores * threads) {
            g_string_append_printf(line, " CoreSpecCount=%" PRId64, cores - cpus / threads);
            cpus = cores * threads;
        }
    }
    if (cpus > 0)
        g_string_append_printf(line, " CPUs=%" PRId64, cpus);
}

/* All of a node's line but its name. */
static char *write_pairs(const GfNodeState *node)
{
    GString *line = g_string_new(NULL);
    write_cpus(line, node);
    if (node->memory > 0)
        g_string_append_printf(line, " RealMemory=%" PRId64, node->memory);
    g_autoptr(GPtrArray) items = gf_gres_items(node->gres);
    g_autofree char *gres = gf_gres_format(items);
    if (is_plain(gres))
        g_string_append_printf(line, " Gres=%s", gres);
    if (is_plain(node->features))
        g_string_append_printf(line, " Features=%s", node->features);
    return g_string_free(line, FALSE);
}

static void write_lines(GString *text, GPtrArray *names, const char *pairs)
{
    g_ptr_array_sort(names, gf_text_compare_naturally);
    g_autoptr(GPtrArray) some = g_ptr_array_new();
    GF_FOREACH (char, name, names) {
        g_ptr_array_add(some, name);
        if (some->len < MAX_NAMES_PER_LINE && name_index + 1 < names->len)
            continue;
        g_autofree char *list = gf_hostlist_fold(some);
        g_string_append_printf(text, "NodeName=%s%s\n", list, pairs);
        g_ptr_array_set_size(some, 0);
    }
}

char *gf_conf_write_dynamic_lines(const GfConfig *config, const GfCluster *cluster)
{
    g_autoptr(GPtrArray) kinds = gf_strings_new();
    g_autoptr(GHashTable) names_by_kind = gf_multimap_new();
    GF_FOREACH (const GfNodeState, node, cluster->nodes) {
        g_autofree char *pairs = is_dynamic(config, node) ? write_pairs(node) : NULL;
        if (pairs && gf_multimap_add(names_by_kind, pairs, node->name))
            g_ptr_array_add(kinds, g_steal_pointer(&pairs));
    }
    GString *text = g_string_new(NULL);
    GF_FOREACH (const char, pairs, kinds)
        write_lines(text, g_hash_table_lookup(names_by_kind, pairs), pairs);
    return g_string_free(text, FALSE);
}

/* Only the controller knows on which machine a cloud node or a dynamic one runs just now. */
static void take_hostnames(GfConfig *config, const GfCluster *cluster)
{
    GF_FOREACH (const GfNodeState, state, cluster->nodes) {
        GfNode *node = g_hash_table_lookup(config->node_by_name, state->name);
        if (node && is_plain(state->hostname) &&
            gf_node_state_has(state, "CLOUD,DYNAMIC,DYNAMIC_FUTURE,DYNAMIC_NORM"))
            node->hostname = gf_config_keep(config, state->hostname);
    }
}

void gf_conf_add_dynamic_nodes(GfConfig *config, const GfSnapshot *snapshot)
{
    const GfCluster *cluster = snapshot->cluster;
    if ((!cluster && !snapshot->dynamic_lines) || !config->files[GF_ROLE_SLURM].source)
        return;
    g_autofree char *text =
        cluster ? gf_conf_write_dynamic_lines(config, cluster) : g_strdup(snapshot->dynamic_lines);
    config->dynamic_source = gf_source_of_text(text);
    config->dynamic_source->label = "slurmd --conf";

    guint problems = config->problems->len, omitted = config->problems_omitted;
    guint ignored = config->ignored->len;
    g_auto(GfLexer) lexer;
    gf_lexer_init(&lexer, config->dynamic_source, 0);
    while (gf_lexer_next_line(&lexer)) {
        GfStatement *line = gf_statement_read(config, &lexer);
        g_ptr_array_add(config->dynamic_lines, line);
        gf_conf_add_node_line(config, line);
    }
    /* The controller has taken these nodes, whatever the parser makes of their lines. */
    g_ptr_array_set_size(config->problems, (gint)problems);
    g_ptr_array_set_size(config->ignored, (gint)ignored);
    config->problems_omitted = omitted;
    if (cluster)
        take_hostnames(config, cluster);
}
