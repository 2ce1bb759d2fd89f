#include "docker/proxy/images/archive-check.h"

#include "base/text.h"
#include "docker/proxy/images/image-name.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#define BUFFER_SIZE (128 << 10)
#define DISK_BLOCK 4096
#define MOST_FILES 20000
#define MOST_IMAGES 256
#define MOST_LAYERS 500
#define MOST_LINKS 8
#define LONGEST_NAME 512
#define LARGEST_JSON (4 << 20)
#define ALL_JSON (32 << 20)
#define LAYER_KEY_LENGTH 32
#define ALGORITHM "sha256:"

typedef struct {
    char *link;    /* the name of another file; then there is nothing else */
    char *copy;    /* its name in the output */
    char *digest;  /* of what it is once uncompressed, if that is a tar file */
    gint64 bytes;  /* that this takes on disk */
    GString *text; /* if it is small, and no tar file */
} File;

typedef struct {
    GfArchive *archive;
    GHashTable *files; /* by clean name */
    char *prefix; /* of the copies. containerd would resume another's upload of the same name */
    guint count;
    gint64 limit, received, unpacked, texts;
    gint64 parsed; /* of the texts, which several images may name */

    File *file; /* that is being read */
    struct archive *plain;
    GChecksum *checksum;
    char raw_buffer[BUFFER_SIZE], plain_buffer[BUFFER_SIZE];
} Check;

static void file_free(gpointer data)
{
    File *file = data;
    g_free(file->link);
    g_free(file->copy);
    g_free(file->digest);
    if (file->text)
        g_string_free(file->text, TRUE);
    g_free(file);
}

static gboolean count_bytes(Check *check, gint64 *sum, gint64 bytes)
{
    if (bytes >= 0 && bytes <= check->limit - *sum) {
        *sum += bytes;
        return TRUE;
    }
    return !check->archive->failure &&
           gf_http_fail(&check->archive->failure, GF_HTTP_TOO_LARGE, "the archive is too large");
}

/* Whatever reads a file does so through this, so the copy is whole. */
static la_ssize_t read_raw(G_GNUC_UNUSED struct archive *reader, void *data, const void **part)
{
    Check *check = data;
    gssize length = gf_archive_read(check->archive, check->raw_buffer, BUFFER_SIZE);
    if (length > 0 && !gf_archive_write(check->archive, check->raw_buffer, (gsize)length))
        return -1;
    if (length > 0 && check->file->text)
        g_string_append_len(check->file->text, check->raw_buffer, length);
    *part = check->raw_buffer;
    return length;
}

static la_ssize_t read_plain(G_GNUC_UNUSED struct archive *reader, void *data, const void **part)
{
    Check *check = data;
    la_ssize_t length = archive_read_data(check->plain, check->plain_buffer, BUFFER_SIZE);
    if (length < 0 || !count_bytes(check, &check->unpacked, length))
        return -1;
    g_checksum_update(check->checksum, (const guchar *)check->plain_buffer, length);
    *part = check->plain_buffer;
    return length;
}

/* The engine makes the folders above a member, whether or not the layer has them. */
static gint64 count_new_folders(const char *path, const char *previous)
{
    gint64 count = 0;
    for (; *path && *path == *previous; previous++)
        path++;
    for (; *path; path++)
        count += *path == '/' && path[1];
    return count;
}

