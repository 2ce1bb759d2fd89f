/* The archives of images, and their names. */
#include "docker/proxy/images/archive-check.h"
#include "docker/proxy/images/image-name.h"
#include "fuzz.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#define LIMIT (1 << 20)
#define PART 1000

typedef struct {
    const GString *bytes;
    gsize done;
} Feed;

static gssize feed(gpointer data, const void **part, G_GNUC_UNUSED GError **error)
{
    Feed *from = data;
    gsize length = MIN(PART, from->bytes->len - from->done);
    *part = from->bytes->str + from->done;
    from->done += length;
    return (gssize)length;
}

static gboolean collect(gpointer bytes, const char *part, gsize length)
{
    return g_string_append_len(bytes, part, (gssize)length)->len < LIMIT;
}

/* The input's sections become a tar file, as no mutation would get a header's checksum right. */
static GString *pack_sections(const GString *input)
{
    static const char *const names[] = {"manifest.json",
                                        "index.json",
                                        "repositories",
                                        "config",
                                        "blobs/sha256/a",
                                        "blobs/sha256/b",
                                        "a",
                                        "b"};
    static const char empty_layer[1024];
    GString *packed = g_string_new(NULL);
    Feed nothing = {packed, 0};
    g_auto(GfArchive) archive;
    gf_archive_open(&archive, (GfByteSource){feed, &nothing}, (GfByteSink){collect, packed});
    /* It has nothing to read, and is only written. */
    g_clear_error(&archive.failure);
    gf_archive_begin_file(&archive, "blobs/sha256/e", sizeof empty_layer);
    gf_archive_write(&archive, empty_layer, sizeof empty_layer);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = fuzz_section(input, names[i]);
        if (text && gf_archive_begin_file(&archive, names[i], (gint64)strlen(text)))
            gf_archive_write(&archive, text, strlen(text));
    }
    gf_archive_finish(&archive, NULL);
    return packed;
}

/* The engine gets plain files alone, under names that it gives no meaning. */
static void assert_is_inert(const GString *copy, const json_t *images)
{
    g_autoptr(json_t) present = json_object();
    struct archive *reader = archive_read_new();
    archive_read_support_format_tar(reader);
    g_assert_cmpint(archive_read_open_memory(reader, copy->str, copy->len), ==, ARCHIVE_OK);
    for (struct archive_entry *entry; archive_read_next_header(reader, &entry) == ARCHIVE_OK;) {
        const char *name = archive_entry_pathname(entry);
        g_assert_cmpint(archive_entry_filetype(entry), ==, AE_IFREG);
        g_assert_cmpuint(strspn(name, "0123456789abcdef-"), ==, strlen(name));
        json_object_set_new(present, name, json_true());
    }
    archive_read_free(reader);
    size_t i, j;
    const json_t *image, *each;
    json_array_foreach (images, i, image) {
        g_assert_nonnull(json_object_get(present, gf_json_text_at(image, "Config")));
        json_array_foreach (json_object_get(image, "Layers"), j, each)
            g_assert_nonnull(json_object_get(present, json_string_value(each)));
        json_array_foreach (json_object_get(image, "names"), j, each)
            g_assert_false(g_str_has_prefix(json_string_value(each), GF_HOLDER_PREFIX));
    }
}

static void take_in(const GString *bytes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) copy = g_string_new(NULL);
    Feed from = {bytes, 0};
    g_auto(GfArchive) archive;
    gf_archive_open(&archive, (GfByteSource){feed, &from}, (GfByteSink){collect, copy});
    g_autoptr(json_t) images = gf_archive_check(&archive, "amd64", LIMIT, &error);
    g_assert_true(!images != !error);
    if (images && gf_archive_finish(&archive, NULL))
        assert_is_inert(copy, images);
}

static void send_out(const GString *bytes)
{
    g_autoptr(json_t) names = json_pack("{s:[s, s]}", GF_HOLDER_PREFIX "1:a", "b:1", "c.d/e:2");
    g_autoptr(GString) copy = g_string_new(NULL);
    Feed from = {bytes, 0};
    g_auto(GfArchive) archive;
    gf_archive_open(&archive, (GfByteSource){feed, &from}, (GfByteSink){collect, copy});
    gf_archive_rename(&archive, names, NULL);
}

void fuzz_image_archive(const GString *input)
{
    g_autoptr(GString) packed = pack_sections(input);
    take_in(input);
    take_in(packed);
    send_out(packed);

    g_autofree char *name = gf_image_name_parse(input->str, NULL, NULL);
    g_autofree char *again = name ? gf_image_name_parse(name, NULL, NULL) : NULL;
    g_autofree char *full = name ? gf_image_name_in_full(name) : NULL;
    g_autofree char *shortened = name ? gf_image_name_parse(full, NULL, NULL) : NULL;
    g_assert_cmpstr(again, ==, name);
    g_assert_cmpstr(shortened, ==, name);
}
