/* Moving a job with a double-booked GPU to other nodes, if they can take it now. */
#include "programs/slurm-helper/helper.h"

#include "abi/hook.h"
#include "base/numbers.h"
#include "model/gres.h"
#include "model/hostlist.h"

#include <signal.h>
#include <time.h>

/* A move may cost a job its turn on the GPU, so it must not be moved again and again. */
#define MAX_RESTARTS 3
#define TABLE_PATIENCE 10
/* How far off a start may be and still count as now. */
#define SOON_SECONDS 5
/* Slurm's usual two minutes after a requeue, and a round of each scheduler. */
#define START_SECONDS 210
/* slurmd refuses a start in the second of the requeue. */
#define RETURN_SECONDS 2
#define LONGEST_PAUSE (60 * G_TIME_SPAN_SECOND)

static void add_nodes(GHashTable *set, const char *list)
{
    g_autoptr(GPtrArray) names = gf_hostlist_names(list);
    GF_FOREACH (const char, name, names)
        g_hash_table_add(set, g_strdup(name));
}

/* The nodes on which the same could happen again. Which GPU Slurm would pick cannot be foreseen. */
static gboolean add_contested_nodes(GHashTable *set, gboolean in_parts, GError **error)
{
    g_autoptr(job_info_msg_t) all = gf_load_all_jobs(error);
    for (uint32_t i = 0; all && i < all->record_count; i++) {
        const slurm_job_info_t *other = &all->job_array[i];
        g_autoptr(GPtrArray) nodes =
            gf_hostlist_names(gf_job_keeps_gpus(other) ? other->nodes : NULL);
        GF_FOREACH (const char, node, nodes) {
            g_autoptr(GPtrArray) gres = gf_job_gres(other, node_index);
            if ((in_parts ? gf_gres_count(gres, "gpu") : gf_gres_count_shared(gres)) > 0)
                g_hash_table_add(set, g_strdup(node));
        }
    }
    return all != NULL;
}

static gboolean has_room(const node_info_t *node, gboolean in_parts)
{
    g_autoptr(GPtrArray) gres = gf_gres_items(node->gres), used = gf_gres_items(node->gres_used);
    return gf_node_is_available(node->node_state) && !(node->node_state & NODE_STATE_PLANNED) &&
           (in_parts ? gf_gres_count_shared(gres) > 0
                     : gf_gres_count(gres, "gpu") > gf_gres_count(used, "gpu"));
}

static gboolean add_partition_nodes(GHashTable *set, const char *names, GError **error)
{
    g_autoptr(partition_info_msg_t) all = NULL;
    g_auto(GStrv) wanted = g_strsplit(names ? names : "", ",", -1);
    if (slurm_load_partitions(0, &all, SHOW_ALL) != SLURM_SUCCESS)
        return gf_fail_in_slurm(error);
    for (uint32_t i = 0; i < all->record_count; i++)
        if (g_strv_contains((const char *const *)wanted, all->partition_array[i].name))
            add_nodes(set, all->partition_array[i].nodes);
    return TRUE;
}

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static guint count_outside(GHashTable *set, GHashTable *other)
{
    GHashTableIter at;
    gpointer name;
    guint count = 0;
    for (g_hash_table_iter_init(&at, set); g_hash_table_iter_next(&at, &name, NULL);)
        count += !g_hash_table_contains(other, name);
    return count;
}

static char *fold(GHashTable *set)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GHashTableIter at;
    gpointer name;
    for (g_hash_table_iter_init(&at, set); g_hash_table_iter_next(&at, &name, NULL);)
        g_ptr_array_add(names, name);
    return gf_hostlist_fold_sorted(names);
}

/* The controller tests only a pending job, or a new one. So this describes one like `job`. */
static job_desc_msg_t describe_twin(const slurm_job_info_t *job)
{
    job_desc_msg_t twin = gf_no_change();
    twin.name = job->name;
    twin.user_id = job->user_id;
    twin.group_id = job->group_id;
    twin.work_dir = job->work_dir;
    twin.account = job->account;
    twin.partition = job->partition;
    twin.qos = job->qos;
    twin.reservation = job->resv_name;
    twin.wckey = job->wckey && *job->wckey != '*' ? job->wckey : NULL;
    twin.features = job->features;
    twin.req_nodes = job->req_nodes;
    twin.time_limit = job->time_limit;
    twin.min_nodes = twin.max_nodes = MAX(job->num_nodes, 1);
    twin.min_cpus = job->num_cpus;
    twin.num_tasks = job->num_tasks ? job->num_tasks : NO_VAL;
    twin.pn_min_cpus = job->pn_min_cpus;
    twin.pn_min_memory = job->mem_per_tres ? NO_VAL64 : job->pn_min_memory;
    twin.pn_min_tmp_disk = job->pn_min_tmp_disk;
    twin.shared = job->shared;
    twin.mem_per_tres = job->mem_per_tres;
    twin.tres_per_job = job->tres_per_job;
    twin.tres_per_node = job->tres_per_node;
    twin.tres_per_socket = job->tres_per_socket;
    twin.tres_per_task = job->tres_per_task;
    twin.sockets_per_node = job->sockets_per_node;
    /* Else the estimate is put off by every pending job, even those that cannot use these nodes. */
    twin.priority = NO_VAL - 1;
    return twin;
}

