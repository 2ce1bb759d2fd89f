#include "docker/proxy/routes.h"

#include "base/text.h"
#include "docker/proxy/containers/fields.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/networks/networks.h"
#include "docker/proxy/own.h"

#include <string.h>

#define BODY_LIMIT (1 << 20)
/* Before it, a request to start a container could configure it too. */
#define OLDEST_VERSION 24

typedef struct {
    const char *method, *path;
    const char *parameters; /* with a space at each side of each */
    gboolean (*serve)(GfCall *call, GError **error);
    const GfSchema *fields; /* without them, the body is not passed on */
} Route;

// clang-format off
static const Route routes[] = {
    {"GET", "/_ping", "", gf_call_pass, NULL},
    {"HEAD", "/_ping", "", gf_call_pass, NULL},
    {"GET", "/version", "", gf_call_pass, NULL},
    {"GET", "/info", "", gf_serve_info, NULL},
    {"GET", "/system/df", " type verbose ", gf_serve_disk_usage, NULL},
    {"GET", "/events", " since until filters ", gf_serve_events, NULL},
    {"POST", "/auth", "", gf_serve_login, gf_fields_login},

    {"GET", "/containers/json", " all limit size filters since before trunc_cmd ", gf_serve_list, NULL},
    {"POST", "/containers/create", " name platform ", gf_serve_create, gf_fields_container},
    {"POST", "/containers/prune", " filters ", gf_serve_prune, NULL},
    {"GET", "/containers/*/json", " size ", gf_serve_inspect, NULL},
    {"GET", "/containers/*/logs", " follow stdout stderr since until timestamps tail details ", gf_call_pass, NULL},
    {"GET", "/containers/*/stats", " stream one-shot ", gf_serve_stats, NULL},
    {"GET", "/containers/*/top", "", gf_call_pass, NULL},
    {"GET", "/containers/*/export", "", gf_serve_export, NULL},
    {"GET", "/containers/*/archive", " path ", gf_serve_copy, NULL},
    {"HEAD", "/containers/*/archive", " path ", gf_serve_copy, NULL},
    {"PUT", "/containers/*/archive", " path noOverwriteDirNonDir copyUIDGID ", gf_serve_copy, NULL},
    {"POST", "/containers/*/start", " detachKeys ", gf_serve_start, NULL},
    {"POST", "/containers/*/restart", " t signal ", gf_serve_start, NULL},
    {"POST", "/containers/*/stop", " t signal ", gf_call_pass, NULL},
    {"POST", "/containers/*/kill", " signal ", gf_call_pass, NULL},
    {"POST", "/containers/*/pause", "", gf_call_pass, NULL},
    {"POST", "/containers/*/unpause", "", gf_call_pass, NULL},
    {"POST", "/containers/*/wait", " condition ", gf_serve_wait, NULL},
    {"POST", "/containers/*/resize", " h w ", gf_call_pass, NULL},
    {"POST", "/containers/*/rename", " name ", gf_serve_rename, NULL},
    {"POST", "/containers/*/attach", " stream logs stdin stdout stderr detachKeys ", gf_call_pass_stream, NULL},
    {"POST", "/containers/*/exec", "", gf_serve_exec, gf_fields_exec},
    {"DELETE", "/containers/*", " v force link ", gf_serve_remove, NULL},

    {"GET", "/exec/*/json", "", gf_call_pass, NULL},
    {"POST", "/exec/*/start", "", gf_call_pass_stream, gf_fields_exec_start},
    {"POST", "/exec/*/resize", " h w ", gf_call_pass, NULL},

    {"GET", "/images/json", " all filter filters digests shared-size manifests identity only_ids ", gf_serve_image_list, NULL},
    {"GET", "/images/get", " names platform ", gf_serve_image_save, NULL},
    {"POST", "/images/create", " fromImage tag platform ", gf_serve_pull, NULL},
    {"POST", "/images/load", " quiet ", gf_serve_image_load, NULL},
    {"POST", "/images/prune", " filters ", gf_serve_image_prune, NULL},
    {"GET", "/images/*/json", " manifests platform ", gf_serve_image_inspect, NULL},
    {"GET", "/images/*/history", " platform ", gf_serve_image_history, NULL},
    {"GET", "/images/*/get", " platform ", gf_serve_image_save, NULL},
    {"POST", "/images/*/tag", " repo tag force ", gf_serve_image_tag, NULL},
    {"POST", "/images/*/push", " tag ", gf_serve_push, NULL},
    {"DELETE", "/images/*", " force noprune ", gf_serve_image_remove, NULL},
    {"GET", "/distribution/*/json", "", gf_serve_distribution, NULL},

    {"POST", "/build", " t dockerfile target platform buildargs labels q nocache pull rm forcerm cachefrom version"
                       " networkmode extrahosts memory memswap shmsize ulimits cgroupparent"
                       " cpushares cpuquota cpuperiod cpusetcpus cpusetmems ", gf_serve_build, NULL},
    {"POST", "/build/prune", " all filters keep-storage reserved-space max-used-space min-free-space ", gf_serve_build_prune, NULL},

    {"GET", "/volumes", " filters ", gf_serve_volume_list, NULL},
    {"POST", "/volumes/create", "", gf_serve_volume_create, gf_fields_volume},
    {"POST", "/volumes/prune", " filters ", gf_serve_volume_prune, NULL},
    {"GET", "/volumes/*", "", gf_serve_volume_inspect, NULL},
    {"DELETE", "/volumes/*", " force ", gf_serve_volume_remove, NULL},

    {"GET", "/networks", " filters ", gf_serve_network_list, NULL},
    {"POST", "/networks/create", "", gf_serve_network_create, gf_fields_network},
    {"POST", "/networks/prune", " filters ", gf_serve_network_prune, NULL},
    {"GET", "/networks/*", " verbose scope ", gf_serve_network_inspect, NULL},
    {"POST", "/networks/*/connect", "", gf_serve_network_connect, gf_fields_connection},
    {"POST", "/networks/*/disconnect", "", gf_serve_network_disconnect, gf_fields_connection},
    {"DELETE", "/networks/*", "", gf_serve_network_remove, NULL},
};

