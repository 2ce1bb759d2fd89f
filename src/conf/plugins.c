#include "conf/plugins.h"

#include "base/text.h"
#include "conf/plugstack.h"
#include "host/file.h"
#include "host/host.h"
#include "host/plugin-release.h"
#include "model/effective.h"

#include <string.h>

/* Every Slurm has it, so it tells which release a restart would run. */
#define STOCK_PLUGIN "gpu_generic.so"

void gf_plugins_list_controllers(const GfConfig *config, GPtrArray *hosts)
{
    GF_FOREACH (const GfStatement, statement, config->files[GF_ROLE_SLURM].statements) {
        for (const GfPair *pair = statement->pairs; pair < statement->pairs + statement->pair_count;
             pair++) {
            if (!gf_text_list_has("SlurmctldHost,ControlMachine,BackupController", pair->key))
                continue;
            g_autoptr(GPtrArray) items = gf_text_words(pair->value, ",");
            GF_FOREACH (char, item, items) {
                item[strcspn(item, "(")] = '\0';
                gf_strings_add_once(hosts, item);
            }
        }
    }
}

static gboolean is_this_host(const char *host, const char *own)
{
    size_t length = strcspn(own, ".");
    return g_str_equal(host, "localhost") ||
           (strcspn(host, ".") == length && strncmp(host, own, length) == 0);
}

gboolean gf_plugins_is_controller(const GfConfig *config, const char *own)
{
    g_autoptr(GPtrArray) hosts = gf_strings_new();
    gf_plugins_list_controllers(config, hosts);
    GF_FOREACH (const char, host, hosts)
        if (is_this_host(host, own))
            return TRUE;
    return FALSE;
}

gboolean gf_plugins_is_whole_cluster(const GfConfig *config, const char *own)
{
    g_autoptr(GPtrArray) hosts = gf_strings_new();
    gf_plugins_list_controllers(config, hosts);
    gboolean is_alone = config->has_all_nodes && hosts->len > 0 &&
                        !gf_config_find(config, GF_ROLE_SLURM, "MaxNodeCount");
    GF_FOREACH (const char, host, hosts)
        is_alone &= is_this_host(host, own);
    GF_FOREACH (const GfNode, node, config->nodes)
        is_alone &= is_this_host(node->hostname, own);
    return is_alone;
}

GPtrArray *gf_plugins_folders(const GfSnapshot *snapshot)
{
    const char *path = gf_pair_value(gf_config_find(snapshot->config, GF_ROLE_SLURM, "PluginDir"));
    if (!path && snapshot->machine && snapshot->machine->host)
        path = snapshot->machine->host->plugin_dir;
    return gf_text_words(path, ":");
}

char *gf_plugins_find(const GfSnapshot *snapshot, const char *root, const char *name)
{
    g_autoptr(GPtrArray) folders = gf_plugins_folders(snapshot);
    GF_FOREACH (const char, folder, folders) {
        g_autofree char *path = gf_root_path(root, "%s/%s", folder, name);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static char *name_release(GfRelease release)
{
    g_autofree char *series = gf_release_series(release);
    return g_strdup_printf("%s.%u", series, release % 100);
}

char *gf_plugins_misfit(const GfSnapshot *snapshot, const char *root, const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_strdup_printf("%s is not there", path);
    GfRelease built_for = gf_plugin_release(path);
    if (built_for == GF_RELEASE_UNKNOWN)
        return g_strdup_printf("%s cannot be read as a Slurm plugin", path);

    g_autofree char *stock = gf_plugins_find(snapshot, root, STOCK_PLUGIN);
    GfRelease installed = stock ? gf_plugin_release(stock) : gf_release_parse(snapshot->release);
    gboolean fits_series = g_str_has_suffix(path, GF_SPANK_PLUGIN) || gf_plugin_fails_open(path);
    GfRelease grain = fits_series ? GF_RELEASE(0, 1, 0) : 1;
    if (installed == GF_RELEASE_UNKNOWN || installed / grain == built_for / grain)
        return NULL;
    g_autofree char *ours = name_release(built_for), *theirs = name_release(installed);
    return g_strdup_printf("%s was built for Slurm %s, and %s is installed", path, ours, theirs);
}

/* Takes `cause`, which is NULL if there is no fault. */
static void add_fault(GPtrArray *faults, GfPluginHarm harm, const char *place, char *cause)
{
    if (!cause)
        return;
    GfPluginFault *fault = gf_record_append(faults, &gf_plugin_fault_type);
    *fault = (GfPluginFault){harm, g_strdup(place), cause};
}

static void check_folders(const GfSnapshot *snapshot, GPtrArray *faults)
{
    const GfPair *pair = gf_config_find(snapshot->config, GF_ROLE_SLURM, "PluginDir");
    g_autofree char *place = pair ? gf_span_location(pair->span) : NULL;
    g_autoptr(GPtrArray) folders = gf_text_words(gf_pair_value(pair), ":");
    GF_FOREACH (const char, folder, folders)
        if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
            add_fault(faults, GF_HARM_STOPS_ALL, place, g_strdup_printf("%s is not there", folder));
}

/* Slurm passes over a file that does not fit, and tries the next folder. */
static char *search_misfit(const GfSnapshot *snapshot, const char *name)
{
    g_autoptr(GPtrArray) folders = gf_plugins_folders(snapshot);
    g_autofree char *misfit = NULL;
    GF_FOREACH (const char, folder, folders) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        gf_replace(&misfit, gf_plugins_misfit(snapshot, "", path));
        if (!misfit)
            return NULL;
    }
    if (misfit || folders->len == 0)
        return g_steal_pointer(&misfit);
    g_autofree char *list = gf_strings_join(folders, ":");
    return g_strdup_printf("there is no %s in %s", name, list);
}

static void check_spank(const GfSnapshot *snapshot, GPtrArray *faults)
{
    g_autoptr(GfPlugstack) stack = gf_plugstack_read(snapshot, "");
    GF_FOREACH (const GfStackLine, line, stack->lines) {
        if (line->kind != GF_STACK_OPTIONAL && line->kind != GF_STACK_REQUIRED)
            continue;
        g_autofree char *place = g_strdup_printf("%s:%u", line->file, line->number);
        add_fault(faults, line->kind == GF_STACK_REQUIRED ? GF_HARM_STOPS_JOBS : GF_HARM_UNFENCES,
                  place,
                  g_path_is_absolute(line->target) ? gf_plugins_misfit(snapshot, "", line->target)
                                                   : search_misfit(snapshot, line->target));
    }
}

void gf_plugins_list_faults(const GfSnapshot *snapshot, GPtrArray *faults)
{
    const GfConfig *config = snapshot->config;
    if (!config->files[GF_ROLE_SLURM].source)
        return;
    check_folders(snapshot, faults);
    check_spank(snapshot, faults);
    if (gf_effective_has_our_submit_plugin(config) &&
        gf_plugins_is_controller(config, g_get_host_name())) {
        g_autofree char *place =
            gf_span_location(gf_config_find(config, GF_ROLE_SLURM, "JobSubmitPlugins")->span);
        g_autofree char *plugin = gf_plugins_find(snapshot, "", GF_SUBMIT_PLUGIN);
        gboolean fails_open = plugin && gf_plugin_fails_open(plugin);
        add_fault(faults, fails_open ? GF_HARM_LIFTS_POLICY : GF_HARM_STOPS_CONTROLLER, place,
                  search_misfit(snapshot, GF_SUBMIT_PLUGIN));
    }
}