/* A sparse file, or many small ones, take far more on disk than in the layer. */
static gboolean measure_members(Check *check, struct archive *members, gint64 *bytes)
{
    g_autofree char *previous = g_strdup("");
    struct archive_entry *entry;
    int status;
    while ((status = archive_read_next_header(members, &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        const char *path = archive_entry_pathname(entry) ? archive_entry_pathname(entry) : "";
        gint64 size = archive_entry_size(entry);
        gint64 folders = count_new_folders(path, previous) + S_ISDIR(archive_entry_mode(entry));
        if (!count_bytes(check, bytes, size) ||
            !count_bytes(check, bytes, (-size & (DISK_BLOCK - 1)) + folders * DISK_BLOCK))
            return FALSE;
        gf_replace(&previous, g_strdup(path));
    }
    return status == ARCHIVE_EOF;
}

static void read_layer(Check *check)
{
    struct archive *members = archive_read_new();
    struct archive_entry *entry;
    archive_read_support_format_tar(members);
    archive_read_support_format_empty(members);
    check->plain = gf_archive_new_reader();
    archive_read_support_format_raw(check->plain);
    g_checksum_reset(check->checksum);

    gint64 before = check->unpacked, bytes = 0;
    la_ssize_t length = -1;
    const void *part;
    if (archive_read_open(check->plain, check, NULL, read_raw, NULL) == ARCHIVE_OK &&
        archive_read_next_header(check->plain, &entry) == ARCHIVE_OK &&
        archive_read_open(members, check, NULL, read_plain, NULL) == ARCHIVE_OK &&
        measure_members(check, members, &bytes))
        while ((length = read_plain(NULL, check, &part)) > 0)
            continue;
    if (length == 0) {
        check->file->digest = g_strconcat(ALGORITHM, g_checksum_get_string(check->checksum), NULL);
        check->file->bytes = MAX(bytes, check->unpacked - before);
    }
    archive_read_free(members);
    archive_read_free(check->plain);
}

static void read_file(Check *check, File *file, gint64 size)
{
    file->copy = g_strdup_printf("%s-%u", check->prefix, check->count);
    if (!count_bytes(check, &check->received, size) ||
        !gf_archive_begin_file(check->archive, file->copy, size))
        return;
    if (size <= LARGEST_JSON && check->texts + size <= ALL_JSON)
        file->text = g_string_new(NULL);
    check->file = file;
    read_layer(check);
    for (const void *part; read_raw(NULL, check, &part) > 0;)
        continue;
    if (file->text && file->digest)
        g_string_free(g_steal_pointer(&file->text), TRUE);
    check->texts += file->text ? size : 0;
}

static gboolean read_files(Check *check, GError **error)
{
    for (struct archive_entry *entry; (entry = gf_archive_next(check->archive));) {
        const char *hard = archive_entry_hardlink(entry), *soft = archive_entry_symlink(entry);
        const char *target = hard ? hard : soft;
        if (++check->count > MOST_FILES || strlen(archive_entry_pathname(entry)) > LONGEST_NAME ||
            (target && strlen(target) > LONGEST_NAME))
            return gf_http_fail(error, GF_HTTP_BAD_REQUEST,
                                "the archive has over %d files, or a name of over %d bytes; one "
                                "from `docker save` is expected",
                                MOST_FILES, LONGEST_NAME);
        char *name = g_canonicalize_filename(archive_entry_pathname(entry), "/");
        g_autofree char *folder = g_path_get_dirname(name);
        File *file = g_new0(File, 1);
        g_hash_table_insert(check->files, name, file);
        if (target)
            file->link = g_canonicalize_filename(target, hard ? "/" : folder);
        if (!target && archive_entry_filetype(entry) == AE_IFREG)
            read_file(check, file, archive_entry_size(entry));
        else
            count_bytes(check, &check->received, archive_entry_size(entry));
    }
    return gf_archive_is_whole(check->archive, error);
}

static const File *find_file(const Check *check, const char *name)
{
    g_autofree char *clean = g_canonicalize_filename(name ? name : "", "/");
    const File *file = g_hash_table_lookup(check->files, clean);
    for (int i = 0; i < MOST_LINKS && file && file->link; i++)
        file = g_hash_table_lookup(check->files, file->link);
    return file && file->copy ? file : NULL;
}

static json_t *parse(Check *check, const char *name)
{
    const File *file = find_file(check, name);
    if (!file || !file->text || (check->parsed += (gint64)file->text->len) > ALL_JSON)
        return NULL;
    const char *text = gf_text_skip_mark(file->text->str);
    return json_loadb(text, file->text->len - (gsize)(text - file->text->str),
                      JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

/* The engine would also take a key in another letter case, even by Unicode's rules. */
static gboolean is_unambiguous(json_t *object, const char *wanted)
{
    const char *key;
    const json_t *value;
    json_object_foreach (object, key, value)
        if (!g_str_is_ascii(key) ||
            (g_ascii_strcasecmp(key, wanted) == 0 && !g_str_equal(key, wanted)))
            return FALSE;
    return json_is_object(object);
}

static json_t *fail_to_load(GError **error, const char *what)
{
    gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the archive %s; make a new one with `docker save`",
                 what);
    return NULL;
}

/* `item` is as in the manifest.json of `docker save`. */
static json_t *check_image(Check *check, const json_t *item, GError **error)
{
    const char *config_name = gf_json_text_at(item, "Config");
    g_autoptr(json_t) config = parse(check, config_name);
    const json_t *digests = gf_json_at(config, "rootfs/diff_ids"), *each;
    const json_t *files = json_object_get(item, "Layers");
    if (!is_unambiguous(config, "rootfs") ||
        !is_unambiguous(json_object_get(config, "rootfs"), "diff_ids") ||
        json_array_size(digests) != json_array_size(files) || json_array_size(files) > MOST_LAYERS)
        return fail_to_load(error, "has an image whose configuration is missing or damaged");

    g_autoptr(json_t) image =
        json_pack("{s:s, s:[], s:[], s:{}}", "Config", find_file(check, config_name)->copy,
                  "Layers", "names", "layers");
    g_autofree char *chain = g_strdup("");
    size_t at;
    json_array_foreach (digests, at, each) {
        const File *layer = find_file(check, json_string_value(json_array_get(files, at)));
        g_autoptr(json_t) digest = layer ? json_string(layer->digest) : NULL;
        if (!json_equal(digest, each))
            return fail_to_load(error,
                                "lacks a layer that one of its images names, or has it damaged");
        /* The engine shares a layer only where all those below it are the same too. */
        g_autofree char *stack = g_strconcat(chain, layer->digest, NULL);
        gf_replace(&chain, g_compute_checksum_for_string(G_CHECKSUM_SHA256, stack, -1));
        chain[LAYER_KEY_LENGTH] = '\0';
        json_array_append_new(json_object_get(image, "Layers"), json_string(layer->copy));
        json_object_set_new(json_object_get(image, "layers"), chain, json_integer(layer->bytes));
    }
    json_array_foreach (json_object_get(item, "RepoTags"), at, each) {
        g_autofree char *name = gf_image_name_parse(json_string_value(each), NULL, error);
        if (!name)
            return NULL;
        if (gf_image_name_is_tag(name))
            json_array_append_new(json_object_get(image, "names"), json_string(name));
    }
    return g_steal_pointer(&image);
}

static json_t *name_blob(const char *folder, const json_t *descriptor)
{
    const char *digest = gf_json_text_at(descriptor, "digest");
    return json_sprintf("%s%s", folder,
                        digest && g_str_has_prefix(digest, ALGORITHM) ? digest + strlen(ALGORITHM)
                                                                      : "-");
}

/* From a registry's manifest, whose blobs are in `folder`, to an item of `docker save`. */
static json_t *convert(const json_t *manifest, const char *folder)
{
    json_t *layers = json_array();
    size_t at;
    const json_t *layer;
    json_array_foreach (json_object_get(manifest, "layers"), at, layer)
        json_array_append_new(layers, name_blob(folder, layer));
    return json_pack("{s:o, s:o}", "Config", name_blob(folder, json_object_get(manifest, "config")),
                     "Layers", layers);
}

static json_t *convert_oci(Check *check, const json_t *descriptor, const char *architecture)
{
    static const char folder[] = "blobs/sha256/";
    g_autoptr(json_t) name = name_blob(folder, descriptor);
    g_autoptr(json_t) blob = parse(check, json_string_value(name)), chosen = NULL;
    size_t at;
    const json_t *each;
    json_array_foreach (json_object_get(blob, "manifests"), at, each) {
        const char *offered = gf_json_text_at(each, "platform/architecture");
        if (chosen || (offered && g_strcmp0(offered, architecture) != 0))
            continue;
        g_autoptr(json_t) inner = name_blob(folder, each);
        chosen = parse(check, json_string_value(inner));
    }
    json_t *item = convert(chosen ? chosen : blob, folder);
    /* The second may be a tag with no repository. */
    const char *full = gf_json_text_at(descriptor, "annotations/io.containerd.image.name");
    const char *own = gf_json_text_at(descriptor, "annotations/org.opencontainers.image.ref.name");
    if (full || (own && strpbrk(own, ":/")))
        json_object_set_new(item, "RepoTags", json_pack("[s]", full ? full : own));
    return item;
}

static json_t *list_items(Check *check, const char *architecture)
{
    g_autoptr(json_t) manifest = parse(check, "manifest.json");
    if (manifest)
        return json_is_array(manifest) ? g_steal_pointer(&manifest)
                                       : json_pack("[o]", convert(manifest, ""));
    g_autoptr(json_t) index = parse(check, "index.json");
    json_t *items = json_array();
    size_t at;
    const json_t *descriptor;
    json_array_foreach (json_object_get(index, "manifests"), at, descriptor)
        if (at <= MOST_IMAGES)
            json_array_append_new(items, convert_oci(check, descriptor, architecture));
    return items;
}

static json_t *check_images(Check *check, const char *architecture, GError **error)
{
    g_autoptr(json_t) items = list_items(check, architecture), images = json_array();
    if (json_array_size(items) == 0)
        return fail_to_load(error, "lists no image");
    if (json_array_size(items) > MOST_IMAGES)
        return fail_to_load(error, "has over " G_STRINGIFY(MOST_IMAGES) " images");
    size_t at;
    const json_t *item;
    json_array_foreach (items, at, item)
        if (json_array_append_new(images, check_image(check, item, error)) != 0)
            return NULL;
    return g_steal_pointer(&images);
}

json_t *gf_archive_check(GfArchive *archive, const char *architecture, gint64 limit, GError **error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *prefix = g_uuid_string_random();
    g_autofree Check *check = g_new0(Check, 1);
    check->archive = archive;
    check->files = files;
    check->prefix = prefix;
    check->checksum = checksum;
    check->limit = limit;
    return read_files(check, error) ? check_images(check, architecture, error) : NULL;
}
