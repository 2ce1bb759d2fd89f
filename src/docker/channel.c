#include "docker/channel.h"

#include "docker/http.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGE_LIMIT (128 << 10)

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} Rights;

gboolean gf_channel_open(int ends[2], GError **error)
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ||
           gf_fail_errno(error, "cannot make a socket");
}

gboolean gf_channel_send(int channel, const json_t *message, int descriptor, GError **error)
{
    g_autofree char *text = g_malloc(MESSAGE_LIMIT);
    struct iovec part = {text, json_dumpb(message, text, MESSAGE_LIMIT, JSON_COMPACT)};
    if (part.iov_len > MESSAGE_LIMIT)
        return gf_http_fail(error, GF_HTTP_TOO_LARGE, "the mounts' paths are over %d KiB together",
                            MESSAGE_LIMIT >> 10);
    Rights rights = {.space = {0}};
    rights.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&rights.header), &descriptor, sizeof descriptor);
    struct msghdr packet = {.msg_iov = &part, .msg_iovlen = 1};
    if (descriptor >= 0) {
        packet.msg_control = &rights;
        packet.msg_controllen = sizeof rights;
    }
    return TEMP_FAILURE_RETRY(sendmsg(channel, &packet, MSG_NOSIGNAL)) >= 0 ||
           gf_fail_errno(error, "the guard has lost a part of itself");
}

json_t *gf_channel_receive(int channel, int *descriptor)
{
    g_autofree char *text = g_malloc(MESSAGE_LIMIT);
    struct iovec part = {text, MESSAGE_LIMIT};
    Rights rights = {.space = {0}};
    /* With room for one descriptor only, the kernel closes any others. */
    struct msghdr packet = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(channel, &packet, MSG_CMSG_CLOEXEC));
    *descriptor = -1;
    if (length <= 0)
        return NULL;
    if (rights.header.cmsg_type == SCM_RIGHTS && rights.header.cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(descriptor, CMSG_DATA(&rights.header), sizeof *descriptor);
    return json_loadb(text, (size_t)length, 0, NULL);
}

void gf_channel_note_error(json_t *answer, const GError *error)
{
    int status = error->domain == GF_HTTP_ERROR ? error->code : GF_HTTP_FORBIDDEN;
    json_object_set_new(answer, "error", gf_json_text(error->message));
    json_object_set_new(answer, "status", json_integer(status));
}

json_t *gf_channel_ask(int channel, const char *verb, json_t *about, int *descriptor,
                       GError **error)
{
    g_autoptr(json_t) question = json_pack("{s:s, s:o?}", "verb", verb, "about", about);
    if (!gf_channel_send(channel, question, descriptor ? *descriptor : -1, error))
        return NULL;
    GF_AUTOCLOSE int received = -1;
    g_autoptr(json_t) answer = gf_channel_receive(channel, &received);
    if (descriptor)
        *descriptor = gf_steal_descriptor(&received);
    const char *failure = gf_json_text_at(answer, "error");
    if (answer && !failure)
        return g_steal_pointer(&answer);
    gf_http_fail(error,
                 answer ? (int)json_integer_value(json_object_get(answer, "status"))
                        : GF_HTTP_BAD_GATEWAY,
                 "%s", answer ? failure : "the guard has lost a part of itself; try again");
    return NULL;
}
