/* GPUs handed out in parts: MIG instances, shards and MPS. */
#include "rules/check.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"
#include "model/hostlist.h"

/* The driver numbers capabilities GPU by GPU: each GPU instance, then its compute instances. */
#define FIRST_INSTANCE_MINOR 3
#define MINORS_PER_GPU 135
#define MINORS_PER_INSTANCE 9

/* What is wrong with a MultipleFiles list that has capability files in it, or NULL. */
static char *find_mig_fault(const GPtrArray *files)
{
    gint64 gpu = GF_UNKNOWN, instance = GF_UNKNOWN, compute = GF_UNKNOWN;
    GF_FOREACH (const char, file, files) {
        gint64 minor = gf_capability_minor(file);
        if (minor == GF_UNKNOWN)
            gpu = MAX(gpu, gf_text_number_between(file, "/dev/nvidia", ""));
        else if (minor < FIRST_INSTANCE_MINOR)
            return g_strdup_printf("%s controls MIG as a whole, and is no instance", file);
        else if ((minor - FIRST_INSTANCE_MINOR) % MINORS_PER_INSTANCE == 0)
            instance = minor;
        else
            compute = minor;
    }
    if (gpu == GF_UNKNOWN || instance == GF_UNKNOWN || compute == GF_UNKNOWN)
        return g_strdup("expected a GPU, a GPU instance and one of its compute instances");
    if (compute < instance || compute >= instance + MINORS_PER_INSTANCE)
        return g_strdup_printf("nvidia-cap%" PRId64 " is no compute instance of nvidia-cap%" PRId64,
                               compute, instance);
    gint64 owner = (instance - FIRST_INSTANCE_MINOR) / MINORS_PER_GPU;
    if (owner != gpu)
        return g_strdup_printf("nvidia-cap%" PRId64 " belongs to /dev/nvidia%" PRId64, instance,
                               owner);
    return NULL;
}

void gf_rule_mig_files_wrong(GfCheck *check)
{
    GF_FOREACH (const GfGresRecord, record, check->config->gres_records) {
        if (g_strcmp0(record->name, "gpu") != 0 || record->files->len == 0 ||
            !gf_slot_is_mig(&(GfSlot){record, record->files->pdata[0], NULL}))
            continue;
        g_autofree char *fault = record->one_device ? find_mig_fault(record->files) : NULL;
        if (record->one_device && !fault)
            continue;

        g_autoptr(GPtrArray) nodes = gf_hostlist_names(gf_pair_value(record->nodes));
        GfFinding *finding =
            fault ? gf_check_report(
                        check, GF_SEVERITY_ERROR, nodes,
                        "gres.conf gives a MIG instance files that do not belong together")
                  : gf_check_report(check, GF_SEVERITY_WARNING, nodes,
                                    "gres.conf names one of a MIG instance's three files, so Slurm "
                                    "leaves the other two open to every job");
        gf_finding_quote(finding, record->file->span, "%s", fault ? fault : "");
        gf_finding_step(finding, "use AutoDetect=nvml, or MultipleFiles with the minors in "
                                 "/proc/driver/nvidia-caps/mig-minors");
    }
}

void gf_rule_mig_layout_changed(GfCheck *check)
{
    const GfNodeView *view = check->view;
    const GfMachine *machine = check->snapshot->machine;
    GF_FOREACH (const GfSlot, slot, view->map->slots) {
        gboolean is_gone = gf_slot_is_mig(slot) && !slot->gpu;
        gboolean is_split = slot->gpu && gf_machine_is_split(machine, slot->gpu);
        if (!is_gone && !is_split)
            continue;
        g_autoptr(GPtrArray) nodes = gf_one_node(view->name);
        GfFinding *finding =
            gf_check_report(check, GF_SEVERITY_ERROR, nodes,
                            "the MIG layout of " GF_NODES " is not the one that Slurm has");
        if (slot->record)
            gf_finding_quote(finding, slot->record->file->span, "%s",
                             is_gone ? "no such instance exists" : "a whole GPU");
        if (is_split)
            gf_finding_fact(finding, "hardware", "%s is cut into instances", slot->gpu->device);
        gf_check_warn_of_drain(check, finding, nodes);
        gf_finding_step(finding, "then restore the layout, or describe the new one in both files");
    }
}

static gboolean is_gpu_file(const GfNodeGroup *group, const char *file)
{
    GF_FOREACH (const GfGresRecord, record, group->records)
        if (g_strcmp0(record->name, "gpu") == 0 && gf_strings_contain(record->files, file))
            return TRUE;
    return FALSE;
}

static GfFinding *report_shares(GfCheck *check, const GfNodeGroup *group, const char *name)
{
    GfFinding *finding = gf_check_report(check, GF_SEVERITY_ERROR, group->names,
                                         "the %s GRES of " GF_NODES " does not fit its GPUs", name);
    gf_finding_quote(finding, group->spec->gres_pair->span, "%" PRId64 " configured",
                     gf_gres_count(group->spec->gres, name));
    finding->is_dynamic |= gf_node_spec_is_dynamic(group->spec);
    gf_finding_step(finding, "give %s one total in both files, on devices that are listed as GPUs",
                    name);
    return finding;
}

static void check_shares(GfCheck *check, const GfNodeGroup *group, const char *name)
{
    gint64 declared = gf_gres_count(group->spec->gres, name), listed = 0;
    if (declared == 0)
        return;
    if (gf_gres_count(group->spec->gres, "gpu") == 0) {
        gf_finding_fact(report_shares(check, group, name), "but", "the node has no GPU");
        return;
    }

    const GfGresRecord *last = NULL;
    gboolean detects = gf_effective_autodetect(check->config, group->records) != NULL;
    GF_FOREACH (const GfGresRecord, record, group->records) {
        if (g_strcmp0(record->name, name) != 0)
            continue;
        last = record;
        listed += record->count;
        GF_FOREACH (const char, file, record->files)
            if (!detects && !is_gpu_file(group, file))
                gf_finding_quote(report_shares(check, group, name), record->file->span,
                                 "%s is on no GPU line", file);
    }
    /* With no line at all, Slurm spreads slurm.conf's count over the GPUs. */
    if (!last || listed == declared || (!last->nodes && check->gpu_nodes->len != group->names->len))
        return;
    GfFinding *finding = report_shares(check, group, name);
    gf_finding_quote(finding, last->statement->span, "%" PRId64 " listed", listed);
    const GfPair *count = gf_statement_find(last->statement, "Count");
    g_autofree char *total = g_strdup_printf("%" PRId64, declared);
    if (count && last->count == listed && (!last->nodes || last->node_count == group->names->len))
        gf_finding_edit(finding, gf_pair_value_span(count), total);
}

void gf_rule_shard_mismatch(GfCheck *check)
{
    gf_check_skip_unseen_nodes(check);
    GF_FOREACH (const GfNodeGroup, group, check->config->groups) {
        check_shares(check, group, "shard");
        check_shares(check, group, "mps");
    }
}
