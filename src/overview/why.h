/* Works out why a job waits, and what it could ask for instead. */
#pragma once

#include "overview/types/explanation.h"
#include "overview/vacancy.h"

/* The queue's state has a job. The snapshot is parsed, and has settings and the queue's cluster. */
GfExplanation *gf_why_explain(const GfSnapshot *snapshot, const GfQueueState *queue, gint64 now);

/* The parts of that. This sets `reason` and `blocking_jobs` from what Slurm itself says. */
void gf_why_tell_slurms_reason(GfExplanation *explanation, gint64 now);
/* This sets those and `shortages`, for a job that is ready. */
void gf_why_find_shortages(GfExplanation *explanation, const GfVacancies *vacancies);
/* And this `alternatives`. */
void gf_why_find_alternatives(GfExplanation *explanation, const GfVacancies *vacancies);

/* On how many nodes the job would run, were they empty. */
gint64 gf_why_count_nodes(const GfVacancies *vacancies);
