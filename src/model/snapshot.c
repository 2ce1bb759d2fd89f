#include "model/snapshot.h"

#include <string.h>

#define KIND "gpufence-snapshot"

static void snapshot_clear(gpointer record)
{
    GfSnapshot *snapshot = record;
    gf_config_free(snapshot->config);
}

// clang-format off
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
        gf_fail(error, "line %d: %s", syntax.line, syntax.text);
        return NULL;
    }
    if (!check_format(object, error))
        return NULL;
    g_autoptr(GfSnapshot) snapshot = gf_record_from_json(&gf_snapshot_type, object, error);
    if (!snapshot || (snapshot->cluster && !gf_cluster_check_size(snapshot->cluster, error)))
        return NULL;
    if (!snapshot->settings)
        snapshot->settings = gf_record_new(&gf_settings_type);
    if (snapshot->machine && !snapshot->machine->host)
        snapshot->machine->host = gf_record_new(&gf_host_type);
    return g_steal_pointer(&snapshot);
}
