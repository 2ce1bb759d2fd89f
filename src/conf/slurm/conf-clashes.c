/* Settings of slurm.conf and cgroup.conf that Slurm takes each alone, and refuses together. */
#include "conf/slurm/conf-reader.h"

#include "base/text.h"
#include "conf/slurm/conf-statement.h"
#include "model/effective.h"

#include <string.h>

#define CPU_UNITS "CR_Core,CR_Core_Memory,CR_CPU,CR_CPU_Memory,CR_Socket,CR_Socket_Memory"
#define CONTAINING "Contain,X11,RunInJob"
#define PREEMPTING "CANCEL,REQUEUE,SUSPEND,ON"

static const GfPair *find(const GfConfig *config, const char *key)
{
    return gf_config_find(config, GF_ROLE_SLURM, key);
}

/* How many items of a pair, which may be NULL, are among some words. */
static guint count_among(const GfPair *pair, const char *words)
{
    g_autoptr(GPtrArray) items = gf_text_words(gf_pair_value(pair), ",");
    guint count = 0;
    GF_FOREACH (const char, item, items)
        count += gf_text_list_has(words, item) ? 1 : 0;
    return count;
}

static gboolean mentions(const GfPair *pair, const char *text)
{
    return pair && strcasestr(pair->value, text);
}

/* Whether what a key lacks is known to be lacking: it is neither unread, withheld nor misspelt. */
static gboolean is_known(const GfConfig *config, const GfPair *pair)
{
    if (!pair)
        return config->files[GF_ROLE_SLURM].complete;
    GF_FOREACH (const GfProblem, problem, config->problems)
        if (problem->span.source == pair->span.source && problem->span.start == pair->span.start &&
            !problem->refused_from)
            return FALSE;
    return !mentions(pair, GF_ANONYMIZED);
}

/* `other` may be NULL. Before `from`, unless that is 0, Slurm takes both. */
static GfProblem *clash(GfConfig *config, GfRelease from, const GfPair *pair, const GfPair *other,
                        const char *cause)
{
    GfProblem *problem = from ? gf_conf_refuse_from(config, pair->span, from, cause)
                              : gf_config_refuse(config, pair->span, "%s", cause);
    if (problem && other)
        problem->other = other->span;
    return problem;
}

/* Offers a pair's value without some words, and with `added` unless that is NULL. */
static void offer(GfConfig *config, GfProblem *problem, const GfPair *pair, const char *dropped,
                  const char *added)
{
    g_autoptr(GPtrArray) items = gf_text_words(pair->value, ",");
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    if (added)
        g_ptr_array_add(kept, (gpointer)added);
    GF_FOREACH (char, item, items)
        if (!gf_text_list_has(dropped, item))
            g_ptr_array_add(kept, item);
    g_autofree char *value = gf_strings_join(kept, ",");
    gf_conf_offer(config, problem, pair, *value ? value : NULL);
}

static void check_units(GfConfig *config, const GfPair *pair)
{
    guint units = count_among(pair, CPU_UNITS), memory = count_among(pair, "CR_Memory");
    if (units + memory > 1) {
        GfProblem *problem =
            clash(config, 0, pair, NULL,
                  "SelectTypeParameters takes one kind of resource; for cores and memory, write "
                  "CR_Core_Memory");
        if (units == 1)
            offer(config, problem, pair, CPU_UNITS ",CR_Memory",
                  mentions(pair, "CR_Socket")                 ? "CR_Socket_Memory"
                  : count_among(pair, "CR_CPU,CR_CPU_Memory") ? "CR_CPU_Memory"
                                                              : "CR_Core_Memory");
    } else if (count_among(pair, "CR_CPU,CR_CPU_Memory") &&
               count_among(pair, "CR_ONE_TASK_PER_CORE")) {
        offer(config,
              clash(config, 0, pair, NULL, "CR_ONE_TASK_PER_CORE needs CR_Core, not CR_CPU"), pair,
              CPU_UNITS, mentions(pair, "_Memory") ? "CR_Core_Memory" : "CR_Core");
    }
}

