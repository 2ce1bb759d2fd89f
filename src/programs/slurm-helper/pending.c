/* One job and the queue around it, for `gpufence why`. */
#include "programs/slurm-helper/helper.h"

#include "abi/hook.h"
#include "base/numbers.h"
#include "host/accounts.h"
#include "model/gres.h"
#include "model/pending.h"

#include <string.h>

/* libslurm exports these names of squeue's, and its headers leave them out. */
char *slurm_job_state_string(uint32_t state);
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 5, 0)
const char *slurm_job_state_reason_string(enum job_state_reason reason);
#else
char *slurm_job_reason_string(enum job_state_reason reason);
#define slurm_job_state_reason_string slurm_job_reason_string
#endif

/* NO_VAL and INFINITE are the two largest numbers of each width. */
static gint64 count16(uint16_t value)
{
    return value >= NO_VAL16 ? 0 : value;
}

static gint64 count32(uint32_t value)
{
    return value >= NO_VAL ? 0 : value;
}

static gint64 read_time(time_t time)
{
    return time > 0 && time < NO_VAL ? time : GF_UNKNOWN;
}

static char *copy_text(const char *text)
{
    return text && *text ? g_strdup(text) : NULL;
}

static char *read_hold(const slurm_job_info_t *info)
{
    const char *const comments[] = {info->admin_comment, info->comment};
    for (size_t i = 0; i < G_N_ELEMENTS(comments); i++)
        if (comments[i] && g_str_has_prefix(comments[i], GF_COMMENT_MARK))
            return g_strdup(comments[i] + strlen(GF_COMMENT_MARK));
    return NULL;
}

static void read_request(GfQueuedJob *job, const slurm_job_info_t *info)
{
    job->partitions = copy_text(info->partition);
    job->account = copy_text(info->account);
    job->qos = copy_text(info->qos);
    job->reservation = copy_text(info->resv_name);
    job->constraint = copy_text(info->features);
    job->required_nodes = copy_text(info->req_nodes);
    job->excluded_nodes = copy_text(info->exc_nodes);
    job->per_job = copy_text(info->tres_per_job);
    job->per_node = copy_text(info->tres_per_node);
    job->per_socket = copy_text(info->tres_per_socket);
    job->per_task = copy_text(info->tres_per_task);
    job->cpus_per_tres = copy_text(info->cpus_per_tres);
    job->memory_per_tres = copy_text(info->mem_per_tres);
    job->min_nodes = count32(info->num_nodes);
    job->max_nodes = count32(info->max_nodes);
    job->tasks = info->bitflags & JOB_NTASKS_SET ? count32(info->num_tasks) : 0;
    job->tasks_per_node = count16(info->ntasks_per_node);
    job->tasks_per_core = count16(info->ntasks_per_core);
    job->tasks_per_gpu = count16(info->ntasks_per_tres);
    job->cpus = count32(info->num_cpus);
    job->cpus_per_node = count16(info->pn_min_cpus);
    job->cpus_per_task = (info->bitflags & JOB_CPUS_SET) || info->cpus_per_task > 1
                             ? count16(info->cpus_per_task)
                             : 0;
    job->sockets_per_node = count16(info->sockets_per_node);
    job->threads_per_core = count16(info->threads_per_core);
    job->disk = count32(info->pn_min_tmp_disk);
    job->exclusive = info->shared == JOB_SHARED_NONE;
    job->excludes_users = info->shared == JOB_SHARED_USER;
    job->mcs_label = copy_text(info->mcs_label);
    job->binds_cores = (info->bitflags & GRES_ENFORCE_BIND) != 0;

    job->memory_is_default = !(info->bitflags & JOB_MEM_SET);
    job->memory_per_node = job->memory_per_cpu = 0;
    if (job->memory_per_tres)
        return;
    gint64 mebibytes = (gint64)MIN(info->pn_min_memory & ~MEM_PER_CPU, G_MAXUINT32);
    *(info->pn_min_memory & MEM_PER_CPU ? &job->memory_per_cpu : &job->memory_per_node) = mebibytes;
    job->all_memory = mebibytes == 0;
}

static GfQueuedJob *read_job(const slurm_job_info_t *info, GfAccounts *accounts)
{
    GfQueuedJob *job = gf_record_new(&gf_queued_job_type);
    job->id = info->job_id;
    job->uid = info->user_id;
    job->user = g_strdup(gf_accounts_user(accounts, job->uid));
    job->state = g_strdup(slurm_job_state_string(info->job_state));
    job->reason = g_strdup(slurm_job_state_reason_string(info->state_reason));
    job->detail = copy_text(info->state_desc);
    job->hold = read_hold(info);
    job->dependency = copy_text(info->dependency);
    job->licenses = copy_text(info->licenses);
    job->wckey = info->wckey && *info->wckey != '*' ? copy_text(info->wckey) : NULL;
    gboolean is_pending = (info->job_state & JOB_STATE_BASE) == JOB_PENDING;
    job->nodes = copy_text(is_pending ? info->sched_nodes : info->nodes);
    job->priority = info->priority;
    job->eligible = read_time(info->eligible_time);
    job->start = read_time(info->start_time);
    job->end = read_time(info->end_time);
    job->minutes = info->time_limit >= NO_VAL ? GF_UNKNOWN : (gint64)info->time_limit;
    job->is_heterogeneous = info->het_job_id != 0;
    read_request(job, info);
    return job;
}

