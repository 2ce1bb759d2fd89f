/* Slurm's files at random, through the reader, the rules and every report. */
#include "audit/audit.h"
#include "conf/slurm/conf-reader.h"
#include "model/anonymize/anonymize.h"
#include "model/rule-names.h"
#include "report/patch.h"
#include "report/report.h"
#include "unit.h"

static char *random_file(void)
{
    static const char *const pieces[] = {
        "\nNodeName=n[1-3]",
        "\nNodeName=n2",
        "\nNodeName=DEFAULT",
        "\nName=gpu",
        "\nGresTypes=gpu",
        "\nPartitionName=p",
        "\nNodeSet=s",
        "\nInclude ",
        "\nAutoDetect=nvml",
        "\nTaskPlugin=task/cgroup",
        "\nConstrainDevices=no",
        "\n#ConstrainDevices=yes",
        " Name=gpu",
        " Name=shard",
        " Gres=gpu:2",
        " Gres=gpu:a:1,shard:4",
        " Type=a",
        " Count=2",
        " File=/dev/nvidia[0-2]",
        " MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap12",
        " Cores=0-3",
        " CPUs=4",
        " Nodes=ALL",
        " Nodes=s",
        "\\\n",
        "\\",
        "\r",
        "#",
        "\"",
        "=",
        "[",
        "\xe9",
        " "};
    return random_text(pieces, G_N_ELEMENTS(pieces), 14);
}

static GfSnapshot *random_snapshot(void)
{
    GfSnapshot *snapshot = gf_snapshot_new();
    snapshot->settings = gf_record_new(&gf_settings_type);
    for (GfRole role = 0; role < GF_ROLE_COUNT; role++) {
        GfSource *source = gf_record_append(snapshot->sources, &gf_source_type);
        source->role = role;
        source->path = g_strdup(gf_role_names[role]);
        source->text = random_file();
    }
    return snapshot;
}

static char *write_reports(GfSnapshot *snapshot)
{
    gf_conf_parse(snapshot, NULL);
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    g_ptr_array_add(snapshots, snapshot);
    g_autoptr(GfAudit) audit = gf_audit_run(snapshots, (GfAuditPlan){0});

    GString *out = g_string_new(NULL);
    gf_report_text(out, audit, FALSE);
    g_assert_true(g_utf8_validate(out->str, -1, NULL));
    /* One round, which leaves the snapshot as it is. */
    g_autoptr(GfPatch) patch = gf_patch_new(GF_SEVERITY_NOTE);
    g_autoptr(GPtrArray) untouched = g_ptr_array_new();
    gf_patch_add_round(patch, audit, untouched);
    gf_patch_write(out, patch, audit, snapshot);
    g_autoptr(json_t) json = gf_report_json(audit);
    g_assert_cmpuint(json_array_size(json_object_get(json, "findings")), ==, audit->findings->len);
    return g_string_free(out, FALSE);
}

static GfSnapshot *save_and_load(const GfSnapshot *snapshot)
{
    g_autoptr(json_t) json = gf_snapshot_to_json(snapshot);
    g_autofree char *text = json_dumps(json, 0);
    return gf_snapshot_parse(text, NULL);
}

static void test_snapshot_gives_the_same_reports(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GfSnapshot) original = random_snapshot();
        g_autoptr(GfSnapshot) loaded = save_and_load(original);
        g_autofree char *before = write_reports(original);
        g_autofree char *after = write_reports(loaded);
        g_assert_cmpstr(after, ==, before);
    }
}

static void test_anonymizing_leaves_no_node_name(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GfSnapshot) snapshot = random_snapshot();
        gf_conf_parse(snapshot, NULL);
        gf_anonymize(snapshot);
        g_autofree char *reports = write_reports(snapshot);
        g_assert_null(strstr(reports, "n[1-3]"));
    }
}

static void test_rule_names_are_the_tables(void)
{
    g_autoptr(GPtrArray) names = gf_rule_names();
    guint count = 0;
    for (const GfRule *rule = gf_rules; rule->name; rule++, count++)
        g_assert_cmpstr(count < names->len ? names->pdata[count] : NULL, ==, rule->name);
    g_assert_cmpuint(names->len, ==, count);
}

void add_config_tests(void)
{
    g_test_add_func("/config/rule-names-are-the-tables", test_rule_names_are_the_tables);
    g_test_add_func("/config/snapshot-gives-the-same-reports",
                    test_snapshot_gives_the_same_reports);
    g_test_add_func("/config/anonymizing-leaves-no-node-name",
                    test_anonymizing_leaves_no_node_name);
}
