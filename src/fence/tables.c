#include "fence/tables.h"

#include "base/base.h"
#include "base/text.h"
#include "fence/grants.h"
#include "fence/survey.h"
#include "host/cgroup-tree.h"
#include "host/docker.h"
#include "host/file.h"
#include "model/node/expected.h"

#include <sys/stat.h>

#define NVIDIA_LAST_GPU 247 /* the control and modeset devices come after */
#define FIRST_MIG_CAPABILITY 3
#define LAST_MIG_CAPABILITY 4322 /* IMEX's comes after */
#define DRM_MAJOR 226
#define FIRST_RENDER_NODE 128
#define LAST_RENDER_NODE 191

G_STATIC_ASSERT(GF_LISTED_CGROUP_DEPTH == GF_PLACE_DEPTH);
G_STATIC_ASSERT((int)GF_MODE_AUDIT == GF_WIRE_AUDIT && (int)GF_MODE_ENFORCE == GF_WIRE_ENFORCE);

static const __u32 present = 1;

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                 (GDestroyNotify)g_bytes_unref);
}

#define PUT(table, key, value)                                                                     \
    g_hash_table_insert(table, g_bytes_new(&(key), sizeof(key)),                                   \
                        g_bytes_new(&(value), sizeof(value)))

static void put_card_files(GHashTable *table, const GfLedger *ledger, const GPtrArray *gates,
                           __u32 kind)
{
    GF_FOREACH (const GfCardFile, card_file, gates) {
        __u32 number = gf_card_file_number(card_file);
        __u32 value =
            card_file->is_drm && !ledger->state->settings->nvidia_drm ? GF_DEVICE_OPEN : kind;
        if (number)
            PUT(table, number, value);
    }
}

static gboolean is_set_aside(const GfLedger *ledger, const GfCard *card)
{
    const GfSettings *settings = ledger->state->settings;
    GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists)
        if (gf_settings_sets_gpu_aside(settings, gpu_list->node, card->gpu))
            return TRUE;
    /* A display starts before slurmd has said what the node is called. */
    g_autofree char *host = g_strndup(g_get_host_name(), strcspn(g_get_host_name(), "."));
    return ledger->gpu_lists->len == 0 && gf_settings_sets_gpu_aside(settings, host, card->gpu);
}

GHashTable *gf_table_of_devices(const GfLedger *ledger)
{
    GHashTable *table = table_new();
    g_autoptr(GPtrArray) cards = g_ptr_array_new();
    g_ptr_array_extend(cards, ledger->state->cards, NULL, NULL);
    gboolean is_known = ledger->gpu_lists->len > 0;
    GF_FOREACH (const GfGpuList, gpu_list, ledger->gpu_lists) {
        g_ptr_array_extend(cards, gpu_list->cards, NULL, NULL);
        is_known &= !gpu_list->doubt;
    }

    /* Cards share files, and each pass overrides the one before. */
    put_card_files(table, ledger, ledger->state->others, GF_DEVICE_OPEN);
    GF_FOREACH (const GfCard, card, cards)
        if (!card->managed)
            put_card_files(table, ledger, card->gates,
                           is_known ? GF_DEVICE_UNMANAGED : GF_DEVICE_MANAGED);
    for (guint i = 0; i < cards->len && ledger->state->settings->set_aside->len > 0; i++)
        if (is_set_aside(ledger, cards->pdata[i]))
            put_card_files(table, ledger, ((const GfCard *)cards->pdata[i])->gates,
                           GF_DEVICE_SET_ASIDE);
    GF_FOREACH (const GfCard, card, cards)
        if (card->managed && (is_known || !is_set_aside(ledger, card)))
            put_card_files(table, ledger, card->gates, GF_DEVICE_MANAGED);
    return table;
}

GHashTable *gf_table_of_owners(const GfLedger *ledger)
{
    GHashTable *table = table_new();
    GF_FOREACH (const GfEntry, entry, ledger->entries) {
        g_autoptr(GArray) owners = gf_owners_of(entry);
        for (guint i = 0; i < owners->len; i++)
            PUT(table, g_array_index(owners, struct gf_owner, i), present);
    }
    return table;
}

