/* An audit, written out for people, for programs, and for patch(1). */
#pragma once

#include "model/finding.h"

#define GF_JSON_SCHEMA 1

void gf_report_text(GString *out, const GfAudit *audit, gboolean colour);

json_t *gf_report_json(const GfAudit *audit);

/* The line in which a span starts, made printable and cut to a width. Columns count from 0. */
typedef struct {
    char *text;
    guint number, column, width;
} GfExcerpt;

void gf_excerpt_init(GfExcerpt *excerpt, GfSpan span);
void gf_excerpt_clear(GfExcerpt *excerpt);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfExcerpt, gf_excerpt_clear)