static gboolean starts_by(const slurm_job_info_t *job, char *excluded, time_t when)
{
    job_desc_msg_t twin = describe_twin(job);
    twin.exc_nodes = excluded;
    will_run_response_msg_t *answer = NULL; /* no release's header has its destructor */
    return slurm_job_will_run2(&twin, &answer) == SLURM_SUCCESS && answer &&
           answer->start_time <= when && !answer->preemptee_job_id;
}

/*
 * Sets `excluded` to the nodes to keep off, if the others can take the job now; else to NULL. They
 * include the job's own exclusions, and this node.
 */
static gboolean look_elsewhere(const slurm_job_info_t *job, char **excluded, GError **error)
{
    g_autoptr(node_info_msg_t) nodes = NULL;
    g_autoptr(GHashTable) barred = new_set(), hopeful = new_set(), useless = new_set();
    gboolean in_parts = gf_job_has_parts(job);
    guint needed = MAX(job->num_nodes, 1);
    *excluded = NULL;
    add_nodes(barred, job->exc_nodes);
    add_nodes(barred, g_getenv("SLURMD_NODENAME"));
    gf_renew_deadline(TABLE_PATIENCE);
    if (!add_partition_nodes(hopeful, job->partition, error))
        return FALSE;
    if (slurm_load_node(0, &nodes, SHOW_ALL | SHOW_DETAIL) != SLURM_SUCCESS)
        return gf_fail_in_slurm(error);
    for (uint32_t i = 0; i < nodes->record_count; i++) {
        const node_info_t *node = &nodes->node_array[i];
        if (node->name && !has_room(node, in_parts) && g_hash_table_remove(hopeful, node->name))
            add_nodes(useless, node->name);
    }

    /* The job table is large, and the test uses up a job number, so each needs some hope. */
    if (count_outside(hopeful, barred) < needed)
        return TRUE;
    if (!add_contested_nodes(barred, in_parts, error))
        return FALSE;
    if (count_outside(hopeful, barred) < needed)
        return TRUE;
    g_autofree char *list = fold(barred);
    add_nodes(useless, list);
    g_autofree char *longer_list = fold(useless);
    if (starts_by(job, longer_list, nodes->last_update + SOON_SECONDS))
        *excluded = g_steal_pointer(&list);
    return TRUE;
}

gboolean gf_verb_movable(const GArray *jobs, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL;
    g_autofree char *excluded = NULL;
    const slurm_job_info_t *job;
    if (!gf_load_job(gf_numbers_at(jobs, 0), &message, &job, error))
        return FALSE;
    if (job && job->batch_flag && !job->het_job_id && !(job->bitflags & CRON_JOB) &&
        job->restart_cnt < MAX_RESTARTS && !look_elsewhere(job, &excluded, error))
        return FALSE;
    g_print("%s%s\n", excluded ? "yes" : "no", excluded && !job->requeue ? " no-requeue" : "");
    return TRUE;
}

/*
 * On several nodes, another node's tasks might begin meanwhile. An --exclude of the job's own would
 * override the one that srun adds, which also means that it starts again only once.
 */
static gboolean can_restart(const slurm_job_info_t *job)
{
    return job->num_nodes == 1 && !(job->exc_nodes && *job->exc_nodes);
}

static gboolean send_elsewhere(gint64 id, gboolean srun_can_restart, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL;
    g_autofree char *excluded = NULL;
    const slurm_job_info_t *job;
    if (!gf_load_job(id, &message, &job, error))
        return FALSE;
    if (!job || job->batch_flag || job->het_job_id)
        return TRUE;
    if (!look_elsewhere(job, &excluded, error))
        return FALSE;
    if (!excluded) {
        g_print("later\n");
        return TRUE;
    }

    g_autofree char *order = g_strconcat(GF_RESTART_COMMENT, excluded, NULL);
    if (srun_can_restart && can_restart(job) && gf_comment_on_job(job, order)) {
        if (slurm_kill_job(job->job_id, SIGKILL, 0) != SLURM_SUCCESS)
            return gf_fail_in_slurm(error);
        g_print("cancelled\n");
        return TRUE;
    }
    g_autofree char *advice = g_strdup_printf("gpufence: another node is free. To use it, end job "
                                              "%u and start it again with --exclude=%s",
                                              job->job_id, excluded);
    /* It fails for good if nobody listens, as after salloc --no-shell. */
    (void)slurm_notify_job(job->job_id, advice);
    return TRUE;
}

gboolean gf_verb_advise(const GArray *jobs, GError **error)
{
    return send_elsewhere(gf_numbers_at(jobs, 0), FALSE, error);
}

gboolean gf_verb_restart(const GArray *jobs, GError **error)
{
    return send_elsewhere(gf_numbers_at(jobs, 0), TRUE, error);
}