/* The tasks of an array that have not begun share a record, whose list may be cut short. */
static gboolean has_task(const slurm_job_info_t *info, gint64 task)
{
    if (!info->array_task_str)
        return info->array_job_id && info->array_task_id == task;
    g_autofree char *list = g_strndup(info->array_task_str, strcspn(info->array_task_str, "%"));
    g_autoptr(GArray) tasks = gf_numbers_parse(list);
    return !tasks || gf_numbers_contain(tasks, task);
}

static const slurm_job_info_t *find_job(const job_info_msg_t *message, gint64 id, gint64 task)
{
    const slurm_job_info_t *found = NULL;
    for (uint32_t i = 0; message && i < message->record_count; i++) {
        const slurm_job_info_t *info = &message->job_array[i];
        if ((task == GF_UNKNOWN ? info->job_id == id : has_task(info, task)) &&
            (!found || !info->array_task_str))
            found = info;
    }
    return found;
}

/* ReqNodeNotAvail is also the reason of a job whose nodes are kept for another. */
static void add_competitor(GfQueueState *queue, const slurm_job_info_t *info, GfAccounts *accounts)
{
    gboolean is_planned = info->sched_nodes && info->start_time > 0;
    if (info->job_state != JOB_PENDING || info->job_id == queue->job->id || info->priority == 0 ||
        !(is_planned || gf_job_is_ready(info) || info->state_reason == WAIT_NODE_NOT_AVAIL))
        return;
    GfCompetitor *other = gf_record_append(queue->competitors, &gf_competitor_type);
    other->id = info->job_id;
    other->user = g_strdup(gf_accounts_user(accounts, info->user_id));
    other->partitions = copy_text(info->partition);
    other->priority = info->priority;
    other->node_count = count32(info->num_nodes);
    other->ask = gf_job_ask(info);
    other->cpus = count32(info->num_cpus);
    other->memory = gf_tres_memory(info->tres_req_str);
    other->eligible = read_time(info->eligible_time);
    other->start = is_planned ? read_time(info->start_time) : GF_UNKNOWN;
    other->planned_nodes = is_planned ? copy_text(info->sched_nodes) : NULL;
}

/* PrivateData can hide them, and the controller then refuses or sends none. */
static void add_reservations(GfQueueState *queue)
{
    reserve_info_msg_t *message;
    if (slurm_load_reservations(0, &message) != SLURM_SUCCESS)
        return;
    for (uint32_t i = 0; i < message->record_count; i++) {
        const reserve_info_t *info = &message->reservation_array[i];
        GfReservation *reservation = gf_record_append(queue->reservations, &gf_reservation_type);
        reservation->name = g_strdup(info->name ? info->name : "");
        reservation->nodes = copy_text(info->node_list);
        reservation->start = read_time(info->start_time);
        reservation->end = read_time(info->end_time);
    }
    slurm_free_reservation_info_msg(message);
}

gboolean gf_verb_pending(const GArray *numbers, GError **error)
{
    g_autoptr(GfQueueState) queue = gf_record_new(&gf_queue_state_type);
    g_autoptr(GfAccounts) accounts = gf_accounts_new("");
    g_autoptr(job_info_msg_t) message = NULL, all = NULL;
    const slurm_job_info_t *info;
    gint64 id = gf_numbers_at(numbers, 0);
    queue->cluster = gf_record_new(&gf_cluster_type);
    if (!gf_load_settings(queue->cluster, &queue->backfills, error) ||
        !gf_load_job(id, &message, &info, error))
        return FALSE;
    info = find_job(message, id, numbers->len > 1 ? gf_numbers_at(numbers, 1) : GF_UNKNOWN);
    queue->job = info ? read_job(info, accounts) : NULL;

    if (queue->job && gf_queued_job_is_ready(queue->job) && queue->cluster->has_nodes) {
        if (!(all = gf_load_records(queue->cluster, error)))
            return FALSE;
        for (uint32_t i = 0; i < all->record_count; i++)
            add_competitor(queue, &all->job_array[i], accounts);
        add_reservations(queue);
    }
    return gf_print_record(&gf_queue_state_type, queue, error);
}
