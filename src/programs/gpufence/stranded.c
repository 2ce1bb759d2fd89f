#include "programs/gpufence/inquiry.h"

#include "policy/census.h"
#include "report/census.h"
#include "report/losses.h"
#include "slurm/sacct/sacct-use.h"

#define JOBS_AT_A_TIME 4096

/* Stranded GPUs count as a warning, as they do in check. */
static int find_status(const GfInquiry *inquiry, gboolean any)
{
    return any && inquiry->level <= GF_SEVERITY_WARNING ? GF_EXIT_FINDINGS : GF_EXIT_CLEAN;
}

static int print_now(const GfInquiry *inquiry, gboolean all, GError **error)
{
    g_autoptr(GfCensus) census = gf_census_take(inquiry->snapshots);
    gint64 unknown = census->gpus.by_state[GF_GPU_UNKNOWN];
    if (!census->has_nodes || (unknown > 0 && unknown == census->gpus.total)) {
        gf_fail(error, "%s",
                unknown ? GF_CENSUS_AMBIGUOUS : (const char *)census->caveats->pdata[0]);
        return GF_EXIT_TROUBLE;
    }
    if (gf_inquiry_gathers_use(inquiry))
        gf_sacct_ask_use(census);
    int status = find_status(inquiry, census->gpus.by_state[GF_GPU_STRANDED] > 0);
    if (inquiry->options.json)
        return gf_print_json(gf_census_json(census), status, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_census_text(out, census, all, gf_options_colour(&inquiry->options));
    return gf_print_text(out, status, error);
}

static int print_past(const GfInquiry *inquiry, gboolean all, GError **error)
{
    const GfLosses *losses = inquiry->losses;
    int status = find_status(inquiry, losses->stranded.all > 0);
    if (inquiry->options.json)
        return gf_print_json(gf_losses_json(losses), status, error);
    g_autoptr(GString) out = g_string_new(NULL);
    if (!all) {
        gf_losses_text(out, losses, gf_options_colour(&inquiry->options));
        return gf_print_text(out, status, error);
    }
    g_autoptr(GPtrArray) caveats = gf_losses_caveats(losses);
    gf_caveats_text(out, caveats);
    g_printerr("%s", out->str);
    for (guint first = 0; first <= losses->notable->len && status != GF_EXIT_TROUBLE;
         first += JOBS_AT_A_TIME) {
        gf_losses_list(g_string_truncate(out, 0), losses, first, JOBS_AT_A_TIME);
        status = gf_print_text(out, status, error);
    }
    return status;
}

int gf_command_stranded(char **arguments, GError **error)
{
    gboolean all = FALSE;
    const GOptionEntry own[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all,
         "List every node; or over time, every job that stranded GPUs or that a policy catches",
         NULL},
        {0},
    };
    g_auto(GfInquiry) inquiry = {.options = {.only_gpus = TRUE, .only_cluster = TRUE}};
    if (!gf_inquiry_parse(&inquiry, arguments,
                          "Counts the GPUs that sit idle because jobs took their node's CPUs, its "
                          "memory or all of it:\n"
                          "now, or with --since, over time. With paths, it reads saved output of "
                          "scontrol and sacct,\nslurm.conf and snapshots instead of asking Slurm.",
                          own, error) ||
        !gf_inquiry_collect(&inquiry, error))
        return GF_EXIT_TROUBLE;
    return inquiry.losses ? print_past(&inquiry, all, error) : print_now(&inquiry, all, error);
}
