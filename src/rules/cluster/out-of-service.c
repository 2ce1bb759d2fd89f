/* GPU nodes that are drained, down or invalid, and why. */
#include "rules/check.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "rules/cluster/fault-advice.h"
#include "rules/drain-reason.h"

#define UNUSED "Slurm will not use " GF_NODES ": "
#define RESTART "then restart slurmctld and slurmd"

/* A node that is out of service. */
typedef struct {
    GfCheck *check;
    const GfNodeState *state;
    const GfNode *node; /* NULL if the files do not have it */
} Subject;

static GfFinding *report(const Subject *subject, GfSeverity severity, const char *message)
{
    const GfNodeState *state = subject->state;
    GfFinding *finding = gf_check_report_on(subject->check, severity, state->name, "%s", message);
    gf_finding_fact(finding, "controller", "State=%s%s%s", state->state,
                    state->reason ? " Reason=" : ", and no Reason",
                    state->reason ? state->reason : "");
    return finding;
}

static void quote_node_keys(const Subject *subject, GfFinding *finding, const char *keys,
                            const char *remark)
{
    const GfNodeSpec *spec = subject->node->spec;
    g_autoptr(GPtrArray) names = gf_text_words(keys, ",");
    const GfPair *first = NULL;
    GfSpan span = spec->statement->pairs[0].span;
    /* Keys on one line are marked together. */
    GF_FOREACH (const char, key, names) {
        const GfPair *pair = gf_node_spec_find(spec, key);
        if (!pair)
            continue;
        if (!first) {
            first = pair;
            span = pair->span;
        } else if (pair->span.source == span.source &&
                   gf_source_line_at(span.source, pair->span.start) ==
                       gf_source_line_at(span.source, span.start)) {
            span.start = MIN(span.start, pair->span.start);
            span.end = MAX(span.end, pair->span.end);
        } else {
            gf_finding_quote(finding, pair->span, "%s", "");
        }
    }
    if (keys)
        gf_finding_quote(finding, span, "%s", remark);
}

/* Where no line of that GRES has one of the keys, slurmd's values came from AutoDetect. */
static void quote_gres_keys(const Subject *subject, GfFinding *finding, const char *gres,
                            const char *keys)
{
    const GPtrArray *records = subject->node->group->records;
    g_autoptr(GPtrArray) names = gf_text_words(keys, ",");
    gboolean is_quoted = FALSE;
    GF_FOREACH (const GfGresRecord, record, records) {
        GF_FOREACH (const char, key, names) {
            const GfPair *pair = gf_statement_find(record->statement, key);
            if (pair && g_strcmp0(record->name, gres) == 0) {
                gf_finding_quote(finding, pair->span, "%s", "");
                is_quoted = TRUE;
                break;
            }
        }
    }
    const GfConfig *config = subject->check->config;
    if (!is_quoted && g_str_equal(gres, "gpu") && gf_effective_autodetect(config, records))
        gf_finding_quote(finding, gf_effective_autodetect_pair(config, records)->span,
                         "slurmd asks the driver");
}

static char *describe(const GfFault *fault)
{
    if (fault->kind != GF_FAULT_GRES_LOW)
        return g_strconcat(UNUSED, gf_fault_advice[fault->kind].cause, NULL);
    const char *unit = !g_str_equal(fault->gres, "gpu") ? fault->gres
                       : fault->found == 1              ? "GPU"
                                                        : "GPUs";
    return g_strdup_printf(
        UNUSED "slurmd found %" PRId64 " %s%s%s, and the controller expects %" PRId64, fault->found,
        fault->type ? fault->type : "", fault->type ? " " : "", unit, fault->wanted);
}

/* What slurm.conf now has of the amount that slurmd found too little of, or GF_UNKNOWN. */
static gint64 count_configured(const Subject *subject, const GfFault *fault)
{
    if (!subject->node || fault->found == GF_UNKNOWN)
        return GF_UNKNOWN;
    const GfNodeSpec *spec = subject->node->spec;
    if (fault->kind == GF_FAULT_MEMORY_LOW)
        return gf_text_number(gf_pair_value(gf_node_spec_find(spec, "RealMemory")));
    gint64 count = gf_gres_count_type(spec->gres, fault->gres, fault->type);
    return fault->kind == GF_FAULT_GRES_LOW && (count > 0 || !fault->type) ? count : GF_UNKNOWN;
}

