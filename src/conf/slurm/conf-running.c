/* A partition's saved record is written as a PartitionName line, so that both have one reader. */
#include "conf/slurm/conf-reader.h"

#include "conf/slurm/conf-statement.h"

#include <string.h>

static gboolean is_plain(const char *text)
{
    return text && *text && !strpbrk(text, " \t\r\n\v\f\"#\\");
}

static void write_text(GString *line, const char *key, const char *value)
{
    if (is_plain(value))
        g_string_append_printf(line, " %s=%s", key, value);
}

static void write_amount(GString *line, const char *key, gint64 amount)
{
    if (amount > 0)
        g_string_append_printf(line, " %s=%" PRId64, key, amount);
}

/* What JSON does not tell is taken to be as `declared`, which may be NULL. */
static void write_line(GString *text, const GfPartitionState *state, const GfPartition *declared)
{
    g_string_append_printf(text, "PartitionName=%s", state->name);
    write_text(text, "Nodes", state->nodes);
    write_text(text, "State", state->state);
    write_text(text, "QOS", state->qos);
    write_text(text, "Default", state->is_default ? "YES" : NULL);
    if (g_strcmp0(state->over_subscribe, "NO") != 0)
        write_text(text, "OverSubscribe", state->over_subscribe);
    write_text(text, "ExclusiveUser", state->exclusive_user ? "YES" : NULL);
    write_text(text, "SelectTypeParameters", state->select_parameters);
    write_amount(text, "DefMemPerCPU", state->memory_per_cpu);
    write_amount(text, "DefMemPerNode", state->memory_per_node);
    write_amount(text, "MaxMemPerCPU", state->max_memory_per_cpu);
    write_amount(text, "MaxMemPerNode", state->max_memory_per_node);

    gboolean borrows = declared && !state->tells_gpu_defaults;
    write_amount(text, "DefCpuPerGPU",
                 borrows ? declared->defaults.cpus_per_gpu : state->cpus_per_gpu);
    write_amount(text, "DefMemPerGPU",
                 borrows ? declared->defaults.memory_per_gpu : state->memory_per_gpu);
    if (state->exclusive_topo)
        write_text(text, "ExclusiveTopo", "YES");
    else if (borrows)
        write_text(text, "ExclusiveTopo",
                   gf_pair_value(gf_statement_find(declared->statement, "ExclusiveTopo")));
    g_string_append_c(text, '\n');
}

void gf_conf_read_running(GfConfig *config, const GfCluster *cluster)
{
    g_autoptr(GString) text = g_string_new(NULL);
    GF_FOREACH (const GfPartitionState, state, cluster->partitions)
        if (is_plain(state->name) && g_ascii_strcasecmp(state->name, "DEFAULT") != 0)
            write_line(text, state, g_hash_table_lookup(config->partition_by_name, state->name));
    config->running_source = gf_source_of_text(text->str);
    config->running_source->label = "controller";

    g_auto(GfLexer) lexer;
    gf_lexer_init(&lexer, config->running_source, 0);
    while (gf_lexer_next_line(&lexer))
        g_ptr_array_add(config->running_lines, gf_statement_read(config, &lexer));
}
