#include "docker/proxy/images/image-transfer.h"

#include "docker/disk-limit.h"
#include "docker/proxy/disk.h"
#include "docker/proxy/images/archive-check.h"
#include "docker/proxy/images/image-name.h"
#include "docker/proxy/images/image-records.h"
#include "docker/proxy/images/images.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define BUFFER_SIZE (128 << 10)
#define ANSWER_LIMIT (16 << 20)

static gssize read_body(gpointer http, const void **part, GError **error)
{
    const GString *next = gf_http_read_part(http, error);
    *part = next ? next->str : NULL;
    return next ? (gssize)next->len : -1;
}

GfByteSource gf_image_source_of(GfHttp *http)
{
    return (GfByteSource){read_body, http};
}

/* Only the layers that the user lacks take more of their disk. */
static gboolean check_room(const GfCall *call, const char *command, json_t *images, GError **error)
{
    g_autoptr(json_t) items = gf_records_read(call->records, GF_IMAGE_RECORDS, error);
    if (!items)
        return FALSE;
    gint64 before = gf_disk_of_images(items);
    size_t at;
    json_t *image;
    json_array_foreach (images, at, image)
        json_object_set(items, gf_json_text_at(image, "holder"), image);
    gint64 need = gf_disk_of_images(items) - before;
    return gf_image_records_are_few(items, error) &&
           (need == 0 || gf_disk_check(call, command, need, error));
}

typedef struct {
    int socket;
    gboolean has_failed;
} Upload;

static gboolean send_to_engine(gpointer data, const char *part, gsize length)
{
    Upload *upload = data;
    upload->has_failed |= length > 0 && !gf_http_send_chunk(upload->socket, part, length);
    return !upload->has_failed;
}

/* Nothing of its answer is passed on but a failure: its progress shows which layers others have. */
static gboolean await_engine(GfHttp *answer, GError **error)
{
    g_autoptr(GString) text =
        gf_http_read_head(answer, error) ? gf_http_read_body(answer, ANSWER_LIMIT, error) : NULL;
    if (!text)
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autoptr(json_t) message = json_loads(*line, 0, NULL);
        const char *cause = gf_json_text_at(message, "errorDetail/message");
        const char *said = gf_json_text_at(message, "stream");
        cause = cause ? cause : gf_json_text_at(message, "message");
        /* containerd's store keeps an image that it cannot unpack. */
        if (said && g_str_has_prefix(said, "Error unpacking image") && strstr(said, ": "))
            cause = strstr(said, ": ") + 2;
        if (cause)
            return gf_http_fail(error, GF_HTTP_BAD_GATEWAY,
                                "the Docker engine cannot take the image: %s",
                                strstr(cause, GF_HOLDER_PREFIX) ? "it cannot be named" : cause);
    }
    return gf_http_status(answer) == GF_HTTP_OK ||
           gf_http_fail(error, GF_HTTP_BAD_GATEWAY, "the Docker engine cannot take the image");
}

/* Gives each image its holder and its names, and returns the engine's manifest.json. */
static json_t *list_for_engine(const GfCall *call, json_t *images, json_t *names)
{
    json_t *manifest = json_array(), *image;
    size_t at;
    json_array_foreach (images, at, image) {
        g_autofree char *holder = gf_image_records_new_holder(call);
        json_object_set_new(image, "holder", json_string(holder));
        if (names)
            json_object_set(image, "names", names);
        json_array_append_new(
            manifest, json_pack("{s:O, s:O, s:[s]}", "Config", json_object_get(image, "Config"),
                                "Layers", json_object_get(image, "Layers"), "RepoTags", holder));
    }
    return manifest;
}

static gboolean record(const GfCall *call, json_t *images, GError **error)
{
    g_autoptr(GfRecordsEdit) edit = gf_records_edit(call->records, GF_IMAGE_RECORDS, TRUE, error);
    g_autoptr(GPtrArray) spare = gf_strings_new();
    size_t i, j;
    json_t *image, *name;
    if (!edit)
        return FALSE;
    json_array_foreach (images, i, image) {
        const char *holder = gf_json_text_at(image, "holder");
        g_autoptr(json_t) loaded =
            gf_engine_ask(&call->engine, "GET", NULL, NULL, "/images/%s/json", holder);
        const char *id = gf_json_text_at(loaded, "Id");
        if (!id)
            return gf_fail(error, "the Docker engine has lost the image; try again");
        json_object_set_new(image, "Id", json_string(id));
        const char *former = gf_json_text_at(json_object_get(edit->items, id), "holder");
        if (former)
            g_ptr_array_add(spare, g_strdup(former));
        gf_image_records_add(edit->items, id, holder, json_object_get(image, "layers"));
        json_array_foreach (json_object_get(image, "names"), j, name)
            gf_image_records_name(edit->items, id, json_string_value(name));
    }
    if (!gf_records_save(edit, error))
        return FALSE;
    GF_FOREACH (const char, holder, spare)
        gf_image_records_release(call, holder, NULL);
    return TRUE;
}

