#include "docker/root/meter.h"

#include "base/moment.h"
#include "base/text.h"
#include "docker/disk-limit.h"
#include "docker/owner.h"
#include "docker/records.h"
#include "docker/root/usage.h"
#include "fence/containers.h"
#include "host/file.h"
#include "ledger/leases.h"
#include "ledger/ledger.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <syslog.h>
#include <unistd.h>

#define TICK (500 * G_TIME_SPAN_MILLISECOND)
#define RETRY_PAUSE (2 * G_TIME_SPAN_SECOND)
/* A walk that nothing urges waits for this many times as long as the last one took. */
#define PAUSE_PER_COST 100
#define IDLE_PAUSE (15 * G_TIME_SPAN_MINUTE)
#define STOPPED_SECONDS 600

typedef struct {
    GfGuardSettings *settings;
    GfEngine engine;
    char *folder;
    gint64 limit;
    gint64 used, used_by_inodes; /* of the disk, at the last tick */
    gint64 changed;              /* the bytes by which those have risen or fallen, ever */
    GHashTable *users;           /* by the uid's text */
} Meter;

typedef struct {
    json_t *record;
    /* The user is measured again when the clock or the meter's `changed` reaches these. */
    gint64 due_time, due_change;
    gint64 not_before;
    gint64 rested; /* before this time, no walk unless a container of theirs is running */
    gboolean was_running;
} User;

/* One measurement of one user. */
typedef struct {
    const Meter *meter;
    GfOwner *owner;
    json_t *former, *parts;
    json_t *folders;    /* of the parts that a container can write, under the same keys */
    GPtrArray *running; /* the engine's items */
    gint64 slack;       /* growth that is not worth stopping a container for */
} Survey;

