/* Evidence that is there only in part. The rule has run on it, but its silence proves nothing. */
#include "rules/check.h"

static const char *find_file_gap(const GfConfig *config, guint needs)
{
    static const struct {
        guint need;
        const char *absent, *partial;
    } files[] = {
        [GF_ROLE_SLURM] = {GF_NEEDS_SLURM_CONF, "there is no slurm.conf among the inputs",
                           GF_SKIP_PART_MISSING},
        [GF_ROLE_GRES] = {GF_NEEDS_GRES_CONF, "there is no gres.conf among the inputs",
                          "a part of gres.conf is missing"},
        [GF_ROLE_CGROUP] = {GF_NEEDS_CGROUP_CONF, "there is no cgroup.conf among the inputs",
                            "a part of cgroup.conf is missing"},
    };
    for (GfRole role = 0; role < GF_ROLE_COUNT; role++)
        if ((needs & files[role].need) && !config->files[role].complete)
            return config->files[role].source ? files[role].partial : files[role].absent;
    return NULL;
}

/* Without the driver's list, a GPU is known only if gres.conf names its file. */
static gboolean lacks_gpu_list(const GfNodeView *view)
{
    const GfMachine *machine = view->snapshot->machine;
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (gpu->vendor != GF_VENDOR_OTHER)
            return FALSE;
    GF_FOREACH (const GfPciDevice, device, machine->pci_devices)
        if (device->vendor == GF_VENDOR_NVIDIA)
            return TRUE;
    return machine->gpus->len > 0 || view->map->declared > 0 || machine->pci_devices->len == 0;
}

/* Under --nodes, the user chose the nodes, and node-unchecked names those that did not answer. */
static gboolean lacks_peers(const GfCheck *check)
{
    if (check->audit->absences)
        return FALSE;
    if (check->gpu_nodes->len == 0)
        return check->machines->len < 2 && !check->config->has_all_nodes;
    return check->gpu_nodes->len > MAX(check->machines->len, 1);
}

const char *gf_check_gap(const GfCheck *check)
{
    guint needs = check->rule->needs | check->rule->uses;
    const char *gap = find_file_gap(check->config, needs);
    if (!gap && (needs & GF_NEEDS_GPU_LIST) && check->view && lacks_gpu_list(check->view))
        return "no driver lists a GPU on this node";
    if (!gap && (needs & GF_NEEDS_PEERS) && lacks_peers(check))
        return "not every GPU node was looked at; run gpufence check --nodes all";
    return gap;
}
