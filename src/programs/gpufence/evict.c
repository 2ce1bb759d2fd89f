#include "fence/evict.h"
#include "fence/job-processes.h"
#include "host/accounts.h"
#include "host/docker.h"
#include "policy/eviction.h"
#include "programs/gpufence/cli.h"
#include "report/evictions.h"

#include <unistd.h>

#define DEFAULT_GRACE 10
#define MAX_GRACE 3600

typedef struct {
    gboolean apply, force;
    int grace;
} Choices;

static gboolean parse(GfOptions *options, Choices *choices, char **arguments, GError **error)
{
    const GOptionEntry own[] = {
        {"apply", 0, 0, G_OPTION_ARG_NONE, &choices->apply, "End them: SIGTERM, and later SIGKILL",
         NULL},
        {"force", 0, 0, G_OPTION_ARG_NONE, &choices->force,
         "Also those whose use is unknown, and root's", NULL},
        {"grace", 0, 0, G_OPTION_ARG_INT, &choices->grace,
         "Wait this long before SIGKILL (default " G_STRINGIFY(DEFAULT_GRACE) ")", "SECONDS"},
        {0},
    };
    if (!gf_options_parse(options, arguments,
                          "Lists the processes and containers that hold this node's GPUs with no "
                          "right to them.\nIt changes nothing without --apply.",
                          own, error))
        return FALSE;
    if (choices->grace < 0 || choices->grace > MAX_GRACE)
        return gf_fail(error, "--grace takes from 0 to %d seconds", MAX_GRACE);
    if (choices->apply && (options->paths || options->root || options->release))
        return gf_fail(error, "--apply acts on this node as it is, so it takes no path, --sysroot "
                              "or --slurm-version");
    if (choices->apply && geteuid() != 0)
        return gf_fail(error, "only root may use --apply");
    return !choices->apply || gf_job_processes_can_signal(error);
}

/* `root` is NULL for a saved snapshot, whose machine is not at hand. */
static gint64 find_starter(const GfProcess *process, gconstpointer root)
{
    return root ? gf_docker_container_starter(root, process->container, process->pid) : GF_UNKNOWN;
}

static GPtrArray *plan(const GfOptions *options, const GfNodeView *view, gboolean force)
{
    const char *root = options->root || options->paths ? options->root : "";
    GPtrArray *evictions = gf_evictions_plan(view, force, find_starter, root);
    g_autoptr(GfAccounts) accounts = root ? gf_accounts_new(root) : NULL;
    GF_FOREACH (GfEviction, eviction, evictions)
        if (eviction->starter != GF_UNKNOWN)
            eviction->starter_name = g_strdup(gf_accounts_user(accounts, eviction->starter));
    return evictions;
}

int gf_command_evict(char **arguments, GError **error)
{
    g_auto(GfOptions) options = {.only_gpus = TRUE};
    Choices choices = {.grace = DEFAULT_GRACE};
    g_autoptr(GPtrArray) snapshots =
        parse(&options, &choices, arguments, error) ? gf_options_collect(&options, error) : NULL;
    if (!snapshots)
        return GF_EXIT_TROUBLE;
    const GfSnapshot *snapshot = snapshots->pdata[0];
    if (snapshots->len > 1 || !snapshot->machine) {
        gf_fail(error, "evict looks at one node: give it no path, one snapshot, or --sysroot");
        return GF_EXIT_TROUBLE;
    }

    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
    g_autoptr(GfNodeView) view = gf_node_view_new(snapshot, index);
    if (choices.apply && view->owners_doubt) {
        gf_fail(error, "nothing was ended, as it is not certain whose each GPU is: %s",
                view->owners_doubt);
        return GF_EXIT_TROUBLE;
    }
    g_autoptr(GPtrArray) evictions = plan(&options, view, choices.force);
    if (choices.apply)
        gf_evictions_apply(evictions, (guint)choices.grace, snapshot->machine->fence != NULL);

    int status = gf_evictions_remain(evictions) ? GF_EXIT_FINDINGS : GF_EXIT_CLEAN;
    if (options.json)
        return gf_print_json(gf_evictions_json(view, evictions, choices.apply), status, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_evictions_text(out, view, evictions, gf_options_colour(&options));
    return gf_print_text(out, status, error);
}