static gboolean allow_requeue(const slurm_job_info_t *job, gboolean allowed, GError **error)
{
    job_desc_msg_t change = gf_no_change();
    change.requeue = (uint16_t)allowed;
    return gf_update_job(job, &change, error);
}

gboolean gf_verb_requeue(const GArray *jobs, GError **error)
{
    g_autoptr(job_info_msg_t) message = NULL;
    const slurm_job_info_t *job;
    if (!gf_load_job(gf_numbers_at(jobs, 0), &message, &job, error))
        return FALSE;
    if (!job)
        return gf_fail(error, "it does not know the job");
    /* --no-requeue guards against running twice, and this job has not run. */
    gboolean is_requeued =
        (job->requeue || allow_requeue(job, TRUE, error)) && gf_requeue_job(job, error);
    if (!job->requeue)
        allow_requeue(job, FALSE, NULL);
    return is_requeued;
}

/*
 * When a job may start that might come back to a node that it has left. slurmd may skip its prolog
 * before `usual`. Ours is made up for; a site's is not.
 */
static time_t earliest_return(time_t usual)
{
    slurm_conf_t *settings;
    if (slurm_load_ctl_conf(0, &settings) != SLURM_SUCCESS)
        return usual;
    gboolean has_prolog = settings->prolog != NULL;
    slurm_free_ctl_conf(settings);
    return has_prolog ? usual : time(NULL) + RETURN_SECONDS;
}

typedef struct {
    char *own, *excluded; /* the job's excluded nodes, before and since */
    uint16_t restarts;
    time_t earliest; /* when Slurm would have let it start */
    time_t deadline;
} Detour;

static gboolean begin_detour(const slurm_job_info_t *job, Detour *detour)
{
    *detour = (Detour){.own = g_strdup(job->exc_nodes ? job->exc_nodes : ""),
                       .restarts = job->restart_cnt,
                       .earliest = job->eligible_time,
                       .deadline = time(NULL) + START_SECONDS};
    g_autofree char *reason = g_strdup_printf(
        "requeued before it ran, as Slurm had given its GPU on %s to another job too",
        g_getenv("SLURMD_NODENAME"));
    gf_comment_on_job(job, reason);
    job_desc_msg_t change = gf_no_change();
    look_elsewhere(job, &detour->excluded, NULL);
    change.exc_nodes = detour->excluded;
    change.begin_time =
        detour->excluded && job->num_nodes <= 1 ? time(NULL) : earliest_return(detour->earliest);
    return gf_update_job(job, &change, NULL) && detour->excluded;
}

/* Returns whether the exclusion is still in force. It can be lifted only while the job is pending.
 */
static gboolean keep_detour(const slurm_job_info_t *job, const Detour *detour)
{
    g_autofree char *excluded = NULL;
    uint32_t state = job->job_state & JOB_STATE_BASE;
    if (g_strcmp0(job->exc_nodes, detour->excluded) != 0)
        return FALSE;
    if (state != JOB_PENDING)
        return state == JOB_RUNNING || state == JOB_SUSPENDED || (job->job_state & JOB_COMPLETING);
    gboolean is_first_try = job->restart_cnt == detour->restarts;
    if (is_first_try && time(NULL) < detour->deadline &&
        (!look_elsewhere(job, &excluded, NULL) || excluded))
        return TRUE;

    job_desc_msg_t change = gf_no_change();
    change.exc_nodes = detour->own;
    change.begin_time = is_first_try ? earliest_return(detour->earliest) : 0;
    return !gf_update_job(job, &change, NULL);
}

static void pause_longer(gulong *pause)
{
    gf_renew_deadline(0);
    g_usleep(*pause);
    *pause = MIN(*pause * 2, (gulong)LONGEST_PAUSE);
}

gboolean gf_verb_steer(const GArray *numbers, G_GNUC_UNUSED GError **error)
{
    Detour detour = {0};
    gulong pause = 100 * G_TIME_SPAN_MILLISECOND;
    for (gboolean goes_on = TRUE; goes_on;) {
        g_autoptr(job_info_msg_t) message = NULL;
        const slurm_job_info_t *job;
        pause_longer(&pause);
        gboolean is_known = gf_load_job(gf_numbers_at(numbers, 0), &message, &job, NULL);
        /* Slurm may have killed the process that requeued the job before it could do this. */
        if (job && !detour.own && job->requeue && gf_numbers_at(numbers, 1))
            allow_requeue(job, FALSE, NULL);
        if (!job)
            goes_on = !is_known;
        else if (detour.own)
            goes_on = keep_detour(job, &detour);
        /* Slurm sets the earliest start only when every epilog has ended. */
        else if (!(job->job_state & JOB_COMPLETING)) {
            goes_on =
                (job->job_state & JOB_STATE_BASE) == JOB_PENDING && begin_detour(job, &detour);
            pause = 2 * G_TIME_SPAN_SECOND;
        }
    }
    g_free(detour.own);
    g_free(detour.excluded);
    return TRUE;
}