static void survey_clear(Survey *survey)
{
    gf_owner_free(survey->owner);
    json_decref(survey->parts);
    json_decref(survey->folders);
    g_ptr_array_unref(survey->running);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

static gint64 number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* What the user had before there was a limit has not grown. */
static void add_part(Survey *survey, const char *key, const char *kind, const char *name,
                     gint64 bytes, gboolean is_adopted)
{
    const json_t *former = json_object_get(survey->former, key);
    gint64 base = former ? MIN(number_at(former, "base"), bytes) : is_adopted ? bytes : 0;
    json_object_set_new(survey->parts, key,
                        json_pack("{s:s, s:s, s:I, s:I}", "kind", kind, "name", name, "bytes",
                                  (json_int_t)bytes, "base", (json_int_t)base));
}

/* The engine's own count goes by files' lengths, and waits while `docker cp` has the container. */
static gint64 measure_layer(Survey *survey, const char *id)
{
    const char *folder = survey->meter->folder;
    g_autofree char *layer = gf_root_read(folder, "/image/overlay2/layerdb/mounts/%s/mount-id", id);
    if (layer) {
        g_autofree char *path = g_build_filename(folder, "overlay2", layer, "diff", NULL);
        json_object_set_new(survey->folders, id, gf_json_text(path));
        return gf_usage_of_folder(path);
    }
    g_autoptr(json_t) details =
        gf_engine_ask(&survey->meter->engine, "GET", NULL, NULL, "/containers/%s/json?size=1", id);
    return details ? number_at(details, "SizeRw")
                   : number_at(json_object_get(survey->former, id), "bytes");
}

static gboolean is_running(const json_t *item)
{
    return gf_text_list_has("running,paused", gf_json_text_at(item, "State"));
}

static void add_container(Survey *survey, json_t *item)
{
    const char *id = gf_json_text_at(item, "Id"), *folder = survey->meter->folder;
    g_autofree char *logs = g_build_filename(folder, "containers", id, NULL);
    g_autofree char *name = gf_owner_hide(survey->owner, gf_container_name(item));
    g_autoptr(GfLease) lease = is_running(item) ? gf_leases_find(id) : NULL;
    add_part(survey, id, "container", name,
             measure_layer(survey, id) + gf_usage_of_folder(logs) +
                 (lease ? gf_usage_of_deleted(lease, folder) : 0),
             json_object_get(survey->owner->containers, id) != NULL);
}

/* FALSE if the engine does not answer, or if nothing runs and it is too soon for a walk. */
static gboolean measure_parts(Survey *survey, gboolean is_rested)
{
    const GfEngine *engine = &survey->meter->engine;
    g_autoptr(json_t) containers = gf_owner_list_containers(survey->owner, engine, "", NULL);
    size_t at;
    json_t *item;
    json_array_foreach (containers, at, item)
        if (is_running(item))
            g_ptr_array_add(survey->running, json_incref(item));
    g_autoptr(json_t) volumes = containers && (is_rested || survey->running->len > 0)
                                    ? gf_engine_ask(engine, "GET", NULL, NULL, "/volumes")
                                    : NULL;
    if (!volumes)
        return FALSE;
    g_autoptr(GPtrArray) mounted = gf_strings_new();
    json_array_foreach (containers, at, item) {
        add_container(survey, item);
        gf_container_list_nameless(item, mounted);
    }
    json_array_foreach (json_object_get(volumes, "Volumes"), at, item) {
        g_autofree char *name = gf_owner_volume_name(survey->owner, item, mounted);
        const char *key = gf_json_text_at(item, "Name");
        const char *path = gf_json_text_at(item, "Mountpoint");
        if (!name || !path)
            continue;
        /* With the engine's own files about it, so that an empty volume counts too. */
        g_autofree char *above = g_path_get_dirname(path);
        json_object_set_new(survey->folders, key, json_string(path));
        add_part(survey, key, "volume", name, gf_usage_of_folder(above),
                 json_is_string(json_object_get(survey->owner->volumes, key)));
    }
    return TRUE;
}

static gint64 growth_of(const Survey *survey, const char *key)
{
    const json_t *part = json_object_get(survey->parts, key);
    return number_at(part, "bytes") - number_at(part, "base");
}

/* The keys of the parts that a container can write. */
static GPtrArray *list_writable(const json_t *container)
{
    GPtrArray *keys = g_ptr_array_new();
    g_ptr_array_add(keys, (gpointer)gf_json_text_at(container, "Id"));
    size_t at;
    const json_t *mount;
    json_array_foreach (json_object_get(container, "Mounts"), at, mount)
        if (gf_json_text_at(mount, "Name") && json_is_true(json_object_get(mount, "RW")))
            g_ptr_array_add(keys, (gpointer)gf_json_text_at(mount, "Name"));
    return keys;
}

/* Returns the leases of the containers that have grown. The others' parts are added to `busy`. */
static GPtrArray *find_writers(const Survey *survey, json_t *busy)
{
    GPtrArray *leases = g_ptr_array_new_with_free_func(gf_lease_free);
    GF_FOREACH (const json_t, container, survey->running) {
        g_autoptr(GPtrArray) keys = list_writable(container);
        gint64 growth = 0;
        GF_FOREACH (const char, key, keys)
            growth += growth_of(survey, key);
        GfLease *lease = growth > survey->slack ? gf_leases_find(keys->pdata[0]) : NULL;
        if (lease)
            g_ptr_array_add(leases, lease);
        else
            GF_FOREACH (const char, key, keys)
                json_object_set_new(busy, key, json_true());
    }
    return leases;
}

static void say(const char *text)
{
    g_autofree char *printable = gf_text_printable(text);
    if (g_log_writer_is_journald(STDERR_FILENO))
        (void)fprintf(stderr, "<%d>%s\n", LOG_WARNING, printable);
    else
        (void)fprintf(stderr, "gpufenced: %s\n", printable);
}

static void note_stopped(const Survey *survey, const GPtrArray *leases, json_t *stopped)
{
    const char *id;
    const json_t *time;
    void *next;
    json_object_foreach_safe (stopped, next, id, time)
        if (!json_object_get(survey->parts, id) &&
            gf_now() - json_integer_value(time) > STOPPED_SECONDS)
            json_object_del(stopped, id);
    GF_FOREACH (const GfLease, lease, leases) {
        json_object_set_new(stopped, lease->container, json_integer(gf_now()));
        g_autofree char *text = g_strdup_printf(
            "the container %s of job %" PRId64 " is stopped: it wrote while uid %" PRId64
            " was over [docker] disk_per_user",
            gf_json_text_at(json_object_get(survey->parts, lease->container), "name"),
            lease->caller->job, lease->caller->uid);
        say(text);
    }
}

/* Growth is counted on for a part that is `busy`. Returns the folders of the others that grew. */
static GPtrArray *settle(const Survey *survey, const json_t *busy)
{
    GPtrArray *grown = g_ptr_array_new();
    const char *key;
    json_t *part;
    json_object_foreach (survey->parts, key, part) {
        const char *folder = json_string_value(json_object_get(survey->folders, key));
        if (json_object_get(busy, key))
            continue;
        if (folder && growth_of(survey, key) > survey->slack)
            g_ptr_array_add(grown, (gpointer)folder);
        json_object_set(part, "base", json_object_get(part, "bytes"));
    }
    return grown;
}

/* A quarter of the limit above what the user had when they passed it. It only ever comes down. */
static gint64 find_ceiling(const Survey *survey, const json_t *record, gint64 images)
{
    gint64 limit = survey->meter->limit, used = images + gf_disk_sum(survey->parts, "bytes");
    gint64 ceiling = number_at(record, "limit") == limit ? number_at(record, "ceiling") : 0;
    if (used <= limit)
        return 0;
    if (ceiling == 0)
        ceiling = MAX(limit, images + gf_disk_sum(survey->parts, "base")) + limit / 4;
    return MIN(ceiling, used + limit / 4);
}

static void store(int records, json_t *record)
{
    g_autoptr(GfRecordsEdit) edit = gf_records_edit(records, GF_DISK_RECORDS, FALSE, NULL);
    if (edit && !json_equal(edit->items, record) && json_object_update(edit->items, record) == 0)
        gf_records_save(edit, NULL);
}

/* Returns by how much the disk may change before the user needs another look; or GF_UNKNOWN. */
static gint64 measure(const Meter *meter, gint64 uid, User *user)
{
    GF_AUTOCLOSE int records = gf_records_open(uid, GF_RECORDS_SAME_GROUP, NULL);
    if (!user->record && !(user->record = gf_records_read(records, GF_DISK_RECORDS, NULL)))
        user->record = json_object();
    g_auto(Survey) survey = {meter,
                             gf_owner_read(records, uid, NULL),
                             json_object_get(user->record, "parts"),
                             json_object(),
                             json_object(),
                             g_ptr_array_new_with_free_func((GDestroyNotify)json_decref),
                             MAX(meter->limit / 1000, 1 << 20)};
    /* They have made nothing yet, and may at any moment. */
    if (!survey.owner)
        return survey.slack;
    if (!measure_parts(&survey, user->was_running || g_get_monotonic_time() >= user->rested))
        return GF_UNKNOWN;
    user->was_running = survey.running->len > 0;

    g_autoptr(json_t) image_records = gf_records_read(records, GF_IMAGE_RECORDS, NULL);
    gint64 images = gf_disk_of_images(image_records);
    gint64 used = images + gf_disk_sum(survey.parts, "bytes");
    gint64 ceiling = find_ceiling(&survey, user->record, images);
    g_autoptr(json_t) busy = json_object();
    g_autoptr(GPtrArray) writers = ceiling ? find_writers(&survey, busy) : g_ptr_array_new();
    g_autoptr(GPtrArray) grown = settle(&survey, busy);
    note_stopped(&survey, writers, gf_json_part(user->record, "stopped"));
    json_object_update_new(user->record,
                           json_pack("{s:I, s:I, s:O}", "limit", (json_int_t)meter->limit,
                                     "ceiling", (json_int_t)ceiling, "parts", survey.parts));
    store(records, user->record);

    gf_containers_end(writers);
    /* fallocate() can take the whole disk between two looks. */
    gboolean overshot = ceiling && used > ceiling;
    GF_FOREACH (const char, folder, grown)
        if (overshot)
            gf_usage_free_reserved(folder);
    if (writers->len > 0 || (overshot && grown->len > 0))
        return 0;
    return MAX(meter->limit - used, survey.slack);
}

/*
 * No user can have grown by more than the disk has, so one far from the limit costs no walk. Falls
 * count too, as they may bring a user below the limit again.
 */
static void look(const Meter *meter, gint64 uid, User *user)
{
    gint64 start = g_get_monotonic_time();
    if (start < user->not_before || (start < user->due_time && meter->changed < user->due_change))
        return;
    gint64 room = measure(meter, uid, user), end = g_get_monotonic_time();
    user->not_before = end + (room == GF_UNKNOWN ? RETRY_PAUSE : end - start);
    if (room == GF_UNKNOWN)
        return;
    user->rested = end + (end - start) * PAUSE_PER_COST;
    user->due_time = MAX(user->rested, end + (user->was_running ? G_TIME_SPAN_MINUTE : IDLE_PAUSE));
    user->due_change = meter->changed + room;
}

static void watch_disk(Meter *meter)
{
    struct statvfs disk;
    if (statvfs(meter->folder, &disk) != 0)
        return;
    gint64 used = (gint64)((disk.f_blocks - disk.f_bfree) * disk.f_frsize);
    gint64 used_by_inodes = disk.f_files > 0
                                ? (gint64)((disk.f_files - disk.f_ffree) *
                                           (disk.f_blocks * disk.f_frsize / disk.f_files))
                                : 0;
    meter->changed += ABS(used - meter->used) + ABS(used_by_inodes - meter->used_by_inodes);
    meter->used = used;
    meter->used_by_inodes = used_by_inodes;
}

static void tick(Meter *meter)
{
    g_autoptr(GPtrArray) uids = gf_records_list();
    if (uids->len == 0 ||
        (!meter->folder && !(meter->folder = gf_disk_folder(&meter->engine, NULL))) ||
        (meter->limit = gf_disk_limit(meter->settings, meter->folder, NULL)) == GF_UNKNOWN)
        return;
    watch_disk(meter);
    GF_FOREACH (const char, uid, uids) {
        if (!g_hash_table_contains(meter->users, uid))
            g_hash_table_insert(meter->users, g_strdup(uid), g_new0(User, 1));
        look(meter, gf_text_number(uid), g_hash_table_lookup(meter->users, uid));
    }
}

gboolean gf_meter_run(GError **error)
{
    pid_t parent = getppid();
    g_autoptr(GfGuardSettings) settings = gf_guard_settings_read();
    if (!settings || !settings->engine)
        return gf_fail(error, "users' use of the Docker engine's disk cannot be measured yet");
    /* The guard's account reads the records that root writes. */
    umask(022);
    Meter meter = {.settings = settings,
                   .engine = {settings->engine, -1, -1},
                   .users = g_hash_table_new(g_str_hash, g_str_equal)};
    /* A change of the file-system uid would clear a parent-death signal. */
    while (getppid() == parent) {
        tick(&meter);
        g_usleep(TICK);
    }
    _exit(EXIT_SUCCESS);
}
