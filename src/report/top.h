/* The overview of a cluster's GPUs, written out. */
#pragma once

#include "overview/types/overview.h"

typedef struct {
    guint width; /* of the terminal; 0 for a pipe, where each line is whole and names its node */
    gboolean colour;
    gint64 now;
} GfTopStyle;

/* Returns the number, from 0, of the line that heads the nodes' columns. */
guint gf_top_text(GString *out, const GfOverview *overview, GfTopStyle style);

json_t *gf_top_json(const GfOverview *overview);
