#include "base/moment.h"
#include "docker/channel.h"
#include "docker/proxy/containers/bounds.h"
#include "docker/proxy/containers/create.h"
#include "docker/proxy/containers/fields.h"
#include "docker/proxy/disk.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images/images.h"
#include "docker/proxy/networks/network-plans.h"
#include "docker/proxy/networks/networks.h"
#include "docker/proxy/own.h"
#include "docker/proxy/show.h"
#include "docker/records.h"
#include "ledger/user-maps.h"

#include <string.h>

/* The exit status of a container that was killed. */
#define KILLED 137

static gboolean tell_broker(const GfCall *call, const char *verb, const GfRecordType *type,
                            gconstpointer record, GError **error)
{
    g_autoptr(json_t) answer =
        gf_channel_ask(call->engine.broker, verb, gf_record_to_json(type, record), NULL, error);
    return answer != NULL;
}

static gboolean reword(GError **error)
{
    if (strstr((*error)->message, "untime") && strstr((*error)->message, GF_RUNTIME_NAME))
        gf_replace(&(*error)->message,
                   g_strdup("the Docker engine has no runtime named " GF_RUNTIME_NAME
                            "; ask the administrators to add it to daemon.json"));
    return FALSE;
}

/* Only root can ask the driver. */
static void learn_uuids(const GfCall *call)
{
    g_autoptr(json_t) uuids = gf_channel_ask(call->engine.broker, "uuids", NULL, NULL, NULL);
    GF_FOREACH (GfCard, card, call->who->entry->cards)
        if (!card->gpu->uuid)
            card->gpu->uuid =
                g_strdup(json_string_value(json_object_get(uuids, card->gpu->device)));
}

/* Leaves the name that the user has chosen in the call, without a slash before it. */
static gboolean check_name(GfCall *call, GError **error)
{
    const char *asked = gf_call_parameter(call, "name");
    g_autofree char *name = g_strdup(asked ? asked + (*asked == '/') : "");
    if (!gf_matches(GF_NAME_PATTERN, name))
        return gf_http_fail(
            error, GF_HTTP_BAD_REQUEST,
            "the container name \"%.64s\" is refused; use letters, digits, _, . and -", name);
    if (!gf_own_check_name(name, error))
        return FALSE;
    gf_call_set_parameter(call, "name", name);
    if (json_object_size(call->owner->containers) == 0)
        return TRUE;
    /* The engine finds a conflict only between names that have the suffix. */
    g_autoptr(json_t) former =
        gf_engine_ask(&call->engine, "GET", NULL, NULL, "/containers/%s/json", name);
    return !gf_owner_has_container(call->owner, former) ||
           !g_str_equal(gf_container_name(former), name) ||
           gf_http_fail(error, GF_HTTP_CONFLICT,
                        "the container name \"/%s\" is already in use by container \"%s\"; remove "
                        "or rename that",
                        name, gf_json_text_at(former, "Id"));
}

static void add_suffix(GfCall *call)
{
    g_autofree char *known = gf_owner_name(call->owner, gf_call_parameter(call, "name"));
    gf_call_set_parameter(call, "name", known);
}

static gboolean choose_name(GfCall *call, GError **error)
{
    if (gf_call_parameter(call, "name"))
        return check_name(call, error);
    g_autofree char *name = g_strdup_printf("unnamed_%08x", g_random_int());
    gf_call_set_parameter(call, "name", name);
    return TRUE;
}

static gboolean check_not_kept(const GfCall *call, GError **error)
{
    return !gf_owner_kept_since(call->owner, call->details) ||
           gf_http_fail(error, GF_HTTP_CONFLICT,
                        "the job of %s has ended, and it is kept only for docker cp and docker "
                        "logs; make a new container with docker run",
                        gf_container_name(call->details));
}

/* Only the engine knows which volumes the image has added. */
static gboolean check_created(const GfCall *call, const char *id, GError **error)
{
    if (!id || !gf_disk_was_over(call))
        return TRUE;
    g_autoptr(json_t) details = gf_own_container(call, id, error);
    return details && gf_disk_check_container(call, details, error);
}

gboolean gf_serve_create(GfCall *call, GError **error)
{
    if (gf_create_needs_uuids(call->who, call->body))
        learn_uuids(call);
    g_autoptr(json_t) warnings = json_array();
    g_autoptr(GfLease) lease = gf_create_confine(call->who, call->body, warnings, error);
    g_autoptr(json_t) image =
        lease && choose_name(call, error) ? gf_images_claim(call, error) : NULL;
    if (!image || !gf_bounds_apply(call->body, json_object_get(image, "Config"), call->version,
                                   warnings, error))
        return FALSE;
    GF_FOREACH (const GfBind, bind, lease->binds)
        if (!tell_broker(call, "reach", &gf_bind_type, bind, error))
            return FALSE;
    if (!gf_networks_claim(call, warnings, error) || !gf_volumes_claim(call, error)) {
        /* A client would take "not found" to be about the image, and pull that. */
        if ((*error)->code == GF_HTTP_NOT_FOUND)
            (*error)->code = GF_HTTP_BAD_REQUEST;
        return FALSE;
    }

    /* One at a time, as the engine may fill a volume from the image. */
    GF_AUTOCLOSE int turn = gf_records_lock(call->records, "create", TRUE, error);
    if (turn < 0 || !gf_disk_check_container(call, call->body, error))
        return FALSE;

    /* From here on, a client that hangs up must not leave a container without its lease. */
    call->engine.watched = -1;
    add_suffix(call);
    g_autoptr(json_t) created = gf_call_ask(call, error);
    if (!created)
        return reword(error);
    lease->container = g_strdup(gf_json_text_at(created, "Id"));
    if (!check_created(call, lease->container, error) ||
        !tell_broker(call, "lease", &gf_lease_type, lease, error)) {
        json_decref(gf_engine_ask(&call->engine, "DELETE", NULL, NULL, "/containers/%s?v=1",
                                  lease->container ? lease->container : ""));
        return FALSE;
    }
    gf_close(&turn);
    json_array_extend(warnings, json_object_get(created, "Warnings"));
    json_object_set(created, "Warnings", warnings);
    return gf_call_answer(call, GF_HTTP_CREATED, g_steal_pointer(&created));
}

