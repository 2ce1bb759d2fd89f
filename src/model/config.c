#include "model/config.h"

#include "base/text.h"

#include <string.h>

/* A file with more mistakes than this is most likely not a configuration file at all. */
#define MAX_PROBLEMS 100

static void spec_free(gpointer data)
{
    GfNodeSpec *spec = data;
    g_ptr_array_unref(spec->nodes);
    g_ptr_array_unref(spec->gres);
    g_clear_pointer(&spec->inherited, g_ptr_array_unref);
    g_free(spec);
}

static void record_free(gpointer data)
{
    GfGresRecord *record = data;
    g_ptr_array_unref(record->files);
    g_free(record);
}

static void group_free(gpointer data)
{
    GfNodeGroup *group = data;
    g_ptr_array_unref(group->names);
    g_ptr_array_unref(group->records);
    g_free(group);
}

void gf_partition_free(gpointer data)
{
    GfPartition *partition = data;
    if (partition->running)
        gf_partition_free(partition->running);
    g_ptr_array_unref(partition->nodes);
    g_free(partition);
}

gboolean gf_partitions_differ(const GfPartition *a, const GfPartition *b, const GfPair *pairs[2])
{
    const GfJobDefaults *x = &a->defaults, *y = &b->defaults;
    const struct {
        gint64 a, b;
        const GfPair *by_a, *by_b;
    } settings[] = {
        {a->whole_nodes, b->whole_nodes, a->pairs.whole_nodes, b->pairs.whole_nodes},
        {MAX(a->forced_jobs, 1), MAX(b->forced_jobs, 1),
         gf_statement_find(a->statement, "OverSubscribe"),
         gf_statement_find(b->statement, "OverSubscribe")},
        {x->cpus_per_gpu, y->cpus_per_gpu, a->pairs.cpus_per_gpu, b->pairs.cpus_per_gpu},
        {x->memory_per_gpu, y->memory_per_gpu, a->pairs.memory_per_gpu, b->pairs.memory_per_gpu},
        {x->memory_per_cpu, y->memory_per_cpu, a->pairs.memory, b->pairs.memory},
        {x->memory_per_node, y->memory_per_node, a->pairs.memory, b->pairs.memory},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (settings[i].a == settings[i].b || MAX(settings[i].a, settings[i].b) >= GF_UNLIMITED)
            continue;
        if (pairs) {
            pairs[0] = settings[i].by_a;
            pairs[1] = settings[i].by_b;
        }
        return TRUE;
    }
    return FALSE;
}

const GfPartition *gf_partition_in_effect(const GfPartition *partition)
{
    return partition && partition->running ? partition->running : partition;
}

static void init_file(GfConfFile *file)
{
    *file = (GfConfFile){.statements = g_ptr_array_new_with_free_func(g_free),
                         .values = g_hash_table_new(g_str_hash, g_str_equal)};
}

static void clear_file(GfConfFile *file)
{
    g_ptr_array_unref(file->statements);
    g_hash_table_unref(file->values);
}

/* What a part does not borrow. */
static void init_own(GfConfig *config)
{
    init_file(&config->files[GF_ROLE_GRES]);
    config->problems = g_ptr_array_new_with_free_func(g_free);
    config->ignored = g_ptr_array_new_with_free_func(g_free);
    config->specs = g_ptr_array_new_with_free_func(spec_free);
    config->nodes = g_ptr_array_new_with_free_func(g_free);
    config->node_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    config->gres_records = g_ptr_array_new_with_free_func(record_free);
    config->shared_records = g_ptr_array_new();
    config->groups = g_ptr_array_new_with_free_func(group_free);
    config->strings = g_string_chunk_new(65536);
}

GfConfig *gf_config_new(GfRelease release)
{
    GfConfig *config = g_new0(GfConfig, 1);
    config->release = release;
    init_own(config);
    init_file(&config->files[GF_ROLE_SLURM]);
    init_file(&config->files[GF_ROLE_CGROUP]);
    config->dynamic_lines = g_ptr_array_new_with_free_func(g_free);
    config->partitions = g_ptr_array_new_with_free_func(gf_partition_free);
    config->running_lines = g_ptr_array_new_with_free_func(g_free);
    config->partition_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return config;
}

GfConfig *gf_config_new_part(const GfConfig *whole, const GPtrArray *nodes)
{
    GfConfig *config = g_memdup2(whole, sizeof *whole);
    config->whole = whole;
    config->problems_omitted = 0;
    config->names_expanded = 0;
    init_own(config);
    GF_FOREACH (const GfProblem, problem, whole->problems)
        if (problem->span.source->role != GF_ROLE_GRES)
            g_ptr_array_add(config->problems, g_memdup2(problem, sizeof *problem));
    GF_FOREACH (const GfNode, node, nodes) {
        if (gf_config_node(config, node->name))
            continue;
        GfNode *copy = g_memdup2(node, sizeof *node);
        g_ptr_array_add(config->nodes, copy);
        g_hash_table_insert(config->node_by_name, (gpointer)copy->name, copy);
    }
    return config;
}

