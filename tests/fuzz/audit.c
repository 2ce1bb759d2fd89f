/* What `check` reads, and all that it then does with it. No Include reaches the disk. */
#include "audit/audit.h"
#include "collect/recognize.h"
#include "conf/slurm/conf-reader.h"
#include "fuzz.h"
#include "model/anonymize/anonymize.h"
#include "model/answer.h"
#include "model/source-pool.h"
#include "overview/overview.h"
#include "policy/census.h"
#include "report/census.h"
#include "report/metrics.h"
#include "report/page/page.h"
#include "report/patch.h"
#include "report/report.h"
#include "report/top.h"
#include "report/who.h"
#include "slurm/saved/saved-output.h"

#include <string.h>

static void write_reports(GfSnapshot *snapshot)
{
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    g_ptr_array_add(snapshots, snapshot);
    g_autoptr(GfAudit) audit = gf_audit_run(snapshots, (GfAuditPlan){0});
    g_autoptr(json_t) json = gf_report_json(audit);
    g_assert_nonnull(json);

    g_autoptr(GString) out = g_string_new(NULL);
    gf_report_text(out, audit, FALSE);
    if (snapshot->machine) {
        g_autoptr(GfClusterIndex) index = gf_cluster_index_new(snapshot->cluster);
        g_autoptr(GfNodeView) view = gf_node_view_new(snapshot, index);
        json_decref(gf_who_json(view));
        gf_who_text(out, view, FALSE);
    }
    g_autoptr(GfCensus) census = gf_census_take(snapshots);
    gf_census_text(out, census, TRUE, FALSE);
    json_decref(gf_census_json(census));
    g_autoptr(GfOverview) overview = gf_overview_build(snapshots, &(GfOverviewFilter){0}, NULL);
    if (overview) {
        gf_overview_add_holders(overview, snapshots, NULL);
        gf_top_text(out, overview, (GfTopStyle){.width = 80});
        json_decref(gf_top_json(overview));
    }
    gf_page_write(out, &(GfPage){.audit = audit, .census = census});
    g_assert_null(strchr(out->str, '\033'));
    gf_report_metrics(out, audit, census, snapshots, NULL, 0);
    /* One round, which leaves the snapshot as it is. */
    g_autoptr(GfPatch) patch = gf_patch_new(GF_SEVERITY_NOTE);
    g_autoptr(GPtrArray) untouched = g_ptr_array_new();
    gf_patch_add_round(patch, audit, untouched);
    gf_patch_write(out, patch, audit, snapshot);
}

void fuzz_audit(GfSnapshot *snapshot)
{
    if (!snapshot->settings)
        snapshot->settings = gf_record_new(&gf_settings_type);
    write_reports(snapshot);
    fuzz_submit_to(snapshot);
    fuzz_assert_storable(&gf_snapshot_type, snapshot);
    gf_anonymize(snapshot);
}

static GfSource *add_source(GfSnapshot *snapshot, GfRole role, const char *name,
                            const GString *input)
{
    GfSource *source = gf_record_append(snapshot->sources, &gf_source_type);
    source->role = role;
    source->path = g_strdup(name);
    source->text = fuzz_section(input, name);
    return source;
}

void fuzz_config(const GString *input)
{
    g_autoptr(GfSnapshot) snapshot = gf_snapshot_new();
    snapshot->release = fuzz_section(input, "release");
    for (GfRole role = 0; role < GF_ROLE_COUNT; role++)
        add_source(snapshot, role, gf_role_names[role], input);
    GfSource *included = add_source(snapshot, GF_ROLE_SLURM, "nodes.conf", input);
    included->included_by = g_strdup("slurm.conf");
    included->included_as = g_strdup(included->path);
    gf_conf_parse(snapshot, NULL);
    fuzz_audit(snapshot);
}

void fuzz_scontrol(const GString *input)
{
    gf_recognize("saved", input->str);
    g_autoptr(GfSnapshot) snapshot = gf_snapshot_new();
    if (!gf_saved_read(snapshot, "saved", input->str, NULL))
        return;
    gf_conf_parse(snapshot, NULL);
    fuzz_audit(snapshot);
}

void fuzz_snapshot(const GString *input)
{
    g_autoptr(GHashTable) pool = gf_source_pool_new();
    GfAbsenceCause cause;
    gf_snapshot_free(gf_answer_parse(input->str, pool, &cause, NULL));

    gf_snapshot_recognize(input->str);
    g_autoptr(GfSnapshot) snapshot = gf_snapshot_parse(input->str, NULL);
    if (!snapshot)
        return;
    gf_conf_parse(snapshot, NULL);
    fuzz_audit(snapshot);
}
