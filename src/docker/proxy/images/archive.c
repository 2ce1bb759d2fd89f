#include "docker/proxy/images/archive.h"

#include "base/text.h"
#include "docker/proxy/images/image-name.h"
#include "docker/proxy/reply.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#define BLOCK (128 << 10)
#define IMAGE_NAME "io.containerd.image.name"
#define REF_NAME "org.opencontainers.image.ref.name"

static la_ssize_t read_source(G_GNUC_UNUSED struct archive *input, void *data, const void **part)
{
    GfArchive *archive = data;
    return archive->failure ? -1
                            : archive->source.read(archive->source.data, part, &archive->failure);
}

static la_ssize_t write_sink(G_GNUC_UNUSED struct archive *output, void *data, const void *part,
                             size_t length)
{
    GfArchive *archive = data;
    if (!archive->failure && !archive->sink.write(archive->sink.data, part, length))
        gf_fail(&archive->failure, "the archive's reader has gone");
    return archive->failure ? -1 : (la_ssize_t)length;
}

static gboolean fail_as_damaged(GfArchive *archive, struct archive *end)
{
    const char *cause = archive_error_string(end);
    return !archive->failure &&
           gf_http_fail(&archive->failure, GF_HTTP_BAD_REQUEST,
                        "that is not a whole tar file of images (%s); make one with `docker save`",
                        cause ? cause : "it is damaged");
}

struct archive *gf_archive_new_reader(void)
{
    struct archive *reader = archive_read_new();
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
    return reader;
}

void gf_archive_replace_input(GfArchive *archive, GfByteSource source)
{
    archive_read_free(archive->input);
    archive->input = gf_archive_new_reader();
    archive->source = source;
    archive_read_support_format_tar(archive->input);
    if (archive_read_open(archive->input, archive, NULL, read_source, NULL) != ARCHIVE_OK)
        fail_as_damaged(archive, archive->input);
}

void gf_archive_open(GfArchive *archive, GfByteSource source, GfByteSink sink)
{
    *archive = (GfArchive){.output = archive_write_new(), .sink = sink};
    archive_write_set_format_pax_restricted(archive->output);
    archive_write_set_bytes_per_block(archive->output, BLOCK);
    archive_write_set_bytes_in_last_block(archive->output, 1);
    if (archive_write_open(archive->output, archive, NULL, write_sink, NULL) != ARCHIVE_OK)
        fail_as_damaged(archive, archive->output);
    gf_archive_replace_input(archive, source);
}

static gboolean send_to_client(gpointer client, const char *part, gsize length)
{
    return length == 0 || gf_reply_part(client, part, length);
}

GfByteSink gf_archive_sink_of(GfHttp *client)
{
    return (GfByteSink){send_to_client, client};
}

static gboolean discard(G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED const char *part,
                        G_GNUC_UNUSED gsize length)
{
    return FALSE;
}

void gf_archive_clear(GfArchive *archive)
{
    archive->sink.write = discard;
    archive_write_free(archive->output);
    archive_read_free(archive->input);
    g_clear_error(&archive->failure);
}

struct archive_entry *gf_archive_next(GfArchive *archive)
{
    struct archive_entry *entry = NULL;
    int status = archive->failure ? ARCHIVE_EOF : archive_read_next_header(archive->input, &entry);
    if ((status == ARCHIVE_OK || status == ARCHIVE_WARN) && archive_entry_pathname(entry))
        return entry;
    if (status != ARCHIVE_EOF)
        fail_as_damaged(archive, archive->input);
    return NULL;
}

gssize gf_archive_read(GfArchive *archive, char *buffer, gsize size)
{
    la_ssize_t length = archive->failure ? -1 : archive_read_data(archive->input, buffer, size);
    if (length >= 0)
        return length;
    fail_as_damaged(archive, archive->input);
    return -1;
}

static gboolean write_header(GfArchive *archive, struct archive_entry *entry)
{
    return (!archive->failure && archive_write_header(archive->output, entry) >= ARCHIVE_WARN) ||
           fail_as_damaged(archive, archive->output);
}

gboolean gf_archive_begin_file(GfArchive *archive, const char *name, gint64 size)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, size);
    gboolean is_begun = write_header(archive, entry);
    archive_entry_free(entry);
    return is_begun;
}

gboolean gf_archive_write(GfArchive *archive, const char *part, gsize length)
{
    return (!archive->failure &&
            archive_write_data(archive->output, part, length) == (la_ssize_t)length) ||
           fail_as_damaged(archive, archive->output);
}

