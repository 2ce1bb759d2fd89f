/* The nodes that a pending job may use: what is free on each, and for how long. */
#pragma once

#include "model/gres.h"
#include "model/pending.h"
#include "overview/types/overview.h"
#include "policy/census.h"
#include "policy/footprint.h"

typedef struct {
    const GfNodeState *state;
    const GPtrArray *jobs_on_node;
    GfOverviewNode *gpus; /* NULL if it has none */
    GPtrArray *gres, *used;
    GfNodeType shape;
    GfFreeCpus cpus;
    GfAmount free;        /* G_MAXINT32 of what the scheduler does not run out of */
    gboolean is_required; /* by the job's --nodelist */
    /* Its jobs or this one admit no other user, or no other MCS label. */
    gboolean is_closed;

    /* The next reservation of it that is not the job's own, and may have begun; or NULL. */
    const GfReservation *reservation;
    /* The pending job that Slurm plans to start on it first; or NULL. */
    const GfCompetitor *promised_to;
    /* Until when a job that starts now delays no other, as far as is known. */
    gint64 free_until;
} GfVacancy;

typedef struct {
    const GfSnapshot *snapshot;
    const GfQueueState *queue;
    gint64 now;
    GfSite *site;
    GfClusterIndex *index;
    GfDemand demand;
    GPtrArray *queues;    /* GfQueue, for each of the job's partitions */
    GPtrArray *vacancies; /* in those, less what its other options rule out, but for --nodelist */
    guint required;       /* how many nodes that names */
    GPtrArray *blocks;    /* what else it owns */
} GfVacancies;

/* The snapshot has the queue's cluster and settings. Fails if the job's request cannot be read. */
GfVacancies *gf_vacancies_new(const GfSnapshot *snapshot, const GfQueueState *queue, gint64 now,
                              GError **error);
void gf_vacancies_free(GfVacancies *vacancies);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfVacancies, gf_vacancies_free)

gboolean gf_vacancy_is_in(const GfVacancy *vacancy, const GfQueue *queue);
/* `is_closed`; or its jobs share cores and the queue's do not, or the reverse. */
gboolean gf_vacancy_is_closed_in(const GfVacancy *vacancy, const GfQueue *queue);

/* Of a GRES, whose `type` may be NULL. Shards and MPS count on one GPU, as a job's must be. */
gint64 gf_vacancy_total(const GfVacancy *vacancy, const char *name, const char *type);
gint64 gf_vacancy_free(const GfVacancy *vacancy, const char *name, const char *type);

/* The GfGres that the job needs on a node where it has this footprint, the spares included. */
GPtrArray *gf_vacancies_needs(const GfVacancies *vacancies, GfFootprint footprint);

/* Whether a GRES is GPUs, whole or in part. */
gboolean gf_gres_is_of_gpus(const GfGres *item);

/* Whether another pending job waits in one of the job's partitions. */
gboolean gf_vacancies_is_shared_with(const GfVacancies *vacancies, const GfCompetitor *other);
