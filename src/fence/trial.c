#include "fence/trial.h"

#include "base/text.h"
#include "fence/grants.h"
#include "fence/survey.h"
#include "fence/tables.h"
#include "host/cgroup-tree.h"
#include "host/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define REMOVAL_TRIES 500
#define REMOVAL_PAUSE (G_TIME_SPAN_SECOND / 50)

static const char *const names[] = {"granted", "denied"};

struct GfFenceTrial {
    char *folder;
    GfKernel *kernel;
};

static GPtrArray *list_members(const char *folder)
{
    g_autofree char *text = gf_root_read(folder, "/cgroup.procs");
    return gf_text_words(text, "\n");
}

static void remove_cgroup(const char *folder)
{
    for (int i = 0; i < REMOVAL_TRIES && rmdir(folder) != 0 && errno == EBUSY; i++) {
        g_autoptr(GPtrArray) pids = list_members(folder);
        GF_FOREACH (const char, pid, pids)
            if (gf_text_number(pid) > 0)
                kill((pid_t)gf_text_number(pid), SIGKILL);
        g_usleep(REMOVAL_PAUSE);
    }
}

void gf_fence_trial_free(GfFenceTrial *trial)
{
    if (!trial)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *folder = g_build_filename(trial->folder, names[i], NULL);
        remove_cgroup(folder);
    }
    remove_cgroup(trial->folder);
    gf_kernel_free(trial->kernel);
    g_free(trial->folder);
    g_free(trial);
}

/* In a container the path may be the host's, and name another cgroup or none. */
static char *find_own_cgroup(void)
{
    g_autofree char *text = gf_root_read("", "/proc/self/cgroup");
    g_autofree char *own = g_strdup_printf("%d", getpid());
    g_autoptr(GPtrArray) lines = gf_text_words(text, "\n");
    GF_FOREACH (const char, line, lines) {
        if (!g_str_has_prefix(line, "0::"))
            continue;
        g_autofree char *folder = g_strconcat(gf_cgroups_unified_mount(), strchr(line, '/'), NULL);
        g_autoptr(GPtrArray) pids = list_members(folder);
        if (gf_strings_contain(pids, own))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

static gboolean fill_maps(const GfKernel *kernel, __u64 root, const char *device, GError **error)
{
    g_autoptr(GfState) state = gf_record_new(&gf_state_type);
    state->settings = gf_record_new(&gf_settings_type);
    state->pid_namespace = gf_own_pid_namespace();
    gf_survey_machine(state);
    const GfCard *card = gf_cards_find(state->cards, device);
    if (!card)
        return gf_fail(error, "%s is no GPU", device);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    GfLedger ledger = {.state = state, .gpu_lists = none};
    g_autoptr(GHashTable) devices = gf_table_of_devices(&ledger);
    struct gf_config config = gf_config_of(&ledger, devices, GF_MODE_ENFORCE);
    config.unified_root = root;
    config.freezer_root = 0;

    gboolean is_filled = gf_kernel_put(kernel, GF_MAP_CONFIG, &(__u32){0}, &config);
    GHashTableIter each;
    gpointer key, value;
    for (g_hash_table_iter_init(&each, devices); g_hash_table_iter_next(&each, &key, &value);)
        is_filled &= gf_kernel_put(kernel, GF_MAP_DEVICES, g_bytes_get_data(key, NULL),
                                   g_bytes_get_data(value, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        struct gf_place place = gf_place_of(names[i]);
        struct gf_grant grant = {0};
        for (; i == 0 && grant.count < MIN(card->gates->len, GF_MAX_GRANT_DEVICES); grant.count++)
            grant.devices[grant.count] = gf_card_file_number(card->gates->pdata[grant.count]);
        is_filled &= gf_kernel_put(kernel, GF_MAP_GRANTS, &place, &grant);
    }
    return is_filled || gf_fail_errno(error, "cannot fill the fence's maps");
}

GfFenceTrial *gf_fence_trial_start(const char *device, GError **error)
{
    g_autofree char *own = find_own_cgroup();
    if (!own) {
        gf_fail(error, "the fence needs cgroup2, and this process's own is not mounted here");
        return NULL;
    }
    g_autofree char *folder = g_build_filename(own, "gpufence-trial-XXXXXX", NULL);
    if (!g_mkdtemp(folder)) {
        gf_fail_errno(error, "cannot make a cgroup for the fence");
        return NULL;
    }
    g_autoptr(GfFenceTrial) trial = g_new0(GfFenceTrial, 1);
    trial->folder = g_steal_pointer(&folder);
    GF_AUTOCLOSE int cgroup = open(trial->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (cgroup < 0 || fstat(cgroup, &status) != 0 || mkdirat(cgroup, names[0], 0700) != 0 ||
        mkdirat(cgroup, names[1], 0700) != 0) {
        gf_fail_errno(error, "cannot make a cgroup for the fence");
        return NULL;
    }
    trial->kernel = gf_kernel_load_into(cgroup, error);
    return trial->kernel && fill_maps(trial->kernel, status.st_ino, device, error)
               ? g_steal_pointer(&trial)
               : NULL;
}

const char *gf_fence_trial_folder(const GfFenceTrial *trial)
{
    return trial->folder;
}

guint gf_fence_trial_count_denials(const GfFenceTrial *trial)
{
    g_autoptr(GHashTable) sightings = gf_kernel_read(trial->kernel, GF_MAP_SIGHTINGS);
    guint denials = 0;
    GHashTableIter each;
    gpointer key, value;
    for (g_hash_table_iter_init(&each, sightings); g_hash_table_iter_next(&each, &key, &value);)
        if (((const struct gf_sighting *)g_bytes_get_data(key, NULL))->denied)
            denials += ((const struct gf_tally *)g_bytes_get_data(value, NULL))->count;
    return denials;
}
