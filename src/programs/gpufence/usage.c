#include "programs/gpufence/inquiry.h"

#include "report/gpu-hours.h"

static int print_csv(const GfGpuHours *hours, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) caveats = gf_gpu_hours_caveats(hours);
    gf_caveats_text(out, caveats);
    g_printerr("%s", out->str);
    gf_gpu_hours_csv(g_string_truncate(out, 0), hours);
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}

int gf_command_usage(char **arguments, GError **error)
{
    gboolean all = FALSE, csv = FALSE;
    const GOptionEntry own[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "List every row, not the largest ten", NULL},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &csv, "Print every row as CSV, for a spreadsheet", NULL},
        {0},
    };
    g_auto(GfInquiry) inquiry = {.options = {.only_gpus = TRUE, .only_cluster = TRUE},
                                 .needs_history = TRUE,
                                 .wants_hours = TRUE};
    if (!gf_inquiry_parse(
            &inquiry, arguments,
            "Counts the GPU-hours that jobs were given, used, left idle and stranded, "
            "and how long jobs waited:\nby account, user, partition and model. It "
            "asks Slurm's accounting for the last 30 days. With\npaths, it reads "
            "saved output of sacct and scontrol instead.",
            own, error))
        return GF_EXIT_TROUBLE;
    if (csv && inquiry.options.json) {
        gf_fail(error, "--csv and --json exclude each other");
        return GF_EXIT_TROUBLE;
    }
    if (!gf_inquiry_collect(&inquiry, error))
        return GF_EXIT_TROUBLE;
    if (csv)
        return print_csv(inquiry.hours, error);
    if (inquiry.options.json)
        return gf_print_json(gf_gpu_hours_json(inquiry.hours), GF_EXIT_CLEAN, error);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_gpu_hours_text(out, inquiry.hours, all, gf_options_colour(&inquiry.options));
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}
