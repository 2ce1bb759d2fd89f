#include "model/pending.h"

#include "base/text.h"

// clang-format off
GF_DEFINE_RECORD(GfQueuedJob, gf_queued_job, NULL,
    GF_FIELD(GfQueuedJob, id, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, uid, INT, PRIVATE_USER),
    GF_FIELD(GfQueuedJob, user, NAME, PRIVATE_USER),
    GF_FIELD(GfQueuedJob, state, NAME, PUBLIC),
    GF_FIELD(GfQueuedJob, reason, TEXT, PUBLIC),
    GF_FIELD(GfQueuedJob, detail, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfQueuedJob, hold, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfQueuedJob, dependency, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfQueuedJob, licenses, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfQueuedJob, wckey, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfQueuedJob, mcs_label, TEXT, PRIVATE_USER),
    GF_FIELD(GfQueuedJob, nodes, TEXT, PRIVATE_NODES),
    GF_FIELD(GfQueuedJob, priority, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, eligible, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, start, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, end, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, minutes, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, is_heterogeneous, BOOL, PUBLIC),
    GF_FIELD(GfQueuedJob, partitions, TEXT, PRIVATE_PARTITION),
    GF_FIELD(GfQueuedJob, qos, TEXT, PRIVATE_PARTITION),
    GF_FIELD(GfQueuedJob, reservation, TEXT, PRIVATE_PARTITION),
    GF_FIELD(GfQueuedJob, account, TEXT, PRIVATE_USER),
    GF_FIELD(GfQueuedJob, constraint, TEXT, PRIVATE_FEATURES),
    GF_FIELD(GfQueuedJob, required_nodes, TEXT, PRIVATE_NODES),
    GF_FIELD(GfQueuedJob, excluded_nodes, TEXT, PRIVATE_NODES),
    GF_FIELD(GfQueuedJob, per_job, TEXT, PUBLIC),
    GF_FIELD(GfQueuedJob, per_node, TEXT, PUBLIC),
    GF_FIELD(GfQueuedJob, per_socket, TEXT, PUBLIC),
    GF_FIELD(GfQueuedJob, per_task, TEXT, PUBLIC),
    GF_FIELD(GfQueuedJob, cpus_per_tres, TEXT, PUBLIC),
    GF_FIELD(GfQueuedJob, memory_per_tres, TEXT, PUBLIC),
    GF_FIELD(GfQueuedJob, min_nodes, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, max_nodes, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, tasks, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, tasks_per_node, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, tasks_per_core, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, tasks_per_gpu, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, cpus, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, cpus_per_node, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, cpus_per_task, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, sockets_per_node, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, threads_per_core, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, memory_per_node, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, memory_per_cpu, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, disk, INT, PUBLIC),
    GF_FIELD(GfQueuedJob, memory_is_default, BOOL, PUBLIC),
    GF_FIELD(GfQueuedJob, all_memory, BOOL, PUBLIC),
    GF_FIELD(GfQueuedJob, exclusive, BOOL, PUBLIC),
    GF_FIELD(GfQueuedJob, excludes_users, BOOL, PUBLIC),
    GF_FIELD(GfQueuedJob, binds_cores, BOOL, PUBLIC));

GF_DEFINE_RECORD(GfCompetitor, gf_competitor, NULL,
    GF_FIELD(GfCompetitor, id, INT, PUBLIC),
    GF_FIELD(GfCompetitor, user, NAME, PRIVATE_USER),
    GF_FIELD(GfCompetitor, partitions, TEXT, PRIVATE_PARTITION),
    GF_FIELD(GfCompetitor, priority, INT, PUBLIC),
    GF_FIELD(GfCompetitor, node_count, INT, PUBLIC),
    GF_FIELD(GfCompetitor, eligible, INT, PUBLIC),
    GF_FIELD_OF(GfCompetitor, ask, RECORD, gf_ask_type),
    GF_FIELD(GfCompetitor, cpus, INT, PUBLIC),
    GF_FIELD(GfCompetitor, memory, INT, PUBLIC),
    GF_FIELD(GfCompetitor, start, INT, PUBLIC),
    GF_FIELD(GfCompetitor, planned_nodes, TEXT, PRIVATE_NODES));

GF_DEFINE_RECORD(GfReservation, gf_reservation, NULL,
    GF_FIELD(GfReservation, name, NAME, PRIVATE_PARTITION),
    GF_FIELD(GfReservation, nodes, TEXT, PRIVATE_NODES),
    GF_FIELD(GfReservation, start, INT, PUBLIC),
    GF_FIELD(GfReservation, end, INT, PUBLIC));

GF_DEFINE_RECORD(GfQueueState, gf_queue_state, NULL,
    GF_FIELD_OF(GfQueueState, job, RECORD, gf_queued_job_type),
    GF_FIELD_OF(GfQueueState, cluster, PART, gf_cluster_type),
    GF_FIELD_OF(GfQueueState, competitors, RECORDS, gf_competitor_type),
    GF_FIELD_OF(GfQueueState, reservations, RECORDS, gf_reservation_type),
    GF_FIELD(GfQueueState, backfills, BOOL, PUBLIC));
// clang-format on

GfJobRequest gf_queued_job_request(const GfQueuedJob *job)
{
    return (GfJobRequest){
        .submitter = {job->user, job->account, job->qos, job->reservation},
        .partitions = job->partitions,
        .constraint = job->constraint,
        .required_nodes = job->required_nodes,
        .per_job = job->per_job,
        .per_node = job->per_node,
        .per_socket = job->per_socket,
        .per_task = job->per_task,
        .cpus_per_tres = job->cpus_per_tres,
        .memory_per_tres = job->memory_per_tres,
        .min_nodes = job->min_nodes,
        .max_nodes = job->max_nodes,
        .tasks = job->tasks,
        .tasks_per_node = job->tasks_per_node,
        .tasks_per_core = job->tasks_per_core,
        .tasks_per_gpu = job->tasks_per_gpu,
        .cpus = job->cpus,
        .cpus_per_node = job->cpus_per_node,
        .cpus_per_task = job->cpus_per_task,
        .sockets_per_node = job->sockets_per_node,
        .threads_per_core = job->threads_per_core,
        .memory_per_node = job->memory_per_node,
        .memory_per_cpu = job->memory_per_cpu,
        .all_memory = job->all_memory,
        .exclusive = job->exclusive,
        .is_batch = TRUE,
    };
}

gboolean gf_queued_job_is_ready(const GfQueuedJob *job)
{
    return g_str_equal(job->state, "PENDING") && job->reason &&
           gf_text_list_has("None,Priority,Resources,ReqNodeNotAvail", job->reason);
}

gboolean gf_competitor_is_ahead(const GfCompetitor *other, const GfQueuedJob *job)
{
    return other->priority > job->priority ||
           (other->priority == job->priority && other->id < job->id);
}