gboolean gf_archive_copy(GfArchive *archive, struct archive_entry *entry)
{
    g_autofree char *buffer = g_malloc(BLOCK);
    write_header(archive, entry);
    for (gssize length; (length = gf_archive_read(archive, buffer, BLOCK)) > 0;)
        gf_archive_write(archive, buffer, (gsize)length);
    return !archive->failure;
}

gboolean gf_archive_write_json(GfArchive *archive, const char *name, const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    return gf_archive_begin_file(archive, name, (gint64)strlen(text)) &&
           gf_archive_write(archive, text, strlen(text));
}

gboolean gf_archive_is_whole(GfArchive *archive, GError **error)
{
    if (archive->failure)
        g_propagate_error(error, g_error_copy(archive->failure));
    return !archive->failure;
}

gboolean gf_archive_finish(GfArchive *archive, GError **error)
{
    if (!archive->failure && archive_write_close(archive->output) != ARCHIVE_OK)
        fail_as_damaged(archive, archive->output);
    return gf_archive_is_whole(archive, error);
}

/* The tags that stand for one of the engine's names. */
static json_t *translate(const json_t *names, const char *name)
{
    json_t *tags = name ? json_object_get(names, name) : NULL;
    if (tags)
        return json_incref(tags);
    return name && !g_str_has_prefix(name, GF_HOLDER_PREFIX) ? json_pack("[s]", name)
                                                             : json_array();
}

static void rename_in_manifest(json_t *manifest, const json_t *names)
{
    size_t i, j;
    json_t *image, *name;
    json_array_foreach (manifest, i, image) {
        json_t *renamed = json_array();
        json_array_foreach (json_object_get(image, "RepoTags"), j, name) {
            g_autoptr(json_t) tags = translate(names, json_string_value(name));
            json_array_extend(renamed, tags);
        }
        json_object_set_new(image, "RepoTags", renamed);
    }
}

static void rename_in_index(json_t *index, const json_t *names)
{
    json_t *renamed = json_array(), *manifest, *tag;
    size_t i, j;
    json_array_foreach (json_object_get(index, "manifests"), i, manifest) {
        const char *name = gf_json_text_at(manifest, "annotations/" IMAGE_NAME);
        if (!name || !g_str_has_prefix(name, GF_HOLDER_PREFIX)) {
            json_array_append(renamed, manifest);
            continue;
        }
        json_array_foreach (json_object_get(names, name), j, tag) {
            g_autofree char *full = gf_image_name_in_full(json_string_value(tag));
            json_t *copy = json_deep_copy(manifest);
            json_object_update_new(
                json_object_get(copy, "annotations"),
                json_pack("{s:s, s:s}", IMAGE_NAME, full, REF_NAME, gf_image_name_version(full)));
            json_array_append_new(renamed, copy);
        }
    }
    json_object_set_new(index, "manifests", renamed);
}

static void rename_in_repositories(json_t *repositories, const json_t *names)
{
    g_autoptr(json_t) before = json_copy(repositories);
    json_object_clear(repositories);
    const char *repository, *version;
    json_t *versions, *layer, *tag;
    size_t at;
    json_object_foreach (before, repository, versions) {
        json_object_foreach (versions, version, layer) {
            g_autofree char *name = g_strconcat(repository, ":", version, NULL);
            g_autoptr(json_t) tags = translate(names, name);
            json_array_foreach (tags, at, tag) {
                g_autofree char *own = gf_image_name_repository(json_string_value(tag));
                json_object_set(gf_json_part(repositories, own),
                                gf_image_name_version(json_string_value(tag)), layer);
            }
        }
    }
}

static size_t feed_parser(void *buffer, size_t size, void *archive)
{
    return (size_t)gf_archive_read(archive, buffer, size);
}

gboolean gf_archive_rename(GfArchive *archive, const json_t *names, GError **error)
{
    static const struct {
        const char *name;
        void (*rename)(json_t *list, const json_t *names);
    } lists[] = {
        {"manifest.json", rename_in_manifest},
        {"index.json", rename_in_index},
        {"repositories", rename_in_repositories},
    };
    for (struct archive_entry *entry; (entry = gf_archive_next(archive));) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(lists) &&
               !g_str_equal(archive_entry_pathname(entry), lists[i].name))
            i++;
        if (i == G_N_ELEMENTS(lists)) {
            gf_archive_copy(archive, entry);
            continue;
        }
        g_autoptr(json_t) list = json_load_callback(feed_parser, archive, JSON_DECODE_ANY, NULL);
        if (!list)
            return gf_fail(error, "the Docker engine's %s is not JSON", lists[i].name);
        lists[i].rename(list, names);
        gf_archive_write_json(archive, lists[i].name, list);
    }
    return gf_archive_finish(archive, error);
}
