/* Why a job waits, written out. */
#pragma once

#include "overview/types/explanation.h"

/* Sentences are wrapped at `width`, unless that is 0. */
void gf_why_text(GString *out, const GfExplanation *explanation, guint width, gint64 now);
json_t *gf_why_json(const GfExplanation *explanation);
