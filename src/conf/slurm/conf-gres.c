/* gres.conf's records, and which of them each node takes. */
#include "conf/slurm/conf-reader.h"

#include "base/numbers.h"
#include "conf/slurm/conf-defaults.h"
#include "conf/slurm/conf-statement.h"
#include "model/gres.h"
#include "model/hostlist.h"

/* Slurm's own bound on the devices of one GRES. */
#define MAX_FILES 1024

/* A path in the tree of "this NodeName line, then these records". Its nodes become one group. */
typedef struct Trail {
    const struct Trail *parent;
    const GfGresRecord *record;
    struct Trail *last_child;
    GfNodeGroup *group;
} Trail;

typedef struct {
    GfConfig *config;
    GPtrArray *trails;
    GHashTable *trail_of; /* GfNode -> Trail */
    GHashTable *blamed;   /* records with a problem, which many groups may share */
} Builder;

static const GfPair *find_either(const GfStatement *line, const char *key, const char *other)
{
    const GfPair *pair = gf_statement_find(line, key);
    return pair ? pair : gf_statement_find(line, other);
}

static GPtrArray *expand_files(GfConfig *config, const GfPair *pair)
{
    GfHostlistSize size;
    if (gf_hostlist_measure(pair->value, &size, NULL) && size.names > MAX_FILES) {
        gf_config_refuse(config, pair->span, "a node can have at most %d devices of one GRES",
                         MAX_FILES);
        return NULL;
    }
    return gf_conf_expand(config, pair);
}

static void read_files(GfConfig *config, GfGresRecord *record)
{
    const GfPair *multiple = gf_statement_find(record->statement, "MultipleFiles");
    record->file = find_either(record->statement, "File", "Files");
    if (record->file && multiple)
        gf_config_refuse(config, multiple->span, "File and MultipleFiles exclude each other");
    else if (multiple)
        record->file = multiple;

    record->one_device = multiple && record->file == multiple;
    record->files = record->file ? expand_files(config, record->file) : NULL;
    if (record->one_device && record->files && record->files->len < 2)
        gf_config_refuse(config, multiple->span, "MultipleFiles needs two files or more; use File");
    if (!record->files)
        record->files = gf_strings_new();
}

static void read_count(GfConfig *config, GfGresRecord *record)
{
    record->count = record->one_device ? 1 : MAX(record->files->len, 1);
    const GfPair *pair = gf_statement_find(record->statement, "Count");
    if (!pair)
        return;
    gint64 count = gf_gres_parse_count(pair->value);
    if (count == GF_UNKNOWN)
        gf_config_refuse(config, pair->span, "Count takes a number, which may end in K, M or G");
    else if (record->files->len == 0 || gf_gres_is_shared(record->name))
        record->count = count;
    else if (count != record->count)
        gf_config_refuse(config, pair->span,
                         "Count is %" PRId64 ", but %s names %" PRId64 " device(s)", count,
                         record->file->key, record->count);
}

static GfGresRecord *read_record(GfConfig *config, const GfStatement *line)
{
    GfGresRecord *record = g_new0(GfGresRecord, 1);
    record->statement = line;
    const GfPair *name = &line->pairs[0];
    if (gf_statement_is(line, "NodeName")) {
        record->nodes = &line->pairs[0];
        name = gf_statement_find(line, "Name");
        /* Slurm ignores AutoDetect on a line that starts with Name. */
        record->autodetect = gf_pair_value(gf_statement_find(line, "AutoDetect"));
    }
    record->type = gf_pair_value(gf_statement_find(line, "Type"));
    record->cores = find_either(line, "Cores", "CPUs");
    g_autoptr(GArray) cores = gf_numbers_parse(gf_pair_value(record->cores));
    /* An older slurmd only logs it, and ties the GPUs to no cores. */
    gboolean is_lenient = gf_release_before(config->release, GF_RELEASE(24, 11, 0));
    if (record->cores && !cores)
        (is_lenient ? gf_config_ignore : gf_config_refuse)(
            config, record->cores->span, "%s takes a list such as 0-7,16-23", record->cores->key);

    read_files(config, record);
    if (name) {
        g_autofree char *lower = g_ascii_strdown(name->value, -1);
        record->name = gf_config_keep(config, lower);
        read_count(config, record);
    }
    return record;
}

static Trail *trail_new(Builder *builder, const Trail *parent, const GfGresRecord *record)
{
    Trail *trail = g_new0(Trail, 1);
    trail->parent = parent;
    trail->record = record;
    g_ptr_array_add(builder->trails, trail);
    return trail;
}

