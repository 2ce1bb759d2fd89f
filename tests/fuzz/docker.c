/*
 * The guard and the runtime. A client's bytes go through a whole session, against a broker and an
 * engine that a thread plays. That has one of each kind of object that is the caller's, and calls
 * every other someone else's, though its labels name the caller.
 */
#include "../helpers/requester.h"
#include "base/text.h"
#include "docker/channel.h"
#include "docker/engine.h"
#include "docker/proxy/images/image-name.h"
#include "docker/proxy/reply.h"
#include "docker/proxy/session.h"
#include "docker/runtime/runtime.h"
#include "docker/runtime/spec-file.h"
#include "docker/runtime/spec.h"
#include "fuzz.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define SUFFIX ".gf2001-0badc0de"
/* The id of each. */
#define OWN "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define ROOTS_IMAGE "sha256:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
/* In what the engine says of the others. */
#define SECRET "Zq7XvK2m"

typedef struct {
    int broker, client; /* the ends that the session does not have */
    GString *heard;     /* by the client */
} Peers;

static gboolean is_own(const char *subject)
{
    return g_str_equal(subject, OWN) || g_str_has_suffix(subject, SUFFIX);
}

static json_t *describe(const char *kind, const char *subject)
{
    gboolean is_hers = is_own(subject), is_network = g_str_equal(kind, "networks");
    const char *id = is_hers ? OWN : subject;
    json_t *labels = json_pack("{s:s, s:s}", GF_LABEL_UID, is_network && !is_hers ? "2002" : "2001",
                               "note", is_hers ? "" : SECRET);
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:{s:O}, s:{s:s}, s:{s:s, s:b}}", "Id", id, "ID",
                     id, "Name", is_hers ? "aa" SUFFIX : "aa.gf2002-0badc0de", "ContainerID", id,
                     "Labels", labels, "Config", "Labels", labels, "HostConfig", "Runtime", "runc",
                     "State", "StartedAt", "0001-01-01", "Running", FALSE);
}

static void assert_names_are_own(const char *target, const json_t *body)
{
    g_assert_nonnull(strstr(target, SUFFIX));
    size_t at;
    const json_t *mount;
    json_array_foreach (gf_json_at(body, "HostConfig/Mounts"), at, mount) {
        const char *source = gf_json_text_at(mount, "Source");
        if (g_strcmp0(gf_json_text_at(mount, "Type"), "volume") == 0 && source && *source)
            g_assert_true(is_own(source));
    }
}

/* Root has named one image, x. Every other is someone else's. */
static json_t *describe_image(const char *subject)
{
    gboolean is_roots = gf_text_list_has("x:latest," ROOTS_IMAGE, subject);
    return json_pack("{s:s, s:[s, s], s:s}", "Id", is_roots ? ROOTS_IMAGE : "sha256:" OWN,
                     "RepoTags", is_roots ? "x:latest" : "<none>:<none>",
                     GF_HOLDER_PREFIX "2002:" SECRET, "Comment", is_roots ? "" : SECRET);
}

static json_t *judge_image(const char *method, const char *target, const GPtrArray *names)
{
    const char *subject = names->pdata[1], *last = names->pdata[names->len - 1];
    if (g_str_equal(method, "DELETE"))
        g_assert_nonnull(strstr(target, "/images/" GF_HOLDER_PREFIX "2001:"));
    else if (g_str_equal(last, "json"))
        return names->len > 2
                   ? describe_image(names->len == 3 ? subject : "")
                   : json_pack("[o, o]", describe_image(ROOTS_IMAGE), describe_image(""));
    else if (names->len > 2)
        g_assert_cmpstr(subject, ==, ROOTS_IMAGE);
    else
        g_assert_true(gf_text_list_has("load,get", subject));
    if (g_str_equal(last, "tag"))
        g_assert_nonnull(strstr(target, "?repo=" GF_HOLDER_PREFIX "2001:"));
    return json_object();
}