static void report_fault(const Subject *subject, const GfFault *fault)
{
    const GfFaultAdvice *advice = &gf_fault_advice[fault->kind];
    gboolean is_dynamic = gf_node_state_has(subject->state, "DYNAMIC_NORM");
    gint64 configured = count_configured(subject, fault);
    gboolean is_corrected = !is_dynamic && configured != GF_UNKNOWN && configured <= fault->found;
    g_autofree char *cause = describe(fault);
    g_autofree char *message =
        g_strconcat(cause, is_corrected ? "; slurm.conf has been corrected since" : "", NULL);
    GfFinding *finding = report(subject, advice->severity, message);
    finding->needs_resume = TRUE;

    g_autofree char *remark =
        configured == GF_UNKNOWN
            ? g_strdup("")
            : g_strdup_printf("%" PRId64 " configured, and slurmd found %" PRId64, configured,
                              fault->found);
    if (subject->node)
        quote_node_keys(subject, finding, advice->node_keys, remark);
    if (subject->node && !is_corrected && (advice->gres_keys || fault->gres))
        quote_gres_keys(subject, finding, fault->gres ? fault->gres : "gpu", advice->gres_keys);
    if (advice->severity != GF_SEVERITY_ERROR) {
        gf_finding_step(finding, "%s", advice->step);
        return;
    }

    if (fault->found == 0 && g_strcmp0(fault->gres, "gpu") == 0 && !is_corrected)
        gf_finding_fact(finding, "most often",
                        "the driver was not loaded when slurmd started, Slurm lacks AutoDetect's "
                        "plugin, or the type is no part of the model's name");
    if (!gf_node_state_may_be_invalid(subject->state) && fault->kind != GF_FAULT_CORE_COUNT)
        gf_finding_fact(finding, "perhaps",
                        "only the resume is missing, as the state is not invalid now");
    gf_finding_step(finding, "%s", is_corrected ? "restart slurmctld and slurmd" : advice->step);
    if (!is_corrected)
        gf_finding_step(finding, is_dynamic ? "then restart slurmd" : RESTART);
    finding->is_dynamic |= is_dynamic;
}

/* Slurm gives no reason for Cores= that are out of range, and before 23.02 keeps an earlier one. */
static void report_invalid(const Subject *subject)
{
    GfFinding *finding = report(
        subject, GF_SEVERITY_ERROR,
        UNUSED "what slurmd found is not what is configured, and the Reason does not say how");
    if (subject->node) {
        gf_finding_quote(finding, subject->node->spec->statement->pairs[0].span, "%s", "");
        quote_gres_keys(subject, finding, "gpu", "Cores,CPUs");
    }
    gf_finding_step(finding,
                    "read what slurmctld logged beside \"state to INVAL\", and compare these "
                    "lines with `slurmd -C` and `slurmd -G` there");
    gf_finding_step(finding, RESTART);
    finding->is_dynamic |= gf_node_state_has(subject->state, "DYNAMIC_NORM");
    finding->needs_resume = TRUE;
}

static void report_chosen(const Subject *subject)
{
    g_autoptr(GPtrArray) rules = gf_health_parse_reason(subject->state->reason);
    GfFinding *finding =
        report(subject, GF_SEVERITY_NOTE,
               rules ? "gpufence health has drained " GF_NODES
                     : "an administrator or a script has taken " GF_NODES " out of service");
    gf_finding_step(finding, rules ? "run `gpufence check` there; health resumes a node once its "
                                     "error has gone"
                                   : "deal with what the Reason says");
    finding->needs_resume = !rules;
}

static void check_node(const Subject *subject)
{
    g_autoptr(GPtrArray) faults = gf_reason_parse(subject->state->reason);
    gboolean has_gpus = gf_gres_count_in(subject->state->gres, "gpu") > 0 ||
                        (subject->node && gf_gres_count(subject->node->spec->gres, "gpu") > 0);
    gboolean is_explained = FALSE;
    GF_FOREACH (const GfFault, fault, faults) {
        has_gpus |= g_strcmp0(fault->gres, "gpu") == 0 || fault->kind == GF_FAULT_RESTRICTED_NO_GPU;
        is_explained |= gf_fault_advice[fault->kind].severity == GF_SEVERITY_ERROR;
    }
    if (!has_gpus)
        return;
    GF_FOREACH (const GfFault, fault, faults)
        report_fault(subject, fault);
    if (!is_explained && gf_node_state_has(subject->state, "INVAL,INVALID,INVALID_REG"))
        report_invalid(subject);
    else if (faults->len == 0)
        report_chosen(subject);
}

void gf_rule_node_out_of_service(GfCheck *check)
{
    if (!check->cluster->has_nodes)
        gf_check_skip(check, "there are no node records");
    GF_FOREACH (const GfNodeState, state, check->cluster->nodes) {
        if (!state->available && !state->state)
            gf_check_skip(check, "this snapshot's gpufence did not keep nodes' states and reasons");
        if (gf_node_state_is_out_of_service(state))
            check_node(&(Subject){check, state, gf_config_node(check->config, state->name)});
    }
}
