/* What the controller says of one job, and of the queue if the job waits in it. */
#pragma once

#include "model/cluster.h"
#include "model/request.h"

/* Any text but `user` and `state` may be NULL. */
typedef struct {
    gint64 id, uid;
    char *user;
    char *state;  /* as squeue spells it */
    char *reason; /* likewise */
    char *detail; /* the controller's own sentence about that */
    char *hold;   /* what gpufence wrote in its comment */
    char *dependency, *licenses, *wckey, *mcs_label;
    char *nodes; /* that it has, or that the backfill scheduler plans for it */
    gint64 priority;
    gint64 eligible, start, end; /* `start` is a plan while it is pending */
    gint64 minutes;              /* its time limit; unknown if it has none */
    gboolean is_heterogeneous;

    /* Its request. A count that was not given is 0: see GfJobRequest. */
    char *partitions, *account, *qos, *reservation;
    char *constraint, *required_nodes, *excluded_nodes;
    char *per_job, *per_node, *per_socket, *per_task, *cpus_per_tres, *memory_per_tres;
    gint64 min_nodes, max_nodes, tasks, tasks_per_node, tasks_per_core, tasks_per_gpu;
    gint64 cpus, cpus_per_node, cpus_per_task, sockets_per_node, threads_per_core;
    gint64 memory_per_node, memory_per_cpu, disk;
    gboolean memory_is_default; /* Slurm has filled it in, from the first of the partitions */
    gboolean all_memory, exclusive, excludes_users, binds_cores;
} GfQueuedJob;
GF_DECLARE_RECORD(GfQueuedJob, gf_queued_job);

/* It borrows the job's texts. */
GfJobRequest gf_queued_job_request(const GfQueuedJob *job);

/* Whether it is pending for nothing but nodes, or its turn. */
gboolean gf_queued_job_is_ready(const GfQueuedJob *job);

/* Another pending job that is ready to start, or has nodes planned for it. */
typedef struct {
    gint64 id;
    char *user, *partitions;
    gint64 priority, node_count, eligible;
    GfAsk *ask;          /* NULL unless it names a number of whole GPUs */
    gint64 cpus, memory; /* in all */
    gint64 start;        /* as planned, or unknown */
    char *planned_nodes; /* or NULL */
} GfCompetitor;
GF_DECLARE_RECORD(GfCompetitor, gf_competitor);

/* Whether it comes before the job in the queue. */
gboolean gf_competitor_is_ahead(const GfCompetitor *other, const GfQueuedJob *job);

typedef struct {
    char *name, *nodes;
    gint64 start, end;
} GfReservation;
GF_DECLARE_RECORD(GfReservation, gf_reservation);

typedef struct {
    GfQueuedJob *job; /* NULL if the controller does not show it */
    /* Its nodes and jobs, and the members below, are loaded only for a job that is ready. */
    GfCluster *cluster;
    GPtrArray *competitors, *reservations;
    gboolean backfills;
} GfQueueState;
GF_DECLARE_RECORD(GfQueueState, gf_queue_state);