#define USE_BUILD "write a Dockerfile, and use docker build"

/* Patterns of a method, a space and a path; or a parameter after them. The last takes all. */
static const struct {
    const char *pattern, *command, *advice;
} refusals[] = {
    {"POST /(session|grpc|build (session|buildid|outputs))", "BuildKit", "it would run as root, outside the job, so use docker build with DOCKER_BUILDKIT=0, as the job has it"},
    {"POST /build remote", "a build from an address", "fetch the context in the job, and build from that"},
    {"POST /build (squash|securityopt|isolation)", "that option of docker build", "leave out --squash, --security-opt and --isolation"},
    {"POST /commit", "docker commit", USE_BUILD},
    {"POST /images/create (fromSrc|repo|message|changes)", "docker import", USE_BUILD},
    {"GET /images/search", "docker search", "root would ask the registry, so use its web page"},
    {"POST /containers/.*/update", "docker update", "make a new container"},
    {"GET /containers/.*/changes", "docker diff", "root would walk your files, so use find in the container"},
    {"GET /containers/.*/top ps_args", "docker top with options", "use ps in the job"},
    {".*", NULL, "the guard does not know it to be safe, so do without it"},
};
// clang-format on

static gboolean refuse_request(const char *method, const char *path, const char *parameter,
                               GError **error)
{
    g_autofree char *request = g_strjoin(" ", method, path, parameter, NULL);
    g_autofree char *shown = gf_text_clip(request);
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(refusals) && !gf_matches(refusals[i].pattern, request))
        i++;
    return gf_refuse(error, "%s is refused; %s", refusals[i].command ? refusals[i].command : shown,
                     refusals[i].advice);
}

/* Sets `*subject` to what the route's * stands for. */
static const Route *find_route(const char *method, const char *path, char **subject)
{
    size_t length = strlen(path);
    for (const Route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        const char *star = strchr(route->path, '*');
        if (!g_str_equal(route->method, method))
            continue;
        if (!star && g_str_equal(route->path, path))
            return route;
        size_t before = star ? (size_t)(star - route->path) : 0, fixed = strlen(route->path) - 1;
        if (star && length > fixed && strncmp(path, route->path, before) == 0 &&
            g_str_has_suffix(path, star + 1)) {
            *subject = g_strndup(path + before, length - fixed);
            return route;
        }
    }
    return NULL;
}