static void assign_record(Builder *builder, GfGresRecord *record)
{
    g_autoptr(GPtrArray) names = gf_conf_expand(builder->config, record->nodes);
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    if (!names) {
        builder->config->files[GF_ROLE_GRES].complete = FALSE;
        return;
    }
    GF_FOREACH (char, name, names) {
        const GfNode *node = gf_config_node(builder->config, name);
        Trail *trail = g_hash_table_lookup(builder->trail_of, node);
        if (!trail && builder->config->whole && gf_config_node(builder->config->whole, name)) {
            record->node_count++;
        } else if (!trail) {
            g_ptr_array_add(unknown, name);
        } else if (trail->record != record) {
            if (!trail->last_child || trail->last_child->record != record)
                trail->last_child = trail_new(builder, trail, record);
            g_hash_table_insert(builder->trail_of, (gpointer)node, trail->last_child);
            record->node_count++;
        }
    }
    g_autofree char *list = unknown->len ? gf_hostlist_fold(unknown) : NULL;
    record->unknown_nodes = gf_config_keep(builder->config, list);
}

static const char *find_conflict(const GfGresRecord *first, const GfGresRecord *later)
{
    if (!first->file != !later->file)
        return "have a File and some do not";
    if (!first->type != !later->type)
        return "have a Type and some do not";
    return !later->file && !later->type ? "are duplicates, with neither File nor Type" : NULL;
}

static void check_records(Builder *builder, const GPtrArray *records)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (GfGresRecord, record, records) {
        if (!record->name)
            continue;
        const GfGresRecord *first = g_hash_table_lookup(firsts, record->name);
        const char *conflict = first ? find_conflict(first, record) : NULL;
        if (!first)
            g_hash_table_insert(firsts, (gpointer)record->name, record);
        if (conflict && g_hash_table_add(builder->blamed, record)) {
            g_autofree char *place = gf_span_location(first->statement->span);
            gf_config_refuse(builder->config, record->statement->span,
                             "some of one node's %s lines %s (see %s)", record->name, conflict,
                             place);
        }
    }
}

static GfNodeGroup *group_new(Builder *builder, const GfNodeSpec *spec, const Trail *trail)
{
    GfNodeGroup *group = g_new0(GfNodeGroup, 1);
    g_ptr_array_add(builder->config->groups, group);
    group->spec = spec;
    group->names = g_ptr_array_new();
    if (!trail->record) {
        group->records = g_ptr_array_ref(builder->config->shared_records);
        return group;
    }

    /* slurmd takes every Name line first, and then the NodeName lines that match it. */
    group->records = g_ptr_array_copy(builder->config->shared_records, NULL, NULL);
    guint end = group->records->len;
    for (const Trail *step = trail; step->record; step = step->parent)
        end++;
    g_ptr_array_set_size(group->records, (gint)end);
    for (const Trail *step = trail; step->record; step = step->parent)
        group->records->pdata[--end] = (gpointer)step->record;
    check_records(builder, group->records);
    return group;
}

void gf_conf_build_gres(GfConfig *config)
{
    g_autoptr(GPtrArray) trails = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) trail_of = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) blamed = g_hash_table_new(NULL, NULL);
    Builder builder = {config, trails, trail_of, blamed};

    const GfNodeSpec *spec = NULL;
    Trail *root = NULL;
    GF_FOREACH (GfNode, node, config->nodes) {
        if (node->spec != spec)
            root = trail_new(&builder, NULL, NULL);
        spec = node->spec;
        g_hash_table_insert(trail_of, node, root);
    }
    GF_FOREACH (const GfStatement, line, config->files[GF_ROLE_GRES].statements) {
        if (!gf_statement_is(line, "Name") && !gf_statement_is(line, "NodeName"))
            continue;
        GfGresRecord *record = read_record(config, line);
        g_ptr_array_add(config->gres_records, record);
        if (record->nodes)
            assign_record(&builder, record);
        else
            g_ptr_array_add(config->shared_records, record);
    }

    check_records(&builder, config->shared_records);
    GF_FOREACH (GfNode, node, config->nodes) {
        Trail *trail = g_hash_table_lookup(trail_of, node);
        if (!trail->group)
            trail->group = group_new(&builder, node->spec, trail);
        node->group = trail->group;
        g_ptr_array_add(node->group->names, (gpointer)node->name);
    }
}
