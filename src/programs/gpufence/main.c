#include "programs/gpufence/cli.h"

#include "base/text.h"

#include <locale.h>
#include <stdio.h>

typedef struct {
    const char *name;
    int (*run)(char **arguments, GError **error);
    const char *summary;
} Command;

static const Command commands[] = {
    {"check", gf_command_check, "audit this cluster and node, or saved files"},
    {"who", gf_command_who, "list this node's GPUs, whom Slurm gave them to, and who holds them"},
    {"top", gf_command_top, "show every GPU of the cluster: who has it, and what is free"},
    {"why", gf_command_why, "say why a job waits, and what would fit now"},
    {"explain", gf_command_explain, "tell the long story of a rule, or list the rules"},
    {"snapshot", gf_command_snapshot, "print everything that check sees, as JSON"},
    {"fence", gf_command_fence, "keep each GPU to its job: enforce, audit, off, status or log"},
    {"evict", gf_command_evict, "list, or end, what uses this node's GPUs with no right to them"},
    {"prove", gf_command_prove,
     "run small jobs, and compare the GPUs they get with those they reach"},
    {"stranded", gf_command_stranded, "count idle GPUs that no job can get, now or over time"},
    {"usage", gf_command_usage, "count the GPU-hours that jobs were given, and how many they used"},
    {"report", gf_command_report, "print one HTML page with the findings and a map of the GPUs"},
    {"health", gf_command_health, "check this node for Slurm's HealthCheckProgram or NHC"},
    {"policy", gf_command_policy, "try: say what the submit policy would make of a job"},
    {"setup", gf_command_setup, "print, apply or remove gpufence's lines in Slurm's files"},
};

static int print_help(GError **error)
{
    g_autoptr(GString) help = g_string_new(
        "Usage: gpufence COMMAND [OPTION...]\n\n"
        "Finds where the GPUs of a Slurm cluster leak or sit idle, and stops the leaks.\n\n");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        g_string_append_printf(help, "  %-9s %s\n", commands[i].name, commands[i].summary);
    g_string_append(help, "\n`gpufence COMMAND --help` lists a command's options.\n"
                          "Exit status: 0 no findings, 1 findings, 2 could not run.\n");
    return gf_print_text(help, GF_EXIT_CLEAN, error);
}

static int dispatch(char **arguments, GError **error)
{
    const char *name = arguments[0];
    if (!name) {
        gf_fail(error, "name a command, such as `gpufence check`; `gpufence --help` lists them");
        return GF_EXIT_TROUBLE;
    }
    if (gf_text_list_has("--help,-h,help", name))
        return print_help(error);
    if (g_str_equal(name, "--version")) {
        g_autoptr(GString) version = g_string_new("gpufence " GF_VERSION "\n");
        return gf_print_text(version, GF_EXIT_CLEAN, error);
    }

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(name, commands[i].name)) {
            g_autofree char *program = g_strconcat("gpufence ", name, NULL);
            g_set_prgname(program);
            return commands[i].run(arguments, error);
        }
        g_ptr_array_add(names, (gpointer)commands[i].name);
    }
    gf_fail(error, "unknown command %s; the nearest is %s", name, gf_text_nearest(name, names));
    return GF_EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
    /* Only character widths follow the locale: numbers and messages stay the same everywhere. */
    (void)setlocale(LC_CTYPE, "");
    g_autoptr(GError) error = NULL;
    int status = dispatch(argv + (argc > 0), &error);
    if (error) {
        g_autofree char *message = gf_text_printable(error->message);
        (void)fprintf(stderr, "gpufence: %s\n", message);
    }
    return status;
}
