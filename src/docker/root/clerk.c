#include "docker/root/clerk.h"

#include "docker/channel.h"
#include "docker/devices.h"
#include "docker/engine.h"
#include "docker/records.h"
#include "docker/root/bridge.h"
#include "docker/root/caller.h"
#include "docker/root/copier.h"
#include "docker/root/reach.h"
#include "docker/root/registry-client.h"
#include "docker/root/usage.h"
#include "ledger/leases.h"
#include "ledger/ledger.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    gid_t group; /* of the process that asks */
    GfCaller *caller;
    GfGuardSettings *settings;
    GfEntry *entry; /* as it is at each question */

    const char *verb;
    const json_t *about;
    int received; /* with the question */
    json_t *answer;
    int descriptor; /* to go with the answer */
} Clerk;

static void greet(Clerk *clerk, GError **error)
{
    clerk->descriptor = gf_records_open(clerk->caller->uid, clerk->group, error);
    g_ptr_array_set_size(clerk->entry->denials, 0);
    g_ptr_array_set_size(clerk->entry->visitors, 0);
    json_object_update_new(clerk->answer,
                           json_pack("{s:o, s:o, s:o}", "caller",
                                     gf_record_to_json(&gf_caller_type, clerk->caller), "entry",
                                     gf_record_to_json(&gf_entry_type, clerk->entry), "settings",
                                     gf_record_to_json(&gf_guard_settings_type, clerk->settings)));
}

static void connect_engine(Clerk *clerk, GError **error)
{
    clerk->descriptor = gf_engine_connect(clerk->settings->engine, error);
}

static void tell_uuids(Clerk *clerk, G_GNUC_UNUSED GError **error)
{
    gf_devices_learn_uuids(clerk->entry->cards);
    GF_FOREACH (const GfCard, card, clerk->entry->cards)
        json_object_set_new(clerk->answer, card->gpu->device, gf_json_text(card->gpu->uuid));
}

/* Only so that the refusal comes early: the runtime opens the source anew, at each start. */
static void reach(Clerk *clerk, GError **error)
{
    g_autoptr(GfBind) bind = gf_record_from_json(&gf_bind_type, clerk->about, error);
    GF_AUTOCLOSE int root = open(GF_NODE_ROOT, O_PATH | O_CLOEXEC);
    if (!bind || root < 0)
        return;
    gf_reach_as_user(clerk->caller);
    int source = gf_reach_source(root, bind, clerk->settings->engine, TRUE, error);
    gf_close(&source);
    gf_reach_as_root();
}

static void store_lease(Clerk *clerk, GError **error)
{
    g_autoptr(GfLease) lease = gf_record_from_json(&gf_lease_type, clerk->about, error);
    if (!lease)
        return;
    gf_caller_free(lease->caller);
    lease->caller = gf_record_copy(&gf_caller_type, clerk->caller);
    gf_replace(&lease->runtime, g_strdup(clerk->settings->runtime));
    gf_leases_add(lease, error);
}

static void filter_bridge(Clerk *clerk, GError **error)
{
    g_autoptr(GfBridge) bridge = gf_record_from_json(&gf_bridge_type, clerk->about, error);
    if (bridge)
        gf_bridge_filter(bridge, clerk->caller->uid, error);
}

static GfLease *find_lease(const Clerk *clerk, GError **error)
{
    g_autoptr(GfLease) lease = gf_leases_find(gf_json_text_at(clerk->about, "container"));
    if (lease && lease->caller->uid == clerk->caller->uid)
        return g_steal_pointer(&lease);
    gf_fail(error, "that container's job has ended; make a new container");
    return NULL;
}

static void open_lock(Clerk *clerk, GError **error)
{
    g_autoptr(GfLease) lease = find_lease(clerk, error);
    if (lease)
        clerk->descriptor = gf_leases_open_lock(lease->container, error);
}

static void copy(Clerk *clerk, GError **error)
{
    g_autoptr(GfLease) lease = find_lease(clerk, error);
    const char *path = gf_json_text_at(clerk->about, "path");
    const GfCopy wish = {lease, json_integer_value(json_object_get(clerk->about, "pid")),
                         path ? path : ""};
    if (lease && g_str_equal(clerk->verb, "stat"))
        json_object_set_new(clerk->answer, "stat", gf_copier_stat(&wish, error));
    else if (lease)
        clerk->descriptor =
            gf_copier_start(&wish, g_str_equal(clerk->verb, "unpack"), clerk->received, error);
}

