/* Carries an archive between the client and the tar that the broker runs for it. */
#include "docker/channel.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/reply.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define PART_SIZE 65536
/* More than the padding at an archive's end: without it, no client takes the archive for whole. */
#define HELD_BACK 32768

typedef struct {
    int stream, complaints;
} Tar;

static void tar_clear(Tar *tar)
{
    gf_close(&tar->stream);
    gf_close(&tar->complaints);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tar, tar_clear)

static json_t *ask(const GfCall *call, const char *verb, int *descriptor, GError **error)
{
    return gf_channel_ask(call->engine.broker, verb,
                          json_pack("{s:s, s:O?, s:s}", "container", call->subject, "pid",
                                    gf_json_at(call->details, "State/Pid"), "path",
                                    gf_call_parameter(call, "path")),
                          descriptor, error);
}

static gboolean tar_start(Tar *tar, const GfCall *call, const char *verb, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return gf_fail_errno(error, "cannot start the copy");
    GF_AUTOCLOSE int tars_end = ends[1];
    int descriptor = tars_end;
    tar->stream = ends[0];
    g_autoptr(json_t) answer = ask(call, verb, &descriptor, error);
    tar->complaints = answer ? descriptor : -1;
    return answer != NULL;
}

/* Whether the stream is ready. A complaint ends the copy, so that tar never waits to be heard. */
static gboolean tar_await(Tar *tar, short event)
{
    struct pollfd watched[] = {{.fd = tar->stream, .events = event},
                               {.fd = tar->complaints, .events = POLLIN}};
    return poll(watched, G_N_ELEMENTS(watched), -1) > 0 && !(watched[1].revents & POLLIN);
}

static gboolean tar_finish(Tar *tar, GError **error)
{
    char text[BUFSIZ] = {0};
    gf_close(&tar->stream);
    if (TEMP_FAILURE_RETRY(read(tar->complaints, text, sizeof text - 1)) == 0)
        return TRUE;
    g_autoptr(GString) complaint = g_string_new(text);
    /* A line comes in several writes. */
    for (ssize_t length;
         !strchr(complaint->str, '\n') && (length = read(tar->complaints, text, sizeof text)) > 0;)
        g_string_append_len(complaint, text, length);
    return gf_refuse(error, "docker cp has failed (%.*s); it has only your own powers",
                     (int)strcspn(complaint->str, "\n"), complaint->str);
}

static gboolean copy_in(GfCall *call, GError **error)
{
    g_auto(Tar) tar = {-1, -1};
    if (!tar_start(&tar, call, "unpack", error))
        return FALSE;
    gboolean is_wanted = TRUE;
    const GString *part;
    while ((part = gf_http_read_part(call->client, error)) && part->len > 0) {
        for (gsize done = 0; is_wanted && done < part->len;) {
            ssize_t sent = tar_await(&tar, POLLOUT)
                               ? send(tar.stream, part->str + done, part->len - done,
                                      MSG_DONTWAIT | MSG_NOSIGNAL)
                               : -1;
            is_wanted = sent > 0;
            done += (gsize)sent;
        }
    }
    return part && tar_finish(&tar, error) && gf_call_answer(call, GF_HTTP_OK, json_null());
}

gboolean gf_copy_send_head(const GfCall *call, const json_t *status)
{
    g_autofree char *text = json_dumps(status, JSON_COMPACT);
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    g_autofree char *headers = g_strconcat("Content-Type: application/x-tar\r\n"
                                           "X-Docker-Container-Path-Stat: ",
                                           encoded, "\r\n", NULL);
    return gf_reply_begin(call->client, headers);
}

static gboolean copy_out(GfCall *call, const json_t *status, GError **error)
{
    g_auto(Tar) tar = {-1, -1};
    if (!tar_start(&tar, call, "pack", error))
        return FALSE;
    g_autofree char *held = g_malloc(HELD_BACK + PART_SIZE);
    gsize length = 0;
    gboolean has_begun = FALSE, is_sent = TRUE;
    for (ssize_t more;
         is_sent && tar_await(&tar, POLLIN) &&
         (more = read(tar.stream, held + length, HELD_BACK + PART_SIZE - length)) > 0;) {
        if ((length += (gsize)more) < HELD_BACK + PART_SIZE)
            continue;
        is_sent = (has_begun || gf_copy_send_head(call, status)) &&
                  gf_reply_part(call->client, held, PART_SIZE);
        has_begun = TRUE;
        memmove(held, held + PART_SIZE, length = HELD_BACK);
    }
    /* Once the answer has begun, a failure can only be shown by breaking it off. */
    if (!tar_finish(&tar, has_begun ? NULL : error))
        return call->is_last = has_begun;
    call->is_last = !is_sent || !(has_begun || gf_copy_send_head(call, status)) ||
                    !gf_reply_part(call->client, held, length) ||
                    !gf_reply_part(call->client, "", 0);
    return TRUE;
}

gboolean gf_serve_copy_as_user(GfCall *call, GError **error)
{
    const char *method = gf_http_method(call->client);
    g_autoptr(json_t) answer = ask(call, "stat", NULL, error);
    if (!answer)
        return FALSE;
    if (g_str_equal(method, "PUT"))
        return copy_in(call, error);
    if (g_str_equal(method, "GET"))
        return copy_out(call, json_object_get(answer, "stat"), error);
    call->is_last = !gf_copy_send_head(call, json_object_get(answer, "stat"));
    return TRUE;
}
