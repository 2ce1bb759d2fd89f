#include "conf/slurm/conf-reader.h"

#include "base/text.h"
#include "conf/slurm/conf-statement.h"
#include "model/effective.h"

#include <string.h>

#define MAX_INCLUDE_DEPTH 64
#define MAX_INCLUDES 100000

typedef struct {
    GfSnapshot *snapshot;
    GfConfig *config;
    GfConfFolder *folder;
    GHashTable *includes; /* include_key() -> GfSource */
    GPtrArray *reading;   /* the path of each file that is open, outermost first */
    guint includes_followed;
    gsize bytes_read;
} Reader;

static void read_source(Reader *reader, const GfSource *source, GfSpan origin);

static char *include_key(GfRole role, const char *by, const char *as)
{
    return g_strdup_printf("%u\n%s\n%s", role, by, as);
}

static const GfSource *find_include(Reader *reader, const GfSource *from, const char *name)
{
    g_autofree char *key = include_key(from->role, from->path, name);
    GfSource *source = g_hash_table_lookup(reader->includes, key);
    if (!source && reader->folder) {
        source = gf_conf_folder_include(reader->folder, from, name, reader->reading);
        g_hash_table_insert(reader->includes, g_steal_pointer(&key), source);
    }
    return source;
}

/* Replaces %c. NULL if the file has not set ClusterName by now. */
static char *expand_cluster_name(const Reader *reader, GfRole role, const char *name)
{
    const GfPair *cluster = gf_config_find(reader->config, role, "ClusterName");
    if (!cluster)
        return strstr(name, "%c") ? NULL : g_strdup(name);
    g_autofree char *lower =
        g_ascii_strdown(cluster->value, (gssize)strnlen(cluster->value, NAME_MAX));
    g_autofree char *bounded = g_strndup(name, PATH_MAX);
    GString *expanded = g_string_new(bounded);
    g_string_replace(expanded, "%c", lower, 0);
    return g_string_free(expanded, FALSE);
}

static void give_up(Reader *reader, GfSpan span, const char *cause)
{
    gf_config_refuse(reader->config, span, "%s", cause);
    reader->config->files[span.source->role].complete = FALSE;
}

static gboolean skips_globs(const GfConfig *config, GfRole role)
{
    const GfPair *flags = gf_config_find(config, GF_ROLE_SLURM, "DebugFlags");
    return role != GF_ROLE_SLURM && gf_text_list_has(gf_pair_value(flags), "GLOB_SILENCE");
}

static void follow_include(Reader *reader, GfStatement *statement, const char *written)
{
    const GfSource *from = statement->span.source;
    g_autofree char *name = expand_cluster_name(reader, from->role, written);
    if (name && strchr(name, '*') && skips_globs(reader->config, from->role))
        return;

    /* ClusterName may be in a part that is missing. */
    if (!name && !reader->config->files[from->role].complete)
        return;

    const char *cause = NULL;
    if (!name)
        cause = "%c needs a ClusterName earlier in the same file";
    else if (strchr(name, '*'))
        cause = "Slurm does not expand * in an Include";
    else if (reader->reading->len > MAX_INCLUDE_DEPTH || ++reader->includes_followed > MAX_INCLUDES)
        cause = "the includes pass gpufence's limit of " G_STRINGIFY(
            MAX_INCLUDES) " files or " G_STRINGIFY(MAX_INCLUDE_DEPTH) " levels";
    else if (!(statement->included = find_include(reader, from, name)))
        cause = "the snapshot lacks the included file";

    if (cause) {
        statement->has_leftover = TRUE;
        give_up(reader, statement->span, cause);
    } else {
        read_source(reader, statement->included, statement->span);
    }
}

static void read_lines(Reader *reader, const GfSource *source)
{
    GfConfFile *file = &reader->config->files[source->role];
    guint start = 0;
    if (g_str_has_prefix(source->text, GF_BYTE_ORDER_MARK)) {
        start = strlen(GF_BYTE_ORDER_MARK);
        GfProblem *problem = gf_config_refuse(
            reader->config, (GfSpan){source, 0, start},
            "the file starts with a byte order mark (BOM), which Slurm does not skip");
        if (problem)
            problem->replacement = "";
    }

    g_auto(GfLexer) lexer;
    gf_lexer_init(&lexer, source, start);
    while (gf_lexer_next_line(&lexer)) {
        g_autofree char *included = gf_lexer_include(&lexer);
        GfStatement *statement = included ? gf_statement_read_include(reader->config, &lexer)
                                          : gf_statement_read(reader->config, &lexer);
        gboolean is_usable = statement->pair_count > 0 && !statement->pairs[0].refused;
        if (!included && !is_usable && reader->config->problems_omitted > 0) {
            g_free(statement);
            continue;
        }
        g_ptr_array_add(file->statements, statement);
        if (included)
            follow_include(reader, statement, included);
        else if (is_usable)
            g_hash_table_insert(file->values, (gpointer)statement->pairs[0].key, statement->pairs);
    }
}