static void check_selection(GfConfig *config)
{
    const GfPair *type = find(config, "SelectType"), *pair = find(config, "SelectTypeParameters");
    const GfPair *dynamic = find(config, "MaxNodeCount"), *tree = find(config, "TopologyPlugin");
    GfYesNo is_linear = gf_effective_selects_linear(config);
    gboolean has_unit = count_among(pair, CPU_UNITS) > 0;
    check_units(config, pair);
    if (is_linear == GF_YES && has_unit)
        clash(config, 0, pair, type,
              type ? "select/linear gives out whole nodes, and takes no CR_Core, CR_CPU or "
                     "CR_Socket; use select/cons_tres"
                   : "before Slurm 23.11, CR_Core, CR_CPU and CR_Socket need "
                     "SelectType=select/cons_tres");
    /* Until 23.11 at least, an empty list is the default. */
    if (is_linear == GF_NO && pair && !has_unit && is_known(config, pair) &&
        (*pair->value || config->release >= GF_RELEASE(24, 5, 0)))
        offer(config,
              clash(config, 0, pair, type,
                    "SelectTypeParameters needs CR_Core, CR_CPU or CR_Socket, with or without "
                    "_Memory"),
              pair, "CR_Memory", "CR_Core_Memory");
    if (is_linear == GF_NO && type && !pair && is_known(config, pair) &&
        gf_release_before(config->release, GF_RELEASE(21, 8, 1)))
        clash(config, 0, type, NULL, "before Slurm 21.08.1, this needs SelectTypeParameters");
    if (dynamic && gf_conf_number(dynamic->value) > 0 &&
        (is_linear == GF_YES || mentions(type, "cons_res")))
        clash(config, 0, dynamic, type, "MaxNodeCount needs SelectType=select/cons_tres");
    if (type && is_linear == GF_YES && count_among(tree, "topology/tree"))
        clash(config, GF_RELEASE(24, 5, 0), type, tree, "select/linear with topology/tree");

    const GfPair *fast = find(config, "FastSchedule");
    if (fast && gf_conf_number(fast->value) != 1)
        clash(config, GF_RELEASE(20, 2, 0), fast, NULL, "FastSchedule, unless it is 1");
}

static void check_tasks(GfConfig *config)
{
    const GfPair *pair = find(config, "TaskPluginParam"), *plugins = find(config, "TaskPlugin");
    if (count_among(pair, "None,Boards,Sockets,Cores,Threads") > 1)
        clash(config, 0, pair, NULL,
              "TaskPluginParam takes one of None, Sockets, Cores and Threads");
    else if (count_among(pair, "SlurmdOffSpec") && count_among(pair, "SlurmdSpecOverride"))
        clash(config, 0, pair, NULL, "SlurmdOffSpec and SlurmdSpecOverride exclude each other");
    else if (count_among(pair, "OOMKillStep,SlurmdSpecOverride") && is_known(config, plugins) &&
             gf_effective_task_cgroup(config) == GF_NO)
        clash(config, 0, pair, plugins, "this TaskPluginParam needs task/cgroup in TaskPlugin");

    const GfPair *disabled = gf_effective_cgroups_disabled(config);
    const GfPair *users[] = {plugins, find(config, "ProctrackType"),
                             find(config, "JobAcctGatherType")};
    for (size_t i = 0; disabled && is_known(config, disabled) && i < G_N_ELEMENTS(users); i++)
        if (mentions(users[i], "cgroup"))
            gf_conf_offer(config,
                          clash(config, 0, disabled, users[i],
                                "slurmd does not start with cgroups disabled and a cgroup plugin"),
                          disabled, "autodetect");
}

static void check_memory_limits(GfConfig *config)
{
    const GfPair *pair = find(config, "JobAcctGatherParams");
    static const char *const keys[] = {"ConstrainRAMSpace", "ConstrainSwapSpace"};
    for (size_t i = 0; count_among(pair, "OverMemoryKill") && i < G_N_ELEMENTS(keys); i++) {
        if (gf_effective_constrains(config, keys[i]) != GF_YES)
            continue;
        offer(config,
              clash(config, 0, pair, gf_config_find(config, GF_ROLE_CGROUP, keys[i]),
                    "slurmd does not start with both OverMemoryKill and a cgroup's memory limit"),
              pair, "OverMemoryKill", NULL);
        break;
    }
    if (mentions(pair, "UsePSS") && mentions(pair, "NoShared"))
        clash(config, GF_RELEASE(22, 5, 0), pair, NULL, "UsePSS together with NoShared");
}

