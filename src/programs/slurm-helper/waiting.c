/* Whom a job with a double-booked GPU must wait for, and its upkeep while it does. */
#include "programs/slurm-helper/helper.h"

#include "base/numbers.h"
#include "model/cluster.h"
#include "model/gres.h"
#include "model/hostlist.h"

/* For a large cluster's job table. The plugin's own deadline is longer. */
#define TABLE_PATIENCE 3
/*
 * The controller adds a change of the end time to the time limit, rounded to minutes. A limit above
 * the partition's would keep the job pending for ever after a requeue, so the limit must not move.
 */
#define UNSEEN_SECONDS 29

GPtrArray *gf_job_gres(const slurm_job_info_t *job, guint position)
{
    return gf_gres_items(position < job->gres_detail_cnt ? job->gres_detail_str[position] : NULL);
}

gboolean gf_job_has_parts(const slurm_job_info_t *job)
{
    const char *const requests[] = {job->tres_per_job, job->tres_per_node, job->tres_per_socket,
                                    job->tres_per_task};
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        g_auto(GStrv) words = g_strsplit_set(requests[i] ? requests[i] : "", ",:/=", -1);
        for (char **word = words; *word; word++)
            if (gf_gres_is_shared(*word))
                return TRUE;
    }
    return FALSE;
}

/*
 * A job that the scheduler has suspended may be resumed only once the later one ends, so to wait
 * for it would be for ever. One that an administrator has suspended has priority 0.
 */
gboolean gf_job_keeps_gpus(const slurm_job_info_t *job)
{
    uint32_t state = job->job_state & JOB_STATE_BASE;
    return state == JOB_RUNNING || (state == JOB_SUSPENDED && job->priority == 0);
}

/* The positions are those of one node in each job's list. */
static gboolean intrudes(const slurm_job_info_t *later, guint later_position,
                         const slurm_job_info_t *earlier, guint earlier_position)
{
    g_autoptr(GPtrArray) own = gf_job_gres(later, later_position);
    g_autoptr(GPtrArray) theirs = gf_job_gres(earlier, earlier_position);
    return gf_job_on_node_intrudes(
        &(GfJobOnNode){.job = &(GfJob){.started = later->start_time}, .gres = own},
        &(GfJobOnNode){.job = &(GfJob){.started = earlier->start_time}, .gres = theirs});
}

/* Both lists of nodes are pairs of a first and a last index, and end with -1. */
static gboolean share_a_node(const slurm_job_info_t *one, const slurm_job_info_t *other)
{
    for (const int32_t *a = one->node_inx; a && *a >= 0; a += 2)
        for (const int32_t *b = other->node_inx; b && *b >= 0; b += 2)
            if (a[0] <= b[1] && b[0] <= a[1])
                return TRUE;
    return FALSE;
}

/* Appends the number of `other` if it is a rival, after the node's name if it is the first. */
static void add_rival(GString *rivals, const slurm_job_info_t *job, const slurm_job_info_t *other)
{
    g_autoptr(GPtrArray) nodes = gf_hostlist_names(job->nodes);
    g_autoptr(GPtrArray) others = gf_hostlist_names(other->nodes);
    GF_FOREACH (const char, node, nodes) {
        guint position;
        if (!g_ptr_array_find_with_equal_func(others, node, g_str_equal, &position) ||
            !intrudes(job, node_index, other, position))
            continue;
        if (rivals->len == 0)
            g_string_printf(rivals, " %s", node);
        g_string_append_printf(rivals, " %u", other->job_id);
        return;
    }
}

gboolean gf_verb_gres_used(G_GNUC_UNUSED const GArray *none, GError **error)
{
    g_autoptr(node_info_msg_t) nodes = NULL;
    g_autofree char *name = g_strdup(g_getenv("SLURMD_NODENAME"));
    if (slurm_load_node_single(&nodes, name, SHOW_ALL | SHOW_DETAIL) != SLURM_SUCCESS)
        return gf_fail_in_slurm(error);
    if (nodes->record_count == 0 || !nodes->node_array[0].gres_used)
        return gf_fail(error, "it does not say which of the node's GPUs are in use");
    g_print("%s\n", nodes->node_array[0].gres_used);
    return TRUE;
}

/* The ledger would be cheaper, but lacks other nodes, and allocations that have run no step. */
gboolean gf_verb_rivals(const GArray *jobs, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL, all = NULL;
    const slurm_job_info_t *job;
    if (!gf_load_job(gf_numbers_at(jobs, 0), &message, &job, error))
        return FALSE;
    if (!job)
        return gf_fail(error, "it does not know the job");
    gf_renew_deadline(TABLE_PATIENCE);
    all = gf_load_all_jobs(error);
    if (!all)
        return FALSE;

    g_autoptr(GString) rivals = g_string_new(NULL);
    for (uint32_t i = 0; i < all->record_count; i++)
        if (gf_job_keeps_gpus(&all->job_array[i]) && share_a_node(job, &all->job_array[i]))
            add_rival(rivals, job, &all->job_array[i]);
    g_print("%s%s\n", gf_job_has_parts(job) ? "parts" : "whole", rivals->str);
    return TRUE;
}

/* The end is a function of the wait alone, so several steps and nodes may all ask for it. */
static gboolean give_time_back(const slurm_job_info_t *job, gint64 waited, GError **error)
{
    if (job->time_limit >= NO_VAL || (job->job_state & JOB_STATE_BASE) != JOB_RUNNING ||
        job->preempt_time)
        return TRUE;
    time_t due = job->start_time + (time_t)job->time_limit * 60 + waited;
    job_desc_msg_t change = gf_no_change();
    for (change.end_time = job->end_time; change.end_time < due;) {
        change.end_time = MIN(due, change.end_time + UNSEEN_SECONDS);
        if (!gf_update_job(job, &change, error))
            return FALSE;
    }
    return TRUE;
}

/* A rival that was requeued, and has started again, is now the later job. */
static gboolean is_in_the_way(const slurm_job_info_t *rival, const slurm_job_info_t *job)
{
    return rival && rival->start_time <= job->start_time && share_a_node(job, rival) &&
           (gf_job_keeps_gpus(rival) || (rival->job_state & JOB_COMPLETING));
}

gboolean gf_verb_wait(const GArray *numbers, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL;
    const slurm_job_info_t *job;
    if (!gf_load_job(gf_numbers_at(numbers, 0), &message, &job, error))
        return FALSE;
    uint32_t state = job ? job->job_state & JOB_STATE_BASE : JOB_END;
    if (state != JOB_RUNNING && state != JOB_SUSPENDED) {
        g_print("ended\n");
        return TRUE;
    }

    g_autofree char *reason = NULL;
    for (guint i = 2; i < numbers->len && !reason; i++) {
        g_autoptr(job_info_msg_t) rival_message = NULL;
        const slurm_job_info_t *rival;
        if (!gf_load_job(gf_numbers_at(numbers, i), &rival_message, &rival, error))
            return FALSE;
        if (is_in_the_way(rival, job))
            reason = g_strdup_printf("waits for its GPU, which Slurm also gave to job %u",
                                     rival->job_id);
    }
    gf_comment_on_job(job, reason);
    /* A job whose time runs out while it waits is better off running. */
    if (!give_time_back(job, gf_numbers_at(numbers, 1), reason ? error : NULL) && reason)
        return FALSE;
    g_print("%s\n", reason ? "waiting" : "free");
    return TRUE;
}
