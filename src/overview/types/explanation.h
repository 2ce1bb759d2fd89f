/* Why one job waits. overview/why.h works it out. */
#pragma once

#include "model/pending.h"

/* What some nodes lack for the job. */
typedef struct {
    char *resource;           /* "cpus", "memory", "whole_node", or a GRES such as "gpu:a100" */
    gint64 needed, most_free; /* on one node; memory in MiB */
    GPtrArray *nodes;         /* their names */
    GPtrArray *jobs;          /* each GfJob that holds it there, the one with the most first */
    gboolean is_of_gpus;      /* else the job's GPUs are free on these nodes */
} GfShortage;

/* A request near the job's own, for which there is room now. */
typedef struct {
    GPtrArray *options; /* for sbatch */
    GPtrArray *changes; /* in words */
    char *nodes;        /* a host list of some that have the room */
    double closeness;   /* to the job's own request, up to 1 */
} GfAlternative;

/* It borrows from the queue's state. */
typedef struct {
    const GfQueuedJob *job;
    char *reason; /* a sentence */
    GArray *blocking_jobs;
    GPtrArray *shortages;
    gboolean seeks_alternative;
    GPtrArray *alternatives; /* the nearest first */
    gboolean is_confirmed;   /* the controller has tested the first of them */
    GPtrArray *notes;
} GfExplanation;

GfExplanation *gf_explanation_new(const GfQueuedJob *job);
void gf_explanation_free(GfExplanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfExplanation, gf_explanation_free)

/* Appends a shortage on no nodes. */
GfShortage *gf_explanation_add_shortage(GfExplanation *explanation, const char *resource);
/* Appends an alternative with no options. */
GfAlternative *gf_explanation_add_alternative(GfExplanation *explanation);

/* "CPUs", "a100 GPUs"; and an amount of that, "8" or "16G". */
char *gf_shortage_name(const GfShortage *shortage);
char *gf_shortage_amount(const GfShortage *shortage, gint64 amount);
/* "17 (alice), 19 (bob) and 3 more" */
char *gf_shortage_list_jobs(const GfShortage *shortage);
