/* Where sharing cores does harm, and the grace that it needs. */
#include "policy/sharing.h"
#include "conf/slurm/conf-reader.h"
#include "unit.h"

#define BIT(kind) (1U << GF_SHARING_##kind)

/* The partition under test is the last, and has gpu[1-2] unless `own` says otherwise. */
static GfSnapshot *make_site(const char *lines, const char *own)
{
    GfSnapshot *snapshot = gf_snapshot_new();
    GfSource *source = gf_record_append(snapshot->sources, &gf_source_type);
    source->path = g_strdup("slurm.conf");
    source->text = g_strconcat("ProctrackType=proctrack/pgid\nSelectType=select/"
                               "cons_tres\nGresTypes=gpu\nNodeName=cpu1 CPUs=20\n"
                               "NodeName=gpu[1-3] CPUs=20 RealMemory=9000 Gres=gpu:8\n",
                               lines, "\nPartitionName=DEFAULT Nodes=gpu[1-2]\nPartitionName=own ",
                               own, "\n", NULL);
    gf_conf_parse(snapshot, NULL);
    return snapshot;
}

static const GfPartition *find_own(const GfSnapshot *snapshot)
{
    return g_hash_table_lookup(snapshot->config->partition_by_name, "own");
}

static void test_harms(void)
{
    static const struct {
        const char *lines, *own;
        guint harms;
    } sites[] = {
        {"", "", 0},
        {"", "OverSubscribe=FORCE:2", 0},
        {"", "Nodes=cpu1", BIT(NO_GPUS)},
        {"", "Nodes=ALL", BIT(NO_GPUS)},
        {"", "OverSubscribe=EXCLUSIVE", BIT(WHOLE_NODES)},
        {"SelectType=select/linear", "", BIT(WHOLE_NODES)},
        {"PreemptMode=suspend,gang", "", BIT(GANG)},
        {"PreemptType=preempt/qos\nPreemptMode=REQUEUE", "", BIT(PREEMPTION)},
        {"PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE", "", 0},
        {"SelectTypeParameters=CR_Core", "", BIT(MEMORY)},
        {"DefMemPerCPU=0", "", BIT(MEMORY)},
        {"DefMemPerCPU=0", "DefMemPerGPU=1000", 0},
        {"PartitionName=b Nodes=gpu[2-3]", "", BIT(SHUT_OUT)},
        {"PartitionName=b Nodes=gpu2 OverSubscribe=YES", "", BIT(SHUT_OUT)},
        {"PartitionName=b Nodes=ALL OverSubscribe=FORCE:1", "", BIT(STACKED)},
        {"PartitionName=b Nodes=gpu3,cpu1", "", 0},
        {"PartitionName=b Nodes=ALL State=INACTIVE", "", 0},
        {"PartitionName=b Nodes=ALL OverSubscribe=EXCLUSIVE", "", 0},
        {"PartitionName=b Nodes=switch{s1}", "", BIT(UNSURE)},
        {"ProctrackType=proctrack/cgroup", "", BIT(UNEVEN)},
        {"JobAcctGatherType=jobacct_gather/cgroup", "", BIT(UNEVEN)},
        {"PreemptMode=GANG\nPartitionName=b Nodes=ALL", "", BIT(GANG) | BIT(SHUT_OUT)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sites); i++) {
        g_autoptr(GfSnapshot) site = make_site(sites[i].lines, sites[i].own);
        g_autoptr(GPtrArray) harms = gf_sharing_harms(site->config, NULL, find_own(site));
        guint found = 0;
        GF_FOREACH (const GfSharingHarm, harm, harms)
            found |= 1U << harm->kind;
        g_test_message("%s; %s", sites[i].lines, sites[i].own);
        g_assert_cmphex(found, ==, sites[i].harms);
    }
}

static void test_grace(void)
{
    static const struct {
        const char *own;
        gint64 minutes;
    } limits[] = {
        {"MaxTime=90", 90},
        {"MaxTime=90:30", 91},
        {"MaxTime=4:00:00 DefaultTime=10", 240},
        {"MaxTime=2-0", 2880},
        {"MaxTime=1-2:03", 1563},
        {"MaxTime=1-00:00:01", 1441},
        {"MaxTime=365-0", GF_SHARING_MAX_GRACE},
        {"", 1440},
        {"MaxTime=INFINITE DefaultTime=60", 1440},
        {"MaxTime=UNLIMITED DefaultTime=3-0", 4320},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autoptr(GfSnapshot) site = make_site("", limits[i].own);
        g_assert_cmpint(gf_sharing_grace(find_own(site)), ==, limits[i].minutes);
    }
}

void add_sharing_tests(void)
{
    g_test_add_func("/sharing/harms", test_harms);
    g_test_add_func("/sharing/grace", test_grace);
}
