#include "report/report.h"

#include "base/numbers.h"
#include "model/hostlist.h"
#include "model/snapshot.h"

static json_t *numbers_to_json(const GArray *numbers)
{
    json_t *array = json_array();
    for (guint i = 0; i < numbers->len; i++)
        json_array_append_new(array, json_integer(gf_numbers_at(numbers, i)));
    return array;
}

static json_t *evidence_to_json(const GfEvidence *evidence)
{
    if (evidence->label)
        return json_pack("{s:s, s:o}", "label", evidence->label, "text",
                         gf_json_text(evidence->text));
    g_auto(GfExcerpt) excerpt;
    gf_excerpt_init(&excerpt, evidence->span);
    g_autofree char *location = gf_span_location(evidence->span);
    return json_pack("{s:o, s:s, s:o, s:i, s:o}", "label", gf_json_text(location), "text",
                     excerpt.text, "file", gf_json_text(evidence->span.source->path), "line",
                     (int)excerpt.number, "note", gf_json_text(evidence->text));
}

static json_t *fix_to_json(const GfFinding *finding)
{
    g_autoptr(GPtrArray) steps = gf_finding_steps(finding);
    return json_pack("{s:o, s:b, s:o, s:b}", "steps", gf_json_texts(steps), "drain_first",
                     finding->needs_drain, "kills_jobs", numbers_to_json(finding->doomed_jobs),
                     "patch", finding->edits->len > 0);
}

static json_t *finding_to_json(const GfFinding *finding)
{
    g_autofree char *nodes = gf_hostlist_fold_sorted(finding->nodes);
    g_autofree char *message = gf_finding_message(finding);
    json_t *evidence = json_array();
    GF_FOREACH (const GfEvidence, item, finding->evidence)
        json_array_append_new(evidence, evidence_to_json(item));
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o}", "rule", finding->rule, "severity",
                     gf_severity_names[finding->severity], "nodes", gf_json_text(nodes), "jobs",
                     numbers_to_json(finding->jobs), "message", gf_json_text(message), "evidence",
                     evidence, "fix", fix_to_json(finding));
}

json_t *gf_report_json(const GfAudit *audit)
{
    json_t *findings = json_array();
    json_t *skipped = json_array();
    GF_FOREACH (const GfFinding, finding, audit->findings)
        json_array_append_new(findings, finding_to_json(finding));
    GF_FOREACH (const GfSkip, skip, audit->skipped)
        json_array_append_new(skipped, json_pack("{s:s, s:o}", "rule", skip->rule, "reason",
                                                 gf_json_text(skip->reason)));
    json_t *report =
        json_pack("{s:i, s:{s:I, s:I, s:I}, s:o, s:o, s:i}", "schema", GF_JSON_SCHEMA, "summary",
                  "nodes", (json_int_t)audit->nodes, "gpu_nodes", (json_int_t)audit->gpu_nodes,
                  "gpus", (json_int_t)audit->gpus, "findings", findings, "skipped", skipped,
                  "silenced", (int)audit->silenced);
    if (audit->absences) {
        json_t *unchecked = json_array();
        GF_FOREACH (const GfAbsence, absence, audit->absences)
            json_array_append_new(unchecked, gf_record_to_json(&gf_absence_type, absence));
        json_object_set_new(report, "checked", json_integer(audit->answered));
        json_object_set_new(report, "unchecked", unchecked);
    }
    return report;
}
