#include "programs/gpufence/inquiry.h"

#include "audit/audit.h"
#include "base/moment.h"
#include "ledger/types/event.h"
#include "policy/census.h"
#include "report/census.h"
#include "report/gpu-hours.h"
#include "report/losses.h"
#include "report/page/page.h"
#include "report/report.h"

static int print_report(const GfInquiry *inquiry, const GfCensus *census, const GfAudit *audit,
                        GError **error)
{
    int status = gf_audit_status(audit, inquiry->level);
    if (inquiry->options.json)
        return gf_print_json(json_pack("{s:i, s:o, s:o?, s:o?, s:o?}", "schema", GF_JSON_SCHEMA,
                                       "check", gf_report_json(audit), "stranded",
                                       census->has_nodes ? gf_census_json(census) : NULL, "history",
                                       inquiry->losses ? gf_losses_json(inquiry->losses) : NULL,
                                       "usage",
                                       inquiry->hours ? gf_gpu_hours_json(inquiry->hours) : NULL),
                             status, error);

    GfPage page = {audit,    census,        inquiry->losses, inquiry->history_failure,
                   gf_now(), inquiry->hours};
    g_autoptr(GString) out = g_string_new(NULL);
    gf_page_write(out, &page);
    return gf_print_text(out, status, error);
}

int gf_command_report(char **arguments, GError **error)
{
    gboolean no_history = FALSE;
    const GOptionEntry own[] = {
        {"no-history", 0, 0, G_OPTION_ARG_NONE, &no_history,
         "Do not ask Slurm's accounting for the last 30 days", NULL},
        {0},
    };
    g_auto(GfInquiry) inquiry = {.options.takes_nodes = TRUE, .wants_hours = TRUE};
    if (!gf_inquiry_parse(
            &inquiry, arguments,
            "Prints one HTML page that needs nothing else: the verdict, the findings "
            "and their fixes, a map\nof the GPUs, GPU-hours and stranded time. It reads what "
            "check, stranded and usage read.",
            own, error))
        return GF_EXIT_TROUBLE;
    inquiry.wants_history = !no_history;
    if (!gf_inquiry_collect(&inquiry, error) || !gf_has_subject(inquiry.snapshots->pdata[0], error))
        return GF_EXIT_TROUBLE;

    g_autoptr(GfCensus) census = gf_census_take(inquiry.snapshots);
    g_autoptr(GfAudit) audit = gf_audit_run(inquiry.snapshots, (GfAuditPlan){0});
    int status = print_report(&inquiry, census, audit, error);
    if (status == GF_EXIT_TROUBLE || !inquiry.options.nodes || audit->answered > 0)
        return status;
    gf_fail(error, "no node could be checked");
    return GF_EXIT_TROUBLE;
}