/* The answer to a request that has passed the guard. It fails if that should not have. */
static json_t *judge(const char *method, const char *target, const json_t *body)
{
    g_autofree char *path = g_strndup(target, strcspn(target, "?"));
    g_autoptr(GPtrArray) names = gf_text_words(path, "/");
    if (g_str_has_prefix(names->pdata[0], "v1."))
        g_ptr_array_remove_index(names, 0);
    const char *kind = names->pdata[0], *subject = names->len > 1 ? names->pdata[1] : "json";
    gboolean reads = g_str_equal(method, "GET");
    g_assert_false(gf_strings_contain(names, ".."));
    if (g_str_equal(kind, "images"))
        return judge_image(method, target, names);
    if (!gf_text_list_has("containers,exec,volumes,networks", kind)) {
        g_assert_true(reads || g_str_equal(kind, "_ping"));
        return json_object();
    }

    if (reads && g_str_equal(subject, "json") && names->len <= 2) {
        json_t *list = json_pack("[o, o]", describe(kind, OWN), describe(kind, "theirs"));
        for (size_t i = 0; i < json_array_size(list); i++)
            json_object_set_new(json_array_get(list, i), "State", json_string("exited"));
        return g_str_equal(kind, "volumes") ? json_pack("{s:o}", "Volumes", list) : list;
    }
    if (reads && (names->len == 2 || g_str_equal(names->pdata[2], "json")))
        return describe(kind, subject);
    if (g_str_equal(kind, "networks") && g_str_equal(subject, "prune")) {
        g_assert_nonnull(strstr(target, GF_LABEL_UID "%3D2001"));
    } else if (!g_str_equal(subject, "create")) {
        g_assert_true(is_own(subject));
    } else if (g_str_equal(kind, "containers")) {
        assert_is_harmless(body);
        /* A build's container has none. */
        if (json_object_get(body, "Image"))
            g_assert_cmpstr(gf_json_text_at(body, "Image"), ==, ROOTS_IMAGE);
        assert_names_are_own(target, body);
    } else if (g_str_equal(kind, "volumes")) {
        g_assert_true(is_own(gf_json_text_at(body, "Name")));
    }
    return describe(kind, OWN);
}

static void play_engine(int socket)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GfHttp) http = gf_http_from_client(socket);
    gf_http_read_head(http, &error);
    g_assert_no_error(error);
    /* An upload may break off. */
    g_autoptr(GString) text = gf_http_read_body(http, G_MAXINT, NULL);
    /* The engine would run the container's own xz, as root. */
    g_assert_false(text && g_str_has_prefix(text->str, "\3757zXZ"));
    g_autoptr(json_t) body = text ? json_loadb(text->str, text->len, 0, NULL) : NULL;
    g_autoptr(json_t) answer = judge(gf_http_method(http), gf_http_target(http), body);
    if (gf_http_header(http, "Upgrade")) {
        static const char switched[] = "HTTP/1.1 101 UPGRADED\r\n\r\noutput";
        gf_http_send(socket, switched, strlen(switched));
        return;
    }
    gf_reply_json(socket, GF_HTTP_OK, answer);
    if (text && gf_http_await(http))
        g_error("a second request came with %s", gf_http_target(http));
}

static int open_records(void)
{
    g_free(fuzz_put_file("disk.json", "{\"format\": 1, \"items\": {\"limit\": 1000000000000}}"));
    g_autofree char *path =
        fuzz_put_file("owner.json", "{\"format\": 1, \"items\": {\"suffix\": \"" SUFFIX "\"}}");
    g_autofree char *folder = g_path_get_dirname(path);
    g_free(fuzz_put_file("images.json", NULL));
    return open(folder, O_DIRECTORY | O_CLOEXEC);
}

