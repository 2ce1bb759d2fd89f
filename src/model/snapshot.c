#include "model/snapshot.h"

#include "model/gres.h"
#include "model/secrets.h"

#include <string.h>

#define KIND "gpufence-snapshot"

const char *const gf_absence_names[] = {"nonsense", "down", "slow",    "newer",   "failed",
                                        "other",    "busy", "drained", "refused", NULL};

static void snapshot_clear(gpointer record)
{
    GfSnapshot *snapshot = record;
    gf_config_free(snapshot->config);
    g_free(snapshot->dynamic_lines);
    g_clear_pointer(&snapshot->pool, g_hash_table_unref);
    g_clear_pointer(&snapshot->absences, g_ptr_array_unref);
}

// clang-format off
GF_DEFINE_RECORD(GfAbsence, gf_absence, NULL,
    GF_FIELD(GfAbsence, node, NAME, PRIVATE_NODES),
    GF_FIELD_AMONG(GfAbsence, cause, gf_absence_names),
    GF_FIELD(GfAbsence, detail, NAME, PRIVATE_PROSE));

GF_DEFINE_RECORD(GfSnapshot, gf_snapshot, snapshot_clear,
    GF_FIELD(GfSnapshot, written_by, TEXT, PUBLIC),
    GF_FIELD(GfSnapshot, release, TEXT, PUBLIC),
    GF_FIELD(GfSnapshot, directory, TEXT, PRIVATE_PATH),
    GF_FIELD(GfSnapshot, copies, BOOL, PUBLIC),
    GF_FIELD(GfSnapshot, configless, BOOL, PUBLIC),
    GF_FIELD(GfSnapshot, has_fake_gpus, BOOL, PUBLIC),
    GF_FIELD_OF(GfSnapshot, sources, RECORDS, gf_source_type),
    GF_FIELD_OF(GfSnapshot, cluster, RECORD, gf_cluster_type),
    GF_FIELD(GfSnapshot, controller_failure, TEXT, PRIVATE_PROSE),
    GF_FIELD_OF(GfSnapshot, machine, RECORD, gf_machine_type),
    GF_FIELD_OF(GfSnapshot, settings, RECORD, gf_settings_type),
    GF_FIELD(GfSnapshot, doubts, NAMES, PRIVATE_PROSE));
// clang-format on

GfSnapshot *gf_snapshot_new(void)
{
    GfSnapshot *snapshot = gf_record_new(&gf_snapshot_type);
    snapshot->written_by = g_strdup(GF_VERSION);
    return snapshot;
}

void gf_snapshot_add_doubt(GfSnapshot *snapshot, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *doubt = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    gf_strings_add_once(snapshot->doubts, doubt);
}

gboolean gf_snapshot_lacks_copy(const GfSnapshot *snapshot, const GfSource *included)
{
    return snapshot->copies && !included->text && !included->failure;
}

GPtrArray *gf_snapshot_gpu_nodes(const GfSnapshot *snapshot)
{
    GPtrArray *names = g_ptr_array_new();
    GF_FOREACH (const GfNodeGroup, group, snapshot->config->groups)
        if (gf_gres_count(group->spec->gres, "gpu") > 0)
            g_ptr_array_extend(names, group->names, NULL, NULL);
    if (snapshot->cluster)
        GF_FOREACH (const GfNodeState, node, snapshot->cluster->nodes)
            if (!gf_config_node(snapshot->config, node->name) &&
                gf_gres_count_in(node->gres, "gpu") > 0)
                g_ptr_array_add(names, node->name);
    return names;
}

json_t *gf_snapshot_to_json(const GfSnapshot *snapshot)
{
    json_t *object = json_pack("{s:s, s:i}", "kind", KIND, "schema", GF_SNAPSHOT_FORMAT);
    json_object_update_new(object, gf_record_to_json(&gf_snapshot_type, snapshot));
    return object;
}

gboolean gf_snapshot_recognize(const char *text)
{
    return text[strspn(text, " \t\r\n")] == '{' && strstr(text, "\"" KIND "\"");
}

static gboolean check_format(const json_t *object, GError **error)
{
    json_int_t schema = json_integer_value(json_object_get(object, "schema"));
    if (schema < 1)
        return gf_fail(error, "\"schema\" is not a format number");
    if (schema > GF_SNAPSHOT_FORMAT)
        return gf_fail(error,
                       "it has format %lld, and this gpufence reads up to %d; use a newer one",
                       schema, GF_SNAPSHOT_FORMAT);
    return TRUE;
}

GfSnapshot *gf_snapshot_parse(const char *text, GError **error)
{
    json_error_t syntax;
    g_autoptr(json_t) object = json_loads(text, 0, &syntax);
    if (!object) {
        gf_fail(error, "line %d: %s", syntax.line, gf_json_explain(&syntax));
        return NULL;
    }
    return gf_snapshot_from_json(object, error);
}

GfSnapshot *gf_snapshot_from_json(const json_t *object, GError **error)
{
    if (!check_format(object, error))
        return NULL;
    g_autoptr(GfSnapshot) snapshot = gf_record_from_json(&gf_snapshot_type, object, error);
    if (!snapshot || (snapshot->cluster && !gf_cluster_check_size(snapshot->cluster, error)))
        return NULL;
    /* Earlier releases stored the files whole. */
    GF_FOREACH (GfSource, source, snapshot->sources)
        gf_source_withhold_secrets(source);
    gf_secrets_withhold_in_message(&snapshot->controller_failure);
    if (!snapshot->settings)
        snapshot->settings = gf_record_new(&gf_settings_type);
    if (snapshot->machine && !snapshot->machine->host)
        snapshot->machine->host = gf_record_new(&gf_host_type);
    return g_steal_pointer(&snapshot);
}
