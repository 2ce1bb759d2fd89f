#include "programs/gpufence/cli.h"

#include "base/text.h"
#include "collect/collect.h"
#include "conf/settings-file.h"
#include "conf/slurm/conf-reader.h"
#include "model/effective.h"
#include "policy/ruling.h"
#include "report/ruling.h"
#include "slurm/sbatch.h"

#define CONTROLLER_TIMEOUT 3
#define SUMMARY                                                                                    \
    "gpufence policy try [OPTION...] -- SBATCH-OPTIONS [SCRIPT]\n\n"                               \
    "Says what the submit policy would make of a job, from Slurm's files and gpufence.conf.\n"     \
    "Nothing is submitted. Exit status: 0 accepted, 1 refused, 2 could not run."

/* From the controller; or with --slurm-conf, from the output that is saved beside the files. */
static GfSnapshot *read_with_dynamic_nodes(const char *conf, GError **error)
{
    GfCollectOptions request = {.paths = conf ? (const char *[]){conf, NULL} : NULL,
                                .timeout = CONTROLLER_TIMEOUT,
                                .only_cluster = TRUE};
    g_autoptr(GPtrArray) snapshots = gf_collect(&request, error);
    if (!snapshots)
        return NULL;
    GfSnapshot *snapshot = g_ptr_array_steal_index(snapshots, 0);
    if (!snapshot->cluster || !snapshot->cluster->has_nodes) {
        g_autofree char *why = gf_text_printable(
            snapshot->controller_failure
                ? snapshot->controller_failure
                : "save `scontrol show node` beside slurm.conf, and name their folder");
        g_printerr("gpufence: dynamic nodes are left out: %s\n", why);
    }
    return snapshot;
}

static GfSnapshot *read_site(const char *conf, char *settings, GError **error)
{
    g_autofree char *path = conf && g_file_test(conf, G_FILE_TEST_IS_DIR)
                                ? g_build_filename(conf, "slurm.conf", NULL)
                                : g_strdup(conf);
    if (!path && !gf_conf_locate("", &path, error))
        return NULL;
    g_autoptr(GfSnapshot) snapshot = gf_conf_read(path, NULL);
    if (!snapshot->config->has_all_nodes) {
        gf_fail(
            error,
            "not all of %s can be read; `gpufence check` says why, and --slurm-conf names another",
            path ? path : "slurm.conf");
        return NULL;
    }
    if (gf_effective_allows_dynamic(snapshot->config)) {
        gf_snapshot_free(snapshot);
        if (!(snapshot = read_with_dynamic_nodes(conf, error)))
            return NULL;
    }
    g_clear_pointer(&snapshot->settings, gf_settings_free);
    snapshot->settings = gf_options_settings(&(GfOptions){.settings = settings}, error);
    return snapshot->settings ? g_steal_pointer(&snapshot) : NULL;
}

static int print_rulings(const GfSnapshot *snapshot, const GfSbatch *sbatch, const char *user,
                         gboolean json, GError **error)
{
    g_autoptr(GfSite) site = gf_site_new(snapshot);
    g_autoptr(GPtrArray) rulings = g_ptr_array_new_with_free_func((GDestroyNotify)gf_ruling_free);
    GF_FOREACH (GfJobRequest, request, sbatch->components) {
        request->submitter.user = user;
        g_ptr_array_add(rulings, gf_ruling_judge(site, request));
    }
    int status = gf_rulings_outcome(rulings) == GF_RULING_REFUSE ? GF_EXIT_FINDINGS : GF_EXIT_CLEAN;
    if (json)
        return gf_print_json(gf_report_rulings_json(rulings), status, error);
    g_autoptr(GString) text = gf_report_rulings(rulings);
    return gf_print_text(text, status, error);
}

int gf_command_policy(char **arguments, GError **error)
{
    g_autofree char *conf = NULL, *settings = NULL, *user = NULL;
    g_auto(GStrv) words = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &settings, "Read FILE for " GF_SETTINGS_PATH,
         "FILE"},
        {"slurm-conf", 0, 0, G_OPTION_ARG_FILENAME, &conf, "Read FILE for slurm.conf", "FILE"},
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &user, "Judge the job as NAME's", "NAME"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words, NULL, NULL},
        {0},
    };
    if (!gf_parse_arguments(arguments, SUMMARY, entries, NULL, error)) {
        if (g_error_matches(*error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION))
            g_prefix_error(error, "sbatch's options go after --: ");
        return GF_EXIT_TROUBLE;
    }
    if (!words || !g_str_equal(words[0], "try")) {
        gf_fail(error, "expected `gpufence policy try -- SBATCH-OPTIONS`");
        return GF_EXIT_TROUBLE;
    }
    g_autoptr(GfSbatch) sbatch = gf_sbatch_read(words + 1, error);
    g_autoptr(GfSnapshot) snapshot = sbatch ? read_site(conf, settings, error) : NULL;
    return snapshot ? print_rulings(snapshot, sbatch, user ? user : g_get_user_name(), json, error)
                    : GF_EXIT_TROUBLE;
}
