#include "plugins/allocation.h"

#include "collect/controller.h"
#include "collect/file.h"
#include "fence/survey.h"
#include "model/base.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/numbers.h"
#include "model/text.h"

#include <getopt.h>
#include <inttypes.h>

#define MAX_COMMAND_LINE 65536

/*
 * Without PrologFlags=Alloc, a step on some of a job's nodes starts the prolog there. slurmd then
 * takes its place in the step for its place in the job, and names another node's GPUs.
 */
static gboolean may_be_for_another_node(void)
{
    const char *list = g_getenv("SLURM_JOB_NODELIST");
    gint64 count = gf_text_number(g_getenv("SLURM_JOB_NUM_NODES"));
    if (count <= 1)
        return FALSE;
    g_autoptr(GPtrArray) nodes = gf_hostlist_names(list ? list : g_getenv("SLURM_NODELIST"));
    g_autofree char *as_given = gf_hostlist_fold(nodes), *sorted = gf_hostlist_fold_sorted(nodes);
    return nodes->len != count || !g_str_equal(as_given, sorted);
}

static GArray *ask_controller(const char *node, gint64 job, GError **error)
{
    g_autoptr(GArray) jobs = gf_numbers_new();
    gf_numbers_add(jobs, job);
    g_autoptr(GfCluster) cluster = gf_controller_query_jobs(jobs, error);
    if (!cluster)
        return NULL;
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(cluster);
    GF_FOREACH (const GfTenant, tenant, gf_cluster_tenants(index, node)) {
        g_autoptr(GArray) whole = gf_gres_gpu_indexes(tenant->gres, FALSE);
        g_autoptr(GArray) parts = gf_gres_gpu_indexes(tenant->gres, TRUE);
        if (!whole || !parts)
            break;
        g_array_append_vals(whole, parts->data, parts->len);
        gf_numbers_sort(whole);
        return g_steal_pointer(&whole);
    }
    gf_fail(error, "the controller does not say which GPUs it has");
    return NULL;
}

static GArray *read_indexes(const GfRoster *roster, gint64 job, gboolean in_prolog, GError **error)
{
    const char *list = g_getenv("SLURM_JOB_GPUS");
    /* Of a job that has GPUs of two types, the variable lists only the last type's. */
    if (!in_prolog || may_be_for_another_node() || (list && roster->is_mixed))
        return ask_controller(roster->node, job, error);
    GArray *indexes = list && *list ? gf_numbers_parse(list) : gf_numbers_new();
    if (!indexes)
        gf_fail(error, "SLURM_JOB_GPUS=%s is no list of numbers", list);
    return indexes;
}

GPtrArray *gf_allocation_read(const GfRoster *roster, gint64 job, gboolean in_prolog,
                              GError **error)
{
    if (roster->doubt) {
        gf_fail(error, "%s", roster->doubt);
        return NULL;
    }
    g_autoptr(GArray) indexes = roster->cards->len > 0 || g_getenv("SLURM_JOB_GPUS")
                                    ? read_indexes(roster, job, in_prolog, error)
                                    : gf_numbers_new();
    GPtrArray *cards = indexes ? gf_roster_pick(roster, indexes) : NULL;
    if (indexes && !cards)
        gf_fail(error, "Slurm gave it a GPU that had no device file when slurmd started");
    return cards;
}

/* Of `slurmd --conf "Feature=a Gres=gpu:8"`. */
static char *find_gres(const char *conf)
{
    g_autoptr(GPtrArray) pairs = gf_text_words(conf, " \t");
    GF_FOREACH (const char, pair, pairs)
        if (g_ascii_strncasecmp(pair, "Gres=", strlen("Gres=")) == 0)
            return g_strdup(pair + strlen("Gres="));
    return NULL;
}

GfRoster *gf_allocation_survey_slurmd(gint64 pid)
{
    gsize length = 0;
    g_autofree char *path = g_strdup_printf("/proc/%" PRId64 "/cmdline", pid);
    g_autofree char *line = gf_file_read_start(path, MAX_COMMAND_LINE, &length, NULL);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (gsize at = 0; at < length; at += strlen(line + at) + 1)
        g_ptr_array_add(words, line + at);

    static const struct option long_options[] = {{"conf", required_argument, NULL, 'Z' + 1}, {0}};
    const char *node = NULL, *conf = NULL;
    int option;
    opterr = 0;
    while (words->len > 0 && (option = getopt_long((int)words->len, (char **)words->pdata,
                                                   "d:f:F::L:n:N:", long_options, NULL)) != -1) {
        if (option == 'N')
            node = optarg;
        else if (option == long_options[0].val)
            conf = optarg;
    }
    g_autofree char *gres = find_gres(conf);
    return gf_survey_roster(NULL, node, gres);
}
