/* Defects in Slurm's own GPU isolation, from its change log, on the nodes that they can affect. */
#include "rules/check.h"

#include "model/effective.h"
#include "model/gres.h"

typedef enum {
    HAS_GPUS = 1 << 0,
    HAS_SHARDS = 1 << 1,
    HAS_MIG = 1 << 2,
    CONFINES_ON_V2 = 1 << 3,
} Trait;

typedef struct {
    GfRelease first, fixed;
    guint traits; /* all of them */
    gboolean fence_helps;
    const char *effect;
    const char *fixed_name;
} Defect;

static const Defect defects[] = {
    {GF_RELEASE(22, 5, 0), GF_RELEASE_SHARDS_FIXED, HAS_SHARDS, TRUE,
     "give a GPU out whole while its shards are in use", "23.11.5"},
    {GF_RELEASE(21, 8, 0), GF_RELEASE(22, 5, 6), HAS_MIG, FALSE,
     "confine a job to another GPU's MIG instance", "22.05.6"},
    {GF_RELEASE(22, 5, 0), GF_RELEASE(23, 2, 7), HAS_MIG | HAS_SHARDS, FALSE,
     "confine a shard job to the wrong MIG instance", "23.02.7"},
    {GF_RELEASE(22, 5, 0), GF_RELEASE(23, 2, 4), HAS_GPUS | CONFINES_ON_V2, TRUE,
     "fail to load its device filter, and run the job unconfined", "23.02.4"},
    {GF_RELEASE(25, 5, 0), GF_RELEASE(25, 5, 1), HAS_GPUS, FALSE, "give one GPU to several jobs",
     "25.05.1"},
};

static guint find_traits(const GPtrArray *gres)
{
    guint traits = gf_gres_count(gres, "gpu") > 0 ? HAS_GPUS : 0;
    if (gf_gres_count(gres, "shard") > 0)
        traits |= HAS_SHARDS;
    /* MIG types are named after their profile, such as 1g.10gb. */
    GF_FOREACH (const GfGres, item, gres)
        if (item->type && g_pattern_match_simple("*g.*gb*", item->type))
            traits |= HAS_MIG;
    return traits;
}

static guint find_local_traits(const GfCheck *check)
{
    const GfMachine *machine = check->snapshot->machine;
    guint traits = find_traits(check->view->declared);
    GF_FOREACH (const GfGpu, gpu, machine->gpus)
        if (gpu->parent)
            traits |= HAS_MIG;
    if (machine->host->cgroup_version == 2 &&
        gf_effective_constrains(check->config, "ConstrainDevices") == GF_YES)
        traits |= CONFINES_ON_V2;
    return traits;
}

static void check_nodes(GfCheck *check, const GPtrArray *nodes, guint traits, const GfPair *gres)
{
    GfRelease release = check->config->release;
    if (release == GF_RELEASE_UNKNOWN && (traits & HAS_GPUS))
        gf_check_skip(check, "Slurm's release is unknown; give it with --slurm-version");
    for (const Defect *defect = defects; defect < defects + G_N_ELEMENTS(defects); defect++) {
        if (release < defect->first || release >= defect->fixed ||
            (traits & defect->traits) != defect->traits)
            continue;
        g_autofree char *message =
            g_strconcat("on " GF_NODES ", this Slurm release can ", defect->effect, NULL);
        g_autofree char *closed = g_strconcat(message, "; the fence makes up for it", NULL);
        GfFinding *finding =
            defect->fence_helps ? gf_check_report_leak(check, GF_SEVERITY_WARNING, nodes, message,
                                                       GF_SEVERITY_NOTE, closed)
                                : gf_check_report(check, GF_SEVERITY_WARNING, nodes, "%s", message);
        if (gres)
            gf_finding_quote(finding, gres->span, "%s", "");
        gf_finding_fact(finding, "release", "%s; fixed in %s", check->snapshot->release,
                        defect->fixed_name);
        gf_finding_step(finding, "upgrade Slurm to %s or later", defect->fixed_name);
    }
}

void gf_rule_slurm_known_defect(GfCheck *check)
{
    if (check->config->groups->len == 0 && !(check->cluster && check->cluster->has_nodes))
        gf_check_skip(check, "no nodes are among the inputs");
    else
        gf_check_skip_unseen_nodes(check);
    GF_FOREACH (const GfNodeGroup, group, check->config->groups)
        check_nodes(check, group->names, find_traits(group->spec->gres), group->spec->gres_pair);

    GF_FOREACH (const char, name, gf_cluster_node_names(check->index)) {
        const GfNodeState *state = gf_cluster_node(check->index, name);
        if (!state || gf_config_node(check->config, name))
            continue;
        g_autoptr(GPtrArray) gres = gf_gres_items(state->gres);
        g_autoptr(GPtrArray) nodes = gf_one_node(name);
        check_nodes(check, nodes, find_traits(gres), NULL);
    }
    if (check->view) {
        g_autoptr(GPtrArray) nodes = gf_one_node(check->view->name);
        check_nodes(check, nodes, find_local_traits(check), NULL);
    }
}
