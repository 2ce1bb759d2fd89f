#include "docker/root/broker.h"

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
} Broker;

static void greet(Broker *broker, GError **error)
{
    broker->descriptor = gf_records_open(broker->caller->uid, broker->group, error);
    g_ptr_array_set_size(broker->entry->denials, 0);
    g_ptr_array_set_size(broker->entry->visitors, 0);
    json_object_update_new(broker->answer,
                           json_pack("{s:o, s:o, s:o}", "caller",
                                     gf_record_to_json(&gf_caller_type, broker->caller), "entry",
                                     gf_record_to_json(&gf_entry_type, broker->entry), "settings",
                                     gf_record_to_json(&gf_guard_settings_type, broker->settings)));
}

static void connect_engine(Broker *broker, GError **error)
{
    broker->descriptor = gf_engine_connect(broker->settings->engine, error);
}

static void tell_uuids(Broker *broker, G_GNUC_UNUSED GError **error)
{
    gf_devices_learn_uuids(broker->entry->cards);
    GF_FOREACH (const GfCard, card, broker->entry->cards)
        json_object_set_new(broker->answer, card->gpu->device, gf_json_text(card->gpu->uuid));
}

/* Only so that the refusal comes early: the runtime opens the source anew, at each start. */
static void reach(Broker *broker, GError **error)
{
    g_autoptr(GfBind) bind = gf_record_from_json(&gf_bind_type, broker->about, error);
    GF_AUTOCLOSE int root = open(GF_NODE_ROOT, O_PATH | O_CLOEXEC);
    if (!bind || root < 0)
        return;
    gf_reach_as_user(broker->caller);
    int source = gf_reach_source(root, bind, broker->settings->engine, TRUE, error);
    gf_close(&source);
    gf_reach_as_root();
}

static void store_lease(Broker *broker, GError **error)
{
    g_autoptr(GfLease) lease = gf_record_from_json(&gf_lease_type, broker->about, error);
    if (!lease)
        return;
    gf_caller_free(lease->caller);
    lease->caller = gf_record_copy(&gf_caller_type, broker->caller);
    gf_replace(&lease->runtime, g_strdup(broker->settings->runtime));
    gf_leases_add(lease, error);
}

static void filter_bridge(Broker *broker, GError **error)
{
    g_autoptr(GfBridge) bridge = gf_record_from_json(&gf_bridge_type, broker->about, error);
    if (bridge)
        gf_bridge_filter(bridge, broker->caller->uid, error);
}

static GfLease *find_lease(const Broker *broker, GError **error)
{
    g_autoptr(GfLease) lease = gf_leases_find(gf_json_text_at(broker->about, "container"));
    if (lease && lease->caller->uid == broker->caller->uid)
        return g_steal_pointer(&lease);
    gf_fail(error, "that container's job has ended; make a new container");
    return NULL;
}

static void open_lock(Broker *broker, GError **error)
{
    g_autoptr(GfLease) lease = find_lease(broker, error);
    if (lease)
        broker->descriptor = gf_leases_open_lock(lease->container, error);
}

static void copy(Broker *broker, GError **error)
{
    g_autoptr(GfLease) lease = find_lease(broker, error);
    const char *path = gf_json_text_at(broker->about, "path");
    const GfCopy request = {lease, json_integer_value(json_object_get(broker->about, "pid")),
                            path ? path : ""};
    if (lease && g_str_equal(broker->verb, "stat"))
        json_object_set_new(broker->answer, "stat", gf_copier_stat(&request, error));
    else if (lease)
        broker->descriptor =
            gf_copier_start(&request, g_str_equal(broker->verb, "unpack"), broker->received, error);
}

static void start_registry_client(Broker *broker, GError **error)
{
    broker->descriptor = gf_registry_client_start(
        broker->caller, json_integer_value(json_object_get(broker->about, "pid")), broker->received,
        error);
}

static void measure_volume(Broker *broker, GError **error)
{
    const char *name = gf_json_text_at(broker->about, "volume");
    g_autofree char *escaped = g_uri_escape_string(name ? name : "", NULL, FALSE);
    g_autoptr(json_t) volume = gf_engine_ask(&(GfEngine){broker->settings->engine, -1, -1}, "GET",
                                             NULL, error, "/volumes/%s", escaped);
    const char *path = gf_json_text_at(volume, "Mountpoint");
    if (path)
        json_object_set_new(broker->answer, "bytes", json_integer(gf_usage_of_folder(path)));
}

static GfCaller *meet(Broker *broker, int client, GError **error)
{
    broker->settings = gf_guard_settings_read();
    g_autoptr(GfState) state = broker->settings ? NULL : gf_state_read(NULL);
    if (!broker->settings && !state)
        gf_fail(error, "gpufence cannot read its settings on this node, as when /run is full; tell "
                       "the administrators");
    else if (!broker->settings || !broker->settings->engine)
        gf_fail(error, "the site has turned Docker off on this node");
    else
        return gf_caller_identify(client, error);
    return NULL;
}

static void answer(Broker *broker, const json_t *question, int received, GError **error)
{
    static const struct {
        const char *name;
        void (*run)(Broker *broker, GError **error);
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
    broker->verb = gf_json_text_at(question, "verb");
    size_t i = 0;
    while (i < G_N_ELEMENTS(verbs) && g_strcmp0(verbs[i].name, broker->verb) != 0)
        i++;
    if (i == G_N_ELEMENTS(verbs)) {
        gf_fail(error, "the guard's parts do not understand each other; tell the administrators");
        return;
    }
    if (!broker->caller)
        broker->caller = meet(broker, received, error);
    if (!broker->caller)
        return;
    g_autoptr(GfEntry) entry = gf_leases_read_job(broker->caller, error);
    broker->entry = entry;
    broker->about = json_object_get(question, "about");
    broker->received = received;
    if (entry)
        verbs[i].run(broker, error);
}

static gboolean serve_one(Broker *broker, int channel)
{
    GF_AUTOCLOSE int received = -1;
    g_autoptr(json_t) question = gf_channel_receive(channel, &received), reply = json_object();
    g_autoptr(GError) error = NULL;
    if (!question)
        return FALSE;
    broker->answer = reply;
    answer(broker, question, received, &error);
    gf_close(&received);
    if (error)
        gf_channel_note_error(reply, error);
    gboolean is_sent = gf_channel_send(channel, reply, broker->descriptor, NULL);
    gf_close(&broker->descriptor);
    return is_sent && broker->caller;
}

void gf_brokers_serve(int channel, gid_t group)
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
        Broker broker = {.group = group, .descriptor = -1};
        while (serve_one(&broker, own))
            continue;
        _exit(EXIT_SUCCESS);
    }
}
