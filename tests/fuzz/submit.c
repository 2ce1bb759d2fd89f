/* What users ask of the submit policy, on a site that has each kind of node and of response. */
#include "base/text.h"
#include "conf/settings-file.h"
#include "conf/slurm/conf-reader.h"
#include "fuzz.h"
#include "policy/ruling.h"
#include "policy/update.h"
#include "report/ruling.h"
#include "slurm/sbatch.h"

#include <string.h>

static const char slurm_conf[] =
    "SelectType=select/cons_tres\n"
    "SelectTypeParameters=CR_Core_Memory\n"
    "GresTypes=gpu,shard,mps,sparecpu,sparemem\n"
    "NodeName=DEFAULT Sockets=2 CoresPerSocket=10 RealMemory=256000\n"
    "NodeName=a[1-4] Gres=gpu:a:8,sparecpu:4,sparemem:223232 Feature=big,ib\n"
    "NodeName=b[1-2] ThreadsPerCore=2 Gres=gpu:b:2,gpu:c:2,shard:8,sparecpu:32,sparemem:239616\n"
    "NodeName=m1 Gres=gpu:1,mps:100\n"
    "NodeName=c[1-2]\n"
    "PartitionName=reserve Nodes=a[1-4],b[1-2] Default=YES DefMemPerCPU=100 MaxMemPerCPU=20000\n"
    "PartitionName=reject Nodes=a[1-4],m1 DefCpuPerGPU=2 DefMemPerGPU=4000\n"
    "PartitionName=warn Nodes=ALL\n";
static const char gpufence_conf[] = "[partition reserve]\nstranding = reserve\n"
                                    "[partition reject]\nstranding = reject\nno_gpu = reject\n"
                                    "exempt_reservations = r\n";

GfSnapshot *fuzz_cluster(void)
{
    static GfSnapshot *snapshot;
    if (snapshot)
        return snapshot;
    g_autofree char *conf = fuzz_put_file("slurm.conf", slurm_conf);
    g_autofree char *settings = fuzz_put_file("gpufence.conf", gpufence_conf);
    snapshot = gf_conf_read(conf, NULL);
    gf_settings_free(snapshot->settings);
    snapshot->settings = gf_settings_read(settings, NULL);
    return snapshot;
}

static const GfSite *get_site(void)
{
    static GfSite *site;
    return site ? site : (site = gf_site_new(fuzz_cluster()));
}

static void judge(const GfSite *site, const GfJobRequest *request)
{
    g_autoptr(GfRuling) ruling = gf_ruling_judge(site, request);
    g_assert_true(ruling->outcome == GF_RULING_ACCEPT || ruling->messages->len > 0);
    g_assert_true(ruling->charge.cpus >= 0 && ruling->charge.memory >= 0);
    g_autoptr(GPtrArray) rulings = g_ptr_array_new();
    g_ptr_array_add(rulings, ruling);
    g_autoptr(GString) text = gf_report_rulings(rulings);
    g_assert_null(strchr(text->str, '\033'));
}

void fuzz_submit_to(const GfSnapshot *snapshot)
{
    g_autoptr(GfSite) site = gf_site_new(snapshot);
    judge(site, &(GfJobRequest){.per_node = "gres/gpu:1", .cpus = 7});
}

void fuzz_sbatch(const GString *input)
{
    g_autofree char *script = fuzz_put_file("script", input->str);
    g_autoptr(GfSbatch) sbatch = gf_sbatch_read((char *[]){script, NULL}, NULL);
    if (sbatch)
        GF_FOREACH (const GfJobRequest, request, sbatch->components)
            judge(get_site(), request);
}

/* A user may send slurmctld any value in any field. Here a line has each, in the order below. */
void fuzz_request(const GString *input)
{
    GfJobRequest job = {0};
    const char **const texts[] = {
        &job.partitions,    &job.constraint,     &job.required_nodes, &job.submitter.reservations,
        &job.per_job,       &job.per_node,       &job.per_socket,     &job.per_task,
        &job.cpus_per_tres, &job.memory_per_tres};
    const struct {
        gint64 *field;
        guint64 limit;
    } numbers[] = {
        {&job.min_nodes, G_MAXUINT32},
        {&job.max_nodes, G_MAXUINT32},
        {&job.tasks, G_MAXUINT32},
        {&job.cpus, G_MAXUINT32},
        {&job.tasks_per_node, G_MAXUINT16},
        {&job.tasks_per_core, G_MAXUINT16},
        {&job.tasks_per_gpu, G_MAXUINT16},
        {&job.cpus_per_node, G_MAXUINT16},
        {&job.cpus_per_task, G_MAXUINT16},
        {&job.sockets_per_node, G_MAXUINT16},
        {&job.cores_per_socket, G_MAXUINT16},
        {&job.threads_per_core, G_MAXUINT16},
        {&job.memory_per_node, G_MAXINT64},
        {&job.memory_per_cpu, G_MAXINT64},
    };
    g_auto(GStrv) lines = g_strsplit(input->str, "\n", -1);
    char **line = lines;
    for (size_t i = 0; *line && i < G_N_ELEMENTS(texts); i++, line++)
        *texts[i] = **line ? *line : NULL;
    for (size_t i = 0; *line && i < G_N_ELEMENTS(numbers); i++, line++)
        *numbers[i].field = (gint64)MIN(g_ascii_strtoull(*line, NULL, 10), numbers[i].limit);
    job.all_memory = gf_text_list_has(*line, "all");
    job.exclusive = gf_text_list_has(*line, "exclusive");
    job.overcommit = gf_text_list_has(*line, "overcommit");
    job.is_batch = gf_text_list_has(*line, "batch");
    judge(get_site(), &job);
    gf_update_objection(get_site(), &(GfJobUpdate){.partitions = job.partitions});
}
