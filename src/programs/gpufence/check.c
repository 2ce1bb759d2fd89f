#include "programs/gpufence/cli.h"

#include "audit/audit.h"
#include "base/moment.h"
#include "base/text.h"
#include "ledger/types/event.h"
#include "model/answer.h"
#include "policy/census.h"
#include "programs/gpufence/verdict.h"
#include "report/metrics.h"
#include "report/patch.h"
#include "report/report.h"

#include <stdlib.h>

#define MAX_PATCH_ROUNDS 12

typedef struct {
    GfOptions options;
    char *fail_on, *format, *output, *answer;
    gboolean diff, this_node, metrics;
    GfSeverity level;
} Choices;

static void choices_clear(Choices *choices)
{
    gf_options_clear(&choices->options);
    g_free(choices->fail_on);
    g_free(choices->format);
    g_free(choices->output);
    g_free(choices->answer);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Choices, choices_clear)

static gboolean validate(Choices *choices, GError **error)
{
    GfOptions *options = &choices->options;
    if (choices->format && !gf_text_list_has("text,json,prometheus", choices->format))
        return gf_fail(error, "--format takes text, json or prometheus");
    if (choices->format && options->json && !gf_text_list_has("json", choices->format))
        return gf_fail(error, "--format and --json exclude each other");
    options->json |= choices->format && gf_text_list_has("json", choices->format);
    choices->metrics = choices->format && gf_text_list_has("prometheus", choices->format);
    if (choices->diff && (options->json || choices->metrics))
        return gf_fail(error, "--diff and %s exclude each other",
                       options->json ? "--json" : "--format");
    if (choices->output && !choices->metrics)
        return gf_fail(error, "--output is for --format prometheus");
    if (options->nodes && (choices->diff || choices->this_node))
        return gf_fail(error, "--nodes takes no paths, --sysroot, --diff or --this-node");
    if (choices->this_node && (choices->diff || (options->paths && !options->root)))
        return gf_fail(error, "--this-node takes no --diff, and paths only with --sysroot");
    return gf_parse_level(choices->fail_on, &choices->level, error);
}

static gboolean parse_choices(Choices *choices, char **arguments, GError **error)
{
    const GOptionEntry own[] = {
        {"fail-on", 0, 0, G_OPTION_ARG_STRING, &choices->fail_on,
         "Exit with 1 from error (the default), warning or note up", "LEVEL"},
        {"diff", 0, 0, G_OPTION_ARG_NONE, &choices->diff,
         "Print those findings' fixes as a patch for patch -p1", NULL},
        {"this-node", 0, 0, G_OPTION_ARG_NONE, &choices->this_node, "Say nothing of other nodes",
         NULL},
        {"format", 0, 0, G_OPTION_ARG_STRING, &choices->format, "text, json or prometheus",
         "FORMAT"},
        {"output", 0, 0, G_OPTION_ARG_FILENAME, &choices->output,
         "Write the metrics to FILE, atomically", "FILE"},
        /* What --nodes runs on each node, with the digests of the files that it has already. */
        {"answer", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_STRING, &choices->answer, NULL, NULL},
        {0},
    };
    return gf_options_parse(
               &choices->options, arguments,
               "Audits this cluster and node. With paths, audits those instead: "
               "Slurm's files or their\nfolder, saved output of scontrol, or snapshots.",
               own, error) &&
           validate(choices, error);
}

static int print_answer(const GfSnapshot *snapshot, const char *known, GError **error)
{
    g_autoptr(json_t) answer = gf_answer_to_json(snapshot, known);
    char *line = json_dumps(answer, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_autoptr(GString) out = g_string_new(NULL);
    /* A login script's output may have no line end. */
    g_string_printf(out, "\n%s\n", line);
    free(line);
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}

/* Changes the snapshots' files, after which `audit` points into texts that have gone. */
static void append_patch(GString *out, const GPtrArray *snapshots, const GfAudit *audit,
                         GfSeverity level)
{
    g_autoptr(GfPatch) patch = gf_patch_new(level);
    g_autoptr(GfAudit) later = NULL;
    for (int round = 0; round < MAX_PATCH_ROUNDS && gf_patch_add_round(patch, audit, snapshots);
         round++) {
        gf_audit_free(later);
        audit = later = gf_audit_run(snapshots, (GfAuditPlan){FALSE, TRUE});
    }
    gf_patch_write(out, patch, audit, snapshots->pdata[0]);
}

static int print_audit(const Choices *choices, const GPtrArray *snapshots, const GfAudit *audit,
                       GError **error)
{
    const GfSnapshot *first = snapshots->pdata[0];
    int status = gf_audit_status(audit, choices->level);
    if (choices->options.json)
        return gf_print_json(gf_report_json(audit), status, error);

    g_autoptr(GString) out = g_string_new(NULL);
    if (choices->metrics) {
        g_autoptr(GfCensus) census = gf_census_take(snapshots);
        gf_report_metrics(out, audit, census, snapshots,
                          choices->this_node ? first->machine->node : NULL, gf_now());
    } else if (choices->diff) {
        append_patch(out, snapshots, audit, choices->level);
    } else {
        gf_report_text(out, audit, gf_options_colour(&choices->options));
    }
    return choices->output ? gf_print_to_file(out, choices->output, status, error)
                           : gf_print_text(out, status, error);
}

int gf_command_check(char **arguments, GError **error)
{
    g_auto(Choices) choices = {.options.takes_nodes = TRUE};
    if (!parse_choices(&choices, arguments, error))
        return GF_EXIT_TROUBLE;
    choices.options.asking = choices.answer ? GF_ASK_NOTHING : GF_ASK_ALL;
    choices.options.unparsed = !choices.metrics;

    g_autoptr(GPtrArray) snapshots = gf_options_collect(&choices.options, error);
    const GfSnapshot *first = snapshots ? snapshots->pdata[0] : NULL;
    if (!first || !gf_has_subject(first, error))
        return GF_EXIT_TROUBLE;
    if (choices.answer)
        return print_answer(first, choices.answer, error);

    GfAuditPlan plan = {choices.this_node, choices.diff};
    g_autoptr(GfAudit) audit = gf_audit_run(snapshots, plan);
    int status = print_audit(&choices, snapshots, audit, error);
    if (status == GF_EXIT_TROUBLE || !choices.options.nodes || audit->answered > 0)
        return status;
    gf_fail(error, "no node could be checked");
    return GF_EXIT_TROUBLE;
}