/* Why a file cannot be read at this point, or NULL. */
static char *find_obstacle(Reader *reader, const GfSource *source)
{
    if (source->failure)
        return g_strdup_printf("cannot read %s: %s", source->path, source->failure);
    if (!source->text)
        return g_strdup_printf("the included file %s does not exist", source->path);
    if (gf_strings_contain(reader->reading, source->path))
        return g_strdup_printf("include loop: %s is already being read", source->path);
    if (reader->bytes_read > GF_CONF_MAX_BYTES ||
        (reader->bytes_read += strlen(source->text)) > GF_CONF_MAX_BYTES)
        return g_strdup_printf("the files pass gpufence's limit of %d MiB",
                               GF_CONF_MAX_BYTES >> 20);
    return NULL;
}

/* `origin` is where to blame a file that cannot be read. */
static void read_source(Reader *reader, const GfSource *source, GfSpan origin)
{
    if (source->denied || gf_snapshot_lacks_copy(reader->snapshot, source)) {
        reader->config->files[source->role].complete = FALSE;
        return;
    }
    g_autofree char *obstacle = find_obstacle(reader, source);
    if (obstacle) {
        give_up(reader, origin, obstacle);
        return;
    }
    g_ptr_array_add(reader->reading, source->path);
    read_lines(reader, source);
    g_ptr_array_remove_index(reader->reading, reader->reading->len - 1);
}

/* A file of node lines is no slurm.conf, and must not be blamed for the settings that it lacks. */
static gboolean is_fragment(const GfConfig *config)
{
    static const char *const marks[] = {"ClusterName", "SlurmctldHost", "ControlMachine"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (gf_config_find(config, GF_ROLE_SLURM, marks[i]))
            return FALSE;
    g_autofree char *name = g_path_get_basename(config->files[GF_ROLE_SLURM].source->path);
    return !g_str_equal(name, gf_role_names[GF_ROLE_SLURM]);
}

static void read_file(Reader *reader, GfRole role)
{
    GfConfFile *file = &reader->config->files[role];
    if (!file->source)
        return;
    file->complete = TRUE;
    if (file->source->text || file->source->failure)
        read_source(reader, file->source, (GfSpan){file->source, 0, 0});
    if (role != GF_ROLE_SLURM || !file->complete)
        return;
    if (file->statements->len == 0)
        give_up(reader, (GfSpan){file->source, 0, 0}, "the file has no settings");
    else if (is_fragment(reader->config))
        file->complete = FALSE;
}

static void check_shared_gres(GfConfig *config)
{
    const GfPair *types = gf_config_find(config, GF_ROLE_SLURM, "GresTypes");
    const GfPair *select = gf_config_find(config, GF_ROLE_SLURM, "SelectType");
    if (gf_effective_manages(config, "shard") != GF_YES &&
        gf_effective_manages(config, "mps") != GF_YES)
        return;
    if (gf_effective_manages(config, "gpu") == GF_NO)
        gf_config_refuse(config, types->span, "shard and mps need gpu in GresTypes too");
    if (select && !strcasestr(select->value, "cons_tres"))
        gf_config_refuse(config, select->span, "shard and mps need select/cons_tres");
}

/* A part reads only gres.conf. */
static void read_files(GfSnapshot *snapshot, GfConfFolder *folder)
{
    GfConfig *config = snapshot->config;
    g_autoptr(GHashTable) includes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) reading = g_ptr_array_new();
    Reader reader = {snapshot, config, folder, includes, reading, 0, 0};

    GF_FOREACH (GfSource, source, snapshot->sources) {
        if (source->included_by && source->included_as)
            g_hash_table_insert(includes,
                                include_key(source->role, source->included_by, source->included_as),
                                source);
        else
            config->files[source->role].source = source;
    }
    for (GfRole role = 0; role < GF_ROLE_COUNT; role++)
        if (!config->whole || role == GF_ROLE_GRES)
            read_file(&reader, role);
}

void gf_conf_parse_part(GfSnapshot *snapshot, const GfConfig *whole, const GPtrArray *nodes)
{
    gf_config_free(snapshot->config);
    snapshot->config = gf_config_new_part(whole, nodes);
    read_files(snapshot, NULL);
    gf_conf_build_gres(snapshot->config);
    gf_conf_check_gpu_values(snapshot->config);
}

void gf_conf_parse(GfSnapshot *snapshot, GfConfFolder *folder)
{
    gf_config_free(snapshot->config);
    GfConfig *config = snapshot->config = gf_config_new(gf_release_parse(snapshot->release));
    read_files(snapshot, folder);
    check_shared_gres(config);
    gf_conf_check_values(config);
    gf_conf_check_clashes(config);
    gf_conf_build_nodes(config);
    gf_conf_add_dynamic_nodes(config, snapshot);
    gf_conf_build_partitions(config, snapshot->cluster);
    gf_conf_build_gres(config);
    gf_conf_check_gpu_values(config);
}

GfSnapshot *gf_conf_read(const char *path, const char *release)
{
    GfSnapshot *snapshot = gf_snapshot_new();
    GfConfFolder folder = {snapshot, "", 0};
    snapshot->release = g_strdup(release);
    snapshot->settings = gf_record_new(&gf_settings_type);
    g_autofree char *located = NULL;
    if (!path && gf_conf_locate("", &located, NULL))
        path = located;
    if (path) {
        gf_conf_folder_add(&folder, GF_ROLE_SLURM, path, NULL);
        gf_conf_folder_complete(&folder);
    }
    gf_conf_parse(snapshot, &folder);
    return snapshot;
}