GHashTable *gf_table_of_programs(G_GNUC_UNUSED const GfLedger *ledger)
{
    GHashTable *table = table_new();
    for (const GfProgram *program = gf_programs; program->name; program++) {
        struct gf_command command = {0};
        g_strlcpy(command.name, program->name, sizeof command.name);
        __u32 flags = (program->where & GF_IN_CONTAINER ? GF_PROGRAM_IN_CONTAINER : 0) |
                      (program->where & GF_IN_JOB_AS_ROOT ? GF_PROGRAM_IN_JOB_AS_ROOT : 0) |
                      (program->where & GF_FORKS_HELPERS ? GF_PROGRAM_FORKS_HELPERS : 0) |
                      (program->where & GF_COMPUTES_FOR_JOBS ? GF_PROGRAM_FORKS_SERVERS : 0);
        PUT(table, command, flags);
    }
    return table;
}

GHashTable *gf_table_of_users(const GfLedger *ledger)
{
    GHashTable *table = table_new();
    GF_FOREACH (const char, text, ledger->state->uids) {
        __u32 uid = (__u32)gf_text_number(text);
        PUT(table, uid, present);
    }
    return table;
}

static G_GNUC_PRINTF(2, 3) void put_place(GHashTable *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct gf_place place = gf_place_of(path);
    PUT(table, place, present);
}

/* An instance of a template is in a slice named after it, with its dashes escaped. */
static void put_unit(GHashTable *table, const char *unit)
{
    put_place(table, "system.slice/%s", unit);
    g_autoptr(GString) template = g_string_new_len(unit, (gssize)strcspn(unit, "@"));
    g_string_replace(template, "-", "\\x2d", 0);
    if (strchr(unit, '@'))
        put_place(table, "system.slice/system-%s.slice/%s", template->str, unit);
}

static void put_containers(GHashTable *table, const GPtrArray *names)
{
    g_autofree char *folder = gf_docker_containers_folder("");
    g_autoptr(GPtrArray) ids = gf_file_list(folder);
    GF_FOREACH (const char, id, ids) {
        g_autofree char *name = gf_docker_container_name("", id);
        if (gf_strings_contain(names, name)) {
            put_place(table, "docker/%s", id);
            put_place(table, "system.slice/docker-%s.scope", id);
        }
    }
}

GHashTable *gf_table_of_places(const GfLedger *ledger)
{
    const GfSettings *settings = ledger->state->settings;
    GHashTable *table = table_new();
    GF_FOREACH (const char, cgroup, settings->expected_cgroups)
        put_place(table, "%s", cgroup);
    GF_FOREACH (const char, unit, settings->expected_units)
        put_unit(table, unit);
    if (settings->expected_containers->len > 0)
        put_containers(table, settings->expected_containers);
    return table;
}

static __u64 inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* 0 if the driver is not loaded. */
static __u32 find_capabilities_major(void)
{
    g_autofree char *text = gf_root_read("", "/proc/devices");
    g_autoptr(GPtrArray) lines = gf_text_words(text, "\n");
    GF_FOREACH (char, line, lines) {
        gint64 major = gf_text_number_between(g_strchug(line), "", " nvidia-caps");
        if (major != GF_UNKNOWN && major < GF_MAX_MAJORS)
            return (__u32)major;
    }
    return 0;
}

static void close_range_of(struct gf_config *config, int range, __u32 major, __u32 first,
                           __u32 last)
{
    config->closed[range].first = major << GF_DEVICE_MINOR_BITS | first;
    config->closed[range].last = major << GF_DEVICE_MINOR_BITS | last;
    config->majors[major] = major != 0;
}

gint64 gf_own_pid_namespace(void)
{
    return (gint64)inode_of("/proc/self/ns/pid");
}

struct gf_config gf_config_of(const GfLedger *ledger, GHashTable *devices, GfMode mode)
{
    struct gf_config config = {
        .unified_root = inode_of(gf_cgroups_unified_mount()),
        .freezer_root = gf_cgroups_are_legacy() ? inode_of(gf_cgroups_job_mount()) : 0,
        .mode = mode,
        .pid_namespace = (__u32)ledger->state->pid_namespace,
        .own_gpus = (__u32)ledger->state->settings->own_gpus,
    };
    close_range_of(&config, 0, GF_NVIDIA_MAJOR, 0, NVIDIA_LAST_GPU);
    close_range_of(&config, 1, DRM_MAJOR, FIRST_RENDER_NODE, LAST_RENDER_NODE);
    close_range_of(&config, 2, find_capabilities_major(), FIRST_MIG_CAPABILITY,
                   LAST_MIG_CAPABILITY);

    g_autoptr(GList) numbers = g_hash_table_get_keys(devices);
    for (const GList *item = numbers; item; item = item->next) {
        __u32 major = *(const __u32 *)g_bytes_get_data(item->data, NULL) >> GF_DEVICE_MINOR_BITS;
        config.majors[major % GF_MAX_MAJORS] = TRUE;
    }
    return config;
}
