/* Tar files of images, as streams: each is read once, and rewritten as it goes. No other I/O. */
#pragma once

#include "base/json.h"
#include "docker/http.h"

typedef struct {
    /* Sets `*part`, which is valid until the next call. Returns its length: 0 at the end, or -1. */
    gssize (*read)(gpointer data, const void **part, GError **error);
    gpointer data;
} GfByteSource;

typedef struct {
    gboolean (*write)(gpointer data, const char *part, gsize length);
    gpointer data;
} GfByteSink;

/* The parts of an answer that has been begun. */
GfByteSink gf_archive_sink_of(GfHttp *client);

/* Copies a tar file's members, and knows which end has failed. */
typedef struct {
    struct archive *input, *output;
    GfByteSource source;
    GfByteSink sink;
    GError *failure; /* of either */
} GfArchive;

/* The input may be compressed. */
void gf_archive_open(GfArchive *archive, GfByteSource source, GfByteSink sink);
/* Goes on with the members of another input. */
void gf_archive_replace_input(GfArchive *archive, GfByteSource source);
/* Unless it has been finished, the output gets no end. */
void gf_archive_clear(GfArchive *archive);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfArchive, gf_archive_clear)

/* A reader of the kinds of compression that the engine takes. */
struct archive *gf_archive_new_reader(void);
struct archive_entry;
/* NULL at the end, and on failure, which gf_archive_is_whole() tells apart. */
struct archive_entry *gf_archive_next(GfArchive *archive);
/* The next of a member's bytes. Returns their number: 0 at its end, or -1. */
gssize gf_archive_read(GfArchive *archive, char *buffer, gsize size);

gboolean gf_archive_begin_file(GfArchive *archive, const char *name, gint64 size);
gboolean gf_archive_write(GfArchive *archive, const char *part, gsize length);
/* Writes this header, and what is left of the latest member's bytes. */
gboolean gf_archive_copy(GfArchive *archive, struct archive_entry *entry);
gboolean gf_archive_write_json(GfArchive *archive, const char *name, const json_t *value);
/* Each of the above leaves its failure to these. */
gboolean gf_archive_is_whole(GfArchive *archive, GError **error);
gboolean gf_archive_finish(GfArchive *archive, GError **error);

/*
 * Copies the engine's own archive. `names` has, under each holder in it, the list of tags that are
 * to take its place.
 */
gboolean gf_archive_rename(GfArchive *archive, const json_t *names, GError **error);
