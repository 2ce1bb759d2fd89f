#include "../helpers/requester.h"
#include "docker/channel.h"
#include "docker/proxy/containers/create.h"
#include "docker/proxy/containers/fields.h"
#include "docker/root/broker.h"
#include "docker/runtime/spec-file.h"
#include "docker/runtime/spec.h"
#include "ledger/types/user-map.h"
#include "unit.h"

#include <glib/gstdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static char *respell(const char *name)
{
    char *spelt = g_strdup(name);
    for (char *at = spelt; *at; at++)
        if (g_test_rand_int_range(0, 8) == 0)
            *at = g_ascii_isupper(*at) ? g_ascii_tolower(*at) : g_ascii_toupper(*at);
    return spelt;
}

static json_t *random_object(const GfSchema *fields);

static json_t *random_value(const GfSchema *field)
{
    static const char *const texts[] = {"",     "host", "/etc:/x", "/etc",  "/dev/x", "data:/x:ro",
                                        "bind", "0",    "2001",    "../..", "volume", "/x"};
    switch (g_test_rand_int_range(0, 12) == 0 ? g_test_rand_int_range(0, 4) : (int)field->shape) {
    case GF_VALUE_TYPE_SWITCH:
        return json_boolean(g_test_rand_bit());
    case GF_VALUE_TYPE_NUMBER:
        return json_integer(g_test_rand_int_range(-2, 4));
    case GF_VALUE_TYPE_TEXT:
        return json_string(PICK(texts));
    case GF_VALUE_TYPE_OBJECT:
        return field->fields ? random_object(field->fields) : json_object();
    default:
        return json_boolean(g_test_rand_int_range(0, 4) == 0);
    }
}

static json_t *random_object(const GfSchema *fields)
{
    json_t *object = json_object();
    gint32 count = 0;
    while (fields[count].name)
        count++;
    for (const GfSchema *field = fields; field->name; field++) {
        gboolean matters =
            strstr("HostConfig Binds Mounts Type Source Target", field->name) != NULL;
        if (g_test_rand_int_range(0, matters ? 3 : count) >= (matters ? 2 : 1))
            continue;
        g_autofree char *key = respell(field->name);
        json_t *value = random_value(field);
        value = field->multitude == GF_LIST || field->multitude == GF_MAP_OF_LISTS
                    ? json_pack("[o]", value)
                    : value;
        json_object_set_new(object, key,
                            field->multitude >= GF_MAP ? json_pack("{s:o}", "/x", value) : value);
    }
    return object;
}

static void test_what_passes_is_harmless(void)
{
    g_autoptr(GfRequester) who = requester_new();
    int passed = 0, with_binds = 0, rounds = 10 * ROUNDS;
    for (int round = 0; round < rounds; round++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) asked = random_object(gf_fields_container), warnings = json_array();
        g_autoptr(json_t) request = gf_schema_rebuild(gf_fields_container, asked, &error);
        g_autoptr(GfLease) lease =
            request ? gf_create_confine(who, request, warnings, &error) : NULL;
        g_assert_true(!lease != !error);
        if (!lease)
            continue;
        assert_is_harmless(request);
        if (!lease->as_image_user)
            g_assert_cmpstr(gf_json_text_at(request, "User"), ==, "2001:2001");
        passed++;
        with_binds += lease->binds->len > 0;
    }
    g_assert_cmpint(with_binds, >, 0);
    g_assert_cmpint(passed, <, rounds);
}

static void test_ports_below_1024_are_refused(void)
{
    for (int port = 0; port <= G_MAXUINT16; port += port < 2100 ? 1 : 97) {
        g_autoptr(json_t) asked = json_pack("{s:{s:{s:[{s:o}]}}}", "HostConfig", "PortBindings",
                                            "80/tcp", "HostPort", json_sprintf("%d", port));
        g_autoptr(json_t) request = gf_schema_rebuild(gf_fields_container, asked, NULL);
        g_assert_cmpint(request != NULL, ==, port == 0 || port >= 1024);
    }
}

/* Each packet is one read. */
static GfHttp *deliver_in_pieces(const char *text)
{
    int ends[2];
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), ==, 0);
    for (gsize length; *text; text += length) {
        length = (gsize)g_test_rand_int_range(1, (gint32)MIN(strlen(text), 40) + 1);
        g_assert_true(gf_http_send(ends[1], text, length));
    }
    close(ends[1]);
    return gf_http_from_client(ends[0]);
}

static void test_messages_may_arrive_in_any_pieces(void)
{
    static const char *const bodies[] = {"", "abcde", "fg", ""};
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GfHttp) http = deliver_in_pieces(
            "GET /0 HTTP/1.1\r\nEmpty:\r\nName: value\r\n\r\n"
            "PUT /1 HTTP/1.1\r\nname: value\r\nTransfer-Encoding: chunked\r\n\r\n"
            "2\r\nab\r\n3\r\ncde\r\n0\r\nName: late\r\n\r\n"
            "POST /2 HTTP/1.1\r\nNAME: value\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n"
            "Content-Length: 2\r\n\r\nfg"
            "POST /3 HTTP/1.1\r\nName: value\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n");
        for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
            g_assert_true(gf_http_await(http) && gf_http_read_head(http, NULL));
            g_autoptr(GString) body = gf_http_read_body(http, 5, NULL);
            g_assert_cmpstr(body ? body->str : NULL, ==, bodies[i]);
            g_assert_cmpint(gf_http_target(http)[1], ==, '0' + (int)i);
            g_assert_cmpstr(gf_http_header(http, "Name"), ==, "value");
            g_assert_true(gf_http_can_go_on(http));
        }
        g_assert_false(gf_http_await(http));
    }
}

