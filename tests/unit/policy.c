/* The submit policy, against the definition of stranding worked out the long way. */
#include "conf/slurm/conf-reader.h"
#include "policy/candidates.h"
#include "policy/ruling.h"
#include "unit.h"

typedef struct {
    GfSnapshot *snapshot;
    GfSite *site;
} Cluster;

static void cluster_clear(Cluster *cluster)
{
    gf_site_free(cluster->site);
    gf_snapshot_free(cluster->snapshot);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cluster, cluster_clear)

static Cluster make_cluster(const char *nodes, GfResponse stranding)
{
    GfSnapshot *snapshot = gf_snapshot_new();
    GfSource *source = gf_record_append(snapshot->sources, &gf_source_type);
    source->path = g_strdup("slurm.conf");
    source->text = g_strconcat("SelectType=select/cons_tres\nDefMemPerCPU=1\n", nodes,
                               "\nPartitionName=a Nodes=ALL Default=YES\n"
                               "PartitionName=b Nodes=ALL MaxMemPerCPU=3 DefCpuPerGPU=5\n",
                               NULL);
    gf_conf_parse(snapshot, NULL);
    snapshot->settings = gf_record_new(&gf_settings_type);
    GfSubmitRules *rules = gf_record_append(snapshot->settings->submit, &gf_submit_rules_type);
    rules->no_gpu = GF_RESPONSE_ALLOW;
    rules->stranding = stranding;
    return (Cluster){snapshot, gf_site_new(snapshot)};
}

static GfRuling *judge(const Cluster *cluster, int gpus, int cpus, int memory)
{
    static const char *const spellings[] = {"gpu:%d", "gres:gpu:%d", "gres/gpu:%d", "gres/gpu=%d",
                                            "gres/gpu:t=%d"};
    g_auto(GStrv) parts = g_strsplit(PICK(spellings), "%d", 2);
    g_autofree char *list = g_strdup_printf("%s%d", parts[0], gpus);
    GfJobRequest request = {.max_nodes = 1, .memory_per_node = memory, .is_batch = TRUE};
    *(g_test_rand_bit() ? &request.per_node : &request.per_job) = list;
    gint64 *ways[] = {&request.cpus_per_task, &request.tasks, &request.tasks_per_node,
                      &request.cpus_per_node};
    *PICK(ways) = cpus;
    return gf_ruling_judge(cluster->site, &request);
}

static void test_refuses_just_what_strands(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        int all_gpus = g_test_rand_int_range(1, 9), gpus = g_test_rand_int_range(0, all_gpus + 1);
        int spare_cpus = g_test_rand_int_range(0, 20),
            spare_memory = g_test_rand_int_range(0, 9000);
        int all_cpus = all_gpus * 2 + spare_cpus, all_memory = all_gpus * 4096 + spare_memory;
        int cpus = g_test_rand_int_range(1, all_cpus + 1);
        int memory = g_test_rand_int_range(1, all_memory + 1);
        g_autofree char *node = g_strdup_printf(
            "NodeName=n CPUs=%d RealMemory=%d Gres=gpu:t:%d,sparecpu:%d,sparemem:%d", all_cpus,
            all_memory, all_gpus, spare_cpus, spare_memory);
        int served = 0;
        while (gpus + served < all_gpus && cpus + (served + 1) * 2 <= all_cpus &&
               memory + (served + 1) * 4096 <= all_memory)
            served++;
        int stranded = all_gpus - gpus - served;
        g_autofree char *cost =
            g_strdup_printf(" %d GPU%s unusable", stranded, stranded > 1 ? "s" : "");

        for (GfResponse response = GF_RESPONSE_WARN; response <= GF_RESPONSE_RESERVE; response++) {
            g_auto(Cluster) cluster = make_cluster(node, response);
            g_autoptr(GfRuling) ruling = judge(&cluster, gpus, cpus, memory);
            GfDecision objection = response == GF_RESPONSE_WARN ? GF_RULING_WARN : GF_RULING_REFUSE;
            g_assert_cmpint(ruling->outcome, ==, stranded ? objection : GF_RULING_ACCEPT);
            if (stranded && ruling->messages->len > 0)
                g_assert_nonnull(strstr(ruling->messages->pdata[0], cost));
            gboolean is_charged = !stranded && response == GF_RESPONSE_RESERVE;
            g_assert_cmpint(ruling->charge.cpus, ==, is_charged ? MAX(cpus - gpus * 2, 0) : 0);
            g_assert_cmpint(ruling->charge.memory, ==,
                            is_charged ? MAX(memory - gpus * 4096, 0) : 0);
        }
    }
}