static void start_registry_client(Clerk *clerk, GError **error)
{
    clerk->descriptor = gf_registry_client_start(
        clerk->caller, json_integer_value(json_object_get(clerk->about, "pid")), clerk->received,
        error);
}

static void measure_volume(Clerk *clerk, GError **error)
{
    const char *name = gf_json_text_at(clerk->about, "volume");
    g_autofree char *escaped = g_uri_escape_string(name ? name : "", NULL, FALSE);
    g_autoptr(json_t) volume = gf_engine_ask(&(GfEngine){clerk->settings->engine, -1, -1}, "GET",
                                             NULL, error, "/volumes/%s", escaped);
    const char *path = gf_json_text_at(volume, "Mountpoint");
    if (path)
        json_object_set_new(clerk->answer, "bytes", json_integer(gf_usage_of_folder(path)));
}

static GfCaller *meet(Clerk *clerk, int client, GError **error)
{
    clerk->settings = gf_guard_settings_read();
    g_autoptr(GfState) state = clerk->settings ? NULL : gf_state_read(NULL);
    if (!clerk->settings && !state)
        gf_fail(error, "gpufence cannot read its settings on this node, as when /run is full; tell "
                       "the administrators");
    else if (!clerk->settings || !clerk->settings->engine)
        gf_fail(error, "the site has turned Docker off on this node");
    else
        return gf_caller_identify(client, error);
    return NULL;
}

static void answer(Clerk *clerk, const json_t *question, int received, GError **error)
{
    static const struct {
        const char *name;
        void (*run)(Clerk *clerk, GError **error);
    } verbs[] = {
        {"greet", greet},
        {"engine", connect_engine},
        {"reach", reach},
        {"lease", store_lease},
        {"lock", open_lock},
        {"stat", copy},
        {"pack", copy},
        {"unpack", copy},
        {"uuids", tell_uuids},
        {"registry", start_registry_client},
        {"filter", filter_bridge},
        {"measure", measure_volume},
    };
    clerk->verb = gf_json_text_at(question, "verb");
    size_t i = 0;
    while (i < G_N_ELEMENTS(verbs) && g_strcmp0(verbs[i].name, clerk->verb) != 0)
        i++;
    if (i == G_N_ELEMENTS(verbs)) {
        gf_fail(error, "the guard's parts do not understand each other; tell the administrators");
        return;
    }
    if (!clerk->caller)
        clerk->caller = meet(clerk, received, error);
    if (!clerk->caller)
        return;
    g_autoptr(GfEntry) entry = gf_leases_read_job(clerk->caller, error);
    clerk->entry = entry;
    clerk->about = json_object_get(question, "about");
    clerk->received = received;
    if (entry)
        verbs[i].run(clerk, error);
}

static gboolean serve_one(Clerk *clerk, int channel)
{
    GF_AUTOCLOSE int received = -1;
    g_autoptr(json_t) question = gf_channel_receive(channel, &received), reply = json_object();
    g_autoptr(GError) error = NULL;
    if (!question)
        return FALSE;
    clerk->answer = reply;
    answer(clerk, question, received, &error);
    gf_close(&received);
    if (error)
        gf_channel_note_error(reply, error);
    gboolean is_sent = gf_channel_send(channel, reply, clerk->descriptor, NULL);
    gf_close(&clerk->descriptor);
    return is_sent && clerk->caller;
}

void gf_clerks_serve(int channel, gid_t group)
{
    (void)signal(SIGCHLD, SIG_IGN);
    for (;;) {
        GF_AUTOCLOSE int own = -1;
        g_autoptr(json_t) message = gf_channel_receive(channel, &own);
        if (!message)
            return;
        if (own < 0 || fork() != 0)
            continue;
        close(channel);
        Clerk clerk = {.group = group, .descriptor = -1};
        while (serve_one(&clerk, own))
            continue;
        _exit(EXIT_SUCCESS);
    }
}