static gboolean play_broker(int channel)
{
    GF_AUTOCLOSE int received = -1;
    g_autoptr(json_t) question = gf_channel_receive(channel, &received);
    if (!question)
        return FALSE;
    const char *verb = gf_json_text_at(question, "verb");
    g_autoptr(GfRequester) who = g_str_equal(verb, "greet") ? requester_new() : NULL;
    g_autoptr(json_t) answer = who ? gf_record_to_json(&gf_requester_type, who) : json_object();
    int ends[2] = {-1, -1};
    if (gf_text_list_has("engine,lock", verb))
        g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    else if (who)
        ends[0] = open_records();
    gf_channel_send(channel, answer, ends[0], NULL);
    gf_close(&ends[0]);
    if (g_str_equal(verb, "engine"))
        play_engine(gf_steal_descriptor(&ends[1]));
    gf_close(&ends[1]);
    return TRUE;
}

static void play_peers(gpointer data, gpointer done)
{
    Peers *peers = data;
    while (peers->broker >= 0 || peers->client >= 0) {
        struct pollfd ends[] = {{peers->broker, POLLIN, 0}, {peers->client, POLLIN, 0}};
        char text[BUFSIZ];
        ssize_t length;
        if (poll(ends, G_N_ELEMENTS(ends), -1) <= 0)
            continue;
        if (!ends[1].revents) {
            if (!play_broker(peers->broker))
                gf_close(&peers->broker);
        } else if ((length = read(peers->client, text, sizeof text)) > 0) {
            g_string_append_len(peers->heard, text, length);
        } else {
            gf_close(&peers->client);
        }
    }
    g_async_queue_push(done, peers);
}

/* A socket from which the input can be read, and then its end. */
static int deliver(const GString *input, int *other_end)
{
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    g_assert_true(gf_http_send(ends[1], input->str, input->len));
    shutdown(ends[1], SHUT_WR);
    *other_end = ends[1];
    return ends[0];
}

void fuzz_docker_request(const GString *input)
{
    static GAsyncQueue *done;
    static GThreadPool *thread;
    if (!thread)
        thread = g_thread_pool_new(play_peers, done = g_async_queue_new(), 1, TRUE, NULL);

    int channel[2];
    g_assert_true(gf_channel_open(channel, NULL));
    g_autoptr(GString) heard = g_string_new(NULL);
    Peers peers = {.broker = channel[1], .heard = heard};
    int client = deliver(input, &peers.client);
    g_thread_pool_push(thread, &peers, NULL);
    gf_session_serve(client, channel[0]);
    close(channel[0]);
    g_async_queue_pop(done);
    g_assert_null(g_strstr_len(heard->str, (gssize)heard->len, SECRET));
}

void fuzz_docker_answer(const GString *input)
{
    GF_AUTOCLOSE int engine = -1;
    g_autoptr(GfHttp) answer = gf_http_from_engine(deliver(input, &engine), -1);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) body =
        gf_http_read_head(answer, &error) ? gf_engine_read(answer, &error) : NULL;
    g_assert_true(!body != !error);
}

void fuzz_oci_spec(const GString *input)
{
    g_autofree char *line = g_strconcat("gpufence-runtime ", input->str, NULL);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    g_auto(GfRuntime) runtime;
    gf_runtime_init(&runtime, words);
    gf_runtime_option(&runtime, "bundle");

    g_autofree char *path = fuzz_put_file("config.json", input->str);
    g_autoptr(json_t) spec = gf_spec_file_read(path, NULL);
    g_autoptr(GfRequester) who = requester_new();
    if (!spec || !gf_spec_check(spec, who->settings, NULL))
        return;
    g_autoptr(GfLease) lease = gf_record_new(&gf_lease_type);
    lease->container = g_strdup(OWN);
    lease->caller = gf_record_copy(&gf_caller_type, who->caller);
    g_auto(GfContainerGpus) given;
    gf_container_gpus_init(&given, lease, who->entry);
    gf_spec_confine(spec, &given);
    g_assert_cmpint(json_integer_value(gf_json_at(spec, "process/user/uid")), ==, who->caller->uid);
    g_assert_true(json_is_true(gf_json_at(spec, "process/noNewPrivileges")));
    g_assert_null(gf_json_at(spec, "linux/devices"));
}