/* Sets the call's version, and returns the rest of the path. */
static char *read_path(GfCall *call, GError **error)
{
    const char *target = gf_http_target(call->client);
    g_autofree char *path = g_uri_unescape_segment(target, strchrnul(target, '?'), NULL);
    if (!path || *path != '/') {
        gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the request's address is malformed");
        return NULL;
    }
    call->version =
        g_strndup(path, g_str_has_prefix(path, "/v1.") ? strcspn(path + 1, "/") + 1 : 0);
    if (*call->version && gf_text_number_between(call->version, "/v1.", "") < OLDEST_VERSION) {
        gf_http_fail(error, GF_HTTP_BAD_REQUEST,
                     "that version of the API is refused; use 1.%d or later", OLDEST_VERSION);
        return NULL;
    }
    return g_strdup(path + strlen(call->version));
}

static gboolean read_query(GfCall *call, const Route *route, const char *path, GError **error)
{
    const char *query = strchrnul(gf_http_target(call->client), '?');
    GUriParamsIter parameters;
    g_uri_params_iter_init(&parameters, query + (*query == '?'), -1, "&", G_URI_PARAMS_WWW_FORM);
    call->query = json_object();
    for (;;) {
        g_autofree char *name = NULL, *value = NULL;
        g_autoptr(GError) malformed = NULL;
        if (!g_uri_params_iter_next(&parameters, &name, &value, &malformed))
            return !malformed ||
                   gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the request's query is malformed");
        g_autofree char *word = g_strconcat(" ", name, " ", NULL);
        if (!*value)
            continue;
        if (strchr(name, ' ') || !strstr(route->parameters, word))
            return refuse_request(route->method, path, name, error);
        if (!json_object_get(call->query, name))
            json_object_set_new(call->query, name, json_array());
        json_array_append_new(json_object_get(call->query, name), json_string(value));
    }
}

static gboolean read_body(GfCall *call, const GfSchema *fields, GError **error)
{
    g_autoptr(GString) text = gf_http_read_body(call->client, BODY_LIMIT, error);
    if (!text || !fields)
        return text != NULL;
    json_error_t flaw;
    g_autoptr(json_t) body = json_loadb(text->str, text->len, JSON_REJECT_DUPLICATES, &flaw);
    if (!json_is_object(body))
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "the request's JSON is malformed: %s",
                            body ? "an object is expected" : flaw.text);
    call->body = gf_schema_rebuild(fields, body, error);
    return call->body != NULL;
}

static gboolean find_subject(GfCall *call, const char *name, GError **error)
{
    static const struct {
        const char *prefix, *key;
        json_t *(*find)(const GfCall *call, const char *name, GError **error);
    } kinds[] = {
        {"/containers/", "Id", gf_own_container},
        {"/exec/", "ID", gf_own_exec},
        {"/volumes/", "Name", gf_own_volume},
        {"/networks/", "Id", gf_own_network},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_has_prefix(call->path, kinds[i].prefix))
            continue;
        if (!(call->details = kinds[i].find(call, name, error)))
            return FALSE;
        call->subject = g_strdup(gf_json_text_at(call->details, kinds[i].key));
        return call->subject || gf_fail(error, "the Docker engine's answer has no id");
    }
    call->subject = g_strdup(name);
    return gf_matches(GF_IMAGE_PATTERN, name) ||
           gf_http_fail(error, GF_HTTP_NOT_FOUND, "No such image: %s", name);
}

gboolean gf_routes_serve(GfCall *call, GError **error)
{
    const char *method = gf_http_method(call->client);
    g_autofree char *path = read_path(call, error), *subject = NULL;
    if (!path)
        return FALSE;
    const Route *route = find_route(method, path, &subject);
    if (!route)
        return refuse_request(method, path, NULL, error);
    call->path = route->path;
    return read_query(call, route, path, error) &&
           (g_str_equal(method, "PUT") || route->serve == gf_serve_image_load ||
            route->serve == gf_serve_build || read_body(call, route->fields, error)) &&
           (gf_text_list_has("/_ping,/version", path) || gf_own_load(call, error)) &&
           (!subject || find_subject(call, subject, error)) && route->serve(call, error);
}