static void check_prolog_flags(GfConfig *config)
{
    const GfPair *flags = find(config, "PrologFlags"), *tracker = find(config, "ProctrackType");
    gboolean contains = count_among(flags, CONTAINING) > 0;
    if (contains && count_among(flags, "NoHold"))
        clash(config, 0, flags, NULL, "NoHold cannot go with Contain, X11 or RunInJob");
    if (count_among(flags, "X11") && mentions(tracker, "linuxproc"))
        clash(config, 0, flags, tracker, "X11 cannot go with proctrack/linuxproc");
    if (contains || !is_known(config, flags))
        return;

    const GfPair *container = find(config, "NamespaceType");
    const GfPair *controller = find(config, "SlurmctldParameters");
    if (!container)
        container = find(config, "JobContainerType");
    if (mentions(container, "tmpfs") || mentions(container, "/linux"))
        clash(config, GF_RELEASE(21, 8, 0), container, flags, "this without PrologFlags=Contain");
    if (mentions(controller, "enable_stepmgr"))
        clash(config, GF_RELEASE(24, 5, 0), controller, flags,
              "enable_stepmgr without PrologFlags=Contain");
}

static void check_preemption(GfConfig *config)
{
    const GfPair *type = find(config, "PreemptType"), *mode = find(config, "PreemptMode");
    gboolean preempts = count_among(mode, PREEMPTING) > 0;
    if (!is_known(config, type) || !is_known(config, mode) || count_among(mode, "CHECKPOINT"))
        return;
    if (count_among(mode, PREEMPTING ",OFF,CLUSTER") > 1)
        clash(config, 0, mode, NULL, "PreemptMode takes one of OFF, CANCEL, REQUEUE and SUSPEND");
    else if (count_among(mode, "SUSPEND,ON") && !count_among(mode, "GANG,WITHIN,PRIORITY"))
        clash(config, 0, mode, NULL, "PreemptMode=SUSPEND needs GANG too");
    else if (count_among(mode, "GANG") && count_among(mode, "WITHIN,PRIORITY"))
        clash(config, 0, mode, NULL, "GANG cannot go with WITHIN or PRIORITY");
    else if (preempts && (!type || count_among(type, "preempt/none")))
        clash(config, 0, mode, type, "this PreemptMode needs a PreemptType");
    else if (!preempts && count_among(type, "preempt/qos,preempt/partition_prio"))
        clash(config, 0, type, mode, "this needs a PreemptMode of CANCEL, REQUEUE or SUSPEND");
}

#define BUILT_IN_TRES "cpu,mem,energy,node,billing,vmem,pages,fs/disk," GF_ANONYMIZED

static void check_recorded(GfConfig *config, gboolean lacks_database)
{
    const GfPair *pair = find(config, "AccountingStorageTRES");
    g_autoptr(GPtrArray) items = gf_text_words(gf_pair_value(pair), ", '");
    GF_FOREACH (const char, item, items) {
        if (gf_text_list_has(BUILT_IN_TRES, item))
            continue;
        g_autofree char *shown = gf_text_clip(item);
        if (!strchr(item, '/')) {
            gf_config_refuse(config, pair->span, "%s is no TRES; a GPU is written gres/gpu", shown);
            return;
        }
        if (lacks_database) {
            clash(config, 0, pair, find(config, "AccountingStorageType"),
                  "recording GPUs or another added TRES needs "
                  "AccountingStorageType=accounting_storage/slurmdbd");
            return;
        }
    }
}

static void check_accounting(GfConfig *config)
{
    const GfPair *storage = find(config, "AccountingStorageType");
    gboolean lacks_database = storage ? mentions(storage, "none") : is_known(config, NULL);
    check_recorded(config, lacks_database);
    GF_FOREACH (const GfStatement, line, config->files[GF_ROLE_SLURM].statements) {
        const GfPair *weights = gf_statement_find(line, "TRESBillingWeights");
        const GfPair *qos = gf_statement_find(line, "QOS");
        if (lacks_database && mentions(weights, "gres/") && !find(config, "AccountingStorageTRES"))
            clash(config, 0, weights, storage,
                  "a weight for a GRES needs slurmdbd, and that GRES in AccountingStorageTRES");
        if (lacks_database && qos && *qos->value && config->release >= GF_RELEASE(25, 11, 0))
            clash(config, GF_RELEASE(25, 11, 0), qos, storage, "a QOS without slurmdbd");
    }
}

/* Parts of the file that people post often lack it, and say nothing of the controller either. */
static void check_cluster_name(GfConfig *config)
{
    const GfPair *name = find(config, "ClusterName"), *host = find(config, "SlurmctldHost");
    if (name ? !*name->value
             : host && is_known(config, NULL) && config->problems->len == 0 &&
                   config->release >= GF_RELEASE(20, 11, 0))
        clash(config, 0, name ? name : host, NULL, "slurm.conf needs a ClusterName");
}

void gf_conf_check_clashes(GfConfig *config)
{
    check_cluster_name(config);
    check_selection(config);
    check_tasks(config);
    check_memory_limits(config);
    check_prolog_flags(config);
    check_preemption(config);
    check_accounting(config);
}
