/* The cores that GPUs are tied to, where detection finds them or RestrictedCoresPerGPU needs them.
 */
#include "rules/check.h"

#include "base/text.h"
#include "model/effective.h"
#include "model/gres.h"

static void report_partial(GfCheck *check, const GfGpu *gpu, gint64 socket_cpus)
{
    const GfNodeView *view = check->view;
    const GfNodeSpec *spec = view->node->spec;
    const GfNodeState *state = gf_cluster_node(check->index, view->name);
    gboolean is_refused =
        check->config->release >= GF_RELEASE(24, 11, 0) && !(state && state->available);
    GfFinding *finding = gf_check_report_on(
        check, is_refused ? GF_SEVERITY_ERROR : GF_SEVERITY_WARNING, view->name,
        "AutoDetect ties GPUs on " GF_NODES " to part of a socket, which limits their jobs, and "
        "which Slurm 24.11 and later refuse");
    gf_finding_quote(finding, gf_effective_autodetect_pair(check->config, view->records)->span,
                     "%s", "");
    gf_finding_quote(finding, spec->statement->pairs[0].span, "a socket has %" PRId64 " CPUs",
                     socket_cpus);
    gf_finding_fact(finding, "hardware", "%s is near %" PRId64 " CPU%s",
                    gpu->parent ? gpu->parent : gpu->device, gpu->local_cpus,
                    gf_plural(gpu->local_cpus));
    gf_finding_step(finding, "set SlurmdParameters=l3cache_as_socket or numa_node_as_socket, and "
                             "declare the sockets that `slurmd -C` then prints");
    gf_finding_step(finding, "or set AutoDetect=off, and list each GPU with File= and the Cores= "
                             "of its whole socket");
    gf_finding_step(finding, "then restart slurmctld and slurmd, and resume the node");
}

static void check_detected(GfCheck *check)
{
    const GfNodeView *view = check->view;
    if (!view->node || view->map_doubt || !view->map->autodetect ||
        view->node->spec->sockets == GF_UNKNOWN)
        return;
    const GfNodeSpec *spec = view->node->spec;
    gint64 cores = MIN(spec->cores_per_socket, G_MAXUINT16);
    gint64 socket_cpus = cores * MIN(spec->threads_per_core, G_MAXUINT16);
    GF_FOREACH (const GfSlot, slot, view->map->slots) {
        if (!slot->gpu || (slot->record && slot->record->cores) || cores == 1)
            continue;
        if (slot->gpu->local_cpus == GF_UNKNOWN)
            gf_check_skip(check, "sysfs does not say which CPUs are near the GPUs");
        else if (slot->gpu->local_cpus % socket_cpus != 0)
            report_partial(check, slot->gpu, socket_cpus);
    }
}

static void check_restricted(GfCheck *check, const GfNodeGroup *group)
{
    const GfNodeSpec *spec = group->spec;
    gint64 per_gpu = MAX(gf_text_number(spec->restricted_cores->value), 1);
    gint64 gpus = gf_gres_count(spec->gres, "gpu");
    const GfGresRecord *listed = NULL;
    gboolean has_cores = FALSE;
    GF_FOREACH (const GfGresRecord, record, group->records) {
        if (g_strcmp0(record->name, "gpu") == 0) {
            listed = record;
            has_cores |= record->cores != NULL;
        }
    }
    const GfGresRecord *unserved = gf_effective_unserved_gpus(group, per_gpu);
    gboolean is_untied = listed && !has_cores && check->config->files[GF_ROLE_GRES].complete &&
                         !gf_effective_autodetect(check->config, group->records);
    gboolean is_short = MIN(gpus, G_MAXUINT16) * per_gpu * spec->cpus_per_core > spec->usable_cpus;
    if (gpus > 0 && !unserved && !is_untied && !is_short)
        return;

    GfFinding *finding = gf_check_report(check, GF_SEVERITY_ERROR, group->names,
                                         "Slurm cannot keep cores for the GPUs of " GF_NODES
                                         ", so it will not use the node");
    gf_finding_quote(finding, spec->restricted_cores->span, "%s",
                     gpus == 0  ? "the node has no GPU"
                     : is_short ? "the node has too few cores"
                                : "");
    if (gpus > 0 && unserved)
        gf_finding_quote(finding, unserved->cores->span, "too few for %" PRId64 " GPU%s",
                         unserved->count, gf_plural(unserved->count));
    else if (gpus > 0 && is_untied)
        gf_finding_quote(finding, listed->statement->span, "no Cores");
    gf_finding_step(finding, "%s, and restart slurmctld and slurmd",
                    gpus == 0   ? "remove RestrictedCoresPerGPU from these nodes"
                    : is_untied ? "give each GPU line the Cores= of its socket"
                                : "lower RestrictedCoresPerGPU");
}

void gf_rule_gpu_affinity_wrong(GfCheck *check)
{
    const GfConfig *config = check->config;
    gboolean detects = FALSE;
    GF_FOREACH (const GfNodeGroup, group, config->groups) {
        detects |= gf_effective_autodetect(config, group->records) != NULL;
        if (group->spec->restricted_cores &&
            !gf_release_before(config->release, GF_RELEASE(24, 5, 0)))
            check_restricted(check, group);
    }
    if (!config->has_all_nodes || !config->files[GF_ROLE_GRES].complete)
        gf_check_skip(check, "a part of slurm.conf or gres.conf is missing");
    const char *lack = gf_check_lack(check, GF_NEEDS_NODE);
    if (!lack)
        check_detected(check);
    else if (detects)
        gf_check_skip(check, lack);
}