static void test_runtime_refuses_shared_namespaces(void)
{
    static const char *const types[] = {"pid", "ipc", "uts", "mount", "network"};
    for (size_t shared = 0; shared <= G_N_ELEMENTS(types); shared++) {
        json_t *namespaces = json_array();
        for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
            if (i != shared)
                json_array_append_new(namespaces, json_pack("{s:s}", "type", types[i]));
        g_autoptr(json_t) spec = json_pack("{s:{s:o}}", "linux", "namespaces", namespaces);
        g_assert_cmpint(gf_spec_check(spec, &(GfGuardSettings){0}, NULL), ==,
                        shared == G_N_ELEMENTS(types));
    }
}

static void test_spec_keeps_limits_of_none(void)
{
    const char *text = "{\"env\":[\"A={\\\"soft\\\":-1,\\\"hard\\\":18446744073709551615}\"],"
                       "\"rlimits\":[{\"hard\":18446744073709551615,\"soft\":1024}]}";
    g_autofree char *path = NULL, *written = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    g_file_set_contents(path, text, -1, NULL);
    g_autoptr(json_t) spec = gf_spec_file_read(path, NULL);
    g_assert_true(spec && gf_spec_file_write(path, spec, NULL));
    g_file_get_contents(path, &written, NULL, NULL);
    g_assert_cmpstr(written, ==, text);
    g_unlink(path);
}

/* Running nodes have these in their ledgers. */
static void test_lease_of_format_1_opens_whole(void)
{
    g_autoptr(json_t) stored =
        json_loads("{\"container\": \"ab\", \"caller\": {\"node\": \"n1\", \"job\": 7, \"uid\": "
                   "2001, \"gid\": 2001,"
                   "\"groups\": [\"3000\"], \"cgroup\": \"/a/b/c\", \"controllers\": [\"memory\"],"
                   "\"limits\": [\"unlimited\"]}, \"gpus\": [\"/dev/nvidia4\"], "
                   "\"driver_capabilities\": \"video\","
                   "\"binds\": [{\"source\": \"/s\", \"target\": \"/t\", \"read_only\": true, "
                   "\"make_source\": true}],"
                   "\"infiniband\": true, \"runtime\": \"crun\"}",
                   0, NULL);
    g_autoptr(GfLease) lease = gf_record_from_json(&gf_lease_type, stored, NULL);
    g_autoptr(json_t) again = gf_record_to_json(&gf_lease_type, lease);
    g_autoptr(json_t) merged = json_deep_copy(again);
    json_object_update_recursive(merged, stored);
    g_assert_true(json_equal(merged, again));
}

static void test_unknown_verb(void)
{
    int main_ends[2], ends[2];
    g_assert_true(gf_channel_open(main_ends, NULL));
    pid_t pid = fork();
    if (pid == 0) {
        close(main_ends[0]);
        gf_brokers_serve(main_ends[1], getgid());
        _exit(0);
    }
    g_assert_true(gf_channel_open(ends, NULL));
    g_autoptr(json_t) empty = json_object();
    g_assert_true(gf_channel_send(main_ends[0], empty, ends[1], NULL));
    close(ends[1]);
    close(main_ends[1]);
    close(main_ends[0]);

    g_autoptr(GError) error = NULL;
    g_assert_null(gf_channel_ask(ends[0], "of-a-later-release", NULL, NULL, &error));
    g_assert_nonnull(strstr(error->message, "do not understand each other"));
    close(ends[0]);
    g_assert_cmpint(waitpid(pid, NULL, 0), ==, pid);
}

static void test_user_map_has_only_callers_ids(void)
{
    static const gint64 ids[] = {0, 1, 33, 1000, 2001, 65534, 65537, 70000, 1000660000};
    for (int round = 0; round < ROUNDS; round++) {
        const GfCaller caller = {.uid = MAX(PICK(ids), 1)};
        const GfUserMap map = {.first = G_GINT64_CONSTANT(0x80000000), .uid = PICK(ids)};
        g_assert_cmpint(gf_user_map_outside(&map, &caller, GF_UIDS, map.uid), ==, caller.uid);
        g_assert_cmpint(gf_user_map_outside(&map, &caller, GF_UIDS, GF_ID_NOBODYS), ==, GF_UNKNOWN);
        g_assert_cmpint(gf_user_map_outside(&map, &caller, GF_UIDS, GF_ID_NODE_ROOTS), ==,
                        GF_UNKNOWN);
        gint64 id = g_test_rand_bit() ? PICK(ids) : g_test_rand_int_range(0, 2 * GF_IDS_BLOCK);
        gint64 outside = gf_user_map_outside(&map, &caller, GF_UIDS, id);
        if (id == map.uid || (outside == GF_UNKNOWN && id >= GF_IDS_MAPPED))
            continue;
        g_assert_cmpint(outside, >=, map.first);
        g_assert_cmpint(outside, <, map.first + GF_IDS_BLOCK);
        g_assert_cmpint(gf_user_map_inside(&map, &caller, GF_UIDS, outside), ==, id);
    }
}

void add_guard_tests(void)
{
    g_test_add_func("/guard/user-map", test_user_map_has_only_callers_ids);
    g_test_add_func("/guard/what-passes-is-harmless", test_what_passes_is_harmless);
    g_test_add_func("/guard/low-ports", test_ports_below_1024_are_refused);
    g_test_add_func("/guard/messages-in-pieces", test_messages_may_arrive_in_any_pieces);
    g_test_add_func("/guard/shared-namespaces", test_runtime_refuses_shared_namespaces);
    g_test_add_func("/guard/lease-format-1", test_lease_of_format_1_opens_whole);
    g_test_add_func("/guard/limits-of-none", test_spec_keeps_limits_of_none);
    g_test_add_func("/guard/unknown-verb", test_unknown_verb);
}
