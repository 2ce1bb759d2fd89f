/* The marked output of squeue, scontrol and sinfo. The reader of a waiting job is private. */
#include "fuzz.h"

#include "slurm/commands/marked-nodes.h"

// NOLINTNEXTLINE(bugprone-suspicious-include)
#include "slurm/commands/query-queue.c"

#define MARK "~mark~"

void fuzz_commands(const GString *input)
{
    g_autofree char *nodes = fuzz_section(input, "nodes"), *names = fuzz_section(input, "sinfo");
    g_autofree char *rows = fuzz_section(input, "squeue"), *records = fuzz_section(input, "jobs");
    g_autoptr(GfQueueState) queue = gf_record_new(&gf_queue_state_type);
    queue->cluster = gf_record_new(&gf_cluster_type);
    if (nodes)
        gf_marked_nodes_read(queue->cluster->nodes, nodes, MARK,
                             gf_marked_nodes_need_names(nodes, MARK) ? names : NULL);

    g_autoptr(GPtrArray) jobs = rows ? gf_marked_jobs_parse(rows, MARK, NULL) : NULL;
    if (!jobs)
        return;
    guint listed = jobs->len;
    if (records)
        gf_marked_jobs_complete(jobs, records, MARK, NULL);
    g_assert_cmpuint(jobs->len, ==, listed);
    g_autoptr(GfAccounts) accounts = gf_accounts_new(fuzz_folder());
    GF_FOREACH (char *, words, jobs) {
        g_ptr_array_add(queue->cluster->jobs, gf_marked_job_read(words));
        g_autoptr(GfQueuedJob) job = read_job(words, accounts);
        if (!queue->job)
            queue->job = g_steal_pointer(&job);
        add_competitor(queue, words, accounts);
    }
}