/* Sets `*images` even if the engine then fails, as it may have taken some. */
static gboolean upload_checked(const GfCall *call, const char *command, GfByteSource source,
                               json_t *names, json_t **images, GError **error)
{
    g_autoptr(json_t) version = gf_engine_ask(&call->engine, "GET", NULL, error, "/version");
    gint64 limit = version ? gf_disk_own_limit(call, error) : GF_UNKNOWN;
    g_autoptr(GfHttp) answer =
        limit != GF_UNKNOWN
            ? gf_engine_begin(&call->engine, "POST", "/images/load?quiet=1",
                              "Content-Type: application/x-tar\r\nTransfer-Encoding: chunked\r\n",
                              NULL, error)
            : NULL;
    if (!answer)
        return FALSE;
    Upload upload = {gf_http_socket(answer), FALSE};
    g_auto(GfArchive) archive;
    gf_archive_open(&archive, source, (GfByteSink){send_to_engine, &upload});
    g_autoptr(GError) failure = NULL;
    *images = gf_archive_check(&archive, gf_json_text_at(version, "Arch"), limit, &failure);
    g_autoptr(json_t) manifest = list_for_engine(call, *images, names);
    if (*images && names && json_array_size(*images) != 1)
        gf_fail(&failure, "an archive of one image is expected");
    if (!failure && check_room(call, command, *images, &failure)) {
        gf_archive_write_json(&archive, "manifest.json", manifest);
        if (gf_archive_finish(&archive, &failure) && gf_http_send_chunk(upload.socket, "", 0))
            return await_engine(answer, error);
    }

    /* An engine that has stopped reading says why, as when its disk is full. */
    if (upload.has_failed && !await_engine(answer, error))
        return FALSE;
    if (g_error_matches(failure, GF_HTTP_ERROR, GF_HTTP_TOO_LARGE))
        gf_disk_refuse_too_large(command, limit, error);
    else if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else
        gf_fail(error, "the Docker engine has stopped; try again");
    return FALSE;
}

json_t *gf_image_take(const GfCall *call, const char *command, GfByteSource source, json_t *names,
                      GError **error)
{
    /* What the engine has begun to load is recorded, even if the client goes. */
    GfCall steady = *call;
    steady.engine.watched = -1;
    /* One at a time, so that the limit holds for the engine's temporary files too. */
    GF_AUTOCLOSE int turn = gf_records_lock(call->records, GF_IMAGE_LOADS, TRUE, error);
    g_autoptr(json_t) images = NULL;
    if (turn >= 0 && gf_image_records_reconcile(&steady, error) &&
        upload_checked(&steady, command, source, names, &images, error) &&
        record(&steady, images, error))
        return g_steal_pointer(&images);
    size_t at;
    const json_t *image;
    json_array_foreach (images, at, image)
        gf_image_records_release(&steady, gf_json_text_at(image, "holder"), NULL);
    return NULL;
}

typedef struct {
    int descriptor, client;
    char buffer[BUFFER_SIZE];
} Input;

static gssize read_descriptor(gpointer data, const void **part, GError **error)
{
    Input *input = data;
    struct pollfd ends[] = {{.fd = input->descriptor, .events = POLLIN}, {.fd = input->client}};
    ssize_t length = TEMP_FAILURE_RETRY(poll(ends, G_N_ELEMENTS(ends), -1)) > 0 && !ends[1].revents
                         ? read(input->descriptor, input->buffer, BUFFER_SIZE)
                         : -1;
    if (length < 0)
        gf_fail(error, "the image's archive broke off");
    *part = input->buffer;
    return length;
}

char *gf_images_load(GfCall *call, int input, const char *const *names, GError **error)
{
    g_autoptr(json_t) parsed = json_array();
    for (; names && *names; names++) {
        g_autofree char *name = gf_image_name_parse(*names, NULL, error);
        if (!name)
            return NULL;
        json_array_append_new(parsed, json_string(name));
    }
    g_autofree Input *from = g_new(Input, 1);
    from->descriptor = input;
    from->client = call->engine.watched;
    g_autoptr(json_t) images =
        gf_image_take(call, "docker build", (GfByteSource){read_descriptor, from}, parsed, error);
    return g_strdup(gf_json_text_at(json_array_get(images, 0), "Id"));
}

gboolean gf_images_save(const GfCall *call, const char *id, int output, GError **error)
{
    g_autofree char *target = g_strdup_printf("/images/%s/get", id);
    g_autoptr(GfHttp) answer = gf_engine_begin(&call->engine, "GET", target, "", NULL, error);
    if (!answer || !gf_http_read_head(answer, error))
        return FALSE;
    if (gf_http_status(answer) != GF_HTTP_OK) {
        g_autoptr(json_t) unexpected = gf_engine_read(answer, error);
        return unexpected && gf_fail(error, "the Docker engine gave no archive");
    }
    /* The descriptor may be a pipe. */
    (void)signal(SIGPIPE, SIG_IGN);
    for (;;) {
        const GString *part = gf_http_read_part(answer, error);
        if (!part || part->len == 0)
            return part != NULL;
        for (gsize done = 0; done < part->len;) {
            ssize_t length = TEMP_FAILURE_RETRY(write(output, part->str + done, part->len - done));
            if (length < 0)
                return gf_fail_errno(error, "cannot pass the image on");
            done += (gsize)length;
        }
    }
}