static gint64 random_count(void)
{
    static const gint64 counts[] = {0, 0, 0, 0, 1, 2, 3, 17, 65533, G_MAXUINT32, G_MAXINT64};
    return PICK(counts);
}

/* The sanitizers watch for overflows and leaks. */
static void test_survives_any_request(void)
{
    static const char *const pieces[] = {
        "gpu", "gres/", "shard", "mps", "cpu",          "sparecpu", ":", ":",      "=",
        ",",   "1",     "4",     "t",   "99999999999P", "(",        "|", "n[1-2]", "\xff"};
    static const char *const partitions[] = {NULL, "a", "b", "a,b", "b,a,b", ",", "c"};
    g_auto(Cluster) cluster = make_cluster(
        "NodeName=n[1-900] Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000 "
        "Gres=gpu:t:4,shard:9,sparecpu:24,sparemem:9\n"
        "NodeName=m CPUs=9 RealMemory=9 Gres=sparecpu:9,sparemem:9",
        GF_RESPONSE_RESERVE);
    for (int round = 0; round < ROUNDS * 10; round++) {
        g_autoptr(GPtrArray) texts = gf_strings_new();
        GfJobRequest job = {.partitions = PICK(partitions), .overcommit = g_test_rand_bit()};
        const char **lists[] = {&job.per_job,    &job.per_node,      &job.per_socket,
                                &job.per_task,   &job.cpus_per_tres, &job.memory_per_tres,
                                &job.constraint, &job.required_nodes};
        for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
            g_ptr_array_add(texts, g_test_rand_bit()
                                       ? random_text(pieces, G_N_ELEMENTS(pieces), 4)
                                       : g_strdup_printf("gpu:%" PRId64, random_count()));
            *lists[i] = g_test_rand_bit() ? texts->pdata[i] : NULL;
        }
        gint64 *counts[] = {&job.min_nodes,        &job.max_nodes,        &job.tasks,
                            &job.tasks_per_node,   &job.tasks_per_core,   &job.tasks_per_gpu,
                            &job.cpus_per_node,    &job.cpus_per_task,    &job.cpus,
                            &job.sockets_per_node, &job.cores_per_socket, &job.threads_per_core,
                            &job.memory_per_node,  &job.memory_per_cpu};
        for (int left = 3; left > 0; left--)
            *PICK(counts) = random_count();

        g_autoptr(GfRuling) ruling = gf_ruling_judge(cluster.site, &job);
        g_assert_true(ruling->outcome == GF_RULING_ACCEPT || ruling->messages->len > 0);
        g_assert_true(!ruling->doubt || ruling->outcome == GF_RULING_ACCEPT);
        g_assert_true(ruling->charge.cpus >= 0 && ruling->charge.cpus <= 32);
    }
}

static void test_constraints(void)
{
    static const struct {
        const char *constraint;
        gboolean admits;
    } cases[] = {
        {"a", TRUE},        {"c", FALSE},       {"a&b", TRUE},       {"a,c", FALSE},
        {"c|b", TRUE},      {"a|c&d", FALSE},   {"c&d|a", TRUE},     {"a&(c|b)", TRUE},
        {"c&(a|b)", FALSE}, {"[c|d]&a", FALSE}, {"[c*2&a*1]", TRUE}, {"(a&c)|(b&a)", TRUE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(gf_constraint_admits(cases[i].constraint, "a,b"), ==, cases[i].admits);
}

void add_policy_tests(void)
{
    g_test_add_func("/policy/refuses-just-what-strands", test_refuses_just_what_strands);
    g_test_add_func("/policy/survives-any-request", test_survives_any_request);
    g_test_add_func("/policy/constraints", test_constraints);
}