/* The engine makes the working folder as root, before the runtime can refuse. */
static gboolean check_frozen(const GfCall *call, GError **error)
{
    return json_is_true(gf_json_at(call->details, "State/Running")) ||
           !gf_user_maps_may_change(call->subject) ||
           gf_http_fail(error, GF_HTTP_CONFLICT, GF_USERS_NOT_FROZEN);
}

/* Read, not passed on, so that a refusal of the runtime's starts with our name. */
gboolean gf_serve_start(GfCall *call, GError **error)
{
    if (!check_not_kept(call, error) || !check_frozen(call, error) ||
        !gf_disk_check_container(call, call->details, error))
        return FALSE;
    GF_AUTOCLOSE int starting = gf_network_plans_prepare(
        call, call->details, g_str_has_suffix(call->path, "/restart"), error);
    /* The engine goes on with the start, even if the client hangs up. */
    call->engine.watched = -1;
    return starting >= 0 && gf_call_pass_json(call, error);
}

gboolean gf_serve_rename(GfCall *call, GError **error)
{
    if (!check_not_kept(call, error) || !check_name(call, error))
        return FALSE;
    add_suffix(call);
    g_autoptr(json_t) answer = gf_call_ask(call, error);
    return answer && gf_networks_rename(call, error) &&
           gf_call_answer(call, GF_HTTP_NO_CONTENT, g_steal_pointer(&answer));
}

gboolean gf_serve_remove(GfCall *call, GError **error)
{
    return (gf_matches("1|[tT]rue", gf_call_parameter(call, "v")) ||
            gf_volumes_keep_nameless(call, call->details, error)) &&
           gf_call_pass(call, error);
}

static gboolean explain_exit(const GfCall *call, json_t *result)
{
    g_autofree char *cause =
        json_integer_value(json_object_get(result, "StatusCode")) == KILLED
            ? gf_disk_explain_stop(call, call->subject,
                                   gf_now() - G_TIME_SPAN_MINUTE / G_USEC_PER_SEC)
            : NULL;
    if (cause)
        json_object_set_new(result, "Error", json_pack("{s:s}", "Message", cause));
    return TRUE;
}

gboolean gf_serve_wait(GfCall *call, GError **error)
{
    return gf_call_pass_lines(call, explain_exit, error);
}

gboolean gf_serve_stats(GfCall *call, GError **error)
{
    return gf_call_pass_lines(call, NULL, error);
}

GPtrArray *gf_container_binds(const json_t *details)
{
    GPtrArray *binds = g_ptr_array_new_with_free_func(gf_bind_free);
    const json_t *config = json_object_get(details, "Config");
    const char *label = gf_json_text_at(config ? config : details, "Labels/" GF_LABEL_BINDS);
    g_autoptr(json_t) list = json_loads(label ? label : "", 0, NULL);
    size_t at;
    const json_t *item;
    json_array_foreach (list, at, item) {
        GfBind *bind = gf_record_from_json(&gf_bind_type, item, NULL);
        if (bind)
            g_ptr_array_add(binds, bind);
    }
    return binds;
}

static void explain_state(const GfCall *call, json_t *state)
{
    const char *time = gf_json_text_at(state, "StartedAt");
    g_autoptr(GDateTime) started = time ? g_date_time_new_from_iso8601(time, NULL) : NULL;
    g_autofree char *cause =
        started && json_integer_value(json_object_get(state, "ExitCode")) == KILLED
            ? gf_disk_explain_stop(call, call->subject, g_date_time_to_unix(started))
            : NULL;
    if (cause)
        json_object_set_new(state, "Error", json_string(cause));
}

gboolean gf_serve_inspect(GfCall *call, GError **error)
{
    json_t *details =
        json_object_size(call->query) > 0 ? gf_call_ask(call, error) : json_incref(call->details);
    g_autoptr(json_t) plans = gf_records_read(call->records, GF_NETWORK_PLANS, NULL);
    gf_network_plans_show(plans, details);
    gf_show_container(details);
    explain_state(call, json_object_get(details, "State"));
    return gf_call_answer(call, GF_HTTP_OK, details);
}

gboolean gf_serve_exec(GfCall *call, GError **error)
{
    g_autoptr(GfUserMap) map = gf_user_maps_find(call->subject);
    /* The engine says that one is not running. */
    gboolean has_image_users = (map && map->kind != GF_USERS_CALLER) ||
                               !json_is_true(gf_json_at(call->details, "State/Running"));
    return gf_create_take_exec_user(call->who, call->body, has_image_users, error) &&
           gf_call_pass(call, error);
}