void gf_config_free(GfConfig *config)
{
    if (!config)
        return;
    if (!config->whole) {
        clear_file(&config->files[GF_ROLE_SLURM]);
        clear_file(&config->files[GF_ROLE_CGROUP]);
        gf_source_free(config->dynamic_source);
        g_ptr_array_unref(config->dynamic_lines);
        gf_source_free(config->running_source);
        g_ptr_array_unref(config->running_lines);
        g_ptr_array_unref(config->partitions);
        g_hash_table_unref(config->partition_by_name);
    }
    clear_file(&config->files[GF_ROLE_GRES]);
    g_ptr_array_unref(config->problems);
    g_ptr_array_unref(config->ignored);
    g_ptr_array_unref(config->specs);
    g_ptr_array_unref(config->nodes);
    g_hash_table_unref(config->node_by_name);
    g_ptr_array_unref(config->gres_records);
    g_ptr_array_unref(config->shared_records);
    g_ptr_array_unref(config->groups);
    g_string_chunk_free(config->strings);
    g_free(config);
}

const char *gf_config_keep(GfConfig *config, const char *text)
{
    return text ? g_string_chunk_insert(config->strings, text) : NULL;
}

static G_GNUC_PRINTF(4, 0) GfProblem *add_problem(GfConfig *config, GPtrArray *problems,
                                                  GfSpan span, const char *format,
                                                  va_list arguments)
{
    if (problems->len == MAX_PROBLEMS)
        return NULL;
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    GfProblem *problem = g_new0(GfProblem, 1);
    problem->span = span;
    problem->cause = gf_config_keep(config, cause);
    g_ptr_array_add(problems, problem);
    return problem;
}

GfProblem *gf_config_refuse(GfConfig *config, GfSpan span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GfProblem *problem = add_problem(config, config->problems, span, format, arguments);
    va_end(arguments);
    config->problems_omitted += !problem;
    return problem;
}

GfProblem *gf_config_ignore(GfConfig *config, GfSpan span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GfProblem *problem = add_problem(config, config->ignored, span, format, arguments);
    va_end(arguments);
    return problem;
}

const GfPair *gf_statement_find(const GfStatement *statement, const char *key)
{
    for (guint i = statement->pair_count; i-- > 1;)
        if (!statement->pairs[i].refused && g_str_equal(statement->pairs[i].key, key))
            return &statement->pairs[i];
    return NULL;
}

const char *gf_pair_value(const GfPair *pair)
{
    return pair ? pair->value : NULL;
}

GfSpan gf_pair_value_span(const GfPair *pair)
{
    return (GfSpan){pair->span.source, pair->value_start, pair->span.end};
}

const GfPair *gf_config_find(const GfConfig *config, GfRole role, const char *key)
{
    return g_hash_table_lookup(config->files[role].values, key);
}

const GfNode *gf_config_node(const GfConfig *config, const char *name)
{
    return g_hash_table_lookup(config->node_by_name, name);
}

const GfPair *gf_node_spec_find(const GfNodeSpec *spec, const char *key)
{
    const GfPair *own = gf_statement_find(spec->statement, key);
    if (!own && spec->inherited)
        GF_FOREACH (const GfPair, pair, spec->inherited)
            if (g_str_equal(pair->key, key))
                return pair;
    return own;
}

gboolean gf_node_spec_is_dynamic(const GfNodeSpec *spec)
{
    return spec->statement->span.source->label != NULL;
}

GfYesNo gf_config_parse_boolean(const char *text)
{
    if (gf_text_list_has("yes,true,up,1", text))
        return GF_YES;
    return gf_text_list_has("no,false,down,0", text) ? GF_NO : GF_UNSURE;
}

gboolean gf_config_find_commented(const GfSource *source, const char *key, GfSpan *span)
{
    for (guint number = 1; number <= gf_source_line_count(source); number++) {
        const char *at = source->text + gf_source_line(source, number).start;
        const char *hash = at + strspn(at, " \t");
        at = hash + strspn(hash, "# \t");
        if (*hash != '#' || g_ascii_strncasecmp(at, key, strlen(key)) != 0)
            continue;
        at += strlen(key);
        at += strspn(at, " \t");
        if (*at++ != '=')
            continue;
        at += strspn(at, " \t");
        const char *end = at + strcspn(at, " \t\r\n#");
        if (end > at && strchr("\n#", end[strspn(end, " \t\r")])) {
            *span = (GfSpan){source, (guint)(hash - source->text), (guint)(end - source->text)};
            return TRUE;
        }
    }
    return FALSE;
}
