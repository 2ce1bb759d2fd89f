#include "base/text.h"
#include "conf/hardware.h"
#include "conf/settings-file.h"
#include "conf/slurm/conf-reader.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "programs/gpufence/cli.h"
#include "programs/gpufence/trials.h"
#include "report/trials.h"
#include "slurm/controller.h"

#define DEFAULT_WAIT 60
#define CONTROLLER_TIMEOUT 10

static gboolean has_gpus(const GfNodeState *node)
{
    return node && gf_gres_count_in(node->gres, "gpu") > 0;
}

/* The GfNodeState of each that the list names. With no list, this node, or the only GPU node. */
static GPtrArray *choose_nodes(const GfSnapshot *snapshot, const char *list, GError **error)
{
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    const char *own = snapshot->machine->node;
    if (!list && has_gpus(gf_cluster_node(index, own)))
        list = own;
    if (!list || gf_text_list_has("all", list)) {
        GF_FOREACH (GfNodeState, node, snapshot->cluster->nodes)
            if (has_gpus(node))
                g_ptr_array_add(nodes, node);
        if (nodes->len == 0 || (!list && nodes->len > 1))
            gf_fail(error, nodes->len
                               ? "this is no GPU node; name some with --nodes, or --nodes all"
                               : "the controller shows no node with GPUs");
        return nodes->len == 1 || (list && nodes->len > 0) ? g_steal_pointer(&nodes) : NULL;
    }

    g_autoptr(GPtrArray) names = gf_hostlist_expand(list, error);
    for (guint i = 0; names && i < MAX(names->len, 1); i++) {
        const char *name = names->len ? names->pdata[i] : "";
        const GfNodeState *node = gf_cluster_node(index, name);
        if (!node) {
            gf_fail(error, "the controller knows no node called \"%s\"", name);
            return NULL;
        }
        g_ptr_array_add(nodes, (gpointer)node);
    }
    return names ? g_steal_pointer(&nodes) : NULL;
}

static int find_status(const GPtrArray *trials, GError **error)
{
    GfTrialResult worst = GF_TRIAL_OK;
    GF_FOREACH (const GfTrial, trial, trials)
        worst = MAX(worst, gf_trial_result(trial));
    if (worst != GF_TRIAL_NOT_RUN)
        return worst == GF_TRIAL_OK ? GF_EXIT_CLEAN : GF_EXIT_FINDINGS;
    gf_fail(error, "not every job ran, so the proof is incomplete; see --wait and --partition");
    return GF_EXIT_TROUBLE;
}

static int prove(const char *list, const GfTrialOptions *options, gboolean json, GError **error)
{
    g_autoptr(GfSnapshot) snapshot = gf_conf_read(NULL, NULL);
    gf_hardware_read(snapshot, NULL);
    snapshot->cluster = gf_controller_query(NULL, CONTROLLER_TIMEOUT, error);
    g_autoptr(GPtrArray) nodes = snapshot->cluster ? choose_nodes(snapshot, list, error) : NULL;
    if (!nodes)
        return GF_EXIT_TROUBLE;

    g_autoptr(GPtrArray) trials = gf_trials_run(nodes, options);
    g_autoptr(GString) out = g_string_new(NULL);
    if (!json)
        gf_trials_text(out, trials, gf_options_colour(&(GfOptions){0}));
    int status = json ? gf_print_json(gf_trials_json(trials), GF_EXIT_CLEAN, error)
                      : gf_print_text(out, GF_EXIT_CLEAN, error);
    return status == GF_EXIT_CLEAN ? find_status(trials, error) : status;
}

/* On one line, so that it stands out from whatever else the job prints. */
static int report_from_inside(GError **error)
{
    g_autoptr(GfSettings) settings = gf_settings_read_usual("", NULL);
    if (!settings)
        settings = gf_record_new(&gf_settings_type);
    g_autoptr(GfTrial) trial = gf_trial_observe(settings);
    g_autoptr(json_t) object = gf_record_to_json(&gf_trial_type, trial);
    g_autofree char *line = json_dumps(object, JSON_COMPACT);
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "\n%s\n", line);
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}

int gf_command_prove(char **arguments, GError **error)
{
    g_autofree char *nodes = NULL, *partition = NULL;
    g_auto(GStrv) extra = NULL;
    gboolean json = FALSE, inside = FALSE;
    int wait = DEFAULT_WAIT;
    const GOptionEntry entries[] = {
        {"nodes", 'w', 0, G_OPTION_ARG_STRING, &nodes, "These nodes, or all; else this one",
         "HOSTLIST"},
        {"partition", 'p', 0, G_OPTION_ARG_STRING, &partition, "Submit to this partition", "NAME"},
        {"wait", 0, 0, G_OPTION_ARG_INT, &wait,
         "Let each job queue this long (default " G_STRINGIFY(DEFAULT_WAIT) ")", "SECONDS"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {"inside", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &inside, NULL, NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &extra, NULL,
         "[-- SRUN-OPTION...]"},
        {0},
    };
    if (!gf_parse_arguments(
            arguments,
            "Submits small jobs that ask for no GPU, one, two and a shard, and tries\n"
            "every GPU from inside each. The nodes must have gpufence, or see this copy.",
            entries, NULL, error))
        return GF_EXIT_TROUBLE;
    if (wait < 1 || (extra && *extra[0] != '-')) {
        gf_fail(error, wait < 1 ? "--wait takes 1 second or more"
                                : "name nodes with --nodes, and put options for srun after --");
        return GF_EXIT_TROUBLE;
    }
    GfTrialOptions options = {(guint)wait, partition, (const char *const *)extra};
    return inside ? report_from_inside(error) : prove(nodes, &options, json, error);
}
